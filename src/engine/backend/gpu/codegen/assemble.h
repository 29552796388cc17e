/* Writes a pass as instructions for the generic kernel. */
#ifndef STRATA_ENGINE_BACKEND_GPU_CODEGEN_ASSEMBLE_H
#define STRATA_ENGINE_BACKEND_GPU_CODEGEN_ASSEMBLE_H

#include "cuda/generic.h"
#include "engine/ir/pass.h"

/* Its arrays are the query's. */
typedef struct Assembly {
    Instruction *instructions;
    i128 *constants;
    GenericFilter *filters;
    u8 *accumulator_kinds;
    u32 instruction_count;
    u32 constant_count;
    bool has_text; /* any of TEXT_OPERATIONS or TRANSIENT_OPERATIONS */
} Assembly;

/* The pass is numbered, and its uniform nodes and its readers are set. False if it is too large for that
 * kernel. */
bool pass_assemble(const Pass *pass, Assembly *assembly);

#endif
