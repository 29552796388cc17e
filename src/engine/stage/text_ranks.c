#include "engine/stage/text_ranks.h"

#include <stdlib.h>

#include "engine/bind/ranks.h"

#define FEW_STRINGS 64

static bool ids_will_do(const Strings *strings, const SortKey *key)
{
    return strings->distinct && key->flags & SORT_ANYHOW && !(key->flags & SORT_TRIMMED);
}

static Ranker ranker_for(const Query *query, const SortKey *key)
{
    Ranker ranker = ranker_of(query, key->ranking);
    ranker.header.trims |= (key->flags & SORT_TRIMMED) != 0;
    return ranker;
}

bool ranks_by_dictionary(Query *query, const SqlValue *column, const SortKey *key, u64 rows)
{
    Ranker ranker = ranker_for(query, key);
    return column->strings && !ranker.header.is_foreign &&
           (ids_will_do(column->strings, key) || column->strings->count <= MAX(rows, FEW_STRINGS) ||
            ranks_are_cached(query, &ranker, column->strings));
}

Node *rank_dictionary(Binder *binder, const SqlValue *column, const SortKey *key)
{
    Ranker ranker = ranker_for(binder->query, key);
    return ids_will_do(column->strings, key) ? column->value : bind_rank(binder, &ranker, column);
}

/* A collation compares slowly, so it sees each distinct string once. */
const i64 *rank_rows(const HostRows *rows, const SortKey *key, u64 wanted)
{
    Query *query = rows->query;
    Ranker ranker = ranker_for(query, key);
    Text *texts = host_rows_fetch_texts(rows, key->column);
    i64 *ranks = NEW(query, i64, rows->count);
    u64 count = 0;
    for (u64 row = 0; row < rows->count; row++)
        if (!(ranks[row] = (i64)host_rows_read(rows, row, key->column, FIELD_NULL)))
            texts[count++] = texts[row];
    u32 *ids = NULL;
    if (ranker.header.ranking != RANK_BY_BYTES) {
        Dictionary *dictionary = dictionary_create(query);
        ids = NEW(query, u32, count);
        dictionary_add(query, dictionary, texts, count, ids);
        const Strings *distinct = dictionary_strings(query, dictionary);
        texts = distinct->texts;
        count = distinct->count;
    }
    const u32 *found =
        rank_top_texts(query, &ranker, texts, count, (TopRanks){wanted, key->flags & SORT_DESCENDING});
    for (u64 row = 0, next = 0; row < rows->count; row++) {
        bool is_null = ranks[row];
        ranks[row] = is_null ? 0 : found[ids ? ids[next] : next];
        next += !is_null;
    }
    return ranks;
}
