#include "postgres.h"

#include "catalog/pg_operator.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "pg/planner/base/nodes.h"
#include "pg/planner/base/references.h"
#include "pg/planner/expr/translate.h"
#include "pg/planner/native/paths.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/rewrite/operators.h"
#include "pg/planner/rewrite/sources.h"
#include "pg/planner/tree/params.h"

#define MAX_VALUES_ROWS 64
#define SHORTEST_MONTH (28 * USECS_PER_DAY - USECS_PER_HOUR)
#define SHORTEST_LOCAL_DAY (23 * USECS_PER_HOUR)

typedef struct LateralSearch {
    PlannerInfo *root;
    Relids own;
    List **items;
} LateralSearch;

static Node *replace_lateral(Node *node, void *context)
{
    LateralSearch *search = context;
    if (node == NULL || !(IsA(node, Var) || IsA(node, PlaceHolderVar)))
        return expression_tree_mutator(node, replace_lateral, context);
    if (bms_is_subset(pull_varnos(search->root, node), search->own))
        return node;
    Param *param = make_stand_in(search->root, exprType(node), exprTypmod(node), exprCollation(node));
    PlannerParamItem *item = makeNode(PlannerParamItem);
    item->item = node;
    item->paramId = param->paramid;
    *search->items = lappend(*search->items, item);
    return (Node *)param;
}

List *source_lateral_exprs(PlannerInfo *root, List *exprs, Relids own, List **lateral)
{
    return (List *)replace_lateral((Node *)exprs, &(LateralSearch){root, own, lateral});
}

/* Value n of a series, from 0, and how many there are. */
typedef struct Series {
    Param *number;
    Node *count;
    Node *value;
    Node *holds;    /* set if the count is only an upper bound */
    Node *required; /* with that: PostgreSQL adds one step at a time, and must come to the same value */
} Series;

/* A step of zero raises an error here too. */
static Node *step_count(Node *distance, Node *step, int spare)
{
    Node *is_empty =
        make_operator(make_operator(distance, "*", CALL(F_SIGN_NUMERIC, step)), "<", make_decimal(0, 0));
    return make_if(is_empty, make_decimal(0, 0),
                   make_operator(CALL(F_DIV, distance, step), "+", make_decimal(1 + spare, 0)));
}

/* The first value keeps its own scale. */
static void number_series(Series *series, Oid type, List *args)
{
    Node *number = (Node *)series->number, *start = make_cast(linitial(args), NUMERICOID);
    Node *step = list_length(args) > 2 ? make_cast(lthird(args), NUMERICOID) : make_decimal(1, 0);
    series->count = step_count(make_operator(make_cast(lsecond(args), NUMERICOID), "-", start), step, 0);
    Node *value = make_operator(start, "+", make_operator(make_cast(number, NUMERICOID), "*", step));
    series->value = type == NUMERICOID ? make_if(make_operator(number, "=", make_int8(0)), start, value)
                                       : make_cast(value, type);
}

static Node *moment_after(Node *start, Node *step, Node *steps)
{
    return make_operator(start, "+", make_operator(step, "*", make_cast(steps, FLOAT8OID)));
}

/* Months and local days differ in length. PostgreSQL's own function is the surer way to those, if it can be
 * had. */
static bool moment_series(Series *series, Oid type, List *args, bool is_correlated)
{
    Node *number = (Node *)series->number, *start = linitial(args), *stop = lsecond(args),
         *step = lthird(args);
    Datum constant;
    if (!constant_datum(step, &constant))
        return false;
    const Interval *interval = DatumGetIntervalP(constant);
    bool rises = interval->month > 0 || interval->day > 0 || interval->time > 0;
    bool falls = interval->month < 0 || interval->day < 0 || interval->time < 0;
    bool varies = interval->month != 0 || (interval->day != 0 && type == TIMESTAMPTZOID);
    if (rises == falls || (varies && !is_correlated))
        return false;
    i128 shortest = (i128)interval->month * SHORTEST_MONTH +
                    (i128)interval->day * (varies ? SHORTEST_LOCAL_DAY : USECS_PER_DAY) + interval->time;
    Node *distance = CALL(F_EXTRACT_TEXT_INTERVAL, make_text("epoch"), make_operator(stop, "-", start));
    series->count = step_count(distance, make_decimal(shortest, 6), varies);
    series->value = moment_after(start, step, number);
    if (!varies)
        return true;
    series->holds = make_operator(series->value, rises ? "<=" : ">=", stop);
    Node *next = moment_after(start, step, make_operator(number, "+", make_int8(1)));
    series->required = make_operator(make_operator(series->value, "+", step), "=", next);
    return true;
}

static bool read_series(Series *series, const FuncExpr *call, List *args, bool is_correlated)
{
    switch (call->funcid) {
    case F_GENERATE_SERIES_INT4_INT4:
    case F_GENERATE_SERIES_INT4_INT4_INT4:
    case F_GENERATE_SERIES_INT8_INT8:
    case F_GENERATE_SERIES_INT8_INT8_INT8:
    case F_GENERATE_SERIES_NUMERIC_NUMERIC:
    case F_GENERATE_SERIES_NUMERIC_NUMERIC_NUMERIC:
        number_series(series, call->funcresulttype, args);
        return true;
    case F_GENERATE_SERIES_TIMESTAMP_TIMESTAMP_INTERVAL:
    case F_GENERATE_SERIES_TIMESTAMPTZ_TIMESTAMPTZ_INTERVAL:
        return moment_series(series, call->funcresulttype, args, is_correlated);
    case F_UNNEST_ANYARRAY:
        series->count = CALL(F_CARDINALITY, linitial(args));
        series->value = make_array_item(linitial(args), (Node *)series->number);
        return is_correlated && !type_is_rowtype(call->funcresulttype) &&
               getBaseType(call->funcresulttype) != OIDOID;
    default:
        return false;
    }
}

static bool reads_outer_query(const PlannerInfo *root, List *exprs)
{
    return bms_overlap(expr_params(root, (Node *)exprs), root->outer_params) ||
           (root->parent_root && root->parent_root->plan_params);
}

static Tree *series_tree(PlannerInfo *root, const RelOptInfo *rel, const RangeTblEntry *rte)
{
    const FuncExpr *call = (FuncExpr *)linitial_node(RangeTblFunction, rte->functions)->funcexpr;
    if (list_length(rte->functions) > 1 || !IsA(call, FuncExpr) || !call->funcretset ||
        contain_subplans((Node *)call))
        return NULL;
    List *lateral = NIL, *args = source_lateral_exprs(root, call->args, rel->relids, &lateral);
    Series series = {make_stand_in(root, INT8OID, -1, InvalidOid)};
    if (!read_series(&series, call, args, lateral || reads_outer_query(root, args)))
        return NULL;
    Tree *tree = tree_repeat(tree_row(root, NULL), series.count, series.number, call->funcid, rel->tuples);
    tree = tree_check(tree_filter(tree, series.holds ? list_make1(series.holds) : NIL, 1, false),
                      series.required ? list_make1(series.required) : NIL);
    tree = tree_project(root, rel->relids, tree,
                        list_make2(series.value, make_operator((Node *)series.number, "+", make_int8(1))),
                        false);
    tree->lateral = lateral;
    return clause_obstacle(root, (Node *)call->args) ? NULL : tree;
}

static Tree *values_tree(PlannerInfo *root, const RelOptInfo *rel, const RangeTblEntry *rte)
{
    if (list_length(rte->values_lists) > MAX_VALUES_ROWS ||
        (bms_is_empty(rel->lateral_relids) && !reads_outer_query(root, rte->values_lists)))
        return NULL;
    List *members = NIL, *lateral = NIL;
    ListCell *cell;
    foreach (cell, source_lateral_exprs(root, rte->values_lists, rel->relids, &lateral)) {
        if (clause_obstacle(root, lfirst(cell)))
            return NULL;
        members = lappend(members,
                          tree_project(root, rel->relids, tree_evaluating(tree_row(root, NULL), lfirst(cell)),
                                       lfirst(cell), false));
    }
    Tree *tree = tree_union(root, rel->relids, members);
    tree->lateral = lateral;
    return tree;
}

Tree *source_generated(PlannerInfo *root, const RelOptInfo *rel)
{
    const RangeTblEntry *rte = root->simple_rte_array[rel->relid];
    if (rte->rtekind == RTE_RESULT)
        return tree_row(root, rel->relids);
    if (rte->rtekind == RTE_VALUES)
        return values_tree(root, rel, rte);
    return rte->rtekind == RTE_FUNCTION ? series_tree(root, rel, rte) : NULL;
}

Tree *source_fed_whole(PlannerInfo *root, RelOptInfo *rel, List *exprs)
{
    const RangeTblEntry *rte = root->simple_rte_array[rel->relid];
    if (rte->rtekind != RTE_RELATION || rte->inh || rte->tablesample || rel->fdwroutine ||
        IS_DUMMY_REL(rel) || root->placeholder_list)
        return NULL;
    List *clauses = clauses_of(clauses_in_order(root, rel->baserestrictinfo));
    List *columns =
        pull_var_clause((Node *)list_make2(exprs, clauses), PVC_RECURSE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS);
    if (clause_obstacle(root, (Node *)clauses) || clause_obstacle(root, (Node *)columns))
        return NULL;
    Tree *feed = tree_feed(root, path_scan_with(root, rel, NIL, columns), true);
    return tree_filter(feed, clauses, rel->rows / feed->rows, false);
}
