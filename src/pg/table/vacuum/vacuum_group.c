/* VACUUM's steps that settle a group's transactions and mask its dead rows. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "pg/table/page/directory.h"
#include "pg/table/page/states.h"
#include "pg/table/segment/segment.h"
#include "pg/table/vacuum/vacuum.h"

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

static void settle_segments(Vacuum *vacuum, GroupPage *page, uint32 *removed)
{
    uint32 kept = 0;
    for (uint32 i = 0; i < page->header.segment_count; i++) {
        SegmentEntry entry = page->segments[i];
        RowState state = state_inherited(entry.xmin, entry.cmin);
        RowFate fate = state_settle(&state, &vacuum->settlement);
        count_rows(vacuum, fate, entry.live_rows);
        if (state.frozen)
            segment_freeze(&entry, state.xmin);
        if (fate == FATE_DEAD)
            removed[entry.first / BLOCK_ROWS] += entry.live_rows;
        else
            page->segments[kept++] = entry;
    }
    page->header.segment_count = kept;
}

/* It comes before the states, since a writer copies a segment's xmin into the state that it makes. */
static bool settle_group_page(Vacuum *vacuum, uint32 number, GroupPage *page, uint32 *removed)
{
    Buffer buffer = group_lock(vacuum->relation, number, BUFFER_LOCK_EXCLUSIVE);
    if (!BufferIsValid(buffer))
        return false;
    const GroupPage *stored = page_body(buffer);
    memcpy(page, stored, group_page_size(stored->header.segment_count));
    settle_claim(vacuum, &page->header);
    settle_segments(vacuum, page, removed);
    announce_to_standbys(vacuum);
    group_save(vacuum->relation, buffer, page);
    return true;
}

/* Settles a state of `rows` rows, adding them to `*removed` if it marks them dead. Returns whether it
 * changed. */
static bool settle_state(Vacuum *vacuum, RowState *state, uint32 rows, uint32 *removed)
{
    RowState before = *state;
    RowFate fate = state_settle(state, &vacuum->settlement);
    bool differs = memcmp(state, &before, sizeof before) != 0;
    if (differs || fate != FATE_DEAD)
        count_rows(vacuum, fate, rows);
    *removed += differs && fate == FATE_DEAD ? rows : 0;
    return differs;
}

static void store_settled(Vacuum *vacuum, Buffer buffer, const void *body)
{
    announce_to_standbys(vacuum);
    page_write(vacuum->relation, buffer, page_body(buffer), body, page_body_size(buffer));
}

static void settle_own_states(Vacuum *vacuum, Buffer buffer, uint32 block, uint32 *removed)
{
    RowState states[BLOCK_ROWS];
    bool changed = false;
    states_get_block(buffer, block, states);
    for (int i = 0; i < BLOCK_ROWS; i++)
        if (TransactionIdIsValid(states[i].xmin))
            changed |= settle_state(vacuum, &states[i], 1, &removed[block]);
    if (changed)
        store_settled(vacuum, buffer, states);
}

static void settle_shared_states(Vacuum *vacuum, Buffer buffer, const bool *done, uint32 *removed)
{
    SharedStates list;
    bool changed = false;
    shared_states_copy(buffer, &list);
    for (SharedState *entry = list.entries; entry < list.entries + list.count; entry++) {
        RowState state = shared_state_get(entry);
        uint32 block = shared_state_block(entry);
        if (entry->rows != 0 && !done[block] &&
            settle_state(vacuum, &state, pg_popcount32(entry->rows), &removed[block])) {
            shared_state_set(entry, &state);
            changed = true;
        }
    }
    if (changed)
        store_settled(vacuum, buffer, list.entries);
}

/* A writer may replace a shared page at any time, so each is found through the group's page itself. */
static void settle_state_page(Vacuum *vacuum, uint32 number, uint32 block, bool *done, uint32 *removed)
{
    BlockNumber pointers[GROUP_BLOCKS];
    Buffer group = group_lock(vacuum->relation, number, BUFFER_LOCK_SHARE);
    memcpy(pointers, ((GroupPage *)page_body(group))->state_pages, sizeof pointers);
    Buffer buffer = pointers[block] == NO_PAGE
                        ? InvalidBuffer
                        : page_lock_with(vacuum->relation, pointers[block], PAGE_STATES,
                                         state_page_owner(row_number(number, block * BLOCK_ROWS)),
                                         BUFFER_LOCK_EXCLUSIVE, vacuum->strategy);
    UnlockReleaseBuffer(group);
    if (!BufferIsValid(buffer))
        return;

    if (states_are_shared(buffer))
        settle_shared_states(vacuum, buffer, done, removed);
    else
        settle_own_states(vacuum, buffer, block, removed);
    UnlockReleaseBuffer(buffer);
    for (uint32 other = 0; other < GROUP_BLOCKS; other++)
        done[other] |= pointers[other] == pointers[block];
}

/* `removed` counts this VACUUM's dead rows by block; a whole segment's count for its first. */
static void count_removed_end(Vacuum *vacuum, VisibleGroup *kept, const uint32 *removed)
{
    const GroupHeader *header = &kept->page.header;
    GroupRow rows[BLOCK_ROWS];
    uint64 count = 0;
    for (uint32 block = (header->next_offset + BLOCK_ROWS - 1) / BLOCK_ROWS; block-- > 0;) {
        if (visible_group_list(kept, block * BLOCK_ROWS, (block + 1) * BLOCK_ROWS, rows) > 0) {
            vacuum->removed_end_rows = 0;
            vacuum->removed_end_bytes = 0;
            break;
        }
        count += removed[block];
    }
    vacuum->removed_end_rows += (int64)count;
    vacuum->removed_end_bytes += count * header->bytes / Max(header->next_offset, 1);
}

void settle_group(Vacuum *vacuum, uint32 number)
{
    GroupPage page;
    uint32 removed[GROUP_BLOCKS] = {0};
    bool done[GROUP_BLOCKS] = {0};
    if (!settle_group_page(vacuum, number, &page, removed))
        return;
    for (uint32 block = 0; block < GROUP_BLOCKS; block++) {
        if (page.state_pages[block] == NO_PAGE || done[block])
            continue;
        vacuum_pause();
        settle_state_page(vacuum, number, block, done, removed);
    }
    VisibleGroup *kept = visible_group_load(vacuum->relation, number, SnapshotAny, false);
    vacuum->kept_rows += visible_group_count(kept);
    count_removed_end(vacuum, kept, removed);
}

void mask_group(Vacuum *vacuum, uint32 number)
{
    Relation relation = vacuum->relation;
    const VisibleGroup *group = visible_group_load(relation, number, SnapshotAny, false);
    for (uint32 i = 0; group && i < group->page.header.segment_count; i++) {
        SegmentEntry entry = group->page.segments[i];
        const SegmentRows *rows = &group->segments[i];
        if (rows->count == entry.live_rows)
            continue;
        entry.live_rows = rows->count;
        entry.live_mask = rows->count > 0 ? segment_write_mask(relation, &entry, rows->mask) : NO_PAGE;
        if (rows->count > 0 && entry.live_mask == NO_PAGE)
            vacuum->found_disk_full = true;
        else
            group_replace_segments(relation, number, entry.first, entry.first + entry.span, &entry,
                                   rows->count > 0);
    }
}
