/* The rows of strata.tables. A role gets only the tables of which it may read every row and column. */
#include "postgres.h"

#include <math.h>

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "pg/table/column/column_form.h"
#include "pg/table/column/column_options.h"
#include "pg/table/page/access_method.h"
#include "pg/table/page/directory.h"
#include "pg/table/page/space.h"
#include "pg/table/row/visible_group.h"
#include "pg/table/segment/annex.h"
#include "pg/table/segment/loader.h"

#define SAMPLED_SEGMENTS 512

enum {
    TABLE_SEALED_ROWS,
    TABLE_TAIL_ROWS,
    TABLE_DEAD_ROWS,
    TABLE_SEGMENTS,
    TABLE_BYTES,
    TABLE_ORDER,
    TABLE_OVERLAP,
    TABLE_FIELDS,
};

/* A bound of the leading key. One of its parts is zero. */
typedef struct KeyBound {
    double number;
    TextBound text;
} KeyBound;

typedef struct KeyRange {
    bool known;
    KeyBound min;
    KeyBound max;
    uint32 rows;
} KeyRange;

typedef struct TableTotals {
    AttrNumber leading_key; /* or 0 */
    int64 sealed_rows;
    int64 tail_rows;
    int64 dead_rows;
    int64 segments;
    List *ranges;
} TableTotals;

/* A segment in which the key is always NULL has an empty range. */
static KeyRange range_of(Relation relation, const SegmentEntry *entry, AttrNumber attnum)
{
    ChunkEntry chunk;
    Segment segment = segment_open(relation, entry);
    if (!segment_chunk_entry(&segment, attnum - 1, &chunk))
        return (KeyRange){0};
    if (chunk.nulls == entry->rows)
        return (KeyRange){.known = true, .min.number = HUGE_VAL, .max.number = -HUGE_VAL};
    if (chunk.kind == CHUNK_CODES) {
        double unit = (double)decimal_power(Min(chunk.scale, CHUNK_MAX_SCALE));
        return (KeyRange){
            .known = true, .min.number = (double)chunk.min / unit, .max.number = (double)chunk.max / unit};
    }
    ChunkAnnex annex = annex_read(&segment, &chunk);
    return (KeyRange){.known = annex.has_bounds, .min.text = annex.min, .max.text = annex.max};
}

static void add_group(TableTotals *totals, Relation relation, uint32 number, MemoryContext memory)
{
    const VisibleGroup *stored = visible_group_load(relation, number, SnapshotAny, false);
    const VisibleGroup *current = visible_group_load(relation, number, SnapshotSelf, false);
    if (!stored || !current)
        return;
    for (uint32 i = 0; i < stored->page.header.segment_count; i++)
        totals->dead_rows += stored->page.segments[i].rows - stored->segments[i].count;
    totals->dead_rows += (int64)current->dead_rows;
    totals->sealed_rows += visible_group_count(current) - current->tail_count;
    totals->tail_rows += current->tail_count;
    totals->segments += current->page.header.segment_count;

    MemoryContext caller = MemoryContextSwitchTo(memory);
    for (uint32 i = 0; totals->leading_key && i < current->page.header.segment_count; i++) {
        if (current->segments[i].count == 0)
            continue;
        KeyRange *range = palloc(sizeof *range);
        *range = range_of(relation, &current->page.segments[i], totals->leading_key);
        range->rows = current->segments[i].count;
        totals->ranges = lappend(totals->ranges, range);
    }
    MemoryContextSwitchTo(caller);
}

static bool lies_below(const KeyBound *a, const KeyBound *b)
{
    return a->number != b->number ? a->number < b->number : text_bound_compare(&a->text, &b->text) < 0;
}

/* How many segments reach into the range of a row's own, on average. Ranges that only touch do not. */
static double mean_overlap(const List *ranges)
{
    double overlaps = 0, rows = 0;
    int step = list_length(ranges) / SAMPLED_SEGMENTS + 1;
    for (int i = 0; i < list_length(ranges); i += step) {
        const KeyRange *own = list_nth(ranges, i);
        rows += own->rows;
        for (int j = 0; j < list_length(ranges); j++) {
            const KeyRange *other = list_nth(ranges, j);
            if (i == j || !own->known || !other->known ||
                (lies_below(&other->min, &own->max) && lies_below(&own->min, &other->max)))
                overlaps += own->rows;
        }
    }
    return overlaps / Max(rows, 1);
}

static Datum names_of(Relation relation, const List *order)
{
    ArrayBuildState *names = initArrayResult(TEXTOID, CurrentMemoryContext, false);
    for (int i = 0; i < list_length(order); i++)
        accumArrayResult(names,
                         CStringGetTextDatum(NameStr(
                             TupleDescAttr(RelationGetDescr(relation), list_nth_int(order, i) - 1)->attname)),
                         false, TEXTOID, CurrentMemoryContext);
    return makeArrayResult(names, CurrentMemoryContext);
}

static void report_table(ReturnSetInfo *result, Relation relation)
{
    loader_flush(relation);
    List *order = column_order_get(relation);
    TableTotals totals = {.leading_key = (AttrNumber)(order ? linitial_int(order) : 0)};
    uint32 groups = header_read(relation).groups;
    MemoryContext work = AllocSetContextCreate(CurrentMemoryContext, "strata group", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(work);
    for (uint32 number = 0; number < groups; number++) {
        add_group(&totals, relation, number, caller);
        MemoryContextReset(work);
    }
    MemoryContextSwitchTo(caller);

    Datum values[TABLE_FIELDS] = {
        [TABLE_SEALED_ROWS] = Int64GetDatum(totals.sealed_rows),
        [TABLE_TAIL_ROWS] = Int64GetDatum(totals.tail_rows),
        [TABLE_DEAD_ROWS] = Int64GetDatum(totals.dead_rows),
        [TABLE_SEGMENTS] = Int64GetDatum(totals.segments),
        [TABLE_BYTES] = Int64GetDatum((int64)space_file_pages(relation) * BLCKSZ),
        [TABLE_ORDER] = names_of(relation, order),
        [TABLE_OVERLAP] = Float8GetDatum(mean_overlap(totals.ranges)),
    };
    bool nulls[TABLE_FIELDS] = {[TABLE_ORDER] = order == NIL, [TABLE_OVERLAP] = totals.ranges == NIL};
    tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

PG_FUNCTION_INFO_V1(strata_describe_table);
Datum strata_describe_table(PG_FUNCTION_ARGS)
{
    Oid relid = PG_GETARG_OID(0);
    InitMaterializedSRF(fcinfo, 0);
    bool is_gone = false;
    Relation relation = pg_class_aclcheck_ext(relid, GetUserId(), ACL_SELECT, &is_gone) == ACLCHECK_OK
                            ? try_relation_open(relid, AccessShareLock)
                            : NULL;
    if (!relation)
        PG_RETURN_VOID();
    if (relation_has_readable_file(relation) && check_enable_rls(relid, InvalidOid, true) != RLS_ENABLED)
        report_table((ReturnSetInfo *)fcinfo->resultinfo, relation);
    relation_close(relation, AccessShareLock);
    PG_RETURN_VOID();
}
