/* What can be told from the call of an aggregate alone. */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "utils/fmgroids.h"

#include "pg/planner/aggregate/aggregate_rule.h"

bool aggregate_is_ordered(const Aggref *aggref)
{
    const AggregateRule *rule = aggregate_rule(aggref);
    return rule && rule_is_ordered(rule);
}

bool aggregate_follows_input_order(const Aggref *aggref)
{
    return !aggref->aggorder && !aggref->aggdistinct && aggregate_is_ordered(aggref);
}

bool aggregate_is_array(Oid function)
{
    return function == F_ARRAY_AGG_ANYNONARRAY;
}

List *aggregate_operands(const Aggref *aggref)
{
    return get_tlist_exprs(aggref->args, false);
}

List *aggregate_row_fields(const Aggref *aggref)
{
    const Expr *input = aggref->aggfnoid == F_COUNT_ANY && aggref->aggdistinct
                            ? linitial_node(TargetEntry, aggref->args)->expr
                            : NULL;
    return input && IsA(input, RowExpr) ? ((const RowExpr *)input)->args : NIL;
}

Aggref *aggregate_of_window(const WindowFunc *function)
{
    Aggref *aggref = makeNode(Aggref);
    aggref->aggfnoid = function->winfnoid;
    aggref->aggtype = function->wintype;
    aggref->aggcollid = function->wincollid;
    aggref->inputcollid = function->inputcollid;
    aggref->aggfilter = function->aggfilter;
    aggref->aggkind = AGGKIND_NORMAL;
    aggref->aggsplit = AGGSPLIT_SIMPLE;
    ListCell *cell;
    foreach (cell, function->args)
        aggref->args =
            lappend(aggref->args, makeTargetEntry(lfirst(cell), (AttrNumber)(foreach_current_index(cell) + 1),
                                                  NULL, false));
    return aggref;
}

bool aggregate_is_extreme(const Aggref *aggref)
{
    const AggregateRule *rule = aggregate_rule(aggref);
    return rule && !rule->bounds && (rule->family == FAMILY_MIN || rule->family == FAMILY_MAX);
}

AggregateKind aggregate_extreme_kind(const Aggref *aggref)
{
    return aggregate_rule(aggref)->family == FAMILY_MIN ? AGGREGATE_MIN : AGGREGATE_MAX;
}
