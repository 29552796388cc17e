/* PostgreSQL computes all of a call's operands first, where a rule may read one only if it matters. */
#include "postgres.h"

#include "pg/planner/expr/internal.h"

static int operands_always_read(const ProgramExpr *expr)
{
    return expr->kind == EXPR_IF || expr->kind == EXPR_AND || expr->kind == EXPR_OR ? 1 : expr->args.count;
}

/* An expression's operands have lower numbers than it has. */
static bool always_reads(const Program *program, i32 value, i32 operand)
{
    if (value <= operand)
        return value == operand;
    bool *is_read = palloc0(value - operand + 1);
    is_read[value - operand] = true;
    for (i32 at = value; at > operand && !is_read[0]; at--) {
        const ProgramExpr *expr = &program->exprs[at];
        for (int i = 0; is_read[at - operand] && i < operands_always_read(expr); i++)
            if (program->lists[expr->args.first + i] >= operand)
                is_read[program->lists[expr->args.first + i] - operand] = true;
    }
    bool reads = is_read[0];
    pfree(is_read);
    return reads;
}

static List *operands_of(const Node *call)
{
    switch (nodeTag(call)) {
    case T_FuncExpr:
        return ((const FuncExpr *)call)->args;
    case T_OpExpr:
    case T_DistinctExpr:
        return ((const OpExpr *)call)->args;
    case T_ScalarArrayOpExpr:
        return ((const ScalarArrayOpExpr *)call)->args;
    case T_MinMaxExpr:
        return ((const MinMaxExpr *)call)->args;
    case T_SubscriptingRef:
        return ((const SubscriptingRef *)call)->refupperindexpr;
    default:
        return NIL;
    }
}

i32 with_operand_errors(Translator *translator, Node *call, i32 value)
{
    ProgramBuilder *builder = translator->builder;
    ListCell *cell;
    foreach (cell, operands_of(call)) {
        const int *found = expr_map_find(&translator->done, lfirst(cell));
        i32 operand = found ? *found : NONE;
        if (value == NONE || operand == NONE || always_reads(&builder->program, value, operand))
            continue;
        i32 computed = emit_binary(builder, EXPR_OR, emit_unary(builder, EXPR_IS_NULL, operand),
                                   emit_bool(builder, true));
        if (IsA(call, SubscriptingRef)) { /* a NULL array's subscript is not computed */
            i32 array = translate_expr(translator, (Node *)((SubscriptingRef *)call)->refexpr);
            computed = emit_binary(builder, EXPR_OR, emit_unary(builder, EXPR_IS_NULL, array), computed);
        }
        value = emit_binary(builder, EXPR_REQUIRE, computed, value);
    }
    return value;
}
