/* Indexes a relation for one join: by bitmap, array or hash table, whichever its actual keys allow. */
#ifndef STRATA_ENGINE_OPS_JOIN_JOIN_INDEX_H
#define STRATA_ENGINE_OPS_JOIN_JOIN_INDEX_H

#include "engine/ir/ranked_bitmap.h"
#include "engine/ops/scan/scan_filters.h"

typedef struct IndexKey {
    Node *probe;
    Node *build; /* a function of the relation's rows */
    bool is_text;
    /* Where the keys are dense enough, one bit for each from `first` on. */
    Buffer *bitmap;
    i64 first;
    u64 size;
    const Task *census; /* optional: it tries some of the bits, and claims a row for each that is set */
    /* A coarser bitmap that the probing scan can test with approximations alone. */
    Buffer *summary;
    u32 summary_shift;
} IndexKey;

typedef enum IndexPhase {
    INDEX_NONE, /* no row can match */
    INDEX_SAMPLED,
    INDEX_FILLED,
    INDEX_COMPLETE,
} IndexPhase;

/* A match is a place in the index plus one; 0 is none. Places are positions, unless `positions` is set. */
typedef struct JoinIndex {
    const Relation *relation;
    IndexKey *keys;
    u32 key_count;
    Node *indexable; /* which of the relation's rows can match at all */
    Node *error;
    Node *order; /* optional: a code by which each key's rows are to be sorted. A GPU drops it if they do not
                    fit. */
    bool needs_rows; /* otherwise it is enough to know that there is a match */

    IndexPhase phase;
    bool exact;  /* the one key's bitmap decides whether there is a match */
    bool direct; /* `heads` is indexed by that key, not by a hash */
    bool unique;
    const Task *filling; /* the last pass that claimed the key's bits */
    Buffer *heads;
    RankedBitmap *ranks; /* optional, if it is direct: `heads` is then indexed by the key's rank */
    Buffer *links;       /* by place: the next match */
    u64 head_count;
    Buffer *positions; /* set if the index is sorted, or holds one partition at a time */
    Buffer *ends;      /* of a sorted one, by slot: the places from `heads` up to these */
    Buffer *codes;     /* likewise, by place */
} JoinIndex;

/* Begins to describe the index. Where its form depends on the keys, it marks the job as awaited. */
void join_index_describe(PipelineBinding *binding, JoinIndex *index);

/* Goes on with that. If it returns false, call it again once the job has run. */
bool join_index_complete(PipelineBinding *binding, JoinIndex *index);

/* About how many of the key's bits are set. */
double join_index_distinct(const JoinIndex *index, const IndexKey *key);

/* Where the probe's or the build's keys lie in `heads`. */
Node *join_index_slot(Graph *graph, const JoinIndex *index, bool of_probe);

/* Where a match lies in the relation. Some position stands in where there is none. */
Node *join_index_position(Graph *graph, const JoinIndex *index, Node *match);

static inline i64 summary_first(const IndexKey *key)
{
    return (i64)((u64)key->first - (1ULL << key->summary_shift));
}

static inline u64 summary_size(const IndexKey *key)
{
    return (key->size >> key->summary_shift) + 2;
}

#endif
