#include "engine/backend/gpu/copies.h"

#include <stdatomic.h>

#include "engine/backend/gpu/card.h"
#include "engine/backend/gpu/stream.h"
#include "engine/runtime/clock.h"
#include "engine/runtime/workers.h"

#define STAGING_BYTES (16 << 20)
#define MIN_STAGED_BYTES (256 << 10)

void gpu_clear(Query *query, void *memory, u64 size)
{
    if (size)
        REQUIRE(query, cuMemsetD8Async, (CUdeviceptr)memory, 0, size, stream_use(query));
}

void gpu_upload(Query *query, void *memory, const void *from_host, u64 size)
{
    double start = clock_ms();
    if (size)
        REQUIRE(query, cuMemcpyHtoDAsync, (CUdeviceptr)memory, from_host, size, stream_use(query));
    query->statistics.copy_ms += clock_ms() - start;
    query->statistics.bytes_copied += size;
}

static void release_staging(void *card)
{
    ((Card *)card)->staging_taken = false;
}

/* Pinned memory is dear, so there is one buffer, and a query that finds it taken does without. */
static bool take_staging(Query *query)
{
    Card *card = query_card(query);
    if (atomic_exchange(&card->staging_taken, true))
        return false;
    query_own(query, release_staging, card);
    if (!card->staging)
        REQUIRE(query, cuMemHostAlloc, (void **)&card->staging, STAGING_BYTES, 0);
    return true;
}

typedef struct UploadBatch {
    const BlockUpload *uploads;
    char *staging;
    u64 *offsets; /* in that */
} UploadBatch;

static bool stage_block(void *context, u32 thread, u64 task)
{
    const UploadBatch *batch = context;
    memcpy(batch->staging + batch->offsets[task], batch->uploads[task].bytes, batch->uploads[task].size);
    return true;
}

/* Uploads as many as fit the buffer, neighbours in one copy. Returns how many they were. */
static u64 upload_batch(Query *query, UploadBatch batch, u64 most)
{
    u64 count = 0;
    for (; count < most && batch.offsets[count] + batch.uploads[count].to.size <= STAGING_BYTES; count++)
        batch.offsets[count + 1] = batch.offsets[count] + batch.uploads[count].to.size;
    double start = clock_ms();
    workers_run(&(Work){count, query->budget.threads, stage_block, &batch});
    for (u64 first = 0, end = 1; first < count; first = end++) {
        query->statistics.bytes_copied += batch.uploads[first].size;
        for (; end < count && block_follows(&batch.uploads[end].to, &batch.uploads[end - 1].to); end++)
            query->statistics.bytes_copied += batch.uploads[end].size;
        REQUIRE(query, cuMemcpyHtoDAsync, (CUdeviceptr)batch.uploads[first].to.address,
                batch.staging + batch.offsets[first], batch.offsets[end] - batch.offsets[first],
                stream_use(query));
    }
    stream_finish(query);
    query->statistics.copy_ms += clock_ms() - start;
    return count;
}

/* The driver would stage pageable memory itself, but on one thread and at a tenth of the bus's speed. */
void gpu_upload_blocks(Query *query, const BlockUpload *uploads, u64 count)
{
    u64 bytes = 0, *offsets = NEW(query, u64, count + 1);
    for (u64 i = 0; i < count; i++)
        bytes += uploads[i].size;
    bool staged = bytes >= MIN_STAGED_BYTES && take_staging(query);
    for (u64 done = 0; done < count;) {
        const BlockUpload *next = &uploads[done];
        if (staged && next->to.size <= STAGING_BYTES) {
            done +=
                upload_batch(query, (UploadBatch){next, query_card(query)->staging, offsets}, count - done);
        } else {
            gpu_upload(query, next->to.address, next->bytes, next->size);
            done++;
        }
    }
    stream_finish(query);
    if (staged)
        query_drop(query, query_card(query));
}

void gpu_download(Query *query, void *to_host, const void *memory, u64 size)
{
    if (size)
        REQUIRE(query, cuMemcpyDtoHAsync, to_host, (CUdeviceptr)memory, size, stream_use(query));
    stream_finish(query);
}

void gpu_prefetch(Query *query, void *memory, const void *from_host, u64 size)
{
    Stream *stream = query->queue;
    double start = clock_ms();
    if (!stream->prefetches)
        REQUIRE(query, cuStreamCreate, &stream->prefetches, CU_STREAM_NON_BLOCKING);
    stream->prefetching = true;
    if (size)
        REQUIRE(query, cuMemcpyHtoDAsync, (CUdeviceptr)memory, from_host, size, stream->prefetches);
    query->statistics.copy_ms += clock_ms() - start;
    query->statistics.bytes_copied += size;
}

void gpu_await_prefetch(Query *query)
{
    Stream *stream = query->queue;
    double start = clock_ms();
    if (stream->prefetching)
        REQUIRE(query, cuStreamSynchronize, stream->prefetches);
    stream->prefetching = false;
    query->statistics.copy_ms += clock_ms() - start;
}

void gpu_pin(Query *query, const Block *on_host)
{
    double start = clock_ms();
    if (!pool_pin(on_host, &query_card(query)->pinner))
        query_decline(query, DECLINE_MEMORY,
                      "the data does not fit on the GPU, and host memory cannot be pinned");
    query->statistics.copy_ms += clock_ms() - start;
}
