/* Lowers a whole query: its tree, then the last stage. */
#include "postgres.h"

#include "pg/planner/base/compat.h"
#include "pg/planner/lower/approximate.h"
#include "pg/planner/lower/describe.h"
#include "pg/planner/lower/flow.h"
#include "pg/planner/lower/lower.h"
#include "pg/planner/lower/result.h"

static void order_rows(Lowering *lowering, StageDraft *stage, const Ordering *ordering, PlannerInfo *root)
{
    List *exprs = (List *)without_grouping_marks(root, (Node *)ordering->exprs);
    ListCell *clause, *expr;
    forboth (clause, ordering->clauses, expr, exprs) {
        const SortGroupClause *order = lfirst(clause);
        SortKey key = {0};
        i32 column = stage_column_of(stage, lfirst(expr));
        if (column == NONE || !sort_key_form(lowering->builder, lfirst(expr), order->sortop, &key))
            lowering_fail(lowering, NULL);
        int flags = key.flags | (order->nulls_first ? SORT_NULLS_FIRST : 0);
        stage->order = list_concat(stage->order, list_make3_int(column, flags, key.ranking));
    }
    stage->names = column_names(root, (Node *)exprs);
    stage->limit =
        ordering->count ? builder_add_param(lowering->builder, ordering->count, PARAM_FORM_SCALAR) : NONE;
    stage->partition_keys = ordering->partition_keys;
    stage->with_ties = ordering->with_ties;
}

Lowered *lower_query(Tree *tree, List *columns, const Ordering *ordering)
{
    Lowering lowering = {.builder = builder_create()};
    tree = tree_to_approximate(tree);
    StageDraft *last = stage_create(STAGE_ROWS, flow_of_tree(&lowering, tree), tree->rows);
    List *outputs = result_outputs(&lowering, &last, tree, columns, ordering == NULL);
    if (ordering)
        order_rows(&lowering, last, ordering, tree->root);
    approximate_where_possible(&lowering, tree);

    Lowered *lowered = palloc0(sizeof(Lowered));
    QueryPlan *plan = lowered->plan = draft_finish(&lowering, last, &lowered->feeds);
    if (plan) {
        lowering_note_calls(&lowering, (Node *)list_make4(columns, outputs, plan->params, plan->functions));
        plan->outputs = outputs;
        plan->calls = lowering.calls;
    }
    lowered->obstacle = lowering.obstacle;
    lowered->roots = lowering.roots;
    return lowered;
}
