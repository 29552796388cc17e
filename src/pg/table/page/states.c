/* Reads and writes states in both kinds of page, and gives blocks the pages that they need. */
#include "postgres.h"

#include "pg/table/page/space.h"
#include "pg/table/page/states.h"

/* A block with this many entries takes a page of its own when its shared one is full. */
#define CROWDED_BLOCK_ENTRIES (PAGE_SHARED_STATES_MAX / 3)
/* A page with more takes no further blocks at either end, so that blocks that come in order split none. */
#define FILLED_PAGE_ENTRIES (PAGE_SHARED_STATES_MAX - 4 * BLOCK_STRIPES)

/* A list, with the places of one block's entries. */
typedef struct BlockEntries {
    SharedStates *list;
    int count;
    int next_free;              /* no entry before it is free, but for the block's own */
    uint32 rows[BLOCK_STRIPES]; /* that have an entry */
    SharedState *last;          /* that took a row, or NULL */
    uint16 places[PAGE_SHARED_STATES_MAX + BLOCK_ROWS];
} BlockEntries;

RowState shared_state_get(const SharedState *entry)
{
    return (RowState){.xmin = entry->xmin,
                      .xmax = entry->xmax,
                      .cmin = entry->cmin,
                      .cmax = entry->cmax,
                      .successor_low = entry->successor_low,
                      .successor_high = entry->successor_high,
                      .frozen = entry->frozen,
                      .flags = entry->flags};
}

void shared_state_set(SharedState *entry, const RowState *state)
{
    bool has_successor = state->flags & ROW_HAS_SUCCESSOR;
    *entry = (SharedState){
        .xmin = state->xmin,
        .xmax = state->xmax,
        .cmin = state->cmin,
        .cmax = state->cmax,
        .rows = entry->rows,
        .numbered = has_successor ? entry->numbered : 0,
        .successor_low = state->flags & (ROW_HAS_SUCCESSOR | ROW_SPECULATIVE) ? state->successor_low : 0,
        .stripe = entry->stripe,
        .frozen = state->frozen,
        .successor_high = has_successor ? state->successor_high : 0,
        .flags = state->flags};
}

static uint32 bit_of(uint32 offset)
{
    return 1U << offset % STRIPE_ROWS;
}

static RowState state_of_row(const SharedState *entry, uint32 offset)
{
    RowState state = shared_state_get(entry);
    if (state.flags & ROW_HAS_SUCCESSOR)
        state_set_successor(&state,
                            state_successor(&state) + pg_popcount32(entry->numbered & (bit_of(offset) - 1)));
    return state;
}

static bool can_take(const SharedState *entry, const StateChange *change)
{
    const RowState *state = &change->state;
    if (entry->rows == 0 || entry->xmax != state->xmax || entry->xmin != state->xmin ||
        entry->cmin != state->cmin || entry->cmax != state->cmax || entry->frozen != state->frozen ||
        entry->flags != state->flags || state->flags & ROW_SPECULATIVE)
        return false;
    if (!(state->flags & ROW_HAS_SUCCESSOR))
        return true;
    RowState next = state_of_row(entry, change->offset);
    return entry->numbered < bit_of(change->offset) && state_successor(&next) == state_successor(state);
}

static void find_block_entries(BlockEntries *entries, SharedStates *list, uint32 block)
{
    entries->list = list;
    entries->count = entries->next_free = 0;
    entries->last = NULL;
    memset(entries->rows, 0, sizeof entries->rows);
    for (int i = 0; i < list->count; i++) {
        if (list->entries[i].rows == 0 || shared_state_block(&list->entries[i]) != block)
            continue;
        entries->places[entries->count++] = i;
        entries->rows[list->entries[i].stripe % BLOCK_STRIPES] |= list->entries[i].rows;
    }
}

static SharedState *add_entry(BlockEntries *entries)
{
    SharedStates *list = entries->list;
    while (entries->next_free < list->count && list->entries[entries->next_free].rows != 0)
        entries->next_free++;
    Assert(entries->next_free < (int)lengthof(list->entries));
    list->count = Max(list->count, entries->next_free + 1);
    return &list->entries[entries->places[entries->count++] = entries->next_free++];
}

/* Takes the row out of its entry, and returns one that suits it. Adds one at most. */
static SharedState *find_entry(BlockEntries *entries, const StateChange *change)
{
    SharedState *target = NULL, *unused = NULL;
    uint32 stripe = change->offset / STRIPE_ROWS, bit = bit_of(change->offset);
    for (int i = 0; i < entries->count; i++) {
        SharedState *entry = &entries->list->entries[entries->places[i]];
        if (entry->stripe == stripe) {
            entry->rows &= ~bit;
            target = can_take(entry, change) ? entry : target;
        }
        unused = entry->rows == 0 ? entry : unused;
    }
    if (!target) {
        target = unused ? unused : add_entry(entries);
        *target = (SharedState){.stripe = stripe};
        shared_state_set(target, &change->state);
    }
    return target;
}

/* In a large change, most rows have no state yet, and join the row before. */
static void put_in_block(BlockEntries *entries, const StateChange *change)
{
    uint32 stripe = change->offset / STRIPE_ROWS, bit = bit_of(change->offset);
    SharedState *target = entries->last;
    if (!target || target->stripe != stripe || entries->rows[stripe % BLOCK_STRIPES] & bit ||
        !can_take(target, change))
        target = entries->last = find_entry(entries, change);
    entries->rows[stripe % BLOCK_STRIPES] |= bit;
    target->rows |= bit;
    target->numbered |= target->flags & ROW_HAS_SUCCESSOR ? bit : 0;
}

void shared_states_put(SharedStates *list, const StateChange *change)
{
    BlockEntries entries;
    find_block_entries(&entries, list, change->offset / BLOCK_ROWS);
    put_in_block(&entries, change);
}

void shared_states_copy(Buffer states, SharedStates *list)
{
    list->count = shared_state_count(states);
    page_copy_bytes(list->entries, page_body(states), list->count * sizeof(SharedState));
}

static uint32 block_of(RowNumber row)
{
    return row_offset(row) / BLOCK_ROWS;
}

Buffer states_lock(Relation relation, const GroupPage *page, RowNumber row, int mode)
{
    BlockNumber block = page->state_pages[block_of(row)];
    return block == NO_PAGE ? InvalidBuffer
                            : page_lock(relation, block, PAGE_STATES, state_page_owner(row), mode);
}

void states_repoint(BlockNumber *pointers, BlockNumber from, BlockNumber to)
{
    for (uint32 block = 0; block < GROUP_BLOCKS; block++)
        pointers[block] = pointers[block] == from ? to : pointers[block];
}

RowState states_get(Buffer states, uint32 offset)
{
    if (!BufferIsValid(states))
        return (RowState){0};
    if (!states_are_shared(states))
        return ((RowState *)page_body(states))[offset % BLOCK_ROWS];
    const SharedState *entry = page_body(states), *end = entry + shared_state_count(states);
    while (entry < end && !(entry->stripe == offset / STRIPE_ROWS && entry->rows & bit_of(offset)))
        entry++;
    return entry < end ? state_of_row(entry, offset) : (RowState){0};
}

static void expand_block(const SharedState *entries, int count, uint32 block, RowState *out)
{
    memset(out, 0, STATE_PAGE_SIZE);
    for (const SharedState *entry = entries; entry < entries + count; entry++) {
        for (uint32 rows = shared_state_block(entry) == block ? entry->rows : 0; rows;) {
            uint32 offset = shared_state_take(entry, &rows);
            out[offset % BLOCK_ROWS] = state_of_row(entry, offset);
        }
    }
}

void states_get_block(Buffer states, uint32 block, RowState *out)
{
    if (!BufferIsValid(states))
        memset(out, 0, STATE_PAGE_SIZE);
    else if (states_are_shared(states))
        expand_block(page_body(states), shared_state_count(states), block, out);
    else
        page_copy_bytes(out, page_body(states), STATE_PAGE_SIZE);
}

static int used_entries(Buffer states)
{
    const SharedState *entries = page_body(states);
    int used = 0;
    for (int i = shared_state_count(states); i-- > 0;)
        used += entries[i].rows != 0;
    return used;
}

bool states_have_room(Buffer states)
{
    return !states_are_shared(states) || shared_state_count(states) < PAGE_SHARED_STATES_MAX ||
           used_entries(states) < PAGE_SHARED_STATES_MAX;
}

static void put_in_own_page(Relation relation, Buffer states, const StateChange *changes, int count)
{
    edit_begin(relation);
    for (const StateChange *change = changes; change < changes + count; change++)
        edit_write(states, (RowState *)page_body(states) + change->offset % BLOCK_ROWS, &change->state,
                   sizeof(RowState));
    edit_finish();
}

/* Returns 0, or if the page has no room for them, how many entries the block would have. */
static int try_to_put(Relation relation, Buffer states, const StateChange *changes, int count)
{
    if (!states_are_shared(states)) {
        put_in_own_page(relation, states, changes, count);
        return 0;
    }
    SharedStates list;
    BlockEntries entries;
    shared_states_copy(states, &list);
    find_block_entries(&entries, &list, changes->offset / BLOCK_ROWS);
    for (int i = 0; i < count; i++)
        put_in_block(&entries, &changes[i]);
    if (list.count > PAGE_SHARED_STATES_MAX)
        return entries.count;

    edit_begin(relation);
    for (int i = 0; i < entries.count; i++)
        edit_write(states, (SharedState *)page_body(states) + entries.places[i],
                   &list.entries[entries.places[i]], sizeof(SharedState));
    edit_finish();
    return 0;
}

void states_put(Relation relation, Buffer states, const StateChange *change)
{
    if (try_to_put(relation, states, change, 1) != 0)
        elog(ERROR, "a state page has no room for a row");
}

/* Within an edit: fills a new page with the entries of the blocks that point to it. */
static void format_shared_page(Buffer page, uint32 number, const SharedStates *list,
                               const BlockNumber *pointers)
{
    edit_format(page, PAGE_SHARED_STATES, number, 0);
    for (const SharedState *entry = list->entries; entry < list->entries + list->count; entry++)
        if (entry->rows != 0 && pointers[shared_state_block(entry)] == BufferGetBlockNumber(page))
            edit_write(page, (char *)page_body(page) + page_body_size(page), entry, sizeof *entry);
}

static BlockNumber *pointers_of(Buffer group)
{
    Assert(page_is_locked_exclusively(group));
    return ((GroupPage *)page_body(group))->state_pages;
}

/* Within an edit. */
static void store_pointers(Buffer group, const BlockNumber *pointers)
{
    edit_write(group, pointers_of(group), pointers, GROUP_BLOCKS * sizeof *pointers);
}

/* A new page is logged as an image, so it is formatted while it is still empty. */
static Buffer new_own_page(Relation relation, RowNumber row)
{
    Buffer own = space_new_page(relation);
    edit_begin(relation);
    edit_format(own, PAGE_STATES, state_page_owner(row), 0);
    edit_finish();
    return own;
}

/* `list` has the entries of the block's shared page, if it has one. */
static Buffer give_own_page(Relation relation, Buffer group, RowNumber row, const SharedStates *list)
{
    BlockNumber pointers[GROUP_BLOCKS], old = pointers_of(group)[block_of(row)];
    RowState states[BLOCK_ROWS];
    bool others_stay = false;
    expand_block(list->entries, list->count, block_of(row), states);
    for (int i = 0; i < list->count; i++)
        others_stay |= list->entries[i].rows != 0 && shared_state_block(&list->entries[i]) != block_of(row);

    Buffer rest = others_stay ? space_new_page(relation) : InvalidBuffer, own = new_own_page(relation, row);
    memcpy(pointers, pointers_of(group), sizeof pointers);
    states_repoint(pointers, old, others_stay ? BufferGetBlockNumber(rest) : NO_PAGE);
    pointers[block_of(row)] = BufferGetBlockNumber(own);

    edit_begin(relation);
    store_pointers(group, pointers);
    edit_write(own, page_body(own), states, sizeof states);
    if (others_stay)
        format_shared_page(rest, row_group(row), list, pointers);
    edit_finish();
    if (others_stay)
        UnlockReleaseBuffer(rest);
    return own;
}

/* Returns the first block of the upper half, or 0 if the entries are all of one block. */
static uint32 middle_block(const SharedStates *list)
{
    uint16 entries[GROUP_BLOCKS] = {0};
    uint32 middle = 0;
    for (int i = 0; i < list->count; i++)
        entries[shared_state_block(&list->entries[i])] += list->entries[i].rows != 0;
    for (int block = 0, below = 0; block < GROUP_BLOCKS && !(middle && below > list->count / 2); block++) {
        middle = below > 0 && entries[block] > 0 ? block : middle;
        below += entries[block];
    }
    return middle;
}

static void split_page(Relation relation, Buffer group, RowNumber row, const SharedStates *list,
                       uint32 middle)
{
    BlockNumber pointers[GROUP_BLOCKS], old = pointers_of(group)[block_of(row)];
    Buffer lower = space_new_page(relation), upper = space_new_page(relation);
    memcpy(pointers, pointers_of(group), sizeof pointers);
    for (uint32 block = 0; block < GROUP_BLOCKS; block++)
        if (pointers[block] == old)
            pointers[block] = BufferGetBlockNumber(block < middle ? lower : upper);

    edit_begin(relation);
    store_pointers(group, pointers);
    format_shared_page(lower, row_group(row), list, pointers);
    format_shared_page(upper, row_group(row), list, pointers);
    edit_finish();
    UnlockReleaseBuffer(lower);
    UnlockReleaseBuffer(upper);
}

/* Replaces the row's shared page, which it lets go. The block has `wanted` entries, or 0 if that is not
 * known. */
static void make_room(Relation relation, Buffer group, RowNumber row, Buffer states, int wanted)
{
    SharedStates list;
    BlockEntries entries;
    shared_states_copy(states, &list);
    UnlockReleaseBuffer(states);
    find_block_entries(&entries, &list, block_of(row));
    uint32 middle = middle_block(&list);
    if (middle == 0 || Max(wanted, entries.count) >= CROWDED_BLOCK_ENTRIES)
        UnlockReleaseBuffer(give_own_page(relation, group, row, &list));
    else
        split_page(relation, group, row, &list, middle);
}

/* The nearest block in that direction that has a page, or -1. */
static int neighbour(const BlockNumber *pointers, int block, int step)
{
    do
        block += step;
    while (block >= 0 && block < GROUP_BLOCKS && pointers[block] == NO_PAGE);
    return block < GROUP_BLOCKS ? block : -1;
}

/* The page of `block`, locked, if it is shared and has at most `most` entries. */
static Buffer lock_if_shared(Relation relation, Buffer group, uint32 number, int block, int most)
{
    if (block < 0)
        return InvalidBuffer;
    Buffer states = states_lock(relation, page_body(group), row_number(number, block * BLOCK_ROWS),
                                BUFFER_LOCK_EXCLUSIVE);
    if (states_are_shared(states) && shared_state_count(states) <= most)
        return states;
    UnlockReleaseBuffer(states);
    return InvalidBuffer;
}

/* Points a block that has no page to a neighbour's, or to a new one. */
static Buffer attach_block(Relation relation, Buffer group, RowNumber row)
{
    BlockNumber *pointers = pointers_of(group);
    int before = neighbour(pointers, (int)block_of(row), -1),
        after = neighbour(pointers, (int)block_of(row), 1);
    bool amid = before >= 0 && after >= 0;
    Buffer states = lock_if_shared(relation, group, row_group(row), before,
                                   amid ? PAGE_SHARED_STATES_MAX : FILLED_PAGE_ENTRIES);
    if (!BufferIsValid(states))
        states = lock_if_shared(relation, group, row_group(row), after,
                                amid ? PAGE_SHARED_STATES_MAX : FILLED_PAGE_ENTRIES);
    bool fresh = !BufferIsValid(states);
    if (fresh)
        states = space_new_page(relation);

    BlockNumber page = BufferGetBlockNumber(states);
    edit_begin(relation);
    edit_write(group, &pointers[block_of(row)], &page, sizeof page);
    if (fresh)
        edit_format(states, PAGE_SHARED_STATES, row_group(row), 0);
    edit_finish();
    return states;
}

static Buffer lock_or_attach(Relation relation, Buffer group, RowNumber row)
{
    Buffer states = states_lock(relation, page_body(group), row, BUFFER_LOCK_EXCLUSIVE);
    return BufferIsValid(states) ? states : attach_block(relation, group, row);
}

Buffer states_lock_with_room(Relation relation, Buffer group, RowNumber row)
{
    for (;;) {
        Buffer states = lock_or_attach(relation, group, row);
        if (states_have_room(states))
            return states;
        make_room(relation, group, row, states, 0);
    }
}

Buffer states_lock_own(Relation relation, Buffer group, RowNumber row)
{
    Buffer states = states_lock(relation, page_body(group), row, BUFFER_LOCK_EXCLUSIVE);
    if (BufferIsValid(states) && !states_are_shared(states))
        return states;
    SharedStates list;
    list.count = 0;
    if (BufferIsValid(states)) {
        shared_states_copy(states, &list);
        UnlockReleaseBuffer(states);
    }
    return give_own_page(relation, group, row, &list);
}

void states_write(Relation relation, Buffer group, uint32 number, const StateChange *changes, int count)
{
    Assert(count > 0 && changes->offset / BLOCK_ROWS == changes[count - 1].offset / BLOCK_ROWS);
    RowNumber row = row_number(number, changes->offset);
    Buffer states = lock_or_attach(relation, group, row);
    for (int wanted; (wanted = try_to_put(relation, states, changes, count)) != 0;) {
        make_room(relation, group, row, states, wanted);
        states = lock_or_attach(relation, group, row);
    }
    UnlockReleaseBuffer(states);
}

bool states_replace_page(Relation relation, Buffer group, RowNumber row, const SharedStates *kept,
                         BlockNumber *spare)
{
    BlockNumber pointers[GROUP_BLOCKS];
    memcpy(pointers, pointers_of(group), sizeof pointers);
    states_repoint(pointers, pointers[block_of(row)], NO_PAGE);

    int before = kept->count > 0 ? neighbour(pointers, (int)block_of(row), -1) : -1;
    Buffer target =
        lock_if_shared(relation, group, row_group(row), before, PAGE_SHARED_STATES_MAX / 2 - kept->count);
    bool fresh = kept->count > 0 && !BufferIsValid(target);
    if (fresh && *spare == NO_PAGE)
        return false;
    if (fresh) {
        target = page_lock_new(relation, *spare, NULL);
        *spare = NO_PAGE;
    }
    for (int i = 0; i < kept->count; i++)
        pointers[shared_state_block(&kept->entries[i])] = BufferGetBlockNumber(target);

    edit_begin(relation);
    store_pointers(group, pointers);
    if (fresh)
        edit_format(target, PAGE_SHARED_STATES, row_group(row), 0);
    if (kept->count > 0)
        edit_write(target, (char *)page_body(target) + page_body_size(target), kept->entries,
                   kept->count * sizeof(SharedState));
    edit_finish();
    if (kept->count > 0)
        UnlockReleaseBuffer(target);
    return true;
}
