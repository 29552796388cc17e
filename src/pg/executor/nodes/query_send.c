/*
 * A StrataQuery at the top of a SELECT sends its rows to the client itself. Forming a tuple of each, only for
 * PostgreSQL to print it, can take longer than the query.
 */
#include "postgres.h"

#include "access/printtup.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "tcop/pquery.h"
#include "utils/memutils.h"

#include "pg/executor/nodes/nodes.h"
#include "pg/executor/nodes/query_state.h"
#include "pg/executor/values/data_row.h"

static ExecutorRun_hook_type next_run_hook;
static DestReceiver plain_receiver;

static void on_executor_run(QueryDesc *query, ScanDirection direction, uint64 count RUN_ONCE_PARAMETER)
{
    if (query_is_top(query))
        ((QueryState *)query->planstate)->read_whole_by =
            count == 0 && ScanDirectionIsForward(direction) ? query : NULL;
    PG_TRY();
    {
        (next_run_hook ? next_run_hook : standard_ExecutorRun)(query, direction, count RUN_ONCE_ARGUMENT);
        result_streams_pause(query->estate, count == 0);
    }
    PG_CATCH();
    {
        result_streams_abandon(query->estate);
        PG_RE_THROW();
    }
    PG_END_TRY();
}

void query_send_init(void)
{
    DestReceiver *receiver = printtup_create_DR(DestRemote);
    plain_receiver = *receiver;
    receiver->rDestroy(receiver);
    next_run_hook = ExecutorRun_hook;
    ExecutorRun_hook = on_executor_run;
}

/* Not if anything, another extension included, would look at the rows or count them on their way. */
static bool rows_go_to_client(const QueryState *state)
{
    const QueryDesc *query = state->read_whole_by;
    const PlanState *node = &state->base.ss.ps;
    return query && query->operation == CMD_SELECT &&
           query->dest->receiveSlot == plain_receiver.receiveSlot && ActivePortal &&
           ActivePortal->queryDesc == query && !node->instrument && !node->qual;
}

/* The client's columns, or NULL if the backend has something to compute. */
static RowField *choose_fields(const QueryState *state)
{
    for (int i = 0; i < list_length(state->plan->outputs); i++)
        if (state->outputs[i].expr)
            return NULL;
    TupleDesc columns = state->read_whole_by->tupDesc;
    RowField *fields = palloc(columns->natts * sizeof *fields);
    int count = 0;
    ListCell *cell;
    foreach (cell, state->base.ss.ps.plan->targetlist) {
        const TargetEntry *entry = lfirst(cell);
        if (!IsA(entry->expr, Var))
            return NULL;
        if (entry->resjunk)
            continue;
        const ResultColumn *fetch =
            list_nth(state->fetches, state->outputs[((Var *)entry->expr)->varattno - 1].fetch);
        int format = ActivePortal->formats ? ActivePortal->formats[count] : 0;
        if (fetch->element_type || fetch->type != TupleDescAttr(columns, count)->atttypid ||
            (format != 0 && format != 1))
            return NULL;
        fields[count++] = data_row_field(fetch->column, fetch->type, format == 1);
    }
    return fields;
}

static void send_rows(QueryState *state, RowField *fields, int field_count)
{
    StringInfoData buffer;
    initStringInfo(&buffer);
    MemoryContext scratch = state->base.ss.ps.ps_ExprContext->ecxt_per_tuple_memory;
    MemoryContext caller = MemoryContextSwitchTo(scratch);
    for (; state->position < state->result.count; state->position++) {
        CHECK_FOR_INTERRUPTS();
        result_stream_seek(&state->result, state->position);
        data_row_send(&buffer, fields, field_count, state->result.columns,
                      state->position - state->result.first);
        state->base.ss.ps.state->es_processed++;
        MemoryContextReset(scratch);
    }
    MemoryContextSwitchTo(caller);
}

/* An empty result is left alone: PostgreSQL asks nothing of the columns' types before the first row. */
void query_send_rows(QueryState *state)
{
    Assert(state->phase == PHASE_ANSWERED && state->read_whole_by);
    RowField *fields =
        state->position < state->result.count && rows_go_to_client(state) ? choose_fields(state) : NULL;
    if (fields) {
        elog(DEBUG2, "strata sends the rows itself");
        send_rows(state, fields, state->read_whole_by->tupDesc->natts);
    }
    state->read_whole_by = NULL;
}
