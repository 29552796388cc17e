#include "engine/backend/cpu/scan.h"

#include "common/plane/vector.h"
#include "engine/backend/cpu/decode.h"

typedef u32 Words __attribute__((vector_size(32), aligned(4), may_alias));
typedef i32 SignedWords __attribute__((vector_size(32)));
#define VECTORS_PER_SLOT (TILE_LANES * sizeof(u32) / sizeof(Words))

#define FEW_ROWS 48
#define FEWEST_ROWS_BY_RUNS 16
#define FEWEST_ROWS_BY_TILE 400 /* from which a bitmap is asked about every row, with vector instructions */
#define MOST_KEYS_TO_SKIP_BY (1 << 17) /* a longer search of a bitmap costs as much as some tiles */
#define SIGN_BIT 0x80000000U

/* A tile's rows as a plane of width 1. */
typedef struct TileMask {
    _Alignas(64) u32 lanes[TILE_LANES];
} TileMask;

TILE_LOOP u32 mask_count(const TileMask *mask)
{
    u32 count = 0;
    for (u32 lane = 0; lane < TILE_LANES; lane += 2)
        count += __builtin_popcountll(mask->lanes[lane] | (u64)mask->lanes[lane + 1] << 32);
    return count;
}

static void mask_keep(TileMask *mask, const u32 *lanes, bool wanted)
{
    for (u32 lane = 0; lane < TILE_LANES; lane++)
        mask->lanes[lane] &= wanted ? lanes[lane] : ~lanes[lane];
}

/* Turns a mask into 32 words with the rows in order, or back. */
TILE_LOOP void transpose(u32 *words)
{
    u32 keep = 0xffff;
#pragma GCC unroll 5
    for (u32 half = 16; half; half /= 2, keep ^= keep << half)
        for (u32 block = 0; block < TILE_LANES; block += 2 * half)
            for (u32 i = block; i < block + half; i++) {
                u32 differs = (words[i] >> half ^ words[i + half]) & keep;
                words[i] ^= differs << half;
                words[i + half] ^= differs;
            }
}

static inline bool is_in_bitmap(const ScanFilter *filter, const u32 *bitmap, i64 code)
{
    u64 bit = (u64)code - (u64)filter->low;
    bool inside = bit < filter->size;
    bit = inside ? bit : 0;
    return inside & bitmap[bit / 32] >> bit % 32;
}

/* Tests each run once. The rows where the verdict changes are marked, and a prefix XOR fills in between. */
static void test_runs(const Codes codes, u32 tile, const ScanFilter filter, TileMask *mask)
{
    const u32 *bitmap = filter.kind == SCAN_BITMAP ? (const u32 *)filter.bitmap->address : NULL;
    TileMask passing = {0};
    u32 last = 0;
    for (u32 run = codes.list_starts[tile], end = codes.list_starts[tile + 1]; run < end; run++) {
        i64 code = (i64)((u64)codes.reference + codes.step * array_get(codes.values, codes.value_bytes, run));
        u32 passes =
            bitmap ? is_in_bitmap(&filter, bitmap, code) : (code >= filter.low) & (code <= filter.high);
        u32 row = codes.list_rows[run];
        passing.lanes[row / 32] ^= (passes ^ last) << row % 32;
        last = passes;
    }
    for (u32 slot = 0, carried = 0; slot < TILE_SLOTS; slot++) {
        u32 word = passing.lanes[slot];
        for (u32 shift = 1; shift < 32; shift *= 2)
            word ^= word << shift;
        passing.lanes[slot] = word ^ carried;
        carried = -(passing.lanes[slot] >> 31);
    }
    transpose(passing.lanes);
    mask_keep(mask, passing.lanes, true);
}

/* Marks the values outside low .. low + span. Each is shifted to the top of a word, which saves
 * masking it. */
TILE_LOOP void mark_outside(const u32 *tile, u32 width, u32 low, u32 span, TileMask *outside)
{
    u32 spare = 32 - width, start = (low << spare) + SIGN_BIT;
    i32 end = (i32)((span << spare | (u32)low_bits(spare)) + SIGN_BIT);
    SignedWords marks[VECTORS_PER_SLOT] = {0};
    for (u32 bit = TILE_SLOTS * width; bit > 0;) {
        bit -= width;
        const Words *from = (const Words *)(tile + (bit & ~31U));
        u32 top = bit % 32 + width;
#pragma GCC unroll 4
        for (u32 i = 0; i < VECTORS_PER_SLOT; i++) {
            Words value = top <= 32 ? (Words){0} | from[i] << (32 - top)
                                    : from[i] >> (top - 32) | from[i + VECTORS_PER_SLOT] << (64 - top);
            marks[i] = (SignedWords)((Words)marks[i] << 1) - ((SignedWords)(value - start) > end);
        }
    }
    memcpy(outside->lanes, marks, sizeof marks);
}

/* Tests whole codes, for the rows of `doubtful`. */
static void refine(CpuWorker *worker, const ScanFilter *filter, const TileMask *doubtful, TileMask *mask)
{
    u16 rows[TILE_ROWS];
    u32 count = 0;
    for (u32 lane = 0; lane < TILE_LANES; lane += 2)
        for (u64 bits = doubtful->lanes[lane] | (u64)doubtful->lanes[lane + 1] << 32; bits;
             bits &= bits - 1) {
            u32 bit = __builtin_ctzll(bits);
            rows[count++] = bit % TILE_SLOTS * TILE_LANES + lane + bit / TILE_SLOTS;
        }
    const i64 *codes = decode_codes(worker, filter->column, rows, count);
    for (u32 i = 0; i < count; i++)
        mask->lanes[rows[i] % TILE_LANES] &=
            ~((u32)(codes[i] < filter->low || codes[i] > filter->high) << rows[i] / TILE_LANES);
}

TILE_LOOP void mark_codes_outside(const i64 *restrict codes, i64 low, i64 high, TileMask *restrict outside)
{
    *outside = (TileMask){0};
    for (u32 slot = 0; slot < TILE_SLOTS; slot++, codes += TILE_LANES)
        for (u32 lane = 0; lane < TILE_LANES; lane++)
            outside->lanes[lane] |= (u32)((codes[lane] < low) | (codes[lane] > high)) << slot;
}

static void test_whole_codes(CpuWorker *worker, const ScanFilter *filter, TileMask *mask)
{
    TileMask marked = *mask;
    if (mask_count(mask) < FEW_ROWS) {
        refine(worker, filter, &marked, mask);
        return;
    }
    mark_codes_outside(decode_codes(worker, filter->column, NULL, TILE_ROWS), filter->low, filter->high,
                       &marked);
    mask_keep(mask, marked.lanes, false);
}

/* Narrows `mask` by approximations, and sets `doubtful` to the rows that they leave undecided. */
static void approximate(CpuWorker *worker, const ScanFilter *filter, TileMask *mask, TileMask *doubtful)
{
    const Codes *codes = &worker_reader(worker, filter->column)->codes;
    u32 width = codes->approximation_bits, tile = worker->tile.tile;
    PackedRange range = packed_range(filter->low, filter->high, tile_reference(codes, tile), codes->step,
                                     width + codes->residual_bits);
    if (range.empty)
        *mask = (TileMask){0};
    if (range.empty || range.whole)
        return;
    if (width == 0) {
        test_whole_codes(worker, filter, mask);
        return;
    }
    ApproximateRange near = approximate_range(range, codes->residual_bits);
    const u32 *plane = plane_tile(codes->approximation, width, tile);
    TileMask outside;
    mark_outside(plane, width, near.low, near.span, &outside);
    mask_keep(mask, outside.lanes, false);
    u32 edges = filter->column->approximate ? 0 : near.low_undecided + near.high_undecided;
    if (edges > near.span)
        *doubtful = *mask;
    else if (edges)
        mark_outside(plane, width, near.low + near.low_undecided, near.span - edges, doubtful);
}

static void filter_by_range(CpuWorker *worker, const ScanFilter *filter, TileMask *mask, TileMask *doubtful)
{
    CodeRange range = filter->column->view->ranges[worker->tile.segment];
    if (range.min >= filter->low && range.max <= filter->high)
        return;
    const Codes *codes = &worker_reader(worker, filter->column)->codes;
    if (codes->encoding == ENCODING_PACKED)
        approximate(worker, filter, mask, doubtful);
    else if (codes->encoding == ENCODING_RUNS && mask_count(mask) >= FEWEST_ROWS_BY_RUNS)
        test_runs(*codes, worker->tile.tile, *filter, mask);
    else
        test_whole_codes(worker, filter, mask);
}

static void filter_by_nulls(const CpuWorker *worker, const ScanFilter *filter, TileMask *mask)
{
    const u32 *nulls = worker_reader(worker, filter->column)->nulls;
    if (nulls)
        mask_keep(mask, plane_tile(nulls, 1, worker->tile.tile), filter->kind == SCAN_ONLY_NULLS);
    else if (filter->kind == SCAN_ONLY_NULLS)
        *mask = (TileMask){0};
}

/* Residuals are read last, when all approximations have had their say. */
static u32 filter_mask(CpuWorker *worker, TileMask *mask)
{
    const Pass *pass = worker->pass;
    TileMask *doubtful = SCRATCH(worker, TileMask, pass->filter_count);
    for (u32 i = 0; i < pass->filter_count; i++) {
        doubtful[i] = (TileMask){0};
        filter_by_nulls(worker, &pass->filters[i], mask);
        if (pass->filters[i].kind != SCAN_RANGE)
            continue;
        filter_by_range(worker, &pass->filters[i], mask, &doubtful[i]);
        if (mask_count(mask) == 0)
            return 0;
    }
    for (u32 i = 0; i < pass->filter_count && pass->filters[i].kind == SCAN_RANGE; i++) {
        mask_keep(&doubtful[i], mask->lanes, true);
        u32 undecided = mask_count(&doubtful[i]);
        worker->refined += undecided;
        if (undecided >= 2 * FEW_ROWS)
            test_whole_codes(worker, &pass->filters[i], mask);
        else if (undecided)
            refine(worker, &pass->filters[i], &doubtful[i], mask);
    }
    return mask_count(mask);
}

static void select_rows(TileSelection *selection, TileMask *mask, u32 count, u16 *rows)
{
    transpose(mask->lanes);
    memcpy(selection->bits, mask->lanes, sizeof selection->bits);
    selection->count = count;
    selection_list(selection, rows);
}

/* `rows` is NULL for the tile's first `count`; `kept` may be `rows`. */
TILE_LOOP u32 keep_in_bitmap(const ScanFilter filter, const i64 *codes, const u16 *rows, u32 count, u16 *kept)
{
    const u32 *bitmap = (const u32 *)filter.bitmap->address;
    u32 found = 0;
    for (u32 i = 0; i < count; i++) {
        kept[found] = rows ? rows[i] : i;
        found += is_in_bitmap(&filter, bitmap, codes[i]);
    }
    return found;
}

TILE_LOOP void mark_in_bitmap(const u32 *restrict values, u32 offset, const u32 *restrict bitmap, u32 size,
                              TileMask *restrict found)
{
    *found = (TileMask){0};
    for (u32 slot = 0; slot < TILE_SLOTS; slot++, values += TILE_LANES)
        for (u32 lane = 0; lane < TILE_LANES; lane++) {
            u32 bit = values[lane] + offset, inside = bit < size;
            bit &= -inside;
            found->lanes[lane] |= (bitmap[(i32)(bit / 32)] >> bit % 32 & inside) << slot;
        }
}

/* False if the tile's places in the bitmap do not fit 32 bits, or `count` rows are better tested one by one.
 */
static bool test_tile_in_bitmap(CpuWorker *worker, const ScanFilter *filter, u32 count, TileMask *mask)
{
    const Codes *codes = &worker_reader(worker, filter->column)->codes;
    u32 tile = worker->tile.tile;
    if (codes->encoding == ENCODING_RUNS && count >= FEWEST_ROWS_BY_RUNS) {
        test_runs(*codes, tile, *filter, mask);
        return true;
    }
    if (count < FEWEST_ROWS_BY_TILE || codes->encoding != ENCODING_PACKED || codes->step != 1 ||
        filter->column->approximate || codes->approximation_bits + codes->residual_bits > 30)
        return false;
    i128 offset = (i128)tile_reference(codes, tile) - filter->low;
    if (offset != (i32)offset || filter->size > SIGN_BIT)
        return false;
    _Alignas(64) u32 values[TILE_ROWS];
    TileMask found;
    codes_unpack_narrow_tile(codes, tile, values);
    mark_in_bitmap(values, (u32)offset, (const u32 *)filter->bitmap->address, (u32)filter->size, &found);
    mask_keep(mask, found.lanes, true);
    return true;
}

/* Whole words are looked at, so a key just beside the range counts as within it. */
static bool bitmap_misses_range(const ScanFilter *filter, CodeRange range)
{
    i128 first = MAX((i128)range.min - filter->low, 0);
    i128 last = MIN((i128)range.max - filter->low, (i128)filter->size - 1);
    if (last - first >= MOST_KEYS_TO_SKIP_BY)
        return false;
    const u32 *bitmap = (const u32 *)filter->bitmap->address;
    for (i128 key = first & ~31; key <= last; key += 32)
        if (bitmap[key / 32])
            return false;
    return true;
}

/* Rows that arrive in the order of a join's key, such as a date, often lie where the other side has none. */
static bool skips_segment(CpuWorker *worker)
{
    const Pass *pass = worker->pass;
    u32 segment = worker->tile.segment;
    if (worker->judged_segment == segment + 1)
        return worker->skips_segment;
    worker->judged_segment = segment + 1;
    worker->skips_segment = pass_skips_segment(pass, segment);
    for (const ScanFilter *filter = pass->filters; filter < pass->filters + pass->filter_count; filter++)
        if (!worker->skips_segment && filter->kind == SCAN_BITMAP)
            worker->skips_segment = bitmap_misses_range(filter, filter->column->view->ranges[segment]);
    return worker->skips_segment;
}

/* Summaries are passed over: on a CPU, reading the residual costs less than a second bitmap. */
u32 scan_tile(CpuWorker *worker, const u16 **rows)
{
    const Pass *pass = worker->pass;
    const u32 *visible = pass->placed->masks[worker->tile.segment];
    *rows = worker->selection.rows = NULL;
    if (!visible && pass->filter_count == 0)
        return worker->tile.rows;
    if (skips_segment(worker))
        return 0;

    TileMask mask;
    for (u32 lane = 0; lane < TILE_LANES; lane++)
        mask.lanes[lane] = mask_of_first(worker->tile.rows, lane);
    if (visible)
        mask_keep(&mask, plane_tile(visible, 1, worker->tile.tile), true);
    u32 count = filter_mask(worker, &mask);
    bool *is_pending = SCRATCH(worker, bool, pass->filter_count);
    for (u32 i = 0; i < pass->filter_count; i++) {
        is_pending[i] = pass->filters[i].kind == SCAN_BITMAP;
        if (is_pending[i] && test_tile_in_bitmap(worker, &pass->filters[i], count, &mask)) {
            is_pending[i] = false;
            count = mask_count(&mask);
        }
    }
    u16 *kept = SCRATCH(worker, u16, count);
    if (count && count < worker->tile.rows) {
        select_rows(&worker->selection, &mask, count, kept);
        *rows = kept;
    }
    for (const ScanFilter *filter = pass->filters; filter < pass->filters + pass->filter_count; filter++) {
        if (!is_pending[filter - pass->filters] || count == 0)
            continue;
        Scratch before = worker->scratch;
        count =
            keep_in_bitmap(*filter, decode_codes(worker, filter->column, *rows, count), *rows, count, kept);
        *rows = count < worker->tile.rows ? kept : NULL;
        worker->scratch = before;
    }
    return count;
}
