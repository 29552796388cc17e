#include "engine/stage/top_n.h"

#include "engine/stage/collect.h"
#include "engine/stage/text_ranks.h"

#define HISTOGRAM_BITS 10
#define SPARE_ROWS 4096   /* sorting this many more costs less than another histogram */
#define RESCANNED_SHARE 8 /* an input that keeps one row in this many is read again rather than stored */

u64 stage_limit(Binder *binder, const Stage *stage)
{
    if (stage->limit == NONE)
        return NO_LIMIT;
    SqlValue count = bind_param(binder, stage->limit, TYPE_EXACT);
    return node_is(count.null, false) && node_is(count.error, false) ? (u64)MAX(count.value->min, 1)
                                                                     : NO_LIMIT;
}

static HostRows aggregate(Binder *binder, SinkInput input, Node *a, Node *b, u32 key_count,
                          const i32 *aggregates)
{
    input.width = 2;
    input.columns = (SqlValue[]){sql_plain(binder, TYPE_EXACT, a), sql_plain(binder, TYPE_EXACT, b)};
    return read_groups(binder, &(GroupsRequest){&input, key_count, aggregates, 1 << HISTOGRAM_BITS});
}

static HostRows measure_ends(Binder *binder, const SinkInput *input, Node *value)
{
    return aggregate(binder, *input, value, value, 0, (const i32[]){AGGREGATE_MIN, AGGREGATE_MAX});
}

/* Drops as many low bits as the largest key needs. A quotient has more than 64, and a sum mostly fewer. */
static Node *leading_bits(Binder *binder, const SinkInput *input, Node *key, Node *null)
{
    Graph *graph = &binder->graph;
    Node *high = node_ranged(graph, OP_HIGH_HALF, key, NULL, NULL, key->min >> 64, key->max >> 64);
    HostRows ends = measure_ends(binder, input, node_select(graph, null, binder->no, high));
    u64 most = (u64)MAX(~host_rows_read(&ends, 0, 0, FIELD_VALUE), host_rows_read(&ends, 0, 1, FIELD_VALUE));
    Node *shift = node_parameter(graph, bits_for(most) + 2, ++graph->origins);
    Node *shifted = node_ranged(graph, OP_WIDE_SHIFT_RIGHT, key, shift, NULL, key->min, key->max);
    return node_ranged(graph, OP_LOW_HALF, shifted, NULL, NULL, I64_MIN / 2, I64_MAX / 2);
}

/* A number that never falls along the wanted order, or NULL if there is none worth having. */
static Node *sort_code(Binder *binder, const SinkInput *input, const SortKey *key)
{
    Graph *graph = &binder->graph;
    SqlValue column = input->columns[key->column];
    Node *code = NULL;
    if (column.long_digits)
        return NULL;
    if (column.type != TYPE_BYTES) {
        code = sql_key(binder, &column);
        code = code->wide ? leading_bits(binder, input, code, column.null)
                          : node_clamp(graph, code, -I64_MAX, I64_MAX);
    } else if (ranks_by_dictionary(binder->query, &column, key, input->scanned_rows / 2)) {
        code = rank_dictionary(binder, &column, key);
    }
    if (!code)
        return NULL;
    if (key->flags & SORT_DESCENDING)
        code = node_sub(graph, binder->no, code);
    i128 for_null = key->flags & SORT_NULLS_FIRST ? code->min - 1 : MIN(code->max + 1, I64_MAX);
    return node_select(graph, column.null, node_constant(graph, for_null), code);
}

/* The codes still in question, and how many rows sort before them. */
typedef struct CodeSearch {
    i64 low;
    i64 high;
    u64 rows_before;
    u64 rows_through;
} CodeSearch;

static void narrow(Binder *binder, const SinkInput *input, Node *code, u64 limit, CodeSearch *search)
{
    Graph *graph = &binder->graph;
    u32 bits = bits_for((u64)search->high - (u64)search->low);
    u32 shift = bits > HISTOGRAM_BITS ? bits - HISTOGRAM_BITS : 0;
    i64 first = search->low >> shift;
    Node *shifted = node_op(graph, OP_SHIFT_RIGHT, code, node_parameter(graph, shift, 1), NULL);
    Node *bucket =
        node_ranged(graph, OP_SUB, shifted, node_parameter(graph, first, 2), NULL, 0, 1 << HISTOGRAM_BITS);
    Node *in_question = node_not(graph, node_outside(graph, code, search->low, search->high));
    HostRows counted = aggregate(binder, sink_input_where(input, in_question), bucket, binder->yes, 1,
                                 (const i32[]){AGGREGATE_COUNT});
    u64 counts[(1 << HISTOGRAM_BITS) + 1] = {0};
    for (u64 i = 0; i < counted.count; i++)
        counts[host_rows_read(&counted, i, 0, FIELD_VALUE)] = host_rows_read(&counted, i, 1, FIELD_VALUE);

    i64 at = 0;
    for (; at < 1 << HISTOGRAM_BITS && search->rows_before + counts[at] < limit; at++)
        search->rows_before += counts[at];
    search->rows_through = search->rows_before + counts[at];
    i128 start = ((i128)first + at) * ((i128)1 << shift);
    search->high = (i64)MIN(search->high, start + low_bits(shift));
    search->low = (i64)MIN(MAX(search->low, start), search->high);
}

/* Stores the rows that may be among the first `limit`; NULL if it cannot tell them from the others. */
static Relation *collect_leading(Binder *binder, const SinkInput *input, const SortKey *key, u64 limit)
{
    Graph *graph = &binder->graph;
    Node *code = sort_code(binder, input, key);
    if (!code)
        return NULL;
    CodeSearch search = {(i64)code->min, (i64)code->max, 0, NO_LIMIT};
    /* What is known of a column's range is exact, but not what is known of a sum's. */
    if (!input->pipelines->pass.table) {
        HostRows ends = measure_ends(binder, input, code);
        search = (CodeSearch){(i64)host_rows_read(&ends, 0, 0, FIELD_VALUE),
                              (i64)host_rows_read(&ends, 0, 1, FIELD_VALUE), 0, NO_LIMIT};
    }
    while (search.low < search.high && search.rows_through > 2 * limit + SPARE_ROWS)
        narrow(binder, input, code, limit, &search);

    SinkInput leading =
        sink_input_where(input, node_not(graph, node_less(graph, node_constant(graph, search.high), code)));
    leading.expected_rows = MIN(input->expected_rows, (double)search.rows_through);
    return collect_rows(binder, &leading, 0);
}

/* A wide key takes long to compute from a table's columns, and two passes more to measure. */
static bool is_cheap_to_rescan(const SinkInput *input, const Stage *stage, const SqlValue *key)
{
    if (input->pipelines->pass.table && key->type == TYPE_EXACT && key->value->wide)
        return false;
    for (const SinkPipeline *pipeline = input->pipelines; pipeline < input->pipelines + input->pipeline_count;
         pipeline++)
        for (u32 i = 0; i < pipeline->pass.action_count; i++)
            if (pipeline->pass.actions[i].kind != ACTION_FILTER &&
                pipeline->pass.actions[i].kind != ACTION_CHECK)
                return false;
    return MIN(input->expected_rows, stage->estimated_rows) * RESCANNED_SHARE >= (double)input->scanned_rows;
}

Relation *collect_top_rows(Binder *binder, const SinkInput *input, const Stage *stage)
{
    const SortKey *key = stage_sort_keys(binder->query->program, stage);
    u64 limit = stage->partition_keys > 0 ? NO_LIMIT : stage_limit(binder, stage);
    double worthwhile = 2 * (double)limit + 2 * SPARE_ROWS;
    Relation *top = NULL;
    if (input->expected_rows > worthwhile && is_cheap_to_rescan(input, stage, &input->columns[key->column]) &&
        (top = collect_leading(binder, input, key, limit)))
        return top;

    Relation *rows = collect_rows(binder, input, stage->estimated_rows);
    if ((double)rows->most_rows > worthwhile) {
        SinkInput stored = sink_input_of_relation(binder, rows, binder->yes, rows->columns, rows->width);
        top = collect_leading(binder, &stored, key, limit);
    }
    return top ? top : rows;
}
