/* Operators that read the stored forms of numbers, documents, arrays and addresses. */
#include "engine/bind/operators.h"

/* A number that is read has no scale known in advance. Rows that need more places than this fail. */
#define READ_SCALE 10
#define READ_LIMIT (I128_MAX >> 9)

static SqlValue field(Binder *binder, const ProgramExpr *expr, const SqlValue *bytes, Node *offset)
{
    Graph *graph = &binder->graph;
    i128 most = low_bits(8 * expr->value - 1);
    offset = node_clamp(graph, offset, -1, 1LL << 40);
    Node *word =
        sql_is_constant_text(bytes) && node_is_constant(offset)
            ? node_constant(graph, text_integer(sql_constant_text(bytes), (i64)offset->min, expr->value))
            : node_ranged(graph, OP_TEXT_INTEGER, sql_operand_text(binder, bytes), offset,
                          node_literal(graph, expr->value), ~most, most);
    if (expr->type == TYPE_BOOL)
        word = node_not(graph, node_equal(graph, word, binder->no));
    if (expr->type == TYPE_FLOAT4)
        word = node_op(graph, OP_FLOAT4_FROM_BITS, word, NULL, NULL);
    return sql_plain(binder, expr->type, word);
}

static SqlValue number(Binder *binder, const ProgramExpr *expr, Node *text)
{
    Graph *graph = &binder->graph;
    Node *read =
        node_op(graph, expr->value & READ_STORED ? OP_STORED_NUMBER : OP_TEXT_NUMBER, text, NULL, NULL);
    Node *digits =
        node_ranged(graph, OP_WIDE_SHIFT_RIGHT, read, node_literal(graph, 8), NULL, -READ_LIMIT, READ_LIMIT);
    i64 scale = expr->value & READ_WHOLE ? 0 : expr->type == TYPE_EXACT ? READ_SCALE : MAX_SCALE - 1;
    Node *shown = node_ranged(graph, OP_AND, node_op(graph, OP_LOW_HALF, read, NULL, NULL),
                              node_literal(graph, 255), NULL, 0, 255);
    shown = binder_fit(binder, shown, 0, scale);
    if (expr->type != TYPE_EXACT)
        return sql_plain(binder, expr->type, node_op(graph, OP_DECIMAL_TO_FLOAT, digits, shown, binder->no));
    Node *padding = node_ranged(graph, OP_POWER_OF_TEN, node_sub(graph, node_literal(graph, scale), shown),
                                NULL, NULL, 1, power_of_ten(scale));
    SqlValue sql =
        sql_plain(binder, TYPE_EXACT, node_mul(graph, binder_fit(binder, digits, I64_MIN, I64_MAX), padding));
    sql.scale = (u8)scale;
    sql.display = scale ? shown : binder->no;
    return sql;
}

static Node *of_item(Binder *binder, const ProgramExpr *expr, const SqlValue *args)
{
    Graph *graph = &binder->graph;
    Node *item = args[0].value;
    switch (expr->kind) {
    case EXPR_JSON_STEP:
        return node_op(graph, OP_JSON_STEP, item, sql_operand_text(binder, &args[1]),
                       binder_fit(binder, args[2].value, -(1LL << 40), 1LL << 40));
    case EXPR_JSON_KIND:
        return tag_node(graph, item, JSON_STRING, JSON_MISSING);
    case EXPR_JSON_BYTES:
        return untagged_node(graph, item);
    default:
        return node_test(graph, OP_JSON_HAS, item, sql_operand_text(binder, &args[1]), NULL);
    }
}

static SqlValue of_array(Binder *binder, const ProgramExpr *expr, Node *array, const SqlValue *operand)
{
    Graph *graph = &binder->graph;
    Node *layout = node_literal(graph, expr->value);
    if (expr->kind == EXPR_ARRAY_SEARCH) {
        bool is_text = operand->type == TYPE_BYTES;
        return sql_plain(binder, TYPE_EXACT,
                         node_ranged(graph, is_text ? OP_ARRAY_FIND_TEXT : OP_ARRAY_FIND_INTEGER, array,
                                     is_text ? sql_operand_text(binder, operand) : operand->value, layout,
                                     ARRAY_LACKS, ARRAY_HAS_NULL));
    }
    Node *element =
        node_op(graph, OP_ARRAY_ELEMENT, array, node_clamp(graph, operand->value, -1, 1LL << 40), layout);
    return sql_or_null(binder, sql_plain(binder, TYPE_BYTES, untagged_node(graph, element)),
                       tag_node(graph, element, 0, ELEMENT_IS_NULL));
}

SqlValue bind_datum(Binder *binder, const ProgramExpr *expr, const SqlValue *args)
{
    Graph *graph = &binder->graph;
    if (expr->kind >= EXPR_JSON_STEP && expr->kind <= EXPR_JSON_HAS)
        return sql_plain(binder, expr->type, of_item(binder, expr, args));
    Node *text = sql_operand_text(binder, &args[0]);
    switch (expr->kind) {
    case EXPR_FIELD:
        return field(binder, expr, args, args[1].value);
    case EXPR_NUMBER:
        return number(binder, expr, text);
    case EXPR_JSON_ROOT:
        return sql_plain(binder, TYPE_EXACT, node_op(graph, OP_JSON_ROOT, text, NULL, NULL));
    case EXPR_ARRAY_COUNT:
        return sql_plain(binder, TYPE_EXACT,
                         node_ranged(graph, OP_ARRAY_COUNT, text, NULL, NULL, 0, 0xffffffff));
    case EXPR_NETWORK_DISTANCE:
        return sql_plain(binder, TYPE_EXACT,
                         node_ranged(graph, OP_NETWORK_DISTANCE, text, sql_operand_text(binder, &args[1]),
                                     NULL, -255, 255));
    default:
        return of_array(binder, expr, text, &args[1]);
    }
}
