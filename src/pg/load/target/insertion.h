/* The executor's part in inserting rows, in the steps that COPY takes. A leaf is a table that stores rows. */
#ifndef STRATA_PG_LOAD_TARGET_INSERTION_H
#define STRATA_PG_LOAD_TARGET_INSERTION_H

#include "executor/execPartition.h"

typedef struct Insertion {
    Relation table;
    CommandId command;
    EState *estate;
    ResultRelInfo *root;
    ModifyTableState *modify;
    PartitionTupleRouting *routing; /* NULL unless the table is partitioned */
} Insertion;

/* Raises what COPY FROM would, if the user may not fill these columns, which count from 0. */
void insertion_check_allowed(Relation table, const Bitmapset *columns);

/* The caller holds RowExclusiveLock. */
Insertion *insertion_begin(Relation table, CommandId command);
void insertion_end(Insertion *insertion);

/* The leader calls these around all rows. They fire the statement's triggers, and those that rows queued. */
void insertion_begin_statement(Insertion *insertion);
void insertion_end_statement(Insertion *insertion);

/* Reads only the columns of partition keys, and those of the table's own bounds. */
ResultRelInfo *insertion_route(Insertion *insertion, TupleTableSlot *slot);

/* The row with the leaf's columns. */
TupleTableSlot *insertion_convert(Insertion *insertion, ResultRelInfo *leaf, TupleTableSlot *slot);

/* Computes generated columns, and checks the constraints that need no other row. */
void insertion_check_row(Insertion *insertion, ResultRelInfo *leaf, TupleTableSlot *slot);

/* For a row that has been stored: makes its index entries, and queues its triggers. */
void insertion_finish_row(Insertion *insertion, ResultRelInfo *leaf, TupleTableSlot *slot);

#endif
