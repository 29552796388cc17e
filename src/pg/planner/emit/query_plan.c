/*
 * Stores a QueryPlan in a CustomScan as plain nodes.
 *
 * The expressions stay out of custom_exprs, where the planner would replace whatever matches an entry of
 * custom_scan_tlist by a reference to it. The child plan uses the same Params and functions, so
 * rescans and invalidation follow from it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "pg/planner/emit/query_plan.h"

typedef enum QueryPrivate {
    PRIVATE_PROGRAM,
    PRIVATE_PARAMS,
    PRIVATE_PARAM_FORMS,
    PRIVATE_FUNCTIONS,
    PRIVATE_SOURCES,
    PRIVATE_OUTPUTS,
    PRIVATE_EXPLAIN,
    PRIVATE_CALLS,
    PRIVATE_STORE,
} QueryPrivate;

CustomScanMethods strata_query_methods = {.CustomName = "StrataQuery"};
CustomScanMethods strata_scan_methods = {.CustomName = "StrataScan"};

QueryPlan *query_plan_create(const ProgramBuilder *finished)
{
    QueryPlan *plan = palloc(sizeof *plan);
    *plan = (QueryPlan){.program = finished->program,
                        .params = finished->params,
                        .param_forms = finished->param_forms,
                        .functions = finished->functions};
    return plan;
}

Expr *result_column(int column, Oid type, int32 typmod, Oid collation)
{
    return (Expr *)makeVar(OUTER_VAR, (AttrNumber)(column + 1), type, typmod, collation, 0);
}

Expr *result_list(int column, Oid type, Oid collation)
{
    return (Expr *)makeVar(INNER_VAR, (AttrNumber)(column + 1), type, -1, collation, 0);
}

/* The bytes start MAXIMUM_ALIGNOF into the value, so that they can be read in place. */
static Const *store_program(const Program *program)
{
    Writer writer = {0};
    program_write(&writer, program);
    Size size = MAXIMUM_ALIGNOF + writer.size;
    char *value = writer.failed ? NULL : palloc_extended(size, MCXT_ALLOC_NO_OOM | MCXT_ALLOC_ZERO);
    if (value)
        memcpy(value + MAXIMUM_ALIGNOF, writer.data, writer.size);
    writer_free(&writer);
    if (!value)
        ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
    SET_VARSIZE(value, size);
    return makeConst(BYTEAOID, -1, InvalidOid, -1, PointerGetDatum(value), false, false);
}

static void load_program(const Const *stored, Program *program)
{
    const char *value = DatumGetPointer(stored->constvalue);
    Reader reader = {.data = value + MAXIMUM_ALIGNOF, .size = VARSIZE(value) - MAXIMUM_ALIGNOF};
    if (!program_read(&reader, program))
        elog(ERROR, "a StrataQuery's program is cut short");
}

static List *store_exprs(const List *exprs)
{
    List *copy = copyObject((List *)exprs);
    fix_opfuncids((Node *)copy);
    return copy;
}

void query_plan_store(const QueryPlan *plan, CustomScan *scan)
{
    List *sources = NIL;
    List *explain = NIL;
    ListCell *cell;
    foreach (cell, plan->sources) {
        const SourcePlan *source = lfirst(cell);
        sources = lappend(sources, list_make5(source->relids, source->attnums, source->bounds,
                                              makeInteger(source->child), source->resnos));
    }
    foreach (cell, plan->explain)
        explain = lappend(explain, makeString(lfirst(cell)));

    scan->methods = &strata_query_methods;
    List *stored = list_make4(store_program(&plan->program), store_exprs(plan->params), plan->param_forms,
                              store_exprs(plan->functions));
    List *store = list_make4_int(plan->store.width, plan->store.condition, (int)plan->store.table,
                                 plan->store.sets_tag);
    scan->custom_private =
        list_concat(stored, list_make5(sources, store_exprs(plan->outputs), explain, plan->calls, store));
}

QueryPlan *query_plan_load(const CustomScan *scan)
{
    const List *stored = scan->custom_private;
    QueryPlan *plan = palloc0(sizeof *plan);
    ListCell *cell;
    load_program(list_nth(stored, PRIVATE_PROGRAM), &plan->program);
    plan->params = list_nth(stored, PRIVATE_PARAMS);
    plan->param_forms = list_nth(stored, PRIVATE_PARAM_FORMS);
    plan->functions = list_nth(stored, PRIVATE_FUNCTIONS);
    plan->outputs = list_nth(stored, PRIVATE_OUTPUTS);
    plan->calls = list_nth(stored, PRIVATE_CALLS);
    foreach (cell, (List *)list_nth(stored, PRIVATE_SOURCES)) {
        const List *fields = lfirst(cell);
        SourcePlan *source = palloc(sizeof *source);
        *source = (SourcePlan){linitial(fields), lsecond(fields), lthird(fields), intVal(lfourth(fields)),
                               llast(fields)};
        plan->sources = lappend(plan->sources, source);
    }
    foreach (cell, (List *)list_nth(stored, PRIVATE_EXPLAIN))
        plan->explain = lappend(plan->explain, strVal(lfirst(cell)));
    const List *store = list_nth(stored, PRIVATE_STORE);
    plan->store =
        (StorePlan){linitial_int(store), lsecond_int(store), (Oid)lthird_int(store), lfourth_int(store)};
    return plan;
}
