/* Reads and changes the metapage, the directory and the groups' pages. */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "storage/proc.h"

#include "pg/table/page/directory.h"
#include "pg/table/page/space.h"

Id128 random_id(void)
{
    Id128 id;
    if (!pg_strong_random(&id, sizeof id))
        elog(ERROR, "could not generate a random identifier");
    return id;
}

/*
 * Until the metapage's record is flushed the file stays within FIXED_PAGES, so a blank metapage in a longer
 * file is damage. The target block, which truncation resets, remembers the answer.
 */
static bool has_metapage(Relation relation)
{
    if (RelationGetTargetBlock(relation) != InvalidBlockNumber)
        return true;
    BlockNumber pages = space_file_pages(relation);
    if (pages == 0)
        return false;
    if (pages <= FIXED_PAGES) {
        Buffer buffer = ReadBuffer(relation, META_BLOCK);
        LockBuffer(buffer, BUFFER_LOCK_SHARE);
        bool blank = PageIsNew(BufferGetPage(buffer));
        UnlockReleaseBuffer(buffer);
        if (blank)
            return false;
    }
    RelationSetTargetBlock(relation, META_BLOCK);
    return true;
}

static void create_metapage(Relation relation)
{
    TableHeader header = {.magic = STORAGE_MAGIC,
                          .version = STORAGE_VERSION,
                          .inverted_version = (uint16)~STORAGE_VERSION,
                          .table_id = random_id()};
    SpacePage space = {.pages = FIXED_PAGES};
    space_extend_file(relation, FIXED_PAGES);
    Buffer meta = ReadBuffer(relation, META_BLOCK);
    LockBuffer(meta, BUFFER_LOCK_EXCLUSIVE);
    if (PageIsNew(BufferGetPage(meta))) {
        Buffer free_list = page_lock_new(relation, SPACE_BLOCK, NULL);
        edit_begin(relation);
        edit_format(meta, PAGE_META, 0, 0);
        edit_write(meta, page_body(meta), &header, sizeof header);
        edit_format(free_list, PAGE_SPACE, 0, 0);
        edit_write(free_list, page_body(free_list), &space, offsetof(SpacePage, runs));
        edit_finish();
        UnlockReleaseBuffer(free_list);
        if (RelationNeedsWAL(relation))
            XLogFlush(PageGetLSN(BufferGetPage(meta)));
    }
    UnlockReleaseBuffer(meta);
}

/* It does not hold back relfrozenxid, so it may be old enough to look like the future. */
TransactionId header_rewrite_horizon(const TableHeader *header)
{
    return header->chores & CHORE_CONFLICT &&
                   TransactionIdPrecedes(header->rewrite_horizon, ReadNextTransactionId())
               ? header->rewrite_horizon
               : InvalidTransactionId;
}

static void refuse_old_snapshot(Relation relation, const TableHeader *header)
{
    if (TransactionIdIsValid(MyProc->xmin) &&
        TransactionIdPrecedesOrEquals(MyProc->xmin, header_rewrite_horizon(header)))
        ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
                errmsg("canceling statement due to conflict with recovery"),
                errdetail("Table \"%s\" was rewritten without row versions that the query might need to see.",
                          RelationGetRelationName(relation)));
}

static Buffer lock_metapage(Relation relation, int mode)
{
    Buffer buffer = page_lock(relation, META_BLOCK, PAGE_META, 0, mode);
    if (TransactionStartedDuringRecovery())
        refuse_old_snapshot(relation, page_body(buffer));
    return buffer;
}

TableHeader header_read(Relation relation)
{
    TableHeader header = {0};
    if (has_metapage(relation)) {
        Buffer buffer = lock_metapage(relation, BUFFER_LOCK_SHARE);
        header = *(TableHeader *)page_body(buffer);
        UnlockReleaseBuffer(buffer);
    }
    return header;
}

Buffer header_lock(Relation relation, TableHeader *header)
{
    if (!has_metapage(relation))
        create_metapage(relation);
    Buffer buffer = lock_metapage(relation, BUFFER_LOCK_EXCLUSIVE);
    *header = *(TableHeader *)page_body(buffer);
    return buffer;
}

void header_save(Relation relation, Buffer buffer, const TableHeader *header)
{
    Assert(page_is_locked_exclusively(buffer) && header->open_count <= MAX_OPEN_GROUPS);
    Size size = offsetof(TableHeader, open_groups) + header->open_count * sizeof *header->open_groups;
    if (memcmp(page_body(buffer), header, size) != 0)
        page_write(relation, buffer, page_body(buffer), header, size);
    UnlockReleaseBuffer(buffer);
}

void header_raise_version(Relation relation)
{
    Assert(no_page_is_locked());
    TableHeader header = header_read(relation);
    if (header.magic != STORAGE_MAGIC || header.version == STORAGE_VERSION)
        return;
    Buffer buffer = header_lock(relation, &header);
    header.version = STORAGE_VERSION;
    header.inverted_version = (uint16)~STORAGE_VERSION;
    header_save(relation, buffer, &header);
}

void header_note_writer(Relation relation, FullTransactionId writer)
{
    Assert(FullTransactionIdIsValid(writer));
    TableHeader header = header_read(relation);
    if (!FullTransactionIdPrecedes(header.newest_writer, writer))
        return;
    Buffer buffer = header_lock(relation, &header);
    if (FullTransactionIdPrecedes(header.newest_writer, writer))
        header.newest_writer = writer;
    header_save(relation, buffer, &header);
}

void header_note_layout_change(Relation relation)
{
    TableHeader header;
    Buffer buffer = header_lock(relation, &header);
    header.layout_version++;
    header_save(relation, buffer, &header);
}

void header_set_rewrite_horizon(Relation relation, TransactionId horizon)
{
    TableHeader header;
    Buffer buffer = header_lock(relation, &header);
    Assert(header.version == STORAGE_VERSION);
    header.chores |= CHORE_CONFLICT;
    header.rewrite_horizon = horizon;
    page_write(relation, buffer, page_body(buffer), &header, sizeof header);
    UnlockReleaseBuffer(buffer);
}

bool header_has_chore(Relation relation, uint32 chores)
{
    return header_read(relation).chores & chores;
}

void header_change_chores(Relation relation, uint32 done, uint32 due)
{
    TableHeader header;
    if (!has_metapage(relation))
        return;
    Buffer buffer = header_lock(relation, &header);
    header.chores = (header.chores & ~done) | due;
    header_save(relation, buffer, &header);
}

void header_add_rows(Relation relation, int64 rows)
{
    TableHeader header;
    Buffer buffer = header_lock(relation, &header);
    header.row_estimate += rows;
    header_save(relation, buffer, &header);
}

void header_set_rows(Relation relation, int64 rows)
{
    TableHeader header;
    if (!has_metapage(relation))
        return;
    Buffer buffer = header_lock(relation, &header);
    header.row_estimate = rows;
    header_save(relation, buffer, &header);
}

BlockNumber directory_page(Relation relation, uint32 index)
{
    Assert(index < MAX_DIRECTORY_PAGES);
    Buffer buffer = lock_metapage(relation, BUFFER_LOCK_SHARE);
    BlockNumber block = ((MetaPage *)page_body(buffer))->directory_pages[index];
    UnlockReleaseBuffer(buffer);
    return block;
}

void directory_repoint_page(Relation relation, uint32 index, BlockNumber block)
{
    Assert(CheckRelationLockedByMe(relation, AccessExclusiveLock, false));
    Buffer buffer = lock_metapage(relation, BUFFER_LOCK_EXCLUSIVE);
    page_write(relation, buffer, &((MetaPage *)page_body(buffer))->directory_pages[index], &block,
               sizeof block);
    UnlockReleaseBuffer(buffer);
}

static Buffer lock_directory_page(Relation relation, const MetaPage *meta, uint32 group, int mode)
{
    uint32 index = group / DIRECTORY_PAGE_GROUPS;
    return page_lock(relation, meta->directory_pages[index], PAGE_DIRECTORY, index, mode);
}

static BlockNumber *directory_slot(Buffer directory, uint32 group)
{
    return (BlockNumber *)page_body(directory) + group % DIRECTORY_PAGE_GROUPS;
}

BlockNumber directory_find(Relation relation, uint32 group)
{
    BlockNumber block = NO_PAGE;
    if (!has_metapage(relation))
        return block;
    Buffer meta = lock_metapage(relation, BUFFER_LOCK_SHARE);
    if (group < ((MetaPage *)page_body(meta))->header.groups) {
        Buffer directory = lock_directory_page(relation, page_body(meta), group, BUFFER_LOCK_SHARE);
        block = *directory_slot(directory, group);
        UnlockReleaseBuffer(directory);
    }
    UnlockReleaseBuffer(meta);
    return block;
}

void directory_repoint(Relation relation, uint32 group, BlockNumber block)
{
    Assert(block == NO_PAGE ? upkeep_is_locked(relation)
                            : CheckRelationLockedByMe(relation, AccessExclusiveLock, false));
    Buffer meta = lock_metapage(relation, BUFFER_LOCK_SHARE);
    Buffer directory = lock_directory_page(relation, page_body(meta), group, BUFFER_LOCK_EXCLUSIVE);
    page_write(relation, directory, directory_slot(directory, group), &block, sizeof block);
    UnlockReleaseBuffer(directory);
    UnlockReleaseBuffer(meta);
}

static void remove_open_group(TableHeader *header, uint32 index)
{
    header->open_count--;
    memmove(&header->open_groups[index], &header->open_groups[index + 1],
            (header->open_count - index) * sizeof *header->open_groups);
}

uint32 directory_add_group(Relation relation, bool open)
{
    TableHeader header;
    Buffer meta = header_lock(relation, &header);
    MetaPage *stored = page_body(meta);
    uint32 group = header.groups++;
    if (group == MAX_GROUPS)
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("strata table \"%s\" has used all its row numbers", RelationGetRelationName(relation)),
                errhint("VACUUM FULL numbers the rows afresh."));
    if (open && header.open_count == MAX_OPEN_GROUPS)
        remove_open_group(&header, 0);
    if (open)
        header.open_groups[header.open_count++] = group;

    bool new_directory = group % DIRECTORY_PAGE_GROUPS == 0;
    Buffer directory = new_directory ? space_new_page(relation)
                                     : lock_directory_page(relation, stored, group, BUFFER_LOCK_EXCLUSIVE);
    Buffer page = space_new_page(relation);
    BlockNumber directory_block = BufferGetBlockNumber(directory), block = BufferGetBlockNumber(page);
    edit_begin(relation);
    edit_write(meta, stored, &header, sizeof header);
    if (new_directory) {
        uint32 index = group / DIRECTORY_PAGE_GROUPS;
        edit_write(meta, &stored->directory_pages[index], &directory_block, sizeof directory_block);
        edit_format(directory, PAGE_DIRECTORY, index, 0);
    }
    edit_write(directory, directory_slot(directory, group), &block, sizeof block);
    edit_format(page, PAGE_GROUP, group, group_page_size(0));
    edit_finish();
    UnlockReleaseBuffer(page);
    UnlockReleaseBuffer(directory);
    UnlockReleaseBuffer(meta);
    return group;
}

void directory_forget_open_group(Relation relation, uint32 group)
{
    TableHeader header;
    Buffer buffer = header_lock(relation, &header);
    for (uint32 i = 0; i < header.open_count; i++)
        if (header.open_groups[i] == group)
            remove_open_group(&header, i);
    header_save(relation, buffer, &header);
}

Buffer group_lock(Relation relation, uint32 group, int mode)
{
    BlockNumber block = directory_find(relation, group);
    return block == NO_PAGE ? InvalidBuffer : page_lock(relation, block, PAGE_GROUP, group, mode);
}

bool group_copy(Relation relation, uint32 group, GroupPage *copy)
{
    Buffer buffer = group_lock(relation, group, BUFFER_LOCK_SHARE);
    if (!BufferIsValid(buffer))
        return false;
    const GroupPage *page = page_body(buffer);
    memcpy(copy, page, group_page_size(page->header.segment_count));
    UnlockReleaseBuffer(buffer);
    return true;
}

void group_save(Relation relation, Buffer buffer, const GroupPage *copy)
{
    Assert(page_is_locked_exclusively(buffer) && copy->header.segment_count <= GROUP_MAX_SEGMENTS);
    GroupPage *stored = page_body(buffer);
    Size segments_size = copy->header.segment_count * sizeof(SegmentEntry);
    bool header_differs = memcmp(&stored->header, &copy->header, sizeof copy->header) != 0;
    bool states_differ = memcmp(stored->state_pages, copy->state_pages, sizeof copy->state_pages) != 0;
    if (header_differs || states_differ || memcmp(stored->segments, copy->segments, segments_size) != 0) {
        edit_begin(relation);
        edit_write(buffer, &stored->header, &copy->header, sizeof copy->header);
        if (states_differ)
            edit_write(buffer, stored->state_pages, copy->state_pages, sizeof copy->state_pages);
        edit_write(buffer, stored->segments, copy->segments, segments_size);
        edit_finish();
    }
    UnlockReleaseBuffer(buffer);
}

bool group_replace_segments(Relation relation, uint32 group, uint32 first, uint32 end,
                            const SegmentEntry *entries, uint32 count)
{
    Assert(upkeep_is_locked(relation));
    Assert(count == 0 ||
           (first <= entries[0].first && entries[count - 1].first + entries[count - 1].span <= end));
    Buffer buffer = group_lock(relation, group, BUFFER_LOCK_EXCLUSIVE);
    const GroupPage *stored = page_body(buffer);
    uint32 total = stored->header.segment_count, before = 0, after = 0;
    for (uint32 i = 0; i < total; i++) {
        before += stored->segments[i].first < first;
        after += stored->segments[i].first >= end;
    }
    /* One entry is kept for a loader that has claimed the group. */
    if (before + count + after > Max(total, GROUP_MAX_SEGMENTS - 1)) {
        UnlockReleaseBuffer(buffer);
        return false;
    }
    GroupPage page;
    memcpy(&page, stored, group_page_size(before));
    memcpy(&page.segments[before], entries, count * sizeof *entries);
    memcpy(&page.segments[before + count], &stored->segments[total - after], after * sizeof *entries);
    page.header.segment_count = before + count + after;
    group_save(relation, buffer, &page);
    return true;
}

bool group_is_full(const GroupHeader *header)
{
    /* The last entries are kept for the segments that VACUUM makes of the tail. */
    return header->closed || header->next_offset == GROUP_ROWS || header->bytes >= GROUP_MAX_BYTES ||
           header->segment_count >= GROUP_MAX_SEGMENTS - 4;
}

TransactionId group_inserting_xid(const GroupHeader *header)
{
    return TransactionIdIsValid(header->claim_xid) ? header->claim_xid : GetCurrentTransactionIdIfAny();
}

const SegmentEntry *group_segment_at(const GroupPage *page, uint32 offset)
{
    for (uint32 i = 0; i < page->header.segment_count; i++)
        if (offset - page->segments[i].first < page->segments[i].span)
            return &page->segments[i];
    return NULL;
}
