/* Where in its files an import is, for the context of an error. */
#ifndef STRATA_PG_LOAD_TARGET_PLACE_H
#define STRATA_PG_LOAD_TARGET_PLACE_H

#include "commands/copy.h"

#define PLACE_NUMBER_BITS 40

typedef struct Place {
    const char **paths;
    const char *unit; /* what `number` counts, from 1 */
    int file;
    uint64 number;        /* or 0 */
    const char *column;   /* or NULL */
    CopyFromState parser; /* knows the line and the column, while it is set */
    ErrorContextCallback callback;
} Place;

/* Errors name the place between these two calls. */
void place_show(Place *place);
void place_hide(Place *place);

/* The file and the number in one word. The next row's is one more. */
static inline uint64 place_pack(const Place *place)
{
    return (uint64)place->file << PLACE_NUMBER_BITS | place->number;
}

static inline void place_unpack(Place *place, uint64 packed)
{
    place->file = (int)(packed >> PLACE_NUMBER_BITS);
    place->number = packed & ((UINT64CONST(1) << PLACE_NUMBER_BITS) - 1);
    place->column = NULL;
    place->parser = NULL;
}

#endif
