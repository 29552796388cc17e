/* A hash table of expressions. */
#include "postgres.h"

#include "common/hashfn.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"

#include "pg/planner/base/expr_map.h"

#define FIRST_CAPACITY 8

typedef struct ExprEntry {
    const Node *expr;
    uint32 digest;
    int number;
    char status;
} ExprEntry;

/* It need not tell all nodes apart, but must use only what equal() compares. */
static uint32 own_digest(const Node *node)
{
    const Const *constant = (const Const *)node;
    switch (nodeTag(node)) {
    case T_Var:
        return hash_combine(((const Var *)node)->varno, ((const Var *)node)->varattno);
    case T_Const:
        return constant->constisnull
                   ? 0
                   : datum_image_hash(constant->constvalue, constant->constbyval, constant->constlen);
    case T_Param:
        return ((const Param *)node)->paramid;
    case T_Aggref:
        return ((const Aggref *)node)->aggfnoid;
    case T_FuncExpr:
        return ((const FuncExpr *)node)->funcid;
    case T_OpExpr:
        return ((const OpExpr *)node)->opno;
    default:
        return nodeTag(node);
    }
}

/* Two placeholders of one number are equal, whatever has become of their expressions. */
static bool add_to_digest(Node *node, void *digest)
{
    if (node == NULL)
        return false;
    *(uint32 *)digest = hash_combine(*(uint32 *)digest, own_digest(node));
    return !IsA(node, PlaceHolderVar) && expression_tree_walker(node, add_to_digest, digest);
}

static uint32 expr_digest(const Node *expr)
{
    uint32 digest = 0;
    add_to_digest((Node *)expr, &digest);
    return murmurhash32(digest);
}

#define BY_ADDRESS(table) ((table)->private_data != NULL)

#define SH_PREFIX expr_table
#define SH_ELEMENT_TYPE ExprEntry
#define SH_KEY_TYPE const Node *
#define SH_KEY expr
#define SH_HASH_KEY(table, key) (BY_ADDRESS(table) ? murmurhash32((uintptr_t)(key) / 8) : expr_digest(key))
#define SH_EQUAL(table, a, b) (BY_ADDRESS(table) ? (a) == (b) : equal(a, b))
#define SH_STORE_HASH
#define SH_GET_HASH(table, entry) (entry)->digest
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

const int *expr_map_find(const ExprMap *map, const Node *expr)
{
    const ExprEntry *entry = map->table ? expr_table_lookup(map->table, expr) : NULL;
    return entry ? &entry->number : NULL;
}

int expr_map_add(ExprMap *map, const Node *expr, int number)
{
    if (map->table == NULL)
        map->table = expr_table_create(CurrentMemoryContext, FIRST_CAPACITY, map->by_address ? map : NULL);
    bool found;
    ExprEntry *entry = expr_table_insert(map->table, expr, &found);
    if (!found)
        entry->number = number;
    return entry->number;
}

List *exprs_distinct(const List *exprs)
{
    ExprMap places = {0};
    List *distinct = NIL;
    ListCell *cell;
    foreach (cell, exprs)
        if (expr_map_add(&places, lfirst(cell), list_length(distinct)) == list_length(distinct))
            distinct = lappend(distinct, lfirst(cell));
    return distinct;
}
