/* Decides how a table can take an import's rows. */
#ifndef STRATA_PG_LOAD_TARGET_SURVEY_H
#define STRATA_PG_LOAD_TARGET_SURVEY_H

#include "pg/load/target/segment_writer.h"

/* Each reason completes "because ...". */
typedef struct TableSurvey {
    const char *needs_rows;   /* why the rows must go in one by one, or NULL if they can go as segments */
    const char *needs_leader; /* why no worker may help, or NULL */
    bool sees_own_rows;       /* the user's code may look at the table after each row */
    LoadedTable *leaves;
    int leaf_count;
    bool *routing_columns; /* those that insertion_route() reads */
} TableSurvey;

/* Locks every partition. The defaults of the `supplied` columns, which count from 0, are never used. */
TableSurvey survey_table(Relation table, const Bitmapset *supplied);

#endif
