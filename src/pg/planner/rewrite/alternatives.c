#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "pg/planner/base/nodes.h"
#include "pg/planner/base/references.h"
#include "pg/planner/native/speculation.h"
#include "pg/planner/rewrite/alternatives.h"
#include "pg/planner/rewrite/clauses.h"

#define MAX_ALTERNATIVES 8

static bool reads_only(const Tree *side, Node *expr)
{
    Relids read = pull_varnos(side->root, expr);
    return !bms_is_empty(read) && bms_is_subset(read, side->relids);
}

/* Every row computes every arm's keys, where PostgreSQL would stop at the first arm that holds. */
static JoinKey *harmless_key(const Tree *outer, const Tree *inner, Expr *clause)
{
    if (!is_opclause(clause) || list_length(((OpExpr *)clause)->args) != 2 || params_in((Node *)clause) ||
        contain_subplans((Node *)clause) || expr_may_raise((Node *)clause))
        return NULL;
    JoinKey *key = clause_as_key(clause, reads_only(outer, get_leftop(clause)) ? 0 : 1);
    return key && reads_only(outer, (Node *)key->outer) && reads_only(inner, (Node *)key->inner) ? key : NULL;
}

static List *keys_of_arms(const Tree *outer, const Tree *inner, List *arms)
{
    List *alternatives = NIL;
    ListCell *arm, *cell;
    foreach (arm, arms) {
        List *keys = NIL;
        foreach (cell, make_ands_implicit(lfirst(arm))) {
            JoinKey *key = harmless_key(outer, inner, lfirst(cell));
            keys = key ? lappend(keys, key) : keys;
        }
        if (keys == NIL)
            return NIL;
        alternatives = lappend(alternatives, keys);
    }
    return alternatives;
}

List *join_alternatives(const Tree *outer, const TreeJoin *join)
{
    ListCell *cell;
    foreach (cell, join->keys || join->type == JOIN_FULL ? NIL : join->conditions) {
        List *arms = is_orclause(lfirst(cell)) ? ((BoolExpr *)lfirst(cell))->args : NIL;
        List *alternatives =
            list_length(arms) <= MAX_ALTERNATIVES ? keys_of_arms(outer, join->inner, arms) : NIL;
        if (alternatives)
            return alternatives;
    }
    return NIL;
}

static Node *keys_are_equal(List *keys)
{
    List *clauses = NIL;
    ListCell *cell;
    foreach (cell, keys) {
        const JoinKey *key = lfirst(cell);
        Expr *clause = make_opclause(key->equality, BOOLOID, false, key->outer_side ? key->inner : key->outer,
                                     key->outer_side ? key->outer : key->inner, InvalidOid, key->collation);
        set_opfuncid((OpExpr *)clause);
        clauses = lappend(clauses, clause);
    }
    return (Node *)make_ands_explicit(clauses);
}

TreeJoin join_by_alternative(const TreeJoin *join, int number)
{
    TreeJoin own = *join;
    own.keys = list_nth(join->alternatives, number);
    own.conditions = list_copy(join->conditions);
    for (int earlier = 0; earlier < number; earlier++)
        own.conditions =
            lcons(make_boolean_test(keys_are_equal(list_nth(join->alternatives, earlier)), IS_NOT_TRUE),
                  own.conditions);
    return own;
}
