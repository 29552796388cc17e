/* Sorts rows by a table's declared order: rising, with NULLs last, and text by its bytes, as segments' bounds
 * are. */
#ifndef STRATA_PG_TABLE_SEGMENT_ROW_SORTER_H
#define STRATA_PG_TABLE_SEGMENT_ROW_SORTER_H

#include "executor/tuptable.h"
#include "utils/rel.h"
#include "utils/sortsupport.h"

#include "pg/table/page/layout.h"

typedef struct RowSorter RowSorter;

/* Where a row comes from. Rows with equal keys keep the order of their numbers. */
typedef struct RowSource {
    RowNumber number;
    Inserter inserter;
} RowSource;

/* A comparator for each key of `order`, which is column_order_get()'s. They are palloc'd. */
SortSupport row_order_comparators(Relation relation, const List *order);

/* The sorter lies in CurrentMemoryContext, and its files belong to the CurrentResourceOwner of its calls. */
RowSorter *row_sorter_begin(Relation relation, const List *order, int kilobytes);
void row_sorter_end(RowSorter *sorter);

/* Copies the row. Its values may be links. */
void row_sorter_put(RowSorter *sorter, Relation relation, TupleTableSlot *slot, RowSource source);

/* The first call sorts. The slot has the table's columns and then the source's, or is NULL after the last
 * row. */
TupleTableSlot *row_sorter_next(RowSorter *sorter);
TupleDesc row_sorter_descriptor(const RowSorter *sorter);
/* For any slot with that descriptor. */
RowSource row_source_of(TupleTableSlot *sorted);

#endif
