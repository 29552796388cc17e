#include "engine/cache/id_chunks.h"

#include "engine/cache/chunks.h"
#include "engine/runtime/ask.h"
#include "engine/runtime/workers.h"

#define NEGLIGIBLE_SHARE 16

typedef struct Recoding {
    Id128 key;
    const Chunk *text;
    const u32 *ids; /* by the chunk's own code */
    CacheEntry **held;
} Recoding;

static const u32 *add_entries(Query *query, Dictionary *dictionary, const Chunk *chunk, Text *scratch)
{
    const ChunkSummary *summary = chunk_summary(chunk);
    ChunkReader reader = chunk_reader(chunk, chunk);
    u32 entries = summary->nulls == summary->rows ? 0 : summary->entries;
    for (u32 i = 0; i < entries; i++) {
        const u32 *offsets = &reader.entry_offsets[i];
        bool placeholder = reader.entry_per_row && chunk_is_null(&reader, i);
        scratch[i] = placeholder ? 0 : text_make(reader.entry_bytes + offsets[0], offsets[1] - offsets[0]);
    }
    u32 *ids = NEW(query, u32, entries);
    dictionary_add(query, dictionary, scratch, entries, ids);
    return ids;
}

/* As when every segment has the same few strings. The chunk then serves, if its entries add little to it. */
static bool codes_are_ids(const Chunk *chunk, const u32 *ids)
{
    const ChunkSummary *summary = chunk_summary(chunk);
    if (!summary->dictionary || summary->nulls == summary->rows)
        return false;
    for (u32 code = 0; code < summary->entries; code++)
        if (ids[code] != code)
            return false;
    u64 entry_bytes =
        chunk_reader(chunk, chunk).entry_offsets[summary->entries] + summary->entries * sizeof(u32);
    return entry_bytes <= chunk_size(chunk) / NEGLIGIBLE_SHARE;
}

static bool recode(void *context, u32 thread, u64 task)
{
    const Recoding *recoding = (const Recoding *)context + task;
    *recoding->held = chunk_recode(recoding->key, recoding->text, recoding->ids, &(EncodeOptions){0});
    return *recoding->held;
}

Id128 id_chunk_key(Id128 text_key, const Dictionary *dictionary)
{
    return cache_key(CACHE_ID_CHUNK, text_key, dictionary_serial(dictionary));
}

void id_chunks_make(Query *query, Dictionary *dictionary, CacheEntry *const *texts, u64 count,
                    CacheEntry **held)
{
    Recoding *recodings = NEW(query, Recoding, count);
    u32 most_entries = 0;
    for (u64 i = 0; i < count; i++)
        most_entries = MAX(most_entries, chunk_summary(entry_chunk(texts[i]))->entries);
    Text *scratch = NEW(query, Text, most_entries);
    u64 missing = 0;
    for (u64 i = 0; i < count; i++) {
        Id128 key = id_chunk_key(texts[i]->key, dictionary);
        if (query_cancelled(query))
            query_end(query, ENDED_DISCONNECTED);
        const Chunk *text = entry_chunk(texts[i]);
        if (chunk_summary(text)->kind != CHUNK_BYTES &&
            chunk_summary(text)->nulls < chunk_summary(text)->rows)
            query_malformed(query, "a column of the wrong type");
        const u32 *ids = add_entries(query, dictionary, text, scratch);
        if (codes_are_ids(text, ids))
            cache_hold(held[i] = texts[i]);
        else
            recodings[missing++] = (Recoding){key, text, ids, &held[i]};
    }
    workers_run(&(Work){missing, query->budget.threads, recode, recodings});
    for (u64 i = 0; i < missing; i++)
        if (!*recodings[i].held)
            query_out_of_memory(query, &host_pool);
}
