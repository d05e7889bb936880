/* Compiles for the textures and surfaces that a launch passes as parameters (IrVariant.bindings).
 *
 * A fetch of one texel becomes ordinary loads, which the later passes treat like any others, and an object's
 * description becomes more parameters. Whatever needs blending or levels stays a builtin, whose results these must
 * equal to the bit. Needs SSA, with calls inlined. */
#include "ir/schedule/schedule.h"

#include <stddef.h>

enum { CHANNELS = 4, WORD = 4, WORD_BITS = 32, FIRST_OPERAND = 3, SMALLEST_NORMAL = 1 << 23, INFINITE = 0x7f800000 };

typedef struct {
    IrBuilder b;
    const IrTextureMode *mode;
    uint32_t image; /* where its IrImage is among the parameters */
    IrInst *inside; /* whether the fetch reads memory rather than the border */
    bool exact;     /* it may read no more than its texel */
} Fetch;

static IrInst *parameter(Fetch *fetch, IrType type, size_t offset) {
    return ir_emit(&fetch->b, IR_param, type, fetch->image + offset, 0, NULL);
}

static IrInst *field(Fetch *fetch, IrImageField which) {
    return parameter(fetch, IR_I32, offsetof(IrImage, fields) + which * WORD);
}

static IrInst *real(IrBuilder *b, double value) { return ir_float(b, IR_I32, value); }

static void require(Fetch *fetch, IrInst *condition) {
    fetch->inside = ir_binary(&fetch->b, IR_and, fetch->inside, condition);
}

/* A NaN becomes 0. */
static IrInst *clamp_coordinate(IrBuilder *b, IrInst *x, IrInst *most) {
    x = ir_select(b, ir_fcompare(b, IR_FLOAT_GREATER, x, real(b, 0)), x, real(b, 0));
    return ir_select(b, ir_fcompare(b, IR_FLOAT_LESS, x, most), x, most);
}

/* A normalised coordinate's place in a period of that many textures, as a fraction of 2^32. */
static IrInst *phase_of(IrBuilder *b, IrInst *x, unsigned period_bits) {
    IrInst *size = ir_binary_imm(b, IR_sub, ir_binary_imm(b, IR_and, x, INT32_MAX), SMALLEST_NORMAL);
    x = ir_select(b, ir_binary_imm(b, IR_lt_u, size, real(b, 0x1p24)->imm - SMALLEST_NORMAL), x, real(b, 0));
    IrInst *periods = ir_fround(b, IR_TOWARD_ZERO, ir_binary(b, IR_fmul, x, real(b, 0.5)));
    x = ir_binary(b, IR_fsub, x, ir_binary(b, IR_fadd, periods, periods));
    IrInst *fixed = ir_fround(b, IR_DOWN, ir_binary(b, IR_fmul, x, real(b, 1 << IR_COORDINATE_BITS)));
    return ir_binary_imm(b, IR_shl, ir_convert(b, IR_f2s, IR_I32, fixed), WORD_BITS - IR_COORDINATE_BITS - period_bits);
}

static IrInst *nearest_texel(Fetch *fetch, IrInst *x, IrInst *size, IrEdge edge) {
    IrBuilder *b = &fetch->b;
    if (edge == IR_EDGE_WRAP) return ir_binary(b, IR_mulhi_u, phase_of(b, x, 0), size);
    if (edge == IR_EDGE_MIRROR) {
        IrInst *period = ir_binary(b, IR_add, size, size), *at = ir_binary(b, IR_mulhi_u, phase_of(b, x, 1), period);
        return ir_binary(b, IR_min_s, at, ir_binary(b, IR_sub, ir_binary_imm(b, IR_sub, period, 1), at));
    }
    bool normalised = fetch->mode->normalised;
    IrInst *end = normalised ? real(b, 1) : ir_convert(b, IR_s2f, IR_I32, size);
    if (edge == IR_EDGE_BORDER) {
        require(fetch, ir_fcompare(b, IR_FLOAT_GREATER | IR_FLOAT_UNORDERED, x, real(b, -0x1p-126)));
        require(fetch, ir_fcompare(b, IR_FLOAT_LESS | IR_FLOAT_UNORDERED, x, end));
    }
    x = clamp_coordinate(b, x, ir_binary_imm(b, IR_sub, end, 1)); /* the float just below */
    if (!normalised) return ir_convert(b, IR_f2s, IR_I32, x);
    IrInst *fixed = ir_convert(b, IR_f2s, IR_I32, ir_binary(b, IR_fmul, x, real(b, 1 << IR_COORDINATE_BITS)));
    return ir_binary(b, IR_mulhi_u, ir_binary_imm(b, IR_shl, fixed, WORD_BITS - IR_COORDINATE_BITS), size);
}

static IrInst *texel_number(Fetch *fetch, uint32_t request, IrInst *const *operands) {
    IrBuilder *b = &fetch->b;
    unsigned dimensions = request & IR_FETCH_DIMENSIONS;
    IrInst *at[3] = {ir_i32(b, 0), ir_i32(b, 0), ir_i32(b, 0)};
    for (unsigned i = 0; i < dimensions + !!(request & IR_FETCH_LAYER); i++) {
        unsigned axis = i < dimensions ? i : 2;
        IrInst *size = field(fetch, IR_IMAGE_WIDTH + axis);
        if (request & IR_FETCH_INTEGERS)
            require(fetch, ir_binary(b, IR_lt_u, at[axis] = operands[i], size));
        else if (i == dimensions)
            at[axis] = ir_binary(b, IR_min_u, operands[i], ir_binary_imm(b, IR_sub, size, 1));
        else
            at[axis] = nearest_texel(fetch, operands[i], size, fetch->mode->edges[axis]);
    }
    IrInst *row = ir_binary(b, IR_add, at[1], ir_binary(b, IR_mul, at[2], field(fetch, IR_IMAGE_HEIGHT)));
    return ir_binary(b, IR_add, at[0], ir_binary(b, IR_mul, row, field(fetch, IR_IMAGE_PITCH)));
}

/* A texel smaller than a word is read as part of one, since hosts gather and permute only words. */
static void load_words(Fetch *fetch, IrInst *number, IrInst *mask, bool by_sampler, IrInst *words[CHANNELS]) {
    IrBuilder *b = &fetch->b;
    unsigned bytes = ir_texel_bytes(fetch->mode->format), count = (unsigned)divide_up(bytes, WORD);
    IrType element = !fetch->exact || bytes >= WORD ? IR_I32 : bytes == 1 ? IR_I8 : IR_I16;
    unsigned size = count * ir_bytes(element), shift = trailing_zeros(size / bytes);
    IrInst *index = ir_resize(b, shift ? ir_binary_imm(b, IR_shr_u, number, shift) : number, IR_I64, true);
    IrInst *address = ir_binary(b, IR_add, parameter(fetch, IR_I64, offsetof(IrImage, address)),
                                ir_binary_imm(b, IR_mul, index, size));
    IrInst *load = ir_load(b, IR_GLOBAL, address, element, count, words);
    words[0] = ir_resize(b, words[0], IR_I32, false);
    load->args[IR_MASK] = mask;
    if (by_sampler) load->flags |= IR_NEIGHBOURS;
    if (shift) {
        IrInst *position = ir_binary_imm(b, IR_mul, ir_binary_imm(b, IR_and, number, low_bits(shift)), 8 * bytes);
        words[0] = ir_binary(b, IR_shr_u, words[0], position);
    }
    for (unsigned i = 0; i < count; i++) {
        IrInst *border = by_sampler ? parameter(fetch, IR_I32, offsetof(IrImage, border) + i * WORD) : ir_i32(b, 0);
        words[i] = ir_select(b, fetch->inside, words[i], border);
    }
}

/* Unlike a conversion, a fetch keeps the bits of a NaN. */
static IrInst *half_value(IrBuilder *b, IrInst *half) {
    IrInst *value = ir_convert(b, IR_fconvert, IR_I32, ir_resize(b, half, IR_I16, false));
    IrInst *sign = ir_binary_imm(b, IR_shl, ir_binary_imm(b, IR_shr_u, half, 15), 31);
    IrInst *nan = ir_binary(b, IR_or, ir_binary_imm(b, IR_or, ir_binary_imm(b, IR_shl, half, 13), INFINITE), sign);
    return ir_select(b, ir_fcompare(b, IR_FLOAT_UNORDERED, value, value), nan, value);
}

static IrInst *channel_value(IrBuilder *b, IrTexelFormat format, IrInst *const *words, unsigned channel) {
    if (channel >= format.channels) return ir_i32(b, 0);
    if (format.channel_bytes == WORD) return words[channel];
    unsigned bits = 8U * format.channel_bytes, start = channel * bits;
    bool is_signed = ir_texel_is_signed(format);
    IrInst *top = ir_binary_imm(b, IR_shl, words[start / WORD_BITS], WORD_BITS - bits - start % WORD_BITS);
    IrInst *value = ir_binary_imm(b, is_signed ? IR_shr_s : IR_shr_u, top, WORD_BITS - bits);
    if (format.kind < IR_TEXEL_FLOAT) return value;
    if (format.kind == IR_TEXEL_FLOAT) return half_value(b, value);
    uint64_t largest = low_bits(bits - is_signed);
    if (is_signed) value = ir_binary_imm(b, IR_max_s, value, -largest);
    return ir_binary(b, IR_fdiv, ir_convert(b, IR_s2f, IR_I32, value), real(b, (double)largest));
}

/* Whether a linear filter gives all its weight to one texel. Programs often ask for one and then read only centres. */
static IrInst *is_at_centre(Fetch *fetch, uint32_t request, IrInst *const *operands) {
    IrBuilder *b = &fetch->b;
    IrInst *centred = ir_bool(b, true), *half = real(b, 0.5);
    for (unsigned axis = 0; axis < (request & IR_FETCH_DIMENSIONS); axis++) {
        IrInst *x = operands[axis], *fraction = ir_binary(b, IR_fsub, x, ir_fround(b, IR_DOWN, x));
        bool on_first_row = ir_is_const(x, 0) && fetch->mode->edges[axis] == IR_EDGE_CLAMP;
        if (!on_first_row) centred = ir_binary(b, IR_and, centred, ir_fcompare(b, IR_FLOAT_EQUAL, fraction, half));
    }
    return centred;
}

/* What the filter makes of a binary32 texel that has all the weight. */
static IrInst *filtered_alone(IrBuilder *b, IrInst *x) {
    IrInst *size = ir_binary_imm(b, IR_and, x, INT32_MAX);
    x = ir_select(b, ir_binary_imm(b, IR_lt_s, size, SMALLEST_NORMAL), ir_binary(b, IR_xor, x, size), x);
    return ir_select(b, ir_binary_imm(b, IR_le_s, size, INFINITE), x, ir_i32(b, INT32_MAX));
}

static bool can_expand(const IrTextureMode *mode, uint32_t request) {
    if (request & ~(uint32_t)(IR_FETCH_DIMENSIONS | IR_FETCH_LAYER | IR_FETCH_INTEGERS)) return false;
    if (!ir_request_suits(request, mode->geometry) || mode->format.kind == IR_TEXEL_SRGB) return false;
    if (request & IR_FETCH_INTEGERS || !mode->linear) return true;
    return !mode->normalised && (mode->format.kind == IR_TEXEL_UNORM || mode->format.channel_bytes == WORD);
}

static bool expand_fetch(Fetch *fetch, IrInst *call, IrInst **results) {
    IrBuilder *b = &fetch->b;
    IrTexelFormat format = fetch->mode->format;
    IrInst *const *operands = call->args + FIRST_OPERAND;
    uint32_t request = (uint32_t)operands[-1]->imm;
    if (!can_expand(fetch->mode, request)) return false;
    bool by_sampler = !(request & IR_FETCH_INTEGERS), filtered = by_sampler && fetch->mode->linear;
    fetch->inside = ir_bool(b, true);
    IrInst *single = filtered ? is_at_centre(fetch, request, operands) : ir_bool(b, true), *words[CHANNELS];
    IrInst *number = texel_number(fetch, request, operands);
    load_words(fetch, number, ir_binary(b, IR_and, ir_binary(b, IR_and, call->args[IR_MASK], single), fetch->inside),
               by_sampler, words);
    for (unsigned channel = 0; channel < CHANNELS; channel++)
        results[channel] = channel_value(b, format, words, channel);
    if (!filtered) return true;

    call->args[IR_MASK] = ir_binary(b, IR_and, call->args[IR_MASK], ir_not(b, single));
    *b = ir_before(b->function, call->next);
    for (unsigned channel = 0; channel < format.channels; channel++) {
        IrInst *blended = ir_result(b, call, channel, IR_I32);
        if (format.kind == IR_TEXEL_FLOAT) results[channel] = filtered_alone(b, results[channel]);
        results[channel] = ir_select(b, single, results[channel], blended);
    }
    return true;
}

static void expand_description(Fetch *fetch, IrInst **results) {
    for (unsigned i = 0; i < IR_IMAGE_FIELD_COUNT; i++) results[i] = field(fetch, i);
    results[IR_IMAGE_TEXEL_BYTES] = ir_i32(&fetch->b, ir_texel_bytes(fetch->mode->format));
    results[IR_IMAGE_FIELD_COUNT] = parameter(fetch, IR_I64, offsetof(IrImage, address));
}

/* The values that stand for a call's results, or NULL if it stays. */
static IrInst **expand(const IrVariant *variant, IrFunction *function, IrInst *call) {
    if (call->imm != IR_BUILTIN_fetch_texture && call->imm != IR_BUILTIN_describe_image) return NULL;
    const IrInst *handle = call->args[1]->op == IR_trunc ? call->args[1]->args[0] : call->args[1];
    for (uint32_t i = 0; i < variant->binding_count && handle->op == IR_param; i++) {
        if (variant->bindings[i].offset != handle->imm) continue;
        Fetch fetch = {ir_before(function, call), &variant->bindings[i].mode, ir_bound_image_offset(i), NULL,
                       variant->facts & IR_OBSERVED};
        IrInst **results = arena_array(ir_arena(function), IrInst *, IR_IMAGE_FIELD_COUNT + 1);
        if (call->imm == IR_BUILTIN_fetch_texture) return expand_fetch(&fetch, call, results) ? results : NULL;
        expand_description(&fetch, results);
        return results;
    }
    return NULL;
}

/* A call that has lost its results is dead code. */
void ir_expand_textures(const IrVariant *variant, IrFunction *function) {
    if (!variant->binding_count) return;
    IrInst ***expanded = arena_array(ir_arena(function), IrInst **, function->inst_count);
    uint32_t old_count = function->inst_count;
    ir_each_block(block, function)
        ir_each_inst(inst, block)
            if (inst->op == IR_builtin) expanded[inst->id] = expand(variant, function, inst);
    ir_each_block(block, function) {
        ir_each_inst(inst, block) {
            IrInst **results = inst->op == IR_result && inst->id < old_count ? expanded[inst->args[0]->id] : NULL;
            if (results) ir_replace(inst, results[inst->imm]);
        }
    }
    ir_apply_replacements(function);
}
