#include "engine/backend/cpu/actions.h"

#include "common/plane/vector.h"
#include "engine/backend/cpu/grouping.h"

/* A join that wants only the first match tries about this many candidates at a time. */
#define FIRST_MATCH_TRIALS 256

#define MOST_OWN_BITS (1 << 21)
#define ROWS_PER_OWN_WORD 4

/* Goes on with the rows whose `values` are not 0. */
static void run_where(Batch *batch, const i64 *values, const Action *action)
{
    u16 *selection = SCRATCH(batch->worker, u16, batch->count);
    u32 count = 0, offered = batch->count;
    for (u32 i = 0; i < offered; i++) {
        selection[count] = i;
        count += values[i] != 0;
    }
    if (count == offered) {
        actions_run(batch, action);
    } else if (count) {
        Batch kept = batch_select(batch, selection, count);
        actions_run(&kept, action);
    }
}

TILE_LOOP bool any_set(const i64 *values, size_t count)
{
    i64 any = 0;
    for (size_t i = 0; i < count; i++)
        any |= values[i];
    return any;
}

static void check(Batch *batch, const Node *error)
{
    if (!node_is(error, false) && any_set(batch_narrow(batch, error), batch->count))
        worker_stop(batch->worker, STOP_INEXACT);
}

/* The rows of a batch that have candidates left. */
typedef struct Walk {
    const i32 *links;
    u16 *rows;
    i64 *next;
    u32 count;
    i64 *matches; /* by row of the batch: the first that passed */
} Walk;

static Walk start_walk(Batch *batch, const Action *probe)
{
    CpuWorker *worker = batch->worker;
    const i64 *first = batch_narrow(batch, probe->value);
    Walk walk = {probe->address ? (const i32 *)(i64)probe->address->value : NULL,
                 SCRATCH(worker, u16, batch->count), SCRATCH(worker, i64, batch->count), 0,
                 SCRATCH(worker, i64, batch->count)};
    for (u32 i = 0; i < batch->count; i++) {
        walk.matches[i] = 0;
        walk.rows[walk.count] = i;
        walk.next[walk.count] = first[i];
        walk.count += first[i] != 0;
    }
    return walk;
}

/* Takes one step along every chain. The steps are independent, so their cache misses overlap. */
static void advance(Walk *walk)
{
    u32 left = 0, count = walk->count;
    for (u32 i = 0; i < count; i++)
        walk->next[i] = walk->links ? walk->links[walk->next[i] - 1] : walk->next[i] - 1;
    for (u32 i = 0; i < count; i++) {
        walk->rows[left] = walk->rows[i];
        walk->next[left] = walk->next[i];
        left += walk->next[i] != 0;
    }
    walk->count = left;
}

static void drop_matched(Walk *walk)
{
    u32 left = 0, count = walk->count;
    for (u32 i = 0; i < count; i++) {
        u16 row = walk->rows[left] = walk->rows[i];
        walk->next[left] = walk->next[i];
        left += walk->matches[row] == 0;
    }
    walk->count = left;
}

static void try_candidates(Batch *batch, const Action *probe, Walk *walk)
{
    u16 *rows = SCRATCH(batch->worker, u16, TILE_ROWS);
    i64 *candidates = SCRATCH(batch->worker, i64, TILE_ROWS);
    u32 count = 0, enough = probe->first_only ? FIRST_MATCH_TRIALS : TILE_ROWS;
    for (; walk->count && count < enough && count + walk->count <= TILE_ROWS; advance(walk)) {
        memcpy(rows + count, walk->rows, walk->count * sizeof *rows);
        memcpy(candidates + count, walk->next, walk->count * sizeof *candidates);
        count += walk->count;
    }
    Batch trial = batch_select(batch, rows, count);
    batch_define(&trial, probe->result, candidates);
    check(&trial, probe->error);
    const i64 *passes = batch_narrow(&trial, probe->condition);
    for (u32 i = count; (probe->first_only || probe->keep_unmatched) && i-- > 0;)
        walk->matches[rows[i]] = passes[i] ? candidates[i] : walk->matches[rows[i]];
    if (probe->first_only)
        drop_matched(walk);
    else
        run_where(&trial, passes, probe + 1);
}

static void probe(Batch *batch, const Action *action)
{
    CpuWorker *worker = batch->worker;
    Walk walk = start_walk(batch, action);
    for (u32 round = 1; walk.count; round++) {
        Scratch before = worker->scratch;
        try_candidates(batch, action, &walk);
        worker->scratch = before;
        if (round % 8 == 0)
            worker_check(worker);
    }
    batch_define(batch, action->result, walk.matches);
    if (action->first_only && action->keep_unmatched) {
        actions_run(batch, action + 1);
    } else if (action->first_only) {
        run_where(batch, walk.matches, action + 1);
    } else if (action->keep_unmatched) {
        for (u32 i = 0; i < batch->count; i++)
            walk.next[i] = walk.matches[i] == 0;
        run_where(batch, walk.next, action + 1);
    }
}

static void append(Batch *batch, const Action *action)
{
    const CpuWorker *worker = batch->worker;
    assert(batch->count <= TILE_ROWS);
    u64 first = SHARED_ADD(&worker->outcome->claimed, batch->count);
    if (action->address) {
        u64 *cursor = (u64 *)(i64)action->address->value +
                      (worker->pass->table ? tile_cursor(worker->tile.segment, worker->tile.tile)
                                           : worker->first_row / TILE_LANES);
        first = *cursor;
        *cursor += batch->count;
    }
    if (first + batch->count > action->value->value)
        worker_stop(batch->worker, STOP_FULL);
    i64 *positions = SCRATCH(batch->worker, i64, batch->count);
    for (size_t i = 0, count = batch->count; i < count; i++)
        positions[i] = (i64)(first + i);
    batch_define(batch, action->result, positions);
}

/* Threads may set the same mark, or store duplicate keys in one place. */
#define STORE_EACH(Type)                                                                                     \
    for (size_t i = 0; i < count; i++)                                                                       \
    __atomic_store_n((Type *)(addresses[i] + offset), (Type)values[i], __ATOMIC_RELAXED)

static void store(Batch *batch, const Action *action)
{
    const i64 *addresses = batch_narrow(batch, action->address), *values = batch_narrow(batch, action->value);
    size_t count = batch->count;
    i64 offset = action->offset;
    if (action->width == 1)
        STORE_EACH(u8);
    else if (action->width == 4)
        STORE_EACH(i32);
    else
        STORE_EACH(i64);
}

static u64 own_word_count(const Action *action)
{
    return (u64)action->value->max / 32 + 1;
}

/* Threads that share a small bitmap would take its cache lines from each other all the time. */
static bool has_own_bits(CpuWorker *worker, const Action *action)
{
    const Pass *pass = worker->pass;
    if (worker->own_bits_action || worker->alone || action->kind != ACTION_SET_BIT ||
        action->value->min < 0 || action->value->max >= MOST_OWN_BITS ||
        own_word_count(action) * pass->graph->query->budget.threads * ROWS_PER_OWN_WORD > pass->rows)
        return worker->own_bits_action == action && worker->own_bits.address;
    worker->own_bits_action = action;
    worker->own_bits = cache_allocate(&host_pool, own_word_count(action) * sizeof(u32));
    if (worker->own_bits.address)
        memset(worker->own_bits.address, 0, own_word_count(action) * sizeof(u32));
    return worker->own_bits.address;
}

static void set_own_bits(Batch *batch, const Action *action)
{
    const i64 *bits = batch_narrow(batch, action->value);
    u32 *own = batch->worker->own_bits.address;
    for (size_t i = 0, count = batch->count; i < count; i++)
        own[(u64)bits[i] / 32] |= 1U << (u64)bits[i] % 32;
}

void actions_finish(const CpuWorker *worker)
{
    const Action *action = worker->own_bits_action;
    const u32 *own = worker->own_bits.address;
    for (u64 i = 0; own && i < own_word_count(action); i++)
        if (own[i])
            ((u32 *)(i64)action->address->value)[i] |= own[i];
}

/* Neighbours that share a word are set together, since keys often come in order. */
static void set_bits(Batch *batch, const Action *action)
{
    const i64 *bits = batch_narrow(batch, action->value);
    u32 *bitmap = (u32 *)(i64)action->address->value, repeated = 0;
    for (u32 i = 0; i < batch->count; i++)
        __builtin_prefetch(bitmap + (u64)bits[i] / 32);
    for (u32 i = 0; i < batch->count;) {
        u64 index = (u64)bits[i] / 32;
        u32 added = 0, before = __atomic_load_n(bitmap + index, __ATOMIC_RELAXED);
        for (; i < batch->count && (u64)bits[i] / 32 == index; i++) {
            repeated |= added & 1U << (u64)bits[i] % 32;
            added |= 1U << (u64)bits[i] % 32;
        }
        if (batch->worker->alone)
            bitmap[index] = before | added;
        else if (added & ~before)
            before = __atomic_fetch_or(bitmap + index, added, __ATOMIC_RELAXED);
        repeated |= before & added;
    }
    if (repeated && action->kind == ACTION_CLAIM_BIT)
        __atomic_store_n(&batch->worker->outcome->duplicates, 1, __ATOMIC_RELAXED);
}

static void exchange(Batch *batch, const Action *action)
{
    const i64 *addresses = batch_narrow(batch, action->address), *values = batch_narrow(batch, action->value);
    i64 *previous = SCRATCH(batch->worker, i64, batch->count);
    for (u32 i = 0; i < batch->count; i++)
        __builtin_prefetch((void *)addresses[i], 1);
    for (u32 i = 0; i < batch->count; i++)
        previous[i] =
            action->value->uniform && __atomic_load_n((i32 *)addresses[i], __ATOMIC_RELAXED) == values[i]
                ? values[i]
                : __atomic_exchange_n((i32 *)addresses[i], (i32)values[i], __ATOMIC_RELAXED);
    batch_define(batch, action->result, previous);
}

static void copy_bytes(Batch *batch, const Action *action)
{
    const i64 *addresses = batch_narrow(batch, action->address);
    const Text *texts = batch_values(batch, action->value);
    for (u32 i = 0; i < batch->count; i++)
        if (text_size(texts[i]))
            memcpy((void *)addresses[i], text_bytes(texts[i]), text_size(texts[i]));
}

static void keep(Batch *batch, const Action *action)
{
    const Text *texts = batch_values(batch, action->value);
    u64 count = 0;
    for (u32 i = 0; i < batch->count; i++)
        count += text_word_count(texts[i]);
    u64 first = SHARED_ADD(&batch->worker->outcome->kept, count);
    if (!action->address)
        return;
    TextStore store = text_store_of(action->address->value);
    if (first + count > store.capacity)
        worker_stop(batch->worker, STOP_FULL);
    Text *copies = SCRATCH(batch->worker, Text, batch->count);
    for (u32 i = 0; i < batch->count; first += text_word_count(texts[i++]))
        copies[i] = text_keep(texts[i], store.words + first);
    batch_define(batch, action->result, copies);
}

void actions_run(Batch *batch, const Action *action)
{
    const Pass *pass = batch->worker->pass;
    for (; action < pass->actions + pass->action_count; action++) {
        switch (action->kind) {
        case ACTION_FILTER:
            run_where(batch, batch_narrow(batch, action->value), action + 1);
            return;
        case ACTION_PROBE:
            probe(batch, action);
            return;
        case ACTION_CHECK:
            check(batch, action->value);
            break;
        case ACTION_APPEND:
            append(batch, action);
            break;
        case ACTION_STORE:
            store(batch, action);
            break;
        case ACTION_SET_BIT:
        case ACTION_CLAIM_BIT:
            (has_own_bits(batch->worker, action) ? set_own_bits : set_bits)(batch, action);
            break;
        case ACTION_EXCHANGE:
            exchange(batch, action);
            break;
        case ACTION_COPY_BYTES:
            copy_bytes(batch, action);
            break;
        case ACTION_KEEP:
            keep(batch, action);
            break;
        case ACTION_GROUP:
            grouping_add(batch, action->grouping);
            break;
        }
    }
}
