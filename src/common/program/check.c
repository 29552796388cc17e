/* Validates a program, so that the engine can follow its indexes and trust its types. */
#include "common/program/program.h"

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
    [EXPR_MATCHED... EXPR_MARKED] = {0, 0, BOOLS},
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
    [EXPR_SQRT] = {1, 1, DOUBLES},
    [EXPR_QUOTIENT... EXPR_FLOOR_DIV] = {2, 2, EXACTS},
    [EXPR_ROUND... EXPR_TRUNC] = {1, 2, EXACTS | DOUBLES, {SAME, EXACTS}},
    [EXPR_FLOOR... EXPR_CEIL] = {1, 1, EXACTS | DOUBLES},
    [EXPR_FIT] = {1, 1, EXACTS},
    [EXPR_BIT_AND... EXPR_BIT_XOR] = {2, 2, EXACTS},
    [EXPR_TO_DECIMAL] = {1, 1, EXACTS, {NUMBERS & ~EXACTS}},
    [EXPR_CONVERT] = {1, 1, NUMBERS, {NUMBERS}},
    [EXPR_YEAR... EXPR_STEP] = {1, 1, EXACTS},
    [EXPR_LIKE... EXPR_FOLDED_LIKE] = {2, 2, BOOLS, {STRINGS, STRINGS}},
    [EXPR_POSITION] = {2, 2, EXACTS, {STRINGS, STRINGS}},
    [EXPR_LENGTH] = {1, 1, EXACTS, {STRINGS}},
    [EXPR_SUBSTRING] = {2, 3, STRINGS, {STRINGS, EXACTS, EXACTS}},
    [EXPR_LTRIM... EXPR_RTRIM] = {1, 1, STRINGS},
    [EXPR_LOOKUP] = {1, 2, ANY, {BOOLS | EXACTS | STRINGS, ANY}},
    [EXPR_COLLATE] = {1, 1, STRINGS},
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
    REQUIRE(below(step->kind, STEP_EXISTS + 1), "unknown step");
    if (step->kind == STEP_FILTER || step->condition != NONE)
        REQUIRE(below(step->condition, program->expr_count) &&
                    program->exprs[step->condition].type == TYPE_BOOL,
                "a condition is not a boolean expression");
    if (step->kind == STEP_FILTER)
        return NULL;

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
    REQUIRE(pipeline->source == NONE ? below(pipeline->stage, stage_limit)
                                     : below(pipeline->source, program->source_count),
            "a pipeline has no source");
    REQUIRE(span_within(pipeline->steps, program->step_count) && pipeline->steps.count <= PROGRAM_MAX_STEPS,
            "a pipeline has too many steps");
    REQUIRE(list_below(program, pipeline->outputs, program->expr_count), "an output is invalid");
    for (i32 i = 0; i < pipeline->steps.count; i++)
        CHECK(check_step(program, &program->steps[pipeline->steps.first + i], stage_limit));
    return NULL;
}

static const char *check_aggregates(const Program *program, const Stage *stage, Span inputs)
{
    REQUIRE(list_below(program, stage->aggregates, AGGREGATE_MAX + 1) && stage->key_count >= 0 &&
                inputs.count - stage->aggregates.count == stage->key_count,
            "a stage's aggregates do not match its inputs");
    for (i32 i = 0; i < stage->aggregates.count; i++)
        REQUIRE(program->lists[stage->aggregates.first + i] != AGGREGATE_SUM ||
                    NUMBERS >> list_expr(program, inputs, stage->key_count + i)->type & 1,
                "a sum is not of numbers");
    return NULL;
}

static const char *check_percentiles(const Program *program, const Stage *stage, Span inputs)
{
    REQUIRE(span_within(stage->aggregates, program->list_count) && stage->aggregates.count % 2 == 0 &&
                stage->key_count >= 0 && inputs.count - 2 == stage->key_count,
            "a stage's percentiles do not match its inputs");
    i32 type = list_expr(program, inputs, stage->key_count)->type;
    REQUIRE(NUMBERS >> type & 1 && list_expr(program, inputs, stage->key_count + 1)->type == TYPE_EXACT,
            "a percentile is not of numbers");
    for (i32 i = 0; i < stage->aggregates.count; i += 2) {
        const i32 *pair = &program->lists[stage->aggregates.first + i];
        REQUIRE(below(pair[0], program->param_count) && (!pair[1] || type == TYPE_FLOAT8),
                "a percentile is invalid");
    }
    return NULL;
}

static const char *check_order(const Program *program, const Stage *stage, Span inputs)
{
    if (stage->order.count == 0)
        return stage->limit == NONE ? NULL : "a stage has a limit but no order";
    REQUIRE(stage == &program->stages[program->stage_count - 1] && stage->kind == STAGE_ROWS &&
                span_within(stage->order, program->list_count) && stage->order.count % SORT_KEY_WORDS == 0,
            "a stage's order is invalid");
    REQUIRE(stage->limit == NONE || (below(stage->limit, program->param_count) &&
                                     below(stage->partition_keys, stage_sort_key_count(stage) + 1)),
            "a stage's limit is invalid");
    for (i32 i = 0; i < stage_sort_key_count(stage); i++) {
        const SortKey *key = &stage_sort_keys(program, stage)[i];
        REQUIRE(below(key->column, inputs.count) &&
                    (list_expr(program, inputs, key->column)->type == TYPE_BYTES
                         ? below(key->ranking, program->function_count)
                         : key->ranking == NONE),
                "a sort key is invalid");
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
    if (stage->kind == STAGE_PERCENTILES)
        return check_percentiles(program, stage, *inputs);
    REQUIRE(stage->kind == STAGE_ROWS, "unknown stage");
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
