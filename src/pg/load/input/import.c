/* Passes rows to whichever sink the import has. */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"

#include "pg/load/input/import.h"

MemoryContext import_begin_row(Import *import)
{
    CHECK_FOR_INTERRUPTS();
    ExecClearTuple(import->slot);
    ResetPerTupleExprContext(import->insertion->estate);
    return MemoryContextSwitchTo(GetPerTupleMemoryContext(import->insertion->estate));
}

void import_put_row(Import *import)
{
    /* The executor keeps what it prepares on the way. */
    MemoryContext caller = MemoryContextSwitchTo(import->insertion->estate->es_query_cxt);
    ExecStoreVirtualTuple(import->slot);
    import->slot->tts_tableOid = RelationGetRelid(import->table);
    if (import->segments)
        segment_sink_put_row(import->segments, import->slot);
    import->uncounted_rows += import->segments || row_sink_put(import->rows, import->slot);
    MemoryContextSwitchTo(caller);
}

uint64 import_count(Import *import, uint64 bytes)
{
    uint64 rows = import->uncounted_rows;
    import->uncounted_rows = 0;
    return crew_count(import->crew, rows, bytes);
}

void supplied_columns_add(SuppliedColumns *supplied, int file, const Bitmapset *columns)
{
    supplied->by_some = bms_add_members(supplied->by_some, columns);
    supplied->by_all = file == 0 ? bms_copy(columns) : bms_int_members(supplied->by_all, columns);
}
