/* Finds which pointers the kernel's global accesses go through, and marks those that may bypass the usual way to
 * memory. Needs host addresses.
 *
 * IR_STREAMING: a store through a root that the kernel never loads through. Whether it does bypass the caches is
 * decided as it runs, by how much has been written.
 * IR_DEFERRED: an addition whose result is unused, after which the block neither tells anyone that it has made
 * it nor touches that object in another way. Nothing can then see when it happens, before the launch ends. That the
 * kernel's other roots are other objects is left for the launch to check (IrKernel.roots). */
#include "ir/schedule/schedule.h"

enum { MOST_DEPTH = 16 };

static bool is_global(const IrInst *inst) { return ir_has(inst, OP_MEMORY) && ir_address_type(inst->space) == IR_I64; }

static bool is_offset(const IrInst *value) {
    bool packs = value->op == IR_shl && ir_is_const(value->args[1], 32);
    return !value->id || value->op == IR_sext || value->op == IR_zext || value->op == IR_mul ||
           (value->op == IR_shl && !packs);
}

/* The one parameter or variable that an address is an offset from, or NULL. */
static const IrInst *root_of(const IrInst *access) {
    const IrInst *value = access->args[IR_BASE];
    while (value->op == IR_add) value = value->args[0];
    if (value->op == IR_translate) value = value->args[0];
    while (value->op == IR_add && (is_offset(value->args[0]) || is_offset(value->args[1])))
        value = value->args[is_offset(value->args[0])];
    return value->op == IR_param || value->op == IR_symbol ? value : NULL;
}

static bool comes_from_memory(const IrInst *value, bool *seen, unsigned depth) {
    if (is_offset(value) || ir_has(value, OP_LEAF) || seen[value->id]) return false;
    seen[value->id] = true;
    if (!depth || value->op == IR_result || (!ir_has(value, OP_PURE) && value->op != IR_phi) || value->op == IR_shl)
        return true;
    for (uint32_t i = value->op == IR_select; i < value->arg_count; i++)
        if (comes_from_memory(value->args[i], seen, depth - 1)) return true;
    return false;
}

bool ir_loads_pointers(const IrFunction *function) {
    bool *seen = arena_array(ir_arena(function), bool, function->inst_count);
    ir_each_block(block, function)
        ir_each_inst(inst, block)
            if (inst->op == IR_translate && comes_from_memory(inst->args[0], seen, MOST_DEPTH)) return true;
    return false;
}

static bool publishes(const IrInst *inst) {
    if (inst->op == IR_builtin) return !(ir_builtin_flags(inst->imm) & BUILTIN_PURE);
    return inst->op == IR_fence || (is_global(inst) && inst->flags & IR_VOLATILE && inst->op != IR_atomic);
}

static bool same_root(const IrInst *a, const IrInst *b) { return a && b && a->op == b->op && a->imm == b->imm; }

void ir_mark_streaming(IrFunction *function) {
    IrInstList read = {0};
    ir_each_block(block, function) {
        ir_each_inst(inst, block) {
            if (publishes(inst) || (inst->op == IR_atomic && is_global(inst) && !(inst->flags & IR_DEFERRED))) return;
            const IrInst *root = inst->op == IR_load && is_global(inst) ? root_of(inst) : NULL;
            bool known = !root;
            vec_each(other, &read) known |= same_root(*other, root);
            if (!known) vec_push(ir_arena(function), &read, (IrInst *)root);
        }
    }
    ir_each_block(block, function) {
        ir_each_inst(inst, block) {
            bool streams = inst->op == IR_store && inst->space == IR_GLOBAL && root_of(inst);
            vec_each(root, &read) streams = streams && !same_root(*root, root_of(inst));
            if (streams) inst->flags |= IR_STREAMING;
        }
    }
}

/* A bit for the access's root, or IR_ANY_ROOT. */
static uint32_t root_bit(IrRoots *roots, const IrInst *access) {
    const IrInst *root = root_of(access);
    if (!root) return IR_ANY_ROOT;
    uint32_t name = (uint32_t)root->imm | (root->op == IR_symbol ? IR_ROOT_IS_SYMBOL : 0), number = 0;
    while (number < roots->count && roots->names[number] != name) number++;
    if (number == IR_MOST_ROOTS) return IR_ANY_ROOT;
    roots->names[number] = name;
    roots->count = MAX(roots->count, number + 1);
    return 1U << number;
}

/* Lanes that add floats to one place already share an update. */
static bool only_counts(const IrShapes *shapes, const IrInst *inst, const uint32_t *uses) {
    if (inst->op != IR_atomic || inst->space != IR_GLOBAL || uses[inst->id]) return false;
    if (inst->kind != IR_ATOMIC_FADD) return inst->kind == IR_ATOMIC_ADD;
    unsigned address = ir_dependence_of(shapes, inst->args[IR_BASE]) | ir_dependence_of(shapes, inst->args[IR_INDEX]);
    return inst->element >= IR_I32 && address & low_bits(shapes->layout->gang_bits);
}

/* Returns the roots touched from the block's start on, given those from its end on. */
static uint32_t walk_back(IrRoots *roots, const IrShapes *shapes, const IrBlock *block, uint32_t later,
                          const uint32_t *uses, bool marks) {
    for (IrInst *inst = block->last; inst; inst = inst->previous) {
        if (!only_counts(shapes, inst, uses)) {
            if (publishes(inst) || inst->op == IR_builtin || (inst->op == IR_atomic && is_global(inst)))
                later = IR_ANY_ROOT;
            if (is_global(inst) && !(inst->flags & IR_READ_ONLY)) later |= root_bit(roots, inst);
        } else if (later & root_bit(roots, inst)) {
            /* It is made at once, and must not overtake an earlier one. */
            if (inst->kind == IR_ATOMIC_FADD) later |= root_bit(roots, inst);
        } else if (marks) {
            inst->flags |= IR_DEFERRED;
            if (later) roots->counters |= root_bit(roots, inst);
            roots->others |= later;
        }
    }
    return later;
}

void ir_mark_deferred(IrRoots *roots, const IrShapes *shapes) {
    IrFunction *function = shapes->cfg.function;
    const uint32_t *uses = ir_count_uses(function);
    uint32_t *touched = arena_array(ir_arena(function), uint32_t, function->blocks.count);
    for (bool changed = true, settled = false; changed || !settled;) {
        settled = !changed;
        changed = false;
        for (uint32_t id = function->blocks.count; id--;) {
            const IrBlock *block = function->blocks.items[id];
            uint32_t later = 0;
            for (uint32_t i = 0; i < block->successor_count; i++) later |= touched[block->successors[i]->id];
            later = walk_back(roots, shapes, block, later, uses, settled);
            changed |= later != touched[id];
            touched[id] = later;
        }
    }
}
