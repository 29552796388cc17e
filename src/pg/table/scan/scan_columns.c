#include "postgres.h"

#include "access/sysattr.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "pg/table/row/slot.h"
#include "pg/table/scan/scan_columns.h"

Bitmapset *scan_columns_in(List *expressions, const Scan *plan, int column_count)
{
    Bitmapset *used = NULL;
    Bitmapset *columns = NULL;
    pull_varattnos((Node *)expressions, plan->scanrelid, &used);
    for (int attnum = 1; attnum <= column_count; attnum++)
        if (bms_is_member(-FirstLowInvalidHeapAttributeNumber, used) ||
            bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, used))
            columns = bms_add_member(columns, attnum);
    return columns;
}

/* A lossy index has its conditions and distances worked out again from the row. */
static List *rechecked(const Plan *plan)
{
    if (IsA(plan, BitmapHeapScan))
        return ((const BitmapHeapScan *)plan)->bitmapqualorig;
    return list_make2(((const IndexScan *)plan)->indexqualorig, ((const IndexScan *)plan)->indexorderbyorig);
}

static void narrow_slot(TupleTableSlot *slot, const Plan *plan)
{
    TupleDesc descriptor = slot->tts_tupleDescriptor;
    Bitmapset *columns = scan_columns_in(list_make3(plan->targetlist, plan->qual, rechecked(plan)),
                                         (const Scan *)plan, descriptor->natts);
    bool *wanted = MemoryContextAlloc(slot->tts_mcxt, descriptor->natts * sizeof(bool));
    for (int i = 0; i < descriptor->natts; i++)
        wanted[i] = bms_is_member(i + 1, columns) && !TupleDescAttr(descriptor, i)->attisdropped;
    slot_fetch_only(slot, wanted);
}

static bool narrow_index_scans(PlanState *node, void *unused)
{
    if ((IsA(node, IndexScanState) || IsA(node, BitmapHeapScanState)) &&
        ((ScanState *)node)->ss_ScanTupleSlot->tts_ops == &row_slot_ops)
        narrow_slot(((ScanState *)node)->ss_ScanTupleSlot, node->plan);
    return planstate_tree_walker(node, narrow_index_scans, NULL);
}

void scan_columns_watch(QueryDesc *query)
{
    MemoryContext caller = MemoryContextSwitchTo(query->estate->es_query_cxt);
    narrow_index_scans(query->planstate, NULL);
    MemoryContextSwitchTo(caller);
}
