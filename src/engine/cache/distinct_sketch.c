#include "engine/cache/distinct_sketch.h"

#include <math.h>
#include <stdatomic.h>

#include "common/rules/text.h"

#define REGISTERS (1 << SKETCH_BITS)

void sketch_add_chunk(DistinctSketch *sketch, const Chunk *chunk)
{
    const ChunkSummary *summary = chunk_summary(chunk);
    ChunkReader reader = chunk_reader(chunk, chunk);
    for (u32 i = 0; summary->nulls < summary->rows && i < summary->entries; i++) {
        const u32 *offsets = &reader.entry_offsets[i];
        u64 hash =
            hash_mix(1, text_hash(text_make(reader.entry_bytes + offsets[0], offsets[1] - offsets[0])));
        _Atomic u8 *highest = &sketch->ranks[hash % REGISTERS];
        u8 rank = (u8)(65 - bits_for(hash | REGISTERS)),
           known = atomic_load_explicit(highest, memory_order_relaxed);
        while (known < rank && !atomic_compare_exchange_weak(highest, &known, rank))
            continue;
    }
}

double sketch_count(const DistinctSketch *sketch)
{
    double sum = 0;
    for (u32 i = 0; i < REGISTERS; i++)
        sum += ldexp(1, -sketch->ranks[i]);
    return 0.72 * REGISTERS * REGISTERS / sum;
}
