/*
 * Sizes and fills a GroupsSink. A table that proves too small grows. One that outgrows a device is filled a
 * range of hashes at a time, and its entries are collected in the overflow pool.
 */
#ifndef STRATA_ENGINE_SCHEDULE_GROUP_SIZING_H
#define STRATA_ENGINE_SCHEDULE_GROUP_SIZING_H

#include "engine/ir/job.h"

/* Picks the first capacity, and returns its bytes. */
u64 groups_size(const Query *query, Task *task, u64 room);
void groups_fill(const Job *job, Task *task);

#endif
