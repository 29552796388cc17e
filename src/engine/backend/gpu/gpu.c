#include "engine/backend/gpu/gpu.h"

#include <stdatomic.h>

#include "engine/backend/gpu/columns.h"
#include "engine/backend/gpu/constants.h"
#include "engine/backend/gpu/copies.h"
#include "engine/backend/gpu/kernels.h"
#include "engine/backend/gpu/launch.h"
#include "engine/backend/gpu/primitive_kernels.h"
#include "engine/backend/gpu/primitives.h"
#include "engine/backend/gpu/sort.h"
#include "engine/backend/gpu/staging.h"
#include "engine/backend/gpu/stream.h"

static char *gpu_result_buffer(const Query *query)
{
    const Stream *stream = query->queue;
    return stream->pinned->result_buffer;
}

static void gpu_prepare(Device *device, Query *query, const Pass *pass)
{
    if (!pass) {
        primitives_prepare((Card *)device, query, kernel_prepare);
    } else if (pass_wants_own_kernel(pass)) {
        KernelSource source = kernel_describe(pass, false, ((Card *)device)->cache_bytes);
        kernel_prepare((Card *)device, query, &source);
    }
}

static const Device any_card = {
    .processor = PROCESSOR_GPU,
    .overflow_pool = &host_pool,
    .working_share = 0.5,
    .result_buffer_bytes = RESULT_BUFFER_BYTES,
    .has_own_math = true,
    .wants_steady_layout = true,
    .clear = gpu_clear,
    .upload = gpu_upload,
    .download = gpu_download,
    .finish = stream_finish,
    .pin = gpu_pin,
    .result_buffer = gpu_result_buffer,
    .place_bytes = gpu_place_bytes,
    .place_strings = gpu_place_strings,
    .place_entry = gpu_place_entry,
    .fetch_texts = gpu_fetch_texts,
    .run = gpu_run,
    .spare_entries = gpu_spare_entries,
    .copied_keys = 1 << 19,
    .sort = gpu_sort,
    .prefix_sum = gpu_prefix_sum,
    .gather = gpu_gather,
    .prepare = gpu_prepare,
    .make_planes = gpu_make_planes,
    .place_columns = gpu_place_columns,
    .release_columns = gpu_release_columns,
    .stage_wave = gpu_stage_wave,
    .await_wave = gpu_await_prefetch,
    .prewarm_column = gpu_prewarm_column,
};

/* The engine uses the one that strata.device names. */
static Card chosen_card;

__attribute__((constructor)) static void make_chosen_card(void)
{
    chosen_card.device = any_card;
    chosen_card.device.id = 1;
    card_init(&chosen_card);
}

Device *gpu_open(const QueryHeader *header, double wait_ms, const char **problem)
{
    *problem = card_open(&chosen_card, header, wait_ms);
    return *problem ? NULL : &chosen_card.device;
}

void gpu_attach(Query *query, Device *gpu)
{
    query->device = gpu;
    stream_open(query);
}

void gpu_start_shared_kernels(Query *query)
{
    Card *card = query_card(query);
    if (card->has_started_shared_kernels || atomic_exchange(&card->has_started_shared_kernels, true))
        return;
    generic_kernel_start(query, false);
    primitives_prepare(card, query, kernel_start);
    generic_kernel_start(query, true);
}

void gpu_detach(Query *query)
{
    stream_close(query);
}

bool gpu_needs_restart(void)
{
    return chosen_card.state == CARD_FAILED;
}

void gpu_trim(void)
{
    pool_trim(&chosen_card.pool);
}

void gpu_describe(EngineStatus *status)
{
    card_describe(&chosen_card, status);
}
