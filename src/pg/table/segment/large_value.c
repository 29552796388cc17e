/* A large value is one zstd frame. */
#include "postgres.h"

#include <zstd.h>

#include "fmgr.h"
#include "utils/memutils.h"

#include "pg/table/page/directory.h"
#include "pg/table/segment/large_value.h"

#define COMPRESSION_LEVEL 1

StaticAssertDecl(sizeof(ValueLink) == sizeof(varatt_external) &&
                     offsetof(ValueLink, no_toast_table) == offsetof(varatt_external, va_toastrelid),
                 "a link passes for a TOAST pointer");

ValueLink link_of_datum(Datum value)
{
    Assert(value_is_link(value));
    ValueLink link;
    memcpy(&link, VARDATA_EXTERNAL(DatumGetPointer(value)), sizeof link);
    return link;
}

Datum datum_of_link(ValueLink link)
{
    char *pointer = palloc(TOAST_POINTER_SIZE);
    SET_VARTAG_EXTERNAL(pointer, VARTAG_ONDISK);
    memcpy(VARDATA_EXTERNAL(pointer), &link, sizeof link);
    return PointerGetDatum(pointer);
}

static BlobPart compress_value(Datum value, uint32 *plain_size)
{
    struct varlena *plain = PG_DETOAST_DATUM_PACKED(value);
    *plain_size = VARSIZE_ANY_EXHDR(plain);
    Size room = ZSTD_compressBound(*plain_size);
    void *frame = palloc_extended(room, MCXT_ALLOC_HUGE);
    Size size = ZSTD_compress(frame, room, VARDATA_ANY(plain), *plain_size, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY),
                errmsg("could not compress a value: %s", ZSTD_getErrorName(size)));
    if (PointerGetDatum(plain) != value)
        pfree(plain);
    return (BlobPart){frame, size};
}

ValueLink large_value_write(Relation relation, Datum value, bool optional)
{
    if (value_is_link(value))
        return link_of_datum(value);

    ValueLink link = {.owner = (uint32)random_id().low};
    BlobPart frame = compress_value(value, &link.size);
    header_raise_version(relation);
    link.head =
        (optional ? blob_write_if_room : blob_write)(relation, PAGE_LARGE_VALUE, link.owner, &frame, 1);
    pfree((void *)frame.bytes);
    return link;
}

uint32 large_value_pages(Datum value)
{
    uint32 plain_size;
    BlobPart frame = compress_value(value, &plain_size);
    pfree((void *)frame.bytes);
    return blob_pages(frame.size);
}

Blob large_value_blob(Relation relation, ValueLink link)
{
    return blob_open(relation, link.head, PAGE_LARGE_VALUE, link.owner);
}

Datum large_value_read(Relation relation, ValueLink link)
{
    Blob blob = large_value_blob(relation, link);
    void *frame = blob_read_copy(&blob, 0, blob.header.size);
    char *value = palloc(VARHDRSZ + (Size)link.size);
    if (ZSTD_decompress(value + VARHDRSZ, link.size, frame, blob.header.size) != link.size)
        report_damage(relation, "The value at block %u cannot be decompressed", link.head);
    SET_VARSIZE(value, VARHDRSZ + link.size);
    pfree(frame);
    return PointerGetDatum(value);
}
