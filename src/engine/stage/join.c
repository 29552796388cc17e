/* The probing side of a join. */
#include "engine/ops/join/join_index.h"

typedef struct Join {
    Flow *flow;
    const Step *step;
    Input *input;
    JoinIndex index;
    Node *may_match; /* of the probing row */
} Join;

static void add_key(Join *join, Node *probe, Node *build, bool is_text)
{
    PUSH(join->flow->run->query, join->index.keys, join->index.key_count, (JoinKey){probe, build, is_text});
}

static void bind_key(Join *join, Bound probe, Bound build)
{
    Binder *binder = join->flow->scope.binder;
    Graph *graph = &binder->graph;
    Bound both[] = {probe, build};
    bounds_unify_as_keys(binder, both, 2);
    flow_check(join->flow, both[0].error);
    join->index.error = node_or(graph, join->index.error, both[1].error);

    Node *keys[] = {bound_key(binder, &both[0]), bound_key(binder, &both[1])};
    if (join->step->nulls_match && !node_is(probe.null, false) && !node_is(build.null, false)) {
        Bound nothing = bound_null(binder, probe.type);
        Node *filler =
            bound_is_text(both) ? bound_text(binder, &nothing) : node_constant(graph, keys[1]->min);
        for (int i = 0; i < 2; i++)
            keys[i] = node_select(graph, both[i].null, filler, keys[i]);
        add_key(join, probe.null, build.null, false);
    } else {
        join->may_match = node_and_not(graph, join->may_match, probe.null);
        join->index.indexable = node_and_not(graph, join->index.indexable, build.null);
    }
    add_key(join, keys[0], keys[1], bound_is_text(both));
}

static void bind_keys(Join *join)
{
    Flow *flow = join->flow;
    const i32 *lists = flow->run->query->program->lists;
    const Step *step = join->step;
    for (i32 i = 0; i < step->keys.count; i++)
        bind_key(join, bind_expr(&flow->scope, lists[step->keys.first + i]),
                 join->index.relation->columns[lists[step->stage_keys.first + i]]);
    if (step->keys.count == 0)
        add_key(join, flow->scope.binder->no, flow->scope.binder->no, false);
}

static bool drops_unmatched(const Step *step)
{
    return step->kind == STEP_INNER || step->kind == STEP_SEMI;
}

/* Bitmaps reject most rows early: in the scan itself, if the join would drop them anyway. */
static void test_bitmaps(Join *join)
{
    Flow *flow = join->flow;
    Graph *graph = flow->pass.graph;
    if (drops_unmatched(join->step)) {
        flow_filter(flow, join->may_match, 1);
        join->may_match = flow->scope.binder->yes;
    }
    for (const JoinKey *key = join->index.keys; key < join->index.keys + join->index.key_count; key++) {
        if (!key->bitmap)
            continue;
        Node *present = node_bitmap_has(graph, key->bitmap, key->probe, key->first, key->size);
        if (!drops_unmatched(join->step)) {
            join->may_match = node_and(graph, join->may_match, present);
            continue;
        }
        double span = (double)(key->probe->max - key->probe->min + 1);
        double selectivity = (double)MIN(join->index.relation->most_rows, key->size) / span;
        if (key->summary)
            flow_add_scan_filter(flow, (ScanFilter){SCAN_SUMMARY, key->probe->column, summary_first(key),
                                                    .bitmap = key->summary, .size = summary_size(key),
                                                    .shift = key->summary_shift, .selectivity = selectivity});
        flow_filter(flow, present, selectivity);
    }
}

/* The join's condition, as it is for the row at `row`. */
static Bound bind_condition(Join *join, Node *row)
{
    Scope *scope = &join->flow->scope;
    *join->input = (Input){join->index.relation, row, scope->binder->yes};
    if (join->step->condition == NONE)
        return bound_plain(scope->binder, TYPE_BOOL, scope->binder->yes);
    Bound condition = bind_expr(scope, join->step->condition);
    scope_forget(scope);
    return condition;
}

static Node *first_candidate(const Join *join, i64 least)
{
    Graph *graph = join->flow->pass.graph;
    return node_ranged(graph, OP_ELEMENT_IF, node_address(graph, join->index.heads),
                       join_index_slot(graph, &join->index, true), join->may_match, least,
                       MAX(join->index.relation->positions, 2));
}

/* With one candidate at most there is no loop, and nothing is read until something needs it. */
static Node *match_directly(Join *join, Node **matched)
{
    Graph *graph = join->flow->pass.graph;
    Node *candidate = first_candidate(join, drops_unmatched(join->step));
    Bound condition = bind_condition(join, join_index_position(graph, &join->index, candidate));
    flow_check(join->flow, node_and(graph, join->may_match, condition.error));
    *matched = node_and(graph, join->may_match, condition.value);
    return candidate;
}

static Node *keys_equal(const Join *join, Node *row)
{
    Graph *graph = join->flow->pass.graph;
    Node *own_row = node_row(graph), *equal = node_literal(graph, true);
    for (u32 i = 0; i < join->index.key_count && !join->index.direct; i++) {
        const JoinKey *key = &join->index.keys[i];
        Node *build = node_replace(graph, key->build, &own_row, &row, 1);
        equal = node_and(graph, equal,
                         key->is_text ? node_test(graph, OP_TEXT_EQUAL, key->probe, build, NULL)
                                      : node_equal(graph, key->probe, build));
    }
    return equal;
}

static Node *match_by_chain(Join *join, Node **matched)
{
    Flow *flow = join->flow;
    Graph *graph = flow->pass.graph;
    const Step *step = join->step;
    bool keep_unmatched = !drops_unmatched(step);
    Node *match = node_defined(graph, !keep_unmatched, MAX(join->index.relation->positions, 2));
    Node *row = join_index_position(graph, &join->index, match);
    Node *equal = keys_equal(join, row);
    Bound condition = bind_condition(join, row);
    Action probe = {ACTION_PROBE,
                    first_candidate(join, 0),
                    node_address(graph, join->index.links),
                    node_and(graph, equal, condition.value),
                    node_and(graph, equal, condition.error),
                    match,
                    .first_only = join->index.unique || step->kind > STEP_LEFT,
                    .keep_unmatched = keep_unmatched};
    pass_add(&flow->pass, probe);
    flow->has_effects |= !node_is(probe.error, false);
    flow->multiplies |= !probe.first_only;
    *matched = node_less(graph, node_literal(graph, 0), match);
    return match;
}

static void finish(Join *join, Node *match, Node *matched)
{
    Flow *flow = join->flow;
    Binder *binder = flow->scope.binder;
    Graph *graph = &binder->graph;
    const Step *step = join->step;
    const Relation *relation = join->index.relation;
    if (drops_unmatched(step) || step->kind == STEP_ANTI) {
        flow_filter(flow, step->kind == STEP_ANTI ? node_not(graph, matched) : matched, UNKNOWN_SELECTIVITY);
        matched = node_literal(graph, step->kind != STEP_ANTI);
    }
    *join->input = (Input){step->kind <= STEP_LEFT ? relation : NULL,
                           join_index_position(graph, &join->index, match), matched};
    if (step->mark != NONE) {
        Node *position =
            node_select(graph, matched, node_add(graph, join->input->row, binder->yes), binder->no);
        pass_store(&flow->pass, flow_mark_address(flow, step->mark, relation, position), 0, 1, binder->yes);
        flow->has_effects = true;
    }
}

/* As when NOT IN looks for NULLs in a column that has none. */
static bool cannot_match(const Join *join)
{
    for (const JoinKey *key = join->index.keys; key < join->index.keys + join->index.key_count; key++)
        if (!key->is_text && (key->probe->max < key->build->min || key->build->max < key->probe->min))
            return node_is(join->index.error, false);
    return false;
}

void flow_join(Flow *flow, const Step *step, Input *input)
{
    Binder *binder = flow->scope.binder;
    Join join = {flow, step, input, .may_match = binder->yes};
    join.index = (JoinIndex){flow->run->yields[step->stage], .indexable = binder->yes, .error = binder->no,
                             .needs_rows = step->kind <= STEP_LEFT || step->condition != NONE};
    bind_keys(&join);

    Node *match = binder->no, *matched = binder->no;
    if (join.index.relation->most_rows > 0 && !cannot_match(&join)) {
        join_index_build(flow, &join.index);
        test_bitmaps(&join);
        if (!join.index.heads)
            matched = join.may_match;
        else if (join.index.direct && join.index.unique)
            match = match_directly(&join, &matched);
        else
            match = match_by_chain(&join, &matched);
    }
    finish(&join, match, matched);
}
