/* Where an expression is being bound: what its leaves mean, and which rows come to it. */
#ifndef STRATA_ENGINE_BIND_SCOPE_H
#define STRATA_ENGINE_BIND_SCOPE_H

#include "engine/bind/relation.h"
#include "engine/ir/pass.h"

/* A branch of CASE, or a later operand of AND or OR: only rows that meet `condition` evaluate it. */
typedef struct Guard {
    Node *condition;
    Node *all; /* with the outer ones' */
    const struct Guard *outer;
} Guard;

/* The join whose condition is being bound. Its action is not in the scope's pass yet. */
typedef struct Pairing {
    i32 input;
    const Relation *relation;
    Node *row;     /* of the relation */
    Action action; /* goes on with each pair of rows whose keys are equal */
} Pairing;

/* The rows that come to an expression, and what has been worked out for them. */
typedef struct Reach {
    const Pass *pass; /* yields the rows that have passed the steps so far */
    const Guard *guard;
    const Pairing *pairing;
    struct Known **known;       /* by expression */
    struct Question *questions; /* of bind/reach.h */
    struct Domain *domains;     /* of ops/function; to be cleared whenever `pass` drops more rows */
    bool heeded_guard;          /* what was just bound holds only for the rows that meet the guards */
} Reach;

/* Both functions may wait, as bind_expr says. */
typedef struct BindScope {
    Binder *binder;
    /* Binds all that reads rows or needs passes of its own. */
    SqlValue (*bind_leaf)(struct BindScope *scope, const ProgramExpr *leaf);
    /* The same value, with what is costly done once for each distinct string where that pays. */
    SqlValue (*tabulate)(struct BindScope *scope, SqlValue sql);
    Reach reach;
} BindScope;

#endif
