/* What only an observer needs to know of the PTX: the extents of variables, and the scopes and orders of accesses. */
#include "ir/events.h"
#include "ptx/lower/lower.h"

#include <string.h>

IrInst *lower_object(Lowering *l, IrSpace space, IrInst *start, uint64_t bytes) {
    if (!l->b.function->program->orders) return start;
    IrInst *object = ir_emit(&l->b, IR_object, start->type, bytes, 1, &start);
    object->space = space;
    return object;
}

static bool starts_with(const char *text, const char *prefix) { return !strncmp(text, prefix, strlen(prefix)); }

static uint8_t order_of(const PtxForm *form) {
    static const struct {
        const char *modifier;
        uint8_t order;
    } meanings[] = {
        {"cta", IR_SCOPE_BLOCK},  {"cluster", IR_SCOPE_CLUSTER}, {"acquire", IR_ACQUIRES},
        {"release", IR_RELEASES}, {"relaxed", IR_RELAXED},       {"acq_rel", IR_ACQUIRES | IR_RELEASES},
        {"aligned", IR_ALIGNED},
    };
    const char *name = form->opcode->name;
    unsigned order = 0;
    for (uint32_t i = 0; i < form->modifier_count; i++)
        for (size_t k = 0; k < COUNT_OF(meanings); k++)
            if (!strcmp(form->modifiers[i], meanings[k].modifier)) order |= meanings[k].order;
    if (starts_with(name, "mbarrier") || strstr(name, ".async")) return IR_MBARRIER | IR_SCOPE_DEVICE;
    bool is_fence = !strcmp(name, "fence") || !strcmp(name, "membar");
    if (is_fence && !(order & (IR_ACQUIRES | IR_RELEASES))) order |= IR_ACQUIRES | IR_RELEASES;
    if (!strcmp(name, "bar")) order |= IR_ALIGNED;
    return (uint8_t)(order & IR_SCOPE_MASK ? order : order | IR_SCOPE_DEVICE);
}

void lower_marks(Lowering *l) {
    IrFunction *lowered = l->b.function;
    uint8_t *orders = lowered->program->orders;
    if (!orders) return;
    for (uint32_t i = 0; i < l->function->instruction_count; i++)
        orders[l->function->first_site + i] = order_of(l->function->instructions[i].form);
    /* A frame's size is known only now, since alloca adds to it. */
    ir_each_block(block, lowered)
        ir_each_inst(inst, block)
            if (inst->op == IR_object && inst->space == IR_LOCAL) inst->imm = lowered->frame_bytes;
}
