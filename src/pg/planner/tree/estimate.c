/*
 * Counts the values of expressions.
 *
 * PostgreSQL gives date_trunc('day', t) as many values as t has, and so expects a million groups where a
 * dashboard shows thirty. Here a value's range and grain are followed through the calls that coarsen it.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_statistic.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"

#include "pg/planner/base/nodes.h"
#include "pg/planner/tree/estimate.h"
#include "pg/planner/tree/rel_state.h"

#define MAX_VISITS 500 /* subqueries that each use a column twice would otherwise take exponential time */
#define MANY 1e18
#define SECS_PER_MONTH (SECS_PER_YEAR / 12.0)

/* Times and intervals are in seconds. */
typedef struct Spread {
    double count;
    double span; /* from the least value to the greatest; infinite if unknown */
    double step; /* no two values are closer */
} Spread;

typedef struct Estimator {
    PlannerInfo *root;
    int *visits;
} Estimator;

static const Spread single_value = {1, 0, 0};

static Spread spread_of(Estimator estimator, Node *expr);

static Spread scattered(double count)
{
    return (Spread){Min(count, MANY), INFINITY, 0};
}

static Spread rounded_to(Spread spread, double step)
{
    spread.step = Max(spread.step, step);
    if (spread.step > 0)
        spread.count = Min(spread.count, ceil(spread.span / spread.step) + 1);
    return spread;
}

static Spread scaled_by(Spread spread, double factor)
{
    return factor > 0 && isfinite(factor) ? (Spread){spread.count, spread.span * factor, spread.step * factor}
                                          : scattered(spread.count);
}

static double grain_of(Oid type)
{
    return type == DATEOID ? SECS_PER_DAY : type == INT2OID || type == INT4OID || type == INT8OID;
}

/* NaN for a type that has no measure. */
static double measure(Datum value, Oid type)
{
    switch (type) {
    case INT2OID:
        return DatumGetInt16(value);
    case INT4OID:
        return DatumGetInt32(value);
    case INT8OID:
        return (double)DatumGetInt64(value);
    case FLOAT4OID:
        return DatumGetFloat4(value);
    case FLOAT8OID:
        return DatumGetFloat8(value);
    case NUMERICOID:
        return DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, value));
    case DATEOID:
        return (double)DatumGetDateADT(value) * SECS_PER_DAY;
    case TIMESTAMPOID:
    case TIMESTAMPTZOID:
        return (double)DatumGetTimestamp(value) / USECS_PER_SEC;
    case INTERVALOID: {
        const Interval *interval = DatumGetIntervalP(value);
        return interval->month * SECS_PER_MONTH + (double)interval->day * SECS_PER_DAY +
               (double)interval->time / USECS_PER_SEC;
    }
    default:
        return NAN;
    }
}

/* The size of a constant, or NaN. A stable call is left alone: it might raise an error that no row would. */
static double magnitude(const Node *expr)
{
    const Const *value = (const Const *)expr;
    return IsA(value, Const) && !value->constisnull ? fabs(measure(value->constvalue, value->consttype))
                                                    : NAN;
}

static double sampled_span(const VariableStatData *column)
{
    static const int kinds[] = {STATISTIC_KIND_MCV, STATISTIC_KIND_HISTOGRAM};
    double least = INFINITY, greatest = -INFINITY;
    for (Size i = 0; i < lengthof(kinds) && column->statsTuple; i++) {
        AttStatsSlot slot;
        if (!get_attstatsslot(&slot, column->statsTuple, kinds[i], InvalidOid, ATTSTATSSLOT_VALUES))
            continue;
        for (int k = 0; k < slot.nvalues; k++) {
            least = fmin(least, measure(slot.values[k], slot.valuetype));
            greatest = fmax(greatest, measure(slot.values[k], slot.valuetype));
        }
        free_attstatsslot(&slot);
    }
    return isfinite(greatest - least) ? greatest - least : INFINITY;
}

/* The share of rows that conditions on this column alone leave. They narrow its range about as much. */
static Selectivity own_selectivity(PlannerInfo *root, const RelOptInfo *rel, Var *column)
{
    List *own = NIL;
    ListCell *cell;
    foreach (cell, rel->baserestrictinfo) {
        const Expr *clause = lfirst_node(RestrictInfo, cell)->clause;
        const Var *tested = is_opclause(clause) ? (Var *)get_leftop(clause) : NULL;
        if (tested && IsA(tested, Var) && tested->varattno == column->varattno)
            own = lappend(own, lfirst(cell));
    }
    return Max(clauselist_selectivity(root, own, 0, JOIN_INNER, NULL), 1e-6);
}

/* The projection that gives a subquery's or CTE's columns, or the first of a UNION ALL; otherwise NULL. */
static const Tree *derivation_of(const PlannerInfo *root, const Var *column)
{
    const Tree *tree = rel_tree(root->simple_rel_array[column->varno]);
    if (tree == NULL || root->simple_rte_array[column->varno]->rtekind == RTE_RELATION)
        return NULL;
    while (tree->kind == TREE_FILTER)
        tree = tree->input;
    if (tree->kind == TREE_UNION)
        tree = linitial(tree->members);
    return tree->kind == TREE_PROJECT && column->varattno > 0 ? tree : NULL;
}

static Spread spread_of_column(Estimator estimator, Var *column, bool with_span)
{
    PlannerInfo *root = estimator.root;
    const RelOptInfo *rel = root->simple_rel_array[column->varno];
    const Tree *derivation = derivation_of(root, column);
    if (derivation) {
        Spread spread = spread_of((Estimator){derivation->input->root, estimator.visits},
                                  list_nth(derivation->project.columns, column->varattno - 1));
        spread.count = Min(spread.count, rel_tree(rel)->rows);
        return spread;
    }
    VariableStatData statistics;
    bool guessed;
    examine_variable(root, (Node *)column, 0, &statistics);
    Spread spread = scattered(get_variable_numdistinct(&statistics, &guessed));
    if (with_span)
        spread.span = sampled_span(&statistics) * own_selectivity(root, rel, column);
    ReleaseVariableStats(statistics);
    return spread;
}

typedef struct Unit {
    int code;
    double seconds;
    double cycle; /* how many values EXTRACT gives before they repeat; 0 if they never do */
} Unit;

static const Unit *unit_named(const Node *name)
{
    static const Unit units[] = {
        {DTK_SECOND, 1, 60},
        {DTK_MINUTE, SECS_PER_MINUTE, 60},
        {DTK_HOUR, SECS_PER_HOUR, 24},
        {DTK_DAY, SECS_PER_DAY, 31},
        {DTK_DOW, SECS_PER_DAY, 7},
        {DTK_ISODOW, SECS_PER_DAY, 7},
        {DTK_DOY, SECS_PER_DAY, 366},
        {DTK_WEEK, 7 * SECS_PER_DAY, 53},
        {DTK_MONTH, SECS_PER_MONTH, 12},
        {DTK_QUARTER, 3 * SECS_PER_MONTH, 4},
        {DTK_YEAR, SECS_PER_YEAR},
        {DTK_ISOYEAR, SECS_PER_YEAR},
        {DTK_DECADE, 10.0 * SECS_PER_YEAR},
        {DTK_CENTURY, 100.0 * SECS_PER_YEAR},
    };
    const Const *constant = (const Const *)name;
    if (!IsA(name, Const) || constant->constisnull || constant->consttype != TEXTOID)
        return NULL;
    char *word = TextDatumGetCString(constant->constvalue);
    word = downcase_truncate_identifier(word, (int)strlen(word), false);
    int code;
    if (DecodeUnits(0, word, &code) != UNITS && DecodeSpecial(0, word, &code) != UNITS)
        return NULL;
    for (Size i = 0; i < lengthof(units); i++)
        if (units[i].code == code)
            return &units[i];
    return NULL;
}

static Spread extracted(Spread spread, const Unit *unit)
{
    if (unit == NULL)
        return spread;
    spread = rounded_to(scaled_by(spread, 1 / unit->seconds), 1);
    return unit->cycle > 0 ? rounded_to((Spread){spread.count, Min(spread.span, unit->cycle - 1)}, 1)
                           : spread;
}

static bool is_among(const char *name, const char *names)
{
    return strstr(names, psprintf(" %s ", name)) != NULL;
}

/* A function has no more values than its arguments have combinations. */
static Spread spread_of_call(Estimator estimator, const char *name, List *args)
{
    Spread spread = single_value;
    int varying = 0;
    ListCell *cell;
    foreach (cell, args) {
        Spread argument = spread_of(estimator, lfirst(cell));
        if (argument.count > 1)
            spread = varying++ ? scattered(spread.count * argument.count) : argument;
    }
    if (varying == 0)
        return spread;
    if (strcmp(name, "date_trunc") == 0 && unit_named(linitial(args)))
        return rounded_to(spread, unit_named(linitial(args))->seconds);
    if (is_among(name, " extract date_part "))
        return extracted(spread, unit_named(linitial(args)));
    if (strcmp(name, "date_bin") == 0)
        return rounded_to(spread, fmax(magnitude(linitial(args)), 0));
    if (strcmp(name, "width_bucket") == 0)
        return scattered(fmin(spread.count, magnitude(llast(args)) + 2));
    if (is_among(name, " floor ceil ceiling round trunc "))
        return rounded_to(spread, list_length(args) == 1 ? 1 : fmax(pow(10, -magnitude(llast(args))), 0));
    if (is_among(name, " % mod "))
        return rounded_to((Spread){spread.count, fmin(spread.span, magnitude(llast(args)))}, spread.step);
    if (strcmp(name, "/") == 0)
        return scaled_by(spread, 1 / magnitude(llast(args)));
    if (strcmp(name, "*") == 0)
        return scaled_by(spread, fmin(magnitude(linitial(args)), magnitude(llast(args))));
    bool keeps_distances = is_among(name, " + - abs int2 int4 int8 float4 float8 numeric date timestamp "
                                          "timestamptz timezone to_timestamp ");
    return keeps_distances ? spread : scattered(spread.count);
}

static Spread spread_of_choice(Estimator estimator, List *choices)
{
    double count = 0;
    ListCell *cell;
    foreach (cell, choices) {
        Node *choice = lfirst(cell);
        count +=
            spread_of(estimator, IsA(choice, CaseWhen) ? (Node *)((CaseWhen *)choice)->result : choice).count;
    }
    return scattered(count);
}

static Spread spread_of_aggregate(Estimator estimator, const Aggref *aggref)
{
    const char *name = get_func_name(aggref->aggfnoid);
    if (is_among(name, " min max ") && aggref->args)
        return spread_of(estimator, (Node *)linitial_node(TargetEntry, aggref->args)->expr);
    return scattered(strcmp(name, "count") == 0 ? DEFAULT_NUM_DISTINCT : MANY);
}

static bool collect_operand(Node *node, void *operands)
{
    if (node && IsA(node, List))
        return expression_tree_walker(node, collect_operand, operands);
    if (node)
        *(List **)operands = lappend(*(List **)operands, node);
    return false;
}

static Spread spread_of_node(Estimator estimator, Node *expr)
{
    List *operands = NIL;
    switch (nodeTag(expr)) {
    case T_Var:
        return spread_of_column(estimator, (Var *)expr, true);
    case T_RelabelType:
        return spread_of(estimator, (Node *)((RelabelType *)expr)->arg);
    case T_Aggref:
        return spread_of_aggregate(estimator, (Aggref *)expr);
    case T_CaseExpr:
        return spread_of_choice(estimator,
                                lappend(list_copy(((CaseExpr *)expr)->args), ((CaseExpr *)expr)->defresult));
    case T_CoalesceExpr:
        return spread_of_choice(estimator, ((CoalesceExpr *)expr)->args);
    case T_OpExpr:
        return spread_of_call(estimator, get_opname(((OpExpr *)expr)->opno), ((OpExpr *)expr)->args);
    case T_FuncExpr:
        return spread_of_call(estimator, get_func_name(((FuncExpr *)expr)->funcid), ((FuncExpr *)expr)->args);
    default:
        expression_tree_walker(expr, collect_operand, &operands);
        return spread_of_call(estimator, "", operands);
    }
}

static Spread spread_of(Estimator estimator, Node *expr)
{
    if (expr == NULL || IsA(expr, Const))
        return single_value;
    if (++*estimator.visits > MAX_VISITS)
        return scattered(MANY);
    if (exprType(expr) == BOOLOID)
        return scattered(2);
    return rounded_to(spread_of_node(estimator, expr), grain_of(exprType(expr)));
}

double estimate_values(PlannerInfo *root, Node *expr)
{
    Estimator estimator = {root, &(int){0}};
    expr = strip_relabel(expr);
    return (IsA(expr, Var) ? spread_of_column(estimator, (Var *)expr, false) : spread_of(estimator, expr))
        .count;
}

static bool find_guessed_column(Node *node, void *context)
{
    PlannerInfo *root = context;
    if (node == NULL || !IsA(node, Var))
        return expression_tree_walker(node, find_guessed_column, root);
    VariableStatData statistics;
    bool guessed;
    examine_variable(root, node, 0, &statistics);
    get_variable_numdistinct(&statistics, &guessed);
    ReleaseVariableStats(statistics);
    return guessed && root->simple_rte_array[((Var *)node)->varno]->rtekind == RTE_RELATION;
}

bool estimate_is_guess(PlannerInfo *root, Node *expr)
{
    return find_guessed_column(expr, root);
}

static bool find_derived_column(Node *node, void *root)
{
    if (node && IsA(node, Var))
        return derivation_of(root, (Var *)node) != NULL;
    return expression_tree_walker(node, find_derived_column, root);
}

bool reads_derived_column(PlannerInfo *root, Node *expr)
{
    return find_derived_column(expr, root);
}

bool estimate_follows_row_order(PlannerInfo *root, Node *column)
{
    VariableStatData statistics;
    AttStatsSlot slot;
    bool follows = false;
    examine_variable(root, column, 0, &statistics);
    if (statistics.statsTuple && get_attstatsslot(&slot, statistics.statsTuple, STATISTIC_KIND_CORRELATION,
                                                  InvalidOid, ATTSTATSSLOT_NUMBERS)) {
        follows = fabsf(slot.numbers[0]) > 0.99F;
        free_attstatsslot(&slot);
    }
    ReleaseVariableStats(statistics);
    return follows;
}

static bool is_table_column(const PlannerInfo *root, const Node *expr, Relids relids)
{
    return IsA(expr, Var) && bms_is_member(((const Var *)expr)->varno, relids) &&
           root->simple_rte_array[((const Var *)expr)->varno]->rtekind == RTE_RELATION;
}

static double column_span(PlannerInfo *root, Node *column)
{
    VariableStatData statistics;
    examine_variable(root, column, 0, &statistics);
    double span = sampled_span(&statistics);
    ReleaseVariableStats(statistics);
    return span;
}

/*
 * The share of a column's values that the input's joins reach. Where it rises with its table's join key, as
 * in a calendar, that is the share of the key's range that the other side covers.
 */
static double reached_share(const Tree *input, Node *column)
{
    PlannerInfo *root = input->root;
    double share = 1;
    if (!is_table_column(root, column, input->relids))
        return share;
    const RelOptInfo *rel = root->simple_rel_array[((Var *)column)->varno];
    if (rel->baserestrictinfo || !rel->has_eclass_joins || !estimate_follows_row_order(root, column))
        return share;
    for (int i = -1; (i = bms_next_member(rel->eclass_indexes, i)) >= 0;) {
        double own = NAN, narrowest = INFINITY;
        ListCell *cell;
        foreach (cell, list_nth_node(EquivalenceClass, root->eq_classes, i)->ec_members) {
            Node *key = (Node *)lfirst_node(EquivalenceMember, cell)->em_expr;
            if (is_table_column(root, key, rel->relids) && estimate_follows_row_order(root, key))
                own = column_span(root, key);
            else if (is_table_column(root, key, input->relids))
                narrowest = fmin(narrowest, column_span(root, key));
        }
        share = isfinite(own) ? fmin(share, narrowest / own) : share;
    }
    return share;
}

/* PostgreSQL is left the plain columns, since it knows of extended statistics and of equal columns. */
double estimate_groups(const Tree *input, List *keys)
{
    PlannerInfo *root = input->root;
    List *plain = NIL;
    double combinations = 1;
    ListCell *cell;
    foreach (cell, keys) {
        double share = reached_share(input, lfirst(cell));
        if (share > 0.5 && IsA(strip_relabel(lfirst(cell)), Var) && !reads_derived_column(root, lfirst(cell)))
            plain = lappend(plain, lfirst(cell));
        else
            combinations =
                Min(combinations * ceil(Max(share * estimate_values(root, lfirst(cell)), 1)), MANY);
    }
    combinations *= estimate_num_groups(root, plain, input->rows, NULL, NULL);
    if (list_length(plain) < list_length(keys) && !reads_derived_column(root, (Node *)keys))
        combinations = Min(combinations, estimate_num_groups(root, keys, input->rows, NULL, NULL));
    return clamp_row_est(Min(combinations, input->rows));
}

double estimate_combinations(const Tree *input, List *keys)
{
    double combinations = 1;
    ListCell *cell;
    foreach (cell, keys)
        combinations = Min(combinations * estimate_values(input->root, lfirst(cell)), input->rows);
    return clamp_row_est(combinations);
}

double estimate_rows_kept(const Tree *input, const Ordering *ordering)
{
    if (ordering->count == NULL)
        return input->rows;
    List *keys = list_truncate(list_copy(ordering->exprs), ordering->partition_keys);
    return Min(input->rows, ordering->estimated_count * (keys ? estimate_groups(input, keys) : 1));
}

double estimate_key_crowding(PlannerInfo *root, Node *key, Node *other)
{
    if (!is_table_column(root, key, root->all_baserels) || !is_table_column(root, other, root->all_baserels))
        return 1;
    double covered = column_span(root, other) / column_span(root, key);
    if (!(covered < 0.5) || !estimate_follows_row_order(root, key))
        return 1;
    List *ranges = NIL;
    ListCell *cell;
    foreach (cell, root->simple_rel_array[((Var *)key)->varno]->baserestrictinfo) {
        List *columns =
            pull_var_clause((Node *)lfirst_node(RestrictInfo, cell)->clause, PVC_INCLUDE_PLACEHOLDERS);
        if (columns && estimate_follows_row_order(root, linitial(columns)))
            ranges = lappend(ranges, lfirst(cell));
    }
    return 1 / Max(Max(covered, clauselist_selectivity(root, ranges, 0, JOIN_INNER, NULL)), 1e-6);
}
