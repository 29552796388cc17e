/* Aggregates that the engine lacks. It lists each group's values, and PostgreSQL's own code runs
 * over those. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_proc.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "pg/planner/aggregate/aggregate_rule.h"
#include "pg/planner/base/compat.h"
#include "pg/planner/base/nodes.h"

static bool is_volatile(Oid aggregate)
{
    HeapTuple tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate));
    if (!tuple)
        elog(ERROR, "cache lookup failed for aggregate %u", aggregate);
    Form_pg_aggregate form = (Form_pg_aggregate)GETSTRUCT(tuple);
    bool found = func_volatile(form->aggtransfn) == PROVOLATILE_VOLATILE ||
                 (OidIsValid(form->aggfinalfn) && func_volatile(form->aggfinalfn) == PROVOLATILE_VOLATILE);
    ReleaseSysCache(tuple);
    return found;
}

/* As a function of lists. The engine applies the FILTER. */
static Aggref *over_lists(const Aggref *aggref, List **values)
{
    Aggref *copy = aggregate_alone(aggref);
    copy->args = aggref->args ? (List *)function_of_operands((Node *)aggref->args, values) : NIL;
    return copy->args || !aggref->args ? copy : NULL;
}

const AggregateRule *foreign_rule(const Aggref *aggref)
{
    static const AggregateRule rule = {"aggregate", FAMILY_FOREIGN};
    List *values = NIL, *direct = NIL;
    /* A window function's has no type of state. */
    if (!OidIsValid(aggref->aggtranstype) || !type_is_carried(aggref->aggtype) ||
        is_volatile(aggref->aggfnoid) || !over_lists(aggref, &values) ||
        (aggref->aggdirectargs && !function_of_operands((Node *)aggref->aggdirectargs, &direct)))
        return NULL;
    return direct == NIL && list_length(values) <= AGGREGATE_MAX_PARTS ? &rule : NULL;
}

bool aggregate_is_foreign(const Aggref *aggref)
{
    const AggregateRule *rule = aggregate_rule(aggref);
    return rule && rule->family == FAMILY_FOREIGN;
}

List *aggregate_listed_values(const Aggref *aggref)
{
    List *values = NIL;
    over_lists(aggref, &values);
    return values ? values : list_make1(makeBoolConst(true, false));
}

i32 foreign_finish(ProgramBuilder *builder, const Aggref *aggref, const i32 *lists, int count)
{
    Aggref *function =
        aggregate_is_foreign(aggref) ? over_lists(aggref, &(List *){NIL}) : aggregate_alone(aggref);
    if (!aggregate_is_foreign(aggref)) {
        Node *value = linitial(aggregate_operands(aggref));
        Node *argument = lookup_argument(0, exprType(value), exprTypmod(value), exprCollation(value));
        function->args = list_make1(makeTargetEntry((Expr *)argument, 1, NULL, false));
        function->aggorder = function->aggdistinct = NIL;
    }
    List *operands = NIL;
    for (int i = 0; i < count; i++)
        operands = lappend_int(operands, lists[i]);
    return emit_lookup(builder, (Node *)function, operands);
}
