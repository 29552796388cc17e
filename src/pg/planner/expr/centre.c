/* Guesses from statistics where the values of a float column lie. A wrong guess only costs time. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "pg/planner/expr/internal.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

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
    return type == FLOAT8OID ? DatumGetFloat8(value) : DatumGetFloat4(value);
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

double column_narrow_centre(PlannerInfo *root, Node *expr)
{
    Call cast;
    if (call_from_node(expr, &cast) && call_is(&cast, "float8", 1))
        expr = cast.args[0];
    Sample sample = expr_kind(expr) == KIND_FLOAT ? sample_column(root, expr) : (Sample){0};
    return isfinite(sample.typical) && sample.greatest - sample.least < fabs(sample.typical) / NARROW_RATIO
               ? sample.typical
               : 0;
}
