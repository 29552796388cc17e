/* What the parts of expression translation share. */
#ifndef STRATA_PG_PLANNER_EXPR_INTERNAL_H
#define STRATA_PG_PLANNER_EXPR_INTERNAL_H

#include "pg/planner/base/nodes.h"
#include "pg/planner/expr/translate.h"

/* translate.c */

/* Is it the same for every row? */
bool expr_is_constant(Translator *translator, Node *expr);
bool expr_is_leaf(Translator *translator, Node *expr);

/* A translator that takes every leaf as given, over a builder of its own. */
Translator trial_translator(PlannerInfo *root);

/* operands.c */

/* The `value` that a rule has made of the call, with the errors of operands that it does not always read. */
i32 with_operand_errors(Translator *translator, Node *call, i32 value);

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

extern const CallRule document_rules[];
extern const CallRule array_rules[];
extern const CallRule network_rules[];

/* text.c */

/* These give NONE unless the database is in UTF-8. */
i32 translate_reading(Translator *translator, ExprKind kind, ValueType type, const i32 *operands, int count,
                      i64 value);
i32 translate_building(Translator *translator, BuildKind kind, const i32 *operands, int count);

/* A constant, as the backend prepares it for the call's collation. */
i32 translate_prepared(Translator *translator, const Call *call, Node *constant, ParamForm form);

i32 translate_concat(Translator *translator, const FuncExpr *call);
i32 translate_io_cast(Translator *translator, const CoerceViaIO *cast);

/* `bytes`, which are as `flags` say, as a number of `type`. */
i32 translate_number(Translator *translator, i32 bytes, Oid type, ReadFlag flags);

/* patterns.c */

extern const CallRule pattern_rules[];

/* substring(text FROM pattern) */
i32 translate_first_group(Translator *translator, const Call *call, int unused);

/* An element of what regexp_match returns; NONE for any other subscript. */
i32 translate_match_element(Translator *translator, Node *array, Node *subscript);

/* documents.c */

/* A cast to a number of what ->> or #>> gives; NONE for any other text. */
i32 translate_document_number(Translator *translator, Node *text, Oid type);

/* arrays.c */

bool is_array_item(const Node *node);
i32 translate_array_item(Translator *translator, const FuncExpr *item);
i32 translate_subscript(Translator *translator, const SubscriptingRef *reference);

/* Is the call's first operand among the elements of its second? The call is an equality, or its negation. */
i32 translate_array_search(Translator *translator, const Call *call);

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

i32 translate_lookup(Translator *translator, Node *expr);

/* `value`, which is `expr` in the engine's operators, with PostgreSQL's own for the rows that those cannot
 * do. */
i32 translate_or_else(Translator *translator, Node *expr, i32 value);

/* centre.c */

/* If a float column's values lie close together, far from zero, one of them; otherwise 0. */
double column_narrow_centre(PlannerInfo *root, Node *expr);

#endif
