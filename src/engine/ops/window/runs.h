/* The runs of an ordered relation: neighbouring rows that tie in its leading keys, such as partitions or
 * peers. */
#ifndef STRATA_ENGINE_OPS_WINDOW_RUNS_H
#define STRATA_ENGINE_OPS_WINDOW_RUNS_H

#include "engine/bind/relation.h"
#include "engine/ir/ranked_bitmap.h"

typedef struct Runs {
    const Relation *relation;
    i32 last_stage;
    RankedBitmap *firsts; /* NULL if all rows tie */
    Buffer *starts;
} Runs;

/* Its buffers last until `last_stage`. These all may add to the binder's job. */
Runs *runs_describe(Binder *binder, const Relation *relation, u32 key_count, i32 last_stage);

/* The run that the row at `position` is in, counted from 0. */
Node *runs_number(Binder *binder, const Runs *runs, Node *position);

/* The position at which a run starts: 0 for any number before the first, and the end for any past
 * the last. */
Node *runs_start(Binder *binder, Runs *runs, Node *number);

/* Known once the job has run. */
static inline u64 runs_count(const Runs *runs)
{
    return runs->firsts ? runs->firsts->set_bits : runs->relation->positions > 0;
}

#endif
