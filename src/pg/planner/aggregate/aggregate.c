/* Splits aggregates into the engine's COUNT, SUM, MIN and MAX. */
#include "postgres.h"

#include "catalog/pg_aggregate.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/tlist.h"
#include "utils/float.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/typcache.h"

#include "pg/planner/aggregate/aggregate_rule.h"
#include "pg/planner/aggregate/bounds.h"
#include "pg/planner/expr/calendar.h"

/* PostgreSQL's avg also sums squares, and raises an error if those overflow. */
#define MAX_SQUARABLE 1e140

#define ADDEND_LEVELS 6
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
    {"bit_and", FAMILY_BIT_AND},
    {"bit_or", FAMILY_BIT_OR},
    {"bit_xor", FAMILY_BIT_XOR},
    {"var_pop", FAMILY_SPREAD},
    {"var_samp", FAMILY_SPREAD, .sample = true},
    {"variance", FAMILY_SPREAD, .sample = true},
    {"stddev_pop", FAMILY_SPREAD, .root = true},
    {"stddev_samp", FAMILY_SPREAD, .sample = true, .root = true},
    {"stddev", FAMILY_SPREAD, .sample = true, .root = true},
    {"percentile_cont", FAMILY_PERCENTILE, .continuous = true},
    {"percentile_disc", FAMILY_PERCENTILE},
    {"mode", FAMILY_MODE},
    {"string_agg", FAMILY_STRING},
    {"array_agg", FAMILY_ARRAY},
};

static Node *input_of(const Aggref *aggref)
{
    return aggref->args ? (Node *)linitial_node(TargetEntry, aggref->args)->expr : NULL;
}

/* Can the engine apply its DISTINCT and its ORDER BY? */
static bool takes_clauses(const AggregateRule *rule, const Aggref *aggref)
{
    if (aggregate_row_fields(aggref))
        return true;
    ListCell *cell;
    foreach (cell, aggref->aggdistinct     ? aggref->aggdistinct
                   : rule_is_ordered(rule) ? aggref->aggorder
                                           : NIL) {
        SortGroupClause *clause = lfirst(cell);
        Node *key = get_sortgroupclause_expr(clause, aggref->args);
        if ((rule_is_ordered(rule) && sort_key_obstacle(key, clause->sortop)) ||
            ((aggref->aggdistinct || rule->family == FAMILY_MODE) && loose_key_obstacle(key, clause->eqop)))
            return false;
    }
    /* ORDER BY changes nothing but the rounding of floats, and that is why people write it. */
    return rule_is_ordered(rule) || !aggref->aggorder || expr_kind(input_of(aggref)) != KIND_FLOAT;
}

static bool takes_input(const AggregateRule *rule, const Aggref *aggref)
{
    AggregateFamily family = rule->family;
    if (family == FAMILY_COUNT || family == FAMILY_STRING)
        return true;
    if (family == FAMILY_ARRAY)
        return aggregate_is_array(aggref->aggfnoid);
    Node *input = input_of(aggref);
    TypeKind kind = expr_kind(input);
    if (family == FAMILY_MIN || family == FAMILY_MAX)
        return value_type_of(exprType(input)) == TYPE_BYTES ||
               (kind != KIND_OPAQUE && kind != KIND_UNORDERED);
    if (kind == KIND_INTERVAL)
        return family < FAMILY_SPREAD || (family >= FAMILY_PERCENTILE && !rule->continuous);
    return family >= FAMILY_PERCENTILE || kind_is_number(kind);
}

static const AggregateRule *native_rule(const Aggref *aggref)
{
    const char *name = get_func_name(aggref->aggfnoid);
    for (const AggregateRule *rule = rules; rule < rules + lengthof(rules); rule++)
        if (strcmp(name, rule->name) == 0)
            return takes_input(rule, aggref) && takes_clauses(rule, aggref) ? rule : NULL;
    return paired_rule(aggref);
}

const AggregateRule *aggregate_rule(const Aggref *aggref)
{
    if (aggref->aggsplit != AGGSPLIT_SIMPLE)
        return NULL;
    const AggregateRule *rule = is_built_in(aggref->aggfnoid) ? native_rule(aggref) : bounds_rule(aggref);
    return rule ? rule : foreign_rule(aggref);
}

/* Variance ignores a shift, and sums of squares lose less near zero. */
static i32 centred(Translator *translator, Node *input, i32 value)
{
    ProgramBuilder *builder = translator->builder;
    double centre = column_narrow_centre(translator->root, input);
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

/* A float sum is approximate already, so a GPU's own logarithms and the like may feed it. */
static i32 as_addend(ProgramBuilder *builder, i32 value, int levels)
{
    if (value == NONE || levels == 0 || emitted_type(builder, value) != TYPE_FLOAT8)
        return value;
    ProgramExpr expr = *emitted(builder, value);
    bool is_math = expr.kind == EXPR_MATH;
    if (!is_math && expr.kind != EXPR_IF && expr.kind != EXPR_OR_ELSE &&
        (expr.kind < EXPR_ADD || expr.kind > EXPR_ABS))
        return value;
    i32 operands[3];
    for (int i = 0; i < expr.args.count; i++)
        operands[i] = as_addend(builder, emitted_operand(builder, value, i), is_math ? 0 : levels - 1);
    return emit(builder, expr.kind, expr.type, operands, expr.args.count,
                expr.value | (is_math ? MATH_MAY_DIFFER : 0));
}

static bool is_extreme_difference(const Aggref *aggref)
{
    return aggregate_is_extreme(aggref) && !aggref->aggdistinct && interval_is_difference(input_of(aggref));
}

static i32 translate_input(Translator *translator, const AggregateRule *rule, const Aggref *aggref)
{
    Node *input = input_of(aggref);
    if (!input || aggregate_row_fields(aggref))
        return emit_integer(translator->builder, 1);
    if (is_extreme_difference(aggref) ||
        (rule->family == FAMILY_COUNT && !aggref->aggdistinct && interval_is_difference(input)))
        return interval_length(translator, input);
    i32 value = translate_expr(translator, input);
    if ((rule->family == FAMILY_SUM || rule->family == FAMILY_AVG) && !aggref->aggdistinct)
        return as_addend(translator->builder, value, ADDEND_LEVELS);
    return rule->family == FAMILY_SPREAD && expr_kind(input) == KIND_FLOAT && !aggref->aggdistinct
               ? centred(translator, input, value)
               : value;
}

i32 aggregate_filtered(Translator *translator, const Aggref *aggref, i32 value)
{
    ProgramBuilder *builder = translator->builder;
    if (!aggref->aggfilter || value == NONE)
        return value;
    return emit_if(builder, translate_expr(translator, (Node *)aggref->aggfilter), value,
                   emit_null(builder, emitted_type(builder, value)));
}

i32 aggregate_argument(Translator *translator, Aggref *aggref)
{
    const AggregateRule *rule = aggregate_rule(aggref);
    if (!rule)
        return builder_refuse(translator->builder, "aggregate %s is not supported",
                              format_procedure(aggref->aggfnoid));
    return aggregate_filtered(translator, aggref, translate_input(translator, rule, aggref));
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

/* Months, days and time add up apart. A FILTER is applied to each, so that no interval has to be built. */
static void split_interval(ProgramBuilder *builder, AggregateSplit *split, i32 value)
{
    bool is_filtered = emitted_is(builder, value, EXPR_IF) &&
                       emitted_is(builder, emitted_operand(builder, value, 2), EXPR_NULL);
    IntervalParts parts = interval_parts(builder, is_filtered ? emitted_operand(builder, value, 1) : value);
    i32 counts = emit_not_null(builder, parts.time);
    if (is_filtered)
        counts = emit_binary(
            builder, EXPR_AND,
            emit_coalesce(builder, emitted_operand(builder, value, 0), emit_bool(builder, false)), counts);
    i32 addends[] = {parts.months, parts.days, parts.time};
    for (Size i = 0; i < lengthof(addends); i++)
        add_part(split, AGGREGATE_SUM,
                 emit_if(builder, counts, part_value(builder, addends[i]), emit_null(builder, TYPE_EXACT)),
                 NUMERICOID);
    add_part(split, AGGREGATE_COUNT, split->parts[2].argument, INT8OID);
}

bool aggregate_split(ProgramBuilder *builder, Aggref *aggref, i32 argument, AggregateSplit *split)
{
    const AggregateRule *rule = aggregate_rule(aggref);
    *split = (AggregateSplit){.aggref = aggref};
    if (!rule || rule_is_ordered(rule) || rule->family == FAMILY_PAIRED ||
        (aggref->aggorder && rule->bounds)) {
        builder_refuse(builder, "aggregate %s is not supported in this form",
                       format_procedure(aggref->aggfnoid));
        return false;
    }
    if (rule->bounds)
        bounds_split(builder, split, rule->family, argument);
    else if (is_extreme_difference(aggref))
        add_part(split, aggregate_extreme_kind(aggref), argument, NUMERICOID);
    else if (aggref->aggtype == INTERVALOID && !aggregate_is_extreme(aggref))
        split_interval(builder, split, argument);
    else if (rule->family == FAMILY_COUNT || rule->family == FAMILY_SUM)
        add_part(split, rule->family == FAMILY_SUM ? AGGREGATE_SUM : AGGREGATE_COUNT, argument,
                 aggref->aggtype);
    else if (rule->family == FAMILY_MIN || rule->family == FAMILY_MAX)
        add_part(split, rule->family == FAMILY_MIN ? AGGREGATE_MIN : AGGREGATE_MAX,
                 ordered_form(builder, argument, aggref->aggtype, aggref->inputcollid), aggref->aggtype);
    else if (rule->family >= FAMILY_BIT_AND && rule->family <= FAMILY_BIT_XOR)
        add_part(split, AGGREGATE_BIT_AND + (rule->family - FAMILY_BIT_AND), argument, aggref->aggtype);
    else
        split_moments(builder, split, argument, rule->family == FAMILY_SPREAD);
    return split->parts[0].argument != NONE;
}

bool aggregate_split_rows(Translator *translator, Aggref *aggref, AggregateSplit *split)
{
    const AggregateRule *rule = aggregate_rule(aggref);
    if (rule && rule->family == FAMILY_PAIRED)
        return paired_split(translator, aggref, split);
    i32 argument = aggregate_argument(translator, aggref);
    return argument != NONE && aggregate_split(translator->builder, aggref, argument, split);
}

i32 aggregate_recombined(ProgramBuilder *builder, const AggregatePart *part, i32 column)
{
    const ProgramExpr *argument = &builder->program.exprs[part->argument];
    if (part->kind == AGGREGATE_COUNT || argument->kind != EXPR_COLLATE)
        return column;
    return emit(builder, EXPR_COLLATE, TYPE_BYTES, &column, 1, argument->value);
}

static const char *inputs_obstacle(Translator *trial, const Aggref *aggref, List *operands)
{
    ListCell *cell;
    foreach (cell, operands)
        if (aggregate_filtered(trial, aggref, translate_expr(trial, lfirst(cell))) == NONE)
            return trial->builder->obstacle;
    return NULL;
}

static const char *ordered_obstacle(Translator *trial, const Aggref *aggref)
{
    if (aggregate_is_foreign(aggref))
        return inputs_obstacle(trial, aggref, aggregate_listed_values(aggref));
    const char *obstacle = inputs_obstacle(trial, aggref, get_tlist_exprs(aggref->args, true));
    Node *fraction = aggref->aggdirectargs ? linitial(aggref->aggdirectargs) : NULL;
    if (!obstacle && fraction && (exprType(fraction) != FLOAT8OID || !expr_is_constant(trial, fraction)))
        return "a percentile whose fraction varies";
    return obstacle;
}

static const char *row_fields_obstacle(Translator *trial, const Aggref *aggref)
{
    const char *obstacle = inputs_obstacle(trial, aggref, aggregate_row_fields(aggref));
    ListCell *cell;
    foreach (cell, aggregate_row_fields(aggref))
        if (!obstacle)
            obstacle = loose_key_obstacle(
                lfirst(cell), lookup_type_cache(exprType(lfirst(cell)), TYPECACHE_EQ_OPR)->eq_opr);
    return obstacle;
}

const char *aggregate_obstacle(PlannerInfo *root, Aggref *aggref)
{
    Translator trial = trial_translator(root);
    if (aggregate_is_ordered(aggref))
        return ordered_obstacle(&trial, aggref);
    AggregateSplit split;
    if (!aggregate_split_rows(&trial, aggref, &split))
        return trial.builder->obstacle;
    return aggregate_row_fields(aggref) ? row_fields_obstacle(&trial, aggref) : NULL;
}

bool aggregate_reads_quotient(PlannerInfo *root, Aggref *aggref)
{
    Translator trial = trial_translator(root);
    i32 argument = aggregate_argument(&trial, aggref);
    return argument != NONE && is_unrounded_quotient(trial.builder, argument);
}
