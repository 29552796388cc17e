#include "engine/ops/join/join_index.h"

#include <limits.h>

#include "engine/ops/sort/sort.h"

#define SORTED_BYTES_PER_ROW 64
#define MAX_POSITIONS 0x7ffffffe
#define FREE_BITMAP_BITS (1 << 19)
#define FREE_ARRAY_SLOTS (1 << 18)
#define ARRAY_SLOTS_PER_ROW 64
#define SPARSE_SLOTS_PER_ROW 8
#define MIN_BUCKETS 1024
#define MAX_ROUNDS 256
#define PARTITION_SHIFT 40           /* past the bits that pick a bucket */
#define PARTITIONED_BYTES_PER_ROW 32 /* heads, links and positions, with room for an uneven share */

/* A sample costs a launch and a wait, which is little beside a pass over so many rows. */
#define SAMPLE_ROWS 32768
#define LEAST_SAMPLED_ROWS (1 << 20)

static Buffer *new_bitmap(PipelineBinding *binding, u64 bits)
{
    Job *job = &binding->binder->job;
    return job_zeros(job, (bits / 32 + 1) * sizeof(u32), job->stage);
}

static Buffer *new_array(Job *job, u64 count)
{
    return job_buffer(job, BUFFER_WORKING, count * sizeof(i32), job->stage);
}

/* A bitmap must cost less to clear than the rows on either side cost to handle. */
static void plan_bitmap(PipelineBinding *binding, const JoinIndex *index, IndexKey *key)
{
    if (key->is_text || key->build->wide || key->probe->wide)
        return;
    i128 first = MAX(key->build->min, key->probe->min);
    i128 size = MAX(MIN(key->build->max, key->probe->max) - first + 1, 1);
    double rows = (double)index->relation->most_rows;
    double affordable = MAX(FREE_BITMAP_BITS, MAX(256 * rows, 8 * (double)binding->pass.rows));
    affordable = MIN(affordable, 2 * (double)job_room(&binding->binder->job));
    if (size > 1LL << 32 || (double)size > affordable || (index->key_count > 1 && 2 * rows > (double)size))
        return;
    key->first = (i64)first;
    key->size = (u64)size;
    key->bitmap = new_bitmap(binding, key->size);
}

/* Each key sets two of the summary's bits, and it pays only if most stay clear. */
static void plan_summary(PipelineBinding *binding, const JoinIndex *index, IndexKey *key)
{
    const ScanColumn *column = pipeline_scanned_column(binding, key->probe);
    u32 shift = column ? column->view->approximation_shift : 0;
    if (!key->bitmap || shift == 0 || shift > 31 || index->relation->most_rows > key->size >> (shift + 3))
        return;
    key->summary_shift = shift;
    key->summary = new_bitmap(binding, summary_size(key));
}

static Node *hash_of(Graph *graph, const JoinIndex *index, bool of_probe)
{
    const IndexKey *keys = index->keys;
    Node *hash = node_literal(graph, 0);
    for (const IndexKey *key = keys; key < keys + index->key_count; key++) {
        Node *word = of_probe ? key->probe : key->build;
        if (key->is_text || word->wide)
            word = node_op(graph, key->is_text ? OP_TEXT_HASH : OP_LOW_HALF, word, NULL, NULL);
        hash = node_op(graph, OP_HASH, hash, word, NULL);
    }
    return hash;
}

static Node *key_bit(Graph *graph, const IndexKey *key, bool of_probe)
{
    return node_op(graph, OP_SUB, of_probe ? key->probe : key->build, node_constant(graph, key->first), NULL);
}

Node *join_index_slot(Graph *graph, const JoinIndex *index, bool of_probe)
{
    const IndexKey *key = index->keys;
    if (index->direct) {
        Node *bit = key_bit(graph, key, of_probe);
        return index->ranks ? ranked_bitmap_before(index->ranks, graph, bit) : bit;
    }
    return node_op(graph, OP_AND, hash_of(graph, index, of_probe),
                   node_constant(graph, index->head_count - 1), NULL);
}

Node *join_index_position(Graph *graph, const JoinIndex *index, Node *match)
{
    Node *place =
        node_greatest(graph, node_sub(graph, match, node_literal(graph, 1)), node_literal(graph, 0));
    if (!index->positions)
        return place;
    return node_element(graph, index->positions, place, sizeof(i32), 0, index->relation->positions - 1);
}

static Pass start_pass(Graph *graph, const JoinIndex *index)
{
    Pass pass = {graph, index->relation->positions};
    pass_filter(&pass, index->relation->present);
    pass_check(&pass, index->error);
    pass_filter(&pass, index->indexable);
    for (const IndexKey *key = index->keys; key < index->keys + index->key_count; key++)
        if (key->bitmap)
            pass_filter(&pass, node_not(graph, node_outside(graph, key->build, key->first,
                                                            (i128)key->first + key->size - 1)));
    return pass;
}

static void add_bits(Pass *pass, const IndexKey *key, bool claim)
{
    Graph *graph = pass->graph;
    if (!key->bitmap)
        return;
    Node *bit = key_bit(graph, key, false);
    pass_add(pass,
             (Action){claim ? ACTION_CLAIM_BIT : ACTION_SET_BIT, bit, node_address(graph, key->bitmap)});
    if (!key->summary)
        return;
    /* An approximation that covers the key starts in the key's cell or in the one before. */
    Node *before = node_op(graph, OP_SHIFT_RIGHT, bit, node_constant(graph, key->summary_shift), NULL);
    Node *own = node_op(graph, OP_ADD, before, node_literal(graph, 1), NULL);
    pass_add(pass, (Action){ACTION_SET_BIT, before, node_address(graph, key->summary)});
    pass_add(pass, (Action){ACTION_SET_BIT, own, node_address(graph, key->summary)});
}

static Node *head_address(Graph *graph, const JoinIndex *index)
{
    Node *offset = node_op(graph, OP_MUL, join_index_slot(graph, index, false), node_literal(graph, 4), NULL);
    return node_op(graph, OP_ADD, node_address(graph, index->heads), offset, NULL);
}

/* Puts the row first in its chain, as the match `place` + 1. */
static void add_chaining(Pass *pass, const JoinIndex *index, Node *place)
{
    Graph *graph = pass->graph;
    Node *previous = node_defined(graph, 0, MAX_POSITIONS),
         *match = node_add(graph, place, node_literal(graph, 1));
    pass_add(pass, (Action){ACTION_EXCHANGE, match, head_address(graph, index), .result = previous});
    pass_store_element(pass, index->links, place, sizeof(i32), previous);
}

static void chain_by_position(Job *job, Pass *pass, JoinIndex *index)
{
    job_add(job, (Task){TASK_CLEAR, .buffer = index->heads});
    index->links = new_array(job, index->relation->positions);
    add_chaining(pass, index, node_row(pass->graph));
}

static u64 buckets_for(u64 rows)
{
    return 1ULL << bits_for(MAX(2 * rows, MIN_BUCKETS) - 1);
}

/* Returns false if the whole index does not fit. */
static bool plan_heads(Job *job, JoinIndex *index)
{
    u64 rows = index->relation->most_rows, positions = index->relation->positions;
    u64 words = job_room(job) / sizeof(i32) / 4 * 3;
    index->direct = index->exact && index->keys->size <= MAX(FREE_ARRAY_SLOTS, ARRAY_SLOTS_PER_ROW * rows) &&
                    index->keys->size + positions <= words;
    index->head_count = index->direct ? index->keys->size : buckets_for(rows);
    if (index->head_count + positions > words)
        return false;
    index->heads = new_array(job, index->head_count);
    return true;
}

static void keep_current_partition(Pass *pass, Node *hash, const Rounds *rounds)
{
    Graph *graph = pass->graph;
    Node *top = node_op(graph, OP_SHIFT_RIGHT, hash, node_literal(graph, PARTITION_SHIFT), NULL);
    Node *partition = node_op(graph, OP_AND, top, node_constant(graph, rounds->count - 1), NULL);
    pass_filter(pass, node_equal(graph, partition, node_late(graph, &rounds->current, MAX_ROUNDS)));
}

static Rounds *plan_rounds(PipelineBinding *binding, u64 rows)
{
    Query *query = binding->binder->query;
    Job *job = &binding->binder->job;
    Rounds *rounds = NEW(query, Rounds, 1);
    u64 count = 1ULL << bits_for(rows * PARTITIONED_BYTES_PER_ROW / (job_room(job) / 2 + 1)), all = count;
    for (const Rounds *inner = binding->pass.rounds; inner; inner = inner->inner)
        all *= inner->count;
    if (all > MAX_ROUNDS)
        query_out_of_memory(query, query->device->pool);
    *rounds = (Rounds){count, .inner = binding->pass.rounds};
    binding->pass.rounds = rounds;
    return rounds;
}

/* Matches then count within the partition, and `positions` leads from them to the relation. */
static void index_by_partition(PipelineBinding *binding, JoinIndex *index)
{
    Job *job = &binding->binder->job;
    Graph *graph = binding->pass.graph;
    Rounds *rounds = plan_rounds(binding, index->relation->most_rows);
    u64 share = index->relation->most_rows / rounds->count, capacity = 2 * share + MIN_BUCKETS;
    index->head_count = buckets_for(share);
    rounds->heads = index->heads = new_array(job, index->head_count);
    index->links = new_array(job, capacity);
    index->positions = job_zeros(job, capacity * sizeof(i32), job->stage);
    Pass *build = &rounds->build;
    *build = start_pass(graph, index);
    keep_current_partition(build, hash_of(graph, index, false), rounds);
    Node *place = pass_append(build, node_parameter(graph, capacity, ++graph->origins), NULL);
    pass_store_element(build, index->positions, place, sizeof(i32), node_row(graph));
    add_chaining(build, index, place);
    keep_current_partition(&binding->pass, hash_of(graph, index, true), rounds);
}

/* Rows that cannot match get a slot past the last. */
static Node *slot_or_none(Graph *graph, const JoinIndex *index)
{
    Pass filters = start_pass(graph, index);
    Node *matters = node_literal(graph, true);
    for (const Action *action = filters.actions; action < filters.actions + filters.action_count; action++)
        matters = action->kind == ACTION_FILTER ? node_and(graph, matters, action->value) : matters;
    return node_select(graph, matters,
                       node_clamp(graph, join_index_slot(graph, index, false), 0, index->head_count - 1),
                       node_constant(graph, index->head_count));
}

/* The row at one end of a slot's places notes that end. */
static void describe_slot_ends(Job *job, Graph *graph, const JoinIndex *index, Buffer *slots, bool is_last)
{
    u64 rows = index->relation->positions;
    Node *place = node_row(graph), *beside = node_add(graph, place, node_literal(graph, is_last ? 1 : -1));
    Node *slot = node_element(graph, slots, place, sizeof(i32), 0, index->head_count);
    Node *other =
        node_element(graph, slots, node_clamp(graph, beside, 0, rows - 1), sizeof(i32), 0, index->head_count);
    Pass pass = {graph, rows};
    pass_filter(&pass, node_or(graph, node_outside(graph, beside, 0, rows - 1),
                               node_not(graph, node_equal(graph, slot, other))));
    pass_store_element(&pass, is_last ? index->ends : index->heads, slot, sizeof(i32),
                       is_last ? beside : place);
    job_add_pass(job, pass);
}

static void index_in_order(Binder *binder, JoinIndex *index)
{
    Graph *graph = &binder->graph;
    Job *job = &binder->job;
    u64 rows = index->relation->positions;
    index->direct = index->exact && index->keys->size <= MAX(MIN_BUCKETS, 2 * rows);
    index->head_count = index->direct ? index->keys->size : buckets_for(rows / 16);
    Node *slot = slot_or_none(graph, index), *code = index->order, *row = node_row(graph);
    SortDigit digits[] = {{slot, binder->no, 0, (i64)index->head_count},
                          {code, binder->no, (i64)code->min, (i64)code->max}};
    index->positions = sort_describe(binder, rows, digits, 2);
    index->heads = job_zeros(job, (index->head_count + 1) * sizeof(i32), job->stage);
    index->ends = job_zeros(job, (index->head_count + 1) * sizeof(i32), job->stage);
    index->codes = job_buffer(job, BUFFER_WORKING, (rows + 1) * sizeof(i64), job->stage);
    Buffer *slots = new_array(job, rows);
    Node *position = node_element(graph, index->positions, row, sizeof(i32), 0, rows - 1);
    Pass pass = {graph, rows};
    pass_store_element(&pass, slots, row, sizeof(i32), node_replace(graph, slot, &row, &position, 1));
    pass_store_element(&pass, index->codes, row, sizeof(i64), node_replace(graph, code, &row, &position, 1));
    job_add_pass(job, pass);
    describe_slot_ends(job, graph, index, slots, false);
    describe_slot_ends(job, graph, index, slots, true);
    job_free(job, slots);
}

/* An array holds each key's row. It is read only where the bitmap has a key, so it needs no clearing. */
static void fill_as_unique(Job *job, Graph *graph, JoinIndex *index, u64 positions)
{
    Pass pass = start_pass(graph, index);
    pass.rows = positions;
    add_bits(&pass, index->keys, true);
    pass_store(&pass, head_address(graph, index), 0, sizeof(i32),
               node_add(graph, node_row(graph), node_literal(graph, 1)));
    index->filling = job_add_pass(job, pass);
    index->phase = positions < index->relation->positions ? INDEX_SAMPLED : INDEX_FILLED;
    job->awaited = true;
}

void join_index_describe(PipelineBinding *binding, JoinIndex *index)
{
    Job *job = &binding->binder->job;
    Graph *graph = binding->pass.graph;
    u64 positions = index->relation->positions;
    if (positions > MAX_POSITIONS)
        query_decline(job->query, DECLINE_MEMORY, "a join's inner side has over 2^31 rows");
    for (u32 i = 0; i < index->key_count; i++) {
        plan_bitmap(binding, index, &index->keys[i]);
        plan_summary(binding, index, &index->keys[i]);
    }
    index->exact = index->key_count == 1 && index->keys->bitmap;
    /* Without the order, all pairs of a key are tried. Temporary files, or the host, cost less than that. */
    if (job->query->device->overflow_pool && !index->keys->build->uniform &&
        positions > job_room(job) / SORTED_BYTES_PER_ROW)
        index->order = NULL;
    if (index->order)
        index_in_order(binding->binder, index);
    else if ((index->needs_rows || !index->exact) && !plan_heads(job, index))
        index_by_partition(binding, index);
    if (index->direct && !index->order) {
        fill_as_unique(job, graph, index, positions < LEAST_SAMPLED_ROWS ? positions : SAMPLE_ROWS);
        return;
    }
    bool counts_duplicates = index->exact && index->needs_rows && !index->order;
    Pass pass = start_pass(graph, index);
    for (u32 i = 0; i < index->key_count; i++)
        add_bits(&pass, &index->keys[i], counts_duplicates);
    if (index->heads && !index->positions)
        chain_by_position(job, &pass, index);
    index->filling = job_add_pass(job, pass);
    index->phase = INDEX_FILLED;
    job->awaited = counts_duplicates;
}

/* Chains need a cleared array. For sparse keys, one with a slot for each key that exists costs less. */
static void chain_repeated_keys(Job *job, Graph *graph, JoinIndex *index)
{
    const IndexKey *key = index->keys;
    Pass pass = start_pass(graph, index);
    if (index->phase == INDEX_SAMPLED)
        add_bits(&pass, key, false);
    if (index->phase == INDEX_SAMPLED && key->size / SPARSE_SLOTS_PER_ROW > index->relation->most_rows &&
        key->size <= UINT_MAX) {
        job_free(job, index->heads);
        index->head_count = index->relation->most_rows + 1;
        index->heads = new_array(job, index->head_count);
        index->ranks = ranked_bitmap_open(job, key->size, job->stage);
        ranked_bitmap_set(index->ranks, &pass, ACTION_SET_BIT, key_bit(graph, key, false));
        job_add_pass(job, pass);
        ranked_bitmap_count(index->ranks, job, graph);
        pass = start_pass(graph, index);
    }
    chain_by_position(job, &pass, index);
    job_add_pass(job, pass);
}

/* Rows may repeat their keys many times over, and how the scan tests a bitmap depends on how full it is. */
static void take_census(PipelineBinding *binding, const JoinIndex *index, IndexKey *key)
{
    Job *job = &binding->binder->job;
    Graph *graph = binding->pass.graph;
    if (!key->bitmap || index->unique || index->relation->most_rows < SAMPLE_ROWS ||
        binding->pass.rows < LEAST_SAMPLED_ROWS || !pipeline_scanned_column(binding, key->probe))
        return;
    Node *hash = node_op(graph, OP_HASH, node_literal(graph, 0), node_row(graph), NULL);
    Node *bit =
        node_mod(graph, node_ranged(graph, OP_AND, hash, node_literal(graph, I64_MAX), NULL, 0, I64_MAX),
                 node_constant(graph, key->size));
    Pass pass = {graph, SAMPLE_ROWS};
    pass_filter(&pass, node_bitmap_has(graph, node_address(graph, key->bitmap), bit, 0, key->size));
    pass_append(&pass, node_constant(graph, MAX_ROWS), NULL);
    key->census = job_add_pass(job, pass);
    job->awaited = true;
}

double join_index_distinct(const JoinIndex *index, const IndexKey *key)
{
    double share = key->census ? (double)(key->census->outcome.claimed + 1) / SAMPLE_ROWS : 1;
    return MIN((double)index->relation->most_rows, MIN(share, 1) * (double)key->size);
}

bool join_index_complete(PipelineBinding *binding, JoinIndex *index)
{
    Job *job = &binding->binder->job;
    Graph *graph = binding->pass.graph;
    assert(!job->awaited);
    if (index->phase == INDEX_NONE || index->phase == INDEX_COMPLETE)
        return true;
    bool repeats = index->filling->outcome.duplicates;
    if (index->phase == INDEX_SAMPLED && !repeats) {
        job_add(job, (Task){TASK_CLEAR, .buffer = index->keys->bitmap});
        fill_as_unique(job, graph, index, index->relation->positions);
        return false;
    }
    index->unique = index->exact && index->needs_rows && !index->order && !repeats;
    if (index->direct && !index->order && repeats)
        chain_repeated_keys(job, graph, index);
    for (u32 i = 0; i < index->key_count; i++)
        take_census(binding, index, &index->keys[i]);
    index->phase = INDEX_COMPLETE;
    return !job->awaited;
}
