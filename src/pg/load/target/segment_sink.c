/* A batch is cut into runs of rows that go to one leaf. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/hsearch.h"

#include "pg/load/target/compat.h"
#include "pg/load/target/segment_sink.h"

typedef struct SinkLeaf {
    ResultRelInfo *info;
    PendingSegment *pending;
    uint64 batch; /* that the rest describes */
    bool takes_columns;
    ColumnBatch *columns; /* in its own order */
} SinkLeaf;

struct SegmentSink {
    MemoryContext memory;
    Insertion *insertion;
    Place *place;
    SegmentWriter *writer;
    const bool *routing_columns;
    ColumnForm *forms;
    TupleTableSlot *slot;
    HTAB *leaves;
    SinkLeaf *last_leaf;

    uint64 batch;
    const ColumnBatch *columns;
    uint32 rows;
    Size row_bytes;
    uint64 first_number;
};

SegmentSink *segment_sink_create(Insertion *insertion, Place *place, SegmentWriter *writer,
                                 const bool *routing_columns)
{
    TupleDesc descriptor = RelationGetDescr(insertion->table);
    HASHCTL options = {
        .keysize = sizeof(ResultRelInfo *), .entrysize = sizeof(SinkLeaf), .hcxt = CurrentMemoryContext};
    SegmentSink *sink = palloc(sizeof *sink);

    *sink = (SegmentSink){
        .memory = CurrentMemoryContext,
        .insertion = insertion,
        .place = place,
        .writer = writer,
        .routing_columns = routing_columns,
        .forms = palloc(descriptor->natts * sizeof(ColumnForm)),
        .slot = ExecInitExtraTupleSlot(insertion->estate, descriptor, &TTSOpsVirtual),
        .leaves = hash_create("strata leaves", 16, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT)};
    for (int i = 0; i < descriptor->natts; i++)
        sink->forms[i] = column_form_of(TupleDescAttr(descriptor, i));
    return sink;
}

static SinkLeaf *leaf_for(SegmentSink *sink, ResultRelInfo *info)
{
    if (sink->last_leaf && sink->last_leaf->info == info)
        return sink->last_leaf;

    bool known;
    SinkLeaf *leaf = hash_search(sink->leaves, &info, HASH_ENTER, &known);
    if (!known) {
        int count = RelationGetNumberOfAttributes(info->ri_RelationDesc);
        *leaf = (SinkLeaf){.info = info,
                           .pending = segment_writer_open(sink->writer, info->ri_RelationDesc),
                           .columns = MemoryContextAlloc(sink->memory, count * sizeof(ColumnBatch))};
    }
    return sink->last_leaf = leaf;
}

static void put_in_leaf(SegmentSink *sink, const SinkLeaf *leaf, TupleTableSlot *slot)
{
    slot = insertion_convert(sink->insertion, leaf->info, slot);
    insertion_check_row(sink->insertion, leaf->info, slot);
    segment_writer_add_row(leaf->pending, slot, place_pack(sink->place));
}

void segment_sink_put_row(SegmentSink *sink, TupleTableSlot *slot)
{
    put_in_leaf(sink, leaf_for(sink, insertion_route(sink->insertion, slot)), slot);
}

/* Columns that are not `wanted`, if that is given, are NULL. */
static TupleTableSlot *form_row(SegmentSink *sink, uint32 row, const bool *wanted)
{
    TupleTableSlot *slot = ExecClearTuple(sink->slot);
    TupleDesc descriptor = slot->tts_tupleDescriptor;

    CHECK_FOR_INTERRUPTS();
    ResetPerTupleExprContext(sink->insertion->estate);
    sink->place->number = sink->first_number + row;

    MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(sink->insertion->estate));
    memset(slot->tts_isnull, true, descriptor->natts);
    for (int i = 0; i < descriptor->natts; i++)
        if (!wanted || wanted[i])
            slot->tts_values[i] =
                column_batch_value(&sink->columns[i], sink->forms[i], TupleDescAttr(descriptor, i)->attlen,
                                   row, &slot->tts_isnull[i]);
    MemoryContextSwitchTo(caller);
    return ExecStoreVirtualTuple(slot);
}

static ColumnBatch null_column(uint32 rows)
{
    return (ColumnBatch){.plain = {.rows = rows, .nulls = memset(palloc(rows), true, rows)},
                         .datums = palloc0(rows * sizeof(Datum))};
}

/* A NULL where none may be could belong to another leaf. The rows will tell, in PostgreSQL's own words. */
static void prepare_leaf(SegmentSink *sink, SinkLeaf *leaf)
{
    Insertion *insertion = sink->insertion;
    Relation relation = leaf->info->ri_RelationDesc;
    TupleDesc descriptor = RelationGetDescr(relation);
    const TupleConversionMap *map =
        insertion->routing ? root_to_leaf_map(leaf->info, insertion->estate) : NULL;

    leaf->batch = sink->batch;
    leaf->takes_columns = !(descriptor->constr && descriptor->constr->num_check > 0) &&
                          (insertion->routing || !relation->rd_rel->relispartition);
    for (int i = 0; i < descriptor->natts; i++) {
        Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
        int source = map ? map->attrMap->attnums[i] - 1 : i;
        leaf->columns[i] = source >= 0 ? sink->columns[source] : null_column(sink->rows);

        const bool *nulls = leaf->columns[i].plain.nulls;
        if (attribute->attgenerated || (attribute->attnotnull && nulls && memchr(nulls, true, sink->rows)))
            leaf->takes_columns = false;
    }
}

static void put_run(SegmentSink *sink, ResultRelInfo *info, uint32 first, uint32 end)
{
    SinkLeaf *leaf = leaf_for(sink, info);
    if (leaf->batch != sink->batch)
        prepare_leaf(sink, leaf);

    sink->place->number = sink->first_number + first;
    if (leaf->takes_columns) {
        segment_writer_add_batch(leaf->pending, leaf->columns, first, end - first, sink->row_bytes,
                                 place_pack(sink->place));
        return;
    }

    /* The executor keeps what it prepares on the way. */
    MemoryContext caller = MemoryContextSwitchTo(sink->memory);
    for (uint32 row = first; row < end; row++)
        put_in_leaf(sink, leaf, form_row(sink, row, NULL));
    MemoryContextSwitchTo(caller);
}

void segment_sink_put_batch(SegmentSink *sink, const ColumnBatch *columns, uint32 rows, Size bytes)
{
    Assert(rows > 0);

    sink->batch++;
    sink->columns = columns;
    sink->rows = rows;
    sink->row_bytes = bytes / rows;
    sink->first_number = sink->place->number;

    ResultRelInfo *current = sink->insertion->root;
    uint32 first = 0;
    for (uint32 row = 0; sink->insertion->routing && row < rows; row++) {
        ResultRelInfo *info = insertion_route(sink->insertion, form_row(sink, row, sink->routing_columns));
        if (info != current && row > first) {
            put_run(sink, current, first, row);
            first = row;
        }
        current = info;
    }
    put_run(sink, current, first, rows);
}
