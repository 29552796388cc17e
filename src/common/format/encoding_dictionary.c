/* A table of the distinct offsets, in order of first use, and a plane of positions in it. */
#include <stdlib.h>
#include <xxhash.h>

#include "common/format/encoding.h"

typedef struct CodeSet {
    struct CodeSlot {
        i64 code;
        u32 number; /* from 1; 0 if the slot is free */
    } * slots;
    u32 slot_bits;
    u32 count;
} CodeSet;

static bool set_create(CodeSet *set, u32 capacity)
{
    *set = (CodeSet){.slot_bits = bits_for(capacity) + 1};
    set->slots = calloc(1ULL << set->slot_bits, sizeof(*set->slots));
    return set->slots != NULL;
}

static u32 set_add(CodeSet *set, i64 code)
{
    u64 slot = XXH3_64bits(&code, sizeof(code)) & low_bits(set->slot_bits);
    while (set->slots[slot].number && set->slots[slot].code != code)
        slot = (slot + 1) & low_bits(set->slot_bits);
    if (!set->slots[slot].number)
        set->slots[slot] = (struct CodeSlot){code, ++set->count};
    return set->slots[slot].number - 1;
}

static bool dictionary_plan(const CodeProfile *profile, u64 budget, CodesForm *form)
{
    u32 capacity = 1;
    for (u32 width = 1; capacity < profile->rows; width++, capacity *= 2)
        if (plane_bytes(profile->rows, width) + 2ULL * capacity * form->value_bytes > budget)
            break;

    CodeSet set;
    if (!set_create(&set, capacity))
        return false;
    for (u32 row = 0; row < profile->rows && set.count <= capacity; row++)
        set_add(&set, profile->codes[row]);
    free(set.slots);
    /* Filled up to a power of two, so that no position can lie outside it. */
    form->residual_bits = set.count ? bits_for(set.count - 1) : 0;
    form->value_count = 1U << form->residual_bits;
    return set.count <= capacity;
}

static bool dictionary_write(const CodeProfile *profile, CodesWriter *writer)
{
    CodeSet set;
    if (!set_create(&set, writer->form->value_count))
        return false;
    for (u32 tile = 0; tile < profile->tiles; tile++) {
        u64 numbers[TILE_ROWS];
        code_profile_tile(profile, tile, numbers);
        for (u32 row = 0; row < TILE_ROWS; row++) {
            u32 position = set_add(&set, (i64)numbers[row]);
            if (position == writer->value_count)
                writer_add_value(writer, numbers[row]);
            numbers[row] = position;
        }
        writer_end_tile(writer, tile, numbers);
    }
    free(set.slots);
    return true;
}

static void dictionary_decode_tile(const Codes *codes, u32 tile, u64 *out)
{
    const void *values = codes->values;
    u32 bytes = codes->value_bytes;
    decode_residuals(codes, tile, out);
    for (u32 row = 0; row < TILE_ROWS; row++)
        out[row] = array_get(values, bytes, (u32)out[row]);
    decode_scale(out, codes->step, codes->reference);
}

const EncodingMethod dictionary_method = {.name = "dictionary",
                                          .values = VALUES_INDEXED,
                                          .least_ratio = 2,
                                          .least_saved_bits = 12,
                                          .plan = dictionary_plan,
                                          .write = dictionary_write,
                                          .decode_tile = dictionary_decode_tile};
