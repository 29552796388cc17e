/* One column of one segment, to be packed from stored rows into planes. For the host and the device. */
#ifndef STRATA_CUDA_PLANE_JOB_H
#define STRATA_CUDA_PLANE_JOB_H

#include "common/plane/tile_profile.h"
#include "common/rules/runtime.h"

/* A field as word_field reads it. With no width, it is `min`. */
typedef struct JobField {
    i64 min;
    u32 offset;
    u32 width;
    u32 place;
} JobField;

typedef struct PlaneJob {
    const char *memory;
    u32 rows; /* 0 to skip the job */
    u32 stride;
    JobField value;
    JobField null;
    u32 float_bytes;
    TileProfile *tiles;
    Codes codes; /* where the planes go, once the tiles have been profiled */
} PlaneJob;

#endif
