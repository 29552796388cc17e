/* Both loops take eight rows at a time and have no branch, so scattered gaps cost no more than none. */
#include "engine/backend/cpu/selection.h"

#include "common/plane/vector.h"

typedef u16 EightRows __attribute__((vector_size(16), aligned(2), may_alias));
typedef u32 EightValues __attribute__((vector_size(32), aligned(4), may_alias));

static EightRows set_bits_of[256];

__attribute__((constructor)) static void tabulate_set_bits(void)
{
    for (u32 byte = 0; byte < 256; byte++)
        for (u32 bits = byte, found = 0; bits; bits &= bits - 1)
            set_bits_of[byte][found++] = __builtin_ctz(bits);
}

TILE_LOOP void list_set_bits(const u8 *restrict bits, u16 *rows, u32 count)
{
    const u16 *end = rows + count;
    for (EightRows first = {0}; rows < end;)
#pragma GCC unroll 8
        for (u32 i = 0; i < 8; i++, bits++, first += 8) {
            *(EightRows *)rows = set_bits_of[*bits] + first;
            rows += __builtin_popcount(*bits);
        }
}

void selection_list(TileSelection *selection, u16 *rows)
{
    list_set_bits(selection->bits, rows, selection->count);
    selection->rows = rows;
}

TILE_LOOP void compact(const u8 *restrict bits, u32 *values)
{
    u32 *to = values;
#pragma GCC unroll 4
    for (u32 i = 0; i < TILE_ROWS / 8; i++) {
        EightValues eight = ((EightValues *)values)[i];
        EightValues places = __builtin_convertvector(set_bits_of[bits[i]], EightValues);
#ifdef __clang__ /* it has no shuffle by places that vary */
        for (u32 k = 0; k < 8; k++)
            to[k] = eight[places[k]];
#else
        *(EightValues *)to = __builtin_shuffle(eight, places);
#endif
        to += __builtin_popcount(bits[i]);
    }
}

void selection_compact(const TileSelection *selection, u32 *values)
{
    compact(selection->bits, values);
}
