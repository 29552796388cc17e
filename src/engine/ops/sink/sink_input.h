/* Brings a stage's pipelines to one form, so that its sink is planned once. */
#ifndef STRATA_ENGINE_OPS_SINK_SINK_INPUT_H
#define STRATA_ENGINE_OPS_SINK_SINK_INPUT_H

#include "engine/ops/scan/binding.h"

/* One pipeline up to its sink. */
typedef struct SinkPipeline {
    Pass pass;
    Node **nodes; /* what it has for each of the placeholders */
} SinkPipeline;

/* What goes into a sink. With several pipelines, `columns` are made of placeholders that cover them all. */
typedef struct SinkInput {
    SinkPipeline *pipelines;
    u32 pipeline_count;
    SqlValue *columns;
    u32 width;
    Node **placeholders;
    u32 placeholder_count;
    double expected_rows;
    u64 scanned_rows;
    bool multiplies;                /* a join may yield more rows than were scanned */
    const Relation *ordered_source; /* set if its rows are some of this relation's, one for one */
    u64 enough_rows;                /* if not 0, any so many rows will do */
} SinkInput;

/*
 * Of pipelines whose steps and `outputs` are bound. Equal values get equal ids in the first `key_count`
 * columns.
 */
SinkInput sink_input_of_pipelines(PipelineBinding **bindings, const Span *outputs, u32 count, u32 key_count);

/* `columns` and `condition` are functions of the relation's rows. */
SinkInput sink_input_of_relation(Binder *binder, const Relation *relation, Node *condition, SqlValue *columns,
                                 u32 width);

/* The same input without the rows that fail `condition`, a function of its columns. */
SinkInput sink_input_where(const SinkInput *input, Node *condition);

/* A node over the input's columns, as one of its pipelines computes it. */
Node *sink_pipeline_node(const SinkInput *input, const SinkPipeline *pipeline, Node *node);

/* Does any pipeline give a Text for this column that must be kept? */
bool sink_column_is_transient(const SinkInput *input, const SqlValue *column);

#endif
