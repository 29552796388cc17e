/* Forms scan tuples from the engine's rows. */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "pg/executor/nodes/query_state.h"
#include "pg/planner/expr/translate.h"

typedef struct ResultColumnList {
    List *fetches;
    ExprMap positions; /* by result_column() */
} ResultColumnList;

static int fetch_position(ResultColumnList *list, const Var *column)
{
    int position = expr_map_add(&list->positions, (const Node *)column, list_length(list->fetches));
    if (position == list_length(list->fetches)) {
        ResultColumn *fetch = palloc(sizeof *fetch);
        Oid element_type = is_result_list(column) ? get_element_type(column->vartype) : InvalidOid;
        *fetch = (ResultColumn){column->varattno - 1, column->vartype,
                                converter_for(element_type ? element_type : column->vartype), element_type};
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

void query_result_init(QueryState *state)
{
    PlanState *node = &state->base.ss.ps;
    ResultColumnList list = {0};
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
                           ((ResultColumn *)lfirst(cell))->type, -1, 0);
    state->fetched = ExecInitExtraTupleSlot(node->state, descriptor, &TTSOpsVirtual);
}

bool query_result_is_valid(const QueryState *state)
{
    const ResultStream *result = &state->result;
    ListCell *cell;
    foreach (cell, result->count ? state->fetches : NIL) {
        const ResultColumn *fetch = lfirst(cell);
        if ((u64)fetch->column >= result->width ||
            result->columns[fetch->column].header.type != value_type_of(fetch->type))
            return false;
    }
    return true;
}

static void fetch_row(QueryState *state)
{
    TupleTableSlot *slot = ExecClearTuple(state->fetched);
    ResultStream *result = &state->result;
    result_stream_seek(result, state->position - 1);
    for (int i = 0; i < list_length(state->fetches); i++) {
        const ResultColumn *fetch = list_nth(state->fetches, i);
        const BatchColumn *column = &result->columns[fetch->column];
        Value value = batch_value(column, state->position - 1 - result->first);
        slot->tts_isnull[i] = value.state != VALUE_PRESENT;
        slot->tts_values[i] =
            slot->tts_isnull[i] ? 0
            : fetch->element_type
                ? convert_list(&fetch->converter, fetch->element_type, column->bytes, &value)
                : convert_to_datum(&fetch->converter, column->bytes, &value);
    }
    ExecStoreVirtualTuple(slot);
}

static bool move(QueryState *state, ScanDirection direction)
{
    if (ScanDirectionIsBackward(direction))
        state->position -= state->position > 0;
    else
        state->position += state->position <= state->result.count;
    return state->position > 0 && state->position <= state->result.count;
}

bool query_result_next(QueryState *state, TupleTableSlot *slot)
{
    Assert(state->phase == PHASE_ANSWERED && state->result.is_started);
    if (!move(state, state->base.ss.ps.state->es_direction))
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
