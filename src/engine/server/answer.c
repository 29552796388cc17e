#include "engine/server/answer.h"

#include <stdio.h>

#include "engine/backend/cpu/cpu.h"
#include "engine/backend/gpu/gpu.h"
#include "engine/cache/table_view.h"
#include "engine/output/result.h"
#include "engine/runtime/clock.h"
#include "engine/schedule/admission.h"
#include "engine/server/inventory.h"
#include "engine/server/request_read.h"
#include "engine/server/status.h"
#include "engine/stage/run.h"

/* Below this many rows, launching kernels takes longer than the CPU's whole run. */
#define MIN_GPU_ROWS 200000
#define GPU_START_WAIT_MS 60000

typedef enum Attempt {
    ON_CPU,
    ON_CPU_WHILE_COMPILING,
    ON_EITHER,
    ON_GPU,
} Attempt;

static u64 table_rows(Query *query)
{
    u64 rows = 0;
    for (i32 i = 0; i < query->program->source_count; i++)
        if (query->program->sources[i].kind == SOURCE_TABLE)
            rows += table_view_open(query, i)->rows;
    return rows;
}

static void insist_on_gpu(Query *query)
{
    const char *problem = NULL;
    Device *gpu = gpu_open(&query->request->header, GPU_START_WAIT_MS, &problem);
    if (!gpu)
        query_decline(query, gpu_needs_restart() ? DECLINE_FAULT : DECLINE_NO_GPU, "%s", problem);
    query->budget.may_wait_for_compiler = true;
    gpu_attach(query, gpu);
}

static void choose_device(Query *query, Attempt attempt)
{
    if (attempt == ON_GPU)
        insist_on_gpu(query);
    if (attempt == ON_GPU || attempt == ON_CPU || table_rows(query) < MIN_GPU_ROWS)
        return;
    const QueryHeader *header = &query->request->header;
    bool prewarms = header->loading == LOAD_ONLY;
    Device *gpu = gpu_open(header, prewarms ? GPU_START_WAIT_MS : 0, &(const char *){NULL});
    if (!gpu)
        return;
    if (attempt == ON_CPU_WHILE_COMPILING) {
        query->compiles_for = gpu;
    } else {
        query->budget.has_alternative = true;
        gpu_attach(query, gpu);
        gpu_start_shared_kernels(query);
    }
}

/* If it ends well, the request's `outgoing` holds the last message, of kind `*last`. */
static Ending run(Query *query, Attempt attempt, MessageKind *last)
{
    int ending = setjmp(query->exit);
    if (ending)
        return (Ending)ending;
    choose_device(query, attempt);
    if (query->request->runs_alone)
        admission_enter(query, query->device->pool->budget);
    Loading loading = query->request->header.loading;
    if (loading == LOAD_FIRST)
        inventory_load(query);
    if (loading == LOAD_ONLY)
        inventory_prewarm(query);
    *last = loading == LOAD_ONLY ? result_send(query, &(StoredRows){0}, 0) : program_run(query);
    return ENDED_WELL;
}

static bool send_decline(Channel *channel, const Declined *declined)
{
    Writer message = {0};
    writer_put(&message, declined, sizeof *declined);
    bool sent = message_send(channel, MESSAGE_DECLINED, &message);
    writer_free(&message);
    return sent && declined->reason != DECLINE_MALFORMED;
}

static bool cpu_might_succeed(const Query *query, Ending ending)
{
    if (!query->budget.has_alternative || query->request->has_answered)
        return false;
    if (ending == ENDED_DECLINED && query->declined.reason == DECLINE_FAULT)
        fprintf(stderr, "strata-engine: the CPU takes over a query: %s\n", query->declined.detail);
    return ending == ENDED_UNCOMPILED ||
           (ending == ENDED_DECLINED &&
            (query->declined.reason == DECLINE_FAULT || query->declined.reason == DECLINE_MEMORY));
}

/* Finding the odd rows takes passes of its own, so it waits until one has turned up. */
static bool care_might_succeed(const Query *query, Ending ending)
{
    return ending == ENDED_DECLINED && query->declined.reason == DECLINE_INEXACT && query->has_slower_way &&
           !query->request->has_answered;
}

/* Columns are loaded ahead of admission, and an estimate may be low, so a query can lose its room
 * to others. */
static bool solitude_might_succeed(const Query *query, Ending ending, double start)
{
    const Request *request = query->request;
    return ending == ENDED_DECLINED && query->declined.reason == DECLINE_MEMORY && !request->has_answered &&
           !request->runs_alone && admission_was_crowded(query, start);
}

static bool answer(Request *request, Attempt attempt, QueryReport so_far)
{
    Query query = {request, &request->program,     {.threads = status_apply_settings(&request->header)},
                   so_far,  .device = &cpu_device, .host = &cpu_device};
    MessageKind last = MESSAGE_RESULT;
    double start = clock_ms();
    Ending ending = run(&query, attempt, &last);
    gpu_detach(&query);
    if (ending != ENDED_WELL)
        message_discard(request->channel, &request->outgoing);
    bool needs_care = care_might_succeed(&query, ending);
    bool needs_cpu = cpu_might_succeed(&query, ending);
    bool needs_solitude = !needs_cpu && solitude_might_succeed(&query, ending, start);
    if (needs_care || needs_cpu || needs_solitude) {
        query_release(&query);
        so_far = (QueryReport){.queued_ms = query.statistics.queued_ms,
                               .load_ms = query.statistics.load_ms,
                               .copy_ms = query.statistics.copy_ms,
                               .chunks_loaded = query.statistics.chunks_loaded};
        request->is_careful |= needs_care;
        request->runs_alone |= needs_solitude;
        if (needs_cpu)
            attempt = ending == ENDED_UNCOMPILED ? ON_CPU_WHILE_COMPILING : ON_CPU;
        return answer(request, attempt, so_far);
    }
    bool usable = false;
    if (ending == ENDED_WELL) {
        status_count_answer(query.device->processor);
        usable = message_send(request->channel, last, &request->outgoing);
    } else if (ending == ENDED_DECLINED) {
        usable = send_decline(request->channel, &query.declined);
    }
    query_release(&query);
    return usable;
}

bool answer_query(Channel *channel, Reader body)
{
    static const Attempt first_attempts[] = {
        [PROCESSOR_ANY] = ON_EITHER, [PROCESSOR_CPU] = ON_CPU, [PROCESSOR_GPU] = ON_GPU};
    double start = clock_ms();
    Request request = {.channel = channel, .start = start, .next_cancel_check = start + CANCEL_CHECK_MS};
    Declined malformed = {DECLINE_MALFORMED};
    const char *problem = request_read(&request, body);
    if (problem)
        snprintf(malformed.detail, sizeof malformed.detail, "%s", problem);
    bool usable = problem ? send_decline(channel, &malformed)
                          : answer(&request, first_attempts[request.header.processor], (QueryReport){0});
    request_free(&request);
    return usable;
}
