/* What the engine can do with each of PostgreSQL's types and collations. */
#ifndef STRATA_PG_PLANNER_EMIT_TYPES_H
#define STRATA_PG_PLANNER_EMIT_TYPES_H

#include "nodes/nodes.h"

#include "common/program/value.h"

/* Can the engine hold values of this type, if only to hand them back? */
bool type_is_carried(Oid type);
ValueType value_type_of(Oid type);

typedef enum TypeKind {
    KIND_OPAQUE, /* at most carried */
    KIND_BOOL,
    KIND_INTEGER,
    KIND_NUMERIC,
    KIND_FLOAT,
    KIND_DATE,
    KIND_TIMESTAMP,
    KIND_TIMESTAMPTZ,
    KIND_TIME,
    KIND_INTERVAL,
    KIND_TEXT,
    KIND_BPCHAR,
    KIND_ORDERED,   /* compares as its code or its bytes do */
    KIND_UNORDERED, /* likewise, but only for equality */
} TypeKind;

TypeKind type_kind(Oid type);
TypeKind expr_kind(const Node *expr);
bool kind_is_number(TypeKind kind);
bool kind_is_moment(TypeKind kind);
bool is_built_in(Oid object);
bool collation_equates_bytes(Oid collation);

/* Do values of bytes sort as memcmp orders them, a char(n) once it is trimmed? */
bool type_orders_bytes(Oid type, Oid collation);

/* May two values of the type be equal, though their bytes or codes differ? Blanks after a char(n) do not
 * count. */
bool type_is_loose(Oid type, Oid collation);

#endif
