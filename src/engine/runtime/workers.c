#include "engine/runtime/workers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "engine/runtime/clock.h"

#define THREAD_STACK_BYTES (16 << 20)
#define CLEARED_AT_ONCE (512 << 10)

/* A query's passes follow each other closely, and waking a sleeping thread costs more than a short pass. */
#define LINGER_MS 0.1

typedef struct Job {
    TAILQ_ENTRY(Job) link;
    const Work *work;
    _Atomic u64 next_task;
    u32 seats;
    u32 seats_taken;
    _Atomic u32 helpers;
    bool listed;
} Job;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t job_posted = PTHREAD_COND_INITIALIZER;
static pthread_cond_t helper_left = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, Job) jobs = TAILQ_HEAD_INITIALIZER(jobs); /* those with a free seat */
static _Atomic u32 job_count;
static u32 helper_count;

static void run_tasks(Job *job, u32 seat)
{
    const Work *work = job->work;
    for (u64 task; (task = job->next_task++) < work->tasks;)
        if (!work->run(work->context, seat, task))
            job->next_task = work->tasks;
}

static void unlist(Job *job)
{
    if (job->listed) {
        TAILQ_REMOVE(&jobs, job, link);
        job_count--;
    }
    job->listed = false;
}

static void linger_while(_Atomic u32 *counter, bool zero)
{
    for (double until = clock_ms() + LINGER_MS; (*counter == 0) == zero && clock_ms() < until;)
        sched_yield();
}

static void *helper_main(void *unused)
{
    for (;;) {
        linger_while(&job_count, true);
        pthread_mutex_lock(&lock);
        while (TAILQ_EMPTY(&jobs))
            pthread_cond_wait(&job_posted, &lock);
        Job *job = TAILQ_FIRST(&jobs);
        u32 seat = job->seats_taken++;
        job->helpers++;
        TAILQ_REMOVE(&jobs, job, link); /* to the back, so that jobs get helpers in turn */
        TAILQ_INSERT_TAIL(&jobs, job, link);
        if (job->seats_taken == job->seats)
            unlist(job);
        pthread_mutex_unlock(&lock);

        run_tasks(job, seat);

        pthread_mutex_lock(&lock);
        unlist(job);
        if (--job->helpers == 0)
            pthread_cond_broadcast(&helper_left);
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

void workers_run(const Work *work)
{
    Job job = {.work = work, .seats = (u32)MIN(work->threads, work->tasks), .seats_taken = 1, .listed = true};
    if (job.seats < 2) {
        run_tasks(&job, 0);
        return;
    }
    pthread_mutex_lock(&lock);
    while (helper_count + 1 < job.seats && thread_start(helper_main, NULL))
        helper_count++;
    TAILQ_INSERT_TAIL(&jobs, &job, link);
    job_count++;
    bool needs_all = job.seats > helper_count;
    pthread_mutex_unlock(&lock);
    /* Each thread that is woken in vain costs the caller a moment. */
    if (needs_all)
        pthread_cond_broadcast(&job_posted);
    for (u32 seat = 1; seat < job.seats && !needs_all; seat++)
        pthread_cond_signal(&job_posted);

    run_tasks(&job, 0);

    linger_while(&job.helpers, false);
    pthread_mutex_lock(&lock);
    unlist(&job);
    while (job.helpers)
        pthread_cond_wait(&helper_left, &lock);
    pthread_mutex_unlock(&lock);
}

typedef struct Slices {
    u64 count;
    u64 size;
    SliceWork *run;
    void *context;
} Slices;

static bool run_slice(void *context, u32 seat, u64 task)
{
    const Slices *slices = context;
    slices->run(slices->context, task * slices->size, MIN((task + 1) * slices->size, slices->count));
    return true;
}

void workers_run_slices(u32 threads, u64 count, u64 size, SliceWork *run, void *context)
{
    workers_run(&(Work){howmany(count, size), threads, run_slice, &(Slices){count, size, run, context}});
}

static void clear_slice(void *memory, u64 first, u64 end)
{
    memset((char *)memory + first, 0, end - first);
}

void workers_clear(u32 threads, void *memory, u64 size)
{
    workers_run_slices(threads, size, CLEARED_AT_ONCE, clear_slice, memory);
}

u32 workers_available(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

bool thread_start(void *(*main)(void *), void *argument)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
    bool started = pthread_create(&thread, &attributes, main, argument) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}
