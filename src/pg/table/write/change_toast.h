/*
 * Shortens a tuple for logical decoding as heap would for storing it. The chunks of an external value are
 * logged as inserts into the TOAST table, from which decoding rebuilds the value. None is stored there.
 */
#ifndef STRATA_PG_TABLE_WRITE_CHANGE_TOAST_H
#define STRATA_PG_TABLE_WRITE_CHANGE_TOAST_H

#include "access/heaptoast.h"
#include "utils/rel.h"

static inline bool change_toast_is_needed(HeapTuple tuple)
{
    return HeapTupleHasExternal(tuple) || tuple->t_len > TOAST_TUPLE_THRESHOLD;
}

/*
 * Returns the tuple to log, which must be this transaction's next change: decoding keeps chunks only until
 * then. A column of `unchanged` that becomes external gets no chunks, and is put in `*omitted`, if given; an
 * output plugin then reports it as unchanged. Both sets are of column_member(). Frees nothing that it
 * allocates.
 */
HeapTuple change_toast(Relation relation, HeapTuple tuple, const Bitmapset *unchanged, Bitmapset **omitted);

#endif
