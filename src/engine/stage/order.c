#include "engine/stage/order.h"

#include "engine/ops/sink/rows.h"
#include "engine/ops/sort/sort.h"
#include "engine/ops/window/runs.h"
#include "engine/schedule/schedule.h"
#include "engine/stage/collect.h"
#include "engine/stage/text_ranks.h"
#include "engine/stage/top_n.h"

/* Up to this many rows of a result are sorted sooner on the host than a device could be started. */
#define MOST_ROWS_FOR_HOST 8192
/* A digit's known range is exact for a column, but can be far too wide for a sum. Measuring takes a pass,
 * which a sort of more rows than that repays. */
#define WIDEST_UNMEASURED_DIGIT 32
/* Under a limit, most strings are compared just once, with a bound. */
#define COMPARISONS_PER_RANK 8

typedef struct Sorter {
    Binder *binder;
    const Relation *relation;
    const SortKey *keys;
    u32 key_count;
    u64 wanted;                     /* of the first rows, or NO_LIMIT */
    const i64 **row_ranks;          /* by key: for text whose dictionary will not do */
    const ShortBytes **short_bytes; /* by key: for such text, where it needs no ranks */
    Device *device;                 /* the query's own */
    Device *compiles_for;
} Sorter;

static void rank_text_keys(Sorter *sorter, HostRows *rows)
{
    Query *query = sorter->binder->query;
    const Relation *relation = sorter->relation;
    sorter->row_ranks = NEW(query, const i64 *, sorter->key_count);
    sorter->short_bytes = NEW(query, const ShortBytes *, sorter->key_count);
    bool is_on_host = rows->stored;
    for (u32 i = 0; i < sorter->key_count; i++) {
        const SqlValue *column = &relation->columns[sorter->keys[i].column];
        u64 wanted = i == 0 ? sorter->wanted : NO_LIMIT;
        u64 ranked = MIN(MAX(wanted, relation->positions / COMPARISONS_PER_RANK), relation->positions);
        if (column->type != TYPE_BYTES || ranks_by_dictionary(query, column, &sorter->keys[i], ranked))
            continue;
        if (!is_on_host &&
            (sorter->short_bytes[i] = short_bytes_of(sorter->binder, relation, &sorter->keys[i])))
            continue;
        if (!rows->stored)
            *rows = host_rows_view(query, relation->stored, 0, relation->positions);
        sorter->row_ranks[i] = rank_rows(rows, &sorter->keys[i], wanted);
    }
}

/* Until leave_host, jobs run on the host's threads. They follow no Text, so those may stay on the device. */
static void move_to_host(Sorter *sorter, const HostRows *rows)
{
    Binder *binder = sorter->binder;
    Query *query = binder->query;
    StoredRows *copy = NEW(query, StoredRows, 1);
    *copy = *rows->stored;
    copy->buffer = NEW(query, Buffer, 1);
    *copy->buffer = (Buffer){BUFFER_BYTES, copy->count * copy->stride, .source = rows->memory,
                             .address = (char *)rows->memory, .on_host = rows->memory};
    Relation *on_host = relation_of_stored(binder, copy);
    on_host->width = sorter->relation->width;
    sorter->relation = on_host;
    query->device = query->host;
    query->compiles_for = NULL;
}

static void leave_host(const Sorter *sorter)
{
    sorter->binder->query->device = sorter->device;
    sorter->binder->query->compiles_for = sorter->compiles_for;
}

static Sorter start_sorting(Binder *binder, const Relation *relation, const SortKey *keys, u32 key_count,
                            u64 wanted, bool is_result)
{
    Query *query = binder->query;
    assert(relation_is_stored(relation) && binder->job.task_count == 0);
    if (relation->positions > MAX_SORTED_ROWS)
        query_decline(query, DECLINE_MEMORY, "a sort has over 2^31 rows");
    Sorter sorter = {binder,
                     relation,
                     keys,
                     key_count,
                     wanted,
                     .device = query->device,
                     .compiles_for = query->compiles_for};
    bool on_host = is_result && relation->positions <= MOST_ROWS_FOR_HOST;
    for (u32 i = 0; i < key_count; i++)
        on_host &= !relation->columns[keys[i].column].long_digits;
    HostRows rows = on_host ? host_rows_view(query, relation->stored, 0, relation->positions) : (HostRows){0};
    rank_text_keys(&sorter, &rows);
    if (on_host)
        move_to_host(&sorter, &rows);
    return sorter;
}

static OrderKey *bind_order(const Sorter *sorter)
{
    Binder *binder = sorter->binder;
    Graph *graph = &binder->graph;
    OrderKey *order = NEW(binder->query, OrderKey, sorter->key_count);
    for (u32 i = 0; i < sorter->key_count; i++) {
        if (sorter->short_bytes[i]) {
            order[i] = order_key_of_bytes(binder, sorter->short_bytes[i], sorter->keys[i]);
            continue;
        }
        const SqlValue *column = &sorter->relation->columns[sorter->keys[i].column];
        const i64 *row_ranks = sorter->row_ranks[i];
        Node *rank = row_ranks ? node_table(graph, row_ranks, sorter->relation->positions, node_row(graph))
                     : column->type == TYPE_BYTES ? rank_dictionary(binder, column, &sorter->keys[i])
                                                  : NULL;
        order[i] = order_key_of(binder, column, rank, sorter->keys[i]);
        order[i].by_position = row_ranks;
    }
    return order;
}

static void measure_digits(Binder *binder, const Relation *relation, SortDigit *digits, u32 count)
{
    SqlValue *columns = NEW(binder->query, SqlValue, 2 * count);
    SortDigit **measured = NEW(binder->query, SortDigit *, count);
    i32 *aggregates = NEW(binder->query, i32, 2 * count);
    u32 width = 0;
    for (SortDigit *digit = digits; digit < digits + count; digit++) {
        if (bits_for((u64)digit->max - (u64)digit->min) <= WIDEST_UNMEASURED_DIGIT)
            continue;
        measured[width / 2] = digit;
        for (i32 kind = AGGREGATE_MIN; kind <= AGGREGATE_MAX; kind++, width++) {
            columns[width] = sql_or_null(binder, sql_plain(binder, TYPE_EXACT, digit->value), digit->ignored);
            aggregates[width] = kind;
        }
    }
    if (width == 0)
        return;
    SinkInput input = sink_input_of_relation(binder, relation, binder->yes, columns, width);
    HostRows ends = read_groups(binder, &(GroupsRequest){&input, 0, aggregates, 1});
    for (u32 i = 0; i < width; i += 2) {
        measured[i / 2]->min = (i64)host_rows_read(&ends, 0, i, FIELD_VALUE);
        measured[i / 2]->max =
            (i64)host_rows_read(&ends, 0, i + !host_rows_read(&ends, 0, i, FIELD_NULL), FIELD_VALUE);
    }
}

static Relation *first_rows(Binder *binder, const Relation *relation, u64 most)
{
    StoredRows *rows = NEW(binder->query, StoredRows, 1);
    Relation *first = NEW(binder->query, Relation, 1);
    *rows = *relation->stored;
    *first = *relation;
    first->stored = rows;
    first->positions = first->most_rows = rows->count = MIN(rows->count, most);
    return first;
}

static Relation *sort_rows(const Sorter *sorter, u64 most)
{
    Binder *binder = sorter->binder;
    Relation unsorted = *sorter->relation;
    unsorted.order = bind_order(sorter);
    unsorted.order_count = sorter->key_count;
    u32 digit_count = 0;
    SortDigit *digits = sort_digits(binder, &unsorted, unsorted.order, unsorted.order_count, &digit_count);
    if (unsorted.positions > MOST_ROWS_FOR_HOST)
        measure_digits(binder, &unsorted, digits, digit_count);
    Buffer *positions = sort_describe(binder, unsorted.positions, digits, digit_count);
    if (!positions)
        return first_rows(binder, &unsorted, most);
    Relation *sorted = gather_describe(binder, &unsorted, positions, MIN(unsorted.positions, most));
    job_run(&binder->job);
    return sorted;
}

/* Where the row's run by the leading keys starts. */
static Node *run_start(Binder *binder, const Relation *relation, u32 key_count)
{
    Runs *runs = runs_describe(binder, relation, key_count, binder->job.stage);
    return runs_start(binder, runs, runs_number(binder, runs, node_row(&binder->graph)));
}

static Relation *cut_partitions(Binder *binder, const Relation *sorted, const Stage *stage, u64 limit)
{
    Graph *graph = &binder->graph;
    Node *place = stage->with_ties ? run_start(binder, sorted, stage_sort_key_count(stage)) : node_row(graph);
    place = node_sub(graph, place, run_start(binder, sorted, stage->partition_keys));
    SqlValue position = sql_plain(binder, TYPE_EXACT, node_clamp(graph, node_row(graph), 0, MAX_SORTED_ROWS));
    SinkInput input = sink_input_of_relation(
        binder, sorted, node_less(graph, place, node_constant(graph, limit)), &position, 1);
    const StoredRows *kept = collect_rows_in_order(binder, &input)->stored;
    assert(kept->stride == sizeof(u32) && kept->columns->fields[FIELD_VALUE].place == 0);
    Relation *cut = gather_describe(binder, sorted, kept->buffer, kept->count);
    job_run(&binder->job);
    return cut;
}

static bool is_in_order(const SinkInput *input, const SortKey *keys, u32 key_count)
{
    const Relation *source = input->ordered_source;
    for (u32 i = 0; source && i < MIN(key_count, source->order_count); i++) {
        const SortKey *had = &source->order[i].key;
        const SqlValue *wanted = &input->columns[keys[i].column], *own = &source->columns[had->column];
        if (wanted->value != own->value || wanted->null != own->null || wanted->strings != own->strings ||
            wanted->type != own->type || keys[i].flags != had->flags || keys[i].ranking != had->ranking)
            return false;
    }
    return source && key_count <= source->order_count;
}

/* The keys' digits ride along as further columns. */
static Relation *keep_order(Binder *binder, const SinkInput *input, const SortKey *keys, u32 key_count)
{
    OrderKey *order = memcpy(NEW(binder->query, OrderKey, key_count), input->ordered_source->order,
                             key_count * sizeof *order);
    SinkInput wider = *input;
    wider.columns = memcpy(NEW(binder->query, SqlValue, input->width + key_count * MAX_KEY_DIGITS),
                           input->columns, input->width * sizeof(SqlValue));
    for (u32 i = 0; i < key_count; i++)
        for (u32 k = 0; k < order[i].digit_count; k++)
            wider.columns[wider.width++] = sql_plain(binder, TYPE_EXACT, order[i].digits[k]);
    Relation *rows = collect_rows_in_order(binder, &wider);
    const SqlValue *digit = rows->columns + input->width;
    for (u32 i = 0; i < key_count; i++) {
        order[i].key = keys[i];
        order[i].by_position = false;
        for (u32 k = 0; k < order[i].digit_count; k++)
            order[i].digits[k] = digit++->value;
    }
    rows->width = input->width;
    rows->order = order;
    rows->order_count = key_count;
    return rows;
}

Relation *collect_sorted(Binder *binder, const SinkInput *input, const Stage *stage)
{
    const SortKey *keys = stage_sort_keys(binder->query->program, stage);
    u32 key_count = stage_sort_key_count(stage);
    u64 limit = stage_limit(binder, stage);
    bool cuts_runs = stage->partition_keys > 0 || stage->with_ties;
    if (is_in_order(input, keys, key_count)) {
        Relation *rows = keep_order(binder, input, keys, key_count);
        return cuts_runs && limit < rows->positions ? cut_partitions(binder, rows, stage, limit)
                                                    : first_rows(binder, rows, limit);
    }
    Relation *rows = stage->in_scan_order ? collect_rows_in_order(binder, input)
                     : limit == NO_LIMIT  ? collect_rows(binder, input, stage->estimated_rows)
                                          : collect_top_rows(binder, input, stage);
    Sorter sorter = start_sorting(binder, rows, keys, key_count, stage->partition_keys > 0 ? NO_LIMIT : limit,
                                  binder_rows_kind(binder) == BUFFER_OUTBOUND);
    rows = sort_rows(&sorter, cuts_runs ? NO_LIMIT : limit);
    if (cuts_runs && limit < rows->positions)
        rows = cut_partitions(binder, rows, stage, limit);
    leave_host(&sorter);
    return rows;
}
