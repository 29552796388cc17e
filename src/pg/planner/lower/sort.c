#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/typcache.h"

#include "pg/planner/base/compat.h"
#include "pg/planner/emit/types.h"
#include "pg/planner/lower/describe.h"
#include "pg/planner/lower/scope.h"
#include "pg/planner/lower/sort.h"

static SortKeyDraft *add_key(Lowering *lowering, StageDraft *stage, i32 column, Node *expr,
                             const SortGroupClause *clause)
{
    SortKeyDraft *draft = palloc0(sizeof(SortKeyDraft));
    draft->has_order = clause && sort_key_form(lowering->builder, expr, clause->sortop, &draft->key);
    draft->is_padded = expr_kind(expr) == KIND_BPCHAR && exprTypmod(expr) < 0;
    draft->key.column = column;
    draft->key.flags |= clause && clause->nulls_first ? SORT_NULLS_FIRST : 0;
    if (column == NONE)
        lowering_fail(lowering, NULL);
    stage->order = lappend(stage->order, draft);
    return draft;
}

void stage_sort_by(Lowering *lowering, StageDraft *stage, i32 column, Node *expr,
                   const SortGroupClause *clause)
{
    if (!add_key(lowering, stage, column, expr, clause)->has_order)
        lowering_fail(lowering, NULL);
}

/* Only text gains by it: anything else is in order of its codes at no cost. */
void stage_group_by(Lowering *lowering, StageDraft *stage, i32 column, Node *expr,
                    const SortGroupClause *clause)
{
    Oid type = exprType(expr);
    if (value_type_of(type) == TYPE_BYTES && type_is_loose(type, exprCollation(expr))) {
        SortGroupClause ascending = {.sortop = lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr};
        stage_sort_by(lowering, stage, column, expr,
                      clause && OidIsValid(clause->sortop) ? clause : &ascending);
        return;
    }
    SortKeyDraft *draft = add_key(lowering, stage, column, expr, clause);
    draft->only_groups = !draft->has_order || value_type_of(type) == TYPE_BYTES;
}

void stage_order(Lowering *lowering, StageDraft *stage, const Ordering *ordering, PlannerInfo *root)
{
    List *exprs = (List *)without_grouping_marks(root, (Node *)ordering->exprs);
    ListCell *clause, *expr;
    forboth (clause, ordering->clauses, expr, exprs) {
        i32 column = stage_column_of(stage, lfirst(expr));
        if (list_length(stage->order) < ordering->grouped_keys)
            stage_group_by(lowering, stage, column, lfirst(expr), lfirst(clause));
        else
            stage_sort_by(lowering, stage, column, lfirst(expr), lfirst(clause));
    }
    stage->names = column_names(root, (Node *)exprs);
    if (ordering->count == NULL ||
        (stage->order == NIL && (ordering->with_ties || ordering->partition_keys > 0)))
        return;
    stage->limit = builder_add_param(lowering->builder, ordering->count, PARAM_FORM_SCALAR);
    stage->partition_keys = ordering->partition_keys;
    stage->with_ties = ordering->with_ties;
}

void stage_keep_input_order(StageDraft *stage)
{
    check_stack_depth();
    stage->in_scan_order = true;
    ListCell *cell;
    foreach (cell, pipelines_yielding(stage->pipelines)) {
        StageDraft *scanned = ((PipelineDraft *)lfirst(cell))->stage;
        if (scanned == NULL || scanned->order_is_read)
            continue;
        scanned->order_is_read = true;
        if (scanned->has_ordered_input)
            stage_keep_input_order(scanned);
    }
}

List *sort_key_words(const StageDraft *stage)
{
    List *words = NIL;
    ListCell *cell;
    foreach (cell, stage->order) {
        const SortKeyDraft *draft = lfirst(cell);
        SortKey key = draft->key;
        if (draft->only_groups && !(stage->order_is_read && draft->has_order))
            key = (SortKey){key.column, SORT_ANYHOW | SORT_BYTEWISE | (draft->is_padded ? SORT_TRIMMED : 0),
                            NONE};
        words = list_concat(words, list_make3_int(key.column, key.flags, key.ranking));
    }
    return words;
}
