#include "engine/approx/key_set.h"

#include "engine/ir/ranked_bitmap.h"

/* Keys that span more bits than these share them, and then no interval is known to be full. */
#define FREE_BITS (1 << 19)
#define BITS_PER_SCANNED_ROW 16
#define MAX_BITS (1 << 27)

typedef struct KeySet {
    i128 first;
    u64 size;
    u32 shift;
    RankedBitmap *bits;
    const Task *filling;
} KeySet;

static KeySet plan_set(const BindScope *scope, const Interval *probe, const Node *build)
{
    KeySet set = {MAX(build->min, probe->low->min)};
    u128 span = MAX(MIN(build->max, probe->high->max) - set.first, 0);
    u64 affordable = MIN(MAX(FREE_BITS, BITS_PER_SCANNED_ROW * scope->reach.pass->rows), MAX_BITS);
    affordable = MIN(affordable, job_room(&scope->binder->job) + 2); /* a set takes a byte for four bits */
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

static void fill_set(Binder *binder, KeySet *set, const Relation *relation, const SqlValue *keys,
                     Node *wanted)
{
    Graph *graph = &binder->graph;
    Job *job = &binder->job;
    set->bits = ranked_bitmap_open(job, set->size, job->stage);
    Node *bit = bit_of(graph, set, keys->value);
    Pass pass = {graph, relation->positions};
    pass_filter(&pass, relation->present);
    pass_check(&pass, keys->error);
    pass_filter(&pass, node_and_not(graph, wanted, keys->null));
    pass_filter(&pass, node_not(graph, node_outside(graph, bit, 0, set->size - 1)));
    ranked_bitmap_set(set->bits, &pass, ACTION_CLAIM_BIT, node_clamp(graph, bit, 0, set->size - 1));
    set->filling = job_add_pass(job, pass);
    ranked_bitmap_count(set->bits, job, graph);
}

static Node *bits_within(Graph *graph, const KeySet *set, const Interval *key)
{
    Node *end = node_add(graph, bit_of(graph, set, key->high), node_literal(graph, 1));
    return node_sub(graph, ranked_bitmap_before(set->bits, graph, end),
                    ranked_bitmap_before(set->bits, graph, bit_of(graph, set, key->low)));
}

Interval key_set_match(const BindScope *scope, const Interval *key, const Relation *relation, u32 column,
                       Node *certain, const Task **filling)
{
    Binder *binder = scope->binder;
    Graph *graph = &binder->graph;
    SqlValue keys = relation->columns[column];
    Interval probe = *key, build = interval_of_value(keys);
    intervals_unify(binder, &probe, &build);
    keys.value = build.low;
    keys.error = build.error;

    KeySet possible = plan_set(scope, &probe, keys.value), sure = possible;
    fill_set(binder, &possible, relation, &keys, binder->yes);
    if (filling)
        *filling = possible.filling;
    Interval match = {TYPE_BOOL, .low = binder->no, .null = binder->no, .may_be_null = binder->no,
                      .error = probe.error};
    match.high = node_and(graph, node_not(graph, probe.null),
                          node_less(graph, binder->no, bits_within(graph, &possible, &probe)));
    if (sure.shift || node_is(certain, false))
        return match;

    if (node_is(certain, true))
        sure = possible;
    else
        fill_set(binder, &sure, relation, &keys, certain);
    Node *full = node_less(graph, node_sub(graph, probe.high, probe.low), bits_within(graph, &sure, &probe));
    match.low = node_and_not(graph, full, probe.may_be_null);
    return match;
}
