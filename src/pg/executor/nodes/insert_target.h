/* Gives the segments that the engine has made to the table of an INSERT, with its indexes and partitions. */
#ifndef STRATA_PG_EXECUTOR_NODES_INSERT_TARGET_H
#define STRATA_PG_EXECUTOR_NODES_INSERT_TARGET_H

#include "nodes/execnodes.h"

#include "pg/table/segment/segment_import.h"

typedef struct InsertTarget InsertTarget;

/* It lasts as long as the statement. */
InsertTarget *insert_target_open(ModifyTableState *insert);
void insert_target_put(InsertTarget *target, const EncodedSegment *segment);

/* A table with an order gets its rows only now. */
void insert_target_finish(InsertTarget *target);

#endif
