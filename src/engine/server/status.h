/* The engine's settings and counters. Any thread may call these. */
#ifndef STRATA_ENGINE_SERVER_STATUS_H
#define STRATA_ENGINE_SERVER_STATUS_H

#include "common/protocol/protocol.h"

/* Applies the budgets, and returns how many threads a query may use. */
u32 status_apply_settings(const QueryHeader *header);

void status_count_answer(Processor processor);
EngineStatus status_now(void);

#endif
