/*
 * The engine has checked the constraints of the table that the statement names, and the planner that no
 * partition has a trigger. A segment stays whole if all its rows go to one partition that asks nothing more.
 * Otherwise the partitions gather its rows into segments of their own.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "executor/execPartition.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/partcache.h"

#include "pg/executor/client/compat.h"
#include "pg/executor/nodes/insert_target.h"
#include "pg/table/column/column_options.h"
#include "pg/table/page/access_method.h"
#include "pg/table/row/slot.h"
#include "pg/table/segment/open_segment.h"
#include "pg/table/segment/sorted_load.h"
#include "pg/table/write/modify.h"

struct InsertTarget {
    ModifyTableState *insert;
    SortedLoad *sorted; /* or NULL */
};

InsertTarget *insert_target_open(ModifyTableState *insert)
{
    EState *estate = insert->ps.state;
    Relation table = insert->rootResultRelInfo->ri_RelationDesc;
    MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
    InsertTarget *target = palloc(sizeof *target);
    RowOrigin origin = {GetCurrentTransactionId(), estate->es_output_cid};
    *target = (InsertTarget){
        insert, relation_is_strata(table) ? sorted_load_begin(table, origin, CurrentResourceOwner, 0) : NULL};
    MemoryContextSwitchTo(caller);
    return target;
}

static void index_rows(ResultRelInfo *target, EState *estate, uint32 group, const SegmentEntry *entry)
{
    Relation table = target->ri_RelationDesc;
    if (table->rd_rel->relhasindex && !target->ri_IndexRelationDescs) {
        MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
        ExecOpenIndices(target, false);
        MemoryContextSwitchTo(caller);
    }
    if (target->ri_NumIndices == 0)
        return;

    TupleTableSlot *slot = table_slot_create(table, NULL);
    MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));
    for (uint32 position = 0; position < entry->rows; position++) {
        CHECK_FOR_INTERRUPTS();
        slot_store_segment_row(slot, table, row_number(group, entry->first + position), entry, position,
                               (ReadPattern){.in_order = true});
        insert_index_entries(target, slot, estate);
        ResetPerTupleExprContext(estate);
    }
    MemoryContextSwitchTo(caller);
    ExecDropSingleTupleTableSlot(slot);
}

static void insert_whole(ResultRelInfo *target, EState *estate, const EncodedSegment *segment)
{
    uint32 group;
    SegmentEntry entry =
        modify_insert_segment(target->ri_RelationDesc, segment, estate->es_output_cid, 0, &group);
    index_rows(target, estate, group, &entry);
}

/* A partition has its parent's constraints, so equal counts mean that it has no others. */
static bool is_like_parent(ResultRelInfo *partition, Relation parent, EState *estate)
{
    Relation table = partition->ri_RelationDesc;
    TupleDesc own = RelationGetDescr(table), common = RelationGetDescr(parent);
    if (!relation_is_strata(table) || root_to_partition_map(partition, estate) || partition->ri_TrigDesc ||
        column_order_get(table) != NIL ||
        (own->constr ? own->constr->num_check : 0) != (common->constr ? common->constr->num_check : 0))
        return false;
    for (int i = 0; i < own->natts; i++) {
        EncodeOptions options = column_options_get(table, (AttrNumber)(i + 1));
        if (TupleDescAttr(own, i)->attnotnull != TupleDescAttr(common, i)->attnotnull ||
            TupleDescAttr(own, i)->attgenerated || options.forced || options.approximation_bits)
            return false;
    }
    return true;
}

/* Decodes the columns in `wanted`, or all if that is NULL, into per-tuple memory. */
static TupleTableSlot *read_row(EState *estate, OpenSegment *reader, uint32 position, const Bitmapset *wanted,
                                TupleTableSlot *slot)
{
    CHECK_FOR_INTERRUPTS();
    ResetPerTupleExprContext(estate);
    ExecClearTuple(slot);
    MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));
    for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++) {
        slot->tts_isnull[i] = true;
        if (!wanted || bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, wanted))
            slot->tts_values[i] = open_segment_value(reader, i, position, &slot->tts_isnull[i]);
    }
    MemoryContextSwitchTo(caller);
    return ExecStoreVirtualTuple(slot);
}

static ResultRelInfo *route_row(ModifyTableState *insert, OpenSegment *reader, uint32 position,
                                const Bitmapset *wanted, TupleTableSlot *slot)
{
    EState *estate = insert->ps.state;
    MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
    ResultRelInfo *partition =
        ExecFindPartition(insert, insert->rootResultRelInfo, insert->mt_partition_tuple_routing,
                          read_row(estate, reader, position, wanted, slot), estate);
    MemoryContextSwitchTo(caller);
    return partition;
}

/* Those that pick a partition of the table, and those that picked the table if it is a partition itself. */
static Bitmapset *key_columns(Relation table)
{
    Bitmapset *columns = NULL;
    PartitionKey key = RelationGetPartitionKey(table);
    pull_varattnos((Node *)list_make2(key->partexprs, RelationGetPartitionQual(table)), 1, &columns);
    for (int i = 0; i < key->partnatts; i++)
        if (key->partattrs[i] != 0)
            columns = bms_add_member(columns, key->partattrs[i] - FirstLowInvalidHeapAttributeNumber);
    return columns;
}

static ResultRelInfo *common_partition(ModifyTableState *insert, OpenSegment *reader, uint32 rows,
                                       TupleTableSlot *slot)
{
    const Bitmapset *keys = key_columns(insert->rootResultRelInfo->ri_RelationDesc);
    ResultRelInfo *first = route_row(insert, reader, 0, NULL, slot);
    if (!is_like_parent(first, insert->rootResultRelInfo->ri_RelationDesc, insert->ps.state))
        return NULL;
    for (uint32 position = 1; position < rows; position++)
        if (route_row(insert, reader, position, keys, slot) != first)
            return NULL;
    return first;
}

static void insert_row(ResultRelInfo *partition, EState *estate, TupleTableSlot *slot)
{
    if (partition->ri_FdwRoutine)
        ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                errmsg("a foreign partition was attached while the statement ran"));
    MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
    const TupleConversionMap *map = root_to_partition_map(partition, estate);
    ExecSimpleRelationInsert(partition, estate,
                             map ? execute_attr_map_slot(map->attrMap, slot, partition->ri_PartitionTupleSlot)
                                 : slot);
    MemoryContextSwitchTo(caller);
}

static void put_in_partitions(ModifyTableState *insert, const EncodedSegment *segment, OpenSegment *reader,
                              TupleTableSlot *slot)
{
    ResultRelInfo *partition = common_partition(insert, reader, segment->rows, slot);
    if (partition)
        insert_whole(partition, insert->ps.state, segment);
    for (uint32 position = 0; !partition && position < segment->rows; position++)
        insert_row(route_row(insert, reader, position, NULL, slot), insert->ps.state, slot);
}

void insert_target_put(InsertTarget *target, const EncodedSegment *segment)
{
    ModifyTableState *insert = target->insert;
    if (!insert->mt_partition_tuple_routing && !target->sorted) {
        insert_whole(insert->resultRelInfo, insert->ps.state, segment);
        return;
    }

    Relation table = insert->rootResultRelInfo->ri_RelationDesc;
    TupleTableSlot *slot = MakeSingleTupleTableSlot(RelationGetDescr(table), &TTSOpsVirtual);
    OpenSegment *reader = open_segment_of_chunks(RelationGetDescr(table), segment->chunks);
    if (!target->sorted)
        put_in_partitions(insert, segment, reader, slot);
    for (uint32 position = 0; target->sorted && position < segment->rows; position++)
        sorted_load_add(target->sorted, table, read_row(insert->ps.state, reader, position, NULL, slot),
                        sorted_load_rows(target->sorted));
    open_segment_free(reader);
    ExecDropSingleTupleTableSlot(slot);
}

static void finish_sorted_segment(void *context, uint32 group, const SegmentEntry *entry,
                                  const uint64 *labels)
{
    ModifyTableState *insert = context;
    modify_note_segment(insert->resultRelInfo->ri_RelationDesc, group, entry);
    index_rows(insert->resultRelInfo, insert->ps.state, group, entry);
}

void insert_target_finish(InsertTarget *target)
{
    if (!target->sorted)
        return;
    sorted_load_write(target->sorted, target->insert->resultRelInfo->ri_RelationDesc, finish_sorted_segment,
                      target->insert);
    sorted_load_free(target->sorted);
    target->sorted = NULL;
}
