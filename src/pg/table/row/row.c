/* A state page is locked before its group's page is let go, so VACUUM cannot unlink it in between. */
#include "postgres.h"

#include "access/xact.h"

#include "pg/table/mvcc/visibility.h"
#include "pg/table/page/directory.h"
#include "pg/table/page/states.h"
#include "pg/table/row/row.h"
#include "pg/table/segment/segment.h"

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
    row->state = states_get(states, offset);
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

bool row_find(Relation relation, RowNumber number, Row *row)
{
    Buffer group = group_lock(relation, row_group(number), BUFFER_LOCK_SHARE);
    if (!BufferIsValid(group))
        return false;
    row->number = number;
    Buffer states = states_lock(relation, page_body(group), number, BUFFER_LOCK_SHARE);
    bool found = resolve_row(page_body(group), states, row);
    if (BufferIsValid(states))
        UnlockReleaseBuffer(states);
    UnlockReleaseBuffer(group);
    return found && check_position(relation, row);
}

/* Returns the group's page, and sets the row's state page; or returns InvalidBuffer. */
static Buffer lock_for_change(Relation relation, Row *row)
{
    Buffer group = group_lock(relation, row_group(row->number), BUFFER_LOCK_SHARE);
    if (!BufferIsValid(group))
        return group;
    row->states = states_lock(relation, page_body(group), row->number, BUFFER_LOCK_EXCLUSIVE);
    if (BufferIsValid(row->states) && states_have_room(row->states))
        return group;

    if (BufferIsValid(row->states))
        UnlockReleaseBuffer(row->states);
    LockBuffer(group, BUFFER_LOCK_UNLOCK);
    header_raise_version(relation);
    LockBuffer(group, BUFFER_LOCK_EXCLUSIVE);
    row->states = states_lock_with_room(relation, group, row->number);
    return group;
}

bool row_open(Relation relation, RowNumber number, Row *row)
{
    Assert(no_page_is_locked());
    row->number = number;
    Buffer group = lock_for_change(relation, row);
    if (!BufferIsValid(group))
        return false;

    bool found = resolve_row(page_body(group), row->states, row);
    UnlockReleaseBuffer(group);
    if (found && check_position(relation, row))
        return true;
    row_close(relation, row, false);
    return false;
}

void row_close(Relation relation, Row *row, bool save)
{
    Assert(page_is_locked_exclusively(row->states));
    if (save)
        states_put(relation, row->states, &(StateChange){row_offset(row->number), row->state});
    UnlockReleaseBuffer(row->states);
    row->states = InvalidBuffer;
}

void row_kill(Relation relation, RowNumber number)
{
    Row row;
    if (!row_open(relation, number, &row))
        return;
    Assert(TransactionIdIsCurrentTransactionId(row.state.xmin));
    row.state.flags |= ROW_DEAD;
    row_close(relation, &row, true);
}
