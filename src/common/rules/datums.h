/*
 * Reads PostgreSQL's stored forms of numeric, jsonb, arrays and inet, for the host and the device. They come
 * without their varlena header, at any alignment. No read leaves the Text, whatever it holds.
 */
#ifndef STRATA_COMMON_RULES_DATUMS_H
#define STRATA_COMMON_RULES_DATUMS_H

#include "common/rules/text_builders.h"

/* A number that was read: its digits times 256, plus the places that it shows. Or else this. */
#define NUMBER_UNREAD 255
#define MAX_READ_DIGITS 35

/* Plain decimal notation only: PostgreSQL's other forms differ between types and versions. */
PORTABLE_LARGE i128 read_number_text(Text text)
{
    const u8 *bytes = text_bytes(text);
    u32 size = text_size(text), count = 0, point = 0;
    bool negative = size > 0 && bytes[0] == '-';
    i128 digits = 0;
    for (u32 at = negative; at < size; at++) {
        if (bytes[at] == '.' && count && !point && at + 1 < size)
            point = at;
        else if (bytes[at] >= '0' && bytes[at] <= '9' && ++count <= MAX_READ_DIGITS)
            digits = digits * 10 + (bytes[at] - '0');
        else
            return NUMBER_UNREAD;
    }
    if (count == 0 || (negative && digits == 0))
        return NUMBER_UNREAD;
    return (negative ? -digits : digits) * 256 + (point ? size - point - 1 : 0);
}

typedef enum NumericClass {
    NUMERIC_FINITE,
    NUMERIC_BELOW_ALL,
    NUMERIC_ABOVE_ALL,
    NUMERIC_NOT_A_NUMBER,
    NUMERIC_TOO_LONG,
} NumericClass;

typedef struct NumericHeader {
    i64 size;
    i64 weight; /* of the first group of four digits */
    u32 shown;
    bool is_negative;
} NumericHeader;

/* Of a finite one. */
PORTABLE NumericHeader numeric_header(Text stored)
{
    u32 bits = (u16)text_integer(stored, 0, 2);
    NumericHeader brief = {2, (i64)(bits & 0x3f) - (bits & 0x40), bits >> 7 & 0x3f, (bits & 0x2000) != 0};
    NumericHeader full = {4, text_integer(stored, 2, 2), bits & 0x3fff, (bits & 0x4000) != 0};
    return bits >= 0x8000 ? brief : full;
}

/* A finite one gives its digits, which are at most `limit`, at the scale that it shows. */
PORTABLE NumericClass read_numeric(Text stored, i128 limit, i128 *digits, u32 *shown)
{
    u32 header = (u16)text_integer(stored, 0, 2);
    if (header >= 0xc000)
        return header == 0xd000   ? NUMERIC_ABOVE_ALL
               : header == 0xf000 ? NUMERIC_BELOW_ALL
                                  : NUMERIC_NOT_A_NUMBER;
    NumericHeader form = numeric_header(stored);
    *shown = form.shown;
    if (*shown > 38 || form.weight > 9)
        return NUMERIC_TOO_LONG;
    i128 value = 0;
    for (i64 at = form.size, left = 4 * (form.weight + 1) + *shown; left > 0; at += 2, left -= 4) {
        i64 group = (u16)text_integer(stored, at, 2);
        i64 unit = left >= 4 ? 10000 : left == 3 ? 1000 : left == 2 ? 100 : 10;
        value = saturating_multiply(value, unit);
        if (value > limit)
            return NUMERIC_TOO_LONG;
        value += left >= 4 ? group : group / (10000 / unit);
    }
    *digits = form.is_negative ? -value : value;
    return value > limit ? NUMERIC_TOO_LONG : NUMERIC_FINITE;
}

PORTABLE_LARGE i128 read_stored_number(Text stored)
{
    i128 digits = 0;
    u32 shown = 0;
    return read_numeric(stored, I128_MAX >> 10, &digits, &shown) == NUMERIC_FINITE ? digits * 256 + shown
                                                                                   : NUMBER_UNREAD;
}

/* The bytes from `first` to `end`, as far as they lie within the text. */
PORTABLE Text text_within(Text text, u64 first, u64 end)
{
    end = end < text_size(text) ? end : text_size(text);
    return text_slice(text, (u32)(first < end ? first : end), (u32)end);
}

/* The payload of the varlena at `at`. */
PORTABLE Text varlena_payload(Text text, u64 at)
{
    u32 first = (u8)text_integer(text, (i64)at, 1);
    return first & 1 ? text_within(text, at + 1, at + (first >> 1))
                     : text_within(text, at + 4, at + ((u32)text_integer(text, (i64)at, 4) >> 2));
}

/* An item of a document is its bytes, tagged with one of these. The first six are jsonb's own numbers. */
typedef enum JsonKind {
    JSON_STRING,
    JSON_NUMBER,
    JSON_FALSE,
    JSON_TRUE,
    JSON_NULL,
    JSON_ARRAY,
    JSON_OBJECT,
    JSON_MISSING,
} JsonKind;

#define JSON_SIZE_MASK 0x0fffffffU
#define JSON_IS_SCALAR 0x10000000U
#define JSON_IS_OBJECT 0x20000000U
#define JSON_IS_ARRAY 0x40000000U
#define JSON_HAS_END 0x80000000U /* an entry holds where its child ends, instead of its size */

PORTABLE u32 json_word(Text container, u64 number)
{
    return (u32)text_integer(container, (i64)(4 * number), 4);
}

PORTABLE u32 json_count(Text container)
{
    u32 count = json_word(container, 0) & JSON_SIZE_MASK;
    return count < text_size(container) ? count : 0;
}

PORTABLE u32 json_start(Text container, u32 child)
{
    u32 start = 0;
    for (u32 entry = 0; child > 0 && !(entry & JSON_HAS_END); child--) {
        entry = json_word(container, child);
        start += entry & JSON_SIZE_MASK;
    }
    return start;
}

/* One of `children`. An object's keys come first, and then its values. */
PORTABLE Text json_child(Text container, u32 children, u32 child)
{
    u32 entry = json_word(container, 1 + child), start = json_start(container, child), kind = entry >> 28 & 7;
    u64 data = 4 + 4 * (u64)children,
        end = data + (entry & JSON_SIZE_MASK) + (entry & JSON_HAS_END ? 0 : start);
    if (kind != JSON_NUMBER && kind != JSON_ARRAY)
        return text_tagged(text_within(container, data + start, end), kind);
    Text aligned = text_within(container, data + ((start + 3) & ~3U), end);
    if (kind == JSON_NUMBER)
        return text_tagged(varlena_payload(aligned, 0), kind);
    return text_tagged(aligned, json_word(aligned, 0) & JSON_IS_OBJECT ? JSON_OBJECT : JSON_ARRAY);
}

PORTABLE_LARGE Text json_root(Text document)
{
    u32 header = json_word(document, 0);
    return header & JSON_IS_SCALAR
               ? json_child(document, 1, 0)
               : text_tagged(document, header & JSON_IS_OBJECT ? JSON_OBJECT : JSON_ARRAY);
}

/* The key's number, or -1. Keys are in order of their sizes, and then of their bytes. */
PORTABLE i64 json_find_key(Text object, Text key)
{
    u32 count = json_count(object);
    for (u32 low = 0, high = count; low < high;) {
        u32 middle = low + (high - low) / 2;
        Text own = json_child(object, 2 * count, middle);
        if (text_equal(own, key))
            return middle;
        if (text_size(own) == text_size(key) ? text_less(own, key) : text_size(own) < text_size(key))
            low = middle + 1;
        else
            high = middle;
    }
    return -1;
}

/* A step is an index times JSON_STEP_UNIT, plus these for what it may enter. */
#define JSON_BY_KEY 1
#define JSON_BY_INDEX 2
#define JSON_INTO_SCALAR 4 /* which counts as an array of itself */
#define JSON_STEP_UNIT 8

PORTABLE_LARGE Text json_step(Text item, Text key, i64 step)
{
    i64 index = step >> 3, count = json_count(item);
    if (text_tag(item) == JSON_OBJECT && step & JSON_BY_KEY && (index = json_find_key(item, key)) >= 0)
        return json_child(item, 2 * (u32)count, (u32)(count + index));
    if (text_tag(item) == JSON_ARRAY && step & JSON_BY_INDEX && index >= -count && index < count)
        return json_child(item, (u32)count, (u32)(index < 0 ? index + count : index));
    if (text_tag(item) < JSON_ARRAY && step & JSON_INTO_SCALAR && (index == 0 || index == -1))
        return item;
    return text_tagged(text_slice(item, 0, 0), JSON_MISSING);
}

/* Is the string a key of the item, one of its elements, or the item itself? */
PORTABLE_LARGE bool json_has(Text item, Text string)
{
    for (u32 i = 0, count = text_tag(item) == JSON_ARRAY ? json_count(item) : 0; i < count; i++) {
        Text element = json_child(item, count, i);
        if (text_tag(element) == JSON_STRING && text_equal(element, string))
            return true;
    }
    return text_tag(item) == JSON_OBJECT ? json_find_key(item, string) >= 0
                                         : text_tag(item) == JSON_STRING && text_equal(item, string);
}

/* An item as a document of its own. */
PORTABLE_LARGE i64 build_document(Text item, u32 kind, Text room)
{
    TextWriter writer = text_writer(room);
    u32 size = text_size(item) + (kind == JSON_NUMBER ? 4 : 0);
    if (kind < JSON_ARRAY) {
        put_integer(&writer, JSON_IS_SCALAR | JSON_IS_ARRAY | 1, 4);
        put_integer(&writer, JSON_HAS_END | kind << 28 | size, 4);
    }
    if (kind == JSON_NUMBER)
        put_integer(&writer, size << 2, 4);
    put_text(&writer, item);
    return built_size(&writer);
}

/* An array starts with its number of dimensions and where its data is; each dimension's length follows. */
#define ARRAY_LENGTHS_AT 12
#define ARRAY_MAX_DIMENSIONS 6

PORTABLE u32 array_dimensions(Text array)
{
    u32 dimensions = (u32)text_integer(array, 0, 4);
    return dimensions <= ARRAY_MAX_DIMENSIONS ? dimensions : 0;
}

PORTABLE i64 array_count(Text array)
{
    u32 count = array_dimensions(array) > 0;
    for (u32 i = 0; i < array_dimensions(array); i++)
        count *= (u32)text_integer(array, ARRAY_LENGTHS_AT + 4 * i, 4);
    return count / 8 < text_size(array) ? count : 0;
}

/* A layout is the size of an element, or 0 for a varlena, times 16, plus its alignment. */
typedef struct ArrayCursor {
    Text data;
    Text present; /* a bit for each element; empty if none is NULL */
    u32 size;
    u32 alignment;
    u32 index;
    u64 at;
} ArrayCursor;

PORTABLE ArrayCursor array_cursor(Text array, u32 layout)
{
    u64 header = ARRAY_LENGTHS_AT + 8 * array_dimensions(array), start = (u32)text_integer(array, 4, 4);
    ArrayCursor cursor = {text_within(array, start ? start - 4 : header, text_size(array)),
                          text_within(array, header, start ? start - 4 : 0),
                          layout / 16,
                          layout % 16,
                          0,
                          0};
    return cursor;
}

#define ELEMENT_IS_NULL 1

PORTABLE Text array_next(ArrayCursor *cursor)
{
    u32 index = cursor->index++;
    if (text_size(cursor->present) && !(text_integer(cursor->present, index / 8, 1) >> index % 8 & 1))
        return text_tagged(text_slice(cursor->data, 0, 0), ELEMENT_IS_NULL);
    Text element = cursor->size ? text_within(cursor->data, cursor->at, cursor->at + cursor->size)
                                : varlena_payload(cursor->data, cursor->at);
    u64 end = (u64)(text_bytes(element) - text_bytes(cursor->data)) + text_size(element);
    cursor->at = (end + cursor->alignment - 1) & -(u64)cursor->alignment;
    return element;
}

/* Element `index` in stored order, from 0; tagged ELEMENT_IS_NULL if it is, or there is none. */
PORTABLE_LARGE Text array_element(Text array, i64 index, u32 layout)
{
    ArrayCursor cursor = array_cursor(array, layout);
    if (index < 0 || index >= array_count(array))
        return text_tagged(text_slice(array, 0, 0), ELEMENT_IS_NULL);
    if (cursor.size && !text_size(cursor.present))
        cursor.at = index * ((cursor.size + cursor.alignment - 1) & -cursor.alignment);
    else
        for (; index > 0; index--)
            array_next(&cursor);
    return array_next(&cursor);
}

typedef enum ArraySearch {
    ARRAY_LACKS,
    ARRAY_HAS,
    ARRAY_HAS_NULL, /* and lacks the value */
} ArraySearch;

/* `sought` is the element's bytes, or an integer if `by_value`. */
PORTABLE_LARGE i64 array_search(Text array, i128 sought, u32 layout, bool by_value)
{
    ArrayCursor cursor = array_cursor(array, layout);
    ArraySearch result = ARRAY_LACKS;
    for (i64 left = array_count(array); left > 0; left--) {
        Text element = array_next(&cursor);
        if (text_tag(element) == ELEMENT_IS_NULL)
            result = ARRAY_HAS_NULL;
        else if (by_value ? text_integer(element, 0, cursor.size) == sought : text_equal(element, sought))
            return ARRAY_HAS;
    }
    return result;
}

/* An inet is its family, the length of its network's prefix, and its address. */
#define NETWORK_PREFIX_AT 1

PORTABLE i64 compare_leading_bits(Text a, Text b, i64 bits)
{
    for (i64 at = 2; bits > 0; at++, bits -= 8) {
        u32 mask = bits < 8 ? 0xff00 >> bits & 0xff : 0xff;
        i64 order = (text_integer(a, at, 1) & mask) - (text_integer(b, at, 1) & mask);
        if (order)
            return order;
    }
    return 0;
}

/* 0 if one network holds the other, and otherwise of the sign of their order. */
PORTABLE_LARGE i64 network_distance(Text a, Text b)
{
    i64 families = text_integer(a, 0, 1) - text_integer(b, 0, 1);
    u8 own = (u8)text_integer(a, NETWORK_PREFIX_AT, 1), other = (u8)text_integer(b, NETWORK_PREFIX_AT, 1);
    return families ? families : compare_leading_bits(a, b, own < other ? own : other);
}

#endif
