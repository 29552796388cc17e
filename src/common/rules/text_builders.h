/*
 * Operations that make new UTF-8 strings, for the host and the device. Each writes as much of its result as
 * fits `room`, and returns the whole size, or NOT_BUILT for a row that is left to PostgreSQL.
 */
#ifndef STRATA_COMMON_RULES_TEXT_BUILDERS_H
#define STRATA_COMMON_RULES_TEXT_BUILDERS_H

#include "common/rules/decimal.h"
#include "common/rules/text.h"

#define NOT_BUILT (-1)
#define MAX_BUILT_BYTES (1 << 26)

typedef struct TextWriter {
    Text room;
    i64 size;
} TextWriter;

PORTABLE TextWriter text_writer(Text room)
{
    TextWriter writer = {room, 0};
    return writer;
}

PORTABLE void put_byte(TextWriter *writer, u32 byte)
{
    if (writer->size < text_size(writer->room))
        ((u8 *)text_bytes(writer->room))[writer->size] = (u8)byte;
    writer->size++;
}

PORTABLE void put_text(TextWriter *writer, Text text)
{
    u32 size = text_size(text);
    if (size && writer->size + size <= text_size(writer->room)) {
        u8 *to = (u8 *)text_bytes(writer->room) + writer->size;
#ifdef __cplusplus
        for (u32 at = 0; at < size; at++)
            to[at] = text_bytes(text)[at];
#else
        __builtin_memcpy(to, text_bytes(text), size);
#endif
    }
    writer->size += size;
}

PORTABLE void put_integer(TextWriter *writer, u64 value, u32 width)
{
    for (u32 i = 0; i < width; i++)
        put_byte(writer, (u32)(value >> 8 * i));
}

PORTABLE i64 built_size(const TextWriter *writer)
{
    return writer->size <= MAX_BUILT_BYTES ? writer->size : NOT_BUILT;
}

/* Some take two strings as one, with the size of the first for a tag. */
PORTABLE Text pair_first(Text pair)
{
    return text_slice(pair, 0, text_tag(pair));
}

PORTABLE Text pair_second(Text pair)
{
    return text_slice(pair, text_tag(pair), text_size(pair));
}

PORTABLE_LARGE i64 build_joined(Text first, Text second, Text room)
{
    TextWriter writer = text_writer(room);
    put_text(&writer, first);
    put_text(&writer, second);
    return built_size(&writer);
}

PORTABLE_LARGE i64 build_replaced(Text text, Text pair, Text room)
{
    TextWriter writer = text_writer(room);
    Text old = pair_first(pair);
    u32 at = 0;
    for (i64 found; text_size(old) && (found = text_find(text, old, at)) >= 0;
         at = (u32)found + text_size(old)) {
        put_text(&writer, text_slice(text, at, (u32)found));
        put_text(&writer, pair_second(pair));
    }
    put_text(&writer, text_slice(text, at, text_size(text)));
    return built_size(&writer);
}

PORTABLE_LARGE i64 build_translated(Text text, Text pair, Text room)
{
    TextWriter writer = text_writer(room);
    for (u32 at = 0, next; at < text_size(text); at = next) {
        next = text_skip(text, at, 1, true);
        i64 place = text_position(pair_first(pair), text_slice(text, at, next), true);
        put_text(&writer,
                 place ? text_substring(pair_second(pair), place, 1, true) : text_slice(text, at, next));
    }
    return built_size(&writer);
}

/* The filling's tag is the length in characters. */
PORTABLE_LARGE i64 build_padded(Text text, Text filling, Text room, bool at_start)
{
    TextWriter writer = text_writer(room);
    if (text_tag(filling) > MAX_BUILT_BYTES)
        return NOT_BUILT;
    text = text_substring(text, 1, text_tag(filling), true);
    i64 missing = text_tag(filling) - text_length(text, true), each = text_length(filling, true);
    if (!at_start)
        put_text(&writer, text);
    for (; missing > 0 && each > 0; missing -= each)
        put_text(&writer, text_substring(filling, 1, missing, true));
    if (at_start)
        put_text(&writer, text);
    return built_size(&writer);
}

PORTABLE_LARGE i64 build_repeated(Text text, i64 times, Text room)
{
    TextWriter writer = text_writer(room);
    if (times * text_size(text) > MAX_BUILT_BYTES)
        return NOT_BUILT;
    for (; times > 0 && text_size(text); times--)
        put_text(&writer, text);
    return writer.size;
}

PORTABLE_LARGE i64 build_reversed(Text text, Text room)
{
    TextWriter writer = text_writer(room);
    for (u32 end = text_size(text); end > 0; end = text_previous(text, end))
        put_text(&writer, text_slice(text, text_previous(text, end), end));
    return built_size(&writer);
}

/*
 * What a change of case makes of each character below 2^16: 0 to keep it, or CASE_UNKNOWN where its
 * neighbours matter or it becomes several. Pages follow the header, and the first is all 0.
 */
#define CASE_PAGE 256
#define CASE_UNKNOWN 0xffff
#define FIRST_CASELESS 0x1f000 /* symbols, ideographs and private use, from here on */

typedef struct CaseTable {
    u8 pages[CASE_PAGE];
} CaseTable;

PORTABLE_LARGE i64 build_recased(Text text, const CaseTable *table, Text room)
{
    TextWriter writer = text_writer(room);
    const u16 *entries = (const u16 *)(table + 1);
    for (u32 at = 0; at < text_size(text);) {
        u32 first = at, code = text_next(text, &at);
        u32 mapped = code >= FIRST_CASELESS ? 0
                     : code > 0xffff        ? CASE_UNKNOWN
                                     : entries[table->pages[code / CASE_PAGE] * CASE_PAGE + code % CASE_PAGE];
        if (mapped == CASE_UNKNOWN)
            return NOT_BUILT;
        for (; !mapped && first < at; first++)
            put_byte(&writer, text_bytes(text)[first]);
        if (mapped >= 0x800)
            put_byte(&writer, 0xe0 | mapped >> 12);
        if (mapped >= 0x80)
            put_byte(&writer, mapped >= 0x800 ? 0x80 | (mapped >> 6 & 0x3f) : 0xc0 | mapped >> 6);
        if (mapped)
            put_byte(&writer, mapped >= 0x80 ? 0x80 | (mapped & 0x3f) : mapped);
    }
    return built_size(&writer);
}

/* As numeric's output function writes digits / 10^scale, which shows `shown` places. */
PORTABLE_LARGE i64 build_number(i128 digits, i64 scale, i64 shown, Text room)
{
    TextWriter writer = text_writer(room);
    u8 reversed[48] = {0};
    i64 count = 0;
    for (u128 rest = magnitude(digits); rest || count <= scale;) {
        u128 above = wide_divide(rest, 10);
        reversed[count++] = (u8)(rest - above * 10);
        rest = above;
    }
    if (digits < 0)
        put_byte(&writer, '-');
    while (count > scale - shown) {
        if (count == scale)
            put_byte(&writer, '.');
        put_byte(&writer, '0' + reversed[--count]);
    }
    return writer.size;
}

PORTABLE i64 build_words(i128 words, Text room)
{
    TextWriter writer = text_writer(room);
    put_integer(&writer, (u64)words, 8);
    put_integer(&writer, (u64)(words >> 64), 8);
    return writer.size;
}

#endif
