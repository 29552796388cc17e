#include "engine/stage/text_ranks.h"

#include <stdlib.h>

#include "engine/bind/ranks.h"
#include "engine/stage/collect.h"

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

const ShortBytes *short_bytes_of(Binder *binder, const Relation *relation, const SortKey *key)
{
    Graph *graph = &binder->graph;
    const SqlValue *column = &relation->columns[key->column];
    Ranker ranker = ranker_for(binder->query, key);
    if (column->strings || ranker.header.ranking != RANK_BY_BYTES)
        return NULL;
    ShortBytes *bytes = NEW(binder->query, ShortBytes, 1);
    *bytes = (ShortBytes){sql_text(binder, column), .null = column->null};
    if (ranker.header.trims)
        bytes->text = node_op(graph, OP_TEXT_RTRIM, bytes->text, NULL, NULL);
    bytes->size = node_ranged(graph, OP_TEXT_LENGTH, bytes->text, binder->no, NULL, 0, 1 << 30);

    SqlValue size = sql_or_null(binder, sql_plain(binder, TYPE_EXACT, bytes->size), column->null);
    SinkInput input = sink_input_of_relation(binder, relation, binder->yes, (SqlValue[]){size, size}, 2);
    HostRows ends =
        read_groups(binder, &(GroupsRequest){&input, 0, (const i32[]){AGGREGATE_MIN, AGGREGATE_MAX}, 1});
    if (!host_rows_read(&ends, 0, 0, FIELD_NULL)) {
        bytes->shortest = (u32)host_rows_read(&ends, 0, 0, FIELD_VALUE);
        bytes->longest = (u32)host_rows_read(&ends, 0, 1, FIELD_VALUE);
    }
    return bytes->longest <= MAX_BYTES_IN_DIGITS ? bytes : NULL;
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
