/*
 * A copy is younger than the MVCC snapshot, so whatever changes a row after it is invisible, and the pages
 * that it names stay. SERIALIZABLE must learn of such changes too, and gets no copies.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"

#include "pg/table/mvcc/visibility.h"
#include "pg/table/page/directory.h"
#include "pg/table/row/slot.h"
#include "pg/table/scan/sealed_rows.h"
#include "pg/table/segment/segment.h"

#define FETCHES_BEFORE_COPYING 8

struct KnownGroup {
    bool has_states[GROUP_BLOCKS];
    uint32 segment_count;
    SegmentEntry segments[FLEXIBLE_ARRAY_MEMBER]; /* those that the snapshot sees */
};

void sealed_rows_free(SealedRows *rows)
{
    if (rows->memory)
        MemoryContextDelete(rows->memory);
    *rows = (SealedRows){.parent = rows->parent};
}

static void start_copying(SealedRows *rows, Relation relation, Snapshot snapshot)
{
    rows->memory = AllocSetContextCreate(rows->parent, "strata sealed rows", ALLOCSET_DEFAULT_SIZES);
    rows->snapshot = snapshot;
    rows->command = snapshot->curcid;
    rows->group_count = header_read(relation).groups;
    rows->groups = MemoryContextAllocZero(rows->memory, rows->group_count * sizeof(KnownGroup *));
}

static KnownGroup *learn_group(const SealedRows *rows, Relation relation, uint32 number)
{
    GroupPage page;
    if (!group_copy(relation, number, &page))
        return MemoryContextAllocZero(rows->memory, sizeof(KnownGroup));

    KnownGroup *group =
        MemoryContextAlloc(rows->memory, sizeof *group + page.header.segment_count * sizeof(SegmentEntry));
    for (uint32 block = 0; block < GROUP_BLOCKS; block++)
        group->has_states[block] = page.state_pages[block] != NO_PAGE;
    group->segment_count = 0;
    for (uint32 i = 0; i < page.header.segment_count; i++) {
        RowState state = state_inherited(page.segments[i].xmin, page.segments[i].cmin);
        if (state_is_visible(&state, rows->snapshot))
            group->segments[group->segment_count++] = page.segments[i];
    }
    return group;
}

static const SegmentEntry *untouched_segment_at(const KnownGroup *group, uint32 offset)
{
    if (group->has_states[offset / BLOCK_ROWS])
        return NULL;
    for (uint32 i = 0; i < group->segment_count; i++)
        if (offset - group->segments[i].first < group->segments[i].span)
            return &group->segments[i];
    return NULL;
}

bool sealed_rows_fetch(SealedRows *rows, Relation relation, ItemPointer tid, Snapshot snapshot,
                       TupleTableSlot *slot)
{
    if (snapshot->snapshot_type != SNAPSHOT_MVCC || IsolationIsSerializable() || !tid_names_row(tid))
        return false;
    if (!rows->memory && ++rows->fetches <= FETCHES_BEFORE_COPYING)
        return false;
    if (!rows->memory)
        start_copying(rows, relation, snapshot);

    Row row = {.number = tid_row(tid), .place = ROW_IN_SEGMENT};
    uint32 number = row_group(row.number), offset = row_offset(row.number);
    if (snapshot != rows->snapshot || snapshot->curcid != rows->command || number >= rows->group_count)
        return false;
    if (!rows->groups[number])
        rows->groups[number] = learn_group(rows, relation, number);
    const SegmentEntry *segment = untouched_segment_at(rows->groups[number], offset);
    row.position = segment ? segment_live_position(relation, segment, offset) : NO_POSITION;
    if (row.position == NO_POSITION)
        return false;
    row.segment = *segment;
    slot_store_row(slot, relation, &row);
    return true;
}
