/* Sorts strings as PostgreSQL does under a collation of the C library, on all of a query's threads. */
#ifndef STRATA_ENGINE_RUNTIME_LOCALE_ORDER_H
#define STRATA_ENGINE_RUNTIME_LOCALE_ORDER_H

#include "common/rules/text.h"
#include "engine/runtime/query.h"

/* As memcmp orders them. */
int text_compare(Text a, Text b);

/* Gives the texts' positions in order. False if the library lacks the locale. */
bool sort_by_locale(Query *query, const char *name, const Text *texts, u64 count, u32 *positions);

/* Likewise, gives each text's side of the first. */
bool compare_by_locale(Query *query, const char *name, const Text *texts, u64 count, u32 *sides);

#endif
