/*
 * Lookups: expressions of one small-domain value, which the backend evaluates once for each value.
 *
 * The values come from dictionaries, which also hold those of deleted rows and of rows that the user may
 * not see. So only built-in code runs on them, and its errors are caught.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "pg/planner/expr/internal.h"

/* The executor supplies it as it does VALUE in a domain's constraint. */
Node *lookup_argument(Oid type, int32 typmod, Oid collation)
{
    CoerceToDomainValue *argument = makeNode(CoerceToDomainValue);
    argument->typeId = type;
    argument->typeMod = typmod;
    argument->collation = collation;
    argument->location = -1;
    return (Node *)argument;
}

/* Finds the one operand of a node that varies from row to row. */
typedef struct OperandSearch {
    Translator *translator;
    bool leaves; /* look for leaves at any depth, rather than direct operands */
    Node *found;
} OperandSearch;

static bool second_operand_found(Node *node, void *context)
{
    OperandSearch *search = context;
    if (!node)
        return false;
    if (IsA(node, List) || IsA(node, CaseWhen) || (search->leaves && !expr_is_leaf(search->translator, node)))
        return expression_tree_walker(node, second_operand_found, search);
    if (expr_is_constant(search->translator, node))
        return false;
    if (search->found)
        return !equal(search->found, node);
    search->found = node;
    return false;
}

static Node *sole_operand(Translator *translator, Node *expr, bool leaves)
{
    OperandSearch search = {.translator = translator, .leaves = leaves};
    if (expr_is_leaf(translator, expr) || expression_tree_walker(expr, second_operand_found, &search))
        return NULL;
    return search.found;
}

/* The innermost small-domain value that the expression is a function of, so that one lookup does the most. */
static Node *find_operand(Translator *translator, Node *expr)
{
    Node *operand = sole_operand(translator, expr, true);
    if (operand && domain_is_small(translator, operand))
        return operand;
    operand = NULL;
    for (Node *inner = expr; (inner = sole_operand(translator, inner, false)) != NULL;)
        if (domain_is_small(translator, inner))
            operand = inner;
    return operand;
}

static Node *replace_operand(Node *node, void *operand)
{
    if (node && equal(node, operand))
        return lookup_argument(exprType(node), exprTypmod(node), exprCollation(node));
    return expression_tree_mutator(node, replace_operand, operand);
}

i32 translate_lookup(Translator *translator, Node *expr)
{
    ProgramBuilder *builder = translator->builder;
    Node *operand = find_operand(translator, expr);
    if (!operand)
        return NONE;
    Node *function = replace_operand(expr, operand);
    if (!expr_is_contained(function))
        return NONE;
    i32 value = translate_expr(translator, operand);
    return emit(builder, EXPR_LOOKUP, value_type_of(exprType(expr)), &value, 1,
                builder_add_function(builder, function));
}

i32 translate_lookup_or(Translator *translator, Node *expr, i32 direct)
{
    i32 lookup = direct == NONE ? NONE : translate_lookup(translator, expr);
    if (lookup == NONE)
        return direct;
    const Program *program = &translator->builder->program;
    ProgramExpr plain = program->exprs[lookup];
    return emit(translator->builder, EXPR_LOOKUP, plain.type,
                (i32[]){program->lists[plain.args.first], direct}, 2, plain.value);
}
