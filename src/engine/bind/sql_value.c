#include "engine/bind/sql_value.h"
#include "engine/ir/long_nodes.h"

/* Integers of this many digits are within EXACT_LIMIT. */
#define SHORT_DIGITS 37

/* What a long keeps of a scale that would leave an integer no room. */
#define SHORTENED_SCALE 24

void binder_start(Binder *binder, Query *query)
{
    binder->query = binder->graph.query = binder->job.query = query;
    binder->raised = binder->no = node_literal(&binder->graph, false);
    binder->yes = node_literal(&binder->graph, true);
    binder->lengthens = query->request->is_careful;
    for (i32 i = 0; i < query->program->pipeline_count; i++)
        binder->lengthens &= !query->program->pipelines[i].approximate;
}

void binder_raise(Binder *binder, Node *error)
{
    binder->raised = node_or(&binder->graph, binder->raised, error);
}

Node *binder_take_raised(Binder *binder)
{
    Node *raised = binder->raised;
    binder->raised = binder->no;
    return raised;
}

Node *binder_fit(Binder *binder, Node *value, i128 min, i128 max)
{
    if (value->min >= min && value->max <= max)
        return value;
    binder_raise(binder, node_outside(&binder->graph, value, min, max));
    return node_clamp(&binder->graph, value, min, max);
}

SqlValue sql_plain(Binder *binder, ValueType type, Node *value)
{
    return (SqlValue){type, value, .null = binder->no, .display = binder->no, .error = binder->no};
}

SqlValue sql_null(Binder *binder, ValueType type)
{
    SqlValue sql = sql_plain(binder, type, binder->no);
    sql.null = binder->yes;
    if (type == TYPE_BYTES)
        sql.strings = strings_create(binder->query, 0);
    return sql;
}

Text sql_copy_text(Binder *binder, const Rows *rows, const Value *value)
{
    char *bytes = NEW(binder->query, char, value->length + TEXT_PADDING);
    return text_make(memcpy(bytes, rows->bytes + value->offset, value->length), value->length);
}

static SqlValue long_constant(Binder *binder, const Rows *rows, const Value *value)
{
    Long *number = NEW(binder->query, Long, 1);
    *number = long_from_value(value, rows->bytes);
    u32 digits = MIN(number->whole_digits + number->scale + 1, MAX_LONG_DIGITS);
    SqlValue sql = sql_plain(binder, TYPE_EXACT, long_node_constant(&binder->graph, number, digits));
    sql.long_digits = (u8)digits;
    sql.scale = (u8)number->scale;
    sql.display = node_literal(&binder->graph, value->scale);
    return sql;
}

SqlValue sql_constant(Binder *binder, ValueType type, const Rows *rows, const Value *value, u64 origin)
{
    Graph *graph = &binder->graph;
    if (value->state != VALUE_PRESENT) {
        SqlValue sql = sql_null(binder, type);
        sql.error = node_literal(graph, value->state != VALUE_NULL);
        return sql;
    }
    if (type == TYPE_EXACT && value_needs_long(value))
        return long_constant(binder, rows, value);
    if (type == TYPE_BYTES) {
        Strings *strings = strings_create(binder->query, 1);
        strings->texts[0] = sql_copy_text(binder, rows, value);
        strings->distinct = true;
        SqlValue sql = sql_plain(binder, type, binder->no);
        sql.strings = strings;
        return sql;
    }
    i128 digits = is_float(type) ? as_bits(value->real) : value_exact(value);
    SqlValue sql = sql_plain(binder, type, node_parameter(graph, digits, origin));
    u8 shown = type == TYPE_EXACT ? value->scale : 0;
    sql.scale = scale_is_special(shown) ? 0 : shown;
    sql.display = node_literal(graph, shown);
    return sql;
}

SqlValue sql_or_null(Binder *binder, SqlValue sql, Node *null)
{
    sql.null = node_or(&binder->graph, sql.null, null);
    if (sql.type == TYPE_BOOL)
        sql.value = node_and_not(&binder->graph, sql.value, null);
    return sql;
}

SqlValue sql_substituted(Binder *binder, SqlValue sql)
{
    Node **nodes[] = {&sql.value, &sql.null, &sql.display, &sql.error};
    for (size_t i = 0; i < sizeof nodes / sizeof *nodes; i++)
        *nodes[i] = node_substituted(&binder->graph, *nodes[i]);
    return sql;
}

SqlValue sql_at_row(Binder *binder, SqlValue sql, Node *row)
{
    Node *own = node_row(&binder->graph);
    if (own == row)
        return sql;
    graph_substitute(&binder->graph, &own, &row, 1);
    return sql_substituted(binder, sql);
}

Node *sql_text(Binder *binder, const SqlValue *sql)
{
    Graph *graph = &binder->graph;
    if (sql->symbols)
        return node_transient(
            graph, OP_DECODED, sql->value,
            node_placed(graph, BUFFER_BYTES, sql->symbols->table, sizeof sql->symbols->table), NULL,
            sql->symbols->longest);
    if (!sql->strings)
        return sql->value;
    if (node_is_constant(sql->value)) {
        Text text = sql->strings->texts[sql->value->min];
        Node *bytes = node_placed(graph, BUFFER_BYTES, text_bytes(text), text_size(text) + TEXT_PADDING);
        return node_op(graph, OP_JOIN_HALVES, bytes, node_constant(graph, text_size(text)), NULL);
    }
    Node *texts = node_placed(graph, BUFFER_STRINGS, sql->strings, 0);
    return node_load(graph, node_element_address(graph, texts, sql->value, sizeof(Text)), 0, sizeof(Text),
                     I128_MIN, I128_MAX);
}

static const Basis *basis_of(Binder *binder, const SqlValue *sql)
{
    Basis *basis = binder->bases;
    while (basis && (basis->id != sql->value || basis->null != sql->null))
        basis = basis->next;
    if (basis)
        return basis;
    basis = NEW(binder->query, Basis, 1);
    *basis = (Basis){sql->value, sql->null, .next = binder->bases};
    return binder->bases = basis;
}

Node *sql_operand_text(Binder *binder, const SqlValue *sql)
{
    Node *text = sql_text(binder, sql);
    if (!sql->strings || node_is_constant(sql->value))
        return text;
    text = node_select(&binder->graph, sql->null, empty_text_node(&binder->graph), text);
    if (text->is_mixed)
        node_set_basis(text, basis_of(binder, sql), false);
    return text;
}

Node *text_size_node(Graph *graph, Node *text)
{
    return node_ranged(graph, OP_HIGH_HALF, text, NULL, NULL, 0, 1 << 30);
}

Node *empty_text_node(Graph *graph)
{
    static const char nothing[TEXT_PADDING];
    return node_op(graph, OP_JOIN_HALVES, node_placed(graph, BUFFER_BYTES, nothing, sizeof nothing),
                   node_literal(graph, 0), NULL);
}

Node *untagged_node(Graph *graph, Node *tagged)
{
    return node_op(graph, OP_TAGGED, tagged, node_literal(graph, 0), NULL);
}

Node *tag_node(Graph *graph, Node *tagged, i32 min, i32 max)
{
    return node_ranged(graph, OP_TAG, tagged, NULL, NULL, min, max);
}

Node *sql_is_special(Binder *binder, const SqlValue *sql)
{
    return node_less(&binder->graph, node_literal(&binder->graph, MAX_LONG_DIGITS), sql->display);
}

SqlValue sql_finite(Binder *binder, SqlValue sql)
{
    Graph *graph = &binder->graph;
    if (!sql_may_be_special(&sql))
        return sql;
    sql.error = node_or(graph, sql.error, node_and_not(graph, sql_is_special(binder, &sql), sql.null));
    sql.display = node_least(graph, sql.display, node_literal(graph, sql.scale));
    return sql;
}

SqlValue sql_short(Binder *binder, SqlValue sql)
{
    Graph *graph = &binder->graph;
    sql = sql_finite(binder, sql);
    if (!sql.long_digits)
        return sql;
    Node *fails = binder->no;
    if (sql.scale > SHORT_DIGITS) {
        Node *kept = node_literal(graph, SHORTENED_SCALE);
        sql.value =
            long_node_div(graph, sql.value, long_node_power_of_ten(graph, sql.scale - SHORTENED_SCALE),
                          ROUND_TO_ZERO, sql.long_digits);
        sql.scale = SHORTENED_SCALE;
        fails = node_less(graph, kept, sql.display);
        sql.display = node_least(graph, sql.display, kept);
    }
    i128 limit = sql.long_digits > SHORT_DIGITS ? EXACT_LIMIT : power_of_ten(sql.long_digits);
    Node *whole = node_op(graph, OP_JOIN_HALVES, long_node_word(graph, sql.value, 0),
                          long_node_word(graph, sql.value, 1), NULL);
    whole = node_clamp(graph, whole, -limit, limit);
    if (sql.long_digits > SHORT_DIGITS)
        fails = node_or(
            graph, fails,
            node_outside(
                graph, long_node_order(graph, sql.value, long_node_of(graph, whole, 0, SHORT_DIGITS)), 0, 0));
    sql.error = node_or(graph, sql.error, node_and_not(graph, fails, sql.null));
    sql.value = whole;
    sql.long_digits = 0;
    return sql;
}

u32 sql_digits(const SqlValue *sql)
{
    if (sql->long_digits)
        return sql->long_digits;
    return digits_for_bits(wide_bits_for(MAX(magnitude(sql->value->min), magnitude(sql->value->max))));
}

bool binder_needs_long(Binder *binder, u32 digits)
{
    binder->query->has_slower_way |= digits > SHORT_DIGITS && !binder->query->request->is_careful;
    return digits > SHORT_DIGITS && digits <= MAX_LONG_DIGITS && binder->lengthens;
}

SqlValue sql_long(Binder *binder, SqlValue sql, u32 scale, u32 digits)
{
    Graph *graph = &binder->graph;
    if (digits > MAX_LONG_DIGITS) {
        sql.error = node_or(graph, sql.error, node_not(graph, sql.null));
        digits = MAX_LONG_DIGITS;
    }
    if (!sql.long_digits)
        sql.value = long_node_of(graph, sql.value, 0, digits);
    if (scale != sql.scale || (sql.long_digits && long_words_for(sql.long_digits) != long_words_for(digits)))
        sql.value = long_node_scaled(graph, sql.value, node_literal(graph, scale - sql.scale), digits);
    sql.scale = (u8)scale;
    sql.long_digits = (u8)digits;
    return sql;
}

static Node *place_of_special(Binder *binder, const SqlValue *sql, u32 scale)
{
    static const i128 places[] = {-(EXACT_LIMIT + 2), EXACT_LIMIT + 2, EXACT_LIMIT + 3};
    static const i64 top_words[] = {I64_MIN, I64_MAX - 1, I64_MAX};
    Graph *graph = &binder->graph;
    if (!sql->long_digits)
        return node_literal(graph, places[scale - SCALE_BELOW_ALL]);
    Long *place = NEW(binder->query, Long, 1);
    place->words[long_words_for(sql->long_digits) - 1] = (u64)top_words[scale - SCALE_BELOW_ALL];
    return long_node_constant(graph, place, sql->long_digits);
}

Node *sql_with_specials(Binder *binder, const SqlValue *sql, Node *digits)
{
    Graph *graph = &binder->graph;
    for (u32 scale = SCALE_BELOW_ALL; scale <= sql->display->max && scale <= SCALE_NAN; scale++)
        digits = node_select(graph, node_equal(graph, sql->display, node_literal(graph, scale)),
                             place_of_special(binder, sql, scale), digits);
    return digits;
}

Node *sql_key(Binder *binder, const SqlValue *sql)
{
    if (is_float(sql->type))
        return node_op(&binder->graph, OP_FLOAT_ORDER, sql->value, NULL, NULL);
    return sql_with_specials(binder, sql, sql->value);
}
