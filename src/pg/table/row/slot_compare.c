/* A slot decodes no more columns than the comparison reaches. */
#include "postgres.h"

#include "utils/datum.h"

#include "pg/table/column/column_form.h"
#include "pg/table/row/slot_compare.h"

bool slots_agree_on(TupleTableSlot *a, TupleTableSlot *b, int column)
{
    bool a_null, b_null;
    Datum left = slot_getattr(a, column + 1, &a_null), right = slot_getattr(b, column + 1, &b_null);
    Form_pg_attribute attribute = TupleDescAttr(a->tts_tupleDescriptor, column);
    if (a_null || b_null)
        return a_null == b_null;
    if (!attribute->attbyval)
        return datum_image_eq(left, right, false, attribute->attlen);
    return column_code(FORM_SIGNED, attribute->attlen, left) ==
           column_code(FORM_SIGNED, attribute->attlen, right);
}

bool slots_agree_on_all(TupleTableSlot *a, TupleTableSlot *b, const Bitmapset *columns)
{
    for (int member = -1; (member = bms_next_member(columns, member)) >= 0;)
        if (!slots_agree_on(a, b, member - column_member(0)))
            return false;
    return true;
}
