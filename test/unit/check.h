/* Assertions and seeded random numbers for the unit tests. */
#ifndef STRATA_TEST_CHECK_H
#define STRATA_TEST_CHECK_H

#include "common/plane/portable.h"

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))
#define LENGTH_OF(array) (sizeof(array) / sizeof(*(array)))

_Noreturn void check_failed(const char *file, int line, const char *condition);

/* Names the case that a failure is reported under. */
void check_case(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The environment variable SEED picks another sequence. */
u64 random_next(void);
u32 random_below(u32 limit);

/* Adds a file to a fuzzer's corpus. */
void save_seed(const char *folder, const void *bytes, u64 size);

#endif
