/*
 * Allocates pages. Nothing frees one directly: VACUUM finds the pages that are neither free nor reachable.
 * So whoever else allocates must either hold the lock on the page that will point to the new one, or be
 * between space_begin_write() and space_end_write() until it is linked.
 */
#ifndef STRATA_STORAGE_SPACE_H
#define STRATA_STORAGE_SPACE_H

#include "pg/table/page/page.h"

BlockNumber space_file_pages(Relation relation);
void space_extend_file(Relation relation, BlockNumber pages);

void space_begin_write(Relation relation);
void space_end_write(Relation relation);

/* Fills up to `max_runs` runs, lowest first. Returns false, taking nothing, if any would pass `limit`. */
bool space_allocate(Relation relation, uint32 pages, BlockNumber limit, PageRun *runs, int max_runs);

/* Returns one page, locked by page_lock_new(). */
Buffer space_new_page(Relation relation);

/* Copies the space page at a moment when no blob is waiting to be linked. */
void space_read(Relation relation, SpacePage *copy);

/* Frees the retired pages if no snapshot can reach them. Returns whether none are left. */
bool space_release_retired(Relation relation);

/* For VACUUM, when none are retired. Takes ordered runs; those that do not fit wait for the next sweep. */
void space_retire(Relation relation, PageRun *runs, int count);

/* Replaces the whole free list. The caller holds AccessExclusiveLock. */
void space_reset(Relation relation, BlockNumber pages, PageRun *runs, int count);

#endif
