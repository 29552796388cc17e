/* Creates an import's table from its files. */
#ifndef STRATA_PG_LOAD_ARROW_NEW_TABLE_H
#define STRATA_PG_LOAD_ARROW_NEW_TABLE_H

#include "pg/load/arrow/file_field.h"
#include "pg/load/input/import.h"

/* A strata table with every column that any file or folder has. There is a schema for each file. */
void new_table_create(RangeVar *name, Import *import, const FileField *const *schemas);

#endif
