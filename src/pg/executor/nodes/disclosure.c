/* Decides by privileges and row security, of the table or of the partitioned table that it belongs to. */
#include "postgres.h"

#include "catalog/partition.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "pg/executor/nodes/disclosure.h"

bool table_is_disclosed(Oid relid)
{
    if (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
        check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED)
        return true;
    return get_rel_relispartition(relid) && table_is_disclosed(get_partition_parent(relid, true));
}

/* A table that was pruned at the start may not be locked, and so may be gone. */
bool statement_is_disclosed(const EState *estate)
{
    ListCell *cell;
    foreach (cell, estate->es_range_table) {
        const RangeTblEntry *entry = lfirst(cell);
        if (entry->rtekind == RTE_RELATION &&
            !(get_rel_relkind(entry->relid) && table_is_disclosed(entry->relid)))
            return false;
    }
    return true;
}
