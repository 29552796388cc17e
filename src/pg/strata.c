/* The library's entry point: starts each layer, lowest first. */
#include "postgres.h"

#include "fmgr.h"

#include "pg/executor/nodes/nodes.h"
#include "pg/planner/base/settings.h"
#include "pg/planner/paths/hooks.h"
#include "pg/table/am/handler.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void _PG_init(void)
{
    storage_init();
    settings_init();
    planner_init();
    query_node_init();
    query_send_init();
    query_store_init();
    scan_node_init();
    change_batches_init();
}
