/* Numeric arithmetic whose operands or result need more than 128 bits. */
#ifndef STRATA_ENGINE_BIND_LONG_EXACT_H
#define STRATA_ENGINE_BIND_LONG_EXACT_H

#include "engine/bind/sql_value.h"

/* Is this such an operation, on these finite operands? */
bool is_long_arithmetic(Binder *binder, const ProgramExpr *expr, const SqlValue *args);

SqlValue bind_long_arithmetic(Binder *binder, const ProgramExpr *expr, const SqlValue *args);

#endif
