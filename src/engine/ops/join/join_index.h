/* Indexes a relation for one join: by bitmap, array or hash table, whichever its actual keys allow. */
#ifndef STRATA_ENGINE_STAGE_JOIN_INDEX_H
#define STRATA_ENGINE_STAGE_JOIN_INDEX_H

#include "engine/ops/scan/binding.h"

typedef struct JoinKey {
    Node *probe;
    Node *build; /* a function of the relation's rows */
    bool is_text;
    /* Where the keys are dense enough, one bit for each from `first` on. */
    u32 *bitmap;
    i64 first;
    u64 size;
    /* A coarser bitmap that the probing scan can test with approximations alone. */
    u32 *summary;
    u32 summary_shift;
} JoinKey;

/* A match is a place in the index plus one; 0 is none. Places are positions, unless `positions` is set. */
typedef struct JoinIndex {
    const Relation *relation;
    JoinKey *keys;
    u32 key_count;
    Node *indexable; /* which of the relation's rows can match at all */
    Node *error;
    bool needs_rows; /* otherwise it is enough to know that there is a match */

    bool exact;  /* the one key's bitmap decides whether there is a match */
    bool direct; /* `heads` is indexed by that key, not by a hash */
    bool unique;
    i32 *heads;
    i32 *links; /* by place: the next match */
    u64 head_count;
    i32 *positions; /* set if the index holds one partition at a time */
} JoinIndex;

void join_index_build(Flow *flow, JoinIndex *index);

/* Where the probe's or the build's keys lie in `heads`. */
Node *join_index_slot(Graph *graph, const JoinIndex *index, bool of_probe);

/* Where a match lies in the relation. Some position stands in where there is none. */
Node *join_index_position(Graph *graph, const JoinIndex *index, Node *match);

static inline i64 summary_first(const JoinKey *key)
{
    return (i64)((u64)key->first - (1ULL << key->summary_shift));
}

static inline u64 summary_size(const JoinKey *key)
{
    return (key->size >> key->summary_shift) + 2;
}

#endif
