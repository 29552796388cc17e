/* A column is read through a cursor, which fetches only what its rows need, until so many have been read that
 * opening its whole chunk pays. */
#include "postgres.h"

#include <zstd.h>

#include "access/htup_details.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "common/format/chunk_cursor.h"
#include "common/format/entries.h"
#include "pg/table/column/column_builder.h"
#include "pg/table/column/column_form.h"
#include "pg/table/segment/annex.h"
#include "pg/table/segment/large_value.h"
#include "pg/table/segment/open_segment.h"

#define ROW_READ_COST_IN_BYTES 4096
#define SCANNED_ROW_COST_IN_BYTES 128 /* so that a LIMIT that stops soon afterwards has lost little */
#define READS_BEFORE_OPENING 2
#define BUSY_SHARE 16 /* a column is busy once one row in this many has been read */

#define FIRST_MEMORY_BLOCK ((Size)1 << 17)
#define MAX_MEMORY_BLOCK ((Size)1 << 20)
#define NO_TILE PG_UINT32_MAX

typedef enum ColumnAccess {
    ACCESS_UNKNOWN,
    ACCESS_MISSING,
    ACCESS_BY_ROW,
    ACCESS_OPENED,
} ColumnAccess;

typedef struct ColumnReader {
    ColumnAccess access;
    int16 length;
    uint64 reads; /* in this segment */
    uint64 jumps; /* those of them that left the tile of the read before */
    uint32 last_position;
    ChunkCursor *cursor;
    uint32 tile;
    i64 *tile_codes; /* only when reading in order */
    ChunkEntry entry;
    ChunkReader chunk;
    LinkedValues linked;
    bool was_busy; /* in the segment before */
    OpenSegment *owner;
} ColumnReader;

struct OpenSegment {
    TupleDesc descriptor;
    MemoryContext chunks;
    bool in_order;
    const Chunk *const *unstored; /* or NULL */
    Segment segment;
    ColumnReader columns[FLEXIBLE_ARRAY_MEMBER]; /* the descriptor's, then INSERTER_CHUNKS more */
};

static bool is_busy(const OpenSegment *open, const ColumnReader *column)
{
    return column->reads >= READS_BEFORE_OPENING + open->segment.entry.rows / BUSY_SHARE;
}

/* Cursors take many small pieces. From one large block, those come without a call to malloc or fresh pages.
 * A query may read a thousand small partitions, so their segments start small. */
OpenSegment *open_segment_create(TupleDesc descriptor, Segment segment, MemoryContext parent)
{
    OpenSegment *open = MemoryContextAllocZero(parent, sizeof *open + (descriptor->natts + INSERTER_CHUNKS) *
                                                                          sizeof(ColumnReader));
    Size block = Min(pg_nextpower2_size_t(Max(segment.blob.header.size, ALLOCSET_DEFAULT_INITSIZE)),
                     FIRST_MEMORY_BLOCK);
    open->descriptor = descriptor;
    open->segment = segment;
    open->chunks = GenerationContextCreate(parent, "strata segment", 0, block, MAX_MEMORY_BLOCK);
    return open;
}

OpenSegment *open_segment_of_chunks(TupleDesc descriptor, const Chunk *const *chunks)
{
    OpenSegment *open = open_segment_create(
        descriptor, (Segment){.entry.rows = chunk_summary(chunks[0])->rows}, CurrentMemoryContext);
    open->unstored = chunks;
    return open;
}

void open_segment_free(OpenSegment *open)
{
    MemoryContextDelete(open->chunks);
    pfree(open);
}

Size open_segment_bytes(OpenSegment *open)
{
    return GetMemoryChunkSpace(open) + MemoryContextMemAllocated(open->chunks, false);
}

bool open_segment_is(const OpenSegment *open, Relation relation, const SegmentEntry *entry)
{
    const Segment *segment = &open->segment;
    return id_equal(segment->entry.id, entry->id) && segment->entry.head == entry->head &&
           segment->blob.relation == relation;
}

void open_segment_replace(OpenSegment *open, Segment segment)
{
    for (int i = 0; i < open->descriptor->natts + INSERTER_CHUNKS; i++) {
        ColumnReader *column = &open->columns[i];
        column->was_busy = column->access != ACCESS_UNKNOWN && is_busy(open, column);
        column->access = ACCESS_UNKNOWN;
    }
    MemoryContextReset(open->chunks);
    open->segment = segment;
}

void open_segment_expect_order(OpenSegment *open, bool in_order)
{
    open->in_order = in_order;
}

static void find_column(OpenSegment *open, int index)
{
    ColumnReader *column = &open->columns[index];
    if (index < open->descriptor->natts) {
        bool stored = segment_chunk_entry(&open->segment, index, &column->entry);
        column->access = stored ? ACCESS_BY_ROW : ACCESS_MISSING;
        column->length = TupleDescAttr(open->descriptor, index)->attlen;
    } else {
        column->entry = segment_inserter_entry(&open->segment, index - open->descriptor->natts);
        column->access = ACCESS_BY_ROW;
        column->length = sizeof(uint32);
    }
    MemoryContext caller = MemoryContextSwitchTo(open->chunks);
    column->linked = column->access == ACCESS_MISSING ? (LinkedValues){0}
                                                      : annex_linked_values(&open->segment, &column->entry);
    MemoryContextSwitchTo(caller);
    column->reads = column->jumps = column->last_position = 0;
    column->cursor = NULL;
    column->owner = open;
}

static void open_column(OpenSegment *open, ColumnReader *column)
{
    MemoryContext caller = MemoryContextSwitchTo(open->chunks);
    Segment bulk = open->segment;
    bulk.blob.strategy = open->in_order ? blob_bulk_read_strategy(bulk.blob.relation) : NULL;
    Chunk *chunk = segment_open_chunk(&bulk, &column->entry);
    column->chunk = chunk_reader(chunk, chunk);
    column->tile = NO_TILE;
    column->tile_codes = open->in_order ? palloc(TILE_ROWS * sizeof(i64)) : NULL;
    column->access = ACCESS_OPENED;
    MemoryContextSwitchTo(caller);
}

static void open_unstored_column(OpenSegment *open, int index)
{
    Form_pg_attribute attribute = TupleDescAttr(open->descriptor, index);
    Chunk *given = (Chunk *)open->unstored[index];
    const char *problem = chunk_verify(given, chunk_size(given));
    Chunk *opened = problem ? NULL : chunk_open(given, &problem);
    if (problem)
        elog(ERROR, "a new chunk is invalid: %s", problem);

    MemoryContext caller = MemoryContextSwitchTo(open->chunks);
    opened = opened == given ? given : adopt_chunk(opened);
    open->columns[index] =
        (ColumnReader){.access = ACCESS_OPENED,
                       .length = attribute->attlen,
                       .tile = NO_TILE,
                       .tile_codes = palloc(TILE_ROWS * sizeof(i64)),
                       .entry = {.form = column_form_of(attribute), .kind = chunk_summary(given)->kind},
                       .chunk = chunk_reader(opened, opened)};
    MemoryContextSwitchTo(caller);
}

static Datum datum_of(const ColumnReader *column, const ChunkRow *row)
{
    if (row->kind == CHUNK_BYTES)
        return column_datum_from_bytes(column->length, row->bytes, row->length);
    if (column->entry.form == FORM_NUMERIC)
        return column_datum_from_decimal(row->code, row->scale, row->display_scale);
    return column_datum(column->entry.form, column->length, row->code);
}

static i64 opened_code(ColumnReader *column, uint32 position)
{
    if (!column->tile_codes)
        return codes_get(&column->chunk.codes, position);
    if (column->tile != position / TILE_ROWS) {
        column->tile = position / TILE_ROWS;
        codes_decode_tile(&column->chunk.codes, column->tile, column->tile_codes);
    }
    return column->tile_codes[position % TILE_ROWS];
}

static Datum opened_value(ColumnReader *column, uint32 position, bool *is_null)
{
    const ChunkReader *chunk = &column->chunk;
    *is_null = chunk_is_null(chunk, position);
    if (*is_null)
        return 0;
    ChunkRow row = {.kind = column->entry.kind, .scale = chunk->scale};
    row.code = chunk->entry_per_row ? position : opened_code(column, position);
    if (row.kind == CHUNK_BYTES) {
        row.bytes = chunk->entry_bytes + chunk->entry_offsets[row.code];
        row.length = chunk->entry_offsets[row.code + 1] - chunk->entry_offsets[row.code];
    } else if (column->entry.form == FORM_NUMERIC) {
        row.display_scale = chunk_display_scale(chunk, position);
    }
    return datum_of(column, &row);
}

static void read_chunk_bytes(void *context, u64 offset, u64 length, void *out)
{
    const ColumnReader *column = context;
    blob_read(&column->owner->segment.blob, column->entry.start + offset, length, out);
}

static void *allocate_for_cursor(void *context, u64 size)
{
    const ColumnReader *column = context;
    return MemoryContextAllocHuge(column->owner->chunks, size);
}

static void release_with_chunks(void *context, void (*release)(void *), void *argument)
{
    MemoryContextCallback *callback = allocate_for_cursor(context, sizeof *callback);
    *callback = (MemoryContextCallback){release, argument};
    MemoryContextRegisterResetCallback(((ColumnReader *)context)->owner->chunks, callback);
}

static const char *open_cursor(ColumnReader *column)
{
    static ZSTD_DCtx *decompressor;
    if (!decompressor && (decompressor = ZSTD_createDCtx()) == NULL)
        return entries_out_of_memory;
    ChunkSource source = {.zstd_context = decompressor,
                          .size = column->entry.size,
                          .read = read_chunk_bytes,
                          .allocate = allocate_for_cursor,
                          .at_end = release_with_chunks,
                          .context = column};
    return chunk_cursor_open(&source, &column->cursor);
}

static Datum stored_value(ColumnReader *column, uint32 position, bool *is_null)
{
    ChunkRow row;
    const char *problem = column->cursor ? NULL : open_cursor(column);
    if (!problem)
        problem = chunk_cursor_read(column->cursor, position, &row);
    if (problem)
        segment_report_chunk(&column->owner->segment, problem);
    *is_null = row.is_null;
    return row.is_null ? 0 : datum_of(column, &row);
}

/* A scan that has read much of a column is likely to go on so. Neighbouring rows cost a cursor far less. */
static bool is_worth_opening(const OpenSegment *open, const ColumnReader *column)
{
    uint64 size = column->cursor ? chunk_cursor_opened_size(column->cursor) : column->entry.size;
    if (open->in_order)
        return column->was_busy ||
               (is_busy(open, column) &&
                column->reads >= Min(size / SCANNED_ROW_COST_IN_BYTES, open->segment.entry.rows / 2));
    return is_busy(open, column) || column->jumps >= READS_BEFORE_OPENING + size / ROW_READ_COST_IN_BYTES;
}

static int compare_positions(const void *position, const void *value)
{
    return (int)*(const uint32 *)position - (int)((const LinkedValue *)value)->position;
}

static inline Datum read_value(OpenSegment *open, int index, uint32 position, bool keeps_link, bool *is_null)
{
    Assert(index >= 0 && index < open->descriptor->natts + INSERTER_CHUNKS);
    Assert(position < open->segment.entry.rows);
    ColumnReader *column = &open->columns[index];
    if (unlikely(column->access != ACCESS_OPENED) && open->unstored)
        open_unstored_column(open, index);
    if (unlikely(column->access != ACCESS_OPENED)) {
        if (column->access == ACCESS_UNKNOWN)
            find_column(open, index);
        if (column->access == ACCESS_MISSING)
            return getmissingattr(open->descriptor, index + 1, is_null);
        if (is_worth_opening(open, column))
            open_column(open, column);
        column->jumps += position / TILE_ROWS != column->last_position / TILE_ROWS;
        column->last_position = position;
    }
    const LinkedValue *large = likely(column->linked.count == 0)
                                   ? NULL
                                   : bsearch(&position, column->linked.values, column->linked.count,
                                             sizeof *large, compare_positions);
    if (unlikely(large)) {
        *is_null = false;
        return keeps_link ? datum_of_link(large->link)
                          : large_value_read(open->segment.blob.relation, large->link);
    }
    column->reads++;
    return column->access == ACCESS_OPENED ? opened_value(column, position, is_null)
                                           : stored_value(column, position, is_null);
}

Datum open_segment_value(OpenSegment *open, int index, uint32 position, bool *is_null)
{
    return read_value(open, index, position, false, is_null);
}

Datum open_segment_value_or_link(OpenSegment *open, int index, uint32 position, bool *is_null)
{
    return read_value(open, index, position, true, is_null);
}

bool open_segment_inserter(OpenSegment *open, uint32 position, Inserter *inserter)
{
    if (open->segment.header.inserters != INSERTERS_LISTED) {
        *inserter = segment_common_inserter(&open->segment);
        return open->segment.header.inserters == INSERTERS_SAME;
    }
    bool is_null;
    int first = open->descriptor->natts;
    inserter->xid = DatumGetTransactionId(open_segment_value(open, first, position, &is_null));
    inserter->cid = DatumGetCommandId(open_segment_value(open, first + 1, position, &is_null));
    return true;
}
