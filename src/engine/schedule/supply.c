#include "engine/schedule/supply.h"

#include "engine/schedule/waves.h"

/* Is a Text stored or grouped that may point into a column? */
static bool keeps_texts(const Pass *pass)
{
    for (u32 i = 0; i < pass->node_count; i++) {
        const Node *whole = pass->nodes[i]->op == OP_LOW_HALF ? pass->nodes[i]->args[0] : NULL;
        if (whole && whole->min == I128_MIN && !whole->is_transient && whole->op != OP_DEFINED)
            return true;
    }
    return false;
}

void supply_and_run(Pass *pass, Outcome *outcome)
{
    Query *query = pass->graph->query;
    Supply *supplies = NEW(query, Supply, pass->column_count), *end = supplies + pass->column_count;
    bool texts_stay = keeps_texts(pass), streams = false;
    for (u32 i = 0; i < pass->column_count; i++) {
        ScanColumn *column = supplies[i].column = pass->columns[i];
        supplies[i].stays = column->view->reads_bytes && texts_stay;
        supplies[i].chunks = column_hold(query, column->ref, column->view, supplies[i].stays);
        supplies[i].readers = supplies[i].chunks ? supplies[i].chunks->readers : NULL;
    }
    pass->placed = table_view_place(query, pass->table);
    if (query->device->place_columns)
        query->device->place_columns(pass, supplies);
    for (const Supply *supply = supplies; supply < end; supply++) {
        supply->column->readers = supply->readers;
        streams |= !supply->chunks || supply->is_streamed;
    }
    if (streams)
        waves_run(pass, supplies, outcome);
    else
        query->device->run(query, pass, outcome);

    if (query->device->release_columns)
        query->device->release_columns(pass, supplies);
}
