/* A bitmap with running counts, so that one load counts the bits before any place. */
#ifndef STRATA_ENGINE_IR_RANKED_BITMAP_H
#define STRATA_ENGINE_IR_RANKED_BITMAP_H

#include "engine/ir/job.h"

typedef struct RankedBitmap {
    Buffer *words; /* as OP_BITMAP_RANK reads them */
    u64 size;
    u64 set_bits; /* known once its job has run */
} RankedBitmap;

/* Call these in order. `size` is below 2^32. */
RankedBitmap *ranked_bitmap_open(Job *job, u64 size, i32 last_stage);
void ranked_bitmap_set(const RankedBitmap *bitmap, Pass *pass, ActionKind set_or_claim, Node *bit);
void ranked_bitmap_count(RankedBitmap *bitmap, Job *job, Graph *graph);

/* `bit` is below the size. */
Node *ranked_bitmap_has(const RankedBitmap *bitmap, Graph *graph, Node *bit);

/* `bit` may lie anywhere. */
Node *ranked_bitmap_before(const RankedBitmap *bitmap, Graph *graph, Node *bit);

#endif
