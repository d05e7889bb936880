#include "ir/edit.h"

void ir_insert(IrBuilder *b, IrInst *inst) {
    inst->block = b->block;
    inst->next = b->before;
    inst->previous = b->before ? b->before->previous : b->block->last;
    *(inst->previous ? &inst->previous->next : &b->block->first) = inst;
    *(inst->next ? &inst->next->previous : &b->block->last) = inst;
}

void ir_remove(IrInst *inst) {
    *(inst->previous ? &inst->previous->next : &inst->block->first) = inst->next;
    *(inst->next ? &inst->next->previous : &inst->block->last) = inst->previous;
    inst->block = NULL;
}

void ir_replace(IrInst *inst, IrInst *value) {
    ir_remove(inst);
    inst->replacement = value;
}

IrInst *ir_resolve(IrInst *value) {
    IrInst *last = value;
    while (last->replacement) last = last->replacement;
    if (value != last) value->replacement = last;
    return last;
}

void ir_resolve_args(IrInst *inst) {
    for (uint32_t i = 0; i < inst->arg_count; i++) inst->args[i] = ir_resolve(inst->args[i]);
}

void ir_apply_replacements(IrFunction *function) {
    ir_each_block(block, function)
        ir_each_inst(inst, block) ir_resolve_args(inst);
}

IrInst *ir_clone(IrBuilder *b, const IrInst *inst) {
    IrInst *clone = ir_emit(b, inst->op, inst->type, inst->imm, inst->arg_count, inst->args);
    clone->space = inst->space;
    clone->element = inst->element;
    clone->kind = inst->kind;
    clone->count = inst->count;
    clone->flags = inst->flags;
    clone->site = inst->site;
    clone->scale = inst->scale;
    return clone;
}

/* A phi's operands have room for as many as its block's list of predecessors has. */
IrInst *ir_new_phi(IrFunction *function, IrBlock *block, IrType type) {
    IrBuilder b = {function, block, block->first, 0};
    IrInst *phi = ir_emit(&b, IR_phi, type, 0, block->predecessors.capacity, NULL);
    phi->arg_count = block->predecessors.count;
    for (uint32_t i = 0; i < phi->arg_count; i++) phi->args[i] = ir_undef(&b, type);
    return phi;
}

uint32_t ir_predecessor_index(const IrBlock *block, const IrBlock *predecessor) {
    uint32_t index = block->predecessors.count - 1;
    while (block->predecessors.items[index] != predecessor) index--;
    return index;
}

static void add_predecessor(IrFunction *function, IrBlock *block, IrBlock *predecessor) {
    bool full = block->predecessors.count == block->predecessors.capacity;
    IrBuilder b = ir_at_end(function, block);
    vec_push(ir_arena(function), &block->predecessors, predecessor);
    ir_each_phi(phi, block) {
        uint32_t capacity = phi->arg_count;
        if (full) phi->args = vec_grow(ir_arena(function), phi->args, &capacity, sizeof(IrInst *));
        phi->args[phi->arg_count++] = ir_undef(&b, phi->type);
    }
}

static void remove_predecessor(IrBlock *block, const IrBlock *predecessor) {
    uint32_t index = ir_predecessor_index(block, predecessor);
    IrBlock *last = vec_pop(&block->predecessors);
    block->predecessors.items[index] = last;
    ir_each_phi(phi, block) phi->args[index] = phi->args[--phi->arg_count];
}

void ir_add_edge(IrFunction *function, IrBlock *from, IrBlock *to) {
    from->successors[from->successor_count++] = to;
    add_predecessor(function, to, from);
}

void ir_remove_edge(IrBlock *from, IrBlock *to) {
    remove_predecessor(to, from);
    if (from->successors[0] == to) from->successors[0] = from->successors[1];
    from->successors[--from->successor_count] = NULL;
}

void ir_open_block(IrBlock *block) {
    while (block->successor_count) ir_remove_edge(block, block->successors[0]);
    ir_remove(block->last);
}

void ir_redirect_edge(IrFunction *function, IrBlock *from, IrBlock *old, IrBlock *to) {
    remove_predecessor(old, from);
    from->successors[from->successors[0] == old ? 0 : 1] = to;
    add_predecessor(function, to, from);
}

IrBlock *ir_merge_edges(IrFunction *function, IrBlock *const *sources, uint32_t count, IrBlock *to) {
    IrBlock *merge = ir_new_block(function);
    for (uint32_t i = 0; i < count; i++) add_predecessor(function, merge, sources[i]);
    IrBuilder b = ir_at_end(function, merge);
    ir_jump(&b, to);
    ir_each_phi(phi, to) {
        IrInst *value = phi->args[ir_predecessor_index(to, sources[0])];
        bool agree = true;
        for (uint32_t i = 1; i < count; i++) agree &= phi->args[ir_predecessor_index(to, sources[i])] == value;
        if (!agree) value = ir_new_phi(function, merge, phi->type);
        for (uint32_t i = 0; !agree && i < count; i++) value->args[i] = phi->args[ir_predecessor_index(to, sources[i])];
        phi->args[phi->arg_count - 1] = value;
    }
    vec_each(source, &merge->predecessors) {
        remove_predecessor(to, *source);
        (*source)->successors[(*source)->successors[0] == to ? 0 : 1] = merge;
    }
    return merge;
}

void ir_move_tail(IrInst *first, IrBlock *to) {
    IrBlock *from = first->block;
    IrBuilder b = {.block = to};
    for (IrInst *inst = first, *next; inst; inst = next) {
        next = inst->next;
        ir_remove(inst);
        ir_insert(&b, inst);
    }
    for (uint32_t i = 0; i < from->successor_count; i++) {
        IrBlock *successor = to->successors[i] = from->successors[i];
        successor->predecessors.items[ir_predecessor_index(successor, from)] = to;
        from->successors[i] = NULL;
    }
    to->successor_count = from->successor_count;
    from->successor_count = 0;
}

IrBlock *ir_split_block(IrFunction *function, IrInst *first) {
    IrBuilder b = {function, first->block, NULL, first->site};
    IrBlock *tail = ir_new_block(function);
    ir_move_tail(first, tail);
    ir_jump(&b, tail);
    return tail;
}

void ir_exit_unless(IrBuilder *b, IrInst *condition) {
    IrBlock *rest = ir_split_block(b->function, b->before), *none = ir_new_block(b->function);
    ir_exit(&(IrBuilder){b->function, none, NULL, b->site});
    ir_open_block(b->block);
    ir_branch(&(IrBuilder){b->function, b->block, NULL, b->site}, condition, rest, none);
    b->block = rest;
}

IrCopy ir_new_copy(const IrFunction *source) {
    return (IrCopy){arena_array(ir_arena(source), IrBlock *, source->blocks.count),
                    arena_array(ir_arena(source), IrInst *, source->inst_count)};
}

static void copy_edge(IrFunction *target, const IrCopy *copy, const IrBlock *from, IrBlock *to, bool inside) {
    IrBlock *new_to = inside ? copy->blocks[to->id] : to;
    uint32_t index = ir_predecessor_index(to, from);
    ir_add_edge(target, copy->blocks[from->id], new_to);
    ir_each_phi(phi, to) {
        IrInst *new_phi = inside ? copy->values[phi->id] : phi;
        new_phi->args[new_phi->arg_count - 1] = ir_copied(copy, ir_resolve(phi->args[index]));
    }
}

void ir_copy_blocks(IrFunction *target, const IrFunction *source, uint32_t first, uint32_t end, IrCopy *copy) {
    for (uint32_t id = first; id < end; id++) {
        IrBuilder b = ir_at_end(target, copy->blocks[id] = ir_new_block(target));
        ir_each_inst(inst, source->blocks.items[id]) {
            if (inst->op != IR_phi) copy->values[inst->id] = ir_clone(&b, inst);
            if (inst->op == IR_phi && id != first) copy->values[inst->id] = ir_new_phi(target, b.block, inst->type);
        }
    }
    for (uint32_t id = first; id < end; id++) {
        ir_each_inst(inst, copy->blocks[id])
            for (uint32_t i = 0; inst->op != IR_phi && i < inst->arg_count; i++)
                inst->args[i] = ir_copied(copy, ir_resolve(inst->args[i]));
        const IrBlock *block = source->blocks.items[id];
        for (uint32_t i = 0; i < block->successor_count; i++) {
            IrBlock *to = block->successors[i];
            copy_edge(target, copy, block, to, to->id > first && to->id < end);
        }
    }
}

IrFunction *ir_duplicate(const IrFunction *function) {
    IrFunction *twin = ir_new_function(function->program, function->name);
    IrCopy copy = ir_new_copy(function);
    twin->frame_bytes = function->frame_bytes;
    twin->frame_alignment = function->frame_alignment;
    ir_copy_blocks(twin, function, 0, function->blocks.count, &copy);
    ir_jump(&(IrBuilder){twin, ir_entry(twin), NULL, 0}, copy.blocks[0]);
    return twin;
}

uint32_t *ir_count_uses(const IrFunction *function) {
    uint32_t *uses = arena_array(ir_arena(function), uint32_t, function->inst_count);
    ir_each_block(block, function)
        ir_each_inst(inst, block)
            for (uint32_t i = 0; i < inst->arg_count; i++) uses[inst->args[i]->id]++;
    return uses;
}
