/* The table's file as a whole: making, emptying, copying and measuring it. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/multixact.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "catalog/storage_xlog.h"
#include "optimizer/plancat.h"
#include "utils/snapmgr.h"

#include "pg/table/am/table_file.h"
#include "pg/table/page/directory.h"
#include "pg/table/page/space.h"
#include "pg/table/segment/loader.h"

/*
 * A scan reads the state of every dead row until VACUUM comes, so a cached plan should not prefer it to an
 * index just because the table began small.
 */
#define MIN_PLANNED_PAGES 10
#define HEAP_ROW_OVERHEAD (MAXALIGN(SizeofHeapTupleHeader) + sizeof(ItemIdData))

/* An empty init fork resets an unlogged table to an empty file, which is an empty table. */
static SMgrRelation create_forks(const RelFileLocator *locator, char persistence)
{
    SMgrRelation file = RelationCreateStorage(*locator, persistence, true);
    if (persistence == RELPERSISTENCE_UNLOGGED) {
        smgrcreate(file, INIT_FORKNUM, false);
        log_smgrcreate(locator, INIT_FORKNUM);
        smgrimmedsync(file, INIT_FORKNUM);
    }
    return file;
}

static void create_file(Relation relation, const RelFileLocator *locator, char persistence,
                        TransactionId *frozen_xid, MultiXactId *oldest_multi)
{
    /* A rollback to a savepoint may bring the old file back. */
    loader_flush(relation);
    *frozen_xid = RecentXmin;
    *oldest_multi = GetOldestMultiXactId();
    smgrclose(create_forks(locator, persistence));
}

static void empty_file(Relation relation)
{
    loader_discard(relation);
    RelationTruncate(relation, 0);
}

static void copy_file(Relation relation, const RelFileLocator *locator)
{
    char persistence = relation->rd_rel->relpersistence;
    loader_flush(relation);
    FlushRelationBuffers(relation);
    SMgrRelation copy = create_forks(locator, persistence);
    RelationCopyStorage(RelationGetSmgr(relation), copy, MAIN_FORKNUM, persistence);
    RelationDropStorage(relation);
    smgrclose(copy);
}

static uint64 file_size(Relation relation, ForkNumber fork)
{
    loader_flush(relation);
    return table_block_relation_size(relation, fork);
}

static Oid toast_access_method(Relation relation)
{
    return HEAP_TABLE_AM_OID;
}

static void estimate_size(Relation relation, int32 *widths, BlockNumber *pages, double *rows,
                          double *all_visible)
{
    BlockNumber stored = space_file_pages(relation);
    *rows = (double)header_read(relation).row_estimate + loader_pending_rows(relation);
    *pages = stored == 0 ? 0 : Max(stored, MIN_PLANNED_PAGES);
    *all_visible = 0;
    /* Like a heap, a table that was never vacuumed or analyzed is expected to grow. */
    if (relation->rd_rel->reltuples < 0 && !relation->rd_rel->relhassubclass) {
        Size row_size = get_rel_data_width(relation, widths) + HEAP_ROW_OVERHEAD;
        Size rows_per_page = (BLCKSZ - SizeOfPageHeaderData) / row_size;
        *pages = Max(stored, MIN_PLANNED_PAGES);
        *rows = Max(*rows, (double)rows_per_page * MIN_PLANNED_PAGES);
    }
}

void table_file_add_callbacks(TableAmRoutine *routine)
{
    routine->relation_set_new_filelocator = create_file;
    routine->relation_nontransactional_truncate = empty_file;
    routine->relation_copy_data = copy_file;
    routine->relation_size = file_size;
    /* The TOAST table stays empty, but SET ACCESS METHOD heap makes one only if the old table had one. */
    routine->relation_needs_toast_table = GetHeapamTableAmRoutine()->relation_needs_toast_table;
    routine->relation_toast_am = toast_access_method;
    routine->relation_estimate_size = estimate_size;
}
