#include "postgres.h"

#include <float.h>
#include <math.h>

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/selfuncs.h"

#include "pg/planner/base/nodes.h"
#include "pg/planner/tree/estimate.h"
#include "pg/planner/tree/rel_state.h"
#include "pg/planner/tree/selectivity.h"

/* The tables among `relids` that have a column in the key, or one that must equal it. */
static Relids keyed_tables(const RestrictInfo *key, Relids relids)
{
    return bms_intersect(relids, key->parent_ec ? key->parent_ec->ec_relids : key->clause_relids);
}

/* Before its conditions. For a subquery PostgreSQL's figure may be far below that of the tree, which is
 * joined. */
static double table_rows(const RelOptInfo *rel)
{
    return rel_tree(rel) ? Max(rel->tuples, rel_tree(rel)->rows) : rel->tuples;
}

/* The rows of the smallest table among `relids` that has a column in every key, or 0 if none has. */
static double smallest_keyed_table(const PlannerInfo *root, List *keys, Relids relids)
{
    ListCell *cell;
    foreach (cell, keys)
        relids = keyed_tables(lfirst(cell), relids);
    double smallest = 0;
    for (int relid = -1; (relid = bms_next_member(relids, relid)) >= 0;) {
        const RelOptInfo *rel = root->simple_rel_array[relid];
        if (rel && (smallest == 0 || table_rows(rel) < smallest))
            smallest = table_rows(rel);
    }
    return smallest;
}

static bool is_plain_column(PlannerInfo *root, Expr *expr)
{
    return IsA(strip_relabel((Node *)expr), Var) && !reads_derived_column(root, (Node *)expr);
}

static bool has_larger_table(const PlannerInfo *root, const RestrictInfo *key, const Tree *side, double rows)
{
    Relids keyed = keyed_tables(key, side->relids);
    for (int relid = -1; (relid = bms_next_member(keyed, relid)) >= 0;)
        if (root->simple_rel_array[relid] && table_rows(root->simple_rel_array[relid]) > rows)
            return true;
    return false;
}

/*
 * Until ANALYZE has run, PostgreSQL guesses 200 values. The key is more likely that of the smallest table
 * that has it. Where it alone joins two larger tables the result may explode, so that gets a cautious figure.
 */
static double guessed_values(const Tree *outer, const TreeJoin *join, RestrictInfo *key)
{
    PlannerInfo *root = outer->root;
    double values = Max(smallest_keyed_table(root, list_make1(key), root->all_baserels), 1);
    bool many_to_many = list_length(join->keys) == 1 && has_larger_table(root, key, outer, values) &&
                        has_larger_table(root, key, join->inner, values);
    return many_to_many ? sqrt(values) : values;
}

/* The side with fewer values is taken to find them all on the other. */
static double key_values(const Tree *outer, const TreeJoin *join, const JoinKey *key, RestrictInfo *info,
                         SpecialJoinInfo *special)
{
    PlannerInfo *root = outer->root;
    KnownClause *known = known_clause(root, info);
    if (known->values == 0) {
        known->values =
            is_plain_column(root, key->outer) && is_plain_column(root, key->inner)
                ? 1 / Max(clause_selectivity(root, (Node *)info, 0, JOIN_INNER, special), DBL_EPSILON)
                : Max(estimate_values(root, (Node *)key->outer), estimate_values(root, (Node *)key->inner));
        known->values =
            Max(known->values / estimate_key_crowding(root, (Node *)key->outer, (Node *)key->inner) /
                    estimate_key_crowding(root, (Node *)key->inner, (Node *)key->outer),
                1);
    }
    bool guessed =
        rint(known->values) == DEFAULT_NUM_DISTINCT && estimate_is_guess(root, (Node *)info->clause);
    return guessed ? guessed_values(outer, join, info) : known->values;
}

/*
 * PostgreSQL takes the columns of a composite key for independent. Between two tables they are far more
 * likely a foreign key, which has no more values than the smaller table has rows.
 */
static Selectivity key_selectivity(const Tree *outer, const TreeJoin *join, List *keys,
                                   SpecialJoinInfo *special)
{
    Selectivity selectivity = 1;
    ListCell *key, *info;
    forboth (key, join->keys, info, keys)
        selectivity /= key_values(outer, join, lfirst(key), lfirst(info), special);
    if (list_length(keys) < 2)
        return selectivity;
    double values = Min(smallest_keyed_table(outer->root, keys, outer->relids),
                        smallest_keyed_table(outer->root, keys, join->inner->relids));
    return values >= 1 ? Max(selectivity, 1 / values) : selectivity;
}

/* PostgreSQL goes by the numbers of distinct keys, and knows nothing of the inner tree's rows. */
static Selectivity matched_share(const TreeJoin *join, List *keys, SpecialJoinInfo *special)
{
    Selectivity by_rows = Min(1, join->inner->rows * join->selectivity);
    if (join->type == JOIN_ANTI || join->type == JOIN_SEMI)
        return Min(by_rows, clauselist_selectivity(join->inner->root, keys, 0, join->type, special));
    return by_rows;
}

void selectivity_of_join(const Tree *outer, TreeJoin *join, List *keys, List *conditions,
                         SpecialJoinInfo *special)
{
    PlannerInfo *root = outer->root;
    SpecialJoinInfo as_inner = *special;
    as_inner.jointype = JOIN_INNER;
    join->selectivity = key_selectivity(outer, join, keys, &as_inner) *
                        clauselist_selectivity(root, conditions, 0, JOIN_INNER, &as_inner);
    join->matched = matched_share(join, keys, special);
}
