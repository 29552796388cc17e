/*
 * The cost model. Figures are nanoseconds on one CPU thread; the GPU is faster in like proportions, so one
 * model orders joins for both and errs towards PostgreSQL's own plans.
 */
#include "postgres.h"

#include <float.h>
#include <limits.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/plancat.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/planner/base/nodes.h"
#include "pg/planner/base/settings.h"
#include "pg/planner/emit/types.h"
#include "pg/planner/expr/translate.h"
#include "pg/planner/tree/cost.h"
#include "pg/planner/tree/estimate.h"

#define NS_PER_OPERATOR 10.0 /* what cpu_operator_cost stands for */
#define REQUEST_NS 250000.0
#define THREADS_NS 250000.0 /* work that other threads do not shorten */
#define MAX_SURPRISE 64.0
#define STAGE_NS 20000.0
#define SORTING_NS 40.0
#define RANKING_NS 200.0 /* of a string, for min and max */
#define READING_NS 12.0  /* a string or a document, for a pattern or a path */
#define COLLATING_NS 500.0
#define SEARCHING_NS 30.0
#define LOOKUP_NS 400.0     /* to collect a set of operands, send it, and find its answer again */
#define BLOCK_BYTES 8192.0  /* of compressed text and its offsets; each takes a nanosecond */
#define CACHED_ROWS 50000.0 /* a table of more rows no longer fits a core's cache */

static Cost nanoseconds(double ns)
{
    return ns * cpu_operator_cost / NS_PER_OPERATOR;
}

double seconds_of_cost(Cost cost)
{
    return cost / Max(nanoseconds(1e9), DBL_MIN);
}

/* From 0 for a table that fits the cache towards 1 for one where every access misses it. */
static double miss_rate(double rows)
{
    return rows > CACHED_ROWS ? 1 - CACHED_ROWS / rows : 0;
}

Cost cost_of_scan(double rows)
{
    return nanoseconds(0.2 * rows);
}

Cost cost_of_feed(const Path *path)
{
    return path->total_cost + nanoseconds(path->rows * (30 + 15 * list_length(path->pathtarget->exprs)));
}

/* Later clauses see fewer rows than the first. */
Cost cost_of_filter(int clauses, double input_rows, double rows)
{
    return nanoseconds(0.5 * input_rows + 0.25 * (clauses - 1) * (input_rows + rows));
}

static bool has_integer_key(const TreeJoin *join)
{
    ListCell *cell;
    foreach (cell, join->keys)
        if (get_typbyval(exprType((Node *)((JoinKey *)lfirst(cell))->outer)))
            return true;
    return false;
}

/* Does it compare values of two rows, such that the engine can search for one? */
static bool is_range_condition(PlannerInfo *root, Node *condition)
{
    if (!is_opclause(condition) || list_length(((OpExpr *)condition)->args) != 2)
        return false;
    Node *left = get_leftop(condition), *right = get_rightop(condition);
    Oid estimator = get_oprjoin(((OpExpr *)condition)->opno), type = getBaseType(exprType(left));
    return (estimator == F_SCALARLTJOINSEL || estimator == F_SCALARLEJOINSEL ||
            estimator == F_SCALARGTJOINSEL || estimator == F_SCALARGEJOINSEL) &&
           (get_typbyval(type) || type == NUMERICOID) && !IsA(left, Const) && !IsA(right, Const) &&
           !bms_overlap(pull_varnos(root, left), pull_varnos(root, right));
}

static int count_range_conditions(PlannerInfo *root, List *conditions)
{
    int count = 0;
    ListCell *cell;
    foreach (cell, conditions)
        count += is_range_condition(root, lfirst(cell));
    return count;
}

bool join_tries_all_pairs(PlannerInfo *root, const TreeJoin *join)
{
    return !join->keys && !join->alternatives && count_range_conditions(root, join->conditions) == 0;
}

/* The pairs that are tried. Without a key or a range, that is all of them. */
static double join_visits(const Tree *outer, const TreeJoin *join, int ranges, bool tests_only)
{
    double pairs = outer->rows * join->inner->rows;
    if (ranges && join->extreme)
        return 2 * join->inner->rows;
    if (ranges && tests_only && ranges == list_length(join->conditions))
        return outer->rows;
    return join->keys || join->alternatives || ranges ? pairs * join->selectivity : pairs;
}

/* A bitmap turns away most rows without a match; the others visit the built rows. */
Cost cost_of_join(const Tree *outer, const TreeJoin *join)
{
    const Tree *built = join->builds_outer ? outer : join->inner;
    const Tree *probing = join->builds_outer ? join->inner : outer;
    bool tests_only = (join->type == JOIN_SEMI || join->type == JOIN_ANTI) && !join->builds_outer;
    double misses = miss_rate(built->rows);
    double hashing = has_integer_key(join) ? 3.0 * (list_length(join->keys) - 1) : 8;

    int ranges = join->keys && !join->extreme ? 0 : count_range_conditions(outer->root, join->conditions);
    double visits = join_visits(outer, join, ranges, tests_only);
    if (tests_only && join->conditions == NIL)
        visits = hashing > 0 ? outer->rows * join->matched : 0;

    double ns = STAGE_NS + built->rows * (8 + hashing + 8 * misses);
    ns += probing->rows * (has_integer_key(join) ? 1 : hashing);
    ns *= Max(list_length(join->alternatives), 1);
    ns += ranges ? SORTING_NS * built->rows + SEARCHING_NS * probing->rows : 0;
    ns += visits * (3 + hashing + 5 * misses + list_length(join->conditions));
    if (join->type == JOIN_FULL || (join->builds_outer && join->type != JOIN_INNER))
        ns += STAGE_NS + built->rows;
    return nanoseconds(ns);
}

static double key_ns(List *keys, double groups)
{
    double ns = 0;
    ListCell *cell;
    foreach (cell, keys)
        ns += get_typbyval(exprType(lfirst(cell))) ? 1 : 1 + 20 * miss_rate(10 * groups);
    return ns;
}

Cost cost_of_group(const Tree *input, const TreeGroup *group, double groups)
{
    double ns = key_ns(group->keys, groups) + 16 * miss_rate(groups) + (group->keys ? 2 : 0);
    List *orders = NIL; /* aggregates that read their rows alike share the work */
    ListCell *cell;
    foreach (cell, group->aggregates) {
        const Aggref *aggref = lfirst(cell);
        List *order = aggref->aggdistinct || aggref->aggorder
                          ? list_make3(aggref->aggdistinct, aggref->aggorder, aggref->args)
                          : NIL;
        ns += order && !list_member(orders, order) ? 20 : 1;
        orders = order ? lappend(orders, order) : orders;
        if (aggref->args && type_kind(aggref->aggtype) == KIND_TEXT)
            ns += RANKING_NS * miss_rate(estimate_values(
                                   input->root, (Node *)linitial_node(TargetEntry, aggref->args)->expr));
    }
    return nanoseconds(STAGE_NS * Max(1, list_length(group->sets)) + input->rows * ns);
}

/* The strings of a computed key are made, numbered and collated anew by each query, limit or no limit. */
static double collating_ns(const Tree *input, const Ordering *ordering)
{
    Node *key =
        ordering->exprs && ordering->grouped_keys == 0 && input->relids ? linitial(ordering->exprs) : NULL;
    if (key == NULL || IsA(strip_relabel(key), Var) || expr_kind(key) != KIND_TEXT ||
        type_orders_bytes(exprType(key), exprCollation(key)))
        return 0;
    return COLLATING_NS * estimate_groups(input, list_make1(key));
}

/* Under a limit for the whole result, most rows are turned away by their first key and never sorted. */
Cost cost_of_ordering(const Tree *input, const Ordering *ordering, double kept_rows)
{
    bool narrows = ordering->count && ordering->partition_keys == 0;
    double sorted = narrows ? kept_rows : input->rows;
    double ns = 20;
    ListCell *cell;
    foreach (cell, ordering->exprs)
        ns += get_typbyval(exprType(lfirst(cell))) ? 15 : 30;
    return nanoseconds(collating_ns(input, ordering) + sorted * ns +
                       (narrows ? STAGE_NS + 3 * input->rows : 0));
}

Cost cost_of_binding(const Tree *outer, List *values, double rows)
{
    return 2 * cost_of_group(outer, &(TreeGroup){.keys = values}, rows);
}

Cost cost_of_calls(int calls, double rows)
{
    return nanoseconds(3 * calls * rows);
}

static bool add_call(Oid function, void *cost)
{
    QualCost own = {0};
    if (!is_built_in(function))
        add_function_cost(NULL, function, NULL, &own);
    *(Cost *)cost += own.per_tuple;
    return false;
}

static bool add_calls(Node *node, void *cost)
{
    return node &&
           (check_functions_in_node(node, add_call, cost) || expression_tree_walker(node, add_calls, cost));
}

Cost cost_of_foreign_calls(Node *expr)
{
    Cost cost = 0;
    add_calls(expr, &cost);
    return cost;
}

Cost cost_of_lookup(Cost each, double values)
{
    return nanoseconds(STAGE_NS) + values * (each + nanoseconds(LOOKUP_NS));
}

Cost cost_of_pair_lookups(PlannerInfo *root, List *conditions)
{
    ListCell *cell;
    foreach (cell, conditions)
        if (expr_has_lookup(root, lfirst(cell)))
            return nanoseconds(LOOKUP_NS) + cost_of_foreign_calls((Node *)conditions);
    return 0;
}

Cost cost_of_reading_bytes(double values)
{
    return nanoseconds(READING_NS * values);
}

/* Each value comes from a block, which is decompressed for the first. */
Cost cost_of_fetching(double values, double bytes)
{
    return nanoseconds(100 * values + Min(values * BLOCK_BYTES, bytes));
}

/* A node's own work shrinks with the rows that come into it. */
static Cost cost_as_expected(const Tree *tree, double threads)
{
    if (tree->cost == 0) /* prepaid */
        return 0;
    check_stack_depth();
    Cost inputs = 0, own = tree->cost, serial = tree->feed_cost + tree->lookup_cost;
    double surprise = 1;
    ListCell *cell;
    foreach (cell, tree_inputs(tree)) {
        const Tree *input = lfirst(cell);
        inputs += cost_as_expected(input, threads);
        own -= input->cost;
        serial -= input->feed_cost + input->lookup_cost;
        surprise = Max(surprise, input->surprise);
    }
    return inputs + (serial + (own - serial) / threads) / Min(surprise, MAX_SURPRISE);
}

Cost cost_beside_paths(const Tree *tree, Cost further_work)
{
    double threads = Min(max_parallel_workers_per_gather + 1, setting_threads ? setting_threads : INT_MAX);
    return Max(cost_as_expected(tree, threads) + further_work / threads / Min(tree->surprise, MAX_SURPRISE),
               Min(tree->cost + further_work, tree->feed_cost + nanoseconds(THREADS_NS)));
}

Cost cost_of_request(void)
{
    return nanoseconds(REQUEST_NS);
}

/*
 * PostgreSQL charges its own grouping only cpu_tuple_cost for forming a row, and often expects far too many
 * groups, so charging the engine more there would only follow the error. So it would for rows of a join that
 * only PostgreSQL expects.
 */
Cost cost_of_result(const Tree *tree, double rows, int columns)
{
    return rows * cpu_tuple_cost +
           (tree->relids ? Min(rows, tree->rows) * nanoseconds(40 + 15 * columns) : 0);
}
