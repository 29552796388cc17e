/* Arithmetic on longs (see common/rules/long_decimal.h). `digits` bounds the result, and sets its size. */
#ifndef STRATA_ENGINE_IR_LONG_NODES_H
#define STRATA_ENGINE_IR_LONG_NODES_H

#include "common/program/long_value.h"
#include "engine/ir/node.h"

/* `value` times 2^(64 * `zero_words`). */
Node *long_node_of(Graph *graph, Node *value, u32 zero_words, u32 digits);

/* The words must last as long as the query. */
Node *long_node_constant(Graph *graph, const Long *number, u32 digits);

Node *long_node_add(Graph *graph, Node *a, Node *b, u32 digits);
Node *long_node_sub(Graph *graph, Node *a, Node *b, u32 digits);
Node *long_node_mul(Graph *graph, Node *a, Node *b, u32 digits);
Node *long_node_div(Graph *graph, Node *a, Node *b, Rounding rounding, u32 digits);
Node *long_node_scaled(Graph *graph, Node *a, Node *exponent, u32 digits);
Node *long_node_power_of_ten(Graph *graph, u32 exponent);

Node *long_node_order(Graph *graph, Node *a, Node *b);
Node *long_node_word(Graph *graph, Node *a, u32 index);

#endif
