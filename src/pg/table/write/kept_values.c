/*
 * The old version cannot die before this transaction ends, so VACUUM finds a link to each value until the new
 * version has its own.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "pg/table/row/slot.h"
#include "pg/table/scan/fetch.h"
#include "pg/table/segment/large_value.h"
#include "pg/table/write/kept_values.h"

static bool is_large(const TupleTableSlot *slot, int column)
{
    return !slot->tts_isnull[column] && TupleDescAttr(slot->tts_tupleDescriptor, column)->attlen == -1 &&
           value_is_large(slot->tts_values[column]);
}

static bool links_to_same(Relation relation, Datum old, Datum new)
{
    if (!value_is_link(old) || link_of_datum(old).size != toast_raw_datum_size(new) - VARHDRSZ)
        return false;
    struct varlena *stored =
        (struct varlena *)DatumGetPointer(large_value_read(relation, link_of_datum(old)));
    struct varlena *plain = PG_DETOAST_DATUM_PACKED(new);
    bool same = memcmp(VARDATA(stored), VARDATA_ANY(plain), VARSIZE_ANY_EXHDR(stored)) == 0;
    pfree(stored);
    if (PointerGetDatum(plain) != new)
        pfree(plain);
    return same;
}

static TupleTableSlot *alias_of(const TupleTableSlot *slot)
{
    TupleTableSlot *alias = MakeSingleTupleTableSlot(slot->tts_tupleDescriptor, &TTSOpsVirtual);
    memcpy(alias->tts_values, slot->tts_values, slot->tts_nvalid * sizeof(Datum));
    memcpy(alias->tts_isnull, slot->tts_isnull, slot->tts_nvalid * sizeof(bool));
    return ExecStoreVirtualTuple(alias);
}

TupleTableSlot *kept_values_link(Relation relation, ItemPointer old, TupleTableSlot *updated)
{
    TupleTableSlot *result = updated, *stored = NULL;
    slot_getallattrs(updated);
    for (int i = 0; i < updated->tts_nvalid; i++) {
        if (!is_large(updated, i))
            continue;
        if (!stored) {
            stored = table_slot_create(relation, NULL);
            slot_keep_links(stored);
            if (!fetch_row(relation, old, SnapshotAny, stored, NULL))
                elog(ERROR, "a changed row of \"%s\" is missing", RelationGetRelationName(relation));
        }
        if (slot_attisnull(stored, i + 1) ||
            !links_to_same(relation, stored->tts_values[i], updated->tts_values[i]))
            continue;
        result = result == updated ? alias_of(updated) : result;
        result->tts_values[i] = datum_of_link(link_of_datum(stored->tts_values[i]));
    }
    if (stored)
        ExecDropSingleTupleTableSlot(stored);
    return result;
}
