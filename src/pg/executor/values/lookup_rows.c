/* Each call has an executor state of its own, since an error may leave one unfit for the next row. */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "pg/executor/values/list_aggregate.h"
#include "pg/executor/values/lookup_rows.h"
#include "pg/executor/values/trap.h"
#include "pg/planner/emit/types.h"
#include "pg/planner/expr/translate.h"
#include "pg/planner/tree/cost.h"

/* In multiples of what starting workers takes: the shortest run that is trusted, and the work that is left.
 */
#define TIMED_SHARE 0.05
#define LEAST_GAIN 3

static bool find_operands(Node *node, void *operands)
{
    if (!node || !is_lookup_argument(node))
        return expression_tree_walker(node, find_operands, operands);
    int position = ((Var *)node)->varattno - 1;
    if (position >= list_length(operands))
        return true;
    lfirst(list_nth_cell(operands, position)) = node;
    return false;
}

/* An operand that the function does not read is a boolean list or a count. */
bool lookups_prepare(Lookups *lookups)
{
    const Rows *arguments = lookups->arguments;
    if (arguments->width == 0 || arguments->width > PROGRAM_MAX_OPERANDS)
        return false;
    for (u64 i = 0; i < arguments->width; i++)
        lookups->operands = lappend(lookups->operands, lookup_argument((int)i, INT8OID, -1, InvalidOid));
    bool valid = !find_operands(lookups->function, lookups->operands);
    lookups->inputs = palloc(arguments->width * sizeof(Converter));
    for (int i = 0; i < list_length(lookups->operands); i++) {
        Oid type = exprType(list_nth(lookups->operands, i));
        lookups->inputs[i] = converter_for(type);
        valid &= rows_column_valid(arguments, i,
                                   IsA(lookups->function, Aggref) ? TYPE_BYTES : value_type_of(type));
    }
    return valid;
}

static NullableDatum evaluate(const Lookups *lookups, ExprState *function, ExprContext *context, u64 row)
{
    TupleTableSlot *slot = ExecClearTuple(context->ecxt_outertuple);
    for (u64 i = 0; i < lookups->arguments->width; i++) {
        const Value *value = rows_value(lookups->arguments, row, i);
        slot->tts_isnull[i] = value->state != VALUE_PRESENT;
        slot->tts_values[i] =
            slot->tts_isnull[i] ? 0 : convert_to_datum(&lookups->inputs[i], lookups->arguments->bytes, value);
    }
    ExecStoreVirtualTuple(slot);
    NullableDatum answer;
    answer.value = ExecEvalExpr(function, context, &answer.isnull);
    return answer;
}

bool lookups_are_done(const Lookups *lookups)
{
    return lookups->answers->count == lookups->arguments->count ||
           lookups->answers->bytes.size > ANSWER_BYTES;
}

typedef struct Pace {
    u64 rows; /* that had been answered at `time`; 0 before the first look at the clock */
    instr_time time;
} Pace;

/*
 * A function's declared cost says little, so it is timed, over ever longer runs of rows. The first row does
 * not count, since it pays for compiling.
 */
static bool pauses(Lookups *lookups, Pace *pace)
{
    u64 rows = lookups->answers->count;
    if (!lookups->may_pause || rows == 0 || rows < 2 * pace->rows)
        return false;

    Pace last = *pace;
    INSTR_TIME_SET_CURRENT(pace->time);
    pace->rows = rows;

    instr_time taken = pace->time;
    INSTR_TIME_SUBTRACT(taken, last.time);
    double seconds = last.rows ? INSTR_TIME_GET_DOUBLE(taken) : 0,
           start = seconds_of_cost(parallel_setup_cost);
    double each = seconds / (double)(rows - last.rows);
    if (seconds > start * TIMED_SHARE &&
        each * (double)(lookups->arguments->count - rows) > start * LEAST_GAIN)
        lookups->row_seconds = each;
    return lookups->row_seconds > 0;
}

void lookups_answer(Lookups *lookups)
{
    Pace pace = {0};
    EState *state = CreateExecutorState();
    state->es_param_list_info = lookups->params;
    MemoryContext caller = MemoryContextSwitchTo(state->es_query_cxt);
    ExprContext *context = CreateExprContext(state);
    context->ecxt_outertuple =
        MakeSingleTupleTableSlot(ExecTypeFromExprList(lookups->operands), &TTSOpsVirtual);
    PlanState *aggregate =
        IsA(lookups->function, Aggref)
            ? list_aggregate_start(state, (Aggref *)lookups->function, lookups->operands, lookups->inputs)
            : NULL;
    ExprState *function =
        aggregate ? NULL : ExecInitExprWithParams((Expr *)lookups->function, lookups->params);
    Converter output = converter_for(exprType(lookups->function));
    for (RowsBuilder *answers = lookups->answers; !lookups_are_done(lookups) && !pauses(lookups, &pace);
         rows_end_row(answers)) {
        CHECK_FOR_INTERRUPTS();
        ResetExprContext(context);
        MemoryContextSwitchTo(aggregate ? state->es_query_cxt : context->ecxt_per_tuple_memory);
        NullableDatum answer = aggregate ? list_aggregate_run(aggregate, lookups->arguments, answers->count)
                                         : evaluate(lookups, function, context, answers->count);
        trap_check_quiet();
        MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
        convert_to_value(&output, answer.value, answer.isnull, answers);
    }
    MemoryContextSwitchTo(caller);
    ExecEndNode(aggregate);
    ExecResetTupleTable(state->es_tupleTable, false);
    FreeExecutorState(state);
}
