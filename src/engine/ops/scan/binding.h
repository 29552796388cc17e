/* A pipeline while it is being turned into a pass. Every step works on this. */
#ifndef STRATA_ENGINE_OPS_SCAN_BINDING_H
#define STRATA_ENGINE_OPS_SCAN_BINDING_H

#include "engine/bind/expr.h"

#define UNKNOWN_SELECTIVITY 0.5

typedef struct Mark {
    const Relation *relation;
    Buffer *matched; /* a byte by position plus one */
} Mark;

/* What a program's earlier stages and pipelines have left for later ones. */
typedef struct Yields {
    Relation **stages;
    Relation **feeds; /* by source, once fetched */
    Mark *marks;
} Yields;

/* The source's rows, or those of a join. */
typedef struct Input {
    const Relation *relation; /* NULL for a table, or where columns cannot be seen */
    Node *row;
    Node *matched;
} Input;

typedef struct PipelineBinding {
    BindScope scope;
    Binder *binder;
    Yields *yields;
    Pass pass;
    i32 source;
    ScanColumn *columns; /* the table's, piece by piece, opened as they are needed */
    Input inputs[PROGRAM_MAX_STEPS + 1];
    double expected_rows;
    bool multiplies;
    bool has_effects; /* rows have been checked or have set marks, so no later filter may move to the scan */
} PipelineBinding;

static inline void pipeline_check(PipelineBinding *binding, Node *error)
{
    pass_check(&binding->pass, error);
    binding->has_effects |= !node_is(error, false);
}

#endif
