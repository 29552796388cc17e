/*
 * IMMUTABLE does not promise that answers last: to_tsvector reads a catalog, and timezone() a setting. So
 * answers are kept only for functions that are known to read nothing but their arguments, their collation and
 * the settings in the identity.
 */
#include "postgres.h"

#include <xxhash.h>

#include "access/htup_details.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_database.h"
#include "catalog/pg_proc.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/pg_locale.h"
#include "utils/syscache.h"

#include "common/protocol/protocol.h"
#include "pg/executor/values/function_identity.h"
#include "pg/planner/expr/translate.h"

static const Oid self_contained[] = {
    /* text */
    F_TEXTCAT, F_LOWER_TEXT, F_UPPER_TEXT, F_INITCAP, F_LENGTH_TEXT, F_CHAR_LENGTH_TEXT, F_REPLACE,
    F_TRANSLATE, F_SPLIT_PART, F_STRPOS, F_POSITION_TEXT_TEXT, F_LEFT, F_RIGHT, F_SUBSTR_TEXT_INT4,
    F_SUBSTR_TEXT_INT4_INT4, F_SUBSTRING_TEXT_INT4, F_SUBSTRING_TEXT_INT4_INT4, F_BTRIM_TEXT,
    F_BTRIM_TEXT_TEXT, F_LTRIM_TEXT, F_LTRIM_TEXT_TEXT, F_RTRIM_TEXT, F_RTRIM_TEXT_TEXT,
    F_LPAD_TEXT_INT4_TEXT, F_RPAD_TEXT_INT4_TEXT, F_TEXT_BPCHAR, F_MD5_TEXT,
    /* patterns */
    F_TEXTLIKE, F_TEXTNLIKE, F_TEXTICLIKE, F_TEXTICNLIKE, F_BPCHARICLIKE, F_BPCHARICNLIKE, F_TEXTREGEXEQ,
    F_TEXTREGEXNE, F_TEXTICREGEXEQ, F_TEXTICREGEXNE, F_BPCHARREGEXEQ, F_BPCHARREGEXNE, F_SUBSTRING_TEXT_TEXT,
    F_REGEXP_REPLACE_TEXT_TEXT_TEXT, F_REGEXP_REPLACE_TEXT_TEXT_TEXT_TEXT, F_REGEXP_MATCH_TEXT_TEXT,
    /* documents and arrays */
    F_JSONB_OBJECT_FIELD, F_JSONB_OBJECT_FIELD_TEXT, F_JSONB_ARRAY_ELEMENT, F_JSONB_ARRAY_ELEMENT_TEXT,
    F_JSONB_EXTRACT_PATH, F_JSONB_EXTRACT_PATH_TEXT, F_JSONB_EXISTS, F_JSONB_CONTAINS, F_ARRAYCONTAINS,
    F_ARRAYCONTAINED, F_ARRAYOVERLAP, F_CARDINALITY, F_ARRAY_LENGTH,
    /* casts through text */
    F_TEXTIN, F_TEXTOUT, F_VARCHARIN, F_VARCHAROUT, F_INT2IN, F_INT2OUT, F_INT4IN, F_INT4OUT, F_INT8IN,
    F_INT8OUT, F_NUMERIC_IN, F_NUMERIC_OUT, F_FLOAT8IN, F_FLOAT8OUT, F_DATE_OUT,
    /* the calendar */
    F_TO_CHAR_TIMESTAMP_TEXT, F_TO_CHAR_TIMESTAMPTZ_TEXT, F_TIMESTAMP_DATE, F_TIMESTAMPTZ_DATE,
    F_DATE_TRUNC_TEXT_TIMESTAMP, F_DATE_TRUNC_TEXT_TIMESTAMPTZ, F_TIMESTAMP_PL_INTERVAL, F_INTERVAL_MUL,
    F_EXTRACT_TEXT_INTERVAL, F_ISFINITE_INTERVAL};

static bool is_number_or_boolean(Oid type)
{
    return type == BOOLOID || type == INT2OID || type == INT4OID || type == INT8OID || type == NUMERICOID ||
           type == FLOAT4OID || type == FLOAT8OID;
}

static bool is_comparison_or_arithmetic(Form_pg_proc function)
{
    bool is_arithmetic = is_number_or_boolean(function->prorettype);
    for (int i = 0; i < function->pronargs; i++)
        is_arithmetic &= is_number_or_boolean(function->proargtypes.values[i]);
    return function->provolatile == PROVOLATILE_IMMUTABLE &&
           (is_arithmetic || (function->proleakproof && function->prorettype == BOOLOID));
}

static bool may_read_more(Oid function, void *unused)
{
    for (Size i = 0; i < lengthof(self_contained); i++)
        if (function == self_contained[i])
            return false;
    HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
    if (!tuple)
        elog(ERROR, "cache lookup failed for function %u", function);
    bool known = is_comparison_or_arithmetic((Form_pg_proc)GETSTRUCT(tuple));
    ReleaseSysCache(tuple);
    return !known;
}

static bool answers_may_change(Node *node, void *unused)
{
    return node && (IsA(node, Param) || IsA(node, SQLValueFunction) ||
                    check_functions_in_node(node, may_read_more, NULL) ||
                    expression_tree_walker(node, answers_may_change, unused));
}

/* Where in the statement each part stood makes no difference to the answers. */
static void remove_locations(char *text)
{
    static const char field[] = " :location ";
    for (char *from = text; (*text = *from) != '\0'; text++) {
        bool is_location = strncmp(from, field, strlen(field)) == 0;
        from += is_location ? strlen(field) + strspn(from + strlen(field), "-0123456789") : 1;
    }
}

/* A name that covers all that the function's answers depend on. */
static Id128 identity_of(Node *function, const char *more)
{
    char *text = psprintf("%u %d %d %d %s %s %s %s", MyDatabaseId, extra_float_digits, DateStyle, DateOrder,
                          locale_time, pg_get_timezone_name(session_timezone), more, nodeToString(function));
    remove_locations(text);
    XXH128_hash_t digest = XXH3_128bits(text, strlen(text));
    return (Id128){digest.low64, digest.high64};
}

/* The name of the collation's locale if the C library provides it, or NULL. */
static const char *library_locale(Oid collation)
{
    bool is_default = collation == DEFAULT_COLLATION_OID, is_null;
    int cache = is_default ? DATABASEOID : COLLOID;
    HeapTuple tuple = SearchSysCache1(cache, ObjectIdGetDatum(is_default ? MyDatabaseId : collation));
    if (!tuple)
        elog(ERROR, "cache lookup failed for collation %u", collation);
    char provider = is_default ? ((Form_pg_database)GETSTRUCT(tuple))->datlocprovider
                               : ((Form_pg_collation)GETSTRUCT(tuple))->collprovider;
    Datum name = SysCacheGetAttr(
        cache, tuple, is_default ? Anum_pg_database_datcollate : Anum_pg_collation_collcollate, &is_null);
    const char *locale = provider == COLLPROVIDER_LIBC && !is_null ? TextDatumGetCString(name) : NULL;
    ReleaseSysCache(tuple);
    return locale;
}

static const char *collation_version(Oid collation)
{
    LOCAL_FCINFO(call, 1);
    InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
    call->args[0] = (NullableDatum){ObjectIdGetDatum(collation)};
    Datum version = pg_collation_actual_version(call);
    return call->isnull ? "" : TextDatumGetCString(version);
}

static FunctionHeader ranking_header(CollateExpr *ranking)
{
    Oid type = exprType((Node *)ranking), collation = ranking->collOid;
    TypeKind kind = type_kind(type);
    FunctionHeader header = {.ranking = type_orders_bytes(type, collation) ? RANK_BY_BYTES : RANK_IN_BACKEND,
                             .trims = kind == KIND_BPCHAR,
                             .is_loose = type_is_loose(type, collation),
                             .is_foreign = !expr_is_contained((Node *)ranking->arg)};
    const char *version = "";
    if (header.ranking == RANK_IN_BACKEND && OidIsValid(collation)) {
        const char *locale = kind == KIND_TEXT || kind == KIND_BPCHAR ? library_locale(collation) : NULL;
        if (locale && strlcpy(header.locale, locale, sizeof header.locale) < sizeof header.locale)
            header.ranking = RANK_BY_LOCALE;
        version = collation_version(collation);
    }
    if (!header.is_foreign)
        header.id = identity_of((Node *)ranking, version);
    return header;
}

/* Naming takes time, and is of no use for a lookup that serves only odd rows. */
static bool *find_rare_functions(const Program *program)
{
    bool *is_rare = palloc0(program->function_count);
    for (const ProgramExpr *expr = program->exprs; expr < program->exprs + program->expr_count; expr++)
        if (expr->kind == EXPR_OR_ELSE && !expr->value &&
            list_expr(program, expr->args, 1)->kind == EXPR_LOOKUP)
            is_rare[list_expr(program, expr->args, 1)->value] = true;
    return is_rare;
}

void functions_describe(const QueryPlan *plan, Writer *message)
{
    const bool *is_rare = find_rare_functions(&plan->program);
    for (int i = 0; i < list_length(plan->functions); i++) {
        Node *function = list_nth(plan->functions, i);
        FunctionHeader header =
            IsA(function, CollateExpr) ? ranking_header((CollateExpr *)function) : (FunctionHeader){0};
        if (!is_rare[i] && expr_is_contained(function) && !answers_may_change(function, NULL))
            header.id = identity_of(function, "");
        writer_put(message, &header, sizeof header);
    }
}
