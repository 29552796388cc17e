#include "engine/ops/function/basis.h"

Domain *basis_domain(PipelineBinding *binding, const Basis *basis)
{
    Binder *binder = binding->binder;
    if (basis->domain)
        return binder->job.awaited ? NULL : basis->domain;
    SqlValue id = sql_or_null(binder, sql_plain(binder, TYPE_EXACT, basis->id), basis->null);
    return domain_reaching(binding, &id, 1, NULL);
}

/* A choice by a negated condition is made by the condition itself, so that is replaced too. */
Node *basis_to_domain(Binder *binder, const Basis *basis, const Domain *domain, Node *node)
{
    Graph *graph = &binder->graph;
    Node *null = domain->operands->null;
    Node *from[] = {basis->id, basis->null, basis->null->args[0]};
    Node *to[] = {basis->domain ? node_clamp(graph, node_row(graph), 0, domain->count - 1)
                                : domain->operands->value,
                  null, node_not(graph, null)};
    u32 count = node_is_constant(basis->null) ? 1 : basis->null->op == OP_NOT ? 3 : 2;
    assert(!node_replace(graph, node, from, (Node *[]){binder->no, binder->no, binder->no}, count)->is_mixed);
    return node_replace(graph, node, from, to, count);
}

SqlValue basis_from_domain(Binder *binder, const Basis *basis, const Domain *domain, SqlValue sql)
{
    return sql_at_row(binder, sql, basis->domain ? basis->id : domain->number);
}
