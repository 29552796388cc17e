/* Turns a column of bytes into numbers that sort as it does: here if its bytes give the order, otherwise in
 * the backend. */
#ifndef STRATA_ENGINE_STAGE_TEXT_RANKS_H
#define STRATA_ENGINE_STAGE_TEXT_RANKS_H

#include "engine/bind/host_rows.h"
#include "engine/ops/sort/sort.h"

/* Are there few enough strings in its dictionary to rank them all? */
bool ranks_by_dictionary(Query *query, const SqlValue *column, const SortKey *key, u64 rows);

/* NULL unless the key needs no ranks. Takes a pass over the relation, if its bytes give the order. */
const ShortBytes *short_bytes_of(Binder *binder, const Relation *relation, const SortKey *key);

/* Both give a rank for each row. Those of NULLs mean nothing. */
Node *rank_dictionary(Binder *binder, const SqlValue *column, const SortKey *key);
/* Rows that come after the first `wanted` in this key's order may tie. */
const i64 *rank_rows(const HostRows *rows, const SortKey *key, u64 wanted);

#endif
