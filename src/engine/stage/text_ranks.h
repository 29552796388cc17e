/* Turns a column of bytes into numbers that sort as it does. */
#ifndef STRATA_ENGINE_STAGE_TEXT_RANKS_H
#define STRATA_ENGINE_STAGE_TEXT_RANKS_H

#include "engine/bind/host_rows.h"

/* A rank for each row, ascending. Those of NULLs mean nothing. */
u64 *text_ranks(const HostRows *rows, const SortKey *key);

#endif
