/*
 * The query program: what a backend asks the engine to compute.
 *
 * A program is a list of stages. Each stage has one sink, fed by one or more pipelines, and yields a set of
 * rows that later stages scan or join with. The last stage is the query's result. Everything is flat arrays
 * of plain structs that refer to each other by index, and only to what comes earlier.
 *
 * The program holds no user constants: those are parameters, so one shape compiles once. Where PostgreSQL
 * would raise an error for a row that reaches an expression, or the exact value does not fit, the engine
 * declines the query and PostgreSQL's own plan gives the answer or the error.
 */
#ifndef STRATA_PROGRAM_PROGRAM_H
#define STRATA_PROGRAM_PROGRAM_H

#include "common/program/value.h"

#define NONE (-1)

#define PROGRAM_MAX_STAGES 256
#define PROGRAM_MAX_STEPS 64 /* in one pipeline */
#define PROGRAM_MAX_EXPRS 8192
#define PROGRAM_MAX_DEPTH 200 /* of one expression */

/* A run of one of the program's arrays. */
typedef struct Span {
    i32 first;
    i32 count;
} Span;

/*
 * Operands are a, b, c. An operator gives NULL if an operand is NULL unless it says otherwise, and the
 * operands of arithmetic and comparisons have one type. Booleans order false before true, floats order as
 * in PostgreSQL, and bytes order as memcmp does.
 */
typedef enum ExprKind {
    EXPR_COLUMN,  /* column `value` of `input`: 0 is the source, n the rows joined by step n - 1 */
    EXPR_MATCHED, /* did the join of `input` find a row? Never NULL */
    EXPR_MARKED,  /* was this source row matched by a join step with mark `value`? Never NULL */
    EXPR_PARAM,   /* the one row of parameter `value` */
    EXPR_LITERAL, /* `value`, as TYPE_EXACT or TYPE_BOOL: the planner's own constants, not the user's */
    EXPR_NULL,

    EXPR_AND, /* any number of operands, evaluated left to right until one decides */
    EXPR_OR,
    EXPR_NOT,
    EXPR_IS_NULL, /* never NULL */
    EXPR_IF,      /* b if a is true, otherwise c; only the chosen one counts as evaluated */
    EXPR_REQUIRE, /* b, but declines the query if a is false */

    EXPR_EQ,
    EXPR_NE,
    EXPR_LT,
    EXPR_LE,
    EXPR_GT,
    EXPR_GE,
    EXPR_IN, /* a = ANY (the rows of parameter `value`), with SQL's rules for NULLs and no rows */

    /* Exact values follow numeric's rules for scale and never wrap; floats raise as float4 and float8 do. */
    EXPR_ADD,
    EXPR_SUB,
    EXPR_MUL,
    EXPR_DIV, /* for exact values, numeric's division */
    EXPR_NEG,
    EXPR_ABS,
    EXPR_SQRT,      /* float8 */
    EXPR_QUOTIENT,  /* exact: a / b truncated to an integer */
    EXPR_MOD,       /* exact: takes the sign of a */
    EXPR_FLOOR_DIV, /* integers: rounds down; b is positive */
    EXPR_ROUND,     /* exact: to b digits (a literal or parameter; 0 if absent), halves away from zero.
                       float8: to an integer, halves to even */
    EXPR_TRUNC,     /* likewise, towards zero */
    EXPR_FLOOR,
    EXPR_CEIL,
    EXPR_FIT,     /* the integer a, which must fit a signed integer of `value` bits */
    EXPR_BIT_AND, /* integers of up to 64 bits */
    EXPR_BIT_OR,
    EXPR_BIT_XOR,
    EXPR_TO_DECIMAL, /* the float a as a numeric, by way of its 6 or 15 significant digits */
    EXPR_CONVERT,    /* a as `type`: exact to float, float to float, float to an integer (halves to even) */

    /* Days count from 2000-01-01. Years are astronomical: 1 BC is 0. */
    EXPR_YEAR,
    EXPR_MONTH,
    EXPR_DAY,
    EXPR_MONTH_START, /* the day on which month a begins, where a = year * 12 + month - 1 */
    EXPR_STEP, /* parameter `value` has rows (start, result) in order: the result of the last start <= a, or
                  of the first row. A time zone's offsets travel this way. */

    /* For these five, `value` is 1 if characters are UTF-8 and 0 if they are single bytes. */
    EXPR_LIKE,        /* b is a parameter; backslash escapes */
    EXPR_FOLDED_LIKE, /* likewise, with A to Z in a taken for a to z */
    EXPR_POSITION,    /* of the first b in a, from 1; or 0 */
    EXPR_LENGTH,      /* in characters */
    EXPR_SUBSTRING,   /* from character b, for c characters or to the end if c is absent */
    EXPR_LTRIM,       /* without leading blanks */
    EXPR_RTRIM,       /* without trailing blanks */

    /*
     * The backend's function `value`, evaluated once for each value that a can take, NULL included. The query
     * is declined unless a is bytes with a dictionary, a boolean, or an integer of small range. If there is a
     * b, it is the same value by other operators, and is used instead unless the dictionary is small.
     */
    EXPR_LOOKUP,
    /* The bytes a, which MIN and MAX then order by the ranks that function `value` gives. */
    EXPR_COLLATE,

    /* For outputs only. Unless the pipeline is approximate, they give false, a IS NOT NULL, a and a. */
    EXPR_APPROXIMATES,
    EXPR_CERTAIN, /* is it sure that the row passes every step, and that a is not NULL? Never NULL */
    EXPR_LEAST,   /* what the number a is at least; NULL only if a surely is */
    EXPR_GREATEST,

    EXPR_KIND_COUNT
} ExprKind;

typedef struct ProgramExpr {
    i32 kind;  /* ExprKind */
    i32 type;  /* ValueType of the result */
    Span args; /* in `lists`: expressions */
    i32 input;
    i32 unused;
    i64 value;
} ProgramExpr;

typedef enum SourceKind {
    SOURCE_TABLE, /* a strata table, or several partitions */
    SOURCE_FEED,  /* rows that the backend produces when asked */
} SourceKind;

typedef struct Source {
    i32 kind;   /* SourceKind */
    Span types; /* in `lists`: the ValueType of each column */
} Source;

typedef enum StepKind {
    STEP_FILTER, /* keeps rows for which `condition` is true */
    STEP_INNER,
    STEP_LEFT,
    STEP_SEMI,
    STEP_ANTI,
    STEP_EXISTS, /* keeps every row once; EXPR_MATCHED tells whether it has a match */
} StepKind;

/*
 * A join step matches each row with the rows of an earlier stage. The engine indexes that stage itself, and
 * passes its keys sideways into the scan. Later steps see the stage's columns after STEP_INNER and STEP_LEFT.
 */
typedef struct Step {
    i32 kind;        /* StepKind */
    i32 condition;   /* a join's may be NONE, and sees the stage's columns */
    i32 stage;       /* joins only, as is the rest */
    Span keys;       /* in `lists`: expressions; none makes a cross join */
    Span stage_keys; /* in `lists`: the stage's columns that they must equal */
    i32 nulls_match; /* keys compare as IS NOT DISTINCT FROM */
    i32 mark;        /* NONE, or the mark to set on matched rows; STEP_INNER and STEP_LEFT only */
} Step;

/*
 * A join that builds on its preserved side takes two pipelines: one sets a mark, and a later one scans the
 * built stage and filters on EXPR_MARKED.
 */
typedef struct Pipeline {
    i32 source; /* a source, or NONE to scan `stage` */
    i32 stage;
    Span steps;     /* in `steps` */
    Span outputs;   /* in `lists`: an expression for each of the sink's inputs */
    i32 marks_only; /* feeds nothing to the sink, and has no outputs */
    /* Keeps every row that may pass its steps, going by approximations. In a STAGE_ROWS, its last output is
     * an EXPR_CERTAIN, and only an inner, semi or anti join of another such pipeline reads the stage. */
    i32 approximate;
} Pipeline;

/* Aggregates skip NULLs, so FILTER is an EXPR_IF and count(*) counts a literal. */
typedef enum AggregateKind {
    AGGREGATE_COUNT,
    AGGREGATE_SUM, /* exact, float4 or float8 */
    AGGREGATE_MIN, /* bytes must come straight from EXPR_COLLATE */
    AGGREGATE_MAX,
} AggregateKind;

typedef enum StageKind {
    /* Yields its inputs. */
    STAGE_ROWS,
    /* Inputs are the keys, then one argument an aggregate; it yields the keys, then the aggregates. With no
     * keys it yields exactly one row. HAVING and finishing belong to a pipeline that scans it, which costs
     * no copy. */
    STAGE_GROUPS,
    /* Inputs are the keys, a value (exact or float) and how often it occurs. It yields the keys, then each
     * percentile of the values that are not NULL; with no keys, exactly one row. */
    STAGE_PERCENTILES,
} StageKind;

typedef enum SortFlag {
    SORT_DESCENDING = 1,
    SORT_NULLS_FIRST = 2,
    SORT_BYTEWISE = 4, /* bytes are known to rank as memcmp orders them, */
    SORT_TRIMMED = 8,  /* once their trailing blanks are gone */
} SortFlag;

typedef struct SortKey {
    i32 column;
    i32 flags;
    i32 ranking; /* for bytes, the function that ranks them, as in EXPR_COLLATE; otherwise NONE */
} SortKey;

#define SORT_KEY_WORDS ((i32)(sizeof(SortKey) / sizeof(i32)))

typedef struct Stage {
    i32 kind;       /* StageKind */
    Span pipelines; /* in `pipelines`; they run in order */
    i32 key_count;
    /* In `lists`. STAGE_GROUPS: AggregateKinds. STAGE_PERCENTILES: pairs of a float8 parameter holding the
     * fraction, and 1 for percentile_cont (of float8) or 0 for percentile_disc. */
    Span aggregates;
    /* In `lists`: SortKeys. Only the last stage may have them, if it is STAGE_ROWS. The result is in order.
     */
    Span order;
    /* NONE, or with an order, a parameter n. Of the rows that are equal in the first `partition_keys` keys,
     * the first n stay, and `with_ties` those that equal the nth in every key. */
    i32 limit;
    i32 partition_keys;
    i32 with_ties;
    i32 unused;
    double estimated_rows; /* of the result, before any limit; a wrong guess only costs time */
} Stage;

#define PROGRAM_ARRAYS(X)                                                                                    \
    X(ProgramExpr, exprs, expr_count)                                                                        \
    X(Stage, stages, stage_count)                                                                            \
    X(Pipeline, pipelines, pipeline_count)                                                                   \
    X(Step, steps, step_count)                                                                               \
    X(Source, sources, source_count)                                                                         \
    X(i32, lists, list_count)

typedef struct Program {
#define DECLARE_ARRAY(Type, name, count)                                                                     \
    Type *name;                                                                                              \
    i32 count;
    PROGRAM_ARRAYS(DECLARE_ARRAY)
#undef DECLARE_ARRAY
    i32 param_count;
    i32 function_count;
    i32 mark_count;
} Program;

static inline const ProgramExpr *list_expr(const Program *program, Span list, i32 index)
{
    return &program->exprs[program->lists[list.first + index]];
}

static inline SortKey *stage_sort_keys(const Program *program, const Stage *stage)
{
    return (SortKey *)&program->lists[stage->order.first];
}

static inline i32 stage_sort_key_count(const Stage *stage)
{
    return stage->order.count / SORT_KEY_WORDS;
}

void program_write(Writer *writer, const Program *program);

/* Points `program` into the reader's bytes. Returns false if they run out. */
bool program_read(Reader *reader, Program *program);

/* Checks every index, type and limit. Returns NULL, or what is wrong. */
const char *program_check(const Program *program);

i32 stage_column_count(const Program *program, const Stage *stage);
ValueType stage_column_type(const Program *program, const Stage *stage, i32 column);

#endif
