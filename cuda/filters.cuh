/* Scan filters: each narrows a lane's mask of slots. The whole warp calls them. */
#ifndef STRATA_CUDA_FILTERS_CUH
#define STRATA_CUDA_FILTERS_CUH

#include "cuda/columns.cuh"

/* Past this many slots in some lane, testing all 32 costs less than visiting those that are set. */
#define FEW_SLOTS 5

PORTABLE bool many_slots(u32 mask)
{
    return __any_sync(WHOLE_WARP, __popc(mask) > FEW_SLOTS);
}

/* Of `slots`, those whose row fails the test. */
template <class Test> PORTABLE u32 failing_slots(u32 slots, Test passes)
{
    u32 failing = 0;
    while (slots) {
        u32 slot = 31 - __clz(slots);
        slots ^= 1U << slot;
        failing |= passes(slot * TILE_LANES + own_lane()) ? 0 : 1U << slot;
    }
    return failing;
}

/* Approximate, then refine. A kernel approximates all its ranges before it reads any residual. */
template <class Packed> struct RangeFilter {
    const Packed &column;
    i64 low;
    i64 high;
    bool empty = false;
    bool whole = false;
    ApproximateRange near = {};

    __forceinline__ RangeFilter(const Packed &of, i64 least, i64 greatest)
        : column(of), low(least), high(greatest)
    {
        if (!column.approximable)
            return;
        PackedRange range = packed_range(low, high, column.reference, column.step,
                                         column.approximation_bits + column.residual_bits);
        empty = range.empty;
        whole = range.whole;
        near = approximate_range(range, column.residual_bits);
    }

    __forceinline__ u32 approximate(u32 mask) const
    {
        return whole || !column.approximable ? mask : mask & column.slots_within(near.low, near.span);
    }

    __forceinline__ bool is_undecided(u32 row) const
    {
        if (!column.approximable)
            return true;
        u32 offset = (u32)tile_get(column.approximations, column.approximation_bits, row) - near.low;
        return (offset == 0 && near.low_undecided) || (offset == near.span && near.high_undecided);
    }

    __forceinline__ u32 refine(u32 mask, u32 &refined) const
    {
        u32 edges = near.low_undecided + near.high_undecided, doubtful = mask;
        if (column.approximable && (edges == 0 || !Packed::reads_residuals))
            return mask;
        if (column.approximable && edges <= near.span && many_slots(mask))
            doubtful &= ~column.slots_within(near.low + near.low_undecided, near.span - edges);
        return mask ^ failing_slots(doubtful, [&](u32 row) {
                   if (!is_undecided(row))
                       return true;
                   refined += column.approximable;
                   return (u64)column.code(row) - (u64)low <= (u64)high - (u64)low;
               });
    }
};

/* Plain values are whole, so the first step decides every row. */
template <class Word> struct RangeFilter<PlainColumn<Word>> {
    const PlainColumn<Word> &column;
    PackedRange range;
    bool empty;

    __forceinline__ RangeFilter(const PlainColumn<Word> &of, i64 least, i64 greatest)
        : column(of), range(packed_range(least, greatest, of.reference, 1, 8 * sizeof(Word))),
          empty(range.empty)
    {
    }

    __forceinline__ u32 approximate(u32 mask) const
    {
        if (range.whole)
            return mask;
        const LaneCodes<PlainColumn<Word>> lane(column);
        u32 slots = 0;
#pragma unroll
        for (u32 slot = 0; slot < TILE_SLOTS; slot++)
            if ((Word)(lane.offsets[slot] - (Word)range.low) <= (Word)(range.high - range.low))
                slots |= 1U << slot;
        return mask & slots;
    }

    __forceinline__ u32 refine(u32 mask, u32 &refined) const
    {
        return mask;
    }
};

/* Index is u32 only if no code is 2^31 or more from `low`, and `size` is below that too. */
template <class Index> struct KeyBitmap {
    const u32 *words;
    i64 low;
    Index size;

    __forceinline__ KeyBitmap(i64 address, i64 first, u64 bits)
        : words((const u32 *)address), low(first), size((Index)bits)
    {
    }

    __forceinline__ Index index_of(i64 code) const
    {
        return (Index)code - (Index)low;
    }

    /* Only the lowest bit tells, and only if it is asked. */
    __forceinline__ u32 look_up(Index index, bool is_asked) const
    {
        u32 word = is_asked && index < size ? __ldg(words + (u32)index / 32) : 0;
        return __funnelshift_r(word, word, (u32)index);
    }

    /* The bits of 32 codes, from `code` on. Those outside the bitmap are 0. */
    __forceinline__ u32 bits_from(i64 code) const
    {
        u64 index = (u64)code - (u64)low, first = (u64)((i64)index >> 5), count = ((u64)size + 31) / 32;
        return __funnelshift_r(first < count ? __ldg(words + first) : 0,
                               first + 1 < count ? __ldg(words + (first + 1)) : 0, (u32)index);
    }
};

/*
 * A block's copy in shared memory, which serves scattered lookups several times faster than any cache. Unless
 * the bitmap fits, it is folded: a bit then stands for many keys, and only a set one is checked.
 */
template <u32 WORDS, bool FITS> struct FoldedBitmap : KeyBitmap<u32> {
    typedef u32 Memory[WORDS];
    Memory &folded;

    __forceinline__ FoldedBitmap(Memory &memory, i64 address, i64 first, u64 bits)
        : KeyBitmap<u32>(address, first, bits), folded(memory)
    {
        for (u32 word = threadIdx.x; word < WORDS; word += blockDim.x) {
            u32 any = 0;
#pragma unroll 8
            for (u32 from = word; from < (size + 31) / 32; from += WORDS)
                any |= __ldg(words + from);
            folded[word] = any;
        }
        __syncthreads();
    }

    __forceinline__ u32 look_up(u32 index, bool) const
    {
        u32 word = folded[index / 32 % WORDS], may_have = __funnelshift_r(word, word, index);
        return !FITS ? KeyBitmap<u32>::look_up(index, may_have & 1) : index < size ? may_have : 0;
    }
};

/* Keeps the rows whose code is in the bitmap. Unrolled, a lane has many lookups in flight. */
template <class Packed, class Bitmap>
PORTABLE u32 filter_by_bitmap(const Packed &column, u32 mask, const Bitmap &bitmap)
{
    if constexpr (Packed::steady) {
        if (many_slots(mask)) {
            const LaneCodes<Packed> codes(column);
            u32 present = 0;
#pragma unroll
            for (u32 slot = 0; slot < TILE_SLOTS; slot++)
                present = __funnelshift_r(present,
                                          bitmap.look_up(bitmap.index_of(codes[slot]), mask & 1U << slot), 1);
            return present & mask;
        }
    }
    return mask ^ failing_slots(mask, [&](u32 row) {
               return bitmap.look_up(bitmap.index_of(column.code(row)), true) & 1;
           });
}

/*
 * As filter_by_bitmap, for a steady column whose codes lie close together within a tile, with a step of 1.
 * The warp holds that stretch of the bitmap in its registers, and reads no plane if it is empty.
 */
template <class Steady, class Bitmap>
PORTABLE u32 filter_by_stretch(const Steady &column, u32 mask, const Bitmap &bitmap)
{
    constexpr u32 lane_bits = 32 * TILE_LANES,
                  count = ((1U << (Steady::approximation_bits + Steady::residual_bits)) + lane_bits - 1) /
                          lane_bits;
    u32 stretch[count], any = 0, present = 0;
#pragma unroll
    for (u32 k = 0; k < count; k++)
        any |= stretch[k] = bitmap.bits_from((i64)((u64)column.reference + k * lane_bits + 32 * own_lane()));
    if (!__any_sync(WHOLE_WARP, any))
        return 0;
    const LaneCodes<Steady> codes(column);
#pragma unroll
    for (u32 slot = 0; slot < TILE_SLOTS; slot++) {
        u32 offset = codes.approximations[slot] << Steady::residual_bits | codes.residuals[slot], word = 0;
#pragma unroll
        for (u32 k = 0; k < count; k++) {
            u32 part = __shfl_sync(WHOLE_WARP, stretch[k], offset / 32 % TILE_LANES);
            word = offset >= k * lane_bits ? part : word;
        }
        present = __funnelshift_r(present, __funnelshift_r(word, word, offset), 1);
    }
    return present & mask;
}

/* The approximate step of a join: it tests the least code that each row's approximation allows. */
template <class Packed>
PORTABLE u32 filter_by_summary(const Packed &column, u32 mask, const KeyBitmap<u64> &summary, u32 shift)
{
    auto may_match = [&](u64 approximation) {
        u64 least = (u64)column.reference + column.step * (approximation << column.residual_bits);
        return summary.look_up(summary.index_of((i64)least) >> shift, true) & 1;
    };
    if (!column.approximable)
        return mask;
    if constexpr (Packed::steady) {
        if (many_slots(mask)) {
            const LaneWords<Packed::approximation_bits> approximations(column.approximations);
            u32 possible = 0;
#pragma unroll
            for (u32 slot = 0; slot < TILE_SLOTS; slot++)
                possible |= (u32)may_match(approximations[slot]) << slot;
            return mask & possible;
        }
    }
    return mask ^ failing_slots(mask, [&](u32 row) {
               return may_match(tile_get(column.approximations, column.approximation_bits, row));
           });
}

#endif
