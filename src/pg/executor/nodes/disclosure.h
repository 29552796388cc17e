/* What a role may learn about rows that it cannot select. */
#ifndef STRATA_EXECUTOR_DISCLOSURE_H
#define STRATA_EXECUTOR_DISCLOSURE_H

/*
 * May the current role select every row and column of the table? If not, a count of skipped segments or
 * refined rows would tell it what the others hold.
 */
bool table_is_disclosed(Oid relid);

#endif
