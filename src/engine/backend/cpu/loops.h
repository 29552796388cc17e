/* A vector loop for each operation. */
#ifndef STRATA_ENGINE_BACKEND_CPU_LOOPS_H
#define STRATA_ENGINE_BACKEND_CPU_LOOPS_H

#include "engine/backend/cpu/worker.h"
#include "engine/ir/node.h"

/* Which of the operands a, b and c have a value for each row. The others have one for all. */
typedef enum LoopForm {
    LOOP_ALL_VARY,
    LOOP_A_VARIES,
    LOOP_B_VARIES,
} LoopForm;

/* No operand is NULL: an absent one points at anything. */
void loop_run(Op op, LoopForm form, u32 count, void *result, const void *const *operands);

/* Likewise, with the results' bytes in the worker's scratch memory. */
void loop_run_transient(CpuWorker *worker, const Node *node, LoopForm form, u32 count, Text *result,
                        const void *const *operands);

#endif
