/* Runs a statement that was made of nodes. */
#ifndef STRATA_PG_LOAD_TARGET_UTILITY_H
#define STRATA_PG_LOAD_TARGET_UTILITY_H

#include "nodes/nodes.h"

/* With the checks, hooks and event triggers that it would have from a function. Its work is then visible. */
void utility_run(Node *statement);

#endif
