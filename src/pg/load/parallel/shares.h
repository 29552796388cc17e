/*
 * Hands out numbered units of work so that each member of a crew gets long runs of them: its segments are
 * then full, and hold neighbouring rows. Whoever has none takes the second half of the longest run.
 */
#ifndef STRATA_PG_LOAD_PARALLEL_SHARES_H
#define STRATA_PG_LOAD_PARALLEL_SHARES_H

#include "storage/spin.h"

#include "pg/load/parallel/crew.h"

typedef struct Shares {
    slock_t mutex;
    uint64 least; /* fewer units are not worth a segment of their own */
    struct {
        uint64 next;
        uint64 end;
    } runs[MAX_CREW];
} Shares;

/* All units start as the leader's. They are thought to fill `segments`. */
void shares_init(Shares *shares, uint64 units, double segments);

/* False when none is left for this member. */
bool shares_take(Shares *shares, int member, uint64 *unit);

#endif
