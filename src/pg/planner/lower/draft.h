/*
 * A program while it is being built. Drafts stay open until the end: a stage or source gets a column when
 * something further on first asks for it, so nothing has to work out in advance what will be needed.
 */
#ifndef STRATA_PLANNER_LOWER_DRAFT_H
#define STRATA_PLANNER_LOWER_DRAFT_H

#include "pg/planner/emit/query_plan.h"
#include "pg/planner/tree/tree.h"

typedef struct StageDraft StageDraft;

/* For TREE_SIDEWAYS: the outer query's rows, and the SubPlan through which they ask. */
typedef struct Asking {
    StageDraft *rows;
    const SubPlan *subplan;
} Asking;

typedef struct Lowering {
    ProgramBuilder *builder;
    const char *obstacle; /* once set, the result is thrown away */
    List *roots;
    List *calls;               /* as in QueryPlan */
    List *lowered_once;        /* memos of the trees whose stage has several readers */
    List *decorrelated;        /* the PlannerInfos of subqueries that no longer run for each row */
    Bitmapset *unbound_params; /* through which those refer to the outer query */
    Asking asking;
} Lowering;

typedef struct SourceDraft {
    const Tree *tree; /* a scan or a feed */
    List *columns;    /* attribute numbers, or places in the feed's target from 1 */
    List *types;
    int *places; /* by those numbers: the place in `columns` from 1, or 0 */
    i32 index;
} SourceDraft;

/* What names mean at some point of a pipeline. */
typedef struct View {
    PlannerInfo *root;
    List *scopes;
} View;

typedef struct StepDraft {
    StepKind kind;
    i32 condition;
    StageDraft *stage;
    List *keys;
    List *stage_keys;
    bool nulls_match;
    i32 mark;
    List *names; /* of the columns that it tests, for EXPLAIN */
} StepDraft;

/* A pipeline. A relation's rows may come from several, as after UNION ALL; a List of those is a flow. */
typedef struct Branch {
    Lowering *lowering;
    SourceDraft *source;
    StageDraft *stage; /* scanned if there is no source */
    List *steps;
    List *outputs;
    bool marks_only;
    bool approximate;
    View view;
    List *joined_subqueries;
    bool in_join_condition; /* no step can be added now */
    bool passes_sideways;   /* subqueries that are joined now may read the keys in `stage` */
} Branch;

struct StageDraft {
    StageKind kind;
    List *branches;
    List *types;             /* of the inputs */
    Bitmapset *first_values; /* the outputs of its first yielding branch */
    ExprMap asked_vars;      /* the column that each got */
    int key_count;
    List *aggregates;
    double rows;
    i32 limit;
    List *order; /* the words of SortKeys */
    int partition_keys;
    bool with_ties;
    List *names; /* of the keys, or of what it orders by, for EXPLAIN */
    i32 index;
};

/* Fails the whole lowering, by default with the builder's last obstacle. */
void lowering_fail(Lowering *lowering, const char *obstacle);

/* Adds the functions and aggregates in an expression, or a list of them, to `calls`. */
void lowering_note_calls(Lowering *lowering, Node *expr);

SourceDraft *source_create(const Tree *tree);
i32 source_column(Lowering *lowering, SourceDraft *source, int column, ValueType type);

Branch *branch_from_source(Lowering *lowering, SourceDraft *source);
Branch *branch_from_stage(Lowering *lowering, StageDraft *stage, PlannerInfo *root);
void branch_add_filter(Branch *branch, i32 condition, List *names);

/* The input number that the next step's stage gets. */
i32 branch_next_input(const Branch *branch);
StepDraft *step_create(StepKind kind, StageDraft *stage);
void branch_add_step(Branch *branch, StepDraft *step);

/* The branches that yield rows, without those that only set marks. */
List *flow_yielding(List *flow);

/* The same rows again, for another sink. Stages that the flow joins with are shared. */
List *flow_copy(List *flow);

StageDraft *stage_create(StageKind kind, List *flow, double rows);

/* `values` has an expression for each yielding branch. These return the input's number, or NONE. */
i32 stage_append_input(StageDraft *stage, List *values);
i32 stage_add_column(StageDraft *stage, List *values);
i32 stage_add_aggregate(StageDraft *stage, AggregateKind kind, List *values);

/* A column of the stage as a pipeline sees it at `input`. NONE gives NONE. */
i32 stage_read(Lowering *lowering, const StageDraft *stage, i32 input, i32 column);

/* Writes the program whose result is `last`, and lists its feeds. NULL if the lowering has failed. */
QueryPlan *draft_finish(Lowering *lowering, StageDraft *last, List **feeds);

#endif
