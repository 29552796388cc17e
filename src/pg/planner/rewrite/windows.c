#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/typcache.h"

#include "pg/planner/aggregate/aggregate.h"
#include "pg/planner/base/compat.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/base/references.h"
#include "pg/planner/emit/types.h"
#include "pg/planner/expr/translate.h"
#include "pg/planner/native/speculation.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/rewrite/frames.h"
#include "pg/planner/rewrite/operators.h"
#include "pg/planner/rewrite/ordering.h"
#include "pg/planner/rewrite/windows.h"

#define MAX_WINDOW_CALLS 1000
#define RUN_CONDITION_SELECTIVITY 0.1

/* A window that some function uses. */
typedef struct UsedWindow {
    const WindowClause *clause;
    List *keys; /* SortGroupClauses: the partition's and then the order's, without repeats */
    int partition_keys;
    List *functions;
} UsedWindow;

static const Oid plain_functions[] = {F_ROW_NUMBER,
                                      F_RANK_,
                                      F_DENSE_RANK_,
                                      F_PERCENT_RANK_,
                                      F_CUME_DIST_,
                                      F_NTILE,
                                      F_LAG_ANYELEMENT,
                                      F_LAG_ANYELEMENT_INT4,
                                      F_LAG_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE,
                                      F_LEAD_ANYELEMENT,
                                      F_LEAD_ANYELEMENT_INT4,
                                      F_LEAD_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE,
                                      F_FIRST_VALUE,
                                      F_LAST_VALUE,
                                      F_NTH_VALUE};

WindowCall *window_numbering(PlannerInfo *root, Oid function, int partition_keys, int peer_keys)
{
    WindowCall *call = palloc(sizeof(WindowCall));
    *call = (WindowCall){makeNode(WindowFunc), {partition_keys, peer_keys}};
    call->function->winfnoid = function;
    call->function->wintype = INT8OID;
    call->function->winref = PG_INT32_MAX - make_stand_in(root, INT8OID, -1, InvalidOid)->paramid;
    return call;
}

Tree *window_requirement(PlannerInfo *root, List *conditions)
{
    Datum holds;
    Node *all = conditions ? eval_const_expressions(root, (Node *)make_ands_explicit(conditions)) : NULL;
    if (all == NULL || (constant_datum(all, &holds) && DatumGetBool(holds)))
        return NULL;
    return tree_check(tree_row(root, NULL), list_make1(all));
}

static List *with_new_keys(List *keys, List *more)
{
    ListCell *cell;
    foreach (cell, more)
        if (get_sortgroupref_clause_noerr(lfirst_node(SortGroupClause, cell)->tleSortGroupRef, keys) == NULL)
            keys = lappend(keys, lfirst(cell));
    return keys;
}

/* PostgreSQL's own order, in which a window follows those whose keys begin with its own. */
static int compare_windows(const ListCell *left, const ListCell *right)
{
    const UsedWindow *a = lfirst(left), *b = lfirst(right);
    ListCell *of_a, *of_b;
    forboth (of_a, a->keys, of_b, b->keys) {
        const SortGroupClause *x = lfirst(of_a), *y = lfirst(of_b);
        if (x->tleSortGroupRef != y->tleSortGroupRef)
            return x->tleSortGroupRef > y->tleSortGroupRef ? -1 : 1;
        if (x->sortop != y->sortop)
            return x->sortop > y->sortop ? -1 : 1;
        if (x->nulls_first != y->nulls_first)
            return x->nulls_first ? -1 : 1;
    }
    return list_length(b->keys) - list_length(a->keys);
}

static List *used_windows(const PlannerInfo *root, List *functions)
{
    List *windows = NIL;
    ListCell *clause, *function;
    foreach (clause, root->parse->windowClause) {
        UsedWindow *window = palloc0(sizeof(UsedWindow));
        window->clause = lfirst(clause);
        window->keys = with_new_keys(NIL, window->clause->partitionClause);
        window->partition_keys = list_length(window->keys);
        window->keys = with_new_keys(window->keys, window->clause->orderClause);
        foreach (function, functions)
            if (lfirst_node(WindowFunc, function)->winref == window->clause->winref)
                window->functions = lappend(window->functions, lfirst(function));
        if (window->functions)
            windows = lappend(windows, window);
    }
    list_sort(windows, compare_windows);
    return windows;
}

static bool shares_sort(const UsedWindow *window, const UsedWindow *sorted)
{
    return equal(window->keys, list_truncate(list_copy(sorted->keys), list_length(window->keys)));
}

/* Do equal values print differently, in a way that the engine does not know? */
static bool has_equal_forms(Node *value)
{
    TypeKind kind = expr_kind(value);
    return (kind != KIND_INTERVAL && type_is_loose(exprType(value), exprCollation(value))) ||
           (kind == KIND_BPCHAR && exprTypmod(value) < 0);
}

/* Sorts by the argument of a min or max, so that the rows' ranks can stand for its values. */
static const char *add_rank(Tree **input, WindowCall *call)
{
    PlannerInfo *root = (*input)->root;
    Node *value = linitial(call->function->args);
    SortGroupClause *order = makeNode(SortGroupClause);
    order->sortop = lookup_type_cache(exprType(value), TYPECACHE_LT_OPR)->lt_opr;
    const char *obstacle = clause_obstacle(root, (Node *)list_make2(value, call->function->aggfilter));
    if (obstacle || (obstacle = sort_key_obstacle(value, order->sortop)))
        return obstacle;
    if ((*input)->is_sorted)
        return "a min or max that would disturb a subquery's order";
    WindowCall *number = window_numbering(root, F_RANK_, 0, 1);
    *input = tree_window(*input, &(TreeWindow){{list_make1(order), list_make1(value)}, list_make1(number)});
    call->rank = (Node *)number->function;
    return NULL;
}

static const char *aggregate_call_obstacle(Tree **input, WindowCall *call)
{
    PlannerInfo *root = (*input)->root;
    Aggref *aggref = aggregate_of_window(call->function);
    if (aggregate_is_ordered(aggref) && call->frame.options & FRAMEOPTION_EXCLUSION)
        return "a list over a frame with EXCLUDE";
    if (aggregate_needs_backend(aggref))
        return psprintf("%s as a window function", format_procedure(aggref->aggfnoid));
    if (aggregate_is_extreme(aggref) &&
        (aggregate_obstacle(root, aggref) || aggregate_reads_quotient(root, aggref) ||
         has_equal_forms(linitial(call->function->args)) ||
         (value_type_of(aggref->aggtype) == TYPE_BYTES &&
          !IsA(strip_relabel(linitial(call->function->args)), Var))))
        return add_rank(input, call);
    const char *obstacle =
        operands_obstacle(root, (Node *)list_make2(call->function->args, call->function->aggfilter));
    return obstacle ? obstacle : aggregate_obstacle(root, aggref);
}

static const char *call_obstacle(Tree **input, WindowCall *call)
{
    /* The engine computes the arguments for every row, and PostgreSQL only for those in some frame. */
    if (expr_runs_raising_code((*input)->root,
                               (Node *)list_make2(call->function->args, call->function->aggfilter)))
        return "a window function's argument that runs a user's function or a subquery";
    if (call->function->winagg)
        return aggregate_call_obstacle(input, call);
    for (Size i = 0; i < lengthof(plain_functions); i++)
        if (call->function->winfnoid == plain_functions[i])
            return clause_obstacle((*input)->root, (Node *)call->function->args);
    return psprintf("window function %s is not supported", format_procedure(call->function->winfnoid));
}

/* Would it give each row the same value, in whatever order tied rows come? */
static bool call_repeats(const WindowCall *call)
{
    const WindowFunc *function = call->function;
    if (!function->winagg)
        return function->winfnoid == F_RANK_ || function->winfnoid == F_DENSE_RANK_ ||
               function->winfnoid == F_PERCENT_RANK_ || function->winfnoid == F_CUME_DIST_;
    return !(call->frame.options & FRAMEOPTION_ROWS) && type_kind(function->wintype) != KIND_FLOAT &&
           !aggregate_is_ordered(aggregate_of_window(function));
}

static const char *add_calls(Tree **input, const UsedWindow *used, TreeWindow *window, List **conditions)
{
    PlannerInfo *root = (*input)->root;
    WindowFrame frame;
    const char *obstacle = frame_of_window(root, used->clause, &frame, conditions);
    frame.partition_keys = used->partition_keys;
    frame.peer_keys = list_length(used->keys);
    /* PostgreSQL finds a frame's ends even for a function that ignores them, and a moment may overflow. */
    for (int end = 0; end < 2 && obstacle == NULL; end++)
        if (frame.offsets[end] && IsA(frame.offsets[end], OpExpr) && frame.key &&
            !kind_is_number(expr_kind(frame.key)))
            *input = tree_evaluating(*input, list_make1(frame.offsets[end]));
    ListCell *cell;
    foreach (cell, used->functions) {
        WindowCall *call = palloc(sizeof(WindowCall));
        *call = (WindowCall){(WindowFunc *)without_grouping_marks(root, lfirst(cell)), frame};
        if (obstacle || (obstacle = call_obstacle(input, call)))
            break;
        window->calls = lappend(window->calls, call);
    }
    return obstacle;
}

static int grouped_keys(List *sharing)
{
    int count = list_length(((UsedWindow *)linitial(sharing))->keys);
    ListCell *cell;
    foreach (cell, sharing) {
        const UsedWindow *used = lfirst(cell);
        if (used->clause->orderClause)
            count = Min(count, used->partition_keys);
    }
    return count;
}

/* Rows past a rank that the outer query asks for are dropped ahead of the functions. */
static void cut_partitions(PlannerInfo *root, const UsedWindow *used, Ordering *ordering)
{
    Node *count = ordering->exprs ? window_rows_read(used->clause, used->functions) : NULL;
    if (count == NULL || early_value_obstacle(root, count))
        return;
    ordering_limit(root, ordering, count, used->partition_keys);
    ListCell *cell;
    foreach (cell, used->functions)
        ordering->with_ties |= lfirst_node(WindowFunc, cell)->winfnoid == F_RANK_;
}

/* The first of the windows has the keys of them all. */
static Tree *sort_tree(Tree *input, List *sharing, bool is_alone, const char **obstacle)
{
    PlannerInfo *root = input->root;
    const UsedWindow *first = linitial(sharing);
    TreeWindow window = {ordering_of(root, first->keys, grouped_keys(sharing)),
                         .is_stable = input->is_sorted || first->keys == NIL};
    if (list_length(window.ordering.clauses) < list_length(first->keys))
        *obstacle = "a window's key that the engine cannot sort by";
    List *conditions = NIL;
    ListCell *cell;
    foreach (cell, sharing)
        if (*obstacle || (*obstacle = add_calls(&input, lfirst(cell), &window, &conditions)))
            return NULL;
    if (is_alone)
        cut_partitions(root, first, &window.ordering);
    window.requirement = window_requirement(root, conditions);
    if (window.requirement && (*obstacle = clause_obstacle(root, (Node *)window.requirement->exprs)))
        return NULL;
    Tree *tree = tree_window(input, &window);
    tree_consume_arrays(tree);
    foreach (cell, window.calls)
        tree->repeatable &= call_repeats(lfirst(cell));
    return tree;
}

/* PostgreSQL stops at the first row that fails such a condition, trusting a count to be monotonic where it is
 * not. */
static bool stops_too_early(const WindowClause *clause, const WindowFunc *function)
{
    return function->winagg && (clause->frameOptions & FRAMEOPTION_EXCLUSION ||
                                (clause->orderClause == NIL && clause->frameOptions & FRAMEOPTION_ROWS));
}

static Tree *apply_run_conditions(Tree *tree, List *windows, const char **obstacle)
{
    List *all = NIL;
    ListCell *window, *function;
    foreach (window, windows) {
        const UsedWindow *used = lfirst(window);
        foreach (function, used->functions) {
            List *conditions = window_run_conditions(used->clause, lfirst(function));
            if (conditions && stops_too_early(used->clause, lfirst(function)))
                *obstacle = "a condition on a count that PostgreSQL takes for monotonic";
            all = list_concat(all, conditions);
        }
    }
    if (*obstacle || (*obstacle = clause_obstacle(tree->root, (Node *)all)))
        return NULL;
    return tree_filter(tree, (List *)without_grouping_marks(tree->root, (Node *)all),
                       tree->window.ordering.count ? 1 : RUN_CONDITION_SELECTIVITY, false);
}

Tree *windows_tree(Tree *input, const char **obstacle)
{
    List *functions = query_window_functions(input->root);
    *obstacle = list_length(functions) > MAX_WINDOW_CALLS ? "too many window functions" : NULL;
    List *windows = *obstacle ? NIL : used_windows(input->root, functions);
    Tree *tree = *obstacle ? NULL : input;
    for (int next = 0; tree && next < list_length(windows);) {
        List *sharing = NIL;
        do
            sharing = lappend(sharing, list_nth(windows, next++));
        while (next < list_length(windows) && shares_sort(list_nth(windows, next), linitial(sharing)));
        tree = sort_tree(tree, sharing, list_length(windows) == 1, obstacle);
    }
    return tree ? apply_run_conditions(tree, windows, obstacle) : NULL;
}
