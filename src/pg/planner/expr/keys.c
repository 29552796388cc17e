/* The forms that values take as keys of joins, groups and sorts. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/typcache.h"

#include "pg/planner/base/compat.h"
#include "pg/planner/expr/internal.h"

static bool built_in_equality(Oid equality, Oid collation, Call *call)
{
    Node *operand = make_int4(0);
    return call_from_operator(equality, collation, operand, operand, call) && comparison_of(call) == EXPR_EQ;
}

i32 join_key_form(ProgramBuilder *builder, i32 value, Oid equality, Oid collation, int side)
{
    Call call;
    if (!built_in_equality(equality, collation, &call))
        return builder_refuse(builder, "operator %s is not supported as a key", format_operator(equality));
    return comparison_form(builder, value, call.types[side], call.types[1 - side], collation, false);
}

const char *join_key_obstacle(Oid equality, Oid collation)
{
    ProgramBuilder *builder = builder_create();
    join_key_form(builder, emit_integer(builder, 0), equality, collation, 0);
    return builder->obstacle;
}

/* Values of char(n) are padded alike, so their bytes are equal when they are. */
const char *group_key_obstacle(Node *expr, Oid equality)
{
    const char *obstacle = join_key_obstacle(equality, exprCollation(expr));
    if (obstacle)
        return obstacle;
    Oid left;
    Oid right;
    int32 typmod = exprTypmod(expr);
    op_input_types(equality, &left, &right);
    getBaseTypeAndTypmod(exprType(expr), &typmod);
    return left == BPCHAROID && typmod < 0 ? "grouping by character of no fixed length is not supported"
                                           : NULL;
}

i32 ordered_form(ProgramBuilder *builder, i32 value, Oid type, Oid collation)
{
    TypeKind kind = type_kind(type);
    bool is_bytes = value_type_of(type) == TYPE_BYTES;
    if (is_bytes ? !OidIsValid(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr) ||
                       (type_is_collatable(type) && !OidIsValid(collation))
                 : kind == KIND_OPAQUE || kind == KIND_UNORDERED)
        return builder_refuse(builder, "ordering values of type %s is not supported", format_type_be(type));
    if (!is_bytes)
        return value;

    CollateExpr *ranking = makeNode(CollateExpr);
    ranking->arg = (Expr *)lookup_argument(0, getBaseType(type), -1, collation);
    ranking->collOid = collation;
    ranking->location = -1;
    return emit(builder, EXPR_COLLATE, TYPE_BYTES, &value, 1, builder_add_function(builder, (Node *)ranking));
}

static bool groups_by_rank(Node *expr)
{
    Oid type = exprType(expr);
    return value_type_of(type) == TYPE_BYTES && type_is_loose(type, exprCollation(expr));
}

i32 grouped_form(ProgramBuilder *builder, i32 value, Node *expr)
{
    return value != NONE && groups_by_rank(expr)
               ? ordered_form(builder, value, exprType(expr), exprCollation(expr))
               : value;
}

const char *loose_key_obstacle(Node *expr, Oid equality)
{
    const TypeCacheEntry *entry = lookup_type_cache(exprType(expr), TYPECACHE_EQ_OPR | TYPECACHE_LT_OPR);
    return groups_by_rank(expr) && equality == entry->eq_opr && OidIsValid(entry->lt_opr)
               ? sort_key_obstacle(expr, entry->lt_opr)
               : group_key_obstacle(expr, equality);
}

bool sort_key_form(ProgramBuilder *builder, Node *expr, Oid sort_operator, SortKey *key)
{
    Oid type = exprType(expr), collation = exprCollation(expr);
    const TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
    i32 form = ordered_form(builder, emit_null(builder, value_type_of(type)), type, collation);
    if (form != NONE && sort_operator != entry->lt_opr && sort_operator != entry->gt_opr)
        form = builder_refuse(builder, "ordering by operator %s is not supported",
                              format_operator(sort_operator));
    if (form == NONE)
        return false;

    *key = (SortKey){.flags = sort_operator == entry->gt_opr ? SORT_DESCENDING : 0, .ranking = NONE};
    if (value_type_of(type) != TYPE_BYTES)
        return true;
    key->ranking = (i32)builder->program.exprs[form].value;
    if (type_orders_bytes(type, collation))
        key->flags |= SORT_BYTEWISE | (type_kind(type) == KIND_BPCHAR ? SORT_TRIMMED : 0);
    return true;
}

const char *sort_key_obstacle(Node *expr, Oid sort_operator)
{
    ProgramBuilder *builder = builder_create();
    return sort_key_form(builder, expr, sort_operator, &(SortKey){0}) ? NULL : builder->obstacle;
}
