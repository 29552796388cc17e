/*
 * Adds rows to a group table. Atomics on a few addresses would queue, so a small table is accumulated in
 * registers or in a thread's own shared memory, and a larger one in a block's cache and by runs.
 */
#ifndef STRATA_CUDA_GROUPS_CUH
#define STRATA_CUDA_GROUPS_CUH

#include "cuda/worker.cuh"

/* A value for each accumulator of an entry. If IS_SHORT, the totals of a warp's 32 rows fit 32 bits. */
template <u32 KEY_WORDS, bool IS_SHORT, AccumulatorKind... KINDS> struct Totals {
    static constexpr u32 width = sizeof...(KINDS);
    static constexpr bool is_short = IS_SHORT;
    u64 words[width];

    static __forceinline__ AccumulatorKind kind(u32 k)
    {
        constexpr AccumulatorKind kinds[] = {KINDS...};
        return kinds[k];
    }

    static __forceinline__ u64 *in_table(const GroupTable &table, u64 entry)
    {
        return table.entries + entry * (KEY_WORDS + width) + KEY_WORDS;
    }
};

PORTABLE void merge_word(AccumulatorKind kind, u64 *word, u64 value)
{
    if (value == 0)
        return;
    if (kind == ACCUMULATE_ADD)
        atomicAdd(word, value);
    else if (kind == ACCUMULATE_MAX)
        atomicMax(word, value);
    else if (kind == ACCUMULATE_OR)
        atomicOr(word, value);
    else if (kind == ACCUMULATE_XOR)
        atomicXor(word, value);
    else
        atomicAdd((double *)word, as_float((i64)value));
}

/* Shared memory adds only 32-bit integers natively; anything else is a loop of compare-and-swap. */
PORTABLE void merge_shared_word(AccumulatorKind kind, u64 *word, u64 value)
{
    if (kind == ACCUMULATE_ADD) {
        u32 low = (u32)value, high = (u32)(value >> 32);
        high += atomicAdd((u32 *)word, low) > ~low;
        if (high)
            atomicAdd((u32 *)word + 1, high);
    } else if (kind != ACCUMULATE_MAX || value > *(volatile u64 *)word) {
        merge_word(kind, word, value);
    }
}

template <class Row> struct RegisterGroup {
    Row totals = {};

    __forceinline__ void add(u32, const Row &row)
    {
#pragma unroll
        for (u32 k = 0; k < Row::width; k++)
            totals.words[k] = accumulate_word(Row::kind(k), totals.words[k], row.words[k]);
    }

    __forceinline__ void finish(const GroupTable &table)
    {
#pragma unroll
        for (u32 k = 0; k < Row::width; k++) {
            u64 total = warp_reduce(Row::kind(k), totals.words[k]);
            if (own_lane() == 0)
                merge_word(Row::kind(k), Row::in_table(table, 0) + k, total);
        }
    }
};

template <u32 BITS> constexpr u32 ones_in = BITS % 2 + ones_in<BITS / 2>;
template <> constexpr u32 ones_in<0> = 0;

/*
 * Shared memory's bandwidth is the limit here, so sums that stay below 2^32 in one thread take half a word.
 * SMALL has a bit for each of those.
 */
template <class Row, u32 ENTRIES, u32 THREADS, u32 SMALL> struct PrivateGroups {
    static constexpr u32 width = Row::width - ones_in<SMALL> / 2;
    typedef u64 Memory[ENTRIES][width][THREADS];
    Memory &words;

    static __forceinline__ u32 small_before(u32 k)
    {
        return __popc(SMALL & (u32)low_bits(k));
    }

    static __forceinline__ u32 word_of(u32 k)
    {
        return SMALL >> k & 1 ? Row::width - ones_in<SMALL> + small_before(k) / 2 : k - small_before(k);
    }

    static __forceinline__ u32 shift_of(u32 k)
    {
        return SMALL >> k & 1 ? small_before(k) % 2 * 32 : 0;
    }

    __forceinline__ explicit PrivateGroups(Memory &memory) : words(memory)
    {
        for (u32 word = 0; word < ENTRIES * width; word++)
            words[word / width][word % width][threadIdx.x] = 0;
    }

    /* With one address, and every load before the first store, the thread waits for memory only once. */
    __forceinline__ void add(u32 entry, const Row &row)
    {
        u64 *own = (u64 *)((char *)words + threadIdx.x * sizeof(u64) + entry * (u32)sizeof *words);
        u64 totals[width];
#pragma unroll
        for (u32 word = 0; word < width; word++)
            totals[word] = own[word * THREADS];
#pragma unroll
        for (u32 k = 0; k < Row::width; k++)
            totals[word_of(k)] =
                accumulate_word(Row::kind(k), totals[word_of(k)], row.words[k] << shift_of(k));
#pragma unroll
        for (u32 word = 0; word < width; word++)
            own[word * THREADS] = totals[word];
    }

    __forceinline__ void finish(const GroupTable &table)
    {
        __syncthreads();
        for (u32 at = threadIdx.x / TILE_LANES; at < ENTRIES * Row::width; at += THREADS / TILE_LANES) {
            u32 k = at % Row::width;
            u64 total = 0;
            for (u32 thread = own_lane(); thread < THREADS; thread += TILE_LANES) {
                u64 part = words[at / Row::width][word_of(k)][thread] >> shift_of(k);
                total = accumulate_word(Row::kind(k), total, SMALL >> k & 1 ? (u32)part : part);
            }
            total = warp_reduce(Row::kind(k), total);
            if (own_lane() == 0)
                merge_word(Row::kind(k), table.entries + at, total);
        }
    }
};

#define MOST_RUNS_WORTH_COMBINING 20

/* Gathers each run of lanes with one entry into its first lane. Returns whether this lane has work left. */
template <class Row> PORTABLE bool combine_runs(u32 entry, Row &row)
{
    bool starts = __shfl_up_sync(WHOLE_WARP, entry, 1) != entry || own_lane() == 0;
    u32 start_lanes = __ballot_sync(WHOLE_WARP, starts || entry == NO_ENTRY);
    if (__popc(start_lanes) > MOST_RUNS_WORTH_COMBINING)
        return entry != NO_ENTRY;
    u32 followers = __ffs(start_lanes >> own_lane() >> 1 | 0x80000000U >> own_lane()) - 1;
    for (u32 distance = 1; __any_sync(WHOLE_WARP, distance <= followers); distance *= 2) {
#pragma unroll
        for (u32 k = 0; k < Row::width; k++) {
            u64 later = Row::is_short ? __shfl_down_sync(WHOLE_WARP, (u32)row.words[k], distance)
                                      : __shfl_down_sync(WHOLE_WARP, row.words[k], distance);
            u64 total = accumulate_word(Row::kind(k), row.words[k], distance <= followers ? later : 0);
            row.words[k] = Row::is_short ? (u32)total : total;
        }
    }
    return starts && entry != NO_ENTRY;
}

template <class Row> PORTABLE void merge_row(const GroupTable &table, u32 entry, const Row &row)
{
#pragma unroll
    for (u32 k = 0; k < Row::width; k++)
        merge_word(Row::kind(k), Row::in_table(table, entry) + k, row.words[k]);
}

/* The whole warp calls `add` of the next two. A lane without a row gives NO_ENTRY. */
template <class Row> struct GlobalGroups {
    __forceinline__ void add(const Launch &launch, u32 entry, Row row)
    {
        if (combine_runs(entry, row))
            merge_row(launch.groups, entry, row);
    }

    __forceinline__ void finish(const GroupTable &)
    {
    }
};

/* A slot belongs to the first entry that asks for it, so common groups tend to have one. */
template <class Row, u32 SLOTS> struct CachedGroups {
    struct Memory {
        u64 words[Row::width][SLOTS];
        u32 entries[SLOTS];
    };
    Memory &cache;

    __forceinline__ explicit CachedGroups(Memory &memory) : cache(memory)
    {
        for (u32 slot = threadIdx.x; slot < SLOTS; slot += blockDim.x) {
            cache.entries[slot] = NO_ENTRY;
            for (u32 k = 0; k < Row::width; k++)
                cache.words[k][slot] = 0;
        }
        __syncthreads();
    }

    __forceinline__ void add(const Launch &launch, u32 entry, Row row)
    {
        if (!combine_runs(entry, row))
            return;
        u32 slot = (entry << launch.copy_bits | (own_lane() & ((1U << launch.copy_bits) - 1))) % SLOTS;
        u32 owner = *(volatile u32 *)&cache.entries[slot];
        if (owner == NO_ENTRY)
            owner = atomicCAS(&cache.entries[slot], NO_ENTRY, entry);
        if (owner != NO_ENTRY && owner != entry) {
            merge_row(launch.groups, entry, row);
            return;
        }
#pragma unroll
        for (u32 k = 0; k < Row::width; k++)
            merge_shared_word(Row::kind(k), &cache.words[k][slot], row.words[k]);
    }

    __forceinline__ void finish(const GroupTable &table)
    {
        __syncthreads();
        for (u32 slot = threadIdx.x; slot < SLOTS; slot += blockDim.x) {
            Row row;
#pragma unroll
            for (u32 k = 0; k < Row::width; k++)
                row.words[k] = cache.words[k][slot];
            if (cache.entries[slot] != NO_ENTRY)
                merge_row(table, cache.entries[slot], row);
        }
    }
};

#endif
