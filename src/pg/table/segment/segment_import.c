/* No TID is handed out, so no group is claimed: a segment is written, and then given its row numbers. */
#include "postgres.h"

#include "access/xact.h"

#include "pg/table/page/directory.h"
#include "pg/table/page/space.h"
#include "pg/table/segment/segment_import.h"
#include "pg/table/segment/segment_write.h"

#define SAMPLED_DECIMALS 64
#define MIN_ROWS_APART (GROUP_ROWS / 8)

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

static bool has_room(Buffer group, uint32 rows, uint64 bytes)
{
    const GroupHeader *header = page_body(group);
    return header->next_offset + rows <= GROUP_ROWS &&
           (header->bytes == 0 || header->bytes + bytes <= GROUP_MAX_BYTES);
}

static Buffer lock_group_with_room(Relation relation, uint32 rows, uint64 bytes, uint32 *group)
{
    if (rows == GROUP_ROWS || bytes >= GROUP_MAX_BYTES) {
        *group = directory_add_group(relation, false);
        return group_lock(relation, *group, BUFFER_LOCK_EXCLUSIVE);
    }
    for (;;) {
        Buffer buffer = tail_lock_open_group(relation, group);
        if (has_room(buffer, rows, bytes))
            return buffer;
        UnlockReleaseBuffer(buffer);
        directory_forget_open_group(relation, *group);
    }
}

static void link_anywhere(Relation relation, SegmentEntry *entry, uint64 bytes, uint32 *group)
{
    header_add_rows(relation, entry->rows);

    Buffer buffer = lock_group_with_room(relation, entry->rows, bytes, group);
    entry->first = ((GroupHeader *)page_body(buffer))->next_offset;
    segment_link(relation, buffer, entry, bytes);
}

SegmentEntry segment_import(Relation relation, const EncodedSegment *segment, RowOrigin origin, uint32 *group)
{
    Assert(segment->rows > 0 && segment->rows <= GROUP_ROWS);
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
                          .xmin =
                              origin.xmin == FrozenTransactionId ? GetCurrentTransactionId() : origin.xmin,
                          .cmin = origin.cmin};
    header_note_writer(relation, GetTopFullTransactionId());
    space_begin_write(relation);
    entry.head = segment_write_blob(relation, &entry, NULL, entries, segment->chunks, descriptor->natts);
    if (origin.xmin == FrozenTransactionId)
        segment_freeze(&entry, entry.xmin);
    link_anywhere(relation, &entry, segment->bytes, group);
    space_end_write(relation);
    pfree(entries);
    return entry;
}

SegmentEntry segment_import_rows(Relation relation, SegmentBuilder *builder, RowOrigin origin, uint32 *group)
{
    Assert(builder->first == 0 && builder->span == builder->rows);

    header_note_writer(relation, GetTopFullTransactionId());
    space_begin_write(relation);

    uint32 last_group = Max(header_read(relation).groups, 1) - 1;
    SegmentEntry entry =
        segment_builder_write(builder, relation, last_group, (Inserter){origin.xmin, origin.cmin});
    link_anywhere(relation, &entry, builder->bytes, group);
    space_end_write(relation);
    return entry;
}

static void link_apart(Relation relation, SegmentEntry *entry, uint64 bytes, uint32 *group)
{
    uint32 closed = true;
    header_add_rows(relation, entry->rows);
    *group = directory_add_group(relation, false);
    Buffer buffer = group_lock(relation, *group, BUFFER_LOCK_EXCLUSIVE);
    page_write(relation, buffer, &((GroupHeader *)page_body(buffer))->closed, &closed, sizeof closed);
    segment_link(relation, buffer, entry, bytes);
}

SegmentEntry segment_import_sorted(Relation relation, SegmentBuilder *builder, RowOrigin origin,
                                   TransactionId xid, uint32 *group)
{
    Assert(builder->first == 0 && builder->span == builder->rows);

    header_note_writer(relation, GetTopFullTransactionId());
    space_begin_write(relation);
    SegmentEntry entry = segment_builder_write(builder, relation, Max(header_read(relation).groups, 1) - 1,
                                               (Inserter){xid, origin.cmin});
    if (origin.xmin == FrozenTransactionId)
        segment_freeze(&entry, xid);
    (entry.rows >= MIN_ROWS_APART ? link_apart : link_anywhere)(relation, &entry, builder->bytes, group);
    space_end_write(relation);
    return entry;
}
