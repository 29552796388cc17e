/* Finds the conditions that a scan can test on packed codes, and moves them there. */
#ifndef STRATA_ENGINE_OPS_SCAN_SCAN_FILTERS_H
#define STRATA_ENGINE_OPS_SCAN_SCAN_FILTERS_H

#include "engine/ops/scan/binding.h"

/* Drops rows unless `condition`: in the scan if it can. `selectivity` is used where no better is known. */
void pipeline_filter(PipelineBinding *binding, Node *condition, double selectivity);

/* The scanned column that `node` is, if a filter on it may still move to the scan. */
ScanColumn *pipeline_scanned_column(const PipelineBinding *binding, const Node *node);

void pipeline_add_scan_filter(PipelineBinding *binding, ScanFilter filter);

#endif
