#include "postgres.h"

#include "libpq/pqformat.h"
#include "mb/pg_wchar.h"
#include "nodes/pg_list.h"
#include "utils/formatting.h"
#include "utils/memutils.h"

#include "common/rules/text_builders.h"
#include "pg/executor/client/compat.h"
#include "pg/executor/values/case_table.h"

#define CAPITAL_SIGMA 0x3a3

typedef struct KnownTable {
    Oid collation;
    bool to_upper;
    bytea *table;
} KnownTable;

/* Making one takes some milliseconds, and a collation never changes. */
static List *known_tables;

static char *changed(const KnownTable *wanted, const char *text)
{
    return (wanted->to_upper ? str_toupper : str_tolower)(text, strlen(text), wanted->collation);
}

static char *characters(u32 first, u32 count)
{
    char *text = palloc0((count + 1) * MAX_MULTIBYTE_CHAR_LEN);
    for (u32 code = Max(first, 1); code < first + count; code++)
        unicode_to_utf8(code, (unsigned char *)text + strlen(text));
    return text;
}

/* Sigma has a form for the end of a word, and in Turkish an I takes up the dot that follows it. */
static u16 entry_for(const KnownTable *wanted, u32 code)
{
    if (!wanted->to_upper && (code == CAPITAL_SIGMA || code == 0x307) &&
        strcmp(changed(wanted, psprintf("I%s", characters(code, 1))),
               psprintf("%s%s", changed(wanted, "I"), changed(wanted, characters(code, 1)))) != 0)
        return CASE_UNKNOWN;
    const char *result = changed(wanted, characters(code, 1));
    u32 mapped = utf8_to_unicode((const unsigned char *)result);
    if (strcmp(result, characters(code, 1)) == 0)
        return 0;
    return mapped && mapped < CASE_UNKNOWN && strcmp(result, characters(mapped, 1)) == 0 ? (u16)mapped
                                                                                         : CASE_UNKNOWN;
}

/* Lithuanian keeps the dot of an accented i, and Greek drops accents from capitals. */
static bool goes_by_context(const KnownTable *wanted)
{
    if (wanted->to_upper)
        return strcmp(changed(wanted, "\u03ac"), "\u0391") == 0 || strlen(changed(wanted, "i\u0307")) == 1;
    return strstr(changed(wanted, "I\u0301"), "\u0307") != NULL;
}

static bytea *make_table(const KnownTable *wanted)
{
    CaseTable header = {0};
    u16 page[CASE_PAGE] = {0};
    StringInfoData bytes;
    pq_begintypsend(&bytes);
    appendBinaryStringInfo(&bytes, (const char *)&header, sizeof header);
    appendBinaryStringInfo(&bytes, (const char *)page, sizeof page);
    for (u32 number = 0, used = 0; number < CASE_PAGE; number++) {
        const char *all =
            is_utf16_surrogate_first(number * CASE_PAGE) || is_utf16_surrogate_second(number * CASE_PAGE)
                ? ""
                : characters(number * CASE_PAGE, CASE_PAGE);
        if (strcmp(changed(wanted, all), all) == 0)
            continue;
        for (u32 i = 0; i < CASE_PAGE; i++)
            page[i] = entry_for(wanted, number * CASE_PAGE + i);
        header.pages[number] = (u8)++used;
        appendBinaryStringInfo(&bytes, (const char *)page, sizeof page);
    }
    memcpy(bytes.data + VARHDRSZ, &header, sizeof header);
    return pq_endtypsend(&bytes);
}

const bytea *case_table_for(Oid collation, bool to_upper)
{
    KnownTable wanted = {collation, to_upper};
    ListCell *cell;
    foreach (cell, known_tables) {
        const KnownTable *known = lfirst(cell);
        if (known->collation == collation && known->to_upper == to_upper)
            return known->table;
    }
    if (goes_by_context(&wanted))
        elog(ERROR, "a collation changes case by context");
    const bytea *table = make_table(&wanted);
    MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
    wanted.table = memcpy(palloc(VARSIZE(table)), table, VARSIZE(table));
    known_tables = lappend(known_tables, memcpy(palloc(sizeof wanted), &wanted, sizeof wanted));
    MemoryContextSwitchTo(caller);
    return wanted.table;
}
