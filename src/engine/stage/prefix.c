#include "engine/stage/prefix.h"

#include "engine/stage/top_n.h"

#define GROWTH 16
#define MARGIN 2
#define MOST_FIRST_TILES 64

/* NULL unless it alone gives the stage rows. Beside it may be checks that read none. */
static const Pipeline *only_scan(const Program *program, const Stage *stage)
{
    const Pipeline *first = &program->pipelines[stage->pipelines.first];
    for (const Pipeline *other = first + 1; other < first + stage->pipelines.count; other++)
        if (!other->marks_only || other->source != NONE || other->stage != NONE)
            return NULL;
    return !first->marks_only && !first->approximate && first->source != NONE &&
                   program->sources[first->source].kind == SOURCE_TABLE
               ? first
               : NULL;
}

/* Each try builds the joins' indexes anew. */
static u64 indexed_rows(const Program *program, const Yields *yields, const Pipeline *pipeline)
{
    u64 rows = 0;
    for (i32 i = 0; i < pipeline->steps.count; i++) {
        const Step *step = &program->steps[pipeline->steps.first + i];
        rows += step_is_join(step) ? yields->stages[step->stage]->positions : 0;
    }
    return rows;
}

/* A large part is not worth a try of its own. */
static void set_tiles(Prefix *prefix, double tiles)
{
    prefix->tiles = 4 * tiles < (double)prefix->table_tiles ? (u64)tiles + 1 : 0;
}

Prefix prefix_first(Binder *binder, const Yields *yields, const Stage *stage)
{
    const Program *program = binder->query->program;
    const Pipeline *scan = stage->limit != NONE && stage->order.count == 0 ? only_scan(program, stage) : NULL;
    if (!scan || stage->with_ties)
        return (Prefix){0};
    Prefix prefix = {0, table_view_open(binder->query, scan->source)->tile_count, stage_limit(binder, stage)};
    double all = (double)prefix.table_tiles, wanted = (double)prefix.wanted_rows;
    double expected = MARGIN * all * wanted / MAX(stage->estimated_rows, 1);
    double hopeful = MAX(MIN(all / GROWTH, MOST_FIRST_TILES), wanted / TILE_ROWS);
    set_tiles(&prefix, MAX(MIN(expected, hopeful), (double)indexed_rows(program, yields, scan) / TILE_ROWS));
    return prefix;
}

bool prefix_grow(Prefix *prefix, u64 rows)
{
    if (prefix->tiles == 0 || rows >= prefix->wanted_rows)
        return false;
    set_tiles(prefix,
              (double)prefix->tiles * (rows ? MARGIN * (double)prefix->wanted_rows / (double)rows : GROWTH));
    return true;
}
