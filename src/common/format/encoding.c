/* The table of encodings, the choice among them, and the steps that they share. */
#include "common/format/encoding.h"

#include <string.h>

#include "common/plane/vector.h"

/* A smaller saving is not worth a chunk unlike the rest of its column. */
#define LEAST_SAVED_BYTES 1024

static const EncodingMethod *const methods[ENCODING_COUNT] = {
    [ENCODING_PACKED] = &packed_method,         [ENCODING_OUTLIERS] = &outliers_method,
    [ENCODING_PLAIN] = &plain_method,           [ENCODING_ALIGNED] = &aligned_method,
    [ENCODING_DELTA] = &delta_method,           [ENCODING_RUNS] = &runs_method,
    [ENCODING_DICTIONARY] = &dictionary_method, [ENCODING_SPARSE] = &sparse_method,
    [ENCODING_DECIMAL] = &decimal_method,
};

const EncodingMethod *encoding_method(Encoding encoding)
{
    return methods[encoding];
}

const char *encoding_name(Encoding encoding)
{
    return methods[encoding]->name;
}

bool encoding_named(const char *name, Encoding *encoding)
{
    for (Encoding candidate = 0; candidate < ENCODING_COUNT; candidate++)
        if (strcmp(methods[candidate]->name, name) == 0) {
            *encoding = candidate;
            return true;
        }
    return false;
}

static bool has_list(const CodesForm *form)
{
    return methods[form->encoding]->values == VALUES_LISTED || methods[form->encoding]->values == VALUES_RUNS;
}

u64 encoding_tile_bytes(const CodesForm *form)
{
    const EncodingMethod *method = methods[form->encoding];
    return method->tile_bytes ? method->tile_bytes(form->residual_bits)
                              : form->residual_bits * (TILE_ROWS / 8ULL);
}

void encoding_size_sections(const CodesForm *form, u32 rows, u64 *bytes)
{
    u64 tiles = tiles_for(rows);
    bytes[SECTION_TILE_OFFSETS] = form->tile_offsets ? tiles * sizeof(u64) : 0;
    bytes[SECTION_LIST_STARTS] = has_list(form) ? (tiles + 1) * sizeof(u32) : 0;
    bytes[SECTION_LIST_ROWS] = has_list(form) ? form->value_count * sizeof(u16) : 0;
    bytes[SECTION_VALUES] = (u64)form->value_count * form->value_bytes;
    bytes[SECTION_APPROXIMATION] = plane_bytes(rows, form->approximation_bits);
    bytes[SECTION_RESIDUAL] = methods[form->encoding]->tile_bytes ? tiles * encoding_tile_bytes(form)
                                                                  : plane_bytes(rows, form->residual_bits);
}

static bool accepts_values(const CodesForm *form, u32 rows)
{
    if (form->value_bytes > sizeof(u64) || __builtin_popcount(form->value_bytes) != 1)
        return false;
    switch (methods[form->encoding]->values) {
    case VALUES_NONE:
        return form->value_count == 0;
    case VALUES_PER_SLOT:
        return form->value_count == tiles_for(rows) * TILE_SLOTS;
    case VALUES_INDEXED:
        return form->value_count == low_bits(form->residual_bits) + 1 && form->residual_bits < 32;
    default:
        return form->value_count <= rows;
    }
}

bool encoding_accepts(const CodesForm *form, u32 rows)
{
    if (form->encoding >= ENCODING_COUNT || form->step == 0 ||
        form->approximation_bits + form->residual_bits > 64)
        return false;
    if (form->encoding != ENCODING_PACKED &&
        (form->approximation_bits || form->tile_offsets != (form->encoding == ENCODING_OUTLIERS)))
        return false;
    const EncodingMethod *method = methods[form->encoding];
    return accepts_values(form, rows) && (!method->accepts || method->accepts(form));
}

bool encoding_accepts_list(const CodesForm *form, const u16 *rows, u32 count)
{
    for (u32 i = 0; i < count; i++)
        if (rows[i] >= TILE_ROWS || (i > 0 && rows[i] <= rows[i - 1]))
            return false;
    return methods[form->encoding]->values != VALUES_RUNS || (count > 0 && rows[0] == 0);
}

static u64 form_bytes(const CodesForm *form, u32 rows)
{
    Chunk header = {.summary.rows = rows, .codes = *form};
    return chunk_layout(&header).start[SECTION_COUNT] - sizeof(Chunk);
}

static bool plan(Encoding encoding, const CodeProfile *profile, u64 budget, CodesForm *form)
{
    u32 width = bits_for(code_profile_largest_offset(profile));
    *form = (CodesForm){.reference = profile->min,
                        .step = code_profile_step(profile),
                        .encoding = encoding,
                        .value_bytes = width <= 8 ? 1 : 1 << bits_for((width - 1) / 8)};
    return methods[encoding]->plan(profile, budget, form);
}

static CodesForm cheapest(const CodeProfile *profile, CodesForm packed)
{
    i64 rows = profile->rows;
    i64 packed_bytes = rows * (packed.approximation_bits + packed.residual_bits) / 8;
    i64 best_cost = packed_bytes;
    CodesForm best = packed;
    for (Encoding encoding = ENCODING_PACKED + 1; encoding < ENCODING_COUNT; encoding++) {
        const EncodingMethod *method = methods[encoding];
        i64 decoding = LEAST_SAVED_BYTES + rows * method->least_saved_bits / 8;
        i64 budget = packed_bytes / method->least_ratio;
        budget = best_cost - decoding < budget ? best_cost - decoding : budget;
        CodesForm form;
        if (budget <= 0 || !plan(encoding, profile, budget, &form))
            continue;
        i64 bytes = (i64)form_bytes(&form, profile->rows);
        if (bytes < budget) {
            best = form;
            best_cost = bytes + decoding;
        }
    }
    return best;
}

CodesForm encoding_choose(const CodeProfile *profile, const EncodeOptions *options)
{
    CodesForm packed = packed_plan(profile, options);
    CodesForm form;
    if (packed_layout_fits(profile, options->required))
        return packed;
    if (options->forced)
        return options->encoding != ENCODING_PACKED && plan(options->encoding, profile, NO_BUDGET, &form)
                   ? form
                   : packed;
    /* Whoever sets the approximation's width wants there to be one. */
    return options->approximation_bits ? packed : cheapest(profile, packed);
}

bool encoding_write(const CodeProfile *profile, Chunk *chunk)
{
    ChunkLayout layout = chunk_layout(chunk);
    CodesWriter writer = {.form = &chunk->codes,
                          .approximation = section_at(chunk, &layout, SECTION_APPROXIMATION),
                          .residual = section_at(chunk, &layout, SECTION_RESIDUAL),
                          .tile_offsets = section_at(chunk, &layout, SECTION_TILE_OFFSETS),
                          .list_starts = section_at(chunk, &layout, SECTION_LIST_STARTS),
                          .list_rows = section_at(chunk, &layout, SECTION_LIST_ROWS),
                          .values = section_at(chunk, &layout, SECTION_VALUES)};
    return methods[chunk->codes.encoding]->write(profile, &writer);
}

Codes encoding_reader(const CodesForm *form)
{
    return (Codes){.reference = form->reference,
                   .step = form->step,
                   .encoding = form->encoding,
                   .approximation_bits = form->approximation_bits,
                   .residual_bits = form->residual_bits,
                   .value_bytes = form->value_bytes,
                   .single_precision = form->single_precision,
                   .parameter = form->parameter};
}

void codes_decode_tile(const Codes *codes, u32 tile, i64 *out)
{
    methods[codes->encoding]->decode_tile(codes, tile, (u64 *)out);
}

u64 list_capacity(const CodesForm *form, u64 budget)
{
    return budget / (sizeof(u16) + form->value_bytes);
}

void array_set(void *array, u32 bytes, u32 index, u64 value)
{
    if (bytes == 1)
        ((u8 *)array)[index] = (u8)value;
    else if (bytes == 2)
        ((u16 *)array)[index] = (u16)value;
    else if (bytes == 4)
        ((u32 *)array)[index] = (u32)value;
    else
        ((u64 *)array)[index] = value;
}

void writer_add_value(CodesWriter *writer, u64 value)
{
    array_set(writer->values, writer->form->value_bytes, writer->value_count++, value);
}

void writer_list_row(CodesWriter *writer, u32 row, u64 value)
{
    writer->list_rows[writer->value_count] = (u16)row;
    writer_add_value(writer, value);
}

void writer_end_tile(CodesWriter *writer, u32 tile, const u64 *residuals)
{
    u32 width = writer->form->residual_bits;
    if (writer->list_starts)
        writer->list_starts[tile + 1] = writer->value_count;
    if (width)
        plane_pack_wide_tile(residuals, 0, width, (u32 *)plane_tile(writer->residual, width, tile));
}

void decode_residuals(const Codes *codes, u32 tile, u64 *out)
{
    plane_unpack_wide_tile(plane_tile(codes->residual, codes->residual_bits, tile), codes->residual_bits,
                           out);
}

void decode_listed_rows(const Codes *codes, u32 tile, u64 *out)
{
    for (u32 place = codes->list_starts[tile]; place < codes->list_starts[tile + 1]; place++)
        out[codes->list_rows[place]] = array_get(codes->values, codes->value_bytes, place);
}

TILE_LOOP void scale(u64 *numbers, u64 step, u64 base)
{
    if (step == 1)
        for (u32 row = 0; row < TILE_ROWS; row++)
            numbers[row] += base;
    else
        for (u32 row = 0; row < TILE_ROWS; row++)
            numbers[row] = base + step * numbers[row];
}

void decode_scale(u64 *numbers, u64 step, u64 base)
{
    scale(numbers, step, base);
}
