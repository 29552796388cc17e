/* Without workers nothing is shared, and the backend does not enter parallel mode. */
#include "postgres.h"

#include <malloc.h>
#include <sched.h>

#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/latch.h"
#include "storage/sharedfileset.h"
#include "utils/memutils.h"

#include "pg/load/parallel/crew.h"
#include "pg/planner/base/settings.h"
#include "pg/table/segment/loader.h"

#define SHARED_KEY MAX_CREW_PARTS
#define REPORT_INTERVAL_MS 100
#define LARGEST_KEPT_BLOCK (32 << 20) /* the most that malloc allows */
#define MOST_KEPT_BYTES (256 << 20)

typedef struct CrewShared {
    pg_atomic_uint64 rows;
    pg_atomic_uint64 done;
    pg_atomic_uint32 workers_finished;
    SharedFileSet files;
} CrewShared;

static int usable_cores(void)
{
    cpu_set_t cores;
    if (setting_threads > 0)
        return setting_threads;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : MAX_CREW;
}

int crew_choose_workers(int requested, double segments)
{
    int workers = requested == WORKERS_BY_SIZE ? (int)Min(segments, usable_cores()) - 1 : requested;
    return Max(Min(workers, Min(max_parallel_workers, MAX_CREW - 1)), 0);
}

static void init_shared(CrewShared *shared)
{
    pg_atomic_init_u64(&shared->rows, 0);
    pg_atomic_init_u64(&shared->done, 0);
    pg_atomic_init_u32(&shared->workers_finished, 0);
}

static void *share(ParallelContext *context, uint64 key, Size size)
{
    void *memory = shm_toc_allocate(context->toc, size);
    shm_toc_insert(context->toc, key, memory);
    return memory;
}

static void launch(Crew *crew, const CrewPart *parts, int count)
{
    ParallelContext *context = crew->context;
    shm_toc_estimate_keys(&context->estimator, count + 1);
    shm_toc_estimate_chunk(&context->estimator, sizeof(CrewShared));
    for (int i = 0; i < count; i++)
        shm_toc_estimate_chunk(&context->estimator, parts[i].size);
    InitializeParallelDSM(context);

    for (int i = 0; i < count; i++)
        crew->parts[i] = memcpy(share(context, i, parts[i].size), parts[i].bytes, parts[i].size);
    crew->shared = share(context, SHARED_KEY, sizeof(CrewShared));
    init_shared(crew->shared);
    if (context->seg)
        SharedFileSetInit(&crew->shared->files, context->seg);
    LaunchParallelWorkers(context);
    crew->workers = context->nworkers_launched;
}

Crew *crew_start(const char *function, int workers, const CrewPart *parts, int count)
{
    Assert(count <= MAX_CREW_PARTS && workers < MAX_CREW);

    Crew *crew = palloc0(sizeof *crew);
    if (workers > 0) {
        loader_flush_all(); /* a default or a constraint may read a table */
        EnterParallelMode();
        crew->context = CreateParallelContext("strata", function, workers);
        launch(crew, parts, count);
        return crew;
    }

    for (int i = 0; i < count; i++)
        crew->parts[i] = parts[i].bytes;
    crew->shared = palloc(sizeof(CrewShared));
    init_shared(crew->shared);
    return crew;
}

bool crew_wait(Crew *crew)
{
    if (crew->workers == 0)
        return false;

    WaitForParallelWorkersToAttach(crew->context);
    if (pg_atomic_read_u32(&crew->shared->workers_finished) == (uint32)crew->workers)
        return false;

    (void)WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, REPORT_INTERVAL_MS,
                    WAIT_EVENT_PARALLEL_FINISH);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
    crew_count(crew, 0, 0);
    return true;
}

static char *notes_name(int member)
{
    return psprintf("notes%d", member);
}

/* The workers' files go with the shared memory, which cannot outlast parallel mode. */
static void collect_notes(Crew *crew, int member)
{
    PGAlignedBlock block;
    BufFile *notes = BufFileOpenFileSet(&crew->shared->files.fs, notes_name(member), O_RDONLY, true);
    if (!notes)
        return;

    for (Size size; (size = BufFileRead(notes, block.data, sizeof block.data)) > 0;) {
        CHECK_FOR_INTERRUPTS();
        crew_note(crew, block.data, size);
    }
    BufFileClose(notes);
}

uint64 crew_end(Crew *crew)
{
    if (crew->context)
        WaitForParallelWorkersToFinish(crew->context);
    for (int member = 1; member <= crew->workers; member++)
        collect_notes(crew, member);
    crew_count(crew, 0, 0);

    uint64 rows = pg_atomic_read_u64(&crew->shared->rows);
    if (crew->context) {
        DestroyParallelContext(crew->context);
        ExitParallelMode();
    }
    *crew = (Crew){.notes = crew->notes};
    if (crew->notes && BufFileSeek(crew->notes, 0, 0, SEEK_SET) != 0)
        elog(ERROR, "could not rewind a temporary file");
    return rows;
}

/*
 * Each segment then takes what the last one freed, without fresh pages. The leader does without, since
 * malloc's own tuning cannot be turned on again.
 */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT_BLOCK);
    mallopt(M_TRIM_THRESHOLD, MOST_KEPT_BYTES);
}

Crew *crew_join(dsm_segment *segment, shm_toc *contents)
{
    keep_freed_memory();

    Crew *crew = palloc0(sizeof *crew);
    crew->member = ParallelWorkerNumber + 1;
    crew->shared = shm_toc_lookup(contents, SHARED_KEY, false);
    for (int i = 0; i < MAX_CREW_PARTS; i++)
        crew->parts[i] = shm_toc_lookup(contents, i, true);
    SharedFileSetAttach(&crew->shared->files, segment);
    return crew;
}

void crew_leave(Crew *crew)
{
    if (crew->notes)
        BufFileClose(crew->notes);
    pg_atomic_fetch_add_u32(&crew->shared->workers_finished, 1);
}

uint64 crew_count(Crew *crew, uint64 rows, uint64 done)
{
    rows = pg_atomic_add_fetch_u64(&crew->shared->rows, (int64)rows);
    done = pg_atomic_add_fetch_u64(&crew->shared->done, (int64)done);
    if (crew->member == 0) {
        pgstat_progress_update_param(crew->rows_parameter, (int64)rows);
        pgstat_progress_update_param(crew->done_parameter, (int64)done);
    }
    return done;
}

void crew_note(Crew *crew, const void *bytes, Size size)
{
    if (!crew->notes) {
        MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(crew));
        crew->notes = crew->member == 0
                          ? BufFileCreateTemp(false)
                          : BufFileCreateFileSet(&crew->shared->files.fs, notes_name(crew->member));
        MemoryContextSwitchTo(caller);
    }
    BufFileWrite(crew->notes, (void *)bytes, size);
}

bool crew_read_note(Crew *crew, void *bytes, Size size)
{
    Size found = crew->notes ? BufFileRead(crew->notes, bytes, size) : 0;
    if (found == size)
        return true;
    if (found != 0)
        elog(ERROR, "a temporary file ends too soon");
    if (crew->notes)
        BufFileClose(crew->notes);
    crew->notes = NULL;
    return false;
}
