/* A pipeline while it is being turned into a pass. */
#ifndef STRATA_ENGINE_STAGE_PIPELINE_H
#define STRATA_ENGINE_STAGE_PIPELINE_H

#include "engine/bind/expr.h"
#include "engine/stage/stage.h"

#define UNKNOWN_SELECTIVITY 0.5

/* The source's rows, or those of a join. */
typedef struct Input {
    const Relation *relation; /* NULL for a table, or where columns cannot be seen */
    Node *row;
    Node *matched;
} Input;

typedef struct Flow {
    Scope scope;
    Run *run;
    Pass pass;
    i32 source;
    ScanColumn *columns; /* the table's, opened as they are needed */
    Input inputs[PROGRAM_MAX_STEPS + 1];
    struct Estimator *estimator; /* set if the pipeline is approximate */
    double expected_rows;
    bool multiplies;
    bool has_effects; /* rows have been checked or have set marks, so no later filter may move to the scan */
} Flow;

Flow *pipeline_bind(Run *run, const Pipeline *pipeline);

void flow_check(Flow *flow, Node *error);

/* Drops rows unless `condition`: in the scan if it can. `selectivity` is used where no better is known. */
void flow_filter(Flow *flow, Node *condition, double selectivity);

/* The scanned column that `node` is, if a filter on it may still move to the scan. */
ScanColumn *flow_scanned_column(const Flow *flow, const Node *node);
void flow_add_scan_filter(Flow *flow, ScanFilter filter);

void flow_join(Flow *flow, const Step *step, Input *input);

/* A byte for each position of `relation`, counted from 1. */
Node *flow_mark_address(Flow *flow, i64 index, const Relation *relation, Node *match);

#endif
