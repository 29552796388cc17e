/* Each piece gets a parser of its own, which is told the line that it starts at. */
#include "postgres.h"

#include "commands/progress.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/memutils.h"

#include "pg/load/input/folder_keys.h"
#include "pg/load/input/names.h"
#include "pg/load/target/defaults.h"
#include "pg/load/text/signature.h"
#include "pg/load/text/text_reader.h"

#define BYTES_PER_SEGMENT (8 << 20)

/* A piece is cut to fill a segment, but its rows may go to several partitions. */
#define LEAST_FULLNESS 0.5

typedef struct TextPiece {
    Import *import;
    int file;
    int descriptor;
    TextPosition start;
    uint64 next;
    uint64 end;
    CopyFromState parser;
} TextPiece;

/* COPY's callback takes no argument. A trigger may run another import, so this is set for every row. */
static TextPiece *reading;

/* The columns that the file's folders give. Those that the user wrote out or listed are the file's own. */
static Bitmapset *add_folder_keys(const Import *import, int file, Defaults *constants)
{
    List *keys = folder_keys_of(&import->files, file);
    Bitmapset *columns = NULL;

    for (int i = 0; i < list_length(keys); i++) {
        const FolderKey *key = list_nth(keys, i);
        int column = key->is_fixed ? NO_COLUMN : name_find_column(import->table, key->name, 0);
        if (column == NO_COLUMN || bms_is_member(column, columns) ||
            (import->options.columns != NIL && name_is_listed(import->options.columns, key->name)))
            continue;

        columns = bms_add_member(columns, column);
        if (constants)
            defaults_add(constants, column, folder_key_constant(key, import->table, column));
    }
    return columns;
}

static List *columns_in_file(const Import *import, const Bitmapset *keys)
{
    TupleDesc descriptor = RelationGetDescr(import->table);
    List *names = import->options.columns;

    for (int i = 0; import->options.columns == NIL && i < descriptor->natts; i++) {
        Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
        if (!attribute->attisdropped && !attribute->attgenerated && !bms_is_member(i, keys))
            names = lappend(names, makeString(NameStr(attribute->attname)));
    }
    return names;
}

/* The parser evaluates the defaults of the keys' columns too, so these are not in `by_all`. */
SuppliedColumns text_supplied_columns(const Import *import)
{
    SuppliedColumns supplied = {0};
    for (int file = 0; file < import->files.count; file++) {
        Bitmapset *keys = add_folder_keys(import, file, NULL), *columns = NULL;
        List *attnums =
            CopyGetAttnums(RelationGetDescr(import->table), import->table, columns_in_file(import, keys));

        for (int i = 0; i < list_length(attnums); i++)
            columns = bms_add_member(columns, list_nth_int(attnums, i) - 1);
        supplied_columns_add(&supplied, file, columns);
        supplied.by_some = bms_add_members(supplied.by_some, keys);
    }
    if (has_default_marker(&import->options.copy))
        supplied.by_all = NULL;
    return supplied;
}

double text_segments(const Import *import)
{
    double segments = (double)import->files.bytes / BYTES_PER_SEGMENT;
    return text_can_split(&import->options.copy) ? segments : Min(segments, import->files.count);
}

void text_cursor_init(TextCursor *cursor, const Import *import, int workers)
{
    *cursor = (TextCursor){.splits = workers > 0 && text_can_split(&import->options.copy)};
    pg_atomic_init_flag(&cursor->is_busy);
    pg_atomic_init_u64(&cursor->skipped_rows, 0);
    ConditionVariableInit(&cursor->released);
}

static void cut_piece(TextCursor *cursor, TextPiece *piece)
{
    Import *import = piece->import;
    const char *path = file_list_path(&import->files, cursor->file);
    uint64 size = import->files.files[cursor->file].size;

    piece->file = import->place.file = cursor->file;
    piece->descriptor = OpenTransientFile(path, O_RDONLY);
    if (piece->descriptor < 0)
        ereport(ERROR, errcode_for_file_access(), errmsg("could not open file \"%s\" for reading: %m", path));
    file_list_check_unchanged(&import->files, piece->file);

    if (cursor->position.offset == 0)
        cursor->position.offset = text_first_offset(piece->descriptor, size, &import->options.copy);
    piece->start = cursor->position;
    if (cursor->splits)
        text_skip_segment(&cursor->position, piece->descriptor, size, &import->options.copy,
                          RelationGetNumberOfAttributes(import->table));
    piece->next = piece->start.offset;
    piece->end = cursor->splits ? cursor->position.offset : size;
    if (piece->end == size) {
        cursor->file++;
        cursor->position = (TextPosition){0};
    }
}

/* A member that fails with the cursor ends them all, so it need not let go. */
static bool take_piece(TextCursor *cursor, TextPiece *piece)
{
    while (!pg_atomic_test_set_flag(&cursor->is_busy))
        ConditionVariableSleep(&cursor->released, PG_WAIT_EXTENSION);
    ConditionVariableCancelSleep();

    bool found = cursor->file < piece->import->files.count;
    if (found)
        cut_piece(cursor, piece);
    pg_atomic_clear_flag(&cursor->is_busy);
    ConditionVariableBroadcast(&cursor->released);
    return found;
}

/* The parser adds the count to its own bytes, and reports that as the progress. */
static int read_piece_bytes(void *buffer, int least, int most)
{
    int count = (int)Min((uint64)most, reading->end - reading->next);
    text_read_bytes(reading->descriptor, buffer, count, reading->next);
    reading->next += count;

    uint64 done = import_count(reading->import, count);
    if (reading->parser)
        reading->parser->bytes_processed = done - count;
    return count;
}

/* It would start a progress report of its own, unless nothing is tracked. EndCopyFrom() would only end that.
 */
static CopyFromState begin_parser(TextPiece *piece, List *columns)
{
    bool tracked = pgstat_track_activities;
    CopyFromState parser;

    reading = piece;
    pgstat_track_activities = false;
    PG_TRY();
    {
        parser = BeginCopyFrom(make_parsestate(NULL), piece->import->table, NULL, NULL, false,
                               read_piece_bytes, columns, piece->import->options.copy_options);
    }
    PG_FINALLY();
    {
        pgstat_track_activities = tracked;
    }
    PG_END_TRY();

    parser->cur_lineno = piece->start.lines;
    parser->eol_type = piece->start.newline;
    return parser;
}

static void skip_row(Import *import, TextCursor *cursor)
{
    uint64 skipped = pg_atomic_add_fetch_u64(&cursor->skipped_rows, 1),
           limit = reject_limit(&import->options.copy);
    report_skipped_rows(skipped);
    if (limit > 0 && skipped > limit)
        ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
                errmsg("skipped more than REJECT_LIMIT (" UINT64_FORMAT
                       ") rows due to data type incompatibility",
                       limit));
}

static void parse_piece(TextPiece *piece, TextCursor *cursor)
{
    Import *import = piece->import;
    TupleTableSlot *slot = import->slot;
    ExprContext *context = GetPerTupleExprContext(import->insertion->estate);
    Defaults *constants = defaults_create(import->table, context);

    piece->parser =
        begin_parser(piece, columns_in_file(import, add_folder_keys(import, piece->file, constants)));
    import->place.parser = piece->parser;
    for (;;) {
        MemoryContext caller = import_begin_row(import);
        reading = piece;
        bool found = NextCopyFrom(piece->parser, context, slot->tts_values, slot->tts_isnull);
        defaults_fill(constants, slot->tts_values, slot->tts_isnull);
        MemoryContextSwitchTo(caller);
        if (!found)
            break;

        import->place.number = piece->parser->cur_lineno;
        if (take_soft_error(piece->parser))
            skip_row(import, cursor);
        else
            import_put_row(import);
    }
    import->place.parser = NULL;
    import->place.number = 0;
}

void text_read(Import *import, TextCursor *cursor)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "strata text piece", ALLOCSET_DEFAULT_SIZES);
    MemoryContext caller = MemoryContextSwitchTo(memory);

    for (TextPiece piece = {.import = import}; take_piece(cursor, &piece); piece.parser = NULL) {
        parse_piece(&piece, cursor);
        CloseTransientFile(piece.descriptor);
        if (cursor->splits)
            segment_writer_flush(import->writer, LEAST_FULLNESS);
        MemoryContextReset(memory);
    }
    MemoryContextSwitchTo(caller);
    MemoryContextDelete(memory);
}

void text_report_skipped(const Import *import, TextCursor *cursor)
{
    uint64 skipped = pg_atomic_read_u64(&cursor->skipped_rows);
    if (skipped > 0 && !is_silent(&import->options.copy))
        ereport(NOTICE, errmsg_plural(UINT64_FORMAT " row was skipped due to data type incompatibility",
                                      UINT64_FORMAT " rows were skipped due to data type incompatibility",
                                      skipped, skipped));
}
