#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"

#include "pg/planner/base/compat.h"
#include "pg/planner/base/nodes.h"
#include "pg/planner/emit/types.h"
#include "pg/planner/rewrite/clauses.h"
#include "pg/planner/rewrite/frames.h"

/* Past this, PostgreSQL's own positions may overflow, and what it then does differs between releases. */
#define MAX_ROW_OFFSET (PG_INT64_MAX / 2)

static const Interval *constant_interval(Node *offset)
{
    Datum value;
    return exprType(offset) == INTERVALOID && constant_datum(offset, &value) ? DatumGetIntervalP(value)
                                                                             : NULL;
}

/* The type in which in_range adds an offset to the key; none if the engine has no such sum. */
static Oid range_type(Node *key)
{
    switch (expr_kind(key)) {
    case KIND_INTEGER:
    case KIND_NUMERIC:
        return NUMERICOID;
    case KIND_FLOAT:
        return FLOAT8OID;
    case KIND_DATE:
    case KIND_TIMESTAMP:
    case KIND_TIME:
        return TIMESTAMPOID;
    case KIND_TIMESTAMPTZ:
        return TIMESTAMPTZOID;
    default:
        return InvalidOid;
    }
}

/* A time does not wrap around midnight here, and only the interval's own time counts. */
static Node *time_in_range(Node *key, const char *sign, Node *offset)
{
    const Interval *interval = constant_interval(offset);
    if (interval == NULL || interval->month != 0 || interval->day != 0)
        return NULL;
    return make_operator(key, sign, make_decimal(interval->time, 6));
}

static List *range_conditions(Node *offset)
{
    if (exprType(offset) == INTERVALOID)
        return list_make1(make_operator(
            offset, ">=", make_constant(INTERVALOID, IntervalPGetDatum(palloc0(sizeof(Interval))))));
    Oid type = exprType(offset);
    List *conditions = list_make1(make_operator(offset, ">=", make_cast(make_int4(0), type)));
    return type == FLOAT8OID || type == NUMERICOID
               ? lappend(conditions,
                         make_operator(offset, "<", make_cast(make_float8(get_float8_infinity()), type)))
               : conditions;
}

static bool may_recede(Oid type, Node *offset)
{
    const Interval *interval = constant_interval(offset);
    return exprType(offset) == INTERVALOID &&
           (interval == NULL || interval->month != 0 || (interval->day != 0 && type == TIMESTAMPTZOID));
}

static Node *range_end(const WindowClause *window, WindowFrame *frame, Node *key, Node *offset, bool precedes)
{
    const char *sign = precedes == window->inRangeAsc ? "-" : "+";
    Oid type = range_type(key);
    if (!OidIsValid(type))
        return NULL;
    if (expr_kind(key) == KIND_TIME) {
        frame->key = CALL(F_EXTRACT_TEXT_TIME, make_text("epoch"), key);
        return time_in_range(frame->key, sign, offset);
    }
    frame->key = make_cast(key, type);
    frame->offsets_may_recede |= may_recede(type, offset);
    return make_operator(frame->key, sign,
                         exprType(offset) == INTERVALOID ? offset : make_cast(offset, type));
}

/* PostgreSQL raises this error before it reads a row, and so before any other. */
static bool is_invalid_offset(const WindowClause *window, Node *offset)
{
    Datum value;
    if (!constant_datum(offset, &value))
        return IsA(offset, Const);
    return !(window->frameOptions & FRAMEOPTION_RANGE) && DatumGetInt64(value) < 0;
}

const char *frame_of_window(PlannerInfo *root, const WindowClause *window, WindowFrame *frame,
                            List **conditions)
{
    static const int precedes[] = {FRAMEOPTION_START_OFFSET_PRECEDING, FRAMEOPTION_END_OFFSET_PRECEDING};
    /* From 16 on, a frame that no function heeds is replaced, and its offsets are left behind. */
    *frame = (WindowFrame){
        .options = window->frameOptions,
        .offsets = {window->frameOptions & FRAMEOPTION_START_OFFSET ? window->startOffset : NULL,
                    window->frameOptions & FRAMEOPTION_END_OFFSET ? window->endOffset : NULL},
        .descending = !window->inRangeAsc,
        .nulls_first = window->inRangeNullsFirst};
    for (int end = 0; end < 2; end++) {
        Node *offset = frame->offsets[end];
        if (offset == NULL)
            continue;
        const char *obstacle = early_value_obstacle(root, offset);
        if (obstacle)
            return obstacle;
        if (is_invalid_offset(window, offset))
            return "a frame offset that is NULL or negative";
        *conditions = lappend(*conditions, make_is_not_null(offset));
        if (!(window->frameOptions & FRAMEOPTION_RANGE)) {
            *conditions =
                list_concat(*conditions, list_make2(make_operator(offset, ">=", make_int8(0)),
                                                    make_operator(offset, "<", make_int8(MAX_ROW_OFFSET))));
            continue;
        }
        Node *key = without_grouping_marks(
            root, get_sortgroupclause_expr(linitial(window->orderClause), root->processed_tlist));
        frame->offsets[end] =
            is_built_in(end ? window->endInRangeFunc : window->startInRangeFunc)
                ? range_end(window, frame, key, offset, window->frameOptions & precedes[end])
                : NULL;
        if (frame->offsets[end] == NULL)
            return psprintf("RANGE with an offset over type %s", format_type_be(exprType(key)));
        if ((obstacle = clause_obstacle(root, frame->offsets[end])))
            return obstacle;
        *conditions = list_concat(*conditions, range_conditions(offset));
    }
    return NULL;
}
