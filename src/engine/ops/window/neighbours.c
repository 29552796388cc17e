#include "engine/ops/window/neighbours.h"

typedef enum ArrayUse {
    FOR_WORDS,
    FOR_SUMS,
    FOR_CHECKING,
    FOR_FOLDING, /* plus the operation's distance from OP_RANGE_MAX */
} ArrayUse;

typedef struct RowArray {
    ArrayUse use;
    Node *value;
    Buffer *buffer;
    u64 total;
    struct RowArray *next;
} RowArray;

/* A new one has no buffer. */
static RowArray *array_for(Neighbours *neighbours, ArrayUse use, Node *value, bool *is_new)
{
    RowArray *array = neighbours->arrays;
    while (array && (array->use != use || array->value != value))
        array = array->next;
    *is_new = array == NULL;
    if (*is_new) {
        array = NEW(neighbours->binder->query, RowArray, 1);
        *array = (RowArray){use, value, .next = neighbours->arrays};
        neighbours->arrays = array;
    }
    return array;
}

static void fill(const Neighbours *neighbours, RowArray *array, u64 words)
{
    Job *job = &neighbours->binder->job;
    array->buffer = job_buffer(job, BUFFER_STREAMED, words * sizeof(u64), job->stage);
    Pass pass = {&neighbours->binder->graph, neighbours->relation->positions};
    pass_store_element(&pass, array->buffer, node_row(pass.graph), sizeof(u64), array->value);
    job_add_pass(job, pass);
}

Runs *neighbours_runs(Neighbours *neighbours, u32 key_count)
{
    Binder *binder = neighbours->binder;
    if (!neighbours->runs)
        neighbours->runs = NEW(binder->query, Runs *, neighbours->relation->order_count + 1);
    if (!neighbours->runs[key_count])
        neighbours->runs[key_count] =
            runs_describe(binder, neighbours->relation, key_count, binder->job.stage);
    return neighbours->runs[key_count];
}

Buffer *neighbours_words(Neighbours *neighbours, Node *value)
{
    bool is_new;
    RowArray *array = array_for(neighbours, FOR_WORDS, value, &is_new);
    if (is_new)
        fill(neighbours, array, neighbours->relation->positions);
    return array->buffer;
}

Buffer *neighbours_prefix_sums(Neighbours *neighbours, Node *value, const u64 **total)
{
    bool is_new;
    RowArray *array = array_for(neighbours, FOR_SUMS, value, &is_new);
    u64 count = neighbours->relation->positions + 1;
    if (is_new) {
        fill(neighbours, array, count);
        job_add(&neighbours->binder->job,
                (Task){TASK_PREFIX_SUM, .buffer = array->buffer, .count = count, .total = &array->total});
    }
    if (total)
        *total = &array->total;
    return array->buffer;
}

Node *range_operand(Graph *graph, Range range, u64 rows)
{
    Node *first = node_op(graph, OP_MUL, range.first, node_literal(graph, 1LL << 32), NULL);
    return node_op(graph, OP_JOIN_HALVES, node_op(graph, OP_ADD, first, range.end, NULL),
                   node_parameter(graph, rows, 0), NULL);
}

/* Only whole sets of children have a parent. Every level takes the same kernel. */
static void add_level(Binder *binder, Buffer *tree, Op fold, u64 first, u64 count)
{
    Graph *graph = &binder->graph;
    Node *row = node_row(graph), *address = node_address(graph, tree);
    Node *children = node_element_address(graph, address, node_parameter(graph, first, 1), sizeof(u64));
    Node *parents =
        node_element_address(graph, address, node_parameter(graph, first + count, 2), sizeof(u64));
    Node *start = node_mul(graph, row, node_literal(graph, RANGE_FAN_OUT));
    Range range = {start, node_add(graph, start, node_literal(graph, RANGE_FAN_OUT))};
    Pass pass = {graph, count / RANGE_FAN_OUT};
    pass_store(&pass, node_element_address(graph, parents, row, sizeof(u64)), 0, sizeof(u64),
               node_op(graph, fold, children, range_operand(graph, range, count), binder->no));
    job_add_pass(&binder->job, pass);
}

Buffer *neighbours_range_tree(Neighbours *neighbours, Op fold, Node *value)
{
    bool is_new;
    RowArray *array = array_for(neighbours, FOR_FOLDING + (fold - OP_RANGE_MAX), value, &is_new);
    u64 rows = neighbours->relation->positions;
    if (is_new)
        fill(neighbours, array, rows + rows / (RANGE_FAN_OUT - 1));
    for (u64 first = 0, count = rows; is_new && count > SHORT_RANGE; first += count, count /= RANGE_FAN_OUT)
        add_level(neighbours->binder, array->buffer, fold, first, count);
    return array->buffer;
}

void neighbours_check(Neighbours *neighbours, Node *error)
{
    bool is_new;
    array_for(neighbours, FOR_CHECKING, error, &is_new);
    if (!is_new || node_is(error, false))
        return;
    Pass pass = {&neighbours->binder->graph, neighbours->relation->positions};
    pass_check(&pass, error);
    job_add_pass(&neighbours->binder->job, pass);
}
