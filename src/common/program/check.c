/* Validates a program, so that the engine can follow its indexes and trust its types. */
#include "common/program/program.h"
#include "common/rules/math_functions.h"
#include "common/rules/regex.h"

#define REQUIRE(condition, problem)                                                                          \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            return problem;                                                                                  \
    } while (0)

#define CHECK(call)                                                                                          \
    do {                                                                                                     \
        const char *found = (call);                                                                          \
        if (found)                                                                                           \
            return found;                                                                                    \
    } while (0)

enum {
    BOOLS = 1 << TYPE_BOOL,
    EXACTS = 1 << TYPE_EXACT,
    DOUBLES = 1 << TYPE_FLOAT8,
    NUMBERS = EXACTS | DOUBLES | 1 << TYPE_FLOAT4,
    STRINGS = 1 << TYPE_BYTES,
    ANY = BOOLS | NUMBERS | STRINGS,
    SAME = 0, /* as the operand before; for the first operand, as the result */
};

typedef struct Signature {
    i32 fewest;
    i32 most;
    u8 result;
    u8 operands[3]; /* the last also covers any further ones */
} Signature;

static const Signature signatures[EXPR_KIND_COUNT] = {
    [EXPR_COLUMN] = {0, 0, ANY},
    [EXPR_MATCHED] = {0, 0, BOOLS},
    [EXPR_ROW] = {0, 0, EXACTS},
    [EXPR_MARKED] = {0, 0, BOOLS},
    [EXPR_PARAM] = {0, 0, ANY},
    [EXPR_LITERAL] = {0, 0, BOOLS | EXACTS},
    [EXPR_NULL] = {0, 0, ANY},
    [EXPR_AND... EXPR_OR] = {0, PROGRAM_MAX_EXPRS, BOOLS},
    [EXPR_NOT] = {1, 1, BOOLS},
    [EXPR_IS_NULL] = {1, 1, BOOLS, {ANY}},
    [EXPR_IF] = {3, 3, ANY, {BOOLS, ANY, SAME}},
    [EXPR_REQUIRE] = {2, 2, ANY, {BOOLS, ANY}},
    [EXPR_EQ... EXPR_GE] = {2, 2, BOOLS, {ANY, SAME}},
    [EXPR_IN] = {1, 1, BOOLS, {ANY}},
    [EXPR_ADD... EXPR_DIV] = {2, 2, NUMBERS},
    [EXPR_NEG... EXPR_ABS] = {1, 1, NUMBERS},
    [EXPR_SQRT] = {1, 1, EXACTS | DOUBLES},
    [EXPR_MATH] = {1, 2, DOUBLES},
    [EXPR_QUOTIENT... EXPR_FLOOR_DIV] = {2, 2, EXACTS},
    [EXPR_ROUND... EXPR_TRUNC] = {1, 2, EXACTS | DOUBLES, {SAME, EXACTS}},
    [EXPR_FLOOR... EXPR_CEIL] = {1, 1, EXACTS | DOUBLES},
    [EXPR_FIT] = {1, 1, EXACTS},
    [EXPR_BIT_AND... EXPR_BIT_XOR] = {2, 2, EXACTS},
    [EXPR_TO_DECIMAL] = {1, 1, EXACTS, {NUMBERS & ~EXACTS}},
    [EXPR_CONVERT] = {1, 1, NUMBERS, {NUMBERS}},
    [EXPR_FORM] = {1, 1, EXACTS, {NUMBERS}},
    [EXPR_TRIM_SCALE] = {1, 1, EXACTS},
    [EXPR_YEAR... EXPR_STEP] = {1, 1, EXACTS},
    [EXPR_LIKE... EXPR_FOLDED_LIKE] = {2, 2, BOOLS, {STRINGS, STRINGS}},
    [EXPR_POSITION] = {2, 2, EXACTS, {STRINGS, STRINGS}},
    [EXPR_LENGTH] = {1, 1, EXACTS, {STRINGS}},
    [EXPR_SUBSTRING] = {2, 3, STRINGS, {STRINGS, EXACTS, EXACTS}},
    [EXPR_LTRIM... EXPR_RTRIM] = {1, 1, STRINGS},
    [EXPR_TRIM] = {2, 2, STRINGS},
    [EXPR_SPLIT] = {3, 3, STRINGS, {STRINGS, STRINGS, EXACTS}},
    [EXPR_MATCHES] = {2, 2, BOOLS, {STRINGS}},
    [EXPR_MATCH_COUNT] = {2, 2, EXACTS, {STRINGS}},
    [EXPR_MATCH] = {2, 2, STRINGS},
    [EXPR_FIELD] = {2, 2, BOOLS | NUMBERS, {STRINGS, EXACTS}},
    [EXPR_NUMBER] = {1, 1, EXACTS | DOUBLES, {STRINGS}},
    [EXPR_JSON_ROOT] = {1, 1, EXACTS, {STRINGS}},
    [EXPR_JSON_STEP] = {3, 3, EXACTS, {EXACTS, STRINGS, EXACTS}},
    [EXPR_JSON_KIND] = {1, 1, EXACTS},
    [EXPR_JSON_BYTES] = {1, 1, STRINGS, {EXACTS}},
    [EXPR_JSON_HAS] = {2, 2, BOOLS, {EXACTS, STRINGS}},
    [EXPR_ARRAY_COUNT] = {1, 1, EXACTS, {STRINGS}},
    [EXPR_ARRAY_ELEMENT] = {2, 2, STRINGS, {STRINGS, EXACTS}},
    [EXPR_ARRAY_SEARCH] = {2, 2, EXACTS, {STRINGS, STRINGS | EXACTS}},
    [EXPR_NETWORK_DISTANCE] = {2, 2, EXACTS, {STRINGS}},
    [EXPR_BUILD] = {1, 3, STRINGS, {ANY, ANY, ANY}},
    [EXPR_LOOKUP] = {1, PROGRAM_MAX_OPERANDS, ANY, {ANY, ANY, ANY}},
    [EXPR_OR_ELSE] = {2, 2, ANY},
    [EXPR_COLLATE] = {1, 1, STRINGS},
    [EXPR_AT] = {2, 2, ANY, {SAME, EXACTS}},
    [EXPR_RUN... EXPR_RUN_START] = {1, 1, EXACTS},
    [EXPR_SEARCH] = {4, 4, EXACTS, {NUMBERS, SAME, EXACTS}},
    [EXPR_OVER] = {3, 1 + 2 * PROGRAM_MAX_RANGES, ANY, {ANY, EXACTS, EXACTS}},
    [EXPR_JOINED] = {4, 4, STRINGS, {STRINGS, STRINGS, EXACTS}},
    [EXPR_LIST] = {4, 4, STRINGS, {ANY, BOOLS, EXACTS}},
    [EXPR_APPROXIMATES] = {0, 0, BOOLS},
    [EXPR_CERTAIN] = {1, 1, BOOLS, {ANY}},
    [EXPR_LEAST... EXPR_GREATEST] = {1, 1, NUMBERS},
};

static bool below(i64 index, i64 limit)
{
    return index >= 0 && index < limit;
}

static bool span_within(Span span, i32 limit)
{
    return span.first >= 0 && span.count >= 0 && (i64)span.first + span.count <= limit;
}

/* Is `span` a list of numbers below `limit`? */
static bool list_below(const Program *program, Span span, i32 limit)
{
    if (!span_within(span, program->list_count))
        return false;
    for (i32 i = 0; i < span.count; i++)
        if (!below(program->lists[span.first + i], limit))
            return false;
    return true;
}

static bool aggregate_takes(i64 kind, i32 type)
{
    return below(kind, AGGREGATE_ONLY + 1) && (kind != AGGREGATE_SUM || NUMBERS >> type & 1) &&
           (kind < AGGREGATE_BIT_AND || kind > AGGREGATE_BIT_XOR || type == TYPE_EXACT) &&
           (kind != AGGREGATE_TOTAL || type == TYPE_FLOAT8);
}

static const char *check_over(const Program *program, const ProgramExpr *over)
{
    i32 type = list_expr(program, over->args, 0)->type;
    REQUIRE(over->args.count % 2 && aggregate_takes(over->value, type) &&
                over->type == (over->value == AGGREGATE_COUNT ? TYPE_EXACT : type),
            "an aggregate over ranges is invalid");
    return NULL;
}

static const char *check_build(const Program *program, const ProgramExpr *build)
{
    static const u8 operands[BUILD_KIND_COUNT][3] = {
        [BUILD_JOINED] = {STRINGS, STRINGS},
        [BUILD_REPLACED... BUILD_TRANSLATED] = {STRINGS, STRINGS, STRINGS},
        [BUILD_LEFT_PADDED... BUILD_RIGHT_PADDED] = {STRINGS, STRINGS, EXACTS},
        [BUILD_REPEATED] = {STRINGS, EXACTS},
        [BUILD_REVERSED] = {STRINGS},
        [BUILD_RECASED] = {STRINGS, STRINGS},
        [BUILD_SUBSTITUTED... BUILD_ALL_SUBSTITUTED] = {STRINGS, STRINGS, STRINGS},
        [BUILD_DOCUMENT] = {STRINGS, EXACTS},
        [BUILD_NUMBER] = {EXACTS},
        [BUILD_INTERVAL] = {EXACTS, EXACTS, EXACTS},
    };
    REQUIRE(below(build->value, BUILD_KIND_COUNT), "unknown way to build a value");
    for (i32 i = 0; i < 3; i++)
        REQUIRE(operands[build->value][i] ==
                    (i < build->args.count ? 1 << list_expr(program, build->args, i)->type : 0),
                "a value is built from the wrong operands");
    return NULL;
}

static bool is_item(const ProgramExpr *expr)
{
    return expr->kind == EXPR_JSON_ROOT || expr->kind == EXPR_JSON_STEP;
}

static bool is_size_of_integer(i64 size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static const char *check_layout(const Program *program, const ProgramExpr *expr)
{
    bool by_value = expr->kind == EXPR_ARRAY_SEARCH && list_expr(program, expr->args, 1)->type == TYPE_EXACT;
    REQUIRE(below(expr->value, 1 << 20) && is_size_of_integer(expr->value % 16) &&
                (!by_value || is_size_of_integer(expr->value / 16)),
            "an array's layout is invalid");
    return NULL;
}

static const char *check_reference(const Program *program, const ProgramExpr *expr)
{
    switch (expr->kind) {
    case EXPR_PARAM:
    case EXPR_IN:
    case EXPR_STEP:
        return below(expr->value, program->param_count) ? NULL : "no such parameter";
    case EXPR_LOOKUP:
    case EXPR_COLLATE:
        return below(expr->value, program->function_count) ? NULL : "no such function";
    case EXPR_MARKED:
        return below(expr->value, program->mark_count) ? NULL : "no such mark";
    case EXPR_OVER:
        return check_over(program, expr);
    case EXPR_BUILD:
        return check_build(program, expr);
    case EXPR_MATH:
        return below(expr->value & ~MATH_MAY_DIFFER, MATH_FUNCTION_COUNT) ? NULL : "no such function";
    case EXPR_MATCH:
        return expr->value >= -1 && expr->value <= REGEX_MAX_GROUP ? NULL : "no such group";
    case EXPR_FIELD:
        return is_size_of_integer(expr->value) ? NULL : "impossible integer width";
    case EXPR_JSON_STEP ... EXPR_JSON_HAS:
        return is_item(list_expr(program, expr->args, 0)) ? NULL : "an operand is no item of a document";
    case EXPR_ARRAY_ELEMENT:
    case EXPR_ARRAY_SEARCH:
        return check_layout(program, expr);
    case EXPR_OR_ELSE:
        return !expr->value || list_expr(program, expr->args, 1)->kind == EXPR_LOOKUP ? NULL
                                                                                      : "no such lookup";
    case EXPR_FIT:
        return below(expr->value - 1, 64) ? NULL : "impossible integer width";
    case EXPR_IF:
    case EXPR_REQUIRE:
        return list_expr(program, expr->args, 1)->type == expr->type ? NULL : "a branch has the wrong type";
    default:
        return NULL;
    }
}

/* Columns depend on the pipeline, so the engine checks those as it binds them. */
static const char *check_expr(const Program *program, i32 index, i32 *depths)
{
    const ProgramExpr *expr = &program->exprs[index];
    REQUIRE(below(expr->kind, EXPR_KIND_COUNT) && below(expr->type, TYPE_COUNT), "unknown expression");
    const Signature *signature = &signatures[expr->kind];
    REQUIRE(list_below(program, expr->args, index), "an operand does not precede its operator");
    REQUIRE(expr->args.count >= signature->fewest && expr->args.count <= signature->most,
            "wrong number of operands");
    REQUIRE(signature->result >> expr->type & 1, "an expression has the wrong type");

    i32 previous = expr->type;
    depths[index] = 1;
    for (i32 i = 0; i < expr->args.count; i++) {
        i32 operand = program->lists[expr->args.first + i];
        i32 type = program->exprs[operand].type;
        u8 allowed = signature->operands[i < 2 ? i : 2];
        REQUIRE(allowed == SAME ? type == previous : allowed >> type & 1, "an operand has the wrong type");
        previous = type;
        if (depths[operand] >= depths[index])
            depths[index] = depths[operand] + 1;
    }
    REQUIRE(depths[index] <= PROGRAM_MAX_DEPTH, "an expression is too deep");
    return check_reference(program, expr);
}

static const char *check_exprs(const Program *program)
{
    i32 depths[PROGRAM_MAX_EXPRS];
    REQUIRE(program->expr_count <= PROGRAM_MAX_EXPRS, "too many expressions");
    for (i32 i = 0; i < program->expr_count; i++)
        CHECK(check_expr(program, i, depths));
    return NULL;
}

static const char *check_step(const Program *program, const Step *step, i32 stage_limit)
{
    REQUIRE(below(step->kind, STEP_REPEAT + 1), "unknown step");
    if (step->kind == STEP_FILTER || step->condition != NONE)
        REQUIRE(below(step->condition, program->expr_count) &&
                    program->exprs[step->condition].type == TYPE_BOOL,
                "a condition is not a boolean expression");
    if (step->kind == STEP_FILTER)
        return NULL;

    if (step->kind == STEP_REPEAT) {
        REQUIRE(step->keys.count == 1 && list_below(program, step->keys, program->expr_count) &&
                    list_expr(program, step->keys, 0)->type == TYPE_EXACT,
                "a repetition has no count");
        return NULL;
    }

    REQUIRE(below(step->stage, stage_limit), "a join does not follow its stage");
    const Stage *stage = &program->stages[step->stage];
    REQUIRE(list_below(program, step->keys, program->expr_count) &&
                list_below(program, step->stage_keys, stage_column_count(program, stage)) &&
                step->keys.count == step->stage_keys.count,
            "a join's keys are invalid");
    for (i32 i = 0; i < step->keys.count; i++)
        REQUIRE(list_expr(program, step->keys, i)->type ==
                    (i32)stage_column_type(program, stage, program->lists[step->stage_keys.first + i]),
                "a join's keys differ in type");
    REQUIRE(step->mark == NONE || (below(step->mark, program->mark_count) && step->kind <= STEP_LEFT),
            "a join's mark is invalid");
    return NULL;
}

static const char *check_pipeline(const Program *program, const Pipeline *pipeline, i32 stage_limit)
{
    REQUIRE(pipeline->source == NONE ? pipeline->stage == NONE || below(pipeline->stage, stage_limit)
                                     : below(pipeline->source, program->source_count),
            "a pipeline has no source");
    REQUIRE(pipeline->gate == NONE || below(pipeline->gate, stage_limit),
            "a pipeline does not follow its gate");
    REQUIRE(span_within(pipeline->steps, program->step_count) && pipeline->steps.count <= PROGRAM_MAX_STEPS,
            "a pipeline has too many steps");
    REQUIRE(list_below(program, pipeline->outputs, program->expr_count), "an output is invalid");
    for (i32 i = 0; i < pipeline->steps.count; i++) {
        const Step *step = &program->steps[pipeline->steps.first + i];
        CHECK(check_step(program, step, stage_limit));
        REQUIRE(step->kind != STEP_REPEAT || !pipeline->approximate, "an approximate pipeline repeats rows");
    }
    return NULL;
}

static const char *check_aggregates(const Program *program, const Stage *stage, Span inputs)
{
    REQUIRE(span_within(stage->aggregates, program->list_count) && stage->key_count >= 0 &&
                inputs.count - stage->aggregates.count == stage->key_count,
            "a stage's aggregates do not match its inputs");
    for (i32 i = 0; i < stage->aggregates.count; i++)
        REQUIRE(aggregate_takes(program->lists[stage->aggregates.first + i],
                                list_expr(program, inputs, stage->key_count + i)->type),
                "an aggregate is invalid");
    return NULL;
}

static const char *check_order(const Program *program, const Stage *stage, Span inputs)
{
    if (stage->order.count == 0 && stage->limit == NONE)
        return NULL;
    REQUIRE(stage->kind == STAGE_ROWS && span_within(stage->order, program->list_count) &&
                stage->order.count % SORT_KEY_WORDS == 0,
            "a stage's order is invalid");
    REQUIRE(stage->limit == NONE || (below(stage->limit, program->param_count) &&
                                     below(stage->partition_keys, stage_sort_key_count(stage) + 1)),
            "a stage's limit is invalid");
    for (i32 i = 0; i < stage_sort_key_count(stage); i++) {
        const SortKey *key = &stage_sort_keys(program, stage)[i];
        REQUIRE(
            below(key->column, inputs.count) &&
                (list_expr(program, inputs, key->column)->type == TYPE_BYTES && !(key->flags & SORT_ANYHOW)
                     ? below(key->ranking, program->function_count)
                     : key->ranking == NONE),
            "a sort key is invalid");
        REQUIRE(!(key->flags & SORT_ANYHOW) ||
                    (key->flags & SORT_BYTEWISE && (stage->limit == NONE || i < stage->partition_keys)),
                "a limit depends on a key in no order");
    }
    return NULL;
}

static bool same_types(const Program *program, Span a, Span b)
{
    for (i32 i = 0; i < a.count && i < b.count; i++)
        if (list_expr(program, a, i)->type != list_expr(program, b, i)->type)
            return false;
    return a.count == b.count;
}

static const char *check_stage(const Program *program, i32 index)
{
    const Stage *stage = &program->stages[index];
    const Span *inputs = NULL;
    REQUIRE(span_within(stage->pipelines, program->pipeline_count), "a stage's pipelines are invalid");
    for (i32 i = 0; i < stage->pipelines.count; i++) {
        const Pipeline *pipeline = &program->pipelines[stage->pipelines.first + i];
        CHECK(check_pipeline(program, pipeline, index));
        if (pipeline->marks_only)
            continue;
        REQUIRE(!inputs || same_types(program, *inputs, pipeline->outputs), "a stage's pipelines disagree");
        inputs = &pipeline->outputs;
    }
    REQUIRE(inputs, "nothing feeds a stage");
    CHECK(check_order(program, stage, *inputs));

    if (stage->kind == STAGE_GROUPS)
        return check_aggregates(program, stage, *inputs);
    REQUIRE(stage->kind == STAGE_ROWS || (stage->kind == STAGE_ANY && inputs->count == 0), "unknown stage");
    return NULL;
}

const char *program_check(const Program *program)
{
    REQUIRE(below(program->stage_count - 1, PROGRAM_MAX_STAGES), "too few or too many stages");
    for (i32 i = 0; i < program->source_count; i++)
        REQUIRE(below(program->sources[i].kind, SOURCE_FEED + 1) &&
                    list_below(program, program->sources[i].types, TYPE_COUNT),
                "a source is invalid");
    CHECK(check_exprs(program));
    for (i32 i = 0; i < program->stage_count; i++)
        CHECK(check_stage(program, i));
    return NULL;
}
