/*
 * The on-disk format, version 1. Everything lies in the relation's main fork:
 *
 *     metapage -> directory pages -> group pages -> segments and their live masks
 *                                                -> state pages -> tail pages and large rows
 *
 * A row version has a permanent number, which is never reused. Numbers are cut into groups, and a group into
 * blocks; a TID is a block and a place in it. docs/storage.md explains why the protocols are safe.
 */
#ifndef STRATA_STORAGE_LAYOUT_H
#define STRATA_STORAGE_LAYOUT_H

#include "access/transam.h"
#include "storage/bufpage.h"
#include "storage/itemptr.h"

#include "common/format/chunk.h"
#include "common/plane/chunk_place.h"

#define STORAGE_MAGIC 0x41525453
#define STORAGE_VERSION 1

#define META_BLOCK 0
#define SPACE_BLOCK 1
#define FIXED_PAGES 2
#define NO_PAGE 0 /* nothing points to the metapage */

typedef uint64 RowNumber;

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

typedef struct TableHeader {
    uint32 magic;
    uint16 version;
    uint16 inverted_version; /* tells another version from damage */
    Id128 table_id;
    uint64 layout_version;           /* rises before any page is given up */
    FullTransactionId newest_writer; /* no later top-level transaction has changed a row */
    int64 row_estimate;
    uint32 groups;
    uint32 indexes_need_vacuum;
    uint32 open_count;
    uint32 open_groups[MAX_OPEN_GROUPS]; /* where inserts look for room */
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
    CommandId cmin;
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

/* A state page is BLOCK_ROWS of these. A row whose xmin is 0 takes its segment's or its claim's. */
typedef struct RowState {
    TransactionId xmin;
    TransactionId xmax;
    CommandId cmin;
    CommandId cmax;
    BlockNumber tail_page; /* the values, unless a segment covers the row */
    uint32 successor_low;
    uint16 tail_item; /* a heap tuple's place in the page's body, or LARGE_ROW_ITEM */
    uint8 successor_high;
    uint8 flags;
} RowState;

#define STATE_PAGE_SIZE (BLOCK_ROWS * sizeof(RowState))
#define LARGE_ROW_ITEM PG_UINT16_MAX /* tail_page is the head of a blob */

#define BLOB_MAX_RUNS 16

/* Segments, masks and large rows are blobs: immutable bytes that follow this header through its runs. */
typedef struct BlobHeader {
    uint64 size;
    PageRun runs[BLOB_MAX_RUNS];
} BlobHeader;

/* A segment is a uint64 count of columns, a RowMapBlock for every BLOCK_ROWS of its span if it has dropped
 * rows, a ChunkEntry a column, and the chunks. */
typedef struct RowMapBlock {
    uint64 rows_before;
    uint64 present[BLOCK_ROWS / 64];
} RowMapBlock;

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
    uint8 unused;
    uint32 plain_size; /* of the values as a heap tuple would hold them */
} ChunkEntry;

StaticAssertDecl(BLCKSZ == FILE_PAGE_BYTES, "strata needs 8 kB pages");
StaticAssertDecl(sizeof(PageHead) == FILE_PAGE_HEAD_BYTES, "the engine skips the heads");
StaticAssertDecl(offsetof(PageHead, stamp) == SizeOfPageHeaderData, "the stamp follows the header");
StaticAssertDecl(sizeof(MetaPage) <= PAGE_BODY_SIZE, "the metapage fits");
StaticAssertDecl(sizeof(SpacePage) <= PAGE_BODY_SIZE, "the space page fits");
StaticAssertDecl(sizeof(GroupPage) <= PAGE_BODY_SIZE, "a group page fits");
StaticAssertDecl(STATE_PAGE_SIZE <= PAGE_BODY_SIZE, "a state page fits");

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

/* Names the state page of a row's block. */
static inline uint64 state_page_owner(RowNumber number)
{
    return number / BLOCK_ROWS;
}

#endif
