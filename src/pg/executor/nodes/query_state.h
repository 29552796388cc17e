/* The state of a running StrataQuery node. */
#ifndef STRATA_EXECUTOR_QUERY_STATE_H
#define STRATA_EXECUTOR_QUERY_STATE_H

#include "executor/execdesc.h"

#include "pg/executor/client/client.h"
#include "pg/executor/client/compat.h"
#include "pg/executor/values/convert.h"
#include "pg/planner/emit/query_plan.h"

typedef enum QueryPhase {
    PHASE_WAITING,   /* has not run since it began or since its parameters changed */
    PHASE_ANSWERED,  /* returns the engine's rows */
    PHASE_FELL_BACK, /* returns the child plan's rows */
} QueryPhase;

/* A column of the engine's result, as one type. */
typedef struct Fetch {
    int column;
    Oid type;
    Converter converter;
} Fetch;

/* An entry of the scan tuple: an expression over the fetched values, or one of them as it is. */
typedef struct Output {
    ExprState *expr;
    int fetch;
} Output;

typedef struct Storing {
    const IntoClause *into; /* set if the node is the top of a CREATE TABLE AS */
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

    Message result;
    MemoryContextCallback result_release;
    Rows rows;
    u64 next_row;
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
bool query_is_top(const QueryDesc *query);

/* query_children.c */
void query_children_begin(QueryState *state);
void query_children_rescan(QueryState *state);

/* One of custom_plans, ready to be read from its first row. */
PlanState *query_read_child(QueryState *state, int position);

/*
 * query_run.c: fills `result` and `rows`, or leaves them empty after sending the rows to the client.
 * False, with `fallback_reason` set, if it cannot.
 */
bool query_run(QueryState *state);

/* query_result.c */
void query_result_init(QueryState *state);
bool query_result_is_valid(const QueryState *state);
bool query_result_next(QueryState *state, TupleTableSlot *slot);

/* query_send.c: sends the client the remaining rows, if nothing else has a use for them. True if it did. */
bool query_send_rows(QueryState *state);

/* query_store.c. This ends the query's message, if the rows are for a strata table. */
void query_store_describe(QueryState *state, Writer *message);

/* Writes segments until another message comes. False, with the conversation's failure set, if none does. */
bool query_store_take(QueryState *state, Conversation *conversation);

/* Raises an error if it is too late to fall back. */
void query_store_check_unwritten(const QueryState *state, const char *obstacle);

/* query_explain.c */
void query_explain(CustomScanState *node, List *ancestors, ExplainState *explain);
void query_report_add(QueryReport *total, const QueryReport *report);

#endif
