/* Reads tables and feeds for the engine, under the query's snapshot. */
#include "postgres.h"

#include "access/table.h"
#include "catalog/heap.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/executor/nodes/cache_key.h"
#include "pg/executor/nodes/disclosure.h"
#include "pg/executor/nodes/sources.h"
#include "pg/executor/values/column_range.h"
#include "pg/table/scan/table_snapshot.h"

/* A feed is collected whole, in the backend's memory. */
#define MAX_FEED_BYTES ((u64)1 << 30)

#define BYTES_WORTH_A_WINDOW (4 << 20)

static const char *const invalid_request = "the engine sent an invalid request";

typedef struct OpenPart {
    Relation relation;
    TableSnapshot *snapshot;
    const List *attnums;
} OpenPart;

struct OpenSource {
    int part_count;
    OpenPart *parts;
};

/* The pages that are read would tell a role what the rows hold that it cannot see. */
static void narrow_part(QueryState *state, const OpenPart *part, const List *bounds)
{
    if (bounds == NIL || !table_is_disclosed(RelationGetRelid(part->relation)))
        return;
    ColumnRange *ranges = palloc(list_length(bounds) * sizeof *ranges);
    int count = 0;
    ListCell *cell;
    foreach (cell, bounds) {
        const List *bound = lfirst(cell);
        ranges[count] = (ColumnRange){.attnum = (AttrNumber)intVal(linitial(bound))};
        count +=
            column_range_evaluate(ExecInitExpr(lthird(bound), &state->base.ss.ps), intVal(lsecond(bound)),
                                  state->base.ss.ps.ps_ExprContext, &ranges[count]);
    }
    uint32 skipped = table_snapshot_narrow(part->snapshot, ranges, count);
    state->report.segments += skipped;
    state->report.segments_skipped += skipped;
}

OpenSource *sources_open(QueryState *state)
{
    OpenSource *sources = palloc0(list_length(state->plan->sources) * sizeof *sources);
    for (int i = 0; i < list_length(state->plan->sources); i++) {
        const SourcePlan *plan = list_nth(state->plan->sources, i);
        sources[i].part_count = list_length(plan->relids);
        sources[i].parts = palloc(sources[i].part_count * sizeof(OpenPart));
        for (int j = 0; j < sources[i].part_count; j++) {
            Relation relation = table_open(list_nth_oid(plan->relids, j), AccessShareLock);
            if (!RelationIsScannable(relation))
                ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                        errmsg("materialized view \"%s\" has not been populated",
                               RelationGetRelationName(relation)),
                        errhint("Use the REFRESH MATERIALIZED VIEW command."));
            sources[i].parts[j] =
                (OpenPart){relation, table_snapshot_take(relation, state->base.ss.ps.state->es_snapshot),
                           list_nth(plan->attnums, j)};
            if (plan->bounds)
                narrow_part(state, &sources[i].parts[j], list_nth(plan->bounds, j));
        }
    }
    return sources;
}

void sources_close(const QueryState *state, OpenSource *sources)
{
    for (int i = 0; i < list_length(state->plan->sources); i++)
        for (int j = 0; j < sources[i].part_count; j++)
            table_close(sources[i].parts[j].relation, NoLock);
}

bool sources_are_disclosed(const QueryState *state)
{
    ListCell *source;
    ListCell *part;
    foreach (source, state->plan->sources)
        foreach (part, ((const SourcePlan *)lfirst(source))->relids)
            if (!table_is_disclosed(lfirst_oid(part)))
                return false;
    return true;
}

static const FormData_pg_attribute *attribute_of(const OpenPart *part, int column)
{
    AttrNumber attnum = (AttrNumber)list_nth_int(part->attnums, column);
    return attnum < 0 ? SystemAttributeDefinition(attnum)
                      : TupleDescAttr(RelationGetDescr(part->relation), attnum - 1);
}

static void describe_dictionaries(const OpenSource *source, int column_count, Writer *message)
{
    const OpenPart *part = source->part_count > 0 ? &source->parts[0] : NULL;
    Oid root = part ? cache_root_of(RelationGetRelid(part->relation)) : InvalidOid;
    for (int column = 0; column < column_count; column++)
        writer_put_u64(message, part ? cache_key_of(root, attribute_of(part, column)) : (u64)column + 1);
}

void sources_describe(const QueryState *state, const OpenSource *sources, Writer *message)
{
    const Program *program = &state->plan->program;
    for (i32 i = 0; i < program->source_count; i++) {
        const OpenSource *source = &sources[i];
        int column_count = program->sources[i].types.count;
        if (program->sources[i].kind != SOURCE_TABLE)
            continue;
        writer_put_u64(message, source->part_count);
        for (int j = 0; j < source->part_count; j++) {
            Id128 version = table_snapshot_version(source->parts[j].snapshot);
            writer_put(message, &version, sizeof version);
        }
        for (int j = 0; j < source->part_count; j++)
            for (int column = 0; column < column_count; column++)
                writer_put_u64(message,
                               column_cache_key(source->parts[j].relation,
                                                (AttrNumber)list_nth_int(source->parts[j].attnums, column)));
        describe_dictionaries(source, column_count, message);
    }
}

static const OpenPart *find_part(const QueryState *state, const OpenSource *sources, u64 source, u64 part)
{
    if (source >= (u64)list_length(state->plan->sources) || part >= (u64)sources[source].part_count)
        return NULL;
    return &sources[source].parts[part];
}

const char *sources_table_name(const QueryState *state, const OpenSource *sources, u64 source, u64 part)
{
    const OpenPart *found = find_part(state, sources, source, part);
    return found ? RelationGetRelationName(found->relation) : NULL;
}

const char *sources_send_segments(const QueryState *state, OpenSource *sources, Conversation *conversation)
{
    Reader *request = &conversation->incoming.body;
    u64 source = reader_u64(request);
    const OpenPart *part = find_part(state, sources, source, reader_u64(request));
    if (!part || request->failed)
        return invalid_request;
    uint32 count;
    const VisibleSegment *segments = table_snapshot_segments(part->snapshot, &count);
    writer_put_u64(&conversation->outgoing, count);
    for (uint32 i = 0; i < count; i++) {
        SegmentListing listing = {
            .id = segments[i].id, .mask = segments[i].mask_id, .rows = segments[i].rows};
        writer_put(&conversation->outgoing, &listing, sizeof listing);
    }
    return NULL;
}

static void *room_in_message(void *message, Size size)
{
    writer_put_u64(message, size);
    return writer_put_room(message, size);
}

static bool put_chunk(const OpenPart *part, const ChunkRequest *request, Writer *message, u64 *placed_bytes)
{
    uint32 count = 0;
    const VisibleSegment *segments = part ? table_snapshot_segments(part->snapshot, &count) : NULL;
    if (request->segment >= count || request->column < COLUMN_MASK ||
        request->column >= list_length(part->attnums))
        return false;
    const VisibleSegment *segment = &segments[request->segment];
    if (request->column == COLUMN_MASK) {
        if (!segment->mask)
            return false;
        writer_put_u64(message, mask_bytes(segment->rows));
        writer_put(message, segment->mask, mask_bytes(segment->rows));
        return true;
    }
    AttrNumber attnum = (AttrNumber)list_nth_int(part->attnums, request->column);
    ChunkPlace place;
    if (table_snapshot_chunk(part->snapshot, request->segment, attnum, request->takes_place ? &place : NULL,
                             room_in_message, message)) {
        writer_put_u64(message, 0);
        writer_put(message, &place, sizeof place);
        *placed_bytes += place.size;
    }
    return true;
}

const char *sources_send_chunks(const QueryState *state, OpenSource *sources, Conversation *conversation)
{
    Reader *body = &conversation->incoming.body;
    u64 source = reader_u64(body);
    u64 count = reader_u64(body);
    const ChunkRequest *requests = reader_take(body, count, sizeof *requests);
    if (body->failed)
        return invalid_request;
    if (conversation->chunk_bytes_sent > BYTES_WORTH_A_WINDOW)
        message_write_in_window(&conversation->channel, &conversation->outgoing, 2 * CHUNK_BATCH_BYTES, 2);
    Writer *reply = &conversation->outgoing;
    u64 placed_bytes = 0;
    for (u64 i = 0; i < count && reply->size < CHUNK_BATCH_BYTES && placed_bytes < CHUNK_PLACED_BATCH_BYTES;
         i++) {
        CHECK_FOR_INTERRUPTS();
        if (!put_chunk(find_part(state, sources, source, requests[i].part), &requests[i], reply,
                       &placed_bytes))
            return invalid_request;
    }
    conversation->chunk_bytes_sent += reply->size;
    return NULL;
}

static void add_fed_row(TupleTableSlot *slot, const List *resnos, const Converter *converters,
                        RowsBuilder *rows)
{
    for (int i = 0; i < list_length(resnos); i++) {
        bool is_null;
        Datum datum = slot_getattr(slot, list_nth_int(resnos, i), &is_null);
        convert_to_value(&converters[i], datum, is_null, rows);
    }
    rows_end_row(rows);
}

static bool collect_feed(PlanState *feed, const List *resnos, RowsBuilder *rows)
{
    Converter *converters = palloc(list_length(resnos) * sizeof(Converter));
    for (int i = 0; i < list_length(resnos); i++)
        converters[i] =
            converter_for(TupleDescAttr(ExecGetResultType(feed), list_nth_int(resnos, i) - 1)->atttypid);
    MemoryContext row_memory =
        AllocSetContextCreate(CurrentMemoryContext, "strata feed", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(feed->state->es_query_cxt);
    rows->width = list_length(resnos);
    TupleTableSlot *slot;
    while (slot = ExecProcNode(feed),
           !TupIsNull(slot) && rows->values.size + rows->bytes.size < MAX_FEED_BYTES) {
        MemoryContextSwitchTo(row_memory);
        add_fed_row(slot, resnos, converters, rows);
        MemoryContextSwitchTo(feed->state->es_query_cxt);
        MemoryContextReset(row_memory);
    }
    MemoryContextSwitchTo(caller);
    return TupIsNull(slot);
}

const char *sources_send_feed(QueryState *state, Conversation *conversation)
{
    const Program *program = &state->plan->program;
    u64 source = reader_u64(&conversation->incoming.body);
    if (conversation->incoming.body.failed || source >= (u64)program->source_count ||
        program->sources[source].kind != SOURCE_FEED)
        return invalid_request;
    const SourcePlan *plan = list_nth(state->plan->sources, (int)source);
    if (!collect_feed(query_read_child(state, plan->child), plan->resnos, &conversation->rows))
        return "the rows fed to the engine are over 1 GB";
    convert_flush_rows(&conversation->rows, &conversation->outgoing);
    return NULL;
}
