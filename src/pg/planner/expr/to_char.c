/* to_char of a timestamp, as a lookup on the finest unit of time that the format shows. */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/formatting.h"
#include "utils/timestamp.h"

#include "pg/planner/expr/calendar.h"

#define MAX_TIME_FORMAT 32
#define MAX_FORMAT_STEPS 10000000 /* a float8 holds the microseconds of this many days exactly */

/* Does the format have any of the patterns, which are separated by blanks? Quoted text may count too. */
static bool format_has(const char *format, const char *patterns)
{
    char *rest = pstrdup(patterns);
    for (const char *pattern; (pattern = strsep(&rest, " ")) != NULL;)
        if (strstr(format, pattern))
            return true;
    return false;
}

static bool format_shows_only_time(const char *format)
{
    static const char *const patterns[] = {"hh24", "hh12", "hh", "mi", "ss", "am", "pm", "fm"};
    for (Size i = 0; i < lengthof(patterns); i++)
        if (strncmp(format, patterns[i], strlen(patterns[i])) == 0)
            return format_shows_only_time(format + strlen(patterns[i]));
    return !*format || (strchr(" :.-0", *format) && format_shows_only_time(format + 1));
}

/* A lookup for each whole `unit` of microseconds in `local`. */
static i32 format_by_steps(ProgramBuilder *builder, const Call *call, i32 local, int64 unit)
{
    Interval *step = palloc0(sizeof *step);
    step->time = unit;
    Node *steps = CALL(F_FLOAT8_INT8, lookup_argument(0, INT8OID, -1, InvalidOid));
    Node *since_2000 = CALL(F_INTERVAL_MUL, make_constant(INTERVALOID, IntervalPGetDatum(step)), steps);
    Node *text =
        CALL(F_TO_CHAR_TIMESTAMP_TEXT,
             CALL(F_TIMESTAMP_PL_INTERVAL, make_constant(TIMESTAMPOID, TimestampGetDatum(0)), since_2000),
             call->args[1]);
    ((FuncExpr *)text)->inputcollid = call->collation;
    i32 count = emit_within(builder, emit_with(builder, EXPR_FLOOR_DIV, local, unit), -MAX_FORMAT_STEPS,
                            MAX_FORMAT_STEPS);
    return emit_lookup(builder, text, list_make1_int(count));
}

/* One lookup serves each day or hour, or if the format shows no date, each hour, minute or second of
 * the day. */
i32 translate_to_char(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    Datum datum;
    if (!kind_is_moment(call->kinds[0]) || !constant_datum(call->args[1], &datum))
        return NONE;
    const char *spelled = TextDatumGetCString(datum);
    const char *format = asc_tolower(spelled, strlen(spelled));
    if (format_has(format, "ms us ff tz of"))
        return NONE;
    /* In mixed case, "Mi" is no pattern, but its "i" is the ISO year. */
    bool shows_date =
        strlen(format) > MAX_TIME_FORMAT || !format_shows_only_time(format) ||
        (strcmp(spelled, format) != 0 && strcmp(spelled, asc_toupper(spelled, strlen(spelled))) != 0);
    int64 unit = format_has(format, "ss")             ? USECS_PER_SEC
                 : format_has(format, "mi")           ? USECS_PER_MINUTE
                 : format_has(format, "hh am pm .m.") ? USECS_PER_HOUR
                                                      : USECS_PER_DAY;
    if (shows_date && unit < USECS_PER_HOUR)
        return NONE;
    i32 moment = call_argument(translator, call, 0);
    i32 local = moment_valid(builder, moment, call->kinds[0]);
    if (call->kinds[0] == KIND_TIMESTAMPTZ)
        local = zone_to_local(builder, local, NULL);
    return format_by_steps(builder, call, shows_date ? local : emit_floor_mod(builder, local, USECS_PER_DAY),
                           unit);
}
