/*
 * A relation as the engine would compute it: a tree of logical operators over PostgreSQL expressions, with
 * estimated rows and cost. Trees never change once built, so alternatives share their inputs.
 */
#ifndef STRATA_PG_PLANNER_TREE_TREE_H
#define STRATA_PG_PLANNER_TREE_TREE_H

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
    TREE_CHECK,      /* declines the query unless each of `exprs` is true or NULL, for every row */
    TREE_WINDOW,     /* sorts its rows, and perhaps cuts them and computes window functions */
    TREE_SET,        /* UNION without ALL, INTERSECT or EXCEPT */
    TREE_REPEAT,     /* yields each row a number of times */
    TREE_ROW,        /* one row of no columns */
    TREE_BINDINGS,   /* the rows of `binding` */
} TreeKind;

typedef struct Tree Tree;

typedef struct JoinKey {
    Expr *outer;
    Expr *inner;
    Oid equality;
    Oid collation;
    int outer_side; /* which of the operator's operands `outer` is */
} JoinKey;

/*
 * The distinct values that a query around gives to some Params, as a relation. A tree that is bound to it
 * yields its rows for each of those at once, and the Params are then columns.
 */
typedef struct Binding {
    List *params;
    Param *id; /* numbers the rows */
    double rows;
} Binding;

typedef struct TreeJoin {
    JoinType type; /* inner, left, full, semi or anti */
    Tree *inner;   /* the outer side is the tree's input */
    List *keys;    /* JoinKeys */
    bool nulls_match;
    List *conditions;
    double selectivity; /* of keys and conditions, over all pairs of rows */
    double matched;     /* the share of outer rows that have a match */
    /* Optional, of an inner join: an inner row needs only the matches that are greatest in this, or least. */
    Node *extreme;
    bool wants_least;
    List *alternatives; /* without keys: lists of JoinKeys, of which every match meets one; found by tree_join
                         */
    bool builds_outer;  /* chosen by tree_join */
    bool is_lateral;    /* the outer side gives the inner side's `lateral` references their values */
} TreeJoin;

typedef struct TreeGroup {
    List *keys;
    List *key_refs;    /* with grouping sets: each key's sortgroupref, or 0 if every set has it */
    List *sets;        /* lists of sortgrouprefs, or NIL */
    List *aggregates;  /* Aggrefs */
    List *join_keys;   /* if set, `keys` are the inner sides of these, to be grouped in their joining form */
    double asked_keys; /* with those or a binding: the most groups that are expected */
    const Binding *binding; /* if set, the first key is its id */
    Tree *finer;            /* a grouping below that has computed the same aggregates, to be combined */
} TreeGroup;

/* An order of rows, and how many of them are read. */
typedef struct Ordering {
    List *clauses; /* SortGroupClauses: as many of the wanted ones as the engine can sort by */
    List *exprs;   /* that they sort */
    List *pathkeys;
    int grouped_keys; /* by so many leading keys, equal rows need only be neighbours */
    bool optional;    /* the next step may prefer to hash */

    /* If set, only this many rows are read of those that are equal in the first `partition_keys` keys. */
    Node *count;
    double estimated_count;
    int partition_keys;
    bool with_ties;
    bool feeds_windows; /* of PostgreSQL's, so the select list cannot be computed yet */
} Ordering;

/* A window's partitions and peers tie in so many of the leading keys by which its rows are sorted. */
typedef struct WindowFrame {
    int partition_keys;
    int peer_keys;
    int options;      /* FRAMEOPTION flags */
    Node *offsets[2]; /* of the start and the end. For RANGE, the value of `key` there */
    Node *key;        /* this and the rest are for RANGE with an offset */
    bool descending;
    bool nulls_first;
    bool offsets_may_recede; /* from one row to the next, as when a month is added */
} WindowFrame;

typedef struct WindowCall {
    WindowFunc *function;
    WindowFrame frame;
    Node *rank; /* for min and max of values that have no narrow code: a number that rises as they do */
} WindowCall;

typedef struct TreeWindow {
    Ordering ordering; /* its count spares work, and may be ignored unless it is a Const */
    List *calls;
    bool is_stable;    /* rows that tie stay in their order */
    Tree *requirement; /* optional: checks that hold whether or not there is a row */
} TreeWindow;

/* Its members yield the same `columns`. */
typedef struct TreeSet {
    SetOperation operation;
    bool all;
    List *columns;
    const Binding *binding; /* to which the members are bound, if any */
} TreeSet;

struct Tree {
    TreeKind kind;
    PlannerInfo *root; /* whose Vars the node's expressions use */
    Relids relids;     /* whose Vars it yields; NULL once the query's grouping has replaced them */
    Tree *input;
    List *members;    /* for TREE_UNION and TREE_SET, instead */
    Bitmapset *bound; /* the Params that it yields as columns */
    List *lateral;    /* PlannerParamItems: the Params by which it reads other items of its FROM */
    double rows;
    Cost cost;
    Cost feed_cost;   /* the part of `cost` that the backend spends on its own paths */
    Cost lookup_cost; /* and the part that it spends on lookups */
    double surprise; /* the most times that a join within has more rows than PostgreSQL expects; at least 1 */
    const PlannerInfo
        *cte_owner; /* of a CTE within, for which PostgreSQL's plan would go to the engine too */
    bool reads_table;
    bool is_ordered; /* its rows come in an order that the result keeps, as PostgreSQL's plan would */
    bool is_sorted;  /* an ORDER BY gave that order */
    bool repeatable; /* would a second run surely give the same values? */
    union {
        List *parts; /* TREE_SCAN: the range table indexes of the table or its partitions */
        Path *path;  /* TREE_FEED */
        struct {
            List *clauses;
            bool floats; /* they are costly, and may wait for joins that leave fewer rows */
        } filter;
        TreeJoin join;
        TreeGroup group;
        struct {
            List *columns; /* by attribute number */
            bool shared;   /* a CTE: its input is computed once for all references */
        } project;
        TreeWindow window;
        TreeSet set;
        struct {
            Node *count;
            Param *number; /* of the copy, from 0 */
            Oid function;  /* that it stands in for */
        } repeat;
        const Binding *binding; /* TREE_BINDINGS */
        List *exprs;            /* TREE_SUBQUERIES and TREE_CHECK */
        JoinKey *key;           /* TREE_SIDEWAYS */
    };
};

/* For making further kinds: a bare node, one with its input's rows, and the adding of an input's cost. */
Tree *tree_create(TreeKind kind, PlannerInfo *root, Relids relids);
Tree *tree_above(TreeKind kind, Tree *input);
void tree_consume(Tree *tree, const Tree *input);

Tree *tree_scan(PlannerInfo *root, const RelOptInfo *rel, List *parts, double rows);
Tree *tree_feed(PlannerInfo *root, Path *path, bool repeatable);
Tree *tree_row(PlannerInfo *root, Relids relids);
Tree *tree_union(PlannerInfo *root, Relids relids, List *members);
Tree *tree_set(PlannerInfo *root, Relids relids, List *members, const TreeSet *set);
Tree *tree_check(Tree *input, List *conditions);
Tree *tree_window(Tree *input, const TreeWindow *window);
Tree *tree_repeat(Tree *input, Node *count, Param *number, Oid function, double times);
Tree *tree_sideways(Tree *input, JoinKey *key, Selectivity selectivity);

/* The same tree at no cost, for a CTE: PostgreSQL adds a CTE's cost to every plan, whether or not it runs. */
Tree *tree_prepaid(const Tree *tree, const PlannerInfo *owner);

/* Is there more to it than reading columns, or than a subquery that has its own plan? */
bool tree_computes(const Tree *tree);

/* The trees that a node reads, but for those of subqueries in its expressions. */
List *tree_inputs(const Tree *tree);

/* Its own expressions, which are in terms of its input if it has one. The list may hold Lists and NULLs. */
List *tree_exprs(const Tree *tree);

/* The grouping whose keys and aggregates the tree yields, or NULL. */
const TreeGroup *tree_grouping(const Tree *tree);

#endif
