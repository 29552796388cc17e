/* Describes a sink, has it run, and returns what it yields. */
#ifndef STRATA_ENGINE_STAGE_COLLECT_H
#define STRATA_ENGINE_STAGE_COLLECT_H

#include "engine/bind/host_rows.h"
#include "engine/ops/group/groups.h"

/* `estimated_rows` is 0 if the planner has no guess. */
Relation *collect_rows(Binder *binder, const SinkInput *input, double estimated_rows);
Relation *collect_rows_in_order(Binder *binder, const SinkInput *input);
Relation *collect_any_row(Binder *binder, const SinkInput *input); /* of no columns */
Relation *collect_groups(Binder *binder, const GroupsRequest *request);

/* The relation itself if it is stored and free of errors; otherwise a copy that is. */
const Relation *collect_relation(Binder *binder, const Relation *relation);

/* For the engine's own use, of a few groups. */
HostRows read_groups(Binder *binder, const GroupsRequest *request);

#endif
