/* Brings values of one type to one form, so that they can share a node. */
#ifndef STRATA_ENGINE_BIND_UNIFY_H
#define STRATA_ENGINE_BIND_UNIFY_H

#include "engine/bind/sql_value.h"

/* Gives them the same scale and size, or the same dictionary. */
void sql_unify(Binder *binder, SqlValue *values, u32 count);

/* Likewise, so that equal values have equal ids, if they have ids. */
void sql_unify_as_keys(Binder *binder, SqlValue *values, u32 count);

#endif
