#include "ir/builder.h"

#include "ir/edit.h"
#include "ir/evaluate.h"

IrBuilder ir_after_phis(IrFunction *function, IrBlock *block) {
    IrInst *first = block->first;
    while (first && first->op == IR_phi) first = first->next;
    return (IrBuilder){function, block, first, first ? first->site : 0};
}

static IrInst **find_constant(const IrProgram *program, IrOp op, IrType type, uint64_t bits) {
    uint32_t last = program->constant_capacity - 1;
    for (uint64_t i = scatter(bits * 8 + type + (bits >> 29)) >> 32;; i++) {
        IrInst **entry = &program->constants[i & last];
        if (!*entry || ((*entry)->imm == bits && (*entry)->type == type && (*entry)->op == op)) return entry;
    }
}

static IrInst *intern(IrProgram *program, IrOp op, IrType type, uint64_t bits) {
    if (program->constant_count * 2 >= program->constant_capacity) {
        IrInst **old = program->constants;
        uint32_t old_capacity = program->constant_capacity;
        program->constant_capacity = MAX(old_capacity * 2, 256);
        program->constants = arena_array(program->arena, IrInst *, program->constant_capacity);
        for (uint32_t i = 0; i < old_capacity; i++)
            if (old[i]) *find_constant(program, old[i]->op, old[i]->type, old[i]->imm) = old[i];
    }
    IrInst **entry = find_constant(program, op, type, bits);
    if (!*entry) {
        *entry = arena_new(program->arena, IrInst);
        **entry = (IrInst){.op = op, .type = type, .imm = bits};
        program->constant_count++;
    }
    return *entry;
}

IrInst *ir_const(IrBuilder *b, IrType type, uint64_t bits) {
    return intern(b->function->program, IR_const, type, bits & low_bits(ir_bits(type)));
}

IrInst *ir_float(IrBuilder *b, IrType type, double value) {
    union {
        float f32;
        double f64;
        uint32_t u32;
        uint64_t u64;
    } pun = {.f64 = value};
    if (type == IR_I64) return ir_i64(b, pun.u64);
    pun.f32 = (float)value;
    return ir_i32(b, pun.u32);
}

IrInst *ir_undef(IrBuilder *b, IrType type) { return intern(b->function->program, IR_undef, type, 0); }

IrInst *ir_emit(IrBuilder *b, IrOp op, IrType type, uint64_t imm, uint32_t arg_count, IrInst *const *args) {
    IrInst *inst = arena_alloc(ir_arena(b->function), 1, sizeof *inst + arg_count * sizeof(IrInst *));
    *inst = (IrInst){.op = op, .type = type, .imm = imm, .site = b->site, .arg_count = arg_count};
    inst->id = b->function->inst_count++;
    inst->args = (IrInst **)(inst + 1);
    for (uint32_t i = 0; args && i < arg_count; i++) inst->args[i] = args[i];
    ir_insert(b, inst);
    return inst;
}

IrInst *ir_fold(IrBuilder *b, IrOp op, IrType type, uint32_t arg_count, IrInst *const *args) {
    uint64_t operands[3] = {0};
    if (!ir_can_evaluate(op) || !arg_count) return NULL;
    for (uint32_t i = 0; i < arg_count; i++) {
        if (args[i]->op != IR_const) return NULL;
        operands[i] = args[i]->imm;
    }
    return ir_const(b, type, ir_evaluate(op, type, args[0]->type, operands));
}

static IrInst *pure(IrBuilder *b, IrOp op, IrType type, uint32_t arg_count, IrInst *const *args) {
    IrInst *folded = ir_fold(b, op, type, arg_count, args);
    return folded ? folded : ir_emit(b, op, type, 0, arg_count, args);
}

IrInst *ir_unary(IrBuilder *b, IrOp op, IrInst *x) { return pure(b, op, x->type, 1, &x); }

IrInst *ir_binary(IrBuilder *b, IrOp op, IrInst *x, IrInst *y) {
    return pure(b, op, ir_ops[op].flags & OP_COMPARES ? IR_I1 : x->type, 2, (IrInst *[]){x, y});
}

IrInst *ir_binary_imm(IrBuilder *b, IrOp op, IrInst *x, uint64_t y) {
    return ir_binary(b, op, x, ir_const(b, x->type, y));
}

IrInst *ir_ternary(IrBuilder *b, IrOp op, IrInst *x, IrInst *y, IrInst *z) {
    return pure(b, op, z->type, 3, (IrInst *[]){x, y, z});
}

IrInst *ir_not(IrBuilder *b, IrInst *x) { return ir_binary_imm(b, IR_xor, x, UINT64_MAX); }

IrInst *ir_select(IrBuilder *b, IrInst *condition, IrInst *if_true, IrInst *if_false) {
    if (condition->op == IR_const) return condition->imm ? if_true : if_false;
    return ir_ternary(b, IR_select, condition, if_true, if_false);
}

IrInst *ir_convert(IrBuilder *b, IrOp op, IrType type, IrInst *x) { return pure(b, op, type, 1, &x); }

IrInst *ir_resize(IrBuilder *b, IrInst *x, IrType type, bool is_signed) {
    if (x->type == type) return x;
    return ir_convert(b, type < x->type ? IR_trunc : is_signed ? IR_sext : IR_zext, type, x);
}

IrInst *ir_fcompare(IrBuilder *b, unsigned outcomes, IrInst *x, IrInst *y) {
    return ir_emit(b, IR_fcompare, IR_I1, outcomes, 2, (IrInst *[]){x, y});
}

IrInst *ir_fround(IrBuilder *b, IrRounding rounding, IrInst *x) {
    return ir_emit(b, IR_fround, x->type, rounding, 1, &x);
}

IrInst *ir_special(IrBuilder *b, IrSpecial special) {
    return ir_emit(b, IR_special, special >= IR_GRID_ID ? IR_I64 : IR_I32, special, 0, NULL);
}

IrInst *ir_result(IrBuilder *b, IrInst *source, uint32_t index, IrType type) {
    return ir_emit(b, IR_result, type, index, 1, &source);
}

IrInst *ir_space_op(IrBuilder *b, IrOp op, IrSpace space, IrInst *address) {
    IrType type = op == IR_in_space ? IR_I1 : op == IR_to_generic ? IR_I64 : ir_address_type(space);
    if (op != IR_in_space && ir_address_type(space) == IR_I64) return address;
    IrInst *inst = ir_emit(b, op, type, 0, 1, &address);
    inst->space = space;
    return inst;
}

IrInst *ir_get(IrBuilder *b, uint32_t variable) {
    return ir_emit(b, IR_get, b->function->variables.items[variable], variable, 0, NULL);
}

void ir_set(IrBuilder *b, uint32_t variable, IrInst *value) { ir_emit(b, IR_set, IR_VOID, variable, 1, &value); }

IrInst *ir_masked(IrBuilder *b, IrOp op, IrType type, uint64_t imm, uint32_t arg_count, IrInst *const *args) {
    IrInst *inst = ir_emit(b, op, type, imm, arg_count + 1, NULL);
    inst->args[IR_MASK] = ir_bool(b, true);
    for (uint32_t i = 0; args && i < arg_count; i++) inst->args[i + 1] = args[i];
    return inst;
}

static IrInst *memory_op(IrBuilder *b, IrOp op, IrSpace space, IrInst *address, IrType element, uint32_t value_count,
                         IrInst *const *values) {
    IrInst *inst = ir_masked(b, op, op == IR_atomic ? element : IR_VOID, 0, IR_VALUES - 1 + value_count, NULL);
    inst->args[IR_BASE] = address;
    inst->args[IR_INDEX] = ir_i32(b, 0);
    for (uint32_t i = 0; i < value_count; i++) inst->args[IR_VALUES + i] = values[i];
    inst->space = space;
    inst->element = element;
    inst->count = 1;
    return inst;
}

IrInst *ir_load(IrBuilder *b, IrSpace space, IrInst *address, IrType element, uint32_t count, IrInst **results) {
    IrInst *load = memory_op(b, IR_load, space, address, element, 0, NULL);
    load->count = (uint8_t)count;
    for (uint32_t i = 0; i < count; i++) results[i] = ir_result(b, load, i, element);
    return load;
}

IrInst *ir_store(IrBuilder *b, IrSpace space, IrInst *address, uint32_t count, IrInst *const *values) {
    IrInst *store = memory_op(b, IR_store, space, address, values[0]->type, count, values);
    store->count = (uint8_t)count;
    return store;
}

IrInst *ir_atomic(IrBuilder *b, IrSpace space, IrInst *address, IrAtomic kind, IrInst *value, IrInst *replacement) {
    IrInst *values[] = {value, replacement};
    IrInst *atomic = memory_op(b, IR_atomic, space, address, value->type, kind == IR_ATOMIC_CAS ? 2 : 1, values);
    atomic->kind = kind;
    return atomic;
}

void ir_jump(IrBuilder *b, IrBlock *target) {
    ir_emit(b, IR_jump, IR_VOID, 0, 0, NULL);
    ir_add_edge(b->function, b->block, target);
}

void ir_branch(IrBuilder *b, IrInst *condition, IrBlock *if_true, IrBlock *if_false) {
    if (if_true == if_false) {
        ir_jump(b, if_true);
        return;
    }
    ir_emit(b, IR_branch, IR_VOID, 0, 1, &condition);
    ir_add_edge(b->function, b->block, if_true);
    ir_add_edge(b->function, b->block, if_false);
}

void ir_exit(IrBuilder *b) { ir_emit(b, IR_exit, IR_VOID, 0, 0, NULL); }
