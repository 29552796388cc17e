/* The rows of the view strata.columns. Like pg_stats, it shows a role only the columns that it may read in
 * full. */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/rls.h"

#include "pg/table/column/column_options.h"
#include "pg/table/page/access_method.h"
#include "pg/table/page/directory.h"
#include "pg/table/segment/loader.h"
#include "pg/table/segment/segment.h"

enum {
    FIELD_NAME,
    FIELD_ENCODINGS,
    FIELD_APPROXIMATION_BITS,
    FIELD_RESIDUAL_BITS,
    FIELD_BYTES,
    FIELD_RATIO,
    FIELD_ROWS,
    FIELD_CHUNKS,
    FIELD_FORCED_ENCODING,
    FIELD_FORCED_BITS,
    FIELD_COUNT,
};

typedef struct ColumnTotals {
    bool shown;
    List *encodings; /* names, which are static */
    int approximation_bits;
    int residual_bits;
    int64 bytes;
    int64 plain_bytes;
    int64 rows;
    int64 chunks;
} ColumnTotals;

static void add_chunk(ColumnTotals *totals, const Segment *segment, const ChunkEntry *chunk)
{
    uint64 header[CHUNK_HEADER_BYTES / sizeof(uint64)];
    ChunkDescription description;
    blob_read(&segment->blob, chunk->start, sizeof header, header);
    const char *problem = chunk_describe(header, chunk->size, &description);
    if (problem)
        segment_report_chunk(segment, problem);
    totals->encodings = list_append_unique_ptr(totals->encodings, (void *)description.encoding);
    totals->approximation_bits = Max(totals->approximation_bits, description.approximation_bits);
    totals->residual_bits = Max(totals->residual_bits, description.residual_bits);
    totals->bytes += (int64)chunk->size;
    totals->plain_bytes += chunk->plain_size;
    totals->rows += segment->entry.rows;
    totals->chunks++;
}

static void add_segments(Relation relation, ColumnTotals *columns)
{
    GroupPage page;
    uint32 groups = header_read(relation).groups;
    for (uint32 number = 0; number < groups; number++) {
        if (!group_copy(relation, number, &page))
            continue;
        for (uint32 i = 0; i < page.header.segment_count; i++) {
            ChunkEntry chunk;
            Segment segment = segment_open(relation, &page.segments[i]);
            for (int column = 0; column < RelationGetNumberOfAttributes(relation); column++)
                if (columns[column].shown && segment_chunk_entry(&segment, column, &chunk))
                    add_chunk(&columns[column], &segment, &chunk);
        }
    }
}

static int compare_names(const ListCell *a, const ListCell *b)
{
    return strcmp(lfirst(a), lfirst(b));
}

static Datum sorted_array(List *names)
{
    ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);
    list_sort(names, compare_names);
    for (int i = 0; i < list_length(names); i++)
        accumArrayResult(array, CStringGetTextDatum(list_nth(names, i)), false, TEXTOID,
                         CurrentMemoryContext);
    return makeArrayResult(array, CurrentMemoryContext);
}

static void put_row(ReturnSetInfo *result, Relation relation, AttrNumber attnum, const ColumnTotals *totals)
{
    EncodeOptions options = column_options_get(relation, attnum);
    Datum values[FIELD_COUNT] = {
        [FIELD_NAME] = NameGetDatum(&TupleDescAttr(RelationGetDescr(relation), attnum - 1)->attname),
        [FIELD_ENCODINGS] = sorted_array(totals->encodings),
        [FIELD_APPROXIMATION_BITS] = Int32GetDatum(totals->approximation_bits),
        [FIELD_RESIDUAL_BITS] = Int32GetDatum(totals->residual_bits),
        [FIELD_BYTES] = Int64GetDatum(totals->bytes),
        [FIELD_RATIO] = Float8GetDatum((double)totals->plain_bytes / (double)Max(totals->bytes, 1)),
        [FIELD_ROWS] = Int64GetDatum(totals->rows),
        [FIELD_CHUNKS] = Int64GetDatum(totals->chunks),
        [FIELD_FORCED_ENCODING] = CStringGetTextDatum(encoding_name(options.encoding)),
        [FIELD_FORCED_BITS] = Int32GetDatum(options.approximation_bits),
    };
    bool nulls[FIELD_COUNT] = {
        [FIELD_APPROXIMATION_BITS] = totals->chunks == 0,
        [FIELD_RESIDUAL_BITS] = totals->chunks == 0,
        [FIELD_RATIO] = totals->chunks == 0,
        [FIELD_FORCED_ENCODING] = !options.forced,
        [FIELD_FORCED_BITS] = !options.approximation_bits,
    };
    tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

static void report_table(ReturnSetInfo *result, Relation relation)
{
    Oid relid = RelationGetRelid(relation);
    int count = RelationGetNumberOfAttributes(relation);
    bool reads_all = pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
    ColumnTotals *columns = palloc0(count * sizeof *columns);
    for (int i = 0; i < count; i++)
        columns[i].shown = !TupleDescAttr(RelationGetDescr(relation), i)->attisdropped &&
                           (reads_all || pg_attribute_aclcheck(relid, (AttrNumber)(i + 1), GetUserId(),
                                                               ACL_SELECT) == ACLCHECK_OK);
    loader_flush(relation);
    add_segments(relation, columns);
    for (int i = 0; i < count; i++)
        if (columns[i].shown)
            put_row(result, relation, (AttrNumber)(i + 1), &columns[i]);
}

PG_FUNCTION_INFO_V1(strata_describe_columns);
Datum strata_describe_columns(PG_FUNCTION_ARGS)
{
    InitMaterializedSRF(fcinfo, 0);
    Relation relation = try_relation_open(PG_GETARG_OID(0), AccessShareLock);
    if (!relation)
        PG_RETURN_VOID();
    if (relation_has_readable_file(relation) &&
        check_enable_rls(RelationGetRelid(relation), InvalidOid, true) != RLS_ENABLED)
        report_table((ReturnSetInfo *)fcinfo->resultinfo, relation);
    relation_close(relation, AccessShareLock);
    PG_RETURN_VOID();
}
