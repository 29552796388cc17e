/*
 * A group table compares 64 bits. For the least or greatest of wider numbers, their distinct values are put
 * in order first, and the table compares places in that order.
 */
#ifndef STRATA_ENGINE_STAGE_WIDE_EXTREMES_H
#define STRATA_ENGINE_STAGE_WIDE_EXTREMES_H

#include "engine/ops/group/groups.h"

/* As collect_groups. */
Relation *collect_with_wide_extremes(Binder *binder, const GroupsRequest *request);

#endif
