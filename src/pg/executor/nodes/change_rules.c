/* A row that has been marked must then be changed, and nothing may look at it in between. */
#include "postgres.h"

#include "access/genam.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"

#include "pg/executor/client/compat.h"
#include "pg/executor/nodes/change_rules.h"
#include "pg/planner/emit/types.h"
#include "pg/table/page/access_method.h"

/* PostgreSQL's own functions that run queries or leave something behind are all unsafe for workers. */
static bool is_unruly(Oid function, void *unused)
{
    return !is_built_in(function) ||
           (func_volatile(function) == PROVOLATILE_VOLATILE && func_parallel(function) == PROPARALLEL_UNSAFE);
}

/* Whether an expression might see rows that were marked too soon, or tell how far the plan has been read. */
static bool may_notice(Node *node, void *unused)
{
    return node && (IsA(node, CoerceToDomain) || check_functions_in_node(node, is_unruly, NULL) ||
                    expression_tree_walker(node, may_notice, unused));
}

/* Those that a node evaluates for its rows, beside its target and its filter. */
static List *other_expressions(const Plan *plan)
{
    const ModifyTable *modify = (const ModifyTable *)plan;
    switch (nodeTag(plan)) {
    case T_ModifyTable:
        return list_make3(modify->returningLists, modify->withCheckOptionLists, modify->mergeActionLists);
    case T_NestLoop:
    case T_MergeJoin:
    case T_HashJoin:
        return ((const Join *)plan)->joinqual;
    case T_FunctionScan:
        return ((const FunctionScan *)plan)->functions;
    case T_ValuesScan:
        return ((const ValuesScan *)plan)->values_lists;
    case T_Result:
        return (List *)((const Result *)plan)->resconstantqual;
    default:
        return NIL;
    }
}

static bool plan_may_notice(PlanState *node, void *unused)
{
    const Plan *plan = node->plan;
    return may_notice((Node *)list_make3(plan->targetlist, plan->qual, other_expressions(plan)), NULL) ||
           planstate_tree_walker(node, plan_may_notice, unused);
}

/* Even an AFTER trigger's condition is evaluated as its row is changed. */
static bool trigger_conditions_may_notice(const TriggerDesc *triggers)
{
    for (int i = 0; triggers && i < triggers->numtriggers; i++)
        if (triggers->triggers[i].tgqual && may_notice(stringToNode(triggers->triggers[i].tgqual), NULL))
            return true;
    return false;
}

/* A foreign table may be changed by its scan. A trigger may pass over a row, or look at the others. */
static bool needs_rows_in_turn(const ResultRelInfo *target, CmdType operation)
{
    const TriggerDesc *triggers = target->ri_TrigDesc;
    return target->ri_FdwRoutine || trigger_conditions_may_notice(triggers) ||
           (triggers && ((operation != CMD_DELETE && triggers->trig_update_before_row) ||
                         (operation != CMD_UPDATE && triggers->trig_delete_before_row) ||
                         (operation == CMD_MERGE && triggers->trig_insert_before_row)));
}

/* An insert could take the key of a row that a later one deletes, or go to a table that is no target. */
static CmdType change_of_merge(const ModifyTableState *modify)
{
    const MergeAction *first = NULL;
    bool inserts = false;
    ListCell *cell;
    foreach (cell, (List *)linitial(((const ModifyTable *)modify->ps.plan)->mergeActionLists)) {
        const MergeAction *action = lfirst(cell);
        if (!merge_action_has_target(action))
            inserts = true;
        else if (first || action->qual || !merge_action_is_matched(action))
            return CMD_NOTHING;
        else
            first = action;
    }
    if (!first ||
        (inserts && (first->commandType == CMD_DELETE || modify->rootResultRelInfo != modify->resultRelInfo)))
        return CMD_NOTHING;
    return first->commandType;
}

CmdType change_of_statement(ModifyTableState *modify)
{
    const EState *estate = modify->ps.state;
    for (int i = 0; i < modify->mt_nrels; i++)
        if (needs_rows_in_turn(&modify->resultRelInfo[i], modify->operation))
            return CMD_NOTHING;
    if (estate->es_crosscheck_snapshot || estate->es_plannedstmt->hasModifyingCTE ||
        plan_may_notice(&modify->ps, NULL))
        return CMD_NOTHING;
    return modify->operation == CMD_MERGE ? change_of_merge(modify) : modify->operation;
}

/* Whether a new row could conflict with an old one that is marked, and would not be if it had waited its
 * turn. */
static bool may_meet_other_rows(Relation table, const Bitmapset *assigned)
{
    bool found = bms_overlap(assigned, RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_KEY));
    ListCell *cell;
    foreach (cell, RelationGetIndexList(table)) {
        Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);
        found |= index->rd_index->indisexclusion ||
                 (index->rd_index->indisunique &&
                  (RelationGetIndexExpressions(index) || RelationGetIndexPredicate(index)));
        index_close(index, NoLock);
    }
    return found;
}

static bool may_leave_partition(Relation table, const Bitmapset *assigned)
{
    Bitmapset *keys = NULL;
    pull_varattnos((Node *)RelationGetPartitionQual(table), 1, &keys);
    return bms_overlap(keys, assigned);
}

/* All that is computed from a new row on its way into the table. */
static List *expressions_on_new_rows(Relation table)
{
    const TupleConstr *constraints = RelationGetDescr(table)->constr;
    List *expressions = list_make1(RelationGetPartitionQual(table));
    for (int i = 0; constraints && i < constraints->num_check; i++)
        expressions = lappend(expressions, stringToNode(constraints->check[i].ccbin));
    for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
        if (TupleDescAttr(RelationGetDescr(table), i)->attgenerated)
            expressions = lappend(expressions, build_column_default(table, i + 1));
    ListCell *cell;
    foreach (cell, RelationGetIndexList(table)) {
        Relation index = index_open(lfirst_oid(cell), RowExclusiveLock);
        expressions = lappend(
            expressions, list_make2(RelationGetIndexExpressions(index), RelationGetIndexPredicate(index)));
        index_close(index, NoLock);
    }
    return expressions;
}

bool change_may_lead(ModifyTableState *modify, ResultRelInfo *target, CmdType change)
{
    Relation table = target->ri_RelationDesc;
    if (!relation_is_strata(table) || change == CMD_DELETE)
        return relation_is_strata(table);
    const Bitmapset *assigned = ExecGetAllUpdatedCols(target, modify->ps.state);
    return !may_notice((Node *)expressions_on_new_rows(table), NULL) &&
           !may_meet_other_rows(table, assigned) && !may_leave_partition(table, assigned);
}

bool deleted_rows_are_wanted(const ModifyTableState *modify, const ResultRelInfo *target)
{
    return modify->operation != CMD_DELETE || target->ri_projectReturning || modify->mt_transition_capture ||
           (target->ri_TrigDesc && target->ri_TrigDesc->trig_delete_after_row);
}
