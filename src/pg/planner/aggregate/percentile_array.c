/* Splits an aggregate that gives several percentiles, and puts its array together again. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "pg/planner/aggregate/percentile_array.h"
#include "pg/planner/base/nodes.h"

static Oid single_form(Oid function)
{
    if (function == F_PERCENTILE_CONT__FLOAT8_FLOAT8)
        return F_PERCENTILE_CONT_FLOAT8_FLOAT8;
    return function == F_PERCENTILE_DISC__FLOAT8_ANYELEMENT ? F_PERCENTILE_DISC_FLOAT8_ANYELEMENT
                                                            : InvalidOid;
}

List *percentile_array_elements(const Aggref *aggref)
{
    Datum constant;
    if (!single_form(aggref->aggfnoid) || !constant_datum(linitial(aggref->aggdirectargs), &constant))
        return NIL;
    ArrayType *fractions = DatumGetArrayTypeP(constant);
    if (ARR_NDIM(fractions) != 1 || ARR_LBOUND(fractions)[0] != 1 || ARR_HASNULL(fractions))
        return NIL;

    List *elements = NIL;
    for (int i = 0; i < ARR_DIMS(fractions)[0]; i++) {
        Aggref *element = memcpy(palloc(sizeof(Aggref)), aggref, sizeof(Aggref));
        element->aggfnoid = single_form(aggref->aggfnoid);
        element->aggtype = get_element_type(aggref->aggtype);
        element->aggdirectargs = list_make1(make_float8(((const double *)ARR_DATA_PTR(fractions))[i]));
        elements = lappend(elements, element);
    }
    return elements;
}

/* Over no values it is NULL, and not an array of NULLs. */
Expr *percentile_array_result(const Aggref *aggref, List *elements)
{
    return (Expr *)make_if(make_is_not_null(linitial(elements)), make_array(aggref->aggtype, elements), NULL);
}
