/* Sets up the state that the executor's routines expect of an INSERT, as CopyFrom() does. */
#include "postgres.h"

#include "commands/trigger.h"
#include "executor/nodeModifyTable.h"
#include "foreign/fdwapi.h"
#include "tcop/utility.h"
#include "utils/rls.h"

#include "pg/load/target/compat.h"
#include "pg/load/target/insertion.h"

static ParseState *parse_state_for(Relation table, const Bitmapset *columns)
{
    ParseState *parse = make_parsestate(NULL);
    ParseNamespaceItem *item =
        addRangeTableEntryForRelation(parse, table, RowExclusiveLock, NULL, false, false);

    insert_privileges(item)->requiredPerms = ACL_INSERT;
    for (int column = -1; (column = bms_next_member(columns, column)) >= 0;)
        insert_privileges(item)->insertedCols = bms_add_member(
            insert_privileges(item)->insertedCols, column + 1 - FirstLowInvalidHeapAttributeNumber);
    return parse;
}

void insertion_check_allowed(Relation table, const Bitmapset *columns)
{
    ParseState *parse = parse_state_for(table, columns);
    char kind = table->rd_rel->relkind;

    check_privileges(parse);
    if (check_enable_rls(RelationGetRelid(table), InvalidOid, false) == RLS_ENABLED)
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("strata.import is not supported with row-level security"),
                errhint("Import into another table, and use INSERT ... SELECT."));
    if (!table->rd_islocaltemp)
        PreventCommandIfReadOnly("strata.import()");
    if (RELATION_IS_OTHER_TEMP(table))
        ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
                errmsg("cannot access temporary tables of other sessions"));
    if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE && kind != RELKIND_FOREIGN_TABLE &&
        !(table->trigdesc && table->trigdesc->trig_insert_instead_row))
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("cannot import into \"%s\"", RelationGetRelationName(table)),
                errdetail_relkind_not_supported(kind),
                kind == RELKIND_VIEW ? errhint("A view needs an INSTEAD OF INSERT trigger.") : 0);
}

Insertion *insertion_begin(Relation table, CommandId command)
{
    ParseState *parse = parse_state_for(table, NULL);
    EState *estate = CreateExecutorState();
    ResultRelInfo *root = makeNode(ResultRelInfo);
    ModifyTableState *modify = makeNode(ModifyTableState);

    init_range_table(estate, parse);
    ExecInitResultRelation(estate, root, 1);
    check_insert_target(root);
    ExecOpenIndices(root, false);

    modify->ps.state = estate;
    modify->operation = CMD_INSERT;
    modify->mt_nrels = 1;
    modify->resultRelInfo = modify->rootResultRelInfo = root;
    if (root->ri_FdwRoutine && root->ri_FdwRoutine->BeginForeignInsert)
        root->ri_FdwRoutine->BeginForeignInsert(modify, root);

    Insertion *insertion = palloc(sizeof *insertion);
    *insertion =
        (Insertion){.table = table, .command = command, .estate = estate, .root = root, .modify = modify};
    if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
        insertion->routing = ExecSetupPartitionTupleRouting(estate, table);
    return insertion;
}

void insertion_end(Insertion *insertion)
{
    EState *estate = insertion->estate;
    const FdwRoutine *foreign = insertion->root->ri_FdwRoutine;

    ExecResetTupleTable(estate->es_tupleTable, false);
    if (foreign && foreign->EndForeignInsert)
        foreign->EndForeignInsert(estate, insertion->root);
    if (insertion->routing)
        ExecCleanupTupleRouting(insertion->modify, insertion->routing);
    ExecCloseResultRelations(estate);
    ExecCloseRangeTableRelations(estate);
    FreeExecutorState(estate);
}

void insertion_begin_statement(Insertion *insertion)
{
    AfterTriggerBeginQuery();
    insertion->modify->mt_transition_capture = MakeTransitionCaptureState(
        insertion->table->trigdesc, RelationGetRelid(insertion->table), CMD_INSERT);
    ExecBSInsertTriggers(insertion->estate, insertion->root);
}

void insertion_end_statement(Insertion *insertion)
{
    ExecASInsertTriggers(insertion->estate, insertion->root, insertion->modify->mt_transition_capture);
    AfterTriggerEndQuery(insertion->estate);
}

ResultRelInfo *insertion_route(Insertion *insertion, TupleTableSlot *slot)
{
    if (!insertion->routing)
        return insertion->root;
    return ExecFindPartition(insertion->modify, insertion->root, insertion->routing, slot, insertion->estate);
}

TupleTableSlot *insertion_convert(Insertion *insertion, ResultRelInfo *leaf, TupleTableSlot *slot)
{
    TupleConversionMap *map = insertion->routing ? root_to_leaf_map(leaf, insertion->estate) : NULL;
    if (map)
        slot = execute_attr_map_slot(map->attrMap, slot, leaf->ri_PartitionTupleSlot);
    slot->tts_tableOid = RelationGetRelid(leaf->ri_RelationDesc);
    return slot;
}

void insertion_check_row(Insertion *insertion, ResultRelInfo *leaf, TupleTableSlot *slot)
{
    const TupleConstr *constraints = RelationGetDescr(leaf->ri_RelationDesc)->constr;
    bool may_have_changed = leaf->ri_TrigDesc && leaf->ri_TrigDesc->trig_insert_before_row;

    if (constraints && constraints->has_generated_stored)
        ExecComputeStoredGenerated(leaf, insertion->estate, slot, CMD_INSERT);
    if (constraints && !leaf->ri_FdwRoutine)
        ExecConstraints(leaf, slot, insertion->estate);
    if (leaf->ri_RelationDesc->rd_rel->relispartition && (!insertion->routing || may_have_changed))
        ExecPartitionCheck(leaf, slot, insertion->estate, true);
}

void insertion_finish_row(Insertion *insertion, ResultRelInfo *leaf, TupleTableSlot *slot)
{
    List *rechecks = leaf->ri_NumIndices > 0 ? insert_index_entries(leaf, slot, insertion->estate) : NIL;
    ExecARInsertTriggers(insertion->estate, leaf, slot, rechecks, insertion->modify->mt_transition_capture);
    list_free(rechecks);
}
