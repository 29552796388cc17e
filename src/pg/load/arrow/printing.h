/* Text for a value that goes into a file, or comes from one. */
#ifndef STRATA_PG_LOAD_ARROW_PRINTING_H
#define STRATA_PG_LOAD_ARROW_PRINTING_H

#include "fmgr.h"

/*
 * Calls a type's output function under the default styles, so that the text reads back the same in any
 * session. The user's own expressions keep the session's.
 */
char *print_in_default_style(FmgrInfo *output, Datum value);

#endif
