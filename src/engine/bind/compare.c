/* Comparisons and IN lists. */
#include <stdlib.h>

#include "engine/bind/operators.h"
#include "engine/bind/unify.h"
#include "engine/ir/long_nodes.h"
#include "engine/runtime/ask.h"

#define MAX_LIST_BITMAP_BITS (1 << 20)

/* Only one side is scaled up, so if that saturates it still compares correctly. */
static Node *comparable(Binder *binder, const SqlValue *sql, const SqlValue *other)
{
    Graph *graph = &binder->graph;
    if (sql->type != TYPE_EXACT)
        return sql_key(binder, sql);
    Node *digits =
        node_mul(graph, sql->value, node_literal(graph, power_of_ten(MAX(other->scale - sql->scale, 0))));
    if (sql_may_be_special(sql) || sql_may_be_special(other))
        digits = node_clamp(graph, digits, -(EXACT_LIMIT + 1), EXACT_LIMIT + 1);
    return sql_with_specials(binder, sql, digits);
}

static Node *test_longs(Binder *binder, bool equality, const SqlValue *a, const SqlValue *b)
{
    Graph *graph = &binder->graph;
    SqlValue both[] = {*a, *b};
    both[0].error = both[1].error = binder->no;
    sql_unify(binder, both, 2);
    binder_raise(binder, node_or(graph, both[0].error, both[1].error));
    Node *order = long_node_order(graph, sql_key(binder, &both[0]), sql_key(binder, &both[1]));
    return (equality ? node_equal : node_less)(graph, order, binder->no);
}

static Node *test(Binder *binder, bool equality, const SqlValue *a, const SqlValue *b)
{
    if (a->type == TYPE_BYTES)
        return bind_string_test(binder, equality ? OP_TEXT_EQUAL : OP_TEXT_LESS, a, b);
    if (a->long_digits || b->long_digits)
        return test_longs(binder, equality, a, b);
    return (equality ? node_equal : node_less)(&binder->graph, comparable(binder, a, b),
                                               comparable(binder, b, a));
}

SqlValue bind_comparison(Binder *binder, ExprKind kind, const SqlValue *a, const SqlValue *b)
{
    bool swapped = kind == EXPR_GT || kind == EXPR_LE;
    bool negated = kind == EXPR_NE || kind == EXPR_LE || kind == EXPR_GE;
    Node *result = test(binder, kind == EXPR_EQ || kind == EXPR_NE, swapped ? b : a, swapped ? a : b);
    return sql_plain(binder, TYPE_BOOL, negated ? node_not(&binder->graph, result) : result);
}

static int compare_codes(const void *a, const void *b)
{
    return (*(const i64 *)a > *(const i64 *)b) - (*(const i64 *)a < *(const i64 *)b);
}

static Node *position_among(Binder *binder, const i64 *sorted, u64 count, Node *code)
{
    Graph *graph = &binder->graph;
    Node *placed = node_placed(graph, BUFFER_BYTES, sorted, count * sizeof *sorted);
    return node_ranged(graph, OP_SORTED_POSITION, placed, node_constant(graph, count), code, 0, count - 1);
}

static Node *code_among(Binder *binder, i64 *codes, u64 count, Node *code)
{
    Graph *graph = &binder->graph;
    if (count == 0)
        return binder->no;
    qsort(codes, count, sizeof *codes, compare_codes);
    u64 span = (u64)codes[count - 1] - (u64)codes[0];
    if (span >= MAX_LIST_BITMAP_BITS)
        return node_equal(graph, code,
                          node_table(graph, codes, count, position_among(binder, codes, count, code)));
    u32 *bitmap = NEW(binder->query, u32, span / 32 + 1);
    for (u64 i = 0; i < count; i++)
        bitmap[(codes[i] - codes[0]) / 32] |= 1U << (codes[i] - codes[0]) % 32;
    return node_bitmap_has(graph, node_placed(graph, BUFFER_BYTES, bitmap, (span / 32 + 1) * sizeof *bitmap),
                           code, codes[0], span + 1);
}

/* False if no value of `sql` can equal the item. */
static bool item_code(const SqlValue *sql, const Value *item, i128 *code)
{
    if (sql->type != TYPE_EXACT) {
        *code = is_float(sql->type) ? float_order(as_bits(item->real)) : (i64)item->low;
        return true;
    }
    i128 unit = power_of_ten(MAX(item->scale - sql->scale, 0));
    *code = saturating_multiply(value_exact(item) / unit, power_of_ten(MAX(sql->scale - item->scale, 0)));
    return value_exact(item) % unit == 0 && *code >= sql->value->min && *code <= sql->value->max;
}

static Node *number_among(Binder *binder, const SqlValue *sql, const Rows *list)
{
    Graph *graph = &binder->graph;
    Node *key = sql_key(binder, sql), *found = binder->no;
    i64 *codes = NEW(binder->query, i64, list->count);
    u64 count = 0;
    for (u64 i = 0; i < list->count; i++) {
        const Value *item = rows_value(list, i, 0);
        i128 code = 0;
        if (item->state == VALUE_PRESENT && sql->type == TYPE_EXACT && scale_is_special(item->scale)) {
            found = node_or(graph, found, node_equal(graph, sql->display, node_constant(graph, item->scale)));
            continue;
        }
        if (item->state == VALUE_PRESENT && (sql->long_digits || item->is_long)) {
            SqlValue constant = sql_constant(binder, TYPE_EXACT, list, item, 0);
            found = node_or(graph, found, test_longs(binder, true, sql, &constant));
            continue;
        }
        if (item->state != VALUE_PRESENT || !item_code(sql, item, &code))
            continue;
        if (fits_64(code, code))
            codes[count++] = (i64)code;
        else
            found = node_or(graph, found, node_equal(graph, key, node_constant(graph, code)));
    }
    if (count == 0)
        return found;
    Node *among = code_among(binder, codes, count, node_clamp(graph, key, I64_MIN, I64_MAX));
    return node_or(graph, found, node_and_not(graph, among, node_outside(graph, key, I64_MIN, I64_MAX)));
}

static int compare_hashes(const void *a, const void *b)
{
    i64 hashes[] = {(i64)text_hash(*(const Text *)a), (i64)text_hash(*(const Text *)b)};
    return compare_codes(&hashes[0], &hashes[1]);
}

/* The items in order of their hashes, so that a string is compared with one item only. */
static Strings *hashed_items(Binder *binder, const Rows *list, i64 *hashes)
{
    Strings *items = strings_create(binder->query, list->count);
    items->count = 0;
    for (u64 i = 0; i < list->count; i++)
        if (rows_value(list, i, 0)->state == VALUE_PRESENT)
            items->texts[items->count++] = sql_copy_text(binder, list, rows_value(list, i, 0));
    qsort(items->texts, items->count, sizeof(Text), compare_hashes);
    for (u64 i = 0; i < items->count; i++) {
        hashes[i] = (i64)text_hash(items->texts[i]);
        if (i && hashes[i] == hashes[i - 1] && !text_equal(items->texts[i], items->texts[i - 1]))
            query_decline(binder->query, DECLINE_INEXACT, "two items of a list have the same hash");
    }
    return items;
}

static Node *string_among(Binder *binder, const SqlValue *sql, const Rows *list)
{
    Graph *graph = &binder->graph;
    i64 *hashes = NEW(binder->query, i64, list->count);
    const Strings *items = hashed_items(binder, list, hashes);
    if (items->count == 0)
        return binder->no;
    if (sql->strings && sql->strings->count <= SMALL_DICTIONARY) {
        i64 *found = NEW(binder->query, i64, sql->strings->count);
        for (u64 i = 0; i < sql->strings->count; i++) {
            Text text = sql->strings->texts[i];
            i64 position = sorted_position(hashes, (i64)items->count, (i64)text_hash(text));
            found[i] = text_equal(text, items->texts[position]);
        }
        return node_table(graph, found, sql->strings->count, sql->value);
    }
    if (sql->strings && strings_dictionary(sql->strings)) {
        for (u64 i = 0; i < items->count; i++)
            hashes[i] = strings_find(sql->strings, items->texts[i]);
        return code_among(binder, hashes, items->count, sql->value);
    }
    Node *text = sql_operand_text(binder, sql);
    Node *hash = node_op(graph, OP_TEXT_HASH, text, NULL, NULL);
    SqlValue candidate = {TYPE_BYTES, position_among(binder, hashes, items->count, hash), .strings = items};
    return node_test(graph, OP_TEXT_EQUAL, text, sql_text(binder, &candidate), NULL);
}

SqlValue bind_membership(Binder *binder, const SqlValue *value, const Rows *list)
{
    Graph *graph = &binder->graph;
    SqlValue result = sql_plain(binder, TYPE_BOOL, binder->no);
    result.error = value->error;
    if (list->count == 0)
        return result;
    if (!rows_column_valid(list, 0, value->type))
        query_malformed(binder->query, "an invalid list");

    result.value = (value->type == TYPE_BYTES ? string_among : number_among)(binder, value, list);
    result.error = node_or(graph, result.error, node_and_not(graph, binder_take_raised(binder), value->null));
    for (u64 i = 0; i < list->count; i++) {
        if (rows_value(list, i, 0)->state == VALUE_NULL)
            result.null = node_not(graph, result.value);
        else if (rows_value(list, i, 0)->state == VALUE_FAILED)
            result.error = binder->yes;
    }
    return sql_or_null(binder, result, value->null);
}
