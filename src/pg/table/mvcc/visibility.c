/* The rules of multiversion visibility, for row states. */
#include "postgres.h"

#include "access/subtrans.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/predicate.h"
#include "storage/procarray.h"
#include "utils/snapmgr.h"

#include "pg/table/mvcc/visibility.h"

XactOutcome xact_outcome(TransactionId xid)
{
    Assert(TransactionIdIsValid(xid));
    if (xid == FrozenTransactionId)
        return OUTCOME_COMMITTED;
    if (TransactionIdIsCurrentTransactionId(xid))
        return OUTCOME_MINE;
    /* In this order: a transaction marks its commit before it stops running. */
    if (TransactionIdIsInProgress(xid))
        return OUTCOME_RUNNING;
    return TransactionIdDidCommit(xid) ? OUTCOME_COMMITTED : OUTCOME_ABORTED;
}

FullTransactionId xact_widen(TransactionId xid)
{
    Assert(TransactionIdIsNormal(xid));
    FullTransactionId next = ReadNextFullTransactionId();
    return FullTransactionIdFromU64(U64FromFullTransactionId(next) +
                                    (int32)(xid - XidFromFullTransactionId(next)));
}

MultiXactMember *state_holders(const RowState *state, int *count)
{
    MultiXactMember *holders;
    bool is_multi = state->flags & ROW_XMAX_IS_MULTI;
    if (is_multi) {
        *count =
            GetMultiXactIdMembers(state->xmax, &holders, false, !ISUPDATE_from_mxstatus(state_status(state)));
        if (*count > 0)
            return holders;
    }
    holders = palloc(sizeof *holders);
    *holders = (MultiXactMember){state->xmax, state_status(state)};
    *count = !is_multi && TransactionIdIsValid(state->xmax);
    return holders;
}

void state_set_holders(RowState *state, MultiXactMember *holders, int count)
{
    Assert(CritSectionCount == 0);
    MultiXactStatus strongest = MultiXactStatusForKeyShare;
    for (int i = 0; i < count; i++)
        strongest = Max(strongest, holders[i].status);
    if (!ISUPDATE_from_mxstatus(strongest))
        state_clear_xmax(state);
    if (count == 0)
        return;
    state->xmax = count == 1 ? holders[0].xid : MultiXactIdCreateFromMembers(count, holders);
    state->flags &= ~(ROW_STATUS_MASK | ROW_XMAX_IS_MULTI);
    state->flags |= strongest | (count > 1 ? ROW_XMAX_IS_MULTI : 0);
}

TransactionId state_updater(const RowState *state)
{
    if (!TransactionIdIsValid(state->xmax) || !ISUPDATE_from_mxstatus(state_status(state)))
        return InvalidTransactionId;
    if (!(state->flags & ROW_XMAX_IS_MULTI))
        return state->xmax;

    int count;
    TransactionId updater = InvalidTransactionId;
    MultiXactMember *holders = state_holders(state, &count);
    for (int i = 0; i < count; i++)
        if (ISUPDATE_from_mxstatus(holders[i].status))
            updater = holders[i].xid;
    pfree(holders);
    return updater;
}

void state_clear_xmax(RowState *state)
{
    state->xmax = InvalidTransactionId;
    state->flags &= ~(ROW_STATUS_MASK | ROW_XMAX_IS_MULTI | ROW_HAS_SUCCESSOR | ROW_MOVED);
}

static bool snapshot_sees(Snapshot snapshot, TransactionId xid, CommandId cid)
{
    if (!TransactionIdIsNormal(xid))
        return xid == FrozenTransactionId;
    if (TransactionIdIsCurrentTransactionId(xid))
        return cid < snapshot->curcid;
    return !XidInMVCCSnapshot(xid, snapshot) && TransactionIdDidCommit(xid);
}

static bool has_taken_effect(XactOutcome outcome)
{
    return outcome == OUTCOME_MINE || outcome == OUTCOME_COMMITTED;
}

static XactOutcome updater_outcome(TransactionId updater)
{
    return TransactionIdIsValid(updater) ? xact_outcome(updater) : OUTCOME_ABORTED;
}

static bool is_visible_to_dirty(const RowState *state, Snapshot snapshot)
{
    snapshot->xmin = snapshot->xmax = InvalidTransactionId;
    snapshot->speculativeToken = 0;
    XactOutcome insert = xact_outcome(state_xmin(state));
    if (insert == OUTCOME_RUNNING) {
        snapshot->xmin = state->xmin;
        snapshot->speculativeToken = state->flags & ROW_SPECULATIVE ? state->successor_low : 0;
        return true;
    }
    if (insert == OUTCOME_ABORTED)
        return false;
    TransactionId updater = state_updater(state);
    XactOutcome update = updater_outcome(updater);
    if (update == OUTCOME_RUNNING)
        snapshot->xmax = updater;
    return !has_taken_effect(update);
}

static bool is_removable(const RowState *state, GlobalVisState *bounds)
{
    if (state->flags & ROW_DEAD || xact_outcome(state_xmin(state)) == OUTCOME_ABORTED)
        return true;
    TransactionId updater = state_updater(state);
    return updater_outcome(updater) == OUTCOME_COMMITTED && GlobalVisTestIsRemovableXid(bounds, updater);
}

bool state_is_removable(const RowState *state, Relation relation)
{
    return is_removable(state, GlobalVisTestFor(relation));
}

bool state_is_visible(const RowState *state, Snapshot snapshot)
{
    if (state->flags & ROW_DEAD)
        return false;
    switch (snapshot->snapshot_type) {
    case SNAPSHOT_MVCC:
        return snapshot_sees(snapshot, state_xmin(state), state->cmin) &&
               !snapshot_sees(snapshot, state_updater(state), state->cmax);
    case SNAPSHOT_SELF:
        return has_taken_effect(xact_outcome(state_xmin(state))) &&
               !has_taken_effect(updater_outcome(state_updater(state)));
    case SNAPSHOT_DIRTY:
        return is_visible_to_dirty(state, snapshot);
    case SNAPSHOT_NON_VACUUMABLE:
        return !is_removable(state, snapshot->vistest);
    case SNAPSHOT_ANY:
        return true;
    default:
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("strata tables cannot be read during logical decoding"));
    }
}

/*
 * What becomes of a relocated row happens under another TID, where neither this reader nor its lock on the
 * row would meet it. A lock on the table covers a move that has yet to commit.
 */
static void guard_relocated_row(TransactionId mover, Relation relation, Snapshot snapshot)
{
    PredicateLockRelation(relation, snapshot);
    if (xact_outcome(mover) == OUTCOME_COMMITTED)
        ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                errmsg("could not serialize access due to concurrent reorganization of table \"%s\"",
                       RelationGetRelationName(relation)),
                errhint("The transaction might succeed if retried."));
}

void state_check_conflict_out(const RowState *state, bool visible, Relation relation, Snapshot snapshot)
{
    if (state->flags & ROW_DEAD || !CheckForSerializableConflictOutNeeded(relation, snapshot))
        return;
    TransactionId writer = visible ? state_updater(state) : state_xmin(state);
    if (!TransactionIdIsNormal(writer) || !XidInMVCCSnapshot(writer, snapshot))
        return;
    if (visible && state->cmax == RELOCATING_COMMAND) {
        guard_relocated_row(writer, relation, snapshot);
        return;
    }
    XactOutcome outcome = xact_outcome(writer);
    if (outcome == OUTCOME_RUNNING || outcome == OUTCOME_COMMITTED)
        CheckForSerializableConflictOut(relation, SubTransGetTopmostTransaction(writer), snapshot);
}

RowFate state_fate(const RowState *state, TransactionId horizon)
{
    XactOutcome insert = state->flags & ROW_DEAD ? OUTCOME_ABORTED : xact_outcome(state_xmin(state));
    if (insert == OUTCOME_ABORTED)
        return FATE_DEAD;
    if (insert == OUTCOME_RUNNING)
        return FATE_INSERTING;
    TransactionId updater = state_updater(state);
    switch (updater_outcome(updater)) {
    case OUTCOME_ABORTED:
        return insert == OUTCOME_MINE ? FATE_INSERTING : FATE_LIVE;
    case OUTCOME_COMMITTED:
        return TransactionIdPrecedes(updater, horizon) ? FATE_DEAD : FATE_RECENTLY_DEAD;
    default:
        return FATE_DELETING;
    }
}
