/*
 * A virtual slot that can also stand for a stored row. It pins no page: the pages that it points to stay as
 * they are while the backend has a snapshot.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/sysattr.h"
#include "access/xact.h"
#include "utils/memutils.h"

#include "pg/table/segment/segment_reader.h"
#include "pg/table/row/slot.h"

typedef struct RowSlot {
    VirtualTupleTableSlot base;
    MemoryContext memory;     /* made on first use; the parent of the rest */
    MemoryContext row_memory; /* decoded values */
    SegmentReader *reader;
    Relation relation;
    RowNumber number;
    bool in_segment;
    SegmentEntry segment;
    uint32 position;
    ReadPattern pattern;
    const bool *decoded; /* of the first `decoded_count` columns, before slot_want_more() */
    int decoded_count;
    TailItem item;
} RowSlot;

static void init_slot(TupleTableSlot *slot)
{
}

static void release_slot(TupleTableSlot *slot)
{
    RowSlot *row = (RowSlot *)slot;
    if (row->memory)
        MemoryContextDelete(row->memory);
    row->memory = row->row_memory = NULL;
    row->reader = NULL;
}

static void clear_slot(TupleTableSlot *slot)
{
    RowSlot *row = (RowSlot *)slot;
    if (row->row_memory && !row->row_memory->isReset)
        MemoryContextReset(row->row_memory);
    TTSOpsVirtual.clear(slot);
}

static void decode_segment_row(RowSlot *row, int count)
{
    TupleTableSlot *slot = &row->base.base;
    TupleDesc descriptor = slot->tts_tupleDescriptor;
    const bool *wanted = row->pattern.wanted;
    if (!row->reader)
        row->reader = segment_reader_create(descriptor, row->memory);
    segment_reader_seek(row->reader, row->relation, &row->segment, row->pattern.in_order);
    for (int i = slot->tts_nvalid; i < count; i++) {
        if (i < row->decoded_count && row->decoded[i])
            continue;
        if (wanted ? wanted[i] : !TupleDescAttr(descriptor, i)->attisdropped) {
            slot->tts_values[i] = segment_reader_value(row->reader, i, row->position, &slot->tts_isnull[i]);
        } else {
            slot->tts_values[i] = 0;
            slot->tts_isnull[i] = true;
        }
    }
    slot->tts_nvalid = (AttrNumber)count;
}

static void decode_tail_row(RowSlot *row)
{
    TupleTableSlot *slot = &row->base.base;
    HeapTupleData tuple = tail_read(row->relation, row->number, row->item);
    heap_deform_tuple(&tuple, slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);
    slot->tts_nvalid = (AttrNumber)slot->tts_tupleDescriptor->natts;
}

static void decode_columns(TupleTableSlot *slot, int count)
{
    RowSlot *row = (RowSlot *)slot;
    if (!row->memory) {
        row->memory = AllocSetContextCreate(slot->tts_mcxt, "strata slot", ALLOCSET_DEFAULT_SIZES);
        row->row_memory = AllocSetContextCreate(row->memory, "strata row", ALLOCSET_DEFAULT_SIZES);
    }
    MemoryContext caller = MemoryContextSwitchTo(row->row_memory);
    if (row->in_segment)
        decode_segment_row(row, count);
    else
        decode_tail_row(row);
    MemoryContextSwitchTo(caller);
}

static bool find_stored_row(TupleTableSlot *slot, bool only_for_triggers, Row *row)
{
    if (!tid_names_row(&slot->tts_tid) || !OidIsValid(slot->tts_tableOid))
        return false;
    Relation relation = relation_open(slot->tts_tableOid, NoLock);
    bool found = table_slot_callbacks(relation) == &row_slot_ops &&
                 (relation->trigdesc || !only_for_triggers) &&
                 row_find(relation, tid_row(&slot->tts_tid), row);
    relation_close(relation, NoLock);
    return found;
}

static RowState current_state(TupleTableSlot *slot)
{
    Row row;
    if (!find_stored_row(slot, false, &row))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot retrieve a system column in this context"));
    return row.state;
}

static Datum get_system_column(TupleTableSlot *slot, int attnum, bool *is_null)
{
    RowState state = current_state(slot);
    *is_null = false;
    switch (attnum) {
    case MinTransactionIdAttributeNumber:
        return TransactionIdGetDatum(state.xmin);
    case MaxTransactionIdAttributeNumber:
        return TransactionIdGetDatum(state.xmax);
    case MinCommandIdAttributeNumber:
        return CommandIdGetDatum(state.cmin);
    case MaxCommandIdAttributeNumber:
        return CommandIdGetDatum(TransactionIdIsValid(state.xmax) ? state.cmax : state.cmin);
    default:
        elog(ERROR, "invalid attribute number %d", attnum);
    }
}

#ifdef SLOTS_TELL_OWN_ROWS
static bool is_own_row(TupleTableSlot *slot)
{
    return TransactionIdIsCurrentTransactionId(current_state(slot).xmin);
}
#endif

static void materialize_slot(TupleTableSlot *slot)
{
    slot_getallattrs(slot);
    TTSOpsVirtual.materialize(slot);
}

static void copy_slot(TupleTableSlot *target, TupleTableSlot *source)
{
    clear_slot(target);
    TTSOpsVirtual.copyslot(target, source);
    target->tts_tid = source->tts_tid;
    target->tts_tableOid = source->tts_tableOid;
}

/* A trigger reads system columns straight from the header, which so far is that of a row datum. */
static void fill_header(TupleTableSlot *slot, HeapTuple tuple)
{
    Row row;
    if (!find_stored_row(slot, true, &row))
        return;
    tuple->t_data->t_infomask &= ~HEAP_XACT_MASK;
    tuple->t_data->t_ctid = slot->tts_tid;
    HeapTupleHeaderSetXmin(tuple->t_data, row.state.xmin);
    HeapTupleHeaderSetXmax(tuple->t_data, row.state.xmax);
    HeapTupleHeaderSetCmin(tuple->t_data, row.state.cmin);
}

static HeapTuple copy_heap_tuple(TupleTableSlot *slot)
{
    slot_getallattrs(slot);
    HeapTuple tuple = TTSOpsVirtual.copy_heap_tuple(slot);
    tuple->t_self = slot->tts_tid;
    tuple->t_tableOid = slot->tts_tableOid;
    fill_header(slot, tuple);
    return tuple;
}

static MinimalTuple copy_minimal_tuple(TupleTableSlot *slot MINIMAL_TUPLE_PARAMETER)
{
    slot_getallattrs(slot);
    return TTSOpsVirtual.copy_minimal_tuple(slot MINIMAL_TUPLE_ARGUMENT);
}

const TupleTableSlotOps row_slot_ops = {
    .base_slot_size = sizeof(RowSlot),
    .init = init_slot,
    .release = release_slot,
    .clear = clear_slot,
    .getsomeattrs = decode_columns,
    .getsysattr = get_system_column,
#ifdef SLOTS_TELL_OWN_ROWS
    .is_current_xact_tuple = is_own_row,
#endif
    .materialize = materialize_slot,
    .copyslot = copy_slot,
    .copy_heap_tuple = copy_heap_tuple,
    .copy_minimal_tuple = copy_minimal_tuple,
};

void slot_set_row_number(TupleTableSlot *slot, Relation relation, RowNumber number)
{
    slot->tts_tid = row_tid(number);
    slot->tts_tableOid = RelationGetRelid(relation);
}

static RowSlot *point_to_row(TupleTableSlot *slot, Relation relation, RowNumber number)
{
    RowSlot *row = (RowSlot *)slot;
    if (unlikely(slot->tts_ops != &row_slot_ops))
        elog(ERROR, "a row of strata table \"%s\" was given the wrong kind of slot",
             RelationGetRelationName(relation));
    clear_slot(slot);
    slot->tts_flags &= ~TTS_FLAG_EMPTY;
    slot_set_row_number(slot, relation, number);
    row->relation = relation;
    row->number = number;
    return row;
}

void slot_store_segment_row(TupleTableSlot *slot, Relation relation, RowNumber number,
                            const SegmentEntry *segment, uint32 position, ReadPattern pattern)
{
    RowSlot *row = point_to_row(slot, relation, number);
    row->in_segment = true;
    row->segment = *segment;
    row->position = position;
    row->pattern = pattern;
    row->decoded_count = 0;
}

/* A row of the tail is decoded whole in any case. */
void slot_want_more(TupleTableSlot *slot, const bool *wanted)
{
    RowSlot *row = (RowSlot *)slot;
    if (!row->in_segment)
        return;
    row->decoded = row->pattern.wanted;
    row->decoded_count = slot->tts_nvalid;
    row->pattern.wanted = wanted;
    slot->tts_nvalid = 0;
}

void slot_store_tail_row(TupleTableSlot *slot, Relation relation, RowNumber number, TailItem item)
{
    RowSlot *row = point_to_row(slot, relation, number);
    row->in_segment = false;
    row->item = item;
}

void slot_store_row(TupleTableSlot *slot, Relation relation, const Row *row)
{
    if (row->place == ROW_IN_SEGMENT) {
        slot_store_segment_row(slot, relation, row->number, &row->segment, row->position, (ReadPattern){0});
    } else if (row->place == ROW_IN_TAIL) {
        slot_store_tail_row(slot, relation, row->number, state_tail_item(&row->state));
    } else {
        ExecStoreAllNullTuple(slot);
        slot_set_row_number(slot, relation, row->number);
    }
}
