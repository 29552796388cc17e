/* Dictionaries: the engine groups, joins and filters text by small ids, and fetches the bytes last. */
#ifndef STRATA_ENGINE_CACHE_STRINGS_H
#define STRATA_ENGINE_CACHE_STRINGS_H

#include "common/rules/text.h"
#include "engine/runtime/query.h"

/* A growing set of strings that numbers them as they come. Threads may share it. */
typedef struct Dictionary Dictionary;

/* An unchanging list of strings in host memory. An id is a position in it. There is always one text. */
typedef struct Strings {
    CacheEntry entry;
    u64 serial; /* of two lists with the same serial, the shorter is the start of the longer */
    u64 count;
    Text *texts;
    bool distinct;
} Strings;

/* A column's dictionary under `key`, made if need be. `column` is as in a CacheEntry. */
Dictionary *dictionary_open(Query *query, Id128 key, u64 column);
Dictionary *dictionary_create(Query *query); /* a private one */
u64 dictionary_serial(const Dictionary *dictionary);
u64 dictionary_bytes(const Dictionary *dictionary);

/* Gives each text its id, copying those that are new. Texts with a NULL address are skipped. */
void dictionary_add(Query *query, Dictionary *dictionary, const Text *texts, u64 count, u32 *ids);

/* All that the dictionary holds now. */
Strings *dictionary_strings(Query *query, Dictionary *dictionary);

/* The dictionary that dictionary_strings made the list from, or NULL for any other list. */
static inline Dictionary *strings_dictionary(const Strings *strings)
{
    return (Dictionary *)strings->entry.parts[0];
}

/* The text's id in a list that has a dictionary, or -1. */
i64 strings_find(const Strings *strings, Text text);

/* A private list for the caller to fill with texts that last as long as the query. */
Strings *strings_create(Query *query, u64 count);

#endif
