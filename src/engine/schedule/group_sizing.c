#include "engine/schedule/group_sizing.h"

#include "engine/schedule/buffers.h"
#include "engine/schedule/kept_texts.h"
#include "engine/schedule/passes.h"

#define GROWTH 8
#define FREE_ENTRIES (1 << 18)
#define ROOM_PER_COPIED_BYTE 64
#define BUCKET_BYTES_PER_ENTRY 16 /* at most */

/* Partitions are ranges of a hash's top bits; buckets use the bottom ones. */
#define PARTITION_BITS 10
#define ALL_HASHES (1 << PARTITION_BITS)

typedef struct HashRange {
    u32 first;
    u32 count;
} HashRange;

/* The passes agree in all of their GroupSinks but the nodes. The first one's table is the one that counts. */
static GroupSink *first_sink(const Task *task)
{
    return pass_grouping(task->passes);
}

static u64 entry_bytes(const Task *task)
{
    return first_sink(task)->shape.stride * sizeof(u64);
}

static u64 largest_capacity(const Task *task, u64 room)
{
    return MIN(room / (entry_bytes(task) + BUCKET_BYTES_PER_ENTRY), MAX_GROUP_ENTRIES) + 1;
}

static u64 bucket_bytes(u64 capacity)
{
    return sizeof(u32) << bits_for(2 * capacity - 1);
}

u64 groups_size(const Query *query, Task *task, u64 room)
{
    GroupSink *sink = first_sink(task);
    if (sink->shape.key_words == 0)
        return block_size_for(sink->table.capacity * entry_bytes(task));
    u64 most_rows = task->groups->most_rows, largest = largest_capacity(task, room);
    u64 spares = MIN(query->device->spare_entries(query), 2 * most_rows) * task->pass_count;
    double wanted = MAX(MAX(4 * sink->expected_groups, sink->expected_rows / 8), FREE_ENTRIES);
    u64 capacity = MIN((u64)MIN(wanted, (double)most_rows) + spares + 1, largest / 2 + 1);
    sink->table.capacity = sink->expected_groups > (double)capacity ? largest : capacity;
    return sink->table.capacity * entry_bytes(task) + bucket_bytes(sink->table.capacity);
}

static void keep_range(Pass *pass, Node *hash, HashRange range)
{
    Graph *graph = pass->graph;
    Node *top = node_op(graph, OP_SHIFT_RIGHT, hash, node_literal(graph, 64 - PARTITION_BITS), NULL);
    Node *offset = node_op(graph, OP_SUB, top, node_parameter(graph, range.first, ++graph->origins), NULL);
    Node *wrapped = node_op(graph, OP_AND, offset, node_literal(graph, ALL_HASHES - 1), NULL);
    pass_filter(
        pass, node_test(graph, OP_LESS, wrapped, node_parameter(graph, range.count, ++graph->origins), NULL));
}

static bool run_passes(const Job *job, Task *task, HashRange range)
{
    task->outcome = (Outcome){0};
    for (u32 i = 0; i < task->pass_count; i++) {
        Pass pass = task->passes[i];
        GroupSink *sink = pass_grouping(&pass);
        sink->table = first_sink(task)->table;
        if (range.count < ALL_HASHES) {
            pass.action_count--;
            pass = pass_copy(&pass);
            keep_range(&pass, sink->position, range);
            pass_add(&pass, (Action){ACTION_GROUP, .grouping = sink});
        }
        if (!pass_run(&pass, job->stage, &task->outcome))
            return false;
    }
    return true;
}

/* Each attempt starts by clearing `size` bytes at `zeros`. */
static bool fill(const Job *job, Task *task, HashRange range, void *zeros, u64 size)
{
    Query *query = job->query;
    bool filled;
    do {
        query->device->clear(query, zeros, size);
        kept_texts_open(query, task);
        if (task->kept)
            first_sink(task)->table.texts =
                (TextStore){(u64 *)task->kept->buffer.address, task->kept->capacity};
        filled = run_passes(job, task, range);
    } while (kept_texts_close(query, task, filled));
    return filled;
}

/* Only where there is room to spare. A kept text's address is known too late. */
static void add_key_copies(const Job *job, GroupSink *sink)
{
    Query *query = job->query;
    u64 count = MIN(sink->table.capacity, query->device->copied_keys);
    u64 size = count * sink->shape.key_words * sizeof(u64);
    if (count == 0 || sink->shape.keeps_texts || size > query_room(query) / ROOM_PER_COPIED_BYTE)
        return;
    sink->table.key_copies = query_allocate(query, size, job->stage);
    sink->table.copied_keys = count;
}

/* Leaves the entries in place if it succeeds. */
static bool try_hashing(const Job *job, Task *task, u64 capacity, HashRange range)
{
    Query *query = job->query;
    Buffer *entries = task->groups->entries;
    buffer_allocate(query, entries, capacity * entry_bytes(task));
    u32 *buckets = query_allocate(query, bucket_bytes(capacity), job->stage);
    first_sink(task)->table =
        (GroupTable){(u64 *)entries->address, buckets, bucket_bytes(capacity) / sizeof(u32) - 1, capacity};
    add_key_copies(job, first_sink(task));
    bool filled = fill(job, task, range, buckets, bucket_bytes(capacity));
    query_free(query, first_sink(task)->table.key_copies);
    query_free(query, buckets);
    if (!filled)
        buffer_free(query, entries);
    return filled;
}

/* Entries on their way to the overflow pool. */
typedef struct Collection {
    char *entries;
    u64 count;
    u64 capacity;
} Collection;

static void collect(Query *query, const Task *task, Collection *collection, HashRange range)
{
    Buffer *entries = task->groups->entries;
    u64 bytes = entry_bytes(task), needed = collection->count + task->outcome.claimed;
    if (needed > collection->capacity || !collection->entries) {
        collection->capacity =
            needed + needed * (ALL_HASHES - range.first - range.count) / (range.first + range.count) / 8 * 9;
        char *larger = query_allocate_spilled(query, collection->capacity * bytes, entries->last_stage);
        if (collection->count)
            memcpy(larger, collection->entries, collection->count * bytes);
        query_free(query, collection->entries);
        collection->entries = larger;
    }
    query->device->download(query, collection->entries + collection->count * bytes, entries->address,
                            task->outcome.claimed * bytes);
    buffer_free(query, entries);
    collection->count = needed;
    task->groups->rows += task->outcome.grouped;
    query->statistics.partitions++;
}

/* Each range is sized from the groups that those before it had. */
static void fill_in_partitions(const Job *job, Task *task, u64 capacity, double groups)
{
    Query *query = job->query;
    Collection collection = {0};
    for (HashRange range = {0}; range.first < ALL_HASHES;) {
        if (groups > (double)capacity * ALL_HASHES)
            query_out_of_memory(query, query->device->pool);
        range.count =
            (u32)MIN(MAX(0.75 * (double)capacity / groups * ALL_HASHES, 1), ALL_HASHES - MAX(range.first, 1));
        if (!try_hashing(job, task, capacity, range)) {
            groups = 2.0 * (double)capacity * ALL_HASHES / range.count;
            continue;
        }
        collect(query, task, &collection, range);
        range.first += range.count;
        groups = (double)(collection.count + 1) * ALL_HASHES / range.first;
    }
    Buffer *entries = task->groups->entries;
    entries->on_host = entries->address = collection.entries;
    entries->size = collection.count * entry_bytes(task);
    task->groups->positions = collection.count;
}

static void fill_hashed(const Job *job, Task *task)
{
    Query *query = job->query;
    const GroupSink *sink = first_sink(task);
    u64 largest = largest_capacity(task, query_room(query));
    bool hopeless = query->device->overflow_pool && sink->expected_groups > 2 * (double)largest;
    for (u64 capacity = MIN(sink->table.capacity, largest); !hopeless;
         capacity = MIN(capacity * GROWTH, largest)) {
        if (try_hashing(job, task, capacity, (HashRange){0, ALL_HASHES})) {
            task->groups->positions = task->outcome.claimed;
            task->groups->rows = task->outcome.grouped;
            buffer_shrink(query, task->groups->entries, task->outcome.claimed * entry_bytes(task));
            return;
        }
        hopeless = capacity == largest;
    }
    /* However wrong the estimate, the first partition is a fair sample. */
    fill_in_partitions(job, task, largest,
                       MIN(MAX(sink->expected_groups, 2 * (double)largest), 16 * (double)largest));
}

void groups_fill(const Job *job, Task *task)
{
    GroupSink *sink = first_sink(task);
    if (sink->shape.key_words) {
        fill_hashed(job, task);
        return;
    }
    Buffer *entries = task->groups->entries;
    buffer_allocate(job->query, entries, sink->table.capacity * entry_bytes(task));
    sink->table.entries = (u64 *)entries->address;
    fill(job, task, (HashRange){0, ALL_HASHES}, entries->address, entries->size);
    task->groups->positions = sink->table.capacity;
    task->groups->rows = task->outcome.grouped;
}
