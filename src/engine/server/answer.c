#include "engine/server/answer.h"

#include <stdio.h>

#include "engine/runtime/clock.h"
#include "engine/runtime/workers.h"
#include "engine/backend/cpu/cpu.h"
#include "engine/backend/gpu/gpu.h"
#include "engine/server/inventory.h"
#include "engine/server/request_read.h"
#include "engine/server/status.h"
#include "engine/stage/admission.h"
#include "engine/stage/stage.h"

/* Below this many rows, launching kernels takes longer than the CPU's whole run. */
#define MIN_GPU_ROWS 200000
#define GPU_START_WAIT_MS 60000
#define MAX_RESULT_WINDOW_BYTES (8 << 20) /* a connection keeps it */

/* A rehearsal foresees most kernels, which can then be compiled side by side, but some in vain. */
#define MIN_CORES_TO_COMPILE_AHEAD 8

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

/* Its stages are left out, since their estimates change with every constant. */
static bool meet_new_shape(Query *query)
{
    Program shape = *query->program;
    shape.stage_count = 0;
    Id128 key = cache_key(CACHE_SHAPE, cache_key_of_program(&shape), 0);
    if (query_find_entry(query, key))
        return false;
    cache_publish(query_new_entry(query, key, &host_pool, sizeof(CacheEntry), 0));
    return true;
}

static void choose_machine(Query *query, Attempt attempt)
{
    const QueryHeader *header = &query->request->header;
    if (attempt == ON_GPU) {
        const char *problem = gpu_open(header, GPU_START_WAIT_MS);
        if (problem)
            query_decline(query, gpu_needs_restart() ? DECLINE_FAULT : DECLINE_NO_GPU, "%s", problem);
        query->may_wait_for_compiler = true;
        if (workers_available() >= MIN_CORES_TO_COMPILE_AHEAD)
            query->observe_rehearsal = gpu_prepare_pass;
        gpu_attach(query);
    } else if (attempt == ON_EITHER && table_rows(query) >= MIN_GPU_ROWS &&
               !gpu_open(header, header->prewarms ? GPU_START_WAIT_MS : 0)) {
        /* It would copy columns to the device, only to find a kernel missing. */
        if (!header->prewarms && meet_new_shape(query))
            query->observe_pass = gpu_prepare_pass;
        else
            gpu_attach(query);
    } else if (attempt == ON_CPU_WHILE_COMPILING) {
        query->observe_pass = gpu_prepare_pass;
    }
}

static void write_result(Query *query, const Rows *rows)
{
    u64 size = sizeof query->report + rows_written_size(rows);
    if (size > MAX_INLINE_BYTES && size <= MAX_RESULT_WINDOW_BYTES)
        message_write_in_window(query->request->channel, &query->outgoing, roundup(size, MAX_INLINE_BYTES),
                                1);
    writer_put(&query->outgoing, &query->report, sizeof query->report);
    rows_write(&query->outgoing, rows);
    if (query->outgoing.failed)
        query_out_of_memory(query, &host_pool);
}

static Ending run(Query *query, Attempt attempt)
{
    int ending = setjmp(query->exit);
    if (ending)
        return (Ending)ending;
    choose_machine(query, attempt);
    Rows rows = {0};
    if (query->request->header.prewarms) {
        inventory_prewarm(query);
    } else {
        admission_enter(query);
        rows = program_run(query);
    }

    QueryReport *report = &query->report;
    report->processor = query->machine->processor;
    report->threads = query->threads;
    report->run_ms =
        MAX(clock_ms() - query->start - report->load_ms - report->compile_ms - report->copy_ms, 0);
    write_result(query, &rows);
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
    if (query->machine->is_host || query->request->header.processor == PROCESSOR_GPU ||
        query->request->has_stored)
        return false;
    if (ending == ENDED_DECLINED && query->declined.reason == DECLINE_FAULT)
        fprintf(stderr, "strata-engine: the CPU takes over a query: %s\n", query->declined.detail);
    return ending == ENDED_UNCOMPILED ||
           (ending == ENDED_DECLINED &&
            (query->declined.reason == DECLINE_FAULT || query->declined.reason == DECLINE_MEMORY));
}

static bool answer(Request *request, Attempt attempt, QueryReport so_far, double start)
{
    Query query = {request,
                   &request->program,
                   &cpu_machine,
                   .threads = status_apply_settings(&request->header),
                   .start = start,
                   .report = so_far,
                   .next_cancel_check = start + CANCEL_CHECK_MS};
    Ending ending = run(&query, attempt);
    gpu_detach(&query);
    if (cpu_might_succeed(&query, ending)) {
        query_release(&query);
        so_far = (QueryReport){.load_ms = query.report.load_ms,
                               .copy_ms = query.report.copy_ms,
                               .chunks_loaded = query.report.chunks_loaded};
        return answer(request, ending == ENDED_UNCOMPILED ? ON_CPU_WHILE_COMPILING : ON_CPU, so_far, start);
    }
    bool usable = false;
    if (ending == ENDED_WELL) {
        status_count_answer(query.machine->processor);
        usable = message_send(request->channel, MESSAGE_RESULT, &query.outgoing);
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
    Request request = {channel};
    Declined malformed = {DECLINE_MALFORMED};
    const char *problem = request_read(&request, body);
    if (problem)
        snprintf(malformed.detail, sizeof malformed.detail, "%s", problem);
    bool usable =
        problem ? send_decline(channel, &malformed)
                : answer(&request, first_attempts[request.header.processor], (QueryReport){0}, clock_ms());
    request_free(&request);
    return usable;
}
