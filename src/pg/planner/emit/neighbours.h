/* Shorthands for the expressions that read other rows of the stage that a pipeline scans. */
#ifndef STRATA_PG_PLANNER_EMIT_NEIGHBOURS_H
#define STRATA_PG_PLANNER_EMIT_NEIGHBOURS_H

#include "pg/planner/emit/builder.h"

/* No stage that these read has so many rows, so a position can ride below a number that is multiplied
 * by it. */
#define POSITION_RADIX (INT64CONST(1) << 31)

typedef struct RowRange {
    i32 first;
    i32 end; /* the position past the last */
} RowRange;

/* A run is the rows that tie in the stage's first `keys` keys. */
i32 emit_run(ProgramBuilder *builder, i32 position, int keys);
i32 emit_run_start(ProgramBuilder *builder, i32 run, int keys);
RowRange emit_own_run(ProgramBuilder *builder, int keys);
/* From the stage's first row through the current one. */
RowRange emit_rows_so_far(ProgramBuilder *builder);

/* `value` and `key` must be computed from the stage's columns alone, and with no lookup. */
i32 emit_at(ProgramBuilder *builder, i32 value, i32 position);
i32 emit_search(ProgramBuilder *builder, i32 key, i32 sought, RowRange range, int flags);
i32 emit_over(ProgramBuilder *builder, AggregateKind kind, i32 value, const RowRange *ranges, int count);
/* The position of a row that has the least or greatest `score`, and of several the first or last. NULL if
 * none has one. */
i32 emit_best_position(ProgramBuilder *builder, AggregateKind kind, i32 score, bool prefers_last,
                       const RowRange *ranges, int count);

/* string_agg, and array_agg as a result_list(). Both are NULL for no values. */
i32 emit_joined(ProgramBuilder *builder, i32 text, i32 separator, bool separator_varies, RowRange range);
i32 emit_list(ProgramBuilder *builder, i32 value, i32 included, RowRange range);

#endif
