/* Reads a window's frame clause. */
#ifndef STRATA_PG_PLANNER_REWRITE_FRAMES_H
#define STRATA_PG_PLANNER_REWRITE_FRAMES_H

#include "pg/planner/tree/tree.h"

/*
 * Fills in all but the frame's numbers of keys, and returns NULL or why the engine cannot. It adds to
 * `conditions` what must hold of the offsets, for PostgreSQL to raise no error.
 */
const char *frame_of_window(PlannerInfo *root, const WindowClause *window, WindowFrame *frame,
                            List **conditions);

#endif
