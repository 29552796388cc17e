#include "engine/server/inventory.h"

#include <stdlib.h>

#include "engine/backend/gpu/gpu.h"
#include "engine/cache/column_chunks.h"

static void load_column(Query *query, ColumnRef ref, bool places)
{
    const ColumnView *view = column_view_open(query, ref);
    const ColumnChunks *chunks = column_hold(query, ref, view, false);
    if (places && chunks && query->device->prewarm_column)
        query->device->prewarm_column(query, chunks, view);
}

static void load_tables(Query *query, bool places)
{
    for (i32 source = 0; source < query->program->source_count; source++) {
        if (query->program->sources[source].kind != SOURCE_TABLE)
            continue;
        const TableView *table = table_view_open(query, source);
        if (places)
            table_view_place(query, table);
        for (i32 index = 0; index < query->program->sources[source].types.count; index++)
            load_column(query, (ColumnRef){table, source, index}, places);
    }
}

void inventory_prewarm(Query *query)
{
    load_tables(query, true);
}

void inventory_load(Query *query)
{
    load_tables(query, false);
}

typedef struct Inventory {
    const u64 *columns; /* in ascending order */
    u64 count;
    CachedColumn *cached;
} Inventory;

static int compare_keys(const void *a, const void *b)
{
    return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

static const u64 *find_column(const Inventory *inventory, const CacheEntry *entry)
{
    u64 column = entry->column;
    return column ? bsearch(&column, inventory->columns, inventory->count, sizeof column, compare_keys)
                  : NULL;
}

static bool is_listed(const CacheEntry *entry, void *inventory)
{
    return find_column(inventory, entry);
}

static void count_entry(const CacheEntry *entry, void *context)
{
    const Inventory *inventory = context;
    const u64 *column = find_column(inventory, entry);
    CachedColumn *cached = column ? &inventory->cached[column - inventory->columns] : NULL;
    if (cached && (entry->kind == CACHE_CHUNK || entry->kind == CACHE_SYMBOLS))
        cached->host_bytes += entry->block.size;
    else if (cached && entry->kind == CACHE_DICTIONARY)
        cached->host_bytes += dictionary_bytes((const Dictionary *)entry);
    else if (cached && entry->kind == CACHE_PLACED_TOP)
        cached->gpu_approximation_bytes += entry->block.size;
    else if (cached && (entry->kind == CACHE_PLACED_REST || entry->kind == CACHE_PLACED_STRINGS))
        cached->gpu_residual_bytes += entry->block.size;
}

bool inventory_answer(Channel *channel, Reader body)
{
    bool evicts = reader_u64(&body);
    Inventory inventory = {.count = reader_u64(&body)};
    inventory.columns = reader_take(&body, inventory.count, sizeof(u64));
    inventory.cached = body.failed ? NULL : calloc(inventory.count + 1, sizeof(CachedColumn));
    if (!inventory.cached)
        return false;
    cache_visit_all(count_entry, &inventory);
    if (evicts) {
        while (cache_drop(is_listed, &inventory))
            ;
        pool_trim(&host_pool);
        gpu_trim();
    }
    Writer message = {(char *)inventory.cached, inventory.count * sizeof(CachedColumn)};
    bool sent = message_send(channel, MESSAGE_CACHE, &message);
    free(inventory.cached);
    return sent;
}
