/* Runs lookup functions on the values that the engine sends, and ranks values by their type and collation. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/memutils.h"
#include "utils/sortsupport.h"
#include "utils/typcache.h"

#include "pg/executor/values/lookup_workers.h"
#include "pg/executor/values/lookups.h"
#include "pg/executor/values/trap.h"
#include "pg/planner/expr/translate.h"

/* The first to fail most likely ends the query, and each costs more than an answer. */
#define MOST_FAILURES 100

static void answer_remaining(void *lookups)
{
    lookups_answer(lookups);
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

static Ranked *start_ranking(const Lookups *lookups, SortSupport order)
{
    const Rows *arguments = lookups->arguments;
    *order = (SortSupportData){.ssup_cxt = CurrentMemoryContext,
                               .ssup_collation = exprCollation(lookups->function)};
    PrepareSortSupportFromOrderingOp(lookup_type_cache(exprType(lookups->function), TYPECACHE_LT_OPR)->lt_opr,
                                     order);
    Ranked *values = palloc_extended(arguments->count * sizeof(Ranked), MCXT_ALLOC_HUGE);
    for (u64 row = 0; row < arguments->count; row++)
        values[row] =
            (Ranked){convert_to_datum(lookups->inputs, arguments->bytes, rows_value(arguments, row, 0)), row};
    return values;
}

static void add_ranks(const Lookups *lookups, const u64 *ranks)
{
    trap_check_quiet();
    for (u64 row = 0; row < lookups->arguments->count; row++, rows_end_row(lookups->answers))
        rows_add(lookups->answers, (Value){.low = ranks[row]});
}

static void answer_sides(void *argument)
{
    const Lookups *lookups = argument;
    SortSupportData order;
    const Ranked *values = start_ranking(lookups, &order);
    u64 *sides = palloc_extended(lookups->arguments->count * sizeof(u64), MCXT_ALLOC_HUGE);
    for (u64 row = 0; row < lookups->arguments->count; row++)
        sides[row] = side_of_sign(compare_ranked(&values[row], values, &order));
    add_ranks(lookups, sides);
}

static void answer_ranks(void *argument)
{
    const Lookups *lookups = argument;
    const Rows *arguments = lookups->arguments;
    SortSupportData order;
    Ranked *sorted = start_ranking(lookups, &order);
    u64 *ranks = palloc_extended(arguments->count * sizeof(u64), MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
    qsort_arg(sorted, arguments->count, sizeof(Ranked), compare_ranked, &order);
    for (u64 i = 1; i < arguments->count; i++)
        ranks[sorted[i].row] =
            ranks[sorted[i - 1].row] + (compare_ranked(&sorted[i - 1], &sorted[i], &order) != 0);
    add_ranks(lookups, ranks);
}

const char *function_answer(PlanState *node, Node *function, EvaluationKind evaluation, const Rows *arguments,
                            RowsBuilder *answers)
{
    Assert(answers->count == 0);
    Lookups lookups = {function, node->state->es_param_list_info, .arguments = arguments, .answers = answers};
    bool ranks = IsA(function, CollateExpr);
    bool is_contained = expr_is_contained(ranks ? (Node *)((CollateExpr *)function)->arg : function);
    if (!lookups_prepare(&lookups))
        return "the engine asked for an invalid lookup";
    if (!is_contained && !trap_can_run_anything())
        return "a function cannot be tried while parallel workers run";
    void (*answer)(void *) = !ranks                                ? answer_remaining
                             : evaluation == EVALUATE_BESIDE_FIRST ? answer_sides
                                                                   : answer_ranks;
    answers->width = 1;
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "strata lookups", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    lookups.may_pause = lookup_workers_are_allowed();
    for (int failures = ranks ? MOST_FAILURES - 1 : 0; !lookups_are_done(&lookups);
         MemoryContextReset(memory)) {
        bool is_fine =
            failures < MOST_FAILURES && (is_contained ? trap_run : trap_run_anything)(answer, &lookups);
        lookups.may_pause = false;
        if (is_fine && !lookups_are_done(&lookups))
            lookup_workers_answer(&lookups);
        if (is_fine)
            continue;
        if (answers->count < arguments->count) {
            rows_add(answers, (Value){.state = VALUE_FAILED});
            rows_end_row(answers);
        }
        failures++;
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
    return NULL;
}
