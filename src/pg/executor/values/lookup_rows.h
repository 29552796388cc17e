/* Runs a lookup function on rows of operands, in a backend or in a parallel worker. */
#ifndef STRATA_PG_EXECUTOR_VALUES_LOOKUP_ROWS_H
#define STRATA_PG_EXECUTOR_VALUES_LOOKUP_ROWS_H

#include "nodes/params.h"

#include "pg/executor/values/convert.h"

#define ANSWER_BYTES ((u64)32 << 20) /* a reply ends with the answer that passes this */

typedef struct Lookups {
    Node *function;
    ParamListInfo params;
    const Rows *arguments;
    RowsBuilder *answers; /* for the first rows of those */
    bool may_pause;       /* once it is clear that workers would repay their start */
    double row_seconds;   /* what a row took, if it has paused */

    List *operands; /* a Var for each */
    Converter *inputs;
} Lookups;

/* Fills in the last two fields. False if the arguments do not suit the function. */
bool lookups_prepare(Lookups *lookups);

bool lookups_are_done(const Lookups *lookups);

/* Goes on from the last answer, until the end, a pause or an error. Nothing that it sets up outlasts it. */
void lookups_answer(Lookups *lookups);

#endif
