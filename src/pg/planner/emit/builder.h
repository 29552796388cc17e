/*
 * Builds a query program, with the PostgreSQL expressions behind its parameters and lookup functions.
 * Everything lives in the memory context that was current at builder_create.
 *
 * What cannot be pushed gives NONE and leaves the reason in `obstacle`. An operator given a NONE operand
 * gives NONE too, so a caller can compose freely and check once.
 */
#ifndef STRATA_PG_PLANNER_EMIT_BUILDER_H
#define STRATA_PG_PLANNER_EMIT_BUILDER_H

#include "datatype/timestamp.h"
#include "nodes/primnodes.h"

#include "common/program/program.h"
#include "pg/planner/base/expr_map.h"
#include "pg/planner/emit/types.h"

/* How the value of a parameter's expression becomes rows. */
typedef enum ParamForm {
    PARAM_FORM_SCALAR,
    PARAM_FORM_ARRAY,         /* a row for each element; a NULL array is one NULL */
    PARAM_FORM_TRIMMED_ARRAY, /* likewise, without trailing blanks */
    PARAM_FORM_ZONE_BY_UTC,   /* a zone's name, or a boolean for the session's: its offsets by timestamptz */
    PARAM_FORM_ZONE_BY_LOCAL, /* likewise, by local timestamp */
    PARAM_FORM_MATCHER,       /* a pattern, with its collation: a Regex that only tests */
    PARAM_FORM_CASELESS_MATCHER,
    PARAM_FORM_DISSECTOR, /* likewise, one that also finds matches and their groups */
    PARAM_FORM_CASELESS_DISSECTOR,
    PARAM_FORM_LOWER_CASE, /* any text: a CaseTable for its collation */
    PARAM_FORM_UPPER_CASE,
    PARAM_FORM_COUNT
} ParamForm;

/* Stands for a zone's offset at the times that its table does not cover. */
#define ZONE_OFFSET_UNKNOWN (30 * USECS_PER_DAY)

typedef struct ProgramBuilder {
    Program program;
    List *params;         /* an expression for each parameter */
    List *param_forms;    /* ParamForms */
    List *functions;      /* see lookup_argument */
    const char *obstacle; /* the last reason for a NONE */
    struct term_hash *terms;
    ExprMap param_numbers[PARAM_FORM_COUNT];
    ExprMap function_numbers;
} ProgramBuilder;

ProgramBuilder *builder_create(void);

/* Records the reason and returns NONE. */
i32 builder_refuse(ProgramBuilder *builder, const char *format, ...) pg_attribute_printf(2, 3);

/* Each appends and returns where. A stage's pipelines and a pipeline's steps are added in one call. */
Span builder_add_list(ProgramBuilder *builder, const i32 *items, int count);
Span builder_add_int_list(ProgramBuilder *builder, const List *items);
Span builder_add_steps(ProgramBuilder *builder, const Step *steps, int count);
Span builder_add_pipelines(ProgramBuilder *builder, const Pipeline *pipelines, int count);
i32 builder_add_stage(ProgramBuilder *builder, const Stage *stage);
i32 builder_add_source(ProgramBuilder *builder, SourceKind kind, const List *value_types);
i32 builder_add_mark(ProgramBuilder *builder);

/* Equal expressions share a number. A parameter is evaluated each time the query runs. */
i32 builder_add_param(ProgramBuilder *builder, Node *expr, ParamForm form);
i32 builder_add_function(ProgramBuilder *builder, Node *expr);

/*
 * A copy without the expressions that no pipeline uses, and whatever only they used, such as those left
 * by a translation that failed. Returns NULL, with `obstacle` set, if it is past the engine's limits.
 */
ProgramBuilder *builder_finish(ProgramBuilder *builder);

/* Expressions. Equal ones share an index, so comparing indexes compares them. */
i32 emit(ProgramBuilder *builder, ExprKind kind, ValueType type, const i32 *operands, int count, i64 value);
i32 emit_column(ProgramBuilder *builder, i32 input, i32 column, ValueType type);
i32 emit_matched(ProgramBuilder *builder, i32 input);
i32 emit_row(ProgramBuilder *builder, i32 input);
i32 emit_marked(ProgramBuilder *builder, i32 mark);
i32 emit_param(ProgramBuilder *builder, Node *expr);
i32 emit_integer(ProgramBuilder *builder, i64 value);
i32 emit_bool(ProgramBuilder *builder, bool value);
i32 emit_null(ProgramBuilder *builder, ValueType type);

/* These infer the result's type. */
i32 emit_unary(ProgramBuilder *builder, ExprKind kind, i32 a);
i32 emit_binary(ProgramBuilder *builder, ExprKind kind, i32 a, i32 b);
i32 emit_if(ProgramBuilder *builder, i32 condition, i32 then, i32 otherwise);
i32 emit_lesser(ProgramBuilder *builder, i32 a, i32 b); /* b if either is NULL */
i32 emit_greater(ProgramBuilder *builder, i32 a, i32 b);
i32 emit_not_null(ProgramBuilder *builder, i32 a);
i32 emit_coalesce(ProgramBuilder *builder, i32 a, i32 b);
i32 emit_convert(ProgramBuilder *builder, i32 a, ValueType type);

i32 emit_float(ProgramBuilder *builder, double value);
i32 emit_with(ProgramBuilder *builder, ExprKind kind, i32 a, i64 literal);
i32 emit_floor_mod(ProgramBuilder *builder, i32 a, i64 divisor);
i32 emit_floor_to(ProgramBuilder *builder, i32 a, i64 multiple);
i32 emit_fit(ProgramBuilder *builder, i32 a, int bits);
i32 emit_within(ProgramBuilder *builder, i32 a, i64 least, i64 greatest); /* or the query is declined */
i32 emit_null_if(ProgramBuilder *builder, i32 condition, i32 a);

/* `function` is an expression over lookup_argument()s, one for each of `operands`. */
i32 emit_lookup(ProgramBuilder *builder, Node *function, const List *operands);

/*
 * Operand `position`, from 0, in one of the program's functions. A CollateExpr of it stands for ranking. In
 * an Aggref, each operand is an EXPR_LIST of the values to aggregate, or NULL for none.
 */
Node *lookup_argument(int position, Oid type, int32 typmod, Oid collation);

static inline bool is_lookup_argument(const Node *node)
{
    return IsA(node, Var) && ((const Var *)node)->varno == OUTER_VAR;
}

/* It lasts until the next expression is added. */
static inline const ProgramExpr *emitted(const ProgramBuilder *builder, i32 expr)
{
    return &builder->program.exprs[expr];
}

static inline bool emitted_is(const ProgramBuilder *builder, i32 expr, ExprKind kind)
{
    return expr >= 0 && emitted(builder, expr)->kind == (i32)kind;
}

static inline i32 emitted_operand(const ProgramBuilder *builder, i32 expr, int position)
{
    return builder->program.lists[emitted(builder, expr)->args.first + position];
}

ValueType emitted_type(const ProgramBuilder *builder, i32 expr);

#endif
