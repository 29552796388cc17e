#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"

#include "pg/planner/emit/types.h"
#include "pg/planner/lower/describe.h"
#include "pg/planner/lower/pipelines.h"
#include "pg/planner/lower/transfer.h"
#include "pg/planner/native/speculation.h"
#include "pg/planner/tree/params.h"

#define LEAST_TARGET_ROWS 50000 /* fewer are built sooner than another index */
#define TARGET_ROWS_PER_KEY 8
#define MOST_TRANSFERS_IN 4
#define FREE_SOURCE_ROWS 1e6

/* An input of the graph's joins. */
typedef struct JoinLeaf {
    const Tree *tree;
    double size;    /* before its conditions, whose estimates are not trusted */
    double yield;   /* the rows that its pipeline ends with */
    Relids met;     /* the built sides that its own pipeline probes, and whose keys reach its scan anyway */
    List *asked_by; /* if a row may lack a match in it, its join's keys; it then only receives */
    bool is_optional;
    List *transfers;
    bool is_source;
    bool is_being_stored;
    StageDraft *stage;
} JoinLeaf;

typedef struct Transfer {
    JoinLeaf *source;
    Var *from;
    Var *to;
} Transfer;

struct JoinGraph {
    List *joins;
    List *leaves;
    List *classes; /* lists of the columns that are equal in every joined row */
    StageDraft *gate;
};

/* A key that can be tested with a bitmap. */
static bool is_dense(const JoinKey *key)
{
    Oid outer = exprType((Node *)key->outer), inner = exprType((Node *)key->inner);
    return IsA(key->outer, Var) && IsA(key->inner, Var) &&
           (outer == DATEOID ? inner == DATEOID
                             : type_kind(outer) == KIND_INTEGER && type_kind(inner) == KIND_INTEGER);
}

static List *class_of(const JoinGraph *graph, Expr *column)
{
    ListCell *class, *member;
    foreach (class, graph->classes)
        foreach (member, (List *)lfirst(class))
            if (same_value(lfirst(member), (Node *)column))
                return lfirst(class);
    return list_make1(column);
}

static void equate(JoinGraph *graph, const JoinKey *key)
{
    List *outer = class_of(graph, key->outer), *inner = class_of(graph, key->inner);
    if (outer == inner)
        return;
    graph->classes = list_delete_ptr(list_delete_ptr(graph->classes, outer), inner);
    graph->classes = lappend(graph->classes, list_concat_copy(outer, inner));
}

static const Tree *below_filters(const Tree *tree)
{
    while (tree->kind == TREE_FILTER)
        tree = tree->input;
    return tree;
}

static bool is_plain_join(const Tree *tree)
{
    return tree->kind == TREE_JOIN && tree->join.type != JOIN_FULL && !tree->join.is_lateral &&
           !tree->join.extreme && !tree->join.nulls_match;
}

static JoinLeaf *add_leaf(JoinGraph *graph, const Tree *tree, Relids met, double yield)
{
    JoinLeaf *leaf = palloc(sizeof *leaf);
    *leaf = (JoinLeaf){tree, below_filters(tree)->rows, yield, met};
    graph->leaves = lappend(graph->leaves, leaf);
    return leaf;
}

static void add_tree(JoinGraph *graph, const Tree *top, Relids met, double yield)
{
    check_stack_depth();
    const Tree *tree = below_filters(top);
    if (!is_plain_join(tree)) {
        add_leaf(graph, top, met, yield);
        return;
    }
    const TreeJoin *join = &tree->join;
    bool must_match = join->type == JOIN_INNER || join->type == JOIN_SEMI;
    graph->joins = lappend(graph->joins, (void *)tree);
    ListCell *cell;
    foreach (cell, must_match ? join->keys : NIL)
        if (is_dense(lfirst(cell)))
            equate(graph, lfirst(cell));
    if (join->builds_outer)
        add_tree(graph, tree->input, NULL, tree->input->rows);
    else
        add_tree(graph, tree->input, bms_union(met, join->inner->relids), yield);
    double inner_yield = join->builds_outer ? yield : join->inner->rows;
    Relids inner_met =
        join->builds_outer ? bms_union(join->type == JOIN_INNER ? met : NULL, tree->input->relids) : NULL;
    if (join->type == JOIN_INNER) {
        add_tree(graph, join->inner, inner_met, inner_yield);
        return;
    }
    JoinLeaf *leaf = add_leaf(graph, join->inner, inner_met, inner_yield);
    leaf->is_optional = !must_match;
    leaf->asked_by = join->keys;
}

static bool drops_rows(const Tree *tree)
{
    if (tree->kind == TREE_FEED)
        return tree->path->parent->baserestrictinfo != NIL;
    return tree->kind == TREE_FILTER || (tree->input && drops_rows(tree->input));
}

/* It runs before the joins above it, and whether or not PostgreSQL would come to it. */
static bool may_be_source(const Lowering *lowering, const JoinLeaf *leaf)
{
    const Tree *tree = leaf->tree;
    return !leaf->is_optional && (leaf->transfers || drops_rows(tree)) && tree->bound == NULL &&
           tree->lateral == NIL && !bms_overlap(tree_params(tree), lowering->unbound_params) &&
           !tree_runs_raising_code(tree);
}

static Var *column_in(const JoinLeaf *leaf, List *class)
{
    ListCell *cell;
    foreach (cell, class)
        if (bms_is_member(lfirst_node(Var, cell)->varno, leaf->tree->relids))
            return lfirst(cell);
    return NULL;
}

static Transfer transfer_between(const JoinGraph *graph, JoinLeaf *source, const JoinLeaf *target)
{
    ListCell *cell;
    foreach (cell, target->is_optional ? target->asked_by : NIL) {
        const JoinKey *key = lfirst(cell);
        Var *from = is_dense(key) ? column_in(source, class_of(graph, key->outer)) : NULL;
        if (from)
            return (Transfer){source, from, (Var *)key->inner};
    }
    foreach (cell, target->is_optional ? NIL : graph->classes)
        if (column_in(source, lfirst(cell)) && column_in(target, lfirst(cell)))
            return (Transfer){source, column_in(source, lfirst(cell)), column_in(target, lfirst(cell))};
    return (Transfer){0};
}

/* The source's rows are stored and read twice more, so they must be fewer than those it may spare. */
static bool is_worth_transfer(const JoinLeaf *source, const JoinLeaf *target)
{
    return source->tree->rows * TARGET_ROWS_PER_KEY <= target->size &&
           source->tree->rows <= Max(target->yield, FREE_SOURCE_ROWS);
}

static void plan_transfers_into(const Lowering *lowering, const JoinGraph *graph, JoinLeaf *target)
{
    if (below_filters(target->tree)->kind != TREE_SCAN || target->size < LEAST_TARGET_ROWS)
        return;
    ListCell *cell;
    foreach (cell, graph->leaves) {
        JoinLeaf *source = lfirst(cell);
        if (source == target || list_length(target->transfers) == MOST_TRANSFERS_IN)
            return;
        if (bms_overlap(source->tree->relids, target->met) || !is_worth_transfer(source, target))
            continue;
        Transfer transfer = transfer_between(graph, source, target);
        if (transfer.source == NULL || !may_be_source(lowering, source))
            continue;
        source->is_source = true;
        target->transfers =
            lappend(target->transfers, memcpy(palloc(sizeof transfer), &transfer, sizeof transfer));
    }
}

static int compare_sizes(const ListCell *a, const ListCell *b)
{
    double first = ((JoinLeaf *)lfirst(a))->size, second = ((JoinLeaf *)lfirst(b))->size;
    return (first > second) - (first < second);
}

/* Keys go from smaller leaves to larger ones only, so no stage waits for itself. */
JoinGraph *join_graph_of(Lowering *lowering, const Tree *join)
{
    if (lowering->graph && list_member_ptr(lowering->graph->joins, join))
        return lowering->graph;
    if (lowering->shares_no_stages || !is_plain_join(join))
        return NULL;
    JoinGraph *graph = palloc0(sizeof *graph);
    graph->gate = lowering->gate;
    add_tree(graph, join, NULL, join->rows);
    list_sort(graph->leaves, compare_sizes);
    ListCell *cell;
    foreach (cell, graph->leaves)
        plan_transfers_into(lowering, graph, lfirst(cell));
    return graph;
}

static JoinLeaf *leaf_of(const Lowering *lowering, const Tree *tree)
{
    ListCell *cell;
    foreach (cell, lowering->graph ? lowering->graph->leaves : NIL)
        if (((JoinLeaf *)lfirst(cell))->tree == tree)
            return lfirst(cell);
    return NULL;
}

StageDraft *transfer_stage(Lowering *lowering, const Tree *tree)
{
    JoinLeaf *leaf = leaf_of(lowering, tree);
    if (leaf == NULL || !leaf->is_source || leaf->is_being_stored)
        return NULL;
    if (leaf->stage == NULL) {
        leaf->is_being_stored = true;
        leaf->stage =
            stage_create(STAGE_ROWS, lower_gated(lowering, tree, lowering->graph->gate), tree->rows);
        leaf->is_being_stored = false;
    }
    return leaf->stage;
}

void transfer_into(Lowering *lowering, const Tree *tree, List *pipelines)
{
    const JoinLeaf *leaf = leaf_of(lowering, tree);
    ListCell *cell, *each;
    foreach (cell, leaf ? leaf->transfers : NIL) {
        const Transfer *transfer = lfirst(cell);
        StageDraft *keys = transfer_stage(lowering, transfer->source->tree);
        foreach (each, pipelines_yielding(pipelines)) {
            PipelineDraft *pipeline = lfirst(each);
            pipeline_join_on(pipeline, STEP_SEMI,
                             pipeline_value(pipeline, pipeline->view, (Node *)transfer->to), keys,
                             stage_column_of(keys, (Node *)transfer->from));
            ((StepDraft *)llast(pipeline->steps))->names = column_names(tree->root, (Node *)transfer->to);
        }
    }
}
