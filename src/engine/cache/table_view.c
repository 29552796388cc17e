#include "engine/cache/table_view.h"

#include "engine/runtime/ask.h"

static ViewSegment *list_segments(Query *query, i32 source, u64 *count)
{
    ViewSegment *segments = NULL;
    for (u64 part = 0; part < query->request->tables[source].part_count; part++) {
        u64 listed = 0;
        const SegmentListing *listings = ask_segments(query, source, part, &listed);
        for (u64 i = 0; i < listed; i++) {
            if (listings[i].rows == 0 || listings[i].rows > SEGMENT_MAX_ROWS)
                query_malformed(query, "a segment of impossible size");
            PUSH(query, segments, *count, (ViewSegment){listings[i], part, i});
        }
    }
    return segments;
}

/* Versions with masks push out their predecessors, which they know by their first segment. */
static u64 label_of_versions(const TableView *table)
{
    for (u64 i = 0; i < table->segment_count; i++)
        if (table->entry.parts[i])
            return table->segments[0].listing.id.low | 1;
    return 0;
}

const TableView *table_view_open(Query *query, i32 source)
{
    const TableRequest *request = &query->request->tables[source];
    Id128 versions = cache_key_of_bytes(request->versions, request->part_count * sizeof(Id128));
    Id128 key = cache_key(CACHE_TABLE, versions, 0);
    TableView *table = query_find_entry(query, key);
    if (table)
        return table;

    u64 count = 0;
    const ViewSegment *listed = list_segments(query, source, &count);
    table = query_new_entry(query, key, &host_pool, sizeof *table, count);
    ViewSegment *segments = query_fill_entry(query, &table->entry, count * sizeof *segments);
    for (u64 i = 0; i < count; i++) {
        segments[i] = listed[i];
        table->rows += segments[i].listing.rows;
        table->tile_count += tiles_for(segments[i].listing.rows);
    }
    table->segments = segments;
    table->segment_count = count;
    chunks_fetch(query, source, COLUMN_MASK, segments, count, table->entry.parts);
    chunks_publish(table->entry.parts, count, 0, CACHE_MASK);
    table->entry.kind = CACHE_TABLE;
    table->entry.column = label_of_versions(table);
    cache_publish(&table->entry);
    return table;
}

const PlacedTable *table_view_place(Query *query, const TableView *table)
{
    Id128 key = cache_key(CACHE_PLACED_TABLE, table->entry.key, query->device->id);
    PlacedTable *placed = query_find_entry(query, key);
    if (placed)
        return placed;

    placed = query_new_entry(query, key, query->device->pool, sizeof *placed, table->segment_count);
    u64 size = table->segment_count * sizeof(u32 *) + table->tile_count * sizeof(TileRef);
    const u32 **masks = query_new(query, size, 1);
    TileRef *tile = (TileRef *)(masks + table->segment_count);
    for (u64 i = 0; i < table->segment_count; i++) {
        if (table->entry.parts[i]) {
            placed->entry.parts[i] = query->device->place_entry(query, table->entry.parts[i]);
            masks[i] = placed->entry.parts[i]->block.address;
        }
        u32 rows = table->segments[i].listing.rows;
        for (u32 k = 0; k < tiles_for(rows); k++)
            *tile++ = tile_ref(i, k, rows);
    }
    placed->masks = query_fill_entry(query, &placed->entry, size);
    placed->tiles = (const TileRef *)(placed->masks + table->segment_count);
    query->device->upload(query, placed->entry.block.address, masks, size);
    placed->entry.kind = CACHE_PLACED_TABLE;
    placed->entry.column = table->entry.column;
    query_publish_placed(query, &placed->entry);
    return placed;
}
