/* Finds the room for a task's KeptTexts by trial. Neither function does anything for a task without those. */
#ifndef STRATA_ENGINE_SCHEDULE_KEPT_TEXTS_H
#define STRATA_ENGINE_SCHEDULE_KEPT_TEXTS_H

#include "engine/ir/job.h"

/* Before its passes run. */
void kept_texts_open(Query *query, Task *task);

/* After that; `filled` if they ran to the end. Returns true if they must run again, for want of this room. */
bool kept_texts_close(Query *query, Task *task, bool filled);

#endif
