/*
 * A program while it is being built. Drafts stay open until the end: a stage or source gets a column when
 * something further on first asks for it, so nothing has to work out in advance what will be needed.
 */
#ifndef STRATA_PG_PLANNER_LOWER_DRAFT_H
#define STRATA_PG_PLANNER_LOWER_DRAFT_H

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
    List *calls;        /* as in QueryPlan */
    List *lowered_once; /* memos of the trees whose stage has several readers */
    List *correlations; /* Params that PostgreSQL will not set, since their subqueries no longer run for each
                           row */
    Bitmapset *unbound_params; /* their numbers */
    bool is_exact;             /* some step has no approximate form */
    bool shares_no_stages;     /* between joins, since they may become approximate */
    struct JoinGraph *graph;   /* of the joins that are being lowered */
    Asking asking;
    StageDraft *gate; /* for the pipelines that are created now; as in Pipeline */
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
    bool has_many_per_key;
    i32 extreme_column;
    bool wants_least;
    List *names; /* of the columns that it tests, for EXPLAIN */
} StepDraft;

/* A pipeline. A relation's rows may come from several, as after UNION ALL; a List holds those. */
typedef struct PipelineDraft {
    Lowering *lowering;
    SourceDraft *source;
    StageDraft *stage; /* scanned if there is no source; with neither, there is one row */
    StageDraft *gate;
    List *markers;      /* the pipelines that set the marks which it tests */
    List *window_names; /* of the functions that it computes over the stage, for EXPLAIN */
    double rows;
    List *steps;
    List *outputs;
    bool marks_only;
    bool approximate;
    View view;
    List *joined_subqueries;
    bool in_join_condition; /* no step can be added now */
    bool passes_sideways;   /* subqueries that are joined now may read the keys in `stage` */
} PipelineDraft;

typedef struct SortKeyDraft {
    SortKey key;
    bool only_groups; /* equal rows need only be neighbours, unless something reads the stage's order */
    bool has_order;   /* otherwise `key` is only a column */
    bool is_padded;
} SortKeyDraft;

struct StageDraft {
    StageKind kind;
    List *pipelines;
    List *types;             /* of the inputs */
    Bitmapset *first_values; /* the outputs of its first yielding pipeline */
    ExprMap asked_vars;      /* the column that each got */
    int key_count;
    List *aggregates;
    double rows;
    i32 limit;
    List *order; /* SortKeyDrafts */
    bool order_is_read;
    bool in_scan_order;
    bool has_ordered_input; /* it would keep that order, if something read it */
    int partition_keys;
    bool with_ties;
    List *names; /* of the keys, or of what it orders by, for EXPLAIN */
    i32 index;
};

/* Fails the whole lowering, by default with the builder's last obstacle. */
void lowering_fail(Lowering *lowering, const char *obstacle);

/* Adds the functions and aggregates in an expression, or a list of them, to `calls`. */
void lowering_note_calls(Lowering *lowering, Node *expr);

/* Notes that the program itself must give these Params their values. */
void lowering_note_correlations(Lowering *lowering, List *params);

/* Those of the noted Params whose numbers are among `ids`. */
List *lowering_correlations(const Lowering *lowering, const Bitmapset *ids);

SourceDraft *source_create(const Tree *tree);
i32 source_column(Lowering *lowering, SourceDraft *source, int column, ValueType type);

PipelineDraft *pipeline_from_source(Lowering *lowering, SourceDraft *source);
PipelineDraft *pipeline_from_stage(Lowering *lowering, StageDraft *stage, PlannerInfo *root);
void pipeline_add_filter(PipelineDraft *pipeline, i32 condition, List *names);

/* Declines the query if a row makes the condition false. */
void pipeline_add_check(PipelineDraft *pipeline, i32 condition, const char *name);

/* Passes each row on `count` times. Returns the number of the copy, from 0. */
i32 pipeline_add_repeat(PipelineDraft *pipeline, i32 count);

/* The input number that the next step's stage gets. */
i32 pipeline_next_input(const PipelineDraft *pipeline);
StepDraft *step_create(StepKind kind, StageDraft *stage);
void pipeline_add_step(PipelineDraft *pipeline, StepDraft *step);

/* Adds a join on one key, and returns its input number. */
i32 pipeline_join_on(PipelineDraft *pipeline, StepKind kind, i32 key, StageDraft *stage, i32 column);

/* The pipelines that yield rows, without those that only set marks. */
List *pipelines_yielding(List *pipelines);

/* The same rows again, for another sink. Stages that they join with are shared. */
List *pipelines_copy(List *pipelines);

/* Likewise the rows that have come this far, for a stage that runs before the pipeline's own. */
List *pipeline_rerun(const PipelineDraft *pipeline);

StageDraft *stage_create(StageKind kind, List *pipelines, double rows);

/* `values` has an expression for each yielding pipeline. These return the input's number, or NONE. */
i32 stage_append_input(StageDraft *stage, List *values);
i32 stage_add_column(StageDraft *stage, List *values);
i32 stage_add_aggregate(StageDraft *stage, AggregateKind kind, List *values);

/* A column of the stage as a pipeline sees it at `input`. NONE gives NONE. */
i32 stage_read(Lowering *lowering, const StageDraft *stage, i32 input, i32 column);

/* Writes the program whose result is `last`, and lists its feeds. NULL if the lowering has failed. */
QueryPlan *draft_finish(Lowering *lowering, StageDraft *last, List **feeds);

#endif
