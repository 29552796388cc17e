/*
 * A StrataQuery's child plans: PostgreSQL's own plan for the result, and the feeds.
 *
 * The first is normally never run, and starting it can cost more than the whole query, so that waits until it
 * is needed. It stays out of custom_ps, and so out of EXPLAIN, until then.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "executor/nodeSubplan.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/rel.h"

#include "pg/executor/nodes/query_state.h"

static List *child_plans(const QueryState *state)
{
    return castNode(CustomScan, state->base.ss.ps.plan)->custom_plans;
}

static PlanState *start_child(QueryState *state, int position)
{
    Assert(!state->children[position]);
    EState *estate = state->base.ss.ps.state;
    MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
    /* Once a WITH query has stored rows, a new reader of it may bring no flag that the others lack. */
    int unwanted = EXEC_FLAG_MARK | EXEC_FLAG_SKIP_TRIGGERS | (position > 0 ? EXEC_FLAG_BACKWARD : 0);
    state->children[position] =
        ExecInitNode(list_nth(child_plans(state), position), estate, state->eflags & ~unwanted);
    MemoryContextSwitchTo(caller);
    return state->children[position];
}

static bool has_init_plans(const Plan *plan);

static bool any_has_init_plans(const List *plans)
{
    ListCell *cell;
    foreach (cell, plans)
        if (has_init_plans(lfirst(cell)))
            return true;
    return false;
}

static bool has_init_plans(const Plan *plan)
{
    check_stack_depth();
    if (plan == NULL || plan->initPlan)
        return plan != NULL;
    switch (nodeTag(plan)) {
    case T_Append:
        return any_has_init_plans(((const Append *)plan)->appendplans);
    case T_MergeAppend:
        return any_has_init_plans(((const MergeAppend *)plan)->mergeplans);
    case T_CustomScan:
        return any_has_init_plans(((const CustomScan *)plan)->custom_plans) || has_init_plans(plan->lefttree);
    case T_SubqueryScan:
        return has_init_plans(((const SubqueryScan *)plan)->subplan);
    default:
        return has_init_plans(plan->lefttree) || has_init_plans(plan->righttree);
    }
}

static bool list_scanned_tables(PlanState *node, void *tables)
{
    if (IsA(node, SeqScanState))
        *(List **)tables =
            lappend_oid(*(List **)tables, RelationGetRelid(((ScanState *)node)->ss_currentRelation));
    return planstate_tree_walker(node, list_scanned_tables, tables);
}

/* Pruning keeps the parts' order. */
static void keep_unpruned_parts(SourcePlan *source, PlanState *pruned)
{
    List *left = NIL, *attnums = NIL, *bounds = NIL;
    list_scanned_tables(pruned, &left);
    for (int i = 0; list_length(attnums) < list_length(left); i++) {
        if (list_nth_oid(source->relids, i) != list_nth_oid(left, list_length(attnums)))
            continue;
        attnums = lappend(attnums, list_nth(source->attnums, i));
        bounds = lappend(bounds, list_nth(source->bounds, i));
    }
    source->relids = left;
    source->attnums = attnums;
    source->bounds = bounds;
}

static SourcePlan *table_pruned_by(const QueryState *state, int position)
{
    ListCell *cell;
    foreach (cell, state->plan->sources)
        if (((SourcePlan *)lfirst(cell))->child == position && ((SourcePlan *)lfirst(cell))->relids)
            return lfirst(cell);
    return NULL;
}

/*
 * The first child shares its InitPlans with the program and the feeds. Starting it arms them, and one that
 * is armed after it has run yields NULL. To go backwards, it must say so before a WITH query stores rows.
 */
void query_children_begin(QueryState *state)
{
    int count = list_length(child_plans(state));
    state->children = palloc0(count * sizeof(PlanState *));
    state->child_was_read = palloc0(count * sizeof(bool));
    for (int i = 1; i < count; i++) {
        SourcePlan *table = table_pruned_by(state, i);
        if (table)
            keep_unpruned_parts(table, start_child(state, i));
        else
            state->base.custom_ps = lappend(state->base.custom_ps, start_child(state, i));
    }
    if (state->lacks_privilege || state->eflags & EXEC_FLAG_BACKWARD ||
        has_init_plans(linitial(child_plans(state))))
        start_child(state, 0);
}

PlanState *query_read_child(QueryState *state, int position)
{
    Assert(position >= 0 && position < list_length(child_plans(state)));
    PlanState *child = state->children[position] ? state->children[position] : start_child(state, position);
    MemoryContext caller = MemoryContextSwitchTo(child->state->es_query_cxt);
    state->base.custom_ps = list_append_unique_ptr(state->base.custom_ps, child);
    if (state->child_was_read[position] && !child->chgParam)
        ExecReScan(child);
    state->child_was_read[position] = true;
    MemoryContextSwitchTo(caller);
    return child;
}

/* Does for InitPlans what rescanning their nodes would, and adds what they set to the changed Params. */
static bool rearm_init_plans(PlanState *node, void *owner)
{
    PlanState *query = owner;
    ListCell *cell;
    foreach (cell, node->initPlan) {
        SubPlanState *init_plan = lfirst(cell);
        if (!bms_overlap(init_plan->planstate->plan->extParam, query->chgParam))
            continue;
        UpdateChangedParamSet(init_plan->planstate, query->chgParam);
        ExecReScanSetParamPlan(init_plan, query);
    }
    return planstate_tree_walker(node, rearm_init_plans, owner);
}

void query_children_rescan(QueryState *state)
{
    PlanState *node = &state->base.ss.ps;
    if (state->children[0])
        rearm_init_plans(state->children[0], node);
    for (int i = 0; i < list_length(child_plans(state)); i++)
        if (state->children[i])
            UpdateChangedParamSet(state->children[i], node->chgParam);
}
