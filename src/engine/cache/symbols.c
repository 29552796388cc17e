#include "engine/cache/symbols.h"

#include <stdlib.h>

#include "engine/cache/chunks.h"
#include "engine/runtime/workers.h"

#define SYMBOL_COUNT CODE_VERBATIM
#define LONG_SYMBOL_SLOTS 4096
#define TRAINING_ROUNDS 6
#define LARGEST_SHARE 0.8
#define SHORTEST_ROOM 64
#define DECODED_PER_TASK 4096

/* In training, the codes are followed by one for each escaped byte. */
#define FIRST_ESCAPED 256
#define TRAINING_CODES 512

/* An escape costs a byte more and a branch, so a single byte is worth more than its length says. */
#define SINGLE_BYTE_WEIGHT 4

/* Finds the longest symbol that a text starts with. Of those that share three bytes, it can hold only one. */
typedef struct Encoder {
    u16 by_two_bytes[1 << 16]; /* a code, with its symbol's size above it; 0 for an escape */
    u16 by_byte[256];
    u8 long_codes[LONG_SYMBOL_SLOTS];
    u64 long_symbols[LONG_SYMBOL_SLOTS];
} Encoder;

static u32 slot_of(u64 bytes)
{
    return ((u32)bytes << 8) * 0x9e3779b1U / (u32)((1ULL << 32) / LONG_SYMBOL_SLOTS);
}

/* As in Encoder.by_two_bytes. */
static inline u32 longest_symbol(const Encoder *encoder, const u8 *bytes, u32 left)
{
    u64 word = load_word(bytes);
    u32 slot = slot_of(word), size = symbol_size(encoder->long_symbols[slot]);
    u32 shorter = left > 1 ? encoder->by_two_bytes[(u16)word] : encoder->by_byte[(u8)word];
    bool matches = (size - 1 < left) & (symbol_make(word, size) == encoder->long_symbols[slot]);
    return matches ? size << 8 | encoder->long_codes[slot] : shorter;
}

static u32 encode(const Encoder *encoder, Text text, u8 *out)
{
    const u8 *bytes = text_bytes(text);
    u32 size = 0;
    for (u32 at = 0, end = text_size(text); at < end;) {
        u32 found = longest_symbol(encoder, bytes + at, end - at);
        out[size++] = found ? (u8)found : CODE_ESCAPE;
        if (!found)
            out[size++] = bytes[at++];
        at += found >> 8;
    }
    return size;
}

u32 symbols_encode(const Symbols *symbols, Text text, u8 *out)
{
    u32 size = text_size(text) <= symbols->longest ? encode(symbols->entry.block.address, text, out) : ~0U;
    if (size <= text_size(text))
        return size;
    *out = CODE_VERBATIM;
    memcpy(out + 1, text_bytes(text), text_size(text));
    return text_size(text) + 1;
}

static Text entry_text(const ChunkReader *reader, u32 entry)
{
    const u32 *offsets = &reader->entry_offsets[entry];
    return text_make(reader->entry_bytes + offsets[0], offsets[1] - offsets[0]);
}

static u32 sample_start(const SymbolSample *sample, u32 index)
{
    return index ? sample->ends[index - 1] : 0;
}

static Text sample_text(const SymbolSample *sample, u32 index)
{
    u32 start = sample_start(sample, index);
    return text_make(sample->bytes + start, sample->ends[index] - start);
}

void symbol_sample_fill(SymbolSample *sample, const Chunk *chunk, double share)
{
    ChunkReader reader = chunk_reader(chunk, chunk);
    u32 entries = chunk_summary(chunk)->entries, size = sample_start(sample, sample->count);
    for (u32 tries = 0; tries < MIN(entries, SYMBOL_SAMPLE_BYTES / 4) && size < share * SYMBOL_SAMPLE_BYTES;
         tries++) {
        Text text = entry_text(&reader, (u32)(hash_mix(size + 1, tries) % entries));
        if (text_size(text) < 2 || text_size(text) > MIN(LONGEST_CODED_TEXT, SYMBOL_SAMPLE_BYTES - size))
            continue;
        memcpy(sample->bytes + size, text_bytes(text), text_size(text));
        size += text_size(text);
        sample->ends[sample->count++] = (u16)size;
    }
}

typedef struct Candidate {
    u64 symbol;
    u64 gain;
} Candidate;

/* How often the last table's codes stood for a piece of the sample, alone and side by side. */
typedef struct Training {
    u64 symbols[TRAINING_CODES];
    u16 uses[TRAINING_CODES];
    u16 pairs[TRAINING_CODES][TRAINING_CODES];
    Candidate candidates[TRAINING_CODES + 2 * SYMBOL_SAMPLE_BYTES];
} Training;

/* A symbol's first byte is counted too, so that the next round may cut the text elsewhere. */
static u64 count_uses(Training *training, const Encoder *encoder, Text text)
{
    u64 size = 0;
    for (u32 at = 0, last = 0; at < text_size(text); size++) {
        u32 found = longest_symbol(encoder, text_bytes(text) + at, text_size(text) - at);
        u32 escaped = FIRST_ESCAPED + text_bytes(text)[at], code = found ? found & 255 : escaped;
        bool is_long = found >> 8 > 1;
        training->uses[code]++;
        training->uses[escaped] += is_long;
        training->pairs[last][code] += at > 0;
        training->pairs[last][escaped] += at > 0 && is_long;
        last = code;
        at += MAX(found >> 8, 1);
        size += !found;
    }
    return size;
}

static int by_symbol(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return (a->symbol > b->symbol) - (a->symbol < b->symbol);
}

static int best_first(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return a->gain == b->gain ? by_symbol(a, b) : a->gain > b->gain ? -1 : 1;
}

static u32 rank_candidates(Training *training, bool joins_pairs)
{
    Candidate *candidates = training->candidates;
    u32 count = 0, distinct = 0;
    for (u32 code = 0; code < TRAINING_CODES; code++) {
        u64 first = training->symbols[code], uses = training->uses[code];
        u32 size = symbol_size(first);
        if (uses)
            candidates[count++] = (Candidate){first, uses * (size == 1 ? SINGLE_BYTE_WEIGHT : size)};
        for (u32 next = 0; joins_pairs && uses && size < MAX_SYMBOL_BYTES && next < TRAINING_CODES; next++) {
            u64 second = training->symbols[next], both = training->pairs[code][next];
            u32 joined = MIN(size + symbol_size(second), MAX_SYMBOL_BYTES);
            if (both > 2)
                candidates[count++] =
                    (Candidate){symbol_make(symbol_bytes(first) | second << 8 * size, joined), both * joined};
        }
    }
    qsort(candidates, count, sizeof *candidates, by_symbol);
    for (u32 i = 0; i < count; i++)
        if (distinct && candidates[distinct - 1].symbol == candidates[i].symbol)
            candidates[distinct - 1].gain += candidates[i].gain;
        else
            candidates[distinct++] = candidates[i];
    qsort(candidates, distinct, sizeof *candidates, best_first);
    return distinct;
}

static bool admit(Encoder *encoder, u64 symbol, u32 code)
{
    u32 size = symbol_size(symbol), slot = slot_of(symbol);
    if (size <= 2) {
        *(size == 1 ? &encoder->by_byte[(u8)symbol] : &encoder->by_two_bytes[(u16)symbol]) =
            (u16)(size << 8 | code);
        return true;
    }
    if (encoder->long_symbols[slot])
        return false;
    encoder->long_symbols[slot] = symbol;
    encoder->long_codes[slot] = (u8)code;
    return true;
}

static void choose_symbols(Training *training, Encoder *encoder, bool joins_pairs)
{
    u32 count = rank_candidates(training, joins_pairs);
    memset(encoder, 0, sizeof *encoder);
    memset(training->symbols, 0, FIRST_ESCAPED * sizeof(u64));
    for (u32 i = 0, code = 0; i < count && code < SYMBOL_COUNT; i++)
        if (admit(encoder, training->candidates[i].symbol, code))
            training->symbols[code++] = training->candidates[i].symbol;
    for (u32 two = 0; two < 1 << 16; two++)
        if (!encoder->by_two_bytes[two])
            encoder->by_two_bytes[two] = encoder->by_byte[two & 255];
}

/* Each round codes the sample, and keeps the symbols and the pairs of them that covered the most. */
static u64 train(Training *training, Encoder *encoder, const SymbolSample *sample)
{
    memset(encoder, 0, sizeof *encoder);
    for (u32 byte = 0; byte < 256; byte++)
        training->symbols[FIRST_ESCAPED + byte] = symbol_make(byte, 1);
    for (u32 round = 1;; round++) {
        u64 size = 0;
        memset(training->uses, 0, sizeof training->uses);
        memset(training->pairs, 0, sizeof training->pairs);
        for (u32 i = 0; i < sample->count; i++)
            size += count_uses(training, encoder, sample_text(sample, i));
        if (round > TRAINING_ROUNDS)
            return size;
        choose_symbols(training, encoder, round < TRAINING_ROUNDS);
    }
}

const Symbols *symbols_train(Query *query, Id128 key, const SymbolSample *sample, double *share)
{
    if (sample->count == 0)
        return NULL;
    Symbols *symbols = query_new_entry(query, key, &host_pool, sizeof *symbols, 0);
    Encoder *encoder = query_fill_entry(query, &symbols->entry, sizeof *encoder);
    Training *training = NEW(query, Training, 1);
    *share = (double)train(training, encoder, sample) / sample_start(sample, sample->count);
    if (*share > LARGEST_SHARE)
        return NULL;
    memcpy(symbols->table, training->symbols, sizeof symbols->table);
    symbols->longest = SHORTEST_ROOM;
    for (u32 i = 0; i < sample->count; i++)
        while (symbols->longest < MIN(text_size(sample_text(sample, i)) / 2 * 3, LONGEST_CODED_TEXT))
            symbols->longest *= 2;
    symbols->id = cache_key_of_bytes(symbols->table, sizeof symbols->table).low + symbols->longest;
    return symbols;
}

CacheEntry *symbols_encode_chunk(const Symbols *symbols, Id128 key, const Chunk *chunk)
{
    ChunkReader reader = chunk_reader(chunk, chunk);
    u64 count = chunk_summary(chunk)->entries;
    u32 *offsets = malloc((count + 1) * (sizeof(u32) + 1) + reader.entry_offsets[count] + symbols->longest);
    if (!offsets)
        return NULL;
    u8 *codes = (u8 *)(offsets + count + 1);
    offsets[0] = 0;
    for (u32 i = 0; i < count; i++)
        offsets[i + 1] = offsets[i] + symbols_encode(symbols, entry_text(&reader, i), codes + offsets[i]);
    Chunk *coded = chunk_with_entries(chunk, offsets, (const char *)codes);
    CacheEntry *entry = coded ? entry_with_bytes(key, coded, chunk_size(coded)) : NULL;
    free(coded);
    free(offsets);
    return entry;
}

typedef struct Decoding {
    const Symbols *symbols;
    Text *texts;
    u64 *starts; /* in words; at first, how many each needs */
    u64 *words;
} Decoding;

static void decode_slice(void *context, u64 first, u64 end)
{
    const Decoding *decoding = context;
    u64 room[(LONGEST_CODED_TEXT + TEXT_PADDING) / sizeof(u64)];
    for (u64 i = first; i < end; i++) {
        Text text = text_decode(decoding->texts[i], decoding->symbols->table, room);
        bool is_copy = text_bytes(text) == (const u8 *)room;
        if (!decoding->words)
            decoding->starts[i] = is_copy ? howmany(text_size(text), sizeof(u64)) : 0;
        else if (is_copy)
            decoding->texts[i] = text_make(
                memcpy(decoding->words + decoding->starts[i], room, text_size(text)), text_size(text));
        else
            decoding->texts[i] = text;
    }
}

void symbols_decode(Query *query, const Symbols *symbols, Text *texts, u64 count)
{
    Decoding decoding = {symbols, texts, NEW(query, u64, count)};
    workers_run_slices(query->budget.threads, count, DECODED_PER_TASK, decode_slice, &decoding);
    u64 total = 0;
    for (u64 i = 0; i < count; i++) {
        total += decoding.starts[i];
        decoding.starts[i] = total - decoding.starts[i];
    }
    decoding.words = NEW(query, u64, total + TEXT_PADDING / sizeof(u64));
    workers_run_slices(query->budget.threads, count, DECODED_PER_TASK, decode_slice, &decoding);
}
