/* What the parts of expression translation share. */
#ifndef STRATA_PLANNER_EXPR_INTERNAL_H
#define STRATA_PLANNER_EXPR_INTERNAL_H

#include "pg/planner/base/nodes.h"
#include "pg/planner/expr/translate.h"

/* types.c */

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

/* emit.c */

i32 emit_float(ProgramBuilder *builder, double value);
i32 emit_with(ProgramBuilder *builder, ExprKind kind, i32 a, i64 literal);
i32 emit_floor_mod(ProgramBuilder *builder, i32 a, i64 divisor);
i32 emit_floor_to(ProgramBuilder *builder, i32 a, i64 multiple);
i32 emit_fit(ProgramBuilder *builder, i32 a, int bits);
i32 emit_within(ProgramBuilder *builder, i32 a, i64 least, i64 greatest); /* or the query is declined */
i32 emit_null_if(ProgramBuilder *builder, i32 condition, i32 a);

/* translate.c */

/* Is it the same for every row? */
bool expr_is_constant(Translator *translator, Node *expr);
bool expr_is_leaf(Translator *translator, Node *expr);

/* Registers a constant expression as a parameter, and returns its number or NONE. */
i32 translate_param(Translator *translator, Node *expr, ParamForm form);

/* A translator that takes every leaf as given, over a builder of its own. */
Translator trial_translator(PlannerInfo *root);

/* call.c */

#define CALL_MAX_ARGS 7

/* A call of a built-in function or operator, with the types that it declares. */
typedef struct Call {
    const char *name;
    int count;
    Node *args[CALL_MAX_ARGS];
    Oid types[CALL_MAX_ARGS];
    TypeKind kinds[CALL_MAX_ARGS];
    Oid result;
    Oid collation;
} Call;

/* `translate` may return NONE without giving a reason. A table ends with a NULL name. */
typedef struct CallRule {
    const char *name;
    int count;
    i32 (*translate)(Translator *translator, const Call *call, int variant);
    int variant;
} CallRule;

/* False unless the node calls something built in. */
bool call_from_node(Node *node, Call *call);
bool call_from_operator(Oid operator, Oid collation, Node *left, Node *right, Call *call);
bool call_is(const Call *call, const char *name, int count);
i32 call_argument(Translator *translator, const Call *call, int position);
i32 translate_call(Translator *translator, const Call *call);

extern const CallRule comparison_rules[];
extern const CallRule number_rules[];
extern const CallRule text_rules[];
extern const CallRule datetime_rules[];

/* text.c */

/* Over a dictionary, is a lookup faster than the engine's own operator, or exact for more characters? */
bool text_prefers_lookup(const Call *call);

/* compare.c */

/* EXPR_EQ to EXPR_GE, or NONE. */
int comparison_of(const Call *call);

/* `value`, of `type`, in the form that compares with a value of `other` in the same form. */
i32 comparison_form(ProgramBuilder *builder, i32 value, Oid type, Oid other, Oid collation, bool ordered);

i32 translate_array_comparison(Translator *translator, const ScalarArrayOpExpr *expr);
i32 translate_row_comparison(Translator *translator, const RowCompareExpr *expr);
i32 translate_min_max(Translator *translator, const MinMaxExpr *expr);

/* keys.c */

/* `value` as MIN, MAX and top-N need it, to order as the type's default operator class does. */
i32 ordered_form(ProgramBuilder *builder, i32 value, Oid type, Oid collation);

/* lookup.c */

Node *lookup_argument(Oid type, int32 typmod, Oid collation);
i32 translate_lookup(Translator *translator, Node *expr);

/* A lookup that gives way to `direct`, the same in the engine's operators, if the dictionary proves large. */
i32 translate_lookup_or(Translator *translator, Node *expr, i32 direct);

/* domain.c */

/* Are its values likely few enough for the backend to evaluate a function on each? */
bool domain_is_small(Translator *translator, Node *expr);

/* If a float column's values lie close together, far from zero, one of them; otherwise 0. */
double domain_narrow_centre(PlannerInfo *root, Node *expr);

#endif
