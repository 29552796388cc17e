/*
 * Tells logical decoding of each row's change, as heap would. A write calls these once it has succeeded, with
 * no page locked, and only if change_log_is_wanted().
 */
#ifndef STRATA_PG_TABLE_WRITE_CHANGE_LOG_H
#define STRATA_PG_TABLE_WRITE_CHANGE_LOG_H

#include "access/xlog.h"
#include "catalog/catalog.h"
#include "executor/tuptable.h"
#include "utils/rel.h"

#include "pg/table/page/layout.h"

/* A rewrite changes no row. */
static inline bool change_log_is_wanted(Relation relation)
{
    return RelationIsLogicallyLogged(relation) && !OidIsValid(relation->rd_rel->relrewrite);
}

void change_log_inserts(Relation relation, TupleTableSlot **slots, int count);

/* For a segment that this command has added to the group. */
void change_log_segment(Relation relation, uint32 group, const SegmentEntry *segment);

void change_log_update(Relation relation, TupleTableSlot *old, TupleTableSlot *updated);
void change_log_delete(Relation relation, TupleTableSlot *old);

#endif
