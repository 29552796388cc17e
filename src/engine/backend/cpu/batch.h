/*
 * The rows of one tile that have got as far as some action, with their values. A filter or a join makes a
 * child batch; a value is computed, or gathered from an ancestor, only when it is asked for.
 */
#ifndef STRATA_ENGINE_BACKEND_CPU_BATCH_H
#define STRATA_ENGINE_BACKEND_CPU_BATCH_H

#include "engine/backend/cpu/worker.h"

typedef struct Batch Batch;

/* Where a batch's rows lie in one of its ancestors. */
typedef struct Lineage {
    const Batch *ancestor; /* NULL for a whole tile */
    const u16 *selection;
    struct Lineage *further;
} Lineage;

struct Batch {
    CpuWorker *worker;
    u32 count;
    const void **values; /* by node number: i64s, or i128s if the node is wide */
    Lineage lineage;
};

Batch batch_of_tile(CpuWorker *worker, u32 rows);

/* `selection` may repeat rows. The child lasts until its scratch memory is rewound. */
Batch batch_select(const Batch *parent, const u16 *selection, u32 count);

const void *batch_values(Batch *batch, const Node *node);

static inline const i64 *batch_narrow(Batch *batch, const Node *node)
{
    return batch_values(batch, node);
}

static inline void batch_define(Batch *batch, const Node *node, const void *values)
{
    batch->values[node->number] = values;
}

#endif
