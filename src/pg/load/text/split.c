/*
 * Follows the states of CopyReadLineText(). In most blocks only the number of quotes and of line ends
 * matters, and vector instructions count those.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "common/plane/vector.h"
#include "pg/load/text/split.h"
#include "pg/table/column/column_builder.h"
#include "pg/table/page/layout.h"

#define READ_BYTES (256 << 10)
#define BLOCK_BYTES 4096

typedef struct Splitter {
    TextPosition at;
    bool is_csv;
    char quote;
    char escape; /* 0 if it is the quote, which then only toggles */
    bool in_quotes;
    bool escaped;
    char last[2]; /* the bytes before `at`, the nearest first */
    bool last_is_bare;
    bool gave_up;
    TextPosition start;
    uint64 most_lines;
    int columns;
} Splitter;

typedef struct BlockCounts {
    uint32 quotes;
    uint32 line_ends;
    bool is_plain;
} BlockCounts;

bool text_can_split(const CopyFormatOptions *options)
{
    return !options->binary && !PG_ENCODING_IS_CLIENT_ONLY(options->file_encoding);
}

void text_read_bytes(int file, void *bytes, Size count, uint64 offset)
{
    for (Size done = 0; done < count;) {
        pgstat_report_wait_start(WAIT_EVENT_COPY_FILE_READ);
        ssize_t read = pread(file, (char *)bytes + done, count - done, (off_t)(offset + done));
        pgstat_report_wait_end();
        if (read < 0)
            ereport(ERROR, errcode_for_file_access(), errmsg("could not read from file: %m"));
        if (read == 0)
            ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
                    errmsg("the file was cut short during the import"));
        done += read;
    }
}

/* COPY counts this byte even between quotes. */
static char line_end(const Splitter *splitter)
{
    return splitter->at.newline == EOL_NL ? '\n' : '\r';
}

static bool has_enough(const Splitter *splitter, uint64 more_bytes, uint64 more_lines)
{
    uint64 lines = splitter->at.lines + more_lines - splitter->start.lines;
    uint64 bytes = splitter->at.offset + more_bytes - splitter->start.offset;
    return lines >= splitter->most_lines ||
           bytes + lines * splitter->columns * VALUE_OVERHEAD >= GROUP_MAX_BYTES;
}

/* Reads one byte past the block. A backslash matters only before a dot or a line end. */
TILE_LOOP BlockCounts count_block(const char *bytes, char quote, char escape, char end)
{
    uint16 quotes = 0, line_ends = 0;
    uint8 odd = 0;

    for (int i = 0; i < BLOCK_BYTES; i++) {
        char byte = bytes[i], next = bytes[i + 1];
        quotes += byte == quote;
        line_ends += byte == end;
        odd |= (byte == escape) | ((byte == '\\') & ((next == '.') | (next == '\n') | (next == '\r')));
    }
    return (BlockCounts){quotes, line_ends, !odd};
}

static bool skip_plain_block(Splitter *splitter, const char *bytes)
{
    if (splitter->at.newline == EOL_UNKNOWN || splitter->escaped || splitter->last[0] == '\\' ||
        bytes[BLOCK_BYTES - 1] == '\\')
        return false;

    BlockCounts counts = count_block(bytes, splitter->quote, splitter->escape, line_end(splitter));
    if (!counts.is_plain || has_enough(splitter, BLOCK_BYTES, counts.line_ends))
        return false;

    splitter->at.offset += BLOCK_BYTES;
    splitter->at.lines += counts.line_ends;
    splitter->in_quotes ^= splitter->is_csv && counts.quotes % 2 != 0;
    splitter->last[0] = bytes[BLOCK_BYTES - 1];
    splitter->last[1] = bytes[BLOCK_BYTES - 2];
    return true;
}

/* These two return whether the byte is outside quotes and escapes. "\." may end the data early. */
static bool follow_csv(Splitter *splitter, char byte)
{
    splitter->gave_up |=
        byte == '.' && splitter->last[0] == '\\' && splitter->last[1] == '\n' && !splitter->in_quotes;
    if (splitter->in_quotes && byte == splitter->escape)
        splitter->escaped = !splitter->escaped;
    if (byte == splitter->quote && !splitter->escaped)
        splitter->in_quotes = !splitter->in_quotes;
    if (byte != splitter->escape)
        splitter->escaped = false;
    splitter->at.lines += byte == line_end(splitter);
    return !splitter->in_quotes;
}

static bool follow_text(Splitter *splitter, char byte)
{
    bool was_escaped = splitter->escaped;
    splitter->gave_up |= was_escaped && byte == '.';
    splitter->escaped = !was_escaped && byte == '\\';
    splitter->at.lines += !was_escaped && byte == line_end(splitter);
    return !was_escaped;
}

/* The first line decides how all must end. Until then only carriage returns were counted. */
static void learn_newline(Splitter *splitter, char byte, bool follows_return)
{
    if (byte == '\n') {
        splitter->at.newline = follows_return ? EOL_CRNL : EOL_NL;
        splitter->at.lines += !follows_return;
    } else {
        splitter->gave_up |= follows_return;
    }
}

/* Returns true on passing the end of the last row to skip. */
static bool follow_bytes(Splitter *splitter, const char *bytes, Size count)
{
    for (const char *end = bytes + count; bytes < end && !splitter->gave_up; bytes++) {
        bool follows_return = splitter->last_is_bare && splitter->last[0] == '\r';
        bool is_bare = splitter->is_csv ? follow_csv(splitter, *bytes) : follow_text(splitter, *bytes);

        if (splitter->at.newline == EOL_UNKNOWN && (is_bare || follows_return))
            learn_newline(splitter, *bytes, follows_return);
        splitter->at.offset++;
        splitter->last_is_bare = is_bare;
        splitter->last[1] = splitter->last[0];
        splitter->last[0] = *bytes;
        if (is_bare && *bytes == '\n' && has_enough(splitter, 0, 0))
            return true;
    }
    return false;
}

static bool follow_buffer(Splitter *splitter, const char *bytes, Size count)
{
    for (Size done = 0; done < count && !splitter->gave_up; done += BLOCK_BYTES) {
        Size size = Min(count - done, BLOCK_BYTES);
        if (!(size == BLOCK_BYTES && skip_plain_block(splitter, bytes + done)) &&
            follow_bytes(splitter, bytes + done, size))
            return true;
    }
    return false;
}

void text_skip_segment(TextPosition *position, int file, uint64 size, const CopyFormatOptions *options,
                       int columns)
{
    Splitter splitter = {.at = *position,
                         .start = *position,
                         .is_csv = options->csv_mode,
                         .last = {'\n'},
                         .most_lines = GROUP_ROWS + (position->lines == 0 && options->header_line),
                         .columns = columns};
    if (options->csv_mode) {
        splitter.quote = options->quote[0];
        splitter.escape = (char)(options->escape[0] == splitter.quote ? '\0' : options->escape[0]);
    }

    char *buffer = palloc0(READ_BYTES + 1);
    bool found = false;
    while (!found && !splitter.gave_up && splitter.at.offset < size) {
        Size count = Min(size - splitter.at.offset, READ_BYTES);
        CHECK_FOR_INTERRUPTS();
        text_read_bytes(file, buffer, count, splitter.at.offset);
        found = follow_buffer(&splitter, buffer, count);
    }
    pfree(buffer);
    *position = found ? splitter.at : (TextPosition){.offset = size};
}
