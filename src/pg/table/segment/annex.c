/*
 * A Bloom filter can be half as large as its chunk, so only keys get one: short values that hardly ever
 * repeat and that the chunk's bounds say little about. A declared order scatters the other columns, so there
 * they may repeat.
 */
#include "postgres.h"

#include <xxhash.h>

#include "catalog/pg_type.h"
#include "port/pg_bitutils.h"
#include "utils/lsyscache.h"

#include "pg/table/column/column_builder.h"
#include "pg/table/segment/annex.h"

#define MAX_KEY_BYTES 64 /* on average */
#define MIN_FILTERED_ROWS TILE_ROWS
#define ROWS_PER_REPEATED_KEY 512
#define SPARSE_RANGE_RATIO 4
#define BLOOM_BITS_PER_KEY 12 /* which lets about 1 absent key in 200 pass */
#define LINE_BITS (sizeof(BloomLine) * BITS_PER_BYTE)
#define LINE_PLACE_BITS 9

typedef enum KeyKind {
    KEY_NONE,
    KEY_INTEGER,
    KEY_STRING,
} KeyKind;

/* The hashes of a chunk's distinct values. */
typedef struct KeyHashes {
    uint32 count;
    uint32 repeats_left; /* before the column no longer counts as a key */
    uint64 *hashes;      /* NULL if it does not */
    uint32 bucket_mask;
    uint32 *buckets; /* an index in `hashes` plus one, or 0 */
} KeyHashes;

TextBound text_bound_of(const char *bytes, Size size)
{
    TextBound bound = {.size = Min(size, TEXT_BOUND_BYTES)};
    memcpy(bound.bytes, bytes, bound.size);
    return bound;
}

static int compare_with_bound(const char *bytes, Size size, const TextBound *bound)
{
    Size bound_size = Min(bound->size, TEXT_BOUND_BYTES);
    int order = memcmp(bytes, bound->bytes, Min(size, bound_size));
    return order != 0 ? order : (int)Min(size, TEXT_BOUND_BYTES) - (int)bound_size;
}

int text_bound_compare(const TextBound *a, const TextBound *b)
{
    return compare_with_bound(a->bytes, a->size, b);
}

uint64 annex_hash_bytes(const char *bytes, Size size)
{
    return XXH3_64bits(bytes, size);
}

uint64 annex_hash_code(i64 code)
{
    return XXH3_64bits(&code, sizeof code);
}

static uint32 line_of(uint64 hash, uint32 lines)
{
    return (hash >> 32) * lines >> 32;
}

static BloomLine bits_of(uint64 hash)
{
    BloomLine line = {0};
    uint64 places = hash * UINT64CONST(0x9E3779B97F4A7C15);
    for (int i = 0; i < BLOOM_PROBES; i++, places <<= LINE_PLACE_BITS) {
        uint32 place = places >> (64 - LINE_PLACE_BITS);
        line.words[place / 64] |= UINT64CONST(1) << place % 64;
    }
    return line;
}

static KeyHashes start_keys(uint32 rows, uint32 repeats)
{
    uint32 buckets = 2 * pg_nextpower2_32(rows);
    return (KeyHashes){.repeats_left = repeats,
                       .hashes = palloc(rows * sizeof(uint64)),
                       .bucket_mask = buckets - 1,
                       .buckets = palloc0(buckets * sizeof(uint32))};
}

static void drop_keys(KeyHashes *keys)
{
    if (keys->hashes) {
        pfree(keys->hashes);
        pfree(keys->buckets);
    }
    *keys = (KeyHashes){0};
}

static void add_key(KeyHashes *keys, uint64 hash)
{
    uint32 at = hash & keys->bucket_mask;
    while (keys->buckets[at] != 0 && keys->hashes[keys->buckets[at] - 1] != hash)
        at = (at + 1) & keys->bucket_mask;
    if (keys->buckets[at] == 0) {
        keys->hashes[keys->count] = hash;
        keys->buckets[at] = ++keys->count;
    } else if (keys->repeats_left-- == 0) {
        drop_keys(keys);
    }
}

static void survey_codes(const Chunk *opened, KeyHashes *keys)
{
    ChunkReader reader = chunk_reader(opened, opened);
    i64 codes[TILE_ROWS];
    for (uint32 row = 0; row < chunk_summary(opened)->rows && keys->hashes; row++) {
        if (row % TILE_ROWS == 0)
            codes_decode_tile(&reader.codes, row / TILE_ROWS, codes);
        if (!chunk_is_null(&reader, row))
            add_key(keys, annex_hash_code(codes[row % TILE_ROWS]));
    }
}

/* Returns whether the entries come in byte order. */
static bool survey_strings(const Chunk *opened, ChunkAnnex *annex, KeyHashes *keys)
{
    ChunkReader reader = chunk_reader(opened, opened);
    bool rising = true;
    for (uint32 i = 0; i < chunk_summary(opened)->entries; i++) {
        if (reader.entry_per_row && chunk_is_null(&reader, i))
            continue;
        const char *bytes = reader.entry_bytes + reader.entry_offsets[i];
        Size size = reader.entry_offsets[i + 1] - reader.entry_offsets[i];
        if (!annex->has_bounds || compare_with_bound(bytes, size, &annex->min) < 0)
            annex->min = text_bound_of(bytes, size);
        int order = annex->has_bounds ? compare_with_bound(bytes, size, &annex->max) : 1;
        if (order > 0)
            annex->max = text_bound_of(bytes, size);
        rising &= order >= 0;
        annex->has_bounds = true;
        if (keys->hashes)
            add_key(keys, annex_hash_bytes(bytes, size));
    }
    return rising;
}

static KeyKind key_kind_of(Form_pg_attribute attribute, const ChunkEntry *entry)
{
    Oid type = attribute->attisdropped ? InvalidOid : getBaseType(attribute->atttypid);
    if (entry->form == FORM_SIGNED && (type == INT4OID || type == INT8OID))
        return KEY_INTEGER;
    bool compares_bytes = type == TEXTOID || type == VARCHAROID || type == BYTEAOID || type == UUIDOID;
    return entry->form == FORM_BYTES && compares_bytes ? KEY_STRING : KEY_NONE;
}

/* Decides by the chunk's header alone. */
static bool may_be_key(const ChunkSummary *summary, const ChunkEntry *entry, bool scattered)
{
    uint32 values = summary->rows - summary->nulls;
    if (summary->rows < MIN_FILTERED_ROWS)
        return false;
    if (summary->kind == CHUNK_BYTES)
        return scattered || !summary->dictionary ||
               summary->entries >= values - values / ROWS_PER_REPEATED_KEY;
    return ((u64)summary->max - (u64)summary->min) / SPARSE_RANGE_RATIO > values &&
           (scattered || !(summary->sorted || entry->tile_offsets));
}

/* A chunk that cannot be opened gets no annex. Its readers will say what is wrong. */
static KeyHashes survey_chunk(Form_pg_attribute attribute, const List *order, const Chunk *chunk,
                              const ChunkEntry *entry, ChunkAnnex *annex)
{
    const ChunkSummary *summary = chunk_summary(chunk);
    KeyKind kind = key_kind_of(attribute, entry);
    uint32 values = summary->rows - summary->nulls;
    bool leads = order != NIL && linitial_int(order) == attribute->attnum, scattered = order != NIL && !leads;
    bool is_short = entry->plain_size <= (uint64)values * MAX_KEY_BYTES;
    bool is_key = is_short && may_be_key(summary, entry, scattered);
    bool has_bounds = kind == KEY_STRING && (is_short || leads || summary->dictionary);
    if (kind == KEY_NONE || values == 0 || !(is_key || has_bounds) || chunk_verify(chunk, entry->size))
        return (KeyHashes){0};

    const char *problem = NULL;
    Chunk *opened = chunk_open((Chunk *)chunk, &problem);
    if (problem)
        return (KeyHashes){0};
    opened = opened == chunk ? opened : adopt_chunk(opened);

    KeyHashes keys = is_key ? start_keys(summary->rows, scattered ? values : values / ROWS_PER_REPEATED_KEY)
                            : (KeyHashes){0};
    if (kind == KEY_INTEGER)
        survey_codes(opened, &keys);
    else if (survey_strings(opened, annex, &keys) && !scattered && (!summary->dictionary || summary->sorted))
        drop_keys(&keys);
    if (opened != chunk)
        pfree(opened);
    return keys;
}

static Size lines_start(const ChunkAnnex *annex)
{
    return sizeof *annex + annex->linked_values * sizeof(LinkedValue);
}

/* Bounds and filters would not cover the linked values. A chunk that has any gets neither. */
BlobPart annex_make(Form_pg_attribute attribute, const List *order, const Chunk *chunk,
                    const ChunkEntry *entry, LinkedValues linked)
{
    ChunkAnnex annex = {.linked_values = linked.count};
    KeyHashes keys = linked.count > 0 ? (KeyHashes){0} : survey_chunk(attribute, order, chunk, entry, &annex);
    annex.bloom_lines = ((Size)keys.count * BLOOM_BITS_PER_KEY + LINE_BITS - 1) / LINE_BITS;
    if (annex.linked_values == 0 && annex.bloom_lines == 0 && !annex.has_bounds)
        return (BlobPart){0};

    Size size = lines_start(&annex) + annex.bloom_lines * sizeof(BloomLine);
    char *bytes = palloc0(size);
    memcpy(bytes, &annex, sizeof annex);
    if (linked.count > 0)
        memcpy(bytes + sizeof annex, linked.values, linked.count * sizeof(LinkedValue));
    for (uint32 i = 0; i < keys.count; i++) {
        BloomLine bits = bits_of(keys.hashes[i]);
        BloomLine *line = (BloomLine *)(bytes + sizeof annex) + line_of(keys.hashes[i], annex.bloom_lines);
        for (Size word = 0; word < lengthof(bits.words); word++)
            line->words[word] |= bits.words[word];
    }
    drop_keys(&keys);
    return (BlobPart){bytes, size};
}

ChunkAnnex annex_read(const Segment *segment, const ChunkEntry *chunk)
{
    ChunkAnnex annex = {0};
    if (chunk->annex)
        blob_read(&segment->blob, chunk->start + chunk->size, sizeof annex, &annex);
    return annex;
}

LinkedValues annex_linked_values(const Segment *segment, const ChunkEntry *chunk)
{
    if (chunk->annex != ANNEX_WITH_LINKS)
        return (LinkedValues){0};
    uint32 count = annex_read(segment, chunk).linked_values;
    return (LinkedValues){count,
                          blob_read_copy(&segment->blob, chunk->start + chunk->size + sizeof(ChunkAnnex),
                                         count * sizeof(LinkedValue))};
}

bool annex_may_hold(const Segment *segment, const ChunkEntry *chunk, const ChunkAnnex *annex, uint64 hash)
{
    if (annex->bloom_lines == 0)
        return true;
    BloomLine line, bits = bits_of(hash);
    uint64 start = chunk->start + chunk->size + lines_start(annex), missing = 0;
    blob_read(&segment->blob, start + line_of(hash, annex->bloom_lines) * sizeof line, sizeof line, &line);
    for (Size word = 0; word < lengthof(bits.words); word++)
        missing |= bits.words[word] & ~line.words[word];
    return missing == 0;
}
