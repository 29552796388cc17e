/* The text operators that the engine runs on bytes, whatever a column's cardinality. */
#include "postgres.h"

#include "common/string.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"

#include "common/rules/text.h"
#include "pg/planner/expr/internal.h"

/* An operator that counts characters. */
static i32 emit_text(ProgramBuilder *builder, ExprKind kind, ValueType type, const i32 *operands, int count)
{
    bool utf8 = GetDatabaseEncoding() == PG_UTF8;
    if (!utf8 && pg_database_encoding_max_length() > 1)
        return builder_refuse(builder, "encoding %s is not supported", GetDatabaseEncodingName());
    return emit(builder, kind, type, operands, count, utf8);
}

i32 translate_reading(Translator *translator, ExprKind kind, ValueType type, const i32 *operands, int count,
                      i64 value)
{
    translator->has_limits = translator->prefers_lookup = true;
    return GetDatabaseEncoding() == PG_UTF8 ? emit(translator->builder, kind, type, operands, count, value)
                                            : NONE;
}

i32 translate_building(Translator *translator, BuildKind kind, const i32 *operands, int count)
{
    return translate_reading(translator, EXPR_BUILD, TYPE_BYTES, operands, count, kind);
}

i32 translate_prepared(Translator *translator, const Call *call, Node *constant, ParamForm form)
{
    if (!expr_is_constant(translator, constant) || !collation_equates_bytes(call->collation))
        return NONE;
    Node *collated =
        (Node *)makeRelabelType((Expr *)constant, TEXTOID, -1, call->collation, COERCE_IMPLICIT_CAST);
    return emit(translator->builder, EXPR_PARAM, TYPE_BYTES, NULL, 0,
                builder_add_param(translator->builder, collated, form));
}

static i32 translate_case_change(Translator *translator, const Call *call, int form)
{
    i32 operands[] = {call_argument(translator, call, 0),
                      translate_prepared(translator, call, make_text(""), form)};
    return translate_building(translator, BUILD_RECASED, operands, lengthof(operands));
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
    translator->has_limits = translator->prefers_lookup = true;
    i32 text = translate_expr(translator, lowered);
    i32 like = emit_text(builder, EXPR_FOLDED_LIKE, TYPE_BOOL,
                         (i32[]){text, emit_param(builder, make_text(pattern))}, 2);
    if (strchr(pattern, 'k'))
        like = unless_containing(builder, text, "\u212a", like);
    return strchr(pattern, 'i') ? unless_containing(builder, text, "\u0130", like) : like;
}

/* PostgreSQL lowers both sides too. */
static i32 translate_ilike(Translator *translator, const Call *call, int negated)
{
    ProgramBuilder *builder = translator->builder;
    Datum datum;
    i32 like = NONE;
    if (!expr_is_constant(translator, call->args[1]))
        return NONE;
    if (constant_datum(call->args[1], &datum)) {
        const char *pattern = TextDatumGetCString(datum);
        like = translate_lowered_like(translator, call->args[0], call->collation,
                                      asc_tolower(pattern, strlen(pattern)));
    }
    if (like == NONE) {
        FuncExpr *lowered = (FuncExpr *)CALL(F_LOWER_TEXT, call->args[1]);
        lowered->inputcollid = call->collation;
        i32 operands[] = {translate_case_change(translator, call, PARAM_FORM_LOWER_CASE),
                          emit_param(builder, (Node *)lowered)};
        like = emit_text(builder, EXPR_LIKE, TYPE_BOOL, operands, lengthof(operands));
    }
    return negated ? emit_unary(builder, EXPR_NOT, like) : like;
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
        return call->count == 2 ? translate_first_group(translator, call, 0) : NONE;
    for (int i = 0; i < call->count; i++)
        operands[i] = call_argument(translator, call, i);
    return emit_text(translator->builder, EXPR_SUBSTRING, TYPE_BYTES, operands, call->count);
}

/* A negative count says how many to leave out at the other end. */
static i32 translate_end(Translator *translator, const Call *call, int right)
{
    ProgramBuilder *builder = translator->builder;
    i32 text = call_argument(translator, call, 0), count = call_argument(translator, call, 1);
    i32 length = emit_text(builder, EXPR_LENGTH, TYPE_EXACT, &text, 1),
        leaves_out = emit_with(builder, EXPR_LT, count, 0);
    if (!right) {
        i32 rest =
            emit_greater(builder, emit_binary(builder, EXPR_ADD, length, count), emit_integer(builder, 0));
        return emit_prefix(builder, text, emit_if(builder, leaves_out, rest, count));
    }
    i32 skipped =
        emit_if(builder, leaves_out,
                emit_unary(builder, EXPR_NEG, emit_within(builder, count, -PG_INT32_MAX, PG_INT32_MAX)),
                emit_binary(builder, EXPR_SUB, length, count));
    return emit_text(builder, EXPR_SUBSTRING, TYPE_BYTES,
                     (i32[]){text, emit_with(builder, EXPR_ADD, skipped, 1)}, 2);
}

static i32 translate_position(Translator *translator, const Call *call, int unused)
{
    if (!collation_equates_bytes(call->collation))
        return NONE;
    return emit_text(translator->builder, EXPR_POSITION, TYPE_EXACT,
                     (i32[]){call_argument(translator, call, 0), call_argument(translator, call, 1)}, 2);
}

static i32 translate_split_part(Translator *translator, const Call *call, int unused)
{
    i32 operands[] = {call_argument(translator, call, 0), call_argument(translator, call, 1),
                      call_argument(translator, call, 2)};
    return collation_equates_bytes(call->collation)
               ? translate_reading(translator, EXPR_SPLIT, TYPE_BYTES, operands, lengthof(operands), 0)
               : NONE;
}

static i32 translate_trim(Translator *translator, const Call *call, int ends)
{
    i32 operands[] = {call_argument(translator, call, 0), call_argument(translator, call, 1)};
    return translate_reading(translator, EXPR_TRIM, TYPE_BYTES, operands, lengthof(operands), ends);
}

/* The call's operands are those of the BuildKind. */
static i32 translate_build(Translator *translator, const Call *call, int kind)
{
    i32 operands[3];
    for (int i = 0; i < call->count; i++)
        operands[i] = call->kinds[i] == KIND_OPAQUE ? NONE : call_argument(translator, call, i);
    return translate_building(translator, kind, operands, call->count);
}

static i32 translate_replace(Translator *translator, const Call *call, int kind)
{
    for (int i = 1; i < call->count; i++)
        if (!expr_is_constant(translator, call->args[i]))
            return NONE;
    return collation_equates_bytes(call->collation) ? translate_build(translator, call, kind) : NONE;
}

static i32 translate_pad(Translator *translator, const Call *call, int kind)
{
    i32 filling = call->count > 2 ? call_argument(translator, call, 2)
                                  : emit_param(translator->builder, make_text(" "));
    return translate_building(
        translator, kind,
        (i32[]){call_argument(translator, call, 0), filling, call_argument(translator, call, 1)}, 3);
}

/* As the type's output function writes it. */
static i32 translate_as_text(Translator *translator, Node *expr)
{
    TypeKind kind = expr_kind(expr);
    if (kind != KIND_TEXT && kind != KIND_BPCHAR && kind != KIND_INTEGER && kind != KIND_NUMERIC)
        return NONE;
    i32 value = translate_expr(translator, expr);
    return kind_is_number(kind) ? translate_building(translator, BUILD_NUMBER, &value, 1) : value;
}

i32 translate_concat(Translator *translator, const FuncExpr *call)
{
    ProgramBuilder *builder = translator->builder;
    i32 nothing = emit_param(builder, make_text("")), joined = NONE;
    ListCell *cell;
    foreach (cell, call->funcvariadic ? NIL : call->args) {
        i32 next = emit_coalesce(builder, translate_as_text(translator, lfirst(cell)), nothing);
        joined = foreach_current_index(cell)
                     ? translate_building(translator, BUILD_JOINED, (i32[]){joined, next}, 2)
                     : next;
    }
    return joined;
}

i32 translate_number(Translator *translator, i32 bytes, Oid type, ReadFlag flags)
{
    bool is_integer = type_kind(type) == KIND_INTEGER;
    if (!is_integer && type != NUMERICOID && type != FLOAT8OID)
        return NONE;
    i32 number = translate_reading(translator, EXPR_NUMBER, value_type_of(type), &bytes, 1,
                                   flags | (is_integer ? READ_WHOLE : 0));
    return is_integer ? emit_fit(translator->builder, number, get_typlen(type) * BITS_PER_BYTE) : number;
}

i32 translate_io_cast(Translator *translator, const CoerceViaIO *cast)
{
    Node *from = (Node *)cast->arg;
    if (cast->resulttype == TEXTOID || cast->resulttype == VARCHAROID)
        return translate_as_text(translator, from);
    if (expr_kind(from) != KIND_TEXT || !is_built_in(cast->resulttype))
        return NONE;
    i32 number = translate_document_number(translator, from, cast->resulttype);
    return number != NONE
               ? number
               : translate_number(translator, translate_expr(translator, from), cast->resulttype, 0);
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
    {"ltrim", 2, translate_trim, TRIM_START},
    {"rtrim", 2, translate_trim, TRIM_END},
    {"btrim", 2, translate_trim, TRIM_START | TRIM_END},
    {"lower", 1, translate_case_change, PARAM_FORM_LOWER_CASE},
    {"upper", 1, translate_case_change, PARAM_FORM_UPPER_CASE},
    {"||", 2, translate_build, BUILD_JOINED},
    {"repeat", 2, translate_build, BUILD_REPEATED},
    {"reverse", 1, translate_build, BUILD_REVERSED},
    {"replace", 3, translate_replace, BUILD_REPLACED},
    {"translate", 3, translate_replace, BUILD_TRANSLATED},
    {"lpad", 2, translate_pad, BUILD_LEFT_PADDED},
    {"lpad", 3, translate_pad, BUILD_LEFT_PADDED},
    {"rpad", 2, translate_pad, BUILD_RIGHT_PADDED},
    {"rpad", 3, translate_pad, BUILD_RIGHT_PADDED},
    {"text", 1, translate_rtrim},
    {"varchar", 3, translate_varchar_modifier},
    {0},
};
