/* The free list, and the file's growth. */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/snapmgr.h"

#include "catalog/pg_class.h"
#include "pg/table/page/space.h"

#define UPKEEP_LOCK_NUMBER 1
#define PAGES_WIPED_AT_ONCE 32

BlockNumber space_file_pages(Relation relation)
{
    return smgrnblocks(RelationGetSmgr(relation), MAIN_FORKNUM);
}

void space_extend_file(Relation relation, BlockNumber pages)
{
    if (space_file_pages(relation) >= pages)
        return;
    LockRelationForExtension(relation, ExclusiveLock);
    BlockNumber present = space_file_pages(relation);
    if (present < pages)
        extend_with_zeros(relation, present, pages - present);
    UnlockRelationForExtension(relation, ExclusiveLock);
}

static bool means_no_room(const ErrorData *error)
{
    return error->sqlerrcode == ERRCODE_DISK_FULL || error->saved_errno == EDQUOT ||
           error->saved_errno == EFBIG;
}

/* The error needs no subtransaction: the storage manager holds no lock, pin or buffer while it extends a
 * file. */
static bool try_extend_with_zeros(Relation relation, BlockNumber first, BlockNumber count)
{
    MemoryContext memory = CurrentMemoryContext;
    volatile bool extended = true;
    PG_TRY();
    {
        extend_with_zeros(relation, first, count);
    }
    PG_CATCH();
    {
        MemoryContextSwitchTo(memory);
        ErrorData *error = CopyErrorData();
        if (!means_no_room(error))
            PG_RE_THROW();
        FlushErrorState();
        FreeErrorData(error);
        extended = false;
    }
    PG_END_TRY();
    return extended;
}

bool space_try_extend_file(Relation relation, BlockNumber pages)
{
    Assert(no_page_is_locked());
    LockRelationForExtension(relation, ExclusiveLock);
    BlockNumber present = space_file_pages(relation);
    bool extended = present >= pages || try_extend_with_zeros(relation, present, pages - present);
    UnlockRelationForExtension(relation, ExclusiveLock);
    return extended;
}

void space_begin_write(Relation relation)
{
    Assert(no_page_is_locked());
    LockPage(relation, SPACE_BLOCK, ShareLock);
}

void space_end_write(Relation relation)
{
    UnlockPage(relation, SPACE_BLOCK, ShareLock);
}

static LOCKTAG upkeep_tag(Oid relid)
{
    LOCKTAG tag;
    SET_LOCKTAG_OBJECT(tag, MyDatabaseId, RelationRelationId, relid, UPKEEP_LOCK_NUMBER);
    return tag;
}

void upkeep_lock(Relation relation)
{
    LOCKTAG tag = upkeep_tag(RelationGetRelid(relation));
    (void)LockAcquire(&tag, ExclusiveLock, false, false);
}

bool upkeep_try_lock(Oid relid)
{
    LOCKTAG tag = upkeep_tag(relid);
    return LockAcquire(&tag, ExclusiveLock, false, true) != LOCKACQUIRE_NOT_AVAIL;
}

void upkeep_unlock(Relation relation)
{
    LOCKTAG tag = upkeep_tag(RelationGetRelid(relation));
    LockRelease(&tag, ExclusiveLock, false);
}

#ifdef USE_ASSERT_CHECKING
bool upkeep_is_locked(Relation relation)
{
    LOCKTAG tag = upkeep_tag(RelationGetRelid(relation));
    return holds_lock(&tag, ExclusiveLock) || CheckRelationLockedByMe(relation, AccessExclusiveLock, false);
}

bool space_is_safe_from_sweep(Relation relation)
{
    LOCKTAG tag;
    SET_LOCKTAG_PAGE(tag, MyDatabaseId, RelationGetRelid(relation), SPACE_BLOCK);
    return holds_lock(&tag, ShareLock) || upkeep_is_locked(relation);
}
#endif

static Size used_size(const SpacePage *space)
{
    return offsetof(SpacePage, runs) + (space->free_runs + space->retired_runs) * sizeof(PageRun);
}

static Buffer lock_space(Relation relation, SpacePage *copy)
{
    Buffer buffer = page_lock(relation, SPACE_BLOCK, PAGE_SPACE, 0, BUFFER_LOCK_EXCLUSIVE);
    memcpy(copy, page_body(buffer), used_size(page_body(buffer)));
    return buffer;
}

static void rewrite_space(Relation relation, Buffer buffer, const SpacePage *space)
{
    edit_begin(relation);
    edit_format(buffer, PAGE_SPACE, 0, 0);
    edit_write(buffer, page_body(buffer), space, used_size(space));
    edit_finish();
}

static int compare_starts(const void *a, const void *b)
{
    BlockNumber left = ((const PageRun *)a)->start, right = ((const PageRun *)b)->start;
    return (left > right) - (left < right);
}

static int compare_longest_first(const void *a, const void *b)
{
    uint32 left = ((const PageRun *)a)->count, right = ((const PageRun *)b)->count;
    return (left < right) - (left > right);
}

/* Sorts the runs, joins neighbours and drops empty ones. Returns how many are left. */
static int tidy_runs(PageRun *runs, int count)
{
    int kept = 0;
    qsort(runs, count, sizeof *runs, compare_starts);
    for (int i = 0; i < count; i++) {
        if (kept > 0 && runs[kept - 1].start + runs[kept - 1].count == runs[i].start)
            runs[kept - 1].count += runs[i].count;
        else if (runs[i].count > 0)
            runs[kept++] = runs[i];
    }
    return kept;
}

static int keep_longest_runs(PageRun *runs, int count, int room)
{
    if (count > room)
        qsort(runs, count, sizeof *runs, compare_longest_first);
    return tidy_runs(runs, Min(count, room));
}

static void release_retired(Relation relation, Buffer buffer, SpacePage *space)
{
    if (space->retired_runs == 0 || !GlobalVisCheckRemovableFullXid(relation, space->retired_at))
        return;
    page_log_conflict(relation, space->retired_at);
    space->free_runs = tidy_runs(space->runs, space->free_runs + space->retired_runs);
    space->retired_runs = 0;
    rewrite_space(relation, buffer, space);
}

/* Takes pages from the copy's free runs, noting which in `sources`. The last run must hold all
 * that remains. */
static int take_free_pages(SpacePage *space, uint32 *wanted, PageRun *runs, int max_runs, int *sources)
{
    int count = 0;
    for (int i = 0; i < space->free_runs && *wanted != 0; i++) {
        PageRun *source = &space->runs[i];
        uint32 taken = Min(source->count, *wanted);
        if (taken == 0 || (count == max_runs - 1 && taken < *wanted))
            continue;
        sources[count] = i;
        runs[count++] = (PageRun){source->start, taken};
        *source = (PageRun){source->start + taken, source->count - taken};
        *wanted -= taken;
    }
    return count;
}

/* Returns where the runs would end, and takes them only if that is within `limit`. */
static BlockNumber allocate_below(Relation relation, uint32 pages, BlockNumber limit, PageRun *runs,
                                  int max_runs)
{
    SpacePage space;
    int sources[BLOB_MAX_RUNS];
    Buffer buffer = lock_space(relation, &space);
    release_retired(relation, buffer, &space);

    memset(runs, 0, max_runs * sizeof *runs);
    int reused = take_free_pages(&space, &pages, runs, max_runs, sources);
    if (pages > 0)
        runs[reused] = (PageRun){space.pages, pages};
    const PageRun *last = &runs[pages > 0 ? reused : reused - 1];
    uint64 end = (uint64)last->start + last->count;
    if (end > MaxBlockNumber)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("cannot extend table \"%s\" beyond %u blocks", RelationGetRelationName(relation),
                       MaxBlockNumber));
    if (end <= limit) {
        SpacePage *stored = page_body(buffer);
        space.pages += pages;
        edit_begin(relation);
        edit_write(buffer, &stored->pages, &space.pages, sizeof space.pages);
        for (int i = 0; i < reused; i++)
            edit_write(buffer, &stored->runs[sources[i]], &space.runs[sources[i]], sizeof(PageRun));
        edit_finish();
    }
    UnlockReleaseBuffer(buffer);
    return end;
}

/*
 * The file grows before pages are taken, so a full disk costs the free list nothing, and smaller requests can
 * use what growth there was. Even a free page may lie past the end: a crash loses growth that no record wrote
 * to.
 */
bool space_allocate(Relation relation, uint32 pages, BlockNumber limit, PageRun *runs, int max_runs)
{
    Assert(pages > 0 && max_runs > 0 && max_runs <= BLOB_MAX_RUNS);
    Assert(limit == SPACE_NEEDED || no_page_is_locked());
    for (;;) {
        BlockNumber within = Min(limit, space_file_pages(relation));
        BlockNumber end = allocate_below(relation, pages, within, runs, max_runs);
        if (end <= within)
            return true;
        if (limit == SPACE_NEEDED)
            space_extend_file(relation, end);
        else if (end > limit || !space_try_extend_file(relation, end))
            return false;
    }
}

Buffer space_new_page(Relation relation)
{
    PageRun run;
    space_allocate(relation, 1, SPACE_NEEDED, &run, 1);
    return page_lock_new(relation, run.start, NULL);
}

void space_read(Relation relation, SpacePage *copy)
{
    Assert(no_page_is_locked());
    LockPage(relation, SPACE_BLOCK, ExclusiveLock);
    UnlockReleaseBuffer(lock_space(relation, copy));
    UnlockPage(relation, SPACE_BLOCK, ExclusiveLock);
}

BlockNumber space_abandoned_pages(Relation relation)
{
    SpacePage space;
    LockPage(relation, SPACE_BLOCK, ExclusiveLock);
    BlockNumber file_pages = space_file_pages(relation);
    UnlockReleaseBuffer(lock_space(relation, &space));
    UnlockPage(relation, SPACE_BLOCK, ExclusiveLock);
    return file_pages - Min(file_pages, space.pages);
}

bool space_release_retired(Relation relation)
{
    SpacePage space;
    Buffer buffer = lock_space(relation, &space);
    release_retired(relation, buffer, &space);
    UnlockReleaseBuffer(buffer);
    return space.retired_runs == 0;
}

bool space_retire(Relation relation, PageRun *runs, int count)
{
    Assert(upkeep_is_locked(relation));
    SpacePage space;
    FullTransactionId now = ReadNextFullTransactionId();
    Buffer buffer = lock_space(relation, &space);
    Assert(space.retired_runs == 0);
    space.free_runs = tidy_runs(space.runs, space.free_runs);
    space.free_runs =
        keep_longest_runs(space.runs, space.free_runs, Max(MAX_FREE_RUNS - count, MAX_FREE_RUNS / 2));
    space.retired_runs = keep_longest_runs(runs, count, MAX_FREE_RUNS - space.free_runs);
    space.retired_at = now;
    memcpy(&space.runs[space.free_runs], runs, space.retired_runs * sizeof *runs);
    rewrite_space(relation, buffer, &space);
    UnlockReleaseBuffer(buffer);
    return count <= MAX_FREE_RUNS - space.free_runs;
}

/* Nobody can take the pages while the space page is locked. Returns the page to go on from, or NO_PAGE. */
static BlockNumber wipe_from(Relation relation, BlockNumber first)
{
    SpacePage space;
    Buffer buffer = lock_space(relation, &space);
    const PageRun *run = space.runs, *end = run + space.free_runs;
    while (run < end && (run->count == 0 || run->start + run->count <= first))
        run++;

    BlockNumber block = run < end ? Max(first, run->start) : NO_PAGE, file_pages = space_file_pages(relation);
    for (int i = 0; run < end && i < PAGES_WIPED_AT_ONCE && block < Min(run->start + run->count, file_pages);
         i++) {
        Buffer page = page_lock_new(relation, block++, NULL);
        edit_begin(relation);
        edit_format(page, PAGE_WIPED, 0, 0);
        edit_finish();
        UnlockReleaseBuffer(page);
    }
    UnlockReleaseBuffer(buffer);
    return block < file_pages ? block : NO_PAGE;
}

void space_wipe_free(Relation relation)
{
    Assert(no_page_is_locked());
    for (BlockNumber next = FIXED_PAGES; next != NO_PAGE; next = wipe_from(relation, next))
        vacuum_pause();
}

void space_reset(Relation relation, BlockNumber pages, PageRun *runs, int count)
{
    Assert(CheckRelationLockedByMe(relation, AccessExclusiveLock, false));
    SpacePage space;
    Buffer buffer = lock_space(relation, &space);
    space.pages = pages;
    space.free_runs = keep_longest_runs(runs, count, MAX_FREE_RUNS);
    space.retired_runs = 0;
    memcpy(space.runs, runs, space.free_runs * sizeof *runs);
    rewrite_space(relation, buffer, &space);
    UnlockReleaseBuffer(buffer);
}
