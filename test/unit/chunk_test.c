/*
 * Damaged chunks are refused or safe to read. Given a folder, also saves the sound ones there, to start the
 * fuzzer from.
 */
#include <stdlib.h>
#include <string.h>

#include "common/format/chunk_layout.h"
#include "test/unit/check.h"
#include "test/unit/columns.h"

#define DAMAGED_PRIMER_BYTES 150 /* its tables come first */
#define TRIALS 120

static const char *corpus;
static u32 refused;
static u32 accepted;

static void damage_once(const Chunk *chunk)
{
    u64 size = random_below(10) ? chunk_size(chunk) : random_below(chunk_size(chunk) - 1) + 1;
    u8 *copy = malloc(size);
    CHECK(copy);
    memcpy(copy, chunk, size);
    /* The header and the short sections after it decide where everything else is read. */
    u64 reach = CHUNK_HEADER_BYTES << random_below(3) * 3;
    u8 flipped = random_below(2) ? 1 << random_below(8) : random_below(255) + 1;
    copy[random_below(reach < size ? reach : size)] ^= flipped;
    CHECK(chunk_verify(copy, size));

    reseal(copy, size);
    (*(check_safe_to_read(copy, size) ? &accepted : &refused))++;
    free(copy);
}

static void damage(const ColumnValues *values, Encoding encoding)
{
    Chunk *chunk = chunk_encode(values, &(EncodeOptions){.forced = true, .encoding = encoding});
    CHECK(chunk && check_safe_to_read(chunk, chunk_size(chunk)));
    if (corpus)
        save_seed(corpus, chunk, chunk_size(chunk));
    for (u32 trial = 0; trial < TRIALS; trial++) {
        check_case("kind %u, %s, %u rows, trial %u", values->kind, encoding_name(encoding), values->rows,
                   trial);
        damage_once(chunk);
    }
    free(chunk);
}

static void damage_primer(void)
{
    ColumnValues strings = column_of_strings(12000, 1 << 30, 200, NULL_FEW);
    Chunk *chunk = chunk_encode(&strings, NULL);
    CHECK(chunk && chunk->entries.primer_bytes);
    ChunkLayout layout = chunk_layout(chunk);
    u8 *primer = section_at(chunk, &layout, SECTION_PRIMER);
    for (u32 at = 0; at < DAMAGED_PRIMER_BYTES; at += 3) {
        check_case("byte %u of a primer", at);
        primer[at] ^= 0x55;
        reseal(chunk, chunk_size(chunk));
        check_safe_to_read(chunk, chunk_size(chunk));
        primer[at] ^= 0x55;
    }
    free(chunk);
}

int main(int argument_count, char **arguments)
{
    corpus = argument_count > 1 ? arguments[1] : NULL;
    for (Encoding encoding = 0; encoding < ENCODING_COUNT; encoding++) {
        for (Shape shape = 0; shape < SHAPE_COUNT; shape++) {
            NullShare nulls = random_below(2) ? NULL_NONE : random_below(NULL_SHARE_COUNT);
            ColumnValues values = column_of_codes(1 + random_below(2200), shape, random_below(65), nulls);
            if (random_below(4) == 0)
                column_add_display_scales(&values, 4);
            damage(&values, encoding);
        }
        ColumnValues strings = column_of_strings(1500, 5 << encoding, 40, encoding % NULL_SHARE_COUNT);
        damage(&strings, encoding);
    }
    ColumnValues strings = column_of_strings(6000, 1 << 30, 12, NULL_FEW);
    damage(&strings, ENCODING_PACKED);
    damage_primer();
    CHECK(refused > TRIALS && accepted > TRIALS);
    return 0;
}
