#include "engine/backend/cpu/decode.h"

#include "common/plane/vector.h"

/* With fewer rows than this, picking them out one by one costs less than unpacking the tile. */
#define FEW_PACKED_ROWS 80
#define FEW_ENCODED_ROWS 24

/* With this many, compacting a whole tile costs less than reading its rows by their numbers. */
#define MANY_ROWS 256

TILE_LOOP void add_reference(const u32 *restrict packed, u64 reference, u64 step, const u16 *restrict rows,
                             size_t count, i64 *restrict out)
{
    if (rows)
        for (size_t i = 0; i < count; i++)
            out[i] = (i64)(reference + step * packed[rows[i]]);
    else if (step == 1)
        for (size_t i = 0; i < count; i++)
            out[i] = (i64)(reference + packed[i]);
    else
        for (size_t i = 0; i < count; i++)
            out[i] = (i64)(reference + step * packed[i]);
}

static void decode_encoded(const Codes *codes, u32 tile, const u16 *rows, u32 count, i64 *out)
{
    _Alignas(64) i64 all[TILE_ROWS];
    codes_decode_tile(codes, tile, rows || count < TILE_ROWS ? all : out);
    for (u32 i = 0; (rows || count < TILE_ROWS) && i < count; i++)
        out[i] = all[rows ? rows[i] : i];
}

static const i64 *read_codes(CpuWorker *worker, const Codes *stored, const u16 *rows, u32 count)
{
    const Codes codes = *stored;
    i64 *out = SCRATCH(worker, i64, count);
    u32 tile = worker->tile.tile;
    bool packed = codes.encoding == ENCODING_PACKED;
    if (count < (packed ? FEW_PACKED_ROWS : FEW_ENCODED_ROWS)) {
        for (u32 i = 0; i < count; i++)
            out[i] = codes_get(&codes, tile * TILE_ROWS + (rows ? rows[i] : i));
    } else if (codes_are_narrow(&codes)) {
        _Alignas(64) u32 values[TILE_ROWS];
        const TileSelection *scanned = &worker->selection;
        bool compacts = rows && rows == scanned->rows && count == scanned->count && count >= MANY_ROWS;
        codes_unpack_narrow_tile(&codes, tile, values);
        if (compacts)
            selection_compact(scanned, values);
        add_reference(values, tile_reference(&codes, tile), codes.step, compacts ? NULL : rows, count, out);
    } else {
        decode_encoded(&codes, tile, rows, count, out);
    }
    return out;
}

/* The bits of each code that are left unread. */
static u32 skipped_bits(const ScanColumn *column, const Codes *codes)
{
    return column->approximate && codes->approximation_bits ? codes->residual_bits : 0;
}

const i64 *decode_codes(CpuWorker *worker, const ScanColumn *column, const u16 *rows, u32 count)
{
    const Codes *codes = &worker_reader(worker, column)->codes;
    if (skipped_bits(column, codes) == 0)
        return read_codes(worker, codes, rows, count);
    Codes cells = {.approximation = codes->approximation,
                   .approximation_bits = codes->approximation_bits,
                   .reference = tile_reference(codes, worker->tile.tile),
                   .step = codes->step << codes->residual_bits};
    return read_codes(worker, &cells, rows, count);
}

static const i64 *decode_cell_spans(CpuWorker *worker, const ScanColumn *column, u32 count)
{
    const Codes *codes = &worker_reader(worker, column)->codes;
    i64 span = (i64)(codes->step * low_bits(skipped_bits(column, codes)));
    i64 *spans = SCRATCH(worker, i64, count);
    for (u32 i = 0; i < count; i++)
        spans[i] = span;
    return spans;
}

static const Text *decode_texts(CpuWorker *worker, const ChunkReader *reader, const u16 *rows, u32 count)
{
    Text *texts = SCRATCH(worker, Text, count);
    u32 first = worker->tile.tile * TILE_ROWS;
    for (u32 i = 0; i < count; i++)
        texts[i] = chunk_text(reader, first + (rows ? rows[i] : i));
    return texts;
}

const void *decode_node(CpuWorker *worker, const Node *node, const u16 *rows, u32 count)
{
    const ChunkReader reader = *worker_reader(worker, node->column);
    if (node->op == OP_CODE)
        return decode_codes(worker, node->column, rows, count);
    if (node->op == OP_CELL_SPAN)
        return decode_cell_spans(worker, node->column, count);
    if (node->op == OP_TEXT)
        return decode_texts(worker, &reader, rows, count);
    if (node->op == OP_IS_NULL) {
        Codes as_plane = {.residual = reader.nulls, .residual_bits = reader.nulls != NULL, .step = 1};
        return read_codes(worker, &as_plane, rows, count);
    }
    Codes scales = {.residual = reader.display_scales,
                    .residual_bits = reader.display_scales ? reader.display_scale_bits : 0,
                    .reference = reader.display_scales ? 0 : reader.scale,
                    .step = 1};
    return read_codes(worker, &scales, rows, count);
}
