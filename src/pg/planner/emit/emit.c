/* Shorthands for a program's expressions. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"

#include "pg/planner/base/nodes.h"
#include "pg/planner/emit/builder.h"

i32 emit_marked(ProgramBuilder *builder, i32 mark)
{
    return emit(builder, EXPR_MARKED, TYPE_BOOL, NULL, 0, mark);
}

i32 emit_param(ProgramBuilder *builder, Node *expr)
{
    return emit(builder, EXPR_PARAM, value_type_of(exprType(expr)), NULL, 0,
                builder_add_param(builder, expr, PARAM_FORM_SCALAR));
}

i32 emit_integer(ProgramBuilder *builder, i64 value)
{
    return emit(builder, EXPR_LITERAL, TYPE_EXACT, NULL, 0, value);
}

i32 emit_bool(ProgramBuilder *builder, bool value)
{
    return emit(builder, EXPR_LITERAL, TYPE_BOOL, NULL, 0, value);
}

i32 emit_float(ProgramBuilder *builder, double value)
{
    return emit_param(builder, make_float8(value));
}

i32 emit_null(ProgramBuilder *builder, ValueType type)
{
    return emit(builder, EXPR_NULL, type, NULL, 0, 0);
}

/* An interval is not built only to be tested. */
static i32 emit_is_null(ProgramBuilder *builder, i32 a)
{
    i32 built = emitted_is(builder, a, EXPR_OR_ELSE) ? emitted_operand(builder, a, 0) : a;
    if (!emitted_is(builder, built, EXPR_BUILD) || emitted(builder, built)->value != BUILD_INTERVAL)
        return emit(builder, EXPR_IS_NULL, TYPE_BOOL, &a, 1, 0);
    i32 sum = emitted_operand(builder, built, 0);
    for (int part = 1; part < emitted(builder, built)->args.count; part++)
        sum = emit_binary(builder, EXPR_ADD, sum, emitted_operand(builder, built, part));
    i32 is_null = emit_is_null(builder, sum);
    return built == a ? is_null
                      : emit_binary(builder, EXPR_OR_ELSE, is_null,
                                    emit_is_null(builder, emitted_operand(builder, a, 1)));
}

i32 emit_unary(ProgramBuilder *builder, ExprKind kind, i32 a)
{
    return kind == EXPR_IS_NULL ? emit_is_null(builder, a)
                                : emit(builder, kind, emitted_type(builder, a), &a, 1, 0);
}

i32 emit_binary(ProgramBuilder *builder, ExprKind kind, i32 a, i32 b)
{
    ValueType type =
        kind >= EXPR_EQ && kind <= EXPR_GE ? TYPE_BOOL : emitted_type(builder, kind == EXPR_REQUIRE ? b : a);
    return emit(builder, kind, type, (i32[]){a, b}, 2, 0);
}

i32 emit_if(ProgramBuilder *builder, i32 condition, i32 then, i32 otherwise)
{
    return emit(builder, EXPR_IF, emitted_type(builder, then), (i32[]){condition, then, otherwise}, 3, 0);
}

i32 emit_lesser(ProgramBuilder *builder, i32 a, i32 b)
{
    return emit_if(builder, emit_binary(builder, EXPR_LT, a, b), a, b);
}

i32 emit_greater(ProgramBuilder *builder, i32 a, i32 b)
{
    return emit_if(builder, emit_binary(builder, EXPR_LT, b, a), a, b);
}

i32 emit_not_null(ProgramBuilder *builder, i32 a)
{
    return emit_unary(builder, EXPR_NOT, emit_unary(builder, EXPR_IS_NULL, a));
}

i32 emit_coalesce(ProgramBuilder *builder, i32 a, i32 b)
{
    return emit_if(builder, emit_unary(builder, EXPR_IS_NULL, a), b, a);
}

i32 emit_convert(ProgramBuilder *builder, i32 a, ValueType type)
{
    return emitted_type(builder, a) == type ? a : emit(builder, EXPR_CONVERT, type, &a, 1, 0);
}

i32 emit_with(ProgramBuilder *builder, ExprKind kind, i32 a, i64 literal)
{
    return emit_binary(builder, kind, a, emit_integer(builder, literal));
}

/* In this form the engine can tell that the result is below the divisor. */
i32 emit_floor_mod(ProgramBuilder *builder, i32 a, i64 divisor)
{
    return emit_with(builder, EXPR_MOD,
                     emit_with(builder, EXPR_ADD, emit_with(builder, EXPR_MOD, a, divisor), divisor),
                     divisor);
}

i32 emit_floor_to(ProgramBuilder *builder, i32 a, i64 multiple)
{
    return emit_with(builder, EXPR_MUL, emit_with(builder, EXPR_FLOOR_DIV, a, multiple), multiple);
}

i32 emit_fit(ProgramBuilder *builder, i32 a, int bits)
{
    return emit(builder, EXPR_FIT, TYPE_EXACT, &a, 1, bits);
}

i32 emit_within(ProgramBuilder *builder, i32 a, i64 least, i64 greatest)
{
    i32 inside = emit_binary(builder, EXPR_AND, emit_with(builder, EXPR_GE, a, least),
                             emit_with(builder, EXPR_LE, a, greatest));
    return emit_binary(builder, EXPR_REQUIRE, inside, a);
}

i32 emit_null_if(ProgramBuilder *builder, i32 condition, i32 a)
{
    return emit_if(builder, condition, emit_null(builder, emitted_type(builder, a)), a);
}

Node *lookup_argument(int position, Oid type, int32 typmod, Oid collation)
{
    return (Node *)makeVar(OUTER_VAR, (AttrNumber)(position + 1), type, typmod, collation, 0);
}

i32 emit_lookup(ProgramBuilder *builder, Node *function, const List *operands)
{
    i32 values[PROGRAM_MAX_OPERANDS];
    if (list_length(operands) > PROGRAM_MAX_OPERANDS)
        return builder_refuse(builder, "a function has over %d operands", PROGRAM_MAX_OPERANDS);
    for (int i = 0; i < list_length(operands); i++)
        values[i] = list_nth_int(operands, i);
    return emit(builder, EXPR_LOOKUP, value_type_of(exprType(function)), values, list_length(operands),
                builder_add_function(builder, function));
}
