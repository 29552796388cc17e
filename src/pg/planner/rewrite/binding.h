/*
 * Turns a query that PostgreSQL would run for each row of another into one that runs once, for all the values
 * that those rows give its Params. See Binding.
 */
#ifndef STRATA_PG_PLANNER_REWRITE_BINDING_H
#define STRATA_PG_PLANNER_REWRITE_BINDING_H

#include "pg/planner/tree/tree.h"

/* `params` are Params, of which `rows` combinations are expected. */
Binding *binding_create(PlannerInfo *root, List *params, double rows);

/* The Params by which a lateral relation reads others, and the expressions that set them. */
List *lateral_params(const Tree *tree, List **values);

/* The same rows for each of the binding's, with its Params and id as columns. NULL if PostgreSQL's part needs
 * them. */
Tree *tree_bind(Tree *tree, const Binding *binding);

/* Equates the ids of two sides that both have the binding's. */
JoinKey *binding_key(const Binding *binding);

/* As tree_join, where `outer` sets the inner side's lateral references. NULL if that cannot be bound. */
Tree *tree_lateral_join(Tree *outer, const TreeJoin *join, Relids relids);

/* A key if the clause equates something of the Params alone, its outer side, with something that
 * reads none. */
JoinKey *correlation_key(Expr *clause, const Bitmapset *params);

/* Likewise from clause_hashed, so the clause must be tested too. */
JoinKey *correlation_hash_key(PlannerInfo *root, Expr *clause, const Bitmapset *params);

#endif
