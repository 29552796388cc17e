/* A table's columns cannot change within a command, and a failure ends the subtransaction that owns
 * the slot. */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "pg/table/row/slot.h"
#include "pg/table/scan/fetch.h"
#include "pg/table/write/old_row.h"

static struct {
    MemoryContext memory; /* a child of some caller's; NULL once that has gone */
    MemoryContextCallback end;
    TupleTableSlot *slot;
    Oid relid;
    TransactionId xid;
    CommandId command;
} kept;

static void forget_slot(void *unused)
{
    memset(&kept, 0, sizeof kept);
}

/* The descriptor is a copy, since nothing would release a pin on the relation's own. */
static void make_slot(Relation relation, CommandId command)
{
    if (kept.memory)
        MemoryContextDelete(kept.memory);
    kept.memory = AllocSetContextCreate(CurrentMemoryContext, "strata old row", ALLOCSET_DEFAULT_SIZES);
    kept.end.func = forget_slot;
    MemoryContextRegisterResetCallback(kept.memory, &kept.end);
    MemoryContext caller = MemoryContextSwitchTo(kept.memory);
    kept.slot =
        MakeSingleTupleTableSlot(CreateTupleDescCopyConstr(RelationGetDescr(relation)), &row_slot_ops);
    MemoryContextSwitchTo(caller);
    kept.relid = RelationGetRelid(relation);
    kept.xid = GetCurrentTransactionId();
    kept.command = command;
}

TupleTableSlot *old_row_fetch(Relation relation, ItemPointer tid, CommandId command)
{
    Assert(no_page_is_locked());
    if (kept.relid != RelationGetRelid(relation) || kept.xid != GetCurrentTransactionId() ||
        kept.command != command)
        make_slot(relation, command);
    if (!fetch_row(relation, tid, SnapshotAny, kept.slot, NULL))
        elog(ERROR, "a changed row of \"%s\" is missing", RelationGetRelationName(relation));
    return kept.slot;
}
