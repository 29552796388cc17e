/*
 * The StrataQuery made here yields the statement's whole target list, so it is a correct plan whether or not
 * it gets to store its rows itself. That is why a hook may say that a SELECT belongs to a CREATE TABLE AS.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "parser/parsetree.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "pg/planner/base/compat.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/base/settings.h"
#include "pg/planner/paths/query_path.h"
#include "pg/planner/paths/store_path.h"
#include "pg/planner/paths/upper_rel.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/tree/rel_state.h"
#include "pg/table/column/column_type.h"
#include "pg/table/page/access_method.h"

static ProcessUtility_hook_type next_utility_hook;
static FilledTable filling;

static IntoClause *strata_table_to_create(Node *statement)
{
    if (IsA(statement, ExplainStmt))
        statement = castNode(Query, ((ExplainStmt *)statement)->query)->utilityStmt;
    if (statement == NULL || !IsA(statement, CreateTableAsStmt))
        return NULL;
    IntoClause *into = ((CreateTableAsStmt *)statement)->into;
    const char *method = into->accessMethod ? into->accessMethod : default_table_access_method;
    return !into->skipData && strcmp(method, "strata") == 0 ? into : NULL;
}

/* Looks only at the catalog, since the table may not be locked. Returns its relkind, or 0 if it is gone. */
static char describe_table(Oid relid, bool *is_strata, bool *has_triggers)
{
    HeapTuple tuple = SearchSysCache1(RELOID, ObjectIdGetDatum(relid));
    if (!tuple)
        return 0;
    FormData_pg_class class = *(Form_pg_class)GETSTRUCT(tuple);
    ReleaseSysCache(tuple);
    *is_strata = OidIsValid(class.relam) && class.relam == get_table_am_oid("strata", true);
    *has_triggers = class.relhastriggers;
    return class.relkind;
}

/* A concurrent refresh compares the rows with the old ones, in a temporary table. */
static Oid strata_view_to_refresh(Node *statement)
{
    const RefreshMatViewStmt *refresh = (RefreshMatViewStmt *)statement;
    bool is_strata, has_triggers;
    if (!IsA(statement, RefreshMatViewStmt) || refresh->concurrent || refresh->skipData)
        return InvalidOid;
    Oid relid = RangeVarGetRelid(refresh->relation, NoLock, true);
    return describe_table(relid, &is_strata, &has_triggers) == RELKIND_MATVIEW && is_strata ? relid
                                                                                            : InvalidOid;
}

static void on_utility(PlannedStmt *statement, const char *text, bool read_only,
                       ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
                       DestReceiver *destination, QueryCompletion *completion)
{
    FilledTable outer = filling;
    filling = (FilledTable){strata_table_to_create(statement->utilityStmt),
                            strata_view_to_refresh(statement->utilityStmt)};
    PG_TRY();
    {
        (next_utility_hook ? next_utility_hook : standard_ProcessUtility)(
            statement, text, read_only, context, params, environment, destination, completion);
    }
    PG_FINALLY();
    {
        filling = outer;
    }
    PG_END_TRY();
}

FilledTable store_path_take_table(void)
{
    FilledTable table = filling;
    filling = (FilledTable){0};
    return table;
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
    return false;
}

typedef struct InsertedRow {
    List *values;
    bool lacks_column; /* a constraint uses the whole row or a system column */
} InsertedRow;

static Node *put_values(Node *node, void *context)
{
    InsertedRow *row = context;
    if (node == NULL || !IsA(node, Var))
        return expression_tree_mutator(node, put_values, context);
    row->lacks_column |= ((Var *)node)->varattno <= 0;
    return row->lacks_column ? node : list_nth(row->values, ((Var *)node)->varattno - 1);
}

/* What the table's NOT NULL, CHECK and partition constraints ask of the row. */
static List *row_conditions(PlannerInfo *root, Relation table, InsertedRow *row)
{
    TupleDesc descriptor = RelationGetDescr(table);
    List *conditions = NIL, *checks = RelationGetPartitionQual(table);
    for (int i = 0; i < descriptor->natts; i++)
        if (TupleDescAttr(descriptor, i)->attnotnull)
            conditions = lappend(conditions, make_is_not_null(list_nth(row->values, i)));
    for (int i = 0; descriptor->constr && i < descriptor->constr->num_check; i++)
        if (check_is_enforced(&descriptor->constr->check[i]))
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

/* Returns a path for the rows of `ordinary`, or NULL. */
static Path *storing_path(PlannerInfo *root, RelOptInfo *rel, Offer offer, Path *ordinary, List *conditions,
                          StorePlan store)
{
    List *columns = computed_whole(ordinary->pathtarget->exprs);
    ListCell *cell;
    foreach (cell, columns)
        if (column_class_of(exprType(lfirst(cell))) == COLUMN_TID)
            return NULL;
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

/* Rows spread by a hash never fill a segment for one partition. The plan depends on each partition. */
static bool partitions_take_segments(PlannerInfo *root, Relation table)
{
    if (table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE ||
        RelationGetPartitionKey(table)->strategy == PARTITION_STRATEGY_HASH)
        return false;
    List *partitions = find_inheritance_children(RelationGetRelid(table), NoLock);
    bool any_is_strata = false;
    ListCell *cell;
    foreach (cell, partitions) {
        bool is_strata, has_triggers;
        if (describe_table(lfirst_oid(cell), &is_strata, &has_triggers) != RELKIND_RELATION || has_triggers)
            return false;
        any_is_strata |= is_strata;
    }
    root->glob->relationOids = list_concat(root->glob->relationOids, partitions);
    return any_is_strata;
}

static Path *consider_insert(PlannerInfo *root, RelOptInfo *rel, ModifyTablePath *modify)
{
    const Query *query = root->parse;
    Oid relid = planner_rt_fetch(query->resultRelation, root)->relid;
    Offer offer = {.tree = rel_tree(query_from_rel(root))};
    if (offer.tree == NULL || query->returningList || query->onConflict || query->withCheckOptions ||
        query->hasTargetSRFs)
        return NULL;

    Relation table = table_open(relid, NoLock);
    InsertedRow row = {modify->subpath->pathtarget->exprs};
    StorePlan store = {
        .width = RelationGetNumberOfAttributes(table), .table = relid, .sets_tag = query->canSetTag};
    bool possible = (relation_is_strata(table) || partitions_take_segments(root, table)) &&
                    !needs_tuples(table) && list_length(row.values) == store.width;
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
    return storing_path(root, rel, (Offer){.tree = query_sorted_tree(root)}, ordinary, NIL, store);
}

void store_path_consider(PlannerInfo *root, RelOptInfo *rel)
{
    if (root->parent_root || rel->pathlist == NIL)
        return;
    Path *best = linitial(rel->pathlist), *path = NULL;
    if (root->parse->commandType == CMD_INSERT && IsA(best, ModifyTablePath))
        path = consider_insert(root, rel, (ModifyTablePath *)best);
    else if (root->parse->commandType == CMD_SELECT && (filling.created || OidIsValid(filling.refreshed)))
        path = consider_create(root, rel, best);
    if (path)
        rel->pathlist = list_make1(path);
}
