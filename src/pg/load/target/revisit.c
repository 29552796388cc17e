/* Until a row has its index entry it meets no other's unique check, just as between COPY's two steps. */
#include "postgres.h"

#include "access/table.h"
#include "executor/executor.h"
#include "miscadmin.h"

#include "pg/load/target/revisit.h"
#include "pg/table/row/slot.h"
#include "pg/table/write/change_log.h"

static ResultRelInfo *open_leaf(Insertion *insertion, Oid relid)
{
    if (!insertion->routing)
        return insertion->root;

    ResultRelInfo *leaf = makeNode(ResultRelInfo);
    InitResultRelInfo(leaf, table_open(relid, NoLock), 0, insertion->root, 0);
    ExecOpenIndices(leaf, false);
    return leaf;
}

static void close_leaf(ResultRelInfo *leaf)
{
    ExecCloseIndices(leaf);
    table_close(leaf->ri_RelationDesc, NoLock);
}

static void finish_rows(Insertion *insertion, ResultRelInfo *leaf, const SegmentNote *note,
                        const uint64 *places, Place *place)
{
    Relation relation = leaf->ri_RelationDesc;
    TupleTableSlot *slot = table_slot_create(relation, NULL);

    for (uint32 i = 0; i < note->entry.rows; i++) {
        CHECK_FOR_INTERRUPTS();
        ResetPerTupleExprContext(insertion->estate);
        place_unpack(place, places[i]);
        slot_store_segment_row(slot, relation, row_number(note->group, note->entry.first + i), &note->entry,
                               i, (ReadPattern){.in_order = true});
        insertion_finish_row(insertion, leaf, slot);
    }
    ExecDropSingleTupleTableSlot(slot);
}

void revisit_segments(Crew *crew, Insertion *insertion, const LoadedTable *tables, int count, Place *place)
{
    ResultRelInfo **leaves = palloc0(count * sizeof(ResultRelInfo *));

    for (SegmentNote note; crew_read_note(crew, &note, sizeof note);) {
        uint64 *places = palloc(note.entry.rows * sizeof *places);
        if (!crew_read_note(crew, places, note.entry.rows * sizeof *places))
            elog(ERROR, "a segment's note has no places");
        if (!leaves[note.table])
            leaves[note.table] = open_leaf(insertion, tables[note.table].relid);

        ResultRelInfo *leaf = leaves[note.table];
        place_unpack(place, places[0]);
        if (change_log_is_wanted(leaf->ri_RelationDesc))
            change_log_segment(leaf->ri_RelationDesc, note.group, &note.entry);
        if (leaf->ri_NumIndices > 0 || leaf->ri_TrigDesc)
            finish_rows(insertion, leaf, &note, places, place);
        pfree(places);
    }
    for (int i = 0; insertion->routing && i < count; i++)
        if (leaves[i])
            close_leaf(leaves[i]);
}
