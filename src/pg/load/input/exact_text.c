/* What an input function has dropped shows when the text is read again as a wider type. */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "common/shortest_dec.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "pg/load/input/exact_text.h"

#define DIGITS "0123456789"
#define SHOWN_BYTES 60

TextParser text_parser_create(Oid type, bool truncates)
{
    Oid input;
    TextParser parser = {.type = type, .truncates = truncates};
    getTypeInputInfo(type, &input, &parser.parameter);
    fmgr_info(input, &parser.input);
    return parser;
}

static const char *cut_short(const char *text)
{
    int length = (int)strlen(text);
    return length <= SHOWN_BYTES ? text
                                 : psprintf("%s...", pnstrdup(text, pg_mbcliplen(text, length, SHOWN_BYTES)));
}

static char *print_value(Oid type, Datum value)
{
    Oid output;
    bool is_varlena;
    getTypeOutputInfo(type, &output, &is_varlena);
    return OidOutputFunctionCall(output, value);
}

const char *value_as_shown(Oid type, Datum value)
{
    return cut_short(print_value(type, value));
}

void refuse_changed_value(const char *shown, Oid type, int32 typmod, Datum value, const char *hint)
{
    ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
            errmsg("value \"%s\" does not fit type %s", shown, format_type_with_typemod(type, typmod)),
            errdetail("It would become \"%s\".", value_as_shown(type, value)),
            hint ? errhint("%s", hint) : 0);
}

bool real_stands_for(float4 real, float8 number)
{
    char digits[FLOAT_SHORTEST_DECIMAL_LEN];
    float_to_shortest_decimal_buf(real, digits);
    return isnan(number) || real == number || strtod(digits, NULL) == number;
}

static bool has_seconds(Oid type)
{
    return type == TIMEOID || type == TIMETZOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID ||
           type == INTERVALOID;
}

/* The input functions would round them. */
static void clear_nanoseconds(const TextParser *parser, char *text)
{
    char *minutes = strchr(text, ':'), *point = minutes ? strchr(minutes, '.') : NULL;
    Size digits = point ? strspn(point + 1, DIGITS) : 0;
    for (Size digit = MAX_TIMESTAMP_PRECISION + 1; digit <= digits; digit++) {
        if (point[digit] != '0' && !parser->truncates)
            ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
                    errmsg("value \"%s\" has nanoseconds, and PostgreSQL keeps only microseconds",
                           cut_short(text)),
                    errhint("The option \"nanoseconds truncate\" drops them."));
        point[digit] = '0';
    }
}

/* So only a zone that the text names can move it. */
static Datum parse_in_utc(PGFunction input, const char *text)
{
    static pg_tz *utc;
    pg_tz *session = session_timezone;
    Datum value;

    session_timezone = utc = utc ? utc : pg_tzset("GMT");
    PG_TRY();
    {
        value = DirectFunctionCall3(input, CStringGetDatum(text), ObjectIdGetDatum(InvalidOid),
                                    Int32GetDatum(-1));
    }
    PG_FINALLY();
    {
        session_timezone = session;
    }
    PG_END_TRY();
    return value;
}

/* Words such as "today" depend on the zone, and have nothing to lose. */
static bool is_whole_instant(const char *text, Timestamp kept)
{
    return !strpbrk(text, DIGITS) || DatumGetTimestampTz(parse_in_utc(timestamptz_in, text)) == kept;
}

static bool is_whole_date(const char *text, DateADT date)
{
    return strlen(text) <= strlen("2000-01-01") || DATE_NOT_FINITE(date) ||
           date >= TIMESTAMP_END_JULIAN - POSTGRES_EPOCH_JDATE ||
           is_whole_instant(text, date * USECS_PER_DAY);
}

static bool starts_with_date(const char *text)
{
    char words[MAXDATELEN + MAXDATEFIELDS], *fields[MAXDATEFIELDS];
    int kinds[MAXDATEFIELDS], count;
    return ParseDateTime(text, words, sizeof words, fields, kinds, MAXDATEFIELDS, &count) == 0 && count > 1 &&
           kinds[0] == DTK_DATE;
}

/* Without the zeros at either end. */
static char *significant_digits(const char *text)
{
    char *digits = palloc(strlen(text) + 1), *end = digits;
    for (; *text; text++)
        if (isdigit((uint8)*text) && (*text != '0' || end > digits))
            *end++ = *text;
    while (end > digits && end[-1] == '0')
        end--;
    *end = '\0';
    return digits;
}

static bool is_whole(Oid type, const char *text, Datum value)
{
    switch (type) {
    case DATEOID:
        return is_whole_date(text, DatumGetDateADT(value));
    case TIMESTAMPOID:
        return is_whole_instant(text, DatumGetTimestamp(value));
    case TIMEOID:
        return !starts_with_date(text) && DatumGetTimeTzADTP(parse_in_utc(timetz_in, text))->zone == 0;
    case TIMETZOID:
        return !starts_with_date(text);
    case FLOAT4OID:
        return real_stands_for(DatumGetFloat4(value), strtod(text, NULL));
    case MONEYOID:
        return strcmp(significant_digits(text), significant_digits(print_value(type, value))) == 0;
    case NAMEOID:
    case CHAROID:
        return strcmp(text, print_value(type, value)) == 0;
    default:
        return true;
    }
}

/* The text is valid JSON, in which each pair has the only colon outside strings. */
static uint32 pairs_in_text(const char *text)
{
    uint32 pairs = 0;
    for (bool in_string = false; *text; text++) {
        pairs += *text == ':' && !in_string;
        in_string ^= *text == '"';
        text += *text == '\\';
    }
    return pairs;
}

static uint32 pairs_in_document(Jsonb *document)
{
    uint32 pairs = 0;
    JsonbValue item;
    JsonbIterator *iterator = JsonbIteratorInit(&document->root);
    for (JsonbIteratorToken token; (token = JsonbIteratorNext(&iterator, &item, false)) != WJB_DONE;)
        pairs += token == WJB_KEY;
    return pairs;
}

Datum text_parse_jsonb(const char *text)
{
    Datum value = DirectFunctionCall1(jsonb_in, CStringGetDatum(text));
    Jsonb *document = DatumGetJsonbP(value);
    uint32 pairs = pairs_in_text(text);
    bool all_at_top = JB_ROOT_IS_OBJECT(document) && JB_ROOT_COUNT(document) == pairs;

    if (pairs > 1 && !all_at_top && pairs_in_document(document) != pairs)
        ereport(ERROR, errcode(ERRCODE_DUPLICATE_JSON_OBJECT_KEY_VALUE),
                errmsg("value \"%s\" has the same key twice, which jsonb cannot hold", cut_short(text)),
                errhint("A column of type json keeps both."));
    return value;
}

Datum text_parse_exactly(TextParser *parser, char *text)
{
    if (parser->type == JSONBOID)
        return text_parse_jsonb(text);
    if (has_seconds(parser->type))
        clear_nanoseconds(parser, text);

    Datum value = InputFunctionCall(&parser->input, text, parser->parameter, -1);
    if (!is_whole(parser->type, text, value))
        refuse_changed_value(cut_short(text), parser->type, -1, value, NULL);
    return value;
}
