/* Picks the build of XXH3 that suits the processor. Both give the same sums. */
#include "common/plane/checksum.h"

#include <xxhash.h>

u64 checksum_bytes(const void *bytes, u64 size, u64 seed)
{
#ifdef CHECKSUM_HAS_AVX2
    if (__builtin_cpu_supports("avx2"))
        return checksum_bytes_avx2(bytes, size, seed);
#endif
    return XXH3_64bits_withSeed(bytes, size, seed);
}
