/* Decides whether a statement's rows can be marked as changed ahead of their turn, unnoticed. */
#ifndef STRATA_PG_EXECUTOR_NODES_CHANGE_RULES_H
#define STRATA_PG_EXECUTOR_NODES_CHANGE_RULES_H

#include "nodes/execnodes.h"

/* CMD_DELETE or CMD_UPDATE if every row with a ctid gets that and the plan allows it, or CMD_NOTHING. */
CmdType change_of_statement(ModifyTableState *modify);

/* Whether one of the statement's tables allows it too. */
bool change_may_lead(ModifyTableState *modify, ResultRelInfo *target, CmdType change);

/* Whether the executor has anything to do for a deleted row but to count it. */
bool deleted_rows_are_wanted(const ModifyTableState *modify, const ResultRelInfo *target);

#endif
