/* The choice of values follows heap's, because it shows: only an external value can be left out of
 * an update. */
#include "postgres.h"

#include "access/detoast.h"
#include "access/table.h"
#include "access/toast_helper.h"
#include "access/toast_internals.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "pg/table/page/compat.h"
#include "pg/table/row/slot_compare.h"
#include "pg/table/write/change_record.h"
#include "pg/table/write/change_toast.h"

#define CHUNK_SIZE (32 << 10)

/* Neither pglz nor LZ4 shrinks a value 256 times, so this much never fits a page. */
#define SURELY_EXTERNAL_SIZE (256 * BLCKSZ)

typedef struct Toaster {
    ToastTupleContext row;
    TupleDesc descriptor;
    bool has_toast_table;
    bool logged_chunks;
    const Bitmapset *unchanged;
    Bitmapset *omitted;
} Toaster;

static void log_chunks(Oid toast_relid, Oid value_id, const char *bytes, Size size)
{
    /* Until commit, so that the TOAST table keeps the file that the records name. */
    Relation toast = table_open(toast_relid, RowExclusiveLock);
    bytea *chunk = palloc(VARHDRSZ + Min(size, CHUNK_SIZE));
    for (Size done = 0; done < size; done += CHUNK_SIZE) {
        CHECK_FOR_INTERRUPTS();
        Size length = Min(size - done, CHUNK_SIZE);
        SET_VARSIZE(chunk, VARHDRSZ + length);
        memcpy(VARDATA(chunk), bytes + done, length);
        Datum values[] = {ObjectIdGetDatum(value_id), Int32GetDatum(done / CHUNK_SIZE),
                          PointerGetDatum(chunk)};
        bool nulls[lengthof(values)] = {0};
        HeapTuple tuple = heap_form_tuple(RelationGetDescr(toast), values, nulls);
        change_record_insert(toast, tuple);
        heap_freetuple(tuple);
    }
    pfree(chunk);
    table_close(toast, NoLock);
}

static void move_out(Toaster *toaster, int column)
{
    static Oid last_value_id; /* need only differ within a row */
    Datum *datum = &toaster->row.ttc_values[column];
    struct varlena *value = (struct varlena *)DatumGetPointer(*datum);
    uint32 size = VARSIZE_ANY_EXHDR(value);
    Assert(size > 0); /* without a chunk, it would pass for unchanged */
    varatt_external external = {.va_rawsize = (int32)toast_raw_datum_size(*datum),
                                .va_extinfo = size,
                                .va_valueid = ++last_value_id,
                                .va_toastrelid = toaster->row.ttc_rel->rd_rel->reltoastrelid};
    if (VARATT_IS_COMPRESSED(value))
        VARATT_EXTERNAL_SET_SIZE_AND_COMPRESS_METHOD(external, size,
                                                     VARDATA_COMPRESSED_GET_COMPRESS_METHOD(value));
    if (bms_is_member(column_member(column), toaster->unchanged)) {
        toaster->omitted = bms_add_member(toaster->omitted, column_member(column));
    } else {
        log_chunks(external.va_toastrelid, external.va_valueid, VARDATA_ANY(value), size);
        toaster->logged_chunks = true;
    }
    struct varlena *pointer = palloc(TOAST_POINTER_SIZE);
    SET_VARTAG_EXTERNAL(pointer, VARTAG_ONDISK);
    memcpy(VARDATA_EXTERNAL(pointer), &external, sizeof external);
    *datum = PointerGetDatum(pointer);
    toaster->row.ttc_attr[column].tai_colflags = TOASTCOL_IGNORE;
}

/* What a tuple of `size` bytes leaves for its values. */
static Size room_in(const Toaster *toaster, Size size)
{
    Size null_bits = toaster->row.ttc_flags & TOAST_HAS_NULLS ? BITMAPLEN(toaster->descriptor->natts) : 0;
    return size - Min(size, MAXALIGN(SizeofHeapTupleHeader + null_bits));
}

static bool fits(const Toaster *toaster, Size size)
{
    CHECK_FOR_INTERRUPTS();
    return heap_compute_data_size(toaster->descriptor, toaster->row.ttc_values, toaster->row.ttc_isnull) <=
           room_in(toaster, size);
}

/* Returns -1 if the tuple fits `size` or has no such value. `main` picks the columns of storage MAIN. */
static int next_to_shorten(Toaster *toaster, Size size, bool to_compress, bool main)
{
    return fits(toaster, size) ? -1 : toast_tuple_find_biggest_attribute(&toaster->row, to_compress, main);
}

static void compress_values(Toaster *toaster, Size size, bool main)
{
    for (int i; (i = next_to_shorten(toaster, size, true, main)) >= 0;) {
        ToastAttrInfo *value = &toaster->row.ttc_attr[i];
        bool will_be_omitted =
            value->tai_size > SURELY_EXTERNAL_SIZE && bms_is_member(column_member(i), toaster->unchanged);
        if (will_be_omitted || TupleDescAttr(toaster->descriptor, i)->attstorage == TYPSTORAGE_EXTERNAL)
            value->tai_colflags |= TOASTCOL_INCOMPRESSIBLE;
        else
            toast_tuple_try_compression(&toaster->row, i);
        if (!main && toaster->has_toast_table && (Size)value->tai_size > room_in(toaster, size))
            move_out(toaster, i);
    }
}

static void move_values_out(Toaster *toaster, Size size, bool main)
{
    for (int i; toaster->has_toast_table && (i = next_to_shorten(toaster, size, false, main)) >= 0;)
        move_out(toaster, i);
}

/* SET STORAGE PLAIN does not limit a strata row. A type that is plain itself cannot read an
 * external value. */
static void move_plain_values_out(Toaster *toaster)
{
    for (int i = 0; i < toaster->descriptor->natts && !fits(toaster, MAX_NEW_TUPLE_SIZE); i++) {
        Form_pg_attribute attribute = TupleDescAttr(toaster->descriptor, i);
        if (attribute->attlen == -1 && attribute->attstorage == TYPSTORAGE_PLAIN &&
            !toaster->row.ttc_isnull[i] && (Size)toaster->row.ttc_attr[i].tai_size > TOAST_POINTER_SIZE &&
            TypeIsToastable(attribute->atttypid))
            move_out(toaster, i);
    }
}

/* Whether the row would overflow a page even with every long value external. */
static bool is_too_wide_for_heap(const Toaster *toaster)
{
    Size size = 0;
    for (int i = 0; i < toaster->descriptor->natts; i++) {
        int length = TupleDescAttr(toaster->descriptor, i)->attlen;
        if (!toaster->row.ttc_isnull[i])
            size += length == -1 ? Min((Size)toaster->row.ttc_attr[i].tai_size, TOAST_POINTER_SIZE)
                                 : (Size)Max(length, 0);
    }
    return size > room_in(toaster, MaxHeapTupleSize);
}

static void shorten(Toaster *toaster)
{
    bool wide = is_too_wide_for_heap(toaster);
    Size target = wide ? MAX_NEW_TUPLE_SIZE
                       : (Size)RelationGetToastTupleTarget(toaster->row.ttc_rel, TOAST_TUPLE_TARGET);
    compress_values(toaster, target, false);
    move_values_out(toaster, target, false);
    compress_values(toaster, target, true);
    move_values_out(toaster, Max(target, TOAST_TUPLE_TARGET_MAIN), true);
    if (toaster->has_toast_table)
        move_plain_values_out(toaster);
}

/* USE_ASSERT_CHECKING would not tell: the extension may have assertions in a server that has none. */
static bool server_has_assertions(void)
{
    return strcmp(GetConfigOption("debug_assertions", false, false), "on") == 0;
}

HeapTuple change_toast(Relation relation, HeapTuple tuple, const Bitmapset *unchanged, Bitmapset **omitted)
{
    int columns = RelationGetNumberOfAttributes(relation);
    Toaster toaster = {.row = {.ttc_rel = relation,
                               .ttc_values = palloc(columns * sizeof(Datum)),
                               .ttc_isnull = palloc(columns * sizeof(bool)),
                               .ttc_attr = palloc(columns * sizeof(ToastAttrInfo))},
                       .descriptor = RelationGetDescr(relation),
                       .has_toast_table = OidIsValid(relation->rd_rel->reltoastrelid),
                       .unchanged = unchanged};
    heap_deform_tuple(tuple, toaster.descriptor, toaster.row.ttc_values, toaster.row.ttc_isnull);
    toast_tuple_init(&toaster.row);
    shorten(&toaster);
    tuple = heap_form_tuple(toaster.descriptor, toaster.row.ttc_values, toaster.row.ttc_isnull);
    /* Decoding has room for such a tuple, but asserts that it meets none. */
    if (toaster.logged_chunks && tuple->t_len > MaxHeapTupleSize && server_has_assertions())
        ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
                errmsg("row is too big for logical decoding in a server built with assertions"));
    if (omitted)
        *omitted = toaster.omitted;
    return tuple;
}
