/* Writes drafts into a program, each stage after those that it reads. */
#include "postgres.h"

#include "miscadmin.h"

#include "pg/planner/lower/describe.h"

typedef struct Output {
    ProgramBuilder *builder;
    List *sources;
    List *feeds;
    List *explain;
} Output;

/* A partition numbers its columns in its own way. */
static int attnum_in_part(const PlannerInfo *root, Index table, Index part, int attnum)
{
    if (part == table)
        return attnum;
    const AppendRelInfo *info = root->append_rel_array[part];
    int in_parent = attnum_in_part(root, table, info->parent_relid, attnum);
    return list_nth_node(Var, info->translated_vars, in_parent - 1)->varattno;
}

static void plan_table(const SourceDraft *source, SourcePlan *plan)
{
    const PlannerInfo *root = source->tree->root;
    Index table = bms_singleton_member(source->tree->relids);
    ListCell *part, *column;
    foreach (part, source->tree->parts) {
        List *attnums = NIL;
        foreach (column, source->columns)
            attnums = lappend_int(attnums, attnum_in_part(root, table, lfirst_int(part), lfirst_int(column)));
        plan->relids = lappend_oid(plan->relids, root->simple_rte_array[lfirst_int(part)]->relid);
        plan->attnums = lappend(plan->attnums, attnums);
    }
}

static i32 write_source(Output *output, SourceDraft *source)
{
    if (source->index != NONE)
        return source->index;
    SourcePlan *plan = palloc0(sizeof(SourcePlan));
    bool is_feed = source->tree->kind == TREE_FEED;
    if (is_feed) {
        output->feeds = lappend(output->feeds, (void *)source->tree);
        plan->child = list_length(output->feeds);
        plan->resnos = source->columns;
    } else {
        plan_table(source, plan);
    }
    output->sources = lappend(output->sources, plan);
    source->index = builder_add_source(output->builder, is_feed ? SOURCE_FEED : SOURCE_TABLE, source->types);
    return source->index;
}

static Pipeline write_pipeline(Output *output, const Branch *branch)
{
    int count = list_length(branch->steps);
    Step *steps = palloc(count * sizeof(Step));
    for (int i = 0; i < count; i++) {
        const StepDraft *step = list_nth(branch->steps, i);
        steps[i] = (Step){.kind = step->kind,
                          .condition = step->condition,
                          .stage = step->stage ? step->stage->index : NONE,
                          .keys = builder_add_int_list(output->builder, step->keys),
                          .stage_keys = builder_add_int_list(output->builder, step->stage_keys),
                          .nulls_match = step->nulls_match,
                          .mark = step->mark};
    }
    return (Pipeline){.source = branch->source ? write_source(output, branch->source) : NONE,
                      .stage = branch->source ? NONE : branch->stage->index,
                      .steps = builder_add_steps(output->builder, steps, count),
                      .outputs = builder_add_int_list(output->builder, branch->outputs),
                      .marks_only = branch->marks_only,
                      .approximate = branch->approximate};
}

static void write_stage(Output *output, StageDraft *draft)
{
    if (draft == NULL || draft->index != NONE)
        return;
    check_stack_depth();
    ListCell *cell, *step;
    foreach (cell, draft->branches) {
        write_stage(output, ((Branch *)lfirst(cell))->stage);
        foreach (step, ((Branch *)lfirst(cell))->steps)
            write_stage(output, ((StepDraft *)lfirst(step))->stage);
    }

    int count = list_length(draft->branches);
    Pipeline *pipelines = palloc(count * sizeof(Pipeline));
    for (int i = 0; i < count; i++)
        pipelines[i] = write_pipeline(output, list_nth(draft->branches, i));
    Stage stage = {.kind = draft->kind,
                   .pipelines = builder_add_pipelines(output->builder, pipelines, count),
                   .key_count = draft->key_count,
                   .aggregates = builder_add_int_list(output->builder, draft->aggregates),
                   .limit = draft->limit,
                   .order = builder_add_int_list(output->builder, draft->order),
                   .partition_keys = draft->partition_keys,
                   .with_ties = draft->with_ties,
                   .estimated_rows = draft->rows};
    draft->index = builder_add_stage(output->builder, &stage);
    foreach (cell, draft->branches)
        output->explain = lappend(output->explain, describe_pipeline(lfirst(cell), draft));
}

QueryPlan *draft_finish(Lowering *lowering, StageDraft *last, List **feeds)
{
    if (lowering->obstacle)
        return NULL;
    Output output = {.builder = lowering->builder};
    write_stage(&output, last);
    const ProgramBuilder *finished = builder_finish(lowering->builder);
    if (finished == NULL) {
        lowering_fail(lowering, NULL);
        return NULL;
    }
    QueryPlan *plan = query_plan_create(finished);
    plan->sources = output.sources;
    plan->explain = output.explain;
    *feeds = output.feeds;
    return plan;
}
