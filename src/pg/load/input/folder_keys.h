/* The values that Hive-style folders, such as year=2024, give to all rows of the files in them. */
#ifndef STRATA_PG_LOAD_INPUT_FOLDER_KEYS_H
#define STRATA_PG_LOAD_INPUT_FOLDER_KEYS_H

#include "nodes/primnodes.h"
#include "utils/relcache.h"

#include "pg/load/input/files.h"

typedef struct FolderKey {
    const char *name;
    const char *value; /* or NULL */
    bool is_fixed;     /* the user wrote the folder out, so it may just have such a name */
} FolderKey;

/* Outermost first. Of two with one name, the inner counts. */
List *folder_keys_of(const FileList *list, int file);

/* For a new column that has been of type `so_far`, which is InvalidOid at first: bigint, date or text. */
Oid folder_key_type(const FolderKey *key, Oid so_far);

/* The value for a column, which counts from 0. One that would change raises an error. */
Expr *folder_key_constant(const FolderKey *key, Relation table, int column);

#endif
