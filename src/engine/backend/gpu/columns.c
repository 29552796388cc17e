#include "engine/backend/gpu/columns.h"

#include "engine/backend/gpu/copies.h"

/* Over the bus, a copy moves the rows of a plane about this many times faster than scattered reads. */
#define STREAMING_ADVANTAGE 25

/* A range leaves two approximations undecided, of the usual 256, and the other ranges halve that again. */
#define UNDECIDED_SHARE (1.0 / 256)

static void note_read(const Supply *supply, double top_share, double rest_share)
{
    ColumnPlacement *own = supply->placement;
    rest_share = supply->column->approximate ? 0 : rest_share;
    own->top_share = MAX(own->top_share, top_share);
    const ColumnView *view = supply->column->view;
    double unsteady_share = view->steady ? (double)view->odd_count / (double)MAX(view->segment_count, 1) : 1;
    own->rest_share = MAX(own->rest_share, MAX(view->steady ? rest_share : 0, unsteady_share * top_share));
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

static void pin_column(Query *query, const ColumnChunks *chunks, const ColumnView *view)
{
    for (u64 i = 0; !chunks->pinned && i < view->segment_count; i++)
        gpu_pin(query, &chunks->entry.parts[i]->block);
    ((ColumnChunks *)chunks)->pinned = true;
}

/* All approximations have had their chance of a place. */
static void place_the_rest(Query *query, Supply *supply)
{
    ColumnPlacement *own = supply->placement;
    const ColumnView *view = supply->column->view;
    own->placed = !own->tops        ? place_readers(query, supply->chunks, view)
                  : own->rest_share ? place_rests(query, supply->chunks, view, own->tops, false)
                                    : NULL;
    supply->readers = (own->placed ? own->placed : own->tops)->entry.block.address;
    if (own->tops && own->placed)
        return;
    if (!own->tops || own->rest_share)
        pin_column(query, supply->chunks, view);
    own->streams_tops = !supply->stays && !own->tops && own->top_share * STREAMING_ADVANTAGE > 1;
    own->streams_rests =
        !supply->stays && view->placed_bytes > view->top_bytes && own->rest_share * STREAMING_ADVANTAGE > 1;
    query->statistics.bytes_left_on_host +=
        (own->tops || own->streams_tops ? 0 : view->top_bytes) +
        (own->streams_rests || !own->rest_share ? 0 : view->placed_bytes - view->top_bytes);
}

void gpu_place_columns(const Pass *pass, Supply *supplies)
{
    Query *query = pass->graph->query;
    ColumnPlacement *placements = NEW(query, ColumnPlacement, pass->column_count);
    for (u32 i = 0; i < pass->column_count; i++) {
        supplies[i].placement = &placements[i];
        if (supplies[i].chunks)
            placements[i].tops = place_tops(query, supplies[i].chunks, supplies[i].column->view, false);
    }
    estimate_shares(pass, supplies);
    for (Supply *supply = supplies; supply < supplies + pass->column_count; supply++) {
        ColumnPlacement *own = supply->placement;
        const ColumnView *view = supply->column->view;
        if (supply->chunks)
            place_the_rest(query, supply);
        else
            own->streams_tops = own->streams_rests = true;
        supply->is_streamed = own->streams_tops || own->streams_rests;
        supply->streamed_bytes =
            own->streams_tops * view->top_bytes + own->streams_rests * (view->placed_bytes - view->top_bytes);
    }
}

/* Later stages may need the room. */
void gpu_release_columns(const Pass *pass, const Supply *supplies)
{
    Query *query = pass->graph->query;
    for (const Supply *supply = supplies; supply < supplies + pass->column_count; supply++) {
        const ColumnPlacement *own = supply->placement;
        if (supply->stays) {
            query->budget.kept_bytes += own->tops && own->placed ? supply->column->view->placed_bytes : 0;
            continue;
        }
        query_drop(query, own->tops);
        query_drop(query, own->placed);
    }
}

void gpu_prewarm_column(Query *query, const ColumnChunks *chunks, const ColumnView *view)
{
    const PlacedColumn *tops = place_tops(query, chunks, view, true);
    if (tops)
        place_rests(query, chunks, view, tops, true);
}
