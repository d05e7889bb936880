/* What only an observer needs to know of the PTX: the extents of variables, and the scopes and orders of accesses. */
#include "base/text.h"
#include "base/toolkit.h"
#include "ir/events.h"
#include "ptx/lower/lower.h"

#include <string.h>

IrInst *lower_object(Lowering *l, IrSpace space, IrInst *start, uint64_t bytes) {
    if (!l->b.function->program->orders) return start;
    IrInst *object = ir_emit(&l->b, IR_object, start->type, bytes, 1, &start);
    object->space = space;
    return object;
}

static unsigned part_in_copies(const char *name) {
    static const struct {
        const char *name;
        unsigned part;
    } parts[] = {
        {"cp.async", IR_ASYNC_COPY},
        {"cp.async.commit_group", IR_COMMITS_COPIES},
        {"cp.async.wait_group", IR_AWAITS_COPIES},
        {"cp.async.wait_all", IR_COMMITS_COPIES | IR_AWAITS_COPIES},
        {"cp.async.mbarrier.arrive", IR_ASYNC_COPY | IR_AWAITS_COPIES}, /* for all of them, but it makes no group */
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (!strcmp(name, parts[i].name)) return parts[i].part;
    return 0;
}

static unsigned order_of(const PtxForm *form) {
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
    if (starts_with(name, "mbarrier") || strstr(name, ".async"))
        return IR_MBARRIER | IR_SCOPE_DEVICE | part_in_copies(name);
    bool is_fence = !strcmp(name, "fence") || !strcmp(name, "membar");
    if (is_fence && !(order & (IR_ACQUIRES | IR_RELEASES))) order |= IR_ACQUIRES | IR_RELEASES;
    if (starts_with(name, "wmma") || !strcmp(name, "ldmatrix") || !strcmp(name, "stmatrix")) order |= IR_MATRIX;
    if (!strcmp(name, "bar")) order |= IR_ALIGNED;
    return order & IR_SCOPE_MASK ? order : order | IR_SCOPE_DEVICE;
}

static PtxPosition position_of(const PtxFunction *function, uint32_t index) {
    uint32_t location = function->instructions[index].location;
    return location ? function->object->locations.items[location - 1].at : (PtxPosition){0};
}

static bool follows_barrier(const PtxFunction *function, uint32_t start, uint32_t end) {
    while (end-- > start && strcmp(function->instructions[end].form->opcode->name, "bra"))
        if (starts_with(function->instructions[end].form->opcode->name, "bar")) return true;
    return false;
}

/* A compiler joins `out[i] = 0; return;` with a later `out[i] = x;`. The statement then lies on both sides of a label.
 */
static void mark_merged(const PtxFunction *function, uint16_t *orders) {
    for (uint32_t label = 0; label < function->label_count; label++) {
        uint32_t first = function->labels[label].position;
        if (!follows_barrier(function, label ? function->labels[label - 1].position : 0, first)) continue;
        uint32_t end =
            label + 1 < function->label_count ? function->labels[label + 1].position : function->instruction_count;
        PtxPosition before = position_of(function, first - 1);
        for (uint32_t i = first; before.line && i < end; i++) {
            PtxPosition here = position_of(function, i);
            if (!memcmp(&here, &before, sizeof here)) orders[i] |= IR_MERGED;
        }
    }
}

void lower_marks(Lowering *l) {
    IrFunction *lowered = l->b.function;
    uint16_t *orders = lowered->program->orders;
    if (!orders) return;
    for (uint32_t i = 0; i < l->function->instruction_count; i++)
        orders[l->function->first_site + i] = (uint16_t)order_of(l->function->instructions[i].form);
    for (uint32_t i = 0; l->function->symbol->kind == SYMBOL_FUNCTION && i < l->function->instruction_count; i++) {
        PtxFrame frame;
        if (!ptx_site_frames(l->module, l->function->first_site + i, &frame, 1) || is_in_toolkit(frame.file))
            orders[l->function->first_site + i] |= IR_IN_TOOLKIT;
    }
    mark_merged(l->function, orders + l->function->first_site);
    if (l->function->symbol->kind == SYMBOL_FUNCTION && lowered->frame_bytes)
        ir_mark_frame(lowered, l->function->first_site);
    /* A frame's size is known only now, since alloca adds to it. */
    ir_each_block(block, lowered)
        ir_each_inst(inst, block)
            if (inst->op == IR_object && inst->space == IR_LOCAL) inst->imm = lowered->frame_bytes;
}
