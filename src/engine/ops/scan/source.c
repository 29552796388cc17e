#include "engine/ops/scan/source.h"

#include "common/program/long_value.h"
#include "engine/runtime/ask.h"

#define MAX_CACHED_FEED_BYTES (32 << 20)

static Node *column_value(Binder *binder, ScanColumn *column, ValueType type)
{
    Graph *graph = &binder->graph;
    if (column->view->reads_bytes) {
        Node *text = node_column(graph, OP_TEXT, column, I128_MIN, I128_MAX);
        text->is_transient = column->view->host_bytes > host_pool.budget / 4; /* so that it can be streamed */
        return text;
    }
    CodeRange range = column->view->range;
    Node *code = node_column(graph, OP_CODE, column, range.min, range.max);
    if (type == TYPE_BOOL && (range.min < 0 || range.max > 1))
        query_malformed(binder->query, "a column of the wrong type");
    if (is_float(type))
        return node_op(graph, type == TYPE_FLOAT4 ? OP_FLOAT4_FROM_CODE : OP_FLOAT8_FROM_CODE, code, NULL,
                       NULL);
    return code;
}

static Node *piece_value(PipelineBinding *binding, const ScanColumn *low, WidePiece piece)
{
    Query *query = binding->binder->query;
    ScanColumn *column =
        &binding->columns[low->ref.index + piece * query->program->sources[binding->source].types.count];
    column->ref = low->ref;
    column->ref.piece = piece;
    if (!column->view)
        column->view = column_view_open(query, column->ref);
    return column_value(binding->binder, column, TYPE_EXACT);
}

static SqlValue with_form(Binder *binder, SqlValue sql, Node *form)
{
    Graph *graph = &binder->graph;
    sql.error = node_and_not(graph, node_less(graph, node_literal(graph, SCALE_NAN), form), sql.null);
    sql.display =
        node_select(graph, sql.error, binder->no, node_least(graph, form, node_literal(graph, SCALE_NAN)));
    return sql;
}

static SqlValue lengthen(PipelineBinding *binding, const ScanColumn *low, SqlValue sql)
{
    Graph *graph = &binding->binder->graph;
    Node *row = piece_value(binding, low, PIECE_LONG);
    sql.scale = low->view->shape.long_scale;
    sql.long_digits = low->view->shape.long_digits;
    u32 words = long_words_for(sql.long_digits);
    sql.value = node_op(graph, OP_TEXT_BYTE_SUBSTRING, row, binding->binder->yes,
                        node_literal(graph, words * sizeof(u64)));
    return with_form(
        binding->binder, sql,
        node_ranged(graph, OP_LONG_WORD, row, node_literal(graph, words), NULL, 0, SCALE_NAN + 1));
}

/* `sql` is the low piece. */
static SqlValue widen(PipelineBinding *binding, const ScanColumn *low, SqlValue sql)
{
    Binder *binder = binding->binder;
    Graph *graph = &binder->graph;
    Node *form = piece_value(binding, low, PIECE_FORM);
    if (form->min > SCALE_NAN || (form->max > SCALE_NAN && binder_needs_long(binder, MAX_LONG_DIGITS)))
        return lengthen(binding, low, sql);
    Node *high = node_mul(graph, piece_value(binding, low, PIECE_HIGH), node_literal(graph, (i128)1 << 64));
    sql.value = node_clamp(graph, node_add(graph, high, sql.value), -EXACT_LIMIT, EXACT_LIMIT);
    sql.scale = low->view->shape.scale;
    return with_form(binder, sql, form);
}

static SqlValue bind_table_column(PipelineBinding *binding, i64 index)
{
    Binder *binder = binding->binder;
    Graph *graph = &binder->graph;
    const Program *program = binder->query->program;
    Span types = program->sources[binding->source].types;
    if (index < 0 || index >= types.count)
        query_malformed(binder->query, "a column that its table lacks");
    ValueType type = program->lists[types.first + index];
    ScanColumn *column = &binding->columns[index];
    column->ref = (ColumnRef){binding->pass.table, binding->source, (i32)index};
    if (!column->view)
        column->view = column_view_open(binder->query, column->ref);
    const ColumnView *view = column->view;
    if (view->range.min > view->range.max)
        return sql_null(binder, type);

    SqlValue sql = sql_plain(binder, type, column_value(binder, column, type));
    sql.strings = view->strings;
    sql.symbols = view->symbols;
    sql.scale = view->scale;
    sql.display = view->display_varies ? node_column(graph, OP_DISPLAY_SCALE, column, 0, view->scale)
                                       : node_literal(graph, view->scale);
    sql =
        sql_or_null(binder, sql, view->nullable ? node_column(graph, OP_IS_NULL, column, 0, 1) : binder->no);
    return view->is_wide ? widen(binding, column, sql) : sql;
}

static SqlValue bind_input_column(Binder *binder, const Input *input, i64 index)
{
    if (!input->relation || index < 0 || index >= input->relation->width)
        query_malformed(binder->query, "a column that its input lacks");
    const SqlValue *column = &input->relation->columns[index];
    if (node_is(input->matched, false))
        return sql_null(binder, column->type);
    SqlValue sql = sql_at_row(binder, *column, input->row);
    sql.error = node_and(&binder->graph, input->matched, sql.error);
    return sql_or_null(binder, sql, node_not(&binder->graph, input->matched));
}

Node *pipeline_mark_address(PipelineBinding *binding, i64 index, const Relation *relation, Node *match)
{
    Query *query = binding->binder->query;
    Mark *mark = &binding->yields->marks[index];
    if (!relation || (mark->relation && mark->relation != relation))
        query_malformed(query, "a mark on the wrong stage");
    if (!mark->relation)
        *mark = (Mark){relation, job_zeros(&binding->binder->job, relation->positions + 1, WHOLE_QUERY)};
    return node_element_address(binding->pass.graph, node_address(binding->pass.graph, mark->matched), match,
                                1);
}

static SqlValue bind_position(PipelineBinding *binding, i32 index)
{
    Binder *binder = binding->binder;
    const Input *input = &binding->inputs[index];
    if (!input->row || (index == 0 && !input->relation))
        query_malformed(binder->query, "the position of a row that has none");
    Node *row = input->relation
                    ? node_clamp(&binder->graph, input->row, 0, MAX(input->relation->positions, 1) - 1)
                    : input->row;
    return sql_or_null(binder, sql_plain(binder, TYPE_EXACT, row), node_not(&binder->graph, input->matched));
}

SqlValue bind_input_leaf(PipelineBinding *binding, const ProgramExpr *leaf)
{
    Binder *binder = binding->binder;
    Graph *graph = &binder->graph;
    if (leaf->kind == EXPR_MARKED) {
        Node *match = node_add(graph, node_row(graph), binder->yes);
        Node *address = pipeline_mark_address(binding, leaf->value, binding->inputs[0].relation, match);
        return sql_plain(binder, TYPE_BOOL, node_load(graph, address, 0, 1, 0, 1));
    }
    if (leaf->input < 0 || leaf->input > PROGRAM_MAX_STEPS || !binding->inputs[leaf->input].matched)
        query_malformed(binder->query, "a reference to a join that has not happened");
    if (leaf->kind == EXPR_MATCHED)
        return sql_plain(binder, TYPE_BOOL, binding->inputs[leaf->input].matched);
    if (leaf->kind == EXPR_ROW)
        return bind_position(binding, leaf->input);
    if (leaf->input == 0 && binding->pass.table)
        return bind_table_column(binding, leaf->value);
    return bind_input_column(binder, &binding->inputs[leaf->input], leaf->value);
}

/* A heap table of dimensions is sent again for each query, but seldom differs from the last time. */
static Imported *import_feed(Binder *binder, i32 source)
{
    Query *query = binder->query;
    Span span = query->program->sources[source].types;
    const i32 *types = query->program->lists + span.first;
    Rows rows = ask_feed(query, source);
    Reader sent = query->request->feeds[source].body;
    if (sent.size > MAX_CACHED_FEED_BYTES)
        return rows_import(binder, (Id128){0}, &rows, types, span.count);
    Id128 key = cache_key(CACHE_FEED, cache_key_of_bytes(sent.data, sent.size),
                          cache_key_of_bytes(types, span.count * sizeof(i32)).low);
    Imported *known = query_find_entry(query, key);
    return known ? known : rows_import(binder, key, &rows, types, span.count);
}

static const Relation *open_feed(PipelineBinding *binding, i32 source)
{
    Relation **feed = &binding->yields->feeds[source];
    if (!*feed)
        *feed = relation_of_imported(binding->binder, import_feed(binding->binder, source));
    return *feed;
}

static const Relation *empty_feed(Binder *binder, const Source *source)
{
    const i32 *types = binder->query->program->lists + source->types.first;
    return relation_of_imported(binder, rows_import(binder, (Id128){0}, &(Rows){.width = source->types.count},
                                                    types, source->types.count));
}

/* As PostgreSQL's own joins may, a pipeline does not read a feed that has nothing to be joined to. */
static bool needs_no_rows(const PipelineBinding *binding, const Pipeline *pipeline)
{
    const Step *step = &binding->binder->query->program->steps[pipeline->steps.first],
               *end = step + pipeline->steps.count;
    while (step < end && step->kind == STEP_FILTER)
        step++;
    return binding->pass.yields_nothing ||
           (step < end && (step->kind == STEP_INNER || step->kind == STEP_SEMI) &&
            binding->yields->stages[step->stage]->most_rows == 0);
}

void source_open(PipelineBinding *binding, const Pipeline *pipeline, u64 tile_limit)
{
    Binder *binder = binding->binder;
    const Source *source =
        pipeline->source == NONE ? NULL : &binder->query->program->sources[pipeline->source];
    Input *input = &binding->inputs[0];
    *input = (Input){.row = node_row(binding->pass.graph), .matched = binder->yes};
    if (source && source->kind == SOURCE_TABLE) {
        binding->pass.table = table_view_open(binder->query, pipeline->source);
        binding->pass.rows = binding->pass.table->rows;
        if (tile_limit && tile_limit < binding->pass.table->tile_count) {
            binding->pass.tile_limit = tile_limit;
            binding->pass.rows = MIN(binding->pass.rows, tile_limit * TILE_ROWS);
        }
        binding->expected_rows = (double)binding->pass.rows;
        binding->columns = NEW(binder->query, ScanColumn, PIECE_COUNT * source->types.count);
        return;
    }
    if (!source && pipeline->stage == NONE) {
        binding->pass.rows = 1;
        binding->expected_rows = 1;
        return;
    }
    if (source)
        input->relation = needs_no_rows(binding, pipeline) ? empty_feed(binder, source)
                                                           : open_feed(binding, pipeline->source);
    else
        input->relation = binding->yields->stages[pipeline->stage];
    binding->pass.rows = input->relation->positions;
    binding->expected_rows = (double)input->relation->most_rows;
    pass_filter(&binding->pass, input->relation->present);
}
