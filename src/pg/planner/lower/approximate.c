/* Decides which pipelines may go by approximations: those whose rows reach nothing but bounds. */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/optimizer.h"

#include "pg/planner/aggregate/bounds.h"
#include "pg/planner/lower/approximate.h"
#include "pg/planner/lower/group.h"
#include "pg/planner/lower/pipelines.h"
#include "pg/planner/rewrite/grouping.h"

static bool yields_only_bounds(const Tree *tree)
{
    return tree->kind == TREE_GROUP && aggregates_are_bounds(tree->group.aggregates) &&
           aggregates_combine(tree->group.aggregates);
}

static double scanned_rows(const Tree *tree)
{
    if (tree->kind == TREE_JOIN && tree->join.builds_outer)
        return scanned_rows(tree->join.inner);
    return tree->input ? scanned_rows(tree->input) : tree->rows;
}

/* An inner join keeps its cheaper way if the other would build more rows than it scans. */
static bool should_build_outer(const Tree *tree, Relids aggregated)
{
    const Tree *outer = tree->input, *inner = tree->join.inner;
    if (tree->join.type != JOIN_INNER)
        return tree->join.type == JOIN_FULL && tree->join.builds_outer;
    if (bms_is_empty(aggregated))
        return scanned_rows(outer) < scanned_rows(inner);
    if (bms_is_subset(aggregated, outer->relids) && inner->rows <= scanned_rows(outer))
        return false;
    return tree->join.builds_outer ||
           (bms_is_subset(aggregated, inner->relids) && outer->rows <= scanned_rows(inner));
}

static Tree *probing_with(Tree *tree, Relids aggregated)
{
    check_stack_depth();
    if (tree->kind != TREE_FILTER && (tree->kind != TREE_JOIN || tree->join.is_lateral))
        return tree;
    Tree *copy = memcpy(palloc(sizeof(Tree)), tree, sizeof(Tree));
    copy->input = probing_with(tree->input, aggregated);
    if (tree->kind == TREE_JOIN) {
        copy->join.inner = probing_with(tree->join.inner, aggregated);
        copy->join.builds_outer = should_build_outer(copy, aggregated);
    }
    return copy;
}

Tree *tree_to_approximate(Tree *tree)
{
    if (!yields_only_bounds(tree))
        return tree;
    Tree *copy = memcpy(palloc(sizeof(Tree)), tree, sizeof(Tree));
    copy->input = probing_with(tree->input, pull_varnos(tree->root, (Node *)tree->group.aggregates));
    return copy;
}

/* A doubtful row must not mark another as matched. */
static bool sets_marks(const StageDraft *stage)
{
    ListCell *pipeline, *step;
    foreach (pipeline, stage->pipelines)
        foreach (step, ((PipelineDraft *)lfirst(pipeline))->steps)
            if (((StepDraft *)lfirst(step))->mark != NONE)
                return true;
    return false;
}

static void approximate_stage(Lowering *lowering, StageDraft *stage);

/* Only its join reads the stage of such a step. Subqueries, whose stages are shared, take other steps. */
static void approximate_built_side(Lowering *lowering, const StepDraft *step)
{
    if (step->kind != STEP_INNER && step->kind != STEP_SEMI && step->kind != STEP_ANTI)
        return;
    StageDraft *built = step->stage;
    if (built->kind != STAGE_ROWS || sets_marks(built) ||
        ((PipelineDraft *)linitial(built->pipelines))->approximate)
        return;
    List *certain = NIL;
    while (list_length(certain) < list_length(built->pipelines))
        certain = lappend_int(certain, emit_certain(lowering->builder, emit_integer(lowering->builder, 1)));
    stage_append_input(built, certain);
    approximate_stage(lowering, built);
}

static void approximate_stage(Lowering *lowering, StageDraft *stage)
{
    check_stack_depth();
    ListCell *cell, *step;
    foreach (cell, stage->pipelines) {
        PipelineDraft *pipeline = lfirst(cell);
        pipeline->approximate = true;
        foreach (step, pipeline->steps)
            approximate_built_side(lowering, lfirst(step));
    }
}

/* The executor checks again, for the role that runs the plan. */
static bool has_security_conditions(const Lowering *lowering)
{
    ListCell *cell;
    foreach (cell, lowering->roots)
        if (lfirst_node(PlannerInfo, cell)->qual_security_level > 0)
            return true;
    return false;
}

void approximate_where_possible(Lowering *lowering, const Tree *tree)
{
    if (lowering->obstacle || lowering->is_exact || !yields_only_bounds(tree) ||
        has_security_conditions(lowering))
        return;
    const Grouping *grouping = lowering_recall(lowering, &tree->group);
    if (grouping && !sets_marks(grouping->stage))
        approximate_stage(lowering, grouping->stage);
}
