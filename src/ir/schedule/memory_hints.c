/* Marks the accesses that may bypass the usual way to memory. Needs host addresses.
 *
 * IR_STREAMING: a store through a root pointer that the kernel never loads through. Whether it does bypass the caches
 * is decided as it runs, by how much has been written.
 * IR_DEFERRED: an integer addition whose result is unused, after which the block neither touches global memory in any
 * other way nor tells anyone that it has. Nothing can then see when it happens before the launch ends. */
#include "ir/schedule/schedule.h"

static const IrInst *root_of(const IrInst *access) {
    const IrInst *value = access->args[IR_BASE];
    while (value->op == IR_add || value->op == IR_translate) value = value->args[0];
    return value;
}

static bool is_global(const IrInst *inst) { return ir_has(inst, OP_MEMORY) && ir_address_type(inst->space) == IR_I64; }

static bool publishes(const IrInst *inst) {
    if (inst->op == IR_builtin) return !(ir_builtin_flags(inst->imm) & BUILTIN_PURE);
    return inst->op == IR_fence || (is_global(inst) && inst->flags & IR_VOLATILE && inst->op != IR_atomic);
}

void ir_mark_streaming(IrFunction *function) {
    bool *read = arena_array(ir_arena(function), bool, function->inst_count);
    ir_each_block(block, function) {
        ir_each_inst(inst, block) {
            if (publishes(inst) || (inst->op == IR_atomic && is_global(inst) && !(inst->flags & IR_DEFERRED))) return;
            if (inst->op == IR_load && is_global(inst)) read[root_of(inst)->id] = true;
        }
    }
    ir_each_block(block, function)
        ir_each_inst(inst, block)
            if (inst->op == IR_store && inst->space == IR_GLOBAL && !read[root_of(inst)->id])
                inst->flags |= IR_STREAMING;
}

void ir_mark_deferred(IrFunction *function) {
    const uint32_t *uses = ir_count_uses(function);
    bool *observed = arena_array(ir_arena(function), bool, function->blocks.count); /* from the block's start on */
    for (bool changed = true; changed;) {
        changed = false;
        for (uint32_t id = function->blocks.count; id--;) {
            const IrBlock *block = function->blocks.items[id];
            bool later = false;
            for (uint32_t i = 0; i < block->successor_count; i++) later |= observed[block->successors[i]->id];
            for (IrInst *inst = block->last; inst; inst = inst->previous) {
                bool counts =
                    inst->op == IR_atomic && inst->space == IR_GLOBAL && inst->kind == IR_ATOMIC_ADD && !uses[inst->id];
                if (counts)
                    inst->flags = later ? inst->flags & ~IR_DEFERRED : inst->flags | IR_DEFERRED;
                else
                    later |=
                        publishes(inst) || inst->op == IR_builtin || (is_global(inst) && !(inst->flags & IR_READ_ONLY));
            }
            changed |= later != observed[id];
            observed[id] = later;
        }
    }
}
