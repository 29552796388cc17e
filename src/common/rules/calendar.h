/* The proleptic Gregorian calendar, on days counted from 2000-01-01. For the host and the device. */
#ifndef STRATA_COMMON_RULES_CALENDAR_H
#define STRATA_COMMON_RULES_CALENDAR_H

#include "common/plane/portable.h"

#define DAYS_PER_400_YEARS 146097
#define DAYS_BEFORE_MARCH_2000 60

PORTABLE i64 floor_divide(i64 a, i64 positive)
{
    return a / positive - (a % positive < 0);
}

typedef struct CivilDate {
    i64 year;
    u32 month;
    u32 day;
} CivilDate;

/* Years are counted from March, which puts the leap day last and gives the months a 153-day rhythm. */
PORTABLE CivilDate civil_date(i64 days)
{
    i64 cycle = floor_divide(days - DAYS_BEFORE_MARCH_2000, DAYS_PER_400_YEARS);
    u32 quarter_days = 4 * (u32)(days - DAYS_BEFORE_MARCH_2000 - cycle * DAYS_PER_400_YEARS) + 3;
    u32 century = quarter_days / DAYS_PER_400_YEARS;
    u32 in_century = quarter_days % DAYS_PER_400_YEARS | 3;
    u32 day_of_year = in_century % 1461 / 4;
    u32 from_march = (5 * day_of_year + 2) / 153;
    CivilDate date;
    date.year = 2000 + 400 * cycle + (i64)(100 * century + in_century / 1461) + (from_march >= 10);
    date.month = from_march >= 10 ? from_march - 9 : from_march + 3;
    date.day = day_of_year - (153 * from_march + 2) / 5 + 1;
    return date;
}

/* `months` is year * 12 + month - 1. */
PORTABLE i64 first_day_of_month(i64 months)
{
    i64 since_march_2000 = months - 24002;
    i64 cycle = floor_divide(since_march_2000, 4800);
    u32 in_cycle = (u32)(since_march_2000 - cycle * 4800);
    u32 year = in_cycle / 12;
    u32 days = year * 365 + year / 4 - year / 100 + (153 * (in_cycle % 12) + 2) / 5;
    return cycle * DAYS_PER_400_YEARS + days + DAYS_BEFORE_MARCH_2000;
}

#endif
