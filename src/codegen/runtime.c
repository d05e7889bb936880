/* What generated code asks of the engine, through its CodeContext. */
#include "codegen/emitter.h"

static Value special(Emitter *e, const IrInst *inst) {
    const IrLayout *layout = &e->kernel->layout;
    if (inst->imm == IR_THREAD_INDEX) return e->first_thread;
    if (inst->imm == IR_BLOCK_ID) return e->block_x;
    if (inst->imm >= IR_BLOCK_DIM)
        return context_field(e, int_type(e, inst->type),
                             offsetof(CodeContext, specials) + inst->imm * sizeof(uint64_t));
    Value id = constant(e->i32, 0);
    for (unsigned mask = layout->masks[inst->imm], taken = 0; mask;) {
        unsigned start = trailing_zeros(mask), length = trailing_zeros(~(mask >> start)),
                 run = (unsigned)low_bits(length) << start;
        if (run >= e->width)
            id = binary(e, LLVMOr, id,
                        binary_imm(e, LLVMLShr, binary_imm(e, LLVMAnd, e->first_thread, run), start - taken));
        taken += length;
        mask &= ~run;
    }
    return id;
}

Value emit_leaf(Emitter *e, const IrInst *inst) {
    if (inst->op == IR_special) return special(e, inst);
    bool is_symbol = inst->op == IR_symbol;
    Value table = context_field(
        e, e->pointer, is_symbol ? offsetof(CodeContext, symbols) : offsetof(CodeContext, specials[IR_PARAM_BASE]));
    LLVMBasicBlockRef current = LLVMGetInsertBlock(e->builder);
    set_block(e, e->prologue);
    Value value = load(e, part_type(e, inst->type, e->is_float[inst->id], shape_of(e, inst)),
                       offset_imm(e, table, (int64_t)(inst->imm * (is_symbol ? sizeof(uint64_t) : 1))));
    set_block(e, current);
    return value;
}

void emit_clock(Emitter *e, const IrInst *inst) {
    Value now = call_pointer(e, context_field(e, e->pointer, offsetof(CodeContext, clock)), e->i64, 0, NULL);
    Value *parts = new_parts(e, inst, 1);
    each_part(slice, e, shape_of(e, inst)) parts[slice] = now;
}

static Value builtin_cell(Emitter *e, Value rows, uint64_t row, IrType type, unsigned thread) {
    return offset_imm(e, rows, (int64_t)(row * CODE_ROW_BYTES + thread % WARP_SIZE * ir_bytes(type)));
}

/* Each warp has a ring of recent tiles, so that a chain of tensor-core builtins copies nothing. */
enum { TILE_BYTES = WARP_SIZE * 4, RING_TILES = 96 };

static bool makes_tiles(const IrInst *inst) {
    return inst->op == IR_builtin && ir_builtin_flags(inst->imm) & BUILTIN_TILES;
}

static void place_tiles(Emitter *e, const IrInst *inst) {
    if (!e->tile_ring) {
        e->tile_ring = stack_bytes(e, e->width / WARP_SIZE * RING_TILES * TILE_BYTES);
        e->tile_places = arena_array(e->arena, uint32_t, e->shapes->cfg.function->inst_count);
    }
    uint32_t count = inst->args[1]->imm & IR_TILES_COUNT;
    if (e->tiles_made % RING_TILES + count > RING_TILES) e->tiles_made = round_up(e->tiles_made, RING_TILES);
    e->tile_places[inst->id] = e->tiles_made;
    e->tiles_made += count;
}

static bool is_in_ring(const Emitter *e, const IrInst *value, const IrInst *user) {
    const IrInst *maker = value->op == IR_result ? value->args[0] : NULL;
    return maker && makes_tiles(maker) && maker->block == user->block &&
           e->tiles_made - e->tile_places[maker->id] <= RING_TILES;
}

static Value result_cell(Emitter *e, const IrInst *call, uint64_t index, IrType type, unsigned thread) {
    unsigned warp = thread / WARP_SIZE;
    if (!makes_tiles(call))
        return builtin_cell(e, e->builtin_rows, (warp + 1) * IR_MAX_BUILTIN_VALUES + index, type, thread);
    uint64_t tile = warp * RING_TILES + e->tile_places[call->id] % RING_TILES + index;
    return builtin_cell(e, offset_imm(e, e->tile_ring, (int64_t)(tile * TILE_BYTES)), 0, type, thread);
}

static Value pass_in_row(Emitter *e, const IrInst *arg, uint32_t row, unsigned first) {
    for (unsigned thread = first; thread < MIN(first + WARP_SIZE, e->width); thread += e->lanes) {
        Value values = vector_at(e, arg, thread >> e->lane_bits);
        store(e, arg->type == IR_I1 ? resize(e, values, e->i8, false) : values,
              builtin_cell(e, e->builtin_rows, row, arg->type, thread));
    }
    return builtin_cell(e, e->builtin_rows, row, arg->type, first);
}

static void pass_tiles(Emitter *e, const IrInst *inst, unsigned first) {
    store(e, constant(e->i64, inst->args[1]->imm), e->builtin_rows);
    for (uint32_t i = 1; i + 1 < inst->arg_count; i++) {
        const IrInst *arg = inst->args[i + 1];
        Value tile = is_in_ring(e, arg, inst) ? result_cell(e, arg->args[0], arg->imm, IR_I32, first)
                                              : pass_in_row(e, arg, i, first);
        store(e, tile, offset_imm(e, e->builtin_rows, (int64_t)(i * sizeof(void *))));
    }
}

void emit_builtin(Emitter *e, const IrInst *inst) {
    unsigned lanes = MIN(e->width, WARP_SIZE);
    if (!e->builtin_rows)
        e->builtin_rows = stack_bytes(e, (e->width / lanes + 1) * IR_MAX_BUILTIN_VALUES * CODE_ROW_BYTES);
    if (makes_tiles(inst)) place_tiles(e, inst);
    for (unsigned first = 0; first < e->width; first += lanes) {
        Value active = resize(e, gang_bits(e, inst->args[IR_MASK], first, lanes), e->i32, false);
        if (LLVMIsNull(active)) continue;
        Choice choice = begin_if(e, compare(e, LLVMIntNE, active, constant(e->i32, 0)), true);
        if (makes_tiles(inst))
            pass_tiles(e, inst, first);
        else
            for (uint32_t i = 1; i < inst->arg_count; i++) pass_in_row(e, inst->args[i], i - 1, first);
        Value args[] = {e->context,
                        constant(e->i32, inst->imm),
                        constant(e->i32, inst->site),
                        binary_imm(e, LLVMAdd, e->first_thread, first),
                        active,
                        e->builtin_rows,
                        result_cell(e, inst, 0, IR_I8, first)};
        Value callee = inst->op == IR_outlined ? e->outlined[inst->imm]
                                               : context_field(e, e->pointer, offsetof(CodeContext, call_builtin));
        call_pointer(e, callee, LLVMVoidTypeInContext(e->llvm), COUNT_OF(args), args);
        end_if(e, &choice);
    }
}

void emit_builtin_result(Emitter *e, const IrInst *inst) {
    Value *parts = new_parts(e, inst, 1);
    each_part(slice, e, shape_of(e, inst)) {
        unsigned thread = slice << e->lane_bits;
        Value values = load(e, LLVMVectorType(int_type(e, MAX(inst->type, IR_I8)), e->lanes),
                            result_cell(e, inst->args[0], inst->imm, inst->type, thread));
        values = resize(e, LLVMBuildFreeze(e->builder, values, ""), int_type(e, inst->type), false);
        parts[slice] = to_part(e, values, part_type(e, inst->type, false, shape_of(e, inst)));
    }
}

static Value own_cell(Emitter *e, Value rows, uint64_t row, Type type) {
    return LLVMBuildGEP2(e->builder, type, offset_imm(e, rows, (int64_t)(row * CODE_ROW_BYTES)), &e->alone.lane, 1, "");
}

void emit_argument(Emitter *e, const IrInst *inst) {
    Type type = int_type(e, MAX(inst->type, IR_I8));
    new_parts(e, inst, 1)[0] =
        resize(e, load(e, type, own_cell(e, e->alone.arguments, inst->imm, type)), int_type(e, inst->type), false);
}

void emit_return(Emitter *e, const IrInst *inst) {
    for (uint32_t i = 0; i < inst->arg_count; i++) {
        Type type = int_type(e, MAX(inst->args[i]->type, IR_I8));
        store(e, resize(e, scalar_at(e, inst->args[i], 0), type, false), own_cell(e, e->alone.results, i, type));
    }
}

void emit_fall_back(Emitter *e) {
    Value args[] = {e->context, e->first_thread, binary_imm(e, LLVMAdd, e->first_thread, e->width),
                    constant(e->i32, 1)};
    call_pointer(e, e->fallback, e->i32, COUNT_OF(args), args);
}

void emit_wait(Emitter *e, const IrInst *inst) {
    Value region = constant(e->i32, inst->imm);
    if (!e->kernel->general) {
        store(e, region, e->next_region);
        return;
    }
    Value counter = offset_imm(e, e->context, offsetof(CodeContext, wait_count)), count = load(e, e->i32, counter);
    Value entry =
        LLVMBuildGEP2(e->builder, e->i64, offset_imm(e, e->context, offsetof(CodeContext, waits)), &count, 1, "");
    store(e,
          binary_imm(e, LLVMOr, binary_imm(e, LLVMShl, gang_bits(e, inst->args[IR_MASK], 0, WARP_SIZE), 32), inst->imm),
          entry);
    store(e, binary_imm(e, LLVMAdd, count, 1), counter);
}
