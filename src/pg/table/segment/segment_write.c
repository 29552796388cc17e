/* Lays encoded chunks out as a segment's blob, and adds the segment to its group. */
#include "postgres.h"

#include "pg/table/page/directory.h"
#include "pg/table/segment/segment.h"
#include "pg/table/segment/segment_write.h"

#define MODEL_SEARCH_GROUPS 64
#define MODEL_MIN_ROWS (4 * TILE_ROWS)
#define LEADING_PARTS 3 /* the column count, the row map and the chunk entries */

void segment_find_model(Relation relation, uint32 group, ChunkEntry *model, int columns)
{
    GroupPage page;
    for (uint32 back = 0; back <= Min(group, MODEL_SEARCH_GROUPS); back++) {
        if (!group_copy(relation, group - back, &page))
            continue;
        for (int i = (int)page.header.segment_count - 1; i >= 0; i--) {
            if (page.segments[i].rows < MODEL_MIN_ROWS)
                continue;
            Segment segment = segment_open(relation, &page.segments[i]);
            for (int column = 0; column < columns; column++)
                segment_chunk_entry(&segment, column, &model[column]);
            return;
        }
    }
}

ChunkEntry segment_describe_chunk(const Chunk *chunk, ColumnForm form, uint32 plain_size)
{
    const ChunkSummary *summary = chunk_summary(chunk);
    PackedLayout layout = {0};
    bool packed = chunk_packed_layout(chunk, &layout);
    return (ChunkEntry){.size = chunk_size(chunk),
                        .checksum = chunk_stated_checksum(chunk),
                        .min = summary->min,
                        .max = summary->max,
                        .nulls = summary->nulls,
                        .form = form,
                        .kind = summary->kind,
                        .scale = summary->scale,
                        .packed = packed,
                        .step = layout.step,
                        .approximation_bits = layout.approximation_bits,
                        .residual_bits = layout.residual_bits,
                        .tile_offsets = layout.tile_offsets,
                        .plain_size = plain_size};
}

BlockNumber segment_write_blob(Relation relation, const SegmentEntry *entry, const RowMapBlock *map,
                               ChunkEntry *entries, const Chunk *const *chunks, int count)
{
    uint64 columns = count;
    BlobPart *parts = palloc((LEADING_PARTS + columns) * sizeof *parts);
    parts[0] = (BlobPart){&columns, sizeof columns};
    parts[1] = (BlobPart){map, segment_map_blocks(entry) * sizeof(RowMapBlock)};
    parts[2] = (BlobPart){entries, columns * sizeof *entries};
    uint64 start = parts[0].size + parts[1].size + parts[2].size;
    for (int i = 0; i < count; i++) {
        entries[i].start = start;
        parts[LEADING_PARTS + i] = (BlobPart){chunks[i], entries[i].size};
        start += entries[i].size;
    }
    return blob_write(relation, PAGE_SEGMENT, entry->id.low, parts, LEADING_PARTS + count);
}

void segment_link(Relation relation, Buffer group, const SegmentEntry *entry, uint64 bytes)
{
    GroupPage *page = page_body(group);
    GroupHeader header = page->header;
    header.next_offset += entry->span;
    header.bytes += bytes;
    header.claim_xid = InvalidTransactionId;
    edit_begin(relation);
    edit_write(group, &page->segments[header.segment_count++], entry, sizeof *entry);
    edit_write(group, &page->header, &header, sizeof header);
    edit_finish();
    UnlockReleaseBuffer(group);
}
