/* Scopes say where in a pipeline the leaves of PostgreSQL's expressions get their values. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "pg/planner/aggregate/aggregate.h"
#include "pg/planner/base/changed_rows.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/lower/scope.h"
#include "pg/planner/lower/subplan.h"
#include "pg/planner/native/speculation.h"
#include "pg/planner/rewrite/clauses.h"

#define FIRST_PART_ATTNUM (-100) /* parts count down from here, clear of the system columns */

Var *part_column(int relid, int aggregate, int part, ValueType type)
{
    static const Oid types[] = {[TYPE_BOOL] = BOOLOID,
                                [TYPE_EXACT] = NUMERICOID,
                                [TYPE_FLOAT4] = FLOAT4OID,
                                [TYPE_FLOAT8] = FLOAT8OID,
                                [TYPE_BYTES] = BYTEAOID};
    AttrNumber attnum = (AttrNumber)(FIRST_PART_ATTNUM - (aggregate * AGGREGATE_MAX_PARTS + part));
    return makeVar(relid, attnum, types[type], -1, InvalidOid, 0);
}

bool is_part_column(const Node *node, int *aggregate, int *part)
{
    int place = IsA(node, Var) ? FIRST_PART_ATTNUM - ((const Var *)node)->varattno : -1;
    *aggregate = place / AGGREGATE_MAX_PARTS;
    *part = place % AGGREGATE_MAX_PARTS;
    return place >= 0;
}

bool same_value(const Node *a, const Node *b)
{
    if (nodeTag(a) != nodeTag(b))
        return false;
    if (IsA(a, Var))
        return ((const Var *)a)->varno == ((const Var *)b)->varno &&
               ((const Var *)a)->varattno == ((const Var *)b)->varattno;
    if (IsA(a, Param))
        return ((const Param *)a)->paramkind == ((const Param *)b)->paramkind &&
               ((const Param *)a)->paramid == ((const Param *)b)->paramid;
    if (IsA(a, PlaceHolderVar))
        return ((const PlaceHolderVar *)a)->phid == ((const PlaceHolderVar *)b)->phid;
    return equal(a, b);
}

static bool is_column_of(const Node *node, Relids relids)
{
    return IsA(node, Var) && bms_is_member(((const Var *)node)->varno, relids);
}

/* A placeholder must be computed below the outer join that may make it NULL. */
static bool comes_from(const PlannerInfo *root, const Node *node, Relids relids)
{
    if (IsA(node, PlaceHolderVar))
        return bms_is_subset(placeholder_relids(root, (const PlaceHolderVar *)node), relids);
    return is_column_of(node, relids);
}

static bool is_bound_in(const Node *node, const Tree *tree)
{
    return IsA(node, Param) && ((const Param *)node)->paramkind == PARAM_EXEC &&
           bms_is_member(((const Param *)node)->paramid, tree->bound);
}

Scope *scope_create(Scope contents)
{
    Scope *scope = palloc(sizeof(Scope));
    *scope = contents;
    return scope;
}

static i32 resolve_in_table(const Scope *scope, PipelineDraft *pipeline, const PlannerInfo *root, Node *node)
{
    if (!is_column_of(node, scope->relids))
        return NOT_A_LEAF;
    const Var *column = (Var *)node;
    if ((column->varattno <= 0 && !identifies_row(root, node)) || !type_is_carried(column->vartype))
        return builder_refuse(pipeline->lowering->builder, "a system column or whole row");
    return source_column(pipeline->lowering, scope->source, column->varattno, value_type_of(column->vartype));
}

static i32 resolve_in_feed(const Scope *scope, PipelineDraft *pipeline, const PlannerInfo *root, Node *node)
{
    ListCell *cell;
    foreach (cell, IsA(node, Const) ? NIL : scope->source->tree->path->pathtarget->exprs)
        if (same_value(node, lfirst(cell)))
            return source_column(pipeline->lowering, scope->source, foreach_current_index(cell) + 1,
                                 value_type_of(exprType(node)));
    return NOT_A_LEAF;
}

Scope *scope_of_source(SourceDraft *source)
{
    return scope_create(
        (Scope){.resolve = source->tree->kind == TREE_FEED ? resolve_in_feed : resolve_in_table,
                .relids = source->tree->relids,
                .source = source});
}

static i32 resolve_in_stage(const Scope *scope, PipelineDraft *pipeline, const PlannerInfo *root, Node *node)
{
    if (IsA(node, Const))
        return NOT_A_LEAF;
    return stage_read(pipeline->lowering, scope->stage, scope->input, stage_column_of(scope->stage, node));
}

Scope *scope_of_stage(StageDraft *stage, i32 input)
{
    return scope_create((Scope){.resolve = resolve_in_stage, .stage = stage, .input = input});
}

static bool tree_yields(const Tree *tree, const PlannerInfo *root, Node *node)
{
    if (IsA(node, WindowFunc) || is_bound_in(node, tree))
        return true;
    if (tree->relids)
        return comes_from(root, node, tree->relids) &&
               (!IsA(node, PlaceHolderVar) ||
                bms_is_subset(placeholder_lateral_relids(root, (PlaceHolderVar *)node), tree->relids));
    const TreeGroup *group = tree_grouping(tree);
    return group && (IsA(node, Var) || IsA(node, PlaceHolderVar) || IsA(node, Aggref) ||
                     IsA(node, GroupingFunc) || list_member(group->keys, node));
}

static i32 resolve_in_rows(const Scope *scope, PipelineDraft *pipeline, const PlannerInfo *root, Node *node)
{
    return tree_yields(scope->tree, root, node) || list_member(scope->names, node)
               ? resolve_in_stage(scope, pipeline, root, node)
               : NOT_A_LEAF;
}

Scope *scope_of_rows(StageDraft *stage, i32 input, const Tree *tree)
{
    return scope_create((Scope){.resolve = resolve_in_rows, .stage = stage, .input = input, .tree = tree});
}

static i32 resolve_value(const Scope *scope, PipelineDraft *pipeline, const PlannerInfo *root, Node *node)
{
    ListCell *name, *value;
    forboth (name, scope->names, value, scope->exprs)
        if (same_value(node, lfirst(name)))
            return lfirst_int(value);
    return NOT_A_LEAF;
}

Scope *scope_of_values(List *names, List *values)
{
    return scope_create((Scope){.resolve = resolve_value, .names = names, .exprs = values});
}

static i32 resolve_as_null(const Scope *scope, PipelineDraft *pipeline, const PlannerInfo *root, Node *node)
{
    if (!comes_from(root, node, scope->relids))
        return NOT_A_LEAF;
    return emit_null(pipeline->lowering->builder, value_type_of(exprType(node)));
}

Scope *scope_of_nulls(Relids relids)
{
    return scope_create((Scope){.resolve = resolve_as_null, .relids = relids});
}

/* Nested subqueries that each use a column twice would otherwise take exponential time. */
typedef struct KnownColumns {
    const PipelineDraft *pipeline;
    i32 values[FLEXIBLE_ARRAY_MEMBER]; /* NOT_A_LEAF until asked for */
} KnownColumns;

static i32 resolve_column(const Scope *scope, PipelineDraft *pipeline, const PlannerInfo *root, Node *node)
{
    if (is_bound_in(node, scope->tree))
        return pipeline_value(pipeline, scope->inner, node);
    if (!is_column_of(node, scope->relids))
        return NOT_A_LEAF;
    int attnum = ((Var *)node)->varattno;
    if (attnum <= 0 || attnum > list_length(scope->exprs))
        return builder_refuse(pipeline->lowering->builder, "a system column or whole row");

    KnownColumns *known = scope->known;
    for (int i = 0; known->pipeline != pipeline && i < list_length(scope->exprs); i++)
        known->values[i] = NOT_A_LEAF;
    known->pipeline = pipeline;
    if (known->values[attnum - 1] == NOT_A_LEAF)
        known->values[attnum - 1] =
            pipeline_value(pipeline, scope->inner, list_nth(scope->exprs, attnum - 1));
    return known->values[attnum - 1];
}

Scope *scope_of_columns(const Tree *project, View inner)
{
    List *columns = project->project.columns;
    KnownColumns *known = palloc0(offsetof(KnownColumns, values) + list_length(columns) * sizeof(i32));
    return scope_create((Scope){.resolve = resolve_column,
                                .relids = project->relids,
                                .exprs = columns,
                                .inner = inner,
                                .tree = project,
                                .known = known});
}

static i32 resolve_param(const Scope *scope, PipelineDraft *pipeline, const PlannerInfo *root, Node *node)
{
    if (!IsA(node, Param) || ((Param *)node)->paramkind != PARAM_EXEC)
        return NOT_A_LEAF;
    ListCell *id, *expr;
    forboth (id, scope->names, expr, scope->exprs)
        if (lfirst_int(id) == ((Param *)node)->paramid)
            return pipeline_value(pipeline, scope->inner, lfirst(expr));
    return NOT_A_LEAF;
}

Scope *scope_of_params(List *param_ids, List *exprs, View inner)
{
    return scope_create(
        (Scope){.resolve = resolve_param, .names = param_ids, .exprs = exprs, .inner = inner});
}

static i32 resolve_alias(const Scope *scope, PipelineDraft *pipeline, const PlannerInfo *root, Node *node)
{
    ListCell *alias, *expr;
    forboth (alias, scope->names, expr, scope->exprs)
        if (same_value(node, lfirst(alias)))
            return pipeline_value(pipeline, scope->inner, lfirst(expr));
    return NOT_A_LEAF;
}

Scope *scope_of_aliases(List *aliases, List *exprs, View inner)
{
    return scope_create((Scope){.resolve = resolve_alias, .names = aliases, .exprs = exprs, .inner = inner});
}

View view_of(PlannerInfo *root, Scope *scope)
{
    return (View){root, list_make1(scope)};
}

View view_with(View view, Scope *scope)
{
    return (View){view.root, lappend(list_copy(view.scopes), scope)};
}

/*
 * One that reads other relations by LATERAL is computed once those have been joined. A constant in its place
 * tells whether an outer join has made it NULL.
 */
static i32 placeholder_value(PipelineDraft *pipeline, View view, const PlaceHolderVar *placeholder)
{
    ProgramBuilder *builder = pipeline->lowering->builder;
    i32 value = pipeline_value(pipeline, view, (Node *)placeholder->phexpr);
    if (bms_is_empty(placeholder_lateral_relids(view.root, placeholder)))
        return value;
    PlaceHolderVar *witness = memcpy(palloc(sizeof(PlaceHolderVar)), placeholder, sizeof(PlaceHolderVar));
    witness->phexpr = (Expr *)makeBoolConst(true, false);
    return emit_if(builder, pipeline_value(pipeline, view, (Node *)witness), value,
                   emit_null(builder, emitted_type(builder, value)));
}

static i32 resolve_in_view(PipelineDraft *pipeline, View view, Node *node)
{
    check_stack_depth();
    ListCell *cell;
    foreach (cell, view.scopes) {
        const Scope *scope = lfirst(cell);
        i32 value = scope->resolve(scope, pipeline, view.root, node);
        if (value != NOT_A_LEAF)
            return value;
    }
    if (IsA(node, PlaceHolderVar))
        return placeholder_value(pipeline, view, (PlaceHolderVar *)node);
    if (subplan_of(node))
        return subplan_value(pipeline, view, subplan_of(node));
    if (IsA(node, Param) && uses_params(node, pipeline->lowering->unbound_params))
        return builder_refuse(pipeline->lowering->builder, UNJOINABLE_SUBQUERY);
    return IsA(node, Param) ? init_plan_value(pipeline, view, (Param *)node) : NOT_A_LEAF;
}

static i32 resolve_leaf(Translator *translator, Node *node)
{
    const TranslationContext *context = translator->context;
    return resolve_in_view(context->pipeline, context->view, node);
}

Translator translator_for(TranslationContext *context)
{
    return (Translator){.builder = context->pipeline->lowering->builder,
                        .root = context->view.root,
                        .resolve = resolve_leaf,
                        .context = context};
}

i32 pipeline_value(PipelineDraft *pipeline, View view, Node *expr)
{
    i32 value = IsA(expr, Var) ? resolve_in_view(pipeline, view, expr) : NOT_A_LEAF;
    if (value != NOT_A_LEAF)
        return value;
    lowering_note_calls(pipeline->lowering, expr);
    TranslationContext context = {pipeline, view};
    Translator translator = translator_for(&context);
    return translate_expr(&translator, expr);
}

/* AND would go on after a NULL, which only shows if what follows can raise. */
i32 pipeline_conditions(PipelineDraft *pipeline, View view, List *conditions)
{
    List *tests = list_copy(conditions);
    bool guards = false;
    for (int i = list_length(tests) - 1; i >= 0; i--) {
        Node *condition = list_nth(tests, i);
        if (guards && reads_rows(condition))
            lfirst(list_nth_cell(tests, i)) = make_boolean_test(condition, IS_TRUE);
        guards |= i > 0 && value_may_raise(view.root, condition);
    }
    return pipeline_value(pipeline, view, (Node *)make_ands_explicit(tests));
}

i32 pipeline_key(PipelineDraft *pipeline, View view, const JoinKey *key, bool outer)
{
    i32 value = pipeline_value(pipeline, view, (Node *)(outer ? key->outer : key->inner));
    pipeline->lowering->calls = list_append_unique_oid(pipeline->lowering->calls, get_opcode(key->equality));
    return join_key_form(pipeline->lowering->builder, value, key->equality, key->collation,
                         outer ? key->outer_side : 1 - key->outer_side);
}

i32 stage_column_of(StageDraft *stage, Node *expr)
{
    const int *known = IsA(expr, Var) ? expr_map_find(&stage->asked_vars, expr) : NULL;
    if (known)
        return *known;

    List *values = NIL;
    ListCell *cell;
    foreach (cell, pipelines_yielding(stage->pipelines))
        values =
            lappend_int(values, pipeline_value(lfirst(cell), ((PipelineDraft *)lfirst(cell))->view, expr));
    i32 found = stage_add_column(stage, values);
    return IsA(expr, Var) ? expr_map_add(&stage->asked_vars, expr, found) : found;
}

i32 stage_key_of(StageDraft *stage, const JoinKey *key, bool outer)
{
    List *values = NIL;
    ListCell *cell;
    foreach (cell, pipelines_yielding(stage->pipelines))
        values = lappend_int(values,
                             pipeline_key(lfirst(cell), ((PipelineDraft *)lfirst(cell))->view, key, outer));
    return stage_add_column(stage, values);
}
