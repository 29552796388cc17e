/* Functions that only PostgreSQL can compute, asked of the backend once for each value of their domain. */
#include "engine/bind/expr.h"
#include "engine/ops/function/domain.h"
#include "engine/ops/function/function.h"
#include "engine/runtime/ask.h"

/* The backend may start workers for each batch, so it is as large as a small share of the budget allows. */
#define LEAST_BATCH_VALUES 32768
#define MOST_BATCH_VALUES (1 << 19)
#define BUDGET_PER_BATCH_VALUE 1024
#define BYTES_PER_BATCH (32 << 20)
#define MOST_KEPT_ANSWERS (1 << 17)

/* Of the answers for every code. None if they could never be asked for again. */
static Id128 answers_key(Query *query, const ProgramExpr *lookup, const SqlValue *operands, Coding coding)
{
    Id128 key = query->request->functions[lookup->value].id;
    if (id_is_none(key) || coding.size == 0 || coding.size > MOST_KEPT_ANSWERS)
        return (Id128){0};
    for (const SqlValue *sql = operands; sql < operands + lookup->args.count; sql++) {
        if (sql->strings && !sql->strings->entry.listed)
            return (Id128){0};
        i128 words[] = {key.low,         key.high,          sql->strings ? sql->strings->serial : 0,
                        sql->value->min, sql->value->max,   sql->null->min,
                        sql->null->max,  sql->display->min, sql->display->max,
                        sql->scale};
        key = cache_key_of_bytes(words, sizeof words);
    }
    return cache_key(CACHE_ANSWERS, key, lookup->type);
}

static void add_operand(RowsBuilder *builder, const HostRows *rows, u64 row, u32 column, const Text *texts)
{
    const SqlValue *form = &rows->stored->columns[column].form;
    i128 value = host_rows_read(rows, row, column, FIELD_VALUE);
    u8 shown = (u8)host_rows_read(rows, row, column, FIELD_DISPLAY);
    if (host_rows_read(rows, row, column, FIELD_NULL))
        rows_add(builder, (Value){.state = VALUE_NULL});
    else if (form->long_digits)
        rows_add_long(builder, text_bytes(texts[row]), text_size(texts[row]), form->scale, shown);
    else if (texts)
        rows_add_bytes(builder, text_bytes(texts[row]), text_size(texts[row]));
    else
        rows_add(builder, value_of_digits(form->type, value, form->scale, shown));
}

/* Adds the answers for the next few rows. */
static void ask_for_batch(const HostRows *rows, const ProgramExpr *lookup, RowsBuilder *answers)
{
    Query *query = rows->query;
    QueryMark mark = query_mark(query);
    u64 values = MIN(MAX(host_pool.budget / BUDGET_PER_BATCH_VALUE, LEAST_BATCH_VALUES), MOST_BATCH_VALUES);
    HostRows batch = {query, rows->stored, rows->memory + answers->count * rows->stored->stride,
                      MIN(rows->count - answers->count, values / lookup->args.count)};
    const Text **texts = NEW(query, const Text *, lookup->args.count);
    for (i32 i = 0; i < lookup->args.count; i++)
        if (sql_lies_as_bytes(&rows->stored->columns[i].form))
            texts[i] = host_rows_fetch_texts(&batch, i);
    RowsBuilder *builder = query_new_rows(query, lookup->args.count);
    for (u64 row = 0; row < batch.count && builder->bytes.size < BYTES_PER_BATCH;
         row++, rows_end_row(builder))
        for (i32 i = 0; i < lookup->args.count; i++)
            add_operand(builder, &batch, row, i, texts[i]);
    Rows operands = query_built_rows(query, builder);
    Rows got = ask_answers(query, lookup->value, EVALUATE_ROWS, &operands, lookup->type);
    for (const Value *value = got.values; value < got.values + got.count; value++, rows_end_row(answers))
        if (lookup->type == TYPE_BYTES && value->state == VALUE_PRESENT)
            rows_add_bytes(answers, got.bytes + value->offset, value->length);
        else if (value->is_long && value->state == VALUE_PRESENT)
            rows_add_long(answers, got.bytes + value->offset, value->length, value->scale + value->hidden,
                          value->scale);
        else
            rows_add(answers, *value);
    query_rewind(query, mark);
}

static Imported *evaluate(Binder *binder, const HostRows *rows, const ProgramExpr *lookup, Id128 key)
{
    Query *query = binder->query;
    RowsBuilder *builder = query_new_rows(query, 1);
    while (builder->count < rows->count) {
        ask_for_batch(rows, lookup, builder);
        if (rows_builder_failed(builder) || builder->values.size + builder->bytes.size > host_pool.budget / 4)
            query_out_of_memory(query, &host_pool);
    }
    Rows answers = query_built_rows(query, builder);
    query->statistics.lookups += answers.count;
    for (u64 i = 0; i < answers.count; i++)
        key = answers.values[i].state == VALUE_FAILED ? (Id128){0} : key;
    return rows_import(binder, key, &answers, &lookup->type, 1);
}

SqlValue bind_lookup(PipelineBinding *binding, const ProgramExpr *expr)
{
    Binder *binder = binding->binder;
    Query *query = binder->query;
    SqlValue *operands = NEW(query, SqlValue, expr->args.count), result = sql_null(binder, expr->type);
    for (i32 i = 0; i < expr->args.count; i++) {
        operands[i] = bind_expr(&binding->scope, query->program->lists[expr->args.first + i]);
        result.error = node_or(&binder->graph, result.error, operands[i].error);
    }
    Coding coding = domain_coding(binder, operands, expr->args.count);
    Id128 key = answers_key(query, expr, operands, coding);
    Imported *answers = id_is_none(key) ? NULL : query_find_entry(query, key);
    Node *number = coding.code;
    if (!answers) {
        Domain *domain = domain_reaching(binding, operands, expr->args.count, expr);
        const HostRows *rows = domain && domain->count ? domain_fetch(binder, domain) : NULL;
        if (!rows)
            return result;
        answers = evaluate(binder, rows, expr, domain->is_whole ? key : (Id128){0});
        number = domain->number;
    }
    SqlValue sql = sql_at_row(binder, relation_of_imported(binder, answers)->columns[0], number);
    sql.error = node_or(&binder->graph, result.error, sql.error);
    return sql;
}
