/* Makes and takes apart PostgreSQL expressions. */
#ifndef STRATA_PG_PLANNER_BASE_NODES_H
#define STRATA_PG_PLANNER_BASE_NODES_H

#include "catalog/pg_type.h"
#include "nodes/pathnodes.h"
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

/* A built-in operator, which must exist for exactly the operands' types. */
Node *make_operator(Node *left, const char *name, Node *right);
Node *make_cast(Node *value, Oid type);
/* The lesser of two values of one type. It skips a NULL. */
Node *make_least(Node *a, Node *b);
/* The PARAM_EXEC Param of that number, which holds `value`. */
Param *make_param_for(int id, Node *value);
/* A Param that no plan sets: it names a value that only the engine has. */
Param *make_stand_in(PlannerInfo *root, Oid type, int32 typmod, Oid collation);

/* May a parallel worker evaluate it? This needs no PlannerInfo. */
bool expr_is_parallel_safe(Node *expr);

#endif
