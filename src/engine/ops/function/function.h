/* Expressions that are worked out once for each value of a domain. Each of these may wait, as
 * bind_expr says. */
#ifndef STRATA_ENGINE_OPS_FUNCTION_FUNCTION_H
#define STRATA_ENGINE_OPS_FUNCTION_FUNCTION_H

#include "engine/ops/scan/binding.h"

SqlValue bind_build(PipelineBinding *binding, const ProgramExpr *expr);
SqlValue bind_lookup(PipelineBinding *binding, const ProgramExpr *expr);
SqlValue bind_collated(PipelineBinding *binding, const ProgramExpr *expr);

/* For BindScope. A string that comes of a table gets a dictionary, so that it groups and joins by id. */
SqlValue tabulate_value(BindScope *scope, SqlValue sql);

#endif
