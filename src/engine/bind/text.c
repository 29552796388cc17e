/* String operators. Over a small dictionary they run here, once for each string; otherwise for each row. */
#include "engine/bind/coded_search.h"
#include "engine/bind/operators.h"
#include "engine/bind/unify.h"

#define TO_THE_END (1LL << 40)
#define MAX_UNSEEN_SEARCH_STEPS 4096

static bool has_small_dictionary(const SqlValue *sql)
{
    return sql->strings && sql->strings->count <= SMALL_DICTIONARY;
}

/*
 * A dictionary also holds the strings of deleted and hidden rows, and a search can take the product of its
 * operands' sizes. So a whole dictionary is searched only where that time cannot tell anything about one
 * string.
 */
static bool may_search_dictionary(const SqlValue *text, const SqlValue *sought)
{
    if (!has_small_dictionary(text) || !sql_is_constant_text(sought))
        return false;
    u64 longest = 0;
    for (u64 i = 0; i < text->strings->count; i++)
        longest = MAX(longest, text_size(text->strings->texts[i]));
    return (longest + 1) * text_size(sql_constant_text(sought)) <= MAX_UNSEEN_SEARCH_STEPS;
}

/* `operands[position]` stands for each string in turn. */
static Node *tabulate(Binder *binder, Op op, const SqlValue *varying, int position, i128 *operands)
{
    const Strings *strings = varying->strings;
    i64 *results = NEW(binder->query, i64, strings->count);
    for (u64 i = 0; i < strings->count; i++) {
        operands[position] = strings->texts[i];
        results[i] = (i64)op_apply(op, operands[0], operands[1], operands[2]);
    }
    return node_table(&binder->graph, results, strings->count, varying->value);
}

Node *bind_string_test(Binder *binder, Op op, const SqlValue *a, const SqlValue *b)
{
    Graph *graph = &binder->graph;
    if (has_small_dictionary(a) && sql_is_constant_text(b))
        return tabulate(binder, op, a, 0, (i128[]){0, sql_constant_text(b), 0});
    if (has_small_dictionary(b) && sql_is_constant_text(a))
        return tabulate(binder, op, b, 1, (i128[]){sql_constant_text(a), 0, 0});
    if (op == OP_TEXT_EQUAL && sql_is_constant_text(a) != sql_is_constant_text(b)) {
        const SqlValue *varying = sql_is_constant_text(a) ? b : a, *constant = varying == a ? b : a;
        if (varying->symbols)
            return coded_equal(binder, varying, sql_constant_text(constant));
        if (varying->strings && strings_dictionary(varying->strings))
            return node_equal(
                graph, varying->value,
                node_constant(graph, strings_find(varying->strings, sql_constant_text(constant))));
    }
    if (op == OP_TEXT_EQUAL) {
        SqlValue pair[] = {*a, *b};
        sql_unify_as_keys(binder, pair, 2);
        return pair->strings ? node_equal(graph, pair[0].value, pair[1].value)
                             : node_test(graph, op, pair[0].value, pair[1].value, NULL);
    }
    return node_test(graph, op, sql_operand_text(binder, a), sql_operand_text(binder, b), NULL);
}

/* PostgreSQL raises on such a pattern, but only for rows whose match gets that far. */
static bool ends_in_escape(Text pattern)
{
    u32 at = 0;
    while (at < text_size(pattern))
        at += text_bytes(pattern)[at] == '\\' ? 2 : 1;
    return at > text_size(pattern);
}

static Node *like(Binder *binder, Op op, const SqlValue *text, const SqlValue *pattern, bool utf8)
{
    if (!sql_is_constant_text(pattern) || ends_in_escape(sql_constant_text(pattern))) {
        binder_raise(binder, binder->yes);
        return binder->no;
    }
    if (may_search_dictionary(text, pattern))
        return tabulate(binder, op, text, 0, (i128[]){0, sql_constant_text(pattern), utf8});
    Node *verdict =
        text->symbols ? coded_like(binder, text, sql_constant_text(pattern), utf8, op == OP_TEXT_FOLDED_LIKE)
                      : NULL;
    if (verdict)
        return node_equal(&binder->graph, verdict, node_literal(&binder->graph, STATE_ACCEPTED));
    return node_test(&binder->graph, op, sql_operand_text(binder, text), sql_operand_text(binder, pattern),
                     node_literal(&binder->graph, utf8));
}

static Node *length(Binder *binder, const SqlValue *text, bool utf8)
{
    if (has_small_dictionary(text))
        return tabulate(binder, OP_TEXT_LENGTH, text, 0, (i128[]){0, utf8, 0});
    return node_ranged(&binder->graph, OP_TEXT_LENGTH, sql_operand_text(binder, text),
                       node_literal(&binder->graph, utf8), NULL, 0, 1 << 30);
}

static Node *position(Binder *binder, const SqlValue *text, const SqlValue *part, bool utf8)
{
    if (may_search_dictionary(text, part))
        return tabulate(binder, OP_TEXT_POSITION, text, 0, (i128[]){0, sql_constant_text(part), utf8});
    return node_ranged(&binder->graph, OP_TEXT_POSITION, sql_operand_text(binder, text),
                       sql_operand_text(binder, part), node_literal(&binder->graph, utf8), 0, 1 << 30);
}

/* An operator whose result is a part of its first operand. */
static SqlValue part_of(Binder *binder, Op op, const SqlValue *text, Node *b, Node *c)
{
    if (!has_small_dictionary(text) || !node_is_constant(b) || !node_is_constant(c))
        return sql_plain(binder, TYPE_BYTES,
                         node_op(&binder->graph, op, sql_operand_text(binder, text), b, c));
    Strings *parts = strings_create(binder->query, text->strings->count);
    for (u64 i = 0; i < parts->count; i++)
        parts->texts[i] = op_apply(op, text->strings->texts[i], b->min, c->min);
    SqlValue sql = sql_plain(binder, TYPE_BYTES, text->value);
    sql.strings = parts;
    return sql;
}

SqlValue bind_string(Binder *binder, const ProgramExpr *expr, const SqlValue *args)
{
    bool utf8 = expr->value;
    switch (expr->kind) {
    case EXPR_LIKE:
    case EXPR_FOLDED_LIKE:
        return sql_plain(binder, TYPE_BOOL,
                         like(binder, expr->kind == EXPR_LIKE ? OP_TEXT_LIKE : OP_TEXT_FOLDED_LIKE, &args[0],
                              &args[1], utf8));
    case EXPR_POSITION:
        return sql_plain(binder, TYPE_EXACT, position(binder, &args[0], &args[1], utf8));
    case EXPR_LENGTH:
        return sql_plain(binder, TYPE_EXACT, length(binder, args, utf8));
    case EXPR_SUBSTRING:
        return part_of(binder, utf8 ? OP_TEXT_UTF8_SUBSTRING : OP_TEXT_BYTE_SUBSTRING, args,
                       binder_fit(binder, args[1].value, -TO_THE_END / 2, TO_THE_END),
                       expr->args.count > 2 ? binder_fit(binder, args[2].value, 0, TO_THE_END)
                                            : node_literal(&binder->graph, TO_THE_END));
    default:
        return part_of(binder, expr->kind == EXPR_LTRIM ? OP_TEXT_LTRIM : OP_TEXT_RTRIM, args, binder->no,
                       binder->no);
    }
}
