/* Tests whether some, or all, of the keys in an interval are among a relation's. */
#ifndef STRATA_ENGINE_APPROX_KEY_SET_H
#define STRATA_ENGINE_APPROX_KEY_SET_H

#include "engine/approx/interval.h"

/*
 * Whether `key`, which is TYPE_EXACT, equals `column` in some row; never NULL. Rows for which `certain` does
 * not hold may not exist. Once the job has run, the outcome of `*filling` (which is optional) has no
 * duplicates only if no two rows have the same key.
 */
Interval key_set_match(const BindScope *scope, const Interval *key, const Relation *relation, u32 column,
                       Node *certain, const Task **filling);

#endif
