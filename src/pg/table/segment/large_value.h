/*
 * Values that are stored apart from their rows, so that an update need not write them again. Nothing counts
 * the links: VACUUM keeps a value for as long as it finds one. A link never reaches PostgreSQL.
 */
#ifndef STRATA_PG_TABLE_SEGMENT_LARGE_VALUE_H
#define STRATA_PG_TABLE_SEGMENT_LARGE_VALUE_H

#include "access/detoast.h"

#include "pg/table/page/blob.h"
#include "pg/table/page/compat.h"

/* These two take a varlena. */
static inline bool value_is_link(Datum value)
{
    ValueLink link;
    if (!VARATT_IS_EXTERNAL_ONDISK(DatumGetPointer(value)))
        return false;
    memcpy(&link, VARDATA_EXTERNAL(DatumGetPointer(value)), sizeof link);
    return !OidIsValid(link.no_toast_table);
}

/* True of a link too. */
static inline bool value_is_large(Datum value)
{
    const char *varlena = DatumGetPointer(value);
    if (VARATT_IS_EXTERNAL(varlena) || VARATT_IS_COMPRESSED(varlena))
        return value_is_link(value) || toast_raw_datum_size(value) >= LARGE_VALUE_BYTES + VARHDRSZ;
    return VARSIZE_ANY_EXHDR(varlena) >= LARGE_VALUE_BYTES;
}

ValueLink link_of_datum(Datum value);
/* It is palloc'd. */
Datum datum_of_link(ValueLink link);

/*
 * Stores a varlena under blob_write()'s rules, unless it is a link already. If `optional`, a full disk gives
 * a link whose head is NO_PAGE.
 */
ValueLink large_value_write(Relation relation, Datum value, bool optional);
/* The pages that it would take. */
uint32 large_value_pages(Datum value);

Blob large_value_blob(Relation relation, ValueLink link);
/* Returns a palloc'd varlena. */
Datum large_value_read(Relation relation, ValueLink link);

#endif
