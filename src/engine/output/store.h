/* Turns a query's result into segments, and sends them to the backend a batch at a time. */
#ifndef STRATA_ENGINE_STORE_STORE_H
#define STRATA_ENGINE_STORE_STORE_H

#include "engine/stage/stage.h"

/* Returns no rows once it has sent them all; or all, as values, if they cannot become segments. */
Rows store_result(Run *run, const Relation *relation, const Stage *stage);

#endif
