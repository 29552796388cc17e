/* The way from a program's last stage to PostgreSQL's tuples. */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "nodes/nodeFuncs.h"

#include "pg/planner/aggregate/aggregate_rule.h"
#include "pg/planner/aggregate/percentile_array.h"
#include "pg/planner/lower/group.h"
#include "pg/planner/lower/result.h"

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

static Expr *as_list(const Expr *column, Node *array)
{
    return result_list(((const Var *)column)->varattno - 1, exprType(array), exprCollation(array));
}

static Expr *whole_output(const ResultStage *result, Node *expr)
{
    List *percentiles = IsA(expr, Aggref) ? percentile_array_elements((Aggref *)expr) : NIL;
    ListCell *cell;
    foreach (cell, percentiles)
        lfirst(cell) = fetch(result, lfirst(cell));
    if (percentiles)
        return percentile_array_result((Aggref *)expr, percentiles);

    if (IsA(expr, WindowFunc) && aggregate_is_array(((WindowFunc *)expr)->winfnoid))
        return as_list(fetch(result, expr), expr);

    int place =
        result->grouping && IsA(expr, Aggref) ? grouping_find(result->grouping, (Aggref *)expr) : NONE;
    if (place != NONE && aggregate_rule((Aggref *)expr)->family == FAMILY_ARRAY)
        return as_list(linitial(fetch_parts(result, place)), expr);
    if (place == NONE || aggregate_is_ordered((Aggref *)expr) || aggregate_needs_program((Aggref *)expr))
        return fetch(result, expr);
    return aggregate_finish_in_backend(&result->grouping->aggregates[place].split,
                                       fetch_parts(result, place));
}

static bool only_repeats(const Lowering *lowering, const StageDraft *last)
{
    const PipelineDraft *pipeline = linitial(last->pipelines);
    if (list_length(last->pipelines) > 1 || pipeline->stage == NULL || pipeline->steps)
        return false;
    ListCell *cell;
    foreach (cell, pipeline->outputs)
        if (lowering->builder->program.exprs[lfirst_int(cell)].kind != EXPR_COLUMN)
            return false;
    return true;
}

static Node *read_through(Node *node, void *context)
{
    const PipelineDraft *pipeline = context;
    if (node == NULL || !IsA(node, Var))
        return expression_tree_mutator(node, read_through, context);
    Var *column = copyObject((Var *)node);
    i32 repeated = list_nth_int(pipeline->outputs, column->varattno - 1);
    column->varattno = (AttrNumber)(pipeline->lowering->builder->program.exprs[repeated].value + 1);
    return (Node *)column;
}

List *result_outputs(Lowering *lowering, StageDraft **last, const Tree *tree, List *columns, bool may_skip)
{
    PipelineDraft *pipeline = linitial((*last)->pipelines);
    ResultStage result = {lowering, *last, ((Scope *)linitial(pipeline->view.scopes))->grouping};
    List *outputs = NIL;
    ListCell *cell;
    foreach (cell, columns)
        if (lowering->obstacle == NULL)
            outputs = lappend(outputs, whole_output(&result, lfirst(cell)));
    if (lowering->obstacle || !may_skip || !only_repeats(lowering, *last))
        return outputs;
    *last = pipeline->stage;
    return (List *)read_through((Node *)outputs, pipeline);
}
