/* What a row's state means to a snapshot, and to VACUUM. Nothing here writes to a page. */
#ifndef STRATA_PG_TABLE_MVCC_VISIBILITY_H
#define STRATA_PG_TABLE_MVCC_VISIBILITY_H

#include "access/multixact.h"
#include "utils/rel.h"
#include "utils/snapshot.h"

#include "pg/table/page/layout.h"

typedef enum XactOutcome {
    OUTCOME_MINE,
    OUTCOME_RUNNING,
    OUTCOME_COMMITTED,
    OUTCOME_ABORTED,
} XactOutcome;

typedef enum RowFate {
    FATE_LIVE,
    FATE_INSERTING,
    FATE_DELETING,
    FATE_RECENTLY_DEAD,
    FATE_DEAD,
} RowFate;

/*
 * Takes FrozenTransactionId too. A transaction that a crash ended counts as aborted. Only OUTCOME_RUNNING can
 * be out of date when this returns.
 */
XactOutcome xact_outcome(TransactionId xid);

/* For an xid that is less than 2^31 transactions old. */
FullTransactionId xact_widen(TransactionId xid);

/* The state that a segment's entry or a claim gives to its rows. */
static inline RowState state_inherited(TransactionId xmin, CommandId cmin)
{
    return xmin == FROZEN_SEGMENT ? (RowState){.xmin = FrozenTransactionId}
                                  : (RowState){.xmin = xmin, .cmin = cmin};
}

/* The xmin that decides visibility. A frozen row's own may have wrapped around, or left the commit log. */
static inline TransactionId state_xmin(const RowState *state)
{
    return state->frozen ? FrozenTransactionId : state->xmin;
}

/* If not, the row's segment may. */
static inline bool state_knows_inserter(const RowState *state)
{
    return state->xmin != FrozenTransactionId;
}

static inline void state_set_frozen_inserter(RowState *state, Inserter inserter)
{
    state->xmin = inserter.xid;
    state->cmin = inserter.cid;
    state->frozen = true;
}

static inline MultiXactStatus state_status(const RowState *state)
{
    return state->flags & ROW_STATUS_MASK;
}

/* The transaction that updated or deleted the row, whatever became of it; or InvalidTransactionId. */
TransactionId state_updater(const RowState *state);

/* The transactions that xmax names, palloc'd. Lockers that finished long ago may be left out. */
MultiXactMember *state_holders(const RowState *state, int *count);

/*
 * Makes a multixact if there are several, which logs WAL, so no edit may be open. The successor is kept only
 * if one of them is an updater.
 */
void state_set_holders(RowState *state, MultiXactMember *holders, int count);

/* Forgets every lock, update and delete. */
void state_clear_xmax(RowState *state);

/*
 * The state must have its xmin filled in. A dirty snapshot is told whom to wait for. Logical decoding's
 * snapshots raise an error.
 */
bool state_is_visible(const RowState *state, Snapshot snapshot);

/* Reports to SERIALIZABLE a write that the snapshot does not see. May raise serialization_failure. */
void state_check_conflict_out(const RowState *state, bool visible, Relation relation, Snapshot snapshot);

/* `horizon` is the oldest xid that any snapshot may take for running. */
RowFate state_fate(const RowState *state, TransactionId horizon);

/* Whether no snapshot can see the row, by this backend's cheap bounds. */
bool state_is_removable(const RowState *state, Relation relation);

#endif
