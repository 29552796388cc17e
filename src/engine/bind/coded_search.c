#include "engine/bind/coded_search.h"

#define MAX_BYTE_STATES 256
#define SLOTS (4 * MAX_BYTE_STATES)
#define MAX_LIKE_PLACES 60

/* An automaton over bytes, by its rules. Its states are any numbers, of which the first three have their
 * usual meaning. */
typedef struct ByteRules {
    u64 start;
    u64 (*step)(const struct ByteRules *rules, u64 state, u8 byte);
    u32 (*verdict)(const struct ByteRules *rules, u64 state); /* if the text ends there */
} ByteRules;

/* The states that can be reached, numbered as they were found. */
typedef struct ByteAutomaton {
    u32 count;
    u64 states[MAX_BYTE_STATES];
    u8 numbers[SLOTS]; /* by a state's hash; 0 is free */
    u8 moves[MAX_BYTE_STATES][256];
} ByteAutomaton;

/* -1 if there is no room for another. */
static i32 number_of(ByteAutomaton *automaton, u64 state)
{
    if (state < STATE_START)
        return (i32)state;
    u64 slot = hash_mix(1, state) % SLOTS;
    while (automaton->numbers[slot] && automaton->states[automaton->numbers[slot]] != state)
        slot = (slot + 1) % SLOTS;
    if (!automaton->numbers[slot]) {
        if (automaton->count == MAX_BYTE_STATES)
            return -1;
        automaton->states[automaton->count] = state;
        automaton->numbers[slot] = (u8)automaton->count++;
    }
    return automaton->numbers[slot];
}

static bool explore(ByteAutomaton *automaton, const ByteRules *rules)
{
    automaton->count = STATE_START;
    number_of(automaton, rules->start);
    for (u32 state = 0; state < automaton->count; state++)
        for (u32 byte = 0; byte < 256; byte++) {
            i32 next = number_of(automaton, state < STATE_START
                                                ? state
                                                : rules->step(rules, automaton->states[state], (u8)byte));
            if (next < 0)
                return false;
            automaton->moves[state][byte] = (u8)next;
        }
    return automaton->count > STATE_START;
}

/* Each open state comes three times: before a code, after an escape, and within a verbatim string. */
static Node *run_on_codes(Binder *binder, const SqlValue *text, const ByteRules *rules)
{
    ByteAutomaton *bytes = NEW(binder->query, ByteAutomaton, 1);
    if (!explore(bytes, rules))
        return NULL;
    u64 open = bytes->count - STATE_START, count = bytes->count + 2 * open;
    u16 *moves = NEW(binder->query, u16, count * (256 + 1)), *verdicts = moves + count * 256;
    for (u64 state = 0; state < bytes->count; state++) {
        for (u32 code = 0; code < 256; code++) {
            u64 symbol = text->symbols->table[code], next = state;
            for (u32 i = 0; i < symbol_size(symbol); i++)
                next = bytes->moves[next][(u8)(symbol >> 8 * i)];
            moves[state * 256 + code] = (u16)next;
        }
        verdicts[state] = (u16)(state < STATE_START ? state : rules->verdict(rules, bytes->states[state]));
    }
    for (u64 state = STATE_START; state < bytes->count; state++) {
        u64 escaped = state + open, verbatim = state + 2 * open;
        moves[state * 256 + CODE_ESCAPE] = (u16)escaped;
        moves[state * 256 + CODE_VERBATIM] = (u16)verbatim;
        verdicts[verbatim] = verdicts[state];
        for (u32 byte = 0; byte < 256; byte++) {
            u16 next = moves[escaped * 256 + byte] = bytes->moves[state][byte];
            moves[verbatim * 256 + byte] = (u16)(next < STATE_START ? next : next + 2 * open);
        }
    }
    Graph *graph = &binder->graph;
    return node_ranged(graph, OP_CODES_VERDICT, text->value,
                       node_placed(graph, BUFFER_BYTES, moves, count * (256 + 1) * sizeof *moves),
                       node_parameter(graph, count, ++graph->origins), STATE_REJECTED, STATE_GAVE_UP);
}

/* A state has a bit for each place in the pattern that the text so far may have led to. */
typedef struct LikeRules {
    ByteRules rules;
    u64 takes[256];    /* the places that move on with this byte */
    u64 waits;         /* those after a %, which stay with any */
    u64 in_characters; /* those after a _, which stay with the rest of its character */
    u64 end;
} LikeRules;

/* Only the latest % ever needs to be retried. */
static u64 like_step(const ByteRules *rules, u64 state, u8 byte)
{
    const LikeRules *like = (const LikeRules *)rules;
    u64 stays = like->waits | (continues_character(byte) ? like->in_characters : 0);
    u64 next = (state & like->takes[byte]) << 1 | (state & stays);
    if (next & like->waits & like->end)
        return STATE_ACCEPTED;
    return next & like->waits ? next & ~low_bits(bits_for(next & like->waits) - 1) : next;
}

static u32 like_verdict(const ByteRules *rules, u64 state)
{
    return state & ((const LikeRules *)rules)->end ? STATE_ACCEPTED : STATE_REJECTED;
}

Node *coded_like(Binder *binder, const SqlValue *text, Text pattern, bool utf8, bool fold)
{
    if (text_size(pattern) > MAX_LIKE_PLACES)
        return NULL;
    LikeRules like = {{1 << STATE_START, like_step, like_verdict}, .end = 1 << STATE_START};
    for (const u8 *next = text_bytes(pattern); next < text_bytes(pattern) + text_size(pattern); next++) {
        if (*next == '%') {
            like.waits |= like.end;
            continue;
        }
        bool is_any = *next == '_';
        next += *next == '\\';
        for (u32 byte = 0; byte < 256; byte++)
            if (is_any ? !utf8 || !continues_character((u8)byte) : folded_byte((u8)byte, fold) == *next)
                like.takes[byte] |= like.end;
        like.end <<= 1;
        like.in_characters |= is_any && utf8 ? like.end : 0;
    }
    return run_on_codes(binder, text, &like.rules);
}

typedef struct RegexRules {
    ByteRules rules;
    const Regex *regex;
} RegexRules;

/* A state of the searcher, and the start of a character whose bytes so far do not decide the next. */
typedef union RegexState {
    u64 number;
    struct {
        u32 state; /* plus STATE_START */
        u32 code : 24;
        u32 bytes_left : 4;
        u32 size : 4;
    };
} RegexState;

#define UNDECIDED (~0ULL)

static u64 after_colour(const Regex *regex, u32 state, u32 colour)
{
    if (colour == REGEX_UNKNOWN_COLOUR)
        return STATE_GAVE_UP;
    u32 move = regex_moves(regex)[state - STATE_START + colour];
    return move & 1 ? STATE_ACCEPTED : move ? (move >> 1) + STATE_START : STATE_REJECTED;
}

/* Where all the characters from `first` to `last` lead, or UNDECIDED. They are all low, or all high. */
static u64 after_range(const Regex *regex, u32 state, u32 first, u32 last)
{
    bool is_low = first < REGEX_LOW_CODES;
    u64 next = after_colour(regex, state, is_low ? regex->low_colours[first] : high_colour(regex, first));
    for (u32 code = first; is_low && code <= last; code++)
        if (after_colour(regex, state, regex->low_colours[code]) != next)
            return UNDECIDED;
    const ColourRange *ranges = regex_ranges(regex);
    for (u32 i = 0; !is_low && i < regex->range_count && ranges[i].first <= last; i++)
        if (ranges[i].first > first && after_colour(regex, state, ranges[i].colour) != next)
            return UNDECIDED;
    return next;
}

/* Once a character is decided, its further bytes change nothing. */
static u64 regex_step(const ByteRules *rules, u64 number, u8 byte)
{
    static const u32 least_codes[] = {0, 0, 0x80, 0x800, 0x10000};
    RegexState at = {number};
    if (continues_character(byte) != (at.bytes_left > 0))
        return at.bytes_left ? STATE_REJECTED : number;
    if (at.bytes_left) {
        at.code = at.code << 6 | (byte & 0x3f);
        at.bytes_left--;
    } else {
        at.size = byte < 0x80 ? 1 : byte < 0xe0 ? 2 : byte < 0xf0 ? 3 : 4;
        at.code = at.size == 1 ? byte : byte & 0x7f >> at.size;
        at.bytes_left = at.size - 1;
    }
    u32 first = MAX((u32)at.code << 6 * at.bytes_left, least_codes[at.size]),
        last = (((u32)at.code + 1) << 6 * at.bytes_left) - 1;
    u64 next = first > last ? STATE_REJECTED
                            : after_range(((const RegexRules *)rules)->regex, at.state, first, last);
    return next == UNDECIDED ? at.number : next;
}

static u32 regex_verdict(const ByteRules *rules, u64 number)
{
    return after_colour(((const RegexRules *)rules)->regex, (RegexState){number}.state, COLOUR_END) ==
           STATE_ACCEPTED;
}

Node *coded_regex_test(Binder *binder, const SqlValue *text, const Regex *regex)
{
    u32 move = regex_moves(regex)[regex->searcher + COLOUR_START];
    RegexRules rules = {{move ? (move >> 1) + STATE_START : STATE_REJECTED, regex_step, regex_verdict},
                        regex};
    return run_on_codes(binder, text, &rules.rules);
}

Node *coded_equal(Binder *binder, const SqlValue *text, Text constant)
{
    Graph *graph = &binder->graph;
    u8 *codes = NEW(binder->query, u8, text_size(constant) + LONGEST_CODED_TEXT + TEXT_PADDING);
    u32 size = symbols_encode(text->symbols, constant, codes);
    Node *wanted =
        node_op(graph, OP_JOIN_HALVES, node_placed(graph, BUFFER_BYTES, codes, size + TEXT_PADDING),
                node_constant(graph, size), NULL);
    return node_test(graph, OP_TEXT_EQUAL, text->value, wanted, NULL);
}
