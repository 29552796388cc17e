/* Tells which expressions may run before any row needs them, with their errors caught. */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "pg/planner/expr/internal.h"

/* These are stable only because they read settings. */
static const char *const setting_readers[] = {
    "age",
    "anytextcat",
    "array_to_string",
    "concat",
    "current_setting",
    "date",
    "enum_",
    "extract",
    "format",
    "interval_",
    "json_build_",
    "jsonb_build_",
    "make_timestamptz",
    "now",
    "statement_timestamp",
    "textanycat",
    "time",
    "to_char",
    "to_date",
    "to_json",
    "to_number",
    "to_timestamp",
    "transaction_timestamp",
};

bool function_escapes(Oid function, void *unused)
{
    if (!is_built_in(function))
        return true;
    char volatility = func_volatile(function);
    if (volatility != PROVOLATILE_STABLE)
        return volatility != PROVOLATILE_IMMUTABLE;
    const char *name = get_func_name(function);
    for (Size i = 0; i < lengthof(setting_readers); i++)
        if (strncmp(name, setting_readers[i], strlen(setting_readers[i])) == 0)
            return false;
    return true;
}

/* Polymorphic built-in functions call a user-defined type's own. Those of an enum are built in, bar casts. */
static bool type_escapes(Oid type, bool enums_allowed)
{
    Oid element = get_element_type(getBaseType(type));
    Oid scalar = getBaseType(OidIsValid(element) ? element : type);
    return scalar == RECORDOID || !(is_built_in(scalar) || (enums_allowed && type_is_enum(scalar)));
}

typedef struct Allowed {
    bool enums;
    bool executor_params;
} Allowed;

static bool node_is_plain(const Node *node, const Allowed *allowed)
{
    switch (nodeTag(node)) {
    case T_Const:
    case T_FuncExpr:
    case T_OpExpr:
    case T_DistinctExpr:
    case T_NullIfExpr:
    case T_ScalarArrayOpExpr:
    case T_BoolExpr:
    case T_RelabelType:
    case T_CoerceViaIO:
    case T_ArrayCoerceExpr:
    case T_CaseExpr:
    case T_CaseTestExpr:
    case T_ArrayExpr:
    case T_SubscriptingRef:
    case T_CoalesceExpr:
    case T_MinMaxExpr:
    case T_RowCompareExpr:
    case T_SQLValueFunction:
    case T_NullTest:
    case T_BooleanTest:
        return true;
    case T_Var:
        return is_lookup_argument(node);
    case T_Param:
        return ((Param *)node)->paramkind == PARAM_EXTERN ||
               (((Param *)node)->paramkind == PARAM_EXEC && allowed->executor_params);
    default:
        return false;
    }
}

static bool converts_to_json(const Node *node)
{
    return IsA(node, FuncExpr) && strstr(get_func_name(((FuncExpr *)node)->funcid), "json");
}

static bool node_escapes(Node *node, void *context)
{
    Allowed allowed = *(Allowed *)context;
    if (!node)
        return false;
    if (IsA(node, List) || IsA(node, CaseWhen))
        return expression_tree_walker(node, node_escapes, context);
    if (!node_is_plain(node, &allowed) || type_escapes(exprType(node), allowed.enums) ||
        check_functions_in_node(node, function_escapes, NULL))
        return true;
    allowed.enums &= !converts_to_json(node);
    return expression_tree_walker(node, node_escapes, &allowed);
}

bool expr_is_contained(Node *expr)
{
    return !node_escapes(expr, &(Allowed){.enums = true}) && !expression_returns_set(expr);
}

bool expr_is_contained_but_for_params(Node *expr)
{
    return !node_escapes(expr, &(Allowed){.enums = true, .executor_params = true}) &&
           !expression_returns_set(expr);
}
