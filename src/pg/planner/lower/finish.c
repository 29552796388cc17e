/* Writes drafts into a program, each stage after those that it reads. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/restrictinfo.h"

#include "pg/planner/base/references.h"
#include "pg/planner/expr/translate.h"
#include "pg/planner/lower/describe.h"
#include "pg/planner/lower/sort.h"
#include "pg/planner/native/pruning.h"
#include "pg/planner/native/speculation.h"

typedef struct ProgramOutput {
    ProgramBuilder *builder;
    List *sources;
    List *feeds;
    List *explain;
} ProgramOutput;

/* A partition numbers its columns in its own way. */
static int attnum_in_part(const PlannerInfo *root, Index table, Index part, int attnum)
{
    if (part == table || attnum < 0)
        return attnum;
    const AppendRelInfo *info = root->append_rel_array[part];
    int in_parent = attnum_in_part(root, table, info->parent_relid, attnum);
    return list_nth_node(Var, info->translated_vars, in_parent - 1)->varattno;
}

/* The engine skips by ranges of codes itself. An outer query's value may be a column in this program. */
static List *bounds_of(const PlannerInfo *root, const RelOptInfo *rel)
{
    List *bounds = NIL;
    ListCell *cell;
    foreach (cell, clauses_that_may_skip(root, extract_actual_clauses(rel->baserestrictinfo, false))) {
        ColumnBound bound;
        if (!expr_as_bound(lfirst(cell), &bound) || bound.column->varno != (int)rel->relid ||
            has_param_of_kind(bound.value, PARAM_EXEC) || contain_subplans(bound.value))
            continue;
        Node *value = copyObject(bound.value);
        fix_opfuncids(value);
        if (value_type_of(bound.column->vartype) == TYPE_BYTES ||
            (bound.comparison == EXPR_EQ && expr_kind(value) == KIND_INTEGER))
            bounds = lappend(bounds, list_make3(makeInteger(bound.column->varattno),
                                                makeInteger(bound.comparison), value));
    }
    return bounds;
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
        plan->bounds = lappend(plan->bounds, bounds_of(root, root->simple_rel_array[lfirst_int(part)]));
    }
}

static i32 write_source(ProgramOutput *output, SourceDraft *source)
{
    if (source->index != NONE)
        return source->index;
    SourcePlan *plan = palloc0(sizeof(SourcePlan));
    bool is_feed = source->tree->kind == TREE_FEED;
    const Tree *child = is_feed ? source->tree : pruning_feed(source->tree);
    if (child) {
        output->feeds = lappend(output->feeds, (void *)child);
        plan->child = list_length(output->feeds);
    }
    if (is_feed)
        plan->resnos = source->columns;
    else
        plan_table(source, plan);
    output->sources = lappend(output->sources, plan);
    source->index = builder_add_source(output->builder, is_feed ? SOURCE_FEED : SOURCE_TABLE, source->types);
    return source->index;
}

static Pipeline write_pipeline(ProgramOutput *output, const PipelineDraft *pipeline)
{
    int count = list_length(pipeline->steps);
    Step *steps = palloc(count * sizeof(Step));
    for (int i = 0; i < count; i++) {
        const StepDraft *step = list_nth(pipeline->steps, i);
        steps[i] = (Step){.kind = step->kind,
                          .condition = step->condition,
                          .stage = step->stage ? step->stage->index : NONE,
                          .keys = builder_add_int_list(output->builder, step->keys),
                          .stage_keys = builder_add_int_list(output->builder, step->stage_keys),
                          .nulls_match = step->nulls_match,
                          .has_many_per_key = step->has_many_per_key,
                          .extreme_column = step->extreme_column,
                          .wants_least = step->wants_least,
                          .mark = step->mark};
    }
    return (Pipeline){.source = pipeline->source ? write_source(output, pipeline->source) : NONE,
                      .stage = pipeline->stage ? pipeline->stage->index : NONE,
                      .steps = builder_add_steps(output->builder, steps, count),
                      .outputs = builder_add_int_list(output->builder, pipeline->outputs),
                      .gate = pipeline->gate ? pipeline->gate->index : NONE,
                      .marks_only = pipeline->marks_only,
                      .approximate = pipeline->approximate};
}

static void write_stage(ProgramOutput *output, StageDraft *draft)
{
    if (draft == NULL || draft->index != NONE)
        return;
    check_stack_depth();
    ListCell *cell, *step;
    foreach (cell, draft->pipelines) {
        write_stage(output, ((PipelineDraft *)lfirst(cell))->gate);
        write_stage(output, ((PipelineDraft *)lfirst(cell))->stage);
        foreach (step, ((PipelineDraft *)lfirst(cell))->steps)
            write_stage(output, ((StepDraft *)lfirst(step))->stage);
    }

    int count = list_length(draft->pipelines);
    Pipeline *written = palloc(count * sizeof(Pipeline));
    for (int i = 0; i < count; i++)
        written[i] = write_pipeline(output, list_nth(draft->pipelines, i));
    Stage stage = {.kind = draft->kind,
                   .pipelines = builder_add_pipelines(output->builder, written, count),
                   .key_count = draft->key_count,
                   .aggregates = builder_add_int_list(output->builder, draft->aggregates),
                   .limit = draft->limit,
                   .order = builder_add_int_list(output->builder, sort_key_words(draft)),
                   .in_scan_order = draft->in_scan_order,
                   .partition_keys = draft->partition_keys,
                   .with_ties = draft->with_ties,
                   .estimated_rows = draft->rows};
    draft->index = builder_add_stage(output->builder, &stage);
    foreach (cell, draft->pipelines)
        output->explain = lappend(output->explain, describe_pipeline(lfirst(cell), draft));
}

QueryPlan *draft_finish(Lowering *lowering, StageDraft *last, List **feeds)
{
    if (lowering->obstacle)
        return NULL;
    ProgramOutput output = {.builder = lowering->builder};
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
