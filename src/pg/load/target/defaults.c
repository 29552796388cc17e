/* Evaluates defaults as COPY does: for each row, in the order of the columns. */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/rel.h"

#include "pg/load/target/defaults.h"

Defaults *defaults_create(Relation table, ExprContext *context)
{
    int most = RelationGetNumberOfAttributes(table);
    Defaults *defaults = palloc(sizeof *defaults);
    *defaults = (Defaults){.columns = palloc(most * sizeof(int)),
                           .values = palloc(most * sizeof(ExprState *)),
                           .context = context};
    return defaults;
}

void defaults_add(Defaults *defaults, int column, Expr *value)
{
    defaults->columns[defaults->count] = column;
    defaults->values[defaults->count++] = ExecInitExpr(expression_planner(value), NULL);
}

void defaults_add_missing(Defaults *defaults, Relation table, const Bitmapset *supplied)
{
    for (int i = 0; i < RelationGetNumberOfAttributes(table); i++) {
        Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(table), i);
        if (attribute->attisdropped || attribute->attgenerated || bms_is_member(i, supplied))
            continue;

        Node *value = build_column_default(table, i + 1);
        if (value)
            defaults_add(defaults, i, (Expr *)value);
    }
}

void defaults_fill(const Defaults *defaults, Datum *values, bool *nulls)
{
    for (int i = 0; i < defaults->count; i++)
        values[defaults->columns[i]] =
            ExecEvalExpr(defaults->values[i], defaults->context, &nulls[defaults->columns[i]]);
}
