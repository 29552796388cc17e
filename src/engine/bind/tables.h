/* Checks the tables that the backend sends as parameters, since operations follow their indexes. */
#ifndef STRATA_ENGINE_BIND_TABLES_H
#define STRATA_ENGINE_BIND_TABLES_H

#include "engine/bind/sql_value.h"

/* Each declines the query as malformed unless the value is a constant that holds a valid one. */
void require_regex(Query *query, const SqlValue *sql, bool needs_parts);
void require_case_table(Query *query, const SqlValue *sql);

#endif
