/* No signature here starts a row that anyone would mean, since each has a control character or is not text.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "pg/load/text/signature.h"
#include "pg/load/text/split.h"

#define UTF8_MARK "\xef\xbb\xbf"

static const struct {
    const char *start;
    const char *kind;
    const char *advice;
} OTHER_KINDS[] = {
    {"\xff\xfe", "in UTF-16", "Save it as UTF-8."},
    {"\xfe\xff", "in UTF-16", "Save it as UTF-8."},
    {"\x1f\x8b", "compressed with gzip", "Decompress it first."},
    {"\x28\xb5\x2f\xfd", "compressed with zstd", "Decompress it first."},
    {"PK\x03\x04", "a ZIP archive or a workbook", "Unpack it, or save the sheet as CSV."},
    {"PAR1\x15", "a Parquet file", "Use the option \"format parquet\"."},
};

uint64 text_first_offset(int file, uint64 size, const CopyFormatOptions *options)
{
    char start[8] = {0};
    if (options->binary)
        return 0;

    text_read_bytes(file, start, Min(size, sizeof start), 0);
    for (Size i = 0; i < lengthof(OTHER_KINDS); i++)
        if (strncmp(start, OTHER_KINDS[i].start, strlen(OTHER_KINDS[i].start)) == 0)
            ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
                    errmsg("the file is %s", OTHER_KINDS[i].kind), errhint("%s", OTHER_KINDS[i].advice));

    bool may_be_utf8 = options->file_encoding == PG_UTF8 || options->file_encoding == PG_SQL_ASCII;
    return may_be_utf8 && strncmp(start, UTF8_MARK, strlen(UTF8_MARK)) == 0 ? strlen(UTF8_MARK) : 0;
}
