/* Constructors for the expressions that the planner hands back to PostgreSQL. */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "pg/planner/base/nodes.h"
#include "pg/table/column/column_type.h"

Node *make_constant(Oid type, Datum value)
{
    int16 length;
    bool by_value;
    get_typlenbyval(type, &length, &by_value);
    return (Node *)makeConst(type, -1, get_typcollation(type), length, value, false, by_value);
}

Node *make_int4(int32 value)
{
    return make_constant(INT4OID, Int32GetDatum(value));
}

Node *make_int8(int64 value)
{
    return make_constant(INT8OID, Int64GetDatum(value));
}

Node *make_float8(double value)
{
    return make_constant(FLOAT8OID, Float8GetDatum(value));
}

Node *make_decimal(i128 digits, int scale)
{
    return make_constant(NUMERICOID, NumericGetDatum(numeric_from_scaled(digits, scale)));
}

Node *make_text(const char *value)
{
    return make_constant(TEXTOID, CStringGetTextDatum(value));
}

List *make_arguments(Node *first, ...)
{
    List *args = NIL;
    va_list rest;
    va_start(rest, first);
    for (Node *arg = first; arg; arg = va_arg(rest, Node *))
        args = lappend(args, arg);
    va_end(rest);
    return args;
}

Node *make_array(Oid type, List *elements)
{
    ArrayExpr *array = makeNode(ArrayExpr);
    array->array_typeid = type;
    array->element_typeid = get_element_type(type);
    array->elements = elements;
    array->location = -1;
    return (Node *)array;
}

Node *make_call(Oid function, List *args)
{
    Oid type = get_func_rettype(function);
    return (Node *)makeFuncExpr(function, type, args, get_typcollation(type), DEFAULT_COLLATION_OID,
                                COERCE_EXPLICIT_CALL);
}

/* Either branch may be NULL, for SQL's NULL. */
Node *make_if(Node *condition, Node *then, Node *otherwise)
{
    CaseExpr *expr = makeNode(CaseExpr);
    CaseWhen *when = makeNode(CaseWhen);
    expr->casetype = exprType(then ? then : otherwise);
    Node *null = (Node *)makeNullConst(expr->casetype, -1, InvalidOid);
    when->expr = (Expr *)condition;
    when->result = (Expr *)(then ? then : null);
    expr->args = list_make1(when);
    expr->defresult = (Expr *)(otherwise ? otherwise : null);
    return (Node *)expr;
}

Node *make_is_not_null(Node *value)
{
    NullTest *test = makeNode(NullTest);
    test->arg = (Expr *)value;
    test->nulltesttype = IS_NOT_NULL;
    test->location = -1;
    return (Node *)test;
}

Node *make_boolean_test(Node *condition, BoolTestType type)
{
    BooleanTest *test = makeNode(BooleanTest);
    test->arg = (Expr *)condition;
    test->booltesttype = type;
    test->location = -1;
    return (Node *)test;
}

Node *strip_relabel(Node *expr)
{
    while (IsA(expr, RelabelType))
        expr = (Node *)((RelabelType *)expr)->arg;
    return expr;
}

bool constant_datum(Node *expr, Datum *value)
{
    if (!IsA(expr, Const) || ((Const *)expr)->constisnull)
        return false;
    *value = ((Const *)expr)->constvalue;
    return true;
}
