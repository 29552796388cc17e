/* The base of every header that compiles for both the host and the device. NVRTC has no system headers. */
#ifndef STRATA_COMMON_PLANE_PORTABLE_H
#define STRATA_COMMON_PLANE_PORTABLE_H

#ifndef __cplusplus
#include <stdbool.h>
#include <stddef.h>
#endif

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef unsigned __int128 u128;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef __int128 i128;

#define I64_MAX 0x7fffffffffffffffLL
#define I64_MIN (-I64_MAX - 1)
#define I128_MAX ((i128)(~(u128)0 >> 1))
#define I128_MIN (-I128_MAX - 1)

#ifdef __CUDACC_RTC__
#define PORTABLE static __forceinline__
#define PORTABLE_LARGE static __noinline__
#else
#define PORTABLE static inline __attribute__((always_inline, unused))
#define PORTABLE_LARGE static inline __attribute__((unused))
#endif

/* A random or content-derived name. All zero means none. */
typedef struct Id128 {
    u64 low;
    u64 high;
} Id128;

PORTABLE bool id_equal(Id128 a, Id128 b)
{
    return a.low == b.low && a.high == b.high;
}

PORTABLE bool id_is_none(Id128 id)
{
    return (id.low | id.high) == 0;
}

/* The number of bits that hold every value from 0 to `largest`. */
PORTABLE u32 bits_for(u64 largest)
{
#ifdef __CUDACC_RTC__
    return 64 - __clzll(largest);
#else
    return largest ? 64 - __builtin_clzll(largest) : 0;
#endif
}

PORTABLE u32 bits_set(u32 word)
{
#ifdef __CUDACC_RTC__
    return __popc(word);
#else
    return __builtin_popcount(word);
#endif
}

#endif
