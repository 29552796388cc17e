/* The sink that groups rows: in an array where the keys are dense enough, otherwise in a hash table. */
#ifndef STRATA_ENGINE_OPS_GROUP_GROUPS_H
#define STRATA_ENGINE_OPS_GROUP_GROUPS_H

#include "engine/ops/sink/sink_input.h"

/* The input's columns are the keys, and then one argument for each aggregate. */
typedef struct GroupsRequest {
    const SinkInput *input;
    u32 key_count;
    const i32 *aggregates; /* AggregateKinds */
    double estimated_groups;
} GroupsRequest;

/*
 * Returns the groups, which lack their counts: `sink` has those once the binder's job has run. They hold only
 * if no more rows came than `sink->most_rows`, which the caller sets, since sums are given room for that
 * many.
 */
Relation *groups_describe(Binder *binder, const GroupsRequest *request, GroupsSink *sink);

#endif
