/* Runs a program stage by stage. Each is bound only when the stages before it have run, since it needs their
 * ranges. */
#ifndef STRATA_ENGINE_STAGE_RUN_H
#define STRATA_ENGINE_STAGE_RUN_H

#include "engine/runtime/query.h"

/* Sends the result as result_send does. */
MessageKind program_run(Query *query);

#endif
