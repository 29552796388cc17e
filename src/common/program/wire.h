/* Builds and reads the bytes of messages. Every item is padded to 8 bytes, so it can be read in place. */
#ifndef STRATA_COMMON_PROGRAM_WIRE_H
#define STRATA_COMMON_PROGRAM_WIRE_H

#include "common/plane/portable.h"

/* Starts as all zero. After running out of memory it sets `failed` and ignores further writes. */
typedef struct Writer {
    char *data; /* malloc'd, unless it is borrowed */
    u64 size;
    u64 capacity;
    bool failed;
    bool borrowed; /* until it needs more room */
} Writer;

void writer_append(Writer *writer, const void *bytes, u64 size); /* without padding */
void writer_put(Writer *writer, const void *bytes, u64 size);
void *writer_put_room(Writer *writer, u64 size); /* for the caller to fill; NULL if it has failed */
void writer_put_u64(Writer *writer, u64 value);
void writer_free(Writer *writer);

/* After running out of bytes it sets `failed` and gives NULL or 0. */
typedef struct Reader {
    const char *data;
    u64 size;
    bool failed;
} Reader;

const void *reader_take(Reader *reader, u64 count, u64 item_size);
u64 reader_u64(Reader *reader);

#endif
