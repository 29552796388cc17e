#include "engine/ir/long_nodes.h"

static Node *shape(Graph *graph, u32 digits, u32 detail)
{
    assert(digits <= MAX_LONG_DIGITS);
    return node_literal(graph, long_shape(long_words_for(digits), detail));
}

static Node *operate(Graph *graph, Op op, Node *a, Node *b, u32 digits, u32 detail)
{
    return node_transient(graph, op, a, b, shape(graph, digits, detail),
                          long_words_for(digits) * sizeof(u64));
}

Node *long_node_of(Graph *graph, Node *value, u32 zero_words, u32 digits)
{
    return node_transient(graph, OP_LONG_OF, value, shape(graph, digits, zero_words), NULL,
                          long_words_for(digits) * sizeof(u64));
}

Node *long_node_constant(Graph *graph, const Long *number, u32 digits)
{
    u64 size = long_words_for(digits) * sizeof(u64);
    return node_op(graph, OP_JOIN_HALVES,
                   node_placed(graph, BUFFER_BYTES, number->words, sizeof number->words),
                   node_literal(graph, size), NULL);
}

Node *long_node_add(Graph *graph, Node *a, Node *b, u32 digits)
{
    return operate(graph, OP_LONG_SUM, a, b, digits, 0);
}

Node *long_node_sub(Graph *graph, Node *a, Node *b, u32 digits)
{
    return operate(graph, OP_LONG_SUM, a, b, digits, 1);
}

Node *long_node_mul(Graph *graph, Node *a, Node *b, u32 digits)
{
    return operate(graph, OP_LONG_PRODUCT, a, b, digits, 0);
}

Node *long_node_div(Graph *graph, Node *a, Node *b, Rounding rounding, u32 digits)
{
    return operate(graph, OP_LONG_QUOTIENT, a, b, digits, rounding);
}

Node *long_node_scaled(Graph *graph, Node *a, Node *exponent, u32 digits)
{
    return operate(graph, OP_LONG_SCALED, a, exponent, digits, 0);
}

Node *long_node_power_of_ten(Graph *graph, u32 exponent)
{
    Long *power = NEW(graph->query, Long, 1);
    *power = long_from_digits(1, 0);
    long_rescale(power, exponent);
    return long_node_constant(graph, power, exponent + 1);
}

Node *long_node_order(Graph *graph, Node *a, Node *b)
{
    return node_ranged(graph, OP_LONG_ORDER, a, b, NULL, -1, 1);
}

Node *long_node_word(Graph *graph, Node *a, u32 index)
{
    return node_op(graph, OP_LONG_WORD, a, node_literal(graph, index), NULL);
}
