/* Stores, by the cheapest way that the lanes' addresses allow. Memory of inactive lanes is never written where
 * another thread could be using it. */
#include "codegen/emitter.h"

typedef struct {
    const IrInst *inst;
    Value *masks; /* by slice */
    Value common; /* the lanes that are active in every slice */
    bool streaming;
} Store;

static void write_at(Emitter *e, const Store *job, Value value, Value pointer) {
    Value access = tagged(e, store(e, value, pointer), job->inst);
    if (job->streaming) make_streaming(e, access, LLVMGetVectorSize(LLVMTypeOf(value)) * ir_bytes(job->inst->element));
}

static Store with_full_masks(Emitter *e, Store job) {
    job.common = LLVMConstAllOnes(LLVMTypeOf(job.common));
    job.masks = arena_array(e->arena, Value, e->slices);
    for (unsigned slice = 0; slice < e->slices; slice++) job.masks[slice] = job.common;
    return job;
}

/* Whether a vector with only some lanes active can be written without a loop. */
static bool can_write_partly(const Emitter *e, const IrInst *inst) {
    return is_block_private(inst) || can_mask(e, inst->element);
}

/* Needs can_write_partly, unless the mask is full. */
static void write_vector(Emitter *e, const Store *job, Value value, Value pointer, Value mask) {
    const IrInst *inst = job->inst;
    if (LLVMIsNull(mask)) return;
    if (is_all_ones(mask)) {
        write_at(e, job, value, pointer);
    } else if (e->host.mask_registers && can_mask(e, inst->element)) {
        tagged(e, masked_write(e, value, pointer, mask), inst);
    } else if (is_block_private(inst)) {
        if (!is_always_mapped(e, inst)) pointer = choose(e, any_lane(e, mask), pointer, sink(e));
        write_at(e, job, blend_with_memory(e, mask, value, pointer, inst), pointer);
    } else {
        /* Without mask registers, a masked store can take dozens of cycles. */
        Choice full = begin_if(e, every_lane(e, mask), true);
        write_at(e, job, value, pointer);
        begin_else(e, &full);
        Choice some = begin_if(e, any_lane(e, mask), false);
        tagged(e, masked_write(e, value, pointer, mask), inst);
        end_if(e, &some);
        end_if(e, &full);
    }
}

static void write_lanes(Emitter *e, const IrInst *inst) {
    spill_operands(e, inst);
    LaneLoop loop = begin_lanes(e, inst);
    Value pointer = lane_pointer(e, &loop), whole = lane_operand(e, &loop, IR_VALUES);
    if (inst->count > 1) whole = splat(e, whole, inst->count);
    for (unsigned k = 1; k < inst->count; k++)
        whole =
            LLVMBuildInsertElement(e->builder, whole, lane_operand(e, &loop, IR_VALUES + k), constant(e->i32, k), "");
    LLVMSetVolatile(tagged(e, store(e, whole, pointer), inst), (inst->flags & IR_VOLATILE) != 0);
    end_lanes(e, &loop);
}

/* Runs that follow one another in memory are written one after the other, so that they fill a line together. */
static void write_runs_in_order(Emitter *e, const Store *job, const Runs *runs, unsigned line_slices,
                                Value *const *values, Value *const *pointers) {
    each_slice(group, (e->slices - 1) & ~line_slices) for (unsigned lane = 0; pointers[group] && lane < e->lanes;
                                                           lane++) each_slice(part, line_slices & ~runs->slices)
        write_at(e, job, values[group | part][lane], pointers[group | part][lane]);
}

static void write_runs(Emitter *e, const Store *job, const Runs *runs) {
    const IrInst *inst = job->inst;
    unsigned size = ir_bytes(inst->element), per_line = CACHE_LINE_BYTES / size;
    unsigned line_slices = runs->slices ? runs->slices | adjacent_slices(e, inst, size, per_line) : 0;
    Value **values = arena_array(e->arena, Value *, e->slices), **pointers = arena_array(e->arena, Value *, e->slices),
          misaligned = NULL;
    each_slice(slice, (e->slices - 1) & ~runs->slices) {
        Value vectors[MAX_LANES];
        unsigned count = 0;
        if (LLVMIsNull(job->masks[slice])) continue;
        each_slice(other, runs->slices) for (unsigned k = 0; k < inst->count; k++) vectors[count++] =
            as_int(e, vector_at(e, inst->args[IR_VALUES + k], slice | other));
        vectors_to_runs(e, vectors, runs->length, values[slice] = arena_array(e->arena, Value, e->lanes));
        run_pointers(e, inst, slice, job->masks[slice], pointers[slice] = arena_array(e->arena, Value, e->lanes));
        for (unsigned lane = 0; !(slice & line_slices) && lane < e->lanes; lane++)
            misaligned = add_misalignment(e, misaligned, pointers[slice][lane], 0);
    }
    if (!(inst->flags & IR_STREAMING) || 1U << __builtin_popcount(line_slices) < per_line ||
        runs->length * size < sizeof(uint64_t[2])) {
        write_runs_in_order(e, job, runs, line_slices, values, pointers);
        return;
    }
    Choice choice = begin_if(e, test_streaming(e, inst, misaligned), true);
    write_runs_in_order(e, &(Store){.inst = inst, .streaming = true}, runs, line_slices, values, pointers);
    begin_else(e, &choice);
    write_runs_in_order(e, job, runs, line_slices, values, pointers);
    end_if(e, &choice);
}

static void write_scattered(Emitter *e, const Store *job) {
    const IrInst *inst = job->inst;
    Runs runs;
    if (find_runs(e, inst, is_all_ones(job->common), &runs) && (runs.slices || is_all_ones(job->common))) {
        write_runs(e, job, &runs);
    } else if (!e->host.scatters || inst->element < IR_I32 || inst->count > 1 || e->lanes < 4) {
        write_lanes(e, inst);
    } else {
        for (unsigned slice = 0; slice < e->slices; slice++)
            if (!LLVMIsNull(job->masks[slice]))
                tagged(e,
                       masked_write(e, vector_at(e, inst->args[IR_VALUES], slice), lane_pointers(e, inst, slice),
                                    job->masks[slice]),
                       inst);
    }
}

/* The vectors of memory that a slice's elements fall in, and which element goes to each of their lanes. */
typedef struct {
    LanePattern pattern; /* with no pointer if no lane is active */
    bool dense;
    unsigned count;
    int64_t starts[MAX_LANES];
    int picks[MAX_LANES][MAX_LANES];
} Cover;

/* False if it would take too many vectors, or vectors that cannot be written in part. */
static bool find_cover(const Emitter *e, const IrInst *inst, Value mask, Cover *cover) {
    if (!cover->pattern.pointer || !cover->pattern.span) return true;
    unsigned filled = 0;
    for (unsigned k = 0; k < inst->count; k++) {
        for (unsigned lane = 0; lane < e->lanes; lane++) {
            int64_t at = cover->pattern.offsets[lane] + k;
            unsigned chunk = 0;
            if (cover->pattern.offsets[lane] < 0) continue;
            while (chunk < cover->count && cover->starts[chunk] != at - at % e->lanes) chunk++;
            if (chunk == MIN(MAX(e->lanes / (e->host.mask_registers ? 2 : 4), 2U * inst->count), MAX_LANES))
                return false;
            if (chunk == cover->count) {
                cover->starts[cover->count++] = at - at % e->lanes;
                for (unsigned i = 0; i < e->lanes; i++) cover->picks[chunk][i] = -1;
            }
            if (cover->picks[chunk][at % e->lanes] >= 0) return false;
            cover->picks[chunk][at % e->lanes] = (int)(k * e->lanes + lane);
            filled++;
        }
    }
    cover->dense = filled == e->lanes * inst->count && cover->pattern.span + inst->count == filled;
    if (filled != cover->count * e->lanes && !e->host.mask_registers && !is_block_private(inst)) return false;
    return (filled == cover->count * e->lanes && is_all_ones(mask)) || can_write_partly(e, inst);
}

static void write_one_place(Emitter *e, const Store *job, unsigned slice, Value pointer) {
    const IrInst *inst = job->inst;
    Value mask = job->masks[slice], lane = last_active_lane(e, mask);
    if (e->slices > 1 || !(inst->flags & IR_SOME_LANE)) pointer = choose(e, any_lane(e, mask), pointer, sink(e));
    for (unsigned k = 0; k < inst->count; k++) {
        bool by_lane = varies_by_lane(e, inst->args[IR_VALUES + k]);
        Value value = value_at(e, inst->args[IR_VALUES + k], slice, by_lane);
        write_at(e, job, by_lane ? lane_of(e, value, lane) : value,
                 offset_imm(e, pointer, k * ir_bytes(inst->element)));
    }
}

static void write_cover(Emitter *e, const Store *job, unsigned slice, const Cover *cover) {
    const IrInst *inst = job->inst;
    if (!cover->pattern.pointer) return;
    if (!cover->count) {
        write_one_place(e, job, slice, cover->pattern.pointer);
        return;
    }
    Value values[IR_MAX_ELEMENTS] = {0}, masks[] = {job->masks[slice], LLVMConstNull(LLVMTypeOf(job->common))};
    for (unsigned k = 0; k < inst->count; k++) values[k] = vector_at(e, inst->args[IR_VALUES + k], slice);
    if (cover->pattern.consecutive) {
        write_vector(e, job, values[0], cover->pattern.pointer, masks[0]);
        return;
    }
    for (unsigned k = 0; k < inst->count; k++) values[k] = as_int(e, values[k]);
    for (unsigned chunk = 0; chunk < cover->count; chunk++) {
        int owners[MAX_LANES];
        for (unsigned i = 0; i < e->lanes; i++)
            owners[i] = cover->picks[chunk][i] < 0 ? (int)e->lanes : cover->picks[chunk][i] % (int)e->lanes;
        write_vector(e, job, rearrange(e, values, inst->count, cover->picks[chunk], e->lanes),
                     offset_imm(e, cover->pattern.pointer, cover->starts[chunk] * ir_bytes(inst->element)),
                     rearrange(e, masks, 2, owners, e->lanes));
    }
}

/* What is wrong with the slices' alignment for streaming, or NULL if they do not fill whole lines. */
static Value find_misalignment(Emitter *e, const Store *job, const Cover *covers) {
    const IrInst *inst = job->inst;
    unsigned vector_bytes = e->lanes * ir_bytes(inst->element), bytes = vector_bytes * inst->count;
    unsigned per_line = CACHE_LINE_BYTES / MIN(bytes & -bytes, CACHE_LINE_BYTES);
    if (!(inst->flags & IR_STREAMING) || vector_bytes < sizeof(uint64_t[2]) ||
        adjacent_slices(e, inst, bytes, per_line) != per_line - 1)
        return NULL;
    Value misaligned = NULL;
    for (unsigned slice = 0; slice < e->slices; slice++) {
        if (!covers[slice].dense) return NULL;
        misaligned = add_misalignment(e, misaligned, covers[slice].pattern.pointer, slice % per_line * bytes);
    }
    return misaligned;
}

static bool write_covers(Emitter *e, const Store *job, Cover *covers) {
    for (unsigned slice = 0; slice < e->slices; slice++)
        if (!find_cover(e, job->inst, job->masks[slice], &covers[slice])) return false;
    Value misaligned = find_misalignment(e, job, covers);
    Choice choice;
    if (misaligned) {
        Store past_caches = with_full_masks(e, *job);
        past_caches.streaming = true;
        choice =
            begin_if(e, binary(e, LLVMAnd, test_streaming(e, job->inst, misaligned), every_lane(e, job->common)), true);
        for (unsigned slice = 0; slice < e->slices; slice++) write_cover(e, &past_caches, slice, &covers[slice]);
        begin_else(e, &choice);
    }
    for (unsigned slice = 0; slice < e->slices; slice++) write_cover(e, job, slice, &covers[slice]);
    if (misaligned) end_if(e, &choice);
    return true;
}

static bool write_patterns(Emitter *e, const Store *job) {
    Cover *covers = arena_array(e->arena, Cover, e->slices);
    for (unsigned slice = 0; slice < e->slices; slice++)
        find_pattern(e, job->inst, slice, job->masks[slice], &covers[slice].pattern);
    return write_covers(e, job, covers);
}

/* Bytes cannot be masked on every host, but a gang is usually full. */
static void write_patterns_if_full(Emitter *e, const Store *job) {
    Store full = with_full_masks(e, *job);
    Choice choice = begin_if(e, every_lane(e, job->common), true);
    if (!write_patterns(e, &full)) write_scattered(e, &full);
    begin_else(e, &choice);
    write_scattered(e, job);
    end_if(e, &choice);
}

static void write_near_or_scattered(Emitter *e, const Store *job) {
    Nearness near = test_nearness(e, job->inst, e->slices - 1, job->masks, NEAR_CONSECUTIVE);
    Cover *covers = arena_array(e->arena, Cover, e->slices);
    for (unsigned slice = 0; slice < e->slices; slice++)
        covers[slice].pattern = dense_pattern(e, job->inst, near.pointers[slice]);
    Choice choice = begin_if(e, near.holds, true);
    if (!write_covers(e, job, covers)) write_scattered(e, job);
    begin_else(e, &choice);
    write_scattered(e, job);
    end_if(e, &choice);
}

static bool write_swapped(Emitter *e, const Store *job) {
    Value pointer, picks;
    for (unsigned slice = 0; slice < e->slices; slice++) {
        if (!find_swap(e, job->inst, slice, &pointer, &picks)) return false;
        Value mask = job->masks[slice], value = as_int(e, vector_at(e, job->inst->args[IR_VALUES], slice));
        if (!is_all_ones(mask)) mask = from_part(e, host_permute(e, resize(e, mask, e->i32, true), picks), IR_I1);
        write_vector(e, job, host_permute(e, value, picks), pointer, mask);
    }
    return true;
}

void emit_store(Emitter *e, const IrInst *inst) {
    if (e->shared_vectors && inst->space == IR_SHARED) {
        for (unsigned slice = 0; slice < e->slices; slice++)
            for (unsigned k = 0; k < inst->count; k++) write_shared_registers(e, inst, k, slice);
        return;
    }
    Store job = {inst, arena_array(e->arena, Value, e->slices), vector_at(e, inst->args[IR_MASK], 0), false};
    for (unsigned slice = 0; slice < e->slices; slice++)
        job.common = binary(e, LLVMAnd, job.common, job.masks[slice] = vector_at(e, inst->args[IR_MASK], slice));
    bool patterned = has_pattern(e, inst);
    if (is_indivisible(inst))
        write_lanes(e, inst);
    else if (patterned ? write_patterns(e, &job) : write_swapped(e, &job))
        return;
    else if (patterned && !can_write_partly(e, inst) && !LLVMIsConstant(job.common))
        write_patterns_if_full(e, &job);
    else if (!patterned && may_be_near(e, inst) && (is_all_ones(job.common) || can_write_partly(e, inst)))
        write_near_or_scattered(e, &job);
    else
        write_scattered(e, &job);
}
