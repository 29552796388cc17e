#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "pg/planner/base/compat.h"
#include "pg/planner/emit/types.h"
#include "pg/table/column/column_type.h"

bool is_built_in(Oid object)
{
    return OidIsValid(object) && object < FirstUnpinnedObjectId;
}

static TypeKind look_up_kind(Oid type)
{
    switch (getBaseType(type)) {
    case BOOLOID:
        return KIND_BOOL;
    case INT2OID:
    case INT4OID:
    case INT8OID:
        return KIND_INTEGER;
    case NUMERICOID:
        return KIND_NUMERIC;
    case FLOAT4OID:
    case FLOAT8OID:
        return KIND_FLOAT;
    case DATEOID:
        return KIND_DATE;
    case TIMESTAMPOID:
        return KIND_TIMESTAMP;
    case TIMESTAMPTZOID:
        return KIND_TIMESTAMPTZ;
    case TIMEOID:
        return KIND_TIME;
    case INTERVALOID:
        return KIND_INTERVAL;
    case TEXTOID:
    case VARCHAROID:
        return KIND_TEXT;
    case BPCHAROID:
        return KIND_BPCHAR;
    case OIDOID:
    case MONEYOID:
    case UUIDOID:
    case BYTEAOID:
    case MACADDROID:
    case MACADDR8OID:
        return KIND_ORDERED;
    case CHAROID:
    case INETOID:
    case CIDROID:
    case ANYENUMOID:
        return KIND_UNORDERED;
    default:
        return type_is_enum(type) ? KIND_UNORDERED : KIND_OPAQUE;
    }
}

typedef struct TypeFacts {
    bool known;
    bool carried;
    uint8 value_type;
    uint8 kind;
} TypeFacts;

/* Every node of every trial asks, and a built-in type never changes. */
static TypeFacts facts_of(Oid type)
{
    static const ValueType value_types[] = {
        [COLUMN_BOOL] = TYPE_BOOL,     [COLUMN_INTEGER] = TYPE_EXACT, [COLUMN_FLOAT4] = TYPE_FLOAT4,
        [COLUMN_FLOAT8] = TYPE_FLOAT8, [COLUMN_NUMERIC] = TYPE_EXACT, [COLUMN_BYTES] = TYPE_BYTES,
        [COLUMN_TID] = TYPE_EXACT,
    };
    static TypeFacts built_in[FirstUnpinnedObjectId];
    if (is_built_in(type) && built_in[type].known)
        return built_in[type];
    TypeFacts facts = {true, get_typtype(getBaseType(type)) != TYPTYPE_PSEUDO,
                       value_types[column_class_of(type)], look_up_kind(type)};
    if (is_built_in(type))
        built_in[type] = facts;
    return facts;
}

bool type_is_carried(Oid type)
{
    return facts_of(type).carried;
}

ValueType value_type_of(Oid type)
{
    return facts_of(type).value_type;
}

TypeKind type_kind(Oid type)
{
    return facts_of(type).kind;
}

TypeKind expr_kind(const Node *expr)
{
    return type_kind(exprType(expr));
}

bool kind_is_number(TypeKind kind)
{
    return kind == KIND_INTEGER || kind == KIND_NUMERIC || kind == KIND_FLOAT;
}

bool kind_is_moment(TypeKind kind)
{
    return kind == KIND_DATE || kind == KIND_TIMESTAMP || kind == KIND_TIMESTAMPTZ;
}

bool collation_equates_bytes(Oid collation)
{
    return OidIsValid(collation) && get_collation_isdeterministic(collation);
}

bool type_is_loose(Oid type, Oid collation)
{
    TypeKind kind = type_kind(type);
    if (kind == KIND_TEXT || kind == KIND_BPCHAR)
        return !collation_equates_bytes(collation);
    return kind == KIND_OPAQUE || kind == KIND_INTERVAL;
}

bool type_orders_bytes(Oid type, Oid collation)
{
    TypeKind kind = type_kind(type);
    return kind == KIND_ORDERED ||
           ((kind == KIND_TEXT || kind == KIND_BPCHAR) && collation_orders_bytes(collation));
}
