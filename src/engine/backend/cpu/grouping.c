#include "engine/backend/cpu/grouping.h"

#include "common/plane/vector.h"

#define OWN_ARRAY_BYTES (8 << 20)
#define OWN_HASHED_BYTES (128 << 10)
#define SUMS_AT_ONCE 4

static u64 own_entry_count(const CpuWorker *worker, const GroupSink *grouping)
{
    const Query *query = worker->pass->graph->query;
    u64 entry_bytes = grouping->accumulator_count * sizeof(u64), capacity = grouping->table.capacity;
    if (grouping->table.buckets)
        return MIN(capacity, MAX(OWN_HASHED_BYTES / entry_bytes, 1));
    u64 room = MIN(OWN_ARRAY_BYTES, host_pool.budget / 8 / query->budget.threads);
    bool repaid = capacity <= 4096 || (double)(capacity * query->budget.threads) < grouping->expected_rows;
    return capacity == 1 || (repaid && capacity * entry_bytes <= room) ? capacity : 0;
}

static void start(CpuWorker *worker, const GroupSink *grouping)
{
    worker->supply = (EntrySupply){worker->outcome, MAX_ENTRY_CLAIM};
    u64 entries = worker->alone ? 0 : own_entry_count(worker, grouping);
    u64 size = entries * grouping->accumulator_count * sizeof(u64);
    if (size)
        worker->own_groups = cache_allocate(&host_pool, size);
    if (worker->own_groups.address) {
        memset(worker->own_groups.address, 0, size);
        worker->own_entries = entries;
    }
}

static const i64 *find_entries(Batch *batch, const GroupSink *grouping)
{
    CpuWorker *worker = batch->worker;
    const GroupTable table = grouping->table;
    const GroupShape shape = grouping->shape;
    const i64 *hashes = batch_narrow(batch, grouping->position);
    const i64 **words = SCRATCH(worker, const i64 *, shape.key_words);
    for (u32 k = 0; k < shape.key_words; k++)
        words[k] = batch_narrow(batch, grouping->key[k]);

    for (u32 i = 0; i < batch->count; i++)
        __builtin_prefetch(table.buckets + (hashes[i] & table.bucket_mask));
    for (u32 i = 0; i < batch->count; i++) {
        u32 found = __atomic_load_n(table.buckets + (hashes[i] & table.bucket_mask), __ATOMIC_RELAXED);
        __builtin_prefetch(table.entries + (u64)(found - (found > 0)) * shape.stride);
    }
    i64 *entries = SCRATCH(worker, i64, batch->count);
    u64 *key = SCRATCH(worker, u64, shape.key_words);
    for (u32 i = 0; i < batch->count; i++) {
        for (u32 k = 0; k < shape.key_words; k++)
            key[k] = (u64)words[k][i];
        entries[i] = shape.key_words == 1 ? group_find(&table, (GroupShape){1, 0, shape.stride}, hashes[i],
                                                       key, &worker->supply)
                                          : group_find(&table, shape, hashes[i], key, &worker->supply);
        if (entries[i] == NO_ENTRY)
            worker_stop(worker, STOP_FULL);
    }
    return entries;
}

PORTABLE u64 reduce_as(AccumulatorKind kind, u64 so_far, const i64 *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        so_far = accumulate_word(kind, so_far, (u64)values[i]);
    return so_far;
}

TILE_LOOP u64 reduce(AccumulatorKind kind, u64 so_far, const i64 *values, size_t count)
{
    return kind == ACCUMULATE_ADD         ? reduce_as(ACCUMULATE_ADD, so_far, values, count)
           : kind == ACCUMULATE_MAX       ? reduce_as(ACCUMULATE_MAX, so_far, values, count)
           : kind == ACCUMULATE_FLOAT_ADD ? reduce_as(ACCUMULATE_FLOAT_ADD, so_far, values, count)
                                          : reduce_as(kind, so_far, values, count);
}

/* Accumulators that only this thread writes, and the one that each row goes to. */
typedef struct Targets {
    u64 *words;
    u64 stride;
    const i64 *entries;
    size_t count;
} Targets;

PORTABLE void scatter_as(AccumulatorKind kind, Targets to, const i64 *const *values, u32 width)
{
    const i64 *columns[SUMS_AT_ONCE];
    memcpy(columns, values, width * sizeof *columns);
    for (size_t i = 0; i < to.count; i++) {
        u64 *words = to.words + to.entries[i] * to.stride;
        for (u32 k = 0; k < width; k++)
            words[k] = accumulate_word(kind, words[k], (u64)columns[k][i]);
    }
}

/* Sums go several at a time: each waits for the last row's store when the group repeats. */
static void scatter(AccumulatorKind kind, Targets to, const i64 *const *values, u32 width)
{
    if (kind == ACCUMULATE_MAX)
        scatter_as(ACCUMULATE_MAX, to, values, 1);
    else if (kind == ACCUMULATE_FLOAT_ADD)
        scatter_as(ACCUMULATE_FLOAT_ADD, to, values, 1);
    else if (kind != ACCUMULATE_ADD)
        scatter_as(kind, to, values, 1);
    else if (width == 1)
        scatter_as(ACCUMULATE_ADD, to, values, 1);
    else if (width == 2)
        scatter_as(ACCUMULATE_ADD, to, values, 2);
    else if (width == 3)
        scatter_as(ACCUMULATE_ADD, to, values, 3);
    else
        scatter_as(ACCUMULATE_ADD, to, values, SUMS_AT_ONCE);
}

static void accumulate_privately(Batch *batch, const GroupSink *grouping, Targets to)
{
    const Accumulator *next = grouping->accumulators, *end = next + grouping->accumulator_count;
    while (next < end) {
        AccumulatorKind kind = next->kind;
        if (!to.entries && kind == ACCUMULATE_ADD && next->value->uniform) {
            *to.words++ += (u64)next++->value->value * to.count;
            continue;
        }
        const i64 *values[SUMS_AT_ONCE];
        u32 width = 0;
        do
            values[width++] = batch_narrow(batch, next++->value);
        while (to.entries && kind == ACCUMULATE_ADD && next < end && next->kind == kind &&
               width < SUMS_AT_ONCE);
        if (to.entries)
            scatter(kind, to, values, width);
        else
            *to.words = reduce(kind, *to.words, values[0], to.count);
        to.words += width;
    }
}

static void merge_entry(const GroupSink *grouping, u64 entry, const u64 *values)
{
    u64 *words = grouping->table.entries + entry * grouping->shape.stride + grouping->shape.key_words;
    for (u32 k = 0; k < grouping->accumulator_count; k++) {
        AccumulatorKind kind = grouping->accumulators[k].kind;
        if (values[k] == 0)
            continue;
        if (kind == ACCUMULATE_ADD) {
            SHARED_ADD(words + k, values[k]);
            continue;
        }
        u64 old = __atomic_load_n(words + k, __ATOMIC_RELAXED), merged;
        while (
            (merged = accumulate_word(kind, old, values[k])) != old &&
            !__atomic_compare_exchange_n(words + k, &old, merged, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            ;
    }
}

/* Neighbours in one group are combined first, so that clustered keys cost one atomic update a group. */
static void accumulate_by_runs(Batch *batch, const GroupSink *grouping, const i64 *entries)
{
    CpuWorker *worker = batch->worker;
    u32 width = grouping->accumulator_count;
    i64 *runs = SCRATCH(worker, i64, batch->count), *run_entries = SCRATCH(worker, i64, batch->count);
    i64 last = 0;
    for (size_t i = 0, count = batch->count; i < count; i++) {
        last += i > 0 && entries[i] != entries[i - 1];
        runs[i] = last;
        run_entries[last] = entries[i];
    }
    for (i64 run = 0; run <= last; run++)
        __builtin_prefetch(grouping->table.entries + run_entries[run] * grouping->shape.stride, 1);
    u64 size = (last + 1) * width * sizeof(u64), *totals = memset(worker_scratch(worker, size), 0, size);
    accumulate_privately(batch, grouping, (Targets){totals, width, runs, batch->count});

    for (i64 run = 0; run <= last; run++, totals += width) {
        if ((u64)run_entries[run] >= worker->own_entries) {
            merge_entry(grouping, run_entries[run], totals);
            continue;
        }
        u64 *own = (u64 *)worker->own_groups.address + run_entries[run] * width;
        for (u32 k = 0; k < width; k++)
            own[k] = accumulate_word(grouping->accumulators[k].kind, own[k], totals[k]);
    }
}

TILE_LOOP bool all_below(const i64 *entries, size_t count, i64 limit)
{
    i64 beyond = 0;
    for (size_t i = 0; i < count; i++)
        beyond |= limit - 1 - entries[i];
    return beyond >= 0;
}

void grouping_add(Batch *batch, const GroupSink *grouping)
{
    CpuWorker *worker = batch->worker;
    const GroupTable *table = &grouping->table;
    if (worker->grouped == 0 && grouping->accumulator_count)
        start(worker, grouping);
    worker->grouped += batch->count;

    Targets to = {worker->own_groups.address, grouping->accumulator_count, NULL, batch->count};
    if (table->buckets)
        to.entries = find_entries(batch, grouping);
    else if (table->capacity > 1 || (!worker->alone && !worker->own_entries))
        to.entries = batch_narrow(batch, grouping->position);

    if (worker->alone) {
        to.words = table->entries + grouping->shape.key_words;
        to.stride = grouping->shape.stride;
        accumulate_privately(batch, grouping, to);
    } else if (worker->own_entries == table->capacity ||
               all_below(to.entries, to.count, (i64)worker->own_entries)) {
        accumulate_privately(batch, grouping, to);
    } else {
        accumulate_by_runs(batch, grouping, to.entries);
    }
}

void grouping_finish(CpuWorker *worker, const GroupSink *grouping)
{
    supply_close(&worker->supply, &grouping->table, grouping->shape);
    u64 entries =
        grouping->table.buckets ? MIN(worker->own_entries, worker->outcome->claimed) : worker->own_entries;
    for (u64 entry = 0; entry < entries; entry++)
        merge_entry(grouping, entry,
                    (const u64 *)worker->own_groups.address + entry * grouping->accumulator_count);
}
