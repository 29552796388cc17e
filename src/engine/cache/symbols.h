/* The symbol table that a column's strings are coded by; see common/rules/coded_text.h. */
#ifndef STRATA_ENGINE_CACHE_SYMBOLS_H
#define STRATA_ENGINE_CACHE_SYMBOLS_H

#include "common/format/chunk.h"
#include "common/rules/coded_text.h"
#include "engine/runtime/query.h"

#define SYMBOL_SAMPLE_BYTES (48 << 10)
#define LONGEST_CODED_TEXT 1024

/* Strings from all over a column, end to end. It starts as zeros. */
typedef struct SymbolSample {
    u32 count;
    u16 ends[SYMBOL_SAMPLE_BYTES / 2];
    u8 bytes[SYMBOL_SAMPLE_BYTES + TEXT_PADDING];
} SymbolSample;

/* Takes strings from a chunk until about that share of the sample is full. */
void symbol_sample_fill(SymbolSample *sample, const Chunk *chunk, double share);

/* It never changes. */
typedef struct Symbols {
    CacheEntry entry;
    u64 id;      /* equal tables have the same */
    u32 longest; /* any longer string is verbatim */
    u64 table[256];
} Symbols;

/* Returns NULL unless the sample shrinks by enough to repay decoding. `share` is what is left of it. */
const Symbols *symbols_train(Query *query, Id128 key, const SymbolSample *sample, double *share);

/* `out` has room for the text and `longest` more. Returns the codes' size. Any thread may call it. */
u32 symbols_encode(const Symbols *symbols, Text text, u8 *out);

/* A held, private entry with the chunk's strings as codes, or NULL when out of memory. Likewise. */
CacheEntry *symbols_encode_chunk(const Symbols *symbols, Id128 key, const Chunk *chunk);

/* Replaces codes in host memory by their strings, which the query owns. */
void symbols_decode(Query *query, const Symbols *symbols, Text *texts, u64 count);

#endif
