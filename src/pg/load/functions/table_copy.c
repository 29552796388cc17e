/* Members scan ranges of TID blocks, which heap and strata both have. */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "commands/defrem.h"
#include "commands/progress.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "pg/load/functions/table_copy.h"
#include "pg/load/parallel/shares.h"
#include "pg/load/target/heap_writer.h"
#include "pg/load/target/segment_writer.h"
#include "pg/table/column/column_options.h"
#include "pg/table/page/access_method.h"
#include "pg/table/page/compat.h"
#include "pg/table/page/directory.h"

#define HEAP_BLOCKS_PER_UNIT 256
#define HEAP_BLOCKS_PER_SEGMENT 2048

/* A smaller segment is kept, even though its next rows come from afar. */
#define LEAST_FULLNESS 0.125

typedef struct CopyJob {
    Oid old;
    LoadedTable new;
    CommandId command;
    BlockNumber blocks;
    BlockNumber unit_blocks;
    Shares shares;
} CopyJob;

/* One of the two writers is set. */
typedef struct RowCopier {
    Crew *crew;
    Relation old;
    TupleTableSlot *slot;
    SegmentWriter *segments;
    PendingSegment *pending;
    HeapWriter *heap;
} RowCopier;

PGDLLEXPORT void strata_convert_worker(dsm_segment *segment, shm_toc *contents);

bool table_copy_is_possible(Relation old, Oid new_method)
{
    return (relation_is_strata(old) && new_method == HEAP_TABLE_AM_OID) ||
           (old->rd_rel->relam == HEAP_TABLE_AM_OID && new_method == get_table_am_oid("strata", false));
}

/* Only the leader can toast a row, so it gets a note of the row's TID. */
static void copy_row(RowCopier *copier)
{
    TupleTableSlot *slot = copier->slot;
    slot_getallattrs(slot);
    if (copier->segments)
        segment_writer_add_row(copier->pending, slot, 0);
    else if (!heap_writer_add(copier->heap, slot))
        crew_note(copier->crew, &slot->tts_tid, sizeof slot->tts_tid);
}

static void copy_blocks(RowCopier *copier, BlockNumber first, BlockNumber count)
{
    Relation old = copier->old;
    ItemPointerData from, to;
    uint64 rows = 0;

    ItemPointerSet(&from, first, FirstOffsetNumber);
    ItemPointerSet(&to, first + count - 1, MaxOffsetNumber);

    TableScanDesc scan = old->rd_tableam->scan_begin(
        old, GetActiveSnapshot(), 0, NULL, NULL, SO_TYPE_TIDRANGESCAN | SO_ALLOW_PAGEMODE | SO_ALLOW_STRAT);
    old->rd_tableam->scan_set_tidrange(scan, &from, &to);
    for (; table_scan_getnextslot_tidrange(scan, ForwardScanDirection, copier->slot); rows++) {
        CHECK_FOR_INTERRUPTS();
        copy_row(copier);
    }
    ExecClearTuple(copier->slot);
    table_endscan(scan);
    crew_count(copier->crew, rows, count);
}

static void copy_share(Crew *crew, Relation old, Relation new)
{
    CopyJob *job = crew->parts[0];
    RowCopier copier = {.crew = crew, .old = old, .slot = table_slot_create(old, NULL)};

    if (relation_is_strata(new)) {
        copier.segments = segment_writer_create(crew, &job->new, 1, job->command);
        copier.pending = segment_writer_open(copier.segments, new);
    } else {
        copier.heap = heap_writer_create(new, job->command);
    }

    for (uint64 unit, next = 0; shares_take(&job->shares, crew->member, &unit); next = unit + 1) {
        BlockNumber first = unit * job->unit_blocks;
        if (copier.segments && unit != next)
            segment_writer_flush(copier.segments, LEAST_FULLNESS);
        copy_blocks(&copier, first, Min(job->unit_blocks, job->blocks - first));
    }

    if (copier.segments)
        segment_writer_finish(copier.segments);
    else
        heap_writer_end(copier.heap);
    ExecDropSingleTupleTableSlot(copier.slot);
}

void strata_convert_worker(dsm_segment *segment, shm_toc *contents)
{
    Crew *crew = crew_join(segment, contents);
    const CopyJob *job = crew->parts[0];
    Relation old = table_open(job->old, AccessShareLock), new = table_open(job->new.relid, RowExclusiveLock);

    copy_share(crew, old, new);
    table_close(new, NoLock);
    table_close(old, NoLock);
    crew_leave(crew);
}

static void copy_toasted_rows(Crew *crew, Relation old, Relation new, CommandId command)
{
    TupleTableSlot *slot = table_slot_create(old, NULL);
    BulkInsertState bulk = GetBulkInsertState();

    for (ItemPointerData tid; crew_read_note(crew, &tid, sizeof tid);) {
        CHECK_FOR_INTERRUPTS();
        if (!table_tuple_fetch_row_version(old, &tid, SnapshotAny, slot))
            elog(ERROR, "a row of \"%s\" is missing", RelationGetRelationName(old));
        slot_getallattrs(slot);

        HeapTuple tuple = heap_form_tuple(RelationGetDescr(new), slot->tts_values, slot->tts_isnull);
        heap_insert(new, tuple, command, HEAP_INSERT_SKIP_FSM | HEAP_INSERT_NO_LOGICAL, bulk);
        heap_freetuple(tuple);
    }
    FreeBulkInsertState(bulk);
    ExecDropSingleTupleTableSlot(slot);
}

void table_copy_rows(Relation old, Relation new, int workers)
{
    CopyJob job = {.old = RelationGetRelid(old),
                   .new.relid = RelationGetRelid(new),
                   .command = GetCurrentCommandId(true),
                   .blocks = RelationGetNumberOfBlocks(old), /* writes out any rows that this backend holds */
                   .unit_blocks = HEAP_BLOCKS_PER_UNIT};
    double segments = (double)job.blocks / HEAP_BLOCKS_PER_SEGMENT;

    if (relation_is_strata(old)) {
        segments = header_read(old).groups;
        job.blocks = header_read(old).groups * GROUP_BLOCKS;
        job.unit_blocks = GROUP_BLOCKS;
    }
    pg_atomic_init_u64(&job.new.rows, 0);
    shares_init(&job.shares, ((uint64)job.blocks + job.unit_blocks - 1) / job.unit_blocks, segments);
    pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_SEQ_SCAN_HEAP);
    pgstat_progress_update_param(PROGRESS_CLUSTER_TOTAL_HEAP_BLKS, job.blocks);

    bool works_alone =
        RelationUsesLocalBuffers(old) || (relation_is_strata(new) && column_order_get(new) != NIL);
    workers = works_alone ? 0 : crew_choose_workers(workers, segments);
    Crew *crew = crew_start("strata_convert_worker", workers, &(CrewPart){&job, sizeof job}, 1);
    crew->rows_parameter = PROGRESS_CLUSTER_HEAP_TUPLES_WRITTEN;
    crew->done_parameter = PROGRESS_CLUSTER_HEAP_BLKS_SCANNED;
    ereport(DEBUG1, errmsg("converting \"%s\" with %d workers", RelationGetRelationName(old), crew->workers));

    copy_share(crew, old, new);
    while (crew_wait(crew))
        continue;
    crew_end(crew);
    copy_toasted_rows(crew, old, new, job.command);
}
