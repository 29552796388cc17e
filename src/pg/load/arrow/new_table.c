/* The statement is made of nodes, so no name is ever parsed. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "pg/load/arrow/file_match.h"
#include "pg/load/arrow/new_table.h"
#include "pg/load/input/folder_keys.h"
#include "pg/load/input/names.h"
#include "pg/load/target/utility.h"

typedef struct NewColumn {
    const char *name;
    Oid type; /* InvalidOid while only NULLs have been seen */
    int32 typmod;
    bool has_list_of_nulls;
    int typed_by;  /* the file that last changed the type */
    int last_file; /* that has it as a field, or -1 */
} NewColumn;

typedef struct NewTable {
    int count;
    NewColumn columns[MaxHeapAttributeNumber];
} NewTable;

/* Names that differ in case are one column, unless one file has both. */
static NewColumn *column_named(NewTable *table, const char *name, int file)
{
    NewColumn *end = table->columns + table->count;
    for (NewColumn *column = table->columns; column < end; column++)
        if (strcmp(column->name, name) == 0)
            return column;
    for (NewColumn *column = table->columns; column < end; column++)
        if (column->last_file != file && pg_strcasecmp(column->name, name) == 0)
            return column;

    if (table->count == MaxHeapAttributeNumber)
        ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
                errmsg("tables can have at most %d columns", MaxHeapAttributeNumber),
                errhint("The option \"columns (...)\" lists those to load."));
    *end = (NewColumn){.name = name, .typmod = -1, .last_file = -1};
    table->count++;
    return end;
}

/* From narrow to wide, or 0 for any other type. A real is wider than nothing. */
static int number_rank(Oid type)
{
    static const Oid numbers[] = {INT2OID, INT4OID, INT8OID, NUMERICOID, FLOAT8OID};
    for (int i = 0; i < (int)lengthof(numbers); i++)
        if (numbers[i] == (type == FLOAT4OID ? FLOAT8OID : type))
            return i + 1;
    return 0;
}

/* The same in whatever order the files come, or InvalidOid. Every value is checked against it later. */
static Oid common_type(Oid a, Oid b)
{
    if (a == b)
        return a;
    if (number_rank(a) > 0 && number_rank(b) > 0) {
        Oid wider = number_rank(a) > number_rank(b) ? a : b;
        return wider == FLOAT4OID ? FLOAT8OID : wider;
    }
    if ((a == DATEOID && b == TIMESTAMPOID) || (a == TIMESTAMPOID && b == DATEOID))
        return TIMESTAMPOID;
    if (TypeCategory(a) == TYPCATEGORY_STRING && TypeCategory(b) == TYPCATEGORY_STRING)
        return TEXTOID;
    Oid element = type_is_array(a) && type_is_array(b) ? common_type(get_element_type(a), get_element_type(b))
                                                       : InvalidOid;
    return OidIsValid(element) ? get_array_type(element) : InvalidOid;
}

/* Such a list's text[] is only a guess. */
static bool is_list_of_nulls(const FileField *field)
{
    return field->type == FIELD_TYPE_LIST && field->children->type == FIELD_TYPE_NULL;
}

static void add_field(NewColumn *column, const FileField *field, const FileList *files, int file)
{
    int32 typmod = -1;
    field_check_supported(field);
    column->last_file = file;
    column->has_list_of_nulls |= is_list_of_nulls(field);
    if (field->type == FIELD_TYPE_NULL || is_list_of_nulls(field))
        return;

    Oid type = field_column_type(field, &typmod);
    Oid common = OidIsValid(column->type) ? common_type(column->type, type) : type;
    if (!OidIsValid(common))
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("column \"%s\" is of type %s in file \"%s\", but of type %s in file \"%s\"",
                       column->name, format_type_be(column->type), file_list_path(files, column->typed_by),
                       format_type_be(type), file_list_path(files, file)),
                errhint("Create the table first, with a type that holds both, such as text."));
    column->typmod =
        !OidIsValid(column->type) || (type == column->type && typmod == column->typmod) ? typmod : -1;
    column->typed_by = common == type ? file : column->typed_by;
    column->type = common;
}

static void add_fields(NewTable *table, const Import *import, const FileField *schema, int file)
{
    for (int i = 0; i < schema->child_count; i++)
        if (field_is_listed(import->options.columns, schema, i))
            add_field(column_named(table, name_for_column(schema->children[i].name, i), file),
                      &schema->children[i], &import->files, file);
}

static void add_keys(NewTable *table, List *keys, List *wanted)
{
    for (int i = 0; i < list_length(keys); i++) {
        const FolderKey *key = list_nth(keys, i);
        const char *name = name_for_column(key->name, 0);
        NewColumn *column = name_is_listed(wanted, name) ? column_named(table, name, MAX_INPUT_FILES) : NULL;
        if (column && column->last_file < 0)
            column->type = folder_key_type(key, column->type);
    }
}

static Oid declared_type(const NewColumn *column)
{
    return OidIsValid(column->type) ? column->type : column->has_list_of_nulls ? TEXTARRAYOID : TEXTOID;
}

void new_table_create(RangeVar *name, Import *import, const FileField *const *schemas)
{
    NewTable *table = palloc0(sizeof *table);
    int *file = &import->place.file;

    place_show(&import->place);
    for (*file = 0; *file < import->files.count; ++*file)
        if (*file == 0 || schemas[*file] != schemas[*file - 1])
            add_fields(table, import, schemas[*file], *file);
    for (*file = 0; *file < import->files.count; ++*file)
        add_keys(table, folder_keys_of(&import->files, *file), import->options.columns);
    *file = 0;
    place_hide(&import->place);

    CreateStmt *create = makeNode(CreateStmt);
    create->relation = name;
    create->accessMethod = "strata";
    for (const NewColumn *column = table->columns; column < table->columns + table->count; column++)
        create->tableElts = lappend(create->tableElts, makeColumnDef(column->name, declared_type(column),
                                                                     column->typmod, InvalidOid));
    utility_run((Node *)create);
}
