/* Brings a field's values to a column's type, one at a time. A value that would change raises an error. */
#ifndef STRATA_PG_LOAD_ARROW_CONVERSION_H
#define STRATA_PG_LOAD_ARROW_CONVERSION_H

#include "nodes/execnodes.h"
#include "utils/typcache.h"

#include "pg/load/arrow/file_column.h"
#include "pg/load/input/exact_text.h"

typedef enum ValueReading {
    READ_NATURAL,
    READ_BYTES,   /* as they are, for bytea */
    READ_PARSED,  /* text, by the input function */
    READ_PRINTED, /* by the output function, and then as text */
    READ_JSON,
    READ_ARRAY,
    READ_ARRAYS, /* lists of lists, as one array of more dimensions */
} ValueReading;

typedef struct Conversion {
    Oid type;
    Oid base_type; /* with `typmod`, what lies under any domain */
    int32 typmod;

    ValueReading reading;
    Oid read_type;
    bool prints_json;
    FmgrInfo output;
    TextParser parser;
    struct Conversion *element;

    ExprState *cast;      /* from what was read, or NULL */
    ExprState *cast_back; /* NULL if the cast only applies the modifier */
    TypeCacheEntry *read_entry;
    TypeCacheEntry *base_entry;
    ExprContext *context;
    MemoryContext memory;
    void *domain_state;
} Conversion;

/* NULL if the type cannot take such values. It lasts as long as CurrentMemoryContext. `truncates` is
 * TextParser's. */
Conversion *conversion_create(const FileField *field, Oid type, int32 typmod, bool truncates,
                              ExprContext *context);

/* The result is made in CurrentMemoryContext. */
Datum conversion_value(Conversion *conversion, const FileColumn *column, uint32 row, bool *is_null);

#endif
