/*
 * Lookups: expressions that PostgreSQL evaluates, once for each distinct set of operands that rows bring.
 * They stand in for whatever the engine lacks, and for the rows that its own operators cannot do.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "pg/planner/base/references.h"
#include "pg/planner/expr/internal.h"

typedef struct Operands {
    Translator *translator;
    bool only_leaves; /* otherwise the largest parts that the engine computes itself */
    List *exprs;
    int choices;       /* that enclose the node in hand, and may spare it */
    bool is_too_eager; /* an operand would run a subquery that the expression itself might not */
} Operands;

/* Such a placeholder takes its value from a node further out. */
static bool has_placeholder(Node *node, void *unused)
{
    return node && (IsA(node, CaseTestExpr) || expression_tree_walker(node, has_placeholder, NULL));
}

/* Its operand has no more values, and a narrower range. */
static bool is_cast_of_integer(Node *node)
{
    Call call;
    return IsA(node, FuncExpr) && ((FuncExpr *)node)->funcformat != COERCE_EXPLICIT_CALL &&
           call_from_node(node, &call) && call.count == 1 && call.kinds[0] == KIND_INTEGER;
}

static bool is_operand(const Operands *operands, Node *node)
{
    Translator *translator = operands->translator;
    if (IsA(node, List) || IsA(node, CaseWhen) || IsA(node, TargetEntry) || IsA(node, Const))
        return false;
    if (expr_is_leaf(translator, node) || is_array_item(node) ||
        (IsA(node, Param) && ((Param *)node)->paramkind == PARAM_EXEC))
        return true;
    if (operands->only_leaves || has_placeholder(node, NULL) || is_cast_of_integer(node) ||
        expr_is_constant(translator, node))
        return false;
    i32 value = translate_expr(translator, node);
    return value != NONE && !emitted_is(translator->builder, value, EXPR_LOOKUP);
}

static bool is_choice(const Node *node)
{
    return IsA(node, CaseExpr) || IsA(node, CoalesceExpr) || IsA(node, BoolExpr) ||
           IsA(node, RowCompareExpr) || IsA(node, SubscriptingRef);
}

static Node *replace_operands(Node *node, void *context);

static Node *function_of(Operands *operands, Node *node)
{
    operands->choices += is_choice(node);
    Node *function = expression_tree_mutator(node, replace_operands, operands);
    operands->choices -= is_choice(node);
    return function;
}

static Node *replace_operands(Node *node, void *context)
{
    Operands *operands = context;
    if (!node || !is_operand(operands, node))
        return node ? function_of(operands, node) : NULL;
    operands->is_too_eager |= operands->choices > 0 && has_param_of_kind(node, PARAM_EXEC);
    int position = 0;
    while (position < list_length(operands->exprs) && !equal(list_nth(operands->exprs, position), node))
        position++;
    if (position == list_length(operands->exprs))
        operands->exprs = lappend(operands->exprs, node);
    return lookup_argument(position, exprType(node), exprTypmod(node), exprCollation(node));
}

static bool depends_on_operands_alone(Node *expr)
{
    return !contain_volatile_functions(expr) && !expression_returns_set(expr);
}

Node *function_of_operands(Node *expr, List **exprs)
{
    Translator trial = trial_translator(NULL);
    Operands operands = {&trial};
    Node *function = function_of(&operands, expr);
    *exprs = operands.exprs;
    return depends_on_operands_alone(function) && !operands.is_too_eager ? function : NULL;
}

static i32 lookup_of(Operands *operands, Node *function)
{
    List *values = NIL;
    ListCell *cell;
    foreach (cell, operands->exprs)
        values = lappend_int(values, translate_expr(operands->translator, lfirst(cell)));
    return values && !operands->is_too_eager ? emit_lookup(operands->translator->builder, function, values)
                                             : NONE;
}

i32 translate_lookup(Translator *translator, Node *expr)
{
    if (is_array_item(expr))
        return NONE;
    const char *obstacle = translator->builder->obstacle;
    Operands operands = {translator};
    Node *function = function_of(&operands, expr);
    translator->builder->obstacle = obstacle;
    translator->has_lookup = true;
    translator->has_limits |= expr_kind(expr) == KIND_NUMERIC;
    return depends_on_operands_alone(function) ? lookup_of(&operands, function) : NONE;
}

i32 translate_or_else(Translator *translator, Node *expr, i32 value)
{
    Operands operands = {translator, true};
    Node *function = is_array_item(expr) ? NULL : function_of(&operands, expr);
    i32 lookup = function ? lookup_of(&operands, function) : NONE;
    if (lookup == NONE || lookup == value)
        return value;
    return emit(translator->builder, EXPR_OR_ELSE, emitted_type(translator->builder, value),
                (i32[]){value, lookup}, 2, translator->prefers_lookup && list_length(operands.exprs) == 1);
}
