/* Puts strings in order: by their bytes or their locale on the engine's threads, or else by asking the
 * backend. */
#ifndef STRATA_ENGINE_BIND_RANKS_H
#define STRATA_ENGINE_BIND_RANKS_H

#include "engine/bind/sql_value.h"

/* How a function of the program ranks; or for NONE, bytes do. */
typedef struct Ranker {
    i32 function;
    FunctionHeader header;
} Ranker;

Ranker ranker_of(const Query *query, i32 function);

/* For each text, a number below `count` that rises as it does. The query owns them. */
u32 *rank_texts(Query *query, const Ranker *ranker, const Text *texts, u64 count);

/* So many values are wanted, from one end of their order. */
typedef struct TopRanks {
    u64 wanted;
    bool descending;
} TopRanks;

/* Likewise up to `count`, but texts that come after all the wanted ones may tie. */
u32 *rank_top_texts(Query *query, const Ranker *ranker, const Text *texts, u64 count, TopRanks top);

/*
 * As rank_texts, for a value with a dictionary. All of that is ranked, hidden rows' strings too, so a foreign
 * ranker needs one that holds no others.
 */
Node *bind_rank(Binder *binder, const Ranker *ranker, const SqlValue *text);

bool ranks_are_cached(Query *query, const Ranker *ranker, const Strings *strings);

#endif
