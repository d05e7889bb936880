/* One region as a CodeFunction: a loop over gangs around the region's own, uniform, control flow. */
#include "codegen/emitter.h"
#include "ir/edit.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum { LONGEST_BLOCK = 250 }; /* in vector operations */

static bool passes_through(const IrInst *inst) {
    return inst->op == IR_phi || inst->op == IR_select || inst->op == IR_result;
}

/* The IR has bits, not floats. Typing what floats flow through saves scalars a trip between register files. */
static bool *find_floats(const Emitter *e, const IrFunction *function) {
    bool *is_float = arena_array(e->arena, bool, function->inst_count);
    for (uint32_t id = function->blocks.count; id--;) {
        for (const IrInst *inst = function->blocks.items[id]->last; inst; inst = inst->previous) {
            if (passes_through(inst) && inst->op != IR_result)
                for (uint32_t i = 0; i < inst->arg_count; i++)
                    is_float[inst->id] |= ir_has(inst->args[i], OP_MAKES_FLOAT);
            is_float[inst->id] &= (inst->op == IR_load ? inst->element : inst->type) >= IR_I32;
            if (!ir_has(inst, OP_READS_FLOAT) && !(passes_through(inst) && is_float[inst->id])) continue;
            for (uint32_t i = inst->op == IR_select; i < inst->arg_count; i++) {
                const IrInst *arg = inst->args[i];
                is_float[arg->id] |= passes_through(arg) || arg->op == IR_load || arg->op == IR_param;
            }
        }
    }
    ir_each_block(block, function)
        ir_each_inst(inst, block) is_float[inst->id] &= (inst->op == IR_load ? inst->element : inst->type) >= IR_I32;
    return is_float;
}

static Type type_of_parts(const Emitter *e, const IrInst *inst) {
    return part_type(e, inst->type, e->is_float[inst->id], shape_of(e, inst));
}

static void emit_pure(Emitter *e, const IrInst *inst) {
    const IrShape *shape = shape_of(e, inst);
    Value *parts = new_parts(e, inst, 1);
    bool combines_masks = inst->type == IR_I1 && inst->op >= IR_and && inst->op <= IR_xor,
         vector = has_vector_parts(e, shape);
    each_part(slice, e, shape) {
        if (vector && (parts[slice] = move_halves(e, inst, slice))) continue;
        Value args[3];
        for (uint32_t i = 0; i < inst->arg_count; i++) {
            bool by_lane =
                vector && (inst->op != IR_select || i || ir_dependence_of(e->shapes, inst->args[i]) & (e->lanes - 1));
            args[i] = combines_masks ? part_at(e, inst->args[i], slice, type_of_parts(e, inst))
                                     : value_at(e, inst->args[i], slice, by_lane);
        }
        parts[slice] = emit_arithmetic(e, inst, args);
        if (inst->type == IR_I1) parts[slice] = to_part(e, parts[slice], type_of_parts(e, inst));
    }
}

static void emit_inst(Emitter *e, const IrInst *inst) {
    if (ir_has(inst, OP_PURE) && is_known(e, inst)) return;
    switch (inst->op) {
    case IR_special:
    case IR_symbol:
    case IR_param: new_parts(e, inst, 1)[0] = emit_leaf(e, inst); break;
    case IR_first: new_parts(e, inst, 1)[0] = scalar_at(e, inst->args[0], 0); break;
    case IR_any:
    case IR_all: new_parts(e, inst, 1)[0] = emit_any(e, inst->args[0], inst->op == IR_all); break;
    case IR_phi: {
        Value *parts = new_parts(e, inst, 1);
        each_part(slice, e, shape_of(e, inst)) parts[slice] = LLVMBuildPhi(e->builder, type_of_parts(e, inst), "");
        break;
    }
    case IR_result:
        if (inst->args[0]->op != IR_load)
            emit_builtin_result(e, inst);
        else
            e->parts[inst->id] = e->parts[inst->args[0]->id] + inst->imm * e->slices;
        break;
    case IR_translate: emit_translate(e, inst); break;
    case IR_load: emit_load(e, inst); break;
    case IR_prefetch: emit_prefetch(e, inst); break;
    case IR_store: emit_store(e, inst); break;
    case IR_atomic: emit_atomic(e, inst); break;
    case IR_fence:
        LLVMBuildFence(e->builder,
                       inst->imm == IR_FENCE_SEQUENTIAL ? LLVMAtomicOrderingSequentiallyConsistent
                                                        : LLVMAtomicOrderingAcquireRelease,
                       false, "");
        break;
    case IR_clock: emit_clock(e, inst); break;
    case IR_builtin:
    case IR_outlined: emit_builtin(e, inst); break;
    case IR_argument: emit_argument(e, inst); break;
    case IR_restore: emit_restore(e, inst); break;
    case IR_save: emit_save(e, inst); break;
    case IR_fall_back: emit_fall_back(e); break;
    case IR_wait: emit_wait(e, inst); break;
    default:
        if (ir_has(inst, OP_WARP))
            emit_warp(e, inst);
        else if (inst->op >= IR_add && inst->op <= IR_f2u)
            emit_pure(e, inst);
        else
            fail(e->arena->boundary, STATUS_INTERNAL, "`%s` reached the code generator", ir_ops[inst->op].name);
    }
}

/* A phi's operands are computed at the end of each predecessor, before any later block is emitted. */
typedef struct {
    const IrInst *phi;
    unsigned slice;
    Value value;
    LLVMBasicBlockRef from;
} Incoming;

typedef Vec(Incoming) IncomingList;

static void leave_block(Emitter *e, const IrBlock *block, const LLVMBasicBlockRef *starts, LLVMBasicBlockRef gang_done,
                        IncomingList *incoming) {
    for (uint32_t i = 0; i < block->successor_count; i++) {
        uint32_t index = ir_predecessor_index(block->successors[i], block);
        ir_each_phi(phi, block->successors[i])
            each_part(slice, e, shape_of(e, phi))
                vec_push(e->arena, incoming,
                         (Incoming){phi, slice, part_at(e, phi->args[index], slice, type_of_parts(e, phi)),
                                    LLVMGetInsertBlock(e->builder)});
    }
    if (block->last->op == IR_return) emit_return(e, block->last);
    if (block->last->op != IR_branch) {
        LLVMBuildBr(e->builder, block->successor_count ? starts[block->successors[0]->id] : gang_done);
        return;
    }
    Value branch = LLVMBuildCondBr(e->builder, scalar_at(e, block->last->args[0], 0), starts[block->successors[0]->id],
                                   starts[block->successors[1]->id]);
    if (block->last->flags & IR_RARE) expect(e, branch, false);
    if (block->successors[1]->first->op == IR_fall_back) expect(e, branch, true);
}

/* LLVM's selection and scheduling take time that grows with the square of a block's length. It would merge a plain
 * cut again, so this one is a branch that it cannot know is never taken. */
static void end_long_block(Emitter *e, LLVMBasicBlockRef gang_done) {
    Value window = load(e, e->i64, offset_imm(e, e->context, offsetof(CodeContext, window)));
    LLVMBasicBlockRef rest = new_block(e);
    LLVMSetVolatile(window, true);
    expect(e, LLVMBuildCondBr(e->builder, compare(e, LLVMIntNE, window, constant(e->i64, 0)), rest, gang_done), true);
    set_block(e, rest);
}

/* The line table's line numbers are sites. */
static void emit_blocks(Emitter *e, const IrFunction *function, LLVMMetadataRef scope, LLVMBasicBlockRef gang_done) {
    LLVMBasicBlockRef *starts = arena_array(e->arena, LLVMBasicBlockRef, function->blocks.count);
    IncomingList incoming = {0};
    ir_each_block(block, function) starts[block->id] = new_block(e);
    LLVMBuildBr(e->builder, starts[0]);
    ir_each_block(block, function) {
        set_block(e, starts[block->id]);
        unsigned length = 0;
        for (const IrInst *inst = block->first; inst != block->last; inst = inst->next) {
            /* A load that is cut off from its use cannot become that instruction's operand. */
            bool follows_load = inst->previous && inst->previous->op == IR_result;
            if (ir_has(inst, OP_MEMORY) && length > (follows_load ? 2 * LONGEST_BLOCK : LONGEST_BLOCK)) {
                end_long_block(e, gang_done);
                length = 0;
            }
            length += ir_has(inst, OP_MEMORY) ? e->slices : 1U << __builtin_popcount(part_mask(e, shape_of(e, inst)));
            bool can_fault = ir_has(inst, OP_MEMORY) || inst->op >= IR_clock;
            LLVMSetCurrentDebugLocation2(
                e->builder, can_fault ? LLVMDIBuilderCreateDebugLocation(e->llvm, inst->site, 0, scope, NULL) : NULL);
            emit_inst(e, inst);
        }
        LLVMSetCurrentDebugLocation2(e->builder, NULL);
        leave_block(e, block, starts, gang_done, &incoming);
    }
    vec_each(edge, &incoming) LLVMAddIncoming(e->parts[edge->phi->id][edge->slice], &edge->value, &edge->from, 1);
}

/* A loop that runs at least once; with no `end`, exactly once. */
typedef struct {
    Value counter, end;
    unsigned step;
} Count;

static void begin_count(Emitter *e, Count *count) {
    if (!count->end) return;
    LLVMBasicBlockRef from = LLVMGetInsertBlock(e->builder), header = new_block(e);
    LLVMBuildBr(e->builder, header);
    set_block(e, header);
    count->counter = new_phi(e, count->counter, from);
}

static void end_count(Emitter *e, const Count *count) {
    if (!count->end) return;
    Value next = binary_imm(e, LLVMAdd, count->counter, count->step);
    LLVMBasicBlockRef done = new_block(e);
    add_incoming(e, count->counter, next);
    LLVMBuildCondBr(e->builder, compare(e, LLVMIntULT, next, count->end), LLVMGetInstructionParent(count->counter),
                    done);
    set_block(e, done);
}

static void emit_gangs(Emitter *e, const IrFunction *code, LLVMMetadataRef scope) {
    const IrKernel *kernel = e->kernel;
    size_t block_x = offsetof(CodeContext, specials[IR_BLOCK_ID]);
    bool one_gang = kernel->general || kernel->layout.gang_bits == kernel->layout.bits;
    Count gangs = {LLVMGetParam(e->function, 1), one_gang ? NULL : LLVMGetParam(e->function, 2), e->width};
    Count blocks = {context_field(e, e->i32, block_x), NULL, 1};
    if (!kernel->general && kernel->regions.count == 1 && !kernel->is_fallback)
        blocks.end = binary(e, LLVMAdd, blocks.counter, LLVMGetParam(e->function, 3));
    Count *outer = kernel->blocks_inner ? &gangs : &blocks, *inner = kernel->blocks_inner ? &blocks : &gangs;
    begin_count(e, outer);
    begin_count(e, inner);
    /* Builtins, the fallback and the report of a fault read it there. */
    if (blocks.end) LLVMSetVolatile(store(e, blocks.counter, offset_imm(e, e->context, (int64_t)block_x)), true);
    e->block_x = blocks.counter;
    e->first_thread = binary_imm(e, LLVMAnd, gangs.counter, low_bits(kernel->layout.bits) & ~(uint64_t)(e->width - 1));
    Value number = resize(e, binary_imm(e, LLVMLShr, e->first_thread, trailing_zeros(e->width)), e->i64, false);
    e->slots = offset_by(e, context_field(e, e->pointer, offsetof(CodeContext, slots)),
                         binary_imm(e, LLVMMul, number, e->slot_bytes));
    plan_shared_registers(e, code);
    LLVMBasicBlockRef gang_done = new_block(e);
    emit_blocks(e, code, scope, gang_done);
    set_block(e, gang_done);
    end_count(e, inner);
    end_count(e, outer);
}

static void add_attribute(Emitter *e, LLVMAttributeIndex index, const char *name) {
    LLVMAddAttributeAtIndex(e->function, index,
                            LLVMCreateEnumAttribute(e->llvm, LLVMGetEnumAttributeKindForName(name, strlen(name)), 0));
}

static LLVMMetadataRef start_function(Emitter *e, const IrShapes *shapes, const char *name, Type type) {
    const IrFunction *code = shapes->cfg.function;
    e->shapes = shapes;
    e->lane_bits = shapes->layout->lane_bits;
    e->lanes = 1U << e->lane_bits;
    e->width = 1U << shapes->layout->gang_bits;
    e->slices = e->width / e->lanes;
    e->parts = arena_array(e->arena, Value *, code->inst_count);
    e->is_float = find_floats(e, code);
    e->uses = ir_count_uses(code);
    e->builtin_rows = e->tile_ring = NULL;
    e->shared_vectors = NULL;
    memset(e->scratch, 0, sizeof e->scratch);

    e->function = LLVMAddFunction(e->module, name, type);
    add_attribute(e, LLVMAttributeFunctionIndex, "nounwind");
    add_attribute(e, 1, "noalias");
    LLVMMetadataRef signature = LLVMDIBuilderCreateSubroutineType(e->debug_info, e->file, NULL, 0, LLVMDIFlagZero);
    LLVMMetadataRef scope = LLVMDIBuilderCreateFunction(e->debug_info, e->file, name, strlen(name), "", 0, e->file, 0,
                                                        signature, false, true, 0, LLVMDIFlagZero, true);
    LLVMSetSubprogram(e->function, scope);
    e->context = LLVMGetParam(e->function, 0);
    e->prologue = new_block(e);
    set_block(e, new_block(e));
    return scope;
}

static Value finish_function(Emitter *e) {
    set_block(e, e->prologue);
    LLVMBuildBr(e->builder, LLVMGetNextBasicBlock(e->prologue));
    return e->function;
}

Value emit_region(Emitter *e, const IrRegion *region, const char *name) {
    Type type = LLVMFunctionType(e->i32, (Type[]){e->pointer, e->i32, e->i32, e->i32}, 4, false);
    LLVMMetadataRef scope = start_function(e, region->shapes, name, type);
    if (region == e->kernel->regions.items) lay_out_slots(e);
    store(e, constant(e->i32, 0), e->next_region = stack_variable(e, e->i32));
    emit_gangs(e, region->code, scope);
    LLVMBuildRet(e->builder, load(e, e->i32, e->next_region));
    return finish_function(e);
}

/* It is called as CodeContext.call_builtin is, and runs each active lane in turn. */
Value emit_outlined(Emitter *e, const IrShapes *shapes) {
    enum { FIRST_THREAD = 3, ACTIVE, ARGUMENTS, RESULTS };
    Type params[] = {e->pointer, e->i32, e->i32, e->i32, e->i32, e->pointer, e->pointer};
    LLVMMetadataRef scope = start_function(
        e, shapes, "outlined", LLVMFunctionType(LLVMVoidTypeInContext(e->llvm), params, COUNT_OF(params), false));
    LLVMSetLinkage(e->function, LLVMInternalLinkage);
    add_attribute(e, ARGUMENTS + 1, "noalias");
    add_attribute(e, RESULTS + 1, "noalias");
    LLVMBasicBlockRef from = LLVMGetInsertBlock(e->builder), next_lane = new_block(e), lane_done = new_block(e),
                      done = new_block(e);
    LLVMBuildBr(e->builder, next_lane);
    set_block(e, next_lane);
    Value lanes = new_phi(e, LLVMGetParam(e->function, ACTIVE), from);
    e->alone.lane = intrinsic_of(e, "llvm.cttz", 2, (Value[]){lanes, constant(e->i1, true)});
    e->alone.arguments = LLVMGetParam(e->function, ARGUMENTS);
    e->alone.results = LLVMGetParam(e->function, RESULTS);
    e->first_thread = binary(e, LLVMAdd, LLVMGetParam(e->function, FIRST_THREAD), e->alone.lane);
    e->block_x = context_field(e, e->i32, offsetof(CodeContext, specials[IR_BLOCK_ID]));
    emit_blocks(e, shapes->cfg.function, scope, lane_done);

    set_block(e, lane_done);
    Value rest = binary(e, LLVMAnd, lanes, binary_imm(e, LLVMSub, lanes, 1));
    add_incoming(e, lanes, rest);
    LLVMBuildCondBr(e->builder, compare(e, LLVMIntNE, rest, constant(e->i32, 0)), next_lane, done);
    set_block(e, done);
    LLVMBuildRetVoid(e->builder);
    return finish_function(e);
}
