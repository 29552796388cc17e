/* The probing side of a join. */
#ifndef STRATA_ENGINE_OPS_JOIN_JOIN_H
#define STRATA_ENGINE_OPS_JOIN_JOIN_H

#include "engine/ops/scan/binding.h"

typedef struct Join Join;

/* `step` is copied. `input` gets the joined rows. With `only_marks`, nothing reads what it yields. */
Join *join_open(PipelineBinding *binding, const Step *step, const Relation *relation, Input *input,
                bool only_marks);

/* Adds the join to the pipeline. False if the binder's job is awaited: call it again once that has run. */
bool join_bind(Join *join);

#endif
