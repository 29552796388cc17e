/* The plan is an Agg over a scan that reads the lists side by side. */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/extensible.h"
#include "nodes/makefuncs.h"

#include "pg/executor/values/list_aggregate.h"

typedef struct ListScan {
    CustomScanState base;
    const Converter *converters;
    Reader *lists;
} ListScan;

static void begin_scan(CustomScanState *node, EState *state, int flags)
{
}

static void leave_scan(CustomScanState *node)
{
}

static TupleTableSlot *next_row(CustomScanState *node)
{
    ListScan *scan = (ListScan *)node;
    TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);
    if (scan->lists->size == 0)
        return slot;
    CHECK_FOR_INTERRUPTS();
    ResetExprContext(node->ss.ps.ps_ExprContext);
    MemoryContext caller = MemoryContextSwitchTo(node->ss.ps.ps_ExprContext->ecxt_per_tuple_memory);
    for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++) {
        NullableDatum element = convert_element(&scan->converters[i], &scan->lists[i]);
        slot->tts_values[i] = element.value;
        slot->tts_isnull[i] = element.isnull;
    }
    MemoryContextSwitchTo(caller);
    return ExecStoreVirtualTuple(slot);
}

static Node *create_scan(CustomScan *plan)
{
    static const CustomExecMethods methods = {"StrataLists", begin_scan, next_row, leave_scan, leave_scan};
    ListScan *scan = (ListScan *)newNode(sizeof(ListScan), T_CustomScanState);
    scan->base.methods = &methods;
    scan->lists = palloc(list_length(plan->custom_scan_tlist) * sizeof(Reader));
    return (Node *)scan;
}

PlanState *list_aggregate_start(EState *state, Aggref *aggref, List *arguments, const Converter *converters)
{
    static const CustomScanMethods methods = {"StrataLists", create_scan};
    CustomScan *scan = makeNode(CustomScan);
    scan->methods = &methods;
    ListCell *cell;
    foreach (cell, arguments) {
        TargetEntry *entry =
            makeTargetEntry(lfirst(cell), (AttrNumber)(foreach_current_index(cell) + 1), NULL, false);
        scan->custom_scan_tlist = lappend(scan->custom_scan_tlist, entry);
        scan->scan.plan.targetlist = lappend(
            scan->scan.plan.targetlist,
            makeTargetEntry((Expr *)makeVarFromTargetEntry(INDEX_VAR, entry), entry->resno, NULL, false));
    }
    Agg *plan = makeNode(Agg);
    plan->aggstrategy = AGG_PLAIN;
    plan->aggsplit = AGGSPLIT_SIMPLE;
    plan->numGroups = 1;
    plan->plan.targetlist = list_make1(makeTargetEntry((Expr *)aggref, 1, NULL, false));
    plan->plan.lefttree = &scan->scan.plan;
    PlanState *aggregate = ExecInitNode(&plan->plan, state, 0);
    ((ListScan *)outerPlanState(aggregate))->converters = converters;
    return aggregate;
}

NullableDatum list_aggregate_run(PlanState *aggregate, const Rows *lists, u64 row)
{
    ListScan *scan = (ListScan *)outerPlanState(aggregate);
    ExecReScan(aggregate);
    for (u64 i = 0; i < lists->width; i++) {
        const Value *list = rows_value(lists, row, i);
        scan->lists[i] =
            list->state == VALUE_PRESENT ? (Reader){lists->bytes + list->offset, list->length} : (Reader){0};
    }
    NullableDatum result;
    result.value = slot_getattr(ExecProcNode(aggregate), 1, &result.isnull);
    return result;
}
