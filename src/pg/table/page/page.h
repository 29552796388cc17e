/* Reads pages with their stamps checked, and changes them atomically under generic WAL. */
#ifndef STRATA_PG_TABLE_PAGE_PAGE_H
#define STRATA_PG_TABLE_PAGE_PAGE_H

#include "access/generic_xlog.h"
#include "miscadmin.h"

#include "pg/table/page/compat.h"
#include "pg/table/page/layout.h"

void page_init_module(void);

/* Raises data_corrupted. Pages may be locked, since the abort releases them, but no edit may be open. */
void report_damage(Relation relation, const char *detail, ...) pg_attribute_printf(2, 3)
    __attribute__((noreturn));

/*
 * Returns the page pinned and locked in `mode`, or raises data_corrupted. Page locks have no deadlock
 * detector, so they are taken in this order: metapage, directory, group, state, tail, space, blob.
 * A shared state page passes for the PAGE_STATES of any block of its group.
 */
Buffer page_lock(Relation relation, BlockNumber block, PageKind kind, uint64 owner, int mode);
Buffer page_lock_with(Relation relation, BlockNumber block, PageKind kind, uint64 owner, int mode,
                      BufferAccessStrategy strategy);

/* It rises with each change of a page whose table is logged. The page is not checked. */
XLogRecPtr page_lsn(Relation relation, BlockNumber block);

/* Locks a freshly allocated page without reading it. It must go to edit_format(). */
Buffer page_lock_new(Relation relation, BlockNumber block, BufferAccessStrategy strategy);

#ifdef USE_ASSERT_CHECKING
/* A page lock holds off interrupts. A temporary table's pages take no locks, so they pass both tests. */
#define no_page_is_locked() (InterruptHoldoffCount == 0)
bool page_is_locked_exclusively(Buffer buffer);
#endif

static inline void *page_body(Buffer buffer)
{
    return BufferGetPage(buffer) + PAGE_BODY_START;
}

static inline PageKind page_kind(Buffer buffer)
{
    return ((PageHead *)BufferGetPage(buffer))->stamp.kind;
}

static inline uint64 page_owner(Buffer buffer)
{
    return ((PageHead *)BufferGetPage(buffer))->stamp.owner;
}

static inline Size page_body_size(Buffer buffer)
{
    return ((PageHeader)BufferGetPage(buffer))->pd_lower - PAGE_BODY_START;
}

/* GCC inlines a memcpy of at most a page as "rep movs", which is far slower than libc's copy. */
static inline void page_copy_bytes(void *to, const void *from, Size size)
{
    memmove(to, from, size);
}

/*
 * One atomic change to at most MAX_GENERIC_XLOG_PAGES exclusively locked pages, which stay locked. It is a
 * critical section, so nothing between begin and finish may fail or allocate. No abort undoes it. A standby
 * locks the pages in the order of their first mention, which must therefore be page_lock()'s.
 */
void edit_begin(Relation relation);
void edit_format(Buffer buffer, PageKind kind, uint64 owner, Size zeroed_size);
/* Lengthens the page's body with zeros, if it is shorter. */
void edit_grow(Buffer buffer, Size body_size);
/* Copies to `target` in the page's body, which grows to hold it. */
void edit_write(Buffer buffer, void *target, const void *source, Size size);
void edit_finish(void);

/* An edit of one range. */
void page_write(Relation relation, Buffer buffer, void *target, const void *source, Size size);

/*
 * Cancels the queries on standbys whose snapshots may still take `horizon` for running. It must be logged
 * before the change that they could not bear, and not within an edit.
 */
void page_log_conflict(Relation relation, FullTransactionId horizon);

#endif
