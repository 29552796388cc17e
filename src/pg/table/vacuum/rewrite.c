/* Each segment is as visible as most of its rows are; the other rows get states of their own. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/hsearch.h"

#include "pg/table/mvcc/visibility.h"
#include "pg/table/page/directory.h"
#include "pg/table/page/states.h"
#include "pg/table/segment/segment_builder.h"
#include "pg/table/vacuum/rewrite.h"

/* A row at either end of an update. */
typedef struct LinkedRow {
    RowNumber old;
    RowNumber old_successor;
    RowNumber new;
} LinkedRow;

struct Rewrite {
    Relation relation;
    MemoryContext memory;
    HTAB *linked;
    SegmentBuilder *builder;
    uint32 group;
    RowState states[GROUP_ROWS];
};

Rewrite *rewrite_begin(Relation relation)
{
    Assert(CheckRelationLockedByMe(relation, AccessExclusiveLock, false) &&
           header_read(relation).groups == 0);
    HASHCTL options = {
        .keysize = sizeof(RowNumber), .entrysize = sizeof(LinkedRow), .hcxt = CurrentMemoryContext};
    Rewrite *rewrite = palloc(sizeof *rewrite);
    rewrite->relation = relation;
    rewrite->memory = CurrentMemoryContext;
    rewrite->linked =
        hash_create("strata update chains", 64, &options, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    rewrite->builder = NULL;
    return rewrite;
}

static LinkedRow *add_linked_row(Rewrite *rewrite, RowNumber old)
{
    bool found;
    LinkedRow *row = hash_search(rewrite->linked, &old, HASH_ENTER, &found);
    if (!found)
        row->old_successor = row->new = NO_ROW;
    return row;
}

void rewrite_expect_update(Rewrite *rewrite, RowNumber old, RowNumber old_successor)
{
    Assert(!rewrite->builder);
    add_linked_row(rewrite, old)->old_successor = old_successor;
    add_linked_row(rewrite, old_successor);
}

static bool same_origin(const RowState *a, const RowState *b)
{
    return state_xmin(a) == state_xmin(b) && (state_xmin(a) == FrozenTransactionId || a->cmin == b->cmin);
}

/* Boyer and Moore's vote: finds the origin of the majority if there is one. */
static RowState common_origin(const RowState *states, uint32 count)
{
    const RowState *leader = states;
    for (uint32 i = 0, lead = 0; i < count; i++) {
        if (lead == 0)
            leader = &states[i];
        lead += same_origin(leader, &states[i]) ? 1 : -1;
    }
    return state_inherited(state_xmin(leader), leader->cmin);
}

static void write_states(Rewrite *rewrite, uint32 first, const RowState *common)
{
    StateChange own[BLOCK_ROWS];
    int count = 0;
    for (uint32 offset = first; offset < Min(rewrite->builder->rows, first + BLOCK_ROWS); offset++)
        if (!same_origin(&rewrite->states[offset], common) ||
            TransactionIdIsValid(rewrite->states[offset].xmax))
            own[count++] = (StateChange){offset, rewrite->states[offset]};
    if (count == 0)
        return;

    Buffer group = group_lock(rewrite->relation, rewrite->group, BUFFER_LOCK_EXCLUSIVE);
    states_write(rewrite->relation, group, rewrite->group, own, count);
    UnlockReleaseBuffer(group);
}

static void write_group(Rewrite *rewrite)
{
    RowState common = common_origin(rewrite->states, rewrite->builder->rows);
    segment_builder_append(rewrite->builder, rewrite->relation, rewrite->group, common.xmin, common.cmin);
    for (uint32 first = 0; first < rewrite->builder->rows; first += BLOCK_ROWS)
        write_states(rewrite, first, &common);
    segment_builder_free(rewrite->builder);
    rewrite->builder = NULL;
}

void rewrite_add(Rewrite *rewrite, RowNumber old, RowState state, Inserter inserter, TupleTableSlot *slot)
{
    Assert(!(state.flags & ROW_DEAD));
    if (!rewrite->builder) {
        rewrite->builder = segment_builder_create(RelationGetDescr(rewrite->relation), rewrite->memory);
        rewrite->group = directory_add_group(rewrite->relation, true);
    }
    uint32 offset = rewrite->builder->rows;
    LinkedRow *linked = hash_search(rewrite->linked, &old, HASH_FIND, NULL);
    if (linked)
        linked->new = row_number(rewrite->group, offset);
    state.tail_page = NO_PAGE;
    state.flags &= ~ROW_HAS_SUCCESSOR;
    if (state_xmin(&state) == FrozenTransactionId)
        state_set_frozen_inserter(&state, inserter);
    else if (state.xmin != inserter.xid)
        segment_builder_list_inserters(rewrite->builder);
    rewrite->states[offset] = state;
    segment_builder_add(rewrite->builder, offset, slot);
    segment_builder_set_inserter(rewrite->builder, inserter);
    if (offset + 1 == GROUP_ROWS || rewrite->builder->bytes >= GROUP_MAX_BYTES)
        write_group(rewrite);
}

static void link_to_successor(Rewrite *rewrite, const LinkedRow *linked)
{
    Row row;
    const LinkedRow *successor = hash_search(rewrite->linked, &linked->old_successor, HASH_FIND, NULL);
    if (!successor || successor->new == NO_ROW || linked->new == NO_ROW ||
        !row_open(rewrite->relation, linked->new, &row))
        return;
    state_set_successor(&row.state, successor->new);
    row_close(rewrite->relation, &row, true);
}

void rewrite_end(Rewrite *rewrite)
{
    if (rewrite->builder)
        write_group(rewrite);
    HASH_SEQ_STATUS status;
    hash_seq_init(&status, rewrite->linked);
    for (const LinkedRow *linked; (linked = hash_seq_search(&status));) {
        CHECK_FOR_INTERRUPTS();
        link_to_successor(rewrite, linked);
    }
    hash_destroy(rewrite->linked);
    pfree(rewrite);
}
