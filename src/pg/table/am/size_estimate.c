/* strata.estimate_size: encodes whole segments from evenly spaced places of a table, and scales their sizes
 * up. */
#include "postgres.h"

#include "access/table.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "pg/table/page/access_method.h"
#include "pg/table/page/blob.h"
#include "pg/table/page/directory.h"
#include "pg/table/segment/segment_builder.h"

#define SAMPLED_SEGMENTS 12

typedef struct Sampler {
    TableScanDesc scan;
    TupleTableSlot *slot;
    ChunkEntry *model; /* the chunks of the segment before */
    BlockNumber blocks;
    bool ended;
} Sampler;

/* Returns the pages that the next rows would take as one segment, with its group's page. */
static uint32 sample_segment(Sampler *sampler)
{
    Relation relation = sampler->scan->rs_rd;
    SegmentBuilder *builder = segment_builder_create(RelationGetDescr(relation), CurrentMemoryContext);
    while (!sampler->ended && builder->rows < GROUP_ROWS && builder->bytes < GROUP_MAX_BYTES) {
        CHECK_FOR_INTERRUPTS();
        sampler->ended = !table_scan_getnextslot_tidrange(sampler->scan, ForwardScanDirection, sampler->slot);
        if (!sampler->ended)
            segment_builder_add(builder, builder->rows, sampler->slot);
    }
    uint32 pages =
        builder->rows > 0 ? blob_pages(segment_builder_measure(builder, relation, sampler->model)) + 1 : 0;
    segment_builder_free(builder);
    return pages;
}

static void scan_from(Sampler *sampler, Relation relation, BlockNumber block)
{
    ItemPointerData first, last;
    ItemPointerSet(&first, block, FirstOffsetNumber);
    ItemPointerSet(&last, sampler->blocks - 1, MaxOffsetNumber);
    if (sampler->scan)
        table_rescan_tidrange(sampler->scan, &first, &last);
    else
        sampler->scan = table_beginscan_tidrange(relation, GetActiveSnapshot(), &first, &last);
}

/* Each segment stands for the blocks up to the next one's start. A small table is read whole. */
static double sample_pages(Sampler *sampler, Relation relation)
{
    double pages = 0;
    scan_from(sampler, relation, 0);
    for (uint64 start = 0, next; !sampler->ended; start = next) {
        double sampled = sample_segment(sampler);
        uint64 end =
            sampler->ended ? sampler->blocks : ItemPointerGetBlockNumber(&sampler->slot->tts_tid) + 1;
        next = Min(start + sampler->blocks / SAMPLED_SEGMENTS, sampler->blocks);
        if (next <= end) {
            pages += sampled;
            next = end;
            continue;
        }
        pages += sampled * (double)(next - start) / (double)Max(end - start, 1);
        sampler->ended = next == sampler->blocks;
        scan_from(sampler, relation, next);
    }
    table_endscan(sampler->scan);
    return pages;
}

static int64 estimate_table(Relation relation)
{
    Sampler sampler = {.blocks = RelationGetNumberOfBlocks(relation)};
    if (relation_is_strata(relation))
        sampler.blocks = header_read(relation).groups * GROUP_BLOCKS;
    if (sampler.blocks == 0)
        return 0;
    sampler.slot = table_slot_create(relation, NULL);
    sampler.model = palloc0(RelationGetNumberOfAttributes(relation) * sizeof(ChunkEntry));
    double pages = sample_pages(&sampler, relation);
    ExecDropSingleTupleTableSlot(sampler.slot);
    return pages == 0 ? 0 : ((int64)(pages + 0.5) + FIXED_PAGES + 1) * BLCKSZ;
}

/* Its index has a metapage, and another in the init fork if it is unlogged. */
static int64 empty_toast_bytes(Relation relation)
{
    if (!OidIsValid(relation->rd_rel->reltoastrelid))
        return 0;
    return relation->rd_rel->relpersistence == RELPERSISTENCE_UNLOGGED ? 2 * BLCKSZ : BLCKSZ;
}

/* A size tells something of every row. */
static void check_may_read(Relation relation)
{
    Oid relid = RelationGetRelid(relation);
    char kind = relation->rd_rel->relkind;
    if (kind != RELKIND_RELATION && kind != RELKIND_MATVIEW && kind != RELKIND_PARTITIONED_TABLE)
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not a table or a materialized view", RelationGetRelationName(relation)));
    if (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
        aclcheck_error(ACLCHECK_NO_PRIV, get_relkind_objtype(kind), RelationGetRelationName(relation));
    if (check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED)
        ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
                errmsg("row-level security hides rows of table \"%s\"", RelationGetRelationName(relation)));
}

PG_FUNCTION_INFO_V1(strata_estimate_size);
Datum strata_estimate_size(PG_FUNCTION_ARGS)
{
    Oid relid = PG_GETARG_OID(0);
    Relation named = table_open(relid, AccessShareLock);
    check_may_read(named);
    List *tables =
        named->rd_tableam ? list_make1_oid(relid) : find_all_inheritors(relid, AccessShareLock, NULL);
    table_close(named, NoLock);

    int64 bytes = 0;
    for (int i = 0; i < list_length(tables); i++) {
        Relation relation = table_open(list_nth_oid(tables, i), NoLock);
        if (relation->rd_tableam && (RelationIsPermanent(relation) || !RecoveryInProgress()))
            bytes += estimate_table(relation) + empty_toast_bytes(relation);
        table_close(relation, NoLock);
    }
    PG_RETURN_INT64(bytes);
}
