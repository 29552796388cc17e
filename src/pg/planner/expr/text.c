/* The text operators that the engine runs on bytes, whatever a column's cardinality. */
#include "postgres.h"

#include "common/string.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/formatting.h"

#include "pg/planner/expr/internal.h"

#define MAX_SPLIT_FIELD 8

/* An operator that counts characters. */
static i32 emit_text(ProgramBuilder *builder, ExprKind kind, ValueType type, const i32 *operands, int count)
{
    bool utf8 = GetDatabaseEncoding() == PG_UTF8;
    if (!utf8 && pg_database_encoding_max_length() > 1)
        return builder_refuse(builder, "encoding %s is not supported", GetDatabaseEncodingName());
    return emit(builder, kind, type, operands, count, utf8);
}

static i32 emit_prefix(ProgramBuilder *builder, i32 text, i32 length)
{
    return emit_text(builder, EXPR_SUBSTRING, TYPE_BYTES, (i32[]){text, emit_integer(builder, 1), length}, 3);
}

/* Does it lower A to Z as ASCII does? Turkish does not, and Lithuanian lowers an accented I to an i with
 * marks. */
static bool collation_folds_ascii(Oid collation)
{
    static const char probe[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ\u00cc";
    return GetDatabaseEncoding() == PG_UTF8 && collation_equates_bytes(collation) &&
           strncmp(str_tolower(probe, strlen(probe), collation), "abcdefghijklmnopqrstuvwxyz\xc3", 27) == 0;
}

/* Rows with `character` are left to PostgreSQL. */
static i32 unless_containing(ProgramBuilder *builder, i32 text, const char *character, i32 result)
{
    i32 operands[] = {text, emit_param(builder, make_text(psprintf("%%%s%%", character)))};
    return emit_binary(builder, EXPR_REQUIRE,
                       emit_unary(builder, EXPR_NOT, emit_text(builder, EXPR_LIKE, TYPE_BOOL, operands, 2)),
                       result);
}

/*
 * lower(text) LIKE pattern, for an ASCII pattern without "_". Only two other characters lower to ASCII ones:
 * the Kelvin sign, and the capital I with a dot.
 */
static i32 translate_lowered_like(Translator *translator, Node *lowered, Oid collation, const char *pattern)
{
    ProgramBuilder *builder = translator->builder;
    if (!pg_is_ascii(pattern) || strchr(pattern, '_') || !collation_folds_ascii(collation))
        return NONE;
    i32 text = translate_expr(translator, lowered);
    i32 like = emit_text(builder, EXPR_FOLDED_LIKE, TYPE_BOOL,
                         (i32[]){text, emit_param(builder, make_text(pattern))}, 2);
    if (strchr(pattern, 'k'))
        like = unless_containing(builder, text, "\u212a", like);
    return strchr(pattern, 'i') ? unless_containing(builder, text, "\u0130", like) : like;
}

static i32 translate_ilike(Translator *translator, const Call *call, int negated)
{
    Datum datum;
    if (!constant_datum(call->args[1], &datum))
        return NONE;
    const char *pattern = TextDatumGetCString(datum);
    i32 like = translate_lowered_like(translator, call->args[0], call->collation,
                                      asc_tolower(pattern, strlen(pattern)));
    return negated ? emit_unary(translator->builder, EXPR_NOT, like) : like;
}

static bool is_like_of_lower(const Call *call, Call *lower)
{
    return (call_is(call, "~~", 2) || call_is(call, "!~~", 2)) && IsA(call->args[1], Const) &&
           call_from_node(call->args[0], lower) && call_is(lower, "lower", 1) && lower->kinds[0] == KIND_TEXT;
}

/* NONE unless it is lower(x) LIKE a constant. */
static i32 translate_like_of_lower(Translator *translator, const Call *call)
{
    Call lower;
    Datum pattern;
    if (!is_like_of_lower(call, &lower) || expr_is_leaf(translator, call->args[0]) ||
        !constant_datum(call->args[1], &pattern))
        return NONE;
    return translate_lowered_like(translator, lower.args[0], lower.collation, TextDatumGetCString(pattern));
}

static i32 translate_like(Translator *translator, const Call *call, int negated)
{
    ProgramBuilder *builder = translator->builder;
    if (!collation_equates_bytes(call->collation) || !expr_is_constant(translator, call->args[1]))
        return NONE;
    i32 pattern = call_argument(translator, call, 1);
    if (pattern != NONE && builder->program.exprs[pattern].kind != EXPR_PARAM)
        return NONE;
    i32 like = translate_like_of_lower(translator, call);
    if (like == NONE)
        like =
            emit_text(builder, EXPR_LIKE, TYPE_BOOL, (i32[]){call_argument(translator, call, 0), pattern}, 2);
    return negated ? emit_unary(builder, EXPR_NOT, like) : like;
}

static i32 translate_starts_with(Translator *translator, const Call *call, int unused)
{
    if (!collation_equates_bytes(call->collation) || !expr_is_constant(translator, call->args[1]))
        return NONE;
    i32 start = emit_prefix(translator->builder, call_argument(translator, call, 0),
                            translate_expr(translator, CALL(F_LENGTH_TEXT, call->args[1])));
    return emit_binary(translator->builder, EXPR_EQ, start, call_argument(translator, call, 1));
}

static i32 translate_length(Translator *translator, const Call *call, int in_bytes)
{
    ProgramBuilder *builder = translator->builder;
    i32 text = call_argument(translator, call, 0);
    if (in_bytes)
        return emit(builder, EXPR_LENGTH, TYPE_EXACT, &text, 1, false);
    if (call->kinds[0] == KIND_BPCHAR)
        text = emit_unary(builder, EXPR_RTRIM, text);
    return emit_text(builder, EXPR_LENGTH, TYPE_EXACT, &text, 1);
}

static i32 translate_substring(Translator *translator, const Call *call, int unused)
{
    i32 operands[3];
    if (call->kinds[1] != KIND_INTEGER)
        return NONE;
    for (int i = 0; i < call->count; i++)
        operands[i] = call_argument(translator, call, i);
    return emit_text(translator->builder, EXPR_SUBSTRING, TYPE_BYTES, operands, call->count);
}

static i32 translate_end(Translator *translator, const Call *call, int right)
{
    ProgramBuilder *builder = translator->builder;
    Datum count;
    if (!constant_datum(call->args[1], &count) || DatumGetInt32(count) < 0)
        return NONE;
    i32 text = call_argument(translator, call, 0);
    if (!right)
        return emit_prefix(builder, text, call_argument(translator, call, 1));
    i32 start = emit_binary(builder, EXPR_SUB, emit_text(builder, EXPR_LENGTH, TYPE_EXACT, &text, 1),
                            emit_param(builder, make_int4(DatumGetInt32(count) - 1)));
    return emit_text(builder, EXPR_SUBSTRING, TYPE_BYTES, (i32[]){text, start}, 2);
}

static i32 translate_position(Translator *translator, const Call *call, int unused)
{
    if (!collation_equates_bytes(call->collation))
        return NONE;
    return emit_text(translator->builder, EXPR_POSITION, TYPE_EXACT,
                     (i32[]){call_argument(translator, call, 0), call_argument(translator, call, 1)}, 2);
}

/* Positions are in bytes here: in UTF-8, a match cannot begin inside a character. */
static i32 translate_split_part(Translator *translator, const Call *call, int unused)
{
    ProgramBuilder *builder = translator->builder;
    Datum delimiter;
    Datum field;
    if (!collation_equates_bytes(call->collation) || GetDatabaseEncoding() != PG_UTF8 ||
        !constant_datum(call->args[1], &delimiter) || !constant_datum(call->args[2], &field))
        return NONE;
    int size = (int)strlen(TextDatumGetCString(delimiter));
    if (size == 0 || DatumGetInt32(field) < 1 || DatumGetInt32(field) > MAX_SPLIT_FIELD)
        return NONE;
    i32 rest = call_argument(translator, call, 0);
    for (int number = 1;; number++) {
        i32 found = emit(builder, EXPR_POSITION, TYPE_EXACT,
                         (i32[]){rest, call_argument(translator, call, 1)}, 2, false);
        i32 past_end =
            emit_with(builder, EXPR_ADD, emit(builder, EXPR_LENGTH, TYPE_EXACT, &rest, 1, false), 1);
        i32 end = emit_if(builder, emit_with(builder, EXPR_GT, found, 0), found, past_end);
        if (number == DatumGetInt32(field))
            return emit(builder, EXPR_SUBSTRING, TYPE_BYTES, (i32[]){rest, emit_integer(builder, 0), end}, 3,
                        false);
        i32 next = emit_binary(builder, EXPR_ADD, end, emit_param(builder, make_int4(size)));
        rest = emit(builder, EXPR_SUBSTRING, TYPE_BYTES, (i32[]){rest, next}, 2, false);
    }
}

static i32 translate_ltrim(Translator *translator, const Call *call, int both)
{
    i32 text = emit_unary(translator->builder, EXPR_LTRIM, call_argument(translator, call, 0));
    return both ? emit_unary(translator->builder, EXPR_RTRIM, text) : text;
}

/* Also the cast from character to text. */
static i32 translate_rtrim(Translator *translator, const Call *call, int unused)
{
    return emit_unary(translator->builder, EXPR_RTRIM, call_argument(translator, call, 0));
}

/* An explicit cast to varchar(n) truncates. */
static i32 translate_varchar_modifier(Translator *translator, const Call *call, int unused)
{
    Datum modifier;
    Datum is_explicit;
    if (!constant_datum(call->args[1], &modifier) || DatumGetInt32(modifier) < VARHDRSZ ||
        !constant_datum(call->args[2], &is_explicit) || !DatumGetBool(is_explicit))
        return NONE;
    return emit_prefix(translator->builder, call_argument(translator, call, 0),
                       emit_param(translator->builder, make_int4(DatumGetInt32(modifier) - VARHDRSZ)));
}

bool text_prefers_lookup(const Call *call)
{
    return call_is(call, "~~*", 2) || call_is(call, "!~~*", 2) || call_is(call, "position", 2) ||
           call_is(call, "strpos", 2) || call_is(call, "split_part", 3) || is_like_of_lower(call, &(Call){0});
}

const CallRule text_rules[] = {
    {"~~", 2, translate_like, false},
    {"!~~", 2, translate_like, true},
    {"~~*", 2, translate_ilike, false},
    {"!~~*", 2, translate_ilike, true},
    {"position", 2, translate_position},
    {"strpos", 2, translate_position},
    {"split_part", 3, translate_split_part},
    {"^@", 2, translate_starts_with},
    {"starts_with", 2, translate_starts_with},
    {"length", 1, translate_length, false},
    {"char_length", 1, translate_length, false},
    {"character_length", 1, translate_length, false},
    {"octet_length", 1, translate_length, true},
    {"substring", 2, translate_substring},
    {"substring", 3, translate_substring},
    {"substr", 2, translate_substring},
    {"substr", 3, translate_substring},
    {"left", 2, translate_end, false},
    {"right", 2, translate_end, true},
    {"ltrim", 1, translate_ltrim, false},
    {"btrim", 1, translate_ltrim, true},
    {"rtrim", 1, translate_rtrim},
    {"text", 1, translate_rtrim},
    {"varchar", 3, translate_varchar_modifier},
    {0},
};
