#include "postgres.h"

#include "pg/planner/emit/neighbours.h"

i32 emit_run(ProgramBuilder *builder, i32 position, int keys)
{
    return emit(builder, EXPR_RUN, TYPE_EXACT, &position, 1, keys);
}

i32 emit_run_start(ProgramBuilder *builder, i32 run, int keys)
{
    return emit(builder, EXPR_RUN_START, TYPE_EXACT, &run, 1, keys);
}

RowRange emit_own_run(ProgramBuilder *builder, int keys)
{
    i32 run = emit_run(builder, emit_row(builder, 0), keys);
    return (RowRange){emit_run_start(builder, run, keys),
                      emit_run_start(builder, emit_with(builder, EXPR_ADD, run, 1), keys)};
}

RowRange emit_rows_so_far(ProgramBuilder *builder)
{
    return (RowRange){emit_integer(builder, 0), emit_with(builder, EXPR_ADD, emit_row(builder, 0), 1)};
}

i32 emit_at(ProgramBuilder *builder, i32 value, i32 position)
{
    return emit_binary(builder, EXPR_AT, value, position);
}

i32 emit_search(ProgramBuilder *builder, i32 key, i32 sought, RowRange range, int flags)
{
    return emit(builder, EXPR_SEARCH, TYPE_EXACT, (i32[]){key, sought, range.first, range.end}, 4, flags);
}

i32 emit_over(ProgramBuilder *builder, AggregateKind kind, i32 value, const RowRange *ranges, int count)
{
    Assert(count <= PROGRAM_MAX_RANGES);
    i32 operands[1 + 2 * PROGRAM_MAX_RANGES] = {value};
    for (int i = 0; i < count; i++) {
        operands[1 + 2 * i] = ranges[i].first;
        operands[2 + 2 * i] = ranges[i].end;
    }
    return emit(builder, EXPR_OVER, kind == AGGREGATE_COUNT ? TYPE_EXACT : emitted_type(builder, value),
                operands, 1 + 2 * count, kind);
}

i32 emit_best_position(ProgramBuilder *builder, AggregateKind kind, i32 score, bool prefers_last,
                       const RowRange *ranges, int count)
{
    i32 last = emit_integer(builder, POSITION_RADIX - 1), row = emit_row(builder, 0);
    i32 scaled =
        emit_with(builder, EXPR_MUL, score, kind == AGGREGATE_MIN ? POSITION_RADIX : -POSITION_RADIX);
    i32 place = prefers_last ? emit_binary(builder, EXPR_SUB, last, row) : row;
    i32 best =
        emit_over(builder, AGGREGATE_MIN, emit_binary(builder, EXPR_ADD, scaled, place), ranges, count);
    place = emit_binary(builder, EXPR_BIT_AND, best, last);
    return prefers_last ? emit_binary(builder, EXPR_SUB, last, place) : place;
}

static i32 unless_empty(ProgramBuilder *builder, i32 counted, RowRange range, i32 result)
{
    return emit_null_if(
        builder, emit_with(builder, EXPR_EQ, emit_over(builder, AGGREGATE_COUNT, counted, &range, 1), 0),
        result);
}

/* The first value's separator is cut off. */
i32 emit_joined(ProgramBuilder *builder, i32 text, i32 separator, bool separator_varies, RowRange range)
{
    i32 joined =
        emit(builder, EXPR_JOINED, TYPE_BYTES, (i32[]){text, separator, range.first, range.end}, 4, 0);
    if (separator_varies) {
        i32 position = emit_null_if(builder, emit_unary(builder, EXPR_IS_NULL, text), emit_row(builder, 0));
        separator = emit_at(builder, separator, emit_over(builder, AGGREGATE_MIN, position, &range, 1));
    }
    i32 skipped = emit_coalesce(builder, emit(builder, EXPR_LENGTH, TYPE_EXACT, &separator, 1, false),
                                emit_integer(builder, 0));
    i32 operands[] = {joined, emit_with(builder, EXPR_ADD, skipped, 1)};
    return unless_empty(builder, text, range, emit(builder, EXPR_SUBSTRING, TYPE_BYTES, operands, 2, false));
}

i32 emit_list(ProgramBuilder *builder, i32 value, i32 included, RowRange range)
{
    i32 counted = emit_if(builder, included, emit_integer(builder, 1), emit_null(builder, TYPE_EXACT));
    return unless_empty(
        builder, counted, range,
        emit(builder, EXPR_LIST, TYPE_BYTES, (i32[]){value, included, range.first, range.end}, 4, 0));
}
