/* Regular expressions with a constant pattern. The backend makes the automata each time the query runs. */
#include "postgres.h"

#include "utils/builtins.h"

#include "common/rules/regex.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/expr/internal.h"

typedef enum PatternFlag {
    ANY_CASE = 1,
    NEGATED = 2,
    EVERYWHERE = 4,
    UNKNOWN_FLAGS = 8,
} PatternFlag;

/* Those of the call's operand at `position`, if it has one. */
static int flags_at(const Call *call, int position)
{
    Datum datum;
    int flags = 0;
    if (position >= call->count)
        return 0;
    if (call->types[position] != TEXTOID || !constant_datum(call->args[position], &datum))
        return UNKNOWN_FLAGS;
    for (const char *letter = TextDatumGetCString(datum); *letter; letter++)
        flags |= *letter == 'i' ? ANY_CASE : *letter == 'g' ? EVERYWHERE : UNKNOWN_FLAGS;
    return flags;
}

static i32 dissector(Translator *translator, const Call *call, int flags)
{
    return translate_prepared(translator, call, call->args[1],
                              flags & ANY_CASE ? PARAM_FORM_CASELESS_DISSECTOR : PARAM_FORM_DISSECTOR);
}

static i32 translate_test(Translator *translator, const Call *call, int flags)
{
    if ((flags |= flags_at(call, 2)) >= EVERYWHERE)
        return NONE;
    i32 operands[] = {
        call_argument(translator, call, 0),
        translate_prepared(translator, call, call->args[1],
                           flags & ANY_CASE ? PARAM_FORM_CASELESS_MATCHER : PARAM_FORM_MATCHER)};
    i32 matches = translate_reading(translator, EXPR_MATCHES, TYPE_BOOL, operands, lengthof(operands), 0);
    return flags & NEGATED ? emit_unary(translator->builder, EXPR_NOT, matches) : matches;
}

static i32 translate_group(Translator *translator, const Call *call, int group)
{
    int flags = flags_at(call, 2);
    i32 operands[] = {call_argument(translator, call, 0), dissector(translator, call, flags)};
    return flags >= EVERYWHERE
               ? NONE
               : translate_reading(translator, EXPR_MATCH, TYPE_BYTES, operands, lengthof(operands), group);
}

i32 translate_first_group(Translator *translator, const Call *call, int unused)
{
    return translate_group(translator, call, -1);
}

i32 translate_match_element(Translator *translator, Node *array, Node *subscript)
{
    Call call;
    Datum number;
    if (!call_from_node(array, &call) || strcmp(call.name, "regexp_match") != 0 ||
        expr_is_leaf(translator, array) || !constant_datum(subscript, &number) || DatumGetInt32(number) < 1 ||
        DatumGetInt32(number) > REGEX_MAX_GROUP)
        return NONE;
    return translate_group(translator, &call, DatumGetInt32(number) == 1 ? -1 : DatumGetInt32(number));
}

static i32 translate_count(Translator *translator, const Call *call, int unused)
{
    i32 operands[] = {call_argument(translator, call, 0), dissector(translator, call, 0)};
    return translate_reading(translator, EXPR_MATCH_COUNT, TYPE_EXACT, operands, lengthof(operands), 0);
}

static i32 translate_substitution(Translator *translator, const Call *call, int unused)
{
    int flags = flags_at(call, 3);
    if (flags >= UNKNOWN_FLAGS || !expr_is_constant(translator, call->args[2]))
        return NONE;
    i32 operands[] = {call_argument(translator, call, 0), dissector(translator, call, flags),
                      call_argument(translator, call, 2)};
    return translate_building(translator, flags & EVERYWHERE ? BUILD_ALL_SUBSTITUTED : BUILD_SUBSTITUTED,
                              operands, lengthof(operands));
}

const CallRule pattern_rules[] = {
    {"~", 2, translate_test},
    {"!~", 2, translate_test, NEGATED},
    {"~*", 2, translate_test, ANY_CASE},
    {"!~*", 2, translate_test, NEGATED | ANY_CASE},
    {"regexp_like", 2, translate_test},
    {"regexp_like", 3, translate_test},
    {"regexp_substr", 2, translate_group, 0},
    {"regexp_count", 2, translate_count},
    {"regexp_replace", 3, translate_substitution},
    {"regexp_replace", 4, translate_substitution},
    {0},
};
