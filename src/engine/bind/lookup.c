#include "engine/bind/lookup.h"

#include "engine/runtime/backend.h"
#include "engine/bind/relation.h"

#define MAX_LOOKUP_INTEGERS (1 << 17)
#define CHEAP_LOOKUP_STRINGS (1 << 18)

bool lookup_is_cheap(const Bound *argument)
{
    return argument->type != TYPE_BYTES ||
           (argument->strings && argument->strings->count <= CHEAP_LOOKUP_STRINGS);
}

static u64 domain_size(Binder *binder, const Bound *argument)
{
    if (argument->strings)
        return argument->strings->count;
    if (argument->type == TYPE_BYTES)
        query_decline(binder->query, DECLINE_INEXACT,
                      "a function's text argument has too many distinct values");
    i128 span = argument->value->max - argument->value->min;
    if (span >= MAX_LOOKUP_INTEGERS || !node_is(argument->display, argument->scale))
        query_decline(binder->query, DECLINE_INEXACT, "a function's argument has too wide a range");
    return (u64)span + 1;
}

/* Every value of the domain, and then NULL. */
static Rows list_domain(Query *query, const Bound *argument, u64 size)
{
    RowsBuilder *builder = query_new_rows(query, 1);
    for (u64 i = 0; i < size; i++) {
        Text text = argument->strings ? argument->strings->texts[i] : 0;
        if (argument->strings)
            rows_add_bytes(builder, text_bytes(text), text_size(text));
        else
            rows_add(builder, value_from_exact(argument->value->min + i, argument->scale));
    }
    rows_add(builder, (Value){.state = VALUE_NULL});
    builder->count = size + 1;
    return query_built_rows(query, builder);
}

/* None if the answers could never be asked for again. */
static Id128 answers_key(Query *query, i64 function, const Bound *argument, u64 size)
{
    Id128 id = query->request->function_ids[function];
    if (id_is_none(id) || (argument->strings && !argument->strings->entry.listed))
        return (Id128){0};
    i128 first = argument->strings ? (i128)argument->strings->serial : argument->value->min;
    i128 words[] = {cache_key(CACHE_ANSWERS, id, argument->type).low, id.high, first, size, argument->scale};
    return cache_key_of_bytes(words, sizeof words);
}

Bound bind_lookup(Binder *binder, i64 function, ValueType result, const Bound *argument)
{
    Query *query = binder->query;
    Graph *graph = &binder->graph;
    u64 size = domain_size(binder, argument);
    Id128 key = answers_key(query, function, argument, size);
    Imported *answers = id_is_none(key) ? NULL : query_find_entry(query, key);
    if (!answers) {
        Rows domain = list_domain(query, argument, size);
        Rows rows = backend_evaluate(query, function, &domain, result);
        answers = rows_import(binder, key, &rows, (i32[]){result}, 1);
    }
    Node *position = argument->strings
                         ? argument->value
                         : node_sub(graph, argument->value, node_constant(graph, argument->value->min));
    position = node_select(graph, argument->null, node_constant(graph, size), position);
    Bound bound = bound_at_row(binder, relation_of_imported(binder, answers)->columns[0], position);
    bound.error = node_or(graph, argument->error, bound.error);
    return bound;
}

Node *bind_rank(Binder *binder, const Bound *text)
{
    Bound rank = bind_lookup(binder, text->collation->value, TYPE_EXACT, text);
    binder_raise(binder, rank.error);
    return binder_fit(binder, rank.value, 0, 1LL << 31);
}
