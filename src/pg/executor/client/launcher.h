/* The background worker that keeps strata-engine running. */
#ifndef STRATA_PG_EXECUTOR_CLIENT_LAUNCHER_H
#define STRATA_PG_EXECUTOR_CLIENT_LAUNCHER_H

#include "postmaster/bgworker.h"

/* NULL if there is no free worker slot. A launcher that finds another one running exits. */
BackgroundWorkerHandle *launcher_register(void);

/* How often the running launcher has had to start the engine again. */
int64 launcher_restarts(void);

PGDLLEXPORT void strata_launcher_main(Datum unused);

#endif
