/* A column is read through a cursor, which fetches only what its rows need, until so many have been read that
 * opening its whole chunk pays. */
#include "postgres.h"

#include <zstd.h>

#include "access/htup_details.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"

#include "common/format/chunk_cursor.h"
#include "pg/table/column/column_form.h"
#include "pg/table/segment/segment_reader.h"

#define ROW_READ_COST_IN_BYTES 4096
#define READS_BEFORE_OPENING 2
#define BUSY_SHARE 16 /* a column is busy once one row in this many has been read */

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
    ChunkCursor *cursor;
    uint32 tile;
    i64 *tile_codes; /* only when reading in order */
    ChunkEntry entry;
    ChunkReader chunk;
    bool was_busy; /* in the segment before */
    SegmentReader *owner;
} ColumnReader;

struct SegmentReader {
    TupleDesc descriptor;
    MemoryContext chunks; /* made for the first segment */
    bool in_order;
    Segment segment;
    ColumnReader columns[FLEXIBLE_ARRAY_MEMBER];
};

SegmentReader *segment_reader_create(TupleDesc descriptor, MemoryContext parent)
{
    SegmentReader *reader =
        MemoryContextAllocZero(parent, sizeof *reader + descriptor->natts * sizeof(ColumnReader));
    reader->descriptor = descriptor;
    return reader;
}

static bool is_busy(const SegmentReader *reader, const ColumnReader *column)
{
    return column->reads >= READS_BEFORE_OPENING + reader->segment.entry.rows / BUSY_SHARE;
}

/* Cursors take many small pieces. From one large block, those come without a call to malloc or fresh pages.
 * A query may hold a reader for each of a thousand small partitions, so those start small. */
static MemoryContext create_chunk_memory(SegmentReader *reader, const Segment *first)
{
    Size block =
        Min(Max(pg_nextpower2_size_t(first->blob.header.size), ALLOCSET_DEFAULT_INITSIZE), MAX_MEMORY_BLOCK);
    return GenerationContextCreate(GetMemoryChunkContext(reader), "strata segment reader", 0, block,
                                   MAX_MEMORY_BLOCK);
}

void segment_reader_seek(SegmentReader *reader, Relation relation, const SegmentEntry *entry, bool in_order)
{
    reader->in_order = in_order;
    if (id_equal(reader->segment.entry.id, entry->id) && reader->segment.entry.head == entry->head &&
        reader->segment.blob.relation == relation)
        return;
    Segment segment = segment_open(relation, entry);
    for (int i = 0; i < reader->descriptor->natts; i++) {
        ColumnReader *column = &reader->columns[i];
        column->was_busy = column->access != ACCESS_UNKNOWN && is_busy(reader, column);
        column->access = ACCESS_UNKNOWN;
    }
    if (reader->chunks)
        MemoryContextReset(reader->chunks);
    else
        reader->chunks = create_chunk_memory(reader, &segment);
    reader->segment = segment;
}

static void find_column(SegmentReader *reader, int index)
{
    ColumnReader *column = &reader->columns[index];
    bool stored = segment_chunk_entry(&reader->segment, index, &column->entry);
    column->access = stored ? ACCESS_BY_ROW : ACCESS_MISSING;
    column->length = TupleDescAttr(reader->descriptor, index)->attlen;
    column->reads = 0;
    column->cursor = NULL;
    column->owner = reader;
}

static void open_column(SegmentReader *reader, ColumnReader *column)
{
    MemoryContext caller = MemoryContextSwitchTo(reader->chunks);
    Segment bulk = reader->segment;
    bulk.blob.strategy = reader->in_order ? blob_bulk_read_strategy(bulk.blob.relation) : NULL;
    Chunk *chunk = segment_open_chunk(&bulk, &column->entry);
    column->chunk = chunk_reader(chunk, chunk);
    column->tile = NO_TILE;
    column->tile_codes = reader->in_order ? palloc(TILE_ROWS * sizeof(i64)) : NULL;
    column->access = ACCESS_OPENED;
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

static const char *open_cursor(ColumnReader *column)
{
    static ZSTD_DCtx *decompressor;
    if (!decompressor)
        decompressor = ZSTD_createDCtx();
    ChunkSource source = {.zstd_context = decompressor,
                          .size = column->entry.size,
                          .read = read_chunk_bytes,
                          .allocate = allocate_for_cursor,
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

/* A scan that has read much of a column is likely to go on so. Rows in order cost a cursor far less. */
static bool is_worth_opening(const SegmentReader *reader, const ColumnReader *column)
{
    if (reader->in_order)
        return column->was_busy || is_busy(reader, column);
    return column->reads >= READS_BEFORE_OPENING + column->entry.size / ROW_READ_COST_IN_BYTES;
}

Datum segment_reader_value(SegmentReader *reader, int index, uint32 position, bool *is_null)
{
    ColumnReader *column = &reader->columns[index];
    if (unlikely(column->access != ACCESS_OPENED)) {
        if (column->access == ACCESS_UNKNOWN)
            find_column(reader, index);
        if (column->access == ACCESS_MISSING)
            return getmissingattr(reader->descriptor, index + 1, is_null);
        if (is_worth_opening(reader, column))
            open_column(reader, column);
    }
    column->reads++;
    return column->access == ACCESS_OPENED ? opened_value(column, position, is_null)
                                           : stored_value(column, position, is_null);
}
