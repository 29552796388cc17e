/*
 * Turns runs of a group's rows into segments. A new segment is frozen as a whole: its rows that are not keep
 * their own states.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "utils/snapmgr.h"

#include "pg/table/page/directory.h"
#include "pg/table/page/states.h"
#include "pg/table/row/slot.h"
#include "pg/table/segment/segment.h"
#include "pg/table/segment/segment_builder.h"
#include "pg/table/vacuum/vacuum.h"

/* While a group still grows, only runs of like size are joined, so a row is encoded just a few times. */
#define JOIN_RATIO 4
#define ALWAYS_JOINED_ROWS (4 * TILE_ROWS)

/* A column that was added with a long default can take a group far past its usual size. */
#define MAX_SEALED_BYTES (2 * GROUP_MAX_BYTES)

typedef struct RowRun {
    uint32 first;
    uint32 end;
    uint32 rows;
    bool unsettled; /* a segment whose own xmin still matters */
    bool rewrite;
} RowRun;

typedef struct RunList {
    bool group_full;
    int count;
    RowRun runs[2 * GROUP_MAX_SEGMENTS + 1];
} RunList;

static bool should_join(const RunList *list, const RowRun *a, const RowRun *b)
{
    uint32 larger = Max(a->rows, b->rows), smaller = Min(a->rows, b->rows);
    return !a->unsettled && !b->unsettled &&
           (list->group_full || larger <= ALWAYS_JOINED_ROWS || larger <= JOIN_RATIO * smaller);
}

static void add_run(RunList *list, RowRun run)
{
    while (list->count > 0 && should_join(list, &list->runs[list->count - 1], &run)) {
        const RowRun *before = &list->runs[--list->count];
        run = (RowRun){
            .first = before->first, .end = run.end, .rows = before->rows + run.rows, .rewrite = true};
    }
    list->runs[list->count++] = run;
}

/* Adds the tail rows from index `next` on that lie below `end`, and returns the index of the first that does
 * not. */
static uint32 add_tail_run(RunList *list, const VisibleGroup *group, uint32 next, uint32 end)
{
    uint32 stop = group_rows_search(group->tail, group->tail_count, end);
    if (stop > next)
        add_run(list, (RowRun){.first = group->tail[next].offset,
                               .end = group->tail[stop - 1].offset + 1,
                               .rows = stop - next,
                               .rewrite = true});
    return stop;
}

/* Whether a segment of format 1 has rows whose state pages would otherwise have to stay, just for
 * their xmin. */
static bool lacks_inserters(const VisibleGroup *group, const SegmentEntry *entry)
{
    Segment segment = {0};
    bool lacks = false;
    uint32 end = entry->first + entry->span;
    for (uint32 block = entry->first / BLOCK_ROWS; block * BLOCK_ROWS < end && !lacks; block++) {
        uint32 first = block * BLOCK_ROWS;
        if (group->page.state_pages[block] == NO_PAGE)
            continue;
        if (segment.entry.head == NO_PAGE)
            segment = segment_open(group->relation, entry);
        if (segment.header.inserters != INSERTERS_UNKNOWN)
            return false;
        RowState states[BLOCK_ROWS];
        Buffer buffer =
            states_lock(group->relation, &group->page, row_number(group->number, first), BUFFER_LOCK_SHARE);
        states_get_block(buffer, block, states);
        for (uint32 offset = Max(first, entry->first); offset < Min(first + BLOCK_ROWS, end); offset++)
            lacks |=
                states[offset - first].frozen && !segment_knows_inserter(&segment, &states[offset - first]);
        UnlockReleaseBuffer(buffer);
    }
    return lacks;
}

/* Whether the segment holds values that nobody can read, or was written without annexes. */
static bool needs_purging(const VisibleGroup *group, uint32 index)
{
    const SegmentEntry *entry = &group->page.segments[index];
    Segment segment = segment_open(group->relation, entry);
    bool needed = group->segments[index].count < entry->rows || !(segment.header.flags & SEGMENT_ANNEXED);
    ChunkEntry chunk;
    for (int i = 0; i < RelationGetNumberOfAttributes(group->relation) && !needed; i++)
        needed = TupleDescAttr(RelationGetDescr(group->relation), i)->attisdropped &&
                 segment_chunk_entry(&segment, i, &chunk) && chunk.nulls < entry->rows;
    return needed;
}

static void plan_runs(RunList *list, const VisibleGroup *group, bool purges)
{
    uint32 next_tail = 0;
    list->group_full = group_is_full(&group->page.header);
    list->count = 0;
    for (uint32 i = 0; i < group->page.header.segment_count; i++) {
        const SegmentEntry *entry = &group->page.segments[i];
        bool unsettled = !segment_is_frozen(entry);
        next_tail = add_tail_run(list, group, next_tail, entry->first);
        add_run(list, (RowRun){.first = entry->first,
                               .end = entry->first + entry->span,
                               .rows = group->segments[i].count,
                               .unsettled = unsettled,
                               .rewrite = !unsettled && (group->segments[i].count <= entry->rows / 2 ||
                                                         lacks_inserters(group, entry) ||
                                                         (purges && needs_purging(group, i)))});
    }
    add_tail_run(list, group, next_tail, GROUP_ROWS);
}

/* Encodes rows from `*next` on until they end or fill a segment. False if the disk is full. */
static bool write_segment(const VisibleGroup *group, const GroupRow **next, const GroupRow *end,
                          SegmentEntry *entry)
{
    SegmentBuilder *builder = segment_builder_create(RelationGetDescr(group->relation), CurrentMemoryContext);
    TupleTableSlot *slot = table_slot_create(group->relation, NULL);
    slot_keep_links(slot);
    for (; *next < end && builder->bytes < MAX_SEALED_BYTES; ++*next) {
        if (builder->rows % BLOCK_ROWS == 0)
            vacuum_pause();
        visible_group_store(group, *next, NULL, true, slot);
        segment_builder_add(builder, (*next)->offset, slot);
        Inserter inserter;
        if (!slot_inserter(slot, &inserter)) /* its inserter has just taken it back */
            inserter = (Inserter){.xid = FrozenTransactionId};
        segment_builder_set_inserter(builder, inserter);
    }
    ExecDropSingleTupleTableSlot(slot);
    bool written = segment_builder_seal(builder, group->relation, group->number, entry);
    segment_builder_free(builder);
    return written;
}

static void rewrite_run(Vacuum *vacuum, const VisibleGroup *group, const GroupRow *rows, const RowRun *run)
{
    SegmentEntry entries[GROUP_MAX_SEGMENTS];
    uint32 count = 0;
    const GroupRow *next = rows + group_rows_search(rows, visible_group_count(group), run->first);
    const GroupRow *end = next + run->rows;
    while (next < end && count < GROUP_MAX_SEGMENTS) {
        if (!write_segment(group, &next, end, &entries[count++])) {
            vacuum->found_disk_full = true;
            return;
        }
    }
    if (next == end &&
        group_replace_segments(group->relation, group->number, run->first, run->end, entries, count))
        vacuum->sealed_rows += run->rows;
}

void seal_group(Vacuum *vacuum, uint32 number)
{
    RunList list;
    GroupRow *rows = NULL;
    /* Or a row that comes meanwhile would keep the dead ones beside it in the file. */
    if (vacuum->purges)
        end_tail_page(vacuum->relation, number);
    VisibleGroup *group = visible_group_load(vacuum->relation, number, SnapshotAny, false);
    if (!group)
        return;
    plan_runs(&list, group, vacuum->purges);
    for (int i = 0; i < list.count && !vacuum->found_disk_full; i++) {
        if (!list.runs[i].rewrite)
            continue;
        if (!rows)
            rows = visible_group_rows(group);
        rewrite_run(vacuum, group, rows, &list.runs[i]);
    }
}
