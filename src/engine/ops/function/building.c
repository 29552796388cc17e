/*
 * Makes new strings, one for each value of a domain. Each first gets the room that it will likely need, and
 * those that need more are then made again.
 */
#include "engine/bind/expr.h"
#include "engine/bind/tables.h"
#include "engine/ops/function/basis.h"
#include "engine/ops/function/function.h"
#include "engine/runtime/ask.h"
#include <limits.h>

#define NUMBER_ROOM 16

/* What an operation of BUILDING_OPERATIONS takes. */
typedef struct Recipe {
    Op op;
    Node *a;
    Node *b;
    Node *room;
} Recipe;

/* Two parameters as one constant, tagged with the size of the first. */
static Node *pair_of(Binder *binder, const SqlValue *first, const SqlValue *second)
{
    Graph *graph = &binder->graph;
    if (!sql_is_constant_text(first) || !sql_is_constant_text(second))
        query_malformed(binder->query, "a pattern that varies");
    Text a = sql_constant_text(first), b = sql_constant_text(second);
    u64 size = (u64)text_size(a) + text_size(b);
    char *bytes = NEW(binder->query, char, size + TEXT_PADDING);
    memcpy(mempcpy(bytes, text_bytes(a), text_size(a)), text_bytes(b), text_size(b));
    return node_op(graph, OP_JOIN_HALVES, node_placed(graph, BUFFER_BYTES, bytes, size + TEXT_PADDING),
                   node_constant(graph, (u64)text_size(a) << 32 | size), NULL);
}

static Node *tagged(Graph *graph, Node *text, Node *tag)
{
    return node_op(graph, OP_TAGGED, text, node_clamp(graph, tag, INT_MIN, INT_MAX), NULL);
}

static Recipe recipe_of_numbers(Binder *binder, Op op, const SqlValue *args)
{
    Graph *graph = &binder->graph;
    Recipe recipe = {op, args->value, binder->no, node_literal(graph, NUMBER_ROOM)};
    if (op == OP_BUILD_NUMBER) {
        recipe.b = tagged(graph, empty_text_node(graph),
                          node_add(graph, node_literal(graph, args->scale << 8), args->display));
        return recipe;
    }
    Node *days = node_op(graph, OP_AND, node_clamp(graph, args[1].value, INT_MIN, INT_MAX),
                         node_literal(graph, UINT_MAX), NULL);
    Node *months =
        node_mul(graph, node_clamp(graph, args[2].value, INT_MIN, INT_MAX), node_literal(graph, 1LL << 32));
    recipe.a = node_op(graph, OP_JOIN_HALVES, node_clamp(graph, args->value, I64_MIN, I64_MAX),
                       node_op(graph, OP_OR, days, months, NULL), NULL);
    return recipe;
}

static Recipe recipe_of(Binder *binder, BuildKind kind, const SqlValue *args)
{
    Graph *graph = &binder->graph;
    Op op = OP_BUILD_JOINED + kind;
    if (args->type != TYPE_BYTES)
        return recipe_of_numbers(binder, op, args);
    Node *text = sql_operand_text(binder, args);
    Recipe recipe = {op, text, binder->no, text_size_node(graph, text)};
    switch (kind) {
    case BUILD_JOINED:
        recipe.b = sql_operand_text(binder, &args[1]);
        recipe.room = node_add(graph, recipe.room, text_size_node(graph, recipe.b));
        break;
    case BUILD_SUBSTITUTED ... BUILD_ALL_SUBSTITUTED:
        require_regex(binder->query, &args[1], true);
        __attribute__((fallthrough));
    case BUILD_REPLACED ... BUILD_TRANSLATED:
        recipe.b = pair_of(binder, &args[1], &args[2]);
        break;
    case BUILD_LEFT_PADDED ... BUILD_RIGHT_PADDED:
        recipe.b = tagged(graph, sql_operand_text(binder, &args[1]), args[2].value);
        recipe.room = binder->no;
        break;
    case BUILD_REPEATED:
    case BUILD_DOCUMENT:
        recipe.b = tagged(graph, empty_text_node(graph), args[1].value);
        recipe.room = binder->no;
        break;
    case BUILD_RECASED:
        require_case_table(binder->query, &args[1]);
        recipe.b = sql_text(binder, &args[1]);
        break;
    default:
        break;
    }
    return recipe;
}

/* Gives each row the bytes that `offsets` asks for, which become where they start. Returns a row's room. */
static Node *make_room(Binder *binder, Buffer *offsets, u64 count)
{
    Graph *graph = &binder->graph;
    u64 *total = NEW(binder->query, u64, 1);
    job_add(&binder->job, (Task){TASK_PREFIX_SUM, .buffer = offsets, .count = count + 1, .total = total});
    Buffer *bytes = job_buffer(&binder->job, BUFFER_STREAMED, 1, WHOLE_QUERY);
    bytes->items = total;
    bytes->padding = TEXT_PADDING;
    Node *offset = node_element_address(graph, node_address(graph, offsets), node_row(graph), sizeof(u64));
    Node *start = node_load(graph, offset, 0, sizeof(u64), 0, I64_MAX),
         *end = node_load(graph, offset, sizeof(u64), sizeof(u64), 0, I64_MAX);
    return node_op(graph, OP_JOIN_HALVES, node_op(graph, OP_ADD, node_address(graph, bytes), start, NULL),
                   node_op(graph, OP_SUB, end, start, NULL), NULL);
}

/* A Text for each row, tagged 1 where none could be made. */
static Buffer *build(Binder *binder, Recipe recipe, u64 count)
{
    Graph *graph = &binder->graph;
    Job *job = &binder->job;
    Node *row = node_row(graph);
    Buffer *texts = job_buffer(job, BUFFER_STREAMED, count * sizeof(Text), job->stage);
    Buffer *guesses = job_buffer(job, BUFFER_STREAMED, (count + 1) * sizeof(u64), job->stage);
    Buffer *lacks = job_buffer(job, BUFFER_STREAMED, (count + 1) * sizeof(u64), job->stage);
    Pass guessing = {graph, count}, trying = guessing, retrying = guessing;
    pass_store_element(&guessing, guesses, row, sizeof(u64),
                       node_least(graph, recipe.room, node_literal(graph, MAX_BUILT_BYTES)));
    job_add_pass(job, guessing);

    Node *room = make_room(binder, guesses, count);
    Node *size = node_ranged(graph, recipe.op, recipe.a, recipe.b, room, NOT_BUILT, MAX_BUILT_BYTES);
    Node *lacks_room = node_less(graph, text_size_node(graph, room), size);
    Node *text = node_op(
        graph, OP_JOIN_HALVES, node_op(graph, OP_LOW_HALF, room, NULL, NULL),
        node_select(graph, node_less(graph, size, binder->no), node_literal(graph, 1LL << 32), size), NULL);
    pass_store_element(&trying, texts, row, sizeof(Text), text);
    pass_store_element(&trying, lacks, row, sizeof(u64), node_select(graph, lacks_room, size, binder->no));
    job_add_pass(job, trying);

    room = make_room(binder, lacks, count);
    size = node_ranged(graph, recipe.op, recipe.a, recipe.b, room, NOT_BUILT, MAX_BUILT_BYTES);
    pass_filter(&retrying, node_less(graph, binder->no, text_size_node(graph, room)));
    pass_store_element(
        &retrying, texts, row, sizeof(Text),
        node_op(graph, OP_JOIN_HALVES, node_op(graph, OP_LOW_HALF, room, NULL, NULL), size, NULL));
    job_add_pass(job, retrying);
    job_free(job, guesses);
    job_free(job, lacks);
    return texts;
}

static const Basis *sole_basis(Graph *graph, Recipe recipe)
{
    return node_basis(node_op(graph, recipe.op, recipe.a, recipe.b, recipe.room));
}

static Node *built_text(Binder *binder, Buffer *texts, Node *number, const Basis *basis)
{
    Node *text = node_element(&binder->graph, texts, number, sizeof(Text), I128_MIN, I128_MAX);
    if (basis)
        node_set_basis(text, basis, true);
    return text;
}

/* The recipe reads one numbered string, and so does the result. Each returns NULL if no row comes, or to
 * wait. */
static Node *build_on_basis(PipelineBinding *binding, Recipe recipe, const Basis *basis)
{
    Binder *binder = binding->binder;
    const Domain *domain = basis_domain(binding, basis);
    if (!domain || domain->count == 0)
        return NULL;
    Node **nodes[] = {&recipe.a, &recipe.b, &recipe.room};
    for (size_t i = 0; i < sizeof nodes / sizeof *nodes; i++)
        *nodes[i] = basis_to_domain(binder, basis, domain, *nodes[i]);
    return built_text(binder, build(binder, recipe, domain->count),
                      basis->domain ? basis->id : domain->number, basis);
}

static Node *build_on_operands(PipelineBinding *binding, const ProgramExpr *expr, const SqlValue *args)
{
    Binder *binder = binding->binder;
    Domain *domain = domain_reaching(binding, args, expr->args.count, expr);
    if (!domain || domain->count == 0)
        return NULL;
    Basis *basis = node_is_constant(domain->number) ? NULL : NEW(binder->query, Basis, 1);
    if (basis)
        *basis = (Basis){domain->number, binder->no, domain};
    return built_text(binder, build(binder, recipe_of(binder, expr->value, domain->operands), domain->count),
                      domain->number, basis);
}

/* An empty string, with the operands' NULLs and errors. */
static SqlValue nothing_from(Binder *binder, const SqlValue *args, i32 count)
{
    SqlValue sql = sql_null(binder, TYPE_BYTES);
    sql.null = binder->no;
    for (i32 i = 0; i < count; i++) {
        sql.null = node_or(&binder->graph, sql.null, args[i].null);
        sql.error = node_or(&binder->graph, sql.error, args[i].error);
    }
    return sql;
}

SqlValue bind_build(PipelineBinding *binding, const ProgramExpr *expr)
{
    Binder *binder = binding->binder;
    Graph *graph = &binder->graph;
    SqlValue args[3] = {0};
    for (i32 i = 0; i < expr->args.count; i++)
        args[i] = sql_short(binder, bind_operand(&binding->scope, expr, i));
    SqlValue absent = nothing_from(binder, args, expr->args.count);
    if (binder->job.awaited || node_is(absent.null, true))
        return sql_or_null(binder, absent, binder->yes);
    Recipe recipe = recipe_of(binder, expr->value, args);
    const Basis *basis = sole_basis(graph, recipe);
    for (i32 i = 0; !basis && i < expr->args.count; i++)
        args[i] = sql_short(binder,
                            bind_expr(&binding->scope, binder->query->program->lists[expr->args.first + i]));
    SqlValue sql = nothing_from(binder, args, expr->args.count);
    Node *text = basis ? build_on_basis(binding, recipe, basis) : build_on_operands(binding, expr, args);
    if (!text)
        return sql_or_null(binder, sql, binder->yes);
    sql.value = untagged_node(graph, text);
    sql.strings = NULL;
    sql.error = node_or(graph, sql.error, node_and_not(graph, tag_node(graph, text, 0, 1), sql.null));
    return sql;
}
