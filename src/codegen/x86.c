/* All that the code generator knows of x86-64. */
#include "codegen/emitter.h"

#include <elf.h>
#include <llvm-c/Target.h>
#include <string.h>

/* Without fast-gather LLVM expands each masked gather into branches, which takes seconds to compile. */
HostTarget host_target(const IrVariant *variant) {
    const char *features =
        variant->facts & IR_BYTE_VECTORS ? "-prefer-256-bit,+avx512vbmi,+avx512vpopcntdq" : "-prefer-256-bit";
    if (variant->vector_bytes == 64) return (HostTarget){"x86-64-v4", features, {64, true, true, true, true, true}};
    if (variant->vector_bytes == 32)
        return (HostTarget){"x86-64-v3", "+fast-gather", {32, false, true, true, false, false}};
    return (HostTarget){"x86-64-v2", "", {16, false, false, false, false, false}};
}

Value host_rsqrt_estimate(Emitter *e, Value x) {
    unsigned bytes = is_vector(x) ? LLVMGetVectorSize(LLVMTypeOf(x)) * 4 : 0;
    if (!e->host.mask_registers || bytes < 32 || bytes > 64) return NULL;
    Value args[] = {x, LLVMConstNull(LLVMTypeOf(x)), LLVMConstAllOnes(LLVMIntTypeInContext(e->llvm, bytes / 4))};
    return intrinsic(e, bytes == 64 ? "llvm.x86.avx512.rsqrt14.ps.512" : "llvm.x86.avx512.rsqrt14.ps.256", 0, NULL, 3,
                     args);
}

bool host_can_permute(const Emitter *e) {
    return (e->lanes == 8 || e->lanes == 16) && e->lanes * 4 <= e->host.vector_bytes;
}

static Value half_of(Emitter *e, Value table, unsigned half) {
    unsigned length = LLVMGetVectorSize(LLVMTypeOf(table)) / 2;
    int picks[WARP_SIZE];
    for (unsigned i = 0; i < length; i++) picks[i] = (int)(half * length + i);
    return rearrange(e, &table, 1, picks, length);
}

enum { ROUND_DOWN = 9, CURRENT_ROUNDING = 4 };

/* A masked AVX-512 operation on every lane of two vectors of floats, with its immediate if it has one. */
static Value on_all_lanes(Emitter *e, const char *operation, Value x, Value y, Value immediate) {
    if (!e->host.mask_registers || !is_vector(x)) return NULL;
    bool doubles = LLVMGetTypeKind(LLVMGetElementType(LLVMTypeOf(x))) == LLVMDoubleTypeKind;
    unsigned lanes = LLVMGetVectorSize(LLVMTypeOf(x)), bits = lanes * (doubles ? 64 : 32), count = 2;
    if (bits < 128) return NULL;
    if (bits > 512)
        return join_vectors(e,
                            (Value[]){on_all_lanes(e, operation, half_of(e, x, 0), half_of(e, y, 0), immediate),
                                      on_all_lanes(e, operation, half_of(e, x, 1), half_of(e, y, 1), immediate)},
                            2);
    Value args[6] = {x, y};
    if (immediate) args[count++] = immediate;
    args[count++] = LLVMConstNull(LLVMTypeOf(x));
    args[count++] = LLVMConstAllOnes(LLVMIntTypeInContext(e->llvm, MAX(lanes, 8)));
    if (bits == 512) args[count++] = constant(e->i32, CURRENT_ROUNDING);
    char name[64];
    snprintf(name, sizeof name, "llvm.x86.avx512.mask.%s.p%c.%u", operation, doubles ? 'd' : 's', bits);
    return intrinsic(e, name, 0, NULL, count, args);
}

/* vrange ignores only a quiet NaN, which is what it makes of one that signals. */
Value host_extreme(Emitter *e, bool least, Value *args, const bool *may_signal) {
    enum { MINIMUM = 4, MAXIMUM = 5 };
    Value kind = constant(e->i32, least ? MINIMUM : MAXIMUM);
    for (int i = 0; i < 2; i++)
        if (may_signal[i] && !(args[i] = on_all_lanes(e, "range", args[i], args[i], kind))) return NULL;
    return on_all_lanes(e, "range", args[0], args[1], kind);
}

Value host_fused_down(Emitter *e, Value *args) {
    if (!e->host.mask_registers || !is_vector(args[0]) || e->lanes != 16) return NULL;
    return intrinsic(e, "llvm.x86.avx512.vfmadd.ps.512", 0, NULL, 4,
                     (Value[]){args[0], args[1], args[2], constant(e->i32, ROUND_DOWN)});
}

Value host_scale(Emitter *e, Value x, Value power) { return on_all_lanes(e, "scalef", x, power, NULL); }

/* The conversion can round to nearest by itself. */
Value host_to_signed(Emitter *e, Value x, Type type) {
    unsigned count = is_vector(x) ? LLVMGetVectorSize(LLVMTypeOf(x)) : 0;
    bool doubles = count && LLVMGetTypeKind(LLVMGetElementType(LLVMTypeOf(x))) == LLVMDoubleTypeKind;
    unsigned bytes = count * (doubles ? 8 : 4);
    if (type != e->i32 || bytes < 32 || e->host.vector_bytes < 32) return NULL;
    if (bytes > e->host.vector_bytes)
        return join_vectors(
            e, (Value[]){host_to_signed(e, half_of(e, x, 0), type), host_to_signed(e, half_of(e, x, 1), type)}, 2);
    bool rounds = LLVMIsACallInst(x) && LLVMGetIntrinsicID(LLVMGetCalledValue(x)) ==
                                            LLVMLookupIntrinsicID("llvm.roundeven", strlen("llvm.roundeven"));
    if (rounds) x = LLVMGetOperand(x, 0);
    char name[64];
    snprintf(name, sizeof name, bytes == 64 ? "llvm.x86.avx512.mask.cvt%sp%c2dq.512" : "llvm.x86.avx.cvt%s.p%c2dq.256",
             rounds ? "" : "t", doubles ? 'd' : 's');
    Value args[] = {x, LLVMConstNull(LLVMVectorType(e->i32, count)),
                    LLVMConstAllOnes(LLVMIntTypeInContext(e->llvm, count)), constant(e->i32, CURRENT_ROUNDING)};
    return intrinsic(e, name, 0, NULL, bytes == 64 ? 4 : 1, args);
}

Value host_permute(Emitter *e, Value table, Value picks) {
    unsigned length = LLVMGetVectorSize(LLVMTypeOf(table));
    if (length == e->lanes)
        return intrinsic(e, length == 16 ? "llvm.x86.avx512.permvar.si.512" : "llvm.x86.avx2.permd", 0, NULL, 2,
                         (Value[]){table, picks});
    Value low = half_of(e, table, 0), high = half_of(e, table, 1);
    if (length == 2 * e->lanes && e->host.mask_registers)
        return intrinsic(e, length == 32 ? "llvm.x86.avx512.vpermi2var.d.512" : "llvm.x86.avx512.vpermi2var.d.256", 0,
                         NULL, 3, (Value[]){low, picks, high});
    Value in_high = compare(e, LLVMIntSLT, binary_imm(e, LLVMShl, picks, 32 - trailing_zeros(length)),
                            LLVMConstNull(LLVMTypeOf(picks)));
    low = host_permute(e, low, picks);
    return choose(e, in_high, host_permute(e, high, picks), low);
}

/* LLVM 22 folds a masked load into an operation under the same mask, and may later unfold it as a load of every lane.
 * It cannot when it does not see that the masks are the same. */
Value host_load_mask(Emitter *e, Value mask) {
    static const char constraints[] = "=^Yk,0";
    if (!e->host.mask_registers || LLVMIsConstant(mask)) return mask;
    Value bits = mask_bits(e, mask);
    Type held = LLVMIntTypeInContext(e->llvm, MAX(e->lanes, 8)), type = LLVMFunctionType(held, &held, 1, false);
    Value copy =
        LLVMGetInlineAsm(type, "", 0, constraints, strlen(constraints), false, false, LLVMInlineAsmDialectATT, false);
    Value hidden = LLVMBuildCall2(e->builder, type, copy, (Value[]){resize(e, bits, held, false)}, 1, "");
    static const char *const purity[] = {"memory", "nounwind", "willreturn"};
    for (unsigned i = 0; i < COUNT_OF(purity); i++)
        LLVMAddCallSiteAttribute(
            hidden, LLVMAttributeFunctionIndex,
            LLVMCreateEnumAttribute(e->llvm, LLVMGetEnumAttributeKindForName(purity[i], strlen(purity[i])), 0));
    return LLVMBuildBitCast(e->builder, resize(e, hidden, LLVMTypeOf(bits), false), LLVMTypeOf(mask), "");
}

void host_write_stub(uint8_t *stub) {
    static const uint8_t jump_through_next_word[HOST_STUB_TARGET] = {0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc};
    memcpy(stub, jump_through_next_word, sizeof jump_through_next_word);
}

bool host_relocate(uint32_t type, uint8_t *place, int64_t target, int64_t place_offset) {
    int32_t near = (int32_t)(type == R_X86_64_32 ? target : target - place_offset);
    if (type == R_X86_64_64)
        memcpy(place, &target, sizeof target);
    else if (type == R_X86_64_PC32 || type == R_X86_64_PLT32 || type == R_X86_64_32)
        memcpy(place, &near, sizeof near);
    else
        return false;
    return true;
}
