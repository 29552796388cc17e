/* What a text file's first bytes say of it. */
#ifndef STRATA_PG_LOAD_TEXT_SIGNATURE_H
#define STRATA_PG_LOAD_TEXT_SIGNATURE_H

#include "commands/copy.h"

/*
 * Where the first row starts: COPY would take a byte order mark for a part of its first value. Raises an
 * error that names the kind of file, if it is a well-known one that COPY cannot read.
 */
uint64 text_first_offset(int file, uint64 size, const CopyFormatOptions *options);

#endif
