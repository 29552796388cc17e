/* The sinks that store rows. Each result has its count and its memory once the binder's job has run. */
#ifndef STRATA_ENGINE_OPS_SINK_ROWS_H
#define STRATA_ENGINE_OPS_SINK_ROWS_H

#include "engine/ops/sink/sink_input.h"

/* In any order. `estimated_rows` is 0 if the planner has no guess. */
StoredRows *rows_describe(Binder *binder, const SinkInput *input, double estimated_rows, BufferKind kind);

/* In the order of their scans. The pipelines run twice: to count what each tile yields, and to store it. */
StoredRows *rows_describe_in_order(Binder *binder, const SinkInput *input);

/* Each at its own position, below `*count`, with its errors, for this stage only. The caller sets their
 * count. */
StoredRows *rows_describe_at(Binder *binder, Pass pass, SqlValue *columns, u32 width, Node *position,
                             const u64 *count);

#endif
