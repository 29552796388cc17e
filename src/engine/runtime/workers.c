#include "engine/runtime/workers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

#include "engine/runtime/allowance.h"
#include "engine/runtime/clock.h"

#define THREAD_STACK_BYTES (16 << 20)
#define CLEARED_AT_ONCE (512 << 10)

/* A query's passes follow each other closely, and waking a sleeping thread costs more than a short pass. */
#define LINGER_MS 0.1

typedef struct Posting {
    TAILQ_ENTRY(Posting) link;
    const Work *work;
    _Atomic u64 next_task;
    u32 places;
    u32 places_taken;
    _Atomic u32 helpers;
    bool listed;
} Posting;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t posting_posted = PTHREAD_COND_INITIALIZER;
static pthread_cond_t helper_left = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, Posting) postings = TAILQ_HEAD_INITIALIZER(postings); /* those with a free place */
static _Atomic u32 posting_count;
static u32 helper_count;

static void run_tasks(Posting *posting, u32 place)
{
    const Work *work = posting->work;
    for (u64 task; (task = posting->next_task++) < work->tasks;)
        if (!work->run(work->context, place, task))
            posting->next_task = work->tasks;
}

static void unlist(Posting *posting)
{
    if (posting->listed) {
        TAILQ_REMOVE(&postings, posting, link);
        posting_count--;
    }
    posting->listed = false;
}

static void linger_while(_Atomic u32 *counter, bool zero)
{
    for (double until = clock_ms() + LINGER_MS; (*counter == 0) == zero && clock_ms() < until;)
        sched_yield();
}

static void *helper_main(void *unused)
{
    for (;;) {
        linger_while(&posting_count, true);
        pthread_mutex_lock(&lock);
        while (TAILQ_EMPTY(&postings))
            pthread_cond_wait(&posting_posted, &lock);
        Posting *posting = TAILQ_FIRST(&postings);
        u32 place = posting->places_taken++;
        posting->helpers++;
        TAILQ_REMOVE(&postings, posting, link); /* to the back, so that postings get helpers in turn */
        TAILQ_INSERT_TAIL(&postings, posting, link);
        if (posting->places_taken == posting->places)
            unlist(posting);
        pthread_mutex_unlock(&lock);

        run_tasks(posting, place);

        pthread_mutex_lock(&lock);
        unlist(posting);
        if (--posting->helpers == 0)
            pthread_cond_broadcast(&helper_left);
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

void workers_run(const Work *work)
{
    Posting posting = {
        .work = work, .places = (u32)MIN(work->threads, work->tasks), .places_taken = 1, .listed = true};
    if (posting.places < 2) {
        run_tasks(&posting, 0);
        return;
    }
    pthread_mutex_lock(&lock);
    while (helper_count + 1 < posting.places && thread_start(helper_main, NULL))
        helper_count++;
    TAILQ_INSERT_TAIL(&postings, &posting, link);
    posting_count++;
    bool needs_all = posting.places > helper_count;
    pthread_mutex_unlock(&lock);
    /* Each thread that is woken in vain costs the caller a moment. */
    if (needs_all)
        pthread_cond_broadcast(&posting_posted);
    for (u32 place = 1; place < posting.places && !needs_all; place++)
        pthread_cond_signal(&posting_posted);

    run_tasks(&posting, 0);

    linger_while(&posting.helpers, false);
    pthread_mutex_lock(&lock);
    unlist(&posting);
    while (posting.helpers)
        pthread_cond_wait(&helper_left, &lock);
    pthread_mutex_unlock(&lock);
}

typedef struct Slices {
    u64 count;
    u64 size;
    SliceWork *run;
    void *context;
} Slices;

static bool run_slice(void *context, u32 place, u64 task)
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
    return allowance_cores();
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
