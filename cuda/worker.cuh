/*
 * One thread's part in a pass, and the actions that write. A warp stays together from row to row; a lane
 * without a row is not `live`. Functions that take `live` must be called by the whole warp.
 */
#ifndef STRATA_CUDA_WORKER_CUH
#define STRATA_CUDA_WORKER_CUH

#include "cuda/launch.h"

#define WHOLE_WARP 0xffffffffU
#define ROUNDS_PER_POLL 16
#define STEPS_PER_POLL 1024
#define POLLS_PER_LOOK_AT_HOST 16

PORTABLE u32 own_lane()
{
    return threadIdx.x % TILE_LANES;
}

PORTABLE u64 own_warp()
{
    return (u64)blockIdx.x * (blockDim.x / TILE_LANES) + threadIdx.x / TILE_LANES;
}

PORTABLE u64 warp_count()
{
    return (u64)gridDim.x * (blockDim.x / TILE_LANES);
}

PORTABLE u64 warp_reduce(AccumulatorKind kind, u64 value)
{
    for (u32 distance = TILE_LANES / 2; distance; distance /= 2)
        value = accumulate_word(kind, value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
}

PORTABLE void count_for_warp(u64 *total, u64 count)
{
    if (!__any_sync(WHOLE_WARP, count != 0))
        return;
    count = warp_reduce(ACCUMULATE_ADD, count);
    if (own_lane() == 0)
        atomicAdd(total, count);
}

/* The last block to finish writes the outcome to the host, which takes less time than a copy would. */
PORTABLE void hand_in_tally(const Launch &launch)
{
    __threadfence();
    __syncthreads();
    if (threadIdx.x != 0 || atomicAdd(&launch.tally->finished_blocks, 1U) != gridDim.x - 1)
        return;
    __threadfence();
    for (u32 word = 0; word < sizeof(Outcome) / sizeof(u32); word++)
        ((u32 *)launch.result)[word] = ((volatile u32 *)&launch.tally->outcome)[word];
    *launch.tally = {};
}

struct Worker {
    Outcome *outcome;
    u32 *looking;
    const u32 *cancelled;
    u32 stop = 0;
    u32 rounds = 0;
    u32 steps = 0;
    u32 refined = 0;
    u32 saw_duplicate = 0;
    u64 grouped = 0;
    u64 claimed_in_order = 0;

    /* Reads over the bus queue for a microsecond each, so one thread looks at a time and none waits. */
    __forceinline__ void look_at_host()
    {
        if (*(volatile u32 *)looking || atomicExch(looking, 1U))
            return;
        if (*(const volatile u32 *)cancelled)
            atomicOr(&outcome->stop, (u32)STOP_CANCELLED);
        else
            atomicExch(looking, 0U);
    }

    __forceinline__ void poll(u32 number)
    {
        if (number % POLLS_PER_LOOK_AT_HOST == 0)
            look_at_host();
        stop |= *(volatile u32 *)&outcome->stop;
    }

    /* The whole warp asks, before each piece of work. */
    __forceinline__ bool goes_on()
    {
        if (++rounds % ROUNDS_PER_POLL == 0)
            poll(rounds / ROUNDS_PER_POLL);
        return !__any_sync(WHOLE_WARP, stop);
    }

    __forceinline__ void check(bool error)
    {
        stop |= error ? STOP_INEXACT : 0;
    }

    /* Chains end early once the pass has stopped, so that a runaway join can be cancelled. */
    __forceinline__ bool may_walk_on()
    {
        if (++steps % STEPS_PER_POLL == 0)
            poll(steps / STEPS_PER_POLL);
        return !stop;
    }

    __forceinline__ u32 next_candidate(i64 links, u32 candidate)
    {
        return may_walk_on() ? __ldg((const i32 *)links + (candidate - 1)) : 0;
    }

    __forceinline__ u32 next_candidate(u32 candidate)
    {
        return may_walk_on() ? candidate - 1 : 0;
    }

    /* Returns the first of `count` positions, for the whole warp, or -1 if they do not fit. */
    __forceinline__ i64 claim_rows(u32 count, u64 capacity, u64 *cursor = nullptr)
    {
        u64 first = own_lane() == 0 && count ? atomicAdd(cursor ? cursor : &outcome->claimed, (u64)count) : 0;
        claimed_in_order += cursor && own_lane() == 0 ? count : 0;
        first = __shfl_sync(WHOLE_WARP, first, 0);
        stop |= first + count > capacity ? STOP_FULL : 0;
        return first + count > capacity ? -1 : (i64)first;
    }

    __forceinline__ i64 append(bool &live, u64 capacity, u64 *cursor = nullptr)
    {
        u32 lanes = __ballot_sync(WHOLE_WARP, live);
        i64 first = claim_rows(__popc(lanes), capacity, cursor);
        live &= first >= 0;
        return first + __popc(lanes & ((1U << own_lane()) - 1));
    }

    /* The whole warp asks. Returns the first of this lane's. */
    __forceinline__ u64 claim_words(u32 count)
    {
        u64 through = count;
        for (u32 distance = 1; distance < TILE_LANES; distance *= 2) {
            u64 below = __shfl_up_sync(WHOLE_WARP, through, distance);
            through += own_lane() >= distance ? below : 0;
        }
        u64 first = own_lane() == TILE_LANES - 1 && through ? atomicAdd(&outcome->kept, through) : 0;
        return __shfl_sync(WHOLE_WARP, first, TILE_LANES - 1) + through - count;
    }

    __forceinline__ Text keep(bool &live, Text text, TextStore store)
    {
        u32 count = live ? text_word_count(text) : 0;
        u64 first = claim_words(count);
        stop |= first + count > store.capacity ? STOP_FULL : 0;
        live &= first + count <= store.capacity;
        return live ? text_keep(text, store.words + first) : 0;
    }

    __forceinline__ void claim_bit(i64 bitmap, u64 index)
    {
        u32 bit = 1U << index % 32;
        saw_duplicate |= atomicOr((u32 *)bitmap + index / 32, bit) & bit;
    }

    __forceinline__ void finish(const Launch &launch)
    {
        if (stop)
            atomicOr(&outcome->stop, stop);
        if (__any_sync(WHOLE_WARP, saw_duplicate) && own_lane() == 0)
            *(volatile u32 *)&outcome->duplicates = 1;
        if (claimed_in_order)
            atomicAdd(&outcome->claimed, claimed_in_order);
        count_for_warp(&outcome->grouped, grouped);
        count_for_warp(&outcome->refined, refined);
        hand_in_tally(launch);
    }
};

/* Looking first keeps many rows with one key from queueing at one word. */
PORTABLE void set_bit(i64 bitmap, u64 index)
{
    u32 *word = (u32 *)bitmap + index / 32, bit = 1U << index % 32;
    if (!(SHARED_LOAD(word) & bit))
        atomicOr(word, bit);
}

/* Likewise, where all rows bring the same value. */
PORTABLE i32 exchange(i64 address, i64 value, bool looks_first)
{
    return looks_first && SHARED_LOAD((const u32 *)address) == (u32)value
               ? (i32)value
               : atomicExch((i32 *)address, (i32)value);
}

PORTABLE void copy_bytes(i64 address, Text text)
{
    for (u32 at = 0; at < text_size(text); at++)
        ((u8 *)address)[at] = text_bytes(text)[at];
}

#endif
