/* The order and the containment of inet and cidr values. They are equal when their bytes are. */
#include "postgres.h"

#include "common/rules/datums.h"
#include "pg/planner/expr/internal.h"

static i32 distance(Translator *translator, const Call *call)
{
    return emit(translator->builder, EXPR_NETWORK_DISTANCE, TYPE_EXACT,
                (i32[]){call_argument(translator, call, 0), call_argument(translator, call, 1)}, 2, 0);
}

static i32 prefix_length(Translator *translator, const Call *call, int side)
{
    ProgramBuilder *builder = translator->builder;
    i32 operands[] = {call_argument(translator, call, side), emit_integer(builder, NETWORK_PREFIX_AT)};
    return emit_with(builder, EXPR_BIT_AND,
                     emit(builder, EXPR_FIELD, TYPE_EXACT, operands, lengthof(operands), 1), 0xff);
}

static i32 translate_overlap(Translator *translator, const Call *call, int unused)
{
    return emit_with(translator->builder, EXPR_EQ, distance(translator, call), 0);
}

/* `comparison` is that of the prefixes' lengths. */
static i32 translate_containment(Translator *translator, const Call *call, int comparison)
{
    return emit_binary(translator->builder, EXPR_AND, translate_overlap(translator, call, 0),
                       emit_binary(translator->builder, comparison, prefix_length(translator, call, 0),
                                   prefix_length(translator, call, 1)));
}

/* Where one holds the other, the prefix's length decides and then the address, as they are stored. */
static i32 translate_order(Translator *translator, const Call *call, int comparison)
{
    ProgramBuilder *builder = translator->builder;
    return emit_if(builder, translate_overlap(translator, call, 0),
                   emit_binary(builder, comparison, call_argument(translator, call, 0),
                               call_argument(translator, call, 1)),
                   emit_with(builder, comparison, distance(translator, call), 0));
}

const CallRule network_rules[] = {
    {"&&", 2, translate_overlap},
    {"<<", 2, translate_containment, EXPR_GT},
    {"<<=", 2, translate_containment, EXPR_GE},
    {">>", 2, translate_containment, EXPR_LT},
    {">>=", 2, translate_containment, EXPR_LE},
    {"<", 2, translate_order, EXPR_LT},
    {"<=", 2, translate_order, EXPR_LE},
    {">", 2, translate_order, EXPR_GT},
    {">=", 2, translate_order, EXPR_GE},
    {0},
};
