/* The access method's callbacks that write and lock rows. */
#ifndef STRATA_PG_TABLE_WRITE_MODIFY_H
#define STRATA_PG_TABLE_WRITE_MODIFY_H

#include "access/tableam.h"

#include "pg/table/row/marked_rows.h"
#include "pg/table/segment/segment_import.h"

/* The conflict checks, logical records and counts of an INSERT, for a segment that this command linked. */
void modify_note_segment(Relation relation, uint32 group, const SegmentEntry *entry);

/*
 * segment_import(), and then those. The caller holds RowExclusiveLock at least, knows that no trigger or
 * constraint is left to see the rows, and indexes them. `options` may have TABLE_INSERT_FROZEN.
 */
SegmentEntry modify_insert_segment(Relation relation, const EncodedSegment *segment, CommandId command,
                                   int options, uint32 *group);

/*
 * marked_rows_begin() for a statement. If it updates, it changes no key of an index that is unique or
 * excludes, and moves no row to another partition.
 */
MarkedRows *modify_mark_rows(Relation relation, const RowNumber *rows, uint32 *count, CommandId command,
                             bool deletes);

/* Deletes rows that no trigger or RETURNING will see, up to the first that is held. Returns how many those
 * are. */
uint32 modify_delete_rows(Relation relation, const RowNumber *rows, uint32 count, CommandId command);

void modify_add_callbacks(TableAmRoutine *routine);

#endif
