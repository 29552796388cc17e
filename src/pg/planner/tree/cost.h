/* What the engine's operators cost, in PostgreSQL's units. */
#ifndef STRATA_PLANNER_COST_H
#define STRATA_PLANNER_COST_H

#include "pg/planner/rewrite/ordering.h"

/* Each is the node's own cost, without that of its inputs. */
Cost cost_of_scan(double rows);
Cost cost_of_feed(const Path *path);
Cost cost_of_filter(int clauses, double input_rows, double rows);
Cost cost_of_join(const Tree *outer, const TreeJoin *join);
Cost cost_of_group(const Tree *input, const TreeGroup *group, double groups);
Cost cost_of_ordering(const Tree *input, const Ordering *ordering);

/* Handing a program to the engine, and turning its result into tuples. */
Cost cost_of_request(void);
Cost cost_of_result(const Tree *tree, double rows, int columns);

#endif
