/* Undoes what would make events say something other than the source did. */
#include "ir/events/instrument.h"

enum { LONGEST_CHAIN = 8 };

/* The programming guide starts a compare-and-swap loop with a plain load. It is only a guess, which the swap tests. */
static void excuse_first_guess(const IrInst *swap, IrInst *value, unsigned depth) {
    if (value->op == IR_result && value->args[0]->op == IR_load) {
        if (value->args[0]->args[IR_BASE] == swap->args[IR_BASE]) value->args[0]->flags |= IR_LOCK_FREE;
    } else if (depth && (value->op == IR_phi || ir_has(value, OP_PURE))) {
        for (uint32_t i = 0; i < MIN(value->arg_count, 3); i++) excuse_first_guess(swap, value->args[i], depth - 1);
    }
}

/* The condition under which `user` looks at `value`, or NULL if it always does. */
static IrInst *condition_of_use(IrBuilder *b, IrInst *user, const IrInst *value) {
    if (user->op == IR_select && user->args[0] != value)
        return user->args[1] == value ? user->args[0] : ir_not(b, user->args[0]);
    if (user->type != IR_I1 || (user->op != IR_and && user->op != IR_or)) return NULL;
    IrInst *other = user->args[user->args[0] == value];
    return user->op == IR_and ? other : ir_not(b, other);
}

/* Compilers turn `if (c) x = shared[i]` into a load and a choice. This gives the load its condition back. */
static void guard_hoisted_load(IrFunction *function, IrInst *load, uint32_t *uses, uint32_t value_count) {
    IrInst *chain[LONGEST_CHAIN] = {load};
    unsigned length = 1;
    for (IrInst *inst = load->next; inst && uses[chain[length - 1]->id] == 1; inst = inst->next) {
        if (ir_has(inst, OP_EFFECT) || (inst->op == IR_load && inst->flags & IR_VOLATILE)) return;
        bool is_user = false;
        for (uint32_t i = 0; i < inst->arg_count; i++) is_user |= inst->args[i] == chain[length - 1];
        if (!is_user) continue;
        IrBuilder b = ir_before(function, inst);
        IrInst *condition = condition_of_use(&b, inst, chain[length - 1]);
        if (condition) {
            load->args[IR_MASK] = condition;
            if (condition->id < value_count) uses[condition->id]++;
            for (unsigned i = 0; i < length; i++) {
                ir_remove(chain[i]);
                ir_insert(&b, chain[i]);
            }
        }
        if (condition || !ir_has(inst, OP_PURE) || inst->id >= value_count || length == LONGEST_CHAIN) return;
        chain[length++] = inst;
    }
}

/* A loop that changes nothing, as `while (!*flag);` becomes without volatile, must yield to be seen as a deadlock. */
static void pause_in_idle_loop(IrFunction *function, const IrLoop *loop) {
    if (loop->header->first->op == IR_phi) return;
    uint32_t site = 0;
    ir_each_block_of(block, loop, function) {
        ir_each_inst(inst, block) {
            if (ir_has(inst, OP_MASKED) && (inst->op != IR_load || inst->flags & IR_VOLATILE)) return;
            if (!site) site = inst->site;
        }
    }
    IrBuilder b = ir_after_phis(function, loop->header);
    b.site = site;
    ir_pause(&b, ir_i32(&b, 0));
}

void excuse_idioms(IrFunction *function) {
    IrCfg cfg = ir_analyse_cfg(function);
    uint32_t *uses = ir_count_uses(function);
    IrInstList loads = {0};
    ir_each_block(block, function) {
        ir_each_inst(inst, block) {
            if (inst->op == IR_atomic && inst->kind == IR_ATOMIC_CAS)
                excuse_first_guess(inst, inst->args[IR_VALUES], 4);
            if (inst->op == IR_load && inst->space == IR_SHARED && !inst->flags && ir_is_const(inst->args[IR_MASK], 1))
                vec_push(ir_arena(function), &loads, inst);
        }
    }
    uint32_t value_count = function->inst_count;
    vec_each(load, &loads) guard_hoisted_load(function, *load, uses, value_count);
    vec_each(loop, &cfg.loops) pause_in_idle_loop(function, *loop);
}
