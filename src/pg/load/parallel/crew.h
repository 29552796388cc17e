/* A backend and its parallel workers, who all do the same job on different rows. */
#ifndef STRATA_PG_LOAD_PARALLEL_CREW_H
#define STRATA_PG_LOAD_PARALLEL_CREW_H

#include "access/parallel.h"
#include "storage/buffile.h"

#define MAX_CREW 256
#define MAX_CREW_PARTS 6
#define WORKERS_BY_SIZE (-1)

/* Memory that the job needs. It holds no pointers. */
typedef struct CrewPart {
    void *bytes;
    Size size;
} CrewPart;

typedef struct Crew {
    int member;                  /* 0 for the leader */
    int workers;                 /* that were launched; only the leader knows */
    void *parts[MAX_CREW_PARTS]; /* shared by all */
    int rows_parameter;          /* where the leader reports crew_count()'s sums */
    int done_parameter;

    struct CrewShared *shared;
    ParallelContext *context;
    BufFile *notes;
} Crew;

/* `requested` is the user's number or WORKERS_BY_SIZE. The job is worth `segments` processes at most. */
int crew_choose_workers(int requested, double segments);

/*
 * Launches up to `workers`, which run this library's `function`. If it asks for any, the backend is in
 * parallel mode until crew_end(), so the transaction must have its xid.
 */
Crew *crew_start(const char *function, int workers, const CrewPart *parts, int count);

/* For the leader, once its own work is done. Waits a moment, and returns whether any worker is still busy. */
bool crew_wait(Crew *crew);

/* Ends the parts, and returns the sum of the rows. The notes can be read afterwards. */
uint64 crew_end(Crew *crew);

/* A worker's first and last steps. */
Crew *crew_join(dsm_segment *segment, shm_toc *contents);
void crew_leave(Crew *crew);

/* Adds to the rows written, and to what is done of the input. Returns the sum of the latter. */
uint64 crew_count(Crew *crew, uint64 rows, uint64 done);

/* Leaves bytes for the leader in a temporary file. It reads each member's in the order of their writing. */
void crew_note(Crew *crew, const void *bytes, Size size);

/* Returns false, and closes the file, after the last. */
bool crew_read_note(Crew *crew, void *bytes, Size size);

#endif
