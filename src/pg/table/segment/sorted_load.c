/* A load may outlast its statement's portal and subtransaction, so it has a resource owner of its own. */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "pg/table/column/column_options.h"
#include "pg/table/page/directory.h"
#include "pg/table/segment/row_sorter.h"
#include "pg/table/segment/segment_import.h"
#include "pg/table/segment/sorted_load.h"

#define MIN_SORT_KILOBYTES 256

struct SortedLoad {
    MemoryContext memory;
    ResourceOwner owner;
    RowSorter *sorter;
    TupleDesc descriptor; /* as it was when the rows came */
    RowOrigin origin;
    TransactionId xid; /* which frozen rows show */
    uint64 rows;
    bool writing;
};

SortedLoad *sorted_load_begin(Relation relation, RowOrigin origin, ResourceOwner owner, int others)
{
    List *order = column_order_get(relation);
    if (order == NIL)
        return NULL;

    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "strata sorted load", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    SortedLoad *load = palloc(sizeof *load);
    *load =
        (SortedLoad){.memory = memory,
                     .owner = owner,
                     .sorter = row_sorter_begin(
                         relation, order, Max(maintenance_work_mem >> Min(others, 30), MIN_SORT_KILOBYTES)),
                     .descriptor = CreateTupleDescCopy(RelationGetDescr(relation)),
                     .origin = origin,
                     .xid = GetCurrentTransactionId()};
    MemoryContextSwitchTo(caller);
    return load;
}

/* An abort sets the resource owner again. */
void sorted_load_add(SortedLoad *load, Relation relation, TupleTableSlot *slot, uint64 label)
{
    ResourceOwner owner = CurrentResourceOwner;
    slot_getallattrs(slot);
    CurrentResourceOwner = load->owner;
    row_sorter_put(load->sorter, relation, slot, (RowSource){label});
    load->rows++;
    CurrentResourceOwner = owner;
}

uint64 sorted_load_rows(const SortedLoad *load)
{
    return load->rows;
}

static TupleTableSlot *next_row(SortedLoad *load)
{
    CHECK_FOR_INTERRUPTS();
    ResourceOwner owner = CurrentResourceOwner;
    CurrentResourceOwner = load->owner;
    TupleTableSlot *slot = row_sorter_next(load->sorter);
    CurrentResourceOwner = owner;
    return slot;
}

static void write_to_tail(SortedLoad *load, Relation relation)
{
    for (TupleTableSlot *slot; (slot = next_row(load));) {
        slot_getallattrs(slot);
        tail_insert(relation, load->descriptor, slot->tts_values, slot->tts_isnull, load->origin);
    }
    header_add_rows(relation, (int64)load->rows);
}

static void write_segments(SortedLoad *load, Relation relation, SegmentWritten *written, void *context)
{
    uint64 *labels = MemoryContextAlloc(load->memory, Min(load->rows, GROUP_ROWS) * sizeof *labels);
    for (TupleTableSlot *slot = next_row(load); slot;) {
        SegmentBuilder *builder = segment_builder_create(load->descriptor, load->memory);
        for (; slot && !segment_builder_is_full(builder); slot = next_row(load)) {
            labels[builder->rows] = row_source_of(slot).number;
            segment_builder_add(builder, builder->rows, slot);
        }
        uint32 group;
        MemoryContext caller = MemoryContextSwitchTo(builder->memory);
        SegmentEntry entry = segment_import_sorted(relation, builder, load->origin, load->xid, &group);
        if (written)
            written(context, group, &entry, labels);
        MemoryContextSwitchTo(caller);
        segment_builder_free(builder);
    }
}

void sorted_load_write(SortedLoad *load, Relation relation, SegmentWritten *written, void *context)
{
    if (load->writing)
        ereport(ERROR, errcode(ERRCODE_IN_FAILED_SQL_TRANSACTION),
                errmsg("the load of table \"%s\" failed while its rows were being sorted",
                       RelationGetRelationName(relation)),
                errhint("Roll back the statement that inserted them."));
    load->writing = true;
    if (!written && load->rows < MIN_SEGMENT_ROWS && load->origin.xmin != FrozenTransactionId)
        write_to_tail(load, relation);
    else
        write_segments(load, relation, written, context);
}

void sorted_load_free(SortedLoad *load)
{
    row_sorter_end(load->sorter);
    MemoryContextDelete(load->memory);
}
