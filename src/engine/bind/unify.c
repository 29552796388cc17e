#include "engine/bind/unify.h"

#define MAX_MERGED_STRINGS (4 * SMALL_DICTIONARY)

static void unify_scales(Binder *binder, SqlValue *values, u32 count)
{
    Graph *graph = &binder->graph;
    u8 scale = 0;
    for (u32 i = 0; i < count; i++)
        scale = MAX(scale, values[i].scale);
    u32 digits = 0;
    bool is_long = false;
    for (const SqlValue *sql = values; sql < values + count; sql++) {
        u32 own = sql_digits(sql) + scale - sql->scale;
        digits = MAX(digits, own);
        is_long |= sql->long_digits || (sql->scale < scale && binder_needs_long(binder, own));
    }
    for (SqlValue *sql = values; sql < values + count; sql++) {
        if (is_long) {
            *sql = sql_long(binder, *sql, scale, digits);
            continue;
        }
        Node *value = node_mul(graph, sql->value, node_literal(graph, power_of_ten(scale - sql->scale)));
        Node *overflows = node_outside(graph, value, -EXACT_LIMIT, EXACT_LIMIT);
        sql->error = node_or(graph, sql->error, node_and_not(graph, overflows, sql->null));
        sql->value = node_clamp(graph, value, -EXACT_LIMIT, EXACT_LIMIT);
        sql->scale = scale;
    }
}

/* The list that already serves them all, if there is one. */
static const Strings *common_strings(const SqlValue *values, u32 count)
{
    const Strings *longest = values[0].strings;
    for (u32 i = 0; i < count; i++) {
        const Strings *own = values[i].strings;
        if (!own || (own->count && longest->count && own->serial != longest->serial))
            return NULL;
        longest = own->count > longest->count ? own : longest;
    }
    return longest;
}

static const Strings *concatenate_strings(Binder *binder, SqlValue *values, u32 count)
{
    u64 total = 0;
    bool will_be_ranked = false;
    for (u32 i = 0; i < count; i++) {
        if (!values[i].strings)
            return NULL;
        total += values[i].strings->count;
        will_be_ranked |= values[i].collation != NULL;
    }
    if (total > MAX_MERGED_STRINGS && !will_be_ranked)
        return NULL;
    Strings *merged = strings_create(binder->query, total);
    u64 first = 0;
    for (SqlValue *sql = values; sql < values + count; first += sql->strings->count, sql++) {
        memcpy(merged->texts + first, sql->strings->texts, sql->strings->count * sizeof(Text));
        if (first && sql->strings->count)
            sql->value = node_add(&binder->graph, sql->value, node_constant(&binder->graph, first));
    }
    return merged;
}

static void set_strings(Binder *binder, SqlValue *values, u32 count, const Strings *strings)
{
    for (SqlValue *sql = values; sql < values + count; sql++) {
        if (!strings)
            sql->value = sql_operand_text(binder, sql);
        sql->strings = strings;
        sql->symbols = NULL;
    }
}

static bool share_symbols(const SqlValue *values, u32 count)
{
    for (u32 i = 1; i < count; i++)
        if (values[i].symbols != values->symbols)
            return false;
    return values->symbols;
}

void sql_unify(Binder *binder, SqlValue *values, u32 count)
{
    if (values->type == TYPE_EXACT)
        unify_scales(binder, values, count);
    if (values->type != TYPE_BYTES || share_symbols(values, count))
        return;
    const Strings *strings = common_strings(values, count);
    set_strings(binder, values, count, strings ? strings : concatenate_strings(binder, values, count));
}

/* Earlier strings keep their ids, so the first value usually stays a plain column. */
static void make_distinct(Binder *binder, SqlValue *values, u32 count)
{
    Query *query = binder->query;
    const Strings *strings = values->strings;
    Dictionary *dictionary = dictionary_create(query);
    u32 *ids = NEW(query, u32, strings->count);
    i64 *table = NEW(query, i64, strings->count);
    dictionary_add(query, dictionary, strings->texts, strings->count, ids);
    for (u64 i = 0; i < strings->count; i++)
        table[i] = ids[i];
    for (SqlValue *sql = values; sql < values + count; sql++)
        sql->value =
            node_table(&binder->graph, table, MIN(strings->count, (u64)sql->value->max + 1), sql->value);
    set_strings(binder, values, count, dictionary_strings(query, dictionary));
}

void sql_unify_as_keys(Binder *binder, SqlValue *values, u32 count)
{
    sql_unify(binder, values, count);
    if (values->strings && !values->strings->distinct)
        make_distinct(binder, values, count);
}
