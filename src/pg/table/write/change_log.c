/* Decides what each record carries: the new row, and as much of the old one as the replica identity asks. */
#include "postgres.h"

#include "catalog/pg_publication.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/table/page/page.h"
#include "pg/table/row/slot.h"
#include "pg/table/row/slot_compare.h"
#include "pg/table/write/change_log.h"
#include "pg/table/write/change_record.h"
#include "pg/table/write/change_toast.h"
#include "pg/table/write/writing_statement.h"

/* Switches to a new context, and returns the caller's for leave_scratch(). */
static MemoryContext enter_scratch(void)
{
    return MemoryContextSwitchTo(
        AllocSetContextCreate(CurrentMemoryContext, "strata change", ALLOCSET_DEFAULT_SIZES));
}

static void leave_scratch(MemoryContext caller)
{
    MemoryContextDelete(MemoryContextSwitchTo(caller));
}

/* Has NULL in dropped columns, and in those outside `key` unless that is empty. */
static HeapTuple form_tuple(Relation relation, TupleTableSlot *slot, const Bitmapset *key)
{
    Assert(change_log_is_wanted(relation) && no_page_is_locked());
    TupleDesc descriptor = RelationGetDescr(relation);
    bool nulls[MaxHeapAttributeNumber];
    Assert(slot->tts_tupleDescriptor->natts == descriptor->natts);
    for (int i = 0; i < descriptor->natts; i++)
        nulls[i] =
            (key ? !bms_is_member(column_member(i), key) : TupleDescAttr(descriptor, i)->attisdropped) ||
            slot_attisnull(slot, i + 1);
    return heap_form_tuple(descriptor, slot->tts_values, nulls);
}

static void log_insert(Relation relation, TupleTableSlot *slot, InsertBatch *batch)
{
    MemoryContext caller = enter_scratch();
    slot_getallattrs(slot);
    HeapTuple tuple = form_tuple(relation, slot, NULL);
    if (change_toast_is_needed(tuple)) {
        if (batch)
            insert_batch_flush(batch);
        change_record_insert(relation, change_toast(relation, tuple, NULL, NULL));
    } else if (batch) {
        insert_batch_add(batch, tuple);
    } else {
        change_record_insert(relation, tuple);
    }
    leave_scratch(caller);
}

void change_log_inserts(Relation relation, TupleTableSlot **slots, int count)
{
    if (count == 1) {
        log_insert(relation, slots[0], NULL);
        return;
    }
    InsertBatch batch = insert_batch_start(relation);
    for (int i = 0; i < count; i++)
        log_insert(relation, slots[i], &batch);
    insert_batch_end(&batch);
}

void change_log_segment(Relation relation, uint32 group, const SegmentEntry *segment)
{
    Assert(segment->rows == segment->span);
    InsertBatch batch = insert_batch_start(relation);
    TupleTableSlot *slot = MakeSingleTupleTableSlot(RelationGetDescr(relation), &row_slot_ops);
    for (uint32 i = 0; i < segment->rows; i++) {
        CHECK_FOR_INTERRUPTS();
        slot_store_segment_row(slot, relation, row_number(group, segment->first + i), segment, i,
                               (ReadPattern){.in_order = true});
        log_insert(relation, slot, &batch);
    }
    ExecDropSingleTupleTableSlot(slot);
    insert_batch_end(&batch);
}

/* Empty unless the replica identity is an index. */
static Bitmapset *identity_key(Relation relation)
{
    Bitmapset *key = RelationGetIndexAttrBitmap(relation, INDEX_ATTR_BITMAP_IDENTITY_KEY);
    return bms_is_empty(key) ? NULL : key;
}

/* The whole row under REPLICA IDENTITY FULL; otherwise its `key`, or NULL if that is empty. */
static HeapTuple form_identity(Relation relation, TupleTableSlot *old, const Bitmapset *key)
{
    if (relation->rd_rel->relreplident != REPLICA_IDENTITY_FULL)
        return key ? form_tuple(relation, old, key) : NULL;
    slot_getallattrs(old);
    return form_tuple(relation, old, NULL);
}

static bool publishes_updates(Relation relation)
{
    PublicationDesc publications;
    RelationBuildPublicationDesc(relation, &publications);
    return publications.pubactions.pubupdate;
}

/* Heap sends an assigned value even if it is the same. A trigger may change one that is not assigned. */
static Bitmapset *untouched_varlenas(Relation relation, TupleTableSlot *old, TupleTableSlot *updated)
{
    Bitmapset *assigned = writing_statement_columns(relation), *untouched = NULL;
    for (int i = 0; i < RelationGetNumberOfAttributes(relation); i++) {
        Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), i);
        if (attribute->attlen == -1 && !attribute->attisdropped &&
            !bms_is_member(column_member(i), assigned) && slots_agree_on(old, updated, i))
            untouched = bms_add_member(untouched, column_member(i));
    }
    return untouched;
}

void change_log_update(Relation relation, TupleTableSlot *old, TupleTableSlot *updated)
{
    MemoryContext caller = enter_scratch();
    Bitmapset *key = identity_key(relation), *omitted = NULL;
    slot_getallattrs(updated);
    bool key_changes = !slots_agree_on_all(old, updated, key);
    HeapTuple tuple = form_tuple(relation, updated, NULL);
    if (change_toast_is_needed(tuple)) {
        /* A new key may bring the row into a row filter. The subscriber then inserts it, and needs it all. */
        bool whole = key_changes && publishes_updates(relation);
        tuple = change_toast(relation, tuple, whole ? NULL : untouched_varlenas(relation, old, updated),
                             &omitted);
    }
    bool needs_old_key = key_changes || bms_overlap(key, omitted);
    change_record_update(relation, form_identity(relation, old, needs_old_key ? key : NULL), tuple);
    leave_scratch(caller);
}

void change_log_delete(Relation relation, TupleTableSlot *old)
{
    MemoryContext caller = enter_scratch();
    change_record_delete(relation, form_identity(relation, old, identity_key(relation)));
    leave_scratch(caller);
}
