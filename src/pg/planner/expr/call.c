/* Finds the rule that translates a call of a built-in function or operator. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "pg/planner/expr/internal.h"

/* A Call without arguments or collation, which lasts as long as the process. */
static Call *declaration_of(Oid function, const char *operator_name)
{
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    if (!tuple)
        elog(ERROR, "cache lookup failed for function %u", function);
    Form_pg_proc proc = (Form_pg_proc)GETSTRUCT(tuple);
    Call *call = MemoryContextAlloc(TopMemoryContext, sizeof(Call));
    *call = (Call){
        .name = MemoryContextStrdup(TopMemoryContext, operator_name ? operator_name : NameStr(proc->proname)),
        .count = proc->pronargs,
        .result = proc->prorettype};
    for (int i = 0; i < Min(call->count, CALL_MAX_ARGS); i++) {
        call->types[i] = proc->proargtypes.values[i];
        call->kinds[i] = type_kind(call->types[i]);
    }
    ReleaseSysCache(tuple);
    return call;
}

static bool call_from_function(const FuncExpr *expr, Call *call)
{
    static const Call *declarations[FirstUnpinnedObjectId];
    if (!is_built_in(expr->funcid) || list_length(expr->args) > CALL_MAX_ARGS)
        return false;
    if (!declarations[expr->funcid])
        declarations[expr->funcid] = declaration_of(expr->funcid, NULL);
    *call = *declarations[expr->funcid];
    call->collation = expr->inputcollid;
    for (int i = 0; i < list_length(expr->args); i++)
        call->args[i] = list_nth(expr->args, i);
    return call->count == list_length(expr->args);
}

bool call_from_operator(Oid operator, Oid collation, Node *left, Node *right, Call *call)
{
    static const Call *declarations[FirstUnpinnedObjectId];
    if (!is_built_in(operator))
        return false;
    if (!declarations[operator])
        declarations[operator] = declaration_of(get_opcode(operator), get_opname(operator));
    *call = *declarations[operator];
    call->collation = collation;
    call->args[0] = left ? left : right;
    call->args[1] = left ? right : NULL;
    return call->count == (left ? 2 : 1);
}

bool call_from_node(Node *node, Call *call)
{
    if (IsA(node, FuncExpr))
        return call_from_function((FuncExpr *)node, call);
    if (!IsA(node, OpExpr))
        return false;
    const OpExpr *op = (OpExpr *)node;
    Node *left = list_length(op->args) == 2 ? linitial(op->args) : NULL;
    return call_from_operator(op->opno, op->inputcollid, left, llast(op->args), call);
}

bool call_is(const Call *call, const char *name, int count)
{
    return call->count == count && strcmp(call->name, name) == 0;
}

i32 call_argument(Translator *translator, const Call *call, int position)
{
    return translate_expr(translator, call->args[position]);
}

/* The rules that can apply to these types; NULL if there are none. */
static const CallRule *rules_for(const Call *call)
{
    if (comparison_of(call) != NONE)
        return comparison_rules;
    bool numbers = kind_is_number(type_kind(call->result)) || call->result == BOOLOID;
    bool times = kind_is_moment(type_kind(call->result));
    for (int i = 0; i < call->count; i++) {
        numbers &= kind_is_number(call->kinds[i]) || call->kinds[i] == KIND_BOOL;
        times |= call->kinds[i] >= KIND_DATE && call->kinds[i] <= KIND_INTERVAL;
    }
    if (times)
        return datetime_rules;
    if (numbers)
        return number_rules;
    return call->kinds[0] == KIND_TEXT || call->kinds[0] == KIND_BPCHAR ? text_rules : NULL;
}

/* Those for one type come before the comparisons. */
static const CallRule *rules_for_type(Oid type)
{
    return type == JSONBOID                       ? document_rules
           : type == ANYARRAYOID                  ? array_rules
           : type == INETOID                      ? network_rules
           : type == TEXTOID || type == BPCHAROID ? pattern_rules
                                                  : NULL;
}

static const CallRule *find_rule(const CallRule *rule, const Call *call)
{
    while (rule && rule->name && !call_is(call, rule->name, rule->count))
        rule++;
    return rule && rule->name ? rule : NULL;
}

/* Numerics have more digits than the engine's, and times are infinite or lie beyond its tables of zones. */
static bool has_limits(const Call *call)
{
    bool found = type_kind(call->result) == KIND_NUMERIC || kind_is_moment(type_kind(call->result));
    if (comparison_of(call) != NONE && call->kinds[0] == call->kinds[1])
        return call->kinds[0] == KIND_INTERVAL;
    for (int i = 0; i < call->count; i++)
        found |= call->kinds[i] == KIND_NUMERIC ||
                 (call->kinds[i] >= KIND_DATE && call->kinds[i] <= KIND_INTERVAL);
    return found;
}

i32 translate_call(Translator *translator, const Call *call)
{
    const CallRule *rule = find_rule(rules_for_type(call->types[0]), call);
    rule = rule ? rule : find_rule(rules_for(call), call);
    i32 value = rule ? rule->translate(translator, call, rule->variant) : NONE;
    translator->has_limits |= value != NONE && has_limits(call);
    return value;
}
