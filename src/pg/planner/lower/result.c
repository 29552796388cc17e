/* The way from a program's last stage to PostgreSQL's tuples. */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "nodes/nodeFuncs.h"

#include "pg/planner/paths/aggregate_state.h"
#include "pg/planner/lower/group.h"
#include "pg/planner/lower/result.h"
#include "pg/planner/aggregate/percentile_array.h"

typedef struct ResultStage {
    Lowering *lowering;
    StageDraft *stage;
    const Grouping *grouping; /* that the stage scans, or NULL. Every grouping set splits aggregates alike */
} ResultStage;

static Expr *fetch_as(const ResultStage *result, Node *expr, Oid type, int32 typmod, Oid collation)
{
    i32 column = stage_column_of(result->stage, expr);
    if (column == NONE)
        lowering_fail(result->lowering, NULL);
    return result_column(column, type, typmod, collation);
}

static Expr *fetch(const ResultStage *result, Node *expr)
{
    return fetch_as(result, expr, exprType(expr), exprTypmod(expr), exprCollation(expr));
}

static List *fetch_parts(const ResultStage *result, int place)
{
    const AggregateSplit *split = &result->grouping->aggregates[place].split;
    List *parts = NIL;
    for (int part = 0; part < split->count; part++)
        parts =
            lappend(parts, fetch_as(result, grouping_part(result->lowering, result->grouping, place, part),
                                    split->parts[part].type, -1, split->aggref->aggcollid));
    return parts;
}

static Expr *whole_output(const ResultStage *result, Node *expr)
{
    List *percentiles = IsA(expr, Aggref) ? percentile_array_elements((Aggref *)expr) : NIL;
    ListCell *cell;
    foreach (cell, percentiles)
        lfirst(cell) = fetch(result, lfirst(cell));
    if (percentiles)
        return percentile_array_result((Aggref *)expr, percentiles);

    int place =
        result->grouping && IsA(expr, Aggref) ? grouping_find(result->grouping, (Aggref *)expr) : NONE;
    if (place == NONE || ((Aggref *)expr)->aggkind != AGGKIND_NORMAL ||
        aggregate_needs_program((Aggref *)expr))
        return fetch(result, expr);
    return aggregate_finish_in_backend(&result->grouping->aggregates[place].split,
                                       fetch_parts(result, place));
}

static Node *partial_output(Node *node, void *context)
{
    const ResultStage *result = context;
    if (node && IsA(node, Aggref)) {
        int place = grouping_find(result->grouping, (Aggref *)node);
        return aggregate_state(result->grouping->aggregates[place].split.aggref, fetch_parts(result, place));
    }
    if (list_member(result->grouping->keys, node))
        return (Node *)fetch(result, node);
    return expression_tree_mutator(node, partial_output, context);
}

static bool only_repeats(const Lowering *lowering, const StageDraft *last)
{
    const Branch *branch = linitial(last->branches);
    if (list_length(last->branches) > 1 || branch->source || branch->steps)
        return false;
    ListCell *cell;
    foreach (cell, branch->outputs)
        if (lowering->builder->program.exprs[lfirst_int(cell)].kind != EXPR_COLUMN)
            return false;
    return true;
}

static Node *read_through(Node *node, void *context)
{
    const Branch *branch = context;
    if (node == NULL || !IsA(node, Var))
        return expression_tree_mutator(node, read_through, context);
    const Var *column = (Var *)node;
    i32 repeated = list_nth_int(branch->outputs, column->varattno - 1);
    return (Node *)result_column((int)branch->lowering->builder->program.exprs[repeated].value,
                                 column->vartype, column->vartypmod, column->varcollid);
}

List *result_outputs(Lowering *lowering, StageDraft **last, const Tree *tree, List *columns, bool may_skip)
{
    Branch *branch = linitial((*last)->branches);
    ResultStage result = {lowering, *last, ((Scope *)linitial(branch->view.scopes))->grouping};
    bool partial = tree->kind == TREE_GROUP && tree->group.partial;
    List *outputs = NIL;
    ListCell *cell;
    foreach (cell, columns)
        if (lowering->obstacle == NULL)
            outputs = lappend(outputs, partial ? partial_output(lfirst(cell), &result)
                                               : (Node *)whole_output(&result, lfirst(cell)));
    if (lowering->obstacle || !may_skip || !only_repeats(lowering, *last))
        return outputs;
    *last = branch->stage;
    return (List *)read_through((Node *)outputs, branch);
}
