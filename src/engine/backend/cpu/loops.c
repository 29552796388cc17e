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

/* Results lie end to end, in pieces of scratch memory of this many words and one row's room. */
#define PIECE_WORDS 2048

#define DEFINE_TRANSIENT_LOOP(name, R, A, B, C, definition)                                                  \
    static u32 loop_##name(LoopForm form, u32 i, u32 count, Text *result, const Operand##A *a,               \
                           const Operand##B *b, const Operand##C *c, u64 *room)                              \
    {                                                                                                        \
        u32 all = form == LOOP_ALL_VARY ? ~0U : 0, of_b = form == LOOP_A_VARIES ? 0 : ~0U,                   \
            of_a = form == LOOP_B_VARIES ? 0 : ~0U;                                                          \
        for (const u64 *end = room + PIECE_WORDS; i < count && room < end; i++) {                            \
            result[i] = op_##name(ELEMENT_##A(a, i & of_a), ELEMENT_##B(b, i & of_b),                        \
                                  ELEMENT_##C(c, i & all), room);                                            \
            room += text_bytes(result[i]) == (const u8 *)room ? text_word_count(result[i]) : 0;              \
        }                                                                                                    \
        (void)all;                                                                                           \
        (void)of_b;                                                                                          \
        return i;                                                                                            \
    }
TRANSIENT_OPERATIONS(DEFINE_TRANSIENT_LOOP)

void loop_run_transient(CpuWorker *worker, const Node *node, LoopForm form, u32 count, Text *result,
                        const void *const *operands)
{
    for (u32 done = 0; done < count;) {
        u64 *room =
            SCRATCH(worker, u64, MIN(PIECE_WORDS, (count - done) * node->room_words) + node->room_words);
        switch (node->op) {
#define CALL_TRANSIENT_LOOP(name, R, A, B, C, definition)                                                    \
    case OP_##name:                                                                                          \
        done = loop_##name(form, done, count, result, operands[0], operands[1], operands[2], room);          \
        break;
            TRANSIENT_OPERATIONS(CALL_TRANSIENT_LOOP)
        default:
            return;
        }
    }
}
