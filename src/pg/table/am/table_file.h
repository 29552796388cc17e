/* The access method's callbacks for the table's file as a whole. */
#ifndef STRATA_PG_TABLE_AM_TABLE_FILE_H
#define STRATA_PG_TABLE_AM_TABLE_FILE_H

#include "access/tableam.h"

void table_file_add_callbacks(TableAmRoutine *routine);

#endif
