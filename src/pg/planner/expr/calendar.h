/*
 * Dates, timestamps and intervals, composed from integer operators. A moment is a date, a timestamp or a
 * timestamptz, counted as PostgreSQL counts it.
 */
#ifndef STRATA_PG_PLANNER_EXPR_CALENDAR_H
#define STRATA_PG_PLANNER_EXPR_CALENDAR_H

#include "pg/planner/expr/internal.h"

/* calendar.c */

/* The moment itself, but the query is declined if it is infinite or out of its type's range. */
i32 moment_valid(ProgramBuilder *builder, i32 moment, TypeKind kind);

/* `result`, unless `moment` is infinite: then the same infinity of the result's kind. */
i32 moment_keep_infinity(ProgramBuilder *builder, i32 moment, TypeKind kind, i32 result,
                         TypeKind result_kind);

i32 moment_convert(ProgramBuilder *builder, i32 moment, TypeKind from, TypeKind to);

/* These take finite moments. `zone` is a constant expression for its name, or NULL for the session's. */
i32 zone_offset(ProgramBuilder *builder, i32 utc, Node *zone);
i32 zone_to_local(ProgramBuilder *builder, i32 utc, Node *zone);
i32 zone_to_utc(ProgramBuilder *builder, i32 local, Node *zone);

i32 calendar_day(ProgramBuilder *builder, i32 timestamp);
i32 calendar_month_number(ProgramBuilder *builder, i32 day); /* year * 12 + month - 1 */
i32 calendar_month_length(ProgramBuilder *builder, i32 month_number);
i32 calendar_year_start(ProgramBuilder *builder, i32 year);
i32 calendar_week_start(ProgramBuilder *builder, i32 day); /* the Monday on or before it */

/* interval.c */

#define PART_ZERO (-3) /* a part that is known to be zero */

/* If the interval is NULL so is `time`, which is never PART_ZERO. */
typedef struct IntervalParts {
    i32 months;
    i32 days;
    i32 time;
} IntervalParts;

bool translate_interval(Translator *translator, Node *expr, IntervalParts *parts);

/* Of a value. One that was only just put together is never built. */
IntervalParts interval_parts(ProgramBuilder *builder, i32 value);

/* Puts one that is composed together. */
i32 interval_value(Translator *translator, Node *expr);

/* Is it computed from its parts, rather than read as a value? */
bool interval_is_composed(Translator *translator, Node *expr);

/* Is it one timestamp minus another? Such an interval is determined by its length. */
bool interval_is_difference(Node *expr);

/* In microseconds, as comparisons count it. */
i32 interval_length(Translator *translator, Node *expr);

i32 part_value(ProgramBuilder *builder, i32 part);

/* fields.c */

/* The DTK_ code of a constant unit's name, or NONE. */
int unit_of(Node *name);

i32 translate_extract(Translator *translator, const Call *call, int as_float);

/* to_char.c */

i32 translate_to_char(Translator *translator, const Call *call, int unused);

#endif
