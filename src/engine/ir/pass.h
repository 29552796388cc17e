/*
 * A pass is one loop over rows, with one list of actions for each row. Pipelines, join indexes and sort keys
 * are all passes. Besides them a back end runs only the primitives of runtime/device.h.
 */
#ifndef STRATA_ENGINE_IR_PASS_H
#define STRATA_ENGINE_IR_PASS_H

#include "engine/cache/column_view.h"
#include "engine/ir/node.h"

#define PASS_MAX_NODES 16384

typedef struct ScanColumn {
    ColumnRef ref;
    const ColumnView *view;
    const ChunkReader *readers; /* by segment, while a pass runs */
    /* No residual is read: the codes that share an approximation form a cell, OP_CODE is the least of them,
     * and SCAN_RANGE keeps every row whose cell it touches. Other encodings than packing read as ever. */
    bool approximate;
    u64 visit;
    u32 number; /* in the pass that is running */
} ScanColumn;

/* Scan filters work on a tile's packed planes and narrow its row mask. All but the last reject NULLs. */
typedef enum ScanFilterKind {
    SCAN_RANGE,  /* low <= code <= high */
    SCAN_BITMAP, /* bit code - low is set, among `size` */
    /* Bit (least - low) >> shift is set, where least is the least code with the row's approximation. It reads
     * no residual and may pass too much. */
    SCAN_SUMMARY,
    SCAN_ONLY_NULLS,
} ScanFilterKind;

typedef struct ScanFilter {
    ScanFilterKind kind;
    ScanColumn *column;
    i64 low;
    i64 high;
    Buffer *bitmap;
    u64 size;
    u32 shift;
    double selectivity;
} ScanFilter;

typedef struct Accumulator {
    AccumulatorKind kind;
    Node *value;
} Accumulator;

typedef struct GroupSink {
    GroupTable table; /* an array comes with its capacity; the scheduler sets the rest */
    GroupShape shape; /* with no key words, it is an array */
    Node *position;   /* the entry's, or with buckets, the key's hash */
    Node **key;       /* shape.key_words of them */
    Accumulator *accumulators;
    u32 accumulator_count;
    double expected_groups;
    double expected_rows;
} GroupSink;

typedef enum ActionKind {
    ACTION_FILTER, /* drops the row unless `value` */
    ACTION_CHECK,  /* stops the pass with STOP_INEXACT if `value` */
    /* Walks a chain of candidates: `value` is the first, the i32 at address[candidate - 1] is the next, and 0
     * ends it. With `result` set to a candidate, it checks `error` and tests `condition`. The row goes on
     * once for each that passes, or only for the first; if none does, it may go on with a `result` of 0.
     * Without an `address`, the candidates count down. */
    ACTION_PROBE,
    /* Sets `result` to the next of Outcome.claimed, which must be below `value`. With an `address`, it is the
     * next of the row's own cursor there (see tile_cursor). Up to TILE_ROWS rows claim their places together,
     * and only a claim that does not fit, or a later ACTION_KEEP, keeps them from the actions that follow. */
    ACTION_APPEND,
    ACTION_STORE,      /* writes `value` as `width` bytes at address + offset */
    ACTION_SET_BIT,    /* sets bit `value` at `address` */
    ACTION_CLAIM_BIT,  /* likewise, and notes in Outcome.duplicates if it was set */
    ACTION_EXCHANGE,   /* swaps `value` into the i32 at `address`, and sets `result` to what was there */
    ACTION_COPY_BYTES, /* copies what the Text `value` points at to `address` */
    /* Adds the words of the Text `value` to Outcome.kept. With an `address`, which holds a TextStore, it
     * copies them to the next words there, and sets `result` to the copy. */
    ACTION_KEEP,
    ACTION_GROUP, /* adds the row to `grouping`; it comes last */
} ActionKind;

typedef struct Action {
    ActionKind kind;
    Node *value;
    Node *address;
    Node *condition;
    Node *error;
    Node *result;
    u32 offset;
    u32 width;
    bool first_only;
    bool keep_unmatched;
    GroupSink *grouping;
} Action;

typedef struct Rounds Rounds;

typedef struct Pass {
    Graph *graph;
    u64 rows;
    const TableView *table; /* NULL to count OP_ROW up to `rows` */
    const PlacedTable *placed;
    u64 tile_limit; /* if set, the table ends after so many */
    u64 first_tile; /* a back end runs these; a streamed scan gives it a few at a time */
    u64 tile_count;
    ScanFilter *filters;
    u32 filter_count;
    Action *actions;
    u32 action_count;
    Rounds *rounds;      /* optional */
    bool yields_nothing; /* a filter is known to drop every row */
    /* pass_number sets these, each node after its operands. A uniform node's are left out. */
    Node **nodes;
    u32 node_count;
    ScanColumn **columns;
    u32 column_count;
} Pass;

/*
 * A join whose index does not fit is done a partition at a time. For each, `current` is set, `heads` is
 * cleared, `build` runs, and then the pass; both keep only the rows of that partition.
 */
struct Rounds {
    u32 count;
    u64 current;
    Buffer *heads;
    Pass build;
    Rounds *inner; /* of another join, gone through in each of these */
};

void pass_add(Pass *pass, Action action);
void pass_filter(Pass *pass, Node *condition);
void pass_check(Pass *pass, Node *error);
void pass_store(Pass *pass, Node *address, u32 offset, u32 width, Node *value);

void pass_store_element(Pass *pass, Buffer *array, Node *index, u32 width, Node *value);

/* Adds an ACTION_APPEND, and returns its result. `cursors` is optional. */
Node *pass_append(Pass *pass, Node *capacity, Node *cursors);

/* The Text, or a copy that outlasts the row if it is transient. `store` is as ACTION_KEEP's address. */
Node *pass_keep(Pass *pass, Node *text, Node *store);

/* A copy that can take further actions without changing the original. */
Pass pass_copy(const Pass *pass);

/* Do the segment's least and greatest codes rule out all its rows? */
bool pass_skips_segment(const Pass *pass, u64 segment);

/* Its sink, if that groups. */
static inline GroupSink *pass_grouping(const Pass *pass)
{
    return pass->action_count ? pass->actions[pass->action_count - 1].grouping : NULL;
}

/* Lists its nodes and columns. Their numbers hold until another pass of the graph is numbered. */
void pass_number(Pass *pass);

#endif
