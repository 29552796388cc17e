/*
 * Functions of floats that come from the machine's own library. A GPU's may differ from the host's in the
 * last place. Where PostgreSQL raises an error or has a case of its own, the result is not finite or is zero.
 */
#ifndef STRATA_COMMON_RULES_MATH_FUNCTIONS_H
#define STRATA_COMMON_RULES_MATH_FUNCTIONS_H

#include "common/plane/portable.h"

#ifndef __cplusplus
#include <math.h>
#endif

/* X(name, definition) */
/* clang-format off */
#define MATH_FUNCTIONS(X) \
    X(LN, log(a)) X(LOG10, log10(a)) X(EXP, exp(a)) X(POWER, pow(a, b)) X(CBRT, cbrt(a)) \
    X(SIN, sin(a)) X(COS, cos(a)) X(TAN, tan(a)) X(ASIN, asin(a)) X(ACOS, acos(a)) X(ATAN, atan(a)) \
    X(ATAN2, atan2(a, b)) X(SINH, sinh(a)) X(COSH, cosh(a)) X(TANH, tanh(a))
/* clang-format on */

typedef enum MathFunction {
#define DECLARE_MATH(name, definition) MATH_##name,
    MATH_FUNCTIONS(DECLARE_MATH)
#undef DECLARE_MATH
    MATH_FUNCTION_COUNT
} MathFunction;

PORTABLE double math_apply(MathFunction function, double a, double b)
{
    switch (function) {
#define APPLY_MATH(name, definition)                                                                         \
    case MATH_##name:                                                                                        \
        return definition;
        MATH_FUNCTIONS(APPLY_MATH)
#undef APPLY_MATH
    default:
        return a;
    }
}

#endif
