/* A kernel's frame: its columns, and its loop over tiles or rows. */
#include "engine/backend/gpu/codegen/emitter.h"

#define BLOCK_THREADS 256

/* Unrolling pays where most rows pass and the work for each is short. */
#define MIN_UNROLLED_SELECTIVITY 0.4
#define MAX_UNROLLED_NODES 80
#define MAX_PRELOADED_BITS 96

static bool is_short(const Node *node)
{
    switch (node->uniform ? OP_CONSTANT : node->op) {
    case OP_DIV:
    case OP_MOD:
    case OP_FLOOR_DIV:
    case OP_YEAR:
    case OP_MONTH:
    case OP_DAY:
    case OP_MONTH_START:
    case OP_SORTED_POSITION:
    case OP_SORTED_COUNT:
    case OP_RANGE_MAX ... OP_RANGE_XOR:
    case OP_FLOAT_DIV:
    case OP_FLOAT_SQRT:
    case OP_MATH:
    case OP_HASH_POSITION:
        return false;
    default:
        return !node->wide && (!node->column || node->column->view->steady || node->column->view->plain_bits);
    }
}

static bool worth_unrolling(const Pass *pass)
{
    double selectivity = 1;
    for (u32 i = 0; i < pass->filter_count; i++)
        selectivity *= pass->filters[i].kind == SCAN_SUMMARY ? 1 : pass->filters[i].selectivity;
    bool simple =
        pass->table && selectivity >= MIN_UNROLLED_SELECTIVITY && pass->node_count <= MAX_UNROLLED_NODES;
    for (u32 i = 0; i < pass->action_count; i++)
        simple &= pass->actions[i].kind <= ACTION_CHECK || pass->actions[i].kind == ACTION_GROUP;
    for (u32 i = 0; simple && i < pass->node_count; i++)
        simple = is_short(pass->nodes[i]);
    return simple;
}

/* Nodes are numbered in the order of their first use. Those after a filter may be needed for few rows. */
static void choose_preloaded(Emitter *emitter)
{
    const Pass *pass = emitter->pass;
    u32 eager_nodes = pass->node_count, bits = 0;
    for (u32 i = pass->action_count; i-- > 0;)
        if (pass->actions[i].kind == ACTION_FILTER)
            eager_nodes = pass->actions[i].value->number + 1;
    for (u32 i = 0; i < eager_nodes; i++) {
        const ScanColumn *column = pass->nodes[i]->column;
        if (pass->nodes[i]->op != OP_CODE)
            continue;
        const ColumnView *view = column->view;
        bits += view->plain_bits ? MAX(view->plain_bits, 32) : layout_width(view->layout);
        emitter->preloaded[column->number] = bits <= MAX_PRELOADED_BITS;
    }
}

static void emit_column_types(Emitter *emitter)
{
    for (u32 i = 0; i < emitter->pass->column_count; i++) {
        const ColumnView *view = emitter->pass->columns[i]->view;
        PackedLayout layout = view->layout;
        bool approximate = emitter->pass->columns[i]->approximate;
        emit(emitter, approximate ? "typedef Approximations<" : "typedef ");
        if (emit_reads_steadily(emitter, view))
            emit(emitter, "SteadyColumn<%u, %u, %uULL << 32 | %uULL, %u>", (u32)layout.approximation_bits,
                 (u32)layout.residual_bits, (u32)(layout.step >> 32), (u32)layout.step,
                 (u32)layout.tile_offsets);
        else if (view->plain_bits)
            emit(emitter, "PlainColumn<u%u>", (u32)view->plain_bits);
        else
            emit(emitter, view->reads_bytes ? "Column" : "MixedColumn");
        emit(emitter, "%s Column%u;\n", approximate ? ">" : "", i);
    }
}

static void open_unrolled_rows(Emitter *emitter)
{
    choose_preloaded(emitter);
    for (u32 i = 0; i < emitter->pass->column_count; i++)
        if (emitter->preloaded[i])
            emit(emitter, "const LaneCodes<Column%u> lane%u(column%u);\n", i, i, i);
    emit_groups_open_slots(emitter);
    emit(emitter, "#pragma unroll\nfor (u32 slot = 0; slot < TILE_SLOTS; slot++) {\n"
                  "const u32 row = slot * TILE_LANES + own_lane();\nbool live = mask >> slot & 1;\n");
}

/* A join's rows have no order to keep. */
bool pass_keeps_order(const Pass *pass)
{
    for (u32 i = 0; i < pass->action_count && pass->actions[i].kind != ACTION_PROBE; i++)
        if (pass->actions[i].kind == ACTION_APPEND && pass->actions[i].address)
            return true;
    return false;
}

/* Rows that go straight to the output are claimed for the whole tile at once. */
static void open_listed_rows(Emitter *emitter)
{
    const Action *first = emitter->pass->actions;
    bool appends = emitter->pass->action_count && first->kind == ACTION_APPEND;
    emitter->source.shares_tiles = !appends && !pass_keeps_order(emitter->pass);
    emit(emitter, "const RowList rows(row_lists[threadIdx.x / TILE_LANES], mask);\n");
    if (appends) {
        emit(emitter, "const i64 first_position = worker.claim_rows(rows.count, ");
        emit_append_arguments(emitter, first);
        emit(emitter, ");\nif (first_position < 0) continue;\n");
    }
    emit(emitter,
         "for (u32 first = tile.turn * TILE_LANES; first < rows.count; first += tile.turns * TILE_LANES) {\n"
         "const u32 at = first + own_lane(), row = rows[at];\nbool live = at < rows.count;\n");
}

static void open_table_scan(Emitter *emitter)
{
    if (!emitter->unrolled)
        emit(emitter, "__shared__ u16 row_lists[%u][TILE_ROWS];\n",
             emitter->source.block_threads / TILE_LANES);
    emit(emitter,
         "for (u64 task = own_warp(); task < launch.tile_count << launch.sharing_bits && worker.goes_on();\n"
         "task += warp_count()) {\nconst Tile tile(launch, task);\n");
    for (u32 i = 0; i < emitter->pass->column_count; i++) {
        const ScanColumn *column = emitter->pass->columns[i];
        if (column->view->odd_count && !emitter->source.is_for_odd_tiles)
            emit(emitter, "if (Column(%w, tile).reader->is_odd) continue;\n", (i64)column->readers);
    }
    emit_scan_filters(emitter);
    if (emitter->unrolled)
        open_unrolled_rows(emitter);
    else
        open_listed_rows(emitter);
}

static void open_counted_rows(Emitter *emitter)
{
    emit(emitter, "for (u64 first = own_warp() * TILE_LANES; first < launch.rows && worker.goes_on();\n"
                  "first += warp_count() * TILE_LANES) {\n{\n"
                  "const u64 row = first + own_lane();\nbool live = row < launch.rows;\n");
}

static void emit_body(Emitter *emitter)
{
    emit(emitter, "#include \"cuda/filters.cuh\"\n#include \"cuda/%s.cuh\"\n",
         emitter->tier == TIER_NARROW ? "narrow_sums" : "groups");
    emit_column_types(emitter);
    emit(emitter, "static __forceinline__ void run(const Launch &launch, const i64 *words)\n{\n"
                  "Worker worker = {&launch.tally->outcome, &launch.tally->looking, launch.cancelled};\n");
    emit_constants(emitter);
    emit_groups_start(emitter);
    emit_bitmaps(emitter);
    if (emitter->pass->table)
        open_table_scan(emitter);
    else
        open_counted_rows(emitter);
    emit_variables(emitter);
    emit_actions(emitter, emitter->pass->actions);
    emit(emitter, "}\n");
    if (emitter->unrolled)
        emit_groups_close_slots(emitter);
    emit(emitter, "}\n");
    emit_groups_finish(emitter);
    emit(emitter, "worker.finish(launch);\n}\n");
}

static void emit_entry_point(Emitter *emitter)
{
    u32 count = emitter->source.word_count;
    if (count > MAX_KERNEL_WORDS)
        emit(emitter, "struct Arguments { Launch launch; const i64 *words; };\n");
    else
        emit(emitter, "struct Arguments { Launch launch; i64 words[%u]; };\n", MAX(count, 1));
    /* Left to aim at the most warps, the compiler would put off a tile's loads until each is needed. */
    bool loads_at_once = emitter->unrolled && emitter->tier == TIER_REGISTERS;
    emit(emitter, "extern \"C\" __global__ void __launch_bounds__(%u%s)\n", emitter->source.block_threads,
         loads_at_once ? ", 1" : "");
    emit(emitter, "run_pass(const __grid_constant__ Arguments arguments)\n"
                  "{\nrun(arguments.launch, arguments.words);\n}\n");
}

static void free_text(void *writer)
{
    writer_free(writer);
}

static Emitter emit_kernel(const Pass *pass, bool is_for_odd_tiles, u32 cache_bytes, Writer *text)
{
    Query *query = pass->graph->query;
    Emitter emitter = {pass,
                       query,
                       {.pass = pass,
                        .is_for_odd_tiles = is_for_odd_tiles,
                        .cache_bytes = cache_bytes,
                        .block_threads = BLOCK_THREADS},
                       text,
                       .grouping = pass_grouping(pass),
                       .unrolled = !is_for_odd_tiles && worth_unrolling(pass),
                       .preloaded = NEW(query, bool, pass->column_count),
                       .is_computed = NEW(query, bool, pass->node_count),
                       .computed = NEW(query, const Node *, pass->node_count)};
    emit_choose_folded_filter(&emitter);
    emit_choose_group_tier(&emitter);

    emit_body(&emitter);
    emit_entry_point(&emitter);
    return emitter;
}

KernelSource kernel_describe(const Pass *pass, bool is_for_odd_tiles, u32 cache_bytes)
{
    return emit_kernel(pass, is_for_odd_tiles, cache_bytes, NULL).source;
}

KernelSource kernel_of_text(const char *text, u32 block_threads)
{
    return (KernelSource){{(u64)text, 1}, text, .block_threads = block_threads};
}

const char *kernel_text(const KernelSource *source)
{
    if (source->text)
        return source->text;
    Query *query = source->pass->graph->query;
    Writer *text = NEW(query, Writer, 1);
    query_own(query, free_text, text);
    emit_kernel(source->pass, source->is_for_odd_tiles, source->cache_bytes, text);
    writer_append(text, "", 1);
    if (text->failed)
        query_out_of_memory(query, &host_pool);
    return text->data;
}
