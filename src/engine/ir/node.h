/*
 * A query's scalar work as a graph of total operations on integers. NULLs, errors, scales and dictionaries
 * have all become explicit nodes, so a back end needs none of SQL's rules.
 *
 * Every node's value lies within its range for every row, NULL or not. Ranges pick the width of each
 * operation, remove checks that cannot fail, and make table lookups safe. Equal nodes are one node.
 */
#ifndef STRATA_ENGINE_IR_NODE_H
#define STRATA_ENGINE_IR_NODE_H

#include "common/rules/operations.h"
#include "engine/ir/buffer.h"
#include "engine/runtime/memory.h"

#define MAX_ROWS (1LL << 40)

typedef enum Op {
#define DECLARE_OP(name, R, A, B, C, definition) OP_##name,
    OPERATIONS(DECLARE_OP)
    TRANSIENT_OPERATIONS(DECLARE_OP)
#undef DECLARE_OP
        OP_LITERAL, /* becomes part of a kernel's source */
    OP_CONSTANT,    /* becomes a kernel's argument */
    OP_ADDRESS,     /* of a buffer; this and the next are arguments too, known only when the pass runs */
    OP_LATE,        /* a number that the scheduler or an earlier task sets */
    OP_ROW,         /* the row's number, in a pass that scans no table */
    OP_DEFINED,     /* set by an action, or replaced before the pass runs */
    OP_CODE,        /* these five read the scanned row of a column */
    OP_IS_NULL,
    OP_DISPLAY_SCALE,
    OP_TEXT,
    OP_CELL_SPAN, /* of an approximate column: how far the true code may lie above OP_CODE */
} Op;

typedef struct Node Node;

struct Node {
    i128 min;
    i128 max;
    Node *args[3];
    struct ScanColumn *column;
    const void *subject; /* what OP_ADDRESS or OP_LATE stands for */
    u64 origin; /* keeps apart constants that only happen to be equal, so that a kernel's shape is steady */
    u32 room_words; /* what one of the TRANSIENT_OPERATIONS needs for a row */
    Op op;
    bool wide;
    /* The rest is bookkeeping. */
    bool uniform; /* it has one value for all rows, which back ends read in `value` */
    i128 value;
    /* Apart from uniform values, it depends on one numbered string alone, or on nothing, unless it
     * is mixed. */
    const struct Basis *basis;
    bool is_mixed;
    bool is_costly;    /* it or an operand reads strings */
    bool is_transient; /* as a Text, it may point at such room, or at a streamed column; see pass_keep */
    Buffer *buffer;
    Node *next_in_bucket;
    u64 visit;
    Node *replacement;
    u32 number; /* in the pass that is running */
};

typedef struct Graph {
    Query *query;
    u64 visits;
    u64 origins;
    Node **buckets; /* a power of two of them, and no fewer than there are nodes */
    u64 bucket_count;
    u64 node_count;
} Graph;

const char *op_name(Op op);
i128 op_apply(Op op, i128 a, i128 b, i128 c);

static inline bool node_is_constant(const Node *node)
{
    return node->min == node->max;
}

static inline bool node_is(const Node *node, i128 value)
{
    return node->min == value && node->max == value;
}

static inline bool node_is_conjunction(const Node *node)
{
    return node->op == OP_AND && node->min == 0 && node->max == 1;
}

static inline bool fits_64(i128 min, i128 max)
{
    return min >= I64_MIN && max <= I64_MAX;
}

static inline bool node_fits_32(const Node *node)
{
    return node->min >= -0x80000000LL && node->max <= 0x7fffffff;
}

Node *node_literal(Graph *graph, i128 value);
Node *node_constant(Graph *graph, i128 value);
Node *node_parameter(Graph *graph, i128 value, u64 origin);
Node *node_address(Graph *graph, Buffer *buffer);
Node *node_late(Graph *graph, const u64 *number, u64 max);

/* The address on the device of host data, of a kind from BUFFER_BYTES on. It must last as long as
 * the query. */
Node *node_placed(Graph *graph, BufferKind kind, const void *source, u64 size);

/* Declares that the node is the string that `basis` numbers. */
void node_set_basis(Node *text, const struct Basis *basis, bool is_costly);

Node *node_row(Graph *graph);
Node *node_defined(Graph *graph, i128 min, i128 max);
Node *node_column(Graph *graph, Op op, struct ScanColumn *column, i128 min, i128 max);

/* An operation whose range the caller vouches for. Operands are widened, and the result narrowed, to suit. */
Node *node_ranged(Graph *graph, Op op, Node *a, Node *b, Node *c, i128 min, i128 max);
Node *node_test(Graph *graph, Op op, Node *a, Node *b, Node *c); /* a boolean */
Node *node_op(Graph *graph, Op op, Node *a, Node *b, Node *c);   /* anything of its width */

/* One of the TRANSIENT_OPERATIONS, whose result has up to that many bytes. */
Node *node_transient(Graph *graph, Op op, Node *a, Node *b, Node *c, u32 bytes);

/* `node` with each of the leaves `from` replaced by its `to`, whose range must lie within the leaf's. */
Node *node_replace(Graph *graph, Node *node, Node *const *from, Node *const *to, u32 count);

/* The same in two steps, for many nodes. It holds until the next substitution, or the next pass runs. */
void graph_substitute(Graph *graph, Node *const *from, Node *const *to, u32 count);
Node *node_substituted(Graph *graph, Node *node);

/* Operands are within EXACT_LIMIT. A result may exceed it, and is then only fit to be compared. */
Node *node_add(Graph *graph, Node *a, Node *b);
Node *node_sub(Graph *graph, Node *a, Node *b);
Node *node_mul(Graph *graph, Node *a, Node *b);

/* b is never 0. */
Node *node_div(Graph *graph, Node *a, Node *b);
Node *node_mod(Graph *graph, Node *a, Node *b);
Node *node_floor_div(Graph *graph, Node *a, Node *positive);

Node *node_abs(Graph *graph, Node *a);
Node *node_least(Graph *graph, Node *a, Node *b);
Node *node_greatest(Graph *graph, Node *a, Node *b);
Node *node_clamp(Graph *graph, Node *a, i128 min, i128 max);

Node *node_equal(Graph *graph, Node *a, Node *b);
Node *node_less(Graph *graph, Node *a, Node *b);
Node *node_outside(Graph *graph, Node *a, i128 min, i128 max);
Node *node_not(Graph *graph, Node *a);
Node *node_and(Graph *graph, Node *a, Node *b);
Node *node_or(Graph *graph, Node *a, Node *b);
Node *node_and_not(Graph *graph, Node *a, Node *b);
Node *node_select(Graph *graph, Node *condition, Node *if_true, Node *if_false);

/* Reads a field of `width` bytes (1, 4, 8 or 16) whose values all lie within the range. */
Node *node_load(Graph *graph, Node *address, u32 offset, u32 width, i128 min, i128 max);
Node *node_element_address(Graph *graph, Node *array, Node *index, u64 stride);

/* Element `index` of an array of numbers that are `width` bytes each. */
Node *node_element(Graph *graph, Buffer *array, Node *index, u32 width, i128 min, i128 max);

/* Is bit `value - first` set, among `size`? */
Node *node_bitmap_has(Graph *graph, Node *bitmap, Node *value, i64 first, u64 size);

/* values[index], for `count` values in host memory that last as long as the query. */
Node *node_table(Graph *graph, const i64 *values, u64 count, Node *index);

#endif
