/*
 * Most significant digit first, so that later words are read only for rows that tie in the earlier ones. All
 * threads split a large range together; each then sorts small ranges alone, within its own cache.
 */
#include "engine/runtime/radix.h"

#include <stdint.h>

#include "common/plane/plane.h"
#include "engine/runtime/workers.h"

#define FEW_ITEMS 24
#define MAX_DIGIT_BITS 11
#define SLICE_ITEMS (1 << 15)
#define RANGES_PER_THREAD 4

/* Rows that are equal in all that has been looked at so far. Their items hold word `word`. */
typedef struct SortRange {
    RadixItem *items;
    RadixItem *spare;
    u32 *positions; /* where its part of the answer goes */
    u64 count;
    u32 word;
} SortRange;

typedef struct RadixDigit {
    u32 shift;
    u32 bits;
} RadixDigit;

static u64 digit_of(RadixDigit digit, u64 key)
{
    return key >> digit.shift & low_bits(digit.bits);
}

/* The leading bits that vary: about as many as leave one row for each value. */
static RadixDigit choose_digit(u64 varying, u64 count)
{
    u32 top = bits_for(varying), bits = MIN(MIN(bits_for(count) - 1, MAX_DIGIT_BITS), top);
    return (RadixDigit){top - bits, bits};
}

static SortRange part_of(const SortRange *range, u64 first, u64 end)
{
    return (SortRange){range->spare + first, range->items + first, range->positions + first, end - first,
                       range->word};
}

static u64 varying_bits(const SortRange *range, u64 first, u64 end)
{
    u64 varying = 0, reference = range->items->key;
    for (u64 i = first; i < end; i++)
        varying |= range->items[i].key ^ reference;
    return varying;
}

static void load_word_of(const SortInput *input, const SortRange *range, u64 first, u64 end)
{
    const u64 *words = input->words + range->word * input->count;
    for (RadixItem *item = range->items + first; item < range->items + end; item++)
        item->key = words[item->position];
}

static void write_positions(const SortRange *range, u64 first, u64 end)
{
    for (u64 i = first; i < end; i++)
        range->positions[i] = range->items[i].position;
}

static bool comes_before(const SortInput *input, u32 word, RadixItem a, RadixItem b)
{
    while (a.key == b.key && ++word < input->word_count) {
        a.key = input->words[word * input->count + a.position];
        b.key = input->words[word * input->count + b.position];
    }
    return a.key < b.key;
}

static void insertion_sort(const SortInput *input, const SortRange *range)
{
    RadixItem *items = range->items;
    for (u64 i = 1; i < range->count; i++) {
        RadixItem item = items[i];
        u64 at = i;
        for (; at > 0 && comes_before(input, range->word, item, items[at - 1]); at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static void count_digits(const SortRange *range, RadixDigit digit, u64 first, u64 end, u32 *counts)
{
    memset(counts, 0, sizeof *counts << digit.bits);
    for (const RadixItem *item = range->items + first; item < range->items + end; item++)
        counts[digit_of(digit, item->key)]++;
}

static void scatter(const SortRange *range, RadixDigit digit, u64 first, u64 end, u32 *places)
{
    RadixItem *to = range->spare;
    for (const RadixItem *item = range->items + first; item < range->items + end; item++)
        to[places[digit_of(digit, item->key)]++] = *item;
}

/* `counts` go by slice, then digit, and become the places where those start. */
static void counts_to_places(u32 *counts, u64 slices, RadixDigit digit)
{
    u32 next = 0;
    for (u64 value = 0; value < 1ULL << digit.bits; value++)
        for (u32 *place = counts + value; place < counts + (slices << digit.bits); place += 1 << digit.bits) {
            next += *place;
            *place = next - *place;
        }
}

static void sort_alone(const SortInput *input, SortRange range);

/* Sorts all parts but one that has over half the rows, which it returns. So the stack stays shallow. */
static SortRange split_alone(const SortInput *input, const SortRange *range, RadixDigit digit)
{
    u32 ends[1 << MAX_DIGIT_BITS];
    count_digits(range, digit, 0, range->count, ends);
    counts_to_places(ends, 1, digit);
    scatter(range, digit, 0, range->count, ends);
    SortRange largest = {0};
    u64 first = 0, unsorted = 0; /* neighbouring small parts are sorted as one */
    for (u64 value = 0; value < 1ULL << digit.bits; first = ends[value++]) {
        if (ends[value] - first <= FEW_ITEMS)
            continue;
        SortRange small = part_of(range, unsorted, first), part = part_of(range, first, ends[value]);
        insertion_sort(input, &small);
        write_positions(&small, 0, small.count);
        unsorted = ends[value];
        if (part.count > range->count / 2)
            largest = part;
        else
            sort_alone(input, part);
    }
    SortRange small = part_of(range, unsorted, range->count);
    insertion_sort(input, &small);
    write_positions(&small, 0, small.count);
    return largest;
}

static void sort_alone(const SortInput *input, SortRange range)
{
    while (range.count > FEW_ITEMS) {
        u64 varying = varying_bits(&range, 0, range.count);
        if (varying) {
            range = split_alone(input, &range, choose_digit(varying, range.count));
        } else if (++range.word < input->word_count) {
            load_word_of(input, &range, 0, range.count);
        } else {
            write_positions(&range, 0, range.count);
            return;
        }
    }
    insertion_sort(input, &range);
    write_positions(&range, 0, range.count);
}

/* One range that all threads work on, a slice each. Slices scatter in order, which keeps the sort stable. */
typedef struct SharedRange {
    const SortInput *input;
    SortRange range;
    u64 slice_items;
    _Atomic u64 varying;
    RadixDigit digit;
    u32 *places;
} SharedRange;

static void start_slice(void *context, u64 first, u64 end)
{
    const SharedRange *shared = context;
    for (u64 i = first; i < end; i++)
        shared->range.items[i] = (RadixItem){shared->input->words[i], (u32)i};
}

static void load_slice(void *context, u64 first, u64 end)
{
    const SharedRange *shared = context;
    load_word_of(shared->input, &shared->range, first, end);
}

static void measure_slice(void *context, u64 first, u64 end)
{
    SharedRange *shared = context;
    shared->varying |= varying_bits(&shared->range, first, end);
}

static u32 *slice_places(const SharedRange *shared, u64 first)
{
    return shared->places + (first / shared->slice_items << shared->digit.bits);
}

static void count_slice(void *context, u64 first, u64 end)
{
    const SharedRange *shared = context;
    count_digits(&shared->range, shared->digit, first, end, slice_places(shared, first));
}

static void scatter_slice(void *context, u64 first, u64 end)
{
    const SharedRange *shared = context;
    scatter(&shared->range, shared->digit, first, end, slice_places(shared, first));
}

static void write_slice(void *context, u64 first, u64 end)
{
    write_positions(&((SharedRange *)context)->range, first, end);
}

static void for_slices(const Query *query, SharedRange *shared, SliceWork *work)
{
    workers_run_slices(query->budget.threads, shared->range.count, shared->slice_items, work, shared);
}

typedef struct SortRanges {
    Query *query;
    const SortInput *input;
    SortRange *all;
    u64 count;
} SortRanges;

/* Adds the parts of `range` to the list. */
static void split_together(SortRanges *ranges, SortRange range, u32 *places)
{
    Query *query = ranges->query;
    SharedRange shared = {ranges->input, range, MAX(howmany(range.count, query->budget.threads), SLICE_ITEMS),
                          .places = places};
    for (for_slices(query, &shared, measure_slice); !shared.varying;
         for_slices(query, &shared, measure_slice)) {
        bool is_last = ++shared.range.word == ranges->input->word_count;
        for_slices(query, &shared, is_last ? write_slice : load_slice);
        if (is_last)
            return;
    }
    shared.digit = choose_digit(shared.varying, range.count);
    for_slices(query, &shared, count_slice);
    counts_to_places(places, howmany(range.count, shared.slice_items), shared.digit);
    for_slices(query, &shared, scatter_slice);
    const u32 *ends = slice_places(&shared, range.count - 1);
    for (u64 value = 0, first = 0; value < 1ULL << shared.digit.bits; first = ends[value++])
        if (ends[value] > first)
            PUSH(query, ranges->all, ranges->count, part_of(&shared.range, first, ends[value]));
}

/* Place 0 is the query's own thread. */
static bool sort_listed(void *context, u32 place, u64 task)
{
    const SortRanges *ranges = context;
    sort_alone(ranges->input, ranges->all[task]);
    return place != 0 || !query_cancelled(ranges->query);
}

void radix_sort(Query *query, const SortInput *input, RadixItem *scratch, u32 *positions)
{
    assert(input->word_count > 0 && input->count <= INT32_MAX);
    u64 threads = query->budget.threads;
    u64 largest_alone = MAX(input->count / (threads * RANGES_PER_THREAD), 2 * SLICE_ITEMS);
    QueryMark mark = query_mark(query);
    SharedRange whole = {input, {scratch, scratch + input->count, positions, input->count}, SLICE_ITEMS};
    for_slices(query, &whole, start_slice);
    SortRanges ranges = {query, input};
    PUSH(query, ranges.all, ranges.count, whole.range);
    u32 *places = input->count > largest_alone ? NEW(query, u32, threads << MAX_DIGIT_BITS) : NULL;
    for (u64 i = 0; i < ranges.count && !query_cancelled(query); i++) {
        SortRange range = ranges.all[i];
        if (range.count > largest_alone) {
            ranges.all[i].count = 0;
            split_together(&ranges, range, places);
        }
    }
    workers_run(&(Work){ranges.count, (u32)threads, sort_listed, &ranges});
    if (query_cancelled(query))
        query_end(query, ENDED_DISCONNECTED);
    query_rewind(query, mark);
}
