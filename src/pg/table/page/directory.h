/*
 * The metapage, and the directory that leads from it to each group's page. Whatever takes a relation here
 * starts at the metapage, so the caller has none of the table's pages locked, but where it passes one.
 */
#ifndef STRATA_PG_TABLE_PAGE_DIRECTORY_H
#define STRATA_PG_TABLE_PAGE_DIRECTORY_H

#include "pg/table/page/page.h"

Id128 random_id(void);

/* An empty file gives a header of zeros. */
TableHeader header_read(Relation relation);

/*
 * Locks the metapage exclusively, creating it in an empty file. header_save() unlocks it, and stores every
 * field but rewrite_horizon.
 */
Buffer header_lock(Relation relation, TableHeader *header);
void header_save(Relation relation, Buffer buffer, const TableHeader *header);

/* Must precede the storing of anything that an older format lacks. No page may be locked. */
void header_raise_version(Relation relation);

/*
 * Must precede every change to what a snapshot sees, or other backends would go on with the segment lists
 * that they remember. `writer` is the top-level transaction.
 */
void header_note_writer(Relation relation, FullTransactionId writer);

/* Must come between unlinking pages and giving them up: it voids the segment lists that backends remember. */
void header_note_layout_change(Relation relation);

/*
 * On a standby, a transaction whose snapshot may take the horizon for running gets serialization_failure when
 * it reads the metapage. The getter returns InvalidTransactionId if there is none.
 */
TransactionId header_rewrite_horizon(const TableHeader *header);
void header_set_rewrite_horizon(Relation relation, TransactionId horizon);

/* These take VacuumChore bits. The second does nothing to an empty file. */
bool header_has_chore(Relation relation, uint32 chores);
void header_change_chores(Relation relation, uint32 done, uint32 due);

/* These change the planner's estimate alone, and no abort undoes them. */
void header_add_rows(Relation relation, int64 rows);
void header_set_rows(Relation relation, int64 rows);

/*
 * The number of the directory page with this index, which must exist. Moving one takes AccessExclusiveLock.
 */
BlockNumber directory_page(Relation relation, uint32 index);
void directory_repoint_page(Relation relation, uint32 index, BlockNumber block);

/* NO_PAGE if the group does not exist, or no longer does. */
BlockNumber directory_find(Relation relation, uint32 group);

/*
 * For VACUUM. Moving a group takes AccessExclusiveLock, since writers may be on their way to the old page.
 * Without it, `block` is NO_PAGE and the group is empty and full, so that they would do nothing there.
 */
void directory_repoint(Relation relation, uint32 group, BlockNumber block);

/* Adds an empty group, to the open ones too if `open`; another backend may then fill or claim it first. */
uint32 directory_add_group(Relation relation, bool open);

/* Only keeps inserts from looking there. A loader keeps its claim. */
void directory_forget_open_group(Relation relation, uint32 group);

/*
 * InvalidBuffer if there is no such group. The directory is let go first, so VACUUM may have unlinked the
 * page by then; it stays intact while the caller has a snapshot.
 */
Buffer group_lock(Relation relation, uint32 group, int mode);

/* False if there is no such group. The pages that the copy names last as long as the caller's snapshot. */
bool group_copy(Relation relation, uint32 group, GroupPage *copy);

/* Stores the parts of a changed copy that differ, and unlocks the page, which was locked exclusively. */
void group_save(Relation relation, Buffer buffer, const GroupPage *copy);

/*
 * For VACUUM: puts `entries`, which are in row order, in place of the segments that start from offset `first`
 * to `end`. False if they do not fit; their blobs are then left to the next sweep. A writer only appends a
 * segment, so the caller's older copy of these entries is still right.
 */
bool group_replace_segments(Relation relation, uint32 group, uint32 first, uint32 end,
                            const SegmentEntry *entries, uint32 count);

static inline Size group_page_size(uint32 segments)
{
    return offsetof(GroupPage, segments) + segments * sizeof(SegmentEntry);
}

/* Whether the group will never take another row, but for those of a loader that has claimed it. */
bool group_is_full(const GroupHeader *header);

/* Who is adding rows to the group, for those that come frozen. A loader may write from another
 * subtransaction. */
TransactionId group_inserting_xid(const GroupHeader *header);

/* The segment whose span holds the offset, or NULL. */
const SegmentEntry *group_segment_at(const GroupPage *page, uint32 offset);

#endif
