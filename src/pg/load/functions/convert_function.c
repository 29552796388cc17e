/* strata.convert. It takes the steps of ALTER TABLE ... SET ACCESS METHOD, but for the copying of the rows.
 */
#include "postgres.h"

#include "access/multixact.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_inherits.h"
#include "commands/cluster.h"
#include "commands/defrem.h"
#include "commands/event_trigger.h"
#include "commands/progress.h"
#include "commands/tablecmds.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/predicate.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "pg/load/functions/table_copy.h"
#include "pg/load/parallel/crew.h"
#include "pg/load/target/compat.h"
#include "pg/load/target/utility.h"

static void check_owner(Oid relid)
{
    if (!owns_relation(relid))
        aclcheck_error(ACLCHECK_NOT_OWNER, get_relkind_objtype(get_rel_relkind(relid)), get_rel_name(relid));
}

static AlterTableStmt *statement_for(Relation table, char *method)
{
    AlterTableCmd *command = makeNode(AlterTableCmd);
    command->subtype = AT_SetAccessMethod;
    command->name = method;

    AlterTableStmt *statement = makeNode(AlterTableStmt);
    statement->relation = makeRangeVar(get_namespace_name(RelationGetNamespace(table)),
                                       pstrdup(RelationGetRelationName(table)), -1);
    statement->cmds = list_make1(command);
    statement->objtype = table->rd_rel->relkind == RELKIND_MATVIEW ? OBJECT_MATVIEW : OBJECT_TABLE;
    return statement;
}

static void rewrite_table(Oid relid, Oid method, int workers)
{
    Relation old = table_open(relid, NoLock);
    char persistence = old->rd_rel->relpersistence;

    CheckTableNotInUse(old, "strata.convert");
    pgstat_progress_start_command(PROGRESS_COMMAND_CLUSTER, relid);
    TransferPredicateLocksToHeapRelation(old);

    Oid new_relid =
        make_new_heap(relid, old->rd_rel->reltablespace, method, persistence, AccessExclusiveLock);
    Relation new = table_open(new_relid, AccessExclusiveLock);
    PushActiveSnapshot(GetLatestSnapshot());
    table_copy_rows(old, new, workers);
    PopActiveSnapshot();
    table_close(new, NoLock);
    table_close(old, NoLock);

    finish_heap_swap(relid, new_relid, false, false, true, true, RecentXmin, ReadNextMultiXactId(),
                     persistence);
    InvokeObjectPostAlterHook(RelationRelationId, relid, 0);
    pgstat_progress_end_command();
    CommandCounterIncrement();
}

/* Event triggers see the statement that this stands for, and may forbid it. */
static void rewrite_as_statement(AlterTableStmt *statement, Oid relid, Oid method, int workers)
{
    bool has_triggers = EventTriggerBeginCompleteQuery();
    PG_TRY();
    {
        EventTriggerDDLCommandStart((Node *)statement);
        EventTriggerAlterTableStart((Node *)statement);
        EventTriggerAlterTableRelid(relid);
        EventTriggerCollectAlterTableSubcmd(linitial(statement->cmds), InvalidObjectAddress);
        EventTriggerTableRewrite((Node *)statement, relid, AT_REWRITE_ACCESS_METHOD);
        rewrite_table(relid, method, workers);
        EventTriggerAlterTableEnd();
        EventTriggerDDLCommandEnd((Node *)statement);
    }
    PG_FINALLY();
    {
        if (has_triggers)
            EventTriggerEndCompleteQuery();
    }
    PG_END_TRY();
}

/* What is out of the ordinary is left to ALTER TABLE, to do or to refuse. */
static void convert_table(Oid relid, char *method_name, int workers)
{
    Oid method = get_table_am_oid(method_name, false);
    Relation table = try_table_open(relid, AccessExclusiveLock);
    if (!table)
        return;
    check_owner(relid);

    AlterTableStmt *statement = statement_for(table, method_name);
    bool is_done = table->rd_rel->relam == method;
    bool is_ordinary = table->rd_tableam && table_copy_is_possible(table, method) &&
                       !IsSystemRelation(table) && !RelationIsUsedAsCatalogTable(table) &&
                       !RELATION_IS_OTHER_TEMP(table);
    table_close(table, NoLock);

    if (is_ordinary)
        rewrite_as_statement(statement, relid, method, workers);
    else if (!is_done)
        utility_run((Node *)statement);
}

static Oid method_of(Oid relid)
{
    return GetSysCacheOid1(RELOID, Anum_pg_class_relam, ObjectIdGetDatum(relid));
}

/* A parent comes after its partitions. From 17 on it has a method too, for those to come. */
static List *tables_to_convert(Oid relid, Oid method)
{
    char kind = get_rel_relkind(relid);
    if (kind == '\0')
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation with OID %u does not exist", relid));
    if (kind != RELKIND_RELATION && kind != RELKIND_MATVIEW && kind != RELKIND_PARTITIONED_TABLE)
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not a table or a materialized view", get_rel_name(relid)));

    if (kind == RELKIND_RELATION && find_inheritance_children(relid, NoLock) != NIL)
        ereport(NOTICE, errmsg("the tables that inherit from \"%s\" are not converted", get_rel_name(relid)),
                errhint("Call strata.convert for each of them."));

    List *tree =
        kind == RELKIND_PARTITIONED_TABLE ? find_all_inheritors(relid, NoLock, NULL) : list_make1_oid(relid);
    List *leaves = NIL, *parents = NIL;
    for (int i = 0; i < list_length(tree); i++) {
        Oid member = list_nth_oid(tree, i);
        kind = get_rel_relkind(member);
        if (kind == RELKIND_FOREIGN_TABLE || kind == '\0' || method_of(member) == method)
            continue;

        check_owner(member);
        if (kind != RELKIND_PARTITIONED_TABLE)
            leaves = lappend_oid(leaves, member);
        else if (PARTITIONED_TABLES_HAVE_METHODS)
            parents = lappend_oid(parents, member);
    }
    return list_concat(leaves, parents);
}

PG_FUNCTION_INFO_V1(strata_convert);
Datum strata_convert(PG_FUNCTION_ARGS)
{
    if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("the table and the method must not be NULL"));
    if (!PG_ARGISNULL(2) && PG_GETARG_INT32(2) < 0)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("workers must not be negative"));
    PreventCommandIfReadOnly("strata.convert()");
    PreventCommandIfParallelMode("strata.convert()");

    bool may_commit =
        fcinfo->context && IsA(fcinfo->context, CallContext) && !((CallContext *)fcinfo->context)->atomic;
    SPI_connect_ext(may_commit ? SPI_OPT_NONATOMIC : 0);

    Oid relid = PG_GETARG_OID(0);
    char *method = text_to_cstring(PG_GETARG_TEXT_PP(1));
    int workers = PG_ARGISNULL(2) ? WORKERS_BY_SIZE : PG_GETARG_INT32(2);
    check_owner(relid);

    List *tables = tables_to_convert(relid, get_table_am_oid(method, false));
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "strata conversion", ALLOCSET_DEFAULT_SIZES);
    for (int i = 0; i < list_length(tables); i++) {
        if (i > 0 && may_commit)
            SPI_commit();

        MemoryContext caller = MemoryContextSwitchTo(memory);
        PushActiveSnapshot(GetTransactionSnapshot());
        convert_table(list_nth_oid(tables, i), method, workers);
        PopActiveSnapshot();
        MemoryContextSwitchTo(caller);
        MemoryContextReset(memory);
    }
    SPI_finish();
    PG_RETURN_VOID();
}
