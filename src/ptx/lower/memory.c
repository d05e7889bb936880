/* Loads, stores and fences. */
#include "ptx/lower/lower.h"

enum { MAX_ELEMENTS = 8 };

typedef struct {
    PtxType type;
    uint32_t count, bytes; /* of each element */
} Shape;

static Shape take_shape(Lowering *l) {
    uint32_t count = lower_vector_width(l);
    if (type_at(l, 0) == PTX_b128) return (Shape){PTX_b64, 2, 8};
    return (Shape){type_at(l, 0), count, ptx_type_bits(type_at(l, 0)) / 8};
}

/* A block, and so a cluster, runs on one host thread. */
static bool take_scope_leaves_block(Lowering *l) {
    bool narrow = has(l, "cta") | has(l, "cluster");
    return (has(l, "gpu") | has(l, "sys") | has(l, "gl")) || !narrow;
}

Ordering lower_take_ordering(Lowering *l) {
    bool both = has(l, "acq_rel");
    Ordering ordering = {.acquires = has(l, "acquire") || both, .releases = has(l, "release") || both};
    ordering.is_strong =
        has(l, "relaxed") | has(l, "volatile") | has(l, "mmio") | has(l, "cv") | ordering.acquires | ordering.releases;
    ordering.leaves_block = take_scope_leaves_block(l);
    return ordering;
}

/* Within a block a fence needs no instruction, but other lanes' accesses must not move across it. */
static void fence(Lowering *l, bool leaves_block, IrFence kind) {
    if (leaves_block)
        lower_guarded(l, ir_masked(&l->b, IR_fence, IR_VOID, kind, 0, NULL));
    else
        lower_guarded(l, ir_masked(&l->b, IR_warp_sync, IR_VOID, 0, 1, (IrInst *[]){i32(l, UINT32_MAX)}))->flags |=
            IR_NO_WAIT;
}

void lower_order(Lowering *l, Ordering ordering, bool needed) {
    if (needed) fence(l, ordering.leaves_block, IR_FENCE_ACQUIRE_RELEASE);
}

void lower_fence(Lowering *l) {
    fence(l, lower_take_ordering(l).leaves_block, has(l, "sc") ? IR_FENCE_SEQUENTIAL : variant(l));
    lower_nothing(l); /* its other modifiers only narrow what it orders */
}

/* The slot that `[name + offset]` names, if its bytes are not in memory. */
static const PtxSlot *slot_of_values(const Lowering *l, const PtxOperand *address) {
    if (address->kind != OPERAND_ADDRESS || address->items[0].kind != OPERAND_SLOT) return NULL;
    const PtxSlot *slot = &l->function->slots[address->items[0].index];
    return slot->in_frame ? NULL : slot;
}

/* Compilers may load a whole vector of which only the first elements lie in the parameter. */
IrInst *lower_kernel_param(Lowering *l, const PtxSlot *slot, uint64_t offset, IrType type) {
    const PtxSlot *last =
        &l->function->slots[l->function->signature.params.items[l->function->signature.params.count - 1].place.index];
    uint64_t start = slot->offset + offset, end = last->offset + last->bytes;
    if (start >= end) return ir_const(&l->b, type, 0);
    if (start + ir_bytes(type) <= end) return ir_emit(&l->b, IR_param, type, start, 0, NULL);
    IrInst *value = NULL;
    for (uint32_t i = 0; start + i < end; i++)
        value = with_part(l, value, type, ir_emit(&l->b, IR_param, IR_I8, start + i, 0, NULL), 8 * i);
    return value;
}

void lower_ld(Lowering *l) {
    IrSpace space = lower_take_space(l);
    Shape shape = take_shape(l);
    Ordering ordering = lower_take_ordering(l);
    bool read_only = has(l, "nc") || variant(l);
    IrType element = ir_type_of(shape.type);
    IrInst *values[MAX_ELEMENTS];
    const PtxSlot *slot = slot_of_values(l, lower_operand(l, 1));
    if (slot) {
        const PtxOperand *name = lower_operand(l, 1)->items;
        for (uint32_t i = 0; i < shape.count; i++) {
            uint64_t offset = name->value + i * shape.bytes;
            values[i] = slot->kind == SLOT_KERNEL_PARAM ? lower_kernel_param(l, slot, offset, element)
                                                        : lower_read_slot(l, name->index, offset, element);
        }
    } else {
        Address address = lower_address(l, 1, space);
        IrInst *load = lower_guarded(l, ir_load(&l->b, address.space, address.at, element, shape.count, values));
        if (ordering.is_strong)
            load->flags |= IR_VOLATILE;
        else if (read_only || address.space == IR_CONST || address.space == IR_PARAM)
            load->flags |= IR_READ_ONLY;
        lower_order(l, ordering, ordering.acquires);
    }
    lower_write_vector(l, lower_operand(l, 0), shape.count, values, ptx_is_signed(shape.type));
}

void lower_st(Lowering *l) {
    IrSpace space = lower_take_space(l);
    Shape shape = take_shape(l);
    Ordering ordering = lower_take_ordering(l);
    IrInst *values[MAX_ELEMENTS];
    lower_read_vector(l, lower_operand(l, 1), shape.type, shape.count, values);
    const PtxSlot *slot = slot_of_values(l, lower_operand(l, 0));
    if (slot && slot->kind == SLOT_CALL_PARAM) {
        const PtxOperand *name = lower_operand(l, 0)->items;
        for (uint32_t i = 0; i < shape.count; i++)
            lower_write_slot(l, name->index, name->value + i * shape.bytes, values[i]);
        return;
    }
    Address address = lower_address(l, 0, space);
    if (address.space == IR_PARAM || address.space == IR_CONST) lower_fail(l, "this state space cannot be written");
    lower_order(l, ordering, ordering.releases);
    IrInst *store = lower_guarded(l, ir_store(&l->b, address.space, address.at, shape.count, values));
    if (ordering.is_strong) store->flags |= IR_VOLATILE;
}

/* A cache policy is only ever passed back to us as a hint. */
void lower_createpolicy(Lowering *l) {
    lower_nothing(l);
    result(l, ir_i64(&l->b, 0));
}
