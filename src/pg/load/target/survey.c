/* Looks at all the code that a row would run: input functions, defaults, constraints, keys and triggers. */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "pg/load/target/survey.h"
#include "pg/planner/base/nodes.h"
#include "pg/table/column/column_options.h"
#include "pg/table/page/access_method.h"
#include "pg/table/write/change_log.h"

static void need_rows(TableSurvey *survey, const char *reason, Relation relation)
{
    if (!survey->needs_rows)
        survey->needs_rows = survey->needs_leader =
            psprintf("\"%s\" %s", RelationGetRelationName(relation), reason);
}

static void need_leader(TableSurvey *survey, const char *reason, Relation relation)
{
    if (!survey->needs_leader)
        survey->needs_leader = psprintf("\"%s\" %s", RelationGetRelationName(relation), reason);
}

/* Only a volatile function sees the rows that its own statement has inserted. */
static bool may_query(Oid function, void *unused)
{
    if (func_volatile(function) != PROVOLATILE_VOLATILE)
        return false;

    Oid language = GetSysCacheOid1(PROCOID, Anum_pg_proc_prolang, ObjectIdGetDatum(function));
    return language != INTERNALlanguageId && language != ClanguageId;
}

static bool calls_query(Node *node, void *unused)
{
    return node && (check_functions_in_node(node, may_query, NULL) ||
                    expression_tree_walker(node, calls_query, NULL));
}

static void survey_expression(TableSurvey *survey, Relation relation, Node *expression)
{
    if (calls_query(expression, NULL)) {
        survey->sees_own_rows = true;
        need_rows(survey, "calls a volatile function", relation);
    } else if (!expr_is_parallel_safe(expression)) {
        need_leader(survey, "has a default, a constraint or a key that is not parallel safe", relation);
    }
}

static void survey_type(TableSurvey *survey, Relation relation, Oid type);

static void survey_domain(TableSurvey *survey, Relation relation, Oid type)
{
    DomainConstraintRef *domain = palloc(sizeof *domain);
    InitDomainConstraintRef(type, domain, CurrentMemoryContext, false);
    for (int i = 0; i < list_length(domain->constraints); i++)
        survey_expression(survey, relation,
                          (Node *)list_nth_node(DomainConstraintState, domain->constraints, i)->check_expr);
    survey_type(survey, relation, getBaseType(type));
}

static void survey_columns(TableSurvey *survey, Relation relation, TupleDesc descriptor)
{
    for (int i = 0; i < descriptor->natts; i++)
        if (!TupleDescAttr(descriptor, i)->attisdropped)
            survey_type(survey, relation, TupleDescAttr(descriptor, i)->atttypid);
}

static void survey_type(TableSurvey *survey, Relation relation, Oid type)
{
    Oid input, parameter;
    char kind = get_typtype(type);

    check_stack_depth();
    getTypeInputInfo(type, &input, &parameter);
    if (kind == TYPTYPE_DOMAIN)
        survey_domain(survey, relation, type);
    else if (kind == TYPTYPE_COMPOSITE)
        survey_columns(survey, relation, lookup_rowtype_tupdesc_copy(type, -1));
    else if (kind == TYPTYPE_RANGE)
        survey_type(survey, relation, get_range_subtype(type));
    else if (kind == TYPTYPE_MULTIRANGE)
        survey_type(survey, relation, get_multirange_range(type));
    else if (type_is_array(type))
        survey_type(survey, relation, get_element_type(type));
    else if (func_parallel(input) != PROPARALLEL_SAFE)
        need_leader(survey, "has a type whose input is not parallel safe", relation);
}

/* The triggers of foreign and deferred keys are internal. They can be queued later, and in any order. */
static void survey_triggers(TableSurvey *survey, Relation relation)
{
    const TriggerDesc *triggers = relation->trigdesc;
    if (triggers && triggers->trig_insert_new_table)
        need_rows(survey, "has a trigger with a transition table", relation);
    for (int i = 0; triggers && i < triggers->numtriggers; i++) {
        const Trigger *trigger = &triggers->triggers[i];
        if (TRIGGER_FOR_ROW(trigger->tgtype) && TRIGGER_FOR_INSERT(trigger->tgtype) &&
            trigger->tgenabled != TRIGGER_DISABLED && !trigger->tgisinternal)
            need_rows(survey, "has a row trigger", relation);
    }
}

static void survey_leaf(TableSurvey *survey, Relation leaf)
{
    TupleDesc descriptor = RelationGetDescr(leaf);
    for (int i = 0; descriptor->constr && i < descriptor->constr->num_check; i++)
        survey_expression(survey, leaf, stringToNode(descriptor->constr->check[i].ccbin));
    for (int i = 0; i < descriptor->natts; i++)
        if (TupleDescAttr(descriptor, i)->attgenerated && !TupleDescAttr(descriptor, i)->attisdropped)
            survey_expression(survey, leaf, build_column_default(leaf, i + 1));

    if (!relation_is_strata(leaf))
        need_rows(survey, "is not a strata table", leaf);
    if (RelationUsesLocalBuffers(leaf))
        need_leader(survey, "is temporary", leaf);
    if (column_order_get(leaf) != NIL)
        need_leader(survey, "has a declared order", leaf);

    LoadedTable *table = &survey->leaves[survey->leaf_count++];
    table->relid = RelationGetRelid(leaf);
    table->revisit = RelationGetIndexList(leaf) != NIL || change_log_is_wanted(leaf) ||
                     (leaf->trigdesc && leaf->trigdesc->trig_insert_after_row);
    pg_atomic_init_u64(&table->rows, 0);
}

/* Partitions have their root's column names, but not its numbers. */
static void survey_key(TableSurvey *survey, Relation root, Relation parent)
{
    PartitionKey key = RelationGetPartitionKey(parent);
    Bitmapset *used = NULL;

    survey_expression(survey, parent, (Node *)key->partexprs);
    pull_varattnos((Node *)key->partexprs, 1, &used);
    for (int i = 0; i < key->partnatts; i++)
        if (key->partattrs[i] != InvalidAttrNumber)
            used = bms_add_member(used, key->partattrs[i] - FirstLowInvalidHeapAttributeNumber);

    bool uses_all = root->rd_rel->relispartition || bms_is_member(-FirstLowInvalidHeapAttributeNumber, used);
    for (int i = 0; i < RelationGetNumberOfAttributes(root); i++) {
        const char *name = NameStr(TupleDescAttr(RelationGetDescr(root), i)->attname);
        survey->routing_columns[i] |= uses_all || bms_is_member(get_attnum(RelationGetRelid(parent), name) -
                                                                    FirstLowInvalidHeapAttributeNumber,
                                                                used);
    }
}

static void survey_root(TableSurvey *survey, Relation table, const Bitmapset *supplied)
{
    TupleDesc descriptor = RelationGetDescr(table);
    survey_columns(survey, table, descriptor);
    survey_expression(survey, table, (Node *)RelationGetPartitionQual(table));
    for (int i = 0; i < descriptor->natts; i++)
        if (!TupleDescAttr(descriptor, i)->attisdropped && !bms_is_member(i, supplied))
            survey_expression(survey, table, build_column_default(table, i + 1));
}

TableSurvey survey_table(Relation table, const Bitmapset *supplied)
{
    List *tree = table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE
                     ? find_all_inheritors(RelationGetRelid(table), RowExclusiveLock, NULL)
                     : list_make1_oid(RelationGetRelid(table));
    TableSurvey survey = {.leaves = palloc0(list_length(tree) * sizeof(LoadedTable)),
                          .routing_columns = palloc0(RelationGetNumberOfAttributes(table))};

    survey_root(&survey, table, supplied);
    list_sort(tree, list_oid_cmp);
    for (int i = 0; i < list_length(tree); i++) {
        Relation member = table_open(list_nth_oid(tree, i), NoLock);
        survey_triggers(&survey, member);
        if (member->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
            survey_key(&survey, table, member);
        else
            survey_leaf(&survey, member);
        table_close(member, NoLock);
    }
    return survey;
}
