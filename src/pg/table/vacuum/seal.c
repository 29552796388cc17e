/*
 * Turns runs of a group's rows into segments. A new segment is frozen as a whole: its rows that are not keep
 * their own states.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "utils/snapmgr.h"

#include "pg/table/page/directory.h"
#include "pg/table/segment/segment_builder.h"
#include "pg/table/segment/vacuum.h"

/* While a group still grows, only runs of like size are joined, so a row is encoded just a few times. */
#define JOIN_RATIO 4
#define ALWAYS_JOINED_ROWS (4 * TILE_ROWS)

/* A column that was added with a long default can take a group far past its usual size. */
#define MAX_SEALED_BYTES (2 * GROUP_MAX_BYTES)

typedef struct Run {
    uint32 first;
    uint32 end;
    uint32 rows;
    bool unsettled; /* a segment whose own xmin still matters */
    bool rewrite;
} Run;

typedef struct RunList {
    bool group_full;
    int count;
    Run runs[2 * GROUP_MAX_SEGMENTS + 1];
} RunList;

static bool should_join(const RunList *list, const Run *a, const Run *b)
{
    uint32 larger = Max(a->rows, b->rows), smaller = Min(a->rows, b->rows);
    return !a->unsettled && !b->unsettled &&
           (list->group_full || larger <= ALWAYS_JOINED_ROWS || larger <= JOIN_RATIO * smaller);
}

static void add_run(RunList *list, Run run)
{
    while (list->count > 0 && should_join(list, &list->runs[list->count - 1], &run)) {
        const Run *before = &list->runs[--list->count];
        run = (Run){.first = before->first, .end = run.end, .rows = before->rows + run.rows, .rewrite = true};
    }
    list->runs[list->count++] = run;
}

/* Adds the tail rows from index `next` on that lie below `end`, and returns the index of the first that does
 * not. */
static uint32 add_tail_run(RunList *list, const VisibleGroup *group, uint32 next, uint32 end)
{
    uint32 stop = group_rows_search(group->tail, group->tail_count, end);
    if (stop > next)
        add_run(list, (Run){.first = group->tail[next].offset,
                            .end = group->tail[stop - 1].offset + 1,
                            .rows = stop - next,
                            .rewrite = true});
    return stop;
}

static void plan_runs(RunList *list, const VisibleGroup *group)
{
    uint32 next_tail = 0;
    list->group_full = group_is_full(&group->page.header);
    list->count = 0;
    for (uint32 i = 0; i < group->page.header.segment_count; i++) {
        const SegmentEntry *entry = &group->page.segments[i];
        bool unsettled = entry->xmin != FrozenTransactionId;
        next_tail = add_tail_run(list, group, next_tail, entry->first);
        add_run(list, (Run){.first = entry->first,
                            .end = entry->first + entry->span,
                            .rows = group->segments[i].count,
                            .unsettled = unsettled,
                            .rewrite = !unsettled && group->segments[i].count <= entry->rows / 2});
    }
    add_tail_run(list, group, next_tail, GROUP_ROWS);
}

/* Encodes rows from `*next` on until they end or fill a segment. */
static SegmentEntry write_segment(const VisibleGroup *group, const GroupRow **next, const GroupRow *end)
{
    SegmentBuilder *builder = segment_builder_create(RelationGetDescr(group->relation), CurrentMemoryContext);
    TupleTableSlot *slot = table_slot_create(group->relation, NULL);
    for (; *next < end && builder->bytes < MAX_SEALED_BYTES; ++*next) {
        if (builder->rows % BLOCK_ROWS == 0)
            vacuum_pause();
        visible_group_store(group, *next, NULL, true, slot);
        segment_builder_add(builder, (*next)->offset, slot);
    }
    ExecDropSingleTupleTableSlot(slot);
    SegmentEntry entry = segment_builder_write(builder, group->relation, group->number);
    entry.xmin = FrozenTransactionId;
    segment_builder_free(builder);
    return entry;
}

static void rewrite_run(Vacuum *vacuum, const VisibleGroup *group, const GroupRow *rows, const Run *run)
{
    SegmentEntry entries[GROUP_MAX_SEGMENTS];
    uint32 count = 0;
    const GroupRow *next = rows + group_rows_search(rows, visible_group_count(group), run->first);
    const GroupRow *end = next + run->rows;
    while (next < end && count < GROUP_MAX_SEGMENTS)
        entries[count++] = write_segment(group, &next, end);
    if (next == end &&
        group_replace_segments(group->relation, group->number, run->first, run->end, entries, count))
        vacuum->sealed_rows += run->rows;
}

void seal_group(Vacuum *vacuum, uint32 number)
{
    RunList list;
    GroupRow *rows = NULL;
    VisibleGroup *group = visible_group_load(vacuum->relation, number, SnapshotAny, false);
    plan_runs(&list, group);
    for (int i = 0; i < list.count; i++) {
        if (!list.runs[i].rewrite)
            continue;
        if (!rows)
            rows = visible_group_rows(group);
        rewrite_run(vacuum, group, rows, &list.runs[i]);
    }
}
