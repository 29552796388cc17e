#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "pg/planner/aggregate/aggregate.h"
#include "pg/planner/aggregate/aggregate_rule.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/lower/ordered.h"

i32 pipeline_operand(PipelineDraft *pipeline, const Aggref *aggref, Node *operand)
{
    lowering_note_calls(pipeline->lowering, (Node *)aggref);
    TranslationContext context = {pipeline, pipeline->view};
    Translator translator = translator_for(&context);
    if (operand == NULL)
        return aggregate_argument(&translator, (Aggref *)aggref);
    return aggregate_filtered(&translator, aggref, translate_expr(&translator, operand));
}

bool pipeline_split(PipelineDraft *pipeline, Aggref *aggref, AggregateSplit *split)
{
    lowering_note_calls(pipeline->lowering, (Node *)aggref);
    TranslationContext context = {pipeline, pipeline->view};
    Translator translator = translator_for(&context);
    return aggregate_split_rows(&translator, aggref, split);
}

i32 stored_operand(StageDraft *stage, const Aggref *aggref, Node *operand)
{
    List *values = NIL;
    ListCell *cell;
    foreach (cell, pipelines_yielding(stage->pipelines))
        values = lappend_int(values, pipeline_operand(lfirst(cell), aggref, operand));
    return stage_read(((PipelineDraft *)linitial(stage->pipelines))->lowering, stage, 0,
                      stage_add_column(stage, values));
}

i32 stored_list(StageDraft *stage, const Aggref *aggref, RowRange range)
{
    ProgramBuilder *builder = ((PipelineDraft *)linitial(stage->pipelines))->lowering->builder;
    List *operands = aggregate_operands(aggref);
    i32 value = stored_operand(stage, aggref, linitial(operands));
    if (aggregate_is_array(aggref->aggfnoid))
        return emit_list(builder, value, stored_operand(stage, aggref, makeBoolConst(true, false)), range);
    Node *separator = lsecond(operands);
    return emit_joined(builder, value, stored_operand(stage, aggref, separator),
                       aggref->aggfilter || !IsA(separator, Const), range);
}

typedef struct RankedRows {
    ProgramBuilder *builder;
    i32 value;
    i32 weight; /* 0 for NULLs */
    RowRange range;
} RankedRows;

static i32 total_weight(const RankedRows *rows, RowRange range)
{
    return emit_coalesce(rows->builder, emit_over(rows->builder, AGGREGATE_SUM, rows->weight, &range, 1),
                         emit_integer(rows->builder, 0));
}

/* The value that has `skipped` before it. */
static i32 value_after(const RankedRows *rows, i32 skipped)
{
    ProgramBuilder *builder = rows->builder;
    if (rows->weight == NONE)
        return emit_at(builder, rows->value, emit_binary(builder, EXPR_ADD, rows->range.first, skipped));
    i32 before = total_weight(rows, (RowRange){emit_integer(builder, 0), rows->range.first});
    i32 position =
        emit_search(builder, total_weight(rows, emit_rows_so_far(builder)),
                    emit_binary(builder, EXPR_ADD, before, skipped), rows->range, SEARCH_PAST_EQUALS);
    return emit_at(builder, rows->value, position);
}

i32 stored_element(StageDraft *stage, const Aggref *aggref, RowRange range, int32 subscript)
{
    ProgramBuilder *builder = ((PipelineDraft *)linitial(stage->pipelines))->lowering->builder;
    RankedRows rows = {builder, stored_operand(stage, aggref, linitial(aggregate_operands(aggref))), NONE,
                       range};
    if (aggref->aggfilter)
        rows.weight = emit_if(builder, stored_operand(stage, aggref, makeBoolConst(true, false)),
                              emit_integer(builder, 1), emit_integer(builder, 0));
    i32 count = aggref->aggfilter ? total_weight(&rows, range)
                                  : emit_binary(builder, EXPR_SUB, range.end, range.first);
    return emit_null_if(builder, emit_with(builder, EXPR_LT, count, subscript),
                        value_after(&rows, emit_integer(builder, subscript - 1)));
}

static i32 as_integer(ProgramBuilder *builder, ExprKind rounding, i32 real)
{
    return emit_convert(builder, emit_unary(builder, rounding, real), TYPE_EXACT);
}

/* The operations are PostgreSQL's, in its order, so that they round alike. */
static i32 interpolated(const RankedRows *rows, i32 fraction, i32 count)
{
    ProgramBuilder *builder = rows->builder;
    i32 place = emit_binary(builder, EXPR_MUL, fraction,
                            emit_convert(builder, emit_with(builder, EXPR_SUB, count, 1), TYPE_FLOAT8));
    i32 first = as_integer(builder, EXPR_FLOOR, place), second = as_integer(builder, EXPR_CEIL, place);
    i32 low = value_after(rows, first), high = value_after(rows, second);
    i32 share = emit_binary(builder, EXPR_SUB, place, emit_unary(builder, EXPR_FLOOR, place));
    i32 between =
        emit_binary(builder, EXPR_ADD, low,
                    emit_binary(builder, EXPR_MUL, share, emit_binary(builder, EXPR_SUB, high, low)));
    return emit_if(builder, emit_binary(builder, EXPR_EQ, first, second), low, between);
}

static i32 percentile(const RankedRows *rows, bool is_continuous, i32 fraction)
{
    ProgramBuilder *builder = rows->builder;
    i32 count = rows->weight == NONE ? emit_over(builder, AGGREGATE_COUNT, rows->value, &rows->range, 1)
                                     : total_weight(rows, rows->range);
    i32 number =
        as_integer(builder, EXPR_CEIL,
                   emit_binary(builder, EXPR_MUL, fraction, emit_convert(builder, count, TYPE_FLOAT8)));
    i32 value = is_continuous ? interpolated(rows, fraction, count)
                              : value_after(rows, emit_greater(builder, emit_integer(builder, 0),
                                                               emit_with(builder, EXPR_SUB, number, 1)));
    return emit_null_if(builder, emit_with(builder, EXPR_EQ, count, 0), value);
}

Node *fraction_requirement(PlannerInfo *root, const Aggref *aggref)
{
    if (aggref->aggdirectargs == NIL || aggregate_is_foreign(aggref))
        return NULL;
    Datum holds;
    Node *fraction = linitial(aggref->aggdirectargs);
    List *bounds = list_make2(make_operator(fraction, ">=", make_float8(0)),
                              make_operator(fraction, "<=", make_float8(1)));
    Node *valid = eval_const_expressions(root, (Node *)make_andclause(bounds));
    return constant_datum(valid, &holds) && DatumGetBool(holds) ? NULL : valid;
}

i32 ranked_value(PipelineDraft *pipeline, const Aggref *aggref, i32 value, i32 weight, RowRange range)
{
    ProgramBuilder *builder = pipeline->lowering->builder;
    const AggregateRule *rule = aggregate_rule(aggref);
    i32 is_null = emit_unary(builder, EXPR_IS_NULL, value);
    if (rule->family == FAMILY_MODE)
        return emit_at(builder, value,
                       emit_best_position(builder, AGGREGATE_MAX, emit_null_if(builder, is_null, weight),
                                          false, &range, 1));

    RankedRows rows = {builder, value,
                       weight == NONE ? NONE : emit_if(builder, is_null, emit_integer(builder, 0), weight),
                       range};
    i32 result = percentile(&rows, rule->continuous,
                            pipeline_value(pipeline, pipeline->view, linitial(aggref->aggdirectargs)));
    Node *requirement = fraction_requirement(pipeline->view.root, aggref);
    return requirement ? emit_binary(builder, EXPR_REQUIRE,
                                     pipeline_value(pipeline, pipeline->view, requirement), result)
                       : result;
}
