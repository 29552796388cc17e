#include "engine/bind/ranks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "engine/runtime/ask.h"
#include "engine/runtime/locale_order.h"
#include "engine/runtime/radix.h"
#include "engine/runtime/workers.h"

#define ROWS_PER_TASK 4096
#define LEAST_TEXTS_PER_SAMPLED 8

Ranker ranker_of(const Query *query, i32 function)
{
    Ranker ranker = {function, {.ranking = RANK_BY_BYTES}};
    if (function != NONE)
        ranker.header = query->request->functions[function];
    ranker.header.locale[sizeof ranker.header.locale - 1] = '\0';
    return ranker;
}

static int compare_positions(const void *left, const void *right, void *texts)
{
    return text_compare(((Text *)texts)[*(const u32 *)left], ((Text *)texts)[*(const u32 *)right]);
}

static u32 common_prefix(const Text *texts, u64 count)
{
    u32 common = count ? text_size(texts[0]) : 0;
    for (u64 i = 1; i < count; i++) {
        u32 same = 0, most = MIN(common, text_size(texts[i]));
        while (same < most && text_bytes(texts[i])[same] == text_bytes(texts[0])[same])
            same++;
        common = same;
    }
    return common;
}

typedef struct Ties {
    const Text *texts;
    const u64 *words; /* in order */
    u32 *positions;
    u64 count;
} Ties;

/* Those that start in the slice. */
static void break_ties(void *context, u64 first, u64 slice_end)
{
    const Ties *ties = context;
    while (first > 0 && first < slice_end && ties->words[first] == ties->words[first - 1])
        first++;
    for (u64 end = first; first < slice_end; first = end) {
        while (end < ties->count && ties->words[end] == ties->words[first])
            end++;
        if (end - first > 1)
            qsort_r(ties->positions + first, end - first, sizeof(u32), compare_positions,
                    (void *)ties->texts);
    }
}

static u64 word_at(Text text, u32 at)
{
    return text_size(text) > at ? __builtin_bswap64(text_word(text, at)) : 0;
}

/* Sorts by the first eight bytes that differ, and compares further only where those tie. */
static void sort_by_bytes(Query *query, const Text *texts, u64 count, u32 *positions)
{
    u32 skipped = common_prefix(texts, count);
    u64 *words = NEW(query, u64, count);
    for (u64 i = 0; i < count; i++)
        words[i] = word_at(texts[i], skipped);
    radix_sort(query, &(SortInput){count, 1, (u32[]){64}, words}, NEW(query, RadixItem, 2 * count),
               positions);
    for (u64 i = 0; i < count; i++)
        words[i] = word_at(texts[positions[i]], skipped);
    workers_run_slices(query->budget.threads, count, ROWS_PER_TASK, break_ties,
                       &(Ties){texts, words, positions, count});
}

static const Text *as_compared(Query *query, const FunctionHeader *header, const Text *texts, u64 count)
{
    if (!header->trims)
        return texts;
    Text *trimmed = NEW(query, Text, count);
    for (u64 i = 0; i < count; i++)
        trimmed[i] = text_without_trailing_blanks(texts[i]);
    return trimmed;
}

typedef struct Comparing {
    const Text *texts;
    u32 *sides;
} Comparing;

static void compare_bytes(void *context, u64 first, u64 end)
{
    const Comparing *comparing = context;
    for (u64 i = first; i < end; i++)
        comparing->sides[i] = side_of_sign(text_compare(comparing->texts[i], comparing->texts[0]));
}

/* These two are false if the engine cannot. Only equal bytes tie. */
static bool compare_here(Query *query, const FunctionHeader *header, const Text *texts, u64 count, u32 *sides)
{
    texts = as_compared(query, header, texts, count);
    if (header->ranking != RANK_BY_BYTES)
        return compare_by_locale(query, header->locale, texts, count, sides);
    workers_run_slices(query->budget.threads, count, ROWS_PER_TASK, compare_bytes,
                       &(Comparing){texts, sides});
    return true;
}

static bool rank_here(Query *query, const FunctionHeader *header, const Text *texts, u64 count, u32 *ranks)
{
    texts = as_compared(query, header, texts, count);
    u32 *positions = NEW(query, u32, count);
    if (header->ranking == RANK_BY_BYTES)
        sort_by_bytes(query, texts, count, positions);
    else if (!sort_by_locale(query, header->locale, texts, count, positions))
        return false;
    for (u64 i = 0; i < count; i++)
        ranks[positions[i]] =
            i && text_equal(texts[positions[i - 1]], texts[positions[i]]) ? ranks[positions[i - 1]] : (u32)i;
    return true;
}

static void rank_in_backend(Query *query, i32 function, EvaluationKind evaluation, const Text *texts,
                            u64 count, u32 *ranks)
{
    RowsBuilder *builder = query_new_rows(query, 1);
    for (u64 i = 0; i < count; i++, rows_end_row(builder))
        rows_add_bytes(builder, text_bytes(texts[i]), text_size(texts[i]));
    Rows arguments = query_built_rows(query, builder);
    Rows answers = ask_answers(query, function, evaluation, &arguments, TYPE_EXACT);
    for (u64 i = 0; i < count; i++) {
        if (i >= answers.count || answers.values[i].state != VALUE_PRESENT || answers.values[i].low >= count)
            query_decline(query, DECLINE_INEXACT, "some values could not be put in order");
        ranks[i] = (u32)answers.values[i].low;
    }
}

static void fill_ranks(Query *query, const Ranker *ranker, const Text *texts, u64 count, u32 *ranks)
{
    QueryMark mark = query_mark(query);
    ranks[0] = 0;
    if (count > 1 && (ranker->header.ranking == RANK_IN_BACKEND ||
                      !rank_here(query, &ranker->header, texts, count, ranks)))
        rank_in_backend(query, ranker->function, EVALUATE_ROWS, texts, count, ranks);
    query_rewind(query, mark);
}

u32 *rank_texts(Query *query, const Ranker *ranker, const Text *texts, u64 count)
{
    u32 *ranks = NEW(query, u32, count + 1);
    fill_ranks(query, ranker, texts, count, ranks);
    return ranks;
}

/* One that at least `wanted` texts do not come after. Few do not, if the sample is fair. */
static Text choose_pivot(Query *query, const Ranker *ranker, const Text *texts, u64 count, u64 sampled,
                         TopRanks top)
{
    Text *sample = NEW(query, Text, sampled);
    for (u64 i = 0; i < sampled; i++)
        sample[i] = texts[i * count / sampled];
    const u32 *ranks = rank_texts(query, ranker, sample, sampled);
    u32 *ties = NEW(query, u32, sampled), *example = NEW(query, u32, sampled);
    for (u64 i = 0; i < sampled; i++) {
        u64 place = top.descending ? sampled - 1 - ranks[i] : ranks[i];
        ties[place]++;
        example[place] = (u32)i;
    }
    u64 place = 0;
    for (u64 passed = ties[0]; passed < top.wanted;)
        passed += ties[++place];
    return sample[example[place]];
}

/* Each text is compared once, with a pivot. Only those that do not come after it are sorted. */
u32 *rank_top_texts(Query *query, const Ranker *ranker, const Text *texts, u64 count, TopRanks top)
{
    assert(top.wanted > 0);
    u64 sampled = (u64)MIN(sqrt((double)count * (double)top.wanted), (double)count);
    if (count == 0 || sampled * LEAST_TEXTS_PER_SAMPLED > count)
        return rank_texts(query, ranker, texts, count);

    Text *compared = NEW(query, Text, count + 1);
    compared[0] = choose_pivot(query, ranker, texts, count, sampled, top);
    memcpy(compared + 1, texts, count * sizeof *texts);
    u32 *sides = NEW(query, u32, count + 1);
    if (ranker->header.ranking == RANK_IN_BACKEND ||
        !compare_here(query, &ranker->header, compared, count + 1, sides))
        rank_in_backend(query, ranker->function, EVALUATE_BESIDE_FIRST, compared, count + 1, sides);

    u32 *ranks = sides + 1, after = top.descending ? SIDE_BELOW : SIDE_ABOVE;
    u64 kept = 0;
    for (u64 i = 0; i < count; i++)
        if (ranks[i] != after)
            compared[kept++] = texts[i];
    const u32 *next = rank_texts(query, ranker, compared, kept);
    for (u64 i = 0; i < count; i++)
        ranks[i] = ranks[i] != after ? *next++ + top.descending : top.descending ? 0 : (u32)kept;
    return ranks;
}

/* None if they could never be asked for again. */
static Id128 ranks_key(const Ranker *ranker, const Strings *strings)
{
    if (id_is_none(ranker->header.id) || !strings->entry.listed)
        return (Id128){0};
    return cache_key(CACHE_RANKS, cache_key(CACHE_RANKS, ranker->header.id, strings->serial), strings->count);
}

bool ranks_are_cached(Query *query, const Ranker *ranker, const Strings *strings)
{
    Id128 key = ranks_key(ranker, strings);
    return !id_is_none(key) && query_find_entry(query, key);
}

Node *bind_rank(Binder *binder, const Ranker *ranker, const SqlValue *text)
{
    Query *query = binder->query;
    Graph *graph = &binder->graph;
    const Strings *strings = text->strings;
    if (strings->count < 2)
        return binder->no;
    Id128 key = ranks_key(ranker, strings);
    CacheEntry *ranks = id_is_none(key) ? NULL : query_find_entry(query, key);
    if (!ranks) {
        ranks = query_new_entry(query, key, &host_pool, sizeof *ranks, 0);
        fill_ranks(query, ranker, strings->texts, strings->count,
                   query_fill_entry(query, ranks, strings->count * sizeof(u32)));
        if (!id_is_none(key))
            cache_publish(ranks);
    }
    return node_element(graph, node_placed(graph, BUFFER_ENTRY, ranks, 0)->buffer, text->value, sizeof(u32),
                        0, strings->count - 1);
}
