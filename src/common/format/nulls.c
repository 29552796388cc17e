/* Writes, checks and opens the record of a chunk's NULLs. */
#include "common/format/nulls.h"

#include <string.h>

/* An empty list still has a place. */
static u32 *null_words(const Chunk *chunk)
{
    return (u32 *)((char *)chunk + chunk_layout(chunk).start[SECTION_NULLS]);
}

NullForm nulls_choose_form(const ChunkSummary *summary)
{
    u64 most = tiles_for(summary->rows) * MAX_LISTED_NULLS / tiles_for(SEGMENT_MAX_ROWS);
    if (summary->nulls == 0)
        return NULLS_MASKED;
    if (summary->rows - summary->nulls <= most)
        return NULLS_UNLISTED;
    return summary->nulls <= most ? NULLS_LISTED : NULLS_MASKED;
}

u32 nulls_listed(const Chunk *header)
{
    return header->null_form == NULLS_LISTED ? header->summary.nulls
                                             : header->summary.rows - header->summary.nulls;
}

void nulls_write(const bool *nulls, Chunk *chunk)
{
    u32 *words = null_words(chunk);
    u32 rows = chunk->summary.rows;
    if (chunk->null_form == NULLS_MASKED) {
        for (u32 row = 0; row < rows; row++)
            words[mask_word(row)] |= nulls[row] * mask_bit(row);
        return;
    }
    bool listed = chunk->null_form == NULLS_LISTED;
    for (const bool *found = nulls; (found = memchr(found, listed, nulls + rows - found)); found++)
        *words++ = (u32)(found - nulls);
}

const char *nulls_verify(const Chunk *chunk)
{
    const ChunkSummary *summary = &chunk->summary;
    const u32 *words = null_words(chunk);
    if (chunk->null_form != NULLS_MASKED) {
        for (u32 i = 0; i < nulls_listed(chunk); i++)
            if (words[i] >= summary->rows || (i > 0 && words[i] <= words[i - 1]))
                return "the list of NULLs is out of order";
        return NULL;
    }
    u32 count = 0;
    for (u32 tile = 0; tile < tiles_for(summary->rows); tile++)
        for (u32 lane = 0; lane < TILE_LANES; lane++, words++) {
            if (*words & ~mask_of_first(rows_in_tile(summary->rows, tile), lane))
                return "a NULL past the last row";
            count += __builtin_popcount(*words);
        }
    return count == summary->nulls ? NULL : "wrong number of NULLs";
}

void nulls_open(const Chunk *stored, Chunk *opened)
{
    const u32 *words = null_words(stored);
    u32 *mask = null_words(opened);
    u32 rows = stored->summary.rows;
    if (stored->null_form == NULLS_MASKED) {
        memcpy(mask, words, mask_bytes(rows));
        return;
    }
    for (u32 word = 0; stored->null_form == NULLS_UNLISTED && word < mask_bytes(rows) / sizeof(u32); word++)
        mask[word] = mask_of_first(rows_in_tile(rows, word / TILE_LANES), word % TILE_LANES);
    for (u32 i = 0; i < nulls_listed(stored); i++)
        mask[mask_word(words[i])] ^= mask_bit(words[i]);
}
