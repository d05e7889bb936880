/* A gang's slots: the parts of each saved value, side by side. Masks are kept as bits where the host has them so. */
#include "codegen/emitter.h"

static uint32_t part_bytes(const Emitter *e, const IrSlot *slot) {
    if (!has_vector_parts(e, &slot->shape)) return ir_bytes(slot->type);
    if (slot->type != IR_I1) return e->lanes * ir_bytes(slot->type);
    return e->host.mask_registers ? (uint32_t)divide_up(e->lanes, 8) : e->lanes * (uint32_t)sizeof(uint32_t);
}

void lay_out_slots(Emitter *e) {
    static const uint32_t scheduler[IR_SCHEDULER_SLOTS] = {
        offsetof(CodeWarp, running), offsetof(CodeWarp, participants), offsetof(CodeWarp, request),
        offsetof(CodeWarp, offered), offsetof(CodeWarp, exchanged)};
    const IrKernel *kernel = e->kernel;
    uint32_t *offsets = arena_array(e->arena, uint32_t, kernel->slots.count),
             fixed = kernel->general ? IR_SCHEDULER_SLOTS : 0;
    uint32_t end = kernel->general ? sizeof(CodeWarp) : 0;
    for (uint32_t i = 0; i < fixed; i++) offsets[i] = scheduler[i];
    /* Widest first, so that each is aligned with no gaps. */
    for (uint32_t size = MAX_LANES * sizeof(uint64_t); size; size /= 2) {
        for (uint32_t i = fixed; i < kernel->slots.count; i++) {
            const IrSlot *slot = &kernel->slots.items[i];
            if (part_bytes(e, slot) != size) continue;
            offsets[i] = end;
            end += size << __builtin_popcount(part_mask(e, &slot->shape));
        }
    }
    e->slot_bytes = (uint32_t)round_up(end, 64);
    e->slot_offsets = offsets;
}

/* Masks are loaded as masks: LLVM 19 never finishes combining two that were cast from integers. */
static Value read_part(Emitter *e, const IrSlot *slot, Value pointer) {
    return tagged(e, load(e, part_type(e, slot->type, false, &slot->shape), pointer), NULL);
}

void emit_save(Emitter *e, const IrInst *inst) {
    const IrSlot *slot = &e->kernel->slots.items[inst->imm];
    Type type = part_type(e, slot->type, false, &slot->shape);
    int64_t offset = e->slot_offsets[inst->imm];
    if (inst->args[1]->op == IR_undef) return;
    each_part(slice, e, &slot->shape) {
        Value pointer = offset_imm(e, e->slots, offset), part = part_at(e, inst->args[1], slice, type);
        Value mask = value_at(e, inst->args[IR_MASK], slice, is_vector(part));
        if (!is_all_ones(mask))
            part = slot->type == IR_I1 ? choose(e, mask, part, read_part(e, slot, pointer))
                                       : blend_with_memory(e, mask, part, pointer, NULL);
        tagged(e, store(e, part, pointer), NULL);
        offset += part_bytes(e, slot);
    }
}

void emit_restore(Emitter *e, const IrInst *inst) {
    const IrSlot *slot = &e->kernel->slots.items[inst->imm];
    Value *parts = new_parts(e, inst, 1);
    int64_t offset = e->slot_offsets[inst->imm];
    each_part(slice, e, &slot->shape) {
        parts[slice] = read_part(e, slot, offset_imm(e, e->slots, offset));
        offset += part_bytes(e, slot);
    }
}
