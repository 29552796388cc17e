/* Lists a zone's offset changes from PostgreSQL's time zone database. */
#include "postgres.h"

#include "pgtime.h"
#include "utils/builtins.h"

#include "pg/executor/client/compat.h"
#include "pg/executor/values/trap.h"
#include "pg/executor/values/zone_table.h"
#include "pg/planner/emit/builder.h"

/* In seconds from 1970. No real zone changes before 1835; one that does follows a perpetual POSIX rule. */
#define START_OF_1800 INT64CONST(-5364662400)
#define START_OF_1810 INT64CONST(-5049129600)
#define START_OF_2100 INT64CONST(4102444800)
#define SECONDS_BEFORE_2000 ((int64)(POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY)

typedef struct Zone {
    char name[TZ_STRLEN_MAX + 1];
    bool is_fixed;
    int offset; /* in seconds east, if fixed */
    pg_tz *rules;
} Zone;

static void resolve_zone(void *argument)
{
    Zone *zone = argument;
    zone->is_fixed = zone_by_name(zone->name, &zone->offset, &zone->rules);
}

static void add_step(RowsBuilder *rows, i64 start, i64 offset)
{
    rows_add(rows, value_from_exact(start, 0));
    rows_add(rows, value_from_exact(offset, 0));
    rows_end_row(rows);
}

static i64 timestamp_of(pg_time_t seconds)
{
    return (seconds - SECONDS_BEFORE_2000) * USECS_PER_SEC;
}

/*
 * PostgreSQL reads a skipped local time with the earlier offset and a repeated one with the later offset, so
 * in local time the later offset starts where its own clock does.
 */
static void add_changes(RowsBuilder *rows, const pg_tz *rules, bool by_local_time)
{
    pg_time_t time = START_OF_1800;
    pg_time_t change;
    long before;
    long after;
    int is_summer;
    int found = pg_next_dst_boundary(&time, &before, &is_summer, &change, &after, &is_summer, rules);
    bool known_before = found == 0 || (found > 0 && change > START_OF_1810);
    add_step(rows, I64_MIN, known_before ? before * USECS_PER_SEC : ZONE_OFFSET_UNKNOWN);
    while (found > 0 && change < START_OF_2100) {
        add_step(rows, timestamp_of(change + (by_local_time ? after : 0)), after * USECS_PER_SEC);
        time = change;
        found = pg_next_dst_boundary(&time, &before, &is_summer, &change, &after, &is_summer, rules);
    }
    if (found != 0)
        add_step(rows, timestamp_of((found > 0 ? change : time + 2 * SECS_PER_DAY) - SECS_PER_DAY),
                 ZONE_OFFSET_UNKNOWN);
}

bool zone_table_add(RowsBuilder *rows, const text *name, bool by_local_time)
{
    Zone zone = {.rules = name ? NULL : session_timezone};
    if (name) {
        text_to_cstring_buffer(name, zone.name, sizeof zone.name);
        if (!trap_run(resolve_zone, &zone))
            return false;
    }
    if (zone.is_fixed)
        add_step(rows, I64_MIN, zone.offset * USECS_PER_SEC);
    else if (zone.rules)
        add_changes(rows, zone.rules, by_local_time);
    return zone.is_fixed || zone.rules;
}
