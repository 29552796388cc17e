/* Reads a segment's chunk entries, chunks and row map, and reads and writes its live mask. */
#include "postgres.h"

#include "port/pg_bitutils.h"

#include "common/format/entries.h"
#include "pg/table/column/column_builder.h"
#include "pg/table/mvcc/visibility.h"
#include "pg/table/segment/segment.h"

#define MAP_START sizeof(SegmentHeader)

Blob segment_blob(Relation relation, const SegmentEntry *entry)
{
    return blob_open(relation, entry->head, PAGE_SEGMENT, entry->id.low);
}

Blob segment_mask_blob(Relation relation, const SegmentEntry *entry)
{
    return blob_open(relation, entry->live_mask, PAGE_MASK, entry->id.low);
}

Segment segment_open(Relation relation, const SegmentEntry *entry)
{
    Segment segment = {.entry = *entry, .blob = segment_blob(relation, entry)};
    blob_read(&segment.blob, 0, sizeof segment.header, &segment.header);
    return segment;
}

static ChunkEntry read_chunk_entry(const Segment *segment, int index)
{
    ChunkEntry chunk;
    uint64 entries = MAP_START + segment_map_blocks(&segment->entry) * sizeof(RowMapBlock);
    blob_read(&segment->blob, entries + index * sizeof chunk, sizeof chunk, &chunk);
    return chunk;
}

bool segment_chunk_entry(const Segment *segment, int column, ChunkEntry *chunk)
{
    if (column >= segment->header.columns)
        return false;
    *chunk = read_chunk_entry(segment, column);
    return true;
}

ChunkEntry segment_inserter_entry(const Segment *segment, int index)
{
    Assert(segment->header.inserters == INSERTERS_LISTED && index < INSERTER_CHUNKS);
    return read_chunk_entry(segment, segment->header.columns + index);
}

Inserter segment_common_inserter(const Segment *segment)
{
    const SegmentEntry *entry = &segment->entry;
    Assert(segment->header.inserters != INSERTERS_LISTED);
    return entry->xmin == FROZEN_SEGMENT ? (Inserter){entry->frozen_xmin, segment->header.cmin}
                                         : (Inserter){entry->xmin, entry->cmin};
}

bool segment_knows_inserter(const Segment *segment, const RowState *state)
{
    return segment->header.inserters != INSERTERS_UNKNOWN || !state_knows_inserter(state) ||
           state->xmin == segment_common_inserter(segment).xid;
}

void segment_report_chunk(const Segment *segment, const char *problem)
{
    if (problem == entries_out_of_memory)
        ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
    report_damage(segment->blob.relation, "A chunk of the segment at block %u is invalid: %s",
                  segment->entry.head, problem);
}

Chunk *segment_open_chunk(const Segment *segment, const ChunkEntry *chunk)
{
    Chunk *stored = blob_read_copy(&segment->blob, chunk->start, chunk->size);
    const char *problem = chunk_verify(stored, chunk->size);
    if (!problem && chunk_summary(stored)->rows != segment->entry.rows)
        problem = "wrong number of rows";
    Chunk *opened = problem ? NULL : chunk_open(stored, &problem);
    if (problem)
        segment_report_chunk(segment, problem);
    if (opened == stored)
        return stored;
    pfree(stored);
    return adopt_chunk(opened);
}

RowMapBlock *segment_load_map(Relation relation, const SegmentEntry *entry)
{
    if (segment_map_blocks(entry) == 0)
        return NULL;
    Blob blob = segment_blob(relation, entry);
    return blob_read_copy(&blob, MAP_START, segment_map_blocks(entry) * sizeof(RowMapBlock));
}

u32 *segment_load_mask(Relation relation, const SegmentEntry *entry)
{
    if (entry->live_mask == NO_PAGE)
        return NULL;
    Blob blob = segment_mask_blob(relation, entry);
    return blob_read_copy(&blob, 0, mask_bytes(entry->rows));
}

BlockNumber segment_write_mask(Relation relation, const SegmentEntry *entry, const u32 *mask)
{
    BlobPart whole = {mask, mask_bytes(entry->rows)};
    return blob_write_if_room(relation, PAGE_MASK, entry->id.low, &whole, 1);
}

u32 *mask_create_full(uint32 rows)
{
    u32 *mask = palloc(mask_bytes(rows));
    for (uint32 word = 0; word < mask_bytes(rows) / sizeof *mask; word++)
        mask[word] = mask_of_first(rows - word / TILE_LANES * TILE_ROWS, word % TILE_LANES);
    return mask;
}

uint32 mask_count(const u32 *mask, uint32 rows)
{
    return pg_popcount((const char *)mask, (int)mask_bytes(rows));
}

static uint32 rows_before(const RowMapBlock *block, uint32 place)
{
    uint32 rows = block->rows_before + pg_popcount64(block->present[place / 64] & low_bits(place % 64));
    for (uint32 i = 0; i < place / 64; i++)
        rows += pg_popcount64(block->present[i]);
    return rows;
}

static uint32 position_in_block(const RowMapBlock *block, uint32 place)
{
    return map_has_row(block, place) ? rows_before(block, place) : NO_POSITION;
}

uint32 segment_rows_before(const SegmentEntry *entry, const RowMapBlock *map, uint32 offset)
{
    Assert(offset - entry->first < entry->span && (map || entry->rows == entry->span));
    uint32 place = offset - entry->first;
    return map ? rows_before(&map[place / BLOCK_ROWS], place % BLOCK_ROWS) : place;
}

uint32 segment_position(const SegmentEntry *entry, const RowMapBlock *map, uint32 offset)
{
    Assert(offset - entry->first < entry->span && (map || entry->rows == entry->span));
    uint32 place = offset - entry->first;
    return map ? position_in_block(&map[place / BLOCK_ROWS], place % BLOCK_ROWS) : place;
}

uint32 segment_live_position(Relation relation, const SegmentEntry *entry, uint32 offset)
{
    Assert(offset - entry->first < entry->span);
    uint32 position = offset - entry->first;
    if (segment_map_blocks(entry) > 0) {
        RowMapBlock block;
        Blob blob = segment_blob(relation, entry);
        blob_read(&blob, MAP_START + position / BLOCK_ROWS * sizeof block, sizeof block, &block);
        position = position_in_block(&block, position % BLOCK_ROWS);
    }
    if (position == NO_POSITION || entry->live_mask == NO_PAGE)
        return position;
    u32 word;
    Blob mask = segment_mask_blob(relation, entry);
    blob_read(&mask, mask_word(position) * sizeof word, sizeof word, &word);
    return word & mask_bit(position) ? position : NO_POSITION;
}
