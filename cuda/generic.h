/* What the generic kernel interprets. For the host and the device. */
#ifndef STRATA_CUDA_GENERIC_H
#define STRATA_CUDA_GENERIC_H

#include "cuda/launch.h"

#define GENERIC_THREADS 256
#define GENERIC_SLOTS 56       /* a lane's values */
#define GENERIC_ROOM_WORDS 144 /* for all of its TRANSIENT_OPERATIONS */
#define GENERIC_KEY_WORDS 24
#define GENERIC_CACHE_WORDS 2560 /* a block's accumulators */
#define GENERIC_CACHE_SLOTS 1024

/* With their operands. An operation has its Op for a code, and `number` says where its room starts. */
typedef enum InstructionCode {
#define DECLARE_CODE(name, R, A, B, C, definition) DO_##name,
    OPERATIONS(DECLARE_CODE)
    TRANSIENT_OPERATIONS(DECLARE_CODE)
#undef DECLARE_CODE
        DO_ROW,
    DO_CODE, /* these five: a is the readers, and `detail` says whether they are approximate */
    DO_IS_NULL,
    DO_DISPLAY_SCALE,
    DO_TEXT,
    DO_CELL_SPAN,
    DO_CHECK,
    DO_STORE,   /* a at b + `number`, in `detail` bytes */
    DO_SET_BIT, /* these four: a is the value, and b the address */
    DO_CLAIM_BIT,
    DO_EXCHANGE, /* `detail` says whether to look first */
    DO_COPY_BYTES,
    DO_KEY,        /* a is word `number` of the key */
    DO_FIND_GROUP, /* a is the position */
    DO_ACCUMULATE, /* a into accumulator `number` */

    /* The whole warp does the rest, and all its lanes jump together, to `number`. */
    DO_FILTER, /* jumps if no lane is left */
    DO_APPEND, /* a is the capacity, and with `detail`, b the cursors */
    DO_KEEP,   /* a is the text, and with `detail`, b the store */
    /* A walk is a slot: its low half is the next candidate, and its high half the first that has passed, or
     * WALK_OWED if the row is to go on even without one. */
    DO_START_WALK, /* from a; `detail` says whether that is owed */
    DO_CANDIDATE,  /* of the walk a; jumps if no lane has one */
    DO_TRY, /* the walk `to` goes on by the links c; a is the condition, b the error, `detail` TryFlags */
    DO_FIRST_MATCH, /* of the walk a */
    DO_UNMATCHED,   /* jumps if the walk a owes any lane's row */
    DO_JUMP,
    DO_END,
} InstructionCode;

#define WALK_OWED (-1)

typedef enum TryFlag {
    TRY_FIRST_ONLY = 1,
    TRY_HAS_LINKS = 2,
} TryFlag;

/* An operand is a slot; or if it is negative, the complement of a constant's position. */
typedef struct __attribute__((aligned(16))) Instruction {
    u16 code;
    u16 detail;
    u32 number;
    short to;
    short a;
    short b;
    short c;
} Instruction;

/* As a ScanFilter. */
typedef struct GenericFilter {
    i64 readers;
    i64 low;
    i64 high;
    i64 bitmap;
    u64 size;
    u32 shift;
    u8 is_range;
    u8 is_summary;
    u8 wants_nulls;
    u8 is_approximate;
} GenericFilter;

typedef struct GenericLaunch {
    Launch launch;
    const Instruction *instructions;
    const i128 *constants;
    const GenericFilter *filters;
    const u8 *accumulator_kinds;
    u32 filter_count;
    u32 accumulator_count;
    u32 cached_groups;
    GroupShape shape;
} GenericLaunch;

#endif
