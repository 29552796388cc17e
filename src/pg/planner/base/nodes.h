/* Makes and takes apart PostgreSQL expressions. */
#ifndef STRATA_PLANNER_EXPR_NODES_H
#define STRATA_PLANNER_EXPR_NODES_H

#include "catalog/pg_type.h"
#include "nodes/primnodes.h"

#include "common/program/value.h"

Node *make_constant(Oid type, Datum value);
Node *make_int4(int32 value);
Node *make_int8(int64 value);
Node *make_float8(double value);
Node *make_decimal(i128 digits, int scale);
Node *make_text(const char *value);
Node *make_array(Oid type, List *elements);
Node *make_call(Oid function, List *args);
Node *make_if(Node *condition, Node *then, Node *otherwise);
Node *make_is_not_null(Node *value);
Node *make_boolean_test(Node *condition, BoolTestType type);

#define CALL(function, ...) make_call(function, make_arguments(__VA_ARGS__, NULL))
List *make_arguments(Node *first, ...);
Node *strip_relabel(Node *expr);

/* The value of a constant that is not NULL. */
bool constant_datum(Node *expr, Datum *value);

#endif
