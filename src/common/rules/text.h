/*
 * Operations on strings, for the host and the device. A string is a 128-bit value holding its address and
 * length. Whoever owns the bytes keeps TEXT_PADDING readable bytes after them, so they are read by words.
 */
#ifndef STRATA_COMMON_RULES_TEXT_H
#define STRATA_COMMON_RULES_TEXT_H

#include "common/plane/portable.h"

#define TEXT_PADDING 32
#define EACH_BYTE 0x0101010101010101ULL

typedef i128 Text;

PORTABLE Text text_make(const void *bytes, u64 length)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it takes u128 for 64 bits */
    return (Text)((u128)length << 64 | (u64)bytes);
}

PORTABLE const u8 *text_bytes(Text text)
{
    return (const u8 *)(u64)text;
}

PORTABLE u32 text_size(Text text)
{
    return (u32)(text >> 64);
}

/* Between operations, a Text may carry a small number above its size. Only a plain one is ever stored. */
PORTABLE Text text_tagged(Text text, i64 tag)
{
    return text_make(text_bytes(text), (u64)(u32)tag << 32 | text_size(text));
}

PORTABLE i32 text_tag(Text text)
{
    return (i32)(text >> 96);
}

PORTABLE Text text_slice(Text text, u32 first, u32 end)
{
    return text_make(text_bytes(text) + first, end - first);
}

PORTABLE u64 load_word(const u8 *bytes)
{
#ifdef __cplusplus /* devices fault on unaligned loads */
    const u64 *aligned = (const u64 *)((u64)bytes & ~7ULL);
    u32 shift = ((u32)(u64)bytes & 7) * 8;
    return aligned[0] >> shift | aligned[1] << 1 << (63 - shift);
#else
    u64 word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
#endif
}

/* Up to 8 bytes from position `at`, with zeros past the end. */
PORTABLE u64 text_word(Text text, u32 at)
{
    u32 left = text_size(text) - at;
    u64 word = load_word(text_bytes(text) + at);
    return left >= 8 ? word : word & ((1ULL << 8 * left) - 1);
}

/* Rises as the 1 to 8 bytes at `offset` do, with zeros past the end. It is signed, and of their width. */
PORTABLE i64 text_digit(Text text, i64 offset, i64 width)
{
    u64 word = offset < text_size(text) ? text_word(text, (u32)offset) : 0;
    word = (word & 0x00ff00ff00ff00ffULL) << 8 | (word >> 8 & 0x00ff00ff00ff00ffULL);
    word = (word & 0x0000ffff0000ffffULL) << 16 | (word >> 16 & 0x0000ffff0000ffffULL);
    return (i64)((word << 32 | word >> 32) ^ 1ULL << 63) >> (64 - 8 * (u32)width);
}

/* The signed integer of `width` bytes at `offset`, or 0 if the text ends before it does. */
PORTABLE i64 text_integer(Text text, i64 offset, i64 width)
{
    if (offset < 0 || offset + width > text_size(text))
        return 0;
    u32 unused = 64 - 8 * (u32)width;
    return (i64)(load_word(text_bytes(text) + offset) << unused) >> unused;
}

PORTABLE u64 hash_mix(u64 hash, u64 word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL;
    return hash ^ hash >> 32;
}

/* The size is spread over the word first: as it is, a string's first byte could cancel it. */
PORTABLE u64 text_hash(Text text)
{
    u64 hash = text_size(text) * 0x9e3779b97f4a7c15ULL;
    for (u32 at = 0; at < text_size(text); at += 8)
        hash = hash_mix(hash, text_word(text, at));
    return hash;
}

PORTABLE bool text_equal(Text a, Text b)
{
    if (text_size(a) != text_size(b))
        return false;
    for (u32 at = 0; a != b && at < text_size(a); at += 8)
        if (text_word(a, at) != text_word(b, at))
            return false;
    return true;
}

PORTABLE bool text_less(Text a, Text b)
{
    for (u32 at = 0; at < text_size(a) && at < text_size(b); at++)
        if (text_bytes(a)[at] != text_bytes(b)[at])
            return text_bytes(a)[at] < text_bytes(b)[at];
    return text_size(a) < text_size(b);
}

PORTABLE bool continues_character(u8 byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Reads the UTF-8 character at `*at`, which is within the text, and moves past it. */
PORTABLE u32 text_next(Text text, u32 *at)
{
    const u8 *bytes = text_bytes(text);
    u32 code = bytes[(*at)++];
    if (code < 0x80)
        return code;
    code &= code < 0xe0 ? 0x1f : code < 0xf0 ? 0x0f : 0x07;
    for (; *at < text_size(text) && continues_character(bytes[*at]); (*at)++)
        code = code << 6 | (bytes[*at] & 0x3f);
    return code;
}

/* Where the UTF-8 character before `at` starts. `at` is above 0. */
PORTABLE u32 text_previous(Text text, u32 at)
{
    for (at--; at > 0 && continues_character(text_bytes(text)[at]);)
        at--;
    return at;
}

/* The position `count` characters after `at`, or the end. */
PORTABLE u32 text_skip(Text text, u32 at, i64 count, bool utf8)
{
    if (!utf8)
        return count < text_size(text) - at ? at + (u32)count : text_size(text);
    for (; count > 0 && at < text_size(text); count--)
        for (at++; at < text_size(text) && continues_character(text_bytes(text)[at]);)
            at++;
    return at;
}

PORTABLE i64 text_length(Text text, bool utf8)
{
    i64 length = text_size(text);
    for (u32 at = 0; utf8 && at < text_size(text); at += 8) {
        u64 word = text_word(text, at);
        length -= (i64)((word >> 7 & ~word >> 6 & EACH_BYTE) * EACH_BYTE >> 56);
    }
    return length;
}

/* SQL's substring: `start` counts from 1, and characters before the first use up some of `count`. */
PORTABLE Text text_substring(Text text, i64 start, i64 count, bool utf8)
{
    if (start < 1) {
        count += start - 1;
        start = 1;
    }
    u32 first = text_skip(text, 0, start - 1, utf8);
    return text_make(text_bytes(text) + first, text_skip(text, first, count > 0 ? count : 0, utf8) - first);
}

PORTABLE Text text_without_trailing_blanks(Text text)
{
    u32 size = text_size(text);
    while (size > 0 && text_bytes(text)[size - 1] == ' ')
        size--;
    return text_make(text_bytes(text), size);
}

PORTABLE Text text_without_leading_blanks(Text text)
{
    u32 first = 0;
    while (first < text_size(text) && text_bytes(text)[first] == ' ')
        first++;
    return text_make(text_bytes(text) + first, text_size(text) - first);
}

/* The first place from `at` where `part` occurs, or -1. */
PORTABLE i64 text_find(Text text, Text part, u32 at)
{
    u32 size = text_size(part);
    if (size == 0)
        return at;
    u64 first = text_bytes(part)[0] * EACH_BYTE;
    while (at + size <= text_size(text)) {
        u64 differs = load_word(text_bytes(text) + at) ^ first;
        u64 zeros = (differs - EACH_BYTE) & ~differs & EACH_BYTE << 7;
        at += zeros ? bits_for(zeros & -zeros) / 8 - 1 : 8;
        if (zeros && at + size <= text_size(text) && text_equal(text_slice(text, at, at + size), part))
            return at;
        at += zeros != 0;
    }
    return -1;
}

/* The character, from 1, at which `part` first occurs; or 0. */
PORTABLE i64 text_position(Text text, Text part, bool utf8)
{
    i64 found = text_find(text, part, 0);
    return found < 0 ? 0 : text_length(text_slice(text, 0, (u32)found), utf8) + 1;
}

/* Field `number`, from 1, or from the end if that is negative. */
PORTABLE_LARGE Text text_split(Text text, Text separator, i64 number)
{
    u32 size = text_size(separator), start = 0;
    if (size == 0)
        return number == 1 || number == -1 ? text : text_slice(text, 0, 0);
    if (number < 0) {
        number += 2;
        for (i64 at = text_find(text, separator, 0); at >= 0; at = text_find(text, separator, (u32)at + size))
            number++;
    }
    for (; number > 0; number--) {
        i64 found = text_find(text, separator, start);
        if (number == 1)
            return text_slice(text, start, found < 0 ? text_size(text) : (u32)found);
        if (found < 0)
            break;
        start = (u32)found + size;
    }
    return text_slice(text, 0, 0);
}

#define TRIM_START 1
#define TRIM_END 2

/* Without the UTF-8 characters of `set` at those ends. */
PORTABLE_LARGE Text text_trimmed(Text text, Text set, i64 ends)
{
    u32 first = 0, end = text_size(text);
    while (ends & TRIM_START && first < end) {
        u32 next = text_skip(text, first, 1, true);
        if (text_find(set, text_slice(text, first, next), 0) < 0)
            break;
        first = next;
    }
    text = text_slice(text, first, end);
    for (end -= first; ends & TRIM_END && end > 0; end = text_previous(text, end))
        if (text_find(set, text_slice(text, text_previous(text, end), end), 0) < 0)
            break;
    return text_slice(text, 0, end);
}

PORTABLE u8 folded_byte(u8 byte, bool fold)
{
    return fold && byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte;
}

PORTABLE bool is_like_special(u8 byte)
{
    return byte == '%' || byte == '_' || byte == '\\';
}

/* The first position from `at` where the pattern's next one or two plain bytes occur, or the end. */
PORTABLE u32 like_candidate(Text text, u32 at, const u8 *pattern, u32 pattern_size, bool fold)
{
    if (is_like_special(pattern[0]))
        return at;
    u64 first = pattern[0] * EACH_BYTE;
    u64 second = pattern[1] * EACH_BYTE;
    u64 case_bits = fold ? ('a' - 'A') * EACH_BYTE : 0;
    u64 second_counts = pattern_size > 1 && !is_like_special(pattern[1]) ? ~0ULL : 0;
    for (; at < text_size(text); at += 7) {
        u64 word = load_word(text_bytes(text) + at);
        u64 differs = ((word ^ first) | ((word >> 8 ^ second) & second_counts)) & ~case_bits;
        u64 zeros = (differs - EACH_BYTE) & ~differs & EACH_BYTE >> 8 << 7;
        if (zeros) {
            at += bits_for(zeros & -zeros) / 8 - 1;
            break;
        }
    }
    return at < text_size(text) ? at : text_size(text);
}

/*
 * The pattern must not end in a lone backslash. With `fold`, the text's A to Z count as a to z. Only the
 * latest % ever needs to be retried.
 */
PORTABLE bool text_like(Text text, Text pattern, bool utf8, bool fold)
{
    const u8 *wanted = text_bytes(pattern);
    u32 end = text_size(pattern);
    u32 at = 0, next = 0, retry_at = 0, retry_next = 0;
    for (;;) {
        if (next < end && wanted[next] == '%') {
            retry_next = ++next;
            if (next == end)
                return true;
            retry_at = at;
        } else if (at == text_size(text)) {
            return next == end;
        } else if (next < end && wanted[next] == '_') {
            at = text_skip(text, at, 1, utf8);
            next++;
            continue;
        } else if (next < end &&
                   wanted[next + (wanted[next] == '\\')] == folded_byte(text_bytes(text)[at], fold)) {
            next += 1 + (wanted[next] == '\\');
            at++;
            continue;
        } else if (retry_next == 0) {
            return false;
        } else {
            retry_at = text_skip(text, retry_at, 1, utf8);
        }
        next = retry_next;
        at = retry_at = like_candidate(text, retry_at, wanted + next, end - next, fold);
    }
}

#endif
