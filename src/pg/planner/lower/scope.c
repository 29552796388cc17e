/* Scopes say where in a pipeline the leaves of PostgreSQL's expressions get their values. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/aggregate/aggregate.h"
#include "pg/planner/lower/scope.h"
#include "pg/planner/lower/subplan.h"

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

Scope *scope_create(Scope contents)
{
    Scope *scope = palloc(sizeof(Scope));
    *scope = contents;
    return scope;
}

static i32 resolve_in_table(const Scope *scope, Branch *branch, const PlannerInfo *root, Node *node)
{
    if (!is_column_of(node, scope->relids))
        return NOT_A_LEAF;
    const Var *column = (Var *)node;
    if (column->varattno <= 0 || !type_is_carried(column->vartype))
        return builder_refuse(branch->lowering->builder, "a system column or whole row");
    return source_column(branch->lowering, scope->source, column->varattno, value_type_of(column->vartype));
}

static i32 resolve_in_feed(const Scope *scope, Branch *branch, const PlannerInfo *root, Node *node)
{
    ListCell *cell;
    foreach (cell, IsA(node, Const) ? NIL : scope->source->tree->path->pathtarget->exprs)
        if (same_value(node, lfirst(cell)))
            return source_column(branch->lowering, scope->source, foreach_current_index(cell) + 1,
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

static i32 resolve_in_stage(const Scope *scope, Branch *branch, const PlannerInfo *root, Node *node)
{
    if (scope->relids ? !comes_from(root, node, scope->relids) : IsA(node, Const))
        return NOT_A_LEAF;
    return stage_read(branch->lowering, scope->stage, scope->input, stage_column_of(scope->stage, node));
}

Scope *scope_of_stage(StageDraft *stage, i32 input, Relids relids)
{
    return scope_create(
        (Scope){.resolve = resolve_in_stage, .relids = relids, .stage = stage, .input = input});
}

static i32 resolve_as_null(const Scope *scope, Branch *branch, const PlannerInfo *root, Node *node)
{
    if (!comes_from(root, node, scope->relids))
        return NOT_A_LEAF;
    return emit_null(branch->lowering->builder, value_type_of(exprType(node)));
}

Scope *scope_of_nulls(Relids relids)
{
    return scope_create((Scope){.resolve = resolve_as_null, .relids = relids});
}

/* Nested subqueries that each use a column twice would otherwise take exponential time. */
typedef struct KnownColumns {
    const Branch *branch;
    i32 values[FLEXIBLE_ARRAY_MEMBER]; /* NOT_A_LEAF until asked for */
} KnownColumns;

static i32 resolve_column(const Scope *scope, Branch *branch, const PlannerInfo *root, Node *node)
{
    if (!is_column_of(node, scope->relids))
        return NOT_A_LEAF;
    int attnum = ((Var *)node)->varattno;
    if (attnum <= 0 || attnum > list_length(scope->exprs))
        return builder_refuse(branch->lowering->builder, "a system column or whole row");

    KnownColumns *known = scope->known;
    for (int i = 0; known->branch != branch && i < list_length(scope->exprs); i++)
        known->values[i] = NOT_A_LEAF;
    known->branch = branch;
    if (known->values[attnum - 1] == NOT_A_LEAF)
        known->values[attnum - 1] = branch_value(branch, scope->inner, list_nth(scope->exprs, attnum - 1));
    return known->values[attnum - 1];
}

Scope *scope_of_columns(Relids relids, List *columns, View inner)
{
    KnownColumns *known = palloc0(offsetof(KnownColumns, values) + list_length(columns) * sizeof(i32));
    return scope_create((Scope){
        .resolve = resolve_column, .relids = relids, .exprs = columns, .inner = inner, .known = known});
}

static i32 resolve_param(const Scope *scope, Branch *branch, const PlannerInfo *root, Node *node)
{
    if (!IsA(node, Param) || ((Param *)node)->paramkind != PARAM_EXEC)
        return NOT_A_LEAF;
    ListCell *id, *expr;
    forboth (id, scope->names, expr, scope->exprs)
        if (lfirst_int(id) == ((Param *)node)->paramid)
            return branch_value(branch, scope->inner, lfirst(expr));
    return NOT_A_LEAF;
}

Scope *scope_of_params(List *param_ids, List *exprs, View inner)
{
    return scope_create(
        (Scope){.resolve = resolve_param, .names = param_ids, .exprs = exprs, .inner = inner});
}

static i32 resolve_alias(const Scope *scope, Branch *branch, const PlannerInfo *root, Node *node)
{
    ListCell *alias, *expr;
    forboth (alias, scope->names, expr, scope->exprs)
        if (same_value(node, lfirst(alias)))
            return branch_value(branch, scope->inner, lfirst(expr));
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

static i32 resolve_in_view(Branch *branch, View view, Node *node)
{
    check_stack_depth();
    ListCell *cell;
    foreach (cell, view.scopes) {
        const Scope *scope = lfirst(cell);
        i32 value = scope->resolve(scope, branch, view.root, node);
        if (value != NOT_A_LEAF)
            return value;
    }
    if (IsA(node, PlaceHolderVar))
        return branch_value(branch, view, (Node *)((PlaceHolderVar *)node)->phexpr);
    if (subplan_of(node))
        return subplan_value(branch, view, subplan_of(node));
    if (IsA(node, Param) && uses_params(node, branch->lowering->unbound_params))
        return builder_refuse(branch->lowering->builder, UNJOINABLE_SUBQUERY);
    return IsA(node, Param) ? init_plan_value(branch, view, (Param *)node) : NOT_A_LEAF;
}

static i32 resolve_leaf(Translator *translator, Node *node)
{
    const TranslationContext *context = translator->context;
    return resolve_in_view(context->branch, context->view, node);
}

Translator translator_for(TranslationContext *context)
{
    return (Translator){.builder = context->branch->lowering->builder,
                        .root = context->view.root,
                        .resolve = resolve_leaf,
                        .context = context};
}

i32 branch_value(Branch *branch, View view, Node *expr)
{
    i32 value = IsA(expr, Var) ? resolve_in_view(branch, view, expr) : NOT_A_LEAF;
    if (value != NOT_A_LEAF)
        return value;
    lowering_note_calls(branch->lowering, expr);
    TranslationContext context = {branch, view};
    Translator translator = translator_for(&context);
    return translate_expr(&translator, expr);
}

i32 branch_key(Branch *branch, View view, const JoinKey *key, bool outer)
{
    i32 value = branch_value(branch, view, (Node *)(outer ? key->outer : key->inner));
    branch->lowering->calls = list_append_unique_oid(branch->lowering->calls, get_opcode(key->equality));
    return join_key_form(branch->lowering->builder, value, key->equality, key->collation,
                         outer ? key->outer_side : 1 - key->outer_side);
}

i32 stage_column_of(StageDraft *stage, Node *expr)
{
    const int *known = IsA(expr, Var) ? expr_map_find(&stage->asked_vars, expr) : NULL;
    if (known)
        return *known;

    List *values = NIL;
    ListCell *cell;
    foreach (cell, flow_yielding(stage->branches))
        values = lappend_int(values, branch_value(lfirst(cell), ((Branch *)lfirst(cell))->view, expr));
    i32 found = stage_add_column(stage, values);
    return IsA(expr, Var) ? expr_map_add(&stage->asked_vars, expr, found) : found;
}

i32 stage_key_of(StageDraft *stage, const JoinKey *key, bool outer)
{
    List *values = NIL;
    ListCell *cell;
    foreach (cell, flow_yielding(stage->branches))
        values = lappend_int(values, branch_key(lfirst(cell), ((Branch *)lfirst(cell))->view, key, outer));
    return stage_add_column(stage, values);
}
