/* PostgreSQL reports nothing for these rewrites. It does end the report if one fails. */
#include "postgres.h"

#include "commands/progress.h"
#include "pgstat.h"

#include "pg/table/write/conversion_progress.h"

static bool is_reporting_on(Relation relation)
{
    return MyBEEntry->st_progress_command == PROGRESS_COMMAND_CLUSTER &&
           MyBEEntry->st_progress_command_target == relation->rd_rel->relrewrite;
}

void conversion_progress_add(Relation relation, int rows)
{
    if (!OidIsValid(relation->rd_rel->relrewrite))
        return;
    if (MyBEEntry->st_progress_command == PROGRESS_COMMAND_INVALID) {
        pgstat_progress_start_command(PROGRESS_COMMAND_CLUSTER, relation->rd_rel->relrewrite);
        pgstat_progress_update_param(PROGRESS_CLUSTER_PHASE, PROGRESS_CLUSTER_PHASE_WRITE_NEW_HEAP);
    }
    if (is_reporting_on(relation))
        pgstat_progress_update_param(PROGRESS_CLUSTER_HEAP_TUPLES_WRITTEN,
                                     MyBEEntry->st_progress_param[PROGRESS_CLUSTER_HEAP_TUPLES_WRITTEN] +
                                         rows);
}

void conversion_progress_end(Relation relation)
{
    if (is_reporting_on(relation))
        pgstat_progress_end_command();
}
