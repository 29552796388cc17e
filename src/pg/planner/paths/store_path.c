/*
 * The StrataQuery made here yields the statement's whole target list, so it is a correct plan whether or not
 * it gets to store its rows itself. That is why a hook may say that a SELECT belongs to a CREATE TABLE AS.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "parser/parsetree.h"
#include "tcop/utility.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/paths/query_path.h"
#include "pg/planner/tree/rel_state.h"
#include "pg/planner/base/settings.h"
#include "pg/planner/paths/store_path.h"
#include "pg/planner/paths/upper_rel.h"
#include "pg/table/segment/handler.h"

static ProcessUtility_hook_type next_utility_hook;
static IntoClause *creating;

static IntoClause *strata_table_to_fill(Node *statement)
{
    if (IsA(statement, ExplainStmt))
        statement = castNode(Query, ((ExplainStmt *)statement)->query)->utilityStmt;
    if (statement == NULL || !IsA(statement, CreateTableAsStmt))
        return NULL;
    IntoClause *into = ((CreateTableAsStmt *)statement)->into;
    const char *method = into->accessMethod ? into->accessMethod : default_table_access_method;
    return !into->skipData && strcmp(method, "strata") == 0 ? into : NULL;
}

static void on_utility(PlannedStmt *statement, const char *text, bool read_only,
                       ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
                       DestReceiver *destination, QueryCompletion *completion)
{
    IntoClause *outer = creating;
    creating = strata_table_to_fill(statement->utilityStmt);
    PG_TRY();
    {
        (next_utility_hook ? next_utility_hook : standard_ProcessUtility)(
            statement, text, read_only, context, params, environment, destination, completion);
    }
    PG_FINALLY();
    {
        creating = outer;
    }
    PG_END_TRY();
}

IntoClause *store_path_take_into(void)
{
    IntoClause *into = creating;
    creating = NULL;
    return into;
}

void store_path_init(void)
{
    next_utility_hook = ProcessUtility_hook;
    ProcessUtility_hook = on_utility;
}

/* Does anything need each row as a tuple? Foreign keys are triggers. */
static bool needs_tuples(Relation table)
{
    const TriggerDesc *triggers = table->trigdesc;
    if (triggers && (triggers->trig_insert_before_row || triggers->trig_insert_after_row ||
                     triggers->trig_insert_new_table))
        return true;
    for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
        if (TupleDescAttr(RelationGetDescr(table), i)->attgenerated)
            return true;
    return RelationGetIndexList(table) != NIL;
}

typedef struct NewRow {
    List *values;
    bool lacks_column; /* a constraint uses the whole row or a system column */
} NewRow;

static Node *put_values(Node *node, void *context)
{
    NewRow *row = context;
    if (node == NULL || !IsA(node, Var))
        return expression_tree_mutator(node, put_values, context);
    row->lacks_column |= ((Var *)node)->varattno <= 0;
    return row->lacks_column ? node : list_nth(row->values, ((Var *)node)->varattno - 1);
}

/* What the table's NOT NULL, CHECK and partition constraints ask of the row. */
static List *row_conditions(PlannerInfo *root, Relation table, NewRow *row)
{
    TupleDesc descriptor = RelationGetDescr(table);
    List *conditions = NIL, *checks = RelationGetPartitionQual(table);
    for (int i = 0; i < descriptor->natts; i++)
        if (TupleDescAttr(descriptor, i)->attnotnull)
            conditions = lappend(conditions, make_is_not_null(list_nth(row->values, i)));
    for (int i = 0; descriptor->constr && i < descriptor->constr->num_check; i++)
        checks = lappend(checks, stringToNode(descriptor->constr->check[i].ccbin));
    ListCell *cell;
    foreach (cell, checks)
        conditions =
            lappend(conditions, make_boolean_test(put_values(eval_const_expressions(root, lfirst(cell)), row),
                                                  IS_NOT_FALSE));
    return conditions;
}

/* Relabelled, an aggregate is finished by the program and not by the backend. */
static List *computed_whole(List *values)
{
    List *columns = NIL;
    ListCell *cell;
    foreach (cell, values) {
        Node *value = lfirst(cell);
        columns =
            lappend(columns, !IsA(value, Aggref)
                                 ? value
                                 : (Node *)makeRelabelType((Expr *)value, exprType(value), exprTypmod(value),
                                                           exprCollation(value), COERCE_IMPLICIT_CAST));
    }
    return columns;
}

/* A tuple costs about twice as much for each value as a segment does. */
static bool pays(const Path *engine, const Path *ordinary)
{
    Cost saved = cpu_tuple_cost + cpu_operator_cost * list_length(ordinary->pathtarget->exprs);
    return ordinary->rows >= MIN_STORED_ROWS &&
           engine->total_cost < ordinary->total_cost + ordinary->rows * saved;
}

/* Where the rows come from. There is no tree unless the engine can give all of their order, too. */
static Offer rows_of_select(PlannerInfo *root)
{
    Tree *tree = query_tree(root);
    Ordering *ordering = tree && root->parse->sortClause ? ordering_for_result(root) : NULL;
    if (root->parse->sortClause && (ordering == NULL || ordering->with_ties))
        return (Offer){0};
    return (Offer){.tree = tree, .ordering = ordering};
}

/* A SELECT with ORDER BY stays a subquery of its INSERT. The sorted columns must be among its results. */
static Offer rows_of_insert(PlannerInfo *root)
{
    const RelOptInfo *rel = query_from_rel(root);
    if (rel_tree(rel) || rel == NULL || rel->subroot == NULL || rel->baserestrictinfo)
        return (Offer){.tree = rel_tree(rel)};
    Offer offer = rows_of_select(rel->subroot);
    List *columns = offer.ordering ? query_columns(rel->subroot) : NIL;
    if (columns == NIL || clause_obstacle(rel->subroot, (Node *)columns))
        return (Offer){0};

    List *keys = NIL;
    ListCell *cell;
    foreach (cell, offer.ordering->clauses) {
        TargetEntry *entry = get_sortgroupclause_tle(lfirst(cell), rel->subroot->processed_tlist);
        if (entry->resjunk)
            return (Offer){0};
        keys = lappend(keys, makeVarFromTargetEntry((int)rel->relid, entry));
    }
    offer.ordering->exprs = keys;
    offer.ordering->pathkeys = NIL;
    offer.tree = tree_project(root, rel, offer.tree, columns, false);
    return offer;
}

/* Returns a path for the rows of `ordinary`, or NULL. */
static Path *storing_path(PlannerInfo *root, RelOptInfo *rel, Offer offer, Path *ordinary, List *conditions,
                          StorePlan store)
{
    List *columns = computed_whole(ordinary->pathtarget->exprs);
    if (conditions)
        columns = lappend(columns, make_ands_explicit(conditions));
    if (offer.tree == NULL || !offer.tree->reads_table || store.width == 0 ||
        clause_obstacle(root, (Node *)columns))
        return NULL;
    offer.tree = tree_subqueries(offer.tree, columns);
    offer.fallback = ordinary;
    offer.columns = columns;
    Path *path = query_path_create(root, rel, &offer, ordinary->pathtarget, ordinary->rows);
    path->total_cost = path->startup_cost;
    QueryPlan *plan =
        setting_engine != ENGINE_AUTO || pays(path, ordinary) ? query_path_lower(root, rel, path) : NULL;
    if (plan == NULL)
        return NULL;

    store.condition = conditions ? llast_node(Var, plan->outputs)->varattno - 1 : NONE;
    plan->store = store;
    plan->outputs = list_truncate(plan->outputs, list_length(ordinary->pathtarget->exprs));
    plan->explain = lappend(plan->explain, psprintf("#%d -> segments", plan->program.stage_count));
    return path;
}

static Path *consider_insert(PlannerInfo *root, RelOptInfo *rel, ModifyTablePath *modify)
{
    const Query *query = root->parse;
    Oid relid = planner_rt_fetch(query->resultRelation, root)->relid;
    Offer offer = rows_of_insert(root);
    if (offer.tree == NULL || query->returningList || query->onConflict || query->withCheckOptions ||
        query->hasTargetSRFs || !relid_is_strata(relid))
        return NULL;

    Relation table = table_open(relid, NoLock);
    NewRow row = {modify->subpath->pathtarget->exprs};
    StorePlan store = {
        .width = RelationGetNumberOfAttributes(table), .table = relid, .sets_tag = query->canSetTag};
    bool possible = !needs_tuples(table) && list_length(row.values) == store.width;
    List *conditions = possible ? row_conditions(root, table, &row) : NIL;
    table_close(table, NoLock);
    Path *path = possible && !row.lacks_column
                     ? storing_path(root, rel, offer, modify->subpath, conditions, store)
                     : NULL;
    if (path == NULL)
        return NULL;
    modify->subpath = path;
    modify->path.startup_cost = modify->path.total_cost = path->total_cost;
    return &modify->path;
}

static Path *consider_create(PlannerInfo *root, RelOptInfo *rel, Path *ordinary)
{
    const Query *query = root->parse;
    bool yields_one_row = (query->hasAggs || root->hasHavingQual) && query->groupClause == NIL;
    if (yields_one_row || root->tuple_fraction > 0 ||
        list_length(ordinary->pathtarget->exprs) != list_length(root->processed_tlist))
        return NULL;
    StorePlan store = {.width = list_length(query_columns(root)), .sets_tag = true};
    return storing_path(root, rel, rows_of_select(root), ordinary, NIL, store);
}

void store_path_consider(PlannerInfo *root, RelOptInfo *rel)
{
    if (root->parent_root || rel->pathlist == NIL)
        return;
    Path *best = linitial(rel->pathlist), *path = NULL;
    if (root->parse->commandType == CMD_INSERT && IsA(best, ModifyTablePath))
        path = consider_insert(root, rel, (ModifyTablePath *)best);
    else if (root->parse->commandType == CMD_SELECT && creating)
        path = consider_create(root, rel, best);
    if (path)
        rel->pathlist = list_make1(path);
}
