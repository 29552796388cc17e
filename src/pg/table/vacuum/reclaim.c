/* Gives back the pages that nothing points to: first to the free list, and then to the file system. */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "pg/table/page/directory.h"
#include "pg/table/page/space.h"
#include "pg/table/page/states.h"
#include "pg/table/segment/segment.h"
#include "pg/table/vacuum/page_map.h"
#include "pg/table/vacuum/vacuum.h"

/* As for a heap's truncation. */
#define LOCK_ATTEMPTS 100
#define LOCK_PAUSE_MS 50

/* A standby keeps the table locked until VACUUM ends, so the copying is bounded and is not throttled. */
#define MAX_MOVED_BYTES ((uint64)128 << 20)

typedef struct HighBlob {
    BlockNumber end;
    uint32 group;
    uint32 first; /* names the segment */
    bool is_mask;
} HighBlob;

static bool is_wiped(Relation relation, PageRun run)
{
    bool wiped = true;
    for (BlockNumber block = run.start;
         wiped && block < Min(run.start + run.count, space_file_pages(relation)); block++) {
        Buffer buffer = ReadBuffer(relation, block);
        LockBuffer(buffer, BUFFER_LOCK_SHARE);
        wiped = PageIsNew(BufferGetPage(buffer)) || page_kind(buffer) == PAGE_WIPED;
        UnlockReleaseBuffer(buffer);
    }
    return wiped;
}

/* The space page holds only so many runs. Of more than that, those that are wiped must not crowd out the
 * others. */
static int drop_wiped_runs(Relation relation, PageRun *runs, int count)
{
    int kept = 0;
    if (count <= MAX_FREE_RUNS / 2)
        return count;
    for (int i = 0; i < count; i++)
        if (!is_wiped(relation, runs[i]))
            runs[kept++] = runs[i];
    return kept;
}

static void retire_garbage(Relation relation, const PageMap *map)
{
    int count;
    PageRun *garbage = page_map_gaps(map, &count);
    bool erasing = header_has_chore(relation, CHORE_SWEEP), complete = true;
    if (erasing)
        count = drop_wiped_runs(relation, garbage, count);
    if (count > 0) {
        header_note_layout_change(relation);
        complete = space_retire(relation, garbage, count);
    }
    if (erasing)
        header_change_chores(relation, complete ? CHORE_SWEEP : 0, CHORE_WIPE);
}

BlockNumber sweep_pages(Relation relation)
{
    Assert(upkeep_is_locked(relation));

    bool may_retire = space_release_retired(relation);
    /* Retiring may push free runs off the list, so they are wiped before that too. */
    if (may_retire && header_has_chore(relation, CHORE_SWEEP | CHORE_WIPE)) {
        space_wipe_free(relation);
        header_change_chores(relation, CHORE_WIPE, 0);
    }

    SpacePage space;
    space_read(relation, &space);
    PageMap map = page_map_build(relation, space.pages);
    BlockNumber used = map.marked;
    for (int i = 0; i < space.free_runs; i++)
        page_map_mark(&map, space.runs[i]);
    if (may_retire)
        retire_garbage(relation, &map);
    return used;
}

/* With AccessExclusiveLock, which standbys replay too, nobody can be reading a page that was unlinked. */
static void free_and_truncate(Relation relation)
{
    Assert(CheckRelationLockedByMe(relation, AccessExclusiveLock, false));
    SpacePage space;
    int count;
    space_read(relation, &space);
    PageMap map = page_map_build(relation, space.pages);
    PageRun *gaps = page_map_gaps(&map, &count);
    BlockNumber end = map.pages;
    if (count > 0 && gaps[count - 1].start + gaps[count - 1].count == end)
        end = gaps[--count].start;
    header_note_layout_change(relation);
    /* Runs that the list has no room for are found again by a sweep. */
    if (count > MAX_FREE_RUNS && header_has_chore(relation, CHORE_WIPE))
        header_change_chores(relation, 0, CHORE_SWEEP);
    space_reset(relation, end, gaps, count);
    if (end >= space_file_pages(relation))
        return;
    /* Or a crash could bring back the pointers to what is cut off. Older minor releases of PostgreSQL flush
     * only for a table with a free space map or a visibility map. */
    if (RelationNeedsWAL(relation))
        XLogFlush(XactLastRecEnd);
    RelationTruncate(relation, end);
}

/* Returns where the page is now: lower down, if it lay past `limit` and there was room. */
static BlockNumber lower_page(Relation relation, BlockNumber block, PageKind kind, uint64 owner,
                              BlockNumber limit)
{
    Assert(CheckRelationLockedByMe(relation, AccessExclusiveLock, false));
    PageRun run;
    if (block < limit || !space_allocate(relation, 1, block, &run, 1))
        return block;
    Buffer old = page_lock(relation, block, kind, owner, BUFFER_LOCK_SHARE);
    Buffer new = page_lock_new(relation, run.start, NULL);
    edit_begin(relation);
    edit_format(new, page_kind(old), page_owner(old), 0);
    edit_write(new, page_body(new), page_body(old), page_body_size(old));
    edit_finish();
    UnlockReleaseBuffer(new);
    UnlockReleaseBuffer(old);
    return run.start;
}

static void lower_group_pages(Relation relation, uint32 number, BlockNumber limit)
{
    GroupPage page;
    if (!group_copy(relation, number, &page))
        return;
    for (uint32 block = 0; block < GROUP_BLOCKS; block++)
        if (page.state_pages[block] >= limit)
            states_repoint(page.state_pages, page.state_pages[block],
                           lower_page(relation, page.state_pages[block], PAGE_STATES,
                                      state_page_owner(row_number(number, block * BLOCK_ROWS)), limit));
    group_save(relation, group_lock(relation, number, BUFFER_LOCK_EXCLUSIVE), &page);
    BlockNumber block = directory_find(relation, number);
    if (block >= limit)
        directory_repoint(relation, number, lower_page(relation, block, PAGE_GROUP, number, limit));
}

/* These pages change in place, so they can move only under AccessExclusiveLock. */
static void lower_mutable_pages(Relation relation, BlockNumber limit)
{
    uint32 groups = header_read(relation).groups;
    for (uint32 number = 0; number < groups && !LockHasWaitersRelation(relation, AccessExclusiveLock);
         number++) {
        CHECK_FOR_INTERRUPTS();
        uint32 index = number / DIRECTORY_PAGE_GROUPS;
        BlockNumber block = directory_page(relation, index);
        if (block >= limit && number % DIRECTORY_PAGE_GROUPS == 0)
            directory_repoint_page(relation, index,
                                   lower_page(relation, block, PAGE_DIRECTORY, index, limit));
        lower_group_pages(relation, number, limit);
    }
}

static Blob blob_of(Relation relation, const SegmentEntry *entry, bool is_mask)
{
    return is_mask ? segment_mask_blob(relation, entry) : segment_blob(relation, entry);
}

static List *add_if_high(List *blobs, Relation relation, const SegmentEntry *entry, HighBlob high,
                         BlockNumber limit)
{
    Blob blob = blob_of(relation, entry, high.is_mask);
    high.first = entry->first;
    high.end = blob_end(&blob);
    return high.end > limit ? lappend(blobs, memcpy(palloc(sizeof high), &high, sizeof high)) : blobs;
}

static int compare_highest_first(const ListCell *a, const ListCell *b)
{
    BlockNumber left = ((const HighBlob *)lfirst(a))->end, right = ((const HighBlob *)lfirst(b))->end;
    return (left < right) - (left > right);
}

static List *list_high_blobs(Relation relation, BlockNumber limit)
{
    List *blobs = NIL;
    GroupPage page;
    uint32 groups = header_read(relation).groups;
    for (uint32 number = 0; number < groups; number++) {
        CHECK_FOR_INTERRUPTS();
        if (!group_copy(relation, number, &page))
            continue;
        for (const SegmentEntry *entry = page.segments; entry < page.segments + page.header.segment_count;
             entry++) {
            blobs = add_if_high(blobs, relation, entry, (HighBlob){.group = number}, limit);
            if (entry->live_mask != NO_PAGE)
                blobs =
                    add_if_high(blobs, relation, entry, (HighBlob){.group = number, .is_mask = true}, limit);
        }
    }
    list_sort(blobs, compare_highest_first);
    return blobs;
}

/* A segment keeps its id when it moves, so the engine's copy stays good. */
static bool lower_blob(Relation relation, const HighBlob *high, uint64 *moved)
{
    GroupPage page;
    group_copy(relation, high->group, &page);
    SegmentEntry entry = *group_segment_at(&page, high->first);
    Blob blob = blob_of(relation, &entry, high->is_mask);
    BlockNumber head = blob_copy_below(&blob, high->end - 1);
    if (head == NO_PAGE)
        return false;
    *moved += blob.header.size;
    *(high->is_mask ? &entry.live_mask : &entry.head) = head;
    return group_replace_segments(relation, high->group, entry.first, entry.first + entry.span, &entry, 1);
}

static void lower_blobs(Relation relation, BlockNumber limit)
{
    List *blobs = list_high_blobs(relation, limit);
    uint64 moved = 0;
    for (int i = 0; i < list_length(blobs) && moved < MAX_MOVED_BYTES; i++)
        if (!lower_blob(relation, list_nth(blobs, i), &moved))
            break;
}

static bool lock_exclusively(Relation relation, bool patient)
{
    for (int attempt = 1; !ConditionalLockRelation(relation, AccessExclusiveLock); attempt++) {
        if (!patient || attempt == LOCK_ATTEMPTS)
            return false;
        (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, LOCK_PAUSE_MS,
                        WAIT_EVENT_VACUUM_TRUNCATE);
        ResetLatch(MyLatch);
        CHECK_FOR_INTERRUPTS();
    }
    return true;
}

/* The bulk of the copying is done between two short spells of the lock. */
bool shrink_file(Relation relation, BlockNumber used_pages, bool patient)
{
    if (!lock_exclusively(relation, patient))
        return false;
    free_and_truncate(relation);
    lower_mutable_pages(relation, used_pages);
    UnlockRelation(relation, AccessExclusiveLock);
    if (space_file_pages(relation) <= used_pages)
        return true;

    lower_blobs(relation, used_pages);
    if (!lock_exclusively(relation, patient))
        return false;
    free_and_truncate(relation);
    UnlockRelation(relation, AccessExclusiveLock);
    return true;
}
