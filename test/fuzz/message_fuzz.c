/* libFuzzer's way into the decoders of frames, programs, rows and chunks' places. */
#include <string.h>

#include "engine/cache/chunk_file.h"
#include "test/unit/check.h"
#include "test/unit/messages.h"

static void check_place(const u8 *data, size_t size)
{
    ChunkPlace place;
    if (size < sizeof place)
        return;
    memcpy(&place, data, sizeof place);
    CHECK(!chunk_place_is_valid(&place) ||
          (strlen(place.path) < sizeof place.path && place.offset + place.size > place.offset));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
    check_safe_to_run(data, size);
    check_safe_to_receive(data, size);
    check_place(data, size);
    return 0;
}
