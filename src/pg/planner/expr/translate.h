/* Translates PostgreSQL expressions into a program's. This is the one place that decides which can be. */
#ifndef STRATA_PG_PLANNER_EXPR_TRANSLATE_H
#define STRATA_PG_PLANNER_EXPR_TRANSLATE_H

#include "nodes/pathnodes.h"

#include "pg/planner/emit/builder.h"

#define NOT_A_LEAF (-2)

typedef struct Translator {
    ProgramBuilder *builder;
    PlannerInfo *root; /* for the statistics of Vars; may be NULL */

    /*
     * Offered every node, outermost first and perhaps many times. Returns the expression that stands for it
     * (a Var, Aggref, group key, SubPlan, PlaceHolderVar, correlation Param), NONE to refuse, or NOT_A_LEAF.
     * A Param that it leaves alone becomes a parameter; any other such leaf is refused.
     */
    i32 (*resolve)(struct Translator *translator, Node *node);
    void *context;

    /* The rest is private and starts as zero. */
    int depth;
    bool has_lookup;     /* for every row, not only for odd ones */
    int calls;           /* that enclose the node in hand */
    bool has_limits;     /* the outermost of those may meet a row that the engine cannot do */
    bool prefers_lookup; /* it reads strings at length, or builds them */
    ExprMap done;        /* what each node below the outermost gave, NONE included */
} Translator;

/* The expression's value, as value_type_of its type; or NONE. */
i32 translate_expr(Translator *translator, Node *expr);

/*
 * NULL if the expression can be pushed, otherwise why not. Vars, PlaceHolderVars, Aggrefs, GroupingFuncs,
 * WindowFuncs and SubPlans are taken as given, without looking inside.
 */
const char *expr_obstacle(PlannerInfo *root, Node *expr);

/* Would PostgreSQL work out a part of it? Leaves are taken as given here too. */
bool expr_has_lookup(PlannerInfo *root, Node *expr);

/*
 * `expr` with a lookup_argument in place of each part that the engine computes, which are listed in
 * `*operands`. NULL if PostgreSQL may not evaluate it apart from its rows.
 */
Node *function_of_operands(Node *expr, List **exprs);

/* Element `position` of an array in stored order, from 0. Only the engine can evaluate this node. */
Node *make_array_item(Node *array, Node *position);

/* Might it be more than built-in code that holds no resources? A callback for check_functions_in_node. */
bool function_escapes(Oid function, void *unused);

/* Does it only run built-in code that holds no resources, so that an error from it can be caught? */
bool expr_is_contained(Node *expr);

/* Is it so once the InitPlans behind its Params have run? */
bool expr_is_contained_but_for_params(Node *expr);

/* A condition of the form `column` `comparison` `value`, where both compare as their codes do. */
typedef struct ColumnBound {
    Var *column;
    ExprKind comparison;
    Node *value; /* constant during a scan, and either a Param or contained */
} ColumnBound;

bool expr_as_bound(Node *condition, ColumnBound *bound);

/*
 * `value`, which is one side (0 or 1) of an equality operator, in a form that the engine may compare with
 * the other side's. The result only serves as a key. NONE if the operator has no such form.
 */
i32 join_key_form(ProgramBuilder *builder, i32 value, Oid equality, Oid collation, int side);
const char *join_key_obstacle(Oid equality, Oid collation);

/* NULL if the engine groups the values of `expr` as `equality` does, so that a key is also a result. */
const char *group_key_obstacle(Node *expr, Oid equality);

/* The same for a stage that applies grouped_form to its keys, which takes any type that sorts. */
const char *loose_key_obstacle(Node *expr, Oid equality);
i32 grouped_form(ProgramBuilder *builder, i32 value, Node *expr);

/* Fills in all but the key's column and where NULLs go. False if the engine cannot order `expr` that way. */
bool sort_key_form(ProgramBuilder *builder, Node *expr, Oid sort_operator, SortKey *key);
const char *sort_key_obstacle(Node *expr, Oid sort_operator);

#endif
