/* Instructions first name values by number. Slots are given out last, when every value's lifetime
 * is known. */
#include "engine/backend/gpu/codegen/assemble.h"

#include <limits.h>

#define NO_OPERAND (-1) /* the first constant */

_Static_assert((int)DO_ROW == (int)OP_LITERAL && DO_CELL_SPAN - DO_CODE == OP_CELL_SPAN - OP_CODE,
               "operations are their own codes");

typedef struct Loop {
    u32 first;
    u32 last;
} Loop;

typedef struct Assembler {
    const Pass *pass;
    Query *query;
    Assembly *out;
    short *operands; /* by node: what holds it now, or NO_OPERAND */
    const Node **computed;
    u32 computed_count;
    u32 value_count;
    u32 room_words;
    Loop *loops; /* each after those within it */
    u32 loop_count;
    bool saves_slots; /* by computing again what checks and accumulators share */
} Assembler;

static u32 add(Assembler *assembler, Instruction instruction)
{
    return PUSH(assembler->query, assembler->out->instructions, assembler->out->instruction_count,
                instruction);
}

static short add_constant(Assembler *assembler, i128 value)
{
    return (short)~PUSH(assembler->query, assembler->out->constants, assembler->out->constant_count, value);
}

static short new_value(Assembler *assembler)
{
    return (short)assembler->value_count++;
}

static short define(Assembler *assembler, const Node *node)
{
    if (!node)
        return NO_OPERAND;
    short value = assembler->operands[node->number] = new_value(assembler);
    return value;
}

static bool is_on_text(Op op)
{
#define OR_IS(name, R, A, B, C, definition) || op == OP_##name
    return false TEXT_OPERATIONS(OR_IS) TRANSIENT_OPERATIONS(OR_IS);
}

/* Computes the node, unless that has been done. */
static short operand(Assembler *assembler, const Node *node)
{
    if (!node || assembler->operands[node->number] != NO_OPERAND)
        return node ? assembler->operands[node->number] : NO_OPERAND;
    if (node->uniform)
        return assembler->operands[node->number] = add_constant(assembler, node->value);
    Instruction instruction = {node->op == OP_ROW ? DO_ROW : node->op, .number = assembler->room_words};
    assembler->room_words += node->room_words;
    assembler->out->has_text |= is_on_text(node->op);
    instruction.a = operand(assembler, node->args[0]);
    instruction.b = operand(assembler, node->args[1]);
    instruction.c = operand(assembler, node->args[2]);
    if (node->column) {
        instruction.code = DO_CODE + (node->op - OP_CODE);
        instruction.detail = node->column->approximate;
        instruction.a = add_constant(assembler, (i64)node->column->readers);
    }
    instruction.to = define(assembler, node);
    add(assembler, instruction);
    assembler->computed[assembler->computed_count++] = node;
    return instruction.to;
}

static u32 add_simple(Assembler *assembler, InstructionCode code, short to, short a, u32 number)
{
    return add(assembler, (Instruction){code, 0, number, to, a, NO_OPERAND, NO_OPERAND});
}

static void jump_here(Assembler *assembler, u32 from)
{
    assembler->out->instructions[from].number = assembler->out->instruction_count;
}

static void forget(Assembler *assembler, u32 mark)
{
    while (assembler->computed_count > mark)
        assembler->operands[assembler->computed[--assembler->computed_count]->number] = NO_OPERAND;
}

static void add_actions(Assembler *assembler, const Action *action);

/* What the condition computes holds only for a candidate, and only for the lanes that had one. */
static void add_trial(Assembler *assembler, const Action *probe, short walk, u32 top)
{
    u32 mark = assembler->computed_count;
    Instruction trial = {
        DO_TRY, (probe->first_only ? TRY_FIRST_ONLY : 0) | (probe->address ? TRY_HAS_LINKS : 0), top, walk};
    trial.b = operand(assembler, probe->error);
    trial.a = operand(assembler, probe->condition);
    trial.c = operand(assembler, probe->address);
    add(assembler, trial);
    forget(assembler, mark);
}

static void add_probe(Assembler *assembler, const Action *probe)
{
    short first = operand(assembler, probe->value), walk = new_value(assembler),
          match = define(assembler, probe->result);
    add(assembler,
        (Instruction){DO_START_WALK, probe->keep_unmatched, 0, walk, first, NO_OPERAND, NO_OPERAND});
    u32 top = add_simple(assembler, DO_CANDIDATE, match, walk, 0);
    add_trial(assembler, probe, walk, top);
    u32 rest = assembler->out->instruction_count;
    if (!probe->first_only) {
        add_actions(assembler, probe + 1);
        add_simple(assembler, DO_JUMP, NO_OPERAND, NO_OPERAND, top);
    }
    jump_here(assembler, top);
    u32 last = add_simple(assembler, probe->first_only ? DO_FIRST_MATCH : DO_UNMATCHED, match, walk, rest);
    PUSH(assembler->query, assembler->loops, assembler->loop_count, (Loop){top, last});
    if (probe->first_only) {
        add_actions(assembler, probe + 1);
        jump_here(assembler, last);
    }
}

static void add_grouping(Assembler *assembler, const GroupSink *grouping)
{
    for (u32 i = 0; i < grouping->shape.key_words; i++)
        add_simple(assembler, DO_KEY, NO_OPERAND, operand(assembler, grouping->key[i]), i);
    add_simple(assembler, DO_FIND_GROUP, NO_OPERAND, operand(assembler, grouping->position), 0);
    assembler->out->accumulator_kinds = NEW(assembler->query, u8, grouping->accumulator_count);
    u32 mark = assembler->computed_count;
    for (u32 i = 0; i < grouping->accumulator_count && assembler->value_count < SHRT_MAX; i++) {
        const Accumulator *accumulator = &grouping->accumulators[i];
        assembler->out->accumulator_kinds[i] = accumulator->kind;
        add(assembler, (Instruction){DO_ACCUMULATE, accumulator->kind, i, NO_OPERAND,
                                     operand(assembler, accumulator->value), NO_OPERAND, NO_OPERAND});
        if (assembler->saves_slots)
            forget(assembler, mark);
    }
}

static u32 add_plain_action(Assembler *assembler, const Action *action)
{
    static const InstructionCode codes[] = {
        [ACTION_FILTER] = DO_FILTER,     [ACTION_CHECK] = DO_CHECK,
        [ACTION_APPEND] = DO_APPEND,     [ACTION_STORE] = DO_STORE,
        [ACTION_SET_BIT] = DO_SET_BIT,   [ACTION_CLAIM_BIT] = DO_CLAIM_BIT,
        [ACTION_EXCHANGE] = DO_EXCHANGE, [ACTION_COPY_BYTES] = DO_COPY_BYTES,
        [ACTION_KEEP] = DO_KEEP};
    Instruction instruction = {codes[action->kind],
                               action->kind == ACTION_STORE      ? action->width
                               : action->kind == ACTION_EXCHANGE ? action->value->uniform
                                                                 : action->address != NULL,
                               action->offset, .c = NO_OPERAND};
    instruction.a = operand(assembler, action->value);
    instruction.b = operand(assembler, action->address);
    instruction.to = define(assembler, action->result);
    return add(assembler, instruction);
}

static void add_actions(Assembler *assembler, const Action *action)
{
    for (; action < assembler->pass->actions + assembler->pass->action_count; action++) {
        if (action->kind == ACTION_PROBE) {
            add_probe(assembler, action);
            return;
        }
        if (action->kind == ACTION_GROUP) {
            add_grouping(assembler, action->grouping);
            return;
        }
        u32 mark = assembler->computed_count, added = add_plain_action(assembler, action);
        if (action->kind == ACTION_CHECK && assembler->saves_slots && assembler->value_count < SHRT_MAX)
            forget(assembler, mark);
        if (action->kind == ACTION_FILTER) {
            add_actions(assembler, action + 1);
            jump_here(assembler, added);
            return;
        }
    }
}

/* A value from before a loop that is used within it must outlast every round. */
static Loop *find_lifetimes(const Assembler *assembler)
{
    Loop *lifetimes = NEW(assembler->query, Loop, assembler->value_count);
    for (u32 at = assembler->out->instruction_count; at-- > 0;) {
        const Instruction *instruction = &assembler->out->instructions[at];
        short values[] = {instruction->to, instruction->a, instruction->b, instruction->c};
        for (size_t i = 0; i < sizeof values / sizeof *values; i++)
            if (values[i] >= 0)
                lifetimes[values[i]] = (Loop){at, MAX(lifetimes[values[i]].last, at)};
    }
    for (const Loop *loop = assembler->loops; loop < assembler->loops + assembler->loop_count; loop++)
        for (Loop *lifetime = lifetimes; lifetime < lifetimes + assembler->value_count; lifetime++)
            if (lifetime->first < loop->first && lifetime->last >= loop->first)
                lifetime->last = MAX(lifetime->last, loop->last);
    return lifetimes;
}

/* The lowest free slot is taken, so that a lane keeps to as little memory as it can. */
static bool assign_slots(const Assembler *assembler)
{
    const Loop *lifetimes = find_lifetimes(assembler);
    short *slots = NEW(assembler->query, short, assembler->value_count);
    u32 free_from[GENERIC_SLOTS] = {0};
    for (u32 at = 0; at < assembler->out->instruction_count; at++) {
        Instruction *instruction = &assembler->out->instructions[at];
        if (instruction->to >= 0 && lifetimes[instruction->to].first == at) {
            short slot = 0;
            while (slot < GENERIC_SLOTS && free_from[slot] > at)
                slot++;
            if (slot == GENERIC_SLOTS)
                return false;
            free_from[slot] = lifetimes[instruction->to].last + 1;
            slots[instruction->to] = slot;
        }
        short *values[] = {&instruction->to, &instruction->a, &instruction->b, &instruction->c};
        for (size_t i = 0; i < sizeof values / sizeof *values; i++)
            if (*values[i] >= 0)
                *values[i] = slots[*values[i]];
    }
    return true;
}

static GenericFilter filter_of(const ScanFilter *filter)
{
    return (GenericFilter){(i64)filter->column->readers,
                           filter->low,
                           filter->high,
                           filter->bitmap ? (i64)filter->bitmap->address : 0,
                           filter->size,
                           filter->shift,
                           filter->kind == SCAN_RANGE,
                           filter->kind == SCAN_SUMMARY,
                           filter->kind == SCAN_ONLY_NULLS,
                           filter->column->approximate};
}

static bool assemble(const Pass *pass, bool saves_slots, Assembly *assembly)
{
    Query *query = pass->graph->query;
    *assembly = (Assembly){.filters = NEW(query, GenericFilter, pass->filter_count)};
    Assembler assembler = {pass,
                           query,
                           assembly,
                           NEW(query, short, pass->node_count),
                           NEW(query, const Node *, pass->node_count),
                           .saves_slots = saves_slots};
    memset(assembler.operands, NO_OPERAND, pass->node_count * sizeof(short));
    for (u32 i = 0; i < pass->filter_count; i++)
        assembly->filters[i] = filter_of(&pass->filters[i]);
    add_constant(&assembler, 0);
    add_actions(&assembler, pass->actions);
    add_simple(&assembler, DO_END, NO_OPERAND, NO_OPERAND, 0);
    const GroupSink *grouping = pass_grouping(pass);
    return MAX(assembler.value_count, assembly->constant_count) < SHRT_MAX &&
           assembler.room_words <= GENERIC_ROOM_WORDS &&
           (!grouping || grouping->shape.key_words <= GENERIC_KEY_WORDS) && assign_slots(&assembler);
}

bool pass_assemble(const Pass *pass, Assembly *assembly)
{
    return assemble(pass, false, assembly) || (pass_grouping(pass) && assemble(pass, true, assembly));
}
