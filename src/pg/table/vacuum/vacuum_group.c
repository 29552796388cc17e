/*
 * VACUUM's steps that settle a group's transactions, mask its dead rows and fold its state pages. A reader
 * may pair an older copy of the group's page with a newer state page, so a state is never blanked in place:
 * it stays complete until its whole page is unlinked.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "pg/table/page/directory.h"
#include "pg/table/segment/segment.h"
#include "pg/table/segment/vacuum.h"

/* Must precede the change that forgets the transactions. */
static void announce_to_standbys(Vacuum *vacuum)
{
    if (vacuum->announced == vacuum->settlement.newest_settled)
        return;
    vacuum->announced = vacuum->settlement.newest_settled;
    page_log_conflict(vacuum->relation, xact_widen(vacuum->announced));
}

static void count_rows(Vacuum *vacuum, RowFate fate, uint32 rows)
{
    vacuum->uncommitted_rows += fate == FATE_INSERTING ? rows : 0;
    vacuum->recently_dead_rows += fate == FATE_RECENTLY_DEAD ? rows : 0;
    vacuum->removed_rows += fate == FATE_DEAD ? rows : 0;
    vacuum->left_index_entries |= fate == FATE_DEAD;
}

/* Indexes may hold any number that the loader had claimed, so the group can take no more rows. */
static void settle_claim(Vacuum *vacuum, GroupHeader *header)
{
    if (!TransactionIdIsValid(header->claim_xid) || xact_outcome(header->claim_xid) == OUTCOME_RUNNING)
        return;
    header->claim_xid = InvalidTransactionId;
    header->closed = true;
    vacuum->left_index_entries = true;
}

static void settle_segments(Vacuum *vacuum, GroupPage *page)
{
    uint32 kept = 0;
    for (uint32 i = 0; i < page->header.segment_count; i++) {
        SegmentEntry entry = page->segments[i];
        RowState state = state_inherited(entry.xmin, entry.cmin);
        RowFate fate = state_settle(&state, &vacuum->settlement);
        count_rows(vacuum, fate, entry.live_rows);
        entry.xmin = state.xmin;
        entry.cmin = state.cmin;
        if (fate != FATE_DEAD)
            page->segments[kept++] = entry;
    }
    page->header.segment_count = kept;
}

/* It comes before the states, since a writer copies a segment's xmin into the state that it makes. */
static bool settle_group_page(Vacuum *vacuum, uint32 number, GroupPage *page)
{
    Buffer buffer = group_lock(vacuum->relation, number, BUFFER_LOCK_EXCLUSIVE);
    if (!BufferIsValid(buffer))
        return false;
    const GroupPage *stored = page_body(buffer);
    memcpy(page, stored, group_page_size(stored->header.segment_count));
    settle_claim(vacuum, &page->header);
    settle_segments(vacuum, page);
    announce_to_standbys(vacuum);
    group_save(vacuum->relation, buffer, page);
    return true;
}

static void settle_states(Vacuum *vacuum, BlockNumber block, RowNumber first)
{
    RowState settled[BLOCK_ROWS];
    int changed[BLOCK_ROWS], changes = 0;
    Buffer buffer = page_lock_with(vacuum->relation, block, PAGE_STATES, state_page_owner(first),
                                   BUFFER_LOCK_EXCLUSIVE, vacuum->strategy);
    RowState *stored = page_body(buffer);
    for (int i = 0; i < BLOCK_ROWS; i++) {
        if (!TransactionIdIsValid(stored[i].xmin))
            continue;
        settled[i] = stored[i];
        RowFate fate = state_settle(&settled[i], &vacuum->settlement);
        bool differs = memcmp(&settled[i], &stored[i], sizeof(RowState)) != 0;
        if (differs)
            changed[changes++] = i;
        if (differs || fate != FATE_DEAD)
            count_rows(vacuum, fate, 1);
    }
    if (changes > 0) {
        announce_to_standbys(vacuum);
        edit_begin(vacuum->relation);
        for (int i = 0; i < changes; i++)
            edit_write(buffer, &stored[changed[i]], &settled[changed[i]], sizeof(RowState));
        edit_finish();
    }
    UnlockReleaseBuffer(buffer);
}

void mask_group(Relation relation, uint32 number)
{
    const VisibleGroup *group = visible_group_load(relation, number, SnapshotAny, false);
    for (uint32 i = 0; i < group->page.header.segment_count; i++) {
        SegmentEntry entry = group->page.segments[i];
        const SegmentRows *rows = &group->segments[i];
        if (rows->count == entry.live_rows)
            continue;
        entry.live_rows = rows->count;
        if (rows->count > 0)
            entry.live_mask = segment_write_mask(relation, &entry, rows->mask);
        group_replace_segments(relation, number, entry.first, entry.first + entry.span, &entry,
                               rows->count > 0);
    }
}

bool settle_group(Vacuum *vacuum, uint32 number)
{
    GroupPage page;
    if (!settle_group_page(vacuum, number, &page))
        return false;
    for (uint32 block = 0; block < GROUP_BLOCKS; block++) {
        if (page.state_pages[block] == NO_PAGE)
            continue;
        vacuum_pause();
        settle_states(vacuum, page.state_pages[block], row_number(number, block * BLOCK_ROWS));
    }
    vacuum->kept_rows +=
        visible_group_count(visible_group_load(vacuum->relation, number, SnapshotAny, false));
    return true;
}

/* Whether the group's page alone says the same of the row. */
static bool is_redundant(Relation relation, const GroupPage *page, uint32 offset, const RowState *state)
{
    if (!TransactionIdIsValid(state->xmin))
        return true;
    const SegmentEntry *segment = group_segment_at(page, offset);
    if (!(state->flags & ROW_DEAD))
        return state_is_frozen(state) && segment && segment->xmin == FrozenTransactionId;
    if (segment)
        return segment_live_position(relation, segment, offset) == NO_POSITION;
    return offset < page->header.next_offset || !TransactionIdIsValid(page->header.claim_xid);
}

/* Whoever changes a state holds the group's lock until it has the state page's, so none is under way. */
static void fold_block(Relation relation, uint32 number, uint32 block)
{
    Buffer group = group_lock(relation, number, BUFFER_LOCK_EXCLUSIVE);
    GroupPage *page = page_body(group);
    Buffer buffer = group_lock_states(relation, group, row_number(number, block * BLOCK_ROWS));
    const RowState *states = page_body(buffer);
    uint32 redundant = 0;
    while (redundant < BLOCK_ROWS &&
           is_redundant(relation, page, block * BLOCK_ROWS + redundant, &states[redundant]))
        redundant++;
    BlockNumber none = NO_PAGE;
    if (redundant == BLOCK_ROWS)
        page_write(relation, group, &page->state_pages[block], &none, sizeof none);
    UnlockReleaseBuffer(buffer);
    UnlockReleaseBuffer(group);
}

static bool is_empty_for_good(const GroupPage *page)
{
    for (uint32 block = 0; block < GROUP_BLOCKS; block++)
        if (page->state_pages[block] != NO_PAGE)
            return false;
    return page->header.segment_count == 0 && !TransactionIdIsValid(page->header.claim_xid) &&
           group_is_full(&page->header);
}

void fold_group(Relation relation, uint32 number)
{
    GroupPage page;
    group_copy(relation, number, &page);
    for (uint32 block = 0; block < GROUP_BLOCKS; block++) {
        if (page.state_pages[block] == NO_PAGE)
            continue;
        vacuum_pause();
        fold_block(relation, number, block);
    }

    /* The next tail row starts a page, so that this one can be freed. */
    Buffer buffer = group_lock(relation, number, BUFFER_LOCK_EXCLUSIVE);
    memcpy(&page, page_body(buffer), page_body_size(buffer));
    page.header.tail_page = NO_PAGE;
    group_save(relation, buffer, &page);
    if (is_empty_for_good(&page))
        directory_repoint(relation, number, NO_PAGE);
}
