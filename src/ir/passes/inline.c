/* Leaves the kernel as the only function. An indirect call becomes a choice among the functions it could reach.
 * Calls are inlined, innermost first, except where that would not end (recursion) or would grow the code too much;
 * call_stack.c takes the rest. Needs SSA. */
#include "ir/events.h"
#include "ir/passes/passes.h"

/* Instructions that inlining one function may add, over all its calls. */
enum { GROWTH_LIMIT = 40000 };

typedef struct {
    enum { UNSEEN, OPEN, DONE } state;
    uint32_t call_count;
    bool outlined;
} Callee;

typedef struct {
    IrProgram *program;
    Callee *callees; /* by index in the program */
    IrFunctionList outlined;
} Inliner;

static IrInstList find_calls(IrFunction *function) {
    IrInstList calls = {0};
    ir_each_block(block, function)
        ir_each_inst(inst, block)
            if (inst->op == IR_call) vec_push(ir_arena(function), &calls, inst);
    return calls;
}

/* Ends the call's block after it, and has its results read from variables, which it returns plus one. */
static uint32_t *detach_results(IrFunction *function, IrInst *call, uint32_t count) {
    uint32_t *variables = arena_array(ir_arena(function), uint32_t, count);
    ir_each_inst(inst, ir_split_block(function, call->next)) {
        if (inst->op != IR_result || inst->args[0] != call) continue;
        IrBuilder b = ir_before(function, inst);
        if (inst->imm < count && !variables[inst->imm])
            variables[inst->imm] = ir_new_variable(function, inst->type) + 1;
        ir_replace(inst, inst->imm < count ? ir_get(&b, variables[inst->imm] - 1) : ir_undef(&b, inst->type));
    }
    return variables;
}

static bool accepts(const IrFunction *callee, const IrInst *call) {
    bool fits = callee->arguments.count == call->arg_count - 1;
    for (uint32_t i = 0; fits && i < callee->arguments.count; i++)
        fits = callee->arguments.items[i] == call->args[i + 1]->type;
    return fits;
}

/* Afterwards a call's imm is its callee's index. */
static void resolve_call(IrFunction *function, IrInst *call) {
    const IrProgram *program = function->program;
    uint32_t result_count = 0;
    for (uint32_t i = 1; i < program->functions.count; i++) {
        const IrFunction *callee = program->functions.items[i];
        result_count = MAX(result_count, callee->results.count);
        if (ir_is_const(call->args[0], callee->address) && accepts(callee, call)) call->imm = i;
    }
    if (call->imm) return;

    uint32_t *results = detach_results(function, call, result_count);
    IrBuilder b = {function, call->block, NULL, call->site};
    IrBlock *rest = b.block->successors[0];
    ir_open_block(b.block);
    ir_remove(call);
    for (uint32_t i = 1; i < program->functions.count; i++) {
        const IrFunction *callee = program->functions.items[i];
        if (!callee->address_taken || !accepts(callee, call)) continue;
        IrBlock *match = ir_new_block(function), *other = ir_new_block(function);
        ir_branch(&b, ir_binary_imm(&b, IR_eq, call->args[0], callee->address), match, other);
        b.block = match;
        IrInst *direct = ir_clone(&b, call);
        direct->imm = i;
        for (uint32_t r = 0; r < callee->results.count; r++)
            if (results[r] && function->variables.items[results[r] - 1] == callee->results.items[r])
                ir_set(&b, results[r] - 1, ir_result(&b, direct, r, callee->results.items[r]));
        ir_jump(&b, rest);
        b.block = other;
    }
    /* A call to nowhere faults, as a store there would. */
    IrInst *zero = ir_i32(&b, 0);
    ir_store(&b, IR_GLOBAL, ir_i64(&b, 0), 1, &zero);
    ir_exit(&b);
}

static void inline_call(IrFunction *function, IrInst *call, const IrFunction *callee, uint32_t frame_offset) {
    uint32_t *results = detach_results(function, call, callee->results.count);
    IrBlock *from = call->block, *rest = from->successors[0];
    IrCopy copy = ir_new_copy(callee);
    ir_copy_blocks(function, callee, 0, callee->blocks.count, &copy);
    ir_redirect_edge(function, from, rest, copy.blocks[0]);
    ir_remove(call);
    for (uint32_t id = 0; id < callee->blocks.count; id++) {
        ir_each_inst(inst, copy.blocks[id]) {
            if (function->program->orders) ir_blame_call(function->program, inst, call);
            IrBuilder b = ir_before(function, inst);
            if (inst->op == IR_argument) ir_replace(inst, call->args[inst->imm + 1]);
            if (inst->op == IR_frame) ir_replace(inst, ir_binary_imm(&b, IR_add, ir_clone(&b, inst), frame_offset));
            if (inst->op != IR_return) continue;
            for (uint32_t r = 0; r < MIN(inst->arg_count, callee->results.count); r++)
                if (results[r]) ir_set(&b, results[r] - 1, inst->args[r]);
            ir_jump(&b, rest);
            ir_remove(inst);
        }
    }
}

static void outline(Inliner *inliner, uint64_t index) {
    if (!inliner->callees[index].outlined)
        vec_push(inliner->program->arena, &inliner->outlined, inliner->program->functions.items[index]);
    inliner->callees[index].outlined = true;
}

static void inline_into(Inliner *inliner, uint64_t index) {
    IrFunction *function = inliner->program->functions.items[index];
    IrInstList calls = find_calls(function);
    inliner->callees[index].state = OPEN;
    vec_each(call, &calls) {
        if (inliner->callees[(*call)->imm].state == UNSEEN) inline_into(inliner, (*call)->imm);
        if (inliner->callees[(*call)->imm].state == OPEN) outline(inliner, (*call)->imm);
    }
    uint32_t own_frame = function->frame_bytes;
    /* Last first, so that splitting a block full of calls moves each instruction once. */
    for (uint32_t i = calls.count; i--;) {
        IrInst *call = calls.items[i];
        const IrFunction *callee = inliner->program->functions.items[call->imm];
        if (inliner->callees[call->imm].outlined) continue;
        uint32_t offset = (uint32_t)round_up(own_frame, MAX(callee->frame_alignment, 1));
        if (callee->frame_bytes) function->frame_bytes = MAX(function->frame_bytes, offset + callee->frame_bytes);
        function->frame_alignment = MAX(function->frame_alignment, callee->frame_alignment);
        inline_call(function, call, callee, offset);
    }
    if (calls.count) {
        ir_build_ssa(function);
        ir_simplify(function);
    }
    inliner->callees[index].state = DONE;
    uint64_t copies = inliner->callees[index].call_count;
    if (index && (copies - 1) * function->inst_count > GROWTH_LIMIT) outline(inliner, index);
}

void ir_inline_calls(IrProgram *program, uint32_t stack_bytes) {
    Inliner inliner = {.program = program, .callees = arena_array(program->arena, Callee, program->functions.count)};
    vec_each(function, &program->functions) {
        IrInstList calls = find_calls(*function);
        vec_each(call, &calls) resolve_call(*function, *call);
        if ((*function)->variables.count || calls.count) ir_build_ssa(*function);
        calls = find_calls(*function);
        vec_each(call, &calls) inliner.callees[(*call)->imm].call_count++;
    }
    inline_into(&inliner, 0);
    ir_lower_to_call_stack(program->functions.items[0], &inliner.outlined, stack_bytes);
    program->functions.count = 1;
}
