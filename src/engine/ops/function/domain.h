/*
 * A domain is the distinct sets of operands that rows bring to an expression, numbered from 0. A function is
 * then worked out once for each, and rows read its value from a table. Only rows that come to the expression
 * count, so no code ever sees the value of a row that is deleted or that an earlier condition has dropped.
 *
 * Whatever returns a pointer here may have to wait, as bind_expr says. It then returns NULL, and goes on when
 * it is called again with the same operands.
 */
#ifndef STRATA_ENGINE_OPS_FUNCTION_DOMAIN_H
#define STRATA_ENGINE_OPS_FUNCTION_DOMAIN_H

#include "engine/bind/host_rows.h"
#include "engine/ir/ranked_bitmap.h"
#include "engine/ops/scan/binding.h"

/* Every possible set of operands, as one integer. */
typedef struct Coding {
    Node *code;
    u64 size; /* 0 if there are too many */
} Coding;

typedef struct Domain {
    u64 count;
    Node *number;             /* of a row's operands; any number for a row that does not come */
    const SqlValue *operands; /* of each number, as functions of OP_ROW */
    bool is_whole;            /* it has every code, and a number is the code */

    /* The rest is private to this folder. */
    const SqlValue *brought; /* the operands, as the rows have them */
    SqlValue *keys;
    u32 key_count;
    const void *origin;       /* the guard or the domain whose rows brought it */
    const ProgramExpr *asker; /* that first wanted it, if known */
    u32 step;
    Coding coding;
    RankedBitmap *present;
    GroupsSink sink;
    Relation *groups;
    StoredRows *rows;
    const Strings *strings;
    struct DomainTable *tables;
    struct Domain *next;
} Domain;

Coding domain_coding(Binder *binder, const SqlValue *operands, u32 count);

/* Rows where an operand fails are left out. `expr`, whose operands they are, is optional. */
Domain *domain_reaching(PipelineBinding *binding, const SqlValue *operands, u32 count,
                        const ProgramExpr *expr);

/* Of one operand that is a function of the rows of `outer`. */
Domain *domain_within(PipelineBinding *binding, const Domain *outer, const SqlValue *operand);

/* The operands, where the host can read them. */
const HostRows *domain_fetch(Binder *binder, Domain *domain);

/* The strings of a domain of one operand that is never NULL, by number. */
const Strings *domain_strings(Binder *binder, Domain *domain);

/* Stores functions of the domain's rows, once, and returns what reads them there. */
const SqlValue *domain_store(Binder *binder, Domain *domain, SqlValue *values, u32 count);

#endif
