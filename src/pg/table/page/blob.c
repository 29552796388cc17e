/* Writes, reads and copies blobs. Each page's stamp holds the blob's owner plus the page's index. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/table/page/blob.h"
#include "pg/table/page/space.h"

typedef struct PartCursor {
    const BlobPart *part;
    Size done;
} PartCursor;

uint32 blob_pages(uint64 size)
{
    return (sizeof(BlobHeader) + size + PAGE_BODY_SIZE - 1) / PAGE_BODY_SIZE;
}

static PageRun run_from(const BlobHeader *header, uint32 index)
{
    const PageRun *run = header->runs;
    while (index >= run->count)
        index -= run++->count;
    return (PageRun){run->start + index, run->count - index};
}

static bool is_large_for_cache(Relation relation)
{
    return !RelationUsesLocalBuffers(relation) && space_file_pages(relation) > (BlockNumber)NBuffers / 4;
}

/* One ring of each type serves the whole backend, however many segments and partitions it goes through. */
static BufferAccessStrategy ring_for(Relation relation, BufferAccessStrategyType type,
                                     BufferAccessStrategy *ring)
{
    if (!is_large_for_cache(relation))
        return NULL;
    if (!*ring) {
        MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
        *ring = GetAccessStrategy(type);
        MemoryContextSwitchTo(caller);
    }
    return *ring;
}

BufferAccessStrategy blob_bulk_read_strategy(Relation relation)
{
    static BufferAccessStrategy ring;
    return ring_for(relation, BAS_BULKREAD, &ring);
}

static BufferAccessStrategy bulk_write_strategy(Relation relation)
{
    static BufferAccessStrategy ring;
    return ring_for(relation, BAS_BULKWRITE, &ring);
}

static void fill_page(Buffer buffer, PartCursor *cursor, const BlobPart *end)
{
    while (cursor->part < end && page_body_size(buffer) < PAGE_BODY_SIZE) {
        Size used = page_body_size(buffer);
        Size size = Min(cursor->part->size - cursor->done, PAGE_BODY_SIZE - used);
        if (size > 0)
            edit_write(buffer, (char *)page_body(buffer) + used,
                       (const char *)cursor->part->bytes + cursor->done, size);
        cursor->done += size;
        if (cursor->done == cursor->part->size)
            *cursor = (PartCursor){cursor->part + 1, 0};
    }
}

static void format_page(Buffer buffer, PageKind kind, uint64 owner, const BlobHeader *header,
                        PartCursor *cursor, const BlobPart *end)
{
    edit_format(buffer, kind, owner, 0);
    if (BufferGetBlockNumber(buffer) == header->runs[0].start)
        edit_write(buffer, page_body(buffer), header, sizeof *header);
    fill_page(buffer, cursor, end);
}

void blob_format(const Buffer *pages, PageKind kind, uint64 owner, BlobPart whole)
{
    BlobHeader header = {.size = whole.size};
    PartCursor cursor = {&whole, 0};
    uint32 count = blob_pages(whole.size);
    Assert(count <= BLOB_MAX_RUNS);
    for (uint32 index = 0; index < count; index++)
        header.runs[index] = (PageRun){BufferGetBlockNumber(pages[index]), 1};
    for (uint32 index = 0; index < count; index++)
        format_page(pages[index], kind, owner + index, &header, &cursor, &whole + 1);
}

static BlockNumber write_below(Relation relation, PageKind kind, uint64 owner, const BlobPart *parts,
                               int count, BlockNumber limit)
{
    Assert(space_is_safe_from_sweep(relation));
    BlobHeader header = {0};
    for (int i = 0; i < count; i++)
        header.size += parts[i].size;
    uint32 pages = blob_pages(header.size);
    if (!space_allocate(relation, pages, limit, header.runs, BLOB_MAX_RUNS))
        return NO_PAGE;

    BufferAccessStrategy strategy = bulk_write_strategy(relation);
    PartCursor cursor = {parts, 0};
    for (uint32 index = 0; index < pages; index++) {
        CHECK_FOR_INTERRUPTS();
        Buffer buffer = page_lock_new(relation, run_from(&header, index).start, strategy);
        edit_begin(relation);
        format_page(buffer, kind, owner + index, &header, &cursor, parts + count);
        edit_finish();
        UnlockReleaseBuffer(buffer);
    }
    return header.runs[0].start;
}

BlockNumber blob_write(Relation relation, PageKind kind, uint64 owner, const BlobPart *parts, int count)
{
    return write_below(relation, kind, owner, parts, count, SPACE_NEEDED);
}

BlockNumber blob_write_if_room(Relation relation, PageKind kind, uint64 owner, const BlobPart *parts,
                               int count)
{
    return write_below(relation, kind, owner, parts, count, MaxBlockNumber);
}

Blob blob_open(Relation relation, BlockNumber head, PageKind kind, uint64 owner)
{
    Assert(head != NO_PAGE);
    Buffer buffer = page_lock(relation, head, kind, owner, BUFFER_LOCK_SHARE);
    Blob blob = {
        .relation = relation, .kind = kind, .owner = owner, .header = *(BlobHeader *)page_body(buffer)};
    UnlockReleaseBuffer(buffer);
    return blob;
}

static void check_bounds(const Blob *blob, uint64 start, uint64 size)
{
    if (start > blob->header.size || size > blob->header.size - start)
        report_damage(blob->relation, "The data at block %u ends too soon", blob->header.runs[0].start);
}

void blob_read(const Blob *blob, uint64 start, uint64 size, void *out)
{
    check_bounds(blob, start, size);
    for (uint64 done = 0; done < size;) {
        uint64 place = sizeof(BlobHeader) + start + done;
        uint32 index = place / PAGE_BODY_SIZE;
        Size skipped = place % PAGE_BODY_SIZE;
        Size length = Min(size - done, PAGE_BODY_SIZE - skipped);
        CHECK_FOR_INTERRUPTS();
        Buffer buffer = page_lock_with(blob->relation, run_from(&blob->header, index).start, blob->kind,
                                       blob->owner + index, BUFFER_LOCK_SHARE, blob->strategy);
        page_copy_bytes((char *)out + done, (char *)page_body(buffer) + skipped, length);
        UnlockReleaseBuffer(buffer);
        done += length;
    }
}

bool blob_locate(const Blob *blob, uint64 start, uint64 size, ChunkPlace *place)
{
    check_bounds(blob, start, size);
    uint32 index = (sizeof(BlobHeader) + start) / PAGE_BODY_SIZE;
    uint32 pages = blob_pages(start + size) - index;
    PageRun run = run_from(&blob->header, index);
    if (run.count < pages || run.start % RELSEG_SIZE + pages > RELSEG_SIZE)
        return false;
    char path[MAXPGPATH];
    main_fork_path(blob->relation, path);
    if (run.start >= RELSEG_SIZE)
        snprintf(path + strlen(path), sizeof path - strlen(path), ".%u", run.start / RELSEG_SIZE);
    place->offset = (uint64)(run.start % RELSEG_SIZE) * BLCKSZ + PAGE_BODY_START +
                    (sizeof(BlobHeader) + start) % PAGE_BODY_SIZE;
    return strlcpy(place->path, path, sizeof place->path) < sizeof place->path;
}

void *blob_read_copy(const Blob *blob, uint64 start, uint64 size)
{
    check_bounds(blob, start, size);
    void *copy = palloc_extended(size, MCXT_ALLOC_HUGE);
    blob_read(blob, start, size, copy);
    return copy;
}

BlockNumber blob_end(const Blob *blob)
{
    BlockNumber end = 0;
    for (int i = 0; i < BLOB_MAX_RUNS; i++)
        end = Max(end, blob->header.runs[i].start + blob->header.runs[i].count);
    return end;
}

BlockNumber blob_copy_below(const Blob *blob, BlockNumber limit)
{
    void *bytes = blob_read_copy(blob, 0, blob->header.size);
    BlobPart whole = {bytes, blob->header.size};
    BlockNumber head = write_below(blob->relation, blob->kind, blob->owner, &whole, 1, limit);
    pfree(bytes);
    return head;
}
