/* Hashes a column's database, root table, name and type. */
#include "postgres.h"

#include <xxhash.h>

#include "catalog/partition.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "pg/executor/nodes/cache_key.h"

Oid cache_root_of(Oid relid)
{
    List *ancestors = get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL;
    return ancestors ? llast_oid(ancestors) : relid;
}

uint64 cache_key_of(Oid root, const FormData_pg_attribute *attribute)
{
    const char *name = NameStr(attribute->attname);
    uint64 table = (uint64)MyDatabaseId << 32 | root;
    return XXH3_64bits_withSeed(name, strlen(name), hash_combine64(table, attribute->atttypid));
}
