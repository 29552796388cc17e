#include "engine/backend/gpu/primitive_kernels.h"

#include "engine/backend/gpu/stream.h"

#define SOURCE(name, header, function)                                                                       \
    "#include \"cuda/" #header ".cuh\"\nextern \"C\" __global__ void __launch_bounds__(PRIMITIVE_THREADS)\n" \
    "run_pass(const __grid_constant__ PrimitiveLaunch launch)\n{\n" #function "(launch);\n}\n",

static KernelSource source_of(Primitive primitive)
{
    static const char *const texts[] = {PRIMITIVES(SOURCE)};
    return kernel_of_text(texts[primitive], PRIMITIVE_THREADS);
}

void primitives_prepare(Card *card, Query *query, KernelPreparer prepare)
{
    for (Primitive primitive = 0; primitive < PRIMITIVE_COUNT; primitive++) {
        KernelSource source = source_of(primitive);
        prepare(card, query, &source);
    }
}

Kernel primitive_kernel(Query *query, Primitive primitive)
{
    KernelSource source = source_of(primitive);
    return kernel_get(query, &source);
}

u64 primitive_resident_blocks(const Query *query, Kernel kernel)
{
    return (u64)MAX(kernel.blocks_per_multiprocessor, 1) * query_card(query)->multiprocessors;
}

void primitive_launch(Query *query, Kernel kernel, u64 blocks, PrimitiveLaunch argument)
{
    REQUIRE(query, cuLaunchKernel, kernel.function, (u32)blocks, 1, 1, PRIMITIVE_THREADS, 1, 1, 0,
            stream_use(query), (void *[]){&argument}, NULL);
}

void primitive_launch_up_to(Query *query, Primitive primitive, u64 blocks, PrimitiveLaunch argument)
{
    if (blocks == 0)
        return;
    Kernel kernel = primitive_kernel(query, primitive);
    primitive_launch(query, kernel, MIN(blocks, primitive_resident_blocks(query, kernel)), argument);
}
