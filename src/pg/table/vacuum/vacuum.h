/*
 * The steps of VACUUM. They run beside readers and writers, and each leaves the table whole, so an error or a
 * crash loses only work. The caller holds the upkeep lock, so nobody else gives up a page. A
 * step for a group leaves its memory in CurrentMemoryContext.
 */
#ifndef STRATA_PG_TABLE_VACUUM_VACUUM_H
#define STRATA_PG_TABLE_VACUUM_VACUUM_H

#include "pg/table/mvcc/settle.h"
#include "pg/table/row/visible_group.h"

typedef struct Vacuum {
    Relation relation;
    BufferAccessStrategy strategy;
    Settlement settlement;
    TransactionId announced; /* to standbys, as a conflict horizon */
    bool only_settles;       /* near wraparound: nothing is done that takes long or needs room */
    bool purges;             /* a segment with any dead row is encoded again */
    bool left_index_entries; /* of rows that are gone */
    bool truncation_due;     /* a heap with the same rows would be truncated */
    bool found_disk_full;    /* in this round, and left a mask or a segment unwritten */
    bool short_of_room;      /* in any round */
    bool waited_for_lock;    /* in vain, so that it will not again */
    int64 kept_rows;
    int64 uncommitted_rows; /* these two are among the kept ones */
    int64 recently_dead_rows;
    int64 removed_rows;
    int64 sealed_rows;
    int64 removed_end_rows; /* those that came after the last kept row */
    uint64 removed_end_bytes;
} Vacuum;

static inline double vacuum_live_rows(const Vacuum *vacuum)
{
    return (double)Max(vacuum->kept_rows - vacuum->uncommitted_rows - vacuum->recently_dead_rows, 0);
}

/* Fixes the horizon. */
Vacuum vacuum_start(Relation relation, BufferAccessStrategy strategy);

/*
 * Freezes what it can and marks dead rows, in place, each time after logging the conflict for standbys. It
 * needs no new page, and is the only step that relfrozenxid waits for.
 */
void settle_group(Vacuum *vacuum, uint32 number);

/*
 * Only these two steps need new pages. On a full disk they do what they can, and set found_disk_full.
 * The first takes dead rows out of the segments' live masks, and unlinks the segments that have no others.
 * The second encodes the group's tail, with its small and mostly dead segments, as new segments.
 */
void mask_group(Vacuum *vacuum, uint32 number);
void seal_group(Vacuum *vacuum, uint32 number);

/*
 * Writes one segment's live mask over state pages that it makes needless, and so needs no new page. The
 * caller holds AccessExclusiveLock. Returns false if the group has no such segment.
 */
bool mask_in_place(Relation relation, uint32 number);

/* The next tail row then starts a page, so that the present one goes once its rows are sealed. */
void end_tail_page(Relation relation, uint32 number);

/*
 * Unlinks the state pages that tell nothing, joins those that tell little if there is room, and unlinks the
 * group itself if it is empty for good. A reader that has an older copy of the group's page still finds them
 * intact.
 */
void fold_group(Vacuum *vacuum, uint32 number);

/* Updates the indexes' statistics; with `remove_entries`, first removes those of rows that are gone. That can
 * take long, so the caller lets the upkeep lock go. */
void index_vacuum(const Vacuum *vacuum, Relation *indexes, int count, bool remove_entries);

/*
 * Retires the pages that nothing points to, unless those of an earlier sweep are still waiting. Returns how
 * many are in use. It reads the free list before it walks the table, so a page that a writer takes meanwhile
 * is passed over as free or new. Needs no new page, so it works on a full disk. It also does CHORE_SWEEP and
 * CHORE_WIPE.
 */
BlockNumber sweep_pages(Relation relation);

/*
 * Frees every unused page at once, moves data to the file's start and cuts off its end. That takes
 * AccessExclusiveLock, which standbys replay. It never queues for the lock; if `patient`, it tries for a few
 * seconds. Returns whether it got the lock. Needs no new page.
 */
bool shrink_file(Relation relation, BlockNumber used_pages, bool patient);

/* Settles, masks, seals and folds one group. Its dead rows' index entries are left to the next VACUUM. */
void vacuum_group(Vacuum *vacuum, uint32 number);

/* A VACUUM with default options. The caller holds ShareUpdateExclusiveLock, and has changed no row. */
void vacuum_whole_table(Relation relation);

/* It starts as zeros. The table's locks may be let go between its steps. */
typedef struct ChangeWalk {
    uint32 next;
    uint32 changed;
} ChangeWalk;

/*
 * The steps that make queries fast, for the next group that needs them. If there is none, it sweeps and
 * returns false. It leaves the indexes, the statistics and the file's size alone, and needs only
 * AccessShareLock beside the upkeep lock.
 */
bool vacuum_changed_group(Relation relation, ChangeWalk *walk);

/* How many state pages such a walk would try to fold. */
uint32 count_foldable_pages(Relation relation);

void vacuum_add_callbacks(TableAmRoutine *routine);

#endif
