/* Files from other systems often have capitals where SQL has folded them. */
#include "postgres.h"

#include "catalog/heap.h"
#include "mb/pg_wchar.h"
#include "nodes/value.h"
#include "utils/rel.h"

#include "pg/load/input/names.h"

char *name_for_column(const char *name, int position)
{
    if (name[0] == '\0')
        return psprintf("column%d", position + 1);
    if (SystemAttributeByName(name))
        return psprintf("%s_", name);
    return pnstrdup(name, pg_mbcliplen(name, (int)strlen(name), NAMEDATALEN - 1));
}

static int only_match(TupleDesc descriptor, const char *name, int (*compare)(const char *, const char *))
{
    int found = NO_COLUMN;
    for (int i = 0; i < descriptor->natts; i++) {
        if (TupleDescAttr(descriptor, i)->attisdropped ||
            compare(NameStr(TupleDescAttr(descriptor, i)->attname), name) != 0)
            continue;
        if (found != NO_COLUMN)
            return NO_COLUMN;
        found = i;
    }
    return found;
}

int name_find_column(Relation table, const char *name, int position)
{
    TupleDesc descriptor = RelationGetDescr(table);
    name = name_for_column(name, position);

    int column = only_match(descriptor, name, strcmp);
    if (column == NO_COLUMN)
        column = only_match(descriptor, name, pg_strcasecmp);
    if (column != NO_COLUMN && TupleDescAttr(descriptor, column)->attgenerated)
        ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
                errmsg("column \"%s\" is a generated column", name),
                errhint("The option \"columns (...)\" lists those to load."));
    return column;
}

bool name_is_listed(List *columns, const char *name)
{
    for (int i = 0; i < list_length(columns); i++)
        if (pg_strcasecmp(strVal(list_nth(columns, i)), name) == 0)
            return true;
    return columns == NIL;
}
