#include "engine/ops/join/join_range.h"

#include <math.h>

#include "engine/bind/reach.h"
#include "engine/bind/unify.h"
#include "engine/ops/group/groups.h"

/* Walking fewer rows than these takes less time than sorting them. */
#define LEAST_ROWS_PER_KEY 12
#define LEAST_PROBING_ROWS 4

/* So that a code's neighbours are codes too. */
#define CODE_LIMIT (I64_MAX - 1)

/* One comparison, as code <= limit or code >= limit. */
typedef struct RangeBound {
    SqlValue code; /* a function of the relation's rows */
    SqlValue limit;
    bool is_upper;
    bool is_on_extreme;
} RangeBound;

typedef struct RangeFinder {
    PipelineBinding *binding;
    const Step *step;
    const u8 *sides;
    Node *joined_row;
    RangeBound *bounds;
    u32 count;
} RangeFinder;

/* Larger values share the codes at the ends, where a strict comparison must then let equal ones pass. */
static void add_bound(RangeFinder *finder, const ProgramExpr *comparison, i32 side, bool is_upper,
                      bool is_strict)
{
    Binder *binder = finder->binding->binder;
    Graph *graph = &binder->graph;
    SqlValue both[] = {bind_operand(&finder->binding->scope, comparison, side),
                       bind_operand(&finder->binding->scope, comparison, !side)};
    sql_unify(binder, both, 2);
    bool may_fail = !node_is(both[0].error, false) || !node_is(both[1].error, false);
    if (both->long_digits || (may_fail && binder->query->request->is_careful))
        return;
    binder->query->has_slower_way |= may_fail;
    for (int i = 0; i < 2; i++) {
        Node *key = sql_key(binder, &both[i]);
        is_strict &= key->min >= -CODE_LIMIT && key->max <= CODE_LIMIT;
        both[i].value = node_clamp(graph, key, -CODE_LIMIT, CODE_LIMIT);
    }
    if (is_strict)
        both[1].value = node_add(graph, both[1].value, node_literal(graph, is_upper ? -1 : 1));
    graph_substitute(graph, &finder->joined_row, (Node *[]){node_row(graph)}, 1);
    const ProgramExpr *own = list_expr(binder->query->program, comparison->args, side);
    PUSH(binder->query, finder->bounds, finder->count,
         (RangeBound){sql_substituted(binder, both[0]), both[1], is_upper,
                      own->kind == EXPR_COLUMN && own->value == finder->step->extreme_column});
}

static void find_bounds(RangeFinder *finder, i32 index, bool is_negated)
{
    const Program *program = finder->binding->binder->query->program;
    const ProgramExpr *expr = &program->exprs[index];
    const i32 *args = program->lists + expr->args.first;
    for (i32 i = 0; expr->kind == (is_negated ? EXPR_OR : EXPR_AND) && i < expr->args.count; i++)
        find_bounds(finder, args[i], is_negated);
    if (expr->kind == EXPR_NOT || expr->kind == EXPR_OR_ELSE)
        find_bounds(finder, args[0], is_negated != (expr->kind == EXPR_NOT));
    if (expr->kind < EXPR_LT || expr->kind > EXPR_GE || program->exprs[args[0]].type == TYPE_BYTES)
        return;
    bool is_less = (expr->kind <= EXPR_LE) != is_negated,
         is_strict = (expr->kind == EXPR_LT || expr->kind == EXPR_GT) != is_negated;
    for (i32 side = 0; side < 2; side++)
        if (finder->sides[args[side]] == READS_JOINED_ROW && finder->sides[args[!side]] == READS_PROBING_ROW)
            add_bound(finder, expr, side, is_less == (side == 0), is_strict);
}

static bool is_worth_sorting(const PipelineBinding *binding, const Step *step, const JoinIndex *index)
{
    double rows = (double)index->relation->most_rows, keys = 1;
    for (const IndexKey *key = index->keys; key < index->keys + index->key_count; key++)
        keys *= (double)key->build->max - (double)key->build->min + 1;
    bool is_crowded = step->has_many_per_key || step->extreme_column != NONE;
    return binding->expected_rows >= LEAST_PROBING_ROWS &&
           rows / (is_crowded ? 1 : keys) >= LEAST_ROWS_PER_KEY;
}

static double ends_apart(const Node *a, const Node *b)
{
    return a == b ? 0 : fabs((double)(a->min - b->min)) + fabs((double)(a->max - b->max)) + 1;
}

/* Two opposite bounds leave few places if their codes lie close, and their limits too. Their ranges hint at
 * that. */
static double distance_between(const RangeBound *a, const RangeBound *b)
{
    const Node *code = a->code.value;
    return (ends_apart(code, b->code.value) + ends_apart(a->limit.value, b->limit.value)) /
           ((double)(code->max - code->min) + 1);
}

static const RangeBound *opposite_of(const RangeFinder *finder, const RangeBound *bound)
{
    const RangeBound *best = NULL;
    for (const RangeBound *other = finder->bounds; other < finder->bounds + finder->count; other++)
        if (other->is_upper != bound->is_upper &&
            (!best || distance_between(bound, other) < distance_between(bound, best)))
            best = other;
    return best;
}

static const RangeBound *leading_bound(const RangeFinder *finder)
{
    const RangeBound *best = finder->bounds;
    double least = INFINITY;
    for (const RangeBound *bound = best; bound < finder->bounds + finder->count; bound++) {
        const RangeBound *other = opposite_of(finder, bound);
        if (bound->is_on_extreme)
            return bound;
        if (other && distance_between(bound, other) < least) {
            least = distance_between(bound, other);
            best = bound;
        }
    }
    return best;
}

/* An interval's other end lies no further from the sorted one than it does in the widest of them. */
static Node *limit_across(Binder *binder, const JoinIndex *index, const RangeBound *sorted,
                          const RangeBound *other)
{
    Graph *graph = &binder->graph;
    if (other->code.value == sorted->code.value)
        return other->limit.value;
    Node *gap = node_sub(graph, other->code.value, sorted->code.value);
    SqlValue width = sql_plain(binder, TYPE_EXACT, node_clamp(graph, gap, -CODE_LIMIT, CODE_LIMIT));
    SinkInput input = sink_input_of_relation(binder, index->relation, index->indexable, &width, 1);
    GroupsSink *sink = NEW(binder->query, GroupsSink, 1);
    sink->most_rows = MAX_ROWS;
    const Relation *widest = groups_describe(
        binder, &(GroupsRequest){&input, 0, &(i32){other->is_upper ? AGGREGATE_MIN : AGGREGATE_MAX}, 1},
        sink);
    Node *most = sql_at_row(binder, widest->columns[0], binder->no).value;
    Node *limit = node_clamp(graph, node_sub(graph, other->limit.value, most), -I64_MAX, I64_MAX);
    return node_select(graph, node_outside(graph, most, 1 - CODE_LIMIT, CODE_LIMIT - 1),
                       node_literal(graph, other->is_upper ? I64_MAX : -I64_MAX), limit);
}

static void apply_bound(PipelineBinding *binding, JoinIndex *index, const RangeBound *bound, Node **may_match)
{
    Graph *graph = binding->pass.graph;
    pipeline_check(binding, bound->limit.error);
    *may_match = node_and_not(graph, *may_match, bound->limit.null);
    index->error = node_or(graph, index->error, bound->code.error);
    index->indexable = node_and_not(graph, index->indexable, bound->code.null);
}

static Node *negated(Graph *graph, Node *code)
{
    return code ? node_sub(graph, node_literal(graph, 0), code) : NULL;
}

JoinRange join_range_plan(PipelineBinding *binding, const Step *step, Input *input, JoinIndex *index,
                          Node **may_match)
{
    Binder *binder = binding->binder;
    Graph *graph = &binder->graph;
    if (step->condition == NONE || !is_worth_sorting(binding, step, index))
        return (JoinRange){0};
    RangeFinder finder = {binding, step,
                          reach_sides(binder->query, (i32)(input - binding->inputs),
                                      &binder->query->program->exprs[step->condition]),
                          node_defined(graph, 0, index->relation->positions - 1)};
    *input = (Input){index->relation, finder.joined_row, binder->yes};
    find_bounds(&finder, step->condition, false);
    scope_forget(&binding->scope);
    if (finder.count == 0)
        return (JoinRange){0};

    const RangeBound *sorted = leading_bound(&finder), *other = opposite_of(&finder, sorted);
    apply_bound(binding, index, sorted, may_match);
    if (other)
        apply_bound(binding, index, other, may_match);
    Node *across = other ? limit_across(binder, index, sorted, other) : NULL;
    JoinRange range = {sorted->is_upper ? across : sorted->limit.value,
                       sorted->is_upper ? sorted->limit.value : across, sorted->is_on_extreme};
    index->order = sorted->code.value;
    if (!range.ends_at_extreme || !step->wants_least)
        return range;
    index->order = negated(graph, index->order);
    return (JoinRange){negated(graph, range.high), negated(graph, range.low), true};
}

/* How many of the places have a code of at most `code`. */
static Node *count_up_to(Graph *graph, const JoinIndex *index, Places places, Node *code)
{
    Node *codes = node_element_address(graph, node_address(graph, index->codes), places.first, sizeof(i64));
    return node_ranged(graph, OP_SORTED_COUNT, codes, places.count, code, 0, index->relation->positions);
}

static Places from_code(Graph *graph, const JoinIndex *index, Places places, Node *low)
{
    Node *before = count_up_to(graph, index, places, node_sub(graph, low, node_literal(graph, 1)));
    u64 rows = index->relation->positions;
    return (Places){node_clamp(graph, node_add(graph, places.first, before), 0, rows),
                    node_clamp(graph, node_sub(graph, places.count, before), 0, rows)};
}

Places join_range_search(Graph *graph, const JoinIndex *index, JoinRange range, Node *may_match)
{
    u64 rows = index->relation->positions;
    Node *slot = join_index_slot(graph, index, true);
    Node *first =
        node_ranged(graph, OP_ELEMENT_IF, node_address(graph, index->heads), slot, may_match, 0, rows);
    Node *end = node_ranged(graph, OP_ELEMENT_IF, node_address(graph, index->ends), slot, may_match, 0, rows);
    Places places = {first, node_ranged(graph, OP_SUB, end, first, NULL, 0, rows)};
    if (range.high)
        places.count = count_up_to(graph, index, places, range.high);
    return range.low ? from_code(graph, index, places, range.low) : places;
}

Places join_range_ties(Graph *graph, const JoinIndex *index, Places places, Node *last)
{
    Node *place = node_add(graph, places.first, node_sub(graph, last, node_literal(graph, 1)));
    return from_code(graph, index, (Places){places.first, last},
                     node_element(graph, index->codes, place, sizeof(i64), -I64_MAX, I64_MAX));
}
