/* What the parts of the kernel generator share: the text, the argument's words, and which values exist. */
#ifndef STRATA_ENGINE_BACKEND_GPU_CODEGEN_EMITTER_H
#define STRATA_ENGINE_BACKEND_GPU_CODEGEN_EMITTER_H

#include "engine/backend/gpu/codegen/generate.h"

typedef enum GroupTier {
    TIER_NONE,
    TIER_REGISTERS,
    TIER_PRIVATE,
    TIER_CACHED,
    TIER_NARROW,
    TIER_GLOBAL,
} GroupTier;

typedef struct Emitter {
    const Pass *pass;
    Query *query;
    KernelSource source;
    Writer *text; /* without it, what would be written only goes into the source's `shape` */
    const GroupSink *grouping;
    GroupTier tier;
    const ScanFilter *folded; /* whose bitmap each block keeps in shared memory, if any */
    bool unrolled;            /* the row loop is over a lane's 32 slots, not over a list of rows */
    bool *preloaded;          /* by column: its lane is in registers */
    bool *is_computed;        /* by node */
    const Node **computed;
    u32 computed_count;
} Emitter;

/* Besides text, `format` may hold %u (a u32), %s, %n (a node's value) and %w (an i64, as a new word). It and
 * the strings must be literals, since a shape goes by their addresses. */
void emit(Emitter *emitter, const char *format, ...);

const char *emit_type_of(const Node *node);

/* Does this kernel know the column's widths? */
bool emit_reads_steadily(const Emitter *emitter, const ColumnView *view);

/* Declares the constants, once for the kernel, and the variables, once for each row. */
void emit_constants(Emitter *emitter);
void emit_variables(Emitter *emitter);

/* Computes the node and its operands, unless that has been done. */
void emit_value(Emitter *emitter, const Node *node);

/* Values computed since `computed_count` was `mark` are no longer to be trusted. */
void emit_forget(Emitter *emitter, u32 mark);

/* All that happens to one row, from `action` on. */
void emit_actions(Emitter *emitter, const Action *action);

/* The arguments of an ACTION_APPEND that follow the count of rows. */
void emit_append_arguments(Emitter *emitter, const Action *append);

void emit_choose_folded_filter(Emitter *emitter);

/* Once for the kernel, and once for each tile. */
void emit_bitmaps(Emitter *emitter);
void emit_scan_filters(Emitter *emitter);

/* It takes back the folded filter if the groups need the shared memory more, and unrolling if adding to
 * them is long. */
void emit_choose_group_tier(Emitter *emitter);
void emit_groups_start(Emitter *emitter);
void emit_groups_add(Emitter *emitter);
void emit_groups_finish(Emitter *emitter);

/* Before and after the unrolled loop over a lane's slots. */
void emit_groups_open_slots(Emitter *emitter);
void emit_groups_close_slots(Emitter *emitter);

#endif
