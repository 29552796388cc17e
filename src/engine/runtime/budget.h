/* What one query may use of its device, and what it is using. */
#ifndef STRATA_ENGINE_RUNTIME_BUDGET_H
#define STRATA_ENGINE_RUNTIME_BUDGET_H

#include "common/plane/portable.h"

typedef struct Budget {
    u32 threads;
    bool may_wait_for_compiler;
    bool has_alternative; /* another device can take the query */
    u64 in_use;           /* working memory in the device's pool */
    u64 result_buffer_used;
    u64 file_bytes;   /* in temporary files */
    u64 kept_bytes;   /* of the columns that it holds in a device's own memory until it ends */
    u64 column_bytes; /* of the columns that it holds in the host's cache */
    struct Allocation *allocations;
    struct Promise *promise; /* what admission has set aside for it */
} Budget;

#endif
