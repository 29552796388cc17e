/* A block's states cannot change between being read and written: its group stays locked exclusively. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"

#include "pg/table/mvcc/visibility.h"
#include "pg/table/page/directory.h"
#include "pg/table/page/states.h"
#include "pg/table/row/row_batch.h"
#include "pg/table/row/row_lock.h"

/* The rows of a batch that lie in one block. */
typedef struct BlockRows {
    Buffer group;
    uint32 number;
    uint32 count;
    StateChange changes[BLOCK_ROWS]; /* their present states, with xmin filled in if they are stored */
} BlockRows;

static void lock_block(const RowBatch *batch, uint32 first, BlockRows *block)
{
    CHECK_FOR_INTERRUPTS();
    RowNumber row = batch->rows[first];
    block->number = row_group(row);
    block->group = group_lock(batch->relation, block->number, BUFFER_LOCK_EXCLUSIVE);
    if (!BufferIsValid(block->group))
        elog(ERROR, "a visible row of \"%s\" has no group", RelationGetRelationName(batch->relation));

    RowState states[BLOCK_ROWS];
    const GroupPage *page = page_body(block->group);
    Buffer buffer = states_lock(batch->relation, page, row, BUFFER_LOCK_SHARE);
    states_get_block(buffer, row_offset(row) / BLOCK_ROWS, states);
    if (BufferIsValid(buffer))
        UnlockReleaseBuffer(buffer);

    const SegmentEntry *segment = NULL;
    RowState inherited = {0};
    block->count = 0;
    for (uint32 i = first; i < batch->count && batch->rows[i] / BLOCK_ROWS == row / BLOCK_ROWS; i++) {
        Assert(i == first || batch->rows[i] > batch->rows[i - 1]);
        uint32 offset = row_offset(batch->rows[i]);
        const RowState *own = &states[offset % BLOCK_ROWS];
        if (!segment || offset - segment->first >= segment->span) {
            segment = group_segment_at(page, offset);
            inherited = segment ? state_inherited(segment->xmin, segment->cmin) : (RowState){0};
        }
        StateChange *change = &block->changes[block->count++];
        change->offset = offset;
        change->state = *(TransactionIdIsValid(own->xmin) ? own : &inherited);
    }
}

static void store_block(const RowBatch *batch, const BlockRows *block, uint32 count)
{
    if (count > 0)
        states_write(batch->relation, block->group, block->number, block->changes, (int)count);
    UnlockReleaseBuffer(block->group);
}

/* `*finished` remembers a transaction that holds nothing, whatever it did. */
static bool is_free(const RowState *state, TransactionId *finished)
{
    if (!TransactionIdIsValid(state->xmin) || state->flags & ROW_DEAD)
        return false;
    if (!TransactionIdIsValid(state->xmax))
        return true;
    if (state->flags & ROW_XMAX_IS_MULTI)
        return false;
    XactOutcome outcome = state->xmax == *finished ? OUTCOME_ABORTED : xact_outcome(state->xmax);
    *finished = outcome == OUTCOME_ABORTED ? state->xmax : *finished;
    return outcome == OUTCOME_ABORTED ||
           (outcome == OUTCOME_COMMITTED && !ISUPDATE_from_mxstatus(state_status(state)));
}

uint32 row_batch_mark(const RowBatch *batch)
{
    Assert(no_page_is_locked() && ISUPDATE_from_mxstatus(batch->status));
    TransactionId xid = GetCurrentTransactionId(), finished = InvalidTransactionId;
    MultiXactIdSetOldestMember();
    header_raise_version(batch->relation);
    header_note_writer(batch->relation, GetTopFullTransactionId());

    BlockRows block;
    for (uint32 done = 0; done < batch->count; done += block.count) {
        uint32 marked = 0;
        lock_block(batch, done, &block);
        for (; marked < block.count && is_free(&block.changes[marked].state, &finished); marked++) {
            RowState *state = &block.changes[marked].state;
            state_clear_xmax(state);
            state->xmax = xid;
            state->cmax = batch->command;
            state->flags |= batch->status;
            if (batch->successors)
                state_set_successor(state, batch->successors[done + marked]);
        }
        store_block(batch, &block, marked);
        if (marked < block.count)
            return done + marked;
    }
    return batch->count;
}

static void pass_locks(Relation relation, const RowState *state)
{
    int count;
    RowRequest request = {.relation = relation, .holders = state_holders(state, &count)};
    for (int i = 0; i < count; i++)
        if (!ISUPDATE_from_mxstatus(request.holders[i].status))
            request.holders[request.holder_count++] = request.holders[i];
    row_request_pass_locks(&request, state_successor(state));
    pfree(request.holders);
}

void row_batch_link(const RowBatch *batch)
{
    Assert(no_page_is_locked());
    BlockRows block;
    for (uint32 done = 0; done < batch->count; done += block.count) {
        lock_block(batch, done, &block);
        for (uint32 i = 0; i < block.count; i++)
            state_set_successor(&block.changes[i].state, batch->successors[done + i]);
        store_block(batch, &block, block.count);
        for (uint32 i = 0; i < block.count; i++)
            if (block.changes[i].state.flags & ROW_XMAX_IS_MULTI)
                pass_locks(batch->relation, &block.changes[i].state);
    }
}
