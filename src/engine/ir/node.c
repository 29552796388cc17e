/* Makes nodes: sharing, constant folding and widths. */
#include "engine/ir/node.h"

#define FIRST_BUCKETS 1024

typedef struct OpShape {
    const char *name;
    bool wide;
    bool wide_args[3];
} OpShape;

enum {
    IS_WIDE_N = false,
    IS_WIDE_Z = false,
    IS_WIDE_W = true
};

static const OpShape shapes[] = {
#define DESCRIBE_OP(name, R, A, B, C, definition)                                                            \
    {#name, IS_WIDE_##R, {IS_WIDE_##A, IS_WIDE_##B, IS_WIDE_##C}},
    OPERATIONS(DESCRIBE_OP) TRANSIENT_OPERATIONS(DESCRIBE_OP)};

#define COUNT_OP(name, R, A, B, C, definition) 1 + // NOLINT(bugprone-macro-parentheses)
enum {
    PURE_OP_COUNT = PURE_OPERATIONS(COUNT_OP) 0
};

const char *op_name(Op op)
{
    return shapes[op].name;
}

i128 op_apply(Op op, i128 a, i128 b, i128 c)
{
    switch (op) {
#define APPLY_OP(name, R, A, B, C, definition)                                                               \
    case OP_##name:                                                                                          \
        return op_##name((Operand##A)a, (Operand##B)b, (Operand##C)c);
        OPERATIONS(APPLY_OP)
    default:
        return 0;
    }
}

static bool same_node(const Node *a, const Node *b)
{
    return a->op == b->op && a->wide == b->wide && a->min == b->min && a->max == b->max &&
           !memcmp(a->args, b->args, sizeof a->args) && a->column == b->column && a->subject == b->subject &&
           a->origin == b->origin && a->room_words == b->room_words;
}

static Node **bucket_of(const Graph *graph, const Node *node)
{
    u64 hash =
        hash_mix(node->op + node->origin * 256, (u64)node->min + (u64)node->column + (u64)node->subject);
    for (int i = 0; i < 3; i++)
        hash = hash_mix(hash, (u64)node->args[i]);
    return &graph->buckets[hash & (graph->bucket_count - 1)];
}

static void push(Node **bucket, Node *node)
{
    node->next_in_bucket = *bucket;
    *bucket = node;
}

static void add_buckets(Graph *graph)
{
    Node **old = graph->buckets;
    u64 old_count = graph->bucket_count, count = MAX(4 * old_count, FIRST_BUCKETS);
    graph->buckets = NEW(graph->query, Node *, count);
    graph->bucket_count = count;
    for (u64 i = 0; i < old_count; i++)
        for (Node *node = old[i], *next; node; node = next) {
            next = node->next_in_bucket;
            push(bucket_of(graph, node), node);
        }
}

static bool is_uniform(const Node *node)
{
    if (node_is_constant(node) || node->subject)
        return true;
    bool uniform = (int)node->op < PURE_OP_COUNT;
    for (int i = 0; i < 3 && node->args[i]; i++)
        uniform &= node->args[i]->uniform;
    return uniform;
}

static void note_dependence(Node *node)
{
    node->is_transient = node->room_words;
    node->is_mixed =
        node->is_transient || (!node->uniform && !node->args[0]); /* no table can hold the former */
    node->is_costly = node->op >= OP_TEXT_HASH && node->op < OP_LITERAL;
    for (int i = 0; i < 3 && node->args[i]; i++) {
        const Node *operand = node->args[i];
        node->is_mixed |=
            operand->is_mixed || (node->basis && operand->basis && node->basis != operand->basis);
        node->is_costly |= operand->is_costly;
        node->is_transient |= node->wide && operand->is_transient;
        node->basis = node->basis ? node->basis : operand->basis;
    }
}

static Node *intern(Graph *graph, Node wanted)
{
    assert(wanted.min <= wanted.max);
    if (graph->node_count == graph->bucket_count)
        add_buckets(graph);
    Node **bucket = bucket_of(graph, &wanted);
    for (Node *node = *bucket; node; node = node->next_in_bucket)
        if (same_node(node, &wanted))
            return node;
    Node *node = NEW(graph->query, Node, 1);
    *node = wanted;
    node->uniform = is_uniform(node);
    node->value = node->min;
    note_dependence(node);
    push(bucket, node);
    graph->node_count++;
    return node;
}

static Node *leaf(Graph *graph, Op op, i128 value, u64 origin)
{
    return intern(graph, (Node){value, value, .op = op, .origin = origin, .wide = !fits_64(value, value)});
}

Node *node_literal(Graph *graph, i128 value)
{
    return leaf(graph, OP_LITERAL, value, 0);
}

Node *node_constant(Graph *graph, i128 value)
{
    return leaf(graph, OP_CONSTANT, value, 0);
}

Node *node_parameter(Graph *graph, i128 value, u64 origin)
{
    return leaf(graph, OP_CONSTANT, value, origin + 1);
}

Node *node_address(Graph *graph, Buffer *buffer)
{
    return intern(graph, (Node){0, I64_MAX, .op = OP_ADDRESS, .subject = buffer, .buffer = buffer});
}

Node *node_placed(Graph *graph, BufferKind kind, const void *source, u64 size)
{
    assert(kind >= BUFFER_BYTES && source);
    Node *node =
        intern(graph, (Node){0, I64_MAX, .op = OP_ADDRESS, .subject = source, .origin = size << 3 | kind});
    if (!node->buffer) {
        node->buffer = NEW(graph->query, Buffer, 1);
        *node->buffer = (Buffer){kind, size, .last_stage = WHOLE_QUERY, .source = source};
    }
    return node;
}

Node *node_late(Graph *graph, const u64 *number, u64 max)
{
    return intern(graph, (Node){0, max, .op = OP_LATE, .subject = number});
}

void node_set_basis(Node *text, const struct Basis *basis, bool is_costly)
{
    text->basis = basis;
    text->is_mixed = false;
    text->is_costly = is_costly;
}

Node *node_row(Graph *graph)
{
    return intern(graph, (Node){0, MAX_ROWS, .op = OP_ROW});
}

Node *node_defined(Graph *graph, i128 min, i128 max)
{
    return intern(graph,
                  (Node){min, max, .op = OP_DEFINED, .origin = ++graph->origins, .wide = !fits_64(min, max)});
}

Node *node_column(Graph *graph, Op op, struct ScanColumn *column, i128 min, i128 max)
{
    if (min == max)
        return node_constant(graph, min);
    return intern(graph, (Node){min, max, .op = op, .column = column, .wide = op == OP_TEXT});
}

static Node *widened(Graph *graph, Node *node)
{
    if (node->wide)
        return node;
    if (node_is_constant(node))
        return intern(graph,
                      (Node){node->min, node->max, .op = node->op, .origin = node->origin, .wide = true});
    return intern(graph, (Node){node->min, node->max, {node}, .op = OP_WIDEN, .wide = true});
}

/* A constant that came from these operands. It is a literal only if they all are. */
static Node *folded(Graph *graph, i128 value, Node *const *args)
{
    Op op = OP_LITERAL;
    u64 origin = 0;
    for (int i = 0; i < 3 && args[i]; i++) {
        op = args[i]->op == OP_LITERAL ? op : OP_CONSTANT;
        origin = origin * 31 + args[i]->origin;
    }
    return leaf(graph, op, value, origin);
}

Node *node_ranged(Graph *graph, Op op, Node *a, Node *b, Node *c, i128 min, i128 max)
{
    Node wanted = {min, max, {a, b, c}, .op = op, .wide = shapes[op].wide};
    bool constant = (int)op < PURE_OP_COUNT;
    for (int i = 0; i < 3 && wanted.args[i]; i++)
        constant &= node_is_constant(wanted.args[i]);
    if (constant)
        return folded(graph, op_apply(op, a->min, b ? b->min : 0, c ? c->min : 0), wanted.args);
    if (min == max)
        return folded(graph, min, wanted.args);

    for (int i = 0; i < 3 && wanted.args[i]; i++) {
        if (shapes[op].wide_args[i])
            wanted.args[i] = widened(graph, wanted.args[i]);
        else if (wanted.args[i]->wide)
            query_decline(graph->query, DECLINE_INEXACT, "an integer may exceed 64 bits");
    }
    Node *node = intern(graph, wanted);
    if (node->wide && fits_64(min, max))
        return intern(graph, (Node){min, max, {node}, .op = OP_LOW_HALF});
    return node;
}

Node *node_test(Graph *graph, Op op, Node *a, Node *b, Node *c)
{
    return node_ranged(graph, op, a, b, c, 0, 1);
}

Node *node_op(Graph *graph, Op op, Node *a, Node *b, Node *c)
{
    if (shapes[op].wide)
        return node_ranged(graph, op, a, b, c, I128_MIN, I128_MAX);
    return node_ranged(graph, op, a, b, c, I64_MIN, I64_MAX);
}

Node *node_transient(Graph *graph, Op op, Node *a, Node *b, Node *c, u32 bytes)
{
    Node wanted = {I128_MIN, I128_MAX,    {a, b, c}, .room_words = howmany(bytes + TEXT_PADDING, sizeof(u64)),
                   .op = op, .wide = true};
    for (int i = 0; i < 3 && wanted.args[i]; i++)
        wanted.args[i] = shapes[op].wide_args[i] ? widened(graph, wanted.args[i]) : wanted.args[i];
    return intern(graph, wanted);
}

Node *node_substituted(Graph *graph, Node *node)
{
    if (node && node->visit != graph->visits) {
        Node wanted = {node->min, node->max, .room_words = node->room_words, .op = node->op,
                       .wide = node->wide};
        for (int i = 0; i < 3; i++)
            wanted.args[i] = node_substituted(graph, node->args[i]);
        node->replacement = node->args[0] ? intern(graph, wanted) : node;
        node->visit = graph->visits;
    }
    return node ? node->replacement : NULL;
}

void graph_substitute(Graph *graph, Node *const *from, Node *const *to, u32 count)
{
    graph->visits++;
    for (u32 i = 0; i < count; i++) {
        from[i]->visit = graph->visits;
        from[i]->replacement = from[i]->wide ? widened(graph, to[i]) : to[i];
    }
}

Node *node_replace(Graph *graph, Node *node, Node *const *from, Node *const *to, u32 count)
{
    if (count == 0)
        return node;
    graph_substitute(graph, from, to, count);
    return node_substituted(graph, node);
}
