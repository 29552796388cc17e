#include "engine/bind/field.h"

#include <stdlib.h>

#include "common/plane/plane.h"

static u32 bits_needed(const Field *field)
{
    if (field->min == field->max)
        return 0;
    return fits_64(field->min, field->max) ? bits_for((u64)(field->max - field->min)) : 8 * WIDE_BYTES;
}

/* Fields lie in one array, so their addresses break ties alike from query to query. */
static int widest_first(const void *left, const void *right)
{
    const Field *a = *(Field *const *)left, *b = *(Field *const *)right;
    int order = (int)bits_needed(b) - (int)bits_needed(a);
    return order ? order : (a > b) - (a < b);
}

static bool fits_as_it_is(const Field *field)
{
    if (field->width == 1)
        return field->min >= 0 && field->max <= 0xff;
    return field->width > 4 || (field->min >= -0x80000000LL && field->max <= 0x7fffffff);
}

/* Puts each field, widest first, in the first word with room. Returns the size of all words. */
static u32 fill_words(Field **fields, u32 count, u32 width, u8 *used)
{
    u32 words = 0;
    memset(used, 0, count);
    for (u32 i = 0, word = 0; i < count; i++) {
        u32 bits = bits_needed(fields[i]);
        /* Words that had no room for the last field have none for one as wide. */
        if (i > 0 && bits != bits_needed(fields[i - 1]))
            word = 0;
        while (used[word] + bits > 8 * width)
            word++;
        *fields[i] =
            (Field){fields[i]->min, fields[i]->max, word * width, width, bit_place(used[word], bits)};
        used[word] += bits;
        words = MAX(words, word + 1);
    }
    for (u32 i = 0; i < count; i++)
        if (used[fields[i]->offset / width] == bits_needed(fields[i]) && fits_as_it_is(fields[i]))
            fields[i]->place = 0;
    return words * width;
}

/* Tries words of each size. Larger ones win a tie, since they take fewer loads and stores. */
static u32 lay_out_narrow(Query *query, Field **fields, u32 count)
{
    static const u32 widths[] = {8, 4, 1};
    u8 *used = NEW(query, u8, count);
    u32 best = 0, least = ~0U;
    for (size_t i = 0; i < sizeof widths / sizeof *widths && bits_needed(fields[0]) <= 8 * widths[i]; i++) {
        u32 size = fill_words(fields, count, widths[i], used);
        best = size < least ? widths[i] : best;
        least = MIN(least, size);
    }
    return fill_words(fields, count, best, used);
}

u32 fields_lay_out(Query *query, Field **fields, u32 count)
{
    qsort((void *)fields, count, sizeof(Field *), widest_first);
    while (count && bits_needed(fields[count - 1]) == 0)
        count--;
    u32 wide = 0;
    while (wide < count && bits_needed(fields[wide]) > 64)
        wide++;
    u32 size = wide < count ? lay_out_narrow(query, fields + wide, count - wide) : 0;
    for (u32 i = 0; i < wide; i++) {
        *fields[i] = (Field){fields[i]->min, fields[i]->max, roundup(size, sizeof(i64)), WIDE_BYTES};
        size = fields[i]->offset + WIDE_BYTES;
    }
    return size;
}

static inline void read_words(const Field *field, u32 width, const char *words, u64 stride, u64 count,
                              i64 *out)
{
    u32 place = field->place;
    i64 min = (i64)field->min;
    for (u64 row = 0; row < count; row++)
        out[row] = width ? word_field(words + row * stride, width, place, min) : min;
}

/* Each width gets a loop of its own. */
void field_read_many(const Field *field, const char *rows, u64 stride, u64 count, i64 *out)
{
    if (field->width == 0)
        read_words(field, 0, NULL, stride, count, out);
    else if (field->width == 1)
        read_words(field, 1, rows + field->offset, stride, count, out);
    else if (field->width == 4)
        read_words(field, 4, rows + field->offset, stride, count, out);
    else
        read_words(field, 8, rows + field->offset, stride, count, out);
}

void field_write(const Field *field, char *row, i128 value)
{
    i128 word = 0;
    memcpy(&word, row + field->offset, field->width);
    word |= field->place ? op_PACK((i64)value, field->place, (i64)field->min) : value;
    memcpy(row + field->offset, &word, field->width);
}

/* A field's place and minimum are arguments of its own, so that neither changes a kernel's shape. */
static Node *packing(Graph *graph, Op op, const Field *field, Node *operand, i128 min, i128 max)
{
    Node *place = node_parameter(graph, field->place, ++graph->origins);
    return node_ranged(graph, op, operand, place, node_parameter(graph, field->min, ++graph->origins), min,
                       max);
}

static i128 least_word(const Field *field)
{
    return field->width == 1 ? 0 : field->width == 4 ? -0x80000000LL : I64_MIN;
}

static i128 greatest_word(const Field *field)
{
    return least_word(field) + low_bits(8 * field->width);
}

Node *field_load(Graph *graph, const Field *field, Node *address)
{
    if (!field->place)
        return node_load(graph, address, field->offset, field->width, field->min, field->max);
    Node *word =
        node_load(graph, address, field->offset, field->width, least_word(field), greatest_word(field));
    return packing(graph, OP_UNPACK, field, word, field->min, field->max);
}

Node *field_bits(Graph *graph, const Field *field, Node *value)
{
    return field->place ? packing(graph, OP_PACK, field, value, I64_MIN, I64_MAX) : value;
}
