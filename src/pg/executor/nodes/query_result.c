/* Forms scan tuples from the engine's rows. */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "pg/executor/nodes/query_state.h"
#include "pg/planner/expr/translate.h"

#define VALIDATION_BATCH 256

typedef struct FetchList {
    List *fetches;
    ExprMap positions; /* by result_column() */
} FetchList;

static int fetch_position(FetchList *list, const Var *column)
{
    int position = expr_map_add(&list->positions, (const Node *)column, list_length(list->fetches));
    if (position == list_length(list->fetches)) {
        Fetch *fetch = palloc(sizeof *fetch);
        *fetch = (Fetch){column->varattno - 1, column->vartype, converter_for(column->vartype)};
        list->fetches = lappend(list->fetches, fetch);
    }
    return position;
}

static Node *refer_to_fetches(Node *node, void *list)
{
    if (!node || !IsA(node, Var))
        return expression_tree_mutator(node, refer_to_fetches, list);
    const Var *column = (Var *)node;
    return (Node *)result_column(fetch_position(list, column), column->vartype, column->vartypmod,
                                 column->varcollid);
}

static void release_result(void *message)
{
    message_release(message);
}

void query_result_init(QueryState *state)
{
    PlanState *node = &state->base.ss.ps;
    FetchList list = {0};
    ListCell *cell;
    state->outputs = palloc0(list_length(state->plan->outputs) * sizeof(Output));
    foreach (cell, state->plan->outputs) {
        Output *output = &state->outputs[foreach_current_index(cell)];
        if (IsA(lfirst(cell), Var))
            output->fetch = fetch_position(&list, lfirst(cell));
        else
            output->expr = ExecInitExpr((Expr *)refer_to_fetches(lfirst(cell), &list), node);
    }
    state->fetches = list.fetches;

    TupleDesc descriptor = CreateTemplateTupleDesc(list_length(state->fetches));
    foreach (cell, state->fetches)
        TupleDescInitEntry(descriptor, (AttrNumber)(foreach_current_index(cell) + 1), NULL,
                           ((Fetch *)lfirst(cell))->type, -1, 0);
    state->fetched = ExecInitExtraTupleSlot(node->state, descriptor, &TTSOpsVirtual);
    state->result_release = (MemoryContextCallback){.func = release_result, .arg = &state->result};
    MemoryContextRegisterResetCallback(node->state->es_query_cxt, &state->result_release);
}

static bool batch_is_valid(const QueryState *state, const Rows *rows)
{
    ListCell *cell;
    foreach (cell, state->fetches) {
        const Fetch *fetch = lfirst(cell);
        if (!rows_column_valid(rows, fetch->column, value_type_of(fetch->type)))
            return false;
    }
    for (u64 i = 0; i < rows->count * rows->width; i++)
        if (rows->values[i].state == VALUE_FAILED)
            return false;
    return true;
}

/* In batches, so that the passes over the columns read each row from memory only once. */
bool query_result_is_valid(const QueryState *state)
{
    Rows batch = state->rows;
    for (u64 first = 0; first < state->rows.count; first += VALIDATION_BATCH) {
        batch.values = rows_value(&state->rows, first, 0);
        batch.count = Min(state->rows.count - first, VALIDATION_BATCH);
        if (!batch_is_valid(state, &batch))
            return false;
    }
    return true;
}

static void fetch_row(QueryState *state)
{
    TupleTableSlot *slot = ExecClearTuple(state->fetched);
    for (int i = 0; i < list_length(state->fetches); i++) {
        const Fetch *fetch = list_nth(state->fetches, i);
        const Value *value = rows_value(&state->rows, state->next_row, fetch->column);
        slot->tts_isnull[i] = value->state != VALUE_PRESENT;
        slot->tts_values[i] =
            slot->tts_isnull[i] ? 0 : convert_to_datum(&fetch->converter, &state->rows, value);
    }
    ExecStoreVirtualTuple(slot);
    state->next_row++;
}

/* Fills the slot's arrays from per-tuple memory. */
bool query_result_next(QueryState *state, TupleTableSlot *slot)
{
    if (state->next_row == state->rows.count)
        return false;
    ExprContext *context = state->base.ss.ps.ps_ExprContext;
    MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
    fetch_row(state);
    context->ecxt_outertuple = state->fetched;
    for (int i = 0; i < list_length(state->plan->outputs); i++) {
        const Output *output = &state->outputs[i];
        if (output->expr)
            slot->tts_values[i] = ExecEvalExpr(output->expr, context, &slot->tts_isnull[i]);
        else {
            slot->tts_values[i] = state->fetched->tts_values[output->fetch];
            slot->tts_isnull[i] = state->fetched->tts_isnull[output->fetch];
        }
    }
    MemoryContextSwitchTo(caller);
    return true;
}
