/* Sizes and fills a RowsSink. Its passes run again if it proves too small, and rows that outgrow a device
 * overflow. */
#ifndef STRATA_ENGINE_SCHEDULE_ROW_SIZING_H
#define STRATA_ENGINE_SCHEDULE_ROW_SIZING_H

#include "engine/ir/job.h"

/* Picks the first capacity, and returns its bytes. */
u64 rows_size(const Query *query, RowsSink *sink, u64 room);
void rows_fill(const Job *job, Task *task);

#endif
