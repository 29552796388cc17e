/*
 * What a backend and the engine say to each other. The backend sends MESSAGE_QUERY, answers each request
 * that the engine makes, and gets MESSAGE_RESULT or MESSAGE_DECLINED. It then asks for further batches until
 * it has all the rows. A closed socket cancels the query.
 *
 * Each message's comment lists its items in order; a count is a u64.
 */
#ifndef STRATA_COMMON_PROTOCOL_PROTOCOL_H
#define STRATA_COMMON_PROTOCOL_PROTOCOL_H

#include "common/program/program.h"

#define PROTOCOL_VERSION 4

/*
 * Paths are relative to the data directory, where the engine is started with no arguments and the listening
 * socket as ENGINE_LISTEN_FD. It logs lines to stderr.
 */
#define ENGINE_DIRECTORY "pgsql_tmp_strata"
#define ENGINE_KERNEL_DIRECTORY ENGINE_DIRECTORY "/kernels"
#define ENGINE_LISTEN_FD 3

typedef enum MessageKind {
    /* QueryHeader, the program, Rows for each parameter, a FunctionHeader for each function,
     * then for each SOURCE_TABLE: a count of parts, their versions (Id128), a u64 key for each part and
     * column (part by part), and a u64 dictionary key for each column. A part is one table or partition.
     * If the rows are for a strata table, a StoreTarget and its StoreColumns come last. */
    MESSAGE_QUERY = 1,
    MESSAGE_RESULT,     /* QueryReport, the count of all rows, and the first batch (see batch.h) */
    MESSAGE_DECLINED,   /* Declined; it may come in place of a batch too */
    MESSAGE_NEED_BATCH, /* nothing. It may be sent while the last batch is being read: the window has two
                           panes */
    MESSAGE_BATCH,

    MESSAGE_NEED_SEGMENTS, /* the source and the part, as u64s */
    MESSAGE_SEGMENTS,      /* count, SegmentListings */
    MESSAGE_NEED_CHUNKS,   /* the source, count, ChunkRequests */
    /* Answers the first requests, at least one, until CHUNK_BATCH_BYTES are sent or CHUNK_PLACED_BATCH_BYTES
     * placed: for each, its size and its stored bytes, or 0 and a ChunkPlace. The engine asks again for the
     * rest. */
    MESSAGE_CHUNKS,
    MESSAGE_NEED_FEED, /* the source; asked once a query at most */
    /* The function, an EvaluationKind, and Rows of its operands. The answer may be for only the first rows,
     * unless it ranks. */
    MESSAGE_EVALUATE,
    /* A parameter that came as Rows of no columns. It is asked for once, and only when a row has
     * reached it. */
    MESSAGE_NEED_PARAM,
    MESSAGE_ROWS, /* Rows: a feed, a parameter, or one value for each row of MESSAGE_EVALUATE */

    /* A QueryHeader, or nothing to ask only whether the engine is alive. Answered by a MESSAGE_STATUS that
     * holds an EngineStatus. */
    MESSAGE_STATUS,

    /* Part of the result: a count, then for each segment a StoreSegment, and for each column a StoreChunk and
     * its bytes. Either all rows come this way, and MESSAGE_RESULT has none, or none do. */
    MESSAGE_STORE,
    MESSAGE_STORED, /* nothing; it may be sent before the segments are written */
    /* 1 to evict the columns or 0 to list them, a count, and their dictionary keys in ascending order.
     * Answered by a MESSAGE_CACHE with a CachedColumn for each, as it was before. */
    MESSAGE_CACHE,
} MessageKind;

#define CHUNK_BATCH_BYTES (2 << 20)
#define CHUNK_PLACED_BATCH_BYTES (32 << 20)

typedef enum Processor {
    PROCESSOR_ANY,
    PROCESSOR_CPU,
    PROCESSOR_GPU,
} Processor;

typedef enum Loading {
    LOAD_AS_NEEDED,
    /* Every column of the sources, before the query runs. Which ones it needs can depend on the values of
     * rows that its role may not see, and any role can count the pages that are read. */
    LOAD_FIRST,
    LOAD_ONLY, /* and give no rows */
} Loading;

/* The server's settings ride on each query, so a reload needs no other path. 0 asks for the default. */
typedef struct QueryHeader {
    u32 version;
    u32 processor; /* Processor */
    u64 gpu_memory;
    u64 host_memory;
    u32 threads;
    u16 device;
    u8 loading;         /* Loading */
    u8 is_nested;       /* another query of the same backend is waiting for this one */
    u8 only_interprets; /* strata.compile is off */
    char temp_directory[79];
    u64 temp_file_bytes; /* the most that it may have there at once */
} QueryHeader;

/* How values get the ranks that a function stands for. */
typedef enum Ranking {
    RANK_IN_BACKEND,
    RANK_BY_BYTES,
    RANK_BY_LOCALE, /* with the C library's strcoll, and then by bytes */
} Ranking;

typedef enum EvaluationKind {
    EVALUATE_ROWS,
    EVALUATE_BESIDE_FIRST, /* a function that ranks gives each row's PivotSide of the first */
} EvaluationKind;

typedef enum PivotSide {
    SIDE_BELOW,
    SIDE_EQUAL,
    SIDE_ABOVE,
} PivotSide;

static inline PivotSide side_of_sign(int sign)
{
    return sign < 0 ? SIDE_BELOW : sign > 0 ? SIDE_ABOVE : SIDE_EQUAL;
}

typedef struct FunctionHeader {
    Id128 id;      /* covers all that its answers depend on, so that they may be kept; or is none */
    u8 ranking;    /* Ranking. The rest is also only for functions that rank. */
    u8 trims;      /* trailing blanks do not count */
    u8 is_loose;   /* values with different bytes may be equal */
    u8 is_foreign; /* it is not PostgreSQL's own, and may see only values that rows bring */
    char locale[92];
} FunctionHeader;

typedef struct SegmentListing {
    Id128 id;
    Id128 mask; /* names the mask of visible rows by its content; none if all are visible */
    u32 rows;
    u32 unused;
} SegmentListing;

#define COLUMN_MASK (-1) /* asks for the segment's mask: mask_bytes(rows) bytes */

typedef struct ChunkRequest {
    u32 part;
    u32 segment;     /* in the part's listing */
    i32 column;      /* of the source */
    u32 takes_place; /* the answer may be a ChunkPlace */
} ChunkRequest;

typedef struct StoreTarget {
    i32 width;
    i32 condition; /* NONE, or the column of the result that must be true in every row */
    u64 min_rows;
    u64 max_segment_bytes; /* a segment ends with the row that reaches it */
    u64 value_overhead;    /* what a value counts for, besides its payload */
} StoreTarget;

typedef struct StoreColumn {
    u64 model_step; /* the model is the PackedLayout of a recent chunk; 0 if there is none */
    i32 column;     /* of the result */
    i32 encoding;   /* the Encoding that is forced, or NONE */
    u8 approximation_bits;
    u8 model_approximation_bits;
    u8 model_residual_bits;
    u8 model_tile_offsets;
    u32 unused;
} StoreColumn;

typedef struct StoreSegment {
    u64 rows;
    u64 bytes; /* as counted against max_segment_bytes */
} StoreSegment;

typedef struct StoreChunk {
    u64 size;
    u64 payload; /* the size of all its strings */
    u64 packed_on_device;
} StoreChunk;

#define MAX_REPORTED_PASSES 40

typedef struct PassReport {
    u64 rows_in;
    u64 rows_out; /* stored or grouped */
    float ms;
    u32 stage;
} PassReport;

typedef struct QueryReport {
    u32 processor; /* PROCESSOR_CPU or PROCESSOR_GPU */
    u32 threads;
    u32 kernels_compiled;
    u32 passes;
    double load_ms; /* getting chunks from the backend */
    double compile_ms;
    double copy_ms; /* host to device */
    double run_ms;
    u64 segments;
    u64 segments_skipped;
    u64 chunks_loaded;
    u64 bytes_copied;
    u64 bytes_scanned;  /* the size of the chunks that scans covered */
    u64 residual_bytes; /* the part of that in residual planes */
    u64 rows_refined;   /* left undecided by an approximation */
    u64 lookups;        /* values that the backend worked out */
    u64 estimated_memory;
    u64 peak_memory;
    u64 bytes_left_on_host; /* planes that kernels read over the bus, for the rows that need them */
    u64 bytes_spilled;      /* working memory that did not fit on the device */
    u64 bytes_in_files;     /* the most at any time */
    double queued_ms;
    u64 passes_interpreted; /* by the generic kernel */
    u32 waves;              /* of streamed scans */
    u32 partitions;         /* of joins and group tables that did not fit whole */
    PassReport first_passes[MAX_REPORTED_PASSES];
} QueryReport;

typedef enum DeclineReason {
    DECLINE_INEXACT,   /* a row raises an error, or the data is beyond the engine: PostgreSQL must run it */
    DECLINE_MEMORY,    /* past a budget */
    DECLINE_NO_GPU,    /* PROCESSOR_GPU, and none is usable */
    DECLINE_FAULT,     /* a CUDA call or the engine failed */
    DECLINE_CORRUPT,   /* a chunk of `source` and `part` is damaged */
    DECLINE_MALFORMED, /* a message is invalid */
} DeclineReason;

typedef struct Declined {
    u32 reason; /* DeclineReason */
    u32 source;
    u32 part;
    char detail[244]; /* never holds table data */
} Declined;

typedef struct EngineStatus {
    u64 pid;
    char device[128]; /* empty without a usable GPU */
    char driver[32];
    char gpu_problem[256]; /* why there is none */
    double startup_ms;     /* of the GPU */
    u64 threads;
    u64 gpu_budget;
    u64 gpu_used;
    u64 gpu_peak;
    u64 host_budget;
    u64 host_used;
    u64 cpu_queries;
    u64 gpu_queries;
    u64 cache_hits; /* in chunks */
    u64 cache_misses;
    u64 compiles;
} EngineStatus;

typedef struct CachedColumn {
    u64 host_bytes;
    u64 gpu_approximation_bytes;
    u64 gpu_residual_bytes;
} CachedColumn;

#endif
