/* Takes finished transactions out of row states, for VACUUM and CLUSTER. */
#ifndef STRATA_PG_TABLE_MVCC_SETTLE_H
#define STRATA_PG_TABLE_MVCC_SETTLE_H

#include "pg/table/mvcc/visibility.h"

typedef struct Settlement {
    TransactionId horizon;        /* no snapshot takes an earlier transaction for running */
    TransactionId newest_settled; /* the newest commit that was forgotten */
    TransactionId oldest_xid;     /* lowered to those that remain */
    MultiXactId oldest_multi;
} Settlement;

/*
 * Marks the row dead, or freezes its insert and drops finished lockers. Returns the row's fate. `state` is a
 * copy: before storing it, the caller must make standbys give up the snapshots that do not see
 * newest_settled.
 */
RowFate state_settle(RowState *state, Settlement *settlement);

/* Whether the state tells no more than that the row is there for everyone. */
static inline bool state_is_frozen(const RowState *state)
{
    return state_xmin(state) == FrozenTransactionId && !TransactionIdIsValid(state->xmax) &&
           !(state->flags & ROW_DEAD);
}

#endif
