/* Splits aggregates into the engine's COUNT, SUM, MIN and MAX. */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/float.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/typcache.h"

#include "pg/planner/aggregate/aggregate_rule.h"
#include "pg/planner/aggregate/bounds.h"
#include "pg/planner/expr/calendar.h"

/* PostgreSQL's avg also sums squares, and raises an error if those overflow. */
#define MAX_SQUARABLE 1e140

#define QUOTIENT_SEARCH_NODES 100

static const AggregateRule rules[] = {
    {"count", FAMILY_COUNT},
    {"sum", FAMILY_SUM},
    {"avg", FAMILY_AVG},
    {"min", FAMILY_MIN},
    {"max", FAMILY_MAX},
    {"bool_and", FAMILY_MIN},
    {"every", FAMILY_MIN},
    {"bool_or", FAMILY_MAX},
    {"var_pop", FAMILY_SPREAD},
    {"var_samp", FAMILY_SPREAD, .sample = true},
    {"variance", FAMILY_SPREAD, .sample = true},
    {"stddev_pop", FAMILY_SPREAD, .root = true},
    {"stddev_samp", FAMILY_SPREAD, .sample = true, .root = true},
    {"stddev", FAMILY_SPREAD, .sample = true, .root = true},
    {"percentile_cont", FAMILY_PERCENTILE, .continuous = true},
    {"percentile_disc", FAMILY_PERCENTILE},
};

static Node *input_of(const Aggref *aggref)
{
    return aggref->args ? (Node *)linitial_node(TargetEntry, aggref->args)->expr : NULL;
}

static bool takes_input(AggregateFamily family, const Aggref *aggref)
{
    if (family == FAMILY_COUNT)
        return true;
    TypeKind kind = expr_kind(input_of(aggref));
    if (kind == KIND_INTERVAL)
        return family != FAMILY_PERCENTILE && interval_is_difference(input_of(aggref));
    if (family == FAMILY_PERCENTILE)
        return kind_is_number(kind) || kind_is_moment(kind) || kind == KIND_TIME;
    return family == FAMILY_MIN || family == FAMILY_MAX || kind_is_number(kind);
}

const AggregateRule *aggregate_rule(const Aggref *aggref)
{
    if (aggref->aggsplit != AGGSPLIT_SIMPLE || list_length(aggref->args) > 1)
        return NULL;
    if (!is_built_in(aggref->aggfnoid))
        return bounds_rule(aggref);
    const char *name = get_func_name(aggref->aggfnoid);
    for (Size i = 0; i < lengthof(rules); i++)
        if (strcmp(name, rules[i].name) == 0)
            return takes_input(rules[i].family, aggref) ? &rules[i] : NULL;
    return NULL;
}

/* Variance ignores a shift, and sums of squares lose less near zero. */
static i32 centred(Translator *translator, Node *input, i32 value)
{
    ProgramBuilder *builder = translator->builder;
    double centre = domain_narrow_centre(translator->root, input);
    if (centre == 0)
        return value;
    /* The subtraction is exact for values within a factor of two of the centre. */
    i32 shifted = emit_binary(builder, EXPR_SUB, emit_convert(builder, value, TYPE_FLOAT8),
                              emit_float(builder, centre));
    i32 restored = emit_binary(builder, EXPR_ADD, shifted, emit_float(builder, centre));
    i32 exact = emit_binary(builder, EXPR_EQ, restored, emit_convert(builder, value, TYPE_FLOAT8));
    return emit_binary(builder, EXPR_REQUIRE, exact, shifted);
}

/* A numeric quotient has 16 or more significant digits, which the engine's 64-bit MIN and MAX cannot hold. */
static bool holds_quotient(const Program *program, const ProgramExpr *expr, int *budget)
{
    if (expr->type != TYPE_EXACT || (expr->kind >= EXPR_ROUND && expr->kind <= EXPR_CEIL) || (*budget)-- <= 0)
        return false;
    for (i32 i = 0; expr->kind != EXPR_DIV && i < expr->args.count; i++)
        if (holds_quotient(program, list_expr(program, expr->args, i), budget))
            return true;
    return expr->kind == EXPR_DIV;
}

bool is_unrounded_quotient(const ProgramBuilder *builder, i32 value)
{
    return holds_quotient(&builder->program, &builder->program.exprs[value], &(int){QUOTIENT_SEARCH_NODES});
}

static i32 extreme_input(Translator *translator, const AggregateRule *rule, Node *input, i32 value)
{
    ProgramBuilder *builder = translator->builder;
    if (emitted_type(builder, value) == TYPE_BYTES && !domain_is_small(translator, input))
        return builder_refuse(builder, "%s of text of many distinct values is not supported", rule->name);
    if (is_unrounded_quotient(builder, value))
        return builder_refuse(builder, "%s of an unrounded numeric quotient is not supported", rule->name);
    return value;
}

static i32 translate_input(Translator *translator, const AggregateRule *rule, const Aggref *aggref)
{
    Node *input = input_of(aggref);
    if (!input)
        return emit_integer(translator->builder, 1);
    if (expr_kind(input) == KIND_INTERVAL && interval_is_difference(input))
        return interval_length(translator, input);
    i32 value = translate_expr(translator, input);
    if (value != NONE && (rule->family == FAMILY_MIN || rule->family == FAMILY_MAX))
        return extreme_input(translator, rule, input, value);
    return rule->family == FAMILY_SPREAD && expr_kind(input) == KIND_FLOAT && !aggref->aggdistinct
               ? centred(translator, input, value)
               : value;
}

i32 aggregate_argument(Translator *translator, Aggref *aggref)
{
    ProgramBuilder *builder = translator->builder;
    const AggregateRule *rule = aggregate_rule(aggref);
    if (!rule)
        return builder_refuse(builder, "aggregate %s is not supported", format_procedure(aggref->aggfnoid));
    i32 value = translate_input(translator, rule, aggref);
    if (!aggref->aggfilter || value == NONE)
        return value;
    return emit_if(builder, translate_expr(translator, (Node *)aggref->aggfilter), value,
                   emit_null(builder, emitted_type(builder, value)));
}

void add_part(AggregateSplit *split, AggregateKind kind, i32 argument, Oid type)
{
    split->parts[split->count++] = (AggregatePart){kind, argument, kind == AGGREGATE_COUNT ? INT8OID : type};
}

i32 squarable(ProgramBuilder *builder, i32 value)
{
    bool single = emitted_type(builder, value) == TYPE_FLOAT4;
    value = emit_convert(builder, value, TYPE_FLOAT8);
    if (single)
        return value;
    i32 size = emit_unary(builder, EXPR_ABS, value);
    i32 safe =
        emit_binary(builder, EXPR_OR, emit_binary(builder, EXPR_LT, size, emit_float(builder, MAX_SQUARABLE)),
                    emit_binary(builder, EXPR_GE, size, emit_float(builder, get_float8_infinity())));
    return emit_binary(builder, EXPR_REQUIRE, safe, value);
}

/* The parts are in the order of MomentPart. */
static void split_moments(ProgramBuilder *builder, AggregateSplit *split, i32 argument, bool spread)
{
    bool floats = emitted_type(builder, argument) != TYPE_EXACT;
    Oid type = floats ? FLOAT8OID : NUMERICOID;
    i32 value = floats ? squarable(builder, argument) : argument;
    add_part(split, AGGREGATE_COUNT, argument, INT8OID);
    add_part(split, AGGREGATE_SUM, value, type);
    if (spread)
        add_part(split, AGGREGATE_SUM, emit_binary(builder, EXPR_MUL, value, value), type);
    if (spread && floats) {
        add_part(split, AGGREGATE_MIN, value, type);
        add_part(split, AGGREGATE_MAX, value, type);
    }
}

/* `length` is a difference of timestamps, whose days and time add up apart. */
static void split_interval(ProgramBuilder *builder, AggregateSplit *split, AggregateFamily family, i32 length)
{
    if (family == FAMILY_MIN || family == FAMILY_MAX) {
        add_part(split, family == FAMILY_MIN ? AGGREGATE_MIN : AGGREGATE_MAX, length, INT8OID);
        return;
    }
    add_part(split, AGGREGATE_SUM, emit_with(builder, EXPR_QUOTIENT, length, USECS_PER_DAY), INT8OID);
    add_part(split, AGGREGATE_SUM, emit_with(builder, EXPR_MOD, length, USECS_PER_DAY), INT8OID);
    if (family == FAMILY_AVG)
        add_part(split, AGGREGATE_COUNT, length, INT8OID);
}

bool aggregate_split(ProgramBuilder *builder, Aggref *aggref, i32 argument, AggregateSplit *split)
{
    const AggregateRule *rule = aggregate_rule(aggref);
    *split = (AggregateSplit){.aggref = aggref};
    if (!rule || rule->family == FAMILY_PERCENTILE || aggref->aggorder) {
        builder_refuse(builder, "aggregate %s is not supported in this form",
                       format_procedure(aggref->aggfnoid));
        return false;
    }
    if (rule->bounds)
        bounds_split(builder, split, rule->family, argument);
    else if (aggref->aggtype == INTERVALOID)
        split_interval(builder, split, rule->family, argument);
    else if (rule->family == FAMILY_COUNT || rule->family == FAMILY_SUM)
        add_part(split, rule->family == FAMILY_SUM ? AGGREGATE_SUM : AGGREGATE_COUNT, argument,
                 aggref->aggtype);
    else if (rule->family == FAMILY_MIN || rule->family == FAMILY_MAX)
        add_part(split, rule->family == FAMILY_MIN ? AGGREGATE_MIN : AGGREGATE_MAX,
                 ordered_form(builder, argument, aggref->aggtype, aggref->inputcollid), aggref->aggtype);
    else
        split_moments(builder, split, argument, rule->family == FAMILY_SPREAD);
    return split->parts[0].argument != NONE;
}

i32 aggregate_recombined(ProgramBuilder *builder, const AggregatePart *part, i32 column)
{
    const ProgramExpr *argument = &builder->program.exprs[part->argument];
    if (part->kind == AGGREGATE_COUNT || argument->kind != EXPR_COLLATE)
        return column;
    return emit(builder, EXPR_COLLATE, TYPE_BYTES, &column, 1, argument->value);
}

bool aggregate_percentile(Translator *translator, Aggref *aggref, i32 *fraction_param, i32 *continuous)
{
    const AggregateRule *rule = aggregate_rule(aggref);
    if (!rule || rule->family != FAMILY_PERCENTILE)
        return false;
    Node *fraction = linitial(aggref->aggdirectargs);
    Oid ascending = lookup_type_cache(exprType(input_of(aggref)), TYPECACHE_LT_OPR)->lt_opr;
    if (exprType(fraction) != FLOAT8OID || !expr_is_constant(translator, fraction) ||
        linitial_node(SortGroupClause, aggref->aggorder)->sortop != ascending)
        return false;
    *fraction_param = translate_param(translator, fraction, PARAM_FORM_SCALAR);
    *continuous = rule->continuous;
    return *fraction_param != NONE;
}

const char *aggregate_obstacle(PlannerInfo *root, Aggref *aggref)
{
    Translator trial = trial_translator(root);
    AggregateSplit split;
    i32 fraction;
    i32 continuous;
    i32 argument = aggregate_argument(&trial, aggref);
    if (argument == NONE)
        return trial.builder->obstacle;
    if (aggregate_percentile(&trial, aggref, &fraction, &continuous))
        return NULL;
    if (!aggregate_split(trial.builder, aggref, argument, &split))
        return trial.builder->obstacle;
    if (!aggref->aggdistinct)
        return NULL;
    return group_key_obstacle(input_of(aggref), linitial_node(SortGroupClause, aggref->aggdistinct)->eqop);
}
