/* Copies a program without the expressions, parameters and functions that no pipeline uses. */
#include "postgres.h"

#include "miscadmin.h"

#include "pg/planner/emit/builder.h"

typedef struct Copier {
    const ProgramBuilder *from;
    ProgramBuilder *to;
    i32 *copies; /* for each expression, 1 + its new index, or 0 */
} Copier;

static i32 copy_param(const Copier *copier, i32 param)
{
    if (param == NONE)
        return NONE;
    return builder_add_param(copier->to, list_nth(copier->from->params, param),
                             list_nth_int(copier->from->param_forms, param));
}

static i64 copy_reference(const Copier *copier, const ProgramExpr *expr)
{
    if (expr->kind == EXPR_PARAM || expr->kind == EXPR_IN || expr->kind == EXPR_STEP)
        return copy_param(copier, (i32)expr->value);
    if (expr->kind == EXPR_LOOKUP || expr->kind == EXPR_COLLATE)
        return builder_add_function(copier->to, list_nth(copier->from->functions, (int)expr->value));
    return expr->value;
}

static i32 *copy_exprs(const Copier *copier, Span list);

static i32 copy_expr(const Copier *copier, i32 index)
{
    if (index < 0)
        return NONE;
    if (copier->copies[index] > 0)
        return copier->copies[index] - 1;
    check_stack_depth();

    const ProgramExpr *expr = &copier->from->program.exprs[index];
    i32 copy;
    if (expr->kind == EXPR_COLUMN)
        copy = emit_column(copier->to, expr->input, (i32)expr->value, expr->type);
    else if (expr->kind == EXPR_MATCHED)
        copy = emit_matched(copier->to, expr->input);
    else if (expr->kind == EXPR_ROW)
        copy = emit_row(copier->to, expr->input);
    else {
        const i32 *operands = copy_exprs(copier, expr->args);
        copy = emit(copier->to, expr->kind, expr->type, operands, expr->args.count,
                    copy_reference(copier, expr));
    }
    copier->copies[index] = copy + 1;
    return copy;
}

static i32 *copy_exprs(const Copier *copier, Span list)
{
    i32 *copies = palloc(list.count * sizeof(i32));
    for (i32 i = 0; i < list.count; i++)
        copies[i] = copy_expr(copier, copier->from->program.lists[list.first + i]);
    return copies;
}

static Span copy_expr_list(const Copier *copier, Span list)
{
    return builder_add_list(copier->to, copy_exprs(copier, list), list.count);
}

static Span copy_list(const Copier *copier, Span list)
{
    return builder_add_list(copier->to, copier->from->program.lists + list.first, list.count);
}

static void copy_step(const Copier *copier, Step step)
{
    step.condition = copy_expr(copier, step.condition);
    step.keys = copy_expr_list(copier, step.keys);
    step.stage_keys = copy_list(copier, step.stage_keys);
    builder_add_steps(copier->to, &step, 1);
}

static void copy_stage(const Copier *copier, Stage stage)
{
    stage.aggregates = copy_list(copier, stage.aggregates);
    stage.limit = copy_param(copier, stage.limit);
    stage.order = copy_list(copier, stage.order);
    for (i32 i = 0; i < stage_sort_key_count(&stage); i++) {
        SortKey *key = &stage_sort_keys(&copier->to->program, &stage)[i];
        if (key->ranking != NONE)
            key->ranking = builder_add_function(copier->to, list_nth(copier->from->functions, key->ranking));
    }
    builder_add_stage(copier->to, &stage);
}

static void copy_source(const Copier *copier, Source source)
{
    List *types = NIL;
    for (i32 i = 0; i < source.types.count; i++)
        types = lappend_int(types, copier->from->program.lists[source.types.first + i]);
    builder_add_source(copier->to, source.kind, types);
}

ProgramBuilder *builder_finish(ProgramBuilder *builder)
{
    const Program *program = &builder->program;
    Copier copier = {builder, builder_create(), palloc0(program->expr_count * sizeof(i32))};
    copier.to->program.mark_count = program->mark_count;
    for (i32 i = 0; i < program->source_count; i++)
        copy_source(&copier, program->sources[i]);
    for (i32 i = 0; i < program->step_count; i++)
        copy_step(&copier, program->steps[i]);
    for (i32 i = 0; i < program->pipeline_count; i++) {
        Pipeline pipeline = program->pipelines[i];
        pipeline.outputs = copy_expr_list(&copier, pipeline.outputs);
        builder_add_pipelines(copier.to, &pipeline, 1);
    }
    for (i32 i = 0; i < program->stage_count; i++)
        copy_stage(&copier, program->stages[i]);

    const char *problem = program_check(&copier.to->program);
    if (!problem)
        return copier.to;
    builder->obstacle = problem;
    return NULL;
}
