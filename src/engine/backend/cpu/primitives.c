#include "engine/backend/cpu/primitives.h"

#include "engine/runtime/memory.h"
#include "engine/runtime/radix.h"
#include "engine/runtime/workers.h"

#define SLICE_ROWS (1 << 15)
#define ROWS_AHEAD 16

void cpu_sort(Query *query, const SortInput *input, u32 *positions)
{
    RadixItem *scratch = query_allocate(query, 2 * input->count * sizeof *scratch, WHOLE_QUERY);
    radix_sort(query, input, scratch, positions);
    query_free(query, scratch);
}

typedef struct PrefixSum {
    u64 *numbers;
    u64 *by_slice;
} PrefixSum;

static void total_slice(void *context, u64 first, u64 end)
{
    const PrefixSum *sum = context;
    u64 total = 0;
    for (u64 i = first; i < end; i++)
        total += sum->numbers[i];
    sum->by_slice[first / SLICE_ROWS] = total;
}

static void sum_in_place(u64 *numbers, u64 count, u64 total)
{
    for (u64 i = 0; i < count; i++) {
        u64 number = numbers[i];
        numbers[i] = total;
        total += number;
    }
}

static void sum_slice(void *context, u64 first, u64 end)
{
    const PrefixSum *sum = context;
    sum_in_place(sum->numbers + first, end - first, sum->by_slice[first / SLICE_ROWS]);
}

void cpu_prefix_sum(Query *query, u64 *numbers, u64 count)
{
    u64 slices = howmany(count, SLICE_ROWS);
    PrefixSum sum = {numbers, NEW(query, u64, slices)};
    workers_run_slices(query->budget.threads, count, SLICE_ROWS, total_slice, &sum);
    sum_in_place(sum.by_slice, slices, 0);
    workers_run_slices(query->budget.threads, count, SLICE_ROWS, sum_slice, &sum);
}

typedef struct Gather {
    char *to;
    const char *from;
    const u32 *positions;
    u64 stride;
} Gather;

PORTABLE void gather_in_units(Gather gather, u64 first, u64 end, size_t unit)
{
    for (u64 row = first; row < end; row++) {
        __builtin_prefetch(gather.from + gather.positions[MIN(row + ROWS_AHEAD, end - 1)] * gather.stride);
        const char *from = gather.from + gather.positions[row] * gather.stride;
        for (u64 at = 0; at < gather.stride; at += unit)
            memcpy(gather.to + row * gather.stride + at, from + at, unit);
    }
}

static void gather_slice(void *context, u64 first, u64 end)
{
    Gather gather = *(Gather *)context;
    if (gather.stride % sizeof(u64) == 0)
        gather_in_units(gather, first, end, sizeof(u64));
    else if (gather.stride % sizeof(u32) == 0)
        gather_in_units(gather, first, end, sizeof(u32));
    else
        gather_in_units(gather, first, end, 1);
}

void cpu_gather(Query *query, void *to, const void *from, const u32 *positions, u64 count, u32 stride)
{
    workers_run_slices(query->budget.threads, count, SLICE_ROWS, gather_slice,
                       &(Gather){to, from, positions, stride});
}
