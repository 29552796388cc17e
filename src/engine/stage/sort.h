/* Sorts rows on the host. */
#ifndef STRATA_ENGINE_STAGE_SORT_H
#define STRATA_ENGINE_STAGE_SORT_H

#include "engine/bind/host_rows.h"

/* A number for each row. Keys become digits, which rise along the wanted order, most significant first. */
typedef struct SortDigit {
    u64 *values;
    u32 bits;
    u32 key;
} SortDigit;

typedef struct Sorted {
    u32 *positions;
    u64 count;
    SortDigit *digits;
    u32 digit_count;
} Sorted;

Sorted rows_sort(const HostRows *rows, const SortKey *keys, u32 key_count);

/* Where, in the order, the rows end that equal the one at `first` in the first `key_count` keys. */
u64 sorted_run_end(const Sorted *sorted, u64 first, u32 key_count);

#endif
