#include "engine/cache/column_view.h"

#include "common/rules/decimal.h"
#include "engine/cache/claim.h"
#include "engine/cache/column_chunks.h"
#include "engine/cache/column_layout.h"
#include "engine/cache/distinct_sketch.h"
#include "engine/cache/read_chunks.h"
#include "engine/runtime/ask.h"
#include "engine/runtime/clock.h"
#include "engine/runtime/workers.h"

/* Text is given ids if its rows repeat, or if there is so little that it hardly matters. */
#define ALWAYS_CODED_ENTRIES 65536
#define DICTIONARY_BYTES_PER_STRING 64 /* besides its own */
/* Or if it is small, and in a dimension: a table whose rows a far larger one is likely to repeat by a join.
 */
#define DIMENSION_DICTIONARY_BYTES (64 << 20)
#define ROWS_PER_DIMENSION_ROW 16
#define SURVEY_BATCH_BYTES (256 << 20)

/* One reading of a column's chunks, a batch at a time. They stay in the cache only if all are likely
 * to fit. */
typedef struct Survey {
    ColumnRef ref;
    ChunkForm form;
    ChunkFacts *facts;
    DistinctSketch *sketch; /* these three are optional */
    SymbolSample *sample;
    DigitCounts *digits;
    CacheEntry *const *batch;
    u64 rows;
    u64 bytes; /* held for those rows */
} Survey;

static bool count_chunk(void *context, u32 thread, u64 task)
{
    const Survey *survey = context;
    const Chunk *chunk = entry_chunk(survey->batch[task]);
    if (survey->digits)
        digit_counts_add(survey->digits, chunk);
    else if (chunk_summary(chunk)->kind == CHUNK_BYTES)
        sketch_add_chunk(survey->sketch, chunk);
    return true;
}

static void survey_batch(Query *query, Survey *survey, u64 first, u64 count)
{
    const TableView *table = survey->ref.table;
    CacheEntry *batch = query_new_entry(query, (Id128){0}, &host_pool, sizeof *batch, count);
    QueryMark mark = query_mark(query);
    read_chunks_fetch(query, survey->ref, survey->form, first, count, batch->parts);
    query_rewind(query, mark);
    survey->batch = batch->parts;
    if (survey->sketch || survey->digits)
        workers_run(&(Work){count, query->budget.threads, count_chunk, survey});

    for (u64 i = 0; i < count; i++) {
        survey->facts[first + i] = chunk_facts(entry_chunk(batch->parts[i]));
        survey->rows += table->segments[first + i].listing.rows;
        survey->bytes += batch->parts[i]->block.size;
        if (survey->sample)
            symbol_sample_fill(survey->sample, entry_chunk(batch->parts[i]),
                               (double)survey->rows / (double)table->rows);
    }
    if (columns_fit(query, (u64)((double)survey->bytes / (double)survey->rows * (double)table->rows)) ||
        survey->rows < SEGMENT_MAX_ROWS / 8) {
        chunks_publish(batch->parts, count, column_label(query, survey->ref), CACHE_CHUNK);
        if (!survey->sketch)
            return;
    }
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

static bool holds_strings(const ColumnView *column, const ChunkFacts *facts, bool wanted)
{
    for (u64 i = 0; i < column->segment_count; i++)
        if (!chunk_is_all_null(&facts[i]) && (facts[i].summary.kind == CHUNK_BYTES) == wanted)
            return true;
    return false;
}

static bool is_in_dimension(Query *query, ColumnRef ref)
{
    u64 rows = ref.table->rows;
    if (rows <= ALWAYS_CODED_ENTRIES || rows > DIMENSION_DICTIONARY_BYTES / DICTIONARY_BYTES_PER_STRING)
        return false;
    for (i32 i = 0; i < query->program->source_count; i++)
        if (query->program->sources[i].kind == SOURCE_TABLE &&
            table_view_open(query, i)->rows >= rows * ROWS_PER_DIMENSION_ROW)
            return true;
    return false;
}

static bool worth_ids(const ColumnView *column, const Survey *survey, bool in_dimension)
{
    u64 entries = 0;
    for (u64 i = 0; i < column->segment_count; i++)
        entries += survey->facts[i].summary.entries;
    if (entries <= ALWAYS_CODED_ENTRIES)
        return true;
    double distinct = MIN(sketch_count(survey->sketch), (double)entries);
    double bytes = distinct * (DICTIONARY_BYTES_PER_STRING + (double)column->host_bytes / (double)entries);
    if (in_dimension && bytes <= (double)MIN(DIMENSION_DICTIONARY_BYTES, host_pool.budget / 32))
        return true;
    return distinct <= (double)survey->ref.table->rows / 2 && bytes <= (double)host_pool.budget / 3;
}

/* A column that cannot stay in the cache even so would be coded anew for every scan. */
static const Symbols *choose_symbols(Query *query, const ColumnView *column, Id128 key, const Survey *survey)
{
    double share = 1;
    const Symbols *symbols = symbols_train(query, key, survey->sample, &share);
    if (!symbols || (double)column->host_bytes * share > (double)host_pool.budget / 2)
        return NULL;
    chunks_publish(&(CacheEntry *){(CacheEntry *)&symbols->entry}, 1, column_label(query, survey->ref),
                   CACHE_SYMBOLS);
    return symbols;
}

/* As the column has lately been read, or else as suits all its chunks. With no form, `facts` are set. */
static ChunkForm choose_text_form(Query *query, ColumnView *column, ColumnRef ref, ChunkFacts *facts)
{
    Id128 name = {column_label(query, ref), query->request->tables[ref.source].column_keys[ref.index]};
    Id128 symbols_key = cache_key(CACHE_SYMBOLS, name, 0);
    ChunkForm ids = {dictionary_open(query, cache_key(CACHE_DICTIONARY, name, 0), column_label(query, ref))};
    ChunkForm codes = {.symbols = query_find_entry(query, symbols_key)};
    if (form_is_mostly_cached(query, ref, ids))
        return ids;
    bool in_dimension = is_in_dimension(query, ref);
    if (!in_dimension && codes.symbols && form_is_mostly_cached(query, ref, codes))
        return codes;
    Survey survey = {ref, .facts = facts, .sketch = NEW(query, DistinctSketch, 1),
                     .sample = NEW(query, SymbolSample, 1)};
    column->host_bytes = survey_column(query, survey);
    if (worth_ids(column, &survey, in_dimension))
        return ids;
    return codes.symbols ? codes
                         : (ChunkForm){.symbols = choose_symbols(query, column, symbols_key, &survey)};
}

static void survey_text(Query *query, ColumnView *column, ColumnRef ref, ChunkFacts *facts)
{
    if (column->segment_count == 0)
        return;
    ChunkForm form = choose_text_form(query, column, ref, facts);
    if (form.dictionary || form.symbols)
        column->host_bytes = survey_column(query, (Survey){ref, form, facts});
    column->reads_bytes = !form.dictionary;
    if (column->reads_bytes && holds_strings(column, facts, false))
        query_malformed(query, "a column of the wrong type");
    column->symbols = form.symbols;
    column->strings = form.dictionary ? dictionary_strings(query, form.dictionary) : NULL;
    if (form.dictionary || form.symbols)
        cache_hold(column->entry.parts[0] =
                       (CacheEntry *)(form.symbols ? &form.symbols->entry : &column->strings->entry));
}

static bool fits_codes(const ColumnView *column, const ChunkFacts *facts)
{
    u8 scale = 0;
    for (u64 i = 0; i < column->segment_count; i++)
        scale = MAX(scale, facts[i].summary.scale);
    for (const ChunkFacts *own = facts; own < facts + column->segment_count; own++) {
        i128 factor = power_of_ten(scale - own->summary.scale);
        if (!chunk_is_all_null(own) && (saturating_multiply(own->summary.min, factor) < I64_MIN ||
                                        saturating_multiply(own->summary.max, factor) > I64_MAX))
            return false;
    }
    return !holds_strings(column, facts, true);
}

static void survey_numbers(Query *query, ColumnView *column, ColumnRef ref, ChunkFacts *facts, ValueType type)
{
    if (ref.piece == PIECE_LOW) {
        column->host_bytes = survey_column(query, (Survey){ref, .facts = facts});
        if (fits_codes(column, facts))
            return;
        if (type != TYPE_EXACT)
            query_malformed(query, "a column of the wrong type");
        DigitCounts *digits = NEW(query, DigitCounts, 1);
        survey_column(query, (Survey){ref, .facts = facts, .digits = digits});
        column->shape = digit_counts_shape(digits);
    } else {
        column->shape = column_view_open(query, (ColumnRef){ref.table, ref.source, ref.index})->shape;
    }
    column->is_wide = true;
    column->reads_bytes = ref.piece == PIECE_LONG;
    column->host_bytes = survey_column(query, (Survey){ref, {NULL, true, column->shape}, facts});
}

static void summarise(ColumnView *column, const ChunkFacts *facts, CodeRange *ranges)
{
    for (u64 i = 0; i < column->segment_count; i++)
        column->scale = MAX(column->scale, facts[i].summary.scale);

    column->ranges = ranges;
    column->range = (CodeRange){I64_MAX, I64_MIN};
    for (u64 i = 0; i < column->segment_count; i++) {
        const ChunkSummary *summary = &facts[i].summary;
        column->placed_bytes = column->bytes += facts[i].size;
        column->top_bytes += facts[i].top_size;
        column->nullable |= summary->nulls > 0;
        ranges[i] = (CodeRange){I64_MAX, I64_MIN};
        if (chunk_is_all_null(&facts[i]))
            continue;
        i128 factor = power_of_ten(column->scale - summary->scale);
        i128 min = saturating_multiply(summary->min, factor), max = saturating_multiply(summary->max, factor);
        ranges[i] = (CodeRange){(i64)min, (i64)max};
        column->range = (CodeRange){MIN(column->range.min, (i64)min), MAX(column->range.max, (i64)max)};
        column->display_varies |= factor > 1 || facts[i].display_varies;
    }
}

static Id128 column_key(Query *query, ColumnRef ref, ValueType type)
{
    const TableRequest *request = &query->request->tables[ref.source];
    u64 width = query->program->sources[ref.source].types.count;
    Id128 key = cache_key(CACHE_COLUMN, ref.table->entry.key, type * PIECE_COUNT + ref.piece);
    if (type == TYPE_BYTES && is_in_dimension(query, ref))
        key = cache_key(CACHE_COLUMN, key, 0);
    for (u64 part = 0; part < request->part_count; part++)
        key = cache_key(CACHE_COLUMN, key, request->column_keys[part * width + ref.index]);
    return key;
}

const ColumnView *column_view_open(Query *query, ColumnRef ref)
{
    ValueType type = query->program->lists[query->program->sources[ref.source].types.first + ref.index];
    Id128 key = column_key(query, ref, type);
    EntryClaim *claim;
    ColumnView *column = entry_find_or_claim(query, key, &claim);
    if (column)
        return column;

    column = query_new_entry(query, key, &host_pool, sizeof *column, 1);
    column->segment_count = ref.table->segment_count;
    QueryMark mark = query_mark(query);
    ChunkFacts *facts = NEW(query, ChunkFacts, column->segment_count);
    if (type == TYPE_BYTES)
        survey_text(query, column, ref, facts);
    else
        survey_numbers(query, column, ref, facts, type);
    CodeRange *ranges =
        query_fill_entry(query, &column->entry, column->segment_count * (sizeof(CodeRange) + sizeof(u32)));
    summarise(column, facts, ranges);
    u64 gpu_budget = query->request->header.gpu_memory;
    column_choose_layout(column, facts, ref.table->rows,
                         gpu_budget ? MIN(gpu_budget, host_pool.budget) : host_pool.budget,
                         (u32 *)(ranges + column->segment_count));
    chunks_publish(&(CacheEntry *){&column->entry}, 1, column_label(query, ref), CACHE_COLUMN);

    /* The column takes over the survey's chunks before anything can push them out. */
    const ColumnChunks *chunks = column_hold(query, ref, column, false);
    if (chunks)
        cache_hold((CacheEntry *)&chunks->entry);
    query_rewind(query, mark);
    if (chunks)
        query_own(query, cache_release, (void *)chunks);
    query_drop(query, claim);
    return column;
}
