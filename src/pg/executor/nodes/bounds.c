/* Makes a program exact for a role that may not see every row. */
#include "postgres.h"

#include "pg/executor/nodes/bounds.h"
#include "pg/executor/nodes/sources.h"

Program bounds_permitted_program(const QueryState *state)
{
    Program program = state->plan->program;
    bool approximates = false;
    for (i32 i = 0; i < program.pipeline_count; i++)
        approximates |= program.pipelines[i].approximate != 0;
    if (!approximates || sources_are_disclosed(state))
        return program;

    Size size = program.pipeline_count * sizeof(Pipeline);
    program.pipelines = memcpy(palloc(size), program.pipelines, size);
    for (i32 i = 0; i < program.pipeline_count; i++)
        program.pipelines[i].approximate = false;
    return program;
}
