/* Lets a backend fill, empty and list the cache. */
#ifndef STRATA_ENGINE_SERVER_INVENTORY_H
#define STRATA_ENGINE_SERVER_INVENTORY_H

#include "engine/runtime/query.h"

/* Loads every column of the query's tables, and places it on the query's device as far as there is room. */
void inventory_prewarm(Query *query);

/* Likewise into host memory alone. */
void inventory_load(Query *query);

/* Answers MESSAGE_CACHE. Returns false if the message is invalid or the connection fails. */
bool inventory_answer(Channel *channel, Reader body);

#endif
