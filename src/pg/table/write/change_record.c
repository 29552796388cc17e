/* Fields that only redo would read are zero, except offsets, which must look valid. */
#include "postgres.h"

#include "access/xact.h"
#include "access/xloginsert.h"
#include "catalog/catalog.h"

#include "pg/table/page/compat.h"
#include "pg/table/write/change_record.h"

/* Recovery reads a record into one allocation. PostgreSQL 15 would write a larger one all the same. */
#define MAX_IDENTITY_SIZE ((Size)1019 << 20)

#define BATCH_BYTES (32 << 10)
#define BATCH_TUPLES 1024

static void refuse_if_longer(Relation relation, HeapTuple tuple, Size limit)
{
    if (tuple && tuple->t_len > limit)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("row is too big for logical decoding: size %u, maximum size %zu", tuple->t_len, limit),
                errtable(relation));
}

static void begin_record(Relation relation, void *header, int size)
{
    static PGAlignedBlock empty;
    if (PageIsNew(empty.data))
        PageInit(empty.data, BLCKSZ, 0);
    Assert(RelationIsLogicallyLogged(relation));
    Assert(TransactionIdIsValid(GetCurrentTransactionIdIfAny()));
    XLogBeginInsert();
    XLogRegisterData(header, size);
    XLogRegisterBlock(0, &relation_locator(relation), FSM_FORKNUM, 0, empty.data,
                      REGBUF_FORCE_IMAGE | REGBUF_STANDARD | REGBUF_KEEP_DATA);
    XLogSetRecordFlags(XLOG_INCLUDE_ORIGIN);
}

static xl_heap_header header_of(HeapTuple tuple)
{
    return (xl_heap_header){tuple->t_data->t_infomask2, tuple->t_data->t_infomask, tuple->t_data->t_hoff};
}

static char *body_of(HeapTuple tuple)
{
    return (char *)tuple->t_data + SizeofHeapTupleHeader;
}

static int body_size(HeapTuple tuple)
{
    return (int)(tuple->t_len - SizeofHeapTupleHeader);
}

/* Either tuple may be NULL. */
static void log_change(Relation relation, uint8 kind, void *header, int size, HeapTuple identity,
                       HeapTuple tuple)
{
    xl_heap_header old_header, new_header;
    refuse_if_longer(relation, identity, MAX_IDENTITY_SIZE);
    refuse_if_longer(relation, tuple, MAX_NEW_TUPLE_SIZE);
    begin_record(relation, header, size);
    if (identity) {
        Assert(!HeapTupleHasExternal(identity));
        old_header = header_of(identity);
        XLogRegisterData((char *)&old_header, SizeOfHeapHeader);
        XLogRegisterData(body_of(identity), body_size(identity));
    }
    if (tuple) {
        new_header = header_of(tuple);
        XLogRegisterBufData(0, (char *)&new_header, SizeOfHeapHeader);
        XLogRegisterBufData(0, body_of(tuple), body_size(tuple));
    }
    XLogInsert(RM_HEAP_ID, kind);
}

static bool identity_is_full(Relation relation)
{
    return relation->rd_rel->relreplident == REPLICA_IDENTITY_FULL;
}

void change_record_insert(Relation relation, HeapTuple tuple)
{
    xl_heap_insert header = {.offnum = FirstOffsetNumber, .flags = XLH_INSERT_CONTAINS_NEW_TUPLE};
    /* Keeps a transaction from being streamed between a row's chunks and the row. */
    if (IsToastRelation(relation))
        header.flags |= XLH_INSERT_ON_TOAST_RELATION;
    log_change(relation, XLOG_HEAP_INSERT, &header, SizeOfHeapInsert, NULL, tuple);
}

void change_record_update(Relation relation, HeapTuple identity, HeapTuple tuple)
{
    xl_heap_update header = {.old_offnum = FirstOffsetNumber,
                             .new_offnum = FirstOffsetNumber,
                             .flags = XLH_UPDATE_CONTAINS_NEW_TUPLE};
    if (identity)
        header.flags |=
            identity_is_full(relation) ? XLH_UPDATE_CONTAINS_OLD_TUPLE : XLH_UPDATE_CONTAINS_OLD_KEY;
    log_change(relation, XLOG_HEAP_UPDATE, &header, SizeOfHeapUpdate, identity, tuple);
}

void change_record_delete(Relation relation, HeapTuple identity)
{
    xl_heap_delete header = {.offnum = FirstOffsetNumber};
    if (identity)
        header.flags =
            identity_is_full(relation) ? XLH_DELETE_CONTAINS_OLD_TUPLE : XLH_DELETE_CONTAINS_OLD_KEY;
    log_change(relation, XLOG_HEAP_DELETE, &header, SizeOfHeapDelete, identity, NULL);
}

InsertBatch insert_batch_start(Relation relation)
{
    InsertBatch batch = {.relation = relation};
    initStringInfo(&batch.tuples);
    return batch;
}

void insert_batch_add(InsertBatch *batch, HeapTuple tuple)
{
    Assert(tuple->t_len <= MaxHeapTupleSize && !HeapTupleHasExternal(tuple));
    xl_multi_insert_tuple header = {body_size(tuple), tuple->t_data->t_infomask2, tuple->t_data->t_infomask,
                                    tuple->t_data->t_hoff};
    if (batch->tuples.len % ALIGNOF_SHORT != 0)
        appendStringInfoChar(&batch->tuples, 0);
    appendBinaryStringInfo(&batch->tuples, (char *)&header, SizeOfMultiInsertTuple);
    appendBinaryStringInfo(&batch->tuples, body_of(tuple), body_size(tuple));
    if (++batch->count == BATCH_TUPLES || batch->tuples.len >= BATCH_BYTES)
        insert_batch_flush(batch);
}

void insert_batch_flush(InsertBatch *batch)
{
    OffsetNumber offsets[BATCH_TUPLES]; /* pg_waldump prints them */
    if (batch->count == 0)
        return;
    Assert(batch->tuples.len <= PG_UINT16_MAX);
    for (int i = 0; i < batch->count; i++)
        offsets[i] = FirstOffsetNumber + i;
    xl_heap_multi_insert header = {.flags = XLH_INSERT_CONTAINS_NEW_TUPLE | XLH_INSERT_LAST_IN_MULTI,
                                   .ntuples = batch->count};
    begin_record(batch->relation, &header, SizeOfHeapMultiInsert);
    XLogRegisterData((char *)offsets, (int)(batch->count * sizeof *offsets));
    XLogRegisterBufData(0, batch->tuples.data, batch->tuples.len);
    XLogInsert(RM_HEAP2_ID, XLOG_HEAP2_MULTI_INSERT);
    resetStringInfo(&batch->tuples);
    batch->count = 0;
}

void insert_batch_end(InsertBatch *batch)
{
    insert_batch_flush(batch);
    pfree(batch->tuples.data);
}
