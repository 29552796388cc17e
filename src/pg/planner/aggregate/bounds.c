/*
 * Splits and finishes the aggregates that give bounds.
 *
 * An approximate pipeline yields certain rows, which the exact answer counts, and doubtful ones, any of which
 * it may count. Each has a least and a greatest value.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_proc.h"
#include "commands/extension.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_func.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/planner/aggregate/bounds.h"
#include "pg/planner/expr/internal.h"

#define EXTENSION_NAME "strata" /* and its schema's */

/* The parts of a sum (four) and of an average (all), in the order that their finishing functions
 * take them. */
typedef enum TotalPart {
    TOTAL_ESTIMATED, /* how many values there may be; 0 if the pipeline is exact */
    TOTAL_LOW,
    TOTAL_HIGH,
    TOTAL_FLOAT_SIZE, /* the largest magnitude, which limits rounding errors; NULL for exact types */
    TOTAL_CERTAIN,
    TOTAL_LEAST_DOUBTFUL,
    TOTAL_GREATEST_DOUBTFUL,
} TotalPart;

/* The parts of a minimum. A maximum mirrors them. */
typedef enum ExtremePart {
    EXTREME_OUTER,    /* the least that any row may be */
    EXTREME_CERTAIN,  /* the least that a certain row is at most */
    EXTREME_OPPOSITE, /* the greatest that any row may be, for when none is certain */
} ExtremePart;

typedef struct BoundsArgument {
    i32 certain;
    i32 low;
    i32 high;
    Oid type;
} BoundsArgument;

static const AggregateRule rules[] = {
    {"count_bounds", FAMILY_COUNT, .bounds = true}, {"sum_bounds", FAMILY_SUM, .bounds = true},
    {"avg_bounds", FAMILY_AVG, .bounds = true},     {"min_bounds", FAMILY_MIN, .bounds = true},
    {"max_bounds", FAMILY_MAX, .bounds = true},
};

static bool belongs_to_extension(Oid function)
{
    Oid extension = getExtensionOfObject(ProcedureRelationId, function);
    return OidIsValid(extension) && extension == get_extension_oid(EXTENSION_NAME, true);
}

const AggregateRule *bounds_rule(const Aggref *aggref)
{
    if (aggref->aggtype != INT8RANGEOID && aggref->aggtype != NUMRANGEOID)
        return NULL;
    const char *name = get_func_name(aggref->aggfnoid);
    for (Size i = 0; i < lengthof(rules); i++)
        if (strcmp(name, rules[i].name) == 0 && belongs_to_extension(aggref->aggfnoid))
            return &rules[i];
    return NULL;
}

bool aggregates_are_bounds(List *aggregates)
{
    ListCell *cell;
    foreach (cell, aggregates)
        if (bounds_rule(lfirst(cell)) == NULL)
            return false;
    return aggregates != NIL;
}

i32 emit_certain(ProgramBuilder *builder, i32 value)
{
    return emit(builder, EXPR_CERTAIN, TYPE_BOOL, &value, 1, 0);
}

static i32 only_if(ProgramBuilder *builder, i32 condition, i32 value)
{
    return emit_if(builder, condition, value, emit_null(builder, emitted_type(builder, value)));
}

/* A value may be NULL and may not be, so the upper count is of those that are not surely NULL. */
static void split_count(ProgramBuilder *builder, AggregateSplit *split, i32 argument)
{
    i32 one = emit_integer(builder, 1);
    i32 presence = emit_null_if(builder, emit_unary(builder, EXPR_IS_NULL, argument), one);
    add_part(split, AGGREGATE_COUNT, only_if(builder, emit_certain(builder, argument), one), INT8OID);
    add_part(split, AGGREGATE_COUNT, emit_unary(builder, EXPR_LEAST, presence), INT8OID);
}

static void split_extreme(ProgramBuilder *builder, AggregateSplit *split, const BoundsArgument *value,
                          bool greatest)
{
    AggregateKind kind = greatest ? AGGREGATE_MAX : AGGREGATE_MIN;
    i32 inner = greatest ? value->low : value->high;
    add_part(split, kind, greatest ? value->high : value->low, value->type);
    add_part(split, kind, only_if(builder, value->certain, inner), value->type);
    add_part(split, greatest ? AGGREGATE_MIN : AGGREGATE_MAX, inner, value->type);
}

static i32 float_size(ProgramBuilder *builder, const BoundsArgument *value)
{
    if (value->type != FLOAT8OID)
        return emit_null(builder, TYPE_FLOAT8);
    i32 below = emit_unary(builder, EXPR_NEG, value->low);
    return emit_if(builder, emit_binary(builder, EXPR_GT, below, value->high), below, value->high);
}

/* `in_low` and `in_high` pick the rows of each sum. */
static void split_total(ProgramBuilder *builder, AggregateSplit *split, const BoundsArgument *value,
                        i32 in_low, i32 in_high)
{
    i32 approximates = emit(builder, EXPR_APPROXIMATES, TYPE_BOOL, NULL, 0, 0);
    add_part(split, AGGREGATE_COUNT, only_if(builder, approximates, value->low), INT8OID);
    add_part(split, AGGREGATE_SUM, only_if(builder, in_low, value->low), value->type);
    add_part(split, AGGREGATE_SUM, only_if(builder, in_high, value->high), value->type);
    add_part(split, AGGREGATE_MAX, float_size(builder, value), FLOAT8OID);
}

/* A doubtful row counts only where it widens the range. */
static void split_sum(ProgramBuilder *builder, AggregateSplit *split, const BoundsArgument *value)
{
    i32 zero = value->type == FLOAT8OID ? emit_float(builder, 0) : emit_integer(builder, 0);
    i32 lowers = emit_binary(builder, EXPR_LT, value->low, zero);
    i32 raises = emit_binary(builder, EXPR_GE, value->high, zero);
    split_total(builder, split, value, emit_binary(builder, EXPR_OR, value->certain, lowers),
                emit_binary(builder, EXPR_OR, value->certain, raises));
}

static void split_average(ProgramBuilder *builder, AggregateSplit *split, const BoundsArgument *value,
                          bool long_digits)
{
    split_total(builder, split, value, value->certain, value->certain);
    add_part(split, AGGREGATE_COUNT, only_if(builder, value->certain, value->low), INT8OID);
    for (int greatest = 0; greatest < 2; greatest++) {
        i32 end = greatest ? value->high : value->low;
        add_part(split, greatest ? AGGREGATE_MAX : AGGREGATE_MIN,
                 emit_null_if(builder, value->certain,
                              long_digits ? emit_convert(builder, end, TYPE_FLOAT8) : end),
                 long_digits ? FLOAT8OID : value->type);
    }
}

void bounds_split(ProgramBuilder *builder, AggregateSplit *split, AggregateFamily family, i32 argument)
{
    if (family == FAMILY_COUNT) {
        split_count(builder, split, argument);
        return;
    }
    bool floats = emitted_type(builder, argument) != TYPE_EXACT;
    if (floats && family == FAMILY_AVG)
        argument = squarable(builder, argument);
    BoundsArgument value = {emit_certain(builder, argument), emit_unary(builder, EXPR_LEAST, argument),
                            emit_unary(builder, EXPR_GREATEST, argument), floats ? FLOAT8OID : NUMERICOID};
    if (family == FAMILY_SUM)
        split_sum(builder, split, &value);
    else if (family == FAMILY_AVG)
        split_average(builder, split, &value, is_unrounded_quotient(builder, argument));
    else
        split_extreme(builder, split, &value, family == FAMILY_MAX);
}

static Node *as_numeric(Node *number)
{
    return exprType(number) == FLOAT8OID ? CALL(F_NUMERIC_FLOAT8, number) : number;
}

/* NULL if `low` is, where numrange() would leave that end open. */
static Node *closed_range(Node *low, Node *high)
{
    return make_if(make_is_not_null(low),
                   CALL(F_NUMRANGE_NUMERIC_NUMERIC_TEXT, as_numeric(low), as_numeric(high), make_text("[]")),
                   NULL);
}

static Node *finish_extreme(List *parts, bool greatest)
{
    Node *outer = list_nth(parts, EXTREME_OUTER), *certain = list_nth(parts, EXTREME_CERTAIN);
    Node *inner = make_if(make_is_not_null(certain), certain, list_nth(parts, EXTREME_OPPOSITE));
    return greatest ? closed_range(inner, outer) : closed_range(outer, inner);
}

static Node *exact_total(List *parts, bool average)
{
    Node *sum = list_nth(parts, TOTAL_LOW);
    if (!average)
        return sum;
    Node *count = list_nth(parts, TOTAL_CERTAIN);
    return exprType(sum) == FLOAT8OID ? CALL(F_FLOAT8DIV, sum, CALL(F_FLOAT8_INT8, count))
                                      : CALL(F_NUMERIC_DIV, sum, CALL(F_NUMERIC_INT8, count));
}

static Node *finish_total(List *parts, bool average)
{
    List *arguments = NIL;
    Oid types[AGGREGATE_MAX_PARTS];
    for (int i = 0; i < list_length(parts); i++) {
        arguments =
            lappend(arguments, i == TOTAL_FLOAT_SIZE ? list_nth(parts, i) : as_numeric(list_nth(parts, i)));
        types[i] = exprType(llast(arguments));
    }
    List *name = list_make2(makeString(EXTENSION_NAME),
                            makeString(average ? "finish_avg_bounds" : "finish_sum_bounds"));
    Node *exact = exact_total(parts, average);
    return make_if(CALL(F_INT8GT, list_nth(parts, TOTAL_ESTIMATED), make_int8(0)),
                   make_call(LookupFuncName(name, list_length(parts), types, false), arguments),
                   closed_range(exact, exact));
}

Expr *bounds_finish(AggregateFamily family, List *parts)
{
    if (family == FAMILY_COUNT)
        return (Expr *)CALL(F_INT8RANGE_INT8_INT8_TEXT, linitial(parts), lsecond(parts), make_text("[]"));
    if (family == FAMILY_MIN || family == FAMILY_MAX)
        return (Expr *)finish_extreme(parts, family == FAMILY_MAX);
    return (Expr *)finish_total(parts, family == FAMILY_AVG);
}
