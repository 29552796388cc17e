/* xxHash picks its instructions when its header is compiled, so this build needs a file of its own. */
#include "common/plane/checksum.h"

#ifdef CHECKSUM_HAS_AVX2
#pragma GCC target("avx2")
#define XXH_INLINE_ALL
#include <xxhash.h>

u64 checksum_bytes_avx2(const void *bytes, u64 size, u64 seed)
{
    return XXH3_64bits_withSeed(bytes, size, seed);
}
#endif
