/* ORDER BY with LIMIT: histograms of the first key find a value past which no row needs to be kept. */
#include "engine/bind/expr.h"
#include "engine/bind/lookup.h"
#include "engine/stage/stage.h"
#include "common/plane/plane.h"

#define HISTOGRAM_BITS 10
#define SPARE_ROWS 4096 /* sorting this many more costs less than another histogram */
#define NO_LIMIT (~0ULL)
#define RESCANNED_SHARE 8 /* an input that keeps one row in this many is read again rather than stored */

u64 stage_limit(Run *run, const Stage *stage)
{
    if (stage->limit == NONE)
        return NO_LIMIT;
    Bound count = bind_param(&run->binder, stage->limit, TYPE_EXACT);
    return node_is(count.null, false) && node_is(count.error, false) ? (u64)MAX(count.value->min, 1)
                                                                     : NO_LIMIT;
}

/* A number that never falls along the wanted order, or NULL if there is none worth having. */
static Node *sort_code(Run *run, const Inflow *inflow, const SortKey *key)
{
    Binder *binder = &run->binder;
    Graph *graph = &binder->graph;
    Bound column = inflow->inputs[key->column];
    Node *code = NULL;
    if (column.type != TYPE_BYTES) {
        code = node_clamp(graph, bound_key(binder, &column), -I64_MAX, I64_MAX);
    } else if (column.strings && column.strings->count <= inflow->scanned_rows / 4) {
        column.collation = &(ProgramExpr){.value = key->ranking};
        code = bind_rank(binder, &column);
    }
    if (!node_is(binder_take_raised(binder), false) || !code)
        return NULL;
    if (key->flags & SORT_DESCENDING)
        code = node_sub(graph, binder->no, code);
    i128 for_null = key->flags & SORT_NULLS_FIRST ? code->min - 1 : MIN(code->max + 1, I64_MAX);
    return node_select(graph, column.null, node_constant(graph, for_null), code);
}

/* The same inflow without the rows that fail `condition`, a function of its inputs. */
static Inflow inflow_where(Query *query, const Inflow *inflow, Node *condition)
{
    Inflow narrowed = *inflow;
    narrowed.feeders = NEW(query, Feeder, inflow->feeder_count);
    for (u32 i = 0; i < inflow->feeder_count; i++) {
        Feeder *feeder = memcpy(&narrowed.feeders[i], &inflow->feeders[i], sizeof *feeder);
        feeder->pass = pass_copy(&feeder->pass);
        if (!feeder->marks_only)
            pass_filter(&feeder->pass, feeder_node(inflow, feeder, condition));
    }
    return narrowed;
}

static Rows aggregate(Run *run, Inflow inflow, Node *a, Node *b, u32 key_count, const i32 *aggregates)
{
    inflow.width = 2;
    inflow.inputs = NEW(run->query, Bound, 2);
    inflow.inputs[0] = bound_plain(&run->binder, TYPE_EXACT, a);
    inflow.inputs[1] = bound_plain(&run->binder, TYPE_EXACT, b);
    return relation_export(run, groups_collect(run, &inflow, key_count, aggregates, 1 << HISTOGRAM_BITS));
}

/* The codes still in question, and how many rows sort before them. */
typedef struct Search {
    i64 low;
    i64 high;
    u64 rows_before;
    u64 rows_through;
} Search;

static void narrow(Run *run, const Inflow *inflow, Node *code, u64 limit, Search *search)
{
    Graph *graph = &run->binder.graph;
    u32 bits = bits_for((u64)search->high - (u64)search->low);
    u32 shift = bits > HISTOGRAM_BITS ? bits - HISTOGRAM_BITS : 0;
    i64 first = search->low >> shift;
    Node *shifted = node_op(graph, OP_SHIFT_RIGHT, code, node_parameter(graph, shift, 1), NULL);
    Node *bucket =
        node_ranged(graph, OP_SUB, shifted, node_parameter(graph, first, 2), NULL, 0, 1 << HISTOGRAM_BITS);
    Node *in_question = node_not(graph, node_outside(graph, code, search->low, search->high));
    Rows counted = aggregate(run, inflow_where(run->query, inflow, in_question), bucket, run->binder.yes, 1,
                             (const i32[]){AGGREGATE_COUNT});
    u64 counts[(1 << HISTOGRAM_BITS) + 1] = {0};
    for (u64 i = 0; i < counted.count; i++)
        counts[rows_value(&counted, i, 0)->low] = rows_value(&counted, i, 1)->low;

    i64 at = 0;
    for (; at < 1 << HISTOGRAM_BITS && search->rows_before + counts[at] < limit; at++)
        search->rows_before += counts[at];
    search->rows_through = search->rows_before + counts[at];
    i128 start = ((i128)first + at) * ((i128)1 << shift);
    search->high = (i64)MIN(search->high, start + low_bits(shift));
    search->low = (i64)MIN(MAX(search->low, start), search->high);
}

/* Stores the rows that may be among the first `limit`; NULL if it cannot tell them from the others. */
static Relation *collect_leading(Run *run, const Inflow *inflow, const SortKey *key, u64 limit)
{
    Graph *graph = &run->binder.graph;
    Node *code = sort_code(run, inflow, key);
    if (!code)
        return NULL;
    Search search = {(i64)code->min, (i64)code->max, 0, NO_LIMIT};
    /* What is known of a column's range is exact, but not what is known of a sum's. */
    if (!inflow->feeders->pass.table) {
        Rows ends = aggregate(run, *inflow, code, code, 0, (const i32[]){AGGREGATE_MIN, AGGREGATE_MAX});
        search = (Search){(i64)ends.values[0].low, (i64)ends.values[1].low, 0, NO_LIMIT};
    }
    while (search.low < search.high && search.rows_through > 2 * limit + SPARE_ROWS)
        narrow(run, inflow, code, limit, &search);

    Inflow leading = inflow_where(run->query, inflow,
                                  node_not(graph, node_less(graph, node_constant(graph, search.high), code)));
    leading.expected_rows = MIN(inflow->expected_rows, (double)search.rows_through);
    return rows_collect(run, &leading, 0);
}

static bool is_cheap_to_rescan(const Inflow *inflow, const Stage *stage)
{
    for (const Feeder *feeder = inflow->feeders; feeder < inflow->feeders + inflow->feeder_count; feeder++)
        for (u32 i = 0; i < feeder->pass.action_count; i++)
            if (feeder->pass.actions[i].kind != ACTION_FILTER && feeder->pass.actions[i].kind != ACTION_CHECK)
                return false;
    return MIN(inflow->expected_rows, stage->estimated_rows) * RESCANNED_SHARE >=
           (double)inflow->scanned_rows;
}

Relation *top_rows(Run *run, const Inflow *inflow, const Stage *stage)
{
    const SortKey *key = stage_sort_keys(run->query->program, stage);
    u64 limit = stage->partition_keys > 0 ? NO_LIMIT : stage_limit(run, stage);
    double worthwhile = 2 * (double)limit + 2 * SPARE_ROWS;
    Relation *top = NULL;
    if (inflow->expected_rows > worthwhile && is_cheap_to_rescan(inflow, stage) &&
        (top = collect_leading(run, inflow, key, limit)))
        return top;

    Relation *rows = rows_collect(run, inflow, stage->estimated_rows);
    if ((double)rows->most_rows > worthwhile) {
        Inflow stored = inflow_of_relation(run, rows, run->binder.yes, rows->columns, rows->width);
        top = collect_leading(run, &stored, key, limit);
    }
    return top ? top : rows;
}
