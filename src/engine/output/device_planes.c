/*
 * Packs planes on the device, so that only they are copied back. One pass profiles the tiles, the host lays
 * out each chunk from that, and a second pass packs. Whether packing suits a column is left to the encoder,
 * which sees the first segment of each batch.
 */
#include <stdlib.h>

#include "common/format/chunk_shell.h"
#include "cuda/plane_job.h"
#include "engine/output/store_batch.h"
#include "engine/runtime/workers.h"
#include "engine/schedule/passes.h"

#define IMAGE_ALIGNMENT 128

_Static_assert(SEGMENT_TILES == SEGMENT_MAX_ROWS / TILE_ROWS, "a job's tasks cover a segment");

/* A job for each chunk of the batch. The three parts lie in this order on the host and on the device. */
typedef struct Packing {
    StoreBatch *batch;
    u64 count;
    PlaneJob *jobs;
    TileProfile *tiles;
    char *images;
    char *device;
} Packing;

static bool must_be_packed(const EncodeOptions *options)
{
    return options->forced ? options->encoding == ENCODING_PACKED : options->approximation_bits > 0;
}

static bool suits_device(const TargetColumn *column, bool is_sample)
{
    const Field *display = &column->fields[FIELD_DISPLAY];
    if (column->sql->type == TYPE_BYTES || display->min != column->sql->scale || display->max != display->min)
        return false;
    return must_be_packed(&column->options) ||
           (!column->options.forced && column->chose_packing && !is_sample);
}

/* A wide field is known to fit its low word. */
static JobField job_field(const Field *field)
{
    return (JobField){(i64)field->min, field->offset, MIN(field->width, sizeof(i64)), field->place};
}

static void *on_device(const Packing *packing, const void *on_host)
{
    return packing->device + ((const char *)on_host - (char *)packing->jobs);
}

static const TileProfile *job_tiles(const Packing *packing, u64 job)
{
    return (const TileProfile *)((char *)packing->jobs +
                                 ((char *)packing->jobs[job].tiles - packing->device));
}

/* Returns false if there is nothing to do. */
static bool reserve(Packing *packing)
{
    StoreBatch *batch = packing->batch;
    u64 tiles = 0, image_bytes = 0;
    for (u64 i = 0; i < packing->count; i++) {
        u64 rows = batch->segments[i / batch->width].header.rows;
        if (!suits_device(&batch->columns[i % batch->width], i < batch->width))
            continue;
        tiles += tiles_for(rows);
        image_bytes += chunk_shell_max_size(rows) + IMAGE_ALIGNMENT;
    }
    if (tiles == 0)
        return false;
    u64 before_images =
        roundup(packing->count * sizeof(PlaneJob) + tiles * sizeof(TileProfile), IMAGE_ALIGNMENT);
    packing->device = batch_device_memory(batch, before_images + image_bytes);
    packing->jobs = batch_host_memory(batch, &batch->scratch, before_images + image_bytes);
    packing->tiles = (TileProfile *)(packing->jobs + packing->count);
    packing->images = (char *)packing->jobs + before_images;
    return true;
}

static void describe_jobs(const Packing *packing)
{
    const StoreBatch *batch = packing->batch;
    const StoredRows *stored = batch->stored;
    TileProfile *tiles = on_device(packing, packing->tiles);
    for (u64 i = 0; i < packing->count; i++) {
        const NewSegment *segment = &batch->segments[i / batch->width];
        const TargetColumn *column = &batch->columns[i % batch->width];
        packing->jobs[i] = (PlaneJob){stored->buffer->address + segment->first * stored->stride,
                                      suits_device(column, i < batch->width) ? segment->header.rows : 0,
                                      stored->stride,
                                      job_field(&column->fields[FIELD_VALUE]),
                                      job_field(&column->fields[FIELD_NULL]),
                                      float_bytes(column->sql),
                                      tiles};
        tiles += tiles_for(packing->jobs[i].rows);
    }
}

static void run_jobs(const Packing *packing, bool profiled)
{
    Query *query = packing->batch->query;
    query->device->upload(query, packing->device, packing->jobs, packing->count * sizeof(PlaneJob));
    PassTimer timer = pass_timer_start(query);
    query->device->make_planes(query, packing->device, packing->count, profiled);
    query->device->finish(query);
    pass_timer_report(query, timer, (PassReport){packing->count, .stage = query->program->stage_count - 1});
}

/* A chunk that is left without a shell goes to the encoder. */
static bool make_shell(void *context, u32 thread, u64 job)
{
    const Packing *packing = context;
    const TargetColumn *column = &packing->batch->columns[job % packing->batch->width];
    const TileProfile *tiles = job_tiles(packing, job);
    u32 rows = packing->jobs[job].rows;
    Chunk *shell = rows ? chunk_shell_create(tiles, rows, column->sql->scale, &column->options) : NULL;
    if (shell && (must_be_packed(&column->options) || !chunk_shell_is_wasteful(shell, tiles))) {
        packing->batch->chunks[job].chunk = shell;
    } else {
        free(shell);
        packing->jobs[job].rows = 0;
    }
    return true;
}

/* Points each job at its chunk's image on the device. Returns the size of all images. */
static u64 place_images(const Packing *packing)
{
    u64 size = 0;
    for (u64 i = 0; i < packing->count; i++) {
        NewChunk *made = &packing->batch->chunks[i];
        if (!made->chunk)
            continue;
        made->image = packing->images + size;
        packing->jobs[i].codes = chunk_reader(made->chunk, on_device(packing, made->image)).codes;
        size += roundup(chunk_size(made->chunk), IMAGE_ALIGNMENT);
    }
    return size;
}

static bool fill_shell(void *context, u32 thread, u64 job)
{
    const NewChunk *made = (NewChunk *)context + job;
    if (made->chunk)
        chunk_shell_fill(made->chunk, made->image);
    return true;
}

void batch_pack_on_device(StoreBatch *batch)
{
    Query *query = batch->query;
    Packing packing = {batch, (u64)batch->segment_count * batch->width};
    if (!query->device->make_planes || !reserve(&packing))
        return;
    describe_jobs(&packing);
    query->device->clear(query, packing.device, packing.images - (char *)packing.jobs);
    run_jobs(&packing, false);
    query->device->download(query, packing.tiles, on_device(&packing, packing.tiles),
                            packing.images - (char *)packing.tiles);
    workers_run(&(Work){packing.count, query->budget.threads, make_shell, &packing});

    u64 size = place_images(&packing);
    query->device->clear(query, on_device(&packing, packing.images), size);
    run_jobs(&packing, true);
    query->device->download(query, packing.images, on_device(&packing, packing.images), size);
    workers_run(&(Work){packing.count, query->budget.threads, fill_shell, batch->chunks});
}
