#include "engine/backend/cpu/loops.h"

#include "common/plane/vector.h"

#define ELEMENT_N(operand, at) (operand)[at]
#define ELEMENT_W(operand, at) (operand)[at]
#define ELEMENT_Z(operand, at) 0

#define EACH_ROW(name, A, B, C, a_at, b_at, c_at)                                                            \
    for (size_t i = 0; i < count; i++)                                                                       \
    result[i] = op_##name(ELEMENT_##A(a, a_at), ELEMENT_##B(b, b_at), ELEMENT_##C(c, c_at))

#define DEFINE_LOOP(name, R, A, B, C, definition)                                                            \
    TILE_LOOP void loop_##name(LoopForm form, size_t count, Operand##R *restrict result,                     \
                               const Operand##A *restrict a, const Operand##B *restrict b,                   \
                               const Operand##C *restrict c)                                                 \
    {                                                                                                        \
        if (form == LOOP_A_VARIES)                                                                           \
            EACH_ROW(name, A, B, C, i, 0, 0);                                                                \
        else if (form == LOOP_B_VARIES)                                                                      \
            EACH_ROW(name, A, B, C, 0, i, 0);                                                                \
        else                                                                                                 \
            EACH_ROW(name, A, B, C, i, i, i);                                                                \
    }
OPERATIONS(DEFINE_LOOP)

void loop_run(Op op, LoopForm form, u32 count, void *result, const void *const *operands)
{
    switch (op) {
#define CALL_LOOP(name, R, A, B, C, definition)                                                              \
    case OP_##name:                                                                                          \
        loop_##name(form, count, result, operands[0], operands[1], operands[2]);                             \
        break;
        OPERATIONS(CALL_LOOP)
    default:
        break;
    }
}
