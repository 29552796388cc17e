/*
 * What a function reads of other rows is a column of the sorted stage, and so is computed for every row. The
 * function itself is an expression over positions, in whichever pipeline asks for it.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"

#include "pg/planner/aggregate/aggregate.h"
#include "pg/planner/base/compat.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/base/references.h"
#include "pg/planner/lower/describe.h"
#include "pg/planner/lower/frame_rows.h"
#include "pg/planner/lower/ordered.h"
#include "pg/planner/lower/pipelines.h"
#include "pg/planner/lower/sort.h"
#include "pg/planner/lower/window.h"
#include "pg/planner/tree/params.h"

typedef struct CallLowering {
    PipelineDraft *pipeline;
    View view; /* of the current row */
    StageDraft *stage;
    const WindowCall *call;
    FrameRows rows;
} CallLowering;

static i32 own_argument(const CallLowering *state, int position)
{
    return pipeline_value(state->pipeline, state->view, list_nth(state->call->function->args, position));
}

static i32 stored(const CallLowering *state, Node *expr)
{
    return stage_read(state->pipeline->lowering, state->stage, 0, stage_column_of(state->stage, expr));
}

static i32 argument_at(const CallLowering *state, i32 position)
{
    return emit_at(state->rows.builder, stored(state, linitial(state->call->function->args)), position);
}

static i32 rows_before(const FrameRows *rows, i32 position)
{
    return emit_binary(rows->builder, EXPR_SUB, position, rows->partition.first);
}

static i32 float_quotient(ProgramBuilder *builder, i32 a, i32 b)
{
    return emit_binary(builder, EXPR_DIV, emit_convert(builder, a, TYPE_FLOAT8),
                       emit_convert(builder, b, TYPE_FLOAT8));
}

/* The partition's first row gives the number of buckets. The first buckets take the rows that are
 * left over. */
static i32 bucket(const CallLowering *state)
{
    const FrameRows *rows = &state->rows;
    ProgramBuilder *builder = rows->builder;
    i32 buckets = argument_at(state, rows->partition.first);
    i32 valid = emit_if(builder, emit_unary(builder, EXPR_IS_NULL, buckets),
                        emit_unary(builder, EXPR_IS_NULL, argument_at(state, rows->row)),
                        emit_with(builder, EXPR_GT, buckets, 0));
    i32 place = rows_before(rows, rows->row), count = rows_before(rows, rows->partition.end);
    i32 size = emit_binary(builder, EXPR_QUOTIENT, count, buckets),
        larger = emit_binary(builder, EXPR_MOD, count, buckets);
    i32 among_larger = emit_binary(builder, EXPR_QUOTIENT, place, emit_with(builder, EXPR_ADD, size, 1));
    i32 among_rest = emit_binary(builder, EXPR_QUOTIENT, emit_binary(builder, EXPR_SUB, place, larger), size);
    i32 number =
        emit_if(builder, emit_binary(builder, EXPR_LT, among_larger, larger), among_larger, among_rest);
    return emit_binary(builder, EXPR_REQUIRE, valid,
                       emit_fit(builder, emit_with(builder, EXPR_ADD, number, 1), 32));
}

/* lag and lead */
static i32 shifted(const CallLowering *state, ExprKind direction)
{
    const FrameRows *rows = &state->rows;
    ProgramBuilder *builder = rows->builder;
    int count = list_length(state->call->function->args);
    i32 offset = count > 1 ? own_argument(state, 1) : emit_integer(builder, 1);
    i32 position = emit_binary(builder, direction, rows->row, offset), value = argument_at(state, position);
    i32 otherwise = count > 2 ? own_argument(state, 2) : emit_null(builder, emitted_type(builder, value));
    value = emit_if(builder, emit_within_rows(builder, position, rows->partition), value, otherwise);
    return count > 2 ? emit_null_if(builder, emit_unary(builder, EXPR_IS_NULL, offset), value) : value;
}

static i32 nth_value(const CallLowering *state)
{
    ProgramBuilder *builder = state->rows.builder;
    i32 number = own_argument(state, 1);
    i32 value = argument_at(state, frame_position(&state->rows, emit_with(builder, EXPR_SUB, number, 1)));
    return emit_binary(builder, EXPR_REQUIRE, emit_with(builder, EXPR_GT, number, 0), value);
}

static i32 plain_value(const CallLowering *state)
{
    const FrameRows *rows = &state->rows;
    ProgramBuilder *builder = rows->builder;
    int peer_keys = state->call->frame.peer_keys;
    i32 count = rows_before(rows, rows->partition.end);
    switch (state->call->function->winfnoid) {
    case F_ROW_NUMBER:
        return emit_with(builder, EXPR_ADD, rows_before(rows, rows->row), 1);
    case F_RANK_:
        return emit_with(builder, EXPR_ADD, rows_before(rows, rows->peers.first), 1);
    case F_DENSE_RANK_:
        return emit_with(builder, EXPR_ADD,
                         emit_binary(builder, EXPR_SUB, emit_run(builder, rows->row, peer_keys),
                                     emit_run(builder, rows->partition.first, peer_keys)),
                         1);
    case F_PERCENT_RANK_:
        return float_quotient(
            builder, rows_before(rows, rows->peers.first),
            emit_greater(builder, emit_with(builder, EXPR_SUB, count, 1), emit_integer(builder, 1)));
    case F_CUME_DIST_:
        return float_quotient(builder, rows_before(rows, rows->peers.end), count);
    case F_NTILE:
        return bucket(state);
    case F_LAG_ANYELEMENT:
    case F_LAG_ANYELEMENT_INT4:
    case F_LAG_ANYCOMPATIBLE_INT4_ANYCOMPATIBLE:
        return shifted(state, EXPR_SUB);
    case F_FIRST_VALUE:
        return argument_at(state, frame_position(rows, emit_integer(builder, 0)));
    case F_LAST_VALUE:
        return argument_at(state, frame_last_position(rows));
    case F_NTH_VALUE:
        return nth_value(state);
    default:
        return shifted(state, EXPR_ADD);
    }
}

/* Of equal values, PostgreSQL's min and max keep the last, but for type char the first. */
static i32 extreme_by_rank(const CallLowering *state, const Aggref *aggref, const RowRange *ranges, int count)
{
    ProgramBuilder *builder = state->rows.builder;
    i32 value = stored_operand(state->stage, aggref, linitial(state->call->function->args));
    i32 rank =
        emit_null_if(builder, emit_unary(builder, EXPR_IS_NULL, value), stored(state, state->call->rank));
    return emit_at(builder, value,
                   emit_best_position(builder, aggregate_extreme_kind(aggref), rank,
                                      exprType((Node *)aggref) != BPCHAROID, ranges, count));
}

typedef i32 PartsUse(ProgramBuilder *builder, const AggregateSplit *split, const i32 *parts);

static i32 aggregate_value(const CallLowering *state, PartsUse *use)
{
    Lowering *lowering = state->pipeline->lowering;
    Aggref *aggref = aggregate_of_window(state->call->function);
    RowRange ranges[PROGRAM_MAX_RANGES];
    int count = frame_ranges(&state->rows, ranges);
    if (state->call->rank)
        return extreme_by_rank(state, aggref, ranges, count);
    if (aggregate_is_ordered(aggref))
        return stored_list(state->stage, aggref, ranges[0]);

    AggregateSplit split;
    i32 parts[AGGREGATE_MAX_PARTS] = {0}, argument = stored_operand(state->stage, aggref, NULL);
    if (argument == NONE || !aggregate_split(lowering->builder, aggref, argument, &split))
        return NONE;
    for (int i = 0; i < split.count; i++)
        parts[i] = emit_over(lowering->builder, split.parts[i].kind, split.parts[i].argument, ranges, count);
    return use(lowering->builder, &split, parts);
}

static CallLowering call_lowering(const Scope *scope, PipelineDraft *pipeline, const WindowCall *call)
{
    return (CallLowering){pipeline, scope->inner, scope->stage, call,
                          frame_rows(pipeline, scope->inner, &call->frame)};
}

static void check_sum(const Scope *scope, PipelineDraft *pipeline, const WindowCall *call)
{
    if (!call->function->winagg || !aggregate_may_overflow(aggregate_of_window(call->function)))
        return;
    CallLowering state = call_lowering(scope, pipeline, call);
    pipeline_add_check(pipeline, aggregate_value(&state, aggregate_fits), "no error");
}

static i32 resolve_call(const Scope *scope, PipelineDraft *pipeline, const PlannerInfo *root, Node *node)
{
    ListCell *cell;
    foreach (cell, IsA(node, WindowFunc) ? scope->tree->window.calls : NIL) {
        const WindowCall *call = lfirst(cell);
        if (!equal(node, call->function))
            continue;
        CallLowering state = call_lowering(scope, pipeline, call);
        return call->function->winagg ? aggregate_value(&state, aggregate_finish) : plain_value(&state);
    }
    return NOT_A_LEAF;
}

static List *lower_requirement(Lowering *lowering, const Tree *requirement)
{
    List *pipelines = requirement ? lower_tree(lowering, requirement) : NIL;
    ListCell *cell;
    foreach (cell, pipelines)
        ((PipelineDraft *)lfirst(cell))->marks_only = true;
    return pipelines;
}

List *lower_window(Lowering *lowering, const Tree *tree)
{
    const TreeWindow *window = &tree->window;
    List *input = lower_tree(lowering, tree->input);
    StageDraft *stage = stage_create(
        STAGE_ROWS, list_concat(input, lower_requirement(lowering, window->requirement)), tree->input->rows);
    Ordering ordering = window->ordering;
    if (bms_overlap(expr_params(tree->root, ordering.count), lowering->unbound_params))
        ordering.count = NULL;
    stage_order(lowering, stage, &ordering, tree->root);
    if (window->is_stable)
        stage_keep_input_order(stage);
    lowering->is_exact = true;

    PipelineDraft *pipeline = lower_stage_scan(lowering, stage, tree->input);
    ((Scope *)linitial(pipeline->view.scopes))->names =
        (List *)without_grouping_marks(tree->root, (Node *)ordering.exprs);
    Scope *calls =
        scope_create((Scope){.resolve = resolve_call, .stage = stage, .inner = pipeline->view, .tree = tree});
    pipeline->view.scopes = lcons(calls, list_copy(pipeline->view.scopes));
    ListCell *cell;
    foreach (cell, window->calls)
        pipeline->window_names = list_concat(
            pipeline->window_names, column_names(tree->root, (Node *)((WindowCall *)lfirst(cell))->function));
    foreach (cell, window->calls)
        check_sum(calls, pipeline, lfirst(cell));
    return list_make1(pipeline);
}
