/* Column by column if the table takes segments, and otherwise row by row. */
#include "postgres.h"

#include "utils/datum.h"
#include "utils/memutils.h"

#include "pg/load/arrow/batch_put.h"
#include "pg/load/arrow/plain_column.h"

typedef struct ReadBatch {
    Import *import;
    const FileMatch *match;
    FileColumn *columns; /* one for each FieldMatch */
    uint32 rows;
    uint64 first_number;
} ReadBatch;

static Datum convert_value(const ReadBatch *batch, int index, uint32 row, bool *is_null)
{
    Place *place = &batch->import->place;
    place->number = batch->first_number + row;
    place->column = batch->columns[index].field->name;

    Datum value =
        conversion_value(batch->match->fields[index].conversion, &batch->columns[index], row, is_null);
    place->column = NULL;
    return value;
}

static void put_rows(const ReadBatch *batch)
{
    TupleTableSlot *slot = batch->import->slot;
    for (uint32 row = 0; row < batch->rows; row++) {
        MemoryContext caller = import_begin_row(batch->import);
        batch->import->place.number = batch->first_number + row;
        memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
        for (int i = 0; i < batch->match->count; i++) {
            int column = batch->match->fields[i].column;
            slot->tts_values[column] = convert_value(batch, i, row, &slot->tts_isnull[column]);
        }
        defaults_fill(batch->match->others, slot->tts_values, slot->tts_isnull);
        MemoryContextSwitchTo(caller);
        import_put_row(batch->import);
    }
}

static ColumnBatch empty_column(uint32 rows)
{
    return (ColumnBatch){.plain = {.rows = rows, .nulls = memset(palloc(rows), true, rows)},
                         .datums = palloc0(rows * sizeof(Datum))};
}

/* Takes the value out of the row's memory, in which parsing may have left many times its size. */
static void keep_value(ColumnBatch *column, uint32 row, Form_pg_attribute attribute, Datum value,
                       bool is_null)
{
    ((bool *)column->plain.nulls)[row] = is_null;
    ((Datum *)column->datums)[row] = is_null ? 0 : datumCopy(value, attribute->attbyval, attribute->attlen);
}

static ColumnBatch convert_column(const ReadBatch *batch, int index)
{
    const FieldMatch *field = &batch->match->fields[index];
    Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(batch->import->table), field->column);
    ColumnBatch column = {0};
    if (plain_column_convert(field->conversion, &batch->columns[index], &column.plain))
        return column;

    column = empty_column(batch->rows);
    for (uint32 row = 0; row < batch->rows; row++) {
        bool is_null;
        MemoryContext caller = import_begin_row(batch->import);
        Datum value = convert_value(batch, index, row, &is_null);
        MemoryContextSwitchTo(caller);
        keep_value(&column, row, attribute, value, is_null);
    }
    return column;
}

static void fill_defaults(const ReadBatch *batch, ColumnBatch *columns)
{
    const Defaults *defaults = batch->match->others;
    TupleTableSlot *slot = batch->import->slot;

    for (int i = 0; i < defaults->count; i++)
        columns[defaults->columns[i]] = empty_column(batch->rows);
    for (uint32 row = 0; defaults->count > 0 && row < batch->rows; row++) {
        MemoryContext caller = import_begin_row(batch->import);
        batch->import->place.number = batch->first_number + row;
        defaults_fill(defaults, slot->tts_values, slot->tts_isnull);
        MemoryContextSwitchTo(caller);
        for (int i = 0; i < defaults->count; i++) {
            int column = defaults->columns[i];
            keep_value(&columns[column], row, TupleDescAttr(slot->tts_tupleDescriptor, column),
                       slot->tts_values[column], slot->tts_isnull[column]);
        }
    }
}

static void put_columns(const ReadBatch *batch, Size read_bytes)
{
    Import *import = batch->import;
    int count = RelationGetNumberOfAttributes(import->table);
    ColumnBatch *columns = palloc(count * sizeof *columns), absent = empty_column(batch->rows);

    for (int i = 0; i < count; i++)
        columns[i] = absent;
    for (int i = 0; i < batch->match->count; i++)
        columns[batch->match->fields[i].column] = convert_column(batch, i);
    fill_defaults(batch, columns);

    import->place.number = batch->first_number;
    segment_sink_put_batch(import->segments, columns, batch->rows,
                           read_bytes + MemoryContextMemAllocated(CurrentMemoryContext, false));
    import->uncounted_rows += batch->rows;
}

uint32 batch_put(Import *import, const FileMatch *match, Reader body, uint64 before)
{
    Size size = body.size;
    u64 rows = reader_u64(&body);
    ReadBatch batch = {import, match, palloc(match->count * sizeof(FileColumn)), rows, before + 1};

    arrow_check_message(rows > 0 && rows <= EXCHANGE_MAX_BATCH_ROWS);
    for (int i = 0; i < match->count; i++)
        batch.columns[i] = file_column_take(&body, &match->schema->children[match->fields[i].field], rows);
    if (import->segments)
        put_columns(&batch, size);
    else
        put_rows(&batch);
    return rows;
}
