/* Turns the values of parameters into rows. One that raises an error is sent as VALUE_FAILED. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "pg/executor/values/automata.h"
#include "pg/executor/values/case_table.h"
#include "pg/executor/values/convert.h"
#include "pg/executor/values/init_plans.h"
#include "pg/executor/values/params.h"
#include "pg/executor/values/trap.h"
#include "pg/executor/values/zone_table.h"
#include "pg/planner/base/settings.h"

bool param_must_wait(const PlanState *node, Expr *expr)
{
    return !IsA(expr, Const) && !trap_can_evaluate((Node *)expr, node->ps_ExprContext);
}

static bool evaluate(PlanState *node, Expr *expr, ExprState **state, NullableDatum *result)
{
    if (IsA(expr, Const)) {
        *result = (NullableDatum){((Const *)expr)->constvalue, ((Const *)expr)->constisnull};
        return true;
    }
    if (!*state) {
        MemoryContext caller = MemoryContextSwitchTo(node->state->es_query_cxt);
        *state = ExecInitExpr(expr, node);
        MemoryContextSwitchTo(caller);
    }
    if (!param_must_wait(node, expr))
        return trap_evaluate(*state, node->ps_ExprContext, result);
    /* If the query has another error, only PostgreSQL's plan knows which comes first. */
    if (!trap_awaits_init_plan((Node *)expr, node->ps_ExprContext) && trap_can_run_anything())
        return trap_evaluate_anything(*state, node->ps_ExprContext, result);
    result->value = ExecEvalExprSwitchContext(*state, node->ps_ExprContext, &result->isnull);
    return true;
}

static void add_elements(RowsBuilder *rows, ArrayType *array, bool trimmed)
{
    Converter converter = converter_for(ARR_ELEMTYPE(array));
    ArrayIterator iterator = array_create_iterator(array, 0, NULL);
    Datum element;
    bool is_null;
    while (array_iterate(iterator, &element, &is_null)) {
        if (trimmed && !is_null)
            element = DirectFunctionCall1(rtrim1, element);
        convert_to_value(&converter, element, is_null, rows);
        rows_end_row(rows);
    }
}

typedef struct Preparation {
    ParamForm form;
    Oid collation;
    Datum *value;
} Preparation;

static void prepare(void *argument)
{
    const Preparation *wanted = argument;
    ParamForm form = wanted->form;
    if (form >= PARAM_FORM_LOWER_CASE)
        *wanted->value = PointerGetDatum(case_table_for(wanted->collation, form == PARAM_FORM_UPPER_CASE));
    else
        *wanted->value = PointerGetDatum(
            automata_for(DatumGetTextPP(*wanted->value), wanted->collation,
                         form == PARAM_FORM_CASELESS_MATCHER || form == PARAM_FORM_CASELESS_DISSECTOR,
                         form >= PARAM_FORM_DISSECTOR));
}

const char *param_add_rows(PlanState *node, Expr *expr, ExprState **state, ParamForm form, RowsBuilder *rows)
{
    Assert(rows->count == 0);
    if (setting_fallback && !init_plans_run_scalars((Node *)expr, node->ps_ExprContext))
        return "a subquery that is used as a value yields more than one row";
    NullableDatum datum;
    Oid type = exprType((Node *)expr);
    bool evaluated = evaluate(node, expr, state, &datum);
    bool present = evaluated && !datum.isnull;
    if (form == PARAM_FORM_ZONE_BY_UTC || form == PARAM_FORM_ZONE_BY_LOCAL) {
        rows->width = 2;
        return present && zone_table_add(rows, type == BOOLOID ? NULL : DatumGetTextPP(datum.value),
                                         form == PARAM_FORM_ZONE_BY_LOCAL)
                   ? NULL
                   : "a time zone has no table of offsets";
    }

    /* PostgreSQL tests a condition on no column before it reads any row, and so raises even if there
     * is none. */
    if (!evaluated && type == BOOLOID)
        return "a condition on no column raises an error";

    rows->width = 1;
    if (present && form >= PARAM_FORM_MATCHER)
        evaluated = trap_run(prepare, &(Preparation){form, exprCollation((Node *)expr), &datum.value}) &&
                    DatumGetPointer(datum.value) != NULL;
    if (present && (form == PARAM_FORM_ARRAY || form == PARAM_FORM_TRIMMED_ARRAY)) {
        add_elements(rows, DatumGetArrayTypeP(datum.value), form == PARAM_FORM_TRIMMED_ARRAY);
        return NULL;
    }
    Converter converter = converter_for(type);
    if (evaluated)
        convert_to_value(&converter, datum.value, datum.isnull, rows);
    else
        rows_add(rows, (Value){.state = VALUE_FAILED});
    rows_end_row(rows);
    return NULL;
}
