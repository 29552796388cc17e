/* strata.prewarm, strata.evict and the function behind the view strata.cache. */
#include "postgres.h"

#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "pg/executor/nodes/cache_key.h"
#include "pg/executor/nodes/disclosure.h"
#include "pg/executor/nodes/query_state.h"
#include "pg/planner/expr/translate.h"
#include "pg/table/page/access_method.h"

#define PROGRESS_INTERVAL_MS 5000

typedef struct ColumnEntry {
    uint64 key;
    const char *name;
    CachedColumn cached;
} ColumnEntry;

typedef struct Inquiry {
    bool evicts;
    int count;
    ColumnEntry *columns;
} Inquiry;

static int compare_keys(const void *a, const void *b)
{
    uint64 left = ((const ColumnEntry *)a)->key, right = ((const ColumnEntry *)b)->key;
    return (left > right) - (left < right);
}

static bool ask(Conversation *conversation, void *context)
{
    Inquiry *inquiry = context;
    writer_put_u64(&conversation->outgoing, inquiry->evicts);
    writer_put_u64(&conversation->outgoing, inquiry->count);
    for (int i = 0; i < inquiry->count; i++)
        writer_put_u64(&conversation->outgoing, inquiry->columns[i].key);
    if (!client_exchange(conversation, MESSAGE_CACHE))
        return false;
    const CachedColumn *cached = reader_take(&conversation->incoming.body, inquiry->count, sizeof *cached);
    if (conversation->incoming.kind != MESSAGE_CACHE || !cached) {
        conversation->failure = "the engine sent an invalid list of its cache";
        return false;
    }
    for (int i = 0; i < inquiry->count; i++)
        inquiry->columns[i].cached = cached[i];
    return true;
}

static Inquiry inquire(Relation relation, bool evicts)
{
    TupleDesc descriptor = RelationGetDescr(relation);
    Oid root = cache_root_of(RelationGetRelid(relation));
    Inquiry inquiry = {evicts, 0, palloc(descriptor->natts * sizeof(ColumnEntry))};
    for (int i = 0; i < descriptor->natts; i++) {
        const FormData_pg_attribute *attribute = TupleDescAttr(descriptor, i);
        if (!attribute->attisdropped)
            inquiry.columns[inquiry.count++] =
                (ColumnEntry){cache_key_of(root, attribute), NameStr(attribute->attname)};
    }
    qsort(inquiry.columns, inquiry.count, sizeof(ColumnEntry), compare_keys);
    Conversation *conversation = palloc(sizeof *conversation);
    if (!client_converse(conversation, ask, &inquiry))
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("could not reach the strata engine: %s", conversation->failure));
    return inquiry;
}

/* The strata tables that a query on the relation reads, locked. */
static List *strata_parts(Oid relid)
{
    List *parts = NIL;
    ListCell *cell;
    foreach (cell, find_all_inheritors(relid, AccessShareLock, NULL))
        if (get_rel_relkind(lfirst_oid(cell)) != RELKIND_PARTITIONED_TABLE &&
            relid_is_strata(lfirst_oid(cell)) && !isOtherTempNamespace(get_rel_namespace(lfirst_oid(cell))))
            parts = lappend_oid(parts, lfirst_oid(cell));
    return parts;
}

static List *required_parts(Relation relation)
{
    List *parts = strata_parts(RelationGetRelid(relation));
    if (!parts)
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not a strata table, and has no strata partitions",
                       RelationGetRelationName(relation)),
                errhint("Convert it with ALTER TABLE ... SET ACCESS METHOD strata."));
    return parts;
}

static void prewarm_column(List *parts, const FormData_pg_attribute *attribute)
{
    SourcePlan source = {.relids = parts};
    ListCell *cell;
    foreach (cell, parts)
        source.attnums = lappend(source.attnums,
                                 list_make1_int(get_attnum(lfirst_oid(cell), NameStr(attribute->attname))));
    QueryPlan plan = {.program = {.stages = &(Stage){STAGE_ROWS, {0, 1}, .limit = NONE},
                                  .stage_count = 1,
                                  .pipelines = &(Pipeline){.stage = NONE, .gate = NONE},
                                  .pipeline_count = 1,
                                  .sources = &(Source){SOURCE_TABLE, {0, 1}},
                                  .source_count = 1,
                                  .lists = &(i32){value_type_of(attribute->atttypid)},
                                  .list_count = 1},
                      .sources = list_make1(&source)};
    EState *executor = CreateExecutorState();
    executor->es_snapshot = GetActiveSnapshot();
    QueryState state = {.base.ss.ps.state = executor, .plan = &plan, .prewarms = true};
    query_run(&state);
    FreeExecutorState(executor);
}

static List *named_attnums(Relation relation, ArrayType *names)
{
    List *attnums = NIL;
    ArrayIterator iterator = array_create_iterator(names, 0, NULL);
    Datum name;
    for (bool is_null; array_iterate(iterator, &name, &is_null);) {
        if (is_null)
            ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                    errmsg("a column's name must not be null"));
        AttrNumber attnum = get_attnum(RelationGetRelid(relation), TextDatumGetCString(name));
        if (attnum <= 0)
            ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                    errmsg("column \"%s\" of relation \"%s\" does not exist", TextDatumGetCString(name),
                           RelationGetRelationName(relation)));
        attnums = list_append_unique_int(attnums, attnum);
    }
    return attnums;
}

static List *all_attnums(Relation relation)
{
    List *attnums = NIL;
    for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++)
        if (!TupleDescAttr(RelationGetDescr(relation), i)->attisdropped)
            attnums = lappend_int(attnums, i + 1);
    return attnums;
}

static void deny(Oid relid, AclResult result)
{
    aclcheck_error(result, get_relkind_objtype(get_rel_relkind(relid)), get_rel_name(relid));
}

PG_FUNCTION_INFO_V1(strata_prewarm);

Datum strata_prewarm(PG_FUNCTION_ARGS)
{
    if (PG_ARGISNULL(0))
        PG_RETURN_NULL();
    Oid relid = PG_GETARG_OID(0);
    Relation relation = table_open(relid, AccessShareLock);
    if (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
        deny(relid, ACLCHECK_NO_PRIV);
    List *parts = required_parts(relation);
    List *attnums =
        PG_ARGISNULL(1) ? all_attnums(relation) : named_attnums(relation, PG_GETARG_ARRAYTYPE_P(1));

    TimestampTz last_notice = GetCurrentTimestamp();
    ListCell *cell;
    foreach (cell, attnums) {
        prewarm_column(parts, TupleDescAttr(RelationGetDescr(relation), lfirst_int(cell) - 1));
        if (!TimestampDifferenceExceeds(last_notice, GetCurrentTimestamp(), PROGRESS_INTERVAL_MS))
            continue;
        ereport(NOTICE,
                errmsg("prewarmed %d of %d columns", foreach_current_index(cell) + 1, list_length(attnums)));
        last_notice = GetCurrentTimestamp();
    }
    table_close(relation, NoLock);
    PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(strata_evict);

Datum strata_evict(PG_FUNCTION_ARGS)
{
    Relation relation = table_open(PG_GETARG_OID(0), AccessShareLock);
    if (!has_privs_of_role(GetUserId(), relation->rd_rel->relowner))
        deny(RelationGetRelid(relation), ACLCHECK_NOT_OWNER);
    required_parts(relation);
    inquire(relation, true);
    table_close(relation, NoLock);
    PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(strata_describe_cache);

Datum strata_describe_cache(PG_FUNCTION_ARGS)
{
    const ReturnSetInfo *result = (ReturnSetInfo *)fcinfo->resultinfo;
    InitMaterializedSRF(fcinfo, 0);
    Relation relation = try_table_open(PG_GETARG_OID(0), AccessShareLock);
    if (!relation)
        PG_RETURN_VOID();
    Inquiry inquiry = {0};
    if (!relation->rd_rel->relispartition && table_is_disclosed(RelationGetRelid(relation)))
        inquiry = inquire(relation, false);
    for (const ColumnEntry *column = inquiry.columns; column < inquiry.columns + inquiry.count; column++) {
        const CachedColumn *cached = &column->cached;
        Datum values[] = {DirectFunctionCall1(namein, CStringGetDatum(column->name)),
                          Int64GetDatum((int64)cached->host_bytes),
                          Int64GetDatum((int64)cached->gpu_approximation_bytes),
                          Int64GetDatum((int64)cached->gpu_residual_bytes)};
        if (cached->host_bytes + cached->gpu_approximation_bytes + cached->gpu_residual_bytes > 0)
            tuplestore_putvalues(result->setResult, result->setDesc, values, (bool[lengthof(values)]){0});
    }
    table_close(relation, AccessShareLock);
    PG_RETURN_VOID();
}
