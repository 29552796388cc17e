/* Arithmetic, logic and table reads on nodes, each working out its result's range. */
#include "engine/ir/node.h"

static bool is_literal(const Node *node, i128 value)
{
    return node->op == OP_LITERAL && node->min == value;
}

static Node *sized(Graph *graph, Op narrow, Op wide, Node *a, Node *b, i128 min, i128 max)
{
    return node_ranged(graph, a->wide || b->wide || !fits_64(min, max) ? wide : narrow, a, b, NULL, min, max);
}

Node *node_add(Graph *graph, Node *a, Node *b)
{
    if (is_literal(a, 0) || is_literal(b, 0))
        return is_literal(a, 0) ? b : a;
    return sized(graph, OP_ADD, OP_WIDE_ADD, a, b, a->min + b->min, a->max + b->max);
}

Node *node_sub(Graph *graph, Node *a, Node *b)
{
    if (is_literal(b, 0))
        return a;
    return sized(graph, OP_SUB, OP_WIDE_SUB, a, b, a->min - b->max, a->max - b->min);
}

Node *node_mul(Graph *graph, Node *a, Node *b)
{
    if (is_literal(a, 1) || is_literal(b, 1))
        return is_literal(a, 1) ? b : a;
    i128 min = I128_MAX, max = I128_MIN;
    for (int corner = 0; corner < 4; corner++) {
        i128 product = saturating_multiply(corner & 1 ? a->max : a->min, corner & 2 ? b->max : b->min);
        min = MIN(min, product);
        max = MAX(max, product);
    }
    if (min < -EXACT_LIMIT || max > EXACT_LIMIT)
        return node_ranged(graph, OP_WIDE_SATURATING_MUL, a, b, NULL, -I128_MAX, I128_MAX);
    return sized(graph, node_fits_32(a) && node_fits_32(b) ? OP_MUL_32 : OP_MUL, OP_WIDE_MUL, a, b, min, max);
}

static i128 largest_magnitude(const Node *node)
{
    return MAX(-node->min, node->max);
}

Node *node_div(Graph *graph, Node *a, Node *b)
{
    if (is_literal(b, 1))
        return a;
    if (b->min <= 0)
        return sized(graph, OP_DIV, OP_WIDE_DIV, a, b, -largest_magnitude(a), largest_magnitude(a));
    return sized(graph, OP_DIV, OP_WIDE_DIV, a, b, MIN(a->min / b->min, a->min / b->max),
                 MAX(a->max / b->min, a->max / b->max));
}

/* The planner writes a remainder that must not be negative as (x % b + b) % b. */
Node *node_mod(Graph *graph, Node *a, Node *b)
{
    if (b->op == OP_LITERAL && a->op == OP_ADD && a->args[1] == b && a->args[0]->op == OP_MOD &&
        a->args[0]->args[1] == b && a->args[0]->min >= 0)
        return a->args[0];
    i128 limit = largest_magnitude(b) - 1;
    bool may_trap = a->min == I64_MIN && b->min < 0; /* the hardware faults on I64_MIN % -1 */
    return sized(graph, may_trap ? OP_WIDE_MOD : OP_MOD, OP_WIDE_MOD, a, b, MAX(MIN(a->min, 0), -limit),
                 MIN(MAX(a->max, 0), limit));
}

static i128 wide_floor_divide(i128 a, i128 positive)
{
    return a / positive - (a % positive < 0);
}

Node *node_floor_div(Graph *graph, Node *a, Node *positive)
{
    if (a->min >= 0)
        return node_div(graph, a, positive);
    if (a->wide || positive->wide)
        return node_sub(graph, node_div(graph, a, positive),
                        node_less(graph, node_mod(graph, a, positive), node_literal(graph, 0)));
    return node_ranged(graph, OP_FLOOR_DIV, a, positive, NULL, wide_floor_divide(a->min, positive->min),
                       wide_floor_divide(a->max, a->max < 0 ? positive->max : positive->min));
}

static Node *select_within(Graph *graph, Node *condition, Node *a, Node *b, i128 min, i128 max)
{
    return node_ranged(graph, a->wide || b->wide ? OP_WIDE_SELECT : OP_SELECT, condition, a, b, min, max);
}

Node *node_select(Graph *graph, Node *condition, Node *if_true, Node *if_false)
{
    if (node_is_constant(condition) || if_true == if_false)
        return condition->min ? if_true : if_false;
    if (condition->op == OP_NOT)
        return node_select(graph, condition->args[0], if_false, if_true);
    if (is_literal(if_true, 1) && is_literal(if_false, 0))
        return condition;
    if (is_literal(if_true, 0) && is_literal(if_false, 1))
        return node_not(graph, condition);
    return select_within(graph, condition, if_true, if_false, MIN(if_true->min, if_false->min),
                         MAX(if_true->max, if_false->max));
}

Node *node_abs(Graph *graph, Node *a)
{
    if (a->min >= 0)
        return a;
    Node *zero = node_literal(graph, 0);
    return select_within(graph, node_less(graph, a, zero), node_sub(graph, zero, a), a, 0,
                         largest_magnitude(a));
}

Node *node_least(Graph *graph, Node *a, Node *b)
{
    if (a->max <= b->min || b->max <= a->min)
        return a->max <= b->min ? a : b;
    i128 min = MIN(a->min, b->min), max = MIN(a->max, b->max);
    if (a->wide || b->wide)
        return select_within(graph, node_less(graph, a, b), a, b, min, max);
    return node_ranged(graph, OP_LEAST, a, b, NULL, min, max);
}

Node *node_greatest(Graph *graph, Node *a, Node *b)
{
    if (a->min >= b->max || b->min >= a->max)
        return a->min >= b->max ? a : b;
    i128 min = MAX(a->min, b->min), max = MAX(a->max, b->max);
    if (a->wide || b->wide)
        return select_within(graph, node_less(graph, a, b), b, a, min, max);
    return node_ranged(graph, OP_GREATEST, a, b, NULL, min, max);
}

Node *node_clamp(Graph *graph, Node *a, i128 min, i128 max)
{
    return node_least(graph, node_greatest(graph, a, node_constant(graph, min)), node_constant(graph, max));
}

Node *node_equal(Graph *graph, Node *a, Node *b)
{
    if (a == b || a->max < b->min || b->max < a->min)
        return node_literal(graph, a == b);
    return sized(graph, OP_EQUAL, OP_WIDE_EQUAL, a, b, 0, 1);
}

Node *node_less(Graph *graph, Node *a, Node *b)
{
    if (a == b || a->max < b->min || a->min >= b->max)
        return node_literal(graph, a->max < b->min);
    return sized(graph, OP_LESS, OP_WIDE_LESS, a, b, 0, 1);
}

Node *node_outside(Graph *graph, Node *a, i128 min, i128 max)
{
    return node_or(graph, node_less(graph, a, node_constant(graph, min)),
                   node_less(graph, node_constant(graph, max), a));
}

Node *node_not(Graph *graph, Node *a)
{
    if (node_is_constant(a))
        return node_literal(graph, !a->min);
    return a->op == OP_NOT ? a->args[0] : node_test(graph, OP_NOT, a, NULL, NULL);
}

static bool opposite(const Node *a, const Node *b)
{
    return (a->op == OP_NOT && a->args[0] == b) || (b->op == OP_NOT && b->args[0] == a);
}

/* AND is decided by a 0, and OR by a 1. */
static Node *connective(Graph *graph, Op op, Node *a, Node *b, bool deciding)
{
    if (node_is(a, deciding) || node_is(b, deciding) || opposite(a, b))
        return node_literal(graph, deciding);
    if (node_is_constant(a) || node_is_constant(b) || a == b)
        return node_is_constant(a) ? b : a;
    return node_test(graph, op, a, b, NULL);
}

Node *node_and(Graph *graph, Node *a, Node *b)
{
    return connective(graph, OP_AND, a, b, false);
}

Node *node_or(Graph *graph, Node *a, Node *b)
{
    return connective(graph, OP_OR, a, b, true);
}

Node *node_and_not(Graph *graph, Node *a, Node *b)
{
    return node_and(graph, a, node_not(graph, b));
}

Node *node_load(Graph *graph, Node *address, u32 offset, u32 width, i128 min, i128 max)
{
    if (width > sizeof(i64))
        return node_ranged(graph, OP_JOIN_HALVES, node_load(graph, address, offset, 8, I64_MIN, I64_MAX),
                           node_load(graph, address, offset + 8, 8, I64_MIN, I64_MAX), NULL, min, max);
    Op op = width == 8 ? OP_LOAD_64 : width == 4 ? OP_LOAD_32 : OP_LOAD_8;
    return node_ranged(graph, op, address, node_literal(graph, offset), NULL, min, max);
}

Node *node_element_address(Graph *graph, Node *array, Node *index, u64 stride)
{
    return node_op(graph, OP_ADD, array, node_mul(graph, index, node_literal(graph, stride)), NULL);
}

Node *node_element(Graph *graph, Buffer *array, Node *index, u32 width, i128 min, i128 max)
{
    return node_load(graph, node_element_address(graph, node_address(graph, array), index, width), 0, width,
                     min, max);
}

Node *node_bitmap_has(Graph *graph, Node *bitmap, Node *value, i64 first, u64 size)
{
    return node_test(graph, OP_BITMAP_HAS, bitmap,
                     node_op(graph, OP_SUB, value, node_constant(graph, first), NULL),
                     node_constant(graph, size));
}

static Node *boolean_table(Graph *graph, const i64 *values, u64 count, Node *index)
{
    u64 words = count / 32 + 1, set = 0, last[2] = {0, 0};
    u32 *bitmap = NEW(graph->query, u32, words);
    for (u64 i = 0; i < count; i++) {
        bitmap[i / 32] |= (u32)values[i] << i % 32;
        set += values[i];
        last[values[i]] = i;
    }
    if (set == 1)
        return node_equal(graph, index, node_parameter(graph, last[true], ++graph->origins));
    if (set == count - 1)
        return node_not(graph,
                        node_equal(graph, index, node_parameter(graph, last[false], ++graph->origins)));
    return node_bitmap_has(graph, node_placed(graph, BUFFER_BYTES, bitmap, words * sizeof *bitmap), index, 0,
                           count);
}

Node *node_table(Graph *graph, const i64 *values, u64 count, Node *index)
{
    if (count == 0 || node_is_constant(index))
        return node_constant(graph, count ? values[index->min] : 0);
    i64 min = I64_MAX, max = I64_MIN;
    bool identity = true;
    for (u64 i = 0; i < count; i++) {
        min = MIN(min, values[i]);
        max = MAX(max, values[i]);
        identity &= values[i] == (i64)i;
    }
    if (min == max || identity)
        return min == max ? node_constant(graph, min) : index;
    if (min == 0 && max == 1)
        return boolean_table(graph, values, count, index);
    Node *placed = node_placed(graph, BUFFER_BYTES, values, count * sizeof *values);
    return node_load(graph, node_element_address(graph, placed, index, sizeof *values), 0, 8, min, max);
}
