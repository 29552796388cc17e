/*
 * What a backend and strata-arrow say to each other. That program reads and writes Parquet and Arrow files
 * for the one backend that started it, and exits when the socket closes. Nothing follows EXCHANGE_FAILED.
 *
 * Each message's comment lists its items in order. A number is a u64, and a string is its length and bytes.
 */
#ifndef STRATA_COMMON_PROTOCOL_EXCHANGE_H
#define STRATA_COMMON_PROTOCOL_EXCHANGE_H

#include "common/plane/portable.h"

#define EXCHANGE_PROGRAM "strata-arrow"
#define EXCHANGE_SOCKET_FD 3

#define EXCHANGE_MAX_NESTING 32
#define EXCHANGE_MAX_ROW_BYTES ((1ULL << 30) - (2 << 20))
#define EXCHANGE_MAX_BATCH_ROWS (1 << 17)

typedef enum ExchangeMessage {
    EXCHANGE_OPEN = 1, /* a FileFormat, a Nanoseconds and a path; answered by EXCHANGE_SCHEMA */
    /* The count of fields, and for each a FieldHeader, its name, its type's name and its children. */
    EXCHANGE_SCHEMA,
    EXCHANGE_LIST,   /* nothing; answered by EXCHANGE_PIECES */
    EXCHANGE_PIECES, /* a count, and FilePieces */
    EXCHANGE_READ,   /* a piece, a count, and the numbers of fields; answered by batches and EXCHANGE_END */
    /*
     * The count of rows, and for each field an ExchangeColumn, a bool a row if it has NULLs, and its values:
     *
     *   an i64 a row                          a type that is passed by value, as its datum; a decimal's
     * digits rows + 1 u32 offsets, and bytes       if `as_bytes`; text is UTF-8, and an interval is
     * PostgreSQL's rows + 1 u32 offsets, and children    a list's elements, or a map's keys and values
     *   children                              a struct
     *
     * A NULL has a zero, no bytes and no elements, and is NULL in each child of a struct.
     */
    EXCHANGE_BATCH,
    EXCHANGE_TAKEN,  /* nothing: the memory of the oldest batch may be used again */
    EXCHANGE_CREATE, /* a FileFormat, a path and a schema; batches and EXCHANGE_END follow */
    EXCHANGE_END,    /* nothing. After writing, it is answered in kind once the file is closed. */
    EXCHANGE_FAILED, /* an ExchangeFailure, the column's name, what went wrong, and a hint */
} ExchangeMessage;

typedef enum FileFormat {
    FORMAT_BY_CONTENT,
    FORMAT_PARQUET,
    FORMAT_ARROW, /* for reading, a stream too */
    FORMAT_ARROW_STREAM,
} FileFormat;

/* What becomes of a time, a timestamp or a duration that is finer than PostgreSQL's microseconds. */
typedef enum Nanoseconds {
    NANOSECONDS_ERROR,
    NANOSECONDS_TRUNCATE,
    NANOSECONDS_BIGINT,
} Nanoseconds;

typedef enum FieldType {
    FIELD_TYPE_UNSUPPORTED,
    FIELD_TYPE_NULL,
    FIELD_TYPE_BOOL,
    FIELD_TYPE_INT2,
    FIELD_TYPE_INT4,
    FIELD_TYPE_INT8,
    FIELD_TYPE_FLOAT4,
    FIELD_TYPE_FLOAT8,
    FIELD_TYPE_DATE,
    FIELD_TYPE_TIME,
    FIELD_TYPE_TIMESTAMP,
    FIELD_TYPE_TIMESTAMPTZ,
    /* It is read as text in a batch where one has digits past 64 bits, or a scale outside 0 to 18. It is
     * written as the bytes of 128-bit digits. */
    FIELD_TYPE_DECIMAL,
    FIELD_TYPE_INTERVAL,
    FIELD_TYPE_UUID,
    FIELD_TYPE_BINARY,
    FIELD_TYPE_TEXT,
    FIELD_TYPE_JSON,
    FIELD_TYPE_LIST,
    FIELD_TYPE_MAP,
    FIELD_TYPE_STRUCT,
} FieldType;

/*
 * The type's name that follows is the PostgreSQL type that strata.export noted, or empty. For
 * FIELD_TYPE_UNSUPPORTED it is Arrow's.
 */
typedef struct FieldHeader {
    u32 type; /* FieldType */
    u32 children;
    i32 precision;
    i32 scale;
} FieldHeader;

typedef struct ExchangeColumn {
    u32 has_nulls;
    u32 as_bytes;
} ExchangeColumn;

/* What can be read on its own: a row group, a record batch, or a whole stream, whose rows count as 0. */
typedef struct FilePiece {
    u64 rows;
    u64 bytes;
} FilePiece;

typedef enum FailureCause {
    FAILURE_BAD_FILE,
    FAILURE_UNSUPPORTED,
    FAILURE_LIMIT,
    FAILURE_MEMORY,
    FAILURE_SYSTEM, /* with an errno */
    FAILURE_TIME_VALUE,
} FailureCause;

typedef struct ExchangeFailure {
    u32 cause; /* FailureCause */
    i32 error_number;
    u64 row; /* of the piece, from 1; or 0 */
} ExchangeFailure;

#endif
