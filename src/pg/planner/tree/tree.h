/*
 * A relation as the engine would compute it: a tree of logical operators over PostgreSQL expressions, with
 * estimated rows and cost. Trees never change once built, so alternatives share their inputs.
 */
#ifndef STRATA_PLANNER_TREE_H
#define STRATA_PLANNER_TREE_H

#include "nodes/pathnodes.h"

typedef enum TreeKind {
    TREE_SCAN,
    TREE_FEED,
    TREE_FILTER,
    TREE_JOIN,
    TREE_GROUP,
    TREE_PROJECT,
    TREE_UNION,
    TREE_SUBQUERIES, /* joins the subqueries in `exprs`, whose values are wanted later */
    TREE_SIDEWAYS,   /* in a decorrelated subquery: keeps the rows whose `key` the outer query will ask for */
} TreeKind;

typedef struct Tree Tree;

typedef struct JoinKey {
    Expr *outer;
    Expr *inner;
    Oid equality;
    Oid collation;
    int outer_side; /* which of the operator's operands `outer` is */
} JoinKey;

typedef struct TreeJoin {
    JoinType type; /* inner, left, full, semi or anti */
    Tree *inner;   /* the outer side is the tree's input */
    List *keys;    /* JoinKeys */
    bool nulls_match;
    List *conditions;
    double selectivity; /* of keys and conditions, over all pairs of rows */
    double matched;     /* the share of outer rows that have a match */
    bool builds_outer;  /* chosen by tree_join */
} TreeJoin;

typedef struct TreeGroup {
    List *keys;
    List *key_refs;    /* with grouping sets: each key's sortgroupref, or 0 if every set has it */
    List *sets;        /* lists of sortgrouprefs, or NIL */
    List *aggregates;  /* Aggrefs */
    List *join_keys;   /* if set, `keys` are the inner sides of these, to be grouped in their joining form */
    double asked_keys; /* with those: how many the outer query passes sideways, or infinity */
    Tree *finer;       /* a grouping below that has computed the same aggregates, to be combined */
    bool partial;      /* the backend computes the query's keys from these, and PostgreSQL groups again */
} TreeGroup;

struct Tree {
    TreeKind kind;
    PlannerInfo *root; /* whose Vars the node's expressions use */
    Relids relids;     /* whose Vars it yields; NULL once the query's grouping has replaced them */
    Tree *input;
    double rows;
    Cost cost;
    Cost feed_cost; /* the part of `cost` that the backend spends */
    bool reads_table;
    bool repeatable; /* would a second run surely give the same values? */
    union {
        List *parts; /* TREE_SCAN: the range table indexes of the table or its partitions */
        Path *path;  /* TREE_FEED */
        struct {
            List *clauses;
            bool floats; /* they hold subqueries, and may wait for joins that leave fewer rows */
        } filter;
        TreeJoin join;
        TreeGroup group;
        struct {
            List *columns; /* by attribute number */
            bool shared;   /* a CTE: its input is computed once for all references */
        } project;
        List *exprs;   /* TREE_SUBQUERIES */
        List *members; /* TREE_UNION */
        JoinKey *key;  /* TREE_SIDEWAYS */
    };
};

Tree *tree_scan(PlannerInfo *root, const RelOptInfo *rel, List *parts, double rows);
Tree *tree_feed(PlannerInfo *root, Path *path, bool repeatable);
Tree *tree_filter(Tree *input, List *clauses, Selectivity selectivity, bool floats);
Tree *tree_subqueries(Tree *input, List *exprs);
Tree *tree_project(PlannerInfo *root, const RelOptInfo *rel, Tree *input, List *columns, bool shared);
Tree *tree_union(PlannerInfo *root, const RelOptInfo *rel, List *members);
Tree *tree_sideways(Tree *input, JoinKey *key, Selectivity selectivity);

/* The same tree at no cost, for a CTE: PostgreSQL adds a CTE's cost to every plan, whether or not it runs. */
Tree *tree_prepaid(const Tree *tree);

/* Builds on whichever side is cheaper. The result may be a floating filter over the join. */
Tree *tree_join(Tree *outer, const TreeJoin *join, Relids relids);

/* `relids` is NULL for the query's own grouping, and the input's for one made ahead of a join. */
Tree *tree_group(Tree *input, const TreeGroup *group, Relids relids);

/* Is there more to it than reading columns, or than a subquery that has its own plan? */
bool tree_computes(const Tree *tree);

#endif
