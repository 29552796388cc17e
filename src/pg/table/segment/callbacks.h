/* Each of these fills in the access method's callbacks that its file implements. */
#ifndef STRATA_STORAGE_CALLBACKS_H
#define STRATA_STORAGE_CALLBACKS_H

#include "access/tableam.h"

void scan_add_callbacks(TableAmRoutine *routine);
void sample_add_callbacks(TableAmRoutine *routine);
void bitmap_scan_add_callbacks(TableAmRoutine *routine);
void fetch_add_callbacks(TableAmRoutine *routine);
void modify_add_callbacks(TableAmRoutine *routine);
void index_build_add_callbacks(TableAmRoutine *routine);
void table_file_add_callbacks(TableAmRoutine *routine);
void vacuum_add_callbacks(TableAmRoutine *routine);
void cluster_add_callbacks(TableAmRoutine *routine);

#endif
