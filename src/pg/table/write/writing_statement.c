/* Keeps a list of the statements that have result relations. */
#include "postgres.h"

#include "access/xlog.h"
#include "executor/executor.h"
#include "utils/rel.h"

#include "pg/table/write/writing_statement.h"

typedef struct WritingStatement {
    MemoryContextCallback end;
    dlist_node link;
    EState *estate;
} WritingStatement;

static dlist_head statements = DLIST_STATIC_INIT(statements); /* the newest first */

static void forget_statement(void *link)
{
    dlist_delete(link);
}

void writing_statement_watch(QueryDesc *query)
{
    if (query->plannedstmt->resultRelations == NIL)
        return;
    WritingStatement *statement = MemoryContextAlloc(query->estate->es_query_cxt, sizeof *statement);
    *statement = (WritingStatement){.end = {.func = forget_statement, .arg = &statement->link},
                                    .estate = query->estate};
    dlist_push_head(&statements, &statement->link);
    MemoryContextRegisterResetCallback(query->estate->es_query_cxt, &statement->end);
}

/* A statement's WITH queries may write to one table several times. Returns whether any target is
 * the table. */
static bool add_assigned(EState *estate, List *targets, Relation relation, Bitmapset **columns)
{
    bool found = false;
    ListCell *cell;
    foreach (cell, targets) {
        ResultRelInfo *target = lfirst(cell);
        if (target->ri_RelationDesc != relation)
            continue;
        *columns = bms_add_members(*columns, ExecGetUpdatedCols(target, estate));
        found = true;
    }
    return found;
}

Bitmapset *writing_statement_columns(Relation relation)
{
    Bitmapset *columns = NULL;
    dlist_iter cursor;
    dlist_foreach (cursor, &statements) {
        EState *estate = dlist_container(WritingStatement, link, cursor.cur)->estate;
        bool named = add_assigned(estate, estate->es_opened_result_relations, relation, &columns);
        if (add_assigned(estate, estate->es_tuple_routing_result_relations, relation, &columns) || named)
            break;
    }
    return columns;
}

bool writing_statement_returns_rows(void)
{
    dlist_iter cursor;
    dlist_foreach (cursor, &statements) {
        const PlannedStmt *plan = dlist_container(WritingStatement, link, cursor.cur)->estate->es_plannedstmt;
        if (plan->hasReturning || plan->hasModifyingCTE)
            return true;
    }
    return false;
}
