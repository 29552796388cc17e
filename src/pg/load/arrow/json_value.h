/* Makes jsonb of a value of any type, as to_jsonb would in UTC. */
#ifndef STRATA_PG_LOAD_ARROW_JSON_VALUE_H
#define STRATA_PG_LOAD_ARROW_JSON_VALUE_H

#include "pg/load/arrow/file_column.h"

/* The row is not NULL. A key that repeats raises an error, since jsonb would keep only one. */
Datum json_value_of(const FileColumn *column, uint32 row);

#endif
