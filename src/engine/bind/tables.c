#include "engine/bind/tables.h"

#include "engine/runtime/ask.h"

static bool is_state(const Regex *regex, u64 state)
{
    return state + regex->colour_count <= regex->move_count;
}

static bool parts_are_valid(const Regex *regex)
{
    for (u32 i = 0; i < regex->part_count; i++) {
        const RegexPart *part = &regex_parts(regex)[i];
        if (!is_state(regex, part->machine) || part->child >= regex->part_count ||
            part->sibling >= regex->part_count || (part->child && part->child <= i) ||
            (part->sibling && part->sibling <= i))
            return false;
    }
    return true;
}

static bool regex_is_valid(Text text, bool needs_parts)
{
    const Regex *regex = (const Regex *)text_bytes(text);
    if (text_size(text) < sizeof *regex || (u64)regex % sizeof(u32) || regex->colour_count < FIRST_COLOUR ||
        text_size(text) != sizeof *regex + regex->part_count * sizeof(RegexPart) +
                               regex->range_count * sizeof(ColourRange) + regex->move_count * sizeof(u32))
        return false;
    bool valid =
        regex->range_count > 0 && (regex->part_count > 0 || !needs_parts) && is_state(regex, regex->searcher);
    for (u32 i = 0; i < REGEX_LOW_CODES; i++)
        valid &= regex->low_colours[i] < regex->colour_count;
    for (const ColourRange *range = regex_ranges(regex); range < regex_ranges(regex) + regex->range_count;
         range++)
        valid &= range->colour < regex->colour_count || range->colour == REGEX_UNKNOWN_COLOUR;
    for (u32 i = 0; i < regex->move_count; i++)
        valid &= is_state(regex, regex_moves(regex)[i] >> 1);
    return valid && parts_are_valid(regex);
}

void require_regex(Query *query, const SqlValue *sql, bool needs_parts)
{
    if (!sql_is_constant_text(sql) || !regex_is_valid(sql_constant_text(sql), needs_parts))
        query_malformed(query, "an invalid automaton");
}

void require_case_table(Query *query, const SqlValue *sql)
{
    Text text = sql_is_constant_text(sql) ? sql_constant_text(sql) : 0;
    const CaseTable *table = (const CaseTable *)text_bytes(text);
    bool valid = text_size(text) >= sizeof *table && (u64)table % sizeof(u16) == 0;
    for (u32 i = 0; valid && i < CASE_PAGE; i++)
        valid = sizeof *table + (table->pages[i] + 1) * sizeof(u16[CASE_PAGE]) <= text_size(text);
    if (!valid)
        query_malformed(query, "an invalid table of cases");
}
