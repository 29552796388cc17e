/* The join search: once for the whole join, and again for a mixed plan if the engine cannot do that. */
#include "postgres.h"

#include "optimizer/geqo.h"
#include "optimizer/pathnode.h"

#include "pg/planner/base/compat.h"
#include "pg/planner/base/settings.h"
#include "pg/planner/native/feed.h"
#include "pg/planner/paths/base_rel.h"
#include "pg/planner/paths/greedy_search.h"
#include "pg/planner/paths/join_rel.h"
#include "pg/planner/paths/join_search.h"
#include "pg/planner/paths/query_path.h"
#include "pg/planner/tree/rel_state.h"

static set_join_pathlist_hook_type next_join_hook;
static join_search_hook_type next_search_hook;

static void on_join(PlannerInfo *root, RelOptInfo *rel, RelOptInfo *outer, RelOptInfo *inner, JoinType type,
                    JoinPathExtraData *extra)
{
    if (next_join_hook)
        next_join_hook(root, rel, outer, inner, type, extra);
    join_rel_consider(root, rel, outer, inner, type, extra);
}

static bool search_is_genetic(int levels)
{
    return enable_geqo && levels >= geqo_threshold;
}

static RelOptInfo *search_as_usual(PlannerInfo *root, int levels, List *rels)
{
    if (next_search_hook)
        return next_search_hook(root, levels, rels);
    return search_is_genetic(levels) ? geqo(root, levels, rels) : standard_join_search(root, levels, rels);
}

static void offer_part(PlannerInfo *root, RelOptInfo *rel)
{
    query_path_offer_rel(root, rel, NULL, NIL);
    rel->cheapest_unique_path = NULL;
    set_cheapest(rel);
}

/* Searches level by level, offering each relation before PostgreSQL builds on it. */
static RelOptInfo *search_offering_parts(PlannerInfo *root, int levels, List *rels)
{
    root->join_rel_level = palloc0((levels + 1) * sizeof(List *));
    root->join_rel_level[1] = rels;
    for (int level = 2; level <= levels; level++) {
        join_search_one_level(root, level);
        ListCell *cell;
        foreach (cell, root->join_rel_level[level]) {
            RelOptInfo *rel = lfirst(cell);
            join_rel_complete(root, rel);
            if (level < levels)
                offer_part(root, rel);
        }
    }
    RelOptInfo *rel = linitial(root->join_rel_level[levels]);
    root->join_rel_level = NULL;
    return rel;
}

/* Where feeds are most of the cost, PostgreSQL may do better to join them itself, by an index perhaps. */
static bool suits_engine(const Tree *tree)
{
    return tree && (setting_engine != ENGINE_AUTO || tree->feed_cost < tree->cost / 2);
}

static void forget_joins(PlannerInfo *root, int known_joins)
{
    root->join_rel_list = list_truncate(root->join_rel_list, known_joins);
    root->join_rel_hash = NULL;
}

/* Under a LIMIT or a cursor, PostgreSQL's plan may be chosen for how soon it starts. */
static bool may_stop_early(const PlannerInfo *root, const RelOptInfo *rel)
{
    const Query *query = root->parse;
    return root->tuple_fraction > 0 && !query->hasAggs &&
           get_cheapest_path_for_pathkeys(rel->pathlist, root->query_pathkeys, NULL, STARTUP_COST, false);
}

static bool engine_will_run(PlannerInfo *root, RelOptInfo *rel)
{
    Path *rival = rel->cheapest_total_path;
    Offer offer = {.tree = rel_tree(rel), .fallback = rival};
    return setting_engine != ENGINE_AUTO ||
           (!may_stop_early(root, rel) &&
            query_path_create(root, rel, &offer, rival->pathtarget, rival->rows)->total_cost <
                rival->total_cost);
}

/*
 * Returns NULL unless the engine can do the whole join. The genetic search goes by PostgreSQL's estimates and
 * costs, and takes long. So it is left out where the engine wins in the greedy order, of which PostgreSQL's
 * plan is then only the fallback.
 */
static RelOptInfo *search_whole(PlannerInfo *root, int levels, List *rels)
{
    int known_joins = list_length(root->join_rel_list);
    RelOptInfo *rel = !next_search_hook && search_is_genetic(levels) ? greedy_search(root, rels) : NULL;
    if (rel == NULL) {
        forget_joins(root, known_joins);
        rel = search_as_usual(root, levels, rels);
    } else if (!IS_DUMMY_REL(rel) && suits_engine(rel_tree(rel)) && !engine_will_run(root, rel)) {
        forget_joins(root, known_joins);
        return search_as_usual(root, levels, rels);
    }
    return IS_DUMMY_REL(rel) || suits_engine(rel_tree(rel)) ? rel : NULL;
}

/*
 * The first search offers nothing, which leaves PostgreSQL's own plan as the fallback for the whole join.
 * Only if the engine cannot do all of it does a second look for a mixed plan.
 */
static RelOptInfo *search_with_engine(PlannerInfo *root, int levels, List *rels)
{
    int known_joins = list_length(root->join_rel_list);
    ListCell *cell;

    /* The genetic search frees what is allocated during it. */
    foreach (cell, rels)
        if (rel_tree(lfirst(cell)) == NULL)
            (IS_SIMPLE_REL((RelOptInfo *)lfirst(cell)) ? base_rel_without_table : feed_of_rel)(root,
                                                                                               lfirst(cell));
    RelOptInfo *rel = search_whole(root, levels, rels);
    if (rel)
        return rel;

    forget_joins(root, known_joins);
    foreach (cell, rels)
        offer_part(root, lfirst(cell));
    if (next_search_hook || search_is_genetic(levels))
        return search_as_usual(root, levels, rels);
    return search_offering_parts(root, levels, rels);
}

/*
 * Some releases hide a join that has a condition on no column, lest an extension lose the condition. The
 * engine tests it like any other, so unless somebody else is listening, the query claims to have none.
 */
static RelOptInfo *search_seeing_all_joins(PlannerInfo *root, int levels, List *rels)
{
    bool has_constant_clauses = root->hasPseudoConstantQuals;
    bool alone = next_join_hook == NULL && next_search_hook == NULL;
    for (int i = 1; i < root->simple_rel_array_size; i++)
        alone &= root->simple_rel_array[i] == NULL || root->simple_rel_array[i]->fdwroutine == NULL;
    if (JOIN_HOOK_SKIPS_CONSTANT_CLAUSES && alone)
        root->hasPseudoConstantQuals = false;
    RelOptInfo *rel = search_with_engine(root, levels, rels);
    root->hasPseudoConstantQuals |= has_constant_clauses;
    return rel;
}

RelOptInfo *join_search(PlannerInfo *root, int levels, List *rels)
{
    ListCell *cell;
    foreach (cell, rels)
        if (rel_tree(lfirst(cell)))
            return search_seeing_all_joins(root, levels, rels);
    return search_as_usual(root, levels, rels);
}

void join_search_init(join_search_hook_type hook)
{
    next_join_hook = set_join_pathlist_hook;
    set_join_pathlist_hook = on_join;
    next_search_hook = join_search_hook;
    join_search_hook = hook;
}
