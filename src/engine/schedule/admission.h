/* Keeps queries that run at once within a device's budget. */
#ifndef STRATA_ENGINE_SCHEDULE_ADMISSION_H
#define STRATA_ENGINE_SCHEDULE_ADMISSION_H

#include "engine/runtime/query.h"

/*
 * Sets working memory aside: `bytes` beyond what the query uses now, and from its first call as much as its
 * program needed the last time. It waits in line for running queries to make room, and ends the query if that
 * is cancelled meanwhile.
 */
void admission_enter(Query *query, u64 bytes);

/* The query has its result. One that ends early gives its memory back by itself. */
void admission_leave(Query *query);

/* Of a query that has entered: has its program not yet run to its end on this device? */
bool admission_is_first_run(const Query *query);

/* Has another query had much memory set aside at some moment from `since` on, by clock_ms? */
bool admission_was_crowded(const Query *query, double since);

#endif
