/* What a running pass reads and writes besides its own values. For the host and the device. */
#ifndef STRATA_COMMON_RULES_RUNTIME_H
#define STRATA_COMMON_RULES_RUNTIME_H

#include "common/plane/chunk_reader.h"
#include "common/rules/operations.h"

/* For words that another thread may use at the same time. */
#ifdef __CUDACC_RTC__
/*
 * These are relaxed atomics. An acquiring load would empty the L1 cache at every row. They go to L2, where
 * all threads agree, and each read of an entry depends for its address on the read of the bucket that
 * published it.
 */
PORTABLE u32 shared_load(const u32 *address)
{
    u32 value;
    asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(address));
    return value;
}

PORTABLE u64 shared_load(const u64 *address)
{
    u64 value;
    asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(address));
    return value;
}

#define SHARED_LOAD(address) shared_load(address)
#define SHARED_STORE(address, value)                                                                         \
    asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" : : "l"(address), "l"((u64)(value)) : "memory")
#else
#define SHARED_LOAD(address) __atomic_load_n(address, __ATOMIC_ACQUIRE)
#define SHARED_STORE(address, value) __atomic_store_n(address, value, __ATOMIC_RELAXED)
#endif

#ifdef __cplusplus
#define SHARED_ADD(address, amount) atomicAdd(address, amount)
#else
#define SHARED_ADD(address, amount) __atomic_fetch_add(address, amount, __ATOMIC_RELAXED)
#endif

/* Stores `value` if the word is 0, after all earlier writes. Returns what was there. */
PORTABLE u32 shared_publish(u32 *address, u32 value)
{
    u32 found = 0;
#ifdef __CUDACC_RTC__ /* __threadfence would empty the L1 cache too */
    asm volatile("atom.release.gpu.global.cas.b32 %0, [%1], 0, %2;"
                 : "=r"(found)
                 : "l"(address), "r"(value)
                 : "memory");
#else
    __atomic_compare_exchange_n(address, &found, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
#endif
    return found;
}

typedef struct Outcome {
    u64 claimed;    /* rows appended, whether or not they fitted, or group entries taken */
    u64 grouped;    /* rows that reached the group table */
    u64 refined;    /* rows whose residual a scan filter needed */
    u64 kept;       /* words of text that were to be kept, whether or not they fitted */
    u32 stop;       /* StopReason bits; the pass ends early once any is set */
    u32 duplicates; /* a bit was claimed twice */
} Outcome;

typedef enum StopReason {
    STOP_INEXACT = 1,
    STOP_FULL = 2,
    STOP_CANCELLED = 4,
    STOP_NO_MEMORY = 8,
} StopReason;

/* A table scan has one of these for each tile, so that finding its work costs a warp one load. */
typedef struct TileRef {
    u32 segment;
    u16 tile; /* within the segment */
    u16 rows;
} TileRef;

PORTABLE TileRef tile_ref(u32 segment, u32 tile, u32 segment_rows)
{
    u32 left = segment_rows - tile * TILE_ROWS;
    TileRef ref = {segment, (u16)tile, (u16)(left < TILE_ROWS ? left : TILE_ROWS)};
    return ref;
}

#define SEGMENT_TILES 128

/* An ordered append has a cursor for each tile of a table, or else for each TILE_LANES rows. */
PORTABLE u64 tile_cursor(u64 segment, u32 tile)
{
    return segment * SEGMENT_TILES + tile;
}

/* The code that a chunk holds for a value; `float_bytes` is the size of its type if that is a float. */
PORTABLE i64 stored_code(i64 value, u32 float_bytes)
{
    if (float_bytes != sizeof(float))
        return float_bytes ? float8_bits_to_code(value) : value;
    FloatBits both;
    both.single = (float)as_float(value);
    return float4_bits_to_code(both.single_bits);
}

PORTABLE Text chunk_text(const ChunkReader *reader, u32 row)
{
    const u32 *offsets = reader->entry_offsets + chunk_entry_of(reader, row);
    return text_make(reader->entry_bytes + offsets[0], offsets[1] - offsets[0]);
}

/* Room for strings that would otherwise not outlast their row. Each takes whole words. */
typedef struct TextStore {
    u64 *words;
    u64 capacity;
} TextStore;

PORTABLE TextStore text_store_of(i128 halves)
{
    TextStore store = {(u64 *)(u64)halves, (u64)(halves >> 64)};
    return store;
}

PORTABLE u32 text_word_count(Text text)
{
    return (text_size(text) + 7) / 8;
}

PORTABLE Text text_keep(Text text, u64 *words)
{
    for (u32 i = 0; i < text_word_count(text); i++)
        SHARED_STORE(words + i, text_word(text, 8 * i));
    return text_make(words, text_size(text));
}

/* Another thread may only just have kept it. */
PORTABLE bool kept_text_equal(Text kept, Text text)
{
    bool equal = text_size(kept) == text_size(text);
    for (u32 i = 0; equal && i < text_word_count(text); i++)
        equal = SHARED_LOAD((const u64 *)text_bytes(kept) + i) == text_word(text, 8 * i);
    return equal;
}

/* Of a packed chunk: the code that a tile's packed values count from. */
PORTABLE i64 tile_reference(const Codes *codes, u32 tile)
{
    return (i64)((u64)codes->reference + (codes->tile_offsets ? codes->step * codes->tile_offsets[tile] : 0));
}

/* A range of codes, restated on one tile's packed values. */
typedef struct PackedRange {
    u64 low;
    u64 high;
    bool empty;
    bool whole;
} PackedRange;

PORTABLE PackedRange packed_range(i64 low, i64 high, i64 reference, u64 step, u32 width)
{
    PackedRange range;
    u64 largest = low_bits(width);
    range.low = low <= reference ? 0 : ((u64)low - (u64)reference - 1) / step + 1;
    range.high = ((u64)high - (u64)reference) / step;
    range.high = range.high < largest ? range.high : largest;
    range.empty = high < reference || range.low > range.high;
    range.whole = range.low == 0 && range.high == largest;
    return range;
}

/* The approximations that a PackedRange touches, and those at its ends that it covers only in part. */
typedef struct ApproximateRange {
    u32 low;
    u32 span;
    bool low_undecided;
    bool high_undecided;
} ApproximateRange;

PORTABLE ApproximateRange approximate_range(PackedRange range, u32 residual_bits)
{
    ApproximateRange approximate;
    approximate.low = (u32)(range.low >> residual_bits);
    approximate.span = (u32)(range.high >> residual_bits) - approximate.low;
    approximate.low_undecided = (range.low & low_bits(residual_bits)) != 0;
    approximate.high_undecided = (~range.high & low_bits(residual_bits)) != 0;
    return approximate;
}

/*
 * Groups are entries of `stride` words: the key, then accumulators that start at zero. Without `buckets`,
 * an entry's position is its key. Otherwise each bucket holds an entry's position plus one, or 0.
 */
typedef struct GroupTable {
    u64 *entries;
    u32 *buckets;
    u64 bucket_mask; /* there are at least twice as many buckets as entries */
    u64 capacity;
    TextStore texts;
    /* The first entries' keys again, to compare with. Reading a line that atomics change takes longer. */
    u64 *key_copies;
    u64 copied_keys;
} GroupTable;

typedef struct GroupShape {
    u32 key_words;
    u32 text_keys; /* this many pairs of words, at the start, are Texts */
    u32 stride;
    bool keeps_texts; /* a new group copies them to the table's store */
} GroupShape;

#define NO_ENTRY 0xffffffffU

PORTABLE Text key_text(const u64 *words)
{
    return text_make((const void *)words[0], words[1]);
}

PORTABLE const u64 *group_key(const GroupTable *table, GroupShape shape, u64 entry)
{
    return entry < table->copied_keys ? table->key_copies + entry * shape.key_words
                                      : table->entries + entry * shape.stride;
}

PORTABLE bool group_key_matches(const u64 *entry, const u64 *key, GroupShape shape)
{
    for (u32 i = 2 * shape.text_keys; i < shape.key_words; i++)
        if (SHARED_LOAD(entry + i) != key[i])
            return false;
    for (u32 i = 0; i < 2 * shape.text_keys; i += 2) {
        Text own = text_make((const void *)SHARED_LOAD(entry + i), SHARED_LOAD(entry + i + 1));
        if (!(shape.keeps_texts ? kept_text_equal(own, key_text(key + i))
                                : text_equal(own, key_text(key + i))))
            return false;
    }
    return true;
}

/* The entries that one thread has claimed and not yet used. Claims double in size, up to `most`. */
typedef struct EntrySupply {
    Outcome *outcome;
    u32 most;
    u32 last_claim;
    u32 next;
    u32 end;
} EntrySupply;

PORTABLE bool supply_refill(EntrySupply *supply, const GroupTable *table)
{
    u32 size = 2 * supply->last_claim + 1 < supply->most ? 2 * supply->last_claim + 1 : supply->most;
    u64 first = SHARED_ADD(&supply->outcome->claimed, (u64)size);
    if (first + size > table->capacity)
        return false;
    supply->last_claim = size;
    supply->next = (u32)first;
    supply->end = (u32)first + size;
    return true;
}

/* Empties the entries left over, so that scans of the table skip them. */
PORTABLE void supply_close(const EntrySupply *supply, const GroupTable *table, GroupShape shape)
{
    for (u64 word = (u64)supply->next * shape.stride; word < (u64)supply->end * shape.stride; word++)
        table->entries[word] = 0;
}

PORTABLE bool keep_key_texts(u64 *entry, const u64 *key, GroupShape shape, TextStore store, Outcome *outcome)
{
    for (u32 i = 0; i < 2 * shape.text_keys; i += 2) {
        u64 count = text_word_count(key_text(key + i)), first = SHARED_ADD(&outcome->kept, count);
        if (first + count > store.capacity)
            return false;
        SHARED_STORE(entry + i, (u64)text_keep(key_text(key + i), store.words + first));
    }
    return true;
}

/*
 * Finds or adds a group, or returns NO_ENTRY when the table is full. An entry is filled before it is
 * published, so no thread waits for another. One that loses the race keeps its entry for its next group.
 */
PORTABLE u32 group_find(const GroupTable *table, GroupShape shape, u64 hash, const u64 *key,
                        EntrySupply *supply)
{
    for (u64 at = hash & table->bucket_mask;; at = (at + 1) & table->bucket_mask) {
        u32 found = SHARED_LOAD(table->buckets + at);
        if (!found) {
            if (supply->next == supply->end && !supply_refill(supply, table))
                return NO_ENTRY;
            u64 *entry = table->entries + (u64)supply->next * shape.stride;
            for (u32 i = 0; i < shape.key_words; i++)
                SHARED_STORE(entry + i, key[i]);
            for (u32 i = 0; i < shape.key_words && supply->next < table->copied_keys; i++)
                SHARED_STORE(table->key_copies + (u64)supply->next * shape.key_words + i, key[i]);
            for (u32 i = shape.key_words; i < shape.stride; i++)
                SHARED_STORE(entry + i, 0);
            if (shape.keeps_texts && !keep_key_texts(entry, key, shape, table->texts, supply->outcome))
                return NO_ENTRY;
            found = shared_publish(table->buckets + at, supply->next + 1);
            if (!found)
                return supply->next++;
        }
        if (group_key_matches(group_key(table, shape, found - 1), key, shape))
            return found - 1;
    }
}

#endif
