/* Correlation, covariance and regression, from the sums of both arguments, their squares and
 * their product. */
#include "postgres.h"

#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "common/rules/operations.h"
#include "pg/planner/aggregate/aggregate_rule.h"
#include "pg/planner/expr/internal.h"

/* Fourth powers of sizes between this and its inverse neither overflow nor vanish. */
#define LARGEST_SIZE 1e60

/* The parts are the count, the sum of products, and then these for y and for x. */
typedef enum SidePart {
    SIDE_SUM,
    SIDE_SQUARES,
    SIDE_MIN,
    SIDE_MAX,
    SIDE_PARTS
} SidePart;

#define FIRST_SIDE_PART 2

const AggregateRule *paired_rule(const Aggref *aggref)
{
    static const AggregateRule rule = {"regression", FAMILY_PAIRED};
    const char *name = get_func_name(aggref->aggfnoid);
    bool is_paired = aggref->aggfnoid == F_CORR || strncmp(name, "covar_", strlen("covar_")) == 0 ||
                     strncmp(name, "regr_", strlen("regr_")) == 0;
    return is_paired && !aggref->aggdistinct && !aggref->aggorder && OidIsValid(aggref->aggtranstype) ? &rule
                                                                                                      : NULL;
}

/* Sizes are compared by their bits, which rise as they do, with NaN on top. */
static i32 ordinary(ProgramBuilder *builder, i32 value)
{
    i32 size = emit_unary(builder, EXPR_ABS, value), bits = emit(builder, EXPR_FORM, TYPE_EXACT, &size, 1, 0);
    i32 is_not_tiny =
        emit_binary(builder, EXPR_OR, emit_with(builder, EXPR_GT, bits, as_bits(1 / LARGEST_SIZE)),
                    emit_with(builder, EXPR_EQ, bits, 0));
    return emit_binary(
        builder, EXPR_REQUIRE,
        emit_binary(builder, EXPR_AND, emit_with(builder, EXPR_LT, bits, as_bits(LARGEST_SIZE)), is_not_tiny),
        value);
}

static i32 product(ProgramBuilder *builder, i32 a, i32 b)
{
    return emit(builder, EXPR_MUL, TYPE_FLOAT8, (i32[]){a, b}, 2, true);
}

bool paired_split(Translator *translator, Aggref *aggref, AggregateSplit *split)
{
    ProgramBuilder *builder = translator->builder;
    i32 sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] = aggregate_filtered(translator, aggref,
                                      translate_expr(translator, list_nth(aggregate_operands(aggref), i)));
    i32 is_absent = emit_binary(builder, EXPR_NE, emit_unary(builder, EXPR_IS_NULL, sides[0]),
                                emit_unary(builder, EXPR_IS_NULL, sides[1]));
    for (int i = 0; i < 2; i++)
        sides[i] = emit_null_if(builder, is_absent, sides[i]);
    *split = (AggregateSplit){.aggref = aggref};
    add_part(split, AGGREGATE_COUNT, sides[0], INT8OID);
    if (aggref->aggfnoid == F_REGR_COUNT)
        return sides[0] != NONE;
    add_part(split, AGGREGATE_TOTAL,
             product(builder, ordinary(builder, sides[0]), ordinary(builder, sides[1])), FLOAT8OID);
    for (int i = 0; i < 2; i++) {
        add_part(split, AGGREGATE_TOTAL, sides[i], FLOAT8OID);
        add_part(split, AGGREGATE_TOTAL, product(builder, sides[i], sides[i]), FLOAT8OID);
        add_part(split, AGGREGATE_MIN, sides[i], FLOAT8OID);
        add_part(split, AGGREGATE_MAX, sides[i], FLOAT8OID);
    }
    return sides[0] != NONE;
}

typedef struct Side {
    i32 sum;
    i32 is_flat;
    i32 spread; /* the sum of squared distances from the mean */
} Side;

static i32 over(ProgramBuilder *builder, i32 a, i32 b)
{
    return emit_binary(builder, EXPR_DIV, a, b);
}

static i32 about_means(ProgramBuilder *builder, i32 count, i32 products, i32 sum, i32 other_sum)
{
    return over(builder,
                emit_binary(builder, EXPR_SUB, emit_binary(builder, EXPR_MUL, count, products),
                            emit_binary(builder, EXPR_MUL, sum, other_sum)),
                count);
}

static Side side_of(ProgramBuilder *builder, i32 count, const i32 *parts)
{
    i32 is_flat = emit_binary(builder, EXPR_EQ, parts[SIDE_MIN], parts[SIDE_MAX]);
    i32 spread = about_means(builder, count, parts[SIDE_SQUARES], parts[SIDE_SUM], parts[SIDE_SUM]);
    i32 survives = emit_binary(
        builder, EXPR_GE, spread,
        emit_binary(builder, EXPR_MUL, parts[SIDE_SQUARES], emit_float(builder, MIN_SURVIVING_SHARE)));
    return (Side){parts[SIDE_SUM], is_flat,
                  emit_if(builder, is_flat, emit_float(builder, 0),
                          emit_binary(builder, EXPR_REQUIRE, survives, spread))};
}

static i32 paired_value(ProgramBuilder *builder, Oid function, i32 count, const Side *y, const Side *x,
                        i32 joint)
{
    i32 both_spreads = emit_binary(builder, EXPR_MUL, x->spread, y->spread);
    switch (function) {
    case F_REGR_AVGX:
    case F_REGR_AVGY:
        return over(
            builder,
            emit_binary(builder, EXPR_ADD, (function == F_REGR_AVGX ? x : y)->sum, emit_float(builder, 0)),
            count);
    case F_REGR_SXX:
    case F_REGR_SYY:
        return (function == F_REGR_SXX ? x : y)->spread;
    case F_REGR_SXY:
        return joint;
    case F_COVAR_POP:
        return over(builder, joint, count);
    case F_COVAR_SAMP:
        return emit_null_if(
            builder, emit_binary(builder, EXPR_LT, count, emit_float(builder, 2)),
            over(builder, joint, emit_binary(builder, EXPR_SUB, count, emit_float(builder, 1))));
    case F_CORR:
        return emit_null_if(builder, emit_binary(builder, EXPR_OR, x->is_flat, y->is_flat),
                            over(builder, joint, emit_unary(builder, EXPR_SQRT, both_spreads)));
    case F_REGR_R2:
        return emit_null_if(
            builder, x->is_flat,
            emit_if(builder, y->is_flat, emit_float(builder, 1),
                    over(builder, emit_binary(builder, EXPR_MUL, joint, joint), both_spreads)));
    case F_REGR_SLOPE:
        return emit_null_if(builder, x->is_flat, over(builder, joint, x->spread));
    default:
        return emit_null_if(
            builder, x->is_flat,
            over(builder,
                 emit_binary(builder, EXPR_SUB, y->sum,
                             over(builder, emit_binary(builder, EXPR_MUL, x->sum, joint), x->spread)),
                 count));
    }
}

i32 paired_finish(ProgramBuilder *builder, const Aggref *aggref, const i32 *parts)
{
    if (aggref->aggfnoid == F_REGR_COUNT)
        return parts[0];
    i32 count = emit_convert(builder, parts[0], TYPE_FLOAT8);
    Side y = side_of(builder, count, parts + FIRST_SIDE_PART),
         x = side_of(builder, count, parts + FIRST_SIDE_PART + SIDE_PARTS);
    i32 joint = emit_if(builder, emit_binary(builder, EXPR_OR, x.is_flat, y.is_flat), emit_float(builder, 0),
                        about_means(builder, count, parts[1], x.sum, y.sum));
    i32 is_sound = emit_not_null(builder, emit_binary(builder, EXPR_ADD, x.spread, y.spread));
    joint = emit_binary(builder, EXPR_REQUIRE, is_sound, joint);
    return emit_null_if(builder, emit_with(builder, EXPR_EQ, parts[0], 0),
                        paired_value(builder, aggref->aggfnoid, count, &y, &x, joint));
}
