#include "engine/ops/function/domain.h"

#include "engine/bind/reach.h"
#include "engine/ops/group/groups.h"
#include "engine/ops/sink/rows.h"

#define FREE_CODES (1 << 17)
#define CODES_PER_ROW 8 /* going through this many takes as long as hashing a row */
#define MAX_DOMAIN 0x7fffffff

enum {
    COLLECTING,
    LISTING,
    NUMBERING,
    READY,
    FETCHED
};

typedef struct DomainTable {
    SqlValue *values;
    u32 count;
    const SqlValue *stored;
    struct DomainTable *next;
} DomainTable;

/* Two for each operand, which tell apart even equal values that differ in form, such as 1.0 and 1.00. */
static SqlValue *keys_of(Binder *binder, const SqlValue *operands, u32 count)
{
    Graph *graph = &binder->graph;
    SqlValue *keys = NEW(binder->query, SqlValue, 2 * count), *key = keys;
    for (const SqlValue *sql = operands; sql < operands + count; sql++) {
        bool is_absent = node_is(sql->null, true);
        *key++ = sql_or_null(binder,
                             sql_plain(binder, sql_is_text(sql) && !is_absent ? TYPE_BYTES : TYPE_EXACT,
                                       is_absent ? binder->no : sql->value),
                             sql->null);
        *key++ =
            sql_plain(binder, TYPE_EXACT,
                      node_select(graph, sql->null, node_literal(graph, sql->display->min), sql->display));
    }
    return keys;
}

static SqlValue *operands_of(Binder *binder, const SqlValue *forms, const SqlValue *keys, u32 count)
{
    SqlValue *operands = NEW(binder->query, SqlValue, count);
    for (u32 i = 0; i < count; i++, keys += 2) {
        SqlValue sql = {forms[i].type,
                        keys->value,
                        binder->no,
                        keys[1].value,
                        binder->no,
                        forms[i].scale,
                        forms[i].strings,
                        .symbols = forms[i].symbols,
                        .long_digits = forms[i].long_digits};
        operands[i] =
            node_is(forms[i].null, true) ? sql_null(binder, sql.type) : sql_or_null(binder, sql, keys->null);
    }
    return operands;
}

static i128 span_of(const SqlValue *key)
{
    return key->value->max - key->value->min + 1;
}

static i128 radix_of(const SqlValue *key)
{
    return span_of(key) + !node_is_constant(key->null);
}

static Coding coding_of(Binder *binder, const SqlValue *keys, u32 count)
{
    Graph *graph = &binder->graph;
    Coding coding = {binder->no, 1};
    for (const SqlValue *key = keys; key < keys + count; key++) {
        if (key->value->wide || radix_of(key) * coding.size > MAX_DOMAIN)
            return (Coding){0};
        if (radix_of(key) == 1)
            continue;
        Node *digit =
            key->value->min ? node_sub(graph, key->value, node_constant(graph, key->value->min)) : key->value;
        digit = node_select(graph, key->null, node_constant(graph, span_of(key)), digit);
        coding.code = coding.size == 1 ? digit
                                       : node_add(graph, coding.code,
                                                  node_mul(graph, digit, node_constant(graph, coding.size)));
        coding.size *= (u64)radix_of(key);
    }
    return coding;
}

Coding domain_coding(Binder *binder, const SqlValue *operands, u32 count)
{
    return coding_of(binder, keys_of(binder, operands, count), 2 * count);
}

static SqlValue *keys_at_code(Binder *binder, const Domain *domain, Node *code)
{
    Graph *graph = &binder->graph;
    SqlValue *keys = NEW(binder->query, SqlValue, domain->key_count);
    u64 rest = domain->coding.size;
    for (u32 i = 0; i < domain->key_count; i++) {
        const SqlValue *key = &domain->keys[i];
        keys[i] = *key;
        if (radix_of(key) == 1)
            continue;
        rest /= (u64)radix_of(key);
        Node *radix = node_constant(graph, radix_of(key)),
             *digit = rest > 1 ? node_mod(graph, code, radix) : code;
        code = node_div(graph, code, radix);
        keys[i].null = node_is_constant(key->null)
                           ? key->null
                           : node_equal(graph, digit, node_constant(graph, span_of(key)));
        keys[i].value = node_add(graph, node_clamp(graph, digit, 0, span_of(key) - 1),
                                 node_constant(graph, key->value->min));
    }
    return keys;
}

/* `code` is the domain's, as `pass` computes it. */
static void mark_codes(Binder *binder, Domain *domain, Pass pass, Node *code, const SqlValue *forms)
{
    Graph *graph = &binder->graph;
    Job *job = &binder->job;
    RankedBitmap *present = domain->present = ranked_bitmap_open(job, domain->coding.size, job->stage);
    ranked_bitmap_set(present, &pass, ACTION_SET_BIT, code);
    job_add_pass(job, pass);
    ranked_bitmap_count(present, job, graph);

    Pass listing = {graph, present->size};
    Node *row = node_clamp(graph, node_row(graph), 0, present->size - 1);
    pass_filter(&listing, ranked_bitmap_has(present, graph, row));
    u32 count = domain->key_count / 2;
    domain->rows = rows_describe_at(binder, listing,
                                    operands_of(binder, forms, keys_at_code(binder, domain, row), count),
                                    count, ranked_bitmap_before(present, graph, row), &present->set_bits);
    domain->step = NUMBERING;
}

static void group_keys(Binder *binder, Domain *domain, Pass pass, double expected_rows)
{
    SinkInput input = {
        &(SinkPipeline){pass},    1, domain->keys, domain->key_count, .expected_rows = expected_rows,
        .scanned_rows = pass.rows};
    domain->sink.most_rows = MAX_ROWS;
    domain->groups = groups_describe(
        binder, &(GroupsRequest){&input, domain->key_count, NULL, expected_rows / 16}, &domain->sink);
    domain->step = LISTING;
}

static void list_groups(Binder *binder, Domain *domain, const SqlValue *forms)
{
    Relation *groups = domain->groups;
    u32 count = domain->key_count / 2;
    groups->positions = domain->sink.positions;
    groups->most_rows = MIN(domain->sink.positions, domain->sink.rows);
    SinkInput input = sink_input_of_relation(binder, groups, binder->yes,
                                             operands_of(binder, forms, groups->columns, count), count);
    domain->rows = rows_describe(binder, &input, 0, BUFFER_STREAMED);
    job_free(&binder->job, domain->sink.entries);
    domain->step = NUMBERING;
}

static Node *hash_of(Binder *binder, const Domain *domain, const SqlValue *keys)
{
    Graph *graph = &binder->graph;
    Node *hash = binder->yes;
    for (u32 i = 0; i < domain->key_count; i++) {
        const SqlValue *own = &domain->keys[i];
        Node *word = keys[i].value;
        if (!node_is_constant(own->null))
            hash = node_op(graph, OP_HASH, hash, keys[i].null, NULL);
        if (node_is_constant(own->value))
            continue;
        if (own->type == TYPE_BYTES)
            word = node_op(graph, OP_TEXT_HASH, word, NULL, NULL);
        else if (own->value->wide)
            word = node_op(
                graph, OP_HASH,
                node_op(graph, OP_HASH, binder->yes, node_op(graph, OP_HIGH_HALF, word, NULL, NULL), NULL),
                node_op(graph, OP_LOW_HALF, word, NULL, NULL), NULL);
        hash = node_op(graph, OP_HASH, hash, node_select(graph, keys[i].null, binder->no, word), NULL);
    }
    return hash;
}

typedef struct HashIndex {
    Node *heads;
    Node *links;
    u64 mask;
} HashIndex;

static Node *head_address(Graph *graph, const HashIndex *index, Node *hash)
{
    Node *bucket =
        node_ranged(graph, OP_AND, hash, node_parameter(graph, index->mask, 0), NULL, 0, MAX_DOMAIN);
    return node_element_address(graph, index->heads, bucket, sizeof(i32));
}

static Node *find_hash(Graph *graph, const HashIndex *index, Node *hash, u64 count)
{
    Node *first = node_load(graph, head_address(graph, index, hash), 0, sizeof(i32), 0, count);
    return node_ranged(graph, OP_HASH_POSITION, index->links, first, hash, 0, count - 1);
}

/* A row that comes is sure to be listed, so its hash alone finds it, once no two have the same. */
static Node *number_by_hash(Binder *binder, const Domain *domain)
{
    Graph *graph = &binder->graph;
    Job *job = &binder->job;
    u64 count = domain->count, buckets = 1ULL << bits_for(count);
    HashIndex index = {
        node_address(graph, job_zeros(job, buckets * sizeof(i32), job->stage)),
        node_address(graph, job_buffer(job, BUFFER_WORKING, count * sizeof(HashLink), job->stage)),
        buckets - 1};
    Node *row = node_row(graph), *link = node_element_address(graph, index.links, row, sizeof(HashLink));
    Node *hash = hash_of(binder, domain, keys_of(binder, domain->operands, domain->key_count / 2));
    Pass linking = {graph, count}, checking = linking;
    Node *next = node_defined(graph, 0, count);
    pass_add(&linking, (Action){ACTION_EXCHANGE, node_add(graph, row, binder->yes),
                                head_address(graph, &index, hash), .result = next});
    pass_store(&linking, link, offsetof(HashLink, hash), sizeof(i64), hash);
    pass_store(&linking, link, offsetof(HashLink, next), sizeof(i64), next);
    job_add_pass(job, linking);
    Node *stored = node_load(graph, link, offsetof(HashLink, hash), sizeof(i64), I64_MIN, I64_MAX);
    pass_check(&checking, node_not(graph, node_equal(graph, find_hash(graph, &index, stored, count), row)));
    job_add_pass(job, checking);
    return find_hash(graph, &index, hash_of(binder, domain, domain->keys), count);
}

static void number_rows(Binder *binder, Domain *domain)
{
    Graph *graph = &binder->graph;
    if (domain->present)
        domain->rows->count = domain->present->set_bits;
    domain->count = domain->rows->count;
    if (domain->count >= MAX_DOMAIN)
        query_decline(binder->query, DECLINE_MEMORY, "a function has over 2^31 distinct operands");
    domain->operands = relation_of_stored(binder, domain->rows)->columns;
    domain->is_whole = domain->present && domain->count == domain->coding.size;
    if (domain->is_whole)
        domain->number = domain->coding.code;
    else if (domain->count < 2)
        domain->number = binder->no;
    else if (domain->present)
        domain->number = node_clamp(graph, ranked_bitmap_before(domain->present, graph, domain->coding.code),
                                    0, domain->count - 1);
    else
        domain->number = number_by_hash(binder, domain);
    domain->step = READY;
}

static bool same_values(const SqlValue *a, const SqlValue *b, u32 count)
{
    for (u32 i = 0; i < count; i++)
        if (a[i].value != b[i].value || a[i].null != b[i].null || a[i].display != b[i].display ||
            a[i].error != b[i].error || a[i].type != b[i].type || a[i].scale != b[i].scale ||
            a[i].strings != b[i].strings || a[i].symbols != b[i].symbols)
            return false;
    return true;
}

/* Binding an expression again, after a wait, may give other nodes for the same operands, as it does for
 * longs. */
static Domain *domain_find(PipelineBinding *binding, const SqlValue *operands, u32 count, const void *origin,
                           const ProgramExpr *asker)
{
    Binder *binder = binding->binder;
    Domain **domains = &binding->scope.reach.domains;
    for (Domain *known = *domains; known; known = known->next)
        if (known->origin == origin && known->key_count == 2 * count &&
            ((asker && known->asker == asker) || same_values(known->brought, operands, count)))
            return known;
    Domain *domain = NEW(binder->query, Domain, 1);
    *domain =
        (Domain){.brought = memcpy(NEW(binder->query, SqlValue, count), operands, count * sizeof *operands),
                 .keys = keys_of(binder, operands, count),
                 .key_count = 2 * count,
                 .origin = origin,
                 .asker = asker,
                 .next = *domains};
    domain->coding = coding_of(binder, domain->keys, domain->key_count);
    return *domains = domain;
}

static Node *any_error(Binder *binder, const Domain *domain)
{
    Node *error = binder->no;
    for (u32 i = 0; i < domain->key_count / 2; i++)
        error = node_or(&binder->graph, error, domain->brought[i].error);
    return error;
}

static void collect(Binder *binder, Domain *domain, Pass pass, double expected_rows)
{
    pass_filter(&pass, node_not(&binder->graph, any_error(binder, domain)));
    if (domain->coding.size && (double)domain->coding.size <= MAX(FREE_CODES, CODES_PER_ROW * expected_rows))
        mark_codes(binder, domain, pass, domain->coding.code, domain->brought);
    else
        group_keys(binder, domain, pass, expected_rows);
}

/* Where one side of a join gives a few operands, that side's rows are far fewer than the pairs. */
static bool collect_from_one_side(PipelineBinding *binding, Domain *domain, const ProgramExpr *expr)
{
    Binder *binder = binding->binder;
    Graph *graph = &binder->graph;
    const Pairing *pairing = binding->scope.reach.pairing;
    if (!pairing || !expr || !domain->coding.size || domain->coding.size > FREE_CODES)
        return false;
    u8 sides = reach_sides(binder->query, pairing->input, expr)[expr - binder->query->program->exprs];
    if (!(sides & READS_JOINED_ROW)) {
        collect(binder, domain, pass_copy(binding->scope.reach.pass), 0);
        return true;
    }
    if (sides & READS_PROBING_ROW || node_is_constant(pairing->row))
        return false;
    Pass joined = {graph, pairing->relation->positions};
    Node *row = node_row(graph), *fine = node_not(graph, any_error(binder, domain));
    pass_filter(&joined, pairing->relation->present);
    pass_filter(&joined, node_replace(graph, fine, &pairing->row, &row, 1));
    mark_codes(binder, domain, joined, node_replace(graph, domain->coding.code, &pairing->row, &row, 1),
               domain->brought);
    return true;
}

/* Takes the next step after the first. */
static Domain *advance(Binder *binder, Domain *domain, bool has_begun)
{
    if (has_begun && domain->step == NUMBERING)
        number_rows(binder, domain);
    else if (has_begun && domain->step == LISTING)
        list_groups(binder, domain, domain->brought);
    binder->job.awaited = domain->step < READY;
    return binder->job.awaited ? NULL : domain;
}

Domain *domain_reaching(PipelineBinding *binding, const SqlValue *operands, u32 count,
                        const ProgramExpr *expr)
{
    Reach *reach = &binding->scope.reach;
    if (binding->binder->job.awaited)
        return NULL;
    Domain *domain = domain_find(binding, operands, count, reach->guard ? reach->guard->all : NULL, expr);
    bool has_begun = domain->step != COLLECTING;
    if (!has_begun && !collect_from_one_side(binding, domain, expr))
        collect(binding->binder, domain, reach_rows(&binding->scope), binding->expected_rows);
    reach->heeded_guard = true;
    return advance(binding->binder, domain, has_begun);
}

Domain *domain_within(PipelineBinding *binding, const Domain *outer, const SqlValue *operand)
{
    Binder *binder = binding->binder;
    assert(!binder->job.awaited);
    Domain *domain = domain_find(binding, operand, 1, outer, NULL);
    bool has_begun = domain->step != COLLECTING;
    if (!has_begun)
        collect(binder, domain, (Pass){&binder->graph, outer->count}, (double)outer->count);
    return advance(binder, domain, has_begun);
}

const HostRows *domain_fetch(Binder *binder, Domain *domain)
{
    Buffer *buffer = domain->rows->buffer;
    if (domain->step != FETCHED && !buffer->on_host) {
        job_add(&binder->job, (Task){TASK_FETCH, .buffer = buffer});
        binder->job.awaited = true;
    }
    domain->step = FETCHED;
    HostRows *rows = NEW(binder->query, HostRows, 1);
    *rows = (HostRows){binder->query, domain->rows, buffer->on_host, domain->count};
    return binder->job.awaited ? NULL : rows;
}

const Strings *domain_strings(Binder *binder, Domain *domain)
{
    const HostRows *rows = domain->strings ? NULL : domain_fetch(binder, domain);
    if (rows) {
        Strings *strings = strings_create(binder->query, domain->count);
        memcpy(strings->texts, host_rows_fetch_texts(rows, 0), domain->count * sizeof(Text));
        strings->distinct = !domain->brought->strings || domain->brought->strings->distinct;
        domain->strings = strings;
    }
    return domain->strings;
}

const SqlValue *domain_store(Binder *binder, Domain *domain, SqlValue *values, u32 count)
{
    for (const DomainTable *known = domain->tables; known; known = known->next)
        if (known->count == count && same_values(known->values, values, count))
            return known->stored;
    Graph *graph = &binder->graph;
    StoredRows *rows = rows_describe_at(binder, (Pass){graph, domain->count}, values, count, node_row(graph),
                                        &domain->count);
    rows->count = domain->count;
    DomainTable *table = NEW(binder->query, DomainTable, 1);
    *table = (DomainTable){memcpy(NEW(binder->query, SqlValue, count), values, count * sizeof *values), count,
                           relation_of_stored(binder, rows)->columns, domain->tables};
    domain->tables = table;
    return table->stored;
}
