/* Pages are filled in private memory, and appended in runs. */
#include "postgres.h"

#include "access/heaptoast.h"
#include "access/xact.h"
#include "access/xloginsert.h"
#include "miscadmin.h"

#include "pg/load/target/heap_writer.h"
#include "pg/table/page/compat.h"

#define RUN_PAGES 128

struct HeapWriter {
    Relation relation;
    TransactionId xid;
    CommandId command;
    BufferAccessStrategy strategy;
    int count;
    PGAlignedBlock pages[RUN_PAGES];
};

HeapWriter *heap_writer_create(Relation relation, CommandId command)
{
    HeapWriter *writer = palloc(sizeof *writer);
    writer->relation = relation;
    writer->xid = GetCurrentTransactionId();
    writer->command = command;
    writer->strategy = GetAccessStrategy(BAS_BULKWRITE);
    writer->count = 0;
    return writer;
}

static void store_page(HeapWriter *writer, Page page, BlockNumber block)
{
    OffsetNumber last = PageGetMaxOffsetNumber(page);
    for (OffsetNumber item = FirstOffsetNumber; item <= last; item++)
        ItemPointerSet(&((HeapTupleHeader)PageGetItem(page, PageGetItemId(page, item)))->t_ctid, block, item);

    Buffer buffer =
        ReadBufferExtended(writer->relation, MAIN_FORKNUM, block, RBM_ZERO_AND_LOCK, writer->strategy);
    START_CRIT_SECTION();
    memcpy(BufferGetPage(buffer), page, BLCKSZ);
    MarkBufferDirty(buffer);
    if (RelationNeedsWAL(writer->relation))
        log_newpage_buffer(buffer, true);
    END_CRIT_SECTION();
    UnlockReleaseBuffer(buffer);
}

static void append_pages(HeapWriter *writer)
{
    LockRelationForExtension(writer->relation, ExclusiveLock);
    BlockNumber first = RelationGetNumberOfBlocks(writer->relation);
    extend_with_zeros(writer->relation, first, writer->count);
    UnlockRelationForExtension(writer->relation, ExclusiveLock);

    for (int i = 0; i < writer->count; i++)
        store_page(writer, writer->pages[i].data, first + i);
    writer->count = 0;
}

static Page page_with_room(HeapWriter *writer, Size size)
{
    Size needed = MAXALIGN(size) + RelationGetTargetPageFreeSpace(writer->relation, HEAP_DEFAULT_FILLFACTOR);
    if (writer->count > 0 && PageGetHeapFreeSpace(writer->pages[writer->count - 1].data) >= needed)
        return writer->pages[writer->count - 1].data;
    if (writer->count == RUN_PAGES)
        append_pages(writer);

    Page page = writer->pages[writer->count++].data;
    PageInit(page, BLCKSZ, 0);
    return page;
}

bool heap_writer_add(HeapWriter *writer, TupleTableSlot *slot)
{
    HeapTuple tuple = heap_form_tuple(RelationGetDescr(writer->relation), slot->tts_values, slot->tts_isnull);
    bool fits = !HeapTupleHasExternal(tuple) && tuple->t_len <= TOAST_TUPLE_THRESHOLD;

    if (fits) {
        /* Recent minor releases mark a fresh tuple as a datum, in these bits. */
        tuple->t_data->t_infomask &= ~HEAP_XACT_MASK;
        tuple->t_data->t_infomask2 &= ~HEAP2_XACT_MASK;
        tuple->t_data->t_infomask |= HEAP_XMAX_INVALID;
        HeapTupleHeaderSetXmin(tuple->t_data, writer->xid);
        HeapTupleHeaderSetXmax(tuple->t_data, InvalidTransactionId);
        HeapTupleHeaderSetCmin(tuple->t_data, writer->command);
        if (PageAddItem(page_with_room(writer, tuple->t_len), (Item)tuple->t_data, tuple->t_len,
                        InvalidOffsetNumber, false, true) == InvalidOffsetNumber)
            elog(ERROR, "could not add a row to a page");
    }
    heap_freetuple(tuple);
    return fits;
}

void heap_writer_end(HeapWriter *writer)
{
    if (writer->count > 0)
        append_pages(writer);
    FreeAccessStrategy(writer->strategy);
    pfree(writer);
}
