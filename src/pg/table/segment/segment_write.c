/* Lays encoded chunks out as a segment's blob, and adds the segment to its group. */
#include "postgres.h"

#include "pg/table/column/column_options.h"
#include "pg/table/page/directory.h"
#include "pg/table/segment/segment.h"
#include "pg/table/segment/segment_write.h"

#define MODEL_SEARCH_GROUPS 64
#define MODEL_MIN_ROWS (4 * TILE_ROWS)
#define LEADING_PARTS 3 /* the header, the row map and the chunk entries */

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

BlockNumber segment_write_contents(Relation relation, const SegmentEntry *entry,
                                   const SegmentContents *contents, bool optional)
{
    SegmentHeader header = contents->header;
    ChunkEntry *entries = contents->entries;
    int count = header.columns + (header.inserters == INSERTERS_LISTED ? INSERTER_CHUNKS : 0);
    List *order = column_order_get(relation);
    header.flags |= SEGMENT_ANNEXED;

    BlobPart *parts = palloc0((LEADING_PARTS + 2 * count) * sizeof *parts), *part = parts;
    *part++ = (BlobPart){&header, sizeof header};
    *part++ = (BlobPart){contents->map, segment_map_blocks(entry) * sizeof(RowMapBlock)};
    *part++ = (BlobPart){entries, count * sizeof *entries};
    uint64 start = parts[0].size + parts[1].size + parts[2].size;
    for (int i = 0; i < count; i++, part += 2) {
        LinkedValues linked =
            contents->linked && i < header.columns ? contents->linked[i] : (LinkedValues){0};
        part[0] = (BlobPart){contents->chunks[i], entries[i].size};
        if (i < header.columns)
            part[1] = annex_make(TupleDescAttr(RelationGetDescr(relation), i), order, contents->chunks[i],
                                 &entries[i], linked);
        entries[i].annex = linked.count > 0   ? ANNEX_WITH_LINKS
                           : part[1].size > 0 ? ANNEX_FOR_SKIPPING
                                              : ANNEX_NONE;
        header.flags |= linked.count > 0 ? SEGMENT_HAS_LINKS : 0;
        entries[i].start = start;
        start += part[0].size + part[1].size;
    }

    header_raise_version(relation);
    return (optional ? blob_write_if_room : blob_write)(relation, PAGE_SEGMENT, entry->id.low, parts,
                                                        (int)(part - parts));
}

BlockNumber segment_write_blob(Relation relation, const SegmentEntry *entry, const RowMapBlock *map,
                               ChunkEntry *entries, const Chunk *const *chunks, int count)
{
    Assert(!segment_is_frozen(entry));
    SegmentContents contents = {
        .header = {.columns = count, .inserters = INSERTERS_SAME, .cmin = entry->cmin},
        .map = map,
        .entries = entries,
        .chunks = chunks};
    return segment_write_contents(relation, entry, &contents, false);
}

void segment_link(Relation relation, Buffer group, const SegmentEntry *entry, uint64 bytes)
{
    GroupPage *page = page_body(group);
    GroupHeader header = page->header;
    Assert(entry->head != NO_PAGE && header.segment_count < GROUP_MAX_SEGMENTS);
    Assert(entry->first == header.next_offset && entry->first + entry->span <= GROUP_ROWS);
    header.next_offset += entry->span;
    header.bytes += bytes;
    header.claim_xid = InvalidTransactionId;
    edit_begin(relation);
    edit_write(group, &page->segments[header.segment_count++], entry, sizeof *entry);
    edit_write(group, &page->header, &header, sizeof header);
    edit_finish();
    UnlockReleaseBuffer(group);
}
