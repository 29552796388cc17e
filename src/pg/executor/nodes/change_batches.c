/*
 * Stands between a large DELETE, UPDATE or MERGE and the plan that finds its rows. It reads ahead, and has
 * storage mark runs of rows at once. ModifyTable then does the rest for each row, or is spared the row if
 * there is nothing left.
 *
 * Rows are locked in the order in which ModifyTable gets them. A row that somebody else holds ends its run
 * and takes the usual way, so waits, rechecks and deadlocks are heap's.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "pg/executor/client/compat.h"
#include "pg/executor/nodes/change_rules.h"
#include "pg/executor/nodes/nodes.h"
#include "pg/executor/nodes/query_state.h"
#include "pg/table/page/access_method.h"
#include "pg/table/write/modify.h"

#define ROWS_BEFORE_BATCHING 64
#define FIRST_BATCH_ROWS 1024
#define MAX_BATCH_ROWS 65536
#define MAX_BATCH_BYTES ((Size)16 << 20)
#define MIN_RUN_ROWS 4

/* One of the statement's tables. */
typedef struct ChangedTable {
    ResultRelInfo *target;
    bool known;
    bool may_lead;
} ChangedTable;

typedef struct FoundRow {
    ChangedTable *table; /* NULL if the row is not marked ahead */
    RowNumber number;
    uint32 place; /* of its values */
} FoundRow;

typedef struct ChangeBatches {
    ModifyTableState *modify;
    PlanState *finder;
    ExecProcNodeMtd find_row;
    uint64 rows_seen;
    CmdType change;
    ChangedTable *tables;
    ChangedTable *last_table;
    TupleTableSlot *slot;
    ItemPointerData tid; /* of the row in the slot */
    bool ended;          /* the finder has no more rows */

    MemoryContext batch_memory;
    uint32 capacity;
    uint32 count;
    uint32 next;
    FoundRow *rows;
    RowNumber *numbers;
    Datum *values;
    bool *nulls;

    MemoryContext run_memory;
    MarkedRows *marked; /* or NULL */
    uint32 handed_on;   /* the rows up to here go to ModifyTable */
    bool holds_next;    /* somebody holds the row after the marked ones */
    uint32 run_end;
} ChangeBatches;

static ExecutorRun_hook_type next_run_hook;
static ChangeBatches *innermost;

static ChangedTable *table_of(ChangeBatches *batches, TupleTableSlot *slot)
{
    ModifyTableState *modify = batches->modify;
    ChangedTable *table = batches->last_table;
    if (AttributeNumberIsValid(modify->mt_resultOidAttno)) {
        if (slot->tts_isnull[modify->mt_resultOidAttno - 1])
            return NULL;
        Oid relid = DatumGetObjectId(slot->tts_values[modify->mt_resultOidAttno - 1]);
        if (RelationGetRelid(table->target->ri_RelationDesc) != relid)
            table =
                &batches
                     ->tables[ExecLookupResultRelByOid(modify, relid, false, false) - modify->resultRelInfo];
    }
    if (!table->known)
        table->may_lead = change_may_lead(modify, table->target, batches->change);
    table->known = true;
    batches->last_table = table;
    return table->may_lead ? table : NULL;
}

static void keep_row(ChangeBatches *batches, TupleTableSlot *slot)
{
    TupleDesc descriptor = slot->tts_tupleDescriptor;
    Size first = (Size)batches->count * descriptor->natts;
    FoundRow row = {.table = table_of(batches, slot), .place = batches->count};
    AttrNumber ctid = row.table ? row.table->target->ri_RowIdAttNo : InvalidAttrNumber;
    if (row.table && !slot->tts_isnull[ctid - 1])
        row.number = tid_row((ItemPointer)DatumGetPointer(slot->tts_values[ctid - 1]));
    else
        row.table = NULL;

    for (int i = 0; i < descriptor->natts; i++) {
        Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
        bool as_it_is = attribute->attbyval || slot->tts_isnull[i] || (row.table && i == ctid - 1);
        batches->nulls[first + i] = slot->tts_isnull[i];
        batches->values[first + i] =
            as_it_is ? slot->tts_values[i] : datumCopy(slot->tts_values[i], false, attribute->attlen);
    }
    batches->rows[batches->count++] = row;
}

static int compare_rows(const void *a, const void *b)
{
    const FoundRow *left = a, *right = b;
    if (left->table != right->table)
        return (uintptr_t)left->table < (uintptr_t)right->table ? -1 : 1;
    if (left->number != right->number)
        return left->number < right->number ? -1 : 1;
    return left->place < right->place ? -1 : 1;
}

static bool rows_are_in_order(const ChangeBatches *batches)
{
    for (uint32 i = 1; i < batches->count; i++)
        if (batches->rows[i].table != batches->rows[i - 1].table ||
            batches->rows[i].number < batches->rows[i - 1].number)
            return false;
    return true;
}

static void start_batch(ChangeBatches *batches)
{
    Size width = batches->slot->tts_tupleDescriptor->natts;
    Size row_size = width * (sizeof(Datum) + sizeof(bool)) + sizeof(FoundRow) + sizeof(RowNumber);
    MemoryContextReset(batches->batch_memory);
    batches->capacity = Min(Max(4 * batches->capacity, FIRST_BATCH_ROWS),
                            Min(MAX_BATCH_ROWS, MAX_BATCH_BYTES / 2 / row_size));
    batches->rows = MemoryContextAlloc(batches->batch_memory, batches->capacity * sizeof(FoundRow));
    batches->numbers = MemoryContextAlloc(batches->batch_memory, batches->capacity * sizeof(RowNumber));
    batches->values = MemoryContextAlloc(batches->batch_memory, batches->capacity * width * sizeof(Datum));
    batches->nulls = MemoryContextAlloc(batches->batch_memory, batches->capacity * width * sizeof(bool));
    batches->count = batches->next = batches->handed_on = batches->run_end = 0;
}

/* A join in the engine may give the rows in its other side's order, so they are put in the table's. */
static void read_batch(ChangeBatches *batches)
{
    start_batch(batches);
    while (batches->count < batches->capacity &&
           MemoryContextMemAllocated(batches->batch_memory, false) < MAX_BATCH_BYTES) {
        TupleTableSlot *slot = batches->find_row(batches->finder);
        batches->ended = TupIsNull(slot);
        if (batches->ended)
            break;
        slot_getallattrs(slot);
        MemoryContext caller = MemoryContextSwitchTo(batches->batch_memory);
        keep_row(batches, slot);
        MemoryContextSwitchTo(caller);
    }
    if (query_is_node(batches->finder) && !rows_are_in_order(batches))
        qsort(batches->rows, batches->count, sizeof(FoundRow), compare_rows);
    for (uint32 i = 0; i < batches->count; i++)
        batches->numbers[i] = batches->rows[i].number;
}

static void end_run(ChangeBatches *batches)
{
    if (batches->marked)
        marked_rows_end(batches->marked);
    batches->marked = NULL;
    MemoryContextReset(batches->run_memory);
}

/* Returns how many of the rows from the next on are of one table and rise. A row that comes twice so ends a
 * run. */
static uint32 run_length(ChangeBatches *batches)
{
    const FoundRow *rows = batches->rows;
    uint32 end = Max(batches->run_end, batches->next + 1);
    while (end < batches->count && rows[end].table == rows[end - 1].table &&
           rows[end].number > rows[end - 1].number)
        end++;
    batches->run_end = end;
    return end - batches->next;
}

static void count_deleted_rows(ChangeBatches *batches, uint32 count)
{
    batches->next += count;
    batches->modify->ps.state->es_processed += batches->modify->canSetTag ? count : 0;
    if (batches->finder->instrument)
        InstrUpdateTupleCount(batches->finder->instrument, count);
}

/* The row after those that were marked is held by somebody, and is handed on unmarked. */
static void start_run(ChangeBatches *batches)
{
    const ChangedTable *table = batches->rows[batches->next].table;
    uint32 length = run_length(batches), marked = length;
    if (!table || length < MIN_RUN_ROWS) {
        batches->handed_on = batches->next + length;
        return;
    }

    MemoryContext caller = MemoryContextSwitchTo(batches->run_memory);
    Relation relation = table->target->ri_RelationDesc;
    CommandId command = batches->modify->ps.state->es_output_cid;
    const RowNumber *numbers = &batches->numbers[batches->next];
    if (batches->change == CMD_DELETE && !deleted_rows_are_wanted(batches->modify, table->target)) {
        marked = modify_delete_rows(relation, numbers, length, command);
        count_deleted_rows(batches, marked);
        batches->handed_on = batches->next + (marked < length);
    } else {
        batches->marked =
            modify_mark_rows(relation, numbers, &marked, command, batches->change == CMD_DELETE);
        batches->handed_on = batches->next + marked;
        batches->holds_next = marked < length;
    }
    MemoryContextSwitchTo(caller);
}

static TupleTableSlot *hand_on(ChangeBatches *batches)
{
    TupleTableSlot *slot = ExecClearTuple(batches->slot);
    const FoundRow *row = &batches->rows[batches->next++];
    Size width = slot->tts_tupleDescriptor->natts;
    memcpy(slot->tts_values, batches->values + row->place * width, width * sizeof(Datum));
    memcpy(slot->tts_isnull, batches->nulls + row->place * width, width * sizeof(bool));
    if (row->table) {
        batches->tid = row_tid(row->number);
        slot->tts_values[row->table->target->ri_RowIdAttNo - 1] = PointerGetDatum(&batches->tid);
    }
    return ExecStoreVirtualTuple(slot);
}

/* ModifyTable's expressions may have been compiled for the finder's kind of slot. */
static bool start_batching(ChangeBatches *batches)
{
    ModifyTableState *modify = batches->modify;
    bool fixed;
    const TupleTableSlotOps *kind = ExecGetResultSlotOps(batches->finder, &fixed);
    batches->change = change_of_statement(modify);
    if (batches->change == CMD_NOTHING || (fixed && kind != &TTSOpsVirtual))
        return false;

    MemoryContext caller = MemoryContextSwitchTo(modify->ps.state->es_query_cxt);
    batches->last_table = batches->tables = palloc0(modify->mt_nrels * sizeof(ChangedTable));
    for (int i = 0; i < modify->mt_nrels; i++)
        batches->tables[i].target = &modify->resultRelInfo[i];
    batches->slot =
        ExecInitExtraTupleSlot(modify->ps.state, ExecGetResultType(batches->finder), &TTSOpsVirtual);
    batches->batch_memory =
        AllocSetContextCreate(CurrentMemoryContext, "strata changed rows", ALLOCSET_DEFAULT_SIZES);
    batches->run_memory =
        AllocSetContextCreate(CurrentMemoryContext, "strata marked rows", ALLOCSET_DEFAULT_SIZES);
    MemoryContextSwitchTo(caller);
    return true;
}

static TupleTableSlot *next_row(PlanState *finder)
{
    ChangeBatches *batches = innermost;
    Assert(batches->finder == finder);
    if (!batches->slot && (++batches->rows_seen != ROWS_BEFORE_BATCHING || !start_batching(batches)))
        return batches->find_row(finder);

    while (batches->next == batches->handed_on) {
        end_run(batches);
        if (batches->holds_next)
            batches->handed_on++;
        else if (batches->next < batches->count)
            start_run(batches);
        else if (batches->ended)
            return NULL;
        else
            read_batch(batches);
        batches->holds_next = batches->holds_next && batches->marked;
    }
    return hand_on(batches);
}

static bool changes_strata_table(const QueryDesc *query)
{
    const ModifyTableState *modify = (ModifyTableState *)query->planstate;
    if (!IsA(modify, ModifyTableState) || modify->operation == CMD_INSERT)
        return false;
    for (int i = 0; i < modify->mt_nrels; i++)
        if (relation_is_strata(modify->resultRelInfo[i].ri_RelationDesc))
            return true;
    return false;
}

static void run_statement(QueryDesc *query, ScanDirection direction, uint64 count RUN_ONCE_PARAMETER)
{
    (next_run_hook ? next_run_hook : standard_ExecutorRun)(query, direction, count RUN_ONCE_ARGUMENT);
}

/* A caller that wants only so many rows of RETURNING stops the statement there. */
static void on_executor_run(QueryDesc *query, ScanDirection direction, uint64 count RUN_ONCE_PARAMETER)
{
    if (count != 0 || !changes_strata_table(query)) {
        run_statement(query, direction, count RUN_ONCE_ARGUMENT);
        return;
    }

    PlanState *finder = outerPlanState(query->planstate);
    ChangeBatches *outer = innermost, batches = {.modify = (ModifyTableState *)query->planstate,
                                                 .finder = finder,
                                                 .find_row = finder->ExecProcNodeReal};
    ExecSetExecProcNode(finder, next_row);
    innermost = &batches;
    PG_TRY();
    {
        run_statement(query, direction, count RUN_ONCE_ARGUMENT);
        if (batches.slot)
            end_run(&batches);
    }
    PG_FINALLY();
    {
        innermost = outer;
        ExecSetExecProcNode(finder, batches.find_row);
    }
    PG_END_TRY();
}

void change_batches_init(void)
{
    next_run_hook = ExecutorRun_hook;
    ExecutorRun_hook = on_executor_run;
}
