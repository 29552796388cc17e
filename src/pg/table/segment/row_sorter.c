/* A row is sorted as a minimal tuple, with two more columns for its source. */
#include "postgres.h"

#include "access/detoast.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "utils/memutils.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "pg/table/segment/large_value.h"
#include "pg/table/segment/row_sorter.h"

#define SOURCE_COLUMNS 2

struct RowSorter {
    Tuplesortstate *sort;
    int columns; /* the table's */
    List *order;
    TupleTableSlot *input;
    TupleTableSlot *output;
    MemoryContext row_memory;
    bool sorted;
};

static Oid less_than(Form_pg_attribute attribute)
{
    return lookup_type_cache(attribute->atttypid, TYPECACHE_LT_OPR)->lt_opr;
}

static Oid collation_of(Form_pg_attribute attribute)
{
    return OidIsValid(attribute->attcollation) ? C_COLLATION_OID : InvalidOid;
}

SortSupport row_order_comparators(Relation relation, const List *order)
{
    SortSupport comparators = palloc0(list_length(order) * sizeof *comparators);
    for (int i = 0; i < list_length(order); i++) {
        Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), list_nth_int(order, i) - 1);
        comparators[i] = (SortSupportData){.ssup_cxt = CurrentMemoryContext,
                                           .ssup_collation = collation_of(attribute),
                                           .ssup_attno = attribute->attnum};
        PrepareSortSupportFromOrderingOp(less_than(attribute), &comparators[i]);
    }
    return comparators;
}

static TupleDesc sorted_descriptor(TupleDesc table)
{
    TupleDesc descriptor = CreateTemplateTupleDesc(table->natts + SOURCE_COLUMNS);
    for (AttrNumber attnum = 1; attnum <= (AttrNumber)descriptor->natts; attnum++) {
        if (attnum <= table->natts)
            TupleDescCopyEntry(descriptor, attnum, table, attnum);
        else
            TupleDescInitEntry(descriptor, attnum, NULL, INT8OID, -1, 0);
    }
    return descriptor;
}

RowSorter *row_sorter_begin(Relation relation, const List *order, int kilobytes)
{
    TupleDesc descriptor = sorted_descriptor(RelationGetDescr(relation));
    int columns = RelationGetNumberOfAttributes(relation), count = list_length(order) + 1;
    AttrNumber *keys = palloc(count * sizeof *keys);
    Oid *operators = palloc(count * sizeof *operators), *collations = palloc(count * sizeof *collations);
    for (int i = 0; i < count; i++) {
        keys[i] = (AttrNumber)(i < list_length(order) ? list_nth_int(order, i) : columns + 1);
        operators[i] = less_than(TupleDescAttr(descriptor, keys[i] - 1));
        collations[i] = collation_of(TupleDescAttr(descriptor, keys[i] - 1));
    }

    RowSorter *sorter = palloc(sizeof *sorter);
    *sorter = (RowSorter){
        .sort = tuplesort_begin_heap(descriptor, count, keys, operators, collations,
                                     palloc0(count * sizeof(bool)), kilobytes, NULL, TUPLESORT_NONE),
        .columns = columns,
        .order = list_copy(order),
        .input = MakeSingleTupleTableSlot(descriptor, &TTSOpsVirtual),
        .output = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple),
        .row_memory = AllocSetContextCreate(CurrentMemoryContext, "strata sorted row", ALLOCSET_SMALL_SIZES)};
    return sorter;
}

void row_sorter_end(RowSorter *sorter)
{
    ExecClearTuple(sorter->output);
    tuplesort_end(sorter->sort);
}

/* Another table's TOAST pointer may not last until the row is written, and a link cannot be compared. */
static Datum lasting_value(const RowSorter *sorter, Relation relation, int column, Datum value)
{
    if (!VARATT_IS_EXTERNAL(DatumGetPointer(value)))
        return value;
    if (!value_is_link(value))
        return PointerGetDatum(detoast_external_attr((struct varlena *)DatumGetPointer(value)));
    return list_member_int(sorter->order, column + 1) ? large_value_read(relation, link_of_datum(value))
                                                      : value;
}

void row_sorter_put(RowSorter *sorter, Relation relation, TupleTableSlot *slot, RowSource source)
{
    Assert(!sorter->sorted);
    TupleTableSlot *input = ExecClearTuple(sorter->input);
    slot_getallattrs(slot);
    MemoryContext caller = MemoryContextSwitchTo(sorter->row_memory);
    for (int i = 0; i < sorter->columns; i++) {
        Form_pg_attribute attribute = TupleDescAttr(input->tts_tupleDescriptor, i);
        input->tts_isnull[i] = slot->tts_isnull[i] || attribute->attisdropped;
        input->tts_values[i] = attribute->attlen == -1 && !input->tts_isnull[i]
                                   ? lasting_value(sorter, relation, i, slot->tts_values[i])
                                   : slot->tts_values[i];
    }
    input->tts_values[sorter->columns] = UInt64GetDatum(source.number);
    input->tts_values[sorter->columns + 1] =
        UInt64GetDatum((uint64)source.inserter.xid << 32 | source.inserter.cid);
    input->tts_isnull[sorter->columns] = input->tts_isnull[sorter->columns + 1] = false;
    MemoryContextSwitchTo(caller);

    tuplesort_puttupleslot(sorter->sort, ExecStoreVirtualTuple(input));
    MemoryContextReset(sorter->row_memory);
}

TupleTableSlot *row_sorter_next(RowSorter *sorter)
{
    if (!sorter->sorted)
        tuplesort_performsort(sorter->sort);
    sorter->sorted = true;
    return tuplesort_gettupleslot(sorter->sort, true, false, sorter->output, NULL) ? sorter->output : NULL;
}

TupleDesc row_sorter_descriptor(const RowSorter *sorter)
{
    return sorter->output->tts_tupleDescriptor;
}

RowSource row_source_of(TupleTableSlot *sorted)
{
    slot_getallattrs(sorted);
    const Datum *source = &sorted->tts_values[sorted->tts_nvalid - SOURCE_COLUMNS];
    return (RowSource){DatumGetUInt64(source[0]),
                       {DatumGetUInt64(source[1]) >> 32, (CommandId)DatumGetUInt64(source[1])}};
}
