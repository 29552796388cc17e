/* Where a file and a folder both have a column, the file's counts. */
#include "postgres.h"

#include "utils/builtins.h"

#include "pg/load/arrow/file_match.h"
#include "pg/load/input/folder_keys.h"
#include "pg/load/input/names.h"

static void __attribute__((noreturn)) refuse_unknown(const Import *import, int file, const char *name)
{
    ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
            errmsg("column \"%s\" of file \"%s\" is not in table \"%s\"", name,
                   file_list_path(&import->files, file), RelationGetRelationName(import->table)),
            errhint("The option \"columns (...)\" lists those to load."));
}

static bool has_field_named(const FileField *schema, const char *name)
{
    for (int i = 0; i < schema->child_count; i++)
        if (strcmp(name_for_column(schema->children[i].name, i), name) == 0)
            return true;
    return false;
}

bool field_is_listed(List *columns, const FileField *schema, int field)
{
    const char *name = name_for_column(schema->children[field].name, field);
    for (int i = 0; i < list_length(columns); i++) {
        const char *listed = strVal(list_nth(columns, i));
        if (pg_strcasecmp(listed, name) == 0 &&
            (strcmp(listed, name) == 0 || !has_field_named(schema, listed)))
            return true;
    }
    return columns == NIL;
}

static void match_field(FileMatch *match, const Import *import, int file, int number)
{
    const FileField *field = &match->schema->children[number];
    const char *path = file_list_path(&import->files, file);
    int column = name_find_column(import->table, field->name, number);
    if (column == NO_COLUMN)
        refuse_unknown(import, file, field->name);

    Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(import->table), column);
    if (bms_is_member(column, match->supplied))
        ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
                errmsg("file \"%s\" has column \"%s\" more than once", path, NameStr(attribute->attname)),
                strlen(field->name) >= NAMEDATALEN ? errdetail("A name is cut to %d bytes.", NAMEDATALEN - 1)
                                                   : 0);
    field_check_supported(field);

    Conversion *conversion =
        conversion_create(field, attribute->atttypid, attribute->atttypmod,
                          import->options.nanoseconds == NANOSECONDS_TRUNCATE, match->others->context);
    if (!conversion)
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("column \"%s\" of file \"%s\" is of type %s, but the table's is of type %s",
                       field->name, path, field_type_name(field),
                       format_type_with_typemod(attribute->atttypid, attribute->atttypmod)));
    match->fields[match->count++] = (FieldMatch){number, column, conversion};
    match->supplied = bms_add_member(match->supplied, column);
}

static void match_key(FileMatch *match, const Import *import, int file, const FolderKey *key)
{
    int column = name_find_column(import->table, key->name, 0);
    if (column == NO_COLUMN && !key->is_fixed)
        refuse_unknown(import, file, key->name);
    if (column == NO_COLUMN || bms_is_member(column, match->supplied))
        return;

    defaults_add(match->others, column, folder_key_constant(key, import->table, column));
    match->supplied = bms_add_member(match->supplied, column);
}

static void check_listed_columns(const FileMatch *match, const Import *import, int file)
{
    for (int i = 0; i < list_length(import->options.columns); i++) {
        const char *name = strVal(list_nth(import->options.columns, i));
        int column = name_find_column(import->table, name, 0);
        if (column == NO_COLUMN || !bms_is_member(column, match->supplied))
            ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                    errmsg("file \"%s\" has no column \"%s\"", file_list_path(&import->files, file), name));
    }
}

FileMatch file_match_create(const Import *import, int file, const FileField *schema, ExprContext *context)
{
    List *keys = folder_keys_of(&import->files, file);
    FileMatch match = {.schema = schema,
                       .fields = palloc(RelationGetNumberOfAttributes(import->table) * sizeof(FieldMatch)),
                       .others = defaults_create(import->table, context)};

    for (int i = 0; i < schema->child_count; i++)
        if (field_is_listed(import->options.columns, schema, i))
            match_field(&match, import, file, i);
    for (int i = 0; i < list_length(keys); i++)
        if (name_is_listed(import->options.columns,
                           name_for_column(((FolderKey *)list_nth(keys, i))->name, 0)))
            match_key(&match, import, file, list_nth(keys, i));
    check_listed_columns(&match, import, file);
    return match;
}
