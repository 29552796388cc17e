/*
 * Starts the sealer, a background worker, for the tables that have taken a few thousand changes. No shared
 * memory counts those: the numbers of new rows tell, and each backend counts its own deletes, updates and
 * locks.
 */
#ifndef STRATA_PG_TABLE_WRITE_SEALER_CALL_H
#define STRATA_PG_TABLE_WRITE_SEALER_CALL_H

#include "postmaster/bgworker.h"
#include "storage/lock.h"
#include "utils/rel.h"

#include "pg/table/page/layout.h"

/* The worker's bgw_extra. */
typedef struct SealerJob {
    Oid database;
    int count;
    Oid tables[(BGW_EXTRALEN - sizeof(Oid) - sizeof(int)) / sizeof(Oid)];
} SealerJob;

void sealer_call_init_module(void);

/* The worker is started when the transaction commits, if autovacuum is on for the table. */
void sealer_note_new_row(Relation relation, RowNumber row);
void sealer_note_changes(Relation relation, uint32 rows);

/* The worker holds this for its session, so that no other is started for the table. */
LOCKTAG sealer_lock_tag(Oid relid);

#endif
