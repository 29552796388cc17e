/* What the engine's operators cost, in PostgreSQL's units. */
#ifndef STRATA_PG_PLANNER_TREE_COST_H
#define STRATA_PG_PLANNER_TREE_COST_H

#include "pg/planner/tree/tree.h"

/* Each is the node's own cost, without that of its inputs. */
Cost cost_of_scan(double rows);
Cost cost_of_feed(const Path *path);
Cost cost_of_filter(int clauses, double input_rows, double rows);
Cost cost_of_join(const Tree *outer, const TreeJoin *join);
bool join_tries_all_pairs(PlannerInfo *root, const TreeJoin *join);
Cost cost_of_group(const Tree *input, const TreeGroup *group, double groups);
Cost cost_of_ordering(const Tree *input, const Ordering *ordering, double kept_rows);
Cost cost_of_binding(const Tree *outer, List *values,
                     double rows); /* to collect its rows, and join them again */
Cost cost_of_calls(int calls, double rows);

/* Of one evaluation of the functions in it that are not built in; and of a lookup that makes so many. */
Cost cost_of_foreign_calls(Node *expr);
Cost cost_of_lookup(Cost each, double values);

/* For each pair of rows that comes to a join's conditions. A lookup collects them all, even if one match will
 * do. */
Cost cost_of_pair_lookups(PlannerInfo *root, List *conditions);

/*
 * The cost of a tree and of more work on its rows, on the terms that PostgreSQL gives its own paths: shared
 * by as many threads as they may have processes, and for no more rows than it expects.
 */
Cost cost_beside_paths(const Tree *tree, Cost further_work);

/* Handing a program to the engine, and turning its result into tuples. */
Cost cost_of_request(void);
Cost cost_of_result(const Tree *tree, double rows, int columns);

/* Of reading single values in the backend, from anywhere among so many compressed bytes. */
Cost cost_of_fetching(double values, double bytes);

/* Of a native function over so many strings or documents. */
Cost cost_of_reading_bytes(double values);

/* The time that the model takes a cost to stand for. */
double seconds_of_cost(Cost cost);

#endif
