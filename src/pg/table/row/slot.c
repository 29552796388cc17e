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

#include "pg/table/mvcc/visibility.h"
#include "pg/table/row/slot.h"
#include "pg/table/segment/large_value.h"
#include "pg/table/segment/segment_reader.h"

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
    const bool *fetched; /* what slot_store_row wants */
    const bool *decoded; /* of the first `decoded_count` columns, before slot_want_more() */
    int decoded_count;
    TailItem item;
    bool has_links; /* of a row in the tail, once it has been read */
    bool keeps_links;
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
    row->in_segment = false;
    TTSOpsVirtual.clear(slot);
}

static void make_memory(RowSlot *row)
{
    row->memory = AllocSetContextCreate(row->base.base.tts_mcxt, "strata slot", ALLOCSET_DEFAULT_SIZES);
    row->row_memory = AllocSetContextCreate(row->memory, "strata row", ALLOCSET_DEFAULT_SIZES);
}

static OpenSegment *seek_reader(RowSlot *row, Relation relation, const SegmentEntry *segment, bool in_order)
{
    if (!row->reader)
        row->reader = segment_reader_create(row->base.base.tts_tupleDescriptor, row->memory);
    return segment_reader_seek(row->reader, relation, segment, in_order);
}

static void decode_segment_row(RowSlot *row, int count)
{
    TupleTableSlot *slot = &row->base.base;
    TupleDesc descriptor = slot->tts_tupleDescriptor;
    const bool *wanted = row->pattern.wanted;
    OpenSegment *open = seek_reader(row, row->relation, &row->segment, row->pattern.in_order);
    for (int i = slot->tts_nvalid; i < count; i++) {
        if (i < row->decoded_count && row->decoded[i])
            continue;
        if (wanted ? wanted[i] : !TupleDescAttr(descriptor, i)->attisdropped) {
            slot->tts_values[i] = (row->keeps_links ? open_segment_value_or_link : open_segment_value)(
                open, i, row->position, &slot->tts_isnull[i]);
        } else {
            slot->tts_values[i] = 0;
            slot->tts_isnull[i] = true;
        }
    }
    slot->tts_nvalid = (AttrNumber)count;
}

/* Reads only the large values that are asked for. */
static void follow_links(RowSlot *row, HeapTuple tuple, int count)
{
    TupleTableSlot *slot = &row->base.base;
    for (int i = slot->tts_nvalid; i < count; i++) {
        Form_pg_attribute attribute = TupleDescAttr(slot->tts_tupleDescriptor, i);
        Datum value = heap_getattr(tuple, i + 1, slot->tts_tupleDescriptor, &slot->tts_isnull[i]);
        if (!slot->tts_isnull[i] && attribute->attlen == -1 && value_is_link(value)) {
            slot->tts_isnull[i] = attribute->attisdropped || (row->pattern.wanted && !row->pattern.wanted[i]);
            value = slot->tts_isnull[i] ? 0 : large_value_read(row->relation, link_of_datum(value));
        }
        slot->tts_values[i] = value;
    }
    slot->tts_nvalid = (AttrNumber)count;
}

static void decode_tail_row(RowSlot *row, int count)
{
    TupleTableSlot *slot = &row->base.base;
    HeapTupleData tuple = tail_read(row->relation, row->number, row->item);
    row->has_links = HeapTupleHasExternal(&tuple);
    if (row->has_links && !row->keeps_links) {
        follow_links(row, &tuple, count);
        return;
    }
    heap_deform_tuple(&tuple, slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);
    slot->tts_nvalid = (AttrNumber)slot->tts_tupleDescriptor->natts;
}

static void decode_columns(TupleTableSlot *slot, int count)
{
    RowSlot *row = (RowSlot *)slot;
    if (!row->memory)
        make_memory(row);
    MemoryContext caller = MemoryContextSwitchTo(row->row_memory);
    if (row->in_segment)
        decode_segment_row(row, count);
    else
        decode_tail_row(row, count);
    MemoryContextSwitchTo(caller);
}

/* An insert gives a slot another TID without clearing it. */
static bool points_into_segment(TupleTableSlot *slot)
{
    const RowSlot *row = (RowSlot *)slot;
    return row->in_segment && tid_row(&slot->tts_tid) == row->number &&
           slot->tts_tableOid == RelationGetRelid(row->relation);
}

/* Returns false if the row's state may know better. */
static bool read_inserter(RowSlot *row, Relation relation, const SegmentEntry *segment, uint32 position,
                          Inserter *inserter)
{
    if (!row->memory)
        make_memory(row);
    OpenSegment *open = seek_reader(row, relation, segment, row->in_segment && row->pattern.in_order);
    return open_segment_inserter(open, position, inserter);
}

Inserter slot_inserter_given(TupleTableSlot *slot, const RowState *state)
{
    Assert(slot->tts_ops == &row_slot_ops);
    RowSlot *row = (RowSlot *)slot;
    Inserter inserter;
    if (points_into_segment(slot) &&
        (read_inserter(row, row->relation, &row->segment, row->position, &inserter) ||
         !state_knows_inserter(state)))
        return inserter;
    return (Inserter){state->xmin, state->cmin};
}

/* The row's state comes with the inserter to be shown, and so no longer tells who sees the row. */
static bool find_stored_row(TupleTableSlot *slot, bool only_for_triggers, Row *row)
{
    if (!tid_names_row(&slot->tts_tid) || !OidIsValid(slot->tts_tableOid))
        return false;
    Relation relation = relation_open(slot->tts_tableOid, NoLock);
    bool found = table_slot_callbacks(relation) == &row_slot_ops &&
                 (relation->trigdesc || !only_for_triggers) &&
                 row_find(relation, tid_row(&slot->tts_tid), row);
    Inserter inserter;
    if (found && row->place == ROW_IN_SEGMENT &&
        (read_inserter((RowSlot *)slot, relation, &row->segment, row->position, &inserter) ||
         !state_knows_inserter(&row->state)))
        state_set_frozen_inserter(&row->state, inserter);
    relation_close(relation, NoLock);
    return found;
}

bool slot_inserter(TupleTableSlot *slot, Inserter *inserter)
{
    Assert(slot->tts_ops == &row_slot_ops);
    RowSlot *row = (RowSlot *)slot;
    Row stored;
    if (points_into_segment(slot) &&
        read_inserter(row, row->relation, &row->segment, row->position, inserter))
        return true;
    if (!find_stored_row(slot, false, &stored))
        return false;
    *inserter = (Inserter){stored.state.xmin, stored.state.cmin};
    return true;
}

static void __attribute__((noreturn)) refuse_system_column(void)
{
    ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
            errmsg("cannot retrieve a system column in this context"));
}

static TransactionId shown_xmin(TupleTableSlot *slot)
{
    Inserter inserter;
    if (!slot_inserter(slot, &inserter))
        refuse_system_column();
    return inserter.xid;
}

/* A heap tuple has one field for cmin and cmax, which an update or a delete overwrites and a lock
 * does not. */
static CommandId shown_command(const RowState *state)
{
    return TransactionIdIsValid(state->xmax) && ISUPDATE_from_mxstatus(state_status(state)) ? state->cmax
                                                                                            : state->cmin;
}

static Datum get_system_column(TupleTableSlot *slot, int attnum, bool *is_null)
{
    Row row;
    *is_null = false;
    if (attnum == MinTransactionIdAttributeNumber)
        return TransactionIdGetDatum(shown_xmin(slot));
    if (!find_stored_row(slot, false, &row))
        refuse_system_column();
    switch (attnum) {
    case MaxTransactionIdAttributeNumber:
        return TransactionIdGetDatum(row.state.xmax);
    case MinCommandIdAttributeNumber:
    case MaxCommandIdAttributeNumber:
        return CommandIdGetDatum(shown_command(&row.state));
    default:
        elog(ERROR, "invalid attribute number %d", attnum);
    }
}

#ifdef SLOTS_TELL_OWN_ROWS
static bool is_own_row(TupleTableSlot *slot)
{
    return TransactionIdIsCurrentTransactionId(shown_xmin(slot));
}
#endif

static void materialize_slot(TupleTableSlot *slot)
{
    slot_getallattrs(slot);
    ((RowSlot *)slot)->in_segment = false;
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
    HeapTupleHeaderSetCmin(tuple->t_data, shown_command(&row.state));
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
    Assert(position < segment->rows);
    RowSlot *row = point_to_row(slot, relation, number);
    row->in_segment = true;
    row->segment = *segment;
    row->position = position;
    row->pattern = pattern;
    row->decoded_count = 0;
}

/* A row of the tail is decoded whole in any case, but for its large values. */
void slot_want_more(TupleTableSlot *slot, const bool *wanted)
{
    Assert(slot->tts_ops == &row_slot_ops);
    RowSlot *row = (RowSlot *)slot;
    row->decoded = row->pattern.wanted;
    row->decoded_count = slot->tts_nvalid;
    row->pattern.wanted = wanted;
    if (row->in_segment || row->has_links)
        slot->tts_nvalid = 0;
}

void slot_keep_links(TupleTableSlot *slot)
{
    Assert(slot->tts_ops == &row_slot_ops);
    ((RowSlot *)slot)->keeps_links = true;
}

void slot_store_tail_row(TupleTableSlot *slot, Relation relation, RowNumber number, TailItem item,
                         const bool *wanted)
{
    Assert(item.page != NO_PAGE);
    RowSlot *row = point_to_row(slot, relation, number);
    row->in_segment = false;
    row->has_links = false;
    row->item = item;
    row->pattern = (ReadPattern){wanted};
}

void slot_fetch_only(TupleTableSlot *slot, const bool *wanted)
{
    Assert(slot->tts_ops == &row_slot_ops);
    ((RowSlot *)slot)->fetched = wanted;
}

void slot_store_row(TupleTableSlot *slot, Relation relation, const Row *row)
{
    const bool *wanted = slot->tts_ops == &row_slot_ops ? ((RowSlot *)slot)->fetched : NULL;
    if (row->place == ROW_IN_SEGMENT) {
        slot_store_segment_row(slot, relation, row->number, &row->segment, row->position,
                               (ReadPattern){wanted});
    } else if (row->place == ROW_IN_TAIL) {
        slot_store_tail_row(slot, relation, row->number, state_tail_item(&row->state), wanted);
    } else {
        ExecStoreAllNullTuple(slot);
        slot_set_row_number(slot, relation, row->number);
    }
}
