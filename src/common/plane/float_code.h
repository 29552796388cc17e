/*
 * Floats as order-preserving integer codes. The mapping keeps every bit: -0 is the code below +0, and
 * all NaNs, of either sign, lie above +Infinity as they sort in PostgreSQL.
 */
#ifndef STRATA_COMMON_PLANE_FLOAT_CODE_H
#define STRATA_COMMON_PLANE_FLOAT_CODE_H

#include "common/plane/portable.h"

/* Subtracting the count of negative NaNs wraps them from the bottom of the order to its top. */
#define FLOAT8_NEGATIVE_NANS 0xfffffffffffffULL
#define FLOAT4_NEGATIVE_NANS 0x7fffffU

PORTABLE i64 float8_bits_to_code(u64 bits)
{
    return (i64)((bits ^ (u64)((i64)bits >> 63) >> 1) - FLOAT8_NEGATIVE_NANS);
}

PORTABLE u64 float8_code_to_bits(i64 code)
{
    u64 ordered = (u64)code + FLOAT8_NEGATIVE_NANS;
    return ordered ^ (u64)((i64)ordered >> 63) >> 1;
}

PORTABLE i64 float4_bits_to_code(u32 bits)
{
    return (i32)((bits ^ (u32)((i32)bits >> 31) >> 1) - FLOAT4_NEGATIVE_NANS);
}

PORTABLE u32 float4_code_to_bits(i64 code)
{
    u32 ordered = (u32)code + FLOAT4_NEGATIVE_NANS;
    return ordered ^ (u32)((i32)ordered >> 31) >> 1;
}

#endif
