/* tex, tld4, txq and suq. They name an object by its handle, of which hardware reads only the low half. */
#include "ptx/lower/image.h"

enum { MOST_ARGUMENTS = 16, CHANNELS = 4 };

typedef struct {
    uint32_t count;
    IrInst *items[MOST_ARGUMENTS];
} Arguments;

uint32_t image_take_geometry(Lowering *l) {
    static const struct {
        const char *name;
        uint32_t request;
    } geometries[] = {{"1d", 1},
                      {"2d", 2},
                      {"3d", 3},
                      {"a1d", 1 | IR_FETCH_LAYER},
                      {"a2d", 2 | IR_FETCH_LAYER},
                      {"cube", 3 | IR_FETCH_CUBE},
                      {"acube", 3 | IR_FETCH_CUBE | IR_FETCH_LAYER}};
    for (size_t i = 0; i < COUNT_OF(geometries); i++)
        if (has(l, geometries[i].name)) return geometries[i].request;
    refuse(l);
    return 0;
}

/* A vector may be padded, and one of a single item may be written bare. */
static IrInst *item_of(Lowering *l, const PtxOperand *vector, uint32_t index, PtxType type) {
    bool bare = vector->kind != OPERAND_VECTOR;
    if (index >= (bare ? 1 : vector->index)) lower_fail(l, "a vector of this instruction has too few items");
    return lower_read(l, bare ? vector : &vector->items[index], type);
}

ImagePlace image_place(Lowering *l, uint32_t index, uint32_t geometry, PtxType type) {
    const PtxOperand *operand = lower_operand(l, index);
    ImagePlace place = {0};
    if (operand->index < 1U + (geometry != 0)) lower_fail(l, "this instruction needs coordinates");
    /* CUDA has had no way to bind a named texture or a separate sampler since version 12. */
    if (operand->index > 2 || operand->items[0].kind != OPERAND_REGISTER) refuse(l);
    if (l->refused) return place;
    place.handle = lower_read(l, &operand->items[0], PTX_u32);
    uint32_t first = geometry & IR_FETCH_LAYER ? 1 : 0;
    if (first) place.layer = item_of(l, &operand->items[1], 0, PTX_u32);
    for (uint32_t d = 0; d < (geometry & IR_FETCH_DIMENSIONS); d++)
        place.at[d] = item_of(l, &operand->items[1], first + d, type);
    return place;
}

/* The first `given` items of an operand, then zeros. */
static void add_items(Lowering *l, Arguments *arguments, uint32_t index, uint32_t given, uint32_t count, PtxType type) {
    for (uint32_t i = 0; i < count; i++)
        arguments->items[arguments->count++] = i < given ? item_of(l, lower_operand(l, index), i, type) : i32(l, 0);
}

static void write_texels(Lowering *l, IrInst *call) {
    IrInst *values[CHANNELS];
    PtxType type = type_at(l, 0);
    uint32_t count = type == PTX_f16x2 ? CHANNELS / 2 : CHANNELS;
    if (lower_vector_width(l) != count) refuse(l);
    for (uint32_t i = 0; i < CHANNELS; i++) {
        values[i] = ir_result(&l->b, call, i, IR_I32);
        if (!ptx_type_in(type, T_HALVES)) continue;
        IrInst *is_nan = ir_fcompare(&l->b, IR_FLOAT_UNORDERED, values[i], values[i]);
        values[i] =
            choose(l, is_nan, ir_const(&l->b, IR_I16, INT16_MAX), ir_convert(&l->b, IR_fconvert, IR_I16, values[i]));
    }
    for (uint32_t i = 0; i < count && type == PTX_f16x2; i++)
        values[i] = with_part(l, unsigned_as(l, IR_I32, values[2 * i]), IR_I32, values[2 * i + 1], 16);

    /* No array is sparse, so every texel is resident. */
    const PtxOperand *target = lower_operand(l, 0);
    lower_write_vector(l, target->kind == OPERAND_PAIR ? &target->items[0] : target, count, values, false);
    if (target->kind == OPERAND_PAIR) lower_write(l, &target->items[1], ir_bool(&l->b, true), false);
}

static void fetch(Lowering *l, uint32_t request) {
    PtxType type = type_at(l, 1);
    if (type != PTX_f32 && type != PTX_s32) refuse(l);
    if (type == PTX_s32) request |= IR_FETCH_INTEGERS;
    ImagePlace place = image_place(l, 1, request, type);
    if (l->refused) return;

    /* Hardware samples a plain line as a plane, at y = 0, where the bits of its offset above the fourth move y. */
    uint32_t given = request & IR_FETCH_DIMENSIONS, next = 2;
    if (given == 1 && !(request & (IR_FETCH_LAYER | IR_FETCH_INTEGERS))) request++;
    uint32_t dimensions = request & IR_FETCH_DIMENSIONS;
    Arguments arguments = {2, {place.handle}};
    for (uint32_t d = 0; d < dimensions; d++) arguments.items[arguments.count++] = d < given ? place.at[d] : i32(l, 0);
    if (place.layer) arguments.items[arguments.count++] = place.layer;
    if (request & IR_FETCH_LEVEL) add_items(l, &arguments, next++, 1, 1, type);
    for (int i = 0; i < 2 && request & IR_FETCH_GRADIENTS; i++)
        add_items(l, &arguments, next++, given, dimensions, PTX_f32);
    if (next < operand_count(l) && lower_operand(l, next)->kind == OPERAND_VECTOR && !(request & IR_FETCH_CUBE)) {
        request |= IR_FETCH_OFFSETS;
        add_items(l, &arguments, next++, given, dimensions, PTX_s32);
        if (given < dimensions)
            arguments.items[arguments.count - 1] = op_imm(l, IR_shr_s, arguments.items[arguments.count - 2], 4);
    }
    if (next < operand_count(l)) refuse(l); /* a depth to compare with */
    arguments.items[1] = i32(l, request);
    write_texels(l, lower_builtin(l, IR_BUILTIN_fetch_texture, arguments.count, arguments.items));
}

void lower_tex(Lowering *l) {
    has(l, "base");
    fetch(l, image_take_geometry(l) | (has(l, "level") ? IR_FETCH_LEVEL : has(l, "grad") ? IR_FETCH_GRADIENTS : 0));
}

void lower_tld4(Lowering *l) {
    static const char *const channels[CHANNELS] = {"r", "g", "b", "a"};
    uint32_t channel = 0;
    while (channel < CHANNELS && !has(l, channels[channel])) channel++;
    if (channel == CHANNELS) refuse(l);
    fetch(l, image_take_geometry(l) | IR_FETCH_GATHER | channel << IR_FETCH_CHANNEL_SHIFT);
}

void lower_image_query(Lowering *l) {
    static const char *const sizes[] = {"width", "height", "depth"};
    uint32_t axis = 0;
    while (axis < COUNT_OF(sizes) && !has(l, sizes[axis])) axis++;
    if (axis == COUNT_OF(sizes)) refuse(l);
    IrInst *arguments[] = {image_place(l, 1, 0, PTX_u32).handle, i32(l, axis),
                           has(l, "level") ? source_as(l, 2, PTX_s32) : i32(l, 0), ir_bool(&l->b, variant(l))};
    if (l->refused) return;
    result(l, ir_result(&l->b, lower_builtin(l, IR_BUILTIN_measure_image, COUNT_OF(arguments), arguments), 0, IR_I32));
}
