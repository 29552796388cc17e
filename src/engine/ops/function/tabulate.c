/* Reads each distinct string once, however many rows have it. */
#include "engine/bind/expr.h"
#include "engine/bind/ranks.h"
#include "engine/ops/function/basis.h"
#include "engine/ops/function/function.h"

/* Ranking a whole dictionary is worth it, since the ranks are kept, unless rows bring under this share. */
#define SPARSE_SHARE 16

typedef struct Candidates {
    Node **nodes; /* the largest costly parts that have a basis */
    u32 count;
} Candidates;

static void find_candidates(Graph *graph, Node *node, Candidates *found)
{
    if (!node || !node->is_costly || node->visit == graph->visits)
        return;
    node->visit = graph->visits;
    bool is_stored = node_basis(node) && node->op != OP_WIDEN;
    if (is_stored)
        PUSH(graph->query, found->nodes, found->count, node);
    for (int i = 0; i < 3 && !is_stored; i++)
        find_candidates(graph, node->args[i], found);
}

static bool is_worthwhile(const PipelineBinding *binding, const Basis *basis)
{
    return basis->domain || (!binding->scope.reach.pairing &&
                             binding->expected_rows > (double)(basis->id->max - basis->id->min));
}

/* `text` is a function of the domain's rows, and so is the result. */
static SqlValue with_ids(PipelineBinding *binding, Domain *domain, SqlValue text)
{
    Binder *binder = binding->binder;
    Domain *distinct = domain_within(binding, domain, &text);
    const Strings *strings = distinct ? domain_strings(binder, distinct) : NULL;
    if (!strings)
        return text;
    text.value = distinct->number;
    text.strings = strings;
    return *domain_store(binder, domain, &text, 1);
}

/*
 * Sets `to` for all the candidates that share the basis of number `first`. If `text` is among them, it gets
 * ids, and the result is their strings.
 */
static const Strings *tabulate_basis(PipelineBinding *binding, const Candidates *found, u32 first, Node **to,
                                     const Node *text)
{
    Binder *binder = binding->binder;
    const Basis *basis = found->nodes[first]->basis;
    Domain *domain = is_worthwhile(binding, basis) ? basis_domain(binding, basis) : NULL;
    SqlValue *values = NEW(binder->query, SqlValue, found->count);
    u32 count = 0;
    for (u32 i = first; i < found->count; i++) {
        Node *node = found->nodes[i];
        to[i] = node->basis == basis ? node : to[i];
        if (node->basis == basis && domain && domain->count)
            values[count++] = sql_plain(binder, node == text ? TYPE_BYTES : TYPE_EXACT,
                                        basis_to_domain(binder, basis, domain, node));
    }
    const SqlValue *stored = count ? domain_store(binder, domain, values, count) : NULL;
    const Strings *strings = NULL;
    for (u32 i = first; stored && i < found->count && !binder->job.awaited; i++) {
        if (found->nodes[i]->basis != basis)
            continue;
        SqlValue sql = *stored++;
        if (sql.type == TYPE_BYTES) {
            sql = with_ids(binding, domain, sql);
            strings = sql.strings;
        }
        to[i] = basis_from_domain(binder, basis, domain, sql).value;
    }
    return strings;
}

SqlValue tabulate_value(BindScope *scope, SqlValue sql)
{
    PipelineBinding *binding = (PipelineBinding *)scope;
    Binder *binder = scope->binder;
    Graph *graph = &binder->graph;
    Node **parts[] = {&sql.value, &sql.null, &sql.display, &sql.error};
    Candidates found = {0};
    graph->visits++;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        find_candidates(graph, *parts[i], &found);

    Node **to = NEW(binder->query, Node *, found.count);
    SqlValue text = {0};
    for (u32 i = 0; i < found.count && !binder->job.awaited; i++) {
        const Strings *strings =
            to[i] ? NULL
                  : tabulate_basis(binding, &found, i, to,
                                   sql.type == TYPE_BYTES && !sql.strings && !sql.symbols ? sql.value : NULL);
        if (strings) {
            text = (SqlValue){TYPE_BYTES, to[i], binder->no, .strings = strings};
            to[i] = sql_text(binder, &text);
        }
    }
    if (binder->job.awaited || found.count == 0)
        return sql;
    graph_substitute(graph, found.nodes, to, found.count);
    sql = sql_substituted(binder, sql);
    if (text.strings) {
        sql.value = text.value;
        sql.strings = text.strings;
    }
    return sql;
}

static bool ranks_whole_dictionary(const PipelineBinding *binding, const Ranker *ranker,
                                   const Strings *strings)
{
    return strings &&
           (strings->count < 2 || (!ranker->header.is_foreign &&
                                   ((double)strings->count <= MAX((double)SMALL_DICTIONARY / SPARSE_SHARE,
                                                                  SPARSE_SHARE * binding->expected_rows) ||
                                    ranks_are_cached(binding->binder->query, ranker, strings))));
}

SqlValue bind_collated(PipelineBinding *binding, const ProgramExpr *expr)
{
    Binder *binder = binding->binder;
    BindScope *scope = &binding->scope;
    Ranker ranker = ranker_of(binder->query, (i32)expr->value);
    SqlValue text = bind_expr(scope, binder->query->program->lists[expr->args.first]);
    text.collation = expr;
    if (ranks_whole_dictionary(binding, &ranker, text.strings))
        return text;
    SqlValue present = text;
    present.error = node_or(&binder->graph, text.error, text.null); /* which leaves those rows out */
    present.null = binder->no;
    Domain *domain = domain_reaching(binding, &present, 1, NULL);
    if (domain && domain_strings(binder, domain)) {
        text.value = domain->number;
        text.strings = domain->strings;
        text.symbols = NULL;
    }
    return text;
}
