/* What an encoding provides. Its reader of single rows is in codes.h, where kernels can include it. */
#ifndef STRATA_COMMON_FORMAT_ENCODING_H
#define STRATA_COMMON_FORMAT_ENCODING_H

#include "common/format/chunk_layout.h"
#include "common/format/code_profile.h"

#define NO_BUDGET (1ULL << 40)

/* Which of the `values` a row needs. */
typedef enum ValuesUse {
    VALUES_NONE,
    VALUES_LISTED,   /* one for each row in the list */
    VALUES_RUNS,     /* likewise, and every tile's first row is listed */
    VALUES_PER_SLOT, /* one for each 32 rows */
    VALUES_INDEXED,  /* one for each number that the residual can hold */
} ValuesUse;

/* The zeroed sections of a new chunk. */
typedef struct CodesWriter {
    const CodesForm *form;
    u32 *approximation;
    u32 *residual;
    u64 *tile_offsets;
    u32 *list_starts;
    u16 *list_rows;
    void *values;
    u32 value_count; /* written so far */
} CodesWriter;

typedef struct EncodingMethod {
    const char *name;
    ValuesUse values;

    /* The price of decoding: to be chosen, it must beat packing by this ratio and by these bits a row. */
    u8 least_ratio;
    u8 least_saved_bits;

    /*
     * Completes `form`, which gives the exact size. False if the codes do not suit. It may also give up
     * once they look like taking more than `budget` bytes.
     */
    bool (*plan)(const CodeProfile *profile, u64 budget, CodesForm *form);

    /* False when out of memory. */
    bool (*write)(const CodeProfile *profile, CodesWriter *writer);
    void (*decode_tile)(const Codes *codes, u32 tile, u64 *out);

    /* Optional: further rules for a stored form, and a tile's bytes if the residual is not a plane. */
    bool (*accepts)(const CodesForm *form);
    u64 (*tile_bytes)(u32 width);
} EncodingMethod;

extern const EncodingMethod packed_method, outliers_method, plain_method, aligned_method, delta_method,
    runs_method, dictionary_method, sparse_method, decimal_method;

const EncodingMethod *encoding_method(Encoding encoding);

CodesForm encoding_choose(const CodeProfile *profile, const EncodeOptions *options);
bool encoding_write(const CodeProfile *profile, Chunk *chunk);

/* Sets the elements of `bytes` for the sections that hold codes. */
void encoding_size_sections(const CodesForm *form, u32 rows, u64 *bytes);
u64 encoding_tile_bytes(const CodesForm *form);
bool encoding_accepts(const CodesForm *form, u32 rows);
bool encoding_accepts_list(const CodesForm *form, const u16 *rows, u32 count);

/* A reader with no sections yet. */
Codes encoding_reader(const CodesForm *form);

/* For the methods. */

bool packed_layout_fits(const CodeProfile *profile, const PackedLayout *layout);
CodesForm packed_plan(const CodeProfile *profile, const EncodeOptions *options);

/* The most listed rows that `budget` bytes can hold. */
u64 list_capacity(const CodesForm *form, u64 budget);

void array_set(void *array, u32 bytes, u32 index, u64 value);
void writer_add_value(CodesWriter *writer, u64 value);
void writer_list_row(CodesWriter *writer, u32 row, u64 value);
void writer_end_tile(CodesWriter *writer, u32 tile, const u64 *residuals);

void decode_residuals(const Codes *codes, u32 tile, u64 *out);
void decode_listed_rows(const Codes *codes, u32 tile, u64 *out);

/* Replaces each of a tile's numbers by base + step * number. */
void decode_scale(u64 *numbers, u64 step, u64 base);

#endif
