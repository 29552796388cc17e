/* A state page is locked before its group's page is let go, so VACUUM cannot unlink it in between. */
#include "postgres.h"

#include "pg/table/page/directory.h"
#include "pg/table/row/row.h"
#include "pg/table/segment/segment.h"
#include "pg/table/mvcc/visibility.h"

static RowState *stored_state(Buffer states, RowNumber number)
{
    return (RowState *)page_body(states) + number % BLOCK_ROWS;
}

/* An aborted claim stays until VACUUM, but its rows were never stored. */
static bool is_claimed(const GroupHeader *header, uint32 offset)
{
    return offset >= header->next_offset && TransactionIdIsValid(header->claim_xid) &&
           xact_outcome(header->claim_xid) != OUTCOME_ABORTED;
}

/* Fills in the row from its group and its own state, if any. The position is left to check_position(). */
static bool resolve_row(const GroupPage *group, Buffer states, Row *row)
{
    uint32 offset = row_offset(row->number);
    const SegmentEntry *segment = group_segment_at(group, offset);
    RowState inherited = {0};
    row->state = BufferIsValid(states) ? *stored_state(states, row->number) : inherited;
    if (segment) {
        row->place = ROW_IN_SEGMENT;
        row->segment = *segment;
        inherited = state_inherited(segment->xmin, segment->cmin);
    } else if (row->state.tail_page != NO_PAGE) {
        row->place = ROW_IN_TAIL;
    } else if (is_claimed(&group->header, offset)) {
        row->place = ROW_IN_LOADER;
        inherited = state_inherited(group->header.claim_xid, group->header.claim_cid);
    } else {
        return false;
    }
    if (!TransactionIdIsValid(row->state.xmin))
        row->state = inherited;
    return !(row->state.flags & ROW_DEAD);
}

static bool check_position(Relation relation, Row *row)
{
    if (row->place != ROW_IN_SEGMENT)
        return true;
    row->position = segment_live_position(relation, &row->segment, row_offset(row->number));
    return row->position != NO_POSITION;
}

static Buffer lock_existing_states(Relation relation, Buffer group, RowNumber number, int mode)
{
    BlockNumber block = ((GroupPage *)page_body(group))->state_pages[row_offset(number) / BLOCK_ROWS];
    return block == NO_PAGE ? InvalidBuffer
                            : page_lock(relation, block, PAGE_STATES, state_page_owner(number), mode);
}

bool row_find(Relation relation, RowNumber number, Row *row)
{
    Buffer group = group_lock(relation, row_group(number), BUFFER_LOCK_SHARE);
    if (!BufferIsValid(group))
        return false;
    row->number = number;
    Buffer states = lock_existing_states(relation, group, number, BUFFER_LOCK_SHARE);
    bool found = resolve_row(page_body(group), states, row);
    if (BufferIsValid(states))
        UnlockReleaseBuffer(states);
    UnlockReleaseBuffer(group);
    return found && check_position(relation, row);
}

bool row_open(Relation relation, RowNumber number, Row *row)
{
    Buffer group = group_lock(relation, row_group(number), BUFFER_LOCK_SHARE);
    if (!BufferIsValid(group))
        return false;
    row->number = number;
    row->states = lock_existing_states(relation, group, number, BUFFER_LOCK_EXCLUSIVE);
    if (!BufferIsValid(row->states)) {
        LockBuffer(group, BUFFER_LOCK_UNLOCK);
        LockBuffer(group, BUFFER_LOCK_EXCLUSIVE);
        row->states = group_lock_states(relation, group, number);
    }
    bool found = resolve_row(page_body(group), row->states, row);
    UnlockReleaseBuffer(group);
    if (found && check_position(relation, row))
        return true;
    row_close(relation, row, false);
    return false;
}

void row_close(Relation relation, Row *row, bool save)
{
    if (save)
        page_write(relation, row->states, stored_state(row->states, row->number), &row->state,
                   sizeof row->state);
    UnlockReleaseBuffer(row->states);
    row->states = InvalidBuffer;
}

void row_kill(Relation relation, RowNumber number)
{
    Row row;
    if (!row_open(relation, number, &row))
        return;
    row.state.flags |= ROW_DEAD;
    row_close(relation, &row, true);
}
