/* Least significant digit first. Threads count and scatter a slice each, in order, which keeps it stable. */
#include "engine/stage/radix.h"

#include "engine/runtime/workers.h"
#include "common/plane/plane.h"

#define FEW_ITEMS 64
#define MAX_DIGIT_BITS 11
#define SLICE_ITEMS (1 << 15)

typedef struct Round {
    RadixItem *from;
    RadixItem *to;
    u64 count;
    u64 slices;
    u32 shift;
    u32 bits;
    u32 *places; /* by slice, then digit */
} Round;

static void insertion_sort(RadixItem *items, u64 count)
{
    for (u64 i = 1; i < count; i++) {
        RadixItem item = items[i];
        u64 at = i;
        for (; at > 0 && items[at - 1].key > item.key; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static bool count_slice(void *context, u32 seat, u64 slice)
{
    const Round round = *(Round *)context;
    u32 *counts = memset(round.places + (slice << round.bits), 0, sizeof(u32) << round.bits);
    u64 mask = low_bits(round.bits), end = round.count * (slice + 1) / round.slices;
    for (u64 i = round.count * slice / round.slices; i < end; i++)
        counts[round.from[i].key >> round.shift & mask]++;
    return true;
}

static bool scatter_slice(void *context, u32 seat, u64 slice)
{
    const Round round = *(Round *)context;
    u32 *places = round.places + (slice << round.bits);
    u64 mask = low_bits(round.bits), end = round.count * (slice + 1) / round.slices;
    for (u64 i = round.count * slice / round.slices; i < end; i++)
        round.to[places[round.from[i].key >> round.shift & mask]++] = round.from[i];
    return true;
}

static void run_round(Query *query, Round *round)
{
    workers_run(&(Work){round->slices, query->threads, count_slice, round});
    u32 next = 0;
    for (u64 digit = 0; digit < 1ULL << round->bits; digit++) {
        for (u64 slice = 0; slice < round->slices; slice++) {
            u32 *place = &round->places[(slice << round->bits) + digit];
            next += *place;
            *place = next - *place;
        }
    }
    workers_run(&(Work){round->slices, query->threads, scatter_slice, round});
    if (query_cancelled(query))
        query_end(query, ENDED_DISCONNECTED);
}

void radix_sort(Query *query, RadixItem *items, u64 count)
{
    if (count <= FEW_ITEMS) {
        insertion_sort(items, count);
        return;
    }
    u64 varying = 0;
    for (u64 i = 1; i < count; i++)
        varying |= items[i].key ^ items[0].key;

    Round round = {items, items + count, count, MAX(MIN(count / SLICE_ITEMS, query->threads), 1),
                   .bits = MIN(bits_for(count), MAX_DIGIT_BITS)};
    round.places = NEW(query, u32, round.slices << round.bits);
    for (; varying; varying &= ~(low_bits(round.bits) << round.shift)) {
        round.shift = __builtin_ctzll(varying);
        run_round(query, &round);
        RadixItem *filled = round.to;
        round.to = round.from;
        round.from = filled;
    }
    if (round.from != items)
        memcpy(items, round.from, count * sizeof *items);
}
