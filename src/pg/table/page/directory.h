/* The metapage, and the directory that leads from it to each group's page. */
#ifndef STRATA_STORAGE_DIRECTORY_H
#define STRATA_STORAGE_DIRECTORY_H

#include "pg/table/page/page.h"

Id128 random_id(void);

/* An empty file gives a header of zeros. */
TableHeader header_read(Relation relation);

/* Locks the metapage exclusively, creating it in an empty file. header_save() unlocks it. */
Buffer header_lock(Relation relation, TableHeader *header);
void header_save(Relation relation, Buffer buffer, const TableHeader *header);

/* Must precede every change to what a snapshot sees. */
void header_note_writer(Relation relation, FullTransactionId writer);

/* Must come between unlinking pages and giving them up: it voids the segment lists that backends remember. */
void header_note_layout_change(Relation relation);

void header_add_rows(Relation relation, int64 rows);
void header_set_rows(Relation relation, int64 rows);

/* The number of the directory page with this index. */
BlockNumber directory_page(Relation relation, uint32 index);
void directory_repoint_page(Relation relation, uint32 index, BlockNumber block);

/* NO_PAGE if the group does not exist, or no longer does. */
BlockNumber directory_find(Relation relation, uint32 group);
void directory_repoint(Relation relation, uint32 group, BlockNumber block);

/* Adds an empty group, to the open ones too if `open`. */
uint32 directory_add_group(Relation relation, bool open);
void directory_forget_open_group(Relation relation, uint32 group);

/* InvalidBuffer if there is no such group. */
Buffer group_lock(Relation relation, uint32 group, int mode);
bool group_copy(Relation relation, uint32 group, GroupPage *copy);

/* Stores the parts of a changed copy that differ, and unlocks the page, which was locked exclusively. */
void group_save(Relation relation, Buffer buffer, const GroupPage *copy);

/* For VACUUM: puts `entries` in place of the segments from offset `first` to `end`. False if they do not fit.
 */
bool group_replace_segments(Relation relation, uint32 group, uint32 first, uint32 end,
                            const SegmentEntry *entries, uint32 count);

static inline Size group_page_size(uint32 segments)
{
    return offsetof(GroupPage, segments) + segments * sizeof(SegmentEntry);
}

/* Whether the group will never take another row, but for those of a loader that has claimed it. */
bool group_is_full(const GroupHeader *header);

/* The segment whose span holds the offset, or NULL. */
const SegmentEntry *group_segment_at(const GroupPage *page, uint32 offset);

/* Locks the state page of a row exclusively, making it if need be. The group page is locked exclusively. */
Buffer group_lock_states(Relation relation, Buffer group, RowNumber row);

#endif
