/* XXH3 over pages and chunks. Distributions build libxxhash for SSE2, which is half as fast as AVX2. */
#ifndef STRATA_COMMON_PLANE_CHECKSUM_H
#define STRATA_COMMON_PLANE_CHECKSUM_H

#include "common/plane/portable.h"

u64 checksum_bytes(const void *bytes, u64 size, u64 seed);

#if defined(__x86_64__) && !defined(__clang__)
#define CHECKSUM_HAS_AVX2
u64 checksum_bytes_avx2(const void *bytes, u64 size, u64 seed);
#endif

#endif
