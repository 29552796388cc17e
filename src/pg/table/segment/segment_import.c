/* No TID is handed out, so no group is claimed: a segment is written, and then given its row numbers. */
#include "postgres.h"

#include "access/xact.h"

#include "pg/table/page/directory.h"
#include "pg/table/segment/segment_import.h"
#include "pg/table/segment/segment_write.h"
#include "pg/table/page/space.h"

#define SAMPLED_DECIMALS 64

ChunkEntry *segment_import_model(Relation relation)
{
    int columns = RelationGetNumberOfAttributes(relation);
    uint32 groups = header_read(relation).groups;
    ChunkEntry *model = palloc0(columns * sizeof *model);
    if (groups > 0)
        segment_find_model(relation, groups - 1, model, columns);
    return model;
}

/* A NULL's code is as good a sample as any. */
static double mean_decimal_size(const Chunk *chunk)
{
    ChunkReader reader = chunk_reader(chunk, chunk);
    double size = 0;
    for (uint64 i = 0; i < SAMPLED_DECIMALS; i++) {
        i64 code = codes_get(&reader.codes, i * chunk_summary(chunk)->rows / SAMPLED_DECIMALS);
        Pointer value = DatumGetPointer(column_datum_from_decimal(code, reader.scale, reader.scale));
        size += VARSIZE_ANY_EXHDR(value) + VARHDRSZ_SHORT;
        pfree(value);
    }
    return size / SAMPLED_DECIMALS;
}

/* Only reports use it, so for varlenas it is an estimate. */
static uint32 plain_size(const Chunk *chunk, Form_pg_attribute attribute, uint64 payload)
{
    uint64 values = chunk_summary(chunk)->rows - chunk_summary(chunk)->nulls;
    if (attribute->attlen > 0 || values == 0)
        return values * attribute->attlen;
    if (chunk_summary(chunk)->kind == CHUNK_CODES)
        return (uint32)((double)values * mean_decimal_size(chunk));
    return payload + values * (payload / values < VARATT_SHORT_MAX ? VARHDRSZ_SHORT : VARHDRSZ);
}

static bool has_room(Buffer group, const EncodedSegment *segment)
{
    const GroupHeader *header = page_body(group);
    return header->next_offset + segment->rows <= GROUP_ROWS &&
           (header->bytes == 0 || header->bytes + segment->bytes <= GROUP_MAX_BYTES);
}

static Buffer lock_group_with_room(Relation relation, const EncodedSegment *segment)
{
    if (segment->rows == GROUP_ROWS || segment->bytes >= GROUP_MAX_BYTES)
        return group_lock(relation, directory_add_group(relation, false), BUFFER_LOCK_EXCLUSIVE);
    for (;;) {
        uint32 group;
        Buffer buffer = tail_lock_open_group(relation, &group);
        if (has_room(buffer, segment))
            return buffer;
        UnlockReleaseBuffer(buffer);
        directory_forget_open_group(relation, group);
    }
}

void segment_import(Relation relation, const EncodedSegment *segment, RowOrigin origin)
{
    TupleDesc descriptor = RelationGetDescr(relation);
    ChunkEntry *entries = palloc(descriptor->natts * sizeof *entries);
    for (int i = 0; i < descriptor->natts; i++) {
        Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
        entries[i] = segment_describe_chunk(segment->chunks[i], column_form_of(attribute),
                                            plain_size(segment->chunks[i], attribute, segment->payloads[i]));
    }
    SegmentEntry entry = {.id = random_id(),
                          .span = segment->rows,
                          .rows = segment->rows,
                          .live_rows = segment->rows,
                          .xmin = origin.xmin,
                          .cmin = origin.cmin};
    header_note_writer(relation, GetTopFullTransactionId());
    space_begin_write(relation);
    entry.head = segment_write_blob(relation, &entry, NULL, entries, segment->chunks, descriptor->natts);
    header_add_rows(relation, entry.rows);
    Buffer group = lock_group_with_room(relation, segment);
    entry.first = ((GroupHeader *)page_body(group))->next_offset;
    segment_link(relation, group, &entry, segment->bytes);
    space_end_write(relation);
    pfree(entries);
}
