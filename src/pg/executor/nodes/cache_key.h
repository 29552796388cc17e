/* The name under which the engine keeps a column's dictionary, and counts what it caches of the column. */
#ifndef STRATA_PG_EXECUTOR_NODES_CACHE_KEY_H
#define STRATA_PG_EXECUTOR_NODES_CACHE_KEY_H

#include "catalog/pg_attribute.h"

/* Partitions go under their root, whichever of them a query reads. */
Oid cache_root_of(Oid relid);

uint64 cache_key_of(Oid root, const FormData_pg_attribute *attribute);

#endif
