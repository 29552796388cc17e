/*
 * One kernel that interprets any pass, so that a query need not wait for the compiler. A warp goes through
 * the instructions together, and each lane keeps its row's values in local memory.
 *
 * The includer defines GENERIC_HAS_TEXT. Without the operations on text, it compiles in under a third of the
 * time.
 */
#ifndef STRATA_CUDA_GENERIC_CUH
#define STRATA_CUDA_GENERIC_CUH

#include "cuda/filters.cuh"
#include "cuda/generic.h"
#include "cuda/groups.cuh"

/* As CachedGroups, with any number of accumulators. */
struct GenericCache {
    u64 words[GENERIC_CACHE_WORDS];
    u32 entries[GENERIC_CACHE_SLOTS];
};

struct Slots {
    const i128 *constants;
    i64 lows[GENERIC_SLOTS];
    i64 highs[GENERIC_SLOTS];

    __forceinline__ i64 getN(i32 slot) const
    {
        return slot < 0 ? __ldg((const i64 *)(constants + ~slot)) : lows[slot];
    }

    __forceinline__ i128 getW(i32 slot) const
    {
        return slot < 0 ? constants[~slot] : op_JOIN_HALVES(lows[slot], highs[slot], 0);
    }

    __forceinline__ i64 getZ(i32) const
    {
        return 0;
    }

    __forceinline__ void setN(i32 slot, i64 value)
    {
        lows[slot] = value;
    }

    __forceinline__ void setW(i32 slot, i128 value)
    {
        lows[slot] = (i64)value;
        highs[slot] = (i64)(value >> 64);
    }
};

#define OPERATE(name, R, A, B, C, definition)                                                                \
    case DO_##name:                                                                                          \
        slots.set##R(at.to, op_##name(slots.get##A(at.a), slots.get##B(at.b), slots.get##C(at.c)));          \
        break;

/* Kept apart from the loop, which would otherwise need as many registers as the largest of them. */
static __noinline__ void operate_on_text(Instruction at, Slots &slots, u64 *rooms)
{
    switch (at.code) {
#define OPERATE_IN_ROOM(name, R, A, B, C, definition)                                                        \
    case DO_##name:                                                                                          \
        slots.set##R(at.to, op_##name(slots.get##A(at.a), slots.get##B(at.b), slots.get##C(at.c),            \
                                      rooms + at.number));                                                   \
        break;
        TEXT_OPERATIONS(OPERATE)
        TRANSIENT_OPERATIONS(OPERATE_IN_ROOM)
    }
}

template <class Packed>
PORTABLE u32 filter_by_range(const GenericFilter &filter, const Tile &tile, u32 mask, bool refines,
                             u32 &refined)
{
    const Packed column(filter.readers, tile);
    const RangeFilter<Packed> range(column, filter.low, filter.high);
    return range.empty ? 0
           : refines   ? range.refine(mask, refined)
                       : range.approximate(mask & ~column.null_slots(tile));
}

PORTABLE u32 filter_otherwise(const GenericFilter &filter, const Tile &tile, u32 mask)
{
    const MixedColumn column(filter.readers, tile);
    if (filter.wants_nulls)
        return mask & column.null_slots(tile);
    mask &= ~column.null_slots(tile);
    if (filter.is_summary)
        return filter_by_summary(column, mask, KeyBitmap<u64>(filter.bitmap, filter.low, filter.size),
                                 filter.shift);
    const KeyBitmap<u64> bitmap(filter.bitmap, filter.low, filter.size);
    return filter.is_approximate
               ? filter_by_bitmap(Approximations<MixedColumn>(filter.readers, tile), mask, bitmap)
               : filter_by_bitmap(column, mask, bitmap);
}

/* All ranges approximate before any refines. */
static __noinline__ u32 filter_tile(const GenericLaunch &pass, const Tile &tile, u32 &refined)
{
    u32 mask = tile.visible(pass.launch);
    for (u32 turn = 0; turn < 2 * pass.filter_count && __any_sync(WHOLE_WARP, mask); turn++) {
        const GenericFilter &filter = pass.filters[turn % pass.filter_count];
        bool refines = turn >= pass.filter_count;
        if (filter.is_range && !(refines && filter.is_approximate))
            mask = filter_by_range<MixedColumn>(filter, tile, mask, refines, refined);
        else if (filter.is_range)
            mask = filter_by_range<Approximations<MixedColumn>>(filter, tile, mask, refines, refined);
        else if (refines)
            mask = filter_otherwise(filter, tile, mask);
    }
    return mask;
}

/* One thread's part. */
struct Interpreter {
    const GenericLaunch &pass;
    GenericCache &cache;
    Slots &slots;
    u64 *rooms;
    u64 *key;
    Worker worker;
    EntrySupply supply;
    u64 *accumulators; /* of the row's group: in the table, or else NULL */
    u32 cached_slot;

    __forceinline__ void find_group(i64 position)
    {
        u32 entry = pass.shape.key_words ? group_find(&pass.launch.groups, pass.shape, position, key, &supply)
                                         : (u32)position;
        worker.stop |= entry == NO_ENTRY ? STOP_FULL : 0;
        accumulators = entry == NO_ENTRY ? nullptr : in_table(entry);
        cached_slot = 0;
        if (!pass.cached_groups || entry == NO_ENTRY)
            return;
        u32 copies = pass.launch.copy_bits;
        cached_slot = (entry << copies | (own_lane() & ((1U << copies) - 1))) % pass.cached_groups;
        u32 owner = *(volatile u32 *)&cache.entries[cached_slot];
        if (owner == NO_ENTRY)
            owner = atomicCAS(&cache.entries[cached_slot], NO_ENTRY, entry);
        if (owner == NO_ENTRY || owner == entry)
            accumulators = nullptr;
    }

    __forceinline__ u64 *in_table(u64 entry) const
    {
        return pass.launch.groups.entries + entry * pass.shape.stride + pass.shape.key_words;
    }

    __forceinline__ void accumulate(u32 index, AccumulatorKind kind, u64 value)
    {
        if (accumulators)
            merge_word(kind, accumulators + index, value);
        else if (!worker.stop)
            merge_shared_word(kind, &cache.words[index * pass.cached_groups + cached_slot], value);
    }

    __forceinline__ void read_column(Instruction at, const Tile &tile, u32 row)
    {
        i64 readers = slots.getN(at.a);
        if (at.code == DO_TEXT)
            slots.setW(at.to, Column(readers, tile).text(row));
        else if (at.code == DO_IS_NULL)
            slots.setN(at.to, Column(readers, tile).is_null(row));
        else if (at.code == DO_DISPLAY_SCALE)
            slots.setN(at.to, Column(readers, tile).display_scale(row));
        else if (at.code == DO_CELL_SPAN)
            slots.setN(at.to, Approximations<MixedColumn>(readers, tile).cell_span(row));
        else
            slots.setN(at.to, at.detail ? Approximations<MixedColumn>(readers, tile).code(row)
                                        : MixedColumn(readers, tile).code(row));
    }

    __forceinline__ void store(Instruction at)
    {
        i64 address = slots.getN(at.b) + at.number, value = slots.getN(at.a);
        if (at.detail == 1)
            *(u8 *)address = (u8)value;
        else if (at.detail == 4)
            *(i32 *)address = (i32)value;
        else
            *(i64 *)address = value;
    }

    /* For a live lane. */
    __forceinline__ void do_alone(Instruction at, const Tile &tile, u64 row)
    {
        switch (at.code) {
            PURE_OPERATIONS(OPERATE)
            TABLE_OPERATIONS(OPERATE)
        case DO_ROW:
            return slots.setN(at.to, row);
        case DO_CODE:
        case DO_IS_NULL:
        case DO_DISPLAY_SCALE:
        case DO_TEXT:
        case DO_CELL_SPAN:
            return read_column(at, tile, (u32)row);
        case DO_CHECK:
            return worker.check(slots.getN(at.a));
        case DO_STORE:
            return store(at);
        case DO_SET_BIT:
            return set_bit(slots.getN(at.b), slots.getN(at.a));
        case DO_CLAIM_BIT:
            return worker.claim_bit(slots.getN(at.b), slots.getN(at.a));
        case DO_EXCHANGE:
            return slots.setN(at.to, exchange(slots.getN(at.b), slots.getN(at.a), at.detail));
        case DO_COPY_BYTES:
            return copy_bytes(slots.getN(at.b), slots.getW(at.a));
        case DO_KEY:
            key[at.number] = slots.getN(at.a);
            return;
        case DO_FIND_GROUP:
            worker.grouped++;
            return find_group(slots.getN(at.a));
        case DO_ACCUMULATE:
            return accumulate(at.number, (AccumulatorKind)at.detail, slots.getN(at.a));
        default:
            if (GENERIC_HAS_TEXT)
                operate_on_text(at, slots, rooms);
        }
    }

    __forceinline__ bool try_candidate(Instruction at)
    {
        worker.check(slots.getN(at.b));
        u32 candidate = (u32)slots.lows[at.to];
        bool passes = slots.getN(at.a);
        if (passes)
            slots.highs[at.to] = candidate;
        slots.lows[at.to] = passes && at.detail & TRY_FIRST_ONLY ? 0
                            : at.detail & TRY_HAS_LINKS ? worker.next_candidate(slots.getN(at.c), candidate)
                                                        : worker.next_candidate(candidate);
        return passes;
    }

    /* Returns whether to jump. */
    __forceinline__ bool do_together(Instruction at, bool &live, u64 cursor)
    {
        switch (at.code) {
        case DO_FILTER:
            live = live && slots.getN(at.a);
            return !__any_sync(WHOLE_WARP, live);
        case DO_APPEND:
            slots.setN(at.to, worker.append(live, slots.getN(at.a),
                                            at.detail ? (u64 *)slots.getN(at.b) + cursor : nullptr));
            return false;
        case DO_KEEP:
            if (at.detail)
                slots.setW(at.to, worker.keep(live, slots.getW(at.a), text_store_of(slots.getW(at.b))));
            else
                worker.claim_words(live ? text_word_count(slots.getW(at.a)) : 0);
            return false;
        case DO_START_WALK:
            slots.setW(at.to, live ? op_JOIN_HALVES(slots.getN(at.a), at.detail ? WALK_OWED : 0, 0) : 0);
            return false;
        case DO_CANDIDATE:
            live = (slots.lows[at.to] = slots.lows[at.a]) != 0;
            return !__any_sync(WHOLE_WARP, live);
        case DO_TRY:
            live = live && try_candidate(at);
            return at.detail & TRY_FIRST_ONLY || !__any_sync(WHOLE_WARP, live);
        case DO_FIRST_MATCH:
            live = slots.highs[at.a] != 0;
            slots.lows[at.to] = op_GREATEST(slots.highs[at.a], 0, 0);
            return !__any_sync(WHOLE_WARP, live);
        case DO_UNMATCHED:
            live = slots.highs[at.a] == WALK_OWED;
            slots.highs[at.a] = slots.lows[at.to] = 0;
            return __any_sync(WHOLE_WARP, live);
        default:
            return true;
        }
    }

    __forceinline__ void run_row(const Tile &tile, u64 row, bool live, u64 cursor)
    {
        for (u32 next = 0;;) {
            const Instruction at = pass.instructions[next++];
            if (at.code == DO_END)
                return;
            if (at.code >= DO_FILTER)
                next = do_together(at, live, cursor) ? at.number : next;
            else if (live)
                do_alone(at, tile, row);
        }
    }

    /* Without a table, a task is as many rows as there are lanes. */
    __forceinline__ void run_tasks(u16 *row_list)
    {
        const Launch &launch = pass.launch;
        u64 tasks = launch.tiles ? launch.tile_count << launch.sharing_bits
                                 : (launch.rows + TILE_LANES - 1) / TILE_LANES;
        for (u64 task = own_warp(); task < tasks && worker.goes_on(); task += warp_count()) {
            const Tile tile = launch.tiles ? Tile(launch, task) : Tile();
            u32 refined = 0;
            const RowList rows(row_list, launch.tiles ? filter_tile(pass, tile, refined) : ~0U);
            worker.refined += tile.turn ? 0 : refined;
            u64 start = launch.tiles ? 0 : task * TILE_LANES,
                cursor = launch.tiles ? tile_cursor(tile.segment, tile.index) : task;
            u32 count = launch.tiles ? rows.count : (u32)op_LEAST(launch.rows - start, TILE_LANES, 0);
            for (u32 first = tile.turn * TILE_LANES; first < count; first += tile.turns * TILE_LANES)
                run_row(tile, start + rows[first + own_lane()], first + own_lane() < count, cursor);
        }
    }

    __forceinline__ void merge_cache()
    {
        for (u32 at = threadIdx.x; at < pass.cached_groups * pass.accumulator_count; at += blockDim.x) {
            u32 index = at / pass.cached_groups, entry = cache.entries[at % pass.cached_groups];
            if (entry != NO_ENTRY)
                merge_word((AccumulatorKind)pass.accumulator_kinds[index], in_table(entry) + index,
                           cache.words[at]);
        }
    }
};

extern "C" __global__ void __launch_bounds__(GENERIC_THREADS, 3)
    run_pass(const __grid_constant__ GenericLaunch pass)
{
    __shared__ u16 row_lists[GENERIC_THREADS / TILE_LANES][TILE_ROWS];
    __shared__ GenericCache cache;
    for (u32 at = threadIdx.x; at < pass.cached_groups * pass.accumulator_count; at += blockDim.x)
        cache.words[at] = 0;
    for (u32 slot = threadIdx.x; slot < pass.cached_groups; slot += blockDim.x)
        cache.entries[slot] = NO_ENTRY;
    __syncthreads();

    Slots slots;
    u64 rooms[GENERIC_ROOM_WORDS], key[GENERIC_KEY_WORDS];
    slots.constants = pass.constants;
    Tally *tally = pass.launch.tally;
    Interpreter interpreter = {pass,
                               cache,
                               slots,
                               rooms,
                               key,
                               {&tally->outcome, &tally->looking, pass.launch.cancelled},
                               {&tally->outcome, 1}};
    interpreter.run_tasks(row_lists[threadIdx.x / TILE_LANES]);
    __syncthreads();
    interpreter.merge_cache();
    supply_close(&interpreter.supply, &pass.launch.groups, pass.shape);
    interpreter.worker.finish(pass.launch);
}

#endif
