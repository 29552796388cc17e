/* Lowers grouping keys and SQL aggregates to the words of a group table, and back. */
#ifndef STRATA_ENGINE_OPS_GROUP_GROUP_PLAN_H
#define STRATA_ENGINE_OPS_GROUP_GROUP_PLAN_H

#include "engine/bind/sql_value.h"

/*
 * Results are built over placeholders for an entry's words, which are replaced by loads once the table's
 * shape and address are known.
 */
typedef struct GroupWord {
    Node *input;
    Node *stored;
} GroupWord;

typedef struct GroupPlan {
    Binder *binder;
    u64 most_rows; /* no accumulator wraps within this many */
    bool has_keys;
    Node *position; /* set if rows have an order, which then decides between equal extremes */

    GroupWord *texts;
    u32 text_count;
    GroupWord *words; /* narrow keys, packed as the digits of mixed-radix numbers */
    u32 word_count;
    u64 combinations; /* that the last word can take, or 0 if it is full */

    Accumulator *accumulators;
    Node **accumulated;
    u32 accumulator_count;
    Node *input_error;
} GroupPlan;

/* Each returns the column as the table's entries give it. */
SqlValue group_plan_key(GroupPlan *plan, const SqlValue *input);
SqlValue group_plan_aggregate(GroupPlan *plan, AggregateKind kind, const SqlValue *input);

/* Has any row reached this entry? */
Node *group_plan_presence(GroupPlan *plan);

#endif
