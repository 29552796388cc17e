/* Takes a described job through four steps: it sizes the sinks, has the memory admitted, compiles,
 * and runs. */
#ifndef STRATA_ENGINE_SCHEDULE_SCHEDULE_H
#define STRATA_ENGINE_SCHEDULE_SCHEDULE_H

#include "engine/bind/host_rows.h"
#include "engine/ir/job.h"

/* Returns when the device has finished, with the job empty and no longer awaited. */
void job_run(Job *job);

/* `size` bytes from `offset` of a buffer that has been filled, where the host can read them. */
const char *buffer_view(Query *query, const Buffer *buffer, u64 offset, u64 size);

HostRows host_rows_view(Query *query, const StoredRows *stored, u64 first, u64 count);

#endif
