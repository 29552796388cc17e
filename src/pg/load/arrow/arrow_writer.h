/* A destination for a query's rows that writes them to a Parquet or an Arrow file. */
#ifndef STRATA_PG_LOAD_ARROW_ARROW_WRITER_H
#define STRATA_PG_LOAD_ARROW_ARROW_WRITER_H

#include "tcop/dest.h"

#include "common/protocol/exchange.h"

/* It writes to `draft`, while errors name `path`. The file is complete once the query has run. */
DestReceiver *arrow_writer_create(FileFormat format, const char *path, const char *draft);

/* Returns the rows that were written. */
uint64 arrow_writer_end(DestReceiver *receiver);

#endif
