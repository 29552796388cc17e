/* Appends rows to the tail and reads them. A stored tuple's first word is its length, as in a row datum. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"

#include "pg/table/column/column_builder.h"
#include "pg/table/mvcc/visibility.h"
#include "pg/table/page/directory.h"
#include "pg/table/page/space.h"
#include "pg/table/page/states.h"
#include "pg/table/segment/large_value.h"
#include "pg/table/segment/tail.h"

typedef struct NewRow {
    HeapTuple tuple;
    BlockNumber large_row; /* already written, or NO_PAGE */
    Size bytes;            /* as counted against GROUP_MAX_BYTES */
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

/* VACUUM can then find them without knowing the columns that the table had. */
static HeapTuple append_links(HeapTuple tuple, const ValueLink *links, int count)
{
    Size size = count * sizeof *links;
    tuple = repalloc(tuple, HEAPTUPLESIZE + tuple->t_len + size);
    tuple->t_data = (HeapTupleHeader)((char *)tuple + HEAPTUPLESIZE);
    memcpy((char *)tuple->t_data + tuple->t_len, links, size);
    tuple->t_len += size;
    HeapTupleHeaderSetDatumLength(tuple->t_data, tuple->t_len);
    HeapTupleHeaderSetTypMod(tuple->t_data, count);
    return tuple;
}

/* In recent minor releases, the typmod's own accessor serves only anonymous records. */
ValueLink *tail_links(HeapTuple tuple, int *count)
{
    *count = HeapTupleHasExternal(tuple) ? tuple->t_data->t_choice.t_datum.datum_typmod : 0;
    Size size = *count * sizeof(ValueLink);
    return size == 0 ? NULL : memcpy(palloc(size), (char *)tuple->t_data + tuple->t_len - size, size);
}

/* If the tuple has links, the caller is then between space_begin_write() and space_end_write(). */
static HeapTuple form_stored_tuple(Relation relation, TupleDesc descriptor, const Datum *values,
                                   const bool *nulls)
{
    Datum *stored = palloc(descriptor->natts * sizeof *stored);
    bool *absent = palloc(descriptor->natts * sizeof *absent);
    ValueLink links[MaxHeapAttributeNumber];
    int link_count = 0;
    for (int i = 0; i < descriptor->natts; i++) {
        Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
        absent[i] = nulls[i] || attribute->attisdropped;
        if (absent[i] || attribute->attlen != -1) {
            stored[i] = values[i];
        } else if (value_is_large(values[i])) {
            if (link_count == 0)
                space_begin_write(relation);
            links[link_count] = large_value_write(relation, values[i], false);
            stored[i] = datum_of_link(links[link_count++]);
        } else {
            stored[i] = PointerGetDatum(PG_DETOAST_DATUM_PACKED(values[i]));
        }
    }

    HeapTuple tuple = heap_form_tuple(descriptor, stored, absent);
    /* Recent minor releases note the row type's version there, which a stored row must outlive. */
    ItemPointerSetInvalid(&tuple->t_data->t_ctid);
    /* Nothing reads these, and zeros need no WAL. */
    HeapTupleHeaderSetTypeId(tuple->t_data, InvalidOid);
    HeapTupleHeaderSetTypMod(tuple->t_data, 0);
    for (int i = 0; i < descriptor->natts; i++)
        if (stored[i] != values[i])
            pfree(DatumGetPointer(stored[i]));
    pfree(stored);
    pfree(absent);
    return link_count > 0 ? append_links(tuple, links, link_count) : tuple;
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

/* `state` may have a lock already, if the row was claimed. */
static RowState with_origin(RowState state, RowOrigin origin, const GroupHeader *header)
{
    state.xmin = origin.xmin;
    state.cmin = origin.cmin;
    if (origin.xmin == FrozenTransactionId)
        state_set_frozen_inserter(&state, (Inserter){group_inserting_xid(header), origin.cmin});
    if (origin.speculative_token) {
        state.flags |= ROW_SPECULATIVE;
        state.successor_low = origin.speculative_token;
    }
    return state;
}

/* How many of the rows go into the first one's block, and into a tail page that has `used` bytes. */
static uint32 rows_that_fit(const NewRow *rows, uint32 count, uint32 offset, Size used)
{
    uint32 fitting = 0;
    count = Min(count, BLOCK_ROWS - offset % BLOCK_ROWS);
    while (fitting < count && (used += rows[fitting].tuple->t_len) <= PAGE_BODY_SIZE)
        fitting++;
    return fitting;
}

/*
 * One record takes the numbers and writes the states and the values, so a number never lacks its row. Returns
 * how many rows it has taken, which is at least one.
 */
static uint32 append_rows(Relation relation, uint32 group, Buffer group_buffer, const NewRow *rows,
                          uint32 count, RowOrigin origin)
{
    GroupHeader header = *(GroupHeader *)page_body(group_buffer);
    Assert(header.next_offset + count <= GROUP_ROWS);
    Assert(!TransactionIdIsValid(header.claim_xid) || TransactionIdIsCurrentTransactionId(header.claim_xid));
    uint32 first = header.next_offset;
    Buffer states = states_lock_own(relation, group_buffer, row_number(group, first)), tail = InvalidBuffer;
    bool fresh = false;
    if (rows->large_row == NO_PAGE) {
        tail = lock_page_with_room(relation, group, header.tail_page, rows->tuple->t_len, &fresh);
        header.tail_page = BufferGetBlockNumber(tail);
    }
    count = BufferIsValid(tail) ? rows_that_fit(rows, count, first, fresh ? 0 : page_body_size(tail)) : 1;
    header.next_offset += count;
    for (uint32 i = 0; i < count; i++)
        header.bytes += rows[i].bytes;

    edit_begin(relation);
    edit_write(group_buffer, page_body(group_buffer), &header, sizeof header);
    edit_grow(states, STATE_PAGE_SIZE);
    if (fresh)
        edit_format(tail, PAGE_TAIL, group, 0);
    for (uint32 i = 0; i < count; i++) {
        RowState *stored = (RowState *)page_body(states) + (first + i) % BLOCK_ROWS;
        RowState state = with_origin(*stored, origin, &header);
        state.tail_page = BufferIsValid(tail) ? header.tail_page : rows[i].large_row;
        state.tail_item = BufferIsValid(tail) ? page_body_size(tail) : LARGE_ROW_ITEM;
        edit_write(states, stored, &state, sizeof state);
        rows[i].tuple->t_data->t_ctid = row_tid(row_number(group, first + i));
        if (BufferIsValid(tail))
            edit_write(tail, (char *)page_body(tail) + state.tail_item, rows[i].tuple->t_data,
                       rows[i].tuple->t_len);
    }
    edit_finish();

    if (BufferIsValid(tail))
        UnlockReleaseBuffer(tail);
    UnlockReleaseBuffer(states);
    return count;
}

/* Linked values count against the group too, since the engine gets a column of it with all its values. */
static Size bytes_in_group(HeapTuple tuple)
{
    int count;
    Size bytes = tuple->t_len + HeapTupleHeaderGetNatts(tuple->t_data) * VALUE_OVERHEAD;
    ValueLink *links = tail_links(tuple, &count);
    for (int i = 0; i < count; i++)
        bytes += links[i].size;
    if (links)
        pfree(links);
    return bytes;
}

/* Writes whatever lies outside the tail's pages, and keeps the sweep from that until finish_row(). */
static NewRow prepare_row(Relation relation, TupleDesc descriptor, const Datum *values, const bool *nulls)
{
    Assert(no_page_is_locked());
    HeapTuple tuple = form_stored_tuple(relation, descriptor, values, nulls);
    NewRow row = {.tuple = tuple, .bytes = bytes_in_group(tuple)};
    if (tuple->t_len > PAGE_BODY_SIZE) {
        BlobPart whole = {tuple->t_data, tuple->t_len};
        space_begin_write(relation);
        row.large_row = blob_write(relation, PAGE_LARGE_ROW, 0, &whole, 1);
    }
    return row;
}

static void finish_row(Relation relation, const NewRow *row)
{
    if (row->large_row != NO_PAGE)
        space_end_write(relation);
    if (HeapTupleHasExternal(row->tuple))
        space_end_write(relation);
    heap_freetuple(row->tuple);
}

RowNumber tail_insert(Relation relation, TupleDesc descriptor, Datum *values, bool *nulls, RowOrigin origin)
{
    Assert(TransactionIdIsValid(origin.xmin));
    uint32 group;
    NewRow row = prepare_row(relation, descriptor, values, nulls);
    Buffer buffer = tail_lock_open_group(relation, &group);
    RowNumber number = row_number(group, ((GroupHeader *)page_body(buffer))->next_offset);
    append_rows(relation, group, buffer, &row, 1, origin);
    UnlockReleaseBuffer(buffer);
    finish_row(relation, &row);
    return number;
}

void tail_insert_claimed(Relation relation, uint32 group, TupleDesc descriptor, ColumnBuilder *columns,
                         uint32 count, RowOrigin origin, uint32 *done)
{
    Datum *values = palloc(descriptor->natts * sizeof *values);
    bool *nulls = palloc(descriptor->natts * sizeof *nulls);
    NewRow *rows = palloc(count * sizeof *rows);
    uint32 first = *done;
    for (uint32 row = first; row < count; row++) {
        for (int i = 0; i < descriptor->natts; i++)
            values[i] = column_builder_value(&columns[i], row, &nulls[i]);
        rows[row] = prepare_row(relation, descriptor, values, nulls);
    }
    while (*done < count) {
        Buffer buffer = group_lock(relation, group, BUFFER_LOCK_EXCLUSIVE);
        *done += append_rows(relation, group, buffer, rows + *done, count - *done, origin);
        UnlockReleaseBuffer(buffer);
    }
    for (uint32 row = first; row < count; row++)
        finish_row(relation, &rows[row]);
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
