/* Moves bytes to and from the device. These are the Machine's operations of the same names. */
#ifndef STRATA_ENGINE_GPU_COPIES_H
#define STRATA_ENGINE_GPU_COPIES_H

#include "engine/runtime/query.h"

void gpu_clear(Query *query, void *memory, u64 size);
void gpu_upload(Query *query, void *memory, const void *from_host, u64 size);
void gpu_upload_blocks(Query *query, const BlockUpload *uploads, u64 count);
void gpu_download(Query *query, void *to_host, const void *memory, u64 size);
void gpu_prefetch(Query *query, void *memory, const void *from_host, u64 size);
void gpu_await_prefetch(Query *query);
void gpu_pin(Query *query, const Block *on_host);

#endif
