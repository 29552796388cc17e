/* What a StrataQuery node carries from the planner to the executor. */
#ifndef STRATA_PG_PLANNER_EMIT_QUERY_PLAN_H
#define STRATA_PG_PLANNER_EMIT_QUERY_PLAN_H

#include "nodes/extensible.h"

#include "pg/planner/emit/builder.h"

/* One of the program's sources. */
typedef struct SourcePlan {
    /* SOURCE_TABLE: the Oid of each part, and for each an integer List with every column's attnum. */
    List *relids;
    List *attnums;
    /* For each part, comparisons that all its wanted rows pass: an attnum, an ExprKind and a value. */
    List *bounds;
    int child;    /* a place in custom_plans, from 1: the feed, or a table's pruning_feed if it has one */
    List *resnos; /* SOURCE_FEED: of every column, in that plan's rows */
} SourcePlan;

/* The node may write its first `width` outputs, each a plain result_column(), into a strata table. */
typedef struct StorePlan {
    int width;     /* 0 if it only returns rows */
    int condition; /* NONE, or the column of the last stage that tells whether a row meets the constraints */
    Oid table;     /* none for CREATE TABLE AS */
    bool sets_tag;
} StorePlan;

/*
 * custom_plans holds PostgreSQL's own plan, whose target list matches custom_scan_tlist by position, and
 * then the feeds. The node's own targetlist and qual work over custom_scan_tlist as usual.
 */
typedef struct QueryPlan {
    Program program;
    List *params; /* these three as in ProgramBuilder */
    List *param_forms;
    List *functions;
    List *sources; /* a SourcePlan for each of the program's */
    List *outputs; /* for each entry of custom_scan_tlist, any expression over result_column()s and Params */
    List *explain; /* C strings: a line for each pipeline */
    List *calls;   /* the Oids of the functions and aggregates that it calls or stands in for */
    StorePlan store;
} QueryPlan;

/* Starts a plan from a builder that builder_finish returned. */
QueryPlan *query_plan_create(const ProgramBuilder *finished);

/* Column `column` (from 0) of the last stage, as a value of `type`, which must hold it. */
Expr *result_column(int column, Oid type, int32 typmod, Oid collation);

/* Likewise for a column of EXPR_LIST, as an array of `type`. */
Expr *result_list(int column, Oid type, Oid collation);

static inline bool is_result_list(const Var *column)
{
    return column->varno == INNER_VAR;
}

/* Sets custom_private and methods. The caller fills in the rest. */
void query_plan_store(const QueryPlan *plan, CustomScan *scan);

/* The result points into the node. */
QueryPlan *query_plan_load(const CustomScan *scan);

/* The executor fills in their CreateCustomScanState and registers them. */
extern CustomScanMethods strata_query_methods;
extern CustomScanMethods strata_scan_methods;

#endif
