/* Operators that search strings: for characters to trim, for separators and for regular expressions. */
#include "engine/bind/coded_search.h"
#include "engine/bind/operators.h"
#include "engine/bind/tables.h"

static SqlValue match(Binder *binder, const ProgramExpr *expr, const SqlValue *subject,
                      const SqlValue *pattern)
{
    Graph *graph = &binder->graph;
    require_regex(binder->query, pattern, expr->kind != EXPR_MATCHES);
    Node *verdict =
        expr->kind == EXPR_MATCHES && subject->symbols
            ? coded_regex_test(binder, subject, (const Regex *)text_bytes(sql_constant_text(pattern)))
            : NULL;
    if (verdict) {
        binder_raise(binder, node_equal(graph, verdict, node_literal(graph, STATE_GAVE_UP)));
        return sql_plain(binder, TYPE_BOOL, node_equal(graph, verdict, node_literal(graph, STATE_ACCEPTED)));
    }
    Node *text = sql_operand_text(binder, subject), *regex = sql_text(binder, pattern),
         *gave_up = node_literal(graph, REGEX_GAVE_UP);
    if (expr->kind == EXPR_MATCH) {
        Node *found = node_op(graph, OP_REGEX_GROUP, text, regex, node_literal(graph, expr->value));
        Node *status = tag_node(graph, found, REGEX_GAVE_UP, 0);
        binder_raise(binder, node_equal(graph, status, gave_up));
        return sql_or_null(binder, sql_plain(binder, TYPE_BYTES, untagged_node(graph, found)),
                           node_less(graph, status, binder->no));
    }
    bool counts = expr->kind == EXPR_MATCH_COUNT;
    Node *count = node_ranged(graph, counts ? OP_REGEX_COUNT : OP_REGEX_TEST, text, regex, NULL,
                              REGEX_GAVE_UP, counts ? 1 << 30 : 1);
    binder_raise(binder, node_equal(graph, count, gave_up));
    return sql_plain(binder, expr->type, node_greatest(graph, count, binder->no));
}

SqlValue bind_search(Binder *binder, const ProgramExpr *expr, const SqlValue *args)
{
    Graph *graph = &binder->graph;
    if (expr->kind >= EXPR_MATCHES)
        return match(binder, expr, args, &args[1]);
    Node *text = sql_operand_text(binder, &args[0]);
    bool trims = expr->kind == EXPR_TRIM;
    Node *number =
        trims ? node_literal(graph, expr->value) : binder_fit(binder, args[2].value, -(1LL << 31), 1LL << 31);
    binder_raise(binder, node_equal(graph, number, binder->no));
    return sql_plain(binder, TYPE_BYTES,
                     node_op(graph, trims ? OP_TEXT_TRIM : OP_TEXT_SPLIT, text,
                             sql_operand_text(binder, &args[1]), number));
}
