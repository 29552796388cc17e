/* Offers the engine's way to compute a relation as a path, and turns the chosen ones into
 * StrataQuery nodes. */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"

#include "pg/planner/base/compat.h"
#include "pg/planner/base/cursor.h"
#include "pg/planner/base/display.h"
#include "pg/planner/base/jit.h"
#include "pg/planner/base/settings.h"
#include "pg/planner/native/feed.h"
#include "pg/planner/native/paths.h"
#include "pg/planner/native/scan_path.h"
#include "pg/planner/native/speculation.h"
#include "pg/planner/paths/query_path.h"
#include "pg/planner/rewrite/operators.h"
#include "pg/planner/tree/cost.h"
#include "pg/planner/tree/estimate.h"
#include "pg/planner/tree/rel_state.h"

/* What a path has in its custom_private. */
typedef struct QueryPath {
    Offer offer;
    Lowered *lowered;
} QueryPath;

static Plan *create_query_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist,
                               List *clauses, List *children)
{
    const QueryPath *query = linitial(path->custom_private);
    CustomScan *scan = makeNode(CustomScan);
    /* A cursor that is declared without SCROLL moves backwards if its plan can. */
    scan->flags =
        path->flags | (ExecSupportsBackwardScan(linitial(children)) ? CUSTOMPATH_SUPPORT_BACKWARD_SCAN : 0);
    scan->scan.plan.targetlist = tlist;
    scan->scan.plan.qual = query->offer.local_clauses;
    scan->custom_scan_tlist = make_tlist_from_pathtarget(
        query->offer.target ? query->offer.target : query->offer.fallback->pathtarget);
    display_note(scan);
    scan->custom_plans = children;

    /* The fallback has these too, but they must be ready whether or not it runs. */
    ListCell *cell;
    root->init_plans = list_concat_unique_ptr(list_copy(root->init_plans), query->lowered->init_plans);
    foreach (cell, query->lowered->feeds)
        scan->custom_plans = lappend(scan->custom_plans, feed_create_plan(root, lfirst(cell)));
    query_plan_store(query->lowered->plan, scan);
    jit_discount(path->path.startup_cost - query->offer.tree->feed_cost);
    return &scan->scan.plan;
}

static const CustomPathMethods query_path_methods = {
    .CustomName = "StrataQuery",
    .PlanCustomPath = create_query_plan,
};

/*
 * The CTE's own request and result are then spared, and with them the harm if it has far more rows than
 * expected. Not so for a part of the query: each part would compute the CTE anew.
 */
static bool spares_cte(const PlannerInfo *root, const Tree *tree)
{
    return tree->cte_owner == root && (!tree->relids || bms_is_subset(root->all_baserels, tree->relids));
}

/* PostgreSQL charges for the target's subqueries, here or when it projects, though the engine runs them. */
static void estimate_path(PlannerInfo *root, Path *path, const Offer *offer)
{
    const Tree *tree = offer->tree;
    QualCost local, absorbed;
    cost_qual_eval(&local, offer->local_clauses, root);
    cost_qual_eval(&absorbed, offer->subqueries, root);
    if (offer->ordering) {
        path->rows = Min(path->rows, estimate_rows_kept(tree, offer->ordering));
        path->pathkeys = offer->ordering->pathkeys;
    }
    double rows = offer->local_clauses ? tree->rows : path->rows;
    Cost sorting = offer->ordering
                       ? cost_of_ordering(tree, offer->ordering, estimate_rows_kept(tree, offer->ordering))
                       : 0;
    path->startup_cost = cost_of_request() + cost_beside_paths(tree, sorting) + local.startup +
                         path->pathtarget->cost.startup - absorbed.startup;
    path->total_cost = path->startup_cost + rows * local.per_tuple +
                       path->rows * (path->pathtarget->cost.per_tuple - absorbed.per_tuple) +
                       cost_of_result(tree, rows, list_length(offer->fallback->pathtarget->exprs));
    if (spares_cte(root, tree)) {
        path->startup_cost = Max(path->startup_cost - 2 * cost_of_request(), tree->feed_cost);
        path->total_cost = Max(path->total_cost - 2 * cost_of_request(), path->startup_cost);
    }
}

Path *query_path_create(PlannerInfo *root, RelOptInfo *rel, const Offer *offer, PathTarget *target,
                        double rows)
{
    QueryPath *query = palloc(sizeof(QueryPath));
    *query = (QueryPath){.offer = *offer};
    CustomPath *path = makeNode(CustomPath);
    path->path.pathtype = T_CustomScan;
    path->path.parent = rel;
    path->path.pathtarget = target;
    path->path.rows = rows;
    path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
    path->custom_paths = list_make1(offer->fallback);
    path->custom_private = list_make1(query);
    path->methods = &query_path_methods;
    estimate_path(root, &path->path, offer);
    return &path->path;
}

static void keep_parameterized_paths(RelOptInfo *rel)
{
    ListCell *cell;
    foreach (cell, rel->pathlist)
        if (((Path *)lfirst(cell))->param_info == NULL)
            rel->pathlist = foreach_delete_current(rel->pathlist, cell);
    rel->partial_pathlist = NIL;
}

QueryPlan *query_path_lower(PlannerInfo *root, const RelOptInfo *rel, Path *engine)
{
    QueryPath *query = linitial(castNode(CustomPath, engine)->custom_private);
    const Offer *offer = &query->offer;
    List *columns = offer->columns ? offer->columns : offer->fallback->pathtarget->exprs;
    query->lowered = lower_query(offer->tree, (List *)without_grouping_marks(root, (Node *)columns),
                                 offer->ordering, offer->rows_read);
    if (query->lowered->plan == NULL)
        scan_path_note_obstacle(root, rel->relids ? rel->relids : root->all_baserels,
                                query->lowered->obstacle);
    return query->lowered->plan;
}

bool query_path_add(PlannerInfo *root, RelOptInfo *rel, Path *path, Path *engine)
{
    const Offer *offer = &((QueryPath *)linitial(castNode(CustomPath, engine)->custom_private))->offer;
    const Path *rival = offer->ordering ? offer->fallback : path_cheapest(rel);
    if (setting_engine == ENGINE_AUTO && rival && path->total_cost >= rival->total_cost)
        return true;
    if (query_path_lower(root, rel, engine) == NULL)
        return false;
    if (setting_engine != ENGINE_AUTO && !(offer->ordering && offer->ordering->optional))
        keep_parameterized_paths(rel);
    add_path(rel, path);
    rel_state_ensure(rel)->has_path = true;
    return true;
}

/* WHERE CURRENT OF asks a cursor's scan node for its row, and the engine does not keep track of rows. */
static bool may_be_updatable_cursor(const PlannerInfo *root, const Offer *offer)
{
    const Query *query = root->parse;
    return root->parent_root == NULL && root->tuple_fraction > 0 && query->limitCount == NULL &&
           query->sortClause == NIL && !query->hasWindowFuncs && !query->distinctClause &&
           bms_membership(offer->tree->relids) == BMS_SINGLETON &&
           bms_membership(root->all_baserels) == BMS_SINGLETON;
}

/* The query above would have to sort, and a cursor can move backwards over a sort. */
static bool would_make_cursor_scroll(const PlannerInfo *root, const Offer *offer, const Path *rival)
{
    return cursor_scrolls_if_plan_can() && root->parent_root && root->parent_root->parse->sortClause &&
           rival->pathkeys && !offer->ordering;
}

/* Returns false if the program could not be built. */
static bool try_offer(PlannerInfo *root, RelOptInfo *rel, const Offer *offer)
{
    const Path *rival = path_cheapest(rel);
    const Tree *tree = offer->tree;
    if (rival == NULL || !tree->reads_table || !(offer->ordering || tree_computes(tree)) ||
        may_be_updatable_cursor(root, offer) || would_make_cursor_scroll(root, offer, rival) ||
        tree_may_raise_for_unread_rows(root, tree))
        return true;
    bool counts_groups = tree->relids ? tree->kind == TREE_GROUP : root->parse->groupingSets == NIL;
    Path *path = query_path_create(root, rel, offer, offer->target ? offer->target : rival->pathtarget,
                                   counts_groups ? Min(rival->rows, tree->rows) : rival->rows);
    return query_path_add(root, rel, path, path);
}

static bool try_in_order(PlannerInfo *root, RelOptInfo *rel, Offer offer)
{
    offer.fallback = ordering_path(root, offer.ordering, offer.fallback);
    return try_offer(root, rel, &offer);
}

static bool try_each_order(PlannerInfo *root, RelOptInfo *rel, Offer offer)
{
    if (offer.ordering && offer.ordering->clauses == NIL) {
        offer.rows_read = offer.local_clauses ? NULL : offer.ordering->count;
        offer.ordering = NULL;
    }
    bool optional = offer.ordering && offer.ordering->optional;
    if (offer.ordering && !optional && try_in_order(root, rel, offer))
        return true;
    Offer unordered = offer;
    unordered.ordering = NULL;
    return try_offer(root, rel, &unordered) && (!optional || try_in_order(root, rel, offer));
}

/* The node's own target then finds the subqueries' values among its columns. */
static Offer with_subqueries(PlannerInfo *root, Offer offer)
{
    offer.fallback = path_yielding_also(root, offer.fallback, offer.subqueries);
    offer.tree = tree_subqueries(offer.tree, (List *)without_grouping_marks(root, (Node *)offer.subqueries));
    return offer;
}

void query_path_offer(PlannerInfo *root, RelOptInfo *rel, const Offer *offer)
{
    if (offer->fallback == NULL)
        return;
    if (offer->subqueries && try_each_order(root, rel, with_subqueries(root, *offer)) &&
        setting_engine != ENGINE_AUTO)
        return;
    Offer plain = *offer;
    plain.subqueries = NIL;
    try_each_order(root, rel, plain);
}

void query_path_offer_rel(PlannerInfo *root, RelOptInfo *rel, Ordering *ordering, List *subqueries)
{
    RelState *state = rel_state_ensure(rel);
    Tree *tree = state->tree || subqueries == NIL ? state->tree : feed_of_rel(root, rel);
    if (tree && !state->offered && !IS_DUMMY_REL(rel))
        query_path_offer(root, rel,
                         &(Offer){.tree = tree,
                                  .ordering = ordering,
                                  .fallback = path_cheapest(rel),
                                  .subqueries = subqueries});
    state->offered = true;

    /* PostgreSQL would drop a partitioned relation's paths, to apply the query's target to each partition. */
    if (state->has_path && rel->part_scheme && bms_equal(rel->relids, query_relids(root))) {
        state->hidden_scheme = rel->part_scheme;
        rel->part_scheme = NULL;
    }
}

void query_path_finish(PlannerInfo *root)
{
    RelOptInfo *rel = query_from_rel(root);
    const RelState *state = rel_state(rel);
    if (state && state->hidden_scheme)
        rel->part_scheme = state->hidden_scheme;
}
