#include "engine/ops/sort/sort.h"
#include "engine/ir/long_nodes.h"

static Node *reversed(Graph *graph, Node *digit)
{
    return node_ranged(graph, OP_XOR, digit, node_literal(graph, -1), NULL, ~digit->max, ~digit->min);
}

static void add_digit(Graph *graph, OrderKey *order, Node *digit)
{
    order->digits[order->digit_count++] = order->key.flags & SORT_DESCENDING ? reversed(graph, digit) : digit;
}

static OrderKey order_of_nulls(Graph *graph, Node *null, SortKey key)
{
    return (OrderKey){key, {key.flags & SORT_NULLS_FIRST ? node_not(graph, null) : null}, 1};
}

/* The size comes last, to tell a zero byte from the end. */
OrderKey order_key_of_bytes(Binder *binder, const ShortBytes *bytes, SortKey key)
{
    Graph *graph = &binder->graph;
    assert(bytes->longest <= MAX_BYTES_IN_DIGITS);
    OrderKey order = order_of_nulls(graph, bytes->null, key);
    for (u32 at = 0; at < bytes->longest; at += sizeof(u64)) {
        u32 width = MIN(bytes->longest - at, sizeof(u64));
        i128 most = low_bits(8 * width - 1);
        Node *digit = node_ranged(graph, OP_TEXT_DIGIT, bytes->text, node_literal(graph, at),
                                  node_parameter(graph, width, ++graph->origins), ~most, most);
        add_digit(graph, &order, node_select(graph, bytes->null, binder->no, digit));
    }
    Node *size = node_clamp(graph, bytes->size, bytes->shortest, bytes->longest);
    if (bytes->shortest < bytes->longest)
        add_digit(graph, &order, node_select(graph, bytes->null, node_constant(graph, size->min), size));
    return order;
}

OrderKey order_key_of(Binder *binder, const SqlValue *column, Node *rank, SortKey key)
{
    Graph *graph = &binder->graph;
    assert((rank != NULL) == (column->type == TYPE_BYTES));
    OrderKey order = order_of_nulls(graph, column->null, key);
    Node *code = rank ? rank : sql_key(binder, column);
    if (column->long_digits) {
        for (u32 words = long_words_for(column->long_digits), i = words; i-- > 0;) {
            Node *word = node_select(graph, column->null, binder->no, long_node_word(graph, code, i));
            add_digit(graph, &order,
                      node_op(graph, OP_XOR, word, node_literal(graph, i + 1 < words ? I64_MIN : 0), NULL));
        }
        return order;
    }
    code = node_select(graph, column->null, node_constant(graph, code->min), code);
    if (!code->wide) {
        add_digit(graph, &order, code);
        return order;
    }
    /* The low half is unsigned. */
    Node *low = node_op(graph, OP_LOW_HALF, code, NULL, NULL);
    add_digit(graph, &order,
              node_ranged(graph, OP_HIGH_HALF, code, NULL, NULL, code->min >> 64, code->max >> 64));
    add_digit(graph, &order, node_op(graph, OP_XOR, low, node_literal(graph, I64_MIN), NULL));
    return order;
}

SortDigit *sort_digits(Binder *binder, const Relation *relation, const OrderKey *keys, u32 key_count,
                       u32 *digit_count)
{
    SortDigit *digits = NEW(binder->query, SortDigit, key_count * MAX_KEY_DIGITS);
    *digit_count = 0;
    for (const OrderKey *key = keys; key < keys + key_count; key++)
        for (u32 i = 0; i < key->digit_count; i++) {
            Node *digit = key->digits[i];
            if (!digit->uniform)
                digits[(*digit_count)++] =
                    (SortDigit){digit, i ? relation->columns[key->key.column].null : binder->no,
                                (i64)digit->min, (i64)digit->max};
        }
    return digits;
}

static u32 digit_bits(const SortDigit *digit)
{
    return bits_for((u64)digit->max - (u64)digit->min);
}

/* Places and minimums are arguments, so that other data gives the same kernel. */
static Node *pack_word(Graph *graph, const SortDigit *first, const SortDigit *end, u32 shift)
{
    Node *word = NULL;
    for (const SortDigit *digit = first; digit < end; digit++) {
        u32 bits = digit_bits(digit);
        if (bits == 0)
            continue;
        shift -= bits;
        Node *place = node_parameter(graph, bit_place(shift, bits), ++graph->origins);
        Node *part =
            node_op(graph, OP_PACK, digit->value, place, node_parameter(graph, digit->min, ++graph->origins));
        word = word ? node_op(graph, OP_OR, word, part, NULL) : part;
    }
    return word;
}

Buffer *sort_describe(Binder *binder, u64 rows, const SortDigit *digits, u32 digit_count)
{
    Graph *graph = &binder->graph;
    Job *job = &binder->job;
    assert(rows <= MAX_SORTED_ROWS);
    u32 *bits = NEW(binder->query, u32, digit_count), word_count = 0;
    Node **words = NEW(binder->query, Node *, digit_count);
    for (const SortDigit *first = digits, *end = first; first < digits + digit_count; first = end) {
        for (; end < digits + digit_count && bits[word_count] + digit_bits(end) <= 64; end++)
            bits[word_count] += digit_bits(end);
        words[word_count] = pack_word(graph, first, end, bits[word_count]);
        word_count += bits[word_count] > 0;
    }
    if (word_count == 0 || rows < 2)
        return NULL;
    Buffer *positions = job_buffer(job, BUFFER_STREAMED, rows * sizeof(u32), binder->last_use);
    Buffer *keys = job_buffer(job, BUFFER_STREAMED, word_count * rows * sizeof(u64), job->stage);
    Pass pass = {graph, rows};
    for (u32 i = 0; i < word_count; i++) {
        Node *start = node_element_address(graph, node_address(graph, keys), node_constant(graph, i * rows),
                                           sizeof(u64));
        pass_store(&pass, node_element_address(graph, start, node_row(graph), sizeof(u64)), 0, sizeof(u64),
                   words[i]);
    }
    job_add_pass(job, pass);
    job_add(job, (Task){TASK_SORT, .buffer = positions, .from = keys, .sort = {rows, word_count, bits}});
    job_free(job, keys);
    return positions;
}

/* A digit that is read by position goes on reading the old rows, so they and the positions must stay. */
static const OrderKey *order_after_gather(Binder *binder, const Relation *relation, Buffer *positions,
                                          Buffer *gathered)
{
    Graph *graph = &binder->graph;
    OrderKey *order = NEW(binder->query, OrderKey, relation->order_count);
    Node *from[] = {node_address(graph, relation->stored->buffer), node_row(graph)};
    Node *to[] = {node_address(graph, gathered),
                  node_element(graph, positions, node_row(graph), sizeof(u32), 0, MAX_SORTED_ROWS)};
    for (u32 i = 0; i < relation->order_count; i++) {
        order[i] = relation->order[i];
        for (u32 k = 0; k < order[i].digit_count; k++) {
            bool by_position = order[i].by_position && k > 0;
            order[i].digits[k] =
                node_replace(graph, order[i].digits[k], from + by_position, to + by_position, 1);
        }
    }
    return order;
}

Relation *gather_describe(Binder *binder, const Relation *relation, Buffer *positions, u64 count)
{
    Job *job = &binder->job;
    StoredRows *rows = NEW(binder->query, StoredRows, 1);
    *rows = *relation->stored;
    rows->count = count;
    rows->buffer = job_buffer(job, binder_rows_kind(binder), count * rows->stride, binder->last_use);
    if (count && rows->stride)
        job_add(job, (Task){TASK_GATHER, .buffer = rows->buffer, .from = relation->stored->buffer,
                            .positions = positions, .count = count, .stride = rows->stride});
    Relation *gathered = relation_of_stored(binder, rows);
    gathered->width = relation->width;
    gathered->order = order_after_gather(binder, relation, positions, rows->buffer);
    gathered->order_count = relation->order_count;
    bool reads_old_rows = false;
    for (u32 i = 0; i < relation->order_count; i++)
        reads_old_rows |= relation->order[i].by_position;
    if (!reads_old_rows) {
        job_free(job, relation->stored->buffer);
        job_free(job, positions);
    }
    return gathered;
}
