/* Constructors for the expressions that the planner hands back to PostgreSQL. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_proc.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/paramassign.h"
#include "parser/parse_coerce.h"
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

Node *make_operator(Node *left, const char *name, Node *right)
{
    List *qualified = list_make2(makeString("pg_catalog"), makeString(pstrdup(name)));
    Oid operator= OpernameGetOprid(qualified, getBaseType(exprType(left)), getBaseType(exprType(right)));
    if (!OidIsValid(operator))
        elog(ERROR, "there is no operator %s for types %u and %u", name, exprType(left), exprType(right));
    OpExpr *call = (OpExpr *)make_opclause(operator, get_op_rettype(operator), false, (Expr *)left,
                                           (Expr *)right, InvalidOid, InvalidOid);
    set_opfuncid(call);
    return (Node *)call;
}

Node *make_cast(Node *value, Oid type)
{
    return coerce_to_target_type(NULL, value, exprType(value), type, -1, COERCION_EXPLICIT,
                                 COERCE_EXPLICIT_CAST, -1);
}

Node *make_least(Node *a, Node *b)
{
    MinMaxExpr *least = makeNode(MinMaxExpr);
    least->minmaxtype = exprType(a);
    least->op = IS_LEAST;
    least->args = list_make2(a, b);
    least->location = -1;
    return (Node *)least;
}

Param *make_param_for(int id, Node *value)
{
    Param *param = makeNode(Param);
    param->paramkind = PARAM_EXEC;
    param->paramid = id;
    param->paramtype = exprType(value);
    param->paramtypmod = exprTypmod(value);
    param->paramcollid = exprCollation(value);
    return param;
}

Param *make_stand_in(PlannerInfo *root, Oid type, int32 typmod, Oid collation)
{
    MemoryContext caller = MemoryContextSwitchTo(root->planner_cxt); /* the genetic search frees its own */
    Param *param = generate_new_exec_param(root, type, typmod, collation);
    MemoryContextSwitchTo(caller);
    return param;
}

bool expr_is_parallel_safe(Node *expr)
{
    Query *query = makeNode(Query);
    query->targetList = list_make1(makeTargetEntry((Expr *)expr, 1, NULL, false));
    return max_parallel_hazard(query) == PROPARALLEL_SAFE;
}
