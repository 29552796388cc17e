/* Translates an expression node by node: as a leaf, a parameter, the engine's operators, or a lookup. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"

#include "pg/planner/base/compat.h"
#include "pg/planner/expr/calendar.h"
#include "pg/planner/expr/internal.h"
#include "pg/table/column/column_type.h"

/* Does it take its value from somewhere other than its operands? */
static bool node_is_reference(const Node *node)
{
    switch (nodeTag(node)) {
    case T_Var:
    case T_PlaceHolderVar:
    case T_Aggref:
    case T_GroupingFunc:
    case T_WindowFunc:
    case T_SubLink:
    case T_SubPlan:
    case T_AlternativeSubPlan:
    case T_CurrentOfExpr:
        return true;
    case T_Param:
        return ((Param *)node)->paramkind != PARAM_EXTERN && ((Param *)node)->paramkind != PARAM_EXEC;
    default:
        return node_reads_changed_row(node);
    }
}

bool expr_is_leaf(Translator *translator, Node *expr)
{
    if (IsA(expr, List) || IsA(expr, CaseWhen))
        return false;
    return node_is_reference(expr) || translator->resolve(translator, expr) != NOT_A_LEAF;
}

static bool has_leaf(Node *node, void *translator)
{
    return node && (expr_is_leaf(translator, node) || expression_tree_walker(node, has_leaf, translator));
}

bool expr_is_constant(Translator *translator, Node *expr)
{
    return !has_leaf(expr, translator) && !contain_volatile_functions(expr) && !expression_returns_set(expr);
}

static i32 translate_constant(Translator *translator, Node *expr)
{
    ProgramBuilder *builder = translator->builder;
    ValueType type = value_type_of(exprType(expr));
    Datum datum;
    if (IsA(expr, Const) && !constant_datum(expr, &datum))
        return emit_null(builder, type);
    if (constant_datum(expr, &datum) && type == TYPE_BOOL)
        return emit_bool(builder, DatumGetBool(datum));
    return emit_param(builder, expr);
}

static i32 translate_bool(Translator *translator, const BoolExpr *expr)
{
    int count = list_length(expr->args);
    i32 *operands = palloc(count * sizeof(i32));
    for (int i = 0; i < count; i++)
        if ((operands[i] = translate_expr(translator, list_nth(expr->args, i))) == NONE)
            return NONE;
    ExprKind kind = expr->boolop == AND_EXPR ? EXPR_AND : expr->boolop == OR_EXPR ? EXPR_OR : EXPR_NOT;
    return emit(translator->builder, kind, TYPE_BOOL, operands, count, 0);
}

/* A WHEN's own placeholder sits above any other user of CaseTestExpr. */
static Node *place_case_operand(Node *node, void *operand)
{
    if (!node || node_sets_case_operand(node))
        return node;
    return IsA(node, CaseTestExpr) ? operand : expression_tree_mutator(node, place_case_operand, operand);
}

static i32 translate_case(Translator *translator, const CaseExpr *expr)
{
    if (expr->arg && translate_expr(translator, (Node *)expr->arg) == NONE)
        return NONE;
    i32 result = translate_expr(translator, (Node *)expr->defresult);
    for (int i = list_length(expr->args) - 1; i >= 0 && result != NONE; i--) {
        const CaseWhen *when = list_nth(expr->args, i);
        Node *test = expr->arg ? place_case_operand((Node *)when->expr, expr->arg) : (Node *)when->expr;
        i32 condition = translate_expr(translator, test);
        result =
            emit_if(translator->builder, condition, translate_expr(translator, (Node *)when->result), result);
    }
    return result;
}

static i32 translate_coalesce(Translator *translator, const CoalesceExpr *expr)
{
    i32 result = translate_expr(translator, llast(expr->args));
    for (int i = list_length(expr->args) - 2; i >= 0 && result != NONE; i--)
        result =
            emit_coalesce(translator->builder, translate_expr(translator, list_nth(expr->args, i)), result);
    return result;
}

static i32 translate_null_test(Translator *translator, const NullTest *test)
{
    if (test->argisrow)
        return NONE;
    i32 value = translate_expr(translator, (Node *)test->arg);
    return test->nulltesttype == IS_NULL ? emit_unary(translator->builder, EXPR_IS_NULL, value)
                                         : emit_not_null(translator->builder, value);
}

static i32 translate_boolean_test(Translator *translator, const BooleanTest *test)
{
    ProgramBuilder *builder = translator->builder;
    BoolTestType type = test->booltesttype;
    i32 value = translate_expr(translator, (Node *)test->arg);
    if (type == IS_FALSE || type == IS_NOT_FALSE)
        value = emit_unary(builder, EXPR_NOT, value);
    i32 holds = type == IS_UNKNOWN || type == IS_NOT_UNKNOWN
                    ? emit_unary(builder, EXPR_IS_NULL, value)
                    : emit_binary(builder, EXPR_AND, emit_not_null(builder, value), value);
    return type == IS_TRUE || type == IS_FALSE || type == IS_UNKNOWN ? holds
                                                                     : emit_unary(builder, EXPR_NOT, holds);
}

/* NULLIF and IS DISTINCT FROM, which both wrap an equality operator. */
static i32 translate_around_equality(Translator *translator, const OpExpr *expr)
{
    ProgramBuilder *builder = translator->builder;
    OpExpr *equality = palloc(sizeof *equality);
    *equality = *expr;
    NodeSetTag(equality, T_OpExpr);
    equality->opresulttype = BOOLOID;
    equality->opcollid = InvalidOid;
    i32 same = translate_expr(translator, (Node *)equality);
    i32 left = same == NONE ? NONE : translate_expr(translator, linitial(expr->args));
    if (IsA(expr, NullIfExpr) || left == NONE)
        return emit_null_if(builder, same, left);

    i32 left_null = emit_unary(builder, EXPR_IS_NULL, left);
    i32 right_null = emit_unary(builder, EXPR_IS_NULL, translate_expr(translator, lsecond(expr->args)));
    return emit_if(builder, emit_binary(builder, EXPR_OR, left_null, right_null),
                   emit_binary(builder, EXPR_NE, left_null, right_null), emit_unary(builder, EXPR_NOT, same));
}

/* An oid's code is unsigned, unlike that of the types that can be relabelled as one. */
static i32 translate_relabel(Translator *translator, const RelabelType *expr)
{
    Oid from = getBaseType(exprType((Node *)expr->arg));
    Oid to = getBaseType(expr->resulttype);
    if ((from == OIDOID) != (to == OIDOID) || !type_is_carried(from) ||
        value_type_of(from) != value_type_of(to))
        return NONE;
    return translate_expr(translator, (Node *)expr->arg);
}

static i32 translate_operators(Translator *translator, Node *expr)
{
    Call call;
    switch (nodeTag(expr)) {
    case T_BoolExpr:
        return translate_bool(translator, (BoolExpr *)expr);
    case T_CaseExpr:
        return translate_case(translator, (CaseExpr *)expr);
    case T_CoalesceExpr:
        return translate_coalesce(translator, (CoalesceExpr *)expr);
    case T_NullTest:
        return translate_null_test(translator, (NullTest *)expr);
    case T_BooleanTest:
        return translate_boolean_test(translator, (BooleanTest *)expr);
    case T_NullIfExpr:
    case T_DistinctExpr:
        return translate_around_equality(translator, (OpExpr *)expr);
    case T_RelabelType:
        return translate_relabel(translator, (RelabelType *)expr);
    case T_ScalarArrayOpExpr:
        return translate_array_comparison(translator, (ScalarArrayOpExpr *)expr);
    case T_RowCompareExpr:
        return translate_row_comparison(translator, (RowCompareExpr *)expr);
    case T_MinMaxExpr:
        return translate_min_max(translator, (MinMaxExpr *)expr);
    case T_SubscriptingRef:
        return translate_subscript(translator, (SubscriptingRef *)expr);
    case T_CoerceViaIO:
        return translate_io_cast(translator, (CoerceViaIO *)expr);
    default:
        if (is_array_item(expr))
            return translate_array_item(translator, (FuncExpr *)expr);
        if (IsA(expr, FuncExpr) && ((FuncExpr *)expr)->funcid == F_CONCAT)
            return translate_concat(translator, (FuncExpr *)expr);
        if (interval_is_composed(translator, expr))
            return interval_value(translator, expr);
        return call_from_node(expr, &call) ? translate_call(translator, &call) : NONE;
    }
}

/* These pass their operands' values on, or only some of them, and cannot fail themselves. */
static bool is_connective(const Node *expr)
{
    return IsA(expr, BoolExpr) || IsA(expr, CaseExpr) || IsA(expr, CoalesceExpr) || IsA(expr, BooleanTest) ||
           IsA(expr, RelabelType) || IsA(expr, NullIfExpr);
}

/* PostgreSQL takes an odd row at the outermost call, since what lies between may not fit the
 * engine's values. */
static i32 translate_computed(Translator *translator, Node *expr)
{
    bool is_call = !is_connective(expr), is_outermost = is_call && translator->calls == 0;
    if (is_outermost)
        translator->has_limits = translator->prefers_lookup = false;
    translator->calls += is_call;
    i32 value = with_operand_errors(translator, expr, translate_operators(translator, expr));
    if (value == NONE)
        value = translate_lookup(translator, expr);
    if (value != NONE && is_outermost && translator->has_limits)
        value = translate_or_else(translator, expr, value);
    translator->calls -= is_call;
    return value;
}

static const char *describe(Node *expr)
{
    switch (nodeTag(expr)) {
    case T_FuncExpr:
        return psprintf("function %s", format_procedure(((FuncExpr *)expr)->funcid));
    case T_OpExpr:
        return psprintf("operator %s", format_operator(((OpExpr *)expr)->opno));
    case T_ScalarArrayOpExpr:
        return psprintf("operator %s over an array", format_operator(((ScalarArrayOpExpr *)expr)->opno));
    case T_CoerceViaIO:
        return psprintf("a cast from %s to %s", format_type_be(exprType((Node *)((CoerceViaIO *)expr)->arg)),
                        format_type_be(exprType(expr)));
    case T_SubPlan:
    case T_AlternativeSubPlan:
        return "this subquery";
    case T_WindowFunc:
        return "a window function";
    default:
        return psprintf("this expression of type %s", format_type_be(exprType(expr)));
    }
}

static bool nests_deeper(Node *node, void *levels)
{
    if (!node || IsA(node, List))
        return expression_tree_walker(node, nests_deeper, levels);
    return *(int *)levels == 0 || expression_tree_walker(node, nests_deeper, &(int){*(int *)levels - 1});
}

static i32 translate_node(Translator *translator, Node *expr)
{
    ProgramBuilder *builder = translator->builder;
    /* The whole is measured first, since each level of a failing translation searches all those below it. */
    if (translator->depth > PROGRAM_MAX_DEPTH ||
        (translator->depth == 1 && nests_deeper(expr, &(int){PROGRAM_MAX_DEPTH})))
        return builder_refuse(builder, "an expression is too deep");
    if (builder->program.expr_count > PROGRAM_MAX_EXPRS)
        return builder_refuse(builder, "too many expressions");

    i32 value = translator->resolve(translator, expr);
    if (value != NOT_A_LEAF)
        return value;
    if (node_is_reference(expr) || !type_is_carried(exprType(expr)))
        return NONE;
    if (expr_is_constant(translator, expr))
        return translate_constant(translator, expr);
    return translate_computed(translator, expr);
}

static i32 translate_new(Translator *translator, Node *expr)
{
    ProgramBuilder *builder = translator->builder;
    const char *earlier = builder->obstacle;
    CHECK_FOR_INTERRUPTS();
    check_stack_depth();
    builder->obstacle = NULL;
    translator->depth++;
    i32 value = translate_node(translator, expr);
    translator->depth--;
    if (value == NONE)
        return builder->obstacle ? NONE : builder_refuse(builder, "%s is not supported", describe(expr));
    builder->obstacle = earlier;
    return value;
}

/* CASE, NULLIF and many rules read an operand several times, which would multiply with each level. */
i32 translate_expr(Translator *translator, Node *expr)
{
    if (translator->depth == 0) {
        translator->done = (ExprMap){.by_address = true};
        return translate_new(translator, expr);
    }
    if (IsA(expr, Var) || IsA(expr, Const))
        return translate_new(translator, expr);
    const int *known = expr_map_find(&translator->done, expr);
    return known ? *known : expr_map_add(&translator->done, expr, translate_new(translator, expr));
}

static i32 resolve_any_leaf(Translator *translator, Node *node)
{
    if (!IsA(node, Var) && !IsA(node, PlaceHolderVar) && !IsA(node, Aggref) && !IsA(node, GroupingFunc) &&
        !IsA(node, WindowFunc) && !IsA(node, SubPlan) && !IsA(node, AlternativeSubPlan))
        return NOT_A_LEAF;
    if (IsA(node, Var) && ((Var *)node)->varattno <= 0)
        return builder_refuse(translator->builder, "a system column or a whole row is not supported");
    if (!type_is_carried(exprType(node)))
        return NONE;
    return emit_column(translator->builder, 0, 0, value_type_of(exprType(node)));
}

Translator trial_translator(PlannerInfo *root)
{
    return (Translator){.builder = builder_create(), .root = root, .resolve = resolve_any_leaf};
}

const char *expr_obstacle(PlannerInfo *root, Node *expr)
{
    Translator trial = trial_translator(root);
    return translate_expr(&trial, expr) == NONE ? trial.builder->obstacle : NULL;
}

bool expr_has_lookup(PlannerInfo *root, Node *expr)
{
    Translator trial = trial_translator(root);
    return !IsA(expr, Var) && translate_expr(&trial, expr) != NONE && trial.has_lookup;
}
