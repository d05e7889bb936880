/* Shared memory as vector variables. Where one gang is the whole block and every lane's shared address is known at
 * compile time, as in an unrolled reduction, scan or sorting network, loads and stores become shuffles and blends,
 * and what is never read again is never written. */
#include "codegen/emitter.h"

enum { MOST_VECTORS = 128 };

static bool uses_shared(const IrInst *inst) { return ir_has(inst, OP_MEMORY) && inst->space == IR_SHARED; }

static bool outlined_code_uses_shared(const IrKernel *kernel) {
    vec_each(outlined, &kernel->outlined)
        ir_each_block(block, (*outlined)->cfg.function)
            ir_each_inst(inst, block)
                if (uses_shared(inst)) return true;
    return false;
}

/* The kth element that a lane names, counted from the start of shared memory; -1 if it is sure to be inactive. */
static int64_t element_at(Emitter *e, const IrInst *inst, unsigned k, unsigned thread) {
    if (is_known(e, inst->args[IR_MASK]) && LLVMIsNull(scalar_at(e, inst->args[IR_MASK], thread))) return -1;
    int64_t byte = LLVMConstIntGetSExtValue(scalar_at(e, inst->args[IR_INDEX], thread)) * inst->scale +
                   (int64_t)inst->imm + k * ir_bytes(inst->element);
    return byte < 0 || byte >= IR_MAX_SHARED_BYTES || byte % ir_bytes(inst->element) ? INT64_MAX
                                                                                     : byte / ir_bytes(inst->element);
}

typedef struct {
    bool *touched; /* by vector */
    unsigned vectors, accesses, broadcasts;
} Survey;

static bool survey_slice(Emitter *e, Survey *survey, const IrInst *inst, unsigned k, unsigned slice) {
    int64_t elements[MAX_LANES];
    unsigned active = 0, distinct = 0;
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        int64_t element = elements[lane] = element_at(e, inst, k, (slice << e->lane_bits) + lane);
        if (element == INT64_MAX) return false;
        if (element < 0) continue;
        bool repeats = false;
        for (unsigned earlier = 0; earlier < lane; earlier++) repeats |= elements[earlier] == element;
        if (repeats && inst->op == IR_store) return false;
        active++;
        distinct += !repeats;
        survey->vectors += !survey->touched[element / e->lanes];
        survey->touched[element / e->lanes] = true;
    }
    survey->accesses += active > 0;
    survey->broadcasts += distinct == 1 && active > 1;
    return true;
}

/* Memory does better at broadcasts, which it folds into arithmetic, and at columns, which it transposes. */
void plan_shared_registers(Emitter *e, const IrFunction *code) {
    const IrKernel *kernel = e->kernel;
    e->shared_vectors = NULL;
    if (!ir_pass_enabled(kernel, IR_PASS_registers) || kernel->general ||
        kernel->layout.gang_bits < kernel->layout.bits || outlined_code_uses_shared(kernel))
        return;
    size_t most = IR_MAX_SHARED_BYTES / sizeof(uint32_t) / e->lanes;
    Survey survey = {arena_array(e->arena, bool, most), 0, 0, 0};
    IrType element = IR_VOID;
    uint32_t other_uses = 0;
    ir_each_block(block, code) {
        ir_each_inst(inst, block) {
            if (inst->op == IR_special && inst->imm == IR_SHARED_BASE) other_uses += e->uses[inst->id];
            if (!uses_shared(inst)) continue;
            if (inst->op == IR_atomic || inst->element < IR_I32 || (element && element != inst->element)) return;
            if (inst->args[IR_BASE]->op != IR_special || !is_known(e, inst->args[IR_INDEX])) return;
            if (inst->count == 1 && find_runs(e, inst, inst->args[IR_MASK]->op == IR_const, &(Runs){0})) return;
            element = inst->element;
            other_uses--;
            for (unsigned slice = 0; slice < e->slices; slice++)
                for (unsigned k = 0; k < inst->count; k++)
                    if (!survey_slice(e, &survey, inst, k, slice)) return;
        }
    }
    if (other_uses || !element || survey.vectors > MOST_VECTORS) return;
    if (survey.broadcasts * 4 > survey.accesses) return;
    e->shared_vectors = arena_array(e->arena, Value, most);
    for (size_t i = 0; i < most; i++) {
        Type type = LLVMVectorType(int_type(e, element), e->lanes);
        if (survey.touched[i]) store(e, LLVMConstNull(type), e->shared_vectors[i] = stack_variable(e, type));
    }
}

static Value read_vector(Emitter *e, const IrInst *inst, int64_t number) {
    return load(e, LLVMVectorType(int_type(e, inst->element), e->lanes), e->shared_vectors[number]);
}

/* Slices in `sharing` read the same addresses, with lanes of their own. */
Value read_shared_registers(Emitter *e, const IrInst *inst, unsigned k, unsigned slice, unsigned sharing) {
    Value sources[MAX_LANES];
    int64_t numbers[MAX_LANES];
    int picks[MAX_LANES];
    unsigned count = 0;
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        int64_t element = -1;
        each_slice(other, sharing) element =
            MAX(element, element_at(e, inst, k, ((slice | other) << e->lane_bits) + lane));
        picks[lane] = -1;
        if (element < 0) continue;
        unsigned source = 0;
        while (source < count && numbers[source] != element / e->lanes) source++;
        if (source == count) sources[count++] = read_vector(e, inst, numbers[source] = element / e->lanes);
        picks[lane] = (int)(source * e->lanes + element % e->lanes);
    }
    return count ? rearrange(e, sources, count, picks, e->lanes) : NULL;
}

void write_shared_registers(Emitter *e, const IrInst *inst, unsigned k, unsigned slice) {
    int64_t elements[MAX_LANES] = {0};
    for (unsigned lane = 0; lane < e->lanes; lane++)
        elements[lane] = element_at(e, inst, k, (slice << e->lane_bits) + lane);
    for (unsigned first = 0; first < e->lanes; first++) {
        if (elements[first] < 0) continue;
        int64_t number = elements[first] / e->lanes;
        int owners[MAX_LANES] = {0};
        for (unsigned i = 0; i < e->lanes; i++) owners[i] = (int)(e->lanes + i);
        for (unsigned lane = first; lane < e->lanes; lane++) {
            if (elements[lane] < 0 || elements[lane] / e->lanes != number) continue;
            owners[elements[lane] % e->lanes] = (int)lane;
            elements[lane] = -1;
        }
        Value old = read_vector(e, inst, number), value = as_int(e, vector_at(e, inst->args[IR_VALUES + k], slice));
        /* Where the mask is not known, a lane that is off writes back what is there. */
        if (!is_known(e, inst->args[IR_MASK])) {
            int places[MAX_LANES];
            for (unsigned i = 0; i < e->lanes; i++) places[i] = -1;
            for (unsigned i = 0; i < e->lanes; i++)
                if (owners[i] < (int)e->lanes) places[owners[i]] = (int)i;
            value = choose(e, vector_at(e, inst->args[IR_MASK], slice), value, rearrange(e, &old, 1, places, e->lanes));
        }
        store(e, rearrange(e, (Value[]){value, old}, 2, owners, e->lanes), e->shared_vectors[number]);
    }
}
