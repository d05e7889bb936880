/* Turns the calls that were not inlined into jumps, as a GPU does: each callee stands once in the kernel, and a
 * thread keeps return points and live values on a stack in its local memory. Lanes at different depths then run
 * together, and a warp can wait anywhere. The result is rarely reducible. Also places the kernel's own frame at 0.
 *
 * A frame is: the function's variables in memory, the values saved across one call, that call's return point. */
#include "ir/passes/passes.h"

/* Our frames are wider than a GPU's, which also tolerates some overflow. */
enum { STACK_FACTOR = 4, STACK_EXTRA = 8192, SAVE_BYTES = 8, MIN_ALIGNMENT = 16 };

typedef Vec(uint32_t) VariableList;

typedef struct {
    IrFunction *source;
    IrBlock *entry, *leave;
    uint32_t first_argument, first_result; /* the kernel's variables */
    IrBlockList return_points;
} Body;

typedef struct {
    IrInst *call;
    uint32_t frame_bytes;
    VariableList saved;
} Call;

typedef struct {
    IrFunction *kernel;
    Vec(Body) bodies;
    Vec(Call) calls;
    uint32_t pointer; /* the variable that holds the current frame's address */
    uint32_t alignment;
} Stack;

/* Each call and its results get a block of their own start, so that nothing but variables lives across it. */
static void isolate_calls(IrFunction *function) {
    ir_each_block(block, function) {
        for (IrInst *inst = block->last; inst; inst = inst->previous) {
            if (inst->op != IR_call) continue;
            IrInstList results = {0};
            ir_each_inst(use, ir_split_block(function, inst->next))
                if (use->op == IR_result && use->args[0] == inst) vec_push(ir_arena(function), &results, use);
            IrBuilder b = ir_before(function, block->last);
            vec_each(result, &results) {
                ir_remove(*result);
                ir_insert(&b, *result);
            }
        }
    }
    ir_leave_ssa(function);
}

typedef struct {
    Arena *arena;
    VariableList *into; /* by block */
} LiveVariables;

static void note_live(void *data, uint32_t variable, IrBlock *block) {
    LiveVariables *live = data;
    vec_push(live->arena, &live->into[block->id], variable);
}

static uint32_t new_variables(IrFunction *kernel, const IrType *types, uint32_t count) {
    uint32_t first = kernel->variables.count;
    for (uint32_t i = 0; i < count; i++) ir_new_variable(kernel, types[i]);
    return first;
}

static void adopt_inst(Stack *stack, const Body *body, IrInst *inst, uint32_t first_variable) {
    IrBuilder b = ir_before(stack->kernel, inst);
    if (inst->op == IR_get || inst->op == IR_set) inst->imm += first_variable;
    if (inst->op == IR_frame) ir_replace(inst, ir_get(&b, stack->pointer));
    if (inst->op == IR_argument) ir_replace(inst, ir_get(&b, body->first_argument + (uint32_t)inst->imm));
    if (inst->op != IR_return) return;
    for (uint32_t i = 0; i < inst->arg_count; i++) ir_set(&b, body->first_result + i, inst->args[i]);
    ir_jump(&b, body->leave);
    ir_remove(inst);
}

static void add_body(Stack *stack, IrFunction *source) {
    IrFunction *kernel = stack->kernel;
    Arena *arena = ir_arena(kernel);
    /* Arguments are read before any call can overwrite them. */
    ir_each_block(block, source) {
        ir_each_inst(inst, block) {
            if (inst->op != IR_argument) continue;
            ir_remove(inst);
            ir_insert(&(IrBuilder){source, ir_entry(source), ir_entry(source)->first, 0}, inst);
        }
    }
    isolate_calls(source);
    LiveVariables live = {arena, arena_array(arena, VariableList, source->blocks.count)};
    ir_each_live_variable(source, note_live, &live);

    IrCopy copy = ir_new_copy(source);
    ir_copy_blocks(kernel, source, 0, source->blocks.count, &copy);
    uint32_t first_variable = new_variables(kernel, source->variables.items, source->variables.count);
    Body body = {.source = source, .entry = copy.blocks[0], .leave = ir_new_block(kernel)};
    body.first_argument = new_variables(kernel, source->arguments.items, source->arguments.count);
    body.first_result = new_variables(kernel, source->results.items, source->results.count);
    ir_each_block(block, source) {
        ir_each_inst(inst, copy.blocks[block->id]) {
            adopt_inst(stack, &body, inst, first_variable);
            if (inst->op != IR_call) continue;
            Call call = {inst, source->frame_bytes, live.into[block->successors[0]->id]};
            vec_each(variable, &call.saved) *variable += first_variable;
            vec_push(arena, &stack->calls, call);
        }
    }
    stack->alignment = MAX(stack->alignment, source->frame_alignment);
    vec_push(arena, &stack->bodies, body);
}

static uint32_t call_bytes(const Stack *stack, const Call *call) {
    return (uint32_t)round_up(round_up(call->frame_bytes, SAVE_BYTES) + (call->saved.count + 1) * SAVE_BYTES,
                              stack->alignment);
}

static void move_saved(Stack *stack, IrBuilder *b, const Call *call, bool restoring) {
    IrInst *frame = ir_get(b, stack->pointer);
    uint64_t offset = round_up(call->frame_bytes, SAVE_BYTES);
    vec_each(variable, &call->saved) {
        IrType type = b->function->variables.items[*variable], stored = MAX(type, IR_I32);
        IrInst *address = ir_binary_imm(b, IR_add, frame, offset), *value;
        if (restoring) {
            ir_load(b, IR_LOCAL, address, stored, 1, &value);
            ir_set(b, *variable, ir_resize(b, value, type, false));
        } else {
            value = ir_resize(b, ir_get(b, *variable), stored, false);
            ir_store(b, IR_LOCAL, address, 1, &value);
        }
        offset += SAVE_BYTES;
    }
}

static IrInst *return_point_address(Stack *stack, IrBuilder *b) {
    return ir_binary_imm(b, IR_sub, ir_get(b, stack->pointer), SAVE_BYTES);
}

static void lower_call(Stack *stack, const Call *call, uint32_t limit) {
    IrFunction *kernel = stack->kernel;
    IrInst *inst = call->call;
    Body *body = stack->bodies.items;
    while (body->source != kernel->program->functions.items[inst->imm]) body++;

    IrBuilder b = ir_before(kernel, inst);
    IrBlock *back = ir_split_block(kernel, inst->next), *overflow = ir_new_block(kernel);
    ir_open_block(b.block);
    ir_remove(inst);
    b.before = NULL;
    move_saved(stack, &b, call, false);
    for (uint32_t i = 1; i < inst->arg_count; i++) ir_set(&b, body->first_argument + i - 1, inst->args[i]);
    IrInst *callee_frame = ir_binary_imm(&b, IR_add, ir_get(&b, stack->pointer), call_bytes(stack, call));
    ir_set(&b, stack->pointer, callee_frame);
    IrInst *point = ir_i32(&b, body->return_points.count);
    ir_store(&b, IR_LOCAL, return_point_address(stack, &b), 1, &point);
    ir_branch(&b, ir_binary_imm(&b, IR_le_u, callee_frame, limit), body->entry, overflow);
    vec_push(ir_arena(kernel), &body->return_points, back);

    b.block = overflow;
    ir_masked(&b, IR_builtin, IR_VOID, IR_BUILTIN_stack_overflow, 0, NULL);
    ir_exit(&b);

    b = ir_before(kernel, back->first);
    ir_set(&b, stack->pointer, ir_binary_imm(&b, IR_sub, ir_get(&b, stack->pointer), call_bytes(stack, call)));
    move_saved(stack, &b, call, true);
    ir_each_inst(result, back) {
        b.before = result;
        if (result->op == IR_result && result->args[0] == inst)
            ir_replace(result, ir_get(&b, body->first_result + (uint32_t)result->imm));
    }
}

static void lower_return(Stack *stack, const Body *body) {
    IrBuilder b = ir_at_end(stack->kernel, body->leave);
    IrInst *point;
    ir_load(&b, IR_LOCAL, return_point_address(stack, &b), IR_I32, 1, &point);
    for (uint32_t i = 0; i + 1 < body->return_points.count; i++) {
        IrBlock *other = ir_new_block(stack->kernel);
        ir_branch(&b, ir_binary_imm(&b, IR_eq, point, i), body->return_points.items[i], other);
        b.block = other;
    }
    if (body->return_points.count)
        ir_jump(&b, body->return_points.items[body->return_points.count - 1]);
    else
        ir_exit(&b);
}

void ir_lower_to_call_stack(IrFunction *kernel, const IrFunctionList *callees, uint32_t stack_bytes) {
    Stack stack = {.kernel = kernel, .alignment = MIN_ALIGNMENT};
    if (callees->count) isolate_calls(kernel);
    IrBuilder b = ir_before(kernel, ir_entry(kernel)->first);
    ir_each_block(block, kernel) {
        ir_each_inst(inst, block) {
            if (inst->op == IR_frame) ir_replace(inst, ir_i32(&b, 0));
            if (inst->op == IR_return)
                *inst = (IrInst){.op = IR_exit, .id = inst->id, .block = block, .previous = inst->previous};
            /* Nothing calls the kernel, so its values need no saving. */
            if (inst->op == IR_call) vec_push(ir_arena(kernel), &stack.calls, (Call){inst, kernel->frame_bytes, {0}});
        }
    }
    ir_apply_replacements(kernel);
    if (!callees->count) return;

    b = ir_before(kernel, ir_entry(kernel)->first);
    stack.pointer = ir_new_variable(kernel, IR_I32);
    ir_set(&b, stack.pointer, ir_i32(&b, 0));
    vec_each(callee, callees) add_body(&stack, *callee);

    uint32_t largest = 0, limit = kernel->frame_bytes + STACK_FACTOR * stack_bytes + STACK_EXTRA;
    vec_each(body, &stack.bodies) {
        limit += body->source->frame_bytes;
        largest = MAX(largest, body->source->frame_bytes);
    }
    vec_each(call, &stack.calls) {
        lower_call(&stack, call, limit);
        largest = MAX(largest, call_bytes(&stack, call));
    }
    vec_each(body, &stack.bodies) lower_return(&stack, body);
    kernel->frame_bytes = limit + largest;
    kernel->frame_alignment = MAX(kernel->frame_alignment, stack.alignment);
    ir_build_ssa(kernel);
}
