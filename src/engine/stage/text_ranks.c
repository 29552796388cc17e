/* Ranks each distinct string once: here if its bytes give the order, otherwise in the backend. */
#include "engine/stage/text_ranks.h"

#include <stdlib.h>

#include "engine/runtime/backend.h"
#include "engine/stage/radix.h"

#define IDS_PER_ROW 64 /* in a longer dictionary, finding the distinct ids costs more than it saves */

static int compare_items(const void *left, const void *right, void *texts)
{
    Text a = ((Text *)texts)[((const RadixItem *)left)->position];
    Text b = ((Text *)texts)[((const RadixItem *)right)->position];
    int order = memcmp(text_bytes(a), text_bytes(b), MIN(text_size(a), text_size(b)));
    return order ? order : (text_size(a) > text_size(b)) - (text_size(a) < text_size(b));
}

static Text *texts_of(Query *query, const Rows *values, bool trimmed)
{
    Text *texts = NEW(query, Text, values->count);
    for (u64 i = 0; i < values->count; i++) {
        const char *bytes = values->bytes + values->values[i].offset;
        u64 size = values->values[i].length;
        while (trimmed && size > 0 && bytes[size - 1] == ' ')
            size--;
        texts[i] = text_make(bytes, size);
    }
    return texts;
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

/* Sorts by the first eight bytes that differ, and compares further only where those tie. */
static u64 *rank_by_bytes(Query *query, const Rows *values, bool trimmed)
{
    u64 count = values->count;
    Text *texts = texts_of(query, values, trimmed);
    u32 skipped = common_prefix(texts, count);
    RadixItem *items = NEW(query, RadixItem, 2 * count);
    for (u64 i = 0; i < count; i++)
        items[i] = (RadixItem){__builtin_bswap64(text_word(texts[i], skipped)), (u32)i};
    radix_sort(query, items, count);

    u64 *ranks = NEW(query, u64, count);
    for (u64 first = 0, end = 0; first < count; first = end) {
        while (end < count && items[end].key == items[first].key)
            end++;
        if (end - first > 1)
            qsort_r(items + first, end - first, sizeof *items, compare_items, texts);
        for (u64 i = first; i < end; i++)
            ranks[items[i].position] = i > first && compare_items(&items[i - 1], &items[i], texts) == 0
                                           ? ranks[items[i - 1].position]
                                           : i;
    }
    return ranks;
}

static u64 *rank_values(Query *query, const Rows *values, const SortKey *key)
{
    if (key->flags & SORT_BYTEWISE)
        return rank_by_bytes(query, values, key->flags & SORT_TRIMMED);
    Rows answers = backend_evaluate(query, key->ranking, values, TYPE_EXACT);
    u64 *ranks = NEW(query, u64, values->count);
    for (u64 i = 0; i < values->count; i++)
        ranks[i] = answers.values[i].low;
    return ranks;
}

u64 *text_ranks(const HostRows *rows, const SortKey *key)
{
    Query *query = rows->run->query;
    const Strings *strings = rows->stored->columns[key->column].form.strings;
    u64 count = rows->stored->count;
    if (!strings || strings->count > IDS_PER_ROW * count) {
        Rows values = host_rows_values(rows, NULL, count, key->column, 1);
        return rank_values(query, &values, key);
    }

    u32 *numbers = NEW(query, u32, strings->count); /* by id: its place among `examples`, from 1 */
    u32 *examples = NEW(query, u32, MIN(strings->count, count)), distinct = 0;
    u64 *ranks = (u64 *)host_rows_read_all(rows, key->column, FIELD_VALUE);
    bool nullable = rows->stored->columns[key->column].fields[FIELD_NULL].max > 0;
    for (u64 row = 0; row < count; row++) {
        if (nullable && host_rows_read(rows, row, key->column, FIELD_NULL)) {
            ranks[row] = 0;
            continue;
        }
        u32 *number = &numbers[ranks[row]];
        if (*number == 0) {
            examples[distinct++] = (u32)row;
            *number = distinct;
        }
        ranks[row] = *number - 1;
    }
    Rows values = host_rows_values(rows, examples, distinct, key->column, 1);
    const u64 *of_examples = rank_values(query, &values, key);
    for (u64 row = 0; row < count && distinct > 0; row++)
        ranks[row] = of_examples[ranks[row]];
    return ranks;
}
