/* Runs a program stage by stage. Each is bound only when the stages before it have run. */
#ifndef STRATA_ENGINE_STAGE_STAGE_H
#define STRATA_ENGINE_STAGE_STAGE_H

#include "engine/bind/relation.h"
#include "engine/ir/pass.h"

typedef struct Mark {
    const Relation *relation;
    u8 *matched; /* by position plus one */
} Mark;

typedef struct Run {
    Binder binder;
    Query *query;
    i32 last_use;      /* the last stage that reads what the running one yields */
    Relation **yields; /* by stage */
    Relation **feeds;  /* by source, once fetched */
    Mark *marks;
} Run;

/* One pipeline up to its sink. */
typedef struct Feeder {
    Pass pass;
    bool marks_only;
    Node **nodes; /* what it has for each of the inflow's placeholders */
} Feeder;

/* What flows into a sink. With several pipelines, `inputs` are placeholders that cover them all. */
typedef struct Inflow {
    Feeder *feeders;
    u32 feeder_count;
    Bound *inputs;
    u32 width;
    Node **placeholders;
    u32 placeholder_count;
    double expected_rows;
    u64 scanned_rows;
    bool multiplies; /* a join may yield more rows than were scanned */
} Inflow;

Inflow inflow_of_stage(Run *run, const Stage *stage);

/* `inputs` and `condition` are functions of the relation's rows. */
Inflow inflow_of_relation(Run *run, const Relation *relation, Node *condition, Bound *inputs, u32 width);

/* A node over the inflow's inputs, as one of its pipelines computes it. */
Node *feeder_node(const Inflow *inflow, const Feeder *feeder, Node *node);

/* What the two sinks of rows share: the rows' form, and the actions that store one at `position`. */
StoredRows *rows_lay_out(Query *query, const Inflow *inflow);
void rows_add_stores(Pass *pass, const Inflow *inflow, const Feeder *feeder, const StoredRows *rows,
                     Node *position);

Relation *rows_collect(Run *run, const Inflow *inflow, double estimated_rows);
Relation *rows_collect_for_host(Run *run, const Relation *relation);
Relation *rows_collect_in_order(Run *run, const Inflow *inflow);
Relation *groups_collect(Run *run, const Inflow *inflow, u32 key_count, const i32 *aggregates,
                         double estimated_groups);
Relation *percentiles_compute(Run *run, const Relation *relation, const Stage *stage);

/* For a stage with a limit: its rows, less some that are surely past it. */
Relation *top_rows(Run *run, const Inflow *inflow, const Stage *stage);
u64 stage_limit(Run *run, const Stage *stage); /* at least 1, and huge if there is none */

/* Brings a relation to the host. The rows last as long as the query. */
Rows relation_export(Run *run, const Relation *relation);
Rows relation_export_in_order(Run *run, const Relation *relation, const Stage *stage);

Rows program_run(Query *query);

/* For a query that is `rehearsing`: binds and sizes every stage from estimates, and runs no pass. */
void program_rehearse(Query *query);

#endif
