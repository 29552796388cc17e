/* Which rows of a sorted stage are in the current row's partition, among its peers, and in its frame. */
#ifndef STRATA_PG_PLANNER_LOWER_FRAME_ROWS_H
#define STRATA_PG_PLANNER_LOWER_FRAME_ROWS_H

#include "pg/planner/emit/neighbours.h"
#include "pg/planner/lower/scope.h"

typedef struct FrameRows {
    ProgramBuilder *builder;
    int exclusion; /* one of the FRAMEOPTION_EXCLUDE flags, or 0 */
    i32 row;
    RowRange partition;
    RowRange peers;
    RowRange frame; /* before anything is excluded */
} FrameRows;

/* `view` reads the stage's columns. */
FrameRows frame_rows(PipelineDraft *pipeline, View view, const WindowFrame *frame);

/* What the exclusion leaves, as up to PROGRAM_MAX_RANGES ranges. Returns how many. */
int frame_ranges(const FrameRows *rows, RowRange *ranges);

/* The position of the frame's row that has `skipped` before it, and of its last row; NULL if there
 * is none. */
i32 frame_position(const FrameRows *rows, i32 skipped);
i32 frame_last_position(const FrameRows *rows);

i32 emit_within_rows(ProgramBuilder *builder, i32 position, RowRange range);

#endif
