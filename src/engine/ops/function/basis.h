/* Moves a function of one numbered string to the rows of that string's domain. */
#ifndef STRATA_ENGINE_OPS_FUNCTION_BASIS_H
#define STRATA_ENGINE_OPS_FUNCTION_BASIS_H

#include "engine/ops/function/domain.h"

/* The basis of a node that depends on nothing else, or NULL. */
static inline const Basis *node_basis(const Node *node)
{
    return node->is_mixed ? NULL : node->basis;
}

/* It may have to wait, and then returns NULL. */
Domain *basis_domain(PipelineBinding *binding, const Basis *basis);

/* A node of the basis, as a function of the domain's rows; and the other way. */
Node *basis_to_domain(Binder *binder, const Basis *basis, const Domain *domain, Node *node);
SqlValue basis_from_domain(Binder *binder, const Basis *basis, const Domain *domain, SqlValue sql);

#endif
