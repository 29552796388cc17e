#include "engine/runtime/temp_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The server removes such files when it starts, should the engine die before it has. */
#define NAME_PATTERN "pgsql_tmp_strata.XXXXXX"

u64 temp_file_room(const Query *query)
{
    return query->request->header.temp_file_bytes - query->budget.file_bytes;
}

static u64 whole_pages(u64 size)
{
    return roundup(size, (u64)getpagesize());
}

/* The disk's blocks are taken now, since a write to a mapping cannot fail gracefully. Sets errno
 * on failure. */
static void *map_new_file(const char *directory, u64 size)
{
    char path[sizeof((QueryHeader){0}.temp_directory) + sizeof NAME_PATTERN];
    snprintf(path, sizeof path, "%s/" NAME_PATTERN, directory);
    mkdir(directory, S_IRWXU | S_IRGRP | S_IXGRP);
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return MAP_FAILED;
    unlink(path);
    int error = posix_fallocate(file, 0, (off_t)size);
    void *memory = error ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    error = error ? error : errno;
    close(file);
    errno = error;
    return memory;
}

Block temp_file_map(Query *query, u64 size)
{
    const QueryHeader *header = &query->request->header;
    size = whole_pages(MAX(size, 1));
    if (size > temp_file_room(query))
        query_decline(query, DECLINE_MEMORY,
                      "the query does not fit in strata.host_memory (%llu MB) and temp_file_limit (%llu kB)",
                      (u64)host_pool.budget >> 20, header->temp_file_bytes >> 10);
    void *memory = map_new_file(header->temp_directory, size);
    if (memory == MAP_FAILED)
        query_decline(query, DECLINE_MEMORY, "could not make a temporary file of %llu MB: %m", size >> 20);
    query->budget.file_bytes += size;
    query->statistics.bytes_in_files = MAX(query->statistics.bytes_in_files, query->budget.file_bytes);
    return (Block){memory, size};
}

void temp_file_shrink(Query *query, Block *block, u64 size)
{
    size = whole_pages(size);
    if (size >= block->size)
        return;
    char *rest = (char *)block->address + size;
    if (size)
        madvise(rest, block->size - size, MADV_REMOVE);
    munmap(rest, block->size - size);
    query->budget.file_bytes -= block->size - size;
    block->size = size;
}
