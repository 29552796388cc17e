#include "engine/ir/supply.h"

/* Over the bus, a copy moves the rows of a plane about this many times faster than scattered reads. */
#define STREAMING_ADVANTAGE 25

/* A range leaves two approximations undecided, of the usual 256, and the other ranges halve that again. */
#define UNDECIDED_SHARE (1.0 / 256)

static void note_read(Supply *supply, double top_share, double rest_share)
{
    rest_share = supply->column->approximate ? 0 : rest_share;
    supply->top_share = MAX(supply->top_share, top_share);
    supply->rest_share = MAX(supply->rest_share, supply->column->view->steady ? rest_share : top_share);
}

static void estimate_shares(const Pass *pass, Supply *supplies)
{
    double share = 1;
    for (const ScanFilter *filter = pass->filters; filter < pass->filters + pass->filter_count; filter++) {
        Supply *supply = &supplies[filter->column->number];
        if (filter->kind == SCAN_RANGE)
            note_read(supply, 1, UNDECIDED_SHARE);
        else
            note_read(supply, share, filter->kind == SCAN_BITMAP ? share : 0);
        share *= filter->kind == SCAN_SUMMARY ? 1 : filter->selectivity;
    }
    for (u32 i = 0; i < pass->node_count; i++) {
        const Node *node = pass->nodes[i];
        if (node->column)
            note_read(&supplies[node->column->number], share,
                      node->op == OP_CODE || node->op == OP_TEXT ? share : 0);
    }
}

/* Is a Text stored or grouped? */
static bool keeps_texts(const Pass *pass)
{
    for (u32 i = 0; i < pass->node_count; i++)
        if (pass->nodes[i]->op == OP_LOW_HALF && pass->nodes[i]->args[0]->min == I128_MIN)
            return true;
    return false;
}

static void place_columns(Query *query, Supply *supplies, u32 count)
{
    for (Supply *supply = supplies; supply < supplies + count; supply++)
        if (supply->chunks)
            supply->tops = place_tops(query, supply->chunks, supply->column->view, false);
    for (Supply *supply = supplies; supply < supplies + count; supply++) {
        const ColumnView *view = supply->column->view;
        if (!supply->chunks) {
            supply->streams_tops = supply->streams_rests = true;
            continue;
        }
        supply->placed = !supply->tops        ? place_readers(query, supply->chunks, view)
                         : supply->rest_share ? place_rests(query, supply->chunks, view, supply->tops, false)
                                              : NULL;
        supply->readers = (supply->placed ? supply->placed : supply->tops)->entry.block.address;
        if (supply->tops && supply->placed)
            continue;
        if (!supply->tops || supply->rest_share)
            column_pin(query, supply->chunks);
        supply->streams_tops = !supply->stays && !supply->tops && supply->top_share * STREAMING_ADVANTAGE > 1;
        supply->streams_rests =
            !supply->stays && view->bytes > view->top_bytes && supply->rest_share * STREAMING_ADVANTAGE > 1;
        query->report.bytes_left_on_host +=
            (supply->tops || supply->streams_tops ? 0 : view->top_bytes) +
            (supply->streams_rests || !supply->rest_share ? 0 : view->bytes - view->top_bytes);
    }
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
    if (!query->machine->is_host) {
        estimate_shares(pass, supplies);
        place_columns(query, supplies, pass->column_count);
    }
    for (const Supply *supply = supplies; supply < end; supply++) {
        supply->column->readers = supply->readers;
        streams |= !supply->chunks || supply->streams_tops || supply->streams_rests;
    }
    if (streams)
        waves_run(pass, supplies, outcome);
    else
        query->machine->run(query, pass, outcome);

    /* Later stages may need the room. */
    for (const Supply *supply = supplies; supply < end; supply++) {
        if (supply->stays) {
            query->kept_bytes += supply->tops && supply->placed ? supply->column->view->bytes : 0;
            continue;
        }
        query_drop(query, supply->tops);
        query_drop(query, supply->placed);
    }
}
