/* Copies host data that passes only read to the card. These are the Device's methods of the same names. */
#ifndef STRATA_ENGINE_BACKEND_GPU_CONSTANTS_H
#define STRATA_ENGINE_BACKEND_GPU_CONSTANTS_H

#include "engine/cache/strings.h"

const void *gpu_place_bytes(Query *query, const void *bytes, u64 size);
const Text *gpu_place_strings(Query *query, const Strings *strings);
CacheEntry *gpu_place_entry(Query *query, CacheEntry *entry);

#endif
