#include "engine/backend/gpu/copies.h"

#include <stdatomic.h>

#include "engine/runtime/clock.h"
#include "engine/runtime/memory.h"
#include "engine/runtime/workers.h"
#include "engine/backend/gpu/device.h"
#include "engine/backend/gpu/stream.h"

#define STAGING_BYTES (16 << 20)
#define MIN_STAGED_BYTES (256 << 10)

static _Atomic bool staging_taken;
static char *staging;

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
    query->report.copy_ms += clock_ms() - start;
    query->report.bytes_copied += size;
}

static void release_staging(void *unused)
{
    staging_taken = false;
}

/* Pinned memory is dear, so there is one buffer, and a query that finds it taken does without. */
static bool take_staging(Query *query)
{
    if (atomic_exchange(&staging_taken, true))
        return false;
    query_own(query, release_staging, &staging);
    if (!staging)
        REQUIRE(query, cuMemHostAlloc, (void **)&staging, STAGING_BYTES, 0);
    return true;
}

typedef struct Batch {
    const BlockUpload *uploads;
    u64 *offsets; /* in the staging buffer */
} Batch;

static bool stage_block(void *context, u32 seat, u64 task)
{
    const Batch *batch = context;
    memcpy(staging + batch->offsets[task], batch->uploads[task].bytes, batch->uploads[task].size);
    return true;
}

/* Uploads as many as fit the buffer, neighbours in one copy. Returns how many they were. */
static u64 upload_batch(Query *query, Batch batch, u64 most)
{
    u64 count = 0;
    for (; count < most && batch.offsets[count] + batch.uploads[count].to.size <= STAGING_BYTES; count++)
        batch.offsets[count + 1] = batch.offsets[count] + batch.uploads[count].to.size;
    double start = clock_ms();
    workers_run(&(Work){count, query->threads, stage_block, &batch});
    for (u64 first = 0, end = 1; first < count; first = end++) {
        query->report.bytes_copied += batch.uploads[first].size;
        for (; end < count && block_follows(&batch.uploads[end].to, &batch.uploads[end - 1].to); end++)
            query->report.bytes_copied += batch.uploads[end].size;
        REQUIRE(query, cuMemcpyHtoDAsync, (CUdeviceptr)batch.uploads[first].to.address,
                staging + batch.offsets[first], batch.offsets[end] - batch.offsets[first], stream_use(query));
    }
    stream_finish(query);
    query->report.copy_ms += clock_ms() - start;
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
            done += upload_batch(query, (Batch){next, offsets}, count - done);
        } else {
            gpu_upload(query, next->to.address, next->bytes, next->size);
            done++;
        }
    }
    stream_finish(query);
    if (staged)
        query_drop(query, &staging);
}

void gpu_download(Query *query, void *to_host, const void *memory, u64 size)
{
    if (query_is_spilled(query, memory))
        memcpy(to_host, memory, size);
    else if (size)
        REQUIRE(query, cuMemcpyDtoHAsync, to_host, (CUdeviceptr)memory, size, stream_use(query));
    stream_finish(query);
}

void gpu_prefetch(Query *query, void *memory, const void *from_host, u64 size)
{
    Stream *stream = query->machine_state;
    double start = clock_ms();
    if (!stream->prefetches)
        REQUIRE(query, cuStreamCreate, &stream->prefetches, CU_STREAM_NON_BLOCKING);
    stream->prefetching = true;
    if (size)
        REQUIRE(query, cuMemcpyHtoDAsync, (CUdeviceptr)memory, from_host, size, stream->prefetches);
    query->report.copy_ms += clock_ms() - start;
    query->report.bytes_copied += size;
}

void gpu_await_prefetch(Query *query)
{
    Stream *stream = query->machine_state;
    double start = clock_ms();
    if (stream->prefetching)
        REQUIRE(query, cuStreamSynchronize, stream->prefetches);
    stream->prefetching = false;
    query->report.copy_ms += clock_ms() - start;
}

void gpu_pin(Query *query, const Block *on_host)
{
    double start = clock_ms();
    if (!device_pin(on_host))
        query_decline(query, DECLINE_MEMORY,
                      "the data does not fit on the GPU, and host memory cannot be pinned");
    query->report.copy_ms += clock_ms() - start;
}
