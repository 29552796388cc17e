/* A StrataQuery that writes the engine's segments into the statement's table, and returns no rows. */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "executor/executor.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "pg/executor/nodes/insert_target.h"
#include "pg/executor/nodes/nodes.h"
#include "pg/executor/nodes/query_state.h"
#include "pg/planner/paths/store_path.h"
#include "pg/table/column/column_builder.h"
#include "pg/table/column/column_options.h"
#include "pg/table/page/access_method.h"
#include "pg/table/write/modify.h"

static ExecutorStart_hook_type next_start_hook;

/* Only the top node of the statement that creates or refreshes the table may write to it. */
static void on_executor_start(QueryDesc *query, int eflags)
{
    CommandDest destination = query->dest ? query->dest->mydest : DestNone;
    FilledTable filled = destination == DestIntoRel || destination == DestTransientRel
                             ? store_path_take_table()
                             : (FilledTable){0};
    (next_start_hook ? next_start_hook : standard_ExecutorStart)(query, eflags);

    PlanState *top = query->planstate;
    if (query_is_top(query))
        ((QueryState *)top)->storing = (Storing){.into = filled.created, .refreshed = filled.refreshed};
    else if (IsA(top, ModifyTableState) && query_is_node(outerPlanState(top)))
        ((QueryState *)outerPlanState(top))->storing.insert = (ModifyTableState *)top;
}

void query_store_init(void)
{
    next_start_hook = ExecutorStart_hook;
    ExecutorStart_hook = on_executor_start;
}

/* A new table exists by the time its first row is asked for. REFRESH fills one named after the view. */
static Oid target_table(const QueryState *state)
{
    const Storing *storing = &state->storing;
    Oid relid = InvalidOid;
    if (storing->insert || state->plan->store.width == 0)
        return state->plan->store.table;
    if (storing->into)
        relid =
            get_relname_relid(storing->into->rel->relname, RangeVarGetCreationNamespace(storing->into->rel));
    else if (OidIsValid(storing->refreshed))
        relid = get_relname_relid(psprintf("pg_temp_%u", storing->refreshed),
                                  get_rel_namespace(storing->refreshed));
    return OidIsValid(relid) && relid_is_strata(relid) ? relid : InvalidOid;
}

static StoreColumn describe_column(const QueryState *state, Relation table, int index,
                                   const ChunkEntry *model)
{
    EncodeOptions options = column_options_get(table, (AttrNumber)(index + 1));
    return (StoreColumn){.model_step = model->packed ? model->step : 0,
                         .column = list_nth_node(Var, state->plan->outputs, index)->varattno - 1,
                         .encoding = options.forced ? (i32)options.encoding : NONE,
                         .approximation_bits = options.approximation_bits,
                         .model_approximation_bits = model->approximation_bits,
                         .model_residual_bits = model->residual_bits,
                         .model_tile_offsets = model->tile_offsets};
}

void query_store_describe(QueryState *state, Writer *message)
{
    const StorePlan *store = &state->plan->store;
    state->storing.table = target_table(state);
    if (!OidIsValid(state->storing.table))
        return;
    Relation table = table_open(state->storing.table, NoLock);
    if (RelationGetNumberOfAttributes(table) != store->width)
        elog(ERROR, "the columns of \"%s\" are not those of the plan", RelationGetRelationName(table));
    /* The loader sorts the rows of a REFRESH. */
    if (!state->storing.insert && column_order_get(table) != NIL) {
        state->storing.table = InvalidOid;
        table_close(table, NoLock);
        return;
    }
    StoreTarget target = {store->width, store->condition, MIN_STORED_ROWS, GROUP_MAX_BYTES, VALUE_OVERHEAD};
    writer_put(message, &target, sizeof target);
    const ChunkEntry *model =
        relation_is_strata(table) ? segment_import_model(table) : palloc0(store->width * sizeof *model);
    for (int i = 0; i < store->width; i++) {
        StoreColumn column = describe_column(state, table, i, &model[i]);
        writer_put(message, &column, sizeof column);
    }
    table_close(table, NoLock);
}

/* Readers verify the rest of a chunk, as they do whatever comes from disk. */
static EncodedSegment read_segment(QueryState *state, Reader *body)
{
    int width = state->plan->store.width;
    const Chunk **chunks = palloc(width * sizeof(Chunk *));
    uint64 *payloads = palloc(width * sizeof *payloads);
    const StoreSegment *segment = reader_take(body, 1, sizeof *segment);
    for (int i = 0; i < width; i++) {
        const StoreChunk *header = reader_take(body, 1, sizeof *header);
        ChunkDescription description;
        chunks[i] = header ? reader_take(body, header->size, 1) : NULL;
        if (!segment || !chunks[i] || chunk_describe(chunks[i], header->size, &description) ||
            chunk_summary(chunks[i])->rows != segment->rows || segment->rows == 0)
            elog(ERROR, "the strata engine sent an invalid segment");
        payloads[i] = header->payload;
        state->storing.device_chunks += header->packed_on_device != 0;
    }
    return (EncodedSegment){segment->rows, segment->bytes, chunks, payloads};
}

static void write_segments(QueryState *state, Reader body)
{
    EState *estate = state->base.ss.ps.state;
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "strata segment", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    Relation table = table_open(state->storing.table, NoLock);
    for (u64 left = reader_u64(&body); left > 0; left--) {
        EncodedSegment segment = read_segment(state, &body);
        uint32 group;
        if (state->storing.insert && !state->storing.target)
            state->storing.target = insert_target_open(state->storing.insert);
        if (state->storing.target)
            insert_target_put(state->storing.target, &segment);
        else
            modify_insert_segment(table, &segment, GetCurrentCommandId(true),
                                  state->storing.into ? 0 : TABLE_INSERT_FROZEN, &group);
        state->storing.segments++;
        state->storing.rows += segment.rows;
        estate->es_processed += state->plan->store.sets_tag ? segment.rows : 0;
        MemoryContextReset(memory);
    }
    table_close(table, NoLock);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
}

/* Answering first lets the engine encode its next batch while this one is written. */
bool query_store_take(QueryState *state, Conversation *conversation)
{
    while (conversation->incoming.kind == MESSAGE_STORE && OidIsValid(state->storing.table)) {
        bool connected = message_send(&conversation->channel, MESSAGE_STORED, &conversation->outgoing);
        if (connected)
            write_segments(state, conversation->incoming.body);
        if (!connected || !message_receive(&conversation->channel, &conversation->incoming)) {
            conversation->failure = psprintf("the connection to the engine failed: %m");
            return false;
        }
    }
    return true;
}

void query_store_check_unwritten(const QueryState *state, const char *obstacle)
{
    if (state->storing.segments > 0)
        ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
                errmsg("the strata engine failed while filling table \"%s\": %s",
                       get_rel_name(state->storing.table), obstacle),
                errhint("Run the statement again, or set strata.engine to \"off\"."));
}

void query_store_finish(QueryState *state)
{
    if (state->storing.target)
        insert_target_finish(state->storing.target);
}
