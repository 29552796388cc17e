/* Scopes say where in a pipeline the leaves of PostgreSQL's expressions get their values. */
#ifndef STRATA_PG_PLANNER_LOWER_SCOPE_H
#define STRATA_PG_PLANNER_LOWER_SCOPE_H

#include "pg/planner/expr/translate.h"
#include "pg/planner/lower/draft.h"

typedef struct Scope Scope;

struct Scope {
    /* As a Translator's resolve. */
    i32 (*resolve)(const Scope *scope, PipelineDraft *pipeline, const PlannerInfo *root, Node *node);
    Relids relids;
    SourceDraft *source;
    StageDraft *stage;
    i32 input;
    List *names; /* the expressions or Param ids that stand for `exprs` */
    List *exprs;
    View inner; /* in which `exprs` are read */
    const Tree *tree;
    const struct Grouping *grouping;
    struct KnownColumns *known;
};

Scope *scope_create(Scope contents);

/* The columns of the pipeline's own table or feed. */
Scope *scope_of_source(SourceDraft *source);

/* What the tree yields, as a stage of its rows holds it. */
Scope *scope_of_rows(StageDraft *stage, i32 input, const Tree *tree);

/* Any expression over a stage's rows, computed whole before they are stored. */
Scope *scope_of_stage(StageDraft *stage, i32 input);

/* `names` are expressions, and `values` the program's for them. */
Scope *scope_of_values(List *names, List *values);

Scope *scope_of_nulls(Relids relids);

/* Each of these reads other expressions, in the view `inner`: for a relation's columns, for PARAM_EXEC
 * Params, or for any expressions. */
Scope *scope_of_columns(const Tree *project, View inner);
Scope *scope_of_params(List *param_ids, List *exprs, View inner);
Scope *scope_of_aliases(List *aliases, List *exprs, View inner);

View view_of(PlannerInfo *root, Scope *scope);
View view_with(View view, Scope *scope);

/* Valid while `context` is. */
typedef struct TranslationContext {
    PipelineDraft *pipeline;
    View view;
} TranslationContext;

Translator translator_for(TranslationContext *context);

/* The expression's value in the pipeline, or NONE. A subquery in it adds steps. */
i32 pipeline_value(PipelineDraft *pipeline, View view, Node *expr);

/* Whether all are true. Like PostgreSQL's list of conditions, it stops at the first that is not. */
i32 pipeline_conditions(PipelineDraft *pipeline, View view, List *conditions);

/* A column of a stage of rows that holds the expression, as it is or as a side of a join key; or NONE. */
i32 stage_column_of(StageDraft *stage, Node *expr);
i32 stage_key_of(StageDraft *stage, const JoinKey *key, bool outer);

i32 pipeline_key(PipelineDraft *pipeline, View view, const JoinKey *key, bool outer);

/* Are they the same, whichever outer joins may have made them NULL? */
bool same_value(const Node *a, const Node *b);

/* A stand-in for one part of a grouping's aggregate, which travels through joins like a column of `relid`. */
Var *part_column(int relid, int aggregate, int part, ValueType type);
bool is_part_column(const Node *node, int *aggregate, int *part);

#endif
