/* One tile of a column, read in place. Rows count from the tile's start. */
#ifndef STRATA_CUDA_COLUMNS_CUH
#define STRATA_CUDA_COLUMNS_CUH

#include "cuda/tiles.cuh"

/* A lane's 32 values in registers. Slots must be constants, or the array moves to local memory. */
template <u32 WIDTH> struct LaneWords {
    u32 words[WIDTH + 1];

    __forceinline__ explicit LaneWords(const u32 *tile)
    {
        /* Added as integers, or the compiler works out a 64-bit address for each word. */
        const u32 *lane = (const u32 *)((u64)tile + own_lane() * sizeof(u32));
#pragma unroll
        for (u32 k = 0; k <= WIDTH; k++)
            words[k] = k == WIDTH ? 0 : __ldg(lane + k * TILE_LANES);
    }

    /* The value in the top bits, above whatever came before it. */
    __forceinline__ u32 at_top(u32 slot) const
    {
        u32 first = slot * WIDTH / 32, top = slot * WIDTH % 32 + WIDTH;
        return top <= 32 ? words[first] << (32 - top) % 32
                         : __funnelshift_r(words[first], words[first + 1], top);
    }

    __forceinline__ u32 operator[](u32 slot) const
    {
        u32 first = slot * WIDTH / 32, shift = slot * WIDTH % 32;
        if (WIDTH == 8) /* the usual approximation, in one instruction */
            return __byte_perm(words[first], 0, 0x4440 + shift / 8);
        u32 bits = shift + WIDTH > 32 ? __funnelshift_r(words[first], words[first + 1], shift)
                                      : words[first] >> shift;
        return bits & (u32)low_bits(WIDTH);
    }
};

PORTABLE const u32 *device_tile(const u32 *plane, u32 width, u32 tile)
{
    const u32 *start = plane + tile * width * TILE_LANES;
#ifdef __CUDACC_RTC__
    __builtin_assume(width == 0 || __isGlobal(start));
#endif
    return start;
}

PORTABLE u64 tile_get(const u32 *tile, u32 width, u32 row)
{
    return lane_get(tile + row % TILE_LANES, width, row / TILE_LANES);
}

/* An addition with carry takes two instructions, where the compiler would spend three or more. */
PORTABLE u32 append_whether_above(u32 bits, u32 value, u32 limit)
{
#ifdef __CUDACC_RTC__
    asm("{ .reg .u32 sum; add.cc.u32 sum, %1, %2; addc.u32 %0, %0, %0; }"
        : "+r"(bits)
        : "r"(value), "r"(~limit));
    return bits;
#else
    return bits << 1 | (value > limit);
#endif
}

/* What every encoding has. */
struct Column {
    static constexpr bool reads_residuals = true;
    const ChunkReader *reader;
    u32 first_row;

    __forceinline__ Column(i64 readers, const Tile &tile)
        : reader((const ChunkReader *)readers + tile.segment), first_row(tile.index * TILE_ROWS)
    {
    }

    __forceinline__ u32 null_slots(const Tile &tile) const
    {
        return reader->nulls ? tile.mask_in(reader->nulls) : 0;
    }

    __forceinline__ bool is_null(u32 row) const
    {
        return chunk_is_null(reader, first_row + row);
    }

    __forceinline__ u32 display_scale(u32 row) const
    {
        return chunk_display_scale(reader, first_row + row);
    }

    __forceinline__ Text text(u32 row) const
    {
        return chunk_text(reader, first_row + row);
    }
};

/* A column whose chunks are all packed alike, so that its widths are known to the compiler. */
template <u32 APPROXIMATION_BITS, u32 RESIDUAL_BITS, u64 STEP, bool TILE_OFFSETS>
struct SteadyColumn : Column {
    static constexpr bool steady = true;
    static constexpr bool approximable = APPROXIMATION_BITS > 0 || RESIDUAL_BITS == 0;
    static constexpr u32 approximation_bits = APPROXIMATION_BITS;
    static constexpr u32 residual_bits = RESIDUAL_BITS;
    static constexpr u64 step = STEP;
    const u32 *approximations;
    const u32 *residuals;
    i64 reference;

    __forceinline__ SteadyColumn(i64 readers, const Tile &tile) : Column(readers, tile)
    {
        const Codes &codes = reader->codes;
        approximations = device_tile(codes.approximation, APPROXIMATION_BITS, tile.index);
        residuals = device_tile(codes.residual, RESIDUAL_BITS, tile.index);
        reference = (i64)((u64)codes.reference + (TILE_OFFSETS ? STEP * codes.tile_offsets[tile.index] : 0));
    }

    __forceinline__ i64 code_of(u32 approximation, u32 residual) const
    {
        if (APPROXIMATION_BITS + RESIDUAL_BITS < 32)
            return (i64)((u64)reference + STEP * (approximation << RESIDUAL_BITS % 32 | residual));
        return (i64)((u64)reference + STEP * ((u64)approximation << RESIDUAL_BITS | residual));
    }

    __forceinline__ i64 code(u32 row) const
    {
        return code_of((u32)tile_get(approximations, APPROXIMATION_BITS, row),
                       (u32)tile_get(residuals, RESIDUAL_BITS, row));
    }

    /* The lane's slots whose approximations lie in low .. low + span. */
    __forceinline__ u32 slots_within(u32 low, u32 span) const
    {
        constexpr u32 spare = (32 - APPROXIMATION_BITS) % 32;
        const LaneWords<APPROXIMATION_BITS> lane(approximations);
        u32 start = low << spare, length = span << spare | (u32)low_bits(spare), outside = 0;
#pragma unroll
        for (u32 slot = TILE_SLOTS; slot-- > 0;)
            outside = append_whether_above(outside, lane.at_top(slot) - start, length);
        return ~outside;
    }
};

/* All of a lane's codes, loaded at once. */
template <class Steady> struct LaneCodes {
    const Steady &column;
    LaneWords<Steady::approximation_bits> approximations;
    LaneWords<Steady::reads_residuals ? Steady::residual_bits : 0> residuals;

    __forceinline__ explicit LaneCodes(const Steady &of)
        : column(of), approximations(of.approximations), residuals(of.residuals)
    {
    }

    __forceinline__ i64 operator[](u32 slot) const
    {
        return column.code_of(approximations[slot], residuals[slot]);
    }
};

/* A column whose chunks differ in widths or encoding. */
struct MixedColumn : Column {
    static constexpr bool steady = false;
    bool is_packed;
    bool approximable;
    u32 approximation_bits;
    u32 residual_bits;
    u64 step;
    const u32 *approximations;
    const u32 *residuals;
    i64 reference;

    __forceinline__ MixedColumn(i64 readers, const Tile &tile) : Column(readers, tile)
    {
        const Codes &codes = reader->codes;
        approximation_bits = codes.approximation_bits;
        residual_bits = codes.residual_bits;
        is_packed = codes.encoding == ENCODING_PACKED;
        approximable = is_packed && (approximation_bits > 0 || residual_bits == 0);
        step = codes.step;
        approximations = plane_tile(codes.approximation, approximation_bits, tile.index);
        residuals = plane_tile(codes.residual, residual_bits, tile.index);
        reference = is_packed ? tile_reference(&codes, tile.index) : 0;
    }

    __forceinline__ i64 code(u32 row) const
    {
        if (!is_packed)
            return codes_get_unpacked(&reader->codes, first_row + row);
        u64 packed = tile_get(approximations, approximation_bits, row) << residual_bits |
                     tile_get(residuals, residual_bits, row);
        return (i64)((u64)reference + step * packed);
    }

    __forceinline__ u32 slots_within(u32 low, u32 span) const
    {
        u32 slots = 0;
#pragma unroll 4
        for (u32 slot = 0; slot < TILE_SLOTS; slot++)
            if ((u32)lane_get(approximations + own_lane(), approximation_bits, slot) - low <= span)
                slots |= 1U << slot;
        return slots;
    }
};

/* A column whose chunks are all ENCODING_PLAIN, as arrays of Word. */
template <class Word> struct PlainColumn : MixedColumn {
    static constexpr bool steady = true;
    static constexpr bool approximable = false;
    static constexpr u32 approximation_bits = 0;
    const Word *offsets;

    __forceinline__ PlainColumn(i64 readers, const Tile &tile) : MixedColumn(readers, tile)
    {
        offsets = (const Word *)device_tile(reader->codes.residual, 8 * sizeof(Word), tile.index);
        reference = reader->codes.reference;
    }

    __forceinline__ i64 code(u32 row) const
    {
        return (i64)((u64)reference + __ldg(offsets + row));
    }
};

template <class Word> struct LaneCodes<PlainColumn<Word>> {
    i64 reference;
    Word offsets[TILE_SLOTS];

    __forceinline__ explicit LaneCodes(const PlainColumn<Word> &column) : reference(column.reference)
    {
#pragma unroll
        for (u32 slot = 0; slot < TILE_SLOTS; slot++)
            offsets[slot] = __ldg(column.offsets + slot * TILE_LANES + own_lane());
    }

    __forceinline__ i64 operator[](u32 slot) const
    {
        return (i64)((u64)reference + offsets[slot]);
    }
};

/* A SteadyColumn or a MixedColumn that leaves its residuals alone, and gives the least code of each cell. */
template <class Packed> struct Approximations : Packed {
    static constexpr bool reads_residuals = false;

    __forceinline__ Approximations(i64 readers, const Tile &tile) : Packed(readers, tile)
    {
    }

    __forceinline__ i64 code(u32 row) const
    {
        if (!this->approximable)
            return Packed::code(row);
        u64 approximation = tile_get(this->approximations, this->approximation_bits, row);
        return (i64)((u64)this->reference + this->step * (approximation << this->residual_bits));
    }

    __forceinline__ i64 cell_span(u32) const
    {
        return this->approximable ? (i64)(this->step * low_bits(this->residual_bits)) : 0;
    }
};

#endif
