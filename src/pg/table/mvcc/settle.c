/* Rows are frozen as soon as every snapshot sees them, since only then can their states be given up. */
#include "postgres.h"

#include "access/xlog.h"

#include "pg/table/mvcc/settle.h"

static void note_settled(Settlement *settlement, TransactionId xid)
{
    if (TransactionIdFollows(xid, settlement->newest_settled))
        settlement->newest_settled = xid;
}

static void note_remaining(Settlement *settlement, TransactionId xid)
{
    if (TransactionIdPrecedes(xid, settlement->oldest_xid))
        settlement->oldest_xid = xid;
}

static bool still_counts(MultiXactMember holder)
{
    XactOutcome outcome = xact_outcome(holder.xid);
    return outcome != OUTCOME_ABORTED &&
           (outcome != OUTCOME_COMMITTED || ISUPDATE_from_mxstatus(holder.status));
}

/* A multixact is kept only while two of its members count. */
static void settle_holders(RowState *state, Settlement *settlement)
{
    int count, counting = 0;
    MultiXactMember *holders = state_holders(state, &count), last = {0};
    for (int i = 0; i < count; i++) {
        if (still_counts(holders[i])) {
            last = holders[i];
            counting++;
        }
    }
    if (counting > 1) {
        for (int i = 0; i < count; i++)
            note_remaining(settlement, holders[i].xid);
        if (MultiXactIdPrecedes(state->xmax, settlement->oldest_multi))
            settlement->oldest_multi = state->xmax;
    } else {
        state_set_holders(state, &last, counting);
        if (counting == 1)
            note_remaining(settlement, last.xid);
    }
    pfree(holders);
}

static void mark_dead(RowState *state, Settlement *settlement)
{
    TransactionId updater = state->flags & ROW_DEAD ? InvalidTransactionId : state_updater(state);
    if (TransactionIdIsValid(updater) && xact_outcome(updater) == OUTCOME_COMMITTED) {
        note_settled(settlement, updater);
        /* Index scans will take the row for gone, and note so without WAL. */
        XLogFlush(TransactionIdGetCommitLSN(updater));
    }
    *state = (RowState){.xmin = FrozenTransactionId, .flags = ROW_DEAD};
}

RowFate state_settle(RowState *state, Settlement *settlement)
{
    RowFate fate = state_fate(state, settlement->horizon);
    if (fate == FATE_DEAD) {
        mark_dead(state, settlement);
        return fate;
    }
    if (TransactionIdIsNormal(state_xmin(state)) && TransactionIdPrecedes(state->xmin, settlement->horizon)) {
        note_settled(settlement, state->xmin);
        state->frozen = true;
    }
    if (TransactionIdIsValid(state->xmax))
        settle_holders(state, settlement);
    return fate;
}
