/* The steps of VACUUM. They run beside readers and writers, and each leaves the table whole. */
#ifndef STRATA_STORAGE_VACUUM_H
#define STRATA_STORAGE_VACUUM_H

#include "pg/table/mvcc/settle.h"
#include "pg/table/row/visible_group.h"

typedef struct Vacuum {
    Relation relation;
    BufferAccessStrategy strategy;
    Settlement settlement;
    TransactionId announced; /* to standbys, as a conflict horizon */
    bool only_settles;       /* near wraparound: nothing is done that takes long or needs room */
    bool left_index_entries; /* of rows that are gone */
    int64 kept_rows;
    int64 uncommitted_rows; /* these two are among the kept ones */
    int64 recently_dead_rows;
    int64 removed_rows;
    int64 sealed_rows;
} Vacuum;

static inline double vacuum_live_rows(const Vacuum *vacuum)
{
    return (double)Max(vacuum->kept_rows - vacuum->uncommitted_rows - vacuum->recently_dead_rows, 0);
}

/* Freezes what it can and marks dead rows, in place. False if there is no such group. */
bool settle_group(Vacuum *vacuum, uint32 number);

/* Takes dead rows out of the segments' live masks. */
void mask_group(Relation relation, uint32 number);

/* Encodes the group's tail, with its small and mostly dead segments, as new segments. */
void seal_group(Vacuum *vacuum, uint32 number);

/* Unlinks the state pages that tell nothing, and the group itself if it is empty for good. */
void fold_group(Relation relation, uint32 number);

/* Updates the indexes' statistics; with `remove_entries`, first removes those of rows that are gone. */
void index_vacuum(const Vacuum *vacuum, Relation *indexes, int count, bool remove_entries);

/* Retires the pages that nothing points to. Returns how many are in use. */
BlockNumber sweep_pages(Relation relation);

/* Moves data to the file's start and cuts off its end, if the table can be had exclusively without a wait. */
void shrink_file(Relation relation, BlockNumber used_pages);

#endif
