#include "engine/ops/group/group_plan.h"

#include "engine/bind/operators.h"
#include "engine/bind/ranks.h"
#include "engine/ir/long_nodes.h"
#include "engine/runtime/ask.h"

#define MAX_COMBINATIONS (1LL << 62)

/* What a float sum has seen, at the most. */
enum {
    SAW_NOTHING,
    SAW_NEGATIVE_ZERO,
    SAW_FINITE,
    SAW_SPECIAL
};

static Node *accumulate(GroupPlan *plan, AccumulatorKind kind, Node *value)
{
    Graph *graph = &plan->binder->graph;
    if (node_is(value, 0))
        return plan->binder->no;
    for (u32 i = 0; i < plan->accumulator_count; i++)
        if (plan->accumulators[i].kind == kind && plan->accumulators[i].value == value)
            return plan->accumulated[i];

    i128 min = I64_MIN, max = I64_MAX;
    if (kind == ACCUMULATE_ADD || (kind == ACCUMULATE_MAX && value->min >= 0)) {
        i128 rows = kind == ACCUMULATE_ADD ? plan->most_rows : 1;
        min = MIN(value->min, 0) * rows;
        max = MAX(value->max, 0) * rows;
    }
    u32 count = plan->accumulator_count;
    PUSH(graph->query, plan->accumulated, count, node_defined(graph, min, max));
    PUSH(graph->query, plan->accumulators, plan->accumulator_count, (Accumulator){kind, value});
    return plan->accumulated[count - 1];
}

static Node *unless_null(GroupPlan *plan, const SqlValue *input, Node *value)
{
    return node_select(&plan->binder->graph, input->null, plan->binder->no, value);
}

static Node *count_values(GroupPlan *plan, const SqlValue *input)
{
    return accumulate(plan, ACCUMULATE_ADD, node_not(&plan->binder->graph, input->null));
}

static Node *has_no_values(GroupPlan *plan, const SqlValue *input)
{
    if (plan->has_keys && node_is(input->null, false))
        return plan->binder->no;
    return node_equal(&plan->binder->graph, count_values(plan, input), plan->binder->no);
}

static Node *largest_display(GroupPlan *plan, const SqlValue *input)
{
    if (node_is_constant(input->display))
        return input->display;
    return accumulate(plan, ACCUMULATE_MAX, unless_null(plan, input, input->display));
}

Node *group_plan_presence(GroupPlan *plan)
{
    Graph *graph = &plan->binder->graph;
    for (u32 i = 0; i < plan->accumulator_count; i++)
        if (plan->accumulators[i].kind <= ACCUMULATE_MAX && plan->accumulators[i].value->min > 0)
            return node_less(graph, plan->binder->no, plan->accumulated[i]);
    /* A maximum changes only once, so the other rows of a DISTINCT need not write. */
    AccumulatorKind kind = plan->accumulator_count ? ACCUMULATE_ADD : ACCUMULATE_MAX;
    return node_less(graph, plan->binder->no, accumulate(plan, kind, plan->binder->yes));
}

/* Adds a narrow part of the key, and returns it as entries give it. */
static Node *add_digit(GroupPlan *plan, Node *value)
{
    Graph *graph = &plan->binder->graph;
    i128 radix = value->max - value->min + 1;
    if (radix == 1)
        return value;
    if (radix > MAX_COMBINATIONS) {
        plan->combinations = 0;
        PUSH(graph->query, plan->words, plan->word_count,
             (GroupWord){value, node_defined(graph, value->min, value->max)});
        return plan->words[plan->word_count - 1].stored;
    }
    if (plan->combinations == 0 || plan->combinations * radix > MAX_COMBINATIONS) {
        plan->combinations = 1;
        PUSH(graph->query, plan->words, plan->word_count,
             (GroupWord){plan->binder->no, node_defined(graph, 0, MAX_COMBINATIONS)});
    }
    GroupWord *word = &plan->words[plan->word_count - 1];
    Node *unit = plan->combinations == 1 ? plan->binder->yes : node_constant(graph, plan->combinations);
    Node *least = value->min ? node_constant(graph, value->min) : plan->binder->no;
    word->input = node_add(graph, word->input, node_mul(graph, node_sub(graph, value, least), unit));
    plan->combinations *= (u64)radix;
    return node_add(graph, node_mod(graph, node_div(graph, word->stored, unit), node_constant(graph, radix)),
                    least);
}

static Node *add_value(GroupPlan *plan, Node *value, bool is_text)
{
    Graph *graph = &plan->binder->graph;
    if (value->uniform)
        return value;
    if (is_text) {
        PUSH(graph->query, plan->texts, plan->text_count,
             (GroupWord){value, node_defined(graph, I128_MIN, I128_MAX)});
        return plan->texts[plan->text_count - 1].stored;
    }
    if (!value->wide)
        return add_digit(plan, value);
    Node *low = add_digit(plan, node_op(graph, OP_LOW_HALF, value, NULL, NULL));
    Node *high = add_digit(
        plan, node_ranged(graph, OP_HIGH_HALF, value, NULL, NULL, value->min >> 64, value->max >> 64));
    return node_ranged(graph, OP_JOIN_HALVES, low, high, NULL, value->min, value->max);
}

/* 0 and -0 are one group, which shows -0 only if all its rows do. */
static Node *float_of_key(GroupPlan *plan, const SqlValue *input, Node *key)
{
    Graph *graph = &plan->binder->graph;
    Node *negative_zero = node_literal(graph, FLOAT_SIGN);
    Node *saw_other =
        accumulate(plan, ACCUMULATE_MAX, node_not(graph, node_equal(graph, input->value, negative_zero)));
    return node_select(graph, saw_other, node_op(graph, OP_FLOAT8_FROM_CODE, key, NULL, NULL), negative_zero);
}

static Node *rank_of(GroupPlan *plan, const SqlValue *input)
{
    Query *query = plan->binder->query;
    if (!input->strings || !input->collation)
        query_malformed(query, "strings in no order");
    Ranker ranker = ranker_of(query, (i32)input->collation->value);
    return bind_rank(plan->binder, &ranker, input);
}

/* Values that are equal in more than one form group by their rank, and one of a group's own stands for it. */
static SqlValue loose_key(GroupPlan *plan, const SqlValue *input)
{
    Binder *binder = plan->binder;
    SqlValue rank = sql_or_null(binder, sql_plain(binder, TYPE_EXACT, rank_of(plan, input)), input->null);
    SqlValue result = *input;
    result.null = group_plan_key(plan, &rank).null;
    result.value = accumulate(plan, ACCUMULATE_MAX, unless_null(plan, input, input->value));
    return result;
}

SqlValue group_plan_key(GroupPlan *plan, const SqlValue *input)
{
    Binder *binder = plan->binder;
    Graph *graph = &binder->graph;
    SqlValue result = *input;
    Node *key = sql_key(binder, input);
    plan->has_keys = true;
    if (node_is(input->null, true))
        return sql_null(binder, input->type);

    if (input->collation && binder->query->request->functions[input->collation->value].is_loose)
        return loose_key(plan, input);
    if (!node_is(input->null, false) && !sql_is_text(input) && fits_64(key->min, key->max + 1)) {
        Node *for_null = node_constant(graph, key->max + 1);
        Node *stored = add_digit(plan, node_select(graph, input->null, for_null, key));
        result.null = node_equal(graph, stored, for_null);
        result.value = node_least(graph, stored, node_constant(graph, key->max));
    } else {
        Node *filler = sql_is_text(input) ? empty_text_node(graph) : node_constant(graph, key->min);
        result.value = add_value(plan, node_select(graph, input->null, filler, key), sql_is_text(input));
        result.null = add_digit(plan, input->null);
    }
    if (is_float(input->type))
        result.value = float_of_key(plan, input, result.value);
    result.display = largest_display(plan, input);
    if (sql_may_be_special(input) && input->long_digits)
        result.value = node_select(graph, sql_is_special(binder, &result),
                                   long_node_of(graph, binder->no, 0, input->long_digits), result.value);
    else if (sql_may_be_special(input))
        result.value =
            node_clamp(graph, node_select(graph, sql_is_special(binder, &result), binder->no, result.value),
                       input->value->min, input->value->max);
    return sql_or_null(binder, result, result.null);
}

/* A sum that might not fit 64 bits is taken in limbs, each with room for the carries of every row. */
static Node *sum_in_limbs(GroupPlan *plan, Node *value)
{
    Binder *binder = plan->binder;
    Graph *graph = &binder->graph;
    if (fits_64(saturating_multiply(value->min, plan->most_rows),
                saturating_multiply(value->max, plan->most_rows)))
        return accumulate(plan, ACCUMULATE_ADD, value);

    u32 bits = MIN(32, 62 - bits_for(plan->most_rows - 1));
    Node *word = value->wide ? node_op(graph, OP_LOW_HALF, value, NULL, NULL) : value;
    Node *low =
        node_ranged(graph, OP_AND, word, node_literal(graph, low_bits(bits)), NULL, 0, low_bits(bits));
    Node *high = node_ranged(graph, value->wide ? OP_WIDE_SHIFT_RIGHT : OP_SHIFT_RIGHT, value,
                             node_literal(graph, bits), NULL, value->min >> bits, value->max >> bits);
    Node *carried = node_mul(graph, sum_in_limbs(plan, high), node_literal(graph, 1LL << bits));
    Node *sum = node_add(graph, binder_fit(binder, carried, -EXACT_LIMIT, EXACT_LIMIT),
                         accumulate(plan, ACCUMULATE_ADD, low));
    return binder_fit(binder, sum, -EXACT_LIMIT, EXACT_LIMIT);
}

/* Each word is summed alone. All but the top one are unsigned. */
static Node *sum_of_longs(GroupPlan *plan, const SqlValue *input, u32 digits)
{
    Graph *graph = &plan->binder->graph;
    Node *sum = NULL;
    for (u32 i = 0, words = long_words_for(input->long_digits); i < words; i++) {
        Node *word = unless_null(plan, input, long_node_word(graph, input->value, i));
        if (i + 1 < words)
            word = node_ranged(graph, OP_JOIN_HALVES, word, plan->binder->no, NULL, 0, low_bits(64));
        Node *part = long_node_of(graph, sum_in_limbs(plan, word), i, digits);
        sum = sum ? long_node_add(graph, sum, part, digits) : part;
    }
    return sum;
}

static SqlValue sum_digits(GroupPlan *plan, const SqlValue *input)
{
    Binder *binder = plan->binder;
    SqlValue result = *input;
    u32 digits = sql_digits(input) + digits_for_bits(bits_for(plan->most_rows));
    if (!input->long_digits && !binder_needs_long(binder, digits)) {
        result.value = sum_in_limbs(plan, unless_null(plan, input, input->value));
        return result;
    }
    binder_raise(binder, node_literal(&binder->graph, digits > MAX_LONG_DIGITS));
    SqlValue addend = sql_long(binder, *input, input->scale, sql_digits(input));
    result.long_digits = (u8)MIN(digits, MAX_LONG_DIGITS);
    result.value = sum_of_longs(plan, &addend, result.long_digits);
    return result;
}

/* NaN outweighs an infinity, and that any finite value. Opposite infinities give NaN. */
static SqlValue sum_exact(GroupPlan *plan, const SqlValue *input)
{
    Graph *graph = &plan->binder->graph;
    SqlValue result = sum_digits(plan, input);
    result.null = has_no_values(plan, input);
    result.display = largest_display(plan, input);
    if (!sql_may_be_special(input))
        return result;
    Node *is_below = node_equal(graph, input->display, node_literal(graph, SCALE_BELOW_ALL));
    Node *has_both =
        node_and(graph, accumulate(plan, ACCUMULATE_MAX, node_and_not(graph, is_below, input->null)),
                 node_equal(graph, result.display, node_literal(graph, SCALE_ABOVE_ALL)));
    result.display = node_select(graph, has_both, node_literal(graph, SCALE_NAN), result.display);
    Node *zero =
        result.long_digits ? long_node_of(graph, plan->binder->no, 0, result.long_digits) : plan->binder->no;
    result.value = node_select(graph, sql_is_special(plan->binder, &result), zero, result.value);
    return result;
}

static SqlValue sum_floats(GroupPlan *plan, const SqlValue *input)
{
    Binder *binder = plan->binder;
    Graph *graph = &binder->graph;
    Node *negative_zero = node_literal(graph, FLOAT_SIGN);
    Node *kind = node_select(graph, float_is_finite(binder, input->value), node_literal(graph, SAW_FINITE),
                             node_literal(graph, SAW_SPECIAL));
    kind = node_select(graph, node_equal(graph, input->value, negative_zero),
                       node_literal(graph, SAW_NEGATIVE_ZERO), kind);
    Node *seen = accumulate(plan, ACCUMULATE_MAX, unless_null(plan, input, kind));
    Node *sum = accumulate(plan, ACCUMULATE_FLOAT_ADD, unless_null(plan, input, input->value));

    binder_raise(binder, node_and_not(graph, node_less(graph, seen, node_literal(graph, SAW_SPECIAL)),
                                      float_is_finite(binder, sum)));
    sum = node_select(graph, node_equal(graph, seen, node_literal(graph, SAW_NEGATIVE_ZERO)), negative_zero,
                      sum);
    SqlValue result =
        sql_plain(binder, input->type, input->type == TYPE_FLOAT4 ? float_to_single(binder, sum) : sum);
    result.null = node_equal(graph, seen, node_literal(graph, SAW_NOTHING));
    return result;
}

/* The table has only an unsigned maximum, so codes are counted from the end of their range that loses. */
static Node *extreme_code(GroupPlan *plan, const SqlValue *input, Node *code, bool largest)
{
    Binder *binder = plan->binder;
    Graph *graph = &binder->graph;
    code = binder_fit(binder, code, I64_MIN, I64_MAX);
    plan->input_error =
        node_or(graph, plan->input_error, node_and_not(graph, binder_take_raised(binder), input->null));
    if (node_is_constant(code))
        return code;
    Node *end = node_constant(graph, largest ? code->min : code->max);
    Node *from = largest ? code : end, *to = largest ? end : code;
    Node *distance =
        code->max - code->min <= I64_MAX ? node_sub(graph, from, to) : node_op(graph, OP_SUB, from, to, NULL);
    Node *furthest = accumulate(plan, ACCUMULATE_MAX, unless_null(plan, input, distance));
    return node_ranged(graph, largest ? OP_ADD : OP_SUB, end, furthest, NULL, code->min, code->max);
}

/* The extreme of `order`, with the `rider` of a row that has it. */
static Node *extreme_with_rider(GroupPlan *plan, const SqlValue *input, Node *order, Node **rider,
                                bool largest)
{
    Binder *binder = plan->binder;
    Graph *graph = &binder->graph;
    i128 most = (*rider)->max;
    Node *radix = node_constant(graph, most + 1);
    Node *scaled = binder_fit(binder, node_mul(graph, order, radix), I64_MIN, I64_MAX);
    Node *both = extreme_code(plan, input, node_add(graph, scaled, *rider), largest);
    order = node_floor_div(graph, both, radix);
    *rider = node_clamp(graph, node_sub(graph, both, node_mul(graph, order, radix)), 0, most);
    return order;
}

/* As in PostgreSQL, the last of equal extremes gives the digits that are shown. */
static Node *extreme_with_last_display(GroupPlan *plan, const SqlValue *input, Node **display, bool largest)
{
    Graph *graph = &plan->binder->graph;
    Node *lateness =
        largest ? plan->position : node_sub(graph, node_constant(graph, plan->position->max), plan->position);
    Node *radix = node_constant(graph, input->display->max + 1);
    Node *rider = node_add(graph, node_mul(graph, lateness, radix), input->display);
    Node *value = extreme_with_rider(plan, input, input->value, &rider, largest);
    *display = node_mod(graph, rider, radix);
    return value;
}

/* Likewise, the last of the zeros gives the sign. */
static Node *with_last_zero(GroupPlan *plan, const SqlValue *input, Node *found)
{
    Binder *binder = plan->binder;
    Graph *graph = &binder->graph;
    Node *minus_zero = node_literal(graph, FLOAT_SIGN), *two = node_literal(graph, 2);
    Node *is_minus_zero = node_equal(graph, input->value, minus_zero);
    Node *is_zero = node_or(graph, is_minus_zero, node_equal(graph, input->value, binder->no));
    Node *mark = node_add(graph, node_mul(graph, plan->position, two), is_minus_zero);
    Node *last = accumulate(plan, ACCUMULATE_MAX,
                            unless_null(plan, input, node_select(graph, is_zero, mark, binder->no)));
    return node_select(
        graph, node_or(graph, node_equal(graph, found, minus_zero), node_equal(graph, found, binder->no)),
        node_select(graph, node_mod(graph, last, two), minus_zero, binder->no), found);
}

static SqlValue extreme(GroupPlan *plan, const SqlValue *input, bool largest)
{
    Binder *binder = plan->binder;
    Graph *graph = &binder->graph;
    SqlValue finite = sql_short(binder, *input), result = finite;
    plan->input_error = node_or(graph, plan->input_error, finite.error);
    input = &finite;
    if (input->type == TYPE_BYTES) {
        extreme_with_rider(plan, input, rank_of(plan, input), &result.value, largest);
    } else if (is_float(input->type)) {
        Node *code =
            extreme_code(plan, input, node_op(graph, OP_FLOAT_CODE, input->value, NULL, NULL), largest);
        result.value = node_op(graph, OP_FLOAT8_FROM_CODE, code, NULL, NULL);
        if (plan->position)
            result.value = with_last_zero(plan, input, result.value);
    } else if (node_is_constant(input->display)) {
        result.value = extreme_code(plan, input, input->value, largest);
    } else if (plan->position) {
        result.value = extreme_with_last_display(plan, input, &result.display, largest);
    } else {
        result.value = extreme_with_rider(plan, input, input->value, &result.display, largest);
    }
    result.null = binder->no;
    return sql_or_null(binder, result, has_no_values(plan, input));
}

/* AND is an OR of complements, since accumulators start at zero. */
static SqlValue combined_bits(GroupPlan *plan, const SqlValue *input, AggregateKind kind)
{
    Binder *binder = plan->binder;
    Graph *graph = &binder->graph;
    Node *bits = node_clamp(graph, input->value, I64_MIN, I64_MAX),
         *flip = node_literal(graph, kind == AGGREGATE_BIT_AND ? -1 : 0);
    i128 most = low_bits(bits_for((u64)MAX(bits->max, ~bits->min)));
    Node *combined = accumulate(plan, kind == AGGREGATE_BIT_XOR ? ACCUMULATE_XOR : ACCUMULATE_OR,
                                unless_null(plan, input, node_op(graph, OP_XOR, bits, flip, NULL)));
    SqlValue result =
        sql_plain(binder, TYPE_EXACT, node_ranged(graph, OP_XOR, combined, flip, NULL, ~most, most));
    result.null = has_no_values(plan, input);
    return result;
}

/* Where a group has one word that is not 0, that is its maximum. */
static Node *only_word(GroupPlan *plan, const SqlValue *input, Node *word)
{
    return accumulate(plan, ACCUMULATE_MAX, unless_null(plan, input, word));
}

static SqlValue only_value(GroupPlan *plan, const SqlValue *input)
{
    Graph *graph = &plan->binder->graph;
    SqlValue result = *input;
    Node *value = input->value;
    if (value->wide) {
        Node *low = only_word(plan, input, node_op(graph, OP_LOW_HALF, value, NULL, NULL));
        Node *high = only_word(plan, input, node_op(graph, OP_HIGH_HALF, value, NULL, NULL));
        result.value = node_op(graph, OP_JOIN_HALVES, low, high, NULL);
    } else {
        result.value = only_word(plan, input, value);
    }
    if (!sql_is_text(input))
        result.value = node_clamp(graph, result.value, value->min, value->max);
    result.display = largest_display(plan, input);
    result.null = has_no_values(plan, input);
    return result;
}

SqlValue group_plan_aggregate(GroupPlan *plan, AggregateKind kind, const SqlValue *input)
{
    Binder *binder = plan->binder;
    if (kind == AGGREGATE_COUNT)
        return sql_plain(binder, TYPE_EXACT, count_values(plan, input));
    if (kind == AGGREGATE_TOTAL)
        return sql_plain(binder, input->type,
                         accumulate(plan, ACCUMULATE_FLOAT_ADD, unless_null(plan, input, input->value)));
    if (node_is(input->null, true))
        return sql_null(binder, input->type);
    SqlValue result = kind == AGGREGATE_ONLY      ? only_value(plan, input)
                      : kind >= AGGREGATE_BIT_AND ? combined_bits(plan, input, kind)
                      : kind != AGGREGATE_SUM     ? extreme(plan, input, kind == AGGREGATE_MAX)
                      : input->type == TYPE_EXACT ? sum_exact(plan, input)
                                                  : sum_floats(plan, input);
    result.error = binder_take_raised(binder);
    return result;
}
