#include "engine/ir/ranked_bitmap.h"

#include <limits.h>

static u64 word_count(const RankedBitmap *bitmap)
{
    return bitmap->size / 32 + 1;
}

RankedBitmap *ranked_bitmap_open(Job *job, u64 size, i32 last_stage)
{
    assert(size <= UINT_MAX);
    RankedBitmap *bitmap = NEW(job->query, RankedBitmap, 1);
    bitmap->size = size;
    bitmap->words = job_zeros(job, word_count(bitmap) * sizeof(u64), last_stage);
    return bitmap;
}

/* Where a bit lies, with the counts between. */
static Node *place_of(Graph *graph, Node *bit)
{
    return node_op(graph, OP_ADD, bit, node_op(graph, OP_AND, bit, node_literal(graph, -32), NULL), NULL);
}

void ranked_bitmap_set(const RankedBitmap *bitmap, Pass *pass, ActionKind set_or_claim, Node *bit)
{
    pass_add(pass,
             (Action){set_or_claim, place_of(pass->graph, bit), node_address(pass->graph, bitmap->words)});
}

Node *ranked_bitmap_has(const RankedBitmap *bitmap, Graph *graph, Node *bit)
{
    return node_test(graph, OP_BITMAP_HAS, node_address(graph, bitmap->words), place_of(graph, bit),
                     node_literal(graph, I64_MAX));
}

void ranked_bitmap_count(RankedBitmap *bitmap, Job *job, Graph *graph)
{
    u64 count = word_count(bitmap);
    Buffer *counts = job_buffer(job, BUFFER_WORKING, (count + 1) * sizeof(u64), job->stage);
    Node *row = node_row(graph);
    Node *word = node_element_address(graph, node_address(graph, bitmap->words), row, sizeof(u64));
    Pass counting = {graph, count}, merging = counting;
    Node *bits = node_load(graph, word, 0, sizeof(u32), INT_MIN, INT_MAX);
    pass_store_element(&counting, counts, row, sizeof(u64),
                       node_ranged(graph, OP_BITS_SET, bits, NULL, NULL, 0, 32));
    job_add_pass(job, counting);
    job_add(job, (Task){TASK_PREFIX_SUM, .buffer = counts, .count = count + 1, .total = &bitmap->set_bits});
    pass_store(&merging, word, sizeof(u32), sizeof(u32),
               node_element(graph, counts, row, sizeof(u64), 0, I64_MAX));
    job_add_pass(job, merging);
    job_free(job, counts);
}

Node *ranked_bitmap_before(const RankedBitmap *bitmap, Graph *graph, Node *bit)
{
    return node_ranged(graph, OP_BITMAP_RANK, node_address(graph, bitmap->words),
                       node_clamp(graph, bit, 0, bitmap->size), NULL, 0, bitmap->size);
}
