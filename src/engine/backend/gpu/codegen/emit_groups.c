/* Chooses where a kernel accumulates its groups (see cuda/groups.cuh), and writes that. */
#include <limits.h>

#include "engine/backend/gpu/codegen/emitter.h"

#define PRIVATE_BLOCK_THREADS 128
#define PRIVATE_BYTES_PER_THREAD 384 /* a block has 48 KB */
#define ROW_LIST_BYTES_PER_THREAD 64
#define CACHE_BYTES (20 << 10)
#define MIN_CACHED_GROUPS 16
#define MAX_REGISTER_WORDS 48

/* Where a thread has no more than this many rows, a sum of small values fits 32 bits. */
#define SMALL_SUM_ROWS 4096

/* With more groups than this, of fewer rows each than that, a cache would hardly be hit. */
#define MANY_GROUPS 65536
#define FEW_ROWS_PER_GROUP 256

/* The columns pass through the L2 cache too. */
#define CACHE_SHARE 0.6
#define MAX_UNROLLED_ATOMICS 3

/* Are the totals of a warp's 32 rows all below 2^bits? */
static bool runs_fit(const GroupSink *grouping, u32 bits)
{
    for (u32 k = 0; k < grouping->accumulator_count; k++) {
        const Accumulator *accumulator = &grouping->accumulators[k];
        if (accumulator->kind == ACCUMULATE_FLOAT_ADD || accumulator->value->min < 0 ||
            accumulator->value->max * TILE_LANES > (i128)low_bits(bits))
            return false;
    }
    return true;
}

/* 0 unless the groups are an array of sums that only narrow fields bring into the cache. */
static u32 choose_narrow_bits(const Emitter *emitter, u64 entries)
{
    const GroupSink *grouping = emitter->grouping;
    for (u32 k = 0; k < grouping->accumulator_count; k++)
        if (grouping->accumulators[k].kind != ACCUMULATE_ADD)
            return 0;
    double words = (double)entries * grouping->accumulator_count;
    double fitting_bits = 8 * CACHE_SHARE * emitter->source.cache_bytes / MAX(words, 1);
    for (u32 bits = 8; fitting_bits < 64 && bits <= MIN(fitting_bits, 32); bits *= 2)
        if (runs_fit(grouping, bits))
            return bits;
    return 0;
}

void emit_choose_group_tier(Emitter *emitter)
{
    const GroupSink *grouping = emitter->grouping;
    if (!grouping || grouping->accumulator_count == 0)
        return;
    u64 entry_bytes = grouping->accumulator_count * sizeof(u64),
        slots = CACHE_BYTES / (entry_bytes + sizeof(u32));
    u64 entries = grouping->shape.key_words ? 0 : grouping->table.capacity;
    bool scattered = grouping->expected_groups > (emitter->folded ? (double)slots : MANY_GROUPS) &&
                     grouping->expected_rows < FEW_ROWS_PER_GROUP * grouping->expected_groups;
    if (entries == 1 && grouping->accumulator_count <= MAX_REGISTER_WORDS) {
        emitter->tier = TIER_REGISTERS;
    } else if (entries && entries * entry_bytes + (emitter->unrolled ? 0 : ROW_LIST_BYTES_PER_THREAD) <=
                              PRIVATE_BYTES_PER_THREAD) {
        emitter->tier = TIER_PRIVATE;
        emitter->source.block_threads = PRIVATE_BLOCK_THREADS;
    } else if (slots >= MIN_CACHED_GROUPS && (!scattered || (entries && entries <= slots))) {
        emitter->tier = TIER_CACHED;
        emitter->source.cached_groups = slots;
    } else {
        emitter->source.narrow_bits = choose_narrow_bits(emitter, entries);
        emitter->tier = emitter->source.narrow_bits ? TIER_NARROW : TIER_GLOBAL;
    }
    emitter->unrolled &=
        emitter->tier <= TIER_PRIVATE ||
        (emitter->tier == TIER_GLOBAL && entries && grouping->accumulator_count <= MAX_UNROLLED_ATOMICS);
    if (emitter->tier == TIER_PRIVATE || emitter->tier == TIER_CACHED)
        emitter->folded = NULL;
}

/* Only an unrolled kernel gives each thread a known share of the rows. */
static bool is_small_sum(const Emitter *emitter, const Accumulator *accumulator)
{
    return emitter->unrolled && accumulator->kind == ACCUMULATE_ADD && accumulator->value->min >= 0 &&
           accumulator->value->max <= UINT_MAX / SMALL_SUM_ROWS;
}

_Static_assert(PRIVATE_BYTES_PER_THREAD / sizeof(u64) <= MIN(MAX_REGISTER_WORDS, 2 * 32),
               "a private table has two entries or more, so 32 bits cover its accumulators");

static void emit_private_groups_type(Emitter *emitter)
{
    const GroupSink *grouping = emitter->grouping;
    u32 small = 0;
    for (u32 k = 0; k < grouping->accumulator_count; k++)
        small |= (u32)is_small_sum(emitter, &grouping->accumulators[k]) << k;
    if (small)
        emitter->source.most_tiles_per_warp = SMALL_SUM_ROWS / TILE_SLOTS;
    emit(emitter, "typedef PrivateGroups<Row, %u, %u, %u> Groups;\n", (u32)grouping->table.capacity,
         emitter->source.block_threads, small);
}

void emit_groups_start(Emitter *emitter)
{
    static const char *const kinds[] = {"ACCUMULATE_ADD", "ACCUMULATE_MAX", "ACCUMULATE_FLOAT_ADD",
                                        "ACCUMULATE_OR", "ACCUMULATE_XOR"};
    const GroupSink *grouping = emitter->grouping;
    if (emitter->tier == TIER_NONE)
        return;
    emit(emitter, "typedef Totals<%u, %u", grouping->shape.key_words,
         (u32)(emitter->tier > TIER_PRIVATE && runs_fit(grouping, 32)));
    for (u32 k = 0; k < grouping->accumulator_count; k++)
        emit(emitter, ", %s", kinds[grouping->accumulators[k].kind]);
    emit(emitter, "> Row;\n");
    if (emitter->tier == TIER_PRIVATE)
        emit_private_groups_type(emitter);
    else if (emitter->tier == TIER_CACHED)
        emit(emitter, "typedef CachedGroups<Row, %u> Groups;\n", emitter->source.cached_groups);
    if (emitter->tier == TIER_PRIVATE || emitter->tier == TIER_CACHED)
        emit(emitter, "__shared__ Groups::Memory group_memory;\nGroups groups(group_memory);\n");
    else if (emitter->tier == TIER_NARROW)
        emit(emitter, "NarrowGroups<Row, %u> groups;\n", emitter->source.narrow_bits);
    else
        emit(emitter, "%s<Row> groups;\n",
             emitter->tier == TIER_REGISTERS ? "RegisterGroup" : "GlobalGroups");
    if (grouping->shape.key_words)
        emit(emitter,
             "const GroupShape shape = {%u, %u, %u, %u};\nEntrySupply supply = {worker.outcome, 1};\n",
             grouping->shape.key_words, grouping->shape.text_keys, grouping->shape.stride,
             (u32)grouping->shape.keeps_texts);
}

static void emit_entry(Emitter *emitter)
{
    const GroupSink *grouping = emitter->grouping;
    emit_value(emitter, grouping->position);
    if (!grouping->shape.key_words) {
        emit(emitter, "entry = %n;\n", grouping->position);
        return;
    }
    for (u32 k = 0; k < grouping->shape.key_words; k++)
        emit_value(emitter, grouping->key[k]);
    emit(emitter, "const u64 key[] = {");
    for (u32 k = 0; k < grouping->shape.key_words; k++)
        emit(emitter, "(u64)%n, ", grouping->key[k]);
    emit(emitter, "};\nentry = group_find(&launch.groups, shape, %n, key, &supply);\n", grouping->position);
    emit(emitter, "worker.stop |= entry == NO_ENTRY ? STOP_FULL : 0;\n");
}

/* The type in which a lane can total the accumulator over one tile, if that has 32 bits; otherwise NULL. */
static const char *subtotal_type(const Emitter *emitter, u32 k)
{
    const Accumulator *accumulator = &emitter->grouping->accumulators[k];
    if (!emitter->unrolled || emitter->tier != TIER_REGISTERS || accumulator->kind > ACCUMULATE_MAX)
        return NULL;
    i128 min = accumulator->value->min, max = accumulator->value->max;
    if (accumulator->kind == ACCUMULATE_MAX)
        return min >= 0 && max <= UINT_MAX ? "u32" : NULL;
    return min >= INT_MIN / (i64)TILE_SLOTS && max <= INT_MAX / (i64)TILE_SLOTS ? "i32" : NULL;
}

static bool counts_rows(const Emitter *emitter, u32 k)
{
    return subtotal_type(emitter, k) && emitter->grouping->accumulators[k].kind == ACCUMULATE_ADD &&
           emitter->grouping->accumulators[k].value->op == OP_LITERAL &&
           node_is(emitter->grouping->accumulators[k].value, 1);
}

void emit_groups_open_slots(Emitter *emitter)
{
    for (u32 k = 0; emitter->grouping && k < emitter->grouping->accumulator_count; k++)
        if (subtotal_type(emitter, k) && !counts_rows(emitter, k))
            emit(emitter, "%s subtotal%u = 0;\n", subtotal_type(emitter, k), k);
}

/* `mask` has lost the rows that actions dropped. */
void emit_groups_close_slots(Emitter *emitter)
{
    if (emitter->grouping)
        emit(emitter, "worker.grouped += __popc(mask);\n");
    if (emitter->tier != TIER_REGISTERS)
        return;
    emit(emitter, "Row subtotals = {};\n");
    for (u32 k = 0; k < emitter->grouping->accumulator_count; k++)
        if (subtotal_type(emitter, k))
            emit(emitter,
                 counts_rows(emitter, k) ? "subtotals.words[%u] = __popc(mask);\n"
                                         : "subtotals.words[%u] = (i64)subtotal%u;\n",
                 k, k);
    emit(emitter, "groups.add(0, subtotals);\n");
}

static void emit_accumulator(Emitter *emitter, u32 k)
{
    const Accumulator *accumulator = &emitter->grouping->accumulators[k];
    const Node *value = accumulator->value;
    emit_value(emitter, value);
    if (!subtotal_type(emitter, k))
        emit(emitter, "totals.words[%u] = %n;\n", k, value);
    else if (accumulator->kind == ACCUMULATE_MAX)
        emit(emitter, "subtotal%u = (u32)%n > subtotal%u ? (u32)%n : subtotal%u;\n", k, value, k, value, k);
    else if (!counts_rows(emitter, k))
        emit(emitter, "subtotal%u += (i32)%n;\n", k, value);
}

static bool drops_rows(const Pass *pass)
{
    for (u32 i = 0; i < pass->action_count; i++)
        if (pass->actions[i].kind == ACTION_FILTER)
            return true;
    return false;
}

void emit_groups_add(Emitter *emitter)
{
    if (!emitter->unrolled)
        emit(emitter, "worker.grouped += live;\n");
    else if (drops_rows(emitter->pass))
        emit(emitter, "if (!live) mask &= ~(1U << slot);\n");
    if (emitter->tier == TIER_NONE)
        return;
    emit(emitter, "u32 entry = NO_ENTRY;\nRow totals = {};\nif (live) {\n");
    for (u32 k = 0; k < emitter->grouping->accumulator_count; k++)
        emit_accumulator(emitter, k);
    emit_entry(emitter);
    emit(emitter, emitter->tier <= TIER_PRIVATE ? "groups.add(entry, totals);\n}\n"
                                                : "}\ngroups.add(launch, entry, totals);\n");
}

void emit_groups_finish(Emitter *emitter)
{
    if (emitter->tier == TIER_NONE)
        return;
    emit(emitter, "groups.finish(launch.groups);\n");
    if (emitter->grouping->shape.key_words)
        emit(emitter, "supply_close(&supply, &launch.groups, shape);\n");
}
