/* The library's entry point: starts each layer, lowest first. */
#include "postgres.h"

#include "fmgr.h"

#include "executor/nodes.h"
#include "planner/hooks.h"
#include "planner/settings.h"
#include "storage/handler.h"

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
}
