#include "engine/stage/wide_extremes.h"

#include <stdlib.h>

#include "engine/ir/long_nodes.h"
#include "engine/runtime/radix.h"
#include "engine/stage/collect.h"

typedef struct SortedKeys {
    Node *keys; /* the address of the sorted sql_keys */
    u64 count;
} SortedKeys;

/* Most values whose range is wide turn out to fit, so only a careful run pays for the order. */
static bool needs_places(Binder *binder, const SqlValue *column, i32 aggregate)
{
    i128 radix = node_is_constant(column->display) ? 1 : column->display->max + 1;
    if ((aggregate != AGGREGATE_MIN && aggregate != AGGREGATE_MAX) || column->type != TYPE_EXACT ||
        (!sql_may_be_special(column) && column->value->min > I64_MIN / radix &&
         column->value->max < I64_MAX / radix))
        return false;
    binder->query->has_slower_way |= !binder->query->request->is_careful;
    return binder->query->request->is_careful || column->long_digits;
}

static HostRows read_distinct(Binder *binder, const SinkInput *input, const SqlValue *column)
{
    SinkInput alone = sink_input_where(input, node_not(&binder->graph, column->null));
    alone.columns = (SqlValue[]){
        sql_plain(binder, column->long_digits ? TYPE_BYTES : TYPE_EXACT, sql_key(binder, column))};
    alone.width = 1;
    return read_groups(binder, &(GroupsRequest){&alone, 1, NULL, alone.expected_rows / 16});
}

static SortedKeys sort_values(Binder *binder, HostRows rows)
{
    Query *query = binder->query;
    u64 count = rows.count, *words = NEW(query, u64, 2 * count);
    for (u64 i = 0; i < count; i++) {
        i128 key = host_rows_read(&rows, i, 0, FIELD_VALUE);
        words[i] = (u64)(key >> 64) ^ (u64)I64_MIN;
        words[count + i] = (u64)key;
    }
    u32 *positions = NEW(query, u32, count);
    if (count > 1)
        radix_sort(query, &(SortInput){count, 2, (u32[]){64, 64}, words}, NEW(query, RadixItem, 2 * count),
                   positions);
    i128 *keys = NEW(query, i128, count + 1);
    for (u64 i = 0; i < count; i++)
        keys[i] = host_rows_read(&rows, positions[i], 0, FIELD_VALUE);
    return (SortedKeys){node_placed(&binder->graph, BUFFER_BYTES, keys, (count + 1) * sizeof *keys),
                        MAX(count, 1)};
}

static int compare_longs(const void *a, const void *b)
{
    return (int)long_order(*(const Text *)a, *(const Text *)b);
}

static SortedKeys sort_longs(Binder *binder, HostRows rows, u64 size)
{
    Text *longs = host_rows_fetch_texts(&rows, 0);
    qsort(longs, rows.count, sizeof *longs, compare_longs);
    u64 bytes = (rows.count + 1) * size + TEXT_PADDING;
    char *keys = NEW(binder->query, char, bytes);
    for (u64 i = 0; i < rows.count; i++)
        memcpy(keys + i * size, text_bytes(longs[i]), text_size(longs[i]));
    return (SortedKeys){node_placed(&binder->graph, BUFFER_BYTES, keys, bytes), MAX(rows.count, 1)};
}

static u64 key_size(const SqlValue *column)
{
    return column->long_digits ? long_words_for(column->long_digits) * sizeof(u64) : sizeof(i128);
}

/* Equal values share a place, so the digits shown ride along below it. */
static SqlValue to_place(Binder *binder, const SortedKeys *places, const SqlValue *column)
{
    Graph *graph = &binder->graph;
    Node *place = node_ranged(graph, column->long_digits ? OP_LONG_SORTED_POSITION : OP_WIDE_SORTED_POSITION,
                              places->keys, node_constant(graph, places->count), sql_key(binder, column), 0,
                              places->count - 1);
    Node *both = node_add(graph, node_mul(graph, place, node_literal(graph, SCALE_NAN + 1)), column->display);
    return sql_or_null(binder, sql_plain(binder, TYPE_EXACT, both), column->null);
}

static SqlValue from_place(Binder *binder, const SortedKeys *places, const SqlValue *column, SqlValue found)
{
    Graph *graph = &binder->graph;
    Node *radix = node_literal(graph, SCALE_NAN + 1);
    Node *address =
        node_element_address(graph, places->keys, node_div(graph, found.value, radix), key_size(column));
    found.scale = column->scale;
    found.display =
        node_clamp(graph, node_mod(graph, found.value, radix), column->display->min, column->display->max);
    found.long_digits = column->long_digits;
    if (column->long_digits) {
        found.value = node_select(
            graph, sql_is_special(binder, &found), long_node_of(graph, binder->no, 0, column->long_digits),
            node_op(graph, OP_JOIN_HALVES, address, node_literal(graph, key_size(column)), NULL));
        return found;
    }
    Node *key = node_load(graph, address, 0, sizeof(i128), I128_MIN + 1, I128_MAX);
    found.value = node_clamp(graph, node_select(graph, sql_is_special(binder, &found), binder->no, key),
                             column->value->min, column->value->max);
    return found;
}

Relation *collect_with_wide_extremes(Binder *binder, const GroupsRequest *request)
{
    const SqlValue *columns = request->input->columns;
    SinkInput input = *request->input;
    input.columns = NEW(binder->query, SqlValue, input.width);
    SortedKeys *places = NEW(binder->query, SortedKeys, input.width);
    for (u32 i = 0; i < input.width; i++) {
        input.columns[i] = columns[i];
        if (i < request->key_count ||
            !needs_places(binder, &columns[i], request->aggregates[i - request->key_count]))
            continue;
        HostRows distinct = read_distinct(binder, &input, &columns[i]);
        places[i] = columns[i].long_digits ? sort_longs(binder, distinct, key_size(&columns[i]))
                                           : sort_values(binder, distinct);
        input.columns[i] = to_place(binder, &places[i], &columns[i]);
    }
    Relation *groups = collect_groups(
        binder, &(GroupsRequest){&input, request->key_count, request->aggregates, request->estimated_groups});
    for (u32 i = 0; i < input.width; i++)
        if (places[i].keys)
            groups->columns[i] = from_place(binder, &places[i], &columns[i], groups->columns[i]);
    return groups;
}
