/* Each of PostgreSQL's automata is made deterministic by the subset construction. */
#include "postgres.h"

#include "common/rules/regex.h"
#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "nodes/bitmapset.h"
#include "nodes/pg_list.h"
#include "pg/executor/client/compat.h"
#include "pg/executor/values/automata.h"
#include "pg/executor/values/trap.h"
#include "regex/regguts.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#define MAX_PATTERN_BYTES 4096
#define MAX_PARTS 256
#define MAX_MOVES (1 << 17)
#define MAX_STEPS 20000000 /* of the construction */
#define FIRST_RARE_CODE 0x20000
#define KEPT_PATTERNS 32

typedef struct Exporter {
    struct guts *guts;
    Regex header;
    u8 *colour_numbers; /* by PostgreSQL's colour; 0 until a character has it */
    color colours[REGEX_UNKNOWN_COLOUR];
    StringInfoData ranges;
    StringInfoData moves;
    RegexPart parts[MAX_PARTS];
    i64 steps;
} Exporter;

static void require_small(bool is_small)
{
    if (!is_small)
        elog(ERROR, "a regular expression is too large for the engine");
}

static u8 colour_number(Exporter *exporter, color colour)
{
    if (!exporter->colour_numbers[colour]) {
        require_small(exporter->header.colour_count < REGEX_UNKNOWN_COLOUR);
        exporter->colours[exporter->header.colour_count] = colour;
        exporter->colour_numbers[colour] = (u8)exporter->header.colour_count++;
    }
    return exporter->colour_numbers[colour];
}

static void add_range(Exporter *exporter, u32 first, u32 colour)
{
    const ColourRange *end = (const ColourRange *)(exporter->ranges.data + exporter->ranges.len);
    if (exporter->header.range_count > 0 && end[-1].colour == colour)
        return;
    appendBinaryStringInfo(&exporter->ranges, (const char *)&(ColourRange){first, colour},
                           sizeof(ColourRange));
    exporter->header.range_count++;
}

/* High characters get their colour by range, and by class if the pattern has any. Only the locale knows
 * those. */
static void export_colours(Exporter *exporter)
{
    struct colormap *map = &exporter->guts->cmap;
    StaticAssertStmt(MAX_SIMPLE_CHR + 1 == REGEX_LOW_CODES, "the low characters are PostgreSQL's");
    exporter->colour_numbers = palloc0(map->max + 1);
    for (chr code = 0; code < REGEX_LOW_CODES; code++)
        exporter->header.low_colours[code] = colour_number(exporter, GETCOLOR(map, code));
    if (map->hiarraycols > 1) {
        for (chr code = REGEX_LOW_CODES; code < FIRST_RARE_CODE; code++)
            add_range(exporter, code, colour_number(exporter, pg_reg_getcolor(map, code)));
        add_range(exporter, FIRST_RARE_CODE, REGEX_UNKNOWN_COLOUR);
        return;
    }
    add_range(exporter, REGEX_LOW_CODES, colour_number(exporter, pg_reg_getcolor(map, REGEX_LOW_CODES)));
    for (int i = 0; i < 2 * map->numcmranges; i++) {
        chr code = i % 2 ? map->cmranges[i / 2].cmax + 1 : map->cmranges[i / 2].cmin;
        add_range(exporter, code, colour_number(exporter, pg_reg_getcolor(map, code)));
    }
}

static Bitmapset *states_after(Exporter *exporter, const struct cnfa *automaton, const Bitmapset *states,
                               u32 number)
{
    color colour = number == COLOUR_START ? automaton->bos[1]
                   : number == COLOUR_END ? automaton->eos[1]
                                          : exporter->colours[number];
    Bitmapset *next = NULL;
    for (int state = -1; (state = bms_next_member(states, state)) >= 0; exporter->steps++)
        for (const struct carc *arc = automaton->states[state]; arc->co != COLORLESS;
             arc++, exporter->steps++)
            if (arc->co == colour || (arc->co == RAINBOW && number >= FIRST_COLOUR))
                next = bms_add_member(next, arc->to);
    require_small(exporter->steps < MAX_STEPS);
    return next;
}

typedef struct Subset {
    Bitmapset *states;
    u32 row;
} Subset;

/* Returns the machine's first state. Rows are written in the order in which their subsets turn up. */
static u32 export_machine(Exporter *exporter, const struct cnfa *automaton)
{
    HASHCTL control = {.keysize = sizeof(Bitmapset *),
                       .entrysize = sizeof(Subset),
                       .hash = bitmap_hash,
                       .match = bitmap_match,
                       .hcxt = CurrentMemoryContext};
    HTAB *known =
        hash_create("strata subsets", 32, &control, HASH_ELEM | HASH_FUNCTION | HASH_COMPARE | HASH_CONTEXT);
    u32 first = exporter->header.move_count, width = exporter->header.colour_count;
    require_small(automaton->nstates > 0);
    List *subsets = list_make1(bms_make_singleton(automaton->pre));
    for (int i = 0; i < list_length(subsets); i++) {
        require_small((exporter->header.move_count += width) <= MAX_MOVES);
        for (u32 number = 0; number < width; number++) {
            Bitmapset *next = states_after(exporter, automaton, list_nth(subsets, i), number);
            bool found = true;
            Subset *subset = next ? hash_search(known, (void *)&next, HASH_ENTER, &found) : NULL;
            if (!found) {
                subset->row = first + list_length(subsets) * width;
                subsets = lappend(subsets, next);
            }
            u32 move = subset ? 2 * subset->row + bms_is_member(automaton->post, next) : 0;
            appendBinaryStringInfo(&exporter->moves, (const char *)&move, sizeof move);
            if (found)
                bms_free(next);
        }
    }
    hash_destroy(known);
    return first;
}

static RegexPartKind kind_of(const struct subre *node)
{
    switch (node->op) {
    case '(':
        return PART_GROUP;
    case '.':
        return PART_SEQUENCE;
    case '|':
        return PART_CHOICE;
    case '*':
        return node->min == 0 && node->max == 1 ? PART_OPTION : PART_REPETITION;
    default:
        return PART_PLAIN;
    }
}

static u16 export_part(Exporter *exporter, const struct subre *node)
{
    require_small(exporter->header.part_count < MAX_PARTS);
    u16 number = (u16)exporter->header.part_count++;
    RegexPart *part = &exporter->parts[number];
    *part = (RegexPart){export_machine(exporter, &node->cnfa), .kind = kind_of(node),
                        .prefers_short = (node->flags & SHORTER) != 0};
    if (node->capno > 0 && node->capno <= REGEX_MAX_GROUP)
        part->groups = 1 << (part->group = (u8)node->capno);
    u16 *link = &part->child;
    for (const struct subre *child = node->child; child; child = child->sibling) {
        *link = export_part(exporter, child);
        part->groups |= exporter->parts[*link].groups;
        link = &exporter->parts[*link].sibling;
    }
    return number;
}

static bytea *export_regex(const regex_t *compiled, bool with_parts)
{
    Exporter *exporter = palloc0(sizeof(Exporter));
    Regex *header = &exporter->header;
    exporter->guts = (struct guts *)compiled->re_guts;
    *header = (Regex){.colour_count = FIRST_COLOUR, .group_count = (u32)compiled->re_nsub};
    require_small(!(compiled->re_info & (REG_UBACKREF | REG_ULOOKAROUND)));
    initStringInfo(&exporter->ranges);
    initStringInfo(&exporter->moves);
    export_colours(exporter);
    for (; header->move_count < header->colour_count; header->move_count++)
        appendBinaryStringInfo(&exporter->moves, (const char *)&(u32){0}, sizeof(u32));
    header->searcher = export_machine(exporter, &exporter->guts->search);
    if (with_parts)
        export_part(exporter, exporter->guts->tree);

    StringInfoData bytes;
    pq_begintypsend(&bytes);
    appendBinaryStringInfo(&bytes, (const char *)header, sizeof *header);
    appendBinaryStringInfo(&bytes, (const char *)exporter->parts,
                           (int)(header->part_count * sizeof(RegexPart)));
    appendBinaryStringInfo(&bytes, exporter->ranges.data, exporter->ranges.len);
    appendBinaryStringInfo(&bytes, exporter->moves.data, exporter->moves.len);
    return pq_endtypsend(&bytes);
}

typedef struct Compilation {
    const text *pattern;
    Oid collation;
    bool ignores_case;
    bool with_parts;
    bytea *regex;
} Compilation;

static void compile(void *argument)
{
    Compilation *job = argument;
    int size = (int)VARSIZE_ANY_EXHDR(job->pattern);
    pg_wchar *characters = palloc((size + 1) * sizeof(pg_wchar));
    int length = pg_mb2wchar_with_len(VARDATA_ANY(job->pattern), characters, size);
    regex_t compiled;
    if (pg_regcomp(&compiled, characters, length,
                   REG_ADVANCED | (job->ignores_case ? REG_ICASE : 0) | (job->with_parts ? 0 : REG_NOSUB),
                   job->collation) != REG_OKAY)
        elog(ERROR, "a regular expression does not compile");
    PG_TRY();
    {
        job->regex = export_regex(&compiled, job->with_parts);
    }
    PG_FINALLY();
    {
        pg_regfree(&compiled);
    }
    PG_END_TRY();
}

typedef struct KeptPattern {
    char *key;
    bytea *regex; /* NULL if it was refused */
} KeptPattern;

/* Asking the locale for every character's classes takes some milliseconds, and finding a pattern too large
 * takes longer. */
const bytea *automata_for(const text *pattern, Oid collation, bool ignores_case, bool with_parts)
{
    static KeptPattern kept[KEPT_PATTERNS];
    static unsigned made;
    if (VARSIZE_ANY_EXHDR(pattern) > MAX_PATTERN_BYTES)
        return NULL;
    char *key = psprintf("%u %d %d %.*s", collation, ignores_case, with_parts,
                         (int)VARSIZE_ANY_EXHDR(pattern), VARDATA_ANY(pattern));
    for (const KeptPattern *known = kept; known < kept + KEPT_PATTERNS && known->key; known++)
        if (strcmp(known->key, key) == 0)
            return known->regex;
    Compilation job = {pattern, collation, ignores_case, with_parts};
    Size size = trap_run(compile, &job) ? VARSIZE(job.regex) : 0, place = MAXALIGN(strlen(key) + 1);
    char *block = memcpy(MemoryContextAlloc(TopMemoryContext, place + size), key, strlen(key) + 1);
    KeptPattern *oldest = &kept[made++ % KEPT_PATTERNS];
    if (oldest->key)
        pfree(oldest->key);
    *oldest = (KeptPattern){block, size ? memcpy(block + place, job.regex, size) : NULL};
    return oldest->regex;
}
