/* Appends rows to the tail and reads them. A stored tuple's first word is its length, as in a row datum. */
#include "postgres.h"

#include "access/htup_details.h"

#include "pg/table/column/column_builder.h"
#include "pg/table/page/directory.h"
#include "pg/table/page/space.h"
#include "pg/table/segment/tail.h"
#include "pg/table/mvcc/visibility.h"

#define ANY_GROUP PG_UINT32_MAX

typedef struct NewRow {
    HeapTuple tuple;
    BlockNumber large_row; /* already written, or NO_PAGE */
    RowOrigin origin;
} NewRow;

Buffer tail_lock_open_group(Relation relation, uint32 *group)
{
    for (;;) {
        TableHeader table = header_read(relation);
        for (uint32 i = 0; i < table.open_count; i++) {
            *group = table.open_groups[i];
            Buffer buffer = group_lock(relation, *group, BUFFER_LOCK_EXCLUSIVE);
            if (BufferIsValid(buffer)) {
                GroupHeader header = *(GroupHeader *)page_body(buffer);
                bool claimed = TransactionIdIsValid(header.claim_xid);
                if (!claimed && !group_is_full(&header))
                    return buffer;
                UnlockReleaseBuffer(buffer);
                if (claimed && xact_outcome(header.claim_xid) != OUTCOME_ABORTED)
                    continue;
            }
            directory_forget_open_group(relation, *group);
        }
        /* Backends that find the same group full should not each add one. */
        if (header_read(relation).groups == table.groups)
            directory_add_group(relation, true);
    }
}

static HeapTuple form_plain_tuple(TupleDesc descriptor, const Datum *values, const bool *nulls)
{
    Datum *plain = palloc(descriptor->natts * sizeof *plain);
    bool *absent = palloc(descriptor->natts * sizeof *absent);
    for (int i = 0; i < descriptor->natts; i++) {
        Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
        absent[i] = nulls[i] || attribute->attisdropped;
        plain[i] = !absent[i] && attribute->attlen == -1 ? PointerGetDatum(PG_DETOAST_DATUM_PACKED(values[i]))
                                                         : values[i];
    }
    HeapTuple tuple = heap_form_tuple(descriptor, plain, absent);
    /* Recent minor releases note the row type's version there, which a stored row must outlive. */
    ItemPointerSetInvalid(&tuple->t_data->t_ctid);
    for (int i = 0; i < descriptor->natts; i++)
        if (plain[i] != values[i])
            pfree(DatumGetPointer(plain[i]));
    pfree(plain);
    pfree(absent);
    return tuple;
}

/* Returns the page for the tuple, setting `fresh` if it has yet to be formatted. */
static Buffer lock_page_with_room(Relation relation, uint32 group, BlockNumber current, Size size,
                                  bool *fresh)
{
    if (current != NO_PAGE) {
        Buffer buffer = page_lock(relation, current, PAGE_TAIL, group, BUFFER_LOCK_EXCLUSIVE);
        *fresh = page_body_size(buffer) + size > PAGE_BODY_SIZE;
        if (!*fresh)
            return buffer;
        UnlockReleaseBuffer(buffer);
    }
    *fresh = true;
    return space_new_page(relation);
}

/* One record takes the number and writes the state and the values, so a number never lacks its row. */
static RowNumber append_row(Relation relation, uint32 group, Buffer group_buffer, const NewRow *row)
{
    GroupHeader header = *(GroupHeader *)page_body(group_buffer);
    RowNumber number = row_number(group, header.next_offset++);
    HeapTuple tuple = row->tuple;
    header.bytes += tuple->t_len + HeapTupleHeaderGetNatts(tuple->t_data) * VALUE_OVERHEAD;
    tuple->t_data->t_ctid = row_tid(number);

    Buffer states = group_lock_states(relation, group_buffer, number);
    RowState *stored = (RowState *)page_body(states) + number % BLOCK_ROWS;
    RowState state = *stored; /* a claimed row may be locked already */
    state.xmin = row->origin.xmin;
    state.cmin = row->origin.cmin;
    state.tail_page = row->large_row;
    state.tail_item = LARGE_ROW_ITEM;
    if (row->origin.speculative_token) {
        state.flags |= ROW_SPECULATIVE;
        state.successor_low = row->origin.speculative_token;
    }

    Buffer tail = InvalidBuffer;
    bool fresh = false;
    if (row->large_row == NO_PAGE) {
        tail = lock_page_with_room(relation, group, header.tail_page, tuple->t_len, &fresh);
        state.tail_page = header.tail_page = BufferGetBlockNumber(tail);
        state.tail_item = fresh ? 0 : page_body_size(tail);
    }

    edit_begin(relation);
    edit_write(group_buffer, page_body(group_buffer), &header, sizeof header);
    edit_write(states, stored, &state, sizeof state);
    if (fresh)
        edit_format(tail, PAGE_TAIL, group, 0);
    if (BufferIsValid(tail))
        edit_write(tail, (char *)page_body(tail) + state.tail_item, tuple->t_data, tuple->t_len);
    edit_finish();
    if (BufferIsValid(tail))
        UnlockReleaseBuffer(tail);
    UnlockReleaseBuffer(states);
    return number;
}

static RowNumber insert_tuple(Relation relation, uint32 group, HeapTuple tuple, RowOrigin origin)
{
    NewRow row = {.tuple = tuple, .origin = origin};
    if (tuple->t_len > PAGE_BODY_SIZE) {
        BlobPart whole = {tuple->t_data, tuple->t_len};
        space_begin_write(relation);
        row.large_row = blob_write(relation, PAGE_LARGE_ROW, 0, &whole, 1);
    }
    Buffer buffer = group == ANY_GROUP ? tail_lock_open_group(relation, &group)
                                       : group_lock(relation, group, BUFFER_LOCK_EXCLUSIVE);
    RowNumber number = append_row(relation, group, buffer, &row);
    UnlockReleaseBuffer(buffer);
    if (row.large_row != NO_PAGE)
        space_end_write(relation);
    heap_freetuple(tuple);
    return number;
}

RowNumber tail_insert(Relation relation, TupleDesc descriptor, Datum *values, bool *nulls, RowOrigin origin)
{
    return insert_tuple(relation, ANY_GROUP, form_plain_tuple(descriptor, values, nulls), origin);
}

void tail_insert_claimed(Relation relation, uint32 group, TupleDesc descriptor, Datum *values, bool *nulls,
                         RowOrigin origin)
{
    insert_tuple(relation, group, form_plain_tuple(descriptor, values, nulls), origin);
}

Blob tail_large_row(Relation relation, BlockNumber head)
{
    return blob_open(relation, head, PAGE_LARGE_ROW, 0);
}

HeapTupleData tail_read(Relation relation, RowNumber row, TailItem item)
{
    HeapTupleData tuple = {.t_self = row_tid(row), .t_tableOid = RelationGetRelid(relation)};
    if (item.item == LARGE_ROW_ITEM) {
        Blob blob = tail_large_row(relation, item.page);
        tuple.t_len = blob.header.size;
        tuple.t_data = blob_read_copy(&blob, 0, tuple.t_len);
        return tuple;
    }

    Buffer buffer = page_lock(relation, item.page, PAGE_TAIL, row_group(row), BUFFER_LOCK_SHARE);
    const char *start = (char *)page_body(buffer) + item.item;
    HeapTupleHeaderData header = {0};
    if (item.item + SizeofHeapTupleHeader <= page_body_size(buffer))
        memcpy(&header, start, SizeofHeapTupleHeader);
    tuple.t_len = HeapTupleHeaderGetDatumLength(&header);
    if (memcmp(&header.t_ctid, &tuple.t_self, sizeof tuple.t_self) != 0 ||
        item.item + tuple.t_len > page_body_size(buffer))
        report_damage(relation, "Block %u lacks a row that should be there", item.page);
    tuple.t_data = memcpy(palloc(tuple.t_len), start, tuple.t_len);
    UnlockReleaseBuffer(buffer);
    return tuple;
}
