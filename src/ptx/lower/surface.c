/* suld, sust and sured: ordinary accesses to global memory, at an address worked out from the surface's description. */
#include "ptx/lower/image.h"

enum { ROW_ALIGNMENT = 16 };

typedef struct {
    IrInst *handle, *image; /* the call that describes it */
    IrInst *address, *inside;
} Access;

static IrInst *field(Lowering *l, const Access *access, IrImageField which) {
    return ir_result(&l->b, access->image, which, IR_I32);
}

static IrInst *clamp_below(Lowering *l, IrInst *x, IrInst *count) {
    return op_imm(l, IR_max_s, op2(l, IR_min_s, x, op_imm(l, IR_sub, count, 1)), 0);
}

static IrInst *wide_product(Lowering *l, IrInst *x, IrInst *y) {
    return op2(l, IR_mul, unsigned_as(l, IR_I64, x), unsigned_as(l, IR_I64, y));
}

/* Sets whether the access lies in its row, and returns its offset there. Clamping keeps a misaligned one misaligned. */
static IrInst *place_in_row(Lowering *l, Access *access, IrInst *x, uint32_t bytes, bool clamps) {
    IrInst *width = field(l, access, IR_IMAGE_WIDTH), *texel_bytes = field(l, access, IR_IMAGE_TEXEL_BYTES);
    if (!bytes) {
        access->inside = op2(l, IR_lt_u, x, width);
        return wide_product(l, clamps ? clamp_below(l, x, width) : x, texel_bytes);
    }
    unsigned shift = trailing_zeros(bytes);
    IrInst *count = shift_by(l, IR_shr_u, op2(l, IR_mul, width, texel_bytes), shift);
    access->inside = op2(l, IR_lt_u, x, shift_by(l, IR_shl, count, shift));
    if (!clamps) return signed_as(l, IR_I64, x);
    IrInst *whole = wide_product(l, clamp_below(l, shift_by(l, IR_shr_s, x, shift), count), i32(l, bytes));
    return op2(l, IR_add, whole, unsigned_as(l, IR_I64, op_imm(l, IR_and, x, bytes - 1)));
}

static void trap_outside(Lowering *l, Access *access, IrInst *x, IrInst *y, IrInst *z) {
    IrBlock *after = lower_if(l, invert(l, access->inside));
    lower_builtin(l, IR_BUILTIN_outside_surface, 4, (IrInst *[]){access->handle, x, y, z});
    lower_exit(l);
    lower_enter(l, after);
}

/* x counts bytes for an access of that many `bytes`, or texels if that is 0. */
static Access locate(Lowering *l, uint32_t index, uint32_t bytes) {
    uint32_t geometry = image_take_geometry(l);
    bool clamps = has(l, "clamp"), traps = !clamps && !has(l, "zero");
    if (traps) has(l, "trap");
    ImagePlace place = image_place(l, index, geometry, PTX_s32);
    Access access = {.handle = place.handle};
    if (l->refused) return access;
    access.image = lower_builtin(l, IR_BUILTIN_describe_image, 1, &place.handle);

    IrInst *y = place.at[1] ? place.at[1] : i32(l, 0), *z = place.at[2] ? place.at[2] : i32(l, 0);
    if (place.layer) z = op_imm(l, IR_and, place.layer, IR_LAYER_MASK);
    IrInst *height = field(l, &access, IR_IMAGE_HEIGHT), *depth = field(l, &access, IR_IMAGE_DEPTH);
    IrInst *offset = place_in_row(l, &access, place.at[0], bytes, clamps);
    if (clamps) {
        y = clamp_below(l, y, height);
        z = clamp_below(l, z, depth);
    }
    access.inside =
        op2(l, IR_and, access.inside, op2(l, IR_and, op2(l, IR_lt_u, y, height), op2(l, IR_lt_u, z, depth)));
    if (traps) trap_outside(l, &access, place.at[0], y, z);
    if (clamps || traps) access.inside = ir_bool(&l->b, true);

    IrInst *pitch = op2(l, IR_mul, field(l, &access, IR_IMAGE_PITCH), field(l, &access, IR_IMAGE_TEXEL_BYTES));
    IrInst *row = wide_product(l, op2(l, IR_add, y, op2(l, IR_mul, z, height)),
                               op_imm(l, IR_and, pitch, -(uint64_t)ROW_ALIGNMENT));
    IrInst *start = ir_result(&l->b, access.image, IR_IMAGE_FIELD_COUNT, IR_I64);
    access.address = op2(l, IR_add, op2(l, IR_add, start, row), offset);
    return access;
}

static uint32_t take_count(Lowering *l) {
    uint32_t count = lower_vector_width(l);
    if (count * ptx_type_bits(type_at(l, 0)) > 128 || count > 4) refuse(l);
    return count;
}

void lower_suld(Lowering *l) {
    IrType type = ir_type_of(type_at(l, 0));
    uint32_t count = take_count(l);
    has(l, "cv");
    Access access = locate(l, 1, count * ir_bytes(type));
    if (l->refused) return;
    IrInst *values[4];
    ir_load(&l->b, IR_GLOBAL, access.address, type, count, values)->args[IR_MASK] = access.inside;
    for (uint32_t i = 0; i < count; i++) values[i] = choose(l, access.inside, values[i], like(l, values[i], 0));
    lower_write_vector(l, lower_operand(l, 0), count, values, false);
}

void lower_sust(Lowering *l) {
    bool formatted = variant(l);
    uint32_t count = take_count(l);
    Access access = locate(l, 0, formatted ? 0 : count * ptx_type_bits(type_at(l, 0)) / 8);
    if (l->refused) return;
    IrInst *zero = i32(l, 0), *arguments[] = {access.handle, access.address, zero, zero, zero, zero},
           **values = arguments + 2;
    lower_read_vector(l, lower_operand(l, 1), type_at(l, 0), count, values);
    IrInst *store = formatted ? lower_builtin(l, IR_BUILTIN_store_texel, COUNT_OF(arguments), arguments)
                              : ir_store(&l->b, IR_GLOBAL, access.address, count, values);
    store->args[IR_MASK] = access.inside;
}

/* A formatted minimum or maximum is signed if the surface is. */
void lower_sured(Lowering *l) {
    bool formatted = variant(l);
    Access access = locate(l, 0, formatted ? 0 : ptx_type_bits(type_at(l, 0)) / 8);
    if (l->refused) return;
    IrInst *value = source(l, 1), *update = lower_update(l, (Address){IR_GLOBAL, access.address}, value, NULL);
    update->args[IR_MASK] = access.inside;
    if (!formatted || (update->kind != IR_ATOMIC_MIN_U && update->kind != IR_ATOMIC_MAX_U)) return;
    IrAtomic signed_kind = update->kind == IR_ATOMIC_MIN_U ? IR_ATOMIC_MIN_S : IR_ATOMIC_MAX_S;
    IrInst *is_signed = op_imm(l, IR_ne, field(l, &access, IR_IMAGE_IS_SIGNED), 0);
    IrBuilder before = ir_before(l->b.function, update);
    IrInst *is_unsigned =
        ir_binary_imm(&before, IR_eq, ir_result(&before, access.image, IR_IMAGE_IS_SIGNED, IR_I32), 0);
    update->args[IR_MASK] = ir_binary(&before, IR_and, access.inside, is_unsigned);
    IrInst *mask = op2(l, IR_and, access.inside, is_signed);
    ir_atomic(&l->b, IR_GLOBAL, access.address, signed_kind, value, NULL)->args[IR_MASK] = mask;
}
