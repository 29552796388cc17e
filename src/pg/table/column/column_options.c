/*
 * strata.set_encoding, strata.decompose and strata.set_order. The options are kept as the column's security
 * label, such as 'encoding=delta, bits=12, order=1': that follows renames, goes with the column, and is
 * restored before the data. Only strata tables keep their labels, since a dump that has one restores only
 * where strata is installed.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_am.h"
#include "catalog/pg_seclabel.h"
#include "commands/defrem.h"
#include "commands/seclabel.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/typcache.h"
#include "utils/varlena.h"

#include "pg/table/column/column_form.h"
#include "pg/table/column/column_options.h"
#include "pg/table/page/access_method.h"
#include "pg/table/page/page.h"

#define PROVIDER "strata"
#define ENCODING_KEY "encoding="
#define BITS_KEY "bits="
#define ORDER_KEY "order="
#define AUTOMATIC "auto"

typedef struct ColumnLabel {
    EncodeOptions encode;
    int order; /* the column's rank among the keys of the table's order, or 0 */
} ColumnLabel;

/* One of the two options for encoding, or its removal. */
typedef struct OptionChange {
    const char *column;
    bool is_encoding;
    EncodeOptions value;
} OptionChange;

static object_access_hook_type next_access_hook;
static List *labelled_relids; /* by SECURITY LABEL, in this transaction */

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

static ColumnLabel parse_label(const char *label)
{
    EncodeOptions options = {0};
    int order = 0;
    List *items = NIL;
    bool valid = !label || SplitIdentifierString(pstrdup(label), ',', &items);
    for (int i = 0; valid && i < list_length(items); i++) {
        const char *item = list_nth(items, i);
        if (strncmp(item, ENCODING_KEY, strlen(ENCODING_KEY)) == 0)
            parse_encoding(item + strlen(ENCODING_KEY), &options);
        else if (strncmp(item, BITS_KEY, strlen(BITS_KEY)) == 0)
            options.approximation_bits =
                checked_bits(pg_strtoint32(item + strlen(BITS_KEY)), MAX_APPROXIMATION_BITS);
        else if (strncmp(item, ORDER_KEY, strlen(ORDER_KEY)) == 0)
            valid = (order = pg_strtoint32(item + strlen(ORDER_KEY))) > 0;
        else
            valid = false;
    }
    if (!valid)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("\"%s\" is not a valid strata label", label),
                errhint("Use strata.set_encoding, strata.decompose and strata.set_order."));
    return (ColumnLabel){options, order};
}

/* NULL for the defaults. */
static const char *format_label(ColumnLabel label)
{
    StringInfoData text;
    initStringInfo(&text);
    if (label.encode.forced)
        appendStringInfo(&text, ", " ENCODING_KEY "%s", encoding_name(label.encode.encoding));
    if (label.encode.approximation_bits)
        appendStringInfo(&text, ", " BITS_KEY "%d", label.encode.approximation_bits);
    if (label.order)
        appendStringInfo(&text, ", " ORDER_KEY "%d", label.order);
    return text.len > 0 ? text.data + strlen(", ") : NULL;
}

/* It sees what the current command has changed, which the caches do not yet. */
static SysScanDesc scan_by_oid(Relation catalog, Oid index, AttrNumber attnum, Oid oid)
{
    ScanKeyData key;
    ScanKeyInit(&key, attnum, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(oid));
    return systable_beginscan(catalog, index, true, SnapshotSelf, 1, &key);
}

static Oid handler_of(Oid method)
{
    return GetSysCacheOid1(AMOID, Anum_pg_am_amhandler, ObjectIdGetDatum(method));
}

static bool is_strata_by_now(Oid relid)
{
    Relation classes = table_open(RelationRelationId, AccessShareLock);
    SysScanDesc scan = scan_by_oid(classes, ClassOidIndexId, Anum_pg_class_oid, relid);
    HeapTuple class = systable_getnext(scan);
    Oid method = class ? ((Form_pg_class)GETSTRUCT(class))->relam : InvalidOid;
    systable_endscan(scan);
    table_close(classes, AccessShareLock);
    return OidIsValid(method) && handler_of(method) == handler_of(get_table_am_oid("strata", true));
}

static bool is_our_label(Relation labels, HeapTuple label)
{
    bool is_null;
    Datum provider = heap_getattr(label, Anum_pg_seclabel_provider, RelationGetDescr(labels), &is_null);
    return ((FormData_pg_seclabel *)GETSTRUCT(label))->classoid == RelationRelationId &&
           strcmp(TextDatumGetCString(provider), PROVIDER) == 0;
}

static void drop_stranded_labels(Oid relid)
{
    Relation labels = table_open(SecLabelRelationId, RowExclusiveLock);
    SysScanDesc scan = scan_by_oid(labels, SecLabelObjectIndexId, Anum_pg_seclabel_objoid, relid);
    for (HeapTuple label; (label = systable_getnext(scan)) != NULL;) {
        if (!is_our_label(labels, label))
            continue;
        if (is_strata_by_now(relid))
            break;
        CatalogTupleDelete(labels, &label->t_self);
    }
    systable_endscan(scan);
    table_close(labels, RowExclusiveLock);
}

/* A conversion opens the strata table, and so loads this library, before it changes pg_class. */
static void watch_conversions(ObjectAccessType access, Oid class, Oid object, int part, void *argument)
{
    if (next_access_hook)
        next_access_hook(access, class, object, part, argument);
    if (access == OAT_POST_ALTER && class == RelationRelationId && part == 0)
        drop_stranded_labels(object);
}

/*
 * Neither the column's type nor the access method is checked here, since a dump must restore: the type may
 * have changed since, and --no-table-access-method makes the table a heap. A provider cannot keep a label
 * from being stored without an error, so that one is dropped at the commit.
 */
static void check_label(const ObjectAddress *object, const char *label)
{
    if (object->classId != RelationRelationId || object->objectSubId <= 0)
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("only a table's columns take strata labels"));
    parse_label(label);
    MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
    labelled_relids = lappend_oid(labelled_relids, object->objectId);
    MemoryContextSwitchTo(caller);
}

static void end_transaction(XactEvent event, void *unused)
{
    List *relids = labelled_relids;
    labelled_relids = NIL;
    if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
        for (int i = 0; i < list_length(relids); i++)
            drop_stranded_labels(list_nth_oid(relids, i));
}

void column_options_init_module(void)
{
    register_label_provider(PROVIDER, check_label);
    RegisterXactCallback(end_transaction, NULL);
    next_access_hook = object_access_hook;
    object_access_hook = watch_conversions;
}

static ObjectAddress column_address(Relation relation, AttrNumber attnum)
{
    Oid replaced = relation->rd_rel->relrewrite;
    return (ObjectAddress){RelationRelationId, OidIsValid(replaced) ? replaced : RelationGetRelid(relation),
                           attnum};
}

static ColumnLabel label_of(Relation relation, AttrNumber attnum)
{
    Assert(attnum > 0 && no_page_is_locked());
    ObjectAddress column = column_address(relation, attnum);
    return parse_label(GetSecurityLabel(&column, PROVIDER));
}

static void set_label(Relation relation, AttrNumber attnum, ColumnLabel label)
{
    ObjectAddress column = column_address(relation, attnum);
    SetSecurityLabel(&column, PROVIDER, format_label(label));
}

EncodeOptions column_options_get(Relation relation, AttrNumber attnum)
{
    return label_of(relation, attnum).encode;
}

static bool can_be_sorted(Form_pg_attribute attribute)
{
    return OidIsValid(lookup_type_cache(attribute->atttypid, TYPECACHE_LT_OPR)->lt_opr);
}

/* A column's type may have changed since the order was declared. */
List *column_order_get(Relation relation)
{
    Assert(no_page_is_locked());
    List *ranks = NIL, *order = NIL;
    Relation labels = table_open(SecLabelRelationId, AccessShareLock);
    SysScanDesc scan = scan_by_oid(labels, SecLabelObjectIndexId, Anum_pg_seclabel_objoid,
                                   column_address(relation, 0).objectId);
    for (HeapTuple label; (label = systable_getnext(scan)) != NULL;) {
        bool is_null;
        int attnum = ((FormData_pg_seclabel *)GETSTRUCT(label))->objsubid, place = 0;
        if (!is_our_label(labels, label) || attnum <= 0 || attnum > RelationGetNumberOfAttributes(relation))
            continue;
        int rank = parse_label(TextDatumGetCString(heap_getattr(label, Anum_pg_seclabel_label,
                                                                RelationGetDescr(labels), &is_null)))
                       .order;
        Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), attnum - 1);
        if (rank == 0 || attribute->attisdropped || !can_be_sorted(attribute))
            continue;
        while (place < list_length(ranks) && list_nth_int(ranks, place) <= rank)
            place++;
        ranks = list_insert_nth_int(ranks, place, rank);
        order = list_insert_nth_int(order, place, attnum);
    }
    systable_endscan(scan);
    table_close(labels, AccessShareLock);
    return order;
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

static AttrNumber find_column(Relation relation, const char *name)
{
    AttrNumber attnum = get_attnum(RelationGetRelid(relation), name);
    if (attnum <= 0)
        ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
                errmsg("column \"%s\" of relation \"%s\" does not exist", name,
                       RelationGetRelationName(relation)));
    return attnum;
}

static void change_encoding(Relation relation, const void *argument)
{
    const OptionChange *change = argument;
    AttrNumber attnum = find_column(relation, change->column);
    check_fits_type(&change->value, TupleDescAttr(RelationGetDescr(relation), attnum - 1));

    ColumnLabel label = label_of(relation, attnum);
    if (change->is_encoding) {
        label.encode.forced = change->value.forced;
        label.encode.encoding = change->value.encoding;
    } else {
        label.encode.approximation_bits = change->value.approximation_bits;
    }
    set_label(relation, attnum, label);
}

static void change_order(Relation relation, const void *names)
{
    TupleDesc descriptor = RelationGetDescr(relation);
    int *ranks = palloc0(descriptor->natts * sizeof *ranks);
    for (int i = 0; i < list_length(names); i++) {
        const char *name = list_nth(names, i);
        int column = find_column(relation, name) - 1;
        Form_pg_attribute attribute = TupleDescAttr(descriptor, column);
        if (ranks[column] != 0)
            ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
                    errmsg("column \"%s\" appears twice in the order", name));
        if (!can_be_sorted(attribute))
            ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
                    errmsg("column \"%s\" is of type %s, which has no order", name,
                           format_type_be(attribute->atttypid)));
        if (attribute->attgenerated && attribute->attgenerated != ATTRIBUTE_GENERATED_STORED)
            ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                    errmsg("column \"%s\" is not stored", name));
        ranks[column] = i + 1;
    }
    for (AttrNumber attnum = 1; attnum <= (AttrNumber)descriptor->natts; attnum++) {
        ColumnLabel label = label_of(relation, attnum);
        if (label.order != ranks[attnum - 1])
            set_label(relation, attnum, (ColumnLabel){label.encode, ranks[attnum - 1]});
    }
}

/* Any table takes a removal, so that a script can undo its options after a conversion to heap too. */
static void change_tables(Oid relid, bool removes, void (*apply)(Relation, const void *), const void *change)
{
    ListCell *cell;
    foreach (cell, owned_tables_under(relid, ShareUpdateExclusiveLock, removes)) {
        Relation relation = table_open(lfirst_oid(cell), NoLock);
        apply(relation, change);
        table_close(relation, NoLock);
    }
    CommandCounterIncrement();
}

static void change_option(FunctionCallInfo fcinfo, OptionChange change)
{
    if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("the table and the column must not be NULL"));
    change.column = NameStr(*PG_GETARG_NAME(1));
    PreventCommandIfReadOnly(change.is_encoding ? "strata.set_encoding()" : "strata.decompose()");
    change_tables(PG_GETARG_OID(0), !format_label((ColumnLabel){change.value}), change_encoding, &change);
}

PG_FUNCTION_INFO_V1(strata_set_order);
Datum strata_set_order(PG_FUNCTION_ARGS)
{
    List *names = NIL;
    Datum *elements;
    bool *nulls;
    int count = 0;
    if (!PG_ARGISNULL(1))
        deconstruct_array(PG_GETARG_ARRAYTYPE_P(1), TEXTOID, -1, false, TYPALIGN_INT, &elements, &nulls,
                          &count);
    for (int i = 0; i < count && !nulls[i]; i++)
        names = lappend(names, TextDatumGetCString(elements[i]));
    if (PG_ARGISNULL(0) || list_length(names) < count)
        ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
                errmsg("the table and its columns must not be NULL"));

    PreventCommandIfReadOnly("strata.set_order()");
    change_tables(PG_GETARG_OID(0), names == NIL, change_order, names);
    PG_RETURN_VOID();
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
