/*
 * UPDATE, DELETE and MERGE carry the ctid and tableoid of each table up to their top, so that a row can be
 * changed, or fetched again after a concurrent update. The engine yields those columns, but computes nothing
 * from them.
 */
#ifndef STRATA_PG_PLANNER_BASE_CHANGED_ROWS_H
#define STRATA_PG_PLANNER_BASE_CHANGED_ROWS_H

#include "access/sysattr.h"
#include "nodes/pathnodes.h"

static inline bool query_changes_rows(const PlannerInfo *root)
{
    CmdType command = root->parse->commandType;
    return command == CMD_UPDATE || command == CMD_DELETE || command == CMD_MERGE;
}

static inline bool identifies_row(const PlannerInfo *root, const Node *node)
{
    AttrNumber attnum =
        IsA(node, Var) && ((const Var *)node)->varno != ROWID_VAR ? ((const Var *)node)->varattno : 0;
    return query_changes_rows(root) &&
           (attnum == SelfItemPointerAttributeNumber || attnum == TableOidAttributeNumber);
}

/* It stands for the ctid or tableoid of each of a target's partitions, so only these can yield it. */
static inline bool is_partitions_identity(const Node *node)
{
    return IsA(node, Var) && ((const Var *)node)->varno == ROWID_VAR;
}

#endif
