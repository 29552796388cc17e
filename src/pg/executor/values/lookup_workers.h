/* Shares a lookup's rows among the backend and parallel workers. */
#ifndef STRATA_PG_EXECUTOR_VALUES_LOOKUP_WORKERS_H
#define STRATA_PG_EXECUTOR_VALUES_LOOKUP_WORKERS_H

#include "pg/executor/values/lookup_rows.h"

/* Whether the settings and the state of the transaction allow workers at all. */
bool lookup_workers_are_allowed(void);

/*
 * For a lookup that has paused. Adds answers, if the function is parallel safe. After an error or a notice in
 * any process it adds none, and so leaves the backend to find the row.
 */
void lookup_workers_answer(Lookups *lookups);

#endif
