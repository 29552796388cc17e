/* Puts an EXCHANGE_BATCH into the import's table. */
#ifndef STRATA_PG_LOAD_ARROW_BATCH_PUT_H
#define STRATA_PG_LOAD_ARROW_BATCH_PUT_H

#include "pg/load/arrow/file_match.h"

/* `before` rows of the file precede it. Returns its own. What it allocates is the caller's to free. */
uint32 batch_put(Import *import, const FileMatch *match, Reader body, uint64 before);

#endif
