/* A stable sort of positions by 64-bit keys. */
#ifndef STRATA_ENGINE_STAGE_RADIX_H
#define STRATA_ENGINE_STAGE_RADIX_H

#include "engine/runtime/query.h"

typedef struct RadixItem {
    u64 key;
    u32 position;
} __attribute__((packed, aligned(4))) RadixItem;

/* `items` has room for twice `count`. */
void radix_sort(Query *query, RadixItem *items, u64 count);

#endif
