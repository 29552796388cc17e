/*
 * The cost model. Figures are nanoseconds on one CPU thread; the GPU is faster in like proportions, so one
 * model orders joins for both and errs towards PostgreSQL's own plans.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "pg/planner/tree/cost.h"

#define NS_PER_OPERATOR 10.0 /* what cpu_operator_cost stands for */
#define REQUEST_NS 250000.0
#define STAGE_NS 20000.0
#define CACHED_ROWS 50000.0 /* a table of more rows no longer fits a core's cache */

static Cost nanoseconds(double ns)
{
    return ns * cpu_operator_cost / NS_PER_OPERATOR;
}

/* From 0 for a table that fits the cache towards 1 for one where every access misses it. */
static double miss_rate(double rows)
{
    return rows > CACHED_ROWS ? 1 - CACHED_ROWS / rows : 0;
}

Cost cost_of_scan(double rows)
{
    return nanoseconds(0.2 * rows);
}

Cost cost_of_feed(const Path *path)
{
    return path->total_cost + nanoseconds(path->rows * (30 + 15 * list_length(path->pathtarget->exprs)));
}

/* Later clauses see fewer rows than the first. */
Cost cost_of_filter(int clauses, double input_rows, double rows)
{
    return nanoseconds(0.5 * input_rows + 0.25 * (clauses - 1) * (input_rows + rows));
}

static bool has_integer_key(const TreeJoin *join)
{
    ListCell *cell;
    foreach (cell, join->keys)
        if (get_typbyval(exprType((Node *)((JoinKey *)lfirst(cell))->outer)))
            return true;
    return false;
}

/* A bitmap turns away most rows without a match; the others visit the built rows. */
Cost cost_of_join(const Tree *outer, const TreeJoin *join)
{
    const Tree *built = join->builds_outer ? outer : join->inner;
    const Tree *probing = join->builds_outer ? join->inner : outer;
    bool tests_only = (join->type == JOIN_SEMI || join->type == JOIN_ANTI) && !join->builds_outer;
    double misses = miss_rate(built->rows);
    double hashing = has_integer_key(join) ? 3.0 * (list_length(join->keys) - 1) : 8;

    double visits = outer->rows * join->inner->rows * join->selectivity;
    if (tests_only && join->conditions == NIL)
        visits = hashing > 0 ? outer->rows * join->matched : 0;
    else if (join->keys == NIL)
        visits = outer->rows * join->inner->rows;

    double ns = STAGE_NS + built->rows * (8 + hashing + 8 * misses);
    ns += probing->rows * (has_integer_key(join) ? 1 : hashing);
    ns += visits * (3 + hashing + 5 * misses + list_length(join->conditions));
    if (join->type == JOIN_FULL || (join->builds_outer && join->type != JOIN_INNER))
        ns += STAGE_NS + built->rows;
    return nanoseconds(ns);
}

static double key_ns(List *keys, double groups)
{
    double ns = 0;
    ListCell *cell;
    foreach (cell, keys)
        ns += get_typbyval(exprType(lfirst(cell))) ? 1 : 1 + 20 * miss_rate(10 * groups);
    return ns;
}

Cost cost_of_group(const Tree *input, const TreeGroup *group, double groups)
{
    double ns = key_ns(group->keys, groups) + 16 * miss_rate(groups) + (group->keys ? 2 : 0);
    ListCell *cell;
    foreach (cell, group->aggregates) {
        const Aggref *aggref = lfirst(cell);
        ns += aggref->aggdistinct || aggref->aggorder ? 20 : 1;
    }
    return nanoseconds(STAGE_NS * Max(1, list_length(group->sets)) + input->rows * ns);
}

/* Under a limit for the whole result, most rows are turned away by their first key and never sorted. */
Cost cost_of_ordering(const Tree *input, const Ordering *ordering)
{
    bool narrows = ordering->count && ordering->partition_keys == 0;
    double sorted = narrows ? ordering_rows(ordering, input) : input->rows;
    double ns = 20;
    ListCell *cell;
    foreach (cell, ordering->exprs)
        ns += get_typbyval(exprType(lfirst(cell))) ? 15 : 30;
    return nanoseconds(sorted * ns + (narrows ? STAGE_NS + 3 * input->rows : 0));
}

Cost cost_of_request(void)
{
    return nanoseconds(REQUEST_NS);
}

/*
 * PostgreSQL charges its own grouping only cpu_tuple_cost for forming a row, and often expects far too many
 * groups, so charging the engine more there would only follow the error.
 */
Cost cost_of_result(const Tree *tree, double rows, int columns)
{
    return rows * (cpu_tuple_cost + (tree->relids ? nanoseconds(40 + 15 * columns) : 0));
}
