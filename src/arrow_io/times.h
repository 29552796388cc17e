/*
 * Between Arrow's dates and times, which count from 1970 in any unit, and PostgreSQL's, which count days and
 * microseconds from 2000. What does not fit throws a Failure. The largest day or microsecond and its
 * negation stand for the infinities, as in DuckDB.
 */
#ifndef STRATA_ARROW_IO_TIMES_H
#define STRATA_ARROW_IO_TIMES_H

#include <arrow/type_fwd.h>

#include "arrow_io/failure.h"

constexpr i64 MICROSECONDS_PER_DAY = 86'400'000'000;
constexpr i64 EPOCH_DAYS = 10'957;
constexpr i64 EPOCH_MICROSECONDS = EPOCH_DAYS * MICROSECONDS_PER_DAY;

/* From datatype/timestamp.h. */
constexpr i64 FIRST_DATE = -2'451'545;
constexpr i64 END_DATE = 2'145'031'949;
constexpr i64 FIRST_TIMESTAMP = -211'813'488'000'000'000;
constexpr i64 END_TIMESTAMP = 9'223'371'331'200'000'000;

struct PostgresInterval {
    i64 microseconds;
    i32 days;
    i32 months;
};

[[noreturn]] inline void refuse_time(const char *kind, i64 count, const char *unit)
{
    throw Failure{FAILURE_TIME_VALUE, std::string("the ") + kind + " of " + std::to_string(count) + " " +
                                          unit + " is out of range"};
}

[[noreturn]] inline void refuse_nanoseconds()
{
    throw Failure{FAILURE_TIME_VALUE, "a value has nanoseconds, and PostgreSQL keeps only microseconds",
                  "The option \"nanoseconds truncate\" drops them."};
}

inline const char *unit_name(arrow::TimeUnit::type unit)
{
    static const char *const names[] = {"seconds", "milliseconds", "microseconds", "nanoseconds"};
    return names[unit];
}

/* Truncating drops the last digits as they are printed, so a time before 1970 moves back too. */
inline i128 microseconds_of(i64 count, arrow::TimeUnit::type unit, Nanoseconds nanoseconds)
{
    if (unit != arrow::TimeUnit::NANO)
        return i128{count} * (unit == arrow::TimeUnit::SECOND  ? 1'000'000
                              : unit == arrow::TimeUnit::MILLI ? 1000
                                                               : 1);
    if (count % 1000 != 0 && nanoseconds != NANOSECONDS_TRUNCATE)
        refuse_nanoseconds();
    return count / 1000 - (count % 1000 < 0);
}

inline i64 date_from_days(i64 days)
{
    if (days == INT32_MAX || days == -INT32_MAX)
        return days > 0 ? INT32_MAX : INT32_MIN;
    if (days - EPOCH_DAYS < FIRST_DATE || days - EPOCH_DAYS >= END_DATE)
        refuse_time("date", days, "days from 1970");
    return days - EPOCH_DAYS;
}

inline i64 date_from_milliseconds(i64 count)
{
    if (count % (MICROSECONDS_PER_DAY / 1000) != 0)
        throw Failure{FAILURE_TIME_VALUE, "a date has a time of day"};
    return date_from_days(count / (MICROSECONDS_PER_DAY / 1000));
}

inline i64 time_from(i64 count, arrow::TimeUnit::type unit, Nanoseconds nanoseconds)
{
    i128 time = microseconds_of(count, unit, nanoseconds);
    if (time < 0 || time > MICROSECONDS_PER_DAY)
        refuse_time("time", count, unit_name(unit));
    return static_cast<i64>(time);
}

inline i64 timestamp_from(i64 count, arrow::TimeUnit::type unit, Nanoseconds nanoseconds)
{
    if (unit != arrow::TimeUnit::NANO && (count == INT64_MAX || count == -INT64_MAX))
        return count > 0 ? INT64_MAX : INT64_MIN;

    i128 timestamp = microseconds_of(count, unit, nanoseconds) - EPOCH_MICROSECONDS;
    if (timestamp < FIRST_TIMESTAMP || timestamp >= END_TIMESTAMP)
        refuse_time("timestamp", count, unit_name(unit));
    return static_cast<i64>(timestamp);
}

inline i64 duration_from(i64 count, arrow::TimeUnit::type unit, Nanoseconds nanoseconds)
{
    bool rounded_down = unit == arrow::TimeUnit::NANO && count % 1000 < 0;
    i128 duration = microseconds_of(count, unit, nanoseconds) + rounded_down;
    if (duration != static_cast<i64>(duration))
        refuse_time("duration", count, unit_name(unit));
    return static_cast<i64>(duration);
}

inline i32 days_from_date(i64 date)
{
    return date == INT32_MAX   ? INT32_MAX
           : date == INT32_MIN ? -INT32_MAX
                               : static_cast<i32>(date + EPOCH_DAYS);
}

inline i64 microseconds_from_time(i64 time)
{
    if (time == MICROSECONDS_PER_DAY)
        throw Failure{FAILURE_TIME_VALUE, "Arrow has no time of 24:00:00", "Cast the column to text."};
    return time;
}

inline i64 microseconds_from_timestamp(i64 timestamp)
{
    if (timestamp == INT64_MAX || timestamp == INT64_MIN)
        return timestamp > 0 ? INT64_MAX : -INT64_MAX;
    if (timestamp >= INT64_MAX - EPOCH_MICROSECONDS)
        throw Failure{FAILURE_TIME_VALUE, "a timestamp is too late for 64 bits of microseconds from 1970",
                      "Cast the column to text."};
    return timestamp + EPOCH_MICROSECONDS;
}

#endif
