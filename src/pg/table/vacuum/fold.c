/*
 * Unlinks the state pages that a group can do without. A reader may pair an older copy of the group's page
 * with a newer state page, so a state is never blanked in place: it stays complete until its whole page is
 * unlinked.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/memutils.h"

#include "pg/table/page/directory.h"
#include "pg/table/page/space.h"
#include "pg/table/page/states.h"
#include "pg/table/row/visible_group.h"
#include "pg/table/segment/segment.h"
#include "pg/table/vacuum/vacuum.h"

/* One WAL record holds a whole mask and its group's page. */
#define MAX_MASK_PAGES (MAX_GENERIC_XLOG_PAGES - 1)
/* A block that needs more entries keeps its own page. */
#define FEW_ENTRIES 32

typedef struct Folder {
    Relation relation;
    uint32 number;
    const SegmentEntry *unmasked; /* a segment whose dead rows are taken for masked, or NULL */

    Segment segment; /* the last that was looked at */
    RowMapBlock *map;
    u32 *mask;
} Folder;

static void look_at(Folder *folder, const SegmentEntry *entry)
{
    if (folder->segment.entry.head == entry->head)
        return;
    folder->segment = segment_open(folder->relation, entry);
    folder->map = segment_load_map(folder->relation, entry);
    folder->mask = segment_load_mask(folder->relation, entry);
}

/* Whether the group's page and its segments say the same of the row. */
static bool is_redundant(Folder *folder, const GroupPage *page, uint32 offset, const RowState *state)
{
    if (!TransactionIdIsValid(state->xmin))
        return true;
    const SegmentEntry *entry = group_segment_at(page, offset);
    if (!entry)
        return state->flags & ROW_DEAD &&
               (offset < page->header.next_offset || !TransactionIdIsValid(page->header.claim_xid));
    if (!(state->flags & ROW_DEAD) && !(state_is_frozen(state) && segment_is_frozen(entry)))
        return false;

    look_at(folder, entry);
    if (!(state->flags & ROW_DEAD))
        return segment_knows_inserter(&folder->segment, state);
    uint32 position = segment_position(entry, folder->map, offset);
    return position == NO_POSITION || (folder->mask && !mask_test(folder->mask, position)) ||
           (folder->unmasked && folder->unmasked->head == entry->head);
}

/* Returns whether the page is worth replacing by the entries that it still needs. */
static bool thin_shared_page(Folder *folder, const GroupPage *page, SharedStates *list)
{
    int before = list->count;
    list->count = 0;
    for (int i = 0; i < before; i++) {
        SharedState entry = list->entries[i];
        RowState state = shared_state_get(&entry);
        for (uint32 rows = entry.rows; rows;) {
            uint32 offset = shared_state_take(&entry, &rows);
            if (is_redundant(folder, page, offset, &state))
                entry.rows &= ~(1U << offset % STRIPE_ROWS);
        }
        if (entry.rows != 0)
            list->entries[list->count++] = entry;
    }
    return list->count <= before / 2;
}

/* The same. A block that is still being filled would soon need its page again. */
static bool thin_own_page(Folder *folder, const GroupPage *page, uint32 block, const RowState *states,
                          SharedStates *list)
{
    bool filled = (block + 1) * BLOCK_ROWS <= page->header.next_offset;
    list->count = 0;
    for (uint32 i = 0, offset = block * BLOCK_ROWS; i < BLOCK_ROWS; i++, offset++) {
        if (is_redundant(folder, page, offset, &states[i]))
            continue;
        if (!filled || list->count == FEW_ENTRIES || !group_segment_at(page, offset))
            return false;
        shared_states_put(list, &(StateChange){offset, states[i]});
    }
    return true;
}

static bool thin_page(Folder *folder, const GroupPage *page, uint32 block, SharedStates *kept)
{
    RowState own[BLOCK_ROWS];
    Buffer buffer = states_lock(folder->relation, page, row_number(folder->number, block * BLOCK_ROWS),
                                BUFFER_LOCK_SHARE);
    bool shared = states_are_shared(buffer);
    if (shared)
        shared_states_copy(buffer, kept);
    else
        states_get_block(buffer, block, own);
    UnlockReleaseBuffer(buffer);
    return shared ? thin_shared_page(folder, page, kept) : thin_own_page(folder, page, block, own, kept);
}

/* Takes the page's blocks out of `left`. Returns false, changing nothing, if it needs a spare page. */
static bool fold_page(Folder *folder, uint32 block, BlockNumber *left, BlockNumber *spare)
{
    SharedStates kept;
    BlockNumber pointers[GROUP_BLOCKS];
    Buffer group = group_lock(folder->relation, folder->number, BUFFER_LOCK_EXCLUSIVE);
    const GroupPage *page = page_body(group);
    memcpy(pointers, page->state_pages, sizeof pointers);
    bool done = pointers[block] == NO_PAGE || !thin_page(folder, page, block, &kept) ||
                states_replace_page(folder->relation, group, row_number(folder->number, block * BLOCK_ROWS),
                                    &kept, spare);
    UnlockReleaseBuffer(group);
    for (uint32 other = 0; done && other < GROUP_BLOCKS; other++)
        left[other] = pointers[other] == pointers[block] ? NO_PAGE : left[other];
    return done;
}

static void fold_pages(Relation relation, uint32 number, BlockNumber *left)
{
    Folder folder = {.relation = relation, .number = number};
    PageRun spare = {NO_PAGE};
    for (uint32 block = 0; block < GROUP_BLOCKS; block++) {
        if (left[block] == NO_PAGE)
            continue;
        vacuum_pause();
        if (fold_page(&folder, block, left, &spare.start))
            continue;
        if (space_allocate(relation, 1, MaxBlockNumber, &spare, 1))
            fold_page(&folder, block, left, &spare.start);
        else
            spare.start = NO_PAGE;
    }
}

void end_tail_page(Relation relation, uint32 number)
{
    BlockNumber none = NO_PAGE;
    Buffer buffer = group_lock(relation, number, BUFFER_LOCK_EXCLUSIVE);
    if (!BufferIsValid(buffer))
        return;
    GroupHeader *header = page_body(buffer);
    if (header->tail_page != NO_PAGE)
        page_write(relation, buffer, &header->tail_page, &none, sizeof none);
    UnlockReleaseBuffer(buffer);
}

static bool is_empty_for_good(const GroupPage *page)
{
    for (uint32 block = 0; block < GROUP_BLOCKS; block++)
        if (page->state_pages[block] != NO_PAGE)
            return false;
    return page->header.segment_count == 0 && !TransactionIdIsValid(page->header.claim_xid) &&
           group_is_full(&page->header);
}

void fold_group(Vacuum *vacuum, uint32 number)
{
    Relation relation = vacuum->relation;
    GroupPage page;
    if (!group_copy(relation, number, &page))
        return;
    fold_pages(relation, number, page.state_pages);

    end_tail_page(relation, number);
    if (group_copy(relation, number, &page) && is_empty_for_good(&page))
        directory_repoint(relation, number, NO_PAGE);
}

static void turn_states_into_mask(const VisibleGroup *group, uint32 index, const uint32 *blocks, uint32 count)
{
    Relation relation = group->relation;
    SegmentEntry entry = group->page.segments[index];
    Buffer pages[MAX_MASK_PAGES], buffer = group_lock(relation, group->number, BUFFER_LOCK_EXCLUSIVE);
    GroupPage *stored = page_body(buffer);
    BlockNumber pointers[GROUP_BLOCKS];
    memcpy(pointers, stored->state_pages, sizeof pointers);
    for (uint32 i = 0; i < count; i++) {
        pages[i] = states_lock(relation, stored, row_number(group->number, blocks[i] * BLOCK_ROWS),
                               BUFFER_LOCK_EXCLUSIVE);
        states_repoint(pointers, pointers[blocks[i]], NO_PAGE);
    }
    entry.live_rows = group->segments[index].count;
    entry.live_mask = stored->state_pages[blocks[0]];

    edit_begin(relation);
    edit_write(buffer, &stored->segments[index], &entry, sizeof entry);
    edit_write(buffer, stored->state_pages, pointers, sizeof pointers);
    blob_format(pages, PAGE_MASK, entry.id.low,
                (BlobPart){group->segments[index].mask, mask_bytes(entry.rows)});
    edit_finish();
    for (uint32 i = 0; i < count; i++)
        UnlockReleaseBuffer(pages[i]);
    UnlockReleaseBuffer(buffer);
}

static bool mask_segment_in_place(const VisibleGroup *group, uint32 index)
{
    const SegmentEntry *entry = &group->page.segments[index];
    uint32 blocks[MAX_MASK_PAGES] = {0}, found = 0, needed = blob_pages(mask_bytes(entry->rows));
    Assert(needed <= MAX_MASK_PAGES);
    if (!group->segments[index].mask || group->segments[index].count == entry->live_rows)
        return false;

    Folder folder = {.relation = group->relation, .number = group->number, .unmasked = entry};
    SharedStates kept;
    BlockNumber left[GROUP_BLOCKS];
    memcpy(left, group->page.state_pages, sizeof left);
    for (uint32 block = entry->first / BLOCK_ROWS;
         block * BLOCK_ROWS < entry->first + entry->span && found < needed; block++) {
        if (left[block] == NO_PAGE)
            continue;
        if (thin_page(&folder, &group->page, block, &kept) && kept.count == 0)
            blocks[found++] = block;
        states_repoint(left, left[block], NO_PAGE);
    }
    if (found == needed)
        turn_states_into_mask(group, index, blocks, found);
    return found == needed;
}

bool mask_in_place(Relation relation, uint32 number)
{
    Assert(CheckRelationLockedByMe(relation, AccessExclusiveLock, false));
    CHECK_FOR_INTERRUPTS();
    MemoryContext work = AllocSetContextCreate(CurrentMemoryContext, "strata group", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(work);
    const VisibleGroup *group = visible_group_load(relation, number, SnapshotAny, false);
    bool masked = false;
    for (uint32 i = 0; group && i < group->page.header.segment_count && !masked; i++)
        masked = mask_segment_in_place(group, i);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(work);
    return masked;
}
