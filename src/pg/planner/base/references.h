/* Follows an expression's references to what the planner keeps elsewhere: subqueries, CTEs
 * and placeholders. */
#ifndef STRATA_PG_PLANNER_BASE_REFERENCES_H
#define STRATA_PG_PLANNER_BASE_REFERENCES_H

#include "nodes/pathnodes.h"

/* The SubPlans in an expression. Of alternatives it takes the hashed one. */
List *subplans_in(Node *expr);
SubPlan *subplan_of(Node *node);
PlannerInfo *subplan_root(const PlannerInfo *root, const SubPlan *subplan);

typedef struct CteUse {
    PlannerInfo *root;
    const PlannerInfo *owner; /* whose WITH defines it */
    bool shared;              /* it has other references */
} CteUse;

/* For a reference that is not a recursive query's to itself. */
CteUse cte_of(const PlannerInfo *root, const RangeTblEntry *rte);

/* Has it a column, an aggregate or a window function? */
bool reads_rows(Node *expr);
List *params_in(Node *expr);
bool uses_params(Node *expr, const Bitmapset *exec_params);
bool has_param_of_kind(Node *expr, ParamKind kind);

/* The InitPlan that sets the Param, in this query or one around it; or NULL. */
SubPlan *init_plan_setting(const PlannerInfo *root, const Param *param);

/* Where a placeholder is computed, and which other relations it reads by LATERAL. */
Relids placeholder_relids(const PlannerInfo *root, const PlaceHolderVar *placeholder);
Relids placeholder_lateral_relids(const PlannerInfo *root, const PlaceHolderVar *placeholder);

/* The expressions of RestrictInfos, constant ones included. */
List *clauses_of(List *restrictinfos);

/* The query's select list. A set operation's names the columns of its first member. */
List *query_target(const PlannerInfo *root);

#endif
