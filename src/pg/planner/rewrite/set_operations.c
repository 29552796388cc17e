#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "parser/parse_coerce.h"

#include "pg/planner/base/references.h"
#include "pg/planner/expr/translate.h"
#include "pg/planner/native/feed.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/rewrite/operators.h"
#include "pg/planner/rewrite/query.h"
#include "pg/planner/rewrite/set_operations.h"

#define MAX_MEMBERS 64

/* Every level names its columns as Vars of the first member, each with its own types. */
typedef struct SetQuery {
    PlannerInfo *root;
    int relid;
    int members;
} SetQuery;

static List *columns_of(const SetQuery *query, const SetOperationStmt *operation)
{
    List *columns = NIL;
    ListCell *type, *typmod, *collation;
    forthree (type, operation->colTypes, typmod, operation->colTypmods, collation, operation->colCollations)
        columns = lappend(columns, makeVar(query->relid, (AttrNumber)(list_length(columns) + 1),
                                           lfirst_oid(type), lfirst_int(typmod), lfirst_oid(collation), 0));
    return columns;
}

/* NULL if the engine cannot compute the values in the operation's types. */
static Tree *as_member(const SetQuery *query, const SetOperationStmt *operation, Tree *tree, List *values)
{
    List *columns = NIL;
    ListCell *value, *type;
    forboth (value, values, type, operation->colTypes)
        columns =
            lappend(columns, coerce_to_common_type(NULL, lfirst(value), lfirst_oid(type), "a set operation"));
    if (tree == NULL || clause_obstacle(tree->root, (Node *)columns))
        return NULL;
    bool may_go_unread = operation->op == SETOP_UNION && operation->all;
    return tree_project(query->root, bms_make_singleton(query->relid),
                        may_go_unread ? tree_evaluating(tree, columns) : tree, columns, false);
}

static Tree *leaf_tree(const SetQuery *query, const SetOperationStmt *operation, const RangeTblRef *leaf)
{
    PlannerInfo *root = query->root->simple_rel_array[leaf->rtindex]->subroot;
    Tree *tree = operation->all && operation->op == SETOP_UNION ? query_sorted_tree(root) : query_tree(root);
    List *keys = query_raising_keys(root);
    tree = tree && !clause_obstacle(root, (Node *)keys) ? tree_evaluating(tree, keys) : NULL;
    if (tree && (tree = as_member(query, operation, tree, query_columns(root))))
        return tree;
    tree = feed_of_query(root);
    return tree ? as_member(query, operation, tree, tree->path->pathtarget->exprs) : NULL;
}

static Tree *operation_tree(SetQuery *query, const SetOperationStmt *operation);

/* A UNION takes over the members of one below it, if that drops no duplicates which it would keep. */
static bool add_members(SetQuery *query, const SetOperationStmt *operation, Node *operand, List **members)
{
    const SetOperationStmt *below = IsA(operand, SetOperationStmt) ? (SetOperationStmt *)operand : NULL;
    check_stack_depth();
    if (below && operation->op == SETOP_UNION && below->op == SETOP_UNION &&
        (below->all || !operation->all) && equal(below->colTypes, operation->colTypes) &&
        equal(below->colCollations, operation->colCollations))
        return add_members(query, operation, below->larg, members) &&
               add_members(query, operation, below->rarg, members);
    if (below == NULL && ++query->members > MAX_MEMBERS)
        return false;
    Tree *member = below ? as_member(query, operation, operation_tree(query, below), columns_of(query, below))
                         : leaf_tree(query, operation, (RangeTblRef *)operand);
    *members = lappend(*members, member);
    return member != NULL;
}

static Tree *operation_tree(SetQuery *query, const SetOperationStmt *operation)
{
    TreeSet set = {operation->op, operation->all, columns_of(query, operation)};
    List *members = NIL;
    ListCell *column, *clause;
    forboth (column, set.columns, clause, operation->groupClauses)
        if (group_key_obstacle(lfirst(column), lfirst_node(SortGroupClause, clause)->eqop))
            return NULL;
    if (set.columns == NIL || !add_members(query, operation, operation->larg, &members) ||
        !add_members(query, operation, operation->rarg, &members))
        return NULL;
    Relids relids = bms_make_singleton(query->relid);
    return operation->op == SETOP_UNION && operation->all ? tree_union(query->root, relids, members)
                                                          : tree_set(query->root, relids, members, &set);
}

Tree *set_operations_tree(PlannerInfo *root)
{
    Node *first = root->parse->setOperations;
    while (IsA(first, SetOperationStmt))
        first = ((SetOperationStmt *)first)->larg;
    SetQuery query = {root, castNode(RangeTblRef, first)->rtindex};
    return root->hasRecursion ? NULL : operation_tree(&query, (SetOperationStmt *)root->parse->setOperations);
}
