/* The access method's start. */
#ifndef STRATA_PG_TABLE_AM_HANDLER_H
#define STRATA_PG_TABLE_AM_HANDLER_H

void storage_init(void);

#endif
