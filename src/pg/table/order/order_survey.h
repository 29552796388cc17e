/* Finds the segments that keep a table from being in its order. */
#ifndef STRATA_PG_TABLE_ORDER_ORDER_SURVEY_H
#define STRATA_PG_TABLE_ORDER_ORDER_SURVEY_H

#include "utils/rel.h"
#include "utils/snapshot.h"

/* The rows of a group from offset `first` to `end`. */
typedef struct RowSpan {
    uint32 group;
    uint32 first;
    uint32 end;
} RowSpan;

/*
 * Returns lists of RowSpans, in CurrentMemoryContext. Once the rows of each list have been sorted and cut
 * into segments, no segment's keys reach into another's. A segment that is sorted and overlaps no other is in
 * no list, unless it and a neighbour are both small. The tail is left out.
 */
List *order_survey(Relation relation, const List *order, Snapshot snapshot);

#endif
