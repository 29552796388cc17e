/*
 * Regular expressions over UTF-8, for the host and the device. The backend makes deterministic machines of
 * the automata that PostgreSQL compiled, and these run them as PostgreSQL does: the leftmost match, at its
 * longest or shortest, and then each concatenation's left part at its longest or shortest that lets the rest
 * match.
 */
#ifndef STRATA_COMMON_RULES_REGEX_H
#define STRATA_COMMON_RULES_REGEX_H

#include "common/rules/text_builders.h"

#define REGEX_LOW_CODES 0x800
#define REGEX_MAX_GROUP 9
#define REGEX_UNKNOWN_COLOUR 255
#define REGEX_NO_MATCH (-1)
#define REGEX_GAVE_UP                                                                                        \
    (-2) /* on an unknown colour, a capture that repeats, or a search that takes too long                    \
          */

/* Searching may go back, but reads the text only about this many times. */
#define REGEX_MOST_READINGS 64
#define REGEX_FREE_STARTS 8

/* The first colours stand for the two ends of the text. */
enum {
    COLOUR_START,
    COLOUR_END,
    FIRST_COLOUR
};

typedef enum RegexPartKind {
    PART_PLAIN,
    PART_GROUP,    /* of its one child */
    PART_SEQUENCE, /* of two children */
    PART_CHOICE,
    PART_OPTION,
    PART_REPETITION,
} RegexPartKind;

/* A part's relatives come after it; 0 stands for none. */
typedef struct RegexPart {
    u32 machine;
    u16 child;
    u16 sibling;
    u16 groups; /* a bit for each that it is or holds */
    u8 group;
    u8 kind;
    u32 prefers_short;
} RegexPart;

typedef struct ColourRange {
    u32 first;
    u32 colour;
} ColourRange;

/*
 * Parts, ranges and moves follow. A state is the place in `moves` of its row, which has a move for each
 * colour, and state 0 is dead. A move is twice the next state, plus one if a match ends before the character.
 * A machine is its first state, and reads the character before a match first.
 */
typedef struct Regex {
    u32 searcher; /* a machine that finds whether there is a match anywhere */
    u32 colour_count;
    u32 part_count;
    u32 range_count; /* of the characters past the low codes */
    u32 move_count;
    u32 group_count;
    u8 low_colours[REGEX_LOW_CODES];
} Regex;

PORTABLE const RegexPart *regex_parts(const Regex *regex)
{
    return (const RegexPart *)(regex + 1);
}

PORTABLE const ColourRange *regex_ranges(const Regex *regex)
{
    return (const ColourRange *)(regex_parts(regex) + regex->part_count);
}

PORTABLE const u32 *regex_moves(const Regex *regex)
{
    return (const u32 *)(regex_ranges(regex) + regex->range_count);
}

typedef struct Matcher {
    const Regex *regex;
    const u32 *moves;
    Text text;
    i64 steps_left; /* negative once it has given up */
} Matcher;

PORTABLE Matcher matcher_of(const Regex *regex, Text text)
{
    Matcher matcher = {regex, regex_moves(regex), text, REGEX_MOST_READINGS * ((i64)text_size(text) + 64)};
    return matcher;
}

PORTABLE_LARGE u32 high_colour(const Regex *regex, u32 code)
{
    const ColourRange *range = regex_ranges(regex);
    for (u32 count = regex->range_count; count > 1; count -= count / 2)
        range += range[count / 2].first <= code ? count / 2 : 0;
    return range->colour;
}

/* Of the character at `*at`, which it moves past. */
PORTABLE u32 next_colour(Matcher *matcher, u32 *at)
{
    u32 code = text_next(matcher->text, at);
    if (code < REGEX_LOW_CODES)
        return matcher->regex->low_colours[code];
    u32 colour = high_colour(matcher->regex, code);
    matcher->steps_left = colour == REGEX_UNKNOWN_COLOUR ? -1 : matcher->steps_left;
    return colour == REGEX_UNKNOWN_COLOUR ? COLOUR_END : colour;
}

/* The last end, or the first, from `least` to `most`, of the machine's matches that begin at `first`;
 * or -1. */
PORTABLE_LARGE i64 match_end(Matcher *matcher, u32 machine, u32 first, u32 least, u32 most, bool shortest)
{
    const u32 *moves = matcher->moves;
    u32 size = text_size(matcher->text), at = first ? text_previous(matcher->text, first) : 0;
    u32 move = moves[machine + (first ? next_colour(matcher, &at) : (u32)COLOUR_START)];
    i64 end = -1;
    for (at = first; move && at <= most;) {
        u32 here = at;
        move = moves[(move >> 1) + (here < size ? next_colour(matcher, &at) : (u32)COLOUR_END)];
        end = move & 1 && here >= least ? here : end;
        if (here == size || (shortest && end >= 0))
            break;
    }
    matcher->steps_left -= at - first + 1;
    return matcher->steps_left < 0 ? -1 : end;
}

PORTABLE bool part_matches(Matcher *matcher, const RegexPart *part, u32 first, u32 end)
{
    return match_end(matcher, part->machine, first, end, end, true) >= 0;
}

/* 1, 0 or REGEX_GAVE_UP. */
PORTABLE_LARGE i64 regex_test(Text text, const Regex *regex)
{
    Matcher matcher = matcher_of(regex, text);
    bool found = match_end(&matcher, regex->searcher, 0, 0, text_size(text), true) >= 0;
    return matcher.steps_left < 0 ? REGEX_GAVE_UP : found;
}

typedef struct Match {
    u32 first;
    u32 end;
} Match;

/* The first place from `at` where the machine outlives a character, or the end. */
PORTABLE u32 match_candidate(Matcher *matcher, u32 machine, u32 at)
{
    u32 before = at ? text_previous(matcher->text, at) : 0;
    u32 colour = at ? next_colour(matcher, &before) : (u32)COLOUR_START;
    for (u32 next = at; at < text_size(matcher->text); at = next) {
        u32 state = matcher->moves[machine + colour] >> 1;
        colour = next_colour(matcher, &next);
        if (matcher->moves[state + colour])
            break;
    }
    return at;
}

/* The first match that begins at `from` or later. Once some starts have failed, it asks whether any
 * will do. */
PORTABLE_LARGE bool match_find(Matcher *matcher, u32 from, Match *match)
{
    const RegexPart *whole = regex_parts(matcher->regex);
    u32 size = text_size(matcher->text), failures = 0;
    for (u32 first = from; matcher->steps_left >= 0; first = text_skip(matcher->text, first, 1, true)) {
        first = match_candidate(matcher, whole->machine, first);
        i64 end = match_end(matcher, whole->machine, first, first, size, whole->prefers_short);
        if (end >= 0) {
            match->first = first;
            match->end = (u32)end;
            return true;
        }
        if (first == size || (++failures == REGEX_FREE_STARTS &&
                              match_end(matcher, matcher->regex->searcher, first, first, size, true) < 0))
            break;
    }
    return false;
}

/* Where `left` ends and `right` begins, or -1. */
PORTABLE i64 sequence_middle(Matcher *matcher, const RegexPart *left, const RegexPart *right, Match match)
{
    for (u32 least = match.first, most = match.end;;) {
        i64 middle = match_end(matcher, left->machine, match.first, least, most, left->prefers_short);
        if (middle < 0 || part_matches(matcher, right, (u32)middle, match.end))
            return middle;
        if (middle == (left->prefers_short ? match.end : match.first))
            return -1;
        least = left->prefers_short ? (u32)middle + 1 : least;
        most = left->prefers_short ? most : (u32)middle - 1;
    }
}

/* Narrows a match to one of its groups, where 0 is the whole. False if that took no part in it. */
PORTABLE_LARGE bool match_group(Matcher *matcher, u32 group, Match *match)
{
    const RegexPart *parts = regex_parts(matcher->regex), *part = parts;
    while (group && part->group != group) {
        if (!(part->groups >> group & 1) || !part->child)
            return false;
        const RegexPart *child = parts + part->child;
        if (part->kind == PART_SEQUENCE) {
            i64 middle = sequence_middle(matcher, child, parts + child->sibling, *match);
            bool in_left = child->groups >> group & 1;
            if (middle < 0 || !child->sibling)
                break;
            *(in_left ? &match->end : &match->first) = (u32)middle;
            child = in_left ? child : parts + child->sibling;
        } else if (part->kind == PART_CHOICE) {
            while (child->sibling && !part_matches(matcher, child, match->first, match->end))
                child = parts + child->sibling;
        } else if (part->kind == PART_OPTION) {
            if (match->first == match->end &&
                (child->prefers_short || !part_matches(matcher, child, match->first, match->end)))
                return false;
        } else if (part->kind != PART_GROUP) {
            break;
        }
        part = child;
    }
    matcher->steps_left = group && part->group != group ? -1 : matcher->steps_left;
    return matcher->steps_left >= 0;
}

/* A group of the first match, tagged 0, REGEX_NO_MATCH or REGEX_GAVE_UP. A negative one is the first
 * if any. */
PORTABLE_LARGE Text regex_group(Text text, const Regex *regex, i64 group)
{
    Matcher matcher = matcher_of(regex, text);
    Match match;
    if (match_find(&matcher, 0, &match) &&
        match_group(&matcher, group < 0 ? regex->group_count > 0 : (u32)group, &match))
        return text_slice(text, match.first, match.end);
    return text_tagged(text_slice(text, 0, 0), matcher.steps_left < 0 ? REGEX_GAVE_UP : REGEX_NO_MATCH);
}

/* Moves on to the next match. An empty one is not found twice. */
PORTABLE bool match_next(Matcher *matcher, Match *match)
{
    if (match->first < match->end)
        return match_find(matcher, match->end, match);
    return match->end < text_size(matcher->text) &&
           match_find(matcher, text_skip(matcher->text, match->end, 1, true), match);
}

PORTABLE_LARGE i64 regex_count(Text text, const Regex *regex)
{
    Matcher matcher = matcher_of(regex, text);
    Match match;
    i64 count = 0;
    for (bool found = match_find(&matcher, 0, &match); found; found = match_next(&matcher, &match))
        count++;
    return matcher.steps_left < 0 ? REGEX_GAVE_UP : count;
}

PORTABLE void put_replacement(TextWriter *writer, Matcher *matcher, Text replacement, Match match)
{
    const u8 *bytes = text_bytes(replacement);
    for (u32 at = 0; at < text_size(replacement); at++) {
        u8 escaped = bytes[at] == '\\' && at + 1 < text_size(replacement) ? bytes[at + 1] : 0;
        Match group = match;
        bool refers = escaped == '&' || (escaped >= '1' && escaped <= '9');
        if (!refers)
            put_byte(writer, bytes[at]);
        else if (match_group(matcher, escaped == '&' ? 0 : escaped - '0', &group))
            put_text(writer, text_slice(matcher->text, group.first, group.end));
        at += refers || escaped == '\\';
    }
}

/* The pair is the Regex and the replacement. */
PORTABLE_LARGE i64 build_substituted(Text text, Text pair, Text room, bool everywhere)
{
    Matcher matcher = matcher_of((const Regex *)text_bytes(pair), text);
    TextWriter writer = text_writer(room);
    Match match;
    u32 copied = 0;
    for (bool found = match_find(&matcher, 0, &match); found && writer.size <= MAX_BUILT_BYTES;
         found = everywhere && match_next(&matcher, &match)) {
        put_text(&writer, text_slice(text, copied, match.first));
        put_replacement(&writer, &matcher, pair_second(pair), match);
        copied = match.end;
    }
    put_text(&writer, text_slice(text, copied, text_size(text)));
    return matcher.steps_left < 0 ? NOT_BUILT : built_size(&writer);
}

#endif
