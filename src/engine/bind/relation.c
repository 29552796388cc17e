#include "engine/bind/relation.h"
#include "common/program/long_value.h"

struct Imported {
    CacheEntry entry; /* its parts are the columns' strings */
    StoredRows rows;
    StoredColumn columns[];
};

void stored_rows_lay_out(Query *query, StoredRows *rows)
{
    u32 count = rows->width * FIELDS_PER_COLUMN;
    Field **fields = NEW(query, Field *, count);
    for (u32 i = 0; i < count; i++)
        fields[i] = &rows->columns[i / FIELDS_PER_COLUMN].fields[i % FIELDS_PER_COLUMN];
    rows->stride = fields_lay_out(query, fields, count);
}

Relation *relation_of_stored(Binder *binder, const StoredRows *rows)
{
    Graph *graph = &binder->graph;
    Relation *relation = NEW(binder->query, Relation, 1);
    *relation = (Relation){rows->count, rows->count, binder->yes, NEW(binder->query, SqlValue, rows->width),
                           rows->width, rows};
    Node *address =
        node_element_address(graph, node_address(graph, rows->buffer), node_row(graph), rows->stride);
    for (u32 i = 0; i < rows->width; i++) {
        SqlValue *column = &relation->columns[i];
        *column = rows->columns[i].form;
        Node **nodes[] = {&column->value, &column->null, &column->display, &column->error};
        for (int k = 0; k < FIELDS_PER_COLUMN; k++) {
            const Field *field = &rows->columns[i].fields[k];
            *nodes[k] = field->width       ? field_load(graph, field, address)
                        : k == FIELD_VALUE ? node_constant(graph, field->min)
                                           : node_literal(graph, field->min);
        }
    }
    return relation;
}

bool relation_is_stored(const Relation *relation)
{
    for (u32 i = 0; relation->stored && i < relation->width; i++)
        if (!node_is(relation->columns[i].error, false))
            return false;
    return relation->stored;
}

/* One column on its way in. */
typedef struct Incoming {
    const Rows *rows;
    u32 index;
    StoredColumn *column;
    u32 *ids;
    bool *too_long;
} Incoming;

static i128 digits_at_scale(const Value *value, u8 scale)
{
    return saturating_multiply(value_exact(value), power_of_ten(MAX(scale - value->scale, 0)));
}

static bool is_finite(const Value *value)
{
    return value->state == VALUE_PRESENT && !scale_is_special(value->scale);
}

/* Sets the scale. Returns false if some value then needs a long. */
static bool choose_short_scale(const Incoming *incoming)
{
    const Rows *rows = incoming->rows;
    SqlValue *form = &incoming->column->form;
    for (u64 row = 0; row < rows->count; row++) {
        const Value *value = rows_value(rows, row, incoming->index);
        if (is_finite(value) && value->is_long)
            return false;
        form->scale = is_finite(value) ? MAX(form->scale, value->scale) : form->scale;
    }
    for (u64 row = 0; row < rows->count; row++) {
        const Value *value = rows_value(rows, row, incoming->index);
        if (is_finite(value) && magnitude(digits_at_scale(value, form->scale)) > (u128)EXACT_LIMIT)
            return false;
    }
    return true;
}

/* Half of a long's digits are for each side of the point. */
static void lengthen_column(Query *query, Incoming *incoming, Text *texts)
{
    const Rows *rows = incoming->rows;
    Long *numbers = NEW(query, Long, rows->count + 1);
    incoming->too_long = NEW(query, bool, rows->count);
    u32 whole = 1, scale = 0;
    for (u64 row = 0; row < rows->count; row++) {
        const Value *value = rows_value(rows, row, incoming->index);
        Long number = is_finite(value) ? long_from_value(value, rows->bytes) : (Long){0};
        incoming->too_long[row] = MAX(number.whole_digits, number.scale) > MAX_LONG_DIGITS / 2;
        numbers[row] = incoming->too_long[row] ? (Long){0} : number;
        whole = MAX(whole, numbers[row].whole_digits);
        scale = MAX(scale, numbers[row].scale);
    }
    incoming->column->form.scale = (u8)scale;
    incoming->column->form.long_digits = (u8)(whole + scale);
    for (u64 row = 0; row < rows->count; row++) {
        long_rescale(&numbers[row], scale);
        texts[row] = long_text(&numbers[row], long_words_for(whole + scale));
    }
}

/* The value and display of a row that has none are left as they are. */
static void incoming_fields(const Incoming *incoming, u64 row, i128 *fields)
{
    const Value *value = rows_value(incoming->rows, row, incoming->index);
    const SqlValue *form = &incoming->column->form;
    fields[FIELD_NULL] = value->state != VALUE_PRESENT;
    fields[FIELD_ERROR] = value->state == VALUE_FAILED;
    if (value->state != VALUE_PRESENT) {
        if (form->type == TYPE_BOOL)
            fields[FIELD_VALUE] = false;
    } else if (form->long_digits) {
        fields[FIELD_ERROR] = incoming->too_long[row];
        fields[FIELD_VALUE] = incoming->ids[row];
        fields[FIELD_DISPLAY] = incoming->too_long[row] ? 0 : value->scale;
    } else if (form->type == TYPE_EXACT) {
        fields[FIELD_VALUE] = digits_at_scale(value, form->scale);
        fields[FIELD_DISPLAY] = value->scale;
    } else {
        fields[FIELD_VALUE] = form->type == TYPE_BYTES ? incoming->ids[row] : (i64)value->low;
    }
}

static Strings *intern_column(Query *query, Incoming *incoming, const char *padded_bytes)
{
    const Rows *rows = incoming->rows;
    Text *texts = NEW(query, Text, rows->count);
    bool is_exact = incoming->column->form.type == TYPE_EXACT;
    if (is_exact)
        lengthen_column(query, incoming, texts);
    for (u64 row = 0; !is_exact && row < rows->count; row++) {
        const Value *value = rows_value(rows, row, incoming->index);
        if (value->state == VALUE_PRESENT)
            texts[row] = text_make(padded_bytes + value->offset, value->length);
    }
    Dictionary *dictionary = dictionary_create(query);
    incoming->ids = NEW(query, u32, rows->count);
    dictionary_add(query, dictionary, texts, rows->count, incoming->ids);
    return dictionary_strings(query, dictionary);
}

static void measure_column(const Incoming *incoming)
{
    StoredColumn *column = incoming->column;
    i128 fields[FIELDS_PER_COLUMN] = {0};
    u64 first_present = 0;
    while (first_present + 1 < incoming->rows->count &&
           rows_value(incoming->rows, first_present, incoming->index)->state != VALUE_PRESENT)
        first_present++;
    if (incoming->rows->count)
        incoming_fields(incoming, first_present, fields);
    else
        fields[FIELD_NULL] = true;
    for (int k = 0; k < FIELDS_PER_COLUMN; k++)
        column->fields[k] = (Field){fields[k], fields[k]};
    for (u64 row = 0; row < incoming->rows->count; row++) {
        incoming_fields(incoming, row, fields);
        for (int k = 0; k < FIELDS_PER_COLUMN; k++) {
            column->fields[k].min = MIN(column->fields[k].min, fields[k]);
            column->fields[k].max = MAX(column->fields[k].max, fields[k]);
        }
    }
}

static void store_column(const Incoming *incoming, const StoredRows *stored, char *memory)
{
    const Field *layout = incoming->column->fields;
    i128 fields[FIELDS_PER_COLUMN] = {layout[FIELD_VALUE].min, 0, layout[FIELD_DISPLAY].min};
    for (u64 row = 0; row < stored->count; row++) {
        incoming_fields(incoming, row, fields);
        for (int k = 0; k < FIELDS_PER_COLUMN; k++)
            field_write(&layout[k], memory + row * stored->stride, fields[k]);
    }
}

Imported *rows_import(Binder *binder, Id128 key, const Rows *rows, const i32 *types, u32 width)
{
    Query *query = binder->query;
    Imported *imported =
        query_new_entry(query, key, &host_pool, sizeof *imported + width * sizeof(StoredColumn), width);
    imported->rows = (StoredRows){.count = rows->count, .width = width, .columns = imported->columns};
    char *bytes = NEW(query, char, rows->byte_count + TEXT_PADDING);
    if (rows->byte_count)
        memcpy(bytes, rows->bytes, rows->byte_count);

    Incoming *incoming = NEW(query, Incoming, width);
    for (u32 i = 0; i < width; i++) {
        incoming[i] = (Incoming){rows, i, &imported->columns[i]};
        imported->columns[i].form.type = types[i];
        if (types[i] == TYPE_BYTES || (types[i] == TYPE_EXACT && !choose_short_scale(&incoming[i]))) {
            Strings *strings = intern_column(query, &incoming[i], bytes);
            cache_hold(&strings->entry);
            imported->entry.parts[i] = &strings->entry;
            imported->columns[i].form.strings = strings;
        }
        measure_column(&incoming[i]);
    }
    stored_rows_lay_out(query, &imported->rows);
    char *memory = query_fill_entry(query, &imported->entry, rows->count * imported->rows.stride);
    memset(memory, 0, rows->count * imported->rows.stride);
    for (u32 i = 0; i < width; i++)
        store_column(&incoming[i], &imported->rows, memory);
    if (!id_is_none(key))
        cache_publish(&imported->entry);
    return imported;
}

Relation *relation_of_imported(Binder *binder, Imported *imported)
{
    StoredRows *rows = NEW(binder->query, StoredRows, 1);
    *rows = imported->rows;
    rows->buffer = node_placed(&binder->graph, BUFFER_ENTRY, &imported->entry, 0)->buffer;
    Relation *relation = relation_of_stored(binder, rows);
    for (SqlValue *column = relation->columns; column < relation->columns + relation->width; column++)
        if (column->long_digits) {
            column->value = sql_text(binder, column);
            column->strings = NULL;
            relation->stored = NULL;
        }
    return relation;
}
