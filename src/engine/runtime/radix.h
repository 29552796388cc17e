/* A stable sort of rows by keys of several words, on the host's threads. */
#ifndef STRATA_ENGINE_RUNTIME_RADIX_H
#define STRATA_ENGINE_RUNTIME_RADIX_H

#include "engine/runtime/query.h"

typedef struct RadixItem {
    u64 key;
    u32 position;
} __attribute__((packed, aligned(4))) RadixItem;

/* As a Device's `sort`, but it leaves the words as they are. `scratch` has room for twice the rows. */
void radix_sort(Query *query, const SortInput *input, RadixItem *scratch, u32 *positions);

#endif
