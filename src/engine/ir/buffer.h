/* Memory that passes will use. It has no address until the scheduler gives it one. */
#ifndef STRATA_ENGINE_IR_BUFFER_H
#define STRATA_ENGINE_IR_BUFFER_H

#include "common/plane/portable.h"

struct Device;

typedef enum BufferKind {
    BUFFER_WORKING,  /* read at random, so it must lie on the device */
    BUFFER_STREAMED, /* mostly gone through in order, so it may overflow */
    BUFFER_OUTBOUND, /* only the host will read it */
    /* Host data that is placed when a pass first needs it, and never written. */
    BUFFER_BYTES,
    BUFFER_ENTRY,   /* the block of a CacheEntry */
    BUFFER_STRINGS, /* the Texts of a Strings */
} BufferKind;

typedef struct Buffer {
    BufferKind kind;
    u64 size;
    const u64
        *items;  /* optional: a count that an earlier task finds. `size` is then for each, and one more */
    u32 padding; /* bytes to add to that */
    i32 last_stage;
    const void *source;

    /* Set by the scheduler. */
    char *address;
    const struct Device *device; /* for which host data was placed */
    const char *on_host;         /* if the host can read it as it is */
} Buffer;

#endif
