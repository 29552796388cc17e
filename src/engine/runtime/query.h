/*
 * One run of one query: what it owns, and how it gives up. Only the query's own thread may call these.
 * query_decline leaves by longjmp, so hold no lock across a call that takes a Query.
 */
#ifndef STRATA_ENGINE_BASE_QUERY_H
#define STRATA_ENGINE_BASE_QUERY_H

#include <setjmp.h>
#include <string.h>
#include <sys/param.h>

#include "engine/runtime/cache.h"
#include "common/protocol/message.h"

typedef struct Query Query;
struct Pass;
struct Outcome;

typedef struct BlockUpload {
    Block to;
    const void *bytes;
    u64 size;
} BlockUpload;

#define TRAY_BYTES (64 << 10)

/* A back end. Addresses in its pool are meaningful to its passes, and to the host only if `is_host`. */
typedef struct Machine {
    Processor processor;
    bool is_host;
    Pool *pool;
    u64 (*spare_entries)(const Query *query); /* that a pass may claim in a group table and leave unused */
    void (*clear)(Query *query, void *memory, u64 size);
    /* What is uploaded must last until the next `finish`. */
    void (*upload)(Query *query, void *memory, const void *from_host, u64 size);
    void (*download)(Query *query, void *to_host, const void *memory, u64 size);
    void (*finish)(Query *query); /* waits until what was cleared or uploaded has landed */
    void (*run)(Query *query, const struct Pass *pass, struct Outcome *outcome);
    /* Only a device is asked for the rest. Prefetches are uploads that run beside passes. */
    void (*upload_blocks)(Query *query, const BlockUpload *uploads, u64 count); /* and finishes */
    void (*prefetch)(Query *query, void *memory, const void *from_host, u64 size);
    void (*await_prefetch)(Query *query);
    void (*pin)(Query *query, const Block *on_host); /* lets passes reach the block by its host address */
    char *(*tray)(const Query *query); /* TRAY_BYTES of host memory that the query's passes reach */
} Machine;

/* Which rows and columns a SOURCE_TABLE names, as the query's message gives them. */
typedef struct TableRequest {
    u64 part_count;
    const Id128 *versions;
    const u64 *column_keys; /* part by part */
    const u64 *dictionary_keys;
} TableRequest;

typedef struct StoreRequest {
    const StoreTarget *target; /* NULL if the rows go back as values */
    const StoreColumn *columns;
} StoreRequest;

/* A query as it came from the backend. It outlives a run, so that another machine can take over. */
typedef struct Request {
    Channel *channel;
    QueryHeader header;
    Program program;
    Rows *params;
    const Id128 *function_ids;
    TableRequest *tables; /* by source */
    Message *feeds;       /* by source, once fetched */
    StoreRequest store;
    bool has_stored; /* the backend has segments, so the query cannot start again */
} Request;

typedef enum Ending {
    ENDED_WELL,
    ENDED_DECLINED,
    ENDED_DISCONNECTED,
    ENDED_UNCOMPILED, /* a kernel is not ready, and the CPU would finish before the compiler */
} Ending;

#define HELD_ENTRY_BUCKETS 256

struct Query {
    Request *request;
    const Program *program;
    const Machine *machine;
    void *machine_state;
    u32 threads;
    i32 stage; /* the one running */
    double start;
    bool may_wait_for_compiler;
    bool rehearsing; /* it only goes through the motions, to learn how much memory it needs */
    u64 pretended_blocks;
    void (*observe_pass)(Query *query, const struct Pass *pass);      /* optional */
    void (*observe_rehearsal)(Query *query, const struct Pass *pass); /* optional */
    QueryReport report;
    Declined declined;
    jmp_buf exit;
    Message reply; /* the backend's latest */
    Writer outgoing;
    Writer kernel_text;
    double next_cancel_check;
    u64 memory_in_use;
    u64 tray_used;
    u64 kept_bytes;   /* of the columns that it holds on a device until it ends */
    u64 column_bytes; /* of the columns that it holds in the host's cache */
    char *arena;
    u64 arena_left;
    u64 possessions_taken;
    struct Possession *possessions;
    struct Possession *held_entries[HELD_ENTRY_BUCKETS]; /* the cache entries among them, by key */
    struct Allocation *allocations;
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
