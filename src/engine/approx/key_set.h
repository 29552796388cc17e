/* Tests whether some, or all, of the keys in an interval are among a relation's. */
#ifndef STRATA_ENGINE_BOUNDS_KEY_SET_H
#define STRATA_ENGINE_BOUNDS_KEY_SET_H

#include "engine/approx/interval.h"

/*
 * Whether `key`, which is TYPE_EXACT, equals `column` in some row; never NULL. Rows for which `certain` does
 * not hold may not exist. Sets `*repeats`, if given, unless it is sure that no two rows have the same key.
 */
Interval key_set_match(Flow *flow, const Interval *key, const Relation *relation, u32 column, Node *certain,
                       bool *repeats);

#endif
