/* Loads, by the cheapest way that the lanes' addresses allow: one scalar, one vector, a few vectors rearranged, the
 * same after a test at run time, a gather, or a lane at a time. Slices with the same addresses share a load. */
#include "codegen/emitter.h"
#include "ir/range.h"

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
    if ((!job->slices && job->inst->flags & IR_SOME_LANE) || is_always_mapped(e, job->inst)) return pointer;
    return choose(e, any_lane(e, mask), pointer, sink(e));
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

static void read_one_place(Emitter *e, const Load *job, Value pointer, unsigned slice) {
    pointer = vouched(e, job, pointer, job->masks[slice]);
    for (unsigned k = 0; k < job->inst->count; k++)
        *result_at(e, job, k, slice) =
            read_at(e, job, job->element, offset_imm(e, pointer, k * ir_bytes(job->inst->element)));
}

static bool read_pattern(Emitter *e, const Load *job, unsigned slice) {
    LanePattern pattern;
    if (!find_pattern(e, job->inst, slice, job->masks[slice], &pattern)) return true;
    if (!pattern.span) {
        read_one_place(e, job, pattern.pointer, slice);
        return true;
    }
    if (!may_overread(e, job->inst)) return false;
    uint64_t count = job->inst->count, shuffles = count * MIN((pattern.span + count - 1) / e->lanes, e->lanes);
    if (shuffles > e->lanes + count * log2_ceil(count) && find_runs(e, job->inst, false, &(Runs){0})) return false;
    if (!pattern.consecutive) return read_rearranged(e, job, &pattern, slice);
    *result_at(e, job, 0, slice) = read_consecutive(e, job, pattern.pointer, job->masks[slice]);
    return true;
}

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

static bool read_runs(Emitter *e, const Load *job) {
    bool full = true;
    each_slice(slice, job->slices) full &= is_all_ones(job->masks[slice]);
    Runs runs;
    if (!find_runs(e, job->inst, full, &runs)) return false;
    each_slice(slice, job->slices & ~runs.slices) {
        Value pointers[MAX_LANES], pieces[MAX_LANES], vectors[MAX_LANES];
        run_pointers(e, job->inst, slice, job->masks[slice], pointers);
        for (unsigned lane = 0; lane < e->lanes; lane++)
            pieces[lane] = read_at(e, job, LLVMVectorType(job->element, runs.length), pointers[lane]);
        runs_to_vectors(e, pieces, runs.length, vectors);
        unsigned taken = 0;
        each_slice(other, runs.slices) for (unsigned k = 0; k < job->inst->count; k++) *
            result_at(e, job, k, slice | other) = vectors[taken++];
    }
    return true;
}

/* From a table of words, which may each hold several. */
static Value pick_elements(Emitter *e, const Load *job, Value table, Value picks) {
    unsigned bits = ir_bits(job->inst->element), in_word = 32 / bits;
    if (in_word == 1) return host_permute(e, table, picks);
    Value words = host_permute(e, table, binary_imm(e, LLVMLShr, picks, trailing_zeros(in_word)));
    Value shifts = binary_imm(e, LLVMShl, binary_imm(e, LLVMAnd, picks, in_word - 1), trailing_zeros(bits));
    return resize(e, binary(e, LLVMLShr, words, shifts), job->element, false);
}

/* An index with few possible values chooses among all of them. */
static bool read_small_table(Emitter *e, const Load *job) {
    enum { MOST_CHOICES = 4, MOST_VECTORS = 4 };
    const IrInst *inst = job->inst, *index = inst->args[IR_INDEX];
    IrRange range = ir_range(index);
    uint64_t extent = (uint64_t)(range.high - range.low), size = ir_bytes(inst->element);
    if (!may_overread(e, inst) || inst->flags & IR_VOLATILE || varies_by_lane(e, inst->args[IR_BASE]) ||
        range.low < 0 || (extent + 1) * inst->scale > CODE_OVERREAD_BYTES / 2)
        return false;
    IrShape shape = ir_shape_of(e->shapes, index);
    uint64_t step = UINT64_C(1) << MIN(ir_zero_bits(&shape), 16), lowest = round_up((uint64_t)range.low, step);
    uint64_t last_word = extent * size / sizeof(uint32_t);
    bool permutes = extent / step >= MOST_CHOICES;
    if (permutes && (size > 4 || inst->scale != size || inst->count > 1 || last_word >= MOST_VECTORS * e->lanes ||
                     !host_can_permute(e)))
        return false;
    each_slice(slice, job->slices) {
        Value pointer =
            pointer_from(e, inst, scalar_at(e, inst->args[IR_BASE], slice << e->lane_bits), constant(e->i32, lowest));
        Value picks = binary_imm(e, LLVMSub, as_int(e, vector_at(e, index, slice)), lowest);
        pointer = vouched(e, job, pointer, job->masks[slice]);
        if (permutes)
            job->results[slice] = pick_elements(
                e, job, read_at(e, job, LLVMVectorType(e->i32, MAX(e->lanes, 1U << bit_length(last_word))), pointer),
                picks);
        for (unsigned k = 0; !permutes && k < inst->count; k++) {
            Value *result = result_at(e, job, k, slice);
            for (uint64_t pick = 0; pick <= extent; pick += step) {
                Value choice = splat(
                    e, read_at(e, job, job->element, offset_imm(e, pointer, (int64_t)(pick * inst->scale + k * size))),
                    e->lanes);
                *result =
                    pick ? choose(e, compare(e, LLVMIntEQ, picks, constant(LLVMTypeOf(picks), pick)), choice, *result)
                         : choice;
            }
        }
    }
    return true;
}

static void read_scattered(Emitter *e, const Load *job) {
    const IrInst *inst = job->inst;
    if (read_runs(e, job)) return;
    /* A byte or a half is the start of a word. */
    Type read = inst->element < IR_I32 ? LLVMVectorType(e->i32, e->lanes) : job->vector;
    bool can_widen = may_overread(e, inst) && !(inst->flags & IR_VOLATILE);
    if (!e->host.gathers || (inst->element < IR_I32 && !can_widen) || e->lanes < 4 || is_indivisible(inst)) {
        read_lanes(e, job);
        return;
    }
    each_slice(slice, job->slices) {
        Value pointers = lane_pointers(e, inst, slice);
        for (unsigned k = 0; k < inst->count; k++) {
            Value elements = offset_imm(e, pointers, k * ir_bytes(inst->element));
            Value values = tagged(e, masked_read(e, read, elements, job->masks[slice]), inst);
            *result_at(e, job, k, slice) = inst->element < IR_I32 ? resize(e, values, job->element, false) : values;
        }
    }
}

static void read_near(Emitter *e, const Load *job, const Nearness *near, unsigned slice, bool consecutive) {
    Value pointer = near->pointers[slice];
    LanePattern pattern = dense_pattern(e, job->inst, pointer);
    if (!pointer) return;
    if (job->inst->count > 1) {
        read_rearranged(e, job, &pattern, slice);
    } else if (consecutive) {
        job->results[slice] = read_consecutive(e, job, pointer, job->masks[slice]);
    } else {
        Value table =
            read_at(e, job, LLVMVectorType(e->i32, 2 * e->lanes), vouched(e, job, pointer, job->masks[slice]));
        job->results[slice] = pick_elements(e, job, table, near->picks[slice]);
    }
}

static void settle_results(Emitter *e, const Load *job, Type type) {
    for (unsigned k = 0; k < job->inst->count; k++) {
        each_slice(slice, job->slices) {
            Value *result = result_at(e, job, k, slice);
            *result = *result ? to_part(e, *result, type) : LLVMConstNull(type);
        }
    }
}

/* Ends `choice`, whose first way has filled `quick`, with a way that holds for any addresses. */
static void read_otherwise(Emitter *e, const Load *job, const Load *quick, Choice *choice) {
    settle_results(e, quick, job->vector);
    begin_else(e, choice);
    read_scattered(e, job);
    settle_results(e, job, job->vector);
    end_if(e, choice);
    for (unsigned i = 0; i < job->inst->count * e->slices; i++) {
        if (!quick->results[i]) continue;
        Value phi = new_phi(e, quick->results[i], choice->then_end);
        LLVMAddIncoming(phi, &job->results[i], &choice->other, 1);
        job->results[i] = phi;
    }
}

static Load another_way(Emitter *e, const Load *job) {
    Load other = *job;
    other.results = arena_array(e->arena, Value, job->inst->count * e->slices);
    return other;
}

static void read_near_or_scattered(Emitter *e, const Load *job) {
    const IrInst *inst = job->inst;
    bool consecutive = !may_overread(e, inst) || inst->element > IR_I32 || inst->count > 1 || !host_can_permute(e);
    Nearness near = test_nearness(e, inst, job->slices, job->masks, consecutive ? NEAR_CONSECUTIVE : NEAR_TWO_VECTORS);
    Load quick = another_way(e, job);
    Choice choice = begin_if(e, near.holds, true);
    each_slice(slice, job->slices) read_near(e, &quick, &near, slice, consecutive);
    read_otherwise(e, job, &quick, &choice);
}

/* Neighbouring threads often look at one record: a node of a tree, a material, a cell of a grid. */
static bool reads_record(const Emitter *e, const IrInst *inst) {
    bool is_field = inst->count > 1 ||
                    (varies_by_lane(e, inst->args[IR_BASE]) ? inst->imm != 0 : inst->scale > ir_bytes(inst->element));
    return is_field && ir_address_type(inst->space) == IR_I64 && !(inst->flags & IR_VOLATILE) &&
           ir_pass_enabled(e->kernel, IR_PASS_addresses) && ir_follows_data(e->shapes, inst);
}

static void read_same_or_scattered(Emitter *e, const Load *job) {
    Nearness near = test_nearness(e, job->inst, job->slices, job->masks, NEAR_SAME);
    Load quick = another_way(e, job);
    Choice choice = begin_if(e, near.holds, true);
    each_slice(slice, job->slices) if (near.pointers[slice]) read_one_place(e, &quick, near.pointers[slice], slice);
    read_otherwise(e, job, &quick, &choice);
}

static bool read_swapped(Emitter *e, const Load *job) {
    Value pointer, picks;
    each_slice(slice, job->slices) {
        if (!find_swap(e, job->inst, slice, &pointer, &picks)) return false;
        job->results[slice] =
            host_permute(e, read_at(e, job, LLVMTypeOf(picks), vouched(e, job, pointer, job->masks[slice])), picks);
    }
    return true;
}

static void read_memory(Emitter *e, const Load *job) {
    const IrInst *inst = job->inst;
    bool patterned = has_pattern(e, inst), done = patterned && !is_indivisible(inst);
    each_slice(slice, job->slices) done = done && read_pattern(e, job, slice);
    if (done || (!patterned && (read_swapped(e, job) || read_small_table(e, job)))) return;
    bool can_be_near = may_overread(e, inst) || (inst->count == 1 && can_mask(e, inst->element));
    if (!patterned && !is_indivisible(inst) && can_be_near && may_be_near(e, inst))
        read_near_or_scattered(e, job);
    else if (!patterned && reads_record(e, inst))
        read_same_or_scattered(e, job);
    else
        read_scattered(e, job);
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
    if (e->shared_vectors && inst->space == IR_SHARED) {
        each_slice(slice, job.slices) for (unsigned k = 0; k < inst->count; k++) * result_at(e, &job, k, slice) =
            read_shared_registers(e, inst, k, slice, (e->slices - 1) & ~job.slices);
    } else {
        read_memory(e, &job);
    }
    settle_results(e, &job, part_type(e, inst->element, e->is_float[inst->id], shape));
}

/* One for each line, though slices may be shorter than that or have the same addresses. */
void emit_prefetch(Emitter *e, const IrInst *inst) {
    enum { READ = 0, SECOND_CACHE = 2, DATA = 1 };
    int64_t stride = ir_lane_stride(e->shapes, inst);
    if (stride <= 0 || stride > CACHE_LINE_BYTES) return;
    int64_t bytes = stride * e->lanes;
    unsigned dependence =
        ir_dependence_of(e->shapes, inst->args[IR_BASE]) | ir_dependence_of(e->shapes, inst->args[IR_INDEX]);
    unsigned in_line = adjacent_slices(e, inst, bytes, (unsigned)(CACHE_LINE_BYTES / bytes));
    each_slice(slice, dependence >> e->lane_bits & (e->slices - 1) & ~in_line) {
        unsigned first = slice << e->lane_bits;
        Value pointer =
            pointer_from(e, inst, scalar_at(e, inst->args[IR_BASE], first), scalar_at(e, inst->args[IR_INDEX], first));
        for (int64_t offset = 0; offset < bytes; offset += CACHE_LINE_BYTES) {
            Value args[] = {offset_imm(e, pointer, offset), constant(e->i32, READ), constant(e->i32, SECOND_CACHE),
                            constant(e->i32, DATA)};
            intrinsic_of(e, "llvm.prefetch", COUNT_OF(args), args);
        }
    }
}
