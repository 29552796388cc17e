#include "postgres.h"

#include "pg/planner/lower/frame_rows.h"

typedef struct FrameEnd {
    int unbounded;
    int current;
    int precedes;
} FrameEnd;

static const FrameEnd frame_ends[] = {
    {FRAMEOPTION_START_UNBOUNDED_PRECEDING, FRAMEOPTION_START_CURRENT_ROW,
     FRAMEOPTION_START_OFFSET_PRECEDING},
    {FRAMEOPTION_END_UNBOUNDED_FOLLOWING, FRAMEOPTION_END_CURRENT_ROW, FRAMEOPTION_END_OFFSET_PRECEDING},
};

static i32 end_of(RowRange range, int end)
{
    return end ? range.end : range.first;
}

/* NULL keys are peers of each other, and in range of nothing else. */
static i32 range_position(PipelineDraft *pipeline, View view, const WindowFrame *frame, const FrameRows *rows,
                          int end)
{
    ProgramBuilder *builder = rows->builder;
    i32 key = pipeline_value(pipeline, view, frame->key);
    i32 count = emit_over(builder, AGGREGATE_COUNT, key, &rows->partition, 1);
    RowRange keyed = rows->partition;
    if (frame->nulls_first)
        keyed.first = emit_binary(builder, EXPR_SUB, keyed.end, count);
    else
        keyed.end = emit_binary(builder, EXPR_ADD, keyed.first, count);
    int flags = (frame->descending ? SEARCH_DESCENDING : 0) | (end ? SEARCH_PAST_EQUALS : 0);
    i32 found = emit_search(builder, key, pipeline_value(pipeline, view, frame->offsets[end]), keyed, flags);
    found = emit_if(builder, emit_unary(builder, EXPR_IS_NULL, key), end_of(rows->peers, end), found);
    /* PostgreSQL never moves an end back. */
    RowRange so_far = emit_rows_so_far(builder);
    return frame->offsets_may_recede ? emit_over(builder, AGGREGATE_MAX, found, &so_far, 1) : found;
}

static i32 end_position(PipelineDraft *pipeline, View view, const WindowFrame *frame, const FrameRows *rows,
                        int end)
{
    ProgramBuilder *builder = rows->builder;
    int options = frame->options;
    if (options & frame_ends[end].unbounded)
        return end_of(rows->partition, end);
    if (options & frame_ends[end].current)
        return options & FRAMEOPTION_ROWS ? emit_with(builder, EXPR_ADD, rows->row, end)
                                          : end_of(rows->peers, end);
    if (options & FRAMEOPTION_RANGE)
        return range_position(pipeline, view, frame, rows, end);

    bool precedes = options & frame_ends[end].precedes;
    i32 own = options & FRAMEOPTION_ROWS ? rows->row : emit_run(builder, rows->row, frame->peer_keys);
    i32 position =
        emit_binary(builder, precedes ? EXPR_SUB : EXPR_ADD, emit_with(builder, EXPR_ADD, own, end),
                    pipeline_value(pipeline, view, frame->offsets[end]));
    if (options & FRAMEOPTION_GROUPS)
        position = emit_run_start(builder, position, frame->peer_keys);
    return precedes ? emit_greater(builder, position, rows->partition.first)
                    : emit_lesser(builder, position, rows->partition.end);
}

FrameRows frame_rows(PipelineDraft *pipeline, View view, const WindowFrame *frame)
{
    ProgramBuilder *builder = pipeline->lowering->builder;
    FrameRows rows = {builder, frame->options & FRAMEOPTION_EXCLUSION, emit_row(builder, 0),
                      emit_own_run(builder, frame->partition_keys), emit_own_run(builder, frame->peer_keys)};
    rows.frame = frame->options ? (RowRange){end_position(pipeline, view, frame, &rows, 0),
                                             end_position(pipeline, view, frame, &rows, 1)}
                                : rows.partition;
    return rows;
}

static RowRange own_row(const FrameRows *rows)
{
    return (RowRange){rows->row, emit_with(rows->builder, EXPR_ADD, rows->row, 1)};
}

static RowRange excluded_rows(const FrameRows *rows)
{
    return rows->exclusion == FRAMEOPTION_EXCLUDE_CURRENT_ROW ? own_row(rows) : rows->peers;
}

static RowRange within_frame(const FrameRows *rows, RowRange range)
{
    return (RowRange){emit_greater(rows->builder, range.first, rows->frame.first),
                      emit_lesser(rows->builder, range.end, rows->frame.end)};
}

int frame_ranges(const FrameRows *rows, RowRange *ranges)
{
    ranges[0] = rows->frame;
    if (rows->exclusion == 0)
        return 1;
    RowRange excluded = excluded_rows(rows);
    int count = 0;
    ranges[count++].end = emit_lesser(rows->builder, excluded.first, rows->frame.end);
    if (rows->exclusion == FRAMEOPTION_EXCLUDE_TIES)
        ranges[count++] = within_frame(rows, own_row(rows));
    ranges[count++] =
        (RowRange){emit_greater(rows->builder, excluded.end, rows->frame.first), rows->frame.end};
    return count;
}

i32 emit_within_rows(ProgramBuilder *builder, i32 position, RowRange range)
{
    return emit_binary(builder, EXPR_AND, emit_binary(builder, EXPR_GE, position, range.first),
                       emit_binary(builder, EXPR_LT, position, range.end));
}

static i32 if_in_frame(const FrameRows *rows, i32 position)
{
    return emit_if(rows->builder, emit_within_rows(rows->builder, position, rows->frame), position,
                   emit_null(rows->builder, TYPE_EXACT));
}

/* Under EXCLUDE TIES, PostgreSQL counts the current row in place of its peers, even if it is outside the
 * frame. */
i32 frame_position(const FrameRows *rows, i32 skipped)
{
    ProgramBuilder *builder = rows->builder;
    i32 position = emit_binary(builder, EXPR_ADD, rows->frame.first, skipped);
    if (rows->exclusion == 0)
        return if_in_frame(rows, position);
    RowRange excluded = excluded_rows(rows);
    i32 overlap = emit_greater(builder, excluded.first, rows->frame.first);
    i32 reaches = emit_binary(builder, EXPR_AND, emit_binary(builder, EXPR_GE, position, excluded.first),
                              emit_binary(builder, EXPR_GT, excluded.end, rows->frame.first));
    i32 beyond =
        emit_binary(builder, EXPR_ADD, position, emit_binary(builder, EXPR_SUB, excluded.end, overlap));
    if (rows->exclusion == FRAMEOPTION_EXCLUDE_TIES)
        beyond = emit_if(builder, emit_binary(builder, EXPR_EQ, position, overlap), rows->row,
                         emit_with(builder, EXPR_SUB, beyond, 1));
    return if_in_frame(rows, emit_if(builder, reaches, beyond, position));
}

i32 frame_last_position(const FrameRows *rows)
{
    ProgramBuilder *builder = rows->builder;
    i32 position = emit_with(builder, EXPR_SUB, rows->frame.end, 1);
    if (rows->exclusion == 0)
        return if_in_frame(rows, position);
    RowRange excluded = excluded_rows(rows);
    i32 instead = rows->exclusion == FRAMEOPTION_EXCLUDE_TIES
                      ? rows->row
                      : emit_with(builder, EXPR_SUB, excluded.first, 1);
    return if_in_frame(rows,
                       emit_if(builder, emit_within_rows(builder, position, excluded), instead, position));
}
