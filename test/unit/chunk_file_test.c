/* A chunk is read back from wherever it lies among a file's pages, and no other place gives anything. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "engine/cache/chunk_file.h"
#include "test/unit/check.h"
#include "test/unit/columns.h"

#define TRIALS 60
#define PATH "table"

static ChunkPlace write_among_pages(const Chunk *chunk, u64 offset)
{
    FILE *file = fopen(PATH, "wb");
    CHECK(file);
    for (u64 at = 0, done = 0; done < chunk_size(chunk); at++) {
        bool is_body = at >= offset && at % FILE_PAGE_BYTES >= FILE_PAGE_HEAD_BYTES;
        CHECK(fputc(is_body ? ((const u8 *)chunk)[done++] : 0xa5, file) != EOF);
    }
    CHECK(fclose(file) == 0);
    return (ChunkPlace){chunk_size(chunk), chunk_stated_checksum(chunk), offset, PATH};
}

static bool gives_chunk(ChunkPlace place, const Chunk *chunk)
{
    CHECK(chunk_place_is_valid(&place));
    void *out = malloc(place.size);
    bool found = chunk_file_read(&place, out);
    CHECK(!found || memcmp(out, chunk, place.size) == 0);
    free(out);
    return found;
}

static void test_reading(u32 rows, u64 offset)
{
    check_case("%u rows at %llu", rows, offset);
    ColumnValues values = column_of_codes(rows, SHAPE_RANDOM, 60, NULL_NONE);
    Chunk *chunk = chunk_encode(&values, &(EncodeOptions){0});
    ChunkPlace place = write_among_pages(chunk, offset);
    CHECK(gives_chunk(place, chunk));
    CHECK(!gives_chunk((ChunkPlace){place.size + 1, place.checksum, offset, PATH}, chunk));
    CHECK(!gives_chunk((ChunkPlace){place.size, place.checksum + 1, offset, PATH}, chunk));
    CHECK(!gives_chunk((ChunkPlace){place.size, place.checksum, offset, "absent"}, chunk));
    CHECK(!gives_chunk((ChunkPlace){place.size, place.checksum, offset, "."}, chunk));
    free(chunk);
}

static void test_impossible_places(void)
{
    ChunkPlace endless = {CHUNK_HEADER_BYTES, 0, FILE_PAGE_HEAD_BYTES};
    memset(endless.path, 'a', sizeof endless.path);
    const ChunkPlace places[] = {
        endless,
        {CHUNK_HEADER_BYTES - 1, 0, FILE_PAGE_HEAD_BYTES, PATH},
        {~0ULL, 0, FILE_PAGE_HEAD_BYTES, PATH},
        {CHUNK_HEADER_BYTES, 0, FILE_PAGE_HEAD_BYTES - 1, PATH},
        {CHUNK_HEADER_BYTES, 0, ~0ULL, PATH},
        {CHUNK_HEADER_BYTES, 0, FILE_PAGE_HEAD_BYTES, "/" PATH},
        {CHUNK_HEADER_BYTES, 0, FILE_PAGE_HEAD_BYTES, "base/../../" PATH},
    };
    for (size_t i = 0; i < LENGTH_OF(places); i++) {
        check_case("place %zu", i);
        CHECK(!chunk_place_is_valid(&places[i]));
    }
}

int main(void)
{
    test_reading(SEGMENT_MAX_ROWS, FILE_PAGE_HEAD_BYTES);
    test_reading(SEGMENT_MAX_ROWS, FILE_PAGE_BYTES - 1);
    for (int trial = 0; trial < TRIALS; trial++)
        test_reading(1 + random_below(SEGMENT_MAX_ROWS),
                     (u64)random_below(3) * FILE_PAGE_BYTES + FILE_PAGE_HEAD_BYTES +
                         random_below(FILE_PAGE_BYTES - FILE_PAGE_HEAD_BYTES));
    test_impossible_places();
    return 0;
}
