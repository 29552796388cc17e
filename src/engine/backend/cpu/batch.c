#include "engine/backend/cpu/batch.h"

#include "common/plane/vector.h"
#include "engine/backend/cpu/decode.h"
#include "engine/backend/cpu/loops.h"

Batch batch_of_tile(CpuWorker *worker, u32 rows)
{
    u64 size = worker->pass->node_count * sizeof(void *);
    return (Batch){worker, rows, memset(worker_scratch(worker, size), 0, size)};
}

Batch batch_select(const Batch *parent, const u16 *selection, u32 count)
{
    Batch child = batch_of_tile(parent->worker, count);
    child.lineage = (Lineage){parent, selection};
    return child;
}

static Lineage *further(const Batch *batch, Lineage *lineage)
{
    if (lineage->further)
        return lineage->further;
    const Lineage *above = &lineage->ancestor->lineage;
    u16 *selection = SCRATCH(batch->worker, u16, batch->count);
    for (u32 i = 0; i < batch->count; i++)
        selection[i] = above->selection[lineage->selection[i]];
    lineage->further = SCRATCH(batch->worker, Lineage, 1);
    *lineage->further = (Lineage){above->ancestor, selection};
    return lineage->further;
}

static const u16 *selection_in(Batch *batch, const Batch *ancestor)
{
    Lineage *lineage = &batch->lineage;
    while (lineage->ancestor != ancestor)
        lineage = further(batch, lineage);
    return lineage->selection;
}

static const u16 *rows_in_tile(Batch *batch)
{
    const Batch *tile = batch->lineage.ancestor;
    while (tile && tile->lineage.ancestor)
        tile = tile->lineage.ancestor;
    return selection_in(batch, tile);
}

static void *new_vector(const Batch *batch, const Node *node)
{
    return worker_scratch(batch->worker, batch->count * (node->wide ? sizeof(i128) : sizeof(i64)));
}

static const void *inherit(Batch *batch, const Batch *ancestor, const Node *node)
{
    const u16 *restrict selection = selection_in(batch, ancestor);
    const void *from = ancestor->values[node->number];
    void *to = new_vector(batch, node);
    size_t count = batch->count;
    if (node->wide)
        for (size_t i = 0; i < count; i++)
            ((i128 *)to)[i] = ((const i128 *)from)[selection[i]];
    else
        for (size_t i = 0; i < count; i++)
            ((i64 *)to)[i] = ((const i64 *)from)[selection[i]];
    return to;
}

TILE_LOOP void *fill(void *vector, size_t count, i128 value, bool wide)
{
    if (wide)
        for (size_t i = 0; i < count; i++)
            ((i128 *)vector)[i] = value;
    else
        for (size_t i = 0; i < count; i++)
            ((i64 *)vector)[i] = (i64)value;
    return vector;
}

TILE_LOOP i64 *number_rows(i64 *restrict numbers, size_t count, i64 first, const u16 *restrict rows)
{
    if (rows)
        for (size_t i = 0; i < count; i++)
            numbers[i] = first + rows[i];
    else
        for (size_t i = 0; i < count; i++)
            numbers[i] = first + (i64)i;
    return numbers;
}

static bool varies(const Node *node)
{
    return node && !node->uniform;
}

static const void *operate(Batch *batch, const Node *node)
{
    Node *const *args = node->args;
    LoopForm form = varies(args[2]) || (varies(args[0]) && varies(args[1])) ? LOOP_ALL_VARY
                    : varies(args[1])                                       ? LOOP_B_VARIES
                                                                            : LOOP_A_VARIES;
    const void *operands[3];
    for (u32 i = 0; i < 3; i++) {
        bool by_row = form == LOOP_ALL_VARY || i == (form == LOOP_B_VARIES);
        /* A narrow value is the low half of the wide one. */
        operands[i] = !args[i] ? &node->min : by_row ? batch_values(batch, args[i]) : &args[i]->value;
    }
    void *result = new_vector(batch, node);
    if (node->room_words)
        loop_run_transient(batch->worker, node, form, batch->count, result, operands);
    else
        loop_run(node->op, form, batch->count, result, operands);
    return result;
}

static const void *compute(Batch *batch, const Node *node)
{
    if (node->uniform)
        return fill(new_vector(batch, node), batch->count, node->value, node->wide);
    for (const Batch *ancestor = batch->lineage.ancestor; ancestor; ancestor = ancestor->lineage.ancestor)
        if (ancestor->values[node->number])
            return inherit(batch, ancestor, node);
    if (node->column)
        return decode_node(batch->worker, node, rows_in_tile(batch), batch->count);
    if (node->op == OP_ROW)
        return number_rows(new_vector(batch, node), batch->count, (i64)batch->worker->first_row,
                           rows_in_tile(batch));
    return operate(batch, node);
}

const void *batch_values(Batch *batch, const Node *node)
{
    const void **values = &batch->values[node->number];
    if (!*values)
        *values = compute(batch, node);
    return *values;
}
