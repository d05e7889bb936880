/* Loads, by the cheapest way that the lanes' addresses allow: one scalar, one vector, a few vectors rearranged, the
 * same after a test at run time, a gather, or a lane at a time. Slices with the same addresses share a load. */
#include "codegen/emitter.h"

typedef struct {
    const IrInst *inst;
    Type element, vector;
    unsigned slices; /* the bits of a slice's number that its addresses depend on */
    Value *masks;    /* by slice: the lanes for which it, or one that shares its load, is active */
    Value *results;  /* by element, then slice */
} Load;

static Value *result_at(const Emitter *e, const Load *job, unsigned element, unsigned slice) {
    return &job->results[element * e->slices + slice];
}

static Value read_at(Emitter *e, const Load *job, Type type, Value pointer) {
    return tagged(e, load(e, type, pointer), job->inst);
}

/* An unmasked read needs some lane to vouch for the pointer. */
static Value vouched(Emitter *e, const Load *job, Value pointer, Value mask) {
    if (!job->slices && job->inst->flags & IR_SOME_LANE) return pointer;
    return choose(e, any_lane(e, mask), pointer, sink(e));
}

static bool may_overread(const Emitter *e, const IrInst *inst) {
    return e->kernel->variant.facts & IR_SMALL_OBJECTS || ir_address_type(inst->space) == IR_I32;
}

static Value read_consecutive(Emitter *e, const Load *job, Value pointer, Value mask) {
    if (!LLVMIsConstant(mask) && can_mask(e, job->inst->element))
        return tagged(e, masked_read(e, job->vector, pointer, mask), job->inst);
    return read_at(e, job, job->vector, vouched(e, job, pointer, mask));
}

/* Covers the lanes' elements with whole vectors. False if it would take too many. */
static bool read_rearranged(Emitter *e, const Load *job, const LanePattern *pattern, unsigned slice) {
    unsigned count = job->inst->count, size = ir_bytes(job->inst->element), used = 0;
    int64_t chunks[MAX_LANES];
    int picks[IR_MAX_ELEMENTS][MAX_LANES];
    if ((pattern->span + count + e->lanes) * size > CODE_OVERREAD_BYTES && !LLVMIsConstant(job->masks[slice]))
        return false;
    for (unsigned k = 0; k < count; k++) {
        for (unsigned lane = 0; lane < e->lanes; lane++) {
            int64_t at = pattern->offsets[lane] + k;
            unsigned chunk = 0;
            picks[k][lane] = -1;
            if (pattern->offsets[lane] < 0) continue;
            while (chunk < used && chunks[chunk] != at / e->lanes) chunk++;
            if (chunk == MIN(MAX(e->lanes / 2, 2 * count), MAX_LANES)) return false;
            if (chunk == used) chunks[used++] = at / e->lanes;
            picks[k][lane] = (int)(chunk * e->lanes + at % e->lanes);
        }
    }
    Value pointer = vouched(e, job, pattern->pointer, job->masks[slice]), sources[MAX_LANES];
    for (unsigned chunk = 0; chunk < used; chunk++)
        sources[chunk] = read_at(e, job, job->vector, offset_imm(e, pointer, chunks[chunk] * e->lanes * size));
    for (unsigned k = 0; k < count; k++) *result_at(e, job, k, slice) = rearrange(e, sources, used, picks[k], e->lanes);
    return true;
}

static bool read_pattern(Emitter *e, const Load *job, unsigned slice) {
    LanePattern pattern;
    if (!find_pattern(e, job->inst, slice, job->masks[slice], &pattern)) return true;
    if (!pattern.span) {
        Value pointer = vouched(e, job, pattern.pointer, job->masks[slice]);
        for (unsigned k = 0; k < job->inst->count; k++)
            *result_at(e, job, k, slice) =
                read_at(e, job, job->element, offset_imm(e, pointer, k * ir_bytes(job->inst->element)));
        return true;
    }
    if (!may_overread(e, job->inst)) return false;
    if (!pattern.consecutive) return read_rearranged(e, job, &pattern, slice);
    *result_at(e, job, 0, slice) = read_consecutive(e, job, pattern.pointer, job->masks[slice]);
    return true;
}

/* A volatile vector is read in one piece: programs put a flag and its data in one. */
static bool is_indivisible(const IrInst *inst) { return inst->flags & IR_VOLATILE && inst->count > 1; }

static void read_lanes(Emitter *e, const Load *job) {
    const IrInst *inst = job->inst;
    spill_operands(e, inst);
    LaneLoop loop = begin_lanes(e, inst);
    Value pointer = lane_pointer(e, &loop), whole = NULL;
    if (is_indivisible(inst))
        LLVMSetVolatile(whole = read_at(e, job, LLVMVectorType(job->element, inst->count), pointer), true);
    for (unsigned k = 0; k < inst->count; k++)
        set_lane_result(e, &loop, k,
                        whole ? lane_of(e, whole, constant(e->i32, k))
                              : read_at(e, job, job->element, offset_imm(e, pointer, k * ir_bytes(inst->element))));
    end_lanes(e, &loop);

    /* Any of the slices that share a part may have been the one to read a lane's element. */
    bool scalar = !has_vector_parts(e, shape_of(e, inst));
    for (unsigned k = 0; k < inst->count; k++) {
        for (unsigned slice = 0; slice < e->slices; slice++) {
            Value *result = result_at(e, job, k, slice & job->slices), mask = vector_at(e, inst->args[IR_MASK], slice);
            Value lanes = lane_results(e, inst, k, slice);
            *result = slice & ~job->slices ? choose(e, mask, lanes, *result) : lanes;
        }
        each_slice(slice, job->slices) {
            Value *result = result_at(e, job, k, slice);
            if (scalar) *result = lane_of(e, *result, last_active_lane(e, job->masks[slice]));
        }
    }
}

static void read_scattered(Emitter *e, const Load *job) {
    const IrInst *inst = job->inst;
    if (!e->host.gathers || inst->element < IR_I32 || e->lanes < 4 || is_indivisible(inst)) {
        read_lanes(e, job);
        return;
    }
    each_slice(slice, job->slices) {
        Value pointers = lane_pointers(e, inst, slice);
        for (unsigned k = 0; k < inst->count; k++) {
            Value elements = offset_imm(e, pointers, k * ir_bytes(inst->element));
            *result_at(e, job, k, slice) = tagged(e, masked_read(e, job->vector, elements, job->masks[slice]), inst);
        }
    }
}

static Value read_near(Emitter *e, const Load *job, const Nearness *near, unsigned slice, bool consecutive) {
    Value pointer = near->pointers[slice];
    if (!pointer) return LLVMConstNull(job->vector);
    if (consecutive) return read_consecutive(e, job, pointer, job->masks[slice]);
    Value table = read_at(e, job, LLVMVectorType(e->i32, 2 * e->lanes), vouched(e, job, pointer, job->masks[slice]));
    return reinterpret(e, host_permute(e, table, near->picks[slice]), job->element);
}

static void read_near_or_scattered(Emitter *e, const Load *job) {
    bool consecutive = !may_overread(e, job->inst) || job->inst->element != IR_I32 || !host_can_permute(e);
    Nearness near = test_nearness(e, job->inst, job->slices, job->masks, consecutive);
    Choice choice = begin_if(e, near.holds, true);
    each_slice(slice, job->slices) near.picks[slice] = read_near(e, job, &near, slice, consecutive);
    begin_else(e, &choice);
    read_scattered(e, job);
    each_slice(slice, job->slices) job->results[slice] = reinterpret(e, job->results[slice], job->element);
    end_if(e, &choice);
    each_slice(slice, job->slices) {
        Value phi = new_phi(e, near.picks[slice], choice.then_end);
        LLVMAddIncoming(phi, &job->results[slice], &choice.other, 1);
        job->results[slice] = phi;
    }
}

void emit_load(Emitter *e, const IrInst *inst) {
    const IrShape *shape = shape_of(e, inst);
    Type element = e->is_float[inst->id] ? float_type(e, inst->element) : int_type(e, inst->element);
    Load job = {inst,
                element,
                LLVMVectorType(element, e->lanes),
                part_mask(e, shape),
                arena_array(e->arena, Value, e->slices),
                new_parts(e, inst, inst->count)};
    for (unsigned slice = 0; slice < e->slices; slice++) {
        Value mask = vector_at(e, inst->args[IR_MASK], slice), *shared = &job.masks[slice & job.slices];
        *shared = *shared ? binary(e, LLVMOr, *shared, mask) : mask;
    }
    bool done = !is_indivisible(inst) && has_pattern(e, inst);
    each_slice(slice, job.slices) done = done && read_pattern(e, &job, slice);
    if (!done && !has_pattern(e, inst) && may_be_near(e, inst) && (may_overread(e, inst) || can_mask(e, inst->element)))
        read_near_or_scattered(e, &job);
    else if (!done)
        read_scattered(e, &job);

    Type type = part_type(e, inst->element, e->is_float[inst->id], shape);
    for (unsigned k = 0; k < inst->count; k++) {
        each_slice(slice, job.slices) {
            Value *result = result_at(e, &job, k, slice);
            *result = *result ? to_part(e, *result, type) : LLVMConstNull(type);
        }
    }
}
