/*
 * One run of one query: what it owns, and how it gives up. Only the query's own thread may call these.
 * query_decline leaves by longjmp, so hold no lock across a call that takes a Query.
 */
#ifndef STRATA_ENGINE_RUNTIME_QUERY_H
#define STRATA_ENGINE_RUNTIME_QUERY_H

#include <assert.h>
#include <setjmp.h>
#include <string.h>
#include <sys/param.h>

#include "engine/runtime/budget.h"
#include "engine/runtime/device.h"
#include "engine/runtime/request.h"

typedef enum Ending {
    ENDED_WELL,
    ENDED_DECLINED,
    ENDED_DISCONNECTED,
    ENDED_UNCOMPILED, /* a kernel is not ready, and the CPU would finish before the compiler */
} Ending;

#define HELD_ENTRY_BUCKETS 256

/* What a query releases when it ends. */
typedef struct Holdings {
    char *arena;
    u64 arena_left;
    u64 possessions_taken;
    struct Possession *possessions;
    struct Possession *held_entries[HELD_ENTRY_BUCKETS]; /* the cache entries among them, by key */
} Holdings;

struct Query {
    Request *request;
    const Program *program; /* the request's */
    Budget budget;
    QueryReport statistics;

    Device *device;
    void *queue;          /* the device's own state for this query */
    Device *host;         /* for work too small to be worth a launch */
    Device *compiles_for; /* optional: it gets ready to run this program the next time */

    bool has_slower_way; /* for some rows that would decline it; see Request.is_careful */

    Holdings holdings;
    Declined declined;
    jmp_buf exit;
};

_Noreturn void query_end(Query *query, Ending ending);
_Noreturn void query_decline(Query *query, DeclineReason reason, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
_Noreturn void query_out_of_memory(Query *query, const Pool *pool);

#define CANCEL_CHECK_MS 5

/* Has the backend gone away? It looks at the socket at most every CANCEL_CHECK_MS. */
bool query_cancelled(Query *query);

/* The same for any thread, which keeps its own time of the next look. */
bool query_abandoned(const Query *query, double *next_check);

/* Releases all that the query owns, latest first. */
void query_release(Query *query);

/* Calls `release(thing)` when the query ends, or at once if that cannot be arranged. */
void query_own(Query *query, void (*release)(void *), void *thing);

/* Releases it early, once. NULL is ignored. */
void query_drop(Query *query, const void *thing);

/* Rewinding releases all that the query has come to own since the mark, query_new's memory included. */
typedef struct QueryMark {
    u64 possessions;
    char *arena;
    u64 arena_left;
} QueryMark;

QueryMark query_mark(const Query *query);
void query_rewind(Query *query, QueryMark mark);

/* Zeroed host memory that lasts until the query ends. */
void *query_new(Query *query, u64 count, u64 item_size);
#define NEW(query, Type, count) ((Type *)query_new(query, count, sizeof(Type)))

/* Makes room for item `count` of an array that only this has ever allocated. */
void *query_grow(Query *query, void *items, u64 count, u64 item_size);
#define PUSH(query, items, count, ...)                                                                       \
    ((items) = query_grow(query, items, count, sizeof *(items)), (items)[count] = (__VA_ARGS__), (count)++)

/* A builder whose memory the query frees, and its rows once they are complete. */
RowsBuilder *query_new_rows(Query *query, u64 width);
Rows query_built_rows(Query *query, const RowsBuilder *builder);

/* Cache entries, held until the query ends. A new one is private until cache_publish. */
void *query_find_entry(Query *query, Id128 key);
void *query_held_entry(Query *query, Id128 key); /* if it holds it already */
void *query_new_entry(Query *query, Id128 key, Pool *pool, u64 struct_size, u64 part_count);
void *query_fill_entry(Query *query, CacheEntry *entry, u64 size); /* allocates its block */
void query_publish_placed(Query *query, CacheEntry *entry);        /* once its uploads have landed */

#endif
