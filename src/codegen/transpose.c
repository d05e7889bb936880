/* Accesses whose lanes are far apart, but where each lane has a run of adjacent elements: its own (a struct), or
 * those of the same lane in other slices (a column of a tile). Each run moves in one piece, and shuffles turn runs
 * into vectors or back. */
#include "codegen/emitter.h"

unsigned adjacent_slices(const Emitter *e, const IrInst *inst, int64_t bytes, unsigned most) {
    unsigned slices = 0;
    for (unsigned bit = 0, found = 1; 1U << bit < e->slices && found < most; bit++) {
        if (ir_byte_stride(e->shapes, inst, e->lane_bits + bit) != bytes * found) continue;
        slices |= 1U << bit;
        found *= 2;
    }
    return slices;
}

bool find_runs(const Emitter *e, const IrInst *inst, bool full, Runs *runs) {
    enum { SHORTEST_COLUMN = 4 };
    if (!ir_pass_enabled(e->kernel, IR_PASS_merge) || !may_overread(e, inst) || inst->flags & IR_VOLATILE) return false;
    *runs = (Runs){.length = 1U << log2_ceil(inst->count)};
    if (inst->count > 1) return runs->length <= e->lanes && (inst->op == IR_load || runs->length == inst->count);
    runs->slices = full ? adjacent_slices(e, inst, ir_bytes(inst->element), e->lanes) : 0;
    runs->length = 1U << __builtin_popcount(runs->slices);
    return runs->length >= SHORTEST_COLUMN;
}

void run_pointers(Emitter *e, const IrInst *inst, unsigned slice, Value mask, Value *pointers) {
    LanePattern pattern;
    if (is_all_ones(mask) && has_pattern(e, inst) && find_pattern(e, inst, slice, mask, &pattern)) {
        for (unsigned lane = 0; lane < e->lanes; lane++)
            pointers[lane] = offset_imm(e, pattern.pointer, pattern.offsets[lane] * ir_bytes(inst->element));
        return;
    }
    /* Through memory, since taking lanes out of a vector one by one is slower. */
    Value row = scratch_row(e, IR_BASE);
    LLVMSetVolatile(store(e, choose(e, mask, lane_pointers(e, inst, slice), splat(e, sink(e), e->lanes)), row), true);
    for (unsigned lane = 0; lane < e->lanes; lane++)
        pointers[lane] = load(e, e->pointer, offset_imm(e, row, lane * sizeof(void *)));
}

/* Exchanges each bit of a vector's number with the same bit of a lane's. Its own inverse. */
static void transpose(Emitter *e, Value *vectors, unsigned count) {
    for (unsigned bit = 1; bit < count; bit *= 2) {
        int low[MAX_LANES], high[MAX_LANES];
        for (unsigned lane = 0; lane < e->lanes; lane++) {
            low[lane] = (int)(lane & bit ? e->lanes + lane - bit : lane);
            high[lane] = (int)(lane & bit ? e->lanes + lane : lane + bit);
        }
        for (unsigned i = 0; i < count; i++) {
            if (i & bit) continue;
            Value pair[] = {vectors[i], vectors[i | bit]};
            vectors[i] = rearrange(e, pair, 2, low, e->lanes);
            vectors[i | bit] = rearrange(e, pair, 2, high, e->lanes);
        }
    }
}

void runs_to_vectors(Emitter *e, const Value *runs, unsigned length, Value *vectors) {
    for (unsigned i = 0; i < length; i++) {
        Value pieces[MAX_LANES];
        for (unsigned piece = 0; piece < e->lanes / length; piece++) pieces[piece] = runs[piece * length + i];
        vectors[i] = join_vectors(e, pieces, e->lanes / length);
    }
    transpose(e, vectors, length);
}

void vectors_to_runs(Emitter *e, Value *vectors, unsigned length, Value *runs) {
    transpose(e, vectors, length);
    for (unsigned lane = 0; lane < e->lanes; lane++) {
        int picks[MAX_LANES];
        for (unsigned k = 0; k < length; k++) picks[k] = (int)((lane & -length) + k);
        runs[lane] = rearrange(e, &vectors[lane & (length - 1)], 1, picks, length);
    }
}
