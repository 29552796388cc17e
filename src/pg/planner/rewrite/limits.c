#include "postgres.h"

#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"
#include "utils/fmgroids.h"

#include "pg/planner/base/compat.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/base/references.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/rewrite/limits.h"
#include "pg/planner/rewrite/operators.h"
#include "pg/planner/rewrite/ordering.h"
#include "pg/planner/rewrite/windows.h"

/* PostgreSQL computes the select list for the rows that it then drops. Subqueries it may put off. */
static Tree *evaluating_target(Tree *input, const Ordering *ordering)
{
    List *exprs = NIL;
    ListCell *cell;
    foreach (cell, get_tlist_exprs(query_target(input->root), true))
        if (!list_member(ordering->exprs, lfirst(cell)) &&
            (input->root->parse->hasDistinctOn || !contain_subplans(lfirst(cell))))
            exprs = lappend(exprs, without_grouping_marks(input->root, lfirst(cell)));
    return clause_obstacle(input->root, (Node *)exprs) ? NULL : tree_evaluating(input, exprs);
}

/* Which of the tied rows stay is left to chance. */
static Tree *cut_tree(Tree *input, const TreeWindow *window)
{
    Tree *evaluated = evaluating_target(input, &window->ordering);
    Tree *tree = evaluated ? tree_window(evaluated, window) : NULL;
    if (tree)
        tree->repeatable &= window->ordering.with_ties && input->root->parse->limitOffset == NULL;
    return tree;
}

static Node *add_numbering(PlannerInfo *root, TreeWindow *window, Oid function)
{
    window->calls =
        lappend(window->calls, window_numbering(root, function, 0, list_length(window->ordering.exprs)));
    return (Node *)((WindowCall *)llast(window->calls))->function;
}

static Node *unless_false(Node *condition)
{
    return make_boolean_test(condition, IS_NOT_FALSE);
}

/* The sort itself cuts its rows, if it has keys and a constant count above zero. */
static List *limit_conditions(PlannerInfo *root, TreeWindow *window)
{
    const Query *query = root->parse;
    List *conditions = NIL;
    Datum count;
    if (query->limitOffset)
        conditions = list_make1(
            unless_false(make_operator(add_numbering(root, window, F_ROW_NUMBER), ">", query->limitOffset)));
    if (query->limitCount == NULL || (window->ordering.exprs && IsA(window->ordering.count, Const) &&
                                      constant_datum(query->limitCount, &count) && DatumGetInt64(count) > 0))
        return conditions;
    Node *place = add_numbering(root, window, window->ordering.with_ties ? F_RANK_ : F_ROW_NUMBER);
    conditions = lappend(conditions, make_operator(place, "<=", window->ordering.count));
    return lappend(conditions, unless_false(make_operator(query->limitCount, ">", make_int8(0))));
}

static Tree *limited_tree(Tree *input, TreeWindow window)
{
    PlannerInfo *root = input->root;
    const Query *query = root->parse;
    List *required = NIL;
    ListCell *cell;
    foreach (cell, list_make2(query->limitCount, query->limitOffset)) {
        if (early_value_obstacle(root, lfirst(cell)))
            return NULL;
        if (lfirst(cell))
            required = lappend(required, make_operator(lfirst(cell), ">=", make_int8(0)));
    }
    window.requirement = window_requirement(root, required);
    window.ordering.with_ties = query->limitOption == LIMIT_OPTION_WITH_TIES;
    if (query->limitCount)
        ordering_limit(root, &window.ordering, query_last_row(query), 0);
    List *conditions = limit_conditions(root, &window);
    Tree *tree = cut_tree(input, &window);
    return tree ? tree_filter(tree, conditions, 1, false) : NULL;
}

Tree *limits_sorted_tree(Tree *input)
{
    Query *query = input->root->parse;
    TreeWindow window = {ordering_of(input->root, query->sortClause, 0),
                         .is_stable = query->sortClause == NIL};
    if (list_length(window.ordering.clauses) < list_length(query->sortClause))
        return NULL;
    Tree *tree = limit_needed(query) ? limited_tree(input, window) : tree_window(input, &window);
    if (tree && query->sortClause)
        tree->is_sorted = true;
    return tree;
}

Tree *limits_distinct_on_tree(Tree *input)
{
    PlannerInfo *root = input->root;
    const Query *query = root->parse;
    List *clauses = distinct_on_order(query);
    int keys = list_length(query->distinctClause);
    TreeWindow window = {ordering_of(root, clauses, query->sortClause ? 0 : keys),
                         .is_stable = input->is_sorted};
    if (query->hasTargetSRFs || list_length(window.ordering.clauses) < list_length(clauses))
        return NULL;
    ordering_limit(root, &window.ordering, make_int8(1), keys);
    return cut_tree(input, &window);
}
