/* Appends to a program's arrays, and shares equal expressions, parameters and functions. */
#include "postgres.h"

#include "common/hashfn.h"
#include "lib/stringinfo.h"
#include "nodes/nodeFuncs.h"
#include "port/pg_bitutils.h"

#include "pg/planner/emit/builder.h"

#define FIRST_ARRAY_BYTES 256 /* most builders only try one small expression */
#define FIRST_TERMS 8

typedef struct TermEntry {
    i32 index;
    char status;
} TermEntry;

static uint32 term_digest(const Program *program, i32 index)
{
    const ProgramExpr *expr = &program->exprs[index];
    uint32 digest = hash_combine(expr->kind << 16 | expr->type << 8 | expr->input, (uint32)expr->value);
    for (i32 i = 0; i < expr->args.count; i++)
        digest = hash_combine(digest, program->lists[expr->args.first + i]);
    return murmurhash32(digest);
}

static bool terms_equal(const Program *program, i32 left, i32 right)
{
    const ProgramExpr *a = &program->exprs[left];
    const ProgramExpr *b = &program->exprs[right];
    return a->kind == b->kind && a->type == b->type && a->input == b->input && a->value == b->value &&
           a->args.count == b->args.count &&
           memcmp(program->lists + a->args.first, program->lists + b->args.first,
                  a->args.count * sizeof(i32)) == 0;
}

#define SH_PREFIX term
#define SH_ELEMENT_TYPE TermEntry
#define SH_KEY_TYPE i32
#define SH_KEY index
#define SH_HASH_KEY(table, key) term_digest((table)->private_data, key)
#define SH_EQUAL(table, a, b) terms_equal((table)->private_data, a, b)
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

ProgramBuilder *builder_create(void)
{
    ProgramBuilder *builder = palloc0(sizeof *builder);
#define ALLOCATE_ARRAY(Type, name, count) builder->program.name = palloc(FIRST_ARRAY_BYTES);
    PROGRAM_ARRAYS(ALLOCATE_ARRAY)
    builder->terms = term_create(CurrentMemoryContext, FIRST_TERMS, &builder->program);
    return builder;
}

i32 builder_refuse(ProgramBuilder *builder, const char *format, ...)
{
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    builder->obstacle = pstrdup(reason);
    return NONE;
}

static Size room_for(i32 count, Size item_size)
{
    return pg_nextpower2_size_t(Max(count * item_size, FIRST_ARRAY_BYTES));
}

/* Returns the array, which may have moved. */
static void *append(void *array, i32 *count, const void *items, int item_count, Size item_size)
{
    if ((*count + item_count) * item_size > room_for(*count, item_size))
        array = repalloc(array, room_for(*count + item_count, item_size));
    if (item_count > 0)
        memcpy((char *)array + *count * item_size, items, item_count * item_size);
    *count += item_count;
    return array;
}

#define APPEND(builder, array, counter, items, added)                                                        \
    ((builder)->program.array =                                                                              \
         append((builder)->program.array, &(builder)->program.counter, items, added, sizeof *(items)),       \
     (Span){(builder)->program.counter - (added), added})

Span builder_add_list(ProgramBuilder *builder, const i32 *items, int count)
{
    return APPEND(builder, lists, list_count, items, count);
}

Span builder_add_int_list(ProgramBuilder *builder, const List *items)
{
    Span span = {builder->program.list_count, list_length(items)};
    for (int i = 0; i < span.count; i++)
        builder_add_list(builder, &(i32){list_nth_int(items, i)}, 1);
    return span;
}

Span builder_add_steps(ProgramBuilder *builder, const Step *steps, int count)
{
    return APPEND(builder, steps, step_count, steps, count);
}

Span builder_add_pipelines(ProgramBuilder *builder, const Pipeline *pipelines, int count)
{
    return APPEND(builder, pipelines, pipeline_count, pipelines, count);
}

i32 builder_add_stage(ProgramBuilder *builder, const Stage *stage)
{
    return APPEND(builder, stages, stage_count, stage, 1).first;
}

i32 builder_add_source(ProgramBuilder *builder, SourceKind kind, const List *value_types)
{
    Source source = {.kind = kind, .types = builder_add_int_list(builder, value_types)};
    return APPEND(builder, sources, source_count, &source, 1).first;
}

i32 builder_add_mark(ProgramBuilder *builder)
{
    return builder->program.mark_count++;
}

i32 builder_add_param(ProgramBuilder *builder, Node *expr, ParamForm form)
{
    i32 number = expr_map_add(&builder->param_numbers[form], expr, builder->program.param_count);
    if (number < builder->program.param_count)
        return number;
    builder->params = lappend(builder->params, expr);
    builder->param_forms = lappend_int(builder->param_forms, form);
    return builder->program.param_count++;
}

i32 builder_add_function(ProgramBuilder *builder, Node *expr)
{
    i32 number = expr_map_add(&builder->function_numbers, expr, builder->program.function_count);
    if (number < builder->program.function_count)
        return number;
    builder->functions = lappend(builder->functions, expr);
    return builder->program.function_count++;
}

static i32 share_expr(ProgramBuilder *builder, ProgramExpr expr, const i32 *operands, int count)
{
    for (int i = 0; i < count; i++)
        if (operands[i] < 0)
            return NONE;
    expr.args = builder_add_list(builder, operands, count);
    bool found;
    i32 index =
        term_insert(builder->terms, APPEND(builder, exprs, expr_count, &expr, 1).first, &found)->index;
    if (found) {
        builder->program.expr_count--;
        builder->program.list_count -= count;
    }
    return index;
}

i32 emit(ProgramBuilder *builder, ExprKind kind, ValueType type, const i32 *operands, int count, i64 value)
{
    return share_expr(builder, (ProgramExpr){.kind = kind, .type = type, .value = value}, operands, count);
}

i32 emit_column(ProgramBuilder *builder, i32 input, i32 column, ValueType type)
{
    ProgramExpr expr = {.kind = EXPR_COLUMN, .type = type, .input = input, .value = column};
    return share_expr(builder, expr, NULL, 0);
}

i32 emit_matched(ProgramBuilder *builder, i32 input)
{
    return share_expr(builder, (ProgramExpr){.kind = EXPR_MATCHED, .type = TYPE_BOOL, .input = input}, NULL,
                      0);
}

i32 emit_row(ProgramBuilder *builder, i32 input)
{
    return share_expr(builder, (ProgramExpr){.kind = EXPR_ROW, .type = TYPE_EXACT, .input = input}, NULL, 0);
}

ValueType emitted_type(const ProgramBuilder *builder, i32 expr)
{
    return expr < 0 ? TYPE_EXACT : builder->program.exprs[expr].type;
}
