/*
 * A segment's pages never change, and their stamps hold its random id. So a page in the file that passes its
 * checks is right, whatever shared buffers hold. Any other may be unwritten or half written, and is left to
 * the buffer manager, which also tells real damage.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/uio.h>

#include "miscadmin.h"
#include "storage/fd.h"

#include "storage/blob_file.h"

#define BATCH_PAGES 32

/* Less is not worth opening a file for. */
#define MIN_BYTES (2 * PAGE_BODY_SIZE)

typedef struct OpenFile {
    int descriptor;     /* or -1 */
    BlockNumber number; /* of the relation's files, which hold RELSEG_SIZE pages each */
} OpenFile;

static void close_file(OpenFile *file)
{
    if (file->descriptor >= 0)
        CloseTransientFile(file->descriptor);
}

static void open_file(OpenFile *file, Relation relation, BlockNumber number)
{
    char path[MAXPGPATH];
    close_file(file);
    main_fork_path(relation, path);
    if (number > 0)
        snprintf(path + strlen(path), sizeof path - strlen(path), ".%u", number);
    *file = (OpenFile){OpenTransientFile(path, O_RDONLY | PG_BINARY), number};
}

/* Returns how many pages it got, which may be none. Each fills two of the parts. */
static uint32 read_batch(OpenFile *file, Relation relation, PageRun run, const struct iovec *parts)
{
    if (file->number != run.start / RELSEG_SIZE)
        open_file(file, relation, run.start / RELSEG_SIZE);
    if (file->descriptor < 0)
        return 0;
    pgstat_report_wait_start(WAIT_EVENT_DATA_FILE_READ);
    ssize_t size =
        preadv(file->descriptor, parts, (int)(2 * run.count), (off_t)(run.start % RELSEG_SIZE) * BLCKSZ);
    pgstat_report_wait_end();
    return Max(size, 0) / BLCKSZ;
}

/*
 * Takes the pages of one batch for as long as they are sound, and returns their bytes. The bodies are read
 * straight to their places, except where only a part of the first or the last is wanted.
 */
static uint64 take_batch(OpenFile *file, const Blob *blob, uint64 start, uint64 size, char *out)
{
    static char edges[2][PAGE_BODY_SIZE];
    PageHead heads[BATCH_PAGES];
    struct iovec parts[2 * BATCH_PAGES] = {0};
    uint32 index = (sizeof(BlobHeader) + start) / PAGE_BODY_SIZE;
    Size skipped = (sizeof(BlobHeader) + start) % PAGE_BODY_SIZE;
    PageRun run = blob_run_from(blob, index);
    run.count = Min(Min(run.count, BATCH_PAGES), blob_pages(start + size) - index);
    for (Size i = 0; i < run.count; i++) {
        bool is_whole = (i > 0 || skipped == 0) && (i + 1) * PAGE_BODY_SIZE - skipped <= size;
        parts[2 * i] = (struct iovec){&heads[i], sizeof(PageHead)};
        parts[2 * i + 1] =
            (struct iovec){is_whole ? out + (i * PAGE_BODY_SIZE - skipped) : edges[i > 0], PAGE_BODY_SIZE};
    }

    uint32 pages = read_batch(file, blob->relation, run, parts);
    uint64 done = 0;
    for (uint32 i = 0; i < pages; i++) {
        const char *body = parts[2 * i + 1].iov_base;
        if (!page_parts_are_sound(&heads[i], body, run.start + i, blob->kind, blob->owner + index + i))
            break;
        Size length = Min(size - done, PAGE_BODY_SIZE - skipped);
        if (length < PAGE_BODY_SIZE)
            page_copy_bytes(out + done, body + skipped, length);
        pgstat_count_buffer_read(blob->relation);
        done += length;
        skipped = 0;
    }
    return done;
}

void blob_file_read(const Blob *blob, uint64 start, uint64 size, void *out)
{
    Assert(blob->kind == PAGE_SEGMENT);
    blob_check_bounds(blob, start, size);
    OpenFile file = {.descriptor = -1, .number = InvalidBlockNumber};
    uint64 done = 0;
    while (size >= MIN_BYTES && done < size) {
        CHECK_FOR_INTERRUPTS();
        uint64 taken = take_batch(&file, blob, start + done, size - done, (char *)out + done);
        if (taken == 0)
            break;
        done += taken;
    }
    close_file(&file);
    blob_read(blob, start + done, size - done, (char *)out + done);
}
