/* docs/loading.md states the mapping. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/syscache.h"

#include "pg/load/arrow/file_field.h"
#include "pg/load/target/compat.h"

#define NUMERIC_SCALE_MASK 0x7ff

static const char *take_text(Reader *body)
{
    int length;
    const char *text = arrow_take_string(body, &length);
    return pg_any_to_server(text, length, PG_UTF8);
}

static void take_children(FileField *parent, Reader *body, uint64 count, int depth)
{
    arrow_check_message(count <= body->size / sizeof(FieldHeader) &&
                        (count == 0 || depth <= EXCHANGE_MAX_NESTING));
    parent->child_count = (int)count;
    parent->children = palloc(count * sizeof(FileField));

    for (FileField *field = parent->children; field < parent->children + count; field++) {
        const FieldHeader *header = arrow_take(body, 1, sizeof *header);
        uint32 children = header->type == FIELD_TYPE_LIST ? 1 : header->type == FIELD_TYPE_MAP ? 2 : 0;

        arrow_check_message(header->type == FIELD_TYPE_STRUCT ||
                            (header->type < FIELD_TYPE_STRUCT && header->children == children));
        *field = (FileField){.type = header->type, .precision = header->precision, .scale = header->scale};
        field->name = take_text(body);
        field->type_name = take_text(body);
        take_children(field, body, header->children, depth + 1);
    }
}

FileField *file_schema_take(Reader body)
{
    FileField *schema = palloc0(sizeof *schema);
    schema->type = FIELD_TYPE_STRUCT;
    take_children(schema, &body, reader_u64(&body), 0);
    return schema;
}

static const FileField *unsupported_part(const FileField *field)
{
    const FileField *found = field->type == FIELD_TYPE_UNSUPPORTED ? field : NULL;
    for (int i = 0; !found && i < field->child_count; i++)
        found = unsupported_part(&field->children[i]);
    return found;
}

void field_check_supported(const FileField *field)
{
    const FileField *part = unsupported_part(field);
    if (part)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("column \"%s\" has Arrow's type %s, which cannot be imported", field->name,
                       part->type_name),
                errhint("The option \"columns (...)\" lists those to load."));
}

static int32 decimal_typmod(const FileField *field)
{
    if (field->precision < 1 || field->precision > NUMERIC_MAX_PRECISION ||
        field->scale < NUMERIC_MIN_SCALE || field->scale > NUMERIC_MAX_SCALE)
        return -1;
    return (field->precision << 16 | (field->scale & NUMERIC_SCALE_MASK)) + VARHDRSZ;
}

Oid field_natural_type(const FileField *field, int32 *typmod)
{
    static const Oid types[] = {[FIELD_TYPE_NULL] = TEXTOID,
                                [FIELD_TYPE_BOOL] = BOOLOID,
                                [FIELD_TYPE_INT2] = INT2OID,
                                [FIELD_TYPE_INT4] = INT4OID,
                                [FIELD_TYPE_INT8] = INT8OID,
                                [FIELD_TYPE_FLOAT4] = FLOAT4OID,
                                [FIELD_TYPE_FLOAT8] = FLOAT8OID,
                                [FIELD_TYPE_DATE] = DATEOID,
                                [FIELD_TYPE_TIME] = TIMEOID,
                                [FIELD_TYPE_TIMESTAMP] = TIMESTAMPOID,
                                [FIELD_TYPE_TIMESTAMPTZ] = TIMESTAMPTZOID,
                                [FIELD_TYPE_DECIMAL] = NUMERICOID,
                                [FIELD_TYPE_INTERVAL] = INTERVALOID,
                                [FIELD_TYPE_UUID] = UUIDOID,
                                [FIELD_TYPE_BINARY] = BYTEAOID,
                                [FIELD_TYPE_TEXT] = TEXTOID,
                                [FIELD_TYPE_JSON] = JSONBOID,
                                [FIELD_TYPE_LIST] = JSONBOID,
                                [FIELD_TYPE_MAP] = JSONBOID,
                                [FIELD_TYPE_STRUCT] = JSONBOID};

    Assert(field->type != FIELD_TYPE_UNSUPPORTED);
    if (field->type == FIELD_TYPE_LIST && !field_is_nested(field->children))
        return get_array_type(field_natural_type(field->children, typmod));
    *typmod = field->type == FIELD_TYPE_DECIMAL ? decimal_typmod(field) : -1;
    return types[field->type];
}

/* A file must not choose code to run, such as a domain's checks. Only a superuser makes a base type. */
static bool is_safe_type(Oid type)
{
    Oid element = type_is_array(type) ? get_element_type(type) : type;
    char kind = get_typtype(element);
    return kind == TYPTYPE_BASE || kind == TYPTYPE_ENUM ||
           ((kind == TYPTYPE_RANGE || kind == TYPTYPE_MULTIRANGE) && element < FirstGenbkiObjectId);
}

Oid field_column_type(const FileField *field, int32 *typmod)
{
    Type noted =
        field->type_name[0] ? LookupTypeName(NULL, parse_type_name(field->type_name), typmod, true) : NULL;
    Oid type = noted ? typeTypeId(noted) : InvalidOid;

    if (noted)
        ReleaseSysCache(noted);
    return noted && is_safe_type(type) ? type : field_natural_type(field, typmod);
}

const char *field_type_name(const FileField *field)
{
    int32 typmod;
    if (field_is_nested(field))
        return field->type == FIELD_TYPE_LIST ? "list" : field->type == FIELD_TYPE_MAP ? "map" : "struct";

    Oid type = field_natural_type(field, &typmod);
    return format_type_with_typemod(type, typmod);
}
