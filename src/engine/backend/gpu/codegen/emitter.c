#include "engine/backend/gpu/codegen/emitter.h"

#include <stdarg.h>
#include <stdio.h>

static void note_in_shape(Emitter *emitter, u64 word)
{
    Id128 *shape = &emitter->source.shape;
    *shape = (Id128){hash_mix(shape->low + 1, word), hash_mix(shape->high + shape->low, ~word)};
}

static void put_part(Emitter *emitter, const char *text, size_t length)
{
    if (emitter->text)
        writer_append(emitter->text, text, length);
    else
        note_in_shape(emitter, (u64)text);
}

static void put(Emitter *emitter, const char *text)
{
    put_part(emitter, text, emitter->text ? strlen(text) : 0);
}

static void put_number(Emitter *emitter, u64 number)
{
    char digits[24];
    if (!emitter->text) {
        note_in_shape(emitter, number);
        return;
    }
    snprintf(digits, sizeof digits, "%llu", number);
    put(emitter, digits);
}

bool emit_reads_steadily(const Emitter *emitter, const ColumnView *view)
{
    return view->steady && !(view->odd_count && emitter->source.is_for_odd_tiles);
}

const char *emit_type_of(const Node *node)
{
    if (node->wide)
        return "i128";
    return node->min >= 0 && node->max <= 0xffffffff ? "u32" : node_fits_32(node) ? "i32" : "i64";
}

static void put_literal(Emitter *emitter, const Node *node)
{
    put(emitter, node->wide ? "op_JOIN_HALVES((i64)" : "(i64)");
    put_number(emitter, (u64)node->min);
    put(emitter, node->wide ? "ULL, (i64)" : "ULL");
    if (node->wide) {
        put_number(emitter, (u64)(node->min >> 64));
        put(emitter, "ULL, 0)");
    }
}

static void put_node(Emitter *emitter, const Node *node)
{
    if (!node) {
        put(emitter, "0");
    } else if (node->op == OP_LITERAL) {
        put_literal(emitter, node);
    } else {
        put(emitter, "v");
        put_number(emitter, node->number);
    }
}

static void put_word(Emitter *emitter, i64 word)
{
    put(emitter, "words[");
    put_number(emitter, PUSH(emitter->query, emitter->source.words, emitter->source.word_count, word));
    put(emitter, "]");
}

void emit(Emitter *emitter, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    for (const char *mark; (mark = strchr(format, '%')) != NULL; format = mark + 2) {
        put_part(emitter, format, mark - format);
        if (mark[1] == 'u')
            put_number(emitter, va_arg(arguments, u32));
        else if (mark[1] == 's')
            put(emitter, va_arg(arguments, const char *));
        else if (mark[1] == 'n')
            put_node(emitter, va_arg(arguments, const Node *));
        else
            put_word(emitter, va_arg(arguments, i64));
    }
    put(emitter, format);
    va_end(arguments);
}

void emit_constants(Emitter *emitter)
{
    for (u32 i = 0; i < emitter->pass->node_count; i++) {
        const Node *node = emitter->pass->nodes[i];
        if (!node->uniform || node->op == OP_LITERAL)
            continue;
        if (node->wide)
            emit(emitter, "const i128 %n = op_JOIN_HALVES(%w, %w, 0);\n", node, (i64)node->value,
                 (i64)(node->value >> 64));
        else
            emit(emitter, "const %s %n = %w;\n", emit_type_of(node), node, (i64)node->value);
    }
}

void emit_variables(Emitter *emitter)
{
    for (u32 i = 0; i < emitter->pass->node_count; i++) {
        const Node *node = emitter->pass->nodes[i];
        if (!node->uniform)
            emit(emitter, "%s %n = 0;\n", emit_type_of(node), node);
        if (node->room_words)
            emit(emitter, "u64 %n_room[%u];\n", node, node->room_words);
    }
}

static void emit_column_read(Emitter *emitter, const Node *node)
{
    static const char *const methods[] = {[OP_CODE] = "code",
                                          [OP_IS_NULL] = "is_null",
                                          [OP_DISPLAY_SCALE] = "display_scale",
                                          [OP_TEXT] = "text",
                                          [OP_CELL_SPAN] = "cell_span"};
    u32 column = node->column->number;
    if (node->op == OP_CODE && emitter->preloaded[column])
        emit(emitter, "%n = lane%u[slot];\n", node, column);
    else
        emit(emitter, "%n = column%u.%s(row);\n", node, column, methods[node->op]);
}

void emit_value(Emitter *emitter, const Node *node)
{
    if (!node || node->uniform || node->op == OP_DEFINED || emitter->is_computed[node->number])
        return;
    for (int i = 0; i < 3; i++)
        emit_value(emitter, node->args[i]);
    if (node->column)
        emit_column_read(emitter, node);
    else if (node->op == OP_ROW)
        emit(emitter, "%n = row;\n", node);
    else if (node->room_words)
        emit(emitter, "%n = op_%s(%n, %n, %n, %n_room);\n", node, op_name(node->op), node->args[0],
             node->args[1], node->args[2], node);
    else
        emit(emitter, "%n = op_%s(%n, %n, %n);\n", node, op_name(node->op), node->args[0], node->args[1],
             node->args[2]);
    emitter->computed[emitter->computed_count++] = node;
    emitter->is_computed[node->number] = true;
}

void emit_forget(Emitter *emitter, u32 mark)
{
    while (emitter->computed_count > mark)
        emitter->is_computed[emitter->computed[--emitter->computed_count]->number] = false;
}
