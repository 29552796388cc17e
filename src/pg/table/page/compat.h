/* Every difference between PostgreSQL 15, 16, 17 and 18 that storage meets. */
#ifndef STRATA_PG_TABLE_PAGE_COMPAT_H
#define STRATA_PG_TABLE_PAGE_COMPAT_H

#include <fcntl.h>
#include <unistd.h>

#include "access/genam.h"
#include "access/nbtxlog.h"
#include "access/tableam.h"
#include "catalog/storage.h"
#include "commands/vacuum.h"
#include "nodes/tidbitmap.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/fd.h"
#include "storage/lmgr.h"
#include "storage/smgr.h"
#include "utils/rel.h"

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
typedef TU_UpdateIndexes IndexUpdates;
#define owns_relation(relid) object_ownercheck(RelationRelationId, relid, GetUserId())
#define stop_vacuum_throttling() (VacuumFailsafeActive = true, VacuumCostActive = false)
#define UPDATE_ALL_INDEXES TU_All
#define UPDATE_NO_INDEXES TU_None
#define relation_locator(relation) ((relation)->rd_locator)
#define count_update(relation) pgstat_count_heap_update(relation, false, true)
#define set_index_vacuum_table(info, relation) ((info)->heaprel = (relation))
#define sorted_datum(sort, value, is_null) tuplesort_getdatum(sort, true, false, value, is_null, NULL)
#else
typedef RelFileNode RelFileLocator;
typedef bool IndexUpdates;
#define owns_relation(relid) pg_class_ownercheck(relid, GetUserId())
#define stop_vacuum_throttling() (VacuumCostActive = false)
#define UPDATE_ALL_INDEXES true
#define UPDATE_NO_INDEXES false
#define relation_locator(relation) ((relation)->rd_node)
#define relation_set_new_filelocator relation_set_new_filenode
#define count_update(relation) pgstat_count_heap_update(relation, false)
#define set_index_vacuum_table(info, relation) ((void)(relation))
#define sorted_datum(sort, value, is_null) tuplesort_getdatum(sort, true, value, is_null, NULL)
#endif

#if PG_VERSION_NUM >= 170000
#include "storage/read_stream.h"
#define SLOTS_TELL_OWN_ROWS
#define restrict_search_path() RestrictSearchPath()
#define holds_lock(tag, mode) LockHeldByMe(tag, mode, false)
#define is_autovacuum_worker() AmAutoVacuumWorkerProcess()
#define ANALYZE_BLOCK_PARAMETERS ReadStream *stream
#define ANALYZE_BLOCK next_stream_block(stream)

static inline BlockNumber next_stream_block(ReadStream *stream)
{
    BufferAccessStrategy strategy;
    return read_stream_next_block(stream, &strategy);
}
#else
#define restrict_search_path() ((void)0)
#define holds_lock(tag, mode) LockHeldByMe(tag, mode)
#define is_autovacuum_worker() IsAutoVacuumWorkerProcess()
#define ANALYZE_BLOCK_PARAMETERS BlockNumber sampled_block, BufferAccessStrategy strategy
#define ANALYZE_BLOCK sampled_block
#endif

#if PG_VERSION_NUM >= 180000
#define BITMAP_SCANS_ITERATE
#define begin_whole_index_scan(table, index, snapshot) index_beginscan(table, index, snapshot, NULL, 0, 0)
#define MINIMAL_TUPLE_PARAMETER , Size extra
#define MINIMAL_TUPLE_ARGUMENT , extra
#define conditional_xact_wait(xid) ConditionalXactLockTableWait(xid, log_lock_failures)
#define vacuum_pause() vacuum_delay_point(false)
#define report_vacuum(relation, live, dead, start)                                                           \
    pgstat_report_vacuum(RelationGetRelid(relation), false, live, dead, start)
#define update_class_row(relation, pages, rows, has_index, xid, multi)                                       \
    vac_update_relstats(relation, pages, rows, 0, 0, has_index, xid, multi, NULL, NULL, false)
#else
#define begin_whole_index_scan(table, index, snapshot) index_beginscan(table, index, snapshot, 0, 0)
#define MINIMAL_TUPLE_PARAMETER
#define MINIMAL_TUPLE_ARGUMENT
#define conditional_xact_wait(xid) ConditionalXactLockTableWait(xid)
#define vacuum_pause() vacuum_delay_point()
#define report_vacuum(relation, live, dead, start)                                                           \
    ((void)(start), pgstat_report_vacuum(RelationGetRelid(relation), false, live, dead))
#define update_class_row(relation, pages, rows, has_index, xid, multi)                                       \
    vac_update_relstats(relation, pages, rows, 0, has_index, xid, multi, NULL, NULL, false)
#endif

static inline bool relation_allows_truncation(Relation relation)
{
    const StdRdOptions *options = (StdRdOptions *)relation->rd_options;
#if PG_VERSION_NUM >= 180000
    return options && options->vacuum_truncate_set ? options->vacuum_truncate : vacuum_truncate;
#else
    return !options || options->vacuum_truncate;
#endif
}

static inline void fill_reuse_record(xl_btree_reuse_page *record, Relation relation,
                                     FullTransactionId horizon)
{
    memset(record, 0, sizeof *record);
#if PG_VERSION_NUM >= 160000
    record->locator = relation_locator(relation);
    record->snapshotConflictHorizon = horizon;
#else
    record->node = relation_locator(relation);
    record->latestRemovedFullXid = horizon;
#endif
}

/* `path` has room for MAXPGPATH bytes. */
static inline void main_fork_path(Relation relation, char *path)
{
#if PG_VERSION_NUM >= 180000
    RelPathStr made = relpathbackend(relation_locator(relation), relation->rd_backend, MAIN_FORKNUM);
    strlcpy(path, made.str, MAXPGPATH);
#else
    char *made = relpathbackend(relation_locator(relation), relation->rd_backend, MAIN_FORKNUM);
    strlcpy(path, made, MAXPGPATH);
    pfree(made);
#endif
}

#if PG_VERSION_NUM < 160000
/*
 * As smgrzeroextend() does from 16 on, asks the file system for many pages at once, since parallel loaders
 * would otherwise queue to write zeros. The file that holds `first` exists. Returns how many pages it got.
 */
static inline BlockNumber reserve_pages(Relation relation, BlockNumber first, BlockNumber count)
{
    char path[MAXPGPATH];
    main_fork_path(relation, path);
    if (first >= RELSEG_SIZE)
        snprintf(path + strlen(path), sizeof path - strlen(path), ".%u", first / RELSEG_SIZE);

    count = Min(count, RELSEG_SIZE - first % RELSEG_SIZE);
    int file = count > 8 ? BasicOpenFile(path, O_RDWR) : -1;
    if (file < 0)
        return 0;

    bool reserved = fallocate(file, 0, (off_t)(first % RELSEG_SIZE) * BLCKSZ, (off_t)count * BLCKSZ) == 0;
    close(file);
    return reserved ? count : 0;
}
#endif

static inline void extend_with_zeros(Relation relation, BlockNumber first, BlockNumber count)
{
#if PG_VERSION_NUM >= 160000
    smgrzeroextend(RelationGetSmgr(relation), MAIN_FORKNUM, first, (int)count, false);
#else
    static PGAlignedBlock zeros;
    for (BlockNumber block = first; block < first + count; block++) {
        smgrextend(RelationGetSmgr(relation), MAIN_FORKNUM, block, zeros.data, false);
        if (block == first || block % RELSEG_SIZE == 0)
            block += Max(reserve_pages(relation, block, first + count - block), 1) - 1;
    }
#endif
}

#endif
