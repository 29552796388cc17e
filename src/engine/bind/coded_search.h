/*
 * Tests on coded strings that never decode them. A pattern becomes an automaton over bytes, which is composed
 * with the symbol table, so that a row takes one step for each code.
 */
#ifndef STRATA_ENGINE_BIND_CODED_SEARCH_H
#define STRATA_ENGINE_BIND_CODED_SEARCH_H

#include "engine/bind/sql_value.h"

Node *coded_equal(Binder *binder, const SqlValue *text, Text constant);

/* These give one of the first three states of common/rules/coded_text.h; or NULL, if the automaton is too
 * large. */
Node *coded_like(Binder *binder, const SqlValue *text, Text pattern, bool utf8, bool fold);
Node *coded_regex_test(Binder *binder, const SqlValue *text, const Regex *regex);

#endif
