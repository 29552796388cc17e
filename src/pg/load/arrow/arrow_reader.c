/* A batch stays in the other process's memory until its values are in a segment builder or a row. */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/load/arrow/arrow_reader.h"
#include "pg/load/arrow/batch_put.h"
#include "pg/table/page/layout.h"

/* A smaller segment is kept, even though its next rows come from afar. */
#define LEAST_FULLNESS 0.125

/* What a compressed byte is taken to grow to. */
#define TYPICAL_COMPRESSION 4

static Reader open_file(Import *import, ArrowProcess *process, int file)
{
    import->place.file = file;
    process->path = file_list_path(&import->files, file);
    file_list_check_unchanged(&import->files, file);

    writer_put_u64(&process->outgoing, import->options.format);
    writer_put_u64(&process->outgoing, import->options.nanoseconds);
    arrow_put_string(&process->outgoing, process->path);
    arrow_send(process, EXCHANGE_OPEN);
    return arrow_expect(process, EXCHANGE_SCHEMA);
}

/* A file's footer and headers count with its last piece. */
static void list_pieces(ArrowContents *contents, StringInfo list, Reader body, int file, uint64 size)
{
    u64 count = reader_u64(&body);
    const FilePiece *pieces = arrow_take(&body, count, sizeof *pieces);
    ArrowPiece piece = {.file = file};

    for (; (u64)piece.number < count; piece.number++) {
        const FilePiece *listed = &pieces[piece.number];
        piece.bytes = (u64)piece.number == count - 1 ? size : Min(listed->bytes, size);
        size -= piece.bytes;
        appendBinaryStringInfo(list, (const char *)&piece, sizeof piece);
        piece.first_row += listed->rows;
        contents->segments += Max((double)listed->rows / GROUP_ROWS,
                                  (double)piece.bytes * TYPICAL_COMPRESSION / GROUP_MAX_BYTES);
    }
}

ArrowContents arrow_list_contents(Import *import, ArrowProcess *process)
{
    ArrowContents contents = {.schemas = palloc(import->files.count * sizeof(FileField *))};
    StringInfoData pieces, last_schema;

    initStringInfo(&pieces);
    initStringInfo(&last_schema);
    for (int file = 0; file < import->files.count; file++) {
        Reader body = open_file(import, process, file);
        bool is_same = file > 0 && body.size == (u64)last_schema.len &&
                       memcmp(body.data, last_schema.data, body.size) == 0;

        place_show(&import->place);
        contents.schemas[file] = is_same ? contents.schemas[file - 1] : file_schema_take(body);
        place_hide(&import->place);
        resetStringInfo(&last_schema);
        appendBinaryStringInfo(&last_schema, body.data, (int)body.size);

        arrow_send(process, EXCHANGE_LIST);
        list_pieces(&contents, &pieces, arrow_expect(process, EXCHANGE_PIECES), file,
                    import->files.files[file].size);
    }
    contents.pieces = (ArrowPiece *)pieces.data;
    contents.piece_count = (int)(pieces.len / sizeof(ArrowPiece));
    return contents;
}

SuppliedColumns arrow_supplied_columns(Import *import, const ArrowContents *contents)
{
    MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "strata file", ALLOCSET_DEFAULT_SIZES);
    SuppliedColumns supplied = {0};

    place_show(&import->place);
    for (int file = 0; file < import->files.count; file++) {
        CHECK_FOR_INTERRUPTS();
        import->place.file = file;

        MemoryContext caller = MemoryContextSwitchTo(memory);
        FileMatch match = file_match_create(import, file, contents->schemas[file], NULL);
        MemoryContextSwitchTo(caller);
        supplied_columns_add(&supplied, file, match.supplied);
        MemoryContextReset(memory);
    }
    place_hide(&import->place);
    MemoryContextDelete(memory);
    return supplied;
}

static FileMatch start_file(Import *import, ArrowProcess *process, int file)
{
    FileMatch match = file_match_create(import, file, file_schema_take(open_file(import, process, file)),
                                        GetPerTupleExprContext(import->insertion->estate));
    defaults_add_missing(match.others, import->table, match.supplied);
    return match;
}

static void read_piece(Import *import, ArrowProcess *process, const FileMatch *match, const ArrowPiece *piece)
{
    writer_put_u64(&process->outgoing, piece->number);
    writer_put_u64(&process->outgoing, match->count);
    for (int i = 0; i < match->count; i++)
        writer_put_u64(&process->outgoing, match->fields[i].field);
    arrow_send(process, EXCHANGE_READ);
    process->first_row = piece->first_row;

    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "strata batch", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    uint64 rows = piece->first_row;
    ExchangeMessage kind;

    for (Reader body; (kind = arrow_receive(process, &body)) == EXCHANGE_BATCH;) {
        rows += batch_put(import, match, body, rows);
        import->place.number = 0;
        arrow_send(process, EXCHANGE_TAKEN);
        import_count(import, 0);
        MemoryContextReset(memory);
    }
    arrow_check_message(kind == EXCHANGE_END);
    import_count(import, piece->bytes);
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
}

void arrow_read(Import *import, ArrowProcess *process, const ArrowPiece *pieces, Shares *shares)
{
    MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "strata file", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);
    const ArrowPiece *last = NULL;
    FileMatch match = {0};

    for (uint64 number; shares_take(shares, import->crew->member, &number); last = &pieces[number]) {
        const ArrowPiece *piece = &pieces[number];
        if (last && piece != last + 1 && import->writer)
            segment_writer_flush(import->writer, LEAST_FULLNESS);
        if (!last || piece->file != last->file) {
            MemoryContextReset(memory);
            match = start_file(import, process, piece->file);
        }
        read_piece(import, process, &match, piece);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
}
