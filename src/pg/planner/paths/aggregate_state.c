/* Builds transition states from the engine's counts and sums, with PostgreSQL's own functions. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"

#include "pg/planner/paths/aggregate_state.h"
#include "pg/planner/base/compat.h"
#include "pg/planner/aggregate/aggregate_rule.h"
#include "pg/planner/base/nodes.h"

/* After a numeric's count and sum come its largest scale, and counts of that, of NaNs and of infinities. */
#define NUMERIC_TRAILER_BYTES (sizeof(int32) + 4 * sizeof(int64))

bool aggregate_has_state(const Aggref *aggref)
{
    const AggregateRule *rule = aggregate_rule(aggref);
    if (rule == NULL || rule->bounds || aggref->aggdistinct || aggref->aggtype == INTERVALOID ||
        (aggref->aggtranstype == INTERNALOID && !NUMERIC_STATES_ARE_KNOWN))
        return false;
    return rule->family != FAMILY_SPREAD && rule->family != FAMILY_PERCENTILE;
}

static Node *make_bytes(int byte, Size count)
{
    bytea *bytes = palloc(VARHDRSZ + count);
    SET_VARSIZE(bytes, VARHDRSZ + count);
    memset(VARDATA(bytes), byte, count);
    return (Node *)makeConst(BYTEAOID, -1, InvalidOid, -1, PointerGetDatum(bytes), false, false);
}

/* It is what numeric_send writes, but with the header's four fields in 32 bits. The weight is signed. */
static Node *serial_numeric(Node *value)
{
    Node *sent = CALL(F_NUMERIC_SEND, value);
    Node *serial = sent;
    for (int field = 3; field >= 0; field--) {
        Node *high_half = make_bytes(0, sizeof(int16));
        if (field == 1)
            high_half = make_if(CALL(F_INT4GT, CALL(F_GET_BYTE, sent, make_int4(2)), make_int4(PG_INT8_MAX)),
                                make_bytes(PG_UINT8_MAX, sizeof(int16)), high_half);
        serial =
            CALL(F_OVERLAY_BYTEA_BYTEA_INT4_INT4, serial, high_half, make_int4(2 * field + 1), make_int4(0));
    }
    return serial;
}

static Node *numeric_state(const Aggref *aggref, Node *count, Node *sum)
{
    Node *state = CALL(F_BYTEACAT, CALL(F_INT8SEND, count), serial_numeric(sum));
    return linitial_oid(aggref->aggargtypes) == NUMERICOID
               ? CALL(F_BYTEACAT, state, make_bytes(0, NUMERIC_TRAILER_BYTES))
               : state;
}

/* The state of no rows is NULL, which combining skips. */
static Node *array_state(Oid type, List *elements, Node *count)
{
    return make_if(CALL(F_INT8GT, count, make_int8(0)), make_array(type, elements), NULL);
}

Node *aggregate_state(const Aggref *aggref, List *parts)
{
    if (aggregate_rule(aggref)->family != FAMILY_AVG)
        return aggref->aggtranstype == INTERNALOID ? numeric_state(aggref, make_int8(1), linitial(parts))
                                                   : linitial(parts);
    Node *count = list_nth(parts, MOMENT_COUNT), *sum = list_nth(parts, MOMENT_SUM);
    if (aggref->aggtranstype == INTERNALOID)
        return numeric_state(aggref, count, sum);
    if (aggref->aggtranstype == INT8ARRAYOID)
        return array_state(INT8ARRAYOID, list_make2(count, CALL(F_INT8_NUMERIC, sum)), count);
    /* An average ignores the third element, which is the sum of squared deviations. */
    Node *from_zero = CALL(F_FLOAT8PL, sum, make_float8(0));
    return array_state(FLOAT8ARRAYOID, list_make3(CALL(F_FLOAT8_INT8, count), from_zero, make_float8(0)),
                       count);
}
