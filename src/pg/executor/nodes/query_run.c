/* Runs a query in the engine: sends it, answers the engine's requests, and takes the result. */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/memutils.h"

#include "pg/executor/client/fallback_log.h"
#include "pg/executor/nodes/bounds.h"
#include "pg/executor/nodes/disclosure.h"
#include "pg/executor/nodes/sources.h"
#include "pg/executor/values/function_identity.h"
#include "pg/executor/values/lookups.h"
#include "pg/executor/values/params.h"
#include "pg/planner/base/settings.h"

/* A reason such as "a numeric column holds NaN" may be about rows that the role cannot select. */
#define HIDDEN_REASON "the data is beyond the engine, or a row raises an error"

typedef struct EngineRun {
    QueryState *state;
    OpenSource *sources;
    const char *obstacle;
    bool is_routine; /* the obstacle is no fault, and is not worth a line in the log */
    bool was_declined;
    Declined declined;
} EngineRun;

static bool gpu_answered_last;

static void write_param(EngineRun *run, Conversation *conversation, int param)
{
    QueryState *state = run->state;
    run->obstacle =
        param_add_rows(&state->base.ss.ps, list_nth(state->plan->params, param), &state->params[param],
                       list_nth_int(state->plan->param_forms, param), &conversation->rows);
    run->is_routine = run->obstacle != NULL;
    if (!run->obstacle)
        convert_flush_rows(&conversation->rows, &conversation->outgoing);
}

static bool write_query(EngineRun *run, Conversation *conversation)
{
    QueryState *state = run->state;
    const QueryPlan *plan = state->plan;
    Writer *message = &conversation->outgoing;
    if (state->lacks_privilege) {
        run->obstacle = "the role may not execute one of the program's functions";
        return false;
    }
    client_write_header(message, state->prewarms                ? LOAD_ONLY
                                 : sources_are_disclosed(state) ? LOAD_AS_NEEDED
                                                                : LOAD_FIRST);
    Program program = bounds_permitted_program(state);
    program_write(message, &program);
    for (int i = 0; i < list_length(plan->params); i++) {
        if (param_must_wait(&state->base.ss.ps, list_nth(plan->params, i)))
            rows_write(message, &(Rows){0});
        else
            write_param(run, conversation, i);
        if (run->obstacle)
            return false;
    }
    functions_describe(plan, message);
    sources_describe(state, run->sources, message);
    query_store_describe(state, message);
    return true;
}

static void send_answers(EngineRun *run, Conversation *conversation)
{
    QueryState *state = run->state;
    Reader *request = &conversation->incoming.body;
    u64 function = reader_u64(request);
    EvaluationKind evaluation = (EvaluationKind)reader_u64(request);
    Rows arguments;
    if (!rows_read(request, &arguments) || function >= (u64)list_length(state->plan->functions)) {
        run->obstacle = "the engine asked for an invalid lookup";
        return;
    }
    run->obstacle = function_answer(&state->base.ss.ps, list_nth(state->plan->functions, (int)function),
                                    evaluation, &arguments, &conversation->rows);
    run->is_routine = run->obstacle != NULL;
    if (!run->obstacle)
        convert_flush_rows(&conversation->rows, &conversation->outgoing);
}

static void send_param(EngineRun *run, Conversation *conversation)
{
    u64 param = reader_u64(&conversation->incoming.body);
    if (conversation->incoming.body.failed || param >= (u64)list_length(run->state->plan->params))
        run->obstacle = "the engine asked for an invalid parameter";
    else
        write_param(run, conversation, (int)param);
}

/* Writes the reply to a request, and returns its kind. */
static MessageKind serve_request(EngineRun *run, Conversation *conversation)
{
    switch (conversation->incoming.kind) {
    case MESSAGE_NEED_SEGMENTS:
        run->obstacle = sources_send_segments(run->state, run->sources, conversation);
        return MESSAGE_SEGMENTS;
    case MESSAGE_NEED_CHUNKS:
        run->obstacle = sources_send_chunks(run->state, run->sources, conversation);
        return MESSAGE_CHUNKS;
    case MESSAGE_NEED_FEED:
        run->obstacle = sources_send_feed(run->state, conversation);
        return MESSAGE_ROWS;
    case MESSAGE_EVALUATE:
        send_answers(run, conversation);
        return MESSAGE_ROWS;
    case MESSAGE_NEED_PARAM:
        send_param(run, conversation);
        return MESSAGE_ROWS;
    default:
        run->obstacle = "the engine sent an unexpected message";
        return MESSAGE_ROWS;
    }
}

/* Only a statement's top node is soon done with the channel, so any other gives it back if it can. */
static bool take_result(EngineRun *run, Conversation *conversation)
{
    QueryState *state = run->state;
    ResultStream *result = &state->result;
    const QueryReport *report = reader_take(&conversation->incoming.body, 1, sizeof *report);
    if (!report ||
        (!state->prewarms && !(result_stream_start(result, conversation) && query_result_is_valid(state)))) {
        run->obstacle = "the engine sent an invalid result";
        return false;
    }
    query_report_add(&state->report, report);
    gpu_answered_last = report->processor == PROCESSOR_GPU;
    if (result->end == result->count && !state->read_whole_by)
        result_stream_detach(result);
    return true;
}

static bool take_decline(EngineRun *run, Message *message)
{
    const Declined *declined = reader_take(&message->body, 1, sizeof *declined);
    if (!declined) {
        run->obstacle = "the engine sent an invalid reply";
        return false;
    }
    run->was_declined = true;
    run->declined = *declined;
    run->obstacle = pnstrdup(declined->detail, sizeof declined->detail);
    run->is_routine = declined->reason == DECLINE_INEXACT;
    return declined->reason != DECLINE_MALFORMED;
}

static bool talk(Conversation *conversation, void *context)
{
    EngineRun *run = context;
    if (!write_query(run, conversation)) {
        run->is_routine = true;
        return true;
    }
    conversation->spins = gpu_answered_last || setting_engine == ENGINE_GPU;
    for (MessageKind kind = MESSAGE_QUERY; !run->obstacle; kind = serve_request(run, conversation)) {
        if (!client_exchange(conversation, kind) || !query_store_take(run->state, conversation)) {
            run->obstacle = conversation->failure;
            return false;
        }
        if (conversation->incoming.kind == MESSAGE_RESULT)
            return take_result(run, conversation);
        if (conversation->incoming.kind == MESSAGE_DECLINED)
            return take_decline(run, &conversation->incoming);
    }
    return false;
}

/* Raises an error where PostgreSQL's own plan is no remedy, or is not wanted. */
static void report_obstacle(const EngineRun *run)
{
    if (run->was_declined && run->declined.reason == DECLINE_NO_GPU)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("strata.engine is \"gpu\", but no GPU is usable"),
                errdetail("The cause is: %s.", run->obstacle),
                errhint("Set strata.engine to \"auto\" or \"cpu\"."));
    if (run->was_declined && run->declined.reason == DECLINE_CORRUPT) {
        const char *table =
            sources_table_name(run->state, run->sources, run->declined.source, run->declined.part);
        ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
                errmsg("a chunk of table \"%s\" is damaged: %s", table ? table : "?", run->obstacle));
    }
    const char *reason =
        run->is_routine && !sources_are_disclosed(run->state) ? HIDDEN_REASON : run->obstacle;
    if (run->state->prewarms) {
        ereport(run->is_routine ? NOTICE : ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the strata engine could not load a column: %s", reason));
        return;
    }
    query_store_check_unwritten(run->state, reason);
    if (!setting_fallback)
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("the strata engine could not answer: %s", reason),
                errhint("With strata.fallback on, PostgreSQL runs the query instead."));
    ereport(run->is_routine ? DEBUG1 : LOG, errmsg("strata falls back to PostgreSQL's plan: %s", reason),
            errhidestmt(true));
    strlcpy(run->state->fallback_reason, reason, sizeof run->state->fallback_reason);
    fallback_log_add(run->obstacle);
    query_fallback_add(run->obstacle, false, statement_is_disclosed(run->state->base.ss.ps.state));
}

bool query_run(QueryState *state)
{
    Assert(state->phase == PHASE_WAITING && !state->result.is_started);
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "strata query", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    EngineRun run = {.state = state, .sources = sources_open(state)};
    client_converse(palloc(sizeof(Conversation)), talk, &run);
    bool answered = !run.obstacle;
    if (!answered)
        report_obstacle(&run);
    query_store_finish(state);
    sources_close(state, run.sources);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
    return answered;
}
