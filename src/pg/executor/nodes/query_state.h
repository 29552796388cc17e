/* The state of a running StrataQuery node. */
#ifndef STRATA_PG_EXECUTOR_NODES_QUERY_STATE_H
#define STRATA_PG_EXECUTOR_NODES_QUERY_STATE_H

#include "executor/execdesc.h"

#include "pg/executor/client/client.h"
#include "pg/executor/client/compat.h"
#include "pg/executor/client/result_stream.h"
#include "pg/executor/values/convert.h"
#include "pg/planner/emit/query_plan.h"

typedef enum QueryPhase {
    PHASE_WAITING,   /* has not run since it began or since its parameters changed */
    PHASE_ANSWERED,  /* returns the engine's rows */
    PHASE_FELL_BACK, /* returns the child plan's rows */
} QueryPhase;

/* A column of the engine's result, as one type. */
typedef struct ResultColumn {
    int column;
    Oid type;
    Converter converter; /* for a list, of its elements */
    Oid element_type;    /* set if it is a result_list() */
} ResultColumn;

/* An entry of the scan tuple: an expression over the fetched values, or one of them as it is. */
typedef struct Output {
    ExprState *expr;
    int fetch;
} Output;

typedef struct Storing {
    const IntoClause *into;      /* set if the node is the top of a CREATE TABLE AS */
    Oid refreshed;               /* or of a REFRESH of this materialized view */
    ModifyTableState *insert;    /* or lies right under an INSERT */
    struct InsertTarget *target; /* for that, from the first segment on */
    Oid table;
    int64 rows;
    int64 segments;
    int64 device_chunks;
} Storing;

typedef struct QueryState {
    CustomScanState base;
    const QueryPlan *plan;
    int eflags;
    bool prewarms;        /* it is no node of a plan, and only has its sources loaded */
    bool lacks_privilege; /* for one of the plan's calls, so only the first child can answer */
    QueryPhase phase;
    ExprState **params;   /* each is made on first use */
    PlanState **children; /* as in custom_plans; the first may not have been started */
    bool *child_was_read;

    ResultStream result;
    u64 position; /* the current row, from 1; 0 before the first, and past the count after the last */
    List *fetches;
    Output *outputs;
    TupleTableSlot *fetched;
    Storing storing;
    const QueryDesc *read_whole_by; /* set while the node is the top of a statement that wants every row */

    /* For EXPLAIN ANALYZE, over all loops */
    QueryReport report;
    int64 answers;
    int64 fallbacks;
    char fallback_reason[256];
} QueryState;

/* query_node.c */
bool query_is_node(const PlanState *node);
bool query_is_top(const QueryDesc *query);

/* query_children.c */
void query_children_begin(QueryState *state);
/* Passes the node's chgParam down. Each child is rescanned when it is next read. */
void query_children_rescan(QueryState *state);

/* One of custom_plans, ready to be read from its first row. 0 is PostgreSQL's own plan; the rest
 * are feeds. */
PlanState *query_read_child(QueryState *state, int position);

/*
 * query_run.c: starts `result`, which must be closed. If it cannot, it sets `fallback_reason` and returns
 * false, or raises an error where PostgreSQL's own plan is no remedy. It runs feeds and parameters, and so
 * may be entered again for another node.
 */
bool query_run(QueryState *state);

/* query_result.c */
void query_result_init(QueryState *state);
/* Has a result that was just started the columns and types that the plan reads? */
bool query_result_is_valid(const QueryState *state);
/* Moves in the executor's direction, and fills the slot's arrays from per-tuple memory. False at
 * either end. */
bool query_result_next(QueryState *state, TupleTableSlot *slot);

/* query_send.c: sends the client the remaining rows, if nothing else has a use for them. */
void query_send_rows(QueryState *state);

/* query_store.c. This ends the query's message, if the rows are for a strata table. */
void query_store_describe(QueryState *state, Writer *message);

/* Writes segments until another message comes. False, with the conversation's failure set, if none does. */
bool query_store_take(QueryState *state, Conversation *conversation);

/* Raises an error if it is too late to fall back. */
void query_store_check_unwritten(const QueryState *state, const char *obstacle);
void query_store_finish(QueryState *state); /* once the engine has answered */

/* query_explain.c */
void query_explain(CustomScanState *node, List *ancestors, ExplainState *explain);
void query_report_add(QueryReport *total, const QueryReport *report);

#endif
