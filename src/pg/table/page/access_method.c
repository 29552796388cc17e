/* A table is known by its callbacks, since the access method can be created under any name. */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "pg/table/page/access_method.h"
#include "pg/table/page/compat.h"

TableAmRoutine table_routine = {.type = T_TableAmRoutine};

bool relation_is_strata(Relation relation)
{
    return relation->rd_tableam == &table_routine;
}

bool relid_is_strata(Oid relid)
{
    Relation relation = RelationIdGetRelation(relid);
    if (!relation)
        return false;
    bool is_strata = relation_is_strata(relation);
    RelationClose(relation);
    return is_strata;
}

bool relation_has_readable_file(Relation relation)
{
    return relation_is_strata(relation) && !RELATION_IS_OTHER_TEMP(relation) &&
           (RelationIsPermanent(relation) || !RecoveryInProgress());
}

static void check_owner(Oid relid)
{
    if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid)))
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
                errmsg("relation with OID %u does not exist", relid));
    if (!owns_relation(relid))
        aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(relid));
}

List *owned_tables_under(Oid relid, LOCKMODE mode, bool of_any_kind)
{
    List *tables = NIL;
    ListCell *cell;
    /* Only an owner may wait for the lock, and much can change during the wait. */
    check_owner(relid);
    LockRelationOid(relid, mode);
    check_owner(relid);
    foreach (cell, get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE
                       ? find_all_inheritors(relid, mode, NULL)
                       : list_make1_oid(relid)) {
        if (!of_any_kind && !relid_is_strata(lfirst_oid(cell)))
            continue;
        check_owner(lfirst_oid(cell));
        tables = lappend_oid(tables, lfirst_oid(cell));
    }
    if (tables == NIL)
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not a strata table and has no strata partitions", get_rel_name(relid)),
                errhint("Convert a table with ALTER TABLE ... SET ACCESS METHOD strata."));
    return tables;
}
