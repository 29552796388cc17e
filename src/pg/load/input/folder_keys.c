/* Writers escape a key's awkward bytes as in a URL. */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "pg/load/input/exact_text.h"
#include "pg/load/input/folder_keys.h"

#define NULL_VALUE "__HIVE_DEFAULT_PARTITION__"
#define DIGITS "0123456789"

static char *unescape(const char *start, const char *end)
{
    StringInfoData plain;
    initStringInfo(&plain);
    while (start < end) {
        bool is_escape =
            end - start >= 3 && start[0] == '%' && isxdigit((uint8)start[1]) && isxdigit((uint8)start[2]);
        char byte = *start;
        if (is_escape)
            hex_decode(start + 1, 2, &byte);
        appendStringInfoChar(&plain, byte);
        start += is_escape ? 3 : 1;
    }
    return pg_any_to_server(plain.data, plain.len, PG_UTF8);
}

List *folder_keys_of(const FileList *list, int file)
{
    const char *path = file_list_path(list, file);
    List *keys = NIL;

    for (const char *start = path, *end; (end = strchr(start, '/')) != NULL; start = end + 1) {
        const char *equals = memchr(start, '=', end - start);
        if (!equals || equals == start)
            continue;

        FolderKey *key = palloc(sizeof *key);
        *key = (FolderKey){unescape(start, equals), unescape(equals + 1, end),
                           end - path <= list->files[file].fixed_bytes};
        key->value = strcmp(key->value, NULL_VALUE) == 0 ? NULL : key->value;
        for (int i = list_length(keys) - 1; i >= 0; i--)
            if (strcmp(((FolderKey *)list_nth(keys, i))->name, key->name) == 0)
                keys = list_delete_nth_cell(keys, i);
        keys = lappend(keys, key);
    }
    return keys;
}

/* Only a value that prints as it is written counts, so 007 stays text. */
static bool is_integer(const char *value)
{
    return strcmp(value, psprintf("%lld", strtoll(value, NULL, 10))) == 0;
}

static bool is_date(const char *value)
{
    if (strlen(value) != strlen("2000-01-01") || strspn(value, DIGITS) != 4 || value[4] != '-' ||
        strspn(value + 5, DIGITS) != 2 || value[7] != '-' || strspn(value + 8, DIGITS) != 2)
        return false;

    long year = strtol(value, NULL, 10), month = strtol(value + 5, NULL, 10),
         day = strtol(value + 8, NULL, 10);
    return year > 0 && month >= 1 && month <= MONTHS_PER_YEAR && day >= 1 &&
           day <= day_tab[isleap(year)][month - 1];
}

Oid folder_key_type(const FolderKey *key, Oid so_far)
{
    if (!key->value)
        return so_far;

    Oid type = is_integer(key->value) ? INT8OID : is_date(key->value) ? DATEOID : TEXTOID;
    return !OidIsValid(so_far) || so_far == type ? type : TEXTOID;
}

/* A modifier may pad the value, or change its scale. Only the type's equality tells that from a loss. */
static void check_whole(const char *text, Form_pg_attribute attribute, Datum value)
{
    int32 typmod = attribute->atttypmod;
    Oid base = getBaseTypeAndTypmod(attribute->atttypid, &typmod);
    TextParser parser = text_parser_create(base, false);
    Datum whole = text_parse_exactly(&parser, pstrdup(text));
    Oid equality = typmod < 0 ? InvalidOid : lookup_type_cache(base, TYPECACHE_EQ_OPR)->eq_opr;

    if (OidIsValid(equality) &&
        !DatumGetBool(OidFunctionCall2Coll(get_opcode(equality), C_COLLATION_OID, whole, value)))
        refuse_changed_value(text, base, typmod, value, NULL);
}

Expr *folder_key_constant(const FolderKey *key, Relation table, int column)
{
    Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table), column);
    Oid input, parameter;

    getTypeInputInfo(attribute->atttypid, &input, &parameter);
    Datum value = OidInputFunctionCall(input, (char *)key->value, parameter, attribute->atttypmod);
    if (key->value)
        check_whole(key->value, attribute, value);
    return (Expr *)makeConst(attribute->atttypid, attribute->atttypmod, attribute->attcollation,
                             attribute->attlen, value, !key->value, attribute->attbyval);
}
