/*
 * The lines that EXPLAIN shows for pipelines. They are written whether or not anybody asks, so they name
 * columns and do not deparse expressions.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"

#include "pg/planner/lower/describe.h"

typedef struct NameSearch {
    const PlannerInfo *root;
    List *names;
} NameSearch;

static bool collect_names(Node *node, void *context)
{
    NameSearch *search = context;
    if (node == NULL)
        return false;
    if (IsA(node, Aggref) || IsA(node, WindowFunc)) {
        Oid function = IsA(node, Aggref) ? ((Aggref *)node)->aggfnoid : ((WindowFunc *)node)->winfnoid;
        search->names = lappend(search->names, get_func_name(function));
        return false;
    }
    if (IsA(node, Var)) {
        const Var *column = (Var *)node;
        List *names = search->root->simple_rte_array[column->varno]->eref->colnames;
        if (column->varattno > 0 && column->varattno <= list_length(names))
            search->names = lappend(search->names, strVal(list_nth(names, column->varattno - 1)));
        return false;
    }
    return expression_tree_walker(node, collect_names, context);
}

List *column_names(const PlannerInfo *root, Node *expr)
{
    NameSearch search = {root};
    collect_names(expr, &search);
    return search.names;
}

static void append_names(StringInfo line, List *names)
{
    for (int i = 0; i < list_length(names); i++) {
        int first = 0;
        while (strcmp(list_nth(names, first), list_nth(names, i)) != 0)
            first++;
        if (first == i)
            appendStringInfo(line, "%s%s", i == 0 ? " (" : ", ", (char *)list_nth(names, i));
    }
    if (names)
        appendStringInfoChar(line, ')');
}

static void append_source(StringInfo line, const Tree *tree)
{
    appendStringInfoString(line, tree->kind == TREE_FEED ? "feed" : "scan");
    Relids relids = tree->relids ? tree->relids : tree->root->all_baserels;
    const char *separator = " ";
    for (int relid = -1; (relid = bms_next_member(relids, relid)) >= 0;) {
        if (tree->root->simple_rel_array[relid] == NULL)
            continue;
        const RangeTblEntry *rte = tree->root->simple_rte_array[relid];
        appendStringInfo(line, "%s%s", separator,
                         rte->rtekind == RTE_RELATION ? get_rel_name(rte->relid) : rte->eref->aliasname);
        separator = ", ";
        if (tree->kind == TREE_SCAN && rte->inh)
            appendStringInfo(line, " (partitions: %d)", list_length(tree->parts));
    }
}

static void append_steps(StringInfo line, List *steps)
{
    static const char *const joins[] = {[STEP_INNER] = "join",
                                        [STEP_LEFT] = "left join",
                                        [STEP_SEMI] = "semi join",
                                        [STEP_ANTI] = "anti join",
                                        [STEP_EXISTS] = "exists in"};
    List *names = NIL;
    ListCell *cell;
    foreach (cell, steps) {
        const StepDraft *step = lfirst(cell);
        const StepDraft *next = lnext(steps, cell) ? lfirst(lnext(steps, cell)) : NULL;
        names = list_concat(names, step->names);
        if (step->kind == STEP_REPEAT)
            appendStringInfoString(line, " -> repeat");
        else if (step->kind != STEP_FILTER)
            appendStringInfo(line, " -> %s%s #%d", step->mark == NONE ? "" : "marking ", joins[step->kind],
                             step->stage->index + 1);
        else if (next && next->kind == STEP_FILTER)
            continue;
        else
            appendStringInfoString(line, " -> filter");
        append_names(line, names);
        names = NIL;
    }
}

char *describe_pipeline(const PipelineDraft *pipeline, const StageDraft *sink)
{
    StringInfoData line;
    initStringInfo(&line);
    if (pipeline->gate && pipeline->source)
        appendStringInfo(&line, "if #%d, ", pipeline->gate->index + 1);
    if (pipeline->approximate)
        appendStringInfoString(&line, "approximate ");
    if (pipeline->source)
        append_source(&line, pipeline->source->tree);
    else if (pipeline->stage)
        appendStringInfo(&line, "scan #%d", pipeline->stage->index + 1);
    else
        appendStringInfoString(&line, "one row");
    if (pipeline->window_names)
        appendStringInfoString(&line, " -> window");
    append_names(&line, pipeline->window_names);
    append_steps(&line, pipeline->steps);
    if (!pipeline->marks_only) {
        appendStringInfo(&line, " -> %s #%d",
                         sink->kind == STAGE_ANY      ? "any row"
                         : sink->limit != NONE        ? (sink->order ? "top rows" : "first rows")
                         : sink->order                ? "sorted rows"
                         : sink->kind == STAGE_GROUPS ? "groups"
                                                      : "rows",
                         sink->index + 1);
        append_names(&line, sink->names);
    }
    return line.data;
}
