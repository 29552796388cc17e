/* Judges each segment as a whole, and then corrects its mask by the rows that have a state of their own. */
#include "postgres.h"

#include "access/parallel.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/table/mvcc/visibility.h"
#include "pg/table/page/directory.h"
#include "pg/table/page/states.h"
#include "pg/table/row/slot.h"
#include "pg/table/row/visible_group.h"
#include "pg/table/segment/segment.h"

typedef struct Judge {
    VisibleGroup *group;
    Snapshot snapshot;
    bool check_conflicts;
    uint32 tail_capacity;
} Judge;

static void note_writer(VisibleGroup *group, TransactionId xid)
{
    if (TransactionIdIsNormal(xid) && TransactionIdFollows(xid, group->newest_writer))
        group->newest_writer = xid;
}

static bool judge_rows(const Judge *judge, const RowState *state, uint32 rows)
{
    bool visible = state_is_visible(state, judge->snapshot);
    note_writer(judge->group, state_xmin(state));
    note_writer(judge->group, state_updater(state));
    if (judge->check_conflicts)
        state_check_conflict_out(state, visible, judge->group->relation, judge->snapshot);
    if (!visible && !(state->flags & ROW_DEAD) &&
        (TransactionIdIsValid(state->xmax) || xact_outcome(state_xmin(state)) == OUTCOME_ABORTED))
        judge->group->dead_rows += rows;
    return visible;
}

static void judge_segment(const Judge *judge, uint32 index)
{
    const SegmentEntry *entry = &judge->group->page.segments[index];
    RowState state = state_inherited(entry->xmin, entry->cmin);
    if (judge_rows(judge, &state, entry->live_rows))
        judge->group->segments[index] = (SegmentRows){
            .count = entry->live_rows, .mask = segment_load_mask(judge->group->relation, entry)};
}

static void judge_claim(const Judge *judge)
{
    const GroupHeader *header = &judge->group->page.header;
    RowState state = state_inherited(header->claim_xid, header->claim_cid);
    if (TransactionIdIsValid(header->claim_xid) && judge_rows(judge, &state, 0) && IsParallelWorker() &&
        IsMVCCSnapshot(judge->snapshot))
        elog(ERROR, "the leader has not written out its rows of \"%s\"",
             RelationGetRelationName(judge->group->relation));
}

static const RowMapBlock *map_of(VisibleGroup *group, uint32 index)
{
    if (!group->segments[index].map)
        group->segments[index].map = segment_load_map(group->relation, &group->page.segments[index]);
    return group->segments[index].map;
}

static void correct_mask(VisibleGroup *group, const SegmentEntry *entry, uint32 offset, bool visible)
{
    uint32 index = entry - group->page.segments;
    SegmentRows *rows = &group->segments[index];
    uint32 position = segment_position(entry, map_of(group, index), offset);
    if (position == NO_POSITION ||
        visible == (rows->mask ? mask_test(rows->mask, position) : rows->count > 0))
        return;
    if (!rows->mask)
        rows->mask = rows->count > 0 ? mask_create_full(entry->rows) : palloc0(mask_bytes(entry->rows));
    rows->mask[mask_word(position)] ^= mask_bit(position);
    rows->count += visible ? 1 : -1;
}

static void add_tail_row(Judge *judge, uint32 offset, const RowState *state)
{
    VisibleGroup *group = judge->group;
    if (group->tail_count == judge->tail_capacity) {
        judge->tail_capacity = Max(judge->tail_capacity * 2, BLOCK_ROWS);
        Size size = judge->tail_capacity * sizeof(GroupRow);
        group->tail = group->tail ? repalloc(group->tail, size) : palloc(size);
    }
    group->tail[group->tail_count++] = (GroupRow){
        .offset = offset, .place = state->tail_page, .tail_item = state->tail_item, .segment = IN_TAIL};
}

static void judge_own_states(Judge *judge, uint32 block, const RowState *states)
{
    VisibleGroup *group = judge->group;
    uint32 first = block * BLOCK_ROWS;
    for (uint32 i = 0; i < BLOCK_ROWS && first + i < group->page.header.next_offset; i++) {
        if (!TransactionIdIsValid(states[i].xmin))
            continue;
        bool visible = judge_rows(judge, &states[i], 1);
        const SegmentEntry *entry = group_segment_at(&group->page, first + i);
        if (entry)
            correct_mask(group, entry, first + i, visible);
        else if (visible && states[i].tail_page != NO_PAGE)
            add_tail_row(judge, first + i, &states[i]);
    }
}

/* The page may have taken on blocks since the group's was copied. */
static void judge_shared_states(Judge *judge, BlockNumber page, const SharedStates *list)
{
    VisibleGroup *group = judge->group;
    for (const SharedState *entry = list->entries; entry < list->entries + list->count; entry++) {
        if (entry->rows == 0 || group->page.state_pages[shared_state_block(entry)] != page)
            continue;
        RowState state = shared_state_get(entry);
        bool visible = judge_rows(judge, &state, pg_popcount32(entry->rows));
        for (uint32 rows = entry->rows; rows;) {
            uint32 offset = shared_state_take(entry, &rows);
            const SegmentEntry *segment = group_segment_at(&group->page, offset);
            if (segment)
                correct_mask(group, segment, offset, visible);
        }
    }
}

/* Returns whether the block's page is shared. */
static bool judge_state_page(Judge *judge, uint32 block)
{
    VisibleGroup *group = judge->group;
    RowState own[BLOCK_ROWS];
    SharedStates list;
    CHECK_FOR_INTERRUPTS();
    Buffer buffer = states_lock(group->relation, &group->page, row_number(group->number, block * BLOCK_ROWS),
                                BUFFER_LOCK_SHARE);
    bool shared = states_are_shared(buffer);
    if (shared)
        shared_states_copy(buffer, &list);
    else
        states_get_block(buffer, block, own);
    UnlockReleaseBuffer(buffer);

    if (shared)
        judge_shared_states(judge, group->page.state_pages[block], &list);
    else
        judge_own_states(judge, block, own);
    return shared;
}

static void judge_states(Judge *judge)
{
    BlockNumber left[GROUP_BLOCKS];
    memcpy(left, judge->group->page.state_pages, sizeof left);
    for (uint32 block = 0; block < GROUP_BLOCKS; block++)
        if (left[block] != NO_PAGE && judge_state_page(judge, block))
            states_repoint(left, left[block], NO_PAGE);
}

VisibleGroup *visible_group_load(Relation relation, uint32 number, Snapshot snapshot, bool check_conflicts)
{
    VisibleGroup *group = palloc(sizeof *group);
    if (!group_copy(relation, number, &group->page)) {
        pfree(group);
        return NULL;
    }
    uint32 segments = group->page.header.segment_count;
    group->relation = relation;
    group->number = number;
    group->tail = NULL;
    group->tail_count = 0;
    group->newest_writer = InvalidTransactionId;
    group->dead_rows = 0;
    memset(group->segments, 0, segments * sizeof *group->segments);

    Judge judge = {.group = group, .snapshot = snapshot, .check_conflicts = check_conflicts};
    judge_claim(&judge);
    for (uint32 i = 0; i < segments; i++)
        judge_segment(&judge, i);
    judge_states(&judge);
    for (uint32 i = 0; i < segments; i++)
        if (group->segments[i].count == 0 || group->segments[i].count == group->page.segments[i].rows)
            group->segments[i].mask = NULL;
    return group;
}

uint32 visible_group_count(const VisibleGroup *group)
{
    uint32 count = group->tail_count;
    for (uint32 i = 0; i < group->page.header.segment_count; i++)
        count += group->segments[i].count;
    return count;
}

static GroupRow *list_segment_rows(VisibleGroup *group, uint32 index, uint32 first, uint32 end, GroupRow *out)
{
    const SegmentEntry *entry = &group->page.segments[index];
    first = Max(first, entry->first);
    end = Min(end, entry->first + entry->span);
    if (first >= end || group->segments[index].count == 0)
        return out;
    const RowMapBlock *map = map_of(group, index);
    const u32 *mask = group->segments[index].mask;
    uint32 position = segment_rows_before(entry, map, first);
    for (uint32 offset = first, place = first - entry->first; offset < end; offset++, place++) {
        if (map && !map_has_row(map, place))
            continue;
        if (!mask || mask_test(mask, position))
            *out++ = (GroupRow){.offset = offset, .place = position, .segment = index};
        position++;
    }
    return out;
}

uint32 visible_group_list(VisibleGroup *group, uint32 first, uint32 end, GroupRow *rows)
{
    Assert(first <= end);
    Assert(GetMemoryChunkContext(group) == CurrentMemoryContext);
    GroupRow *out = rows;
    uint32 tail = group_rows_search(group->tail, group->tail_count, first);
    uint32 tail_end = group_rows_search(group->tail, group->tail_count, end);
    for (uint32 i = 0; i < group->page.header.segment_count; i++) {
        while (tail < tail_end && group->tail[tail].offset < group->page.segments[i].first)
            *out++ = group->tail[tail++];
        out = list_segment_rows(group, i, first, end, out);
    }
    while (tail < tail_end)
        *out++ = group->tail[tail++];
    return out - rows;
}

GroupRow *visible_group_rows(VisibleGroup *group)
{
    GroupRow *rows = palloc(visible_group_count(group) * sizeof *rows);
    visible_group_list(group, 0, GROUP_ROWS, rows);
    return rows;
}

uint32 group_rows_search(const GroupRow *rows, uint32 count, uint32 offset)
{
    uint32 low = 0, high = count;
    while (low < high) {
        uint32 middle = (low + high) / 2;
        if (rows[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void visible_group_store(const VisibleGroup *group, const GroupRow *row, const bool *wanted, bool in_order,
                         TupleTableSlot *slot)
{
    Assert(row->segment == IN_TAIL || row->segment < group->page.header.segment_count);
    RowNumber number = row_number(group->number, row->offset);
    if (row->segment == IN_TAIL)
        slot_store_tail_row(slot, group->relation, number, group_row_item(row), wanted);
    else
        slot_store_segment_row(slot, group->relation, number, &group->page.segments[row->segment], row->place,
                               (ReadPattern){wanted, in_order});
}
