/* A bitmap of keys with running counts, so that two loads count the keys in any interval. */
#include "engine/approx/key_set.h"

/* Keys that span more bits than these share them, and then no interval is known to be full. */
#define FREE_BITS (1 << 19)
#define BITS_PER_SCANNED_ROW 16
#define MAX_BITS (1 << 27)

typedef struct KeySet {
    i128 first;
    u64 size;
    u32 shift;
    u64 *ranks; /* as OP_BITMAP_RANK reads them */
    bool repeats;
} KeySet;

static KeySet plan_set(const Flow *flow, const Interval *probe, const Node *build)
{
    KeySet set = {MAX(build->min, probe->low->min)};
    u128 span = MAX(MIN(build->max, probe->high->max) - set.first, 0);
    u64 affordable = MIN(MAX(FREE_BITS, BITS_PER_SCANNED_ROW * flow->pass.rows), MAX_BITS);
    affordable = MIN(affordable, query_room(flow->run->query) + 2); /* a set takes a byte for four bits */
    while (span >> set.shift >= affordable)
        set.shift++;
    set.size = (u64)(span >> set.shift) + 1;
    return set;
}

/* It may lie outside the set. */
static Node *bit_of(Graph *graph, const KeySet *set, Node *key)
{
    Node *offset = node_sub(graph, key, node_constant(graph, set->first));
    if (set->shift == 0)
        return offset;
    return node_ranged(graph, offset->wide || set->shift > 63 ? OP_WIDE_SHIFT_RIGHT : OP_SHIFT_RIGHT, offset,
                       node_constant(graph, set->shift), NULL, offset->min >> set->shift,
                       offset->max >> set->shift);
}

/* Fills the upper half of each word. */
static void count_bits(Query *query, u64 *ranks, u64 word_count)
{
    const Machine *machine = query->machine;
    u64 *words = machine->is_host ? ranks : NEW(query, u64, word_count);
    if (!machine->is_host)
        machine->download(query, words, ranks, word_count * sizeof *words);
    for (u64 i = 0, before = 0; i < word_count; before += bits_set((u32)words[i++]))
        words[i] |= before << 32;
    if (!machine->is_host)
        machine->upload(query, ranks, words, word_count * sizeof *words);
}

static void fill_set(Graph *graph, KeySet *set, const Relation *relation, const Bound *keys, Node *wanted)
{
    Query *query = graph->query;
    u64 word_count = set->size / 32 + 1;
    set->ranks = query_allocate_cleared(query, word_count * sizeof *set->ranks, query->stage);
    Node *bit = bit_of(graph, set, keys->value);
    Node *inside = node_clamp(graph, bit, 0, set->size - 1);
    Node *upper_halves = node_op(graph, OP_AND, inside, node_literal(graph, -32), NULL);
    Node *place = node_op(graph, OP_ADD, inside, upper_halves, NULL);
    Pass pass = {graph, relation->positions};
    pass_filter(&pass, relation->present);
    pass_check(&pass, keys->error);
    pass_filter(&pass, node_and_not(graph, wanted, keys->null));
    pass_filter(&pass, node_not(graph, node_outside(graph, bit, 0, set->size - 1)));
    pass_add(&pass, (Action){ACTION_CLAIM_BIT, place, node_address(graph, set->ranks)});
    Outcome outcome = {0};
    pass_run(&pass, &outcome);
    set->repeats = outcome.duplicates;
    if (!query->rehearsing)
        count_bits(query, set->ranks, word_count);
}

static Node *bits_before(Graph *graph, const KeySet *set, Node *bit)
{
    return node_ranged(graph, OP_BITMAP_RANK, node_address(graph, set->ranks),
                       node_clamp(graph, bit, 0, set->size), NULL, 0, set->size);
}

static Node *bits_within(Graph *graph, const KeySet *set, const Interval *key)
{
    Node *end = node_add(graph, bit_of(graph, set, key->high), node_literal(graph, 1));
    return node_sub(graph, bits_before(graph, set, end),
                    bits_before(graph, set, bit_of(graph, set, key->low)));
}

Interval key_set_match(Flow *flow, const Interval *key, const Relation *relation, u32 column, Node *certain,
                       bool *repeats)
{
    Binder *binder = flow->scope.binder;
    Graph *graph = &binder->graph;
    Bound keys = relation->columns[column];
    Interval probe = *key, build = interval_of_bound(keys);
    intervals_unify(binder, &probe, &build);
    keys.value = build.low;
    keys.error = build.error;

    KeySet possible = plan_set(flow, &probe, keys.value), sure = possible;
    fill_set(graph, &possible, relation, &keys, binder->yes);
    if (repeats)
        *repeats = possible.repeats;
    Interval match = {TYPE_BOOL, .low = binder->no, .null = binder->no, .may_be_null = binder->no,
                      .error = probe.error};
    match.high = node_and(graph, node_not(graph, probe.null),
                          node_less(graph, binder->no, bits_within(graph, &possible, &probe)));
    if (sure.shift || node_is(certain, false))
        return match;

    if (node_is(certain, true))
        sure = possible;
    else
        fill_set(graph, &sure, relation, &keys, certain);
    Node *full = node_less(graph, node_sub(graph, probe.high, probe.low), bits_within(graph, &sure, &probe));
    match.low = node_and_not(graph, full, probe.may_be_null);
    return match;
}
