/*
 * State pages. A block has one of its own if it has rows in the tail or many distinct states; other blocks
 * share pages. A block never leaves a page that stays linked: the page is replaced whole, so a reader with an
 * older copy of the group's page finds its states as they were then.
 *
 * Whoever changes a state page holds the group's lock until it has that page's. So with the group locked
 * exclusively, a state page that has been locked once cannot change again.
 */
#ifndef STRATA_PG_TABLE_PAGE_STATES_H
#define STRATA_PG_TABLE_PAGE_STATES_H

#include "port/pg_bitutils.h"

#include "pg/table/page/page.h"

typedef struct StateChange {
    uint32 offset; /* in the group */
    RowState state;
} StateChange;

/* It has room for a whole page, and an entry more for each row of a block. */
typedef struct SharedStates {
    int count;
    SharedState entries[PAGE_SHARED_STATES_MAX + BLOCK_ROWS];
} SharedStates;

static inline bool states_are_shared(Buffer states)
{
    return page_kind(states) == PAGE_SHARED_STATES;
}

static inline int shared_state_count(Buffer states)
{
    return (int)(page_body_size(states) / sizeof(SharedState));
}

static inline uint32 shared_state_block(const SharedState *entry)
{
    return entry->stripe / BLOCK_STRIPES % GROUP_BLOCKS;
}

/* Takes the first row out of `*rows`, which are some of the entry's, and returns its offset. */
static inline uint32 shared_state_take(const SharedState *entry, uint32 *rows)
{
    uint32 bit = __builtin_ctz(*rows);
    *rows &= *rows - 1;
    return entry->stripe * STRIPE_ROWS + bit;
}

/* The state of the entry's rows, with the first successor. The setter keeps the rows and their stripe. */
RowState shared_state_get(const SharedState *entry);
void shared_state_set(SharedState *entry, const RowState *state);

/* Gives a row that is not in the tail this state. */
void shared_states_put(SharedStates *list, const StateChange *change);
void shared_states_copy(Buffer states, SharedStates *list);

/* The page that `page`, which may be a copy, names for the row's block; or InvalidBuffer. */
Buffer states_lock(Relation relation, const GroupPage *page, RowNumber row, int mode);

/* Sets those of a group's GROUP_BLOCKS pointers that name one page to another. */
void states_repoint(BlockNumber *pointers, BlockNumber from, BlockNumber to);

/* A row without a state of its own has zeros. `states` may be InvalidBuffer. */
RowState states_get(Buffer states, uint32 offset);
void states_get_block(Buffer states, uint32 block, RowState *out);

/* Whether states_put() has room for one more row. */
bool states_have_room(Buffer states);
/* The page is locked exclusively, and stays so. */
void states_put(Relation relation, Buffer states, const StateChange *change);

/*
 * For these the group's page is locked exclusively, and stays so, and no state page is locked. They may need
 * new pages, and so fail on a full disk. Only the second may be used on a table of format 1.
 *
 * The first two return the row's page locked exclusively: one with room, or the block's own. The third stores
 * the states of some rows of one block.
 */
Buffer states_lock_with_room(Relation relation, Buffer group, RowNumber row);
Buffer states_lock_own(Relation relation, Buffer group, RowNumber row);
void states_write(Relation relation, Buffer group, uint32 number, const StateChange *changes, int count);

/*
 * For VACUUM: unlinks the page of a block, and moves `kept` to the shared page before it, or else to
 * `*spare`, which then becomes NO_PAGE. Returns false, changing nothing, if that is needed and is NO_PAGE
 * already.
 */
bool states_replace_page(Relation relation, Buffer group, RowNumber row, const SharedStates *kept,
                         BlockNumber *spare);

#endif
