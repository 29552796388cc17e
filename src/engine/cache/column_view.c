#include "engine/cache/column_view.h"

#include "engine/runtime/clock.h"
#include "engine/cache/column_chunks.h"
#include "engine/cache/column_layout.h"
#include "engine/cache/id_chunks.h"
#include "common/rules/decimal.h"

/* Text is given ids if its rows repeat, or if there is so little that it hardly matters. */
#define ALWAYS_CODED_ENTRIES 65536
#define SURVEY_BATCH_BYTES (256 << 20)

/* One reading of a column's chunks, a batch at a time. They stay in the cache only if all are likely to fit.
 */
typedef struct Survey {
    ColumnRef ref;
    Dictionary *dictionary; /* to look at ids in place of the stored chunks */
    ChunkFacts *facts;
    u64 rows;
    u64 bytes; /* held for those rows */
} Survey;

static void survey_batch(Query *query, Survey *survey, u64 first, u64 count)
{
    const TableView *table = survey->ref.table;
    CacheEntry *batch = query_new_entry(query, (Id128){0}, &host_pool, sizeof *batch, 2 * count);
    CacheEntry **stored = batch->parts, **ids = stored + count;
    QueryMark mark = query_mark(query);
    chunks_fetch(query, survey->ref.source, survey->ref.index, table->segments + first, count, stored);
    double start = clock_ms();
    if (survey->dictionary)
        id_chunks_make(query, survey->dictionary, stored, count, ids);
    query->report.load_ms += clock_ms() - start;
    query_rewind(query, mark);

    for (u64 i = 0; i < count; i++) {
        survey->facts[first + i] = chunk_facts(entry_chunk(ids[i] ? ids[i] : stored[i]));
        survey->rows += table->segments[first + i].listing.rows;
        survey->bytes += stored[i]->block.size + (ids[i] && ids[i] != stored[i] ? ids[i]->block.size : 0);
    }
    if (columns_fit(query, (u64)((double)survey->bytes / (double)survey->rows * (double)table->rows)) ||
        survey->rows < SEGMENT_MAX_ROWS / 8)
        chunks_publish(batch->parts, 2 * count, column_label(query, survey->ref), CACHE_CHUNK);
    else
        query_drop(query, batch);
}

/* Returns the bytes that holding the column takes. */
static u64 survey_column(Query *query, Survey survey)
{
    const TableView *table = survey.ref.table;
    double batch_bytes = (double)MIN(SURVEY_BATCH_BYTES, host_pool.budget / 16);
    for (u64 first = 0, end = 0; first < table->segment_count; first = end) {
        double rows = first ? batch_bytes * (double)survey.rows / (double)survey.bytes : SEGMENT_MAX_ROWS;
        do
            rows -= table->segments[end++].listing.rows;
        while (end < table->segment_count && rows >= table->segments[end].listing.rows);
        survey_batch(query, &survey, first, end - first);
    }
    return survey.bytes;
}

static void check_kinds(Query *query, const ColumnView *column, const ChunkFacts *facts, ValueType type)
{
    for (u64 i = 0; i < column->segment_count; i++)
        if (!chunk_is_all_null(&facts[i]) && (facts[i].summary.kind == CHUNK_BYTES) != (type == TYPE_BYTES))
            query_decline(query, DECLINE_INEXACT,
                          "a numeric column holds NaN, an infinity or a value of over 18 digits");
}

static bool worth_ids(const ColumnView *column, const ChunkFacts *facts, u64 rows)
{
    u64 entries = 0;
    for (u64 i = 0; i < column->segment_count; i++)
        entries += facts[i].summary.entries;
    return entries <= ALWAYS_CODED_ENTRIES || entries <= rows / 2;
}

static void code_text(Query *query, ColumnView *column, ColumnRef ref, ChunkFacts *facts)
{
    Id128 name = {column_label(query, ref), query->request->tables[ref.source].column_keys[ref.index]};
    Dictionary *dictionary = dictionary_open(query, cache_key(CACHE_DICTIONARY, name, 0));
    column->host_bytes = survey_column(query, (Survey){ref, dictionary, facts});
    Strings *strings = dictionary_strings(query, dictionary);
    cache_hold(column->entry.parts[0] = &strings->entry);
    column->strings = strings;
}

static void summarise(Query *query, ColumnView *column, const ChunkFacts *facts)
{
    for (u64 i = 0; i < column->segment_count; i++)
        column->scale = MAX(column->scale, facts[i].summary.scale);

    CodeRange *ranges = query_fill_entry(query, &column->entry, column->segment_count * sizeof *ranges);
    column->ranges = ranges;
    column->range = (CodeRange){I64_MAX, I64_MIN};
    for (u64 i = 0; i < column->segment_count; i++) {
        const ChunkSummary *summary = &facts[i].summary;
        column->bytes += facts[i].size;
        column->top_bytes += facts[i].top_size;
        column->nullable |= summary->nulls > 0;
        ranges[i] = (CodeRange){I64_MAX, I64_MIN};
        if (chunk_is_all_null(&facts[i]))
            continue;
        i128 factor = power_of_ten(column->scale - summary->scale);
        i128 min = saturating_multiply(summary->min, factor), max = saturating_multiply(summary->max, factor);
        if (min < I64_MIN || max > I64_MAX)
            query_decline(query, DECLINE_INEXACT, "a numeric column spans over 18 digits");
        ranges[i] = (CodeRange){(i64)min, (i64)max};
        column->range = (CodeRange){MIN(column->range.min, (i64)min), MAX(column->range.max, (i64)max)};
        column->display_varies |= factor > 1 || facts[i].display_varies;
    }
}

static Id128 column_key(Query *query, ColumnRef ref, ValueType type)
{
    const TableRequest *request = &query->request->tables[ref.source];
    u64 width = query->program->sources[ref.source].types.count;
    Id128 key = cache_key(CACHE_COLUMN, ref.table->entry.key, type);
    for (u64 part = 0; part < request->part_count; part++)
        key = cache_key(CACHE_COLUMN, key, request->column_keys[part * width + ref.index]);
    return key;
}

const ColumnView *column_view_open(Query *query, ColumnRef ref)
{
    ValueType type = query->program->lists[query->program->sources[ref.source].types.first + ref.index];
    Id128 key = column_key(query, ref, type);
    ColumnView *column = query_find_entry(query, key);
    if (column)
        return column;

    column = query_new_entry(query, key, &host_pool, sizeof *column, 1);
    column->segment_count = ref.table->segment_count;
    QueryMark mark = query_mark(query);
    ChunkFacts *facts = NEW(query, ChunkFacts, column->segment_count);
    column->host_bytes = survey_column(query, (Survey){ref, NULL, facts});
    check_kinds(query, column, facts, type);
    column->reads_bytes = type == TYPE_BYTES && !worth_ids(column, facts, ref.table->rows);
    if (type == TYPE_BYTES && !column->reads_bytes && column->segment_count)
        code_text(query, column, ref, facts);
    summarise(query, column, facts);
    column_choose_layout(column, facts, ref.table->rows);
    chunks_publish(&(CacheEntry *){&column->entry}, 1, column_label(query, ref), CACHE_COLUMN);

    /* The column takes over the survey's chunks before anything can push them out. */
    const ColumnChunks *chunks = column_hold(query, ref, column, false);
    if (chunks)
        cache_hold((CacheEntry *)&chunks->entry);
    query_rewind(query, mark);
    if (chunks)
        query_own(query, cache_release, (void *)chunks);
    return column;
}
