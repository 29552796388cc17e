/* The statement has no text, so the hooks get that of the call. */
#include "postgres.h"

#include "access/xact.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"

#include "pg/load/target/utility.h"

void utility_run(Node *statement)
{
    PlannedStmt *wrapper = makeNode(PlannedStmt);
    wrapper->commandType = CMD_UTILITY;
    wrapper->utilityStmt = statement;
    wrapper->stmt_location = -1;

    ProcessUtility(wrapper, debug_query_string ? debug_query_string : "", false, PROCESS_UTILITY_QUERY, NULL,
                   NULL, None_Receiver, NULL);
    CommandCounterIncrement();
}
