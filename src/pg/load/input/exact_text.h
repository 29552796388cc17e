/* Reads text by a type's input function, and raises an error where that would drop a part of it. */
#ifndef STRATA_PG_LOAD_INPUT_EXACT_TEXT_H
#define STRATA_PG_LOAD_INPUT_EXACT_TEXT_H

#include "fmgr.h"

typedef struct TextParser {
    Oid type; /* not a domain */
    FmgrInfo input;
    Oid parameter;
    bool truncates; /* digits past the microsecond may go */
} TextParser;

/* It lasts as long as CurrentMemoryContext. */
TextParser text_parser_create(Oid type, bool truncates);

/* No modifier is applied. It may write to `text`. */
Datum text_parse_exactly(TextParser *parser, char *text);
Datum text_parse_jsonb(const char *text);

/* Whether a real holds the number, or prints as it does. */
bool real_stands_for(float4 real, float8 number);

/* For messages: the value as text, cut short. */
const char *value_as_shown(Oid type, Datum value);

/* `shown` would become `value`. The hint may be NULL. */
void __attribute__((noreturn))
refuse_changed_value(const char *shown, Oid type, int32 typmod, Datum value, const char *hint);

#endif
