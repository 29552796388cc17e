/* Plans a chunk for a column's values, which gives its exact size, and writes it. */
#include <assert.h>
#include <stdlib.h>

#include "common/format/encoding.h"
#include "common/format/entries.h"
#include "common/format/nulls.h"
#include "common/plane/vector.h"

typedef struct ChunkPlan {
    Chunk header;
    CodeProfile profile; /* empty for one entry a row */
    EntryList list;
    StoredEntries entries;
} ChunkPlan;

static u32 count_nulls(const ColumnValues *values)
{
    u32 count = 0;
    for (u32 row = 0; values->nulls && row < values->rows; row++)
        count += values->nulls[row];
    return count;
}

static u32 display_scale_of(const ColumnValues *values, u32 row)
{
    return values->nulls && values->nulls[row] ? 0 : values->display_scales[row];
}

static u8 display_scale_bits(const ColumnValues *values)
{
    u32 all = 1;
    bool differs = false;
    for (u32 row = 0; values->display_scales && row < values->rows; row++) {
        if (values->nulls && values->nulls[row])
            continue;
        all |= values->display_scales[row];
        differs |= values->display_scales[row] != values->scale;
    }
    return differs ? bits_for(all) : 0;
}

static void write_display_scales(const ColumnValues *values, u32 width, u32 *plane)
{
    for (u32 tile = 0; tile < tiles_for(values->rows); tile++) {
        u32 scales[TILE_ROWS] = {0};
        for (u32 i = 0, count = rows_in_tile(values->rows, tile); i < count; i++)
            scales[i] = display_scale_of(values, tile * TILE_ROWS + i);
        plane_pack_tile(scales, width, (u32 *)plane_tile(plane, width, tile));
    }
}

static bool plan_entries(ChunkPlan *plan, const ColumnValues *values)
{
    ChunkSummary *summary = &plan->header.summary;
    if (!entry_list_build(&plan->list, values) || !entries_compress(&plan->entries, &plan->list))
        return false;
    summary->entries = plan->list.count;
    summary->dictionary = plan->list.codes != NULL;
    summary->max = plan->list.count ? plan->list.count - 1 : 0;
    plan->header.entries = plan->entries.form;
    plan->header.codes = (CodesForm){.step = 1, .value_bytes = 1};
    return true;
}

static bool plan_codes(ChunkPlan *plan, const i64 *codes, const bool *nulls, const EncodeOptions *options)
{
    ChunkSummary *summary = &plan->header.summary;
    if (!code_profile_take(&plan->profile, codes, summary->nulls ? nulls : NULL, summary->rows))
        return false;
    plan->header.codes = encoding_choose(&plan->profile, options ? options : &(EncodeOptions){0});
    summary->min = plan->profile.min;
    summary->max = plan->profile.max;
    /* The order must hold for what NULL rows read as, and a sparse chunk gives them its common code. */
    summary->sorted =
        plan->profile.sorted && !(summary->nulls && plan->header.codes.encoding == ENCODING_SPARSE);
    return true;
}

/* False when out of memory. Either way the plan must be freed. */
static bool plan_chunk(ChunkPlan *plan, const ColumnValues *values, const EncodeOptions *options)
{
    assert(values->rows <= SEGMENT_MAX_ROWS && values->scale <= CHUNK_MAX_SCALE);
    Chunk *header = &plan->header;
    *plan = (ChunkPlan){
        .header.summary = {.rows = values->rows, .nulls = count_nulls(values), .kind = values->kind}};
    header->null_form = nulls_choose_form(&header->summary);
    if (values->kind == CHUNK_BYTES)
        return plan_entries(plan, values) &&
               (!plan->list.codes || plan_codes(plan, plan->list.codes, values->nulls, options));
    header->summary.scale = values->scale;
    header->display_scale_bits = display_scale_bits(values);
    return plan_codes(plan, values->codes, values->nulls, options);
}

static void free_plan(ChunkPlan *plan)
{
    free(plan->profile.codes);
    entries_free(&plan->entries);
    entry_list_free(&plan->list);
}

static Chunk *write_chunk(const ChunkPlan *plan, const ColumnValues *values)
{
    Chunk *chunk = chunk_allocate(&plan->header);
    if (!chunk || !encoding_write(&plan->profile, chunk)) {
        free(chunk);
        return NULL;
    }
    ChunkLayout layout = chunk_layout(chunk);
    if (chunk->summary.nulls)
        nulls_write(values->nulls, chunk);
    if (chunk->display_scale_bits)
        write_display_scales(values, chunk->display_scale_bits,
                             section_at(chunk, &layout, SECTION_DISPLAY_SCALES));
    if (values->kind == CHUNK_BYTES)
        entries_write(&plan->entries, &plan->list, chunk);
    chunk->checksum = chunk_checksum(chunk);
    return chunk;
}

Chunk *chunk_encode(const ColumnValues *values, const EncodeOptions *options)
{
    ChunkPlan plan;
    Chunk *chunk = plan_chunk(&plan, values, options) ? write_chunk(&plan, values) : NULL;
    free_plan(&plan);
    return chunk;
}

u64 chunk_estimate(const ColumnValues *values, const EncodeOptions *options)
{
    ChunkPlan plan;
    u64 size = plan_chunk(&plan, values, options) ? chunk_layout(&plan.header).start[SECTION_COUNT] : 0;
    free_plan(&plan);
    return size;
}
