/* Decides whether a lock, update or delete may go ahead, waits if it may not yet, and records it. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"

#include "pg/table/row/row_lock.h"

static const LockTupleMode mode_of_status[] = {
    [MultiXactStatusForKeyShare] = LockTupleKeyShare,
    [MultiXactStatusForShare] = LockTupleShare,
    [MultiXactStatusForNoKeyUpdate] = LockTupleNoKeyExclusive,
    [MultiXactStatusForUpdate] = LockTupleExclusive,
    [MultiXactStatusNoKeyUpdate] = LockTupleNoKeyExclusive,
    [MultiXactStatusUpdate] = LockTupleExclusive,
};

static const MultiXactStatus status_of_mode[] = {
    [LockTupleKeyShare] = MultiXactStatusForKeyShare,
    [LockTupleShare] = MultiXactStatusForShare,
    [LockTupleNoKeyExclusive] = MultiXactStatusForNoKeyUpdate,
    [LockTupleExclusive] = MultiXactStatusForUpdate,
};

static const LOCKMODE queue_mode[] = {
    [LockTupleKeyShare] = AccessShareLock,
    [LockTupleShare] = RowShareLock,
    [LockTupleNoKeyExclusive] = ExclusiveLock,
    [LockTupleExclusive] = AccessExclusiveLock,
};

typedef struct Blocker {
    TransactionId xid;
    bool already_holding; /* queueing behind those who wait for us would be a deadlock */
} Blocker;

static bool statuses_conflict(MultiXactStatus a, MultiXactStatus b)
{
    return DoLockModesConflict(queue_mode[mode_of_status[a]], queue_mode[mode_of_status[b]]);
}

static void read_holders(RowRequest *request)
{
    if (request->holders)
        pfree(request->holders);
    request->holders = state_holders(&request->row.state, &request->holder_count);
}

static TM_Result describe_change(const Row *row, TransactionId updater, TM_FailureData *failure)
{
    const RowState *state = &row->state;
    failure->xmax = updater;
    failure->cmax = InvalidCommandId;
    failure->ctid = row_tid(state->flags & ROW_HAS_SUCCESSOR ? state_successor(state) : row->number);
    if (state->flags & ROW_MOVED)
        ItemPointerSetMovedPartitions(&failure->ctid);
    return state->flags & (ROW_HAS_SUCCESSOR | ROW_MOVED) ? TM_Updated : TM_Deleted;
}

static TM_Result judge_insert(const RowRequest *request)
{
    const RowState *state = &request->row.state;
    XactOutcome insert = xact_outcome(state_xmin(state));
    if (request->is_later_version)
        return insert == OUTCOME_ABORTED ? TM_Invisible : TM_Ok;
    bool visible = insert == OUTCOME_COMMITTED || (insert == OUTCOME_MINE && state->cmin < request->command);
    return visible ? TM_Ok : TM_Invisible;
}

/* Drops the holders that no longer count. TM_BeingModified means that `blocker` must finish first. */
static TM_Result judge_holders(RowRequest *request, Blocker *blocker, TM_FailureData *failure)
{
    const RowState *state = &request->row.state;
    int kept = 0;
    for (int i = 0; i < request->holder_count; i++) {
        MultiXactMember holder = request->holders[i];
        XactOutcome outcome = xact_outcome(holder.xid);
        bool updates = ISUPDATE_from_mxstatus(holder.status);
        bool conflicts = statuses_conflict(holder.status, request->status);
        if (outcome == OUTCOME_ABORTED || (outcome == OUTCOME_COMMITTED && !updates))
            continue;
        if (outcome == OUTCOME_MINE && updates && !request->is_later_version) {
            describe_change(&request->row, holder.xid, failure);
            failure->cmax = state->cmax;
            return state->cmax >= request->command ? TM_SelfModified : TM_Invisible;
        }
        if (outcome == OUTCOME_COMMITTED && conflicts)
            return describe_change(&request->row, holder.xid, failure);
        if (outcome == OUTCOME_RUNNING && conflicts && !TransactionIdIsValid(blocker->xid))
            blocker->xid = holder.xid;
        blocker->already_holding |= outcome == OUTCOME_MINE;
        request->holders[kept++] = holder;
    }
    request->holder_count = kept;
    return TransactionIdIsValid(blocker->xid) ? TM_BeingModified : TM_Ok;
}

static XLTW_Oper operation_of(const RowRequest *request)
{
    if (request->is_later_version)
        return XLTW_LockUpdated;
    if (request->is_delete)
        return XLTW_Delete;
    return ISUPDATE_from_mxstatus(request->status) ? XLTW_Update : XLTW_Lock;
}

/* Returns false if the policy forbids the wait. */
static bool wait_for(RowRequest *request, Blocker blocker)
{
    Assert(no_page_is_locked());
    Relation relation = request->relation;
    ItemPointerData tid = row_tid(request->number);
    if (request->wait_policy != LockWaitBlock) {
        if (conditional_xact_wait(blocker.xid))
            return true;
        if (request->wait_policy == LockWaitError)
            ereport(
                ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
                errmsg("could not obtain lock on row in relation \"%s\"", RelationGetRelationName(relation)));
        return false;
    }
    if (!request->queued && !blocker.already_holding && !request->is_later_version) {
        LockTuple(relation, &tid, queue_mode[mode_of_status[request->status]]);
        request->queued = true;
    }
    XactLockTableWait(blocker.xid, relation, &tid, operation_of(request));
    return true;
}

TM_Result row_request_await(RowRequest *request, TM_FailureData *failure)
{
    for (;;) {
        CHECK_FOR_INTERRUPTS();
        if (!row_open(request->relation, request->number, &request->row))
            return TM_Invisible;
        Blocker blocker = {0};
        read_holders(request);
        TM_Result result = judge_insert(request);
        if (result == TM_Ok)
            result = judge_holders(request, &blocker, failure);
        if (result == TM_Ok)
            return result;
        row_close(request->relation, &request->row, false);
        if (result != TM_BeingModified)
            return result;
        if (!wait_for(request, blocker)) {
            describe_change(&request->row, blocker.xid, failure);
            return TM_WouldBlock;
        }
    }
}

/* An update under a stronger lock keeps that lock's strength. */
static MultiXactStatus combine_statuses(MultiXactStatus a, MultiXactStatus b)
{
    LockTupleMode mode = Max(mode_of_status[a], mode_of_status[b]);
    if (!ISUPDATE_from_mxstatus(a) && !ISUPDATE_from_mxstatus(b))
        return status_of_mode[mode];
    return mode == LockTupleExclusive ? MultiXactStatusUpdate : MultiXactStatusNoKeyUpdate;
}

static int add_holder(MultiXactMember *holders, int count, MultiXactMember added)
{
    for (int i = 0; i < count; i++) {
        if (holders[i].xid == added.xid) {
            holders[i].status = combine_statuses(holders[i].status, added.status);
            return count;
        }
    }
    holders[count] = added;
    return count + 1;
}

static bool holds_enough(const RowRequest *request)
{
    for (int i = 0; i < request->holder_count && !ISUPDATE_from_mxstatus(request->status); i++)
        if (mode_of_status[request->holders[i].status] >= mode_of_status[request->status] &&
            TransactionIdIsCurrentTransactionId(request->holders[i].xid))
            return true;
    return false;
}

bool row_request_grant(RowRequest *request)
{
    Assert(page_is_locked_exclusively(request->row.states));
    if (holds_enough(request))
        return false;
    MultiXactMember *holders = palloc((request->holder_count + 1) * sizeof *holders);
    memcpy(holders, request->holders, request->holder_count * sizeof *holders);
    int count = add_holder(holders, request->holder_count,
                           (MultiXactMember){GetCurrentTransactionId(), request->status});
    if (ISUPDATE_from_mxstatus(request->status)) {
        state_clear_xmax(&request->row.state);
        request->row.state.cmax = request->command;
    }
    state_set_holders(&request->row.state, holders, count);
    pfree(holders);
    return true;
}

void row_request_end(RowRequest *request)
{
    Assert(!BufferIsValid(request->row.states));
    ItemPointerData tid = row_tid(request->number);
    if (request->queued)
        UnlockTuple(request->relation, &tid, queue_mode[mode_of_status[request->status]]);
    if (request->holders)
        pfree(request->holders);
}

RowRequest row_request_start(Relation relation, RowNumber number, CommandId command, MultiXactStatus status)
{
    Assert(no_page_is_locked());
    /* Both must be settled before a page is locked, and before anyone can put us in a multixact. */
    GetCurrentTransactionId();
    MultiXactIdSetOldestMember();
    return (RowRequest){.relation = relation,
                        .number = number,
                        .command = command,
                        .status = status,
                        .wait_policy = LockWaitBlock};
}

void row_request_pass_locks(const RowRequest *request, RowNumber successor)
{
    RowRequest next = {.relation = request->relation};
    if (request->holder_count == 0 || !row_open(request->relation, successor, &next.row))
        return;
    read_holders(&next);
    int count = next.holder_count;
    MultiXactMember *holders = repalloc(next.holders, (count + request->holder_count) * sizeof *holders);
    for (int i = 0; i < request->holder_count; i++)
        count = add_holder(holders, count,
                           (MultiXactMember){request->holders[i].xid, MultiXactStatusForKeyShare});
    state_set_holders(&next.row.state, holders, count);
    row_close(request->relation, &next.row, true);
    pfree(holders);
}

static TM_Result lock_version(RowRequest *request, TM_FailureData *failure)
{
    TM_Result result = row_request_await(request, failure);
    if (result == TM_Ok)
        row_close(request->relation, &request->row, row_request_grant(request));
    row_request_end(request);
    return result;
}

/* A key-share lock passes an update that keeps the key, and so must hold the versions that follow too. */
static TM_Result lock_later_versions(const RowRequest *first, TM_FailureData *failure)
{
    for (RowState state = first->row.state; state.flags & ROW_HAS_SUCCESSOR;) {
        RowRequest request =
            row_request_start(first->relation, state_successor(&state), first->command, first->status);
        request.wait_policy = first->wait_policy;
        request.is_later_version = true;
        TM_Result result = lock_version(&request, failure);
        if (result == TM_Invisible)
            break;
        if (result != TM_Ok) {
            describe_change(&first->row, state_updater(&first->row.state), failure);
            return result;
        }
        state = request.row.state;
    }
    return TM_Ok;
}

TM_Result row_lock(Relation relation, RowNumber number, CommandId command, LockTupleMode mode,
                   LockWaitPolicy wait_policy, TM_FailureData *failure)
{
    RowRequest request = row_request_start(relation, number, command, status_of_mode[mode]);
    request.wait_policy = wait_policy;
    TM_Result result = lock_version(&request, failure);
    return result == TM_Ok ? lock_later_versions(&request, failure) : result;
}
