#include "engine/ops/join/join_index.h"

#define MAX_POSITIONS 0x7ffffffe
#define FREE_BITMAP_BITS (1 << 19)
#define FREE_ARRAY_SLOTS (1 << 18)
#define ARRAY_SLOTS_PER_ROW 64
#define MIN_BUCKETS 1024
#define MAX_ROUNDS 256
#define PARTITION_SHIFT 40           /* past the bits that pick a bucket */
#define PARTITIONED_BYTES_PER_ROW 32 /* heads, links and positions, with room for an uneven share */

static u32 *new_bitmap(Flow *flow, u64 bits)
{
    return query_allocate_cleared(flow->run->query, (bits / 32 + 1) * sizeof(u32), flow->run->query->stage);
}

/* A bitmap must cost less to clear than the rows on either side cost to handle. */
static void plan_bitmap(Flow *flow, const JoinIndex *index, JoinKey *key)
{
    if (key->is_text || key->build->wide || key->probe->wide)
        return;
    i128 first = MAX(key->build->min, key->probe->min);
    i128 size = MAX(MIN(key->build->max, key->probe->max) - first + 1, 1);
    double rows = (double)index->relation->most_rows;
    double affordable = MAX(FREE_BITMAP_BITS, MAX(256 * rows, 8 * (double)flow->pass.rows));
    affordable = MIN(affordable, 2 * (double)query_room(flow->run->query));
    if (size > 1LL << 32 || (double)size > affordable || (index->key_count > 1 && 2 * rows > (double)size))
        return;
    key->first = (i64)first;
    key->size = (u64)size;
    key->bitmap = new_bitmap(flow, key->size);
}

/* Each key sets two of the summary's bits, and it pays only if most stay clear. */
static void plan_summary(Flow *flow, const JoinIndex *index, JoinKey *key)
{
    const ScanColumn *column = flow_scanned_column(flow, key->probe);
    u32 shift = column ? column->view->approximation_shift : 0;
    if (!key->bitmap || shift == 0 || shift > 31 || index->relation->most_rows > key->size >> (shift + 3))
        return;
    key->summary_shift = shift;
    key->summary = new_bitmap(flow, summary_size(key));
}

static Node *hash_of(Graph *graph, const JoinIndex *index, bool of_probe)
{
    const JoinKey *keys = index->keys;
    Node *hash = node_literal(graph, 0);
    for (const JoinKey *key = keys; key < keys + index->key_count; key++) {
        Node *word = of_probe ? key->probe : key->build;
        if (key->is_text || word->wide)
            word = node_op(graph, key->is_text ? OP_TEXT_HASH : OP_LOW_HALF, word, NULL, NULL);
        hash = node_op(graph, OP_HASH, hash, word, NULL);
    }
    return hash;
}

Node *join_index_slot(Graph *graph, const JoinIndex *index, bool of_probe)
{
    const JoinKey *key = index->keys;
    if (index->direct)
        return node_op(graph, OP_SUB, of_probe ? key->probe : key->build, node_constant(graph, key->first),
                       NULL);
    return node_op(graph, OP_AND, hash_of(graph, index, of_probe),
                   node_constant(graph, index->head_count - 1), NULL);
}

Node *join_index_position(Graph *graph, const JoinIndex *index, Node *match)
{
    Node *place =
        node_greatest(graph, node_sub(graph, match, node_literal(graph, 1)), node_literal(graph, 0));
    if (!index->positions)
        return place;
    return node_load(graph, node_element_address(graph, index->positions, place, sizeof(i32)), 0, sizeof(i32),
                     0, index->relation->positions - 1);
}

static Pass start_pass(Graph *graph, const JoinIndex *index)
{
    Pass pass = {graph, index->relation->positions};
    pass_filter(&pass, index->relation->present);
    pass_check(&pass, index->error);
    pass_filter(&pass, index->indexable);
    for (const JoinKey *key = index->keys; key < index->keys + index->key_count; key++)
        if (key->bitmap)
            pass_filter(&pass, node_not(graph, node_outside(graph, key->build, key->first,
                                                            (i128)key->first + key->size - 1)));
    return pass;
}

static void add_bits(Pass *pass, const JoinKey *key, bool claim)
{
    Graph *graph = pass->graph;
    if (!key->bitmap)
        return;
    Node *bit = node_op(graph, OP_SUB, key->build, node_constant(graph, key->first), NULL);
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
    pass_store(pass, node_element_address(graph, index->links, place, sizeof(i32)), 0, sizeof(i32), previous);
}

static void chain_by_position(Query *query, Pass *pass, JoinIndex *index)
{
    query_clear(query, index->heads, index->head_count * sizeof(i32));
    index->links = query_allocate(query, index->relation->positions * sizeof(i32), query->stage);
    add_chaining(pass, index, node_row(pass->graph));
}

static u64 buckets_for(u64 rows)
{
    return 1ULL << bits_for(MAX(2 * rows, MIN_BUCKETS) - 1);
}

/* Returns false if the whole index does not fit. */
static bool plan_heads(Query *query, JoinIndex *index)
{
    u64 rows = index->relation->most_rows, positions = index->relation->positions;
    u64 words = query_room(query) / sizeof(i32) / 4 * 3;
    index->direct = index->exact && index->keys->size <= MAX(FREE_ARRAY_SLOTS, ARRAY_SLOTS_PER_ROW * rows) &&
                    index->keys->size + positions <= words;
    index->head_count = index->direct ? index->keys->size : buckets_for(rows);
    if (index->head_count + positions > words)
        return false;
    index->heads = query_allocate(query, index->head_count * sizeof(i32), query->stage);
    return true;
}

static void keep_current_partition(Pass *pass, Node *hash, const Rounds *rounds)
{
    Graph *graph = pass->graph;
    Node *top = node_op(graph, OP_SHIFT_RIGHT, hash, node_literal(graph, PARTITION_SHIFT), NULL);
    Node *partition = node_op(graph, OP_AND, top, node_constant(graph, rounds->count - 1), NULL);
    pass_filter(pass,
                node_equal(graph, partition,
                           node_load(graph, node_address(graph, rounds->current), 0, 8, 0, MAX_ROUNDS)));
}

static Rounds *plan_rounds(Flow *flow, u64 rows)
{
    Query *query = flow->run->query;
    Rounds *rounds = NEW(query, Rounds, 1);
    u64 count = 1ULL << bits_for(rows * PARTITIONED_BYTES_PER_ROW / (query_room(query) / 2 + 1)), all = count;
    for (const Rounds *inner = flow->pass.rounds; inner; inner = inner->inner)
        all *= inner->count;
    if (all > MAX_ROUNDS)
        query_out_of_memory(query, query->machine->pool);
    *rounds = (Rounds){count, query_allocate(query, sizeof(i64), query->stage), .inner = flow->pass.rounds};
    flow->pass.rounds = rounds;
    return rounds;
}

/* Matches then count within the partition, and `positions` leads from them to the relation. */
static void index_by_partition(Flow *flow, JoinIndex *index)
{
    Query *query = flow->run->query;
    Graph *graph = flow->pass.graph;
    Rounds *rounds = plan_rounds(flow, index->relation->most_rows);
    u64 share = index->relation->most_rows / rounds->count, capacity = 2 * share + MIN_BUCKETS;
    index->head_count = buckets_for(share);
    rounds->head_bytes = index->head_count * sizeof(i32);
    rounds->heads = index->heads = query_allocate(query, rounds->head_bytes, query->stage);
    index->links = query_allocate(query, capacity * sizeof(i32), query->stage);
    index->positions = query_allocate_cleared(query, capacity * sizeof(i32), query->stage);

    Pass *build = &rounds->build;
    *build = start_pass(graph, index);
    keep_current_partition(build, hash_of(graph, index, false), rounds);
    Node *place = node_defined(graph, 0, MAX_POSITIONS);
    pass_add(build, (Action){ACTION_APPEND, node_parameter(graph, capacity, place->origin), .result = place});
    pass_store(build, node_element_address(graph, index->positions, place, sizeof(i32)), 0, sizeof(i32),
               node_row(graph));
    add_chaining(build, index, place);
    keep_current_partition(&flow->pass, hash_of(graph, index, true), rounds);
}

void join_index_build(Flow *flow, JoinIndex *index)
{
    Query *query = flow->run->query;
    Graph *graph = flow->pass.graph;
    if (index->relation->positions > MAX_POSITIONS)
        query_decline(query, DECLINE_MEMORY, "a join's inner side has over 2^31 rows");
    for (u32 i = 0; i < index->key_count; i++) {
        plan_bitmap(flow, index, &index->keys[i]);
        plan_summary(flow, index, &index->keys[i]);
    }
    index->exact = index->key_count == 1 && index->keys->bitmap;

    Pass pass = start_pass(graph, index);
    for (u32 i = 0; i < index->key_count; i++)
        add_bits(&pass, &index->keys[i], index->exact && index->needs_rows);
    if (index->needs_rows || !index->exact) {
        if (!plan_heads(query, index))
            index_by_partition(flow, index);
        else if (index->direct) /* it is read only where the bitmap has a key, so unique keys need no clearing
                                 */
            pass_store(&pass, head_address(graph, index), 0, sizeof(i32),
                       node_add(graph, node_row(graph), node_literal(graph, 1)));
        else
            chain_by_position(query, &pass, index);
    }
    Outcome outcome = {0};
    pass_run(&pass, &outcome);
    index->unique = index->exact && !outcome.duplicates;

    if (index->direct && !index->unique) {
        pass = start_pass(graph, index);
        chain_by_position(query, &pass, index);
        pass_run(&pass, &outcome);
    }
}
