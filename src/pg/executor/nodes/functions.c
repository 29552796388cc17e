/* Runs lookup functions on the values that the engine sends, and ranks values by a collation. */
#include "postgres.h"

#include <xxhash.h>

#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/bytea.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"
#include "utils/sortsupport.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "pg/executor/values/convert.h"
#include "pg/executor/values/lookups.h"
#include "pg/executor/nodes/trap.h"
#include "pg/planner/expr/translate.h"

#define MAX_ANSWER_BYTES ((u64)256 << 20)
#define USECS_PER_ANSWER 100 /* on average, after the first second */

/* The functions listed are stable only for the settings that function_identity covers. */
static bool function_may_change(Oid function, void *unused)
{
    return func_volatile(function) != PROVOLATILE_IMMUTABLE && function != F_TO_CHAR_TIMESTAMP_TEXT &&
           function != F_TO_CHAR_TIMESTAMPTZ_TEXT && function != F_DATE_OUT &&
           function != F_TIMESTAMPTZ_DATE && function != F_DATE_TRUNC_TEXT_TIMESTAMPTZ;
}

static bool answers_may_change(Node *node, void *unused)
{
    return node && (IsA(node, Param) || IsA(node, SQLValueFunction) ||
                    check_functions_in_node(node, function_may_change, NULL) ||
                    expression_tree_walker(node, answers_may_change, unused));
}

/* Where in the statement each part stood makes no difference to the answers. */
static void remove_locations(char *text)
{
    static const char field[] = " :location ";
    for (char *from = text; (*text = *from) != '\0'; text++) {
        bool is_location = strncmp(from, field, strlen(field)) == 0;
        from += is_location ? strlen(field) + strspn(from + strlen(field), "-0123456789") : 1;
    }
}

/* quote_ident and the output functions of floats and bytea count as immutable, though each reads a setting.
 */
Id128 function_identity(Node *function)
{
    if (answers_may_change(function, NULL))
        return (Id128){0};
    char *text = psprintf("%u %d %d %d %d %d %s %s %s", MyDatabaseId, quote_all_identifiers,
                          extra_float_digits, bytea_output, DateStyle, DateOrder, locale_time,
                          pg_get_timezone_name(session_timezone), nodeToString(function));
    remove_locations(text);
    XXH128_hash_t digest = XXH3_128bits(text, strlen(text));
    return (Id128){digest.low64, digest.high64};
}

static bool find_argument_type(Node *node, void *type)
{
    if (!node || !IsA(node, CoerceToDomainValue))
        return expression_tree_walker(node, find_argument_type, type);
    *(Oid *)type = exprType(node);
    return true;
}

/* The engine offers every integer in a range, which may reach past the type's. */
static bool argument_is_usable(const Converter *converter, const Value *value)
{
    if (value->state != VALUE_PRESENT || converter->column_class != COLUMN_INTEGER)
        return value->state != VALUE_FAILED;
    return convert_integer(converter, (Datum)value->low) == value_exact(value);
}

typedef struct Lookups {
    ExprState *function;
    ExprContext *context;
    const Converter *input;
    Converter output;
    const Rows *arguments;
    RowsBuilder *answers;
    TimestampTz start;
} Lookups;

/* Most of the values may occur in no row, so PostgreSQL's own plan is then the cheaper. */
static bool costs_too_much(const Lookups *lookups)
{
    return lookups->answers->bytes.size > MAX_ANSWER_BYTES ||
           GetCurrentTimestamp() - lookups->start >
               USECS_PER_SEC + (int64)lookups->answers->count * USECS_PER_ANSWER;
}

/* Goes on from the last answer, until the end or an error. */
static void answer_remaining(void *argument)
{
    const Lookups *lookups = argument;
    ExprContext *context = lookups->context;
    for (RowsBuilder *answers = lookups->answers;
         answers->count < lookups->arguments->count && !costs_too_much(lookups); rows_end_row(answers)) {
        const Value *value = rows_value(lookups->arguments, answers->count, 0);
        bool is_null;
        CHECK_FOR_INTERRUPTS();
        ResetExprContext(context);
        if (!argument_is_usable(lookups->input, value)) {
            rows_add(answers, (Value){.state = VALUE_FAILED});
            continue;
        }
        context->domainValue_isNull = value->state != VALUE_PRESENT;
        context->domainValue_datum =
            context->domainValue_isNull ? 0 : convert_to_datum(lookups->input, lookups->arguments, value);
        Datum answer = ExecEvalExpr(lookups->function, context, &is_null);
        convert_to_value(&lookups->output, answer, is_null, answers);
    }
}

static void answer_lookups(PlanState *node, Node *function, const Converter *input, const Rows *arguments,
                           RowsBuilder *answers)
{
    Lookups lookups = {ExecInitExprWithParams((Expr *)function, node->state->es_param_list_info),
                       CreateExprContext(node->state),
                       input,
                       converter_for(exprType(function)),
                       arguments,
                       answers,
                       GetCurrentTimestamp()};
    MemoryContext caller = MemoryContextSwitchTo(lookups.context->ecxt_per_tuple_memory);
    while (!trap_run(answer_remaining, &lookups)) {
        rows_add(answers, (Value){.state = VALUE_FAILED});
        rows_end_row(answers);
    }
    MemoryContextSwitchTo(caller);
    FreeExprContext(lookups.context, true);
}

typedef struct Ranked {
    Datum value;
    u64 row;
} Ranked;

static int compare_ranked(const void *a, const void *b, void *order)
{
    CHECK_FOR_INTERRUPTS();
    return ApplySortComparator(((const Ranked *)a)->value, false, ((const Ranked *)b)->value, false, order);
}

static void answer_ranks(const CollateExpr *ranking, const Converter *input, const Rows *arguments,
                         RowsBuilder *answers)
{
    SortSupportData order = {.ssup_cxt = CurrentMemoryContext, .ssup_collation = ranking->collOid};
    PrepareSortSupportFromOrderingOp(lookup_type_cache(exprType((Node *)ranking), TYPECACHE_LT_OPR)->lt_opr,
                                     &order);
    Ranked *sorted = palloc_extended(arguments->count * sizeof(Ranked), MCXT_ALLOC_HUGE);
    u64 *ranks = palloc_extended(arguments->count * sizeof(u64), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
    u64 count = 0;
    for (u64 row = 0; row < arguments->count; row++)
        if (rows_value(arguments, row, 0)->state == VALUE_PRESENT)
            sorted[count++] =
                (Ranked){convert_to_datum(input, arguments, rows_value(arguments, row, 0)), row};
    qsort_arg(sorted, count, sizeof(Ranked), compare_ranked, &order);
    for (u64 i = 1; i < count; i++)
        ranks[sorted[i].row] =
            ranks[sorted[i - 1].row] + (compare_ranked(&sorted[i - 1], &sorted[i], &order) != 0);

    for (u64 row = 0; row < arguments->count; row++) {
        rows_add(answers, (Value){.low = ranks[row], .state = rows_value(arguments, row, 0)->state});
        rows_end_row(answers);
    }
}

const char *function_answer(PlanState *node, Node *function, const Rows *arguments, RowsBuilder *answers)
{
    Oid type = InvalidOid;
    if (!find_argument_type(function, &type) || !rows_column_valid(arguments, 0, value_type_of(type)))
        return "the engine asked for an invalid lookup";
    Converter input = converter_for(type);
    answers->width = 1;
    if (IsA(function, CollateExpr))
        answer_ranks((CollateExpr *)function, &input, arguments, answers);
    else
        answer_lookups(node, function, &input, arguments, answers);
    return answers->count == arguments->count
               ? NULL
               : "a function is too costly to evaluate on every possible value";
}
