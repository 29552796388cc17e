/* Lowers a whole query: its tree, then the last stage. */
#include "postgres.h"

#include "pg/planner/base/changed_rows.h"
#include "pg/planner/base/compat.h"
#include "pg/planner/lower/approximate.h"
#include "pg/planner/lower/describe.h"
#include "pg/planner/lower/lower.h"
#include "pg/planner/lower/pipelines.h"
#include "pg/planner/lower/result.h"
#include "pg/planner/lower/sort.h"
#include "pg/planner/lower/subplan.h"

/* One that reads the Params of a subquery that has become a join has been joined too. */
static List *init_plans_needed(const Lowering *lowering)
{
    List *needed = NIL;
    ListCell *root, *cell;
    foreach (root, lowering->roots)
        foreach (cell, lfirst_node(PlannerInfo, root)->init_plans)
            if (!subplan_needs_binding(lowering, lfirst(root), lfirst(cell)))
                needed = lappend(needed, lfirst(cell));
    return needed;
}

Lowered *lower_query(Tree *tree, List *columns, const Ordering *ordering, Node *rows_read)
{
    Lowering lowering = {.builder = builder_create()};
    Tree *exact = tree;
    tree = tree_to_approximate(exact);
    lowering.shares_no_stages = tree != exact;
    StageDraft *whole = stage_create(STAGE_ROWS, lower_tree(&lowering, tree), tree->rows), *last = whole;
    /* Two statements that change the same rows would deadlock unless they took them in the same order. */
    if (ordering ? tree->is_sorted && !ordering->count : tree->is_ordered || query_changes_rows(tree->root))
        stage_keep_input_order(last);
    List *outputs = result_outputs(&lowering, &last, tree, columns, ordering == NULL);
    if (ordering)
        stage_order(&lowering, last, ordering, tree->root);
    else if (rows_read && last == whole)
        last->limit = builder_add_param(lowering.builder, rows_read, PARAM_FORM_SCALAR);
    approximate_where_possible(&lowering, tree);

    Lowered *lowered = palloc0(sizeof(Lowered));
    QueryPlan *plan = lowered->plan = draft_finish(&lowering, last, &lowered->feeds);
    if (plan) {
        lowering_note_calls(&lowering, (Node *)list_make4(columns, outputs, plan->params, plan->functions));
        plan->outputs = outputs;
        plan->calls = lowering.calls;
    }
    lowered->obstacle = lowering.obstacle;
    lowered->init_plans = init_plans_needed(&lowering);
    return lowered;
}
