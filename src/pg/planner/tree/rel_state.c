/* Keeps a RelState in fdw_private, which PostgreSQL leaves unused and frees along with the relation. */
#include "postgres.h"

#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "utils/memutils.h"

#include "pg/planner/base/compat.h"
#include "pg/planner/tree/rel_state.h"

static const char owner;

RelOptInfo *query_from_rel(PlannerInfo *root)
{
    int relid;
    if (root->simple_rel_array == NULL)
        return NULL;
    if (bms_get_singleton_member(query_relids(root), &relid))
        return root->simple_rel_array[relid];
    return find_join_rel(root, query_relids(root));
}

RelState *rel_state(const RelOptInfo *rel)
{
    RelState *state = rel && !rel->fdwroutine ? rel->fdw_private : NULL;
    return state && state->owner == &owner ? state : NULL;
}

Tree *rel_tree(const RelOptInfo *rel)
{
    const RelState *state = rel_state(rel);
    return state && !is_dummy_rel((RelOptInfo *)rel) ? state->tree : NULL;
}

RelState *rel_state_ensure(RelOptInfo *rel)
{
    RelState *state = rel_state(rel);
    if (state)
        return state;
    state = palloc0(sizeof(RelState));
    state->owner = &owner;
    if (rel->fdwroutine == NULL && rel->fdw_private == NULL)
        rel->fdw_private = state;
    return state;
}

QueryMemo *query_memo(PlannerInfo *root)
{
    MemoryContext caller = MemoryContextSwitchTo(root->planner_cxt);
    RelState *state = rel_state_ensure(fetch_upper_rel(root, UPPERREL_FINAL, NULL));
    if (state->memo == NULL)
        state->memo = palloc0(sizeof(QueryMemo));
    MemoryContextSwitchTo(caller);
    return state->memo;
}

KnownClause *known_clause(PlannerInfo *root, const RestrictInfo *info)
{
    int relid = bms_next_member(info->clause_relids, -1);
    RelState *state = relid > 0 ? rel_state(root->simple_rel_array[relid]) : NULL;
    if (state == NULL || GetMemoryChunkContext((void *)info) != root->planner_cxt)
        return palloc0(sizeof(KnownClause));
    KnownClause *known = state->known_clauses;
    while (known && known->info != info)
        known = known->next;
    if (known)
        return known;
    known = MemoryContextAlloc(root->planner_cxt, sizeof(KnownClause));
    *known = (KnownClause){.info = info, .next = state->known_clauses};
    state->known_clauses = known;
    return known;
}
