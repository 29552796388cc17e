/*
 * strata.set_encoding and strata.decompose. The options are kept as the column's security label, such as
 * 'encoding=delta, bits=12': that follows renames, goes with the column, and is restored before the data.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "commands/seclabel.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "pg/table/column/column_form.h"
#include "pg/table/column/column_options.h"
#include "pg/table/segment/handler.h"

#define PROVIDER "strata"
#define ENCODING_KEY "encoding="
#define BITS_KEY "bits="
#define AUTOMATIC "auto"

/* One of the two options, or its removal. */
typedef struct OptionChange {
    const char *column;
    bool is_encoding;
    EncodeOptions value;
} OptionChange;

static void parse_encoding(const char *name, EncodeOptions *options)
{
    options->forced = strcmp(name, AUTOMATIC) != 0;
    if (!options->forced || encoding_named(name, &options->encoding))
        return;
    StringInfoData names;
    initStringInfo(&names);
    for (Encoding encoding = 0; encoding < ENCODING_COUNT; encoding++)
        appendStringInfo(&names, "%s, ", encoding_name(encoding));
    ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("there is no encoding \"%s\"", name),
            errhint("The choices are %sand %s.", names.data, AUTOMATIC));
}

static u8 checked_bits(int bits, int most)
{
    if (bits < 1 || bits > most)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the approximation of this column must have 1 to %d bits, not %d", most, bits),
                errhint("NULL restores the default."));
    return (u8)bits;
}

static EncodeOptions parse_label(const char *label)
{
    EncodeOptions options = {0};
    List *items = NIL;
    bool valid = !label || SplitIdentifierString(pstrdup(label), ',', &items);
    for (int i = 0; valid && i < list_length(items); i++) {
        const char *item = list_nth(items, i);
        if (strncmp(item, ENCODING_KEY, strlen(ENCODING_KEY)) == 0)
            parse_encoding(item + strlen(ENCODING_KEY), &options);
        else if (strncmp(item, BITS_KEY, strlen(BITS_KEY)) == 0)
            options.approximation_bits =
                checked_bits(pg_strtoint32(item + strlen(BITS_KEY)), MAX_APPROXIMATION_BITS);
        else
            valid = false;
    }
    if (!valid)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("\"%s\" is not a valid strata label", label),
                errhint("Use strata.set_encoding and strata.decompose."));
    return options;
}

/* NULL for the defaults. */
static const char *format_label(const EncodeOptions *options)
{
    const char *encoding =
        options->forced ? psprintf(ENCODING_KEY "%s", encoding_name(options->encoding)) : NULL;
    const char *bits =
        options->approximation_bits ? psprintf(BITS_KEY "%d", options->approximation_bits) : NULL;
    return encoding && bits ? psprintf("%s, %s", encoding, bits) : encoding ? encoding : bits;
}

/* The column's type is not checked here: it may have changed since, and a dump must still restore. */
static void check_label(const ObjectAddress *object, const char *label)
{
    if (object->classId != RelationRelationId || object->objectSubId <= 0)
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("only a table's columns take strata labels"));
    parse_label(label);
}

void column_options_init_module(void)
{
    register_label_provider(PROVIDER, check_label);
}

static ObjectAddress column_address(Relation relation, AttrNumber attnum)
{
    Oid replaced = relation->rd_rel->relrewrite;
    return (ObjectAddress){RelationRelationId, OidIsValid(replaced) ? replaced : RelationGetRelid(relation),
                           attnum};
}

EncodeOptions column_options_get(Relation relation, AttrNumber attnum)
{
    ObjectAddress column = column_address(relation, attnum);
    return parse_label(GetSecurityLabel(&column, PROVIDER));
}

static void check_fits_type(const EncodeOptions *options, Form_pg_attribute attribute)
{
    ColumnForm form = column_form_of(attribute);
    if (options->forced && options->encoding == ENCODING_DECIMAL && form != FORM_FLOAT4 &&
        form != FORM_FLOAT8)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("encoding \"%s\" cannot hold type %s", encoding_name(options->encoding),
                       format_type_be(attribute->atttypid)),
                errdetail("It is for real and double precision."));
    if (options->approximation_bits && attribute->attbyval)
        checked_bits(options->approximation_bits, form == FORM_BOOL ? 1 : attribute->attlen * BITS_PER_BYTE);
}

static void change_table(Relation relation, const OptionChange *change)
{
    AttrNumber attnum = get_attnum(RelationGetRelid(relation), change->column);
    if (attnum <= 0)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                errmsg("column \"%s\" of relation \"%s\" does not exist", change->column,
                       RelationGetRelationName(relation)));
    check_fits_type(&change->value, TupleDescAttr(RelationGetDescr(relation), attnum - 1));
    EncodeOptions options = change->value, old = column_options_get(relation, attnum);
    if (change->is_encoding) {
        options.approximation_bits = old.approximation_bits;
    } else {
        options.forced = old.forced;
        options.encoding = old.encoding;
    }
    ObjectAddress column = column_address(relation, attnum);
    SetSecurityLabel(&column, PROVIDER, format_label(&options));
}

static void check_owner(Oid relid)
{
    if (!owns_relation(relid))
        aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(relid));
}

/* Options can be removed from any table, since one that was converted to a heap keeps them. */
static void change_option(FunctionCallInfo fcinfo, OptionChange change)
{
    if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("the table and the column must not be NULL"));
    Oid relid = PG_GETARG_OID(0);
    change.column = NameStr(*PG_GETARG_NAME(1));
    PreventCommandIfReadOnly(change.is_encoding ? "strata.set_encoding()" : "strata.decompose()");
    check_owner(relid);
    LockRelationOid(relid, ShareUpdateExclusiveLock);

    bool removes = !format_label(&change.value), changed = false;
    List *tables = get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE
                       ? find_all_inheritors(relid, ShareUpdateExclusiveLock, NULL)
                       : list_make1_oid(relid);
    for (int i = 0; i < list_length(tables); i++) {
        Relation relation = table_open(list_nth_oid(tables, i), NoLock);
        if (removes || relation_is_strata(relation)) {
            check_owner(RelationGetRelid(relation));
            change_table(relation, &change);
            changed = true;
        }
        table_close(relation, NoLock);
    }
    if (!changed)
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("\"%s\" is not a strata table and has no strata partitions", get_rel_name(relid)),
                errhint("Convert a table with ALTER TABLE ... SET ACCESS METHOD strata."));
    CommandCounterIncrement();
}

PG_FUNCTION_INFO_V1(strata_set_encoding);
Datum strata_set_encoding(PG_FUNCTION_ARGS)
{
    OptionChange change = {.is_encoding = true};
    if (!PG_ARGISNULL(2))
        parse_encoding(text_to_cstring(PG_GETARG_TEXT_PP(2)), &change.value);
    change_option(fcinfo, change);
    PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(strata_decompose);
Datum strata_decompose(PG_FUNCTION_ARGS)
{
    OptionChange change = {.is_encoding = false};
    if (!PG_ARGISNULL(2))
        change.value.approximation_bits = checked_bits(PG_GETARG_INT32(2), MAX_APPROXIMATION_BITS);
    change_option(fcinfo, change);
    PG_RETURN_VOID();
}
