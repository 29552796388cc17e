/* Row locks. As in a heap, xmax names the holders, through a multixact when there are several. */
#ifndef STRATA_PG_TABLE_ROW_ROW_LOCK_H
#define STRATA_PG_TABLE_ROW_ROW_LOCK_H

#include "pg/table/mvcc/visibility.h"
#include "pg/table/row/row.h"

typedef struct RowRequest {
    Relation relation;
    RowNumber number;
    CommandId command;
    MultiXactStatus status; /* a lock, an update or a delete */
    LockWaitPolicy wait_policy;
    bool is_delete;
    bool is_later_version; /* reached through an update that the caller does not see */
    bool queued;           /* holds the tuple lock, which keeps waiters in order */

    /* Set when the request may be granted. */
    Row row;
    MultiXactMember *holders; /* those that still count; palloc'd */
    int holder_count;
} RowRequest;

/* Assigns the transaction an xid. No page may be locked. */
RowRequest row_request_start(Relation relation, RowNumber number, CommandId command, MultiXactStatus status);

/*
 * Waits until nothing conflicts. On TM_Ok the row is open, and the caller must call row_request_grant() and
 * row_close(), or just the latter. It may be called again. row_request_end() must follow in every case.
 */
TM_Result row_request_await(RowRequest *request, TM_FailureData *failure);

/*
 * Adds this transaction to the open row's holders, in the request's copy, for row_close() to store. Returns
 * whether the state changed.
 */
bool row_request_grant(RowRequest *request);

/* Gives up the place in the queue and frees the holders. The row is closed. An abort does this by itself. */
void row_request_end(RowRequest *request);

/*
 * Lets the holders that the request found also hold the row's new version, for key share. The request's own
 * row is closed, and the request has not ended.
 */
void row_request_pass_locks(const RowRequest *request, RowNumber successor);

/* Locks one version, and for key share the later ones too. */
TM_Result row_lock(Relation relation, RowNumber number, CommandId command, LockTupleMode mode,
                   LockWaitPolicy wait_policy, TM_FailureData *failure);

#endif
