/* The third argument of strata.import, which is written as COPY's options are. */
#ifndef STRATA_PG_LOAD_INPUT_OPTIONS_H
#define STRATA_PG_LOAD_INPUT_OPTIONS_H

#include "commands/copy.h"

#include "common/protocol/exchange.h"

typedef struct ImportOptions {
    int workers;   /* or WORKERS_BY_SIZE */
    List *columns; /* strings, or NIL */
    bool is_text;  /* of any format that COPY reads */

    FileFormat format;
    Nanoseconds nanoseconds;

    List *copy_options; /* they always name the encoding */
    CopyFormatOptions copy;
} ImportOptions;

/* The first file's name may tell the format. `encoding` is the leader's client's. */
ImportOptions import_options_parse(const char *text, const char *first_path, int encoding);

bool path_has_extension(const char *path, const char *extension);

#endif
