/*
 * Strings as one-byte codes of a symbol table, for the host and the device. The scheme is FSST's (Boncz,
 * Neumann and Leis, VLDB 2020). Under one table, equal strings have equal codes.
 */
#ifndef STRATA_COMMON_RULES_CODED_TEXT_H
#define STRATA_COMMON_RULES_CODED_TEXT_H

#include "common/rules/text.h"

#define MAX_SYMBOL_BYTES 7
#define CODE_VERBATIM 254 /* only as the first: all that follows is the string as it is */
#define CODE_ESCAPE 255   /* the next byte stands for itself */

/* A symbol is a word: its bytes, then zeros, and its size in the top byte. */
PORTABLE u32 symbol_size(u64 symbol)
{
    return (u32)(symbol >> 56);
}

PORTABLE u64 symbol_bytes(u64 symbol)
{
    return symbol << 8 >> 8;
}

PORTABLE u64 symbol_make(u64 bytes, u32 size)
{
    return (u64)size << 56 | (bytes & ((1ULL << 8 * size) - 1));
}

/* At least the size of what the codes stand for. `longest` is the most that their table ever codes. */
PORTABLE u64 decoded_bound(Text codes, u32 longest)
{
    u64 size = text_size(codes), most = MAX_SYMBOL_BYTES * size;
    return most < longest ? most : size > longest ? size : longest;
}

/* `room` is aligned, and has TEXT_PADDING more than the string needs. A verbatim one is not copied there. */
PORTABLE Text text_decode(Text codes, const u64 *symbols, u64 *room)
{
    const u8 *code = text_bytes(codes), *end = code + text_size(codes);
    if (code < end && *code == CODE_VERBATIM)
        return text_slice(codes, 1, text_size(codes));
    u32 size = 0;
#ifdef __cplusplus /* devices store only whole words */
    u64 word = 0;
#endif
    for (; code < end; code++) {
        u64 symbol = *code == CODE_ESCAPE ? symbol_make(*++code, 1) : symbols[*code];
#ifdef __cplusplus
        u32 used = size % 8;
        word |= symbol_bytes(symbol) << 8 * used;
        if (used + symbol_size(symbol) >= 8) {
            room[size / 8] = word;
            word = symbol_bytes(symbol) >> 8 * (8 - used);
        }
#else
        __builtin_memcpy((char *)room + size, &symbol, sizeof symbol);
#endif
        size += symbol_size(symbol);
    }
#ifdef __cplusplus
    room[size / 8] = word;
#endif
    return text_make(room, size);
}

/* An automaton's first states, which it never leaves. */
enum {
    STATE_REJECTED,
    STATE_ACCEPTED,
    STATE_GAVE_UP,
    STATE_START
};

/* Each of the states has a move for each code. After those comes which of the first three each ends as. */
PORTABLE i64 codes_verdict(Text codes, const u16 *moves, i64 states)
{
    u32 state = STATE_START, size = text_size(codes);
    for (u32 at = 0; at < size && state >= STATE_START; at += 8) {
        u64 word = load_word(text_bytes(codes) + at);
        for (u32 left = size - at < 8 ? size - at : 8; left; left--, word >>= 8)
            state = moves[state << 8 | ((u32)word & 255)];
    }
    return moves[(states << 8) + state];
}

#endif
