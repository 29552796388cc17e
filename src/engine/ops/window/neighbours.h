/* What expressions over other rows of a scanned stage share: arrays with something for each of its rows. */
#ifndef STRATA_ENGINE_OPS_WINDOW_NEIGHBOURS_H
#define STRATA_ENGINE_OPS_WINDOW_NEIGHBOURS_H

#include "engine/bind/scope.h"
#include "engine/ops/window/runs.h"

typedef struct Range {
    Node *first;
    Node *end; /* never before `first` */
} Range;

/* Starts as zero but for the first two. Its arrays last until the stage that is being bound has run. */
typedef struct Neighbours {
    Binder *binder;
    const Relation *relation;
    Runs **runs; /* by the number of keys */
    struct RowArray *arrays;
    Pass every_row;
    Reach reach; /* of those */
} Neighbours;

/*
 * `value` is a function of the relation's rows. The first to ask for something adds the tasks that make it to
 * the binder's job.
 */
Runs *neighbours_runs(Neighbours *neighbours, u32 key_count);
Buffer *neighbours_words(Neighbours *neighbours, Node *value);
/* `*total`, which is optional, points at the last once the job has run. */
Buffer *neighbours_prefix_sums(Neighbours *neighbours, Node *value, const u64 **total);
/* `fold` is OP_RANGE_MAX or OP_RANGE_FLOAT_SUM. */
Buffer *neighbours_range_tree(Neighbours *neighbours, Op fold, Node *value);
/* Declines the query if any row has the error. */
void neighbours_check(Neighbours *neighbours, Node *error);

/* The total, wrapping at 64 bits, of the rows before `position`, which may be the end. */
static inline Node *prefix_sum_before(Graph *graph, Buffer *sums, Node *position)
{
    return node_element(graph, sums, position, sizeof(u64), I64_MIN, I64_MAX);
}

/* As OP_RANGE_MAX and OP_RANGE_FLOAT_SUM take it, for a tree of `rows` rows. */
Node *range_operand(Graph *graph, Range range, u64 rows);

#endif
