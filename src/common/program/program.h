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
#ifndef STRATA_COMMON_PROGRAM_PROGRAM_H
#define STRATA_COMMON_PROGRAM_PROGRAM_H

#include "common/program/value.h"

#define NONE (-1)

#define PROGRAM_MAX_STAGES 256
#define PROGRAM_MAX_STEPS 64 /* in one pipeline */
#define PROGRAM_MAX_EXPRS 8192
#define PROGRAM_MAX_DEPTH 200    /* of one expression */
#define PROGRAM_MAX_OPERANDS 100 /* of a lookup */
#define PROGRAM_MAX_RANGES 3     /* of an EXPR_OVER */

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
    EXPR_ROW,     /* the position of `input`'s row in its stage, or its number under STEP_REPEAT; from 0 */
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

    /* Exact values follow numeric's rules for scale and never wrap; floats raise as float4 and float8 do,
     * unless `value` says that they cannot. */
    EXPR_ADD,
    EXPR_SUB,
    EXPR_MUL,
    EXPR_DIV, /* for exact values, numeric's division */
    EXPR_NEG,
    EXPR_ABS,
    EXPR_SQRT,      /* float8; or exact and not negative, rounded to the digits that a shows */
    EXPR_MATH,      /* float8: the MathFunction `value`, plus MATH_MAY_DIFFER */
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
    EXPR_FORM, /* an integer that tells equal numbers apart: the digits shown, or a float's bits. A numeric
                  must be finite unless `value` is set */
    EXPR_TRIM_SCALE, /* the exact a, showing no trailing zeros */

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

    /* These take UTF-8. A pattern is a parameter that holds a Regex. */
    EXPR_TRIM,        /* without the characters of b, at the ends that `value` names */
    EXPR_SPLIT,       /* field c of a, where b separates fields */
    EXPR_MATCHES,     /* does the pattern b match anywhere in a? */
    EXPR_MATCH_COUNT, /* how often */
    EXPR_MATCH,       /* group `value` of the first match, or NULL; see regex_group */

    /* These read the stored forms of values; see rules/datums.h. */
    EXPR_FIELD,            /* the value of `type` that takes `value` bytes of a, from byte b */
    EXPR_NUMBER,           /* a, as the ReadFlags `value` describe it, as an exact value or a float8 */
    EXPR_JSON_ROOT,        /* the document a as an item. Only the next four take an item, and as a */
    EXPR_JSON_STEP,        /* the item that key b, or the step c, leads to */
    EXPR_JSON_KIND,        /* a JsonKind */
    EXPR_JSON_BYTES,       /* of a string, a stored number, or a container */
    EXPR_JSON_HAS,         /* as jsonb's a ? b */
    EXPR_ARRAY_COUNT,      /* of all its elements */
    EXPR_ARRAY_ELEMENT,    /* the bytes of element b from 0, or NULL; `value` is the layout */
    EXPR_ARRAY_SEARCH,     /* an ArraySearch for b; likewise */
    EXPR_NETWORK_DISTANCE, /* see network_distance */

    /* The rest of this paragraph are worked out once for each distinct set of operands that rows bring. */
    EXPR_BUILD,  /* new bytes, of the BuildKind `value` */
    EXPR_LOOKUP, /* the backend's function `value` of any number of operands, which may be NULL */
    /* The bytes a, which then order and group by the ranks that function `value` gives. */
    EXPR_COLLATE,
    /*
     * a, but for the rows where that would decline the query, b: the same value by slower means. If `value`
     * is set, b is a lookup of one operand, which serves for all rows if that has a small dictionary.
     */
    EXPR_OR_ELSE,

    /*
     * These see all the rows of the stage that the pipeline scans, whatever its steps drop. Their first
     * operands may read only that stage, and their last are positions in it. A range is two of those: its
     * first row, and the one past its last. A run is a stretch of rows that tie in the first `value` keys of
     * the stage's order.
     */
    EXPR_AT,        /* a in the row at b */
    EXPR_RUN,       /* the run that holds the row at a, from 0 */
    EXPR_RUN_START, /* where run a starts: 0 for any before the first, and the end for any past the last */
    EXPR_SEARCH, /* where b belongs in a range that is in order of a, which has no NULLs there. See SearchFlag
                  */
    EXPR_OVER,   /* the AggregateKind `value` of a, over one or more ranges */
    EXPR_JOINED, /* over a range: the bytes b and then a, of each row where a is not NULL. Never NULL */
    EXPR_LIST,   /* over a range: a ListElement for the a of each row where b is true. Never NULL */

    /* For outputs only. Unless the pipeline is approximate, they give false, a IS NOT NULL, a and a. */
    EXPR_APPROXIMATES,
    EXPR_CERTAIN, /* is it sure that the row passes every step, and that a is not NULL? Never NULL */
    EXPR_LEAST,   /* what the number a is at least; NULL only if a surely is */
    EXPR_GREATEST,

    EXPR_KIND_COUNT
} ExprKind;

#define MATH_MAY_DIFFER 256 /* from PostgreSQL's in the last place, since it only feeds a float sum */

typedef enum ReadFlag {
    READ_STORED = 1, /* a numeric's stored form, not text */
    READ_WHOLE = 2,  /* it must show no decimal places */
} ReadFlag;

/* With their operands. Those in brackets are parameters. */
typedef enum BuildKind {
    BUILD_JOINED,      /* text, text */
    BUILD_REPLACED,    /* text, [old], [new] */
    BUILD_TRANSLATED,  /* text, [old characters], [new characters] */
    BUILD_LEFT_PADDED, /* text, filling, length */
    BUILD_RIGHT_PADDED,
    BUILD_REPEATED,    /* text, times */
    BUILD_REVERSED,    /* text */
    BUILD_RECASED,     /* text, [CaseTable] */
    BUILD_SUBSTITUTED, /* text, [Regex], [replacement] */
    BUILD_ALL_SUBSTITUTED,
    BUILD_DOCUMENT, /* an item's bytes, its JsonKind */
    BUILD_NUMBER,   /* exact */
    BUILD_INTERVAL, /* microseconds, days, months */
    BUILD_KIND_COUNT
} BuildKind;

typedef enum SearchFlag {
    SEARCH_DESCENDING = 1,
    SEARCH_PAST_EQUALS = 2,
} SearchFlag;

/* The value follows, padded to 8 bytes: the bytes or a long, or else a word, or two for a wide
 * exact value. */
typedef struct ListElement {
    u8 is_null;
    u8 scale;
    u8 shown; /* of those digits; the others are zeros */
    u8 is_long;
    u32 size;
} ListElement;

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
    STEP_REPEAT, /* passes each row on as often as its one key says, if that is positive */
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
    /* The rest are hints. With the first, the engine searches among a key's rows for a comparison in the
     * condition. */
    i32 has_many_per_key;
    /* NONE, or a column that the condition compares. Of a row's matches, only those that are greatest in it
     * are needed, or with `wants_least` those that are least. */
    i32 extreme_column;
    i32 wants_least;
} Step;

/*
 * A join that builds on its preserved side takes two pipelines: one sets a mark, and a later one scans the
 * built stage and filters on EXPR_MARKED.
 */
typedef struct Pipeline {
    i32 source; /* a source, or NONE to scan `stage`; with neither, there is one row of no columns */
    i32 stage;
    Span steps;     /* in `steps` */
    Span outputs;   /* in `lists`: an expression for each of the sink's inputs */
    i32 marks_only; /* feeds nothing to the sink, and has no outputs */
    /* Keeps every row that may pass its steps, going by approximations. In a STAGE_ROWS, its last output is
     * an EXPR_CERTAIN, and only an inner, semi or anti join of another such pipeline reads the stage. */
    i32 approximate;
    /* NONE, or an earlier stage. If that has no row, neither has this pipeline, and its feed is not asked
     * for. */
    i32 gate;
} Pipeline;

/* Aggregates skip NULLs, so FILTER is an EXPR_IF and count(*) counts a literal. */
typedef enum AggregateKind {
    AGGREGATE_COUNT,
    AGGREGATE_SUM, /* exact, float4 or float8 */
    AGGREGATE_MIN, /* bytes must come straight from EXPR_COLLATE */
    AGGREGATE_MAX,
    AGGREGATE_BIT_AND, /* of integers of up to 64 bits */
    AGGREGATE_BIT_OR,
    AGGREGATE_BIT_XOR,
    AGGREGATE_TOTAL, /* a sum of float8s that are known to be far from overflow; 0 for none */
    AGGREGATE_ONLY,  /* of any type; a group has at most one value */
} AggregateKind;

typedef enum StageKind {
    /* Yields its inputs. */
    STAGE_ROWS,
    /* Inputs are the keys, then one argument an aggregate; it yields the keys, then the aggregates. With no
     * keys it yields exactly one row. HAVING and finishing belong to a pipeline that scans it, which costs
     * no copy. */
    STAGE_GROUPS,
    /* Yields one row of no columns, if any comes. Its pipelines stop at the first. */
    STAGE_ANY,
} StageKind;

typedef enum SortFlag {
    SORT_DESCENDING = 1,
    SORT_NULLS_FIRST = 2,
    SORT_BYTEWISE = 4, /* bytes are known to rank as memcmp orders them, */
    SORT_TRIMMED = 8,  /* once their trailing blanks are gone */
    SORT_ANYHOW = 16,  /* with SORT_BYTEWISE: equal values must be neighbours, in any order */
} SortFlag;

typedef struct SortKey {
    i32 column;
    i32 flags;
    i32 ranking; /* for bytes, unless SORT_ANYHOW: the function that ranks them, as in EXPR_COLLATE */
} SortKey;

#define SORT_KEY_WORDS ((i32)(sizeof(SortKey) / sizeof(i32)))

typedef struct Stage {
    i32 kind;       /* StageKind */
    Span pipelines; /* in `pipelines`; they run in order */
    i32 key_count;
    Span aggregates; /* in `lists`: AggregateKinds */
    Span order;      /* in `lists`: SortKeys, by which a STAGE_ROWS yields its rows */
    /* NONE, or a parameter n. Of the rows that are equal in the first `partition_keys` keys, the first n
     * stay, and `with_ties` those that equal the nth in every key. Without an order, more may stay. */
    i32 limit;
    i32 partition_keys;
    i32 with_ties;
    i32 in_scan_order;     /* rows that tie in the order, if any, stay as their scans give them */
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

static inline bool step_is_join(const Step *step)
{
    return step->kind != STEP_FILTER && step->kind != STEP_REPEAT;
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
