/*
 * The on-disk format. Everything lies in the relation's main fork:
 *
 *     metapage -> directory pages -> group pages -> segments and their live masks
 *                                                -> state pages -> tail pages and large rows
 *
 * A row version has a permanent number, which is never reused. Numbers are cut into groups, and a group into
 * blocks; a TID is a block and a place in it. docs/storage.md explains why the protocols are safe.
 */
#ifndef STRATA_PG_TABLE_PAGE_LAYOUT_H
#define STRATA_PG_TABLE_PAGE_LAYOUT_H

#include "access/transam.h"
#include "storage/bufpage.h"
#include "storage/itemptr.h"

#include "common/format/chunk.h"
#include "common/plane/chunk_place.h"

#define STORAGE_MAGIC 0x41525453

/*
 * Each version is a superset of the one before: what it adds is zero in older pages. So readers need not ask
 * for a table's version, and writers call header_raise_version() before they store anything new.
 */
#define OLDEST_STORAGE_VERSION 1
#define STORAGE_VERSION 2

#define META_BLOCK 0
#define SPACE_BLOCK 1
#define FIXED_PAGES 2
#define NO_PAGE 0 /* nothing points to the metapage */

typedef uint64 RowNumber;

#define NO_ROW PG_UINT64_MAX

#define BLOCK_ROWS 256
#define GROUP_ROWS SEGMENT_MAX_ROWS
#define GROUP_BLOCKS (GROUP_ROWS / BLOCK_ROWS)
#define GROUP_MAX_BYTES ((Size)48 << 20) /* unencoded; bounds the memory that makes or reads a segment */
#define GROUP_MAX_SEGMENTS 120

typedef enum PageKind {
    PAGE_META = 1,
    PAGE_SPACE,
    PAGE_DIRECTORY,
    PAGE_GROUP,
    PAGE_STATES,
    PAGE_TAIL,
    PAGE_SEGMENT,
    PAGE_MASK,
    PAGE_LARGE_ROW,
    PAGE_SHARED_STATES,
    PAGE_LARGE_VALUE,
    PAGE_WIPED,
    PAGE_KINDS,
} PageKind;

/* Follows PostgreSQL's page header. The body follows it, up to pd_lower. */
typedef struct PageStamp {
    uint32 checksum; /* of the rest of the stamp, the body and the block number */
    uint32 kind;
    uint64 owner;
} PageStamp;

typedef struct PageHead {
    char header[SizeOfPageHeaderData];
    PageStamp stamp;
} PageHead;

#define PAGE_BODY_START sizeof(PageHead)
#define PAGE_BODY_SIZE (BLCKSZ - PAGE_BODY_START)

#define MAX_OPEN_GROUPS 32
#define MAX_DIRECTORY_PAGES 1984
#define DIRECTORY_PAGE_GROUPS (PAGE_BODY_SIZE / sizeof(BlockNumber))
#define MAX_GROUPS (MAX_DIRECTORY_PAGES * DIRECTORY_PAGE_GROUPS)

/* What one VACUUM may have to leave to a later one. */
typedef enum VacuumChore {
    CHORE_INDEXES = 1,  /* they have entries of rows that are gone */
    CHORE_TRUNCATE = 2, /* the rows at the table's end are gone */
    CHORE_CONFLICT = 4, /* rewrite_horizon is set, and must be logged as a conflict before it wraps around */
    CHORE_INDEXES_BEGUN = 8, /* stands for CHORE_INDEXES while they are being cleaned */

    /* The steps of erasing dead rows' values, each of which leads to the next. */
    CHORE_PURGE = 16, /* segments are to be encoded without them */
    CHORE_SWEEP = 32, /* pages that nothing points to may hold them */
    CHORE_WIPE = 64,  /* retired and free pages may */
} VacuumChore;

typedef struct TableHeader {
    uint32 magic;
    uint16 version;
    uint16 inverted_version; /* tells another version from damage */
    Id128 table_id;
    uint64 layout_version;           /* rises before any page is given up */
    FullTransactionId newest_writer; /* no later top-level transaction has changed a row */
    int64 row_estimate;
    uint32 groups;
    uint32 chores; /* VacuumChore bits */
    uint32 open_count;
    uint32 open_groups[MAX_OPEN_GROUPS]; /* where inserts look for room */
    TransactionId rewrite_horizon;       /* the newest commit that CLUSTER forgot */
} TableHeader;

typedef struct MetaPage {
    TableHeader header;
    BlockNumber directory_pages[MAX_DIRECTORY_PAGES]; /* each is an array of group pages */
} MetaPage;

typedef struct PageRun {
    BlockNumber start;
    uint32 count;
} PageRun;

#define MAX_FREE_RUNS 1000

typedef struct SpacePage {
    FullTransactionId retired_at; /* snapshots that are newer than this cannot reach retired pages */
    BlockNumber pages;            /* no page from here on is in use */
    uint16 free_runs;
    uint16 retired_runs;
    PageRun runs[MAX_FREE_RUNS]; /* the free runs in order, then the retired ones; some may be empty */
} SpacePage;

/* What the system columns xmin and cmin show. It outlives freezing, so it says nothing of visibility. */
typedef struct Inserter {
    TransactionId xid;
    CommandId cid;
} Inserter;

/* The xmin of a frozen segment. Format 1 has FrozenTransactionId there, and no frozen_xmin. */
#define FROZEN_SEGMENT BootstrapTransactionId

/* Holds the values of rows `first` to `first + span` of its group, but for those that VACUUM has dropped. */
typedef struct SegmentEntry {
    Id128 id;
    BlockNumber head;
    BlockNumber live_mask; /* a row mask of the positions that are not dead, or NO_PAGE */
    uint32 first;
    uint32 span;
    uint32 rows;
    uint32 live_rows;
    TransactionId xmin; /* of the rows that have no state of their own */
    union {
        CommandId cmin;
        TransactionId frozen_xmin; /* only to be shown */
    };
} SegmentEntry;

typedef struct GroupHeader {
    uint64 bytes;
    uint32 next_offset;      /* rows below it have been written */
    TransactionId claim_xid; /* a loader that owns every offset from next_offset on */
    CommandId claim_cid;
    BlockNumber tail_page; /* takes the next tail row */
    uint32 closed;
    uint32 segment_count;
} GroupHeader;

typedef struct GroupPage {
    GroupHeader header;
    BlockNumber state_pages[GROUP_BLOCKS];
    SegmentEntry segments[GROUP_MAX_SEGMENTS]; /* in row order */
} GroupPage;

#define ROW_STATUS_MASK 0x07 /* the strongest MultiXactStatus in xmax */
#define ROW_XMAX_IS_MULTI 0x08
#define ROW_HAS_SUCCESSOR 0x10
#define ROW_MOVED 0x20       /* to another partition */
#define ROW_SPECULATIVE 0x40 /* successor_low holds the token */
#define ROW_DEAD 0x80        /* to every snapshot */

/*
 * A block's own state page is BLOCK_ROWS of these. A row whose xmin is 0 takes its segment's or its claim's.
 * One whose xmin is FrozenTransactionId is frozen, and only its segment may know its inserter.
 */
typedef struct RowState {
    TransactionId xmin;
    TransactionId xmax;
    CommandId cmin;
    CommandId cmax;
    BlockNumber tail_page; /* the values, unless a segment covers the row */
    uint32 successor_low;
    uint16 tail_item; /* a heap tuple's place in the page's body, or LARGE_ROW_ITEM */
#ifdef WORDS_BIGENDIAN
    uint8 frozen : 1;
    uint8 successor_high : 7;
#else
    uint8 successor_high : 7;
    uint8 frozen : 1; /* xmin and cmin are only to be shown: see state_xmin() */
#endif
    uint8 flags;
} RowState;

#define STATE_PAGE_SIZE (BLOCK_ROWS * sizeof(RowState))
#define LARGE_ROW_ITEM PG_UINT16_MAX /* tail_page is the head of a blob */

/* The cmax of a row that was updated only to be put in order. */
#define RELOCATING_COMMAND InvalidCommandId

#define STRIPE_ROWS 32
#define BLOCK_STRIPES (BLOCK_ROWS / STRIPE_ROWS)

/*
 * Blocks with few distinct states share a page of these, in any order. Each gives one state to some rows of a
 * stripe, none of which is in the tail. A row is in at most one, and a linked page has none for a block that
 * does not point to it.
 */
typedef struct SharedState {
    TransactionId xmin;
    TransactionId xmax;
    CommandId cmin;
    CommandId cmax;
    uint32 rows;     /* a bit for each; the entry is free if none is set */
    uint32 numbered; /* the rows that were given consecutive successors, of which the first follows */
    uint32 successor_low;
    uint16 stripe : 15; /* counted from the group's start */
    uint16 frozen : 1;
    uint8 successor_high;
    uint8 flags;
} SharedState;

#define PAGE_SHARED_STATES_MAX ((int)(PAGE_BODY_SIZE / sizeof(SharedState)))

#define BLOB_MAX_RUNS 16

/* Segments, masks, large rows and large values are blobs: immutable bytes that follow this header through its
 * runs. */
typedef struct BlobHeader {
    uint64 size;
    PageRun runs[BLOB_MAX_RUNS];
} BlobHeader;

/*
 * A value this long is a blob of its own, compressed, which all versions of its row link to. In a tail row
 * the link stands in a TOAST pointer. Such a tuple ends with a copy of its links, and has their count for its
 * typmod.
 */
#define LARGE_VALUE_BYTES ((Size)128 << 10)

typedef struct ValueLink {
    uint32 size;
    BlockNumber head;
    uint32 owner;
    Oid no_toast_table; /* InvalidOid */
} ValueLink;

typedef enum SegmentInserters {
    INSERTERS_UNKNOWN, /* format 1: the entry's, but for rows whose states say otherwise */
    INSERTERS_SAME,    /* the entry's xmin or frozen_xmin, and the header's cmin */
    INSERTERS_LISTED,  /* in INSERTER_CHUNKS chunks after the columns': the xids, then the command ids */
} SegmentInserters;

#define INSERTER_CHUNKS 2

#define SEGMENT_ANNEXED 0x01 /* the chunks that gain by an annex have one */
#define SEGMENT_HAS_LINKS 0x02

/*
 * A segment is this header, a RowMapBlock for every BLOCK_ROWS of its span if it has dropped rows, a
 * ChunkEntry for each chunk, and the chunks, each with its annex. Format 1's header is a uint64 count of
 * columns.
 */
typedef struct SegmentHeader {
#ifdef WORDS_BIGENDIAN
    CommandId cmin;
    uint8 flags;
    uint8 inserters;
    uint16 columns;
#else
    uint16 columns;
    uint8 inserters; /* SegmentInserters */
    uint8 flags;
    CommandId cmin;
#endif
} SegmentHeader;

typedef struct RowMapBlock {
    uint64 rows_before;
    uint64 present[BLOCK_ROWS / 64];
} RowMapBlock;

typedef enum AnnexKind {
    ANNEX_NONE,
    ANNEX_FOR_SKIPPING,
    ANNEX_WITH_LINKS,
} AnnexKind;

typedef struct ChunkEntry {
    uint64 start;
    uint64 size;
    uint64 checksum;
    int64 min;
    int64 max;
    uint64 step;
    uint32 nulls;
    uint8 form; /* ColumnForm: a type can change without a rewrite */
    uint8 kind;
    uint8 scale;
    uint8 packed; /* `step` and what follows are a PackedLayout */
    uint8 approximation_bits;
    uint8 residual_bits;
    uint8 tile_offsets;
    uint8 annex;       /* AnnexKind */
    uint32 plain_size; /* of the values as a heap tuple would hold them */
} ChunkEntry;

#define TEXT_BOUND_BYTES 58

/* The start of a string. Cutting strings short keeps their order, but for making some equal. */
typedef struct TextBound {
    uint8 size;
    char bytes[TEXT_BOUND_BYTES];
} TextBound;

/* The chunk has an empty string in its place. */
typedef struct LinkedValue {
    uint32 position;
    ValueLink link;
} LinkedValue;

/* A key sets BLOOM_PROBES bits, all in one line. */
#define BLOOM_PROBES 7
typedef struct BloomLine {
    uint64 words[8];
} BloomLine;

/* It lies right after its chunk. Then come the LinkedValues, in row order, and then the BloomLines. */
typedef struct ChunkAnnex {
    uint32 linked_values;
    uint32 bloom_lines;
    uint16 has_bounds;
    TextBound min;
    TextBound max;
} ChunkAnnex;

StaticAssertDecl(BLCKSZ == FILE_PAGE_BYTES, "strata needs 8 kB pages");
StaticAssertDecl(sizeof(PageHead) == FILE_PAGE_HEAD_BYTES, "the engine skips the heads");
StaticAssertDecl(offsetof(PageHead, stamp) == SizeOfPageHeaderData, "the stamp follows the header");
StaticAssertDecl(sizeof(MetaPage) <= PAGE_BODY_SIZE, "the metapage fits");
StaticAssertDecl(sizeof(SpacePage) <= PAGE_BODY_SIZE, "the space page fits");
StaticAssertDecl(sizeof(GroupPage) <= PAGE_BODY_SIZE, "a group page fits");
StaticAssertDecl(STATE_PAGE_SIZE <= PAGE_BODY_SIZE, "a state page fits");
StaticAssertDecl(sizeof(TableHeader) == 192 && sizeof(SegmentHeader) == 8 && sizeof(SegmentEntry) == 48 &&
                     sizeof(RowState) == 28,
                 "format 1 has these sizes");
StaticAssertDecl((MAX_GROUPS * GROUP_ROWS) >> (32 + 7) == 0, "a successor can be any row");

static inline bool segment_is_frozen(const SegmentEntry *entry)
{
    return !TransactionIdIsNormal(entry->xmin);
}

static inline void segment_freeze(SegmentEntry *entry, TransactionId shown_xmin)
{
    entry->xmin = FROZEN_SEGMENT;
    entry->frozen_xmin = shown_xmin;
}

static inline RowNumber state_successor(const RowState *state)
{
    return (RowNumber)state->successor_high << 32 | state->successor_low;
}

static inline void state_set_successor(RowState *state, RowNumber successor)
{
    state->flags |= ROW_HAS_SUCCESSOR;
    state->successor_low = (uint32)successor;
    state->successor_high = successor >> 32;
}

static inline RowNumber row_number(uint32 group, uint32 offset)
{
    return (RowNumber)group * GROUP_ROWS + offset;
}

static inline uint32 row_group(RowNumber number)
{
    return number / GROUP_ROWS;
}

static inline uint32 row_offset(RowNumber number)
{
    return number % GROUP_ROWS;
}

static inline ItemPointerData row_tid(RowNumber number)
{
    ItemPointerData tid;
    ItemPointerSet(&tid, number / BLOCK_ROWS, number % BLOCK_ROWS + 1);
    return tid;
}

static inline bool tid_names_row(ItemPointer tid)
{
    return ItemPointerIsValid(tid) && ItemPointerGetOffsetNumberNoCheck(tid) <= BLOCK_ROWS;
}

static inline RowNumber tid_row(ItemPointer tid)
{
    return (RowNumber)ItemPointerGetBlockNumberNoCheck(tid) * BLOCK_ROWS +
           ItemPointerGetOffsetNumberNoCheck(tid) - 1;
}

/* Names the own state page of a row's block. A shared one is named by its group. */
static inline uint64 state_page_owner(RowNumber number)
{
    return number / BLOCK_ROWS;
}

#endif
