#include "engine/backend/gpu/primitives.h"

#include "engine/backend/gpu/copies.h"
#include "engine/backend/gpu/primitive_kernels.h"

#define MIN_TILES_PER_SHARE 2

static u64 most_shares(Query *query)
{
    return primitive_resident_blocks(query, primitive_kernel(query, SUM_SHARES));
}

u64 *gpu_allocate_share_totals(Query *query)
{
    return query_allocate(query, most_shares(query) * sizeof(u64), WHOLE_QUERY);
}

void gpu_start_prefix_sum(Query *query, u64 *numbers, u64 count, u64 *share_totals)
{
    u64 tiles = MAX(howmany(howmany(count, SUM_TILE), most_shares(query)), MIN_TILES_PER_SHARE);
    PrimitiveLaunch argument = {count, tiles * SUM_TILE, .to = numbers, .totals = share_totals};
    u64 blocks = howmany(count, argument.per_block);
    if (blocks > 1)
        primitive_launch(query, primitive_kernel(query, TOTAL_SHARES), blocks, argument);
    primitive_launch(query, primitive_kernel(query, SUM_SHARES), blocks, argument);
}

void gpu_prefix_sum(Query *query, u64 *numbers, u64 count)
{
    u64 *share_totals = gpu_allocate_share_totals(query);
    gpu_start_prefix_sum(query, numbers, count, share_totals);
    query_free(query, share_totals);
}

void gpu_gather(Query *query, void *to, const void *from, const u32 *positions, u64 count, u32 stride)
{
    primitive_launch_up_to(
        query, GATHER_ROWS, howmany(count, SORT_TILE),
        (PrimitiveLaunch){count, .from = from, .to = to, .positions = positions, .setting = stride});
}

void gpu_fetch_texts(Query *query, Text *texts, u64 count)
{
    u64 size = 0;
    TextCopy *copies = NEW(query, TextCopy, count);
    for (u64 i = 0; i < count; size += text_size(texts[i++]))
        copies[i] = (TextCopy){texts[i], size};
    char *bytes = NEW(query, char, size + TEXT_PADDING);
    for (u64 i = 0; i < count; i++)
        texts[i] = text_make(bytes + copies[i].offset, text_size(texts[i]));
    if (size == 0)
        return;
    TextCopy *placed = query_allocate_anywhere(query, count * sizeof *copies + size, WHOLE_QUERY);
    bool is_spilled = query_is_on_host(query, placed);
    if (is_spilled)
        memcpy(placed, copies, count * sizeof *copies);
    else
        gpu_upload(query, placed, copies, count * sizeof *copies);
    primitive_launch_up_to(query, GATHER_TEXTS, howmany(count, PRIMITIVE_WARPS),
                           (PrimitiveLaunch){count, .from = placed, .to = placed + count});
    gpu_download(query, bytes, placed + count, is_spilled ? 0 : size);
    if (is_spilled)
        memcpy(bytes, placed + count, size);
    query_free(query, placed);
}

void gpu_make_planes(Query *query, const void *jobs, u64 count, bool profiled)
{
    primitive_launch_up_to(query, MAKE_PLANES, count * SEGMENT_TILES / PRIMITIVE_WARPS,
                           (PrimitiveLaunch){count, .from = jobs, .setting = profiled});
}
