#include "engine/ops/join/join.h"

#include "engine/bind/unify.h"
#include "engine/ops/join/join_index.h"
#include "engine/ops/join/join_range.h"
#include "engine/ops/scan/source.h"

typedef enum JoinPhase {
    JOIN_OPENED,
    JOIN_INDEXED,
    JOIN_PAIRED, /* only its condition is left */
} JoinPhase;

struct Join {
    PipelineBinding *binding;
    Step step;
    Input *input;
    JoinPhase phase;
    bool only_marks;
    JoinIndex index;
    JoinRange range;
    Places places;   /* that a sorted index leaves to try */
    Node *may_match; /* of the probing row */
    Node *match;
    Pairing pairing;
};

static void add_key(Join *join, Node *probe, Node *build, bool is_text)
{
    PUSH(join->binding->binder->query, join->index.keys, join->index.key_count,
         (IndexKey){probe, build, is_text});
}

static void bind_key(Join *join, SqlValue probe, SqlValue build)
{
    Binder *binder = join->binding->binder;
    Graph *graph = &binder->graph;
    SqlValue both[] = {probe, build};
    sql_unify_as_keys(binder, both, 2);
    pipeline_check(join->binding, both[0].error);
    join->index.error = node_or(graph, join->index.error, both[1].error);

    Node *keys[] = {sql_key(binder, &both[0]), sql_key(binder, &both[1])};
    if (join->step.nulls_match && !node_is(probe.null, false) && !node_is(build.null, false)) {
        Node *filler = sql_is_text(both) ? empty_text_node(graph) : node_constant(graph, keys[1]->min);
        for (int i = 0; i < 2; i++)
            keys[i] = node_select(graph, both[i].null, filler, keys[i]);
        add_key(join, probe.null, build.null, false);
    } else {
        join->may_match = node_and_not(graph, join->may_match, probe.null);
        join->index.indexable = node_and_not(graph, join->index.indexable, build.null);
    }
    add_key(join, keys[0], keys[1], sql_is_text(both));
}

static void bind_keys(Join *join)
{
    PipelineBinding *binding = join->binding;
    const i32 *lists = binding->binder->query->program->lists;
    const Step *step = &join->step;
    for (i32 i = 0; i < step->keys.count; i++)
        bind_key(join, bind_expr(&binding->scope, lists[step->keys.first + i]),
                 join->index.relation->columns[lists[step->stage_keys.first + i]]);
    if (step->keys.count == 0)
        add_key(join, binding->binder->no, binding->binder->no, false);
}

static bool drops_unmatched(const Step *step)
{
    return step->kind == STEP_INNER || step->kind == STEP_SEMI;
}

/* Bitmaps reject most rows early: in the scan itself, if the join would drop them anyway. */
static void test_bitmaps(Join *join)
{
    PipelineBinding *binding = join->binding;
    Graph *graph = binding->pass.graph;
    if (drops_unmatched(&join->step)) {
        pipeline_filter(binding, join->may_match, 1);
        join->may_match = binding->binder->yes;
    }
    for (const IndexKey *key = join->index.keys; key < join->index.keys + join->index.key_count; key++) {
        if (!key->bitmap)
            continue;
        Node *present =
            node_bitmap_has(graph, node_address(graph, key->bitmap), key->probe, key->first, key->size);
        if (!drops_unmatched(&join->step)) {
            join->may_match = node_and(graph, join->may_match, present);
            continue;
        }
        double span = (double)(key->probe->max - key->probe->min + 1);
        double selectivity = join_index_distinct(&join->index, key) / span;
        if (key->summary)
            pipeline_add_scan_filter(binding,
                                     (ScanFilter){SCAN_SUMMARY, key->probe->column, summary_first(key),
                                                  .bitmap = key->summary, .size = summary_size(key),
                                                  .shift = key->summary_shift, .selectivity = selectivity});
        pipeline_filter(binding, present, selectivity);
        if (join->step.kind == STEP_INNER) /* a row goes on with each of its key's rows */
            binding->expected_rows *=
                (double)MIN(join->index.relation->most_rows, key->size) / span / selectivity;
    }
}

static Node *first_candidate(const Join *join, i64 least)
{
    Graph *graph = join->binding->pass.graph;
    return node_ranged(graph, OP_ELEMENT_IF, node_address(graph, join->index.heads),
                       join_index_slot(graph, &join->index, true), join->may_match, least,
                       MAX(join->index.relation->positions, 2));
}

static Node *keys_equal(const Join *join, Node *row)
{
    Graph *graph = join->binding->pass.graph;
    Node *own_row = node_row(graph), *equal = node_literal(graph, true);
    for (u32 i = 0; i < join->index.key_count && !join->index.direct; i++) {
        const IndexKey *key = &join->index.keys[i];
        Node *build = node_replace(graph, key->build, &own_row, &row, 1);
        equal = node_and(graph, equal,
                         key->is_text ? node_test(graph, OP_TEXT_EQUAL, key->probe, build, NULL)
                                      : node_equal(graph, key->probe, build));
    }
    return equal;
}

/* With one candidate at most there is no loop, and nothing is read until something needs it. */
static void pair_directly(Join *join)
{
    join->match = first_candidate(join, drops_unmatched(&join->step));
    join->pairing.row = join_index_position(join->binding->pass.graph, &join->index, join->match);
    join->pairing.action = (Action){ACTION_FILTER, join->may_match};
}

static void pair_by_chain(Join *join)
{
    Graph *graph = join->binding->pass.graph;
    join->match = node_defined(graph, drops_unmatched(&join->step), MAX(join->index.relation->positions, 2));
    join->pairing.row = join_index_position(graph, &join->index, join->match);
    join->pairing.action = (Action){ACTION_PROBE,
                                    first_candidate(join, 0),
                                    node_address(graph, join->index.links),
                                    keys_equal(join, join->pairing.row),
                                    join->binding->binder->no,
                                    join->match};
}

static Node *row_among(const Join *join, Places places, Node *match)
{
    Graph *graph = join->binding->pass.graph;
    return join_index_position(graph, &join->index,
                               node_least(graph, node_add(graph, places.first, match),
                                          node_constant(graph, join->index.relation->positions)));
}

static void pair_by_search(Join *join)
{
    Graph *graph = join->binding->pass.graph;
    join->places = join_range_search(graph, &join->index, join->range, join->may_match);
    join->match = node_defined(graph, drops_unmatched(&join->step), join->index.relation->positions);
    join->pairing.row = row_among(join, join->places, join->match);
    join->pairing.action = (Action){ACTION_PROBE,
                                    join->places.count,
                                    NULL,
                                    keys_equal(join, join->pairing.row),
                                    join->binding->binder->no,
                                    join->match};
}

/* Adds a probe like this one that stops at its first match, and returns that. */
static Node *probe_first(Join *join, Action probe)
{
    Graph *graph = join->binding->pass.graph;
    probe.result = node_defined(graph, join->match->min, join->match->max);
    probe.condition = node_replace(graph, probe.condition, &join->match, &probe.result, 1);
    probe.error = node_replace(graph, probe.error, &join->match, &probe.result, 1);
    probe.first_only = true;
    pass_add(&join->binding->pass, probe);
    return probe.result;
}

/* An as-of join. Places are tried from the last, so the first match is an extreme one, and only its ties are
 * left. */
static void keep_extremes(Join *join, Action *probe)
{
    Graph *graph = join->binding->pass.graph;
    Places ties = join_range_ties(graph, &join->index, join->places, probe_first(join, *probe));
    Node *row = row_among(join, ties, join->match);
    probe->value = ties.count;
    probe->condition = node_replace(graph, probe->condition, &join->pairing.row, &row, 1);
    probe->error = node_replace(graph, probe->error, &join->pairing.row, &row, 1);
    join->pairing.row = row;
}

/* Of all the rows that bring a key, one is enough to mark its matches. */
static void keep_first_of_key(Join *join, const Action *probe)
{
    Binder *binder = join->binding->binder;
    Graph *graph = &binder->graph;
    Buffer *taken = job_zeros(&binder->job, join->index.relation->positions * sizeof(i32), binder->job.stage);
    Node *position = join_index_position(graph, &join->index, probe_first(join, *probe)),
         *was_taken = node_defined(graph, 0, 1);
    pass_add(&join->binding->pass,
             (Action){ACTION_EXCHANGE, binder->yes,
                      node_element_address(graph, node_address(graph, taken), position, sizeof(i32)),
                      .result = was_taken});
    pass_filter(&join->binding->pass, node_not(graph, was_taken));
}

/* The join's condition, for a pair of rows. It may have to wait. */
static SqlValue bind_condition(Join *join)
{
    BindScope *scope = &join->binding->scope;
    *join->input = (Input){join->index.relation, join->pairing.row, scope->binder->yes};
    if (join->step.condition == NONE)
        return sql_plain(scope->binder, TYPE_BOOL, scope->binder->yes);
    scope->reach.pairing = &join->pairing;
    SqlValue condition = bind_expr(scope, join->step.condition);
    scope->reach.pairing = NULL;
    if (!scope->binder->job.awaited)
        scope_forget(scope);
    return condition;
}

/* Returns whether a row has matched. */
static Node *test_pairs(Join *join, const SqlValue *condition)
{
    PipelineBinding *binding = join->binding;
    Graph *graph = binding->pass.graph;
    Action probe = join->pairing.action;
    if (probe.kind == ACTION_FILTER) {
        pipeline_check(binding, node_and(graph, join->may_match, condition->error));
        return node_and(graph, join->may_match, condition->value);
    }
    probe.error = node_and(graph, probe.condition, condition->error);
    probe.condition = node_and(graph, probe.condition, condition->value);
    if (node_is(probe.condition, false) && node_is(probe.error, false)) /* no pair is worth a try */
        probe.value = binding->binder->no;
    probe.first_only = join->index.unique || join->step.kind > STEP_LEFT;
    probe.keep_unmatched = !drops_unmatched(&join->step);
    if (join->step.kind == STEP_INNER && join->index.order && join->range.ends_at_extreme)
        keep_extremes(join, &probe);
    else if (join->step.kind == STEP_INNER && join->only_marks && join->step.condition == NONE &&
             !probe.first_only)
        keep_first_of_key(join, &probe);
    pass_add(&binding->pass, probe);
    binding->has_effects |= !node_is(probe.error, false);
    binding->multiplies |= !probe.first_only;
    return node_less(graph, node_literal(graph, 0), join->match);
}

static void finish(Join *join, Node *matched)
{
    PipelineBinding *binding = join->binding;
    Binder *binder = binding->binder;
    Graph *graph = &binder->graph;
    const Step *step = &join->step;
    const Relation *relation = join->index.relation;
    if (drops_unmatched(step) || step->kind == STEP_ANTI) {
        pipeline_filter(binding, step->kind == STEP_ANTI ? node_not(graph, matched) : matched,
                        UNKNOWN_SELECTIVITY);
        matched = node_literal(graph, step->kind != STEP_ANTI);
    }
    *join->input = (Input){step->kind <= STEP_LEFT ? relation : NULL, join->pairing.row, matched};
    if (step->mark != NONE) {
        Node *position =
            node_select(graph, matched, node_add(graph, join->input->row, binder->yes), binder->no);
        pass_store(&binding->pass, pipeline_mark_address(binding, step->mark, relation, position), 0, 1,
                   binder->yes);
        binding->has_effects = true;
    }
}

/* As when NOT IN looks for NULLs in a column that has none. */
static bool cannot_match(const Join *join)
{
    for (const IndexKey *key = join->index.keys; key < join->index.keys + join->index.key_count; key++)
        if (!key->is_text && (key->probe->max < key->build->min || key->build->max < key->probe->min))
            return node_is(join->index.error, false);
    return false;
}

Join *join_open(PipelineBinding *binding, const Step *step, const Relation *relation, Input *input,
                bool only_marks)
{
    Binder *binder = binding->binder;
    Join *join = NEW(binder->query, Join, 1);
    *join = (Join){binding,
                   *step,
                   input,
                   .may_match = binder->yes,
                   .match = binder->no,
                   .pairing = {(i32)(input - binding->inputs), relation, .row = binder->no},
                   .only_marks = only_marks};
    join->index = (JoinIndex){relation, .indexable = binder->yes, .error = binder->no,
                              .needs_rows = step->kind <= STEP_LEFT || step->condition != NONE};
    return join;
}

static void describe_index(Join *join)
{
    PipelineBinding *binding = join->binding;
    Span keys = join->step.keys;
    if (!bind_ahead(&binding->scope, binding->binder->query->program->lists + keys.first, keys.count))
        return;
    bind_keys(join);
    if (join->index.relation->most_rows > 0 && !cannot_match(join)) {
        join->range = join_range_plan(binding, &join->step, join->input, &join->index, &join->may_match);
        join_index_describe(binding, &join->index);
    } else {
        join->may_match = binding->binder->no;
    }
    join->phase = JOIN_INDEXED;
}

static void pair_rows(Join *join)
{
    join->phase = JOIN_PAIRED;
    if (join->index.phase == INDEX_NONE)
        return;
    test_bitmaps(join);
    if (join->index.order)
        pair_by_search(join);
    else if (join->index.direct && join->index.unique)
        pair_directly(join);
    else if (join->index.heads)
        pair_by_chain(join);
}

bool join_bind(Join *join)
{
    const Job *job = &join->binding->binder->job;
    if (join->phase == JOIN_OPENED)
        describe_index(join);
    if (job->awaited || !join_index_complete(join->binding, &join->index))
        return false;
    if (join->phase == JOIN_INDEXED)
        pair_rows(join);
    if (!join->index.heads) {
        finish(join, join->may_match);
        return true;
    }
    SqlValue condition = bind_condition(join);
    if (!job->awaited)
        finish(join, test_pairs(join, &condition));
    return !job->awaited;
}
