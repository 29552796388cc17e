/* A failure ends the subtransaction whose xid the marks have, and so undoes them. */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"

#include "pg/table/row/marked_rows.h"
#include "pg/table/row/row.h"
#include "pg/table/row/slot.h"
#include "pg/table/segment/segment.h"

struct MarkedRows {
    RowBatch batch;
    RowNumber *successors;
    uint32 next;
    TransactionId xid;
    MarkedRows *outer;
    MemoryContextCallback end;

    /* Where the last fetched row lay. */
    uint32 group;
    SegmentEntry segment;
    RowMapBlock *map;
};

static MarkedRows *innermost;

static void forget_rows(void *marked)
{
    MarkedRows **link = &innermost;
    while (*link && *link != marked)
        link = &(*link)->outer;
    if (*link)
        *link = (*link)->outer;
}

MarkedRows *marked_rows_begin(const RowBatch *batch, uint32 *count)
{
    *count = row_batch_mark(batch);
    MarkedRows *marked = palloc(sizeof *marked);
    *marked = (MarkedRows){.batch = *batch,
                           .successors = palloc(*count * sizeof(RowNumber)),
                           .xid = GetCurrentTransactionId(),
                           .outer = innermost,
                           .end = {.func = forget_rows, .arg = marked}};
    marked->batch.count = *count;
    marked->batch.successors = marked->successors;
    MemoryContextRegisterResetCallback(CurrentMemoryContext, &marked->end);
    return innermost = marked;
}

void marked_rows_end(MarkedRows *marked)
{
    forget_rows(marked);
    if (marked->next != marked->batch.count)
        elog(ERROR, "a marked row of \"%s\" was not changed",
             RelationGetRelationName(marked->batch.relation));
    if (marked->batch.count > 0 && marked->successors[0] != NO_ROW)
        row_batch_link(&marked->batch);
}

static bool is_marked_row(Relation relation, ItemPointer tid, int from_next)
{
    const MarkedRows *marked = innermost;
    return marked && marked->batch.relation == relation && marked->next + from_next < marked->batch.count &&
           tid_names_row(tid) && marked->batch.rows[marked->next + from_next] == tid_row(tid) &&
           marked->xid == GetCurrentTransactionIdIfAny();
}

bool marked_row_is_next(Relation relation, ItemPointer tid)
{
    return is_marked_row(relation, tid, 0);
}

bool marked_row_was_last(Relation relation, ItemPointer tid)
{
    return is_marked_row(relation, tid, -1);
}

void marked_row_changed(RowNumber successor)
{
    Assert(innermost && innermost->next < innermost->batch.count);
    innermost->successors[innermost->next++] = successor;
}

/* The statement's snapshot keeps a segment's pages, even if VACUUM has replaced it. */
static bool find_segment(MarkedRows *marked, RowNumber number)
{
    Row row;
    if (marked->group == row_group(number) &&
        row_offset(number) - marked->segment.first < marked->segment.span)
        return true;
    if (!row_find(marked->batch.relation, number, &row) || row.place != ROW_IN_SEGMENT)
        return false;
    MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(marked));
    marked->map = segment_load_map(marked->batch.relation, &row.segment);
    MemoryContextSwitchTo(caller);
    marked->group = row_group(number);
    marked->segment = row.segment;
    return true;
}

bool marked_row_fetch(Relation relation, ItemPointer tid, TupleTableSlot *slot)
{
    if (!marked_row_is_next(relation, tid) || !find_segment(innermost, tid_row(tid)))
        return false;
    uint32 position = segment_position(&innermost->segment, innermost->map, row_offset(tid_row(tid)));
    slot_store_segment_row(slot, relation, tid_row(tid), &innermost->segment, position,
                           (ReadPattern){.in_order = true});
    return true;
}
