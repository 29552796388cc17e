/* Joins the two parts that give the fewest rows, until one is left. */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/joininfo.h"
#include "optimizer/paths.h"

#include "pg/planner/paths/greedy_search.h"
#include "pg/planner/paths/join_rel.h"
#include "pg/planner/tree/rel_state.h"

static bool are_related(PlannerInfo *root, RelOptInfo *left, RelOptInfo *right)
{
    return have_relevant_joinclause(root, left, right) ||
           bms_overlap(left->direct_lateral_relids, right->relids) ||
           bms_overlap(right->direct_lateral_relids, left->relids);
}

/* Adds the legal joins of `part` with those of `others` that are related to it, or with those that are not.
 */
static List *add_joins(PlannerInfo *root, List *joins, RelOptInfo *part, List *others, bool related)
{
    ListCell *cell;
    foreach (cell, others) {
        CHECK_FOR_INTERRUPTS();
        RelOptInfo *other = lfirst(cell);
        RelOptInfo *join =
            are_related(root, other, part) == related ? make_join_rel(root, other, part) : NULL;
        joins = join && join->pathlist ? lappend(joins, join) : joins;
    }
    return joins;
}

static List *all_joins(PlannerInfo *root, List *parts, bool related)
{
    List *joins = NIL, *earlier = NIL;
    ListCell *cell;
    foreach (cell, parts) {
        joins = add_joins(root, joins, lfirst(cell), earlier, related);
        earlier = lappend(earlier, lfirst(cell));
    }
    return joins;
}

/*
 * A join that still reads other tables laterally counts its rows for just one of theirs, so it waits. So does
 * one that the engine cannot do, since another order may do without it.
 */
static bool goes_before(const RelOptInfo *rel, const RelOptInfo *other)
{
    const Tree *tree = rel_tree(rel), *others = rel_tree(other);
    if (bms_is_empty(rel->lateral_relids) != bms_is_empty(other->lateral_relids))
        return bms_is_empty(rel->lateral_relids);
    return tree && others   ? tree->rows < others->rows
           : tree || others ? tree != NULL
                            : rel->rows < other->rows;
}

static RelOptInfo *smallest_of(List *rels)
{
    RelOptInfo *smallest = NULL;
    ListCell *cell;
    foreach (cell, rels)
        if (!smallest || goes_before(lfirst(cell), smallest))
            smallest = lfirst(cell);
    return smallest;
}

static List *apart_from(List *rels, const RelOptInfo *join)
{
    List *apart = NIL;
    ListCell *cell;
    foreach (cell, rels)
        if (!bms_overlap(((RelOptInfo *)lfirst(cell))->relids, join->relids))
            apart = lappend(apart, lfirst(cell));
    return apart;
}

RelOptInfo *greedy_search(PlannerInfo *root, List *rels)
{
    List *parts = rels, *candidates = all_joins(root, parts, true);
    while (list_length(parts) > 1) {
        RelOptInfo *chosen = smallest_of(candidates ? candidates : all_joins(root, parts, false));
        if (!chosen)
            return NULL;
        join_rel_complete(root, chosen);
        parts = apart_from(parts, chosen);
        candidates = add_joins(root, apart_from(candidates, chosen), chosen, parts, true);
        parts = lappend(parts, chosen);
    }
    return linitial(parts);
}
