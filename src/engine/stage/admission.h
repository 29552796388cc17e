/* Keeps queries that run at once within a machine's budget. */
#ifndef STRATA_ENGINE_STAGE_ADMISSION_H
#define STRATA_ENGINE_STAGE_ADMISSION_H

#include "engine/runtime/query.h"

/*
 * Estimates the query's working memory by rehearsing it, and reserves that until the query ends. It waits a
 * while for running queries to make room; then it declines, if another machine can take over, or goes ahead.
 */
void admission_enter(Query *query);

#endif
