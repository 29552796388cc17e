#include "engine/backend/gpu/embedded_headers.h"

/* X(symbol, the folder that includes count from, name) */
#define HEADERS(X)                                                                                           \
    X(portable, "src/", "common/plane/portable.h")                                                           \
    X(plane, "src/", "common/plane/plane.h")                                                                 \
    X(float_code, "src/", "common/plane/float_code.h")                                                       \
    X(codes, "src/", "common/plane/codes.h")                                                                 \
    X(chunk_reader, "src/", "common/plane/chunk_reader.h")                                                   \
    X(tile_profile, "src/", "common/plane/tile_profile.h")                                                   \
    X(calendar, "src/", "common/rules/calendar.h")                                                           \
    X(decimal, "src/", "common/rules/decimal.h")                                                             \
    X(text, "src/", "common/rules/text.h")                                                                   \
    X(text_builders, "src/", "common/rules/text_builders.h")                                                 \
    X(coded_text, "src/", "common/rules/coded_text.h")                                                       \
    X(long_decimal, "src/", "common/rules/long_decimal.h")                                                   \
    X(regex, "src/", "common/rules/regex.h")                                                                 \
    X(datums, "src/", "common/rules/datums.h")                                                               \
    X(math_functions, "src/", "common/rules/math_functions.h")                                               \
    X(operations, "src/", "common/rules/operations.h")                                                       \
    X(runtime, "src/", "common/rules/runtime.h")                                                             \
    X(launch, "", "cuda/launch.h")                                                                           \
    X(plane_job, "", "cuda/plane_job.h")                                                                     \
    X(primitive, "", "cuda/primitive.h")                                                                     \
    X(prefix_sum, "", "cuda/prefix_sum.cuh")                                                                 \
    X(sort, "", "cuda/sort.cuh")                                                                             \
    X(ties, "", "cuda/ties.cuh")                                                                             \
    X(gather, "", "cuda/gather.cuh")                                                                         \
    X(planes, "", "cuda/planes.cuh")                                                                         \
    X(worker, "", "cuda/worker.cuh")                                                                         \
    X(tiles, "", "cuda/tiles.cuh")                                                                           \
    X(columns, "", "cuda/columns.cuh")                                                                       \
    X(narrow_sums, "", "cuda/narrow_sums.cuh")                                                               \
    X(filters, "", "cuda/filters.cuh")                                                                       \
    X(groups, "", "cuda/groups.cuh")                                                                         \
    X(instructions, "", "cuda/generic.h")                                                                    \
    X(generic, "", "cuda/generic.cuh")

#define EMBED(symbol, folder, name)                                                                          \
    __asm__(".pushsection .rodata\nembedded_" #symbol ":\n.incbin \"" folder name                            \
            "\"\n.byte 0\n.popsection");                                                                     \
    extern const char embedded_##symbol[] __attribute__((visibility("hidden")));
#define NAME(symbol, folder, name) name,
#define TEXT(symbol, folder, name) embedded_##symbol,

HEADERS(EMBED)

const char *const embedded_header_names[] = {HEADERS(NAME)};
const char *const embedded_header_texts[] = {HEADERS(TEXT)};
const int embedded_header_count = sizeof embedded_header_names / sizeof *embedded_header_names;
