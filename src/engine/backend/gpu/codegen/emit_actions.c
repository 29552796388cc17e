/* A row's actions. Each value is computed where it is first needed, and only for lanes that are
 * still live. */
#include "engine/backend/gpu/codegen/emitter.h"

/* Opens a block in which the two values exist. */
static void open_live_block(Emitter *emitter, const Node *first, const Node *second)
{
    emit(emitter, "if (live) {\n");
    emit_value(emitter, first);
    emit_value(emitter, second);
}

static void emit_next_candidate(Emitter *emitter, const Action *probe)
{
    if (probe->address)
        emit(emitter, "worker.next_candidate(%n, %n)", probe->address, probe->result);
    else
        emit(emitter, "worker.next_candidate(%n)", probe->result);
}

/* Leaves `result` at the first candidate, from the one it holds, that passes; or at 0. */
static void emit_chain_walk(Emitter *emitter, const Action *probe)
{
    u32 mark = emitter->computed_count;
    const Node *result = probe->result;
    emit(emitter, "for (; %n; %n = ", result, result);
    emit_next_candidate(emitter, probe);
    emit(emitter, ") {\n");
    emit_value(emitter, probe->error);
    emit_value(emitter, probe->condition);
    emit(emitter, "worker.check(%n);\nif (%n) break;\n}\n", probe->error, probe->condition);
    emit_forget(emitter, mark);
}

static bool depends_on(const Node *node, const Node *result, u32 depth)
{
    if (!node || node == result || depth == 0)
        return node != NULL;
    return depends_on(node->args[0], result, depth - 1) || depends_on(node->args[1], result, depth - 1) ||
           depends_on(node->args[2], result, depth - 1);
}

/* The probing row's own columns are read before the walk, not once for each candidate. */
static void emit_invariants(Emitter *emitter, const Node *node, const Node *result, u32 depth)
{
    if (!depends_on(node, result, depth))
        emit_value(emitter, node);
    else if (depth > 0)
        for (int i = 0; i < 3; i++)
            emit_invariants(emitter, node->args[i], result, depth - 1);
}

#define INVARIANT_DEPTH 8

static void emit_probe(Emitter *emitter, const Action *probe)
{
    const Node *result = probe->result;
    u32 id = result->number;
    open_live_block(emitter, probe->value, NULL);
    emit_invariants(emitter, probe->condition, result, INVARIANT_DEPTH);
    emit(emitter, "}\n");
    if (probe->first_only) {
        emit(emitter, "%n = live ? %n : 0;\n", result, probe->value);
        emit_chain_walk(emitter, probe);
        if (!probe->keep_unmatched)
            emit(emitter, "live = %n;\n", result);
        emit_actions(emitter, probe + 1);
        return;
    }
    emit(emitter, "u32 next%u = live ? %n : 0;\n", id, probe->value);
    emit(emitter, "for (bool owed%u = %s; __any_sync(WHOLE_WARP, next%u || owed%u); owed%u = false) {\n", id,
         probe->keep_unmatched ? "live" : "false", id, id, id);
    emit(emitter, "%n = next%u;\n", result, id);
    emit_chain_walk(emitter, probe);
    emit(emitter, "next%u = %n ? ", id, result);
    emit_next_candidate(emitter, probe);
    emit(emitter, " : 0;\n");
    emit(emitter, "live = %n || owed%u;\n", result, id);
    emit_actions(emitter, probe + 1);
    emit(emitter, "}\n");
}

static void emit_write(Emitter *emitter, const Action *action)
{
    const Node *address = action->address, *value = action->value;
    switch (action->kind) {
    case ACTION_STORE:
        emit(emitter, "*(%s *)(%n + %u) = %n;\n",
             action->width == 1   ? "u8"
             : action->width == 4 ? "i32"
                                  : "i64",
             address, action->offset, value);
        break;
    case ACTION_SET_BIT:
        emit(emitter, "set_bit(%n, %n);\n", address, value);
        break;
    case ACTION_CLAIM_BIT:
        emit(emitter, "worker.claim_bit(%n, %n);\n", address, value);
        break;
    case ACTION_EXCHANGE:
        emit(emitter, "%n = exchange(%n, %n, %u);\n", action->result, address, value, (u32)value->uniform);
        break;
    default:
        emit(emitter, "copy_bytes(%n, %n);\n", address, value);
        break;
    }
}

/* All of a row's loads go before its stores, which they could not otherwise be moved past. */
static void emit_operands_of_stores(Emitter *emitter, const Action *action)
{
    const Action *end = emitter->pass->actions + emitter->pass->action_count;
    for (; action < end && action->kind == ACTION_STORE; action++)
        emit_value(emitter, action->value);
}

static void emit_lane_action(Emitter *emitter, const Action *action)
{
    open_live_block(emitter, action->value, action->address);
    emit_operands_of_stores(emitter, action);
    if (action->kind == ACTION_FILTER)
        emit(emitter, "live = %n;\n", action->value);
    else if (action->kind == ACTION_CHECK)
        emit(emitter, "worker.check(%n);\n", action->value);
    else
        emit_write(emitter, action);
    emit(emitter, "}\n");
}

void emit_append_arguments(Emitter *emitter, const Action *append)
{
    emit(emitter, "%n", append->value);
    if (append->address)
        emit(emitter, ", (u64 *)%n + %s", append->address,
             emitter->pass->table ? "tile_cursor(tile.segment, tile.index)" : "first / TILE_LANES");
}

static void emit_append(Emitter *emitter, const Action *action)
{
    if (action == emitter->pass->actions && emitter->pass->table) {
        emit(emitter, "%n = first_position + at;\n", action->result);
        return;
    }
    emit(emitter, "%n = worker.append(live, ", action->result);
    emit_append_arguments(emitter, action);
    emit(emitter, ");\n");
}

static void emit_keep(Emitter *emitter, const Action *action)
{
    open_live_block(emitter, action->value, NULL);
    if (action->address)
        emit(emitter, "}\n%n = worker.keep(live, %n, text_store_of(%n));\n", action->result, action->value,
             action->address);
    else
        emit(emitter, "}\nworker.claim_words(live ? text_word_count(%n) : 0);\n", action->value);
}

void emit_actions(Emitter *emitter, const Action *action)
{
    for (; action < emitter->pass->actions + emitter->pass->action_count; action++) {
        if (action->kind == ACTION_PROBE) {
            emit_probe(emitter, action);
            return;
        }
        if (action->kind == ACTION_APPEND)
            emit_append(emitter, action);
        else if (action->kind == ACTION_KEEP)
            emit_keep(emitter, action);
        else if (action->kind == ACTION_GROUP)
            emit_groups_add(emitter);
        else
            emit_lane_action(emitter, action);
    }
}
