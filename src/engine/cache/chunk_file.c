#include "engine/cache/chunk_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "common/format/chunk.h"

#define PAGES_PER_READ 64

bool chunk_place_is_valid(const ChunkPlace *place)
{
    return place->size >= CHUNK_HEADER_BYTES && MAX(place->size, place->offset) <= I64_MAX / 2 &&
           place->offset % FILE_PAGE_BYTES >= FILE_PAGE_HEAD_BYTES &&
           memchr(place->path, 0, sizeof place->path) && place->path[0] != '/' && !strstr(place->path, "..");
}

static bool read_bodies(int file, u64 offset, char *out, u64 size)
{
    char head[FILE_PAGE_HEAD_BYTES];
    while (size) {
        struct iovec parts[2 * PAGES_PER_READ];
        int count = 0;
        u64 end = offset;
        while (size && count + 2 <= 2 * PAGES_PER_READ) {
            if (end % FILE_PAGE_BYTES == 0) {
                parts[count++] = (struct iovec){head, sizeof head};
                end += sizeof head;
            }
            u64 length = MIN(size, FILE_PAGE_BYTES - end % FILE_PAGE_BYTES);
            parts[count++] = (struct iovec){out, length};
            end += length;
            out += length;
            size -= length;
        }
        if (preadv(file, parts, count, (off_t)offset) != (ssize_t)(end - offset))
            return false;
        offset = end;
    }
    return true;
}

bool chunk_file_read(const ChunkPlace *place, void *out)
{
    int file = open(place->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    bool is_whole = read_bodies(file, place->offset, out, place->size);
    close(file);
    return is_whole && chunk_stated_checksum(out) == place->checksum;
}
