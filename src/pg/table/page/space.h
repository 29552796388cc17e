/*
 * Allocates pages. Nothing frees one directly: VACUUM finds the pages that are neither free nor reachable.
 * So whoever else allocates must either hold the lock on the page that will point to the new one, or be
 * between space_begin_write() and space_end_write() until it is linked.
 */
#ifndef STRATA_PG_TABLE_PAGE_SPACE_H
#define STRATA_PG_TABLE_PAGE_SPACE_H

#include "pg/table/page/page.h"

BlockNumber space_file_pages(Relation relation);

/*
 * Grows the file to at least `pages`, or raises an error. The growth is not logged, so a crash may undo it.
 */
void space_extend_file(Relation relation, BlockNumber pages);

/* Returns false if the disk or the quota is full; the file may have grown in part. No page may be locked. */
bool space_try_extend_file(Relation relation, BlockNumber pages);

/* How many pages at the file's end were never allocated: what an allocation left that found the disk full. */
BlockNumber space_abandoned_pages(Relation relation);

/*
 * Keeps VACUUM's sweep from starting. It is a shared heavyweight lock, so writers do not wait for each other,
 * no page may be locked, and an abort ends it.
 */
void space_begin_write(Relation relation);
void space_end_write(Relation relation);

/*
 * The upkeep lock is for whoever settles, seals or sweeps a table: VACUUM, or the sealer. Nobody else gives
 * up a page, so its holder needs no snapshot. It ends with the transaction.
 */
void upkeep_lock(Relation relation);
bool upkeep_try_lock(Oid relid);
void upkeep_unlock(Relation relation);

#ifdef USE_ASSERT_CHECKING
/* AccessExclusiveLock does as well. */
bool upkeep_is_locked(Relation relation);
/* Whether this backend is between those two calls, or has a lock that keeps any other's VACUUM out. */
bool space_is_safe_from_sweep(Relation relation);
#endif

#define SPACE_NEEDED InvalidBlockNumber

/*
 * Fills up to `max_runs` runs, lowest first. Returns false, taking nothing, if any would pass `limit` or the
 * disk is full; no page may be locked then. With SPACE_NEEDED for a limit, it raises an error instead.
 */
bool space_allocate(Relation relation, uint32 pages, BlockNumber limit, PageRun *runs, int max_runs);

/* Returns one page, locked by page_lock_new(). Raises an error on a full disk. */
Buffer space_new_page(Relation relation);

/* Copies the space page at a moment when no blob is waiting to be linked. No page may be locked. */
void space_read(Relation relation, SpacePage *copy);

/* Frees the retired pages if no snapshot can reach them. Returns whether none are left. */
bool space_release_retired(Relation relation);

/*
 * For VACUUM, when none are retired. Readers may still be inside these pages, so they become free only when
 * every snapshot of now has ended. Needs no new page. It reorders `runs`; those that do not fit wait for the
 * next sweep. Returns whether all fit.
 */
bool space_retire(Relation relation, PageRun *runs, int count);

/* Overwrites the free pages, so that nothing is left of what they held. No page may be locked. */
void space_wipe_free(Relation relation);

/*
 * Replaces the whole free list, and reorders `runs`. The caller holds AccessExclusiveLock, so nobody reads
 * them.
 */
void space_reset(Relation relation, BlockNumber pages, PageRun *runs, int count);

#endif
