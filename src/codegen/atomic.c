/* Atomics, lane after lane. A block runs on one host thread, so those on its own memory are plain updates. Lanes that
 * all name one address take their turns on a copy in a register, and memory sees a single update. */
#include "codegen/emitter.h"

static const IrOp plain_operations[IR_ATOMIC_CAS + 1] = {
    [IR_ATOMIC_ADD] = IR_add,     [IR_ATOMIC_AND] = IR_and,     [IR_ATOMIC_OR] = IR_or,
    [IR_ATOMIC_XOR] = IR_xor,     [IR_ATOMIC_MIN_S] = IR_min_s, [IR_ATOMIC_MIN_U] = IR_min_u,
    [IR_ATOMIC_MAX_S] = IR_max_s, [IR_ATOMIC_MAX_U] = IR_max_u};

static Value flushed(Emitter *e, Value bits, Value flushes) {
    Value tiny = compare(e, LLVMIntEQ, binary_imm(e, LLVMAnd, bits, 0x7f800000), constant(e->i32, 0));
    return choose(e, binary(e, LLVMAnd, tiny, flushes), binary_imm(e, LLVMAnd, bits, 0x80000000), bits);
}

static Value add_floats(Emitter *e, const IrInst *inst, Value old, Value value, Value pointer) {
    Value sum = as_int(e, binary(e, LLVMFAdd, as_float(e, old), as_float(e, value)));
    if (inst->element != IR_I32 || is_block_private(inst)) return sum;
    /* Beside an operand this large a denormal changes nothing, and the sum is none. */
    Value large = compare(e, LLVMIntUGE, binary_imm(e, LLVMAnd, value, 0x7f800000), constant(e->i32, 27U << 23));
    Choice choice = begin_if(e, large, true);
    begin_else(e, &choice);
    Value distance = binary(e, LLVMSub, LLVMBuildPtrToInt(e->builder, pointer, e->i64, ""),
                            context_field(e, e->i64, offsetof(CodeContext, specials[IR_BLOCK_AREA])));
    Value flushes = compare(e, LLVMIntUGE, distance, constant(e->i64, IR_BLOCK_AREA_BYTES));
    Value careful = binary(e, LLVMFAdd, as_float(e, flushed(e, old, flushes)), as_float(e, flushed(e, value, flushes)));
    careful = as_float(e, flushed(e, as_int(e, careful), flushes));
    end_if(e, &choice);
    Value phi = new_phi(e, as_float(e, sum), choice.then_end);
    LLVMAddIncoming(phi, &careful, &choice.other, 1);
    return as_int(e, phi);
}

static Value combine(Emitter *e, const LaneLoop *loop, Value old, Value pointer) {
    const IrInst *inst = loop->inst;
    Value value = lane_operand(e, loop, IR_VALUES), zero = LLVMConstNull(LLVMTypeOf(old));
    switch (inst->kind) {
    case IR_ATOMIC_INC: return choose(e, compare(e, LLVMIntUGE, old, value), zero, binary_imm(e, LLVMAdd, old, 1));
    case IR_ATOMIC_DEC: {
        Value less = binary_imm(e, LLVMSub, old, 1);
        return choose(e, compare(e, LLVMIntUGE, less, value), value, less);
    }
    case IR_ATOMIC_FADD: return add_floats(e, inst, old, value, pointer);
    case IR_ATOMIC_EXCHANGE: return value;
    case IR_ATOMIC_CAS: return choose(e, compare(e, LLVMIntEQ, old, value), lane_operand(e, loop, IR_VALUES + 1), old);
    default: return integer_operation(e, plain_operations[inst->kind], old, value);
    }
}

/* Between begin_update and end_update goes the code that finds the new value from `old`; it may run again. */
typedef struct {
    Value pointer, old;
    LLVMBasicBlockRef retry;
} Update;

static Update begin_update(Emitter *e, const IrInst *inst, Value pointer) {
    Update update = {pointer, NULL, is_block_private(inst) ? NULL : new_block(e)};
    if (update.retry) {
        LLVMBuildBr(e->builder, update.retry);
        set_block(e, update.retry);
    }
    update.old = tagged(e, LLVMBuildLoad2(e->builder, int_type(e, inst->element), pointer, ""), inst);
    if (update.retry) LLVMSetOrdering(update.old, LLVMAtomicOrderingMonotonic);
    return update;
}

/* An update that changes nothing leaves the cache line shared. */
static void end_update(Emitter *e, const IrInst *inst, const Update *update, Value result) {
    if (!update->retry) {
        tagged(e, store(e, result, update->pointer), inst);
        return;
    }
    LLVMBasicBlockRef swap = new_block(e), done = new_block(e);
    LLVMBuildCondBr(e->builder, compare(e, LLVMIntEQ, result, update->old), done, swap);
    set_block(e, swap);
    Value outcome = LLVMBuildAtomicCmpXchg(e->builder, update->pointer, update->old, result,
                                           LLVMAtomicOrderingMonotonic, LLVMAtomicOrderingMonotonic, false);
    LLVMBuildCondBr(e->builder, LLVMBuildExtractValue(e->builder, outcome, 1, ""), done, update->retry);
    set_block(e, done);
}

static void add_later(Emitter *e, const IrInst *inst, Value pointer, Value value) {
    Value address = LLVMBuildPtrToInt(e->builder, pointer, e->i64, ""), addend = resize(e, value, e->i64, false);
    Value key = binary_imm(e, LLVMOr, address, inst->element == IR_I64);
    Value number = binary_imm(e, LLVMAnd, binary_imm(e, LLVMLShr, address, 2), CODE_DEFERRED_COUNT - 1);
    Value entry = offset_by(e, context_field(e, e->pointer, offsetof(CodeContext, deferred)),
                            binary_imm(e, LLVMMul, number, sizeof(CodeDeferred)));
    Value sum = offset_imm(e, entry, offsetof(CodeDeferred, sum));
    Choice held = begin_if(e, compare(e, LLVMIntEQ, load(e, e->i64, entry), key), true);
    store(e, binary(e, LLVMAdd, load(e, e->i64, sum), addend), sum);
    begin_else(e, &held);
    call_pointer(e, context_field(e, e->pointer, offsetof(CodeContext, defer)), LLVMVoidTypeInContext(e->llvm), 4,
                 (Value[]){entry, key, addend, constant(e->i32, inst->site)});
    end_if(e, &held);
    e->defers = true;
}

static Value fetch_add(Emitter *e, const IrInst *inst, Value pointer, Value value) {
    if (inst->flags & IR_DEFERRED) {
        add_later(e, inst, pointer, value);
        return NULL;
    }
    return LLVMBuildAtomicRMW(e->builder, LLVMAtomicRMWBinOpAdd, pointer, value, LLVMAtomicOrderingMonotonic, false);
}

static Value update_lane(Emitter *e, const LaneLoop *loop, Value pointer) {
    Update update = begin_update(e, loop->inst, pointer);
    end_update(e, loop->inst, &update, combine(e, loop, update.old, pointer));
    return update.old;
}

static void serve_queue_if(Emitter *e, Value condition, Value queue, Value key) {
    Choice choice = begin_if(e, condition, false);
    call_pointer(e, context_field(e, e->pointer, offsetof(CodeContext, serve_queue)), LLVMVoidTypeInContext(e->llvm), 2,
                 (Value[]){queue, key});
    end_if(e, &choice);
}

/* The first addition is made at once, so that a wild address faults at its own line. */
static void queue_addend(Emitter *e, const LaneLoop *loop, Value pointer) {
    unsigned size = ir_bytes(loop->inst->element);
    Value address = LLVMBuildPtrToInt(e->builder, pointer, e->i64, ""), key = binary_imm(e, LLVMOr, address, size == 8);
    Value number = binary_imm(e, LLVMAnd, binary_imm(e, LLVMLShr, address, trailing_zeros(size)), CODE_QUEUE_COUNT - 1);
    Value queue = offset_by(e, context_field(e, e->pointer, offsetof(CodeContext, queues)),
                            binary_imm(e, LLVMMul, number, sizeof(CodeQueue)));
    Value owner = load(e, e->i64, queue), filled = offset_imm(e, queue, offsetof(CodeQueue, bytes));
    Choice owned = begin_if(e, compare(e, LLVMIntEQ, owner, key), true);
    Value before = load(e, e->i64, filled), after = binary_imm(e, LLVMAdd, before, size);
    store(e, lane_operand(e, loop, IR_VALUES),
          offset_by(e, offset_imm(e, queue, offsetof(CodeQueue, addends)), before));
    store(e, after, filled);
    serve_queue_if(e, compare(e, LLVMIntEQ, after, constant(e->i64, sizeof((CodeQueue){0}).addends)), queue, key);
    begin_else(e, &owned);
    update_lane(e, loop, pointer);
    serve_queue_if(e, compare(e, LLVMIntEQ, owner, constant(e->i64, 0)), queue, key);
    end_if(e, &owned);
    e->defers = true;
}

static bool is_queued(const IrInst *inst) { return inst->kind == IR_ATOMIC_FADD && inst->flags & IR_DEFERRED; }

static void update_each(Emitter *e, const IrInst *inst) {
    spill_operands(e, inst);
    LaneLoop loop = begin_lanes(e, inst);
    Value pointer = lane_pointer(e, &loop), old = NULL;
    if (inst->kind == IR_ATOMIC_ADD && !is_block_private(inst))
        old = fetch_add(e, inst, pointer, lane_operand(e, &loop, IR_VALUES));
    else if (is_queued(inst))
        queue_addend(e, &loop, pointer);
    else
        old = update_lane(e, &loop, pointer);
    if (e->uses[inst->id]) set_lane_result(e, &loop, 0, old);
    end_lanes(e, &loop);
}

static Value combine_at_once(Emitter *e, const IrInst *inst) {
    IrOp op = plain_operations[inst->kind];
    Value identity = constant(LLVMVectorType(int_type(e, inst->element), e->lanes), identity_of(op, inst->element)),
          all = NULL;
    for (unsigned slice = 0; slice < e->slices; slice++) {
        Value values = choose(e, vector_at(e, inst->args[IR_MASK], slice),
                              as_int(e, vector_at(e, inst->args[IR_VALUES], slice)), identity);
        all = all ? integer_operation(e, op, all, values) : values;
    }
    return reduce_lanes(e, op, all);
}

static Value combine_in_turn(Emitter *e, const IrInst *inst, Value start, Value pointer) {
    Type type = inst->kind == IR_ATOMIC_FADD ? float_type(e, inst->element) : int_type(e, inst->element);
    Value running = stack_variable(e, type);
    store(e, reinterpret(e, start, type), running);
    LaneLoop loop = begin_lanes(e, inst);
    Value old = as_int(e, load(e, type, running));
    store(e, reinterpret(e, combine(e, &loop, old, pointer), type), running);
    if (e->uses[inst->id]) set_lane_result(e, &loop, 0, old);
    end_lanes(e, &loop);
    return as_int(e, load(e, type, running));
}

/* Returns what is still to be added to each lane's result, or NULL. */
static Value update_one_place(Emitter *e, const IrInst *inst) {
    Value pointer = pointer_from(e, inst, scalar_at(e, inst->args[IR_BASE], 0), scalar_at(e, inst->args[IR_INDEX], 0));
    if (!(inst->flags & IR_SOME_LANE)) pointer = choose(e, emit_any(e, inst->args[IR_MASK], false), pointer, sink(e));
    bool at_once = inst->kind <= IR_ATOMIC_MAX_U && !e->uses[inst->id];
    if (!at_once) spill_operands(e, inst);
    if (inst->kind == IR_ATOMIC_ADD && !is_block_private(inst))
        return fetch_add(e, inst, pointer,
                         at_once ? combine_at_once(e, inst)
                                 : combine_in_turn(e, inst, constant(int_type(e, inst->element), 0), pointer));
    Value all = at_once ? combine_at_once(e, inst) : NULL;
    Update update = begin_update(e, inst, pointer);
    end_update(e, inst, &update,
               all ? integer_operation(e, plain_operations[inst->kind], update.old, all)
                   : combine_in_turn(e, inst, update.old, pointer));
    return NULL;
}

void emit_atomic(Emitter *e, const IrInst *inst) {
    Value start = NULL, *parts = new_parts(e, inst, 1);
    if (e->width > 1 && !is_queued(inst) && is_uniform(e, inst->args[IR_BASE]) && is_uniform(e, inst->args[IR_INDEX]))
        start = update_one_place(e, inst);
    else
        update_each(e, inst);
    for (unsigned slice = 0; e->uses[inst->id] && slice < e->slices; slice++) {
        Value old = lane_results(e, inst, 0, slice);
        parts[slice] = to_part(e, start ? binary(e, LLVMAdd, old, splat(e, start, e->lanes)) : old,
                               part_type(e, inst->type, false, shape_of(e, inst)));
    }
}
