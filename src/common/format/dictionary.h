/* Turns a column of strings into entries: a sorted dictionary, or one entry a row. */
#ifndef STRATA_COMMON_FORMAT_DICTIONARY_H
#define STRATA_COMMON_FORMAT_DICTIONARY_H

#include "common/format/chunk.h"

typedef struct EntryList {
    u32 count;
    u32 *offsets; /* count + 1 positions in `bytes`, from 0 */
    const char *bytes;
    char *own_bytes; /* NULL if `bytes` are the column's */
    i64 *codes;      /* each row's entry; NULL without a dictionary */
} EntryList;

/* False when out of memory. Either way the list must be freed. */
bool entry_list_build(EntryList *list, const ColumnValues *values);
void entry_list_free(EntryList *list);

#endif
