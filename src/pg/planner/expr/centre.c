/* Guesses from statistics which values an expression takes. A wrong guess only costs time. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_statistic.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "pg/planner/expr/calendar.h"

#define SMALL_DOMAIN 60000
#define NARROW_RATIO 16

/* False, with nothing to release, unless it is a column that the planner can examine. */
static bool examine_column(PlannerInfo *root, Node *expr, VariableStatData *column)
{
    const Var *var = (Var *)expr;
    if (!root || !IsA(expr, Var) || var->varlevelsup != 0 || var->varno <= 0 ||
        var->varno >= root->simple_rel_array_size || !root->simple_rel_array[var->varno])
        return false;
    examine_variable(root, expr, 0, column);
    return true;
}

static double as_double(Datum value, Oid type)
{
    return type == FLOAT8OID   ? DatumGetFloat8(value)
           : type == FLOAT4OID ? DatumGetFloat4(value)
           : type == INT8OID   ? (double)DatumGetInt64(value)
                               : DatumGetInt32(value);
}

/* The extremes among the column's sampled values, and one from their middle. */
typedef struct Sample {
    bool known;
    double least;
    double greatest;
    double typical;
} Sample;

static Sample sample_column(PlannerInfo *root, Node *expr)
{
    static const int kinds[] = {STATISTIC_KIND_MCV, STATISTIC_KIND_HISTOGRAM};
    Sample sample = {0};
    VariableStatData column;
    AttStatsSlot slot;
    if (!examine_column(root, expr, &column))
        return sample;
    for (Size i = 0; i < lengthof(kinds) && column.statsTuple; i++) {
        if (!get_attstatsslot(&slot, column.statsTuple, kinds[i], InvalidOid, ATTSTATSSLOT_VALUES))
            continue;
        for (int j = 0; j < slot.nvalues; j++) {
            double value = as_double(slot.values[j], getBaseType(slot.valuetype));
            sample.least = sample.known ? Min(sample.least, value) : value;
            sample.greatest = sample.known ? Max(sample.greatest, value) : value;
            sample.known = true;
            if (j == slot.nvalues / 2 && column.acl_ok)
                sample.typical = value;
        }
        free_attstatsslot(&slot);
    }
    ReleaseVariableStats(column);
    return sample;
}

double domain_narrow_centre(PlannerInfo *root, Node *expr)
{
    Call cast;
    if (call_from_node(expr, &cast) && call_is(&cast, "float8", 1))
        expr = cast.args[0];
    Sample sample = expr_kind(expr) == KIND_FLOAT ? sample_column(root, expr) : (Sample){0};
    return isfinite(sample.typical) && sample.greatest - sample.least < fabs(sample.typical) / NARROW_RATIO
               ? sample.typical
               : 0;
}

/* Values held as bytes must come from columns that have dictionaries. */
static bool has_dictionary(PlannerInfo *root, Node *expr)
{
    ListCell *cell;
    foreach (cell, pull_var_clause(expr, PVC_INCLUDE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS |
                                             PVC_RECURSE_PLACEHOLDERS)) {
        VariableStatData column;
        bool is_default;
        if (value_type_of(exprType(lfirst(cell))) != TYPE_BYTES ||
            !examine_column(root, lfirst(cell), &column))
            continue;
        double distinct = get_variable_numdistinct(&column, &is_default);
        ReleaseVariableStats(column);
        if (distinct > SMALL_DOMAIN)
            return false;
    }
    return true;
}

static bool integer_is_small(Translator *translator, Node *expr)
{
    Call call;
    Datum divisor;
    if (exprType(expr) == INT2OID)
        return true;
    if (IsA(expr, Var)) {
        Sample sample = expr_kind(expr) == KIND_NUMERIC ? (Sample){0} : sample_column(translator->root, expr);
        return sample.known && sample.greatest - sample.least < SMALL_DOMAIN;
    }
    if (!call_from_node(expr, &call))
        return false;
    if (call_is(&call, "extract", 2)) {
        int unit = unit_of(call.args[0]);
        return unit != DTK_EPOCH && unit != DTK_SECOND && unit != DTK_MILLISEC && unit != DTK_MICROSEC;
    }
    if (call_is(&call, "%", 2) && call.kinds[1] == KIND_INTEGER && constant_datum(call.args[1], &divisor))
        return as_double(divisor, call.types[1]) < SMALL_DOMAIN / 2.0;
    if (call_is(&call, "int4", 1) && call_from_node(call.args[0], &call) && call_is(&call, "date_part", 2))
        return unit_of(call.args[0]) != DTK_EPOCH && unit_of(call.args[0]) != DTK_MICROSEC;
    return false;
}

bool domain_is_small(Translator *translator, Node *expr)
{
    Oid type = exprType(expr);
    if (!type_is_carried(type))
        return false;
    switch (type_kind(type)) {
    case KIND_BOOL:
    case KIND_UNORDERED:
        return true;
    case KIND_DATE: {
        Sample sample = sample_column(translator->root, expr);
        return sample.greatest - sample.least < SMALL_DOMAIN;
    }
    case KIND_INTEGER:
    case KIND_NUMERIC:
        return integer_is_small(translator, expr);
    default:
        return value_type_of(type) == TYPE_BYTES && has_dictionary(translator->root, expr);
    }
}
