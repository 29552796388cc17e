/* Reads pages with their stamps checked, and changes them atomically under generic WAL. */
#ifndef STRATA_STORAGE_PAGE_H
#define STRATA_STORAGE_PAGE_H

#include "access/generic_xlog.h"

#include "pg/table/page/compat.h"
#include "pg/table/page/layout.h"

void page_init_module(void);

void report_damage(Relation relation, const char *detail, ...) pg_attribute_printf(2, 3)
    __attribute__((noreturn));

/* Returns the page pinned and locked in `mode`, or raises data_corrupted. */
Buffer page_lock(Relation relation, BlockNumber block, PageKind kind, uint64 owner, int mode);
Buffer page_lock_with(Relation relation, BlockNumber block, PageKind kind, uint64 owner, int mode,
                      BufferAccessStrategy strategy);

/* Locks a freshly allocated page without reading it. It must go to edit_format(). */
Buffer page_lock_new(Relation relation, BlockNumber block, BufferAccessStrategy strategy);

static inline void *page_body(Buffer buffer)
{
    return BufferGetPage(buffer) + PAGE_BODY_START;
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
 * One atomic change to exclusively locked pages. It is a critical section, so nothing between begin and
 * finish may fail. A standby locks the pages in the order of their first mention, which must therefore be
 * the order in which readers lock them.
 */
void edit_begin(Relation relation);
void edit_format(Buffer buffer, PageKind kind, uint64 owner, Size zeroed_size);
/* Copies to `target` in the page's body, which grows to hold it. */
void edit_write(Buffer buffer, void *target, const void *source, Size size);
void edit_finish(void);

/* An edit of one range. */
void page_write(Relation relation, Buffer buffer, void *target, const void *source, Size size);

/* Cancels the queries on standbys whose snapshots may still take `horizon` for running. */
void page_log_conflict(Relation relation, FullTransactionId horizon);

#endif
