/*
 * INSERT, UPDATE, DELETE and row locks. Each write checks for SERIALIZABLE's conflicts after it has changed
 * the page, so that a reader either sees the change or has left a lock to be found.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "pg/table/page/access_method.h"
#include "pg/table/page/directory.h"
#include "pg/table/row/row_lock.h"
#include "pg/table/row/slot.h"
#include "pg/table/row/slot_compare.h"
#include "pg/table/scan/fetch.h"
#include "pg/table/segment/loader.h"
#include "pg/table/write/change_log.h"
#include "pg/table/write/conversion_progress.h"
#include "pg/table/write/kept_values.h"
#include "pg/table/write/modify.h"
#include "pg/table/write/old_row.h"
#include "pg/table/write/sealer_call.h"
#include "pg/table/write/writing_statement.h"

/* Single rows are added to the row estimate this many at a time, to spare the metapage. */
#define ESTIMATE_STEP 32

/* Leaves room for the values of fixed length. */
#define MAX_ROW_BYTES (MaxAllocSize - ((Size)1 << 20))

/* Any row must fit a tuple, as it does in the tail and in CLUSTER's sort. */
static void refuse_if_too_long(TupleTableSlot *slot)
{
    Size size = 0;
    slot_getallattrs(slot);
    for (int i = 0; i < slot->tts_nvalid; i++) {
        if (slot->tts_isnull[i] || TupleDescAttr(slot->tts_tupleDescriptor, i)->attlen != -1)
            continue;
        const char *value = DatumGetPointer(slot->tts_values[i]);
        size += VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value)
                    ? toast_raw_datum_size(slot->tts_values[i])
                    : VARSIZE_ANY(value);
    }
    if (size > MAX_ROW_BYTES)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("a row of a strata table cannot exceed 1 GB"));
}

static void check_conflict_in(Relation relation, ItemPointer tid)
{
    CheckForSerializableConflictIn(relation, tid, tid ? ItemPointerGetBlockNumber(tid) : InvalidBlockNumber);
}

static RowOrigin origin_of(CommandId command, int options)
{
    TransactionId xid = GetCurrentTransactionId();
    return (RowOrigin){.xmin = options & TABLE_INSERT_FROZEN ? FrozenTransactionId : xid, .cmin = command};
}

static void note_insert(Relation relation, TupleTableSlot *slot, RowNumber number, bool in_tail)
{
    slot_set_row_number(slot, relation, number);
    if (number == NO_ROW)
        ItemPointerSetInvalid(&slot->tts_tid);
    if (in_tail && number % ESTIMATE_STEP == ESTIMATE_STEP - 1)
        header_add_rows(relation, ESTIMATE_STEP);
    if (number != NO_ROW)
        sealer_note_new_row(relation, number);
}

static bool needs_tids(Relation relation)
{
    return relation->rd_rel->relhasindex ||
           (relation->trigdesc && relation->trigdesc->trig_insert_after_row) ||
           writing_statement_returns_rows();
}

static void insert_rows(Relation relation, TupleTableSlot **slots, int count, CommandId command, int options,
                        struct BulkInsertStateData *bulk)
{
    /* A deferred foreign key's trigger must be able to tell that this transaction made the row. */
    RowOrigin origin = origin_of(command, relation->trigdesc ? options & ~TABLE_INSERT_FROZEN : options);
    LoadHints hints = {.bulk = bulk != NULL, .may_sort = !needs_tids(relation)};
    for (int i = 0; i < count; i++) {
        bool in_tail;
        refuse_if_too_long(slots[i]);
        RowNumber number = loader_insert(relation, slots[i], origin, hints, &in_tail);
        note_insert(relation, slots[i], number, in_tail);
    }
    check_conflict_in(relation, NULL);
    if (change_log_is_wanted(relation) && !(options & TABLE_INSERT_NO_LOGICAL))
        change_log_inserts(relation, slots, count);
    pgstat_count_heap_insert(relation, count);
    conversion_progress_add(relation, count);
}

void modify_note_segment(Relation relation, uint32 group, const SegmentEntry *entry)
{
    check_conflict_in(relation, NULL);
    if (change_log_is_wanted(relation))
        change_log_segment(relation, group, entry);
    pgstat_count_heap_insert(relation, entry->rows);
    conversion_progress_add(relation, (int)entry->rows);
    sealer_note_changes(relation, entry->rows);
}

SegmentEntry modify_insert_segment(Relation relation, const EncodedSegment *segment, CommandId command,
                                   int options, uint32 *group)
{
    Assert(relation_is_strata(relation));
    Assert(CheckRelationLockedByMe(relation, RowExclusiveLock, true));
    SegmentEntry entry = segment_import(relation, segment, origin_of(command, options), group);
    modify_note_segment(relation, *group, &entry);
    return entry;
}

static void insert_row(Relation relation, TupleTableSlot *slot, CommandId command, int options,
                       struct BulkInsertStateData *bulk)
{
    insert_rows(relation, &slot, 1, command, options, bulk);
}

/* COPY calls this whenever it turns from a partition, which is no reason to write a small segment. */
static void finish_bulk_insert(Relation relation, int options)
{
    if (!relation->rd_rel->relispartition)
        loader_flush(relation);
    conversion_progress_end(relation);
}

static void insert_speculative(Relation relation, TupleTableSlot *slot, CommandId command, int options,
                               struct BulkInsertStateData *bulk, uint32 token)
{
    RowOrigin origin = origin_of(command, options);
    origin.speculative_token = token;
    header_note_writer(relation, GetTopFullTransactionId());
    refuse_if_too_long(slot);
    slot_getallattrs(slot);
    RowNumber number =
        tail_insert(relation, slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull, origin);
    note_insert(relation, slot, number, true);
    check_conflict_in(relation, NULL);
    pgstat_count_heap_insert(relation, 1);
}

static void complete_speculative(Relation relation, TupleTableSlot *slot, uint32 token, bool succeeded)
{
    Row row;
    if (!row_open(relation, tid_row(&slot->tts_tid), &row))
        elog(ERROR, "a speculative row of \"%s\" is missing", RelationGetRelationName(relation));
    row.state.flags = (row.state.flags & ~ROW_SPECULATIVE) | (succeeded ? 0 : ROW_DEAD);
    row_close(relation, &row, true);
    if (!succeeded)
        pgstat_count_heap_delete(relation);
    else if (change_log_is_wanted(relation))
        change_log_inserts(relation, &slot, 1);
}

static RowRequest start_change(Relation relation, ItemPointer tid, CommandId command, MultiXactStatus status,
                               bool wait)
{
    RowRequest request = row_request_start(relation, tid_row(tid), command, status);
    sealer_note_changes(relation, 1);
    request.wait_policy = wait ? LockWaitBlock : LockWaitSkip;
    header_note_writer(relation, GetTopFullTransactionId());
    return request;
}

static TM_Result await_change(RowRequest *request, Snapshot crosscheck, TM_FailureData *failure)
{
    TM_Result result = row_request_await(request, failure);
    if (result == TM_Invisible)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("attempted to %s invisible tuple", request->is_delete ? "delete" : "update"));
    if (result == TM_Ok && crosscheck && !state_is_visible(&request->row.state, crosscheck)) {
        row_close(request->relation, &request->row, false);
        *failure = (TM_FailureData){.ctid = row_tid(request->number), .cmax = InvalidCommandId};
        return TM_Updated;
    }
    return result == TM_WouldBlock ? TM_BeingModified : result;
}

static void note_delete(Relation relation, ItemPointer tid, CommandId command)
{
    if (IsolationIsSerializable())
        check_conflict_in(relation, tid);
    if (change_log_is_wanted(relation))
        change_log_delete(relation, old_row_fetch(relation, tid, command));
    pgstat_count_heap_delete(relation);
}

MarkedRows *modify_mark_rows(Relation relation, const RowNumber *rows, uint32 *count, CommandId command,
                             bool deletes)
{
    MultiXactStatus status = deletes ? MultiXactStatusUpdate : MultiXactStatusNoKeyUpdate;
    MarkedRows *marked = marked_rows_begin(&(RowBatch){relation, command, status, rows, NULL, *count}, count);
    sealer_note_changes(relation, *count);
    return marked;
}

uint32 modify_delete_rows(Relation relation, const RowNumber *rows, uint32 count, CommandId command)
{
    MarkedRows *marked = modify_mark_rows(relation, rows, &count, command, true);
    for (uint32 i = 0; i < count; i++) {
        CHECK_FOR_INTERRUPTS();
        ItemPointerData tid = row_tid(rows[i]);
        note_delete(relation, &tid, command);
        marked_row_changed(NO_ROW);
    }
    marked_rows_end(marked);
    return count;
}

static TM_Result delete_row(Relation relation, ItemPointer tid, CommandId command, Snapshot snapshot,
                            Snapshot crosscheck, bool wait, TM_FailureData *failure, bool changing_partition)
{
    if (marked_row_is_next(relation, tid)) {
        Assert(!changing_partition);
        note_delete(relation, tid, command);
        marked_row_changed(NO_ROW);
        return TM_Ok;
    }

    RowRequest request = start_change(relation, tid, command, MultiXactStatusUpdate, wait);
    request.is_delete = true;
    TM_Result result = await_change(&request, crosscheck, failure);
    if (result == TM_Ok) {
        row_request_grant(&request);
        request.row.state.flags |= changing_partition ? ROW_MOVED : 0;
        row_close(relation, &request.row, true);
        note_delete(relation, tid, command);
    }
    row_request_end(&request);
    return result;
}

/* Whether the update changes a column that a foreign key could refer to. */
static bool changes_key(Relation relation, ItemPointer tid, TupleTableSlot *updated)
{
    Bitmapset *keys = RelationGetIndexAttrBitmap(relation, INDEX_ATTR_BITMAP_KEY);
    if (bms_is_empty(keys))
        return false;
    TupleTableSlot *old = table_slot_create(relation, NULL);
    bool changed =
        !fetch_row(relation, tid, SnapshotAny, old, NULL) || !slots_agree_on_all(old, updated, keys);
    ExecDropSingleTupleTableSlot(old);
    bms_free(keys);
    return changed;
}

static RowNumber insert_version(Relation relation, RowNumber old, TupleTableSlot *slot, CommandId command)
{
    bool in_tail;
    ItemPointerData tid = row_tid(old);
    refuse_if_too_long(slot);
    TupleTableSlot *stored = kept_values_link(relation, &tid, slot);
    RowNumber number = loader_insert(relation, stored, origin_of(command, 0), (LoadHints){0}, &in_tail);
    sealer_note_new_row(relation, number);
    if (stored != slot)
        ExecDropSingleTupleTableSlot(stored);
    return number;
}

/* No page stays locked while the new version is written, so the old one is judged again afterwards. */
static TM_Result replace_row(RowRequest *request, TupleTableSlot *slot, TM_FailureData *failure)
{
    Relation relation = request->relation;
    RowNumber successor = insert_version(relation, request->number, slot, request->command);
    TM_Result result = await_change(request, InvalidSnapshot, failure);
    if (result != TM_Ok) {
        row_kill(relation, successor);
        return result;
    }
    row_request_grant(request);
    state_set_successor(&request->row.state, successor);
    row_close(relation, &request->row, true);
    row_request_pass_locks(request, successor);
    slot_set_row_number(slot, relation, successor);
    return TM_Ok;
}

static TM_Result lock_and_replace_row(Relation relation, ItemPointer old, TupleTableSlot *slot,
                                      CommandId command, Snapshot crosscheck, bool wait,
                                      TM_FailureData *failure, LockTupleMode *lock_mode)
{
    bool key_changes = changes_key(relation, old, slot);
    *lock_mode = key_changes ? LockTupleExclusive : LockTupleNoKeyExclusive;

    RowRequest request = start_change(relation, old, command,
                                      key_changes ? MultiXactStatusUpdate : MultiXactStatusNoKeyUpdate, wait);
    TM_Result result = await_change(&request, crosscheck, failure);
    if (result == TM_Ok) {
        row_close(relation, &request.row, false);
        result = replace_row(&request, slot, failure);
    }
    row_request_end(&request);
    return result;
}

static TM_Result update_row(Relation relation, ItemPointer tid, TupleTableSlot *slot, CommandId command,
                            Snapshot snapshot, Snapshot crosscheck, bool wait, TM_FailureData *failure,
                            LockTupleMode *lock_mode, IndexUpdates *index_updates)
{
    ItemPointerData old = *tid;
    bool marked = marked_row_is_next(relation, &old);
    TM_Result result = TM_Ok;
    *lock_mode = LockTupleNoKeyExclusive;
    if (marked)
        slot_set_row_number(slot, relation, insert_version(relation, tid_row(&old), slot, command));
    else
        result = lock_and_replace_row(relation, &old, slot, command, crosscheck, wait, failure, lock_mode);

    if (result == TM_Ok) {
        check_conflict_in(relation, &old);
        if (change_log_is_wanted(relation))
            change_log_update(relation, old_row_fetch(relation, &old, command), slot);
        count_update(relation);
    }
    if (marked)
        marked_row_changed(tid_row(&slot->tts_tid));
    *index_updates = result == TM_Ok ? UPDATE_ALL_INDEXES : UPDATE_NO_INDEXES;
    return result;
}

/* Follows the updates that have taken effect. TM_SelfModified means that this command or a later one made the
 * last. */
static TM_Result find_last_version(Relation relation, ItemPointer tid, CommandId command,
                                   TM_FailureData *failure)
{
    Row row;
    bool moved = ItemPointerIndicatesMovedPartitions(tid);
    while (!moved) {
        CHECK_FOR_INTERRUPTS();
        if (!row_find(relation, tid_row(tid), &row))
            return TM_Deleted;
        if (state_is_visible(&row.state, SnapshotSelf))
            break;
        moved = row.state.flags & ROW_MOVED;
        if (!moved && !(row.state.flags & ROW_HAS_SUCCESSOR))
            return TM_Deleted;
        *tid = row_tid(state_successor(&row.state));
    }
    if (moved)
        ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                errmsg("tuple to be locked was already moved to another partition due to concurrent update"));
    if (!TransactionIdIsCurrentTransactionId(row.state.xmin) || row.state.cmin < command)
        return TM_Ok;
    failure->xmax = row.state.xmin;
    failure->cmax = row.state.cmin;
    return TM_SelfModified;
}

static TM_Result lock_row(Relation relation, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot,
                          CommandId command, LockTupleMode mode, LockWaitPolicy wait_policy, uint8 flags,
                          TM_FailureData *failure)
{
    sealer_note_changes(relation, 1);
    failure->traversed = false;
    TM_Result result = row_lock(relation, tid_row(tid), command, mode, wait_policy, failure);
    while (result == TM_Updated && flags & TUPLE_LOCK_FLAG_FIND_LAST_VERSION) {
        *tid = failure->ctid;
        failure->traversed = true;
        result = find_last_version(relation, tid, command, failure);
        if (result != TM_Ok)
            return result;
        result = row_lock(relation, tid_row(tid), command, mode, wait_policy, failure);
    }
    fetch_row(relation, tid, SnapshotAny, slot, NULL);
    return result;
}

void modify_add_callbacks(TableAmRoutine *routine)
{
    routine->tuple_insert = insert_row;
    routine->multi_insert = insert_rows;
    routine->finish_bulk_insert = finish_bulk_insert;
    routine->tuple_insert_speculative = insert_speculative;
    routine->tuple_complete_speculative = complete_speculative;
    routine->tuple_delete = delete_row;
    routine->tuple_update = update_row;
    routine->tuple_lock = lock_row;
}
