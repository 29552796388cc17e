/* Lets one query make an entry that takes long, while the others that want it wait and hold no copy. */
#ifndef STRATA_ENGINE_CACHE_CLAIM_H
#define STRATA_ENGINE_CACHE_CLAIM_H

#include "engine/runtime/query.h"

typedef struct EntryClaim EntryClaim;

/*
 * As query_find_entry. If it returns NULL, the query owns `*claim`, and drops that once it has published the
 * entry. Claims must be taken in one order.
 */
void *entry_find_or_claim(Query *query, Id128 key, EntryClaim **claim);

#endif
