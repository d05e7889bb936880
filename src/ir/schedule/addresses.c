/* Rewrites every access as a host address, base + index * scale + offset, where the base is as uniform as it can be.
 *
 * A device address is taken apart into a sum. Terms that are small and aligned stay outside the translation, which
 * so sees only the root pointer and moves out of loops; the window's guards make that safe (codegen/window.h). A
 * 32-bit index stays 32 bits wide. Lanes of one access whose indices lie on both sides of where it wraps would be
 * gigabytes apart, so under IR_SMALL_OBJECTS the code generator may take them as consecutive. Needs the final layout.
 */
#include "ir/range.h"
#include "ir/schedule/schedule.h"

#include <stdlib.h>

enum { MAX_TERMS = 10, MAX_SCALE = 64, MAX_STEPS = 16, WORD = 4 };

/* What may be added to a translated root; a quarter of the guard is left for a lane's own offset. */
#define UNCHECKED_BYTES (IR_BLOCK_AREA_BYTES / 4 * 3)

typedef struct {
    IrInst *value;
    int64_t factor;
    IrShape shape;
    uint64_t reach; /* the most its value can be from 0 */
    unsigned depth; /* of the loop it changes in */
} Term;

typedef struct {
    Term terms[MAX_TERMS];
    unsigned count;
    uint64_t constant;
} Sum;

typedef struct {
    IrKernel *kernel;
    const IrShapes *shapes;
    IrFunction *function;
    IrInst **walks; /* by phi: how far it has moved since its loop was entered */
    bool separate;  /* whether sums are taken apart */
    bool interleave_local;
    uint32_t value_count;
} Lowering;

static uint64_t reach_of(const IrInst *value) {
    IrRange range = ir_range(value);
    return MAX(range.low < 0 ? -(uint64_t)range.low : 0, range.high > 0 ? (uint64_t)range.high : 0);
}

/* Fills `steps` with the uniform values that a loop's phi advances by on each trip. 0 if it does anything else. */
static unsigned find_steps(const Lowering *lowering, const IrLoop *loop, const IrInst *phi, IrInst **steps) {
    unsigned count = 0, gang = (unsigned)low_bits(lowering->kernel->layout.gang_bits);
    for (const IrInst *next = ir_next_value(loop, phi); next != phi; count++) {
        if (next->op != IR_add || count == MAX_STEPS || next->id >= lowering->value_count) return 0;
        bool first_is_step = next->args[1] == phi || (next->args[0] != phi && !ir_in_loop(loop, next->args[0]->block));
        steps[count] = next->args[!first_is_step];
        next = next->args[first_is_step];
        if (ir_dependence_of(lowering->shapes, steps[count]) & gang) return 0;
    }
    return count;
}

/* A pointer that a loop advances is its first value plus a uniform walk. */
static bool find_walk(Lowering *lowering, const IrInst *phi, const IrInst *access, Term *walk) {
    const IrCfg *cfg = &lowering->shapes->cfg;
    const IrLoop *loop = ir_loop_at(cfg, phi->block);
    IrInst *steps[MAX_STEPS];
    unsigned count = loop ? find_steps(lowering, loop, phi, steps) : 0, zeros = 64;
    if (!count) return false;
    IrBlock *latch = ir_latch(loop, lowering->function);
    IrInst **distance = &lowering->walks[phi->id];
    if (!*distance) {
        IrBuilder b = ir_before(lowering->function, latch->last);
        IrInst *next = *distance = ir_new_phi(lowering->function, phi->block, IR_I64);
        for (unsigned i = 0; i < count; i++) next = ir_binary(&b, IR_add, next, steps[i]);
        for (unsigned i = 0; i < 2; i++)
            (*distance)->args[i] = phi->block->predecessors.items[i] == latch ? next : ir_i64(&b, 0);
    }
    uint64_t stride = 0;
    for (unsigned i = 0; i < count; i++) {
        IrShape shape = ir_shape_of(lowering->shapes, steps[i]);
        zeros = MIN(zeros, ir_zero_bits(&shape));
        stride += MIN(reach_of(steps[i]), UNCHECKED_BYTES);
    }
    /* Memory is touched on every trip, so the walk faults before it gets further than one step past its object. */
    bool every_trip = ir_dominates(cfg, access->block, latch) && ir_is_const(access->args[IR_MASK], 1);
    *walk = (Term){*distance, 1, ir_unknown_shape(0), every_trip ? stride + UINT32_MAX : UINT64_MAX, loop->depth};
    walk->shape.known = (uint8_t)zeros;
    return true;
}

static bool adds_without_carry(const Lowering *lowering, const IrInst *value) {
    if ((value->op != IR_add && value->op != IR_or) || value->args[1]->op != IR_const) return false;
    IrShape left = ir_shape_of(lowering->shapes, value->args[0]);
    return MIN(ir_zero_bits(&left), ir_bits(value->type) - 1) >= bit_length(value->args[1]->imm);
}

/* `room` is how many more terms the sum may grow by. */
static void add_terms(Lowering *lowering, Sum *sum, IrInst *value, int64_t factor, unsigned *room,
                      const IrInst *access) {
    if (value->op == IR_const) {
        sum->constant += value->imm * (uint64_t)factor;
        return;
    }
    const IrInst *right = value->arg_count == 2 ? value->args[1] : value;
    bool small = factor >= -MAX_SCALE && factor <= MAX_SCALE && right->op == IR_const && right->imm <= MAX_SCALE;
    Term walk;
    if (*room && (value->op == IR_add || value->op == IR_sub)) {
        *room -= right->op != IR_const;
        add_terms(lowering, sum, value->args[0], factor, room, access);
        add_terms(lowering, sum, value->args[1], value->op == IR_sub ? -factor : factor, room, access);
    } else if (*room && small && (value->op == IR_mul || (value->op == IR_shl && right->imm <= 6))) {
        add_terms(lowering, sum, value->args[0],
                  factor * (int64_t)(value->op == IR_mul ? right->imm : 1U << right->imm), room, access);
    } else if (*room && factor == 1 && value->op == IR_phi && value->type == IR_I64 &&
               find_walk(lowering, value, access, &walk)) {
        --*room;
        sum->terms[sum->count++] = walk;
        add_terms(lowering, sum, ir_initial_value(ir_loop_at(&lowering->shapes->cfg, value->block), value), 1, room,
                  access);
    } else if (*room && adds_without_carry(lowering, value)) {
        add_terms(lowering, sum, value->args[0], factor, room, access);
        add_terms(lowering, sum, value->args[1], factor, room, access);
    } else {
        const IrLoop *loop = value->block ? ir_loop_of(&lowering->shapes->cfg, value->block) : NULL;
        sum->terms[sum->count++] =
            (Term){value, factor, ir_shape_of(lowering->shapes, value), reach_of(value), loop ? loop->depth : 0};
        if ((value->op != IR_sext && value->op != IR_zext) || !adds_without_carry(lowering, value->args[0])) return;
        /* The fields of one element then share their base. */
        Term *term = &sum->terms[sum->count - 1];
        IrBuilder b = ir_before(lowering->function, value);
        term->value = ir_convert(&b, value->op, value->type, value->args[0]->args[0]);
        term->shape.residue -= value->args[0]->args[1]->imm;
        term->shape.residue &= low_bits(term->shape.known);
        term->reach = reach_of(term->value);
        sum->constant += value->args[0]->args[1]->imm * (uint64_t)factor;
    }
}

static int compare_terms(const void *left, const void *right) {
    const Term *a = left, *b = right;
    if (a->depth != b->depth) return a->depth < b->depth ? -1 : 1;
    return a->value->id < b->value->id ? -1 : a->value->id > b->value->id;
}

/* Outer terms first, so that partial sums are invariant. */
static Sum take_apart(Lowering *lowering, IrInst *address, const IrInst *access) {
    Sum sum = {0};
    unsigned room = lowering->separate ? MAX_TERMS - 1 : 0;
    add_terms(lowering, &sum, address, 1, &room, access);
    qsort(sum.terms, sum.count, sizeof *sum.terms, compare_terms);
    return sum;
}

static IrInst *plus_term(IrBuilder *b, IrInst *total, const Term *term) {
    return ir_binary(b, IR_add, total, ir_binary_imm(b, IR_mul, term->value, (uint64_t)term->factor));
}

static bool is_aligned(const Term *term, uint32_t bytes) {
    return ir_zero_bits(&term->shape) + trailing_zeros((uint64_t)term->factor) >= trailing_zeros(bytes);
}

static uint32_t access_bytes(const IrInst *access) { return access->count * ir_bytes(access->element); }

static IrInst *translate(IrBuilder *b, const IrKernel *kernel, IrInst *address, uint32_t alignment) {
    IrInst *host = ir_emit(b, IR_translate, IR_I64, alignment - 1, 1, &address);
    host->flags = kernel->variant.facts & IR_SMALL_OBJECTS ? 0 : IR_LOOK_UP;
    return host;
}

static void lower_global(Lowering *lowering, IrBuilder *b, IrInst *access) {
    const IrKernel *kernel = lowering->kernel;
    Sum sum = take_apart(lowering, access->args[IR_BASE], access);
    uint32_t bytes = access_bytes(access);
    bool trusted = kernel->variant.facts & IR_SMALL_OBJECTS, outside[MAX_TERMS] = {0};
    bool small_constant = trusted && sum.constant + (1U << 30) < 1U << 31 && sum.constant % bytes == 0;
    uint64_t budget = trusted ? UNCHECKED_BYTES : 0;
    IrInst *root = ir_i64(b, small_constant ? 0 : sum.constant);
    for (unsigned i = 0; i < sum.count; i++) {
        const Term *term = &sum.terms[i];
        uint64_t factor = (uint64_t)llabs(term->factor);
        outside[i] = trusted && is_aligned(term, bytes) && factor && term->reach <= budget / factor;
        if (outside[i])
            budget -= term->reach * factor;
        else
            root = plus_term(b, root, term);
    }
    IrInst *base = translate(b, kernel, root, bytes);
    for (unsigned i = 0; i < sum.count; i++) {
        const Term *term = &sum.terms[i];
        if (!outside[i]) continue;
        bool narrow =
            (term->value->op == IR_sext || term->value->op == IR_zext) && term->value->args[0]->type <= IR_I32;
        bool by_lane = term->shape.varying & low_bits(kernel->layout.lane_bits);
        if ((narrow || term->reach <= INT32_MAX) && by_lane && term->factor > 0 && !access->scale) {
            bool is_signed = !narrow || term->value->op == IR_sext;
            access->args[IR_INDEX] = ir_resize(b, narrow ? term->value->args[0] : term->value, IR_I32, is_signed);
            access->scale = (uint32_t)term->factor;
            if (is_signed || ir_range(access->args[IR_INDEX]).low >= 0) access->flags |= IR_SIGNED_INDEX;
        } else {
            base = plus_term(b, base, term);
        }
    }
    access->args[IR_BASE] = base;
    access->imm = small_constant ? sum.constant : 0;
}

static bool comes_from_data(const IrInst *value, unsigned depth) {
    if (value->op == IR_result || value->op == IR_atomic || value->op == IR_shuffle) return true;
    for (uint32_t i = value->op == IR_select; depth && i < value->arg_count; i++)
        if (comes_from_data(value->args[i], depth - 1)) return true;
    return false;
}

/* Turns a term of bytes, a multiple of `scale`, into one of elements. Scaling a 32-bit index drops its top bits, so
 * compilers leave them wrong: a sort's keys keep their flipped sign. Such a term is scaled first. */
static void count_in_elements(IrBuilder *b, Term *term, uint32_t scale) {
    enum { DEPTH = 5 };
    bool has_stray_bits = scale > 1 && term->reach > INT32_MAX / scale && comes_from_data(term->value, DEPTH);
    if (!has_stray_bits && (uint64_t)term->factor % scale == 0) {
        term->factor /= scale;
        return;
    }
    IrInst *bytes = ir_binary_imm(b, IR_mul, term->value, (uint64_t)term->factor);
    term->value = ir_binary_imm(b, IR_shr_s, bytes, trailing_zeros(scale));
    term->factor = 1;
}

/* Valid addresses in these spaces are small, so their terms need no care about wrapping. Uniform terms that may be
 * misaligned decide between the real base and one that faults. */
static void lower_narrow(Lowering *lowering, IrBuilder *b, IrInst *access, IrInst *base) {
    Sum sum = take_apart(lowering, access->args[IR_BASE], access);
    uint32_t bytes = access_bytes(access), scale = ir_bytes(access->element);
    unsigned lanes = (unsigned)low_bits(lowering->kernel->layout.lane_bits);
    IrInst *doubtful = ir_i32(b, (uint32_t)sum.constant);
    bool can_test = true, is_irregular = false;
    for (unsigned i = 0; i < sum.count; i++) is_irregular |= (sum.terms[i].shape.varying & lanes) != 0;
    for (unsigned i = 0; i < sum.count; i++) {
        /* Counting in elements lets irregular lanes be tested for nearness, but a shift would hide a stride. */
        if (is_irregular ? !is_aligned(&sum.terms[i], scale) : (uint64_t)sum.terms[i].factor % scale) scale = 1;
        if (is_aligned(&sum.terms[i], bytes)) continue;
        can_test &= !(ir_dependence(&sum.terms[i].shape) & lanes);
        doubtful = plus_term(b, doubtful, &sum.terms[i]);
    }
    doubtful = ir_binary_imm(b, IR_and, doubtful, bytes - 1);
    if (can_test && !ir_is_const(doubtful, 0))
        base = translate(b, lowering->kernel, ir_binary(b, IR_add, base, ir_resize(b, doubtful, IR_I64, false)), bytes);

    IrInst *index = ir_i32(b, 0);
    bool near = (uint32_t)sum.constant + (1U << 20) < 1U << 21;
    if (!near) scale = 1;
    for (unsigned i = 0; i < sum.count; i++) {
        count_in_elements(b, &sum.terms[i], scale);
        index = plus_term(b, index, &sum.terms[i]);
    }
    access->args[IR_BASE] = base;
    access->args[IR_INDEX] = near ? index : ir_binary_imm(b, IR_add, index, sum.constant);
    access->imm = near ? (uint64_t)sign_extend(sum.constant, 32) : 0;
    access->scale = scale;
    access->flags |= IR_SIGNED_INDEX;
}

static IrInst *space_base(const Lowering *lowering, IrBuilder *b, IrSpace space) {
    if (space != IR_LOCAL) return ir_special(b, space == IR_SHARED ? IR_SHARED_BASE : IR_PARAM_BASE);
    IrInst *thread = ir_special(b, IR_THREAD_INDEX);
    if (lowering->interleave_local)
        thread = ir_binary_imm(b, IR_and, thread, ~low_bits(lowering->kernel->layout.lane_bits));
    IrInst *offset = ir_binary_imm(b, IR_mul, ir_resize(b, thread, IR_I64, false), lowering->kernel->local_bytes);
    return ir_binary(b, IR_add, ir_special(b, IR_LOCAL_BASE), offset);
}

/* Where no pointer to local memory is made, the same word of a slice's lanes lies together, as on a GPU. */
static IrInst *interleaved_access(const Lowering *lowering, IrBuilder *b, IrInst *access, uint32_t offset,
                                  IrInst *value) {
    unsigned lane_bits = lowering->kernel->layout.lane_bits;
    IrType element = MIN(access->element, IR_I32);
    IrInst *address = ir_binary_imm(b, IR_add, access->args[IR_BASE], offset), *result = NULL;
    IrInst *lane = ir_binary_imm(b, IR_and, ir_special(b, IR_THREAD_INDEX), low_bits(lane_bits));
    IrInst *index =
        ir_binary(b, IR_add, ir_binary_imm(b, IR_shl, ir_binary_imm(b, IR_shr_s, address, 2), lane_bits), lane);
    if (element != IR_I32)
        index = ir_binary(b, IR_add, ir_binary_imm(b, IR_shl, index, 2), ir_binary_imm(b, IR_and, address, WORD - 1));
    IrInst *base = space_base(lowering, b, IR_LOCAL);
    IrInst *part = value ? ir_store(b, IR_LOCAL, base, 1, &value) : ir_load(b, IR_LOCAL, base, element, 1, &result);
    part->args[IR_MASK] = access->args[IR_MASK];
    part->args[IR_INDEX] = index;
    part->scale = element == IR_I32 ? WORD : 1;
    part->flags = IR_SIGNED_INDEX;
    return result;
}

static void interleave(const Lowering *lowering, IrBuilder *b, IrInst *access) {
    uint32_t size = ir_bytes(access->element);
    IrInst *results[UINT8_MAX];
    for (uint32_t i = 0; i < access->count; i++) {
        IrInst *value = access->op == IR_store ? access->args[IR_VALUES + i] : NULL;
        results[i] = interleaved_access(lowering, b, access, i * size,
                                        value && size > WORD ? ir_resize(b, value, IR_I32, false) : value);
        if (size <= WORD) continue;
        IrInst *high = value ? ir_resize(b, ir_binary_imm(b, IR_shr_u, value, 32), IR_I32, false) : NULL;
        high = interleaved_access(lowering, b, access, i * size + WORD, high);
        if (high)
            results[i] = ir_binary(b, IR_or, ir_resize(b, results[i], IR_I64, false),
                                   ir_binary_imm(b, IR_shl, ir_resize(b, high, IR_I64, false), 32));
    }
    access->args[IR_MASK] = ir_bool(b, false);
    for (IrInst *inst = access->next, *next; inst && access->op == IR_load; inst = next) {
        next = inst->op == IR_result ? inst->next : NULL;
        if (inst->op == IR_result && inst->args[0] == access) ir_replace(inst, results[inst->imm]);
    }
}

/* Shared memory fills the first half of the block area, and that of a whole cluster counts. */
static IrInst *lies_in(const Lowering *lowering, IrBuilder *b, IrInst *address, IrSpace space) {
    if (space == IR_CONST) return ir_bool(b, false);
    IrInst *in_area = ir_binary(b, IR_sub, address, ir_special(b, IR_BLOCK_AREA));
    if (space == IR_GLOBAL) return ir_not(b, ir_binary_imm(b, IR_lt_u, in_area, IR_BLOCK_AREA_BYTES));
    IrInst *offset = ir_binary(b, IR_sub, address, space_base(lowering, b, space));
    if (space != IR_SHARED)
        return ir_binary_imm(b, IR_lt_u, offset,
                             space == IR_LOCAL ? lowering->kernel->local_bytes : IR_MAX_PARAM_BYTES);
    IrInst *in_block = ir_binary_imm(b, IR_and, offset, low_bits(IR_CLUSTER_RANK_SHIFT));
    return ir_binary(b, IR_and, ir_binary_imm(b, IR_lt_u, in_area, IR_BLOCK_AREA_BYTES / 2),
                     ir_binary_imm(b, IR_lt_u, in_block, IR_MAX_SHARED_BYTES));
}

static void lower_conversion(const Lowering *lowering, IrInst *inst) {
    IrBuilder b = ir_before(lowering->function, inst);
    IrInst *address = inst->args[0];
    if (inst->op == IR_to_generic)
        ir_replace(inst,
                   ir_binary(&b, IR_add, space_base(lowering, &b, inst->space), ir_resize(&b, address, IR_I64, true)));
    else if (inst->op == IR_from_generic)
        ir_replace(inst,
                   ir_resize(&b, ir_binary(&b, IR_sub, address, space_base(lowering, &b, inst->space)), IR_I32, false));
    else
        ir_replace(inst, lies_in(lowering, &b, address, inst->space));
}

static bool is_conversion(const IrInst *inst) { return inst->op >= IR_to_generic && inst->op <= IR_in_space; }

static bool can_interleave_local(const IrFunction *function) {
    ir_each_block(block, function)
        ir_each_inst(inst, block)
            if (inst->space == IR_LOCAL &&
                (inst->op == IR_atomic || inst->op == IR_to_generic || inst->op == IR_from_generic))
                return false;
    return true;
}

void ir_lower_addresses(IrKernel *kernel, IrFunction *function) {
    kernel->local_bytes = (uint32_t)round_up(function->frame_bytes, MAX(function->frame_alignment, 16));
    Lowering lowering = {kernel, NULL, function, NULL, ir_pass_enabled(kernel, IR_PASS_addresses), false, 0};
    lowering.interleave_local = lowering.separate && can_interleave_local(function);
    ir_each_block(block, function)
        ir_each_inst(inst, block)
            if (is_conversion(inst)) lower_conversion(&lowering, inst);
    ir_apply_replacements(function);

    lowering.shapes = ir_analyse_shapes(function, &kernel->layout, NULL);
    lowering.value_count = function->inst_count;
    lowering.walks = arena_array(ir_arena(function), IrInst *, function->inst_count);
    IrInstList interleaved = {0};
    ir_each_block(block, function) {
        ir_each_inst(inst, block) {
            if (!ir_has(inst, OP_MEMORY)) continue;
            IrBuilder b = ir_before(function, inst);
            if (ir_address_type(inst->space) == IR_I64)
                lower_global(&lowering, &b, inst);
            else if (inst->space == IR_LOCAL && lowering.interleave_local)
                vec_push(ir_arena(function), &interleaved, inst);
            else
                lower_narrow(&lowering, &b, inst, space_base(&lowering, &b, inst->space));
            if (inst->args[IR_BASE]->type == IR_I64) inst->scale = MAX(inst->scale, 1);
        }
    }
    vec_each(access, &interleaved) {
        IrBuilder b = ir_before(function, *access);
        interleave(&lowering, &b, *access);
    }
}
