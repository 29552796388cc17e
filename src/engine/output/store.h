/* Turns a query's result into segments, and sends them to the backend a batch at a time. */
#ifndef STRATA_ENGINE_OUTPUT_STORE_H
#define STRATA_ENGINE_OUTPUT_STORE_H

#include "engine/bind/relation.h"

/* The relation is stored, and a code can hold each of its values. */
void store_rows(Query *query, const Relation *relation);

#endif
