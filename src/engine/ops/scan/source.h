/* A pipeline's source, and the columns of its inputs. */
#ifndef STRATA_ENGINE_OPS_SCAN_SOURCE_H
#define STRATA_ENGINE_OPS_SCAN_SOURCE_H

#include "engine/ops/scan/binding.h"

/* Fetches a feed, or lists a table's segments. A pass that yields nothing gets an empty feed. `tile_limit` is
 * as in Pass. */
void source_open(PipelineBinding *binding, const Pipeline *pipeline, u64 tile_limit);

/* EXPR_COLUMN to EXPR_MARKED. */
SqlValue bind_input_leaf(PipelineBinding *binding, const ProgramExpr *leaf);

/* A byte for each position of `relation`, counted from 1. */
Node *pipeline_mark_address(PipelineBinding *binding, i64 index, const Relation *relation, Node *match);

#endif
