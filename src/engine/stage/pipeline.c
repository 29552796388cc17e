/* A pipeline's source, columns and steps. */
#include "engine/ops/scan/binding.h"

#include "engine/runtime/backend.h"
#include "engine/approx/steps.h"

#define MAX_CACHED_FEED_BYTES (32 << 20)

static Node *column_value(Binder *binder, ScanColumn *column, ValueType type)
{
    Graph *graph = &binder->graph;
    if (column->view->reads_bytes)
        return node_column(graph, OP_TEXT, column, I128_MIN, I128_MAX);
    CodeRange range = column->view->range;
    Node *code = node_column(graph, OP_CODE, column, range.min, range.max);
    if (type == TYPE_BOOL && (range.min < 0 || range.max > 1))
        backend_malformed(binder->query, "a column of the wrong type");
    if (is_float(type))
        return node_op(graph, type == TYPE_FLOAT4 ? OP_FLOAT4_FROM_CODE : OP_FLOAT8_FROM_CODE, code, NULL,
                       NULL);
    return code;
}

static Bound bind_table_column(Flow *flow, i64 index)
{
    Binder *binder = flow->scope.binder;
    Graph *graph = &binder->graph;
    const Program *program = binder->query->program;
    Span types = program->sources[flow->source].types;
    if (index < 0 || index >= types.count)
        backend_malformed(binder->query, "a column that its table lacks");
    ValueType type = program->lists[types.first + index];
    ScanColumn *column = &flow->columns[index];
    column->ref = (ColumnRef){flow->pass.table, flow->source, (i32)index};
    if (!column->view)
        column->view = column_view_open(binder->query, column->ref);
    const ColumnView *view = column->view;
    if (view->range.min > view->range.max)
        return bound_null(binder, type);

    Bound bound = bound_plain(binder, type, column_value(binder, column, type));
    bound.strings = view->strings;
    bound.scale = view->scale;
    bound.display = view->display_varies ? node_column(graph, OP_DISPLAY_SCALE, column, 0, view->scale)
                                         : node_literal(graph, view->scale);
    return bound_or_null(binder, bound,
                         view->nullable ? node_column(graph, OP_IS_NULL, column, 0, 1) : binder->no);
}

static Bound bind_input_column(Binder *binder, const Input *input, i64 index)
{
    if (!input->relation || index < 0 || index >= input->relation->width)
        backend_malformed(binder->query, "a column that its input lacks");
    const Bound *column = &input->relation->columns[index];
    if (node_is(input->matched, false))
        return bound_null(binder, column->type);
    Bound bound = bound_at_row(binder, *column, input->row);
    bound.error = node_and(&binder->graph, input->matched, bound.error);
    return bound_or_null(binder, bound, node_not(&binder->graph, input->matched));
}

Node *flow_mark_address(Flow *flow, i64 index, const Relation *relation, Node *match)
{
    Query *query = flow->run->query;
    Mark *mark = &flow->run->marks[index];
    if (!relation || (mark->relation && mark->relation != relation))
        backend_malformed(query, "a mark on the wrong stage");
    if (!mark->relation)
        *mark = (Mark){relation, query_allocate_cleared(query, relation->positions + 1, WHOLE_QUERY)};
    return node_element_address(flow->pass.graph, mark->matched, match, 1);
}

static Bound bind_leaf(Scope *scope, const ProgramExpr *leaf)
{
    Flow *flow = (Flow *)scope;
    Binder *binder = scope->binder;
    Graph *graph = &binder->graph;
    if (leaf->kind >= EXPR_APPROXIMATES)
        return bind_estimate(flow, leaf);
    if (leaf->kind == EXPR_MARKED) {
        Node *match = node_add(graph, node_row(graph), binder->yes);
        Node *address = flow_mark_address(flow, leaf->value, flow->inputs[0].relation, match);
        return bound_plain(binder, TYPE_BOOL, node_load(graph, address, 0, 1, 0, 1));
    }
    if (leaf->input < 0 || leaf->input > PROGRAM_MAX_STEPS || !flow->inputs[leaf->input].matched)
        backend_malformed(binder->query, "a reference to a join that has not happened");
    if (leaf->kind == EXPR_MATCHED)
        return bound_plain(binder, TYPE_BOOL, flow->inputs[leaf->input].matched);
    if (leaf->input == 0 && flow->pass.table)
        return bind_table_column(flow, leaf->value);
    return bind_input_column(binder, &flow->inputs[leaf->input], leaf->value);
}

/* A heap table of dimensions is sent again for each query, but seldom differs from the last time. */
static Imported *import_feed(Run *run, i32 source)
{
    Query *query = run->query;
    Span span = query->program->sources[source].types;
    const i32 *types = query->program->lists + span.first;
    Rows rows = backend_feed(query, source);
    Reader sent = query->request->feeds[source].body;
    if (sent.size > MAX_CACHED_FEED_BYTES)
        return rows_import(&run->binder, (Id128){0}, &rows, types, span.count);
    Id128 key = cache_key(CACHE_FEED, cache_key_of_bytes(sent.data, sent.size),
                          cache_key_of_bytes(types, span.count * sizeof(i32)).low);
    Imported *known = query_find_entry(query, key);
    return known ? known : rows_import(&run->binder, key, &rows, types, span.count);
}

static const Relation *open_feed(Run *run, i32 source)
{
    if (!run->feeds[source])
        run->feeds[source] = relation_of_imported(&run->binder, import_feed(run, source));
    return run->feeds[source];
}

static void open_source(Flow *flow, const Pipeline *pipeline)
{
    Run *run = flow->run;
    const Source *source = pipeline->source == NONE ? NULL : &run->query->program->sources[pipeline->source];
    Input *input = &flow->inputs[0];
    *input = (Input){.row = node_row(flow->pass.graph), .matched = run->binder.yes};
    if (source && source->kind == SOURCE_TABLE) {
        flow->pass.table = table_view_open(run->query, pipeline->source);
        flow->pass.rows = flow->pass.table->rows;
        flow->expected_rows = (double)flow->pass.rows;
        flow->columns = NEW(run->query, ScanColumn, source->types.count);
        return;
    }
    input->relation = source ? open_feed(run, pipeline->source) : run->yields[pipeline->stage];
    flow->pass.rows = input->relation->positions;
    flow->expected_rows = (double)input->relation->most_rows;
    pass_filter(&flow->pass, input->relation->present);
}

void flow_check(Flow *flow, Node *error)
{
    pass_check(&flow->pass, error);
    flow->has_effects |= !node_is(error, false);
}

/* Like PostgreSQL's list of conditions, it stops at the first that is not true. */
static void bind_filter(Flow *flow, i32 condition)
{
    const Program *program = flow->run->query->program;
    const ProgramExpr *expr = &program->exprs[condition];
    if (expr->kind == EXPR_AND) {
        for (i32 i = 0; i < expr->args.count; i++)
            bind_filter(flow, program->lists[expr->args.first + i]);
        return;
    }
    Bound bound = bind_expr(&flow->scope, condition);
    flow_check(flow, bound.error);
    flow_filter(flow, bound.value, UNKNOWN_SELECTIVITY);
}

Flow *pipeline_bind(Run *run, const Pipeline *pipeline)
{
    Flow *flow = NEW(run->query, Flow, 1);
    flow->scope = (Scope){&run->binder, bind_leaf};
    flow->run = run;
    flow->pass.graph = &run->binder.graph;
    flow->source = pipeline->source;
    scope_forget(&flow->scope);
    open_source(flow, pipeline);
    if (pipeline->approximate)
        return bind_approximate_steps(flow, pipeline);
    for (i32 i = 0; i < pipeline->steps.count; i++) {
        const Step *step = &run->query->program->steps[pipeline->steps.first + i];
        if (step->kind == STEP_FILTER)
            bind_filter(flow, step->condition);
        else
            flow_join(flow, step, &flow->inputs[i + 1]);
    }
    return flow;
}
