/* Moves bytes to and from the card. */
#ifndef STRATA_ENGINE_BACKEND_GPU_COPIES_H
#define STRATA_ENGINE_BACKEND_GPU_COPIES_H

#include "engine/runtime/query.h"

/* The Device's methods of the same names. */
void gpu_clear(Query *query, void *memory, u64 size);
void gpu_upload(Query *query, void *memory, const void *from_host, u64 size);
void gpu_download(Query *query, void *to_host, const void *memory, u64 size);
void gpu_pin(Query *query, const Block *on_host);

typedef struct BlockUpload {
    Block to;
    const void *bytes;
    u64 size;
} BlockUpload;

/* They have landed when it returns. */
void gpu_upload_blocks(Query *query, const BlockUpload *uploads, u64 count);

/* An upload that runs beside passes. */
void gpu_prefetch(Query *query, void *memory, const void *from_host, u64 size);
void gpu_await_prefetch(Query *query);

#endif
