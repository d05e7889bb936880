/* What the lowering of one instruction works with.
 *
 * To add an instruction, give it a row in opcodes.def and define `void lower_<name>(Lowering *l)` in any file of this
 * folder. Ask for each modifier with has(): one that is never asked for makes the instruction unsupported. */
#pragma once

#include "ir/builder.h"
#include "ptx/link.h"

/* What is known of a binary32 value. */
enum { FACT_NOT_DENORMAL = 1, FACT_UNIT_INTERVAL = 2 };

typedef struct {
    uint32_t variable; /* 1 + its number; 0 until it is used */
    uint8_t writes;    /* 0, 1, or 2 for more */
    /* What its only write gave it, once that has been lowered. */
    uint8_t facts;
    IrInst *constant;
} Register;

/* A call parameter that stays out of memory is a row of variables. */
typedef struct {
    uint32_t first_variable; /* 1 + its number; 0 until it is used */
    bool zeroed;
} SlotWords;

struct Lowering {
    IrBuilder b; /* its block is NULL where no thread can be */
    const PtxModule *module;
    const PtxReach *reach;

    const PtxFunction *function;
    Register *registers;
    SlotWords *slots;
    IrBlock **label_blocks;
    uint32_t carry, stack_top; /* 1 + a variable's number, or 0 */
    uint32_t stack_end;
    const IrBlock *converged; /* where the warp is known to be together */

    const PtxInstruction *instruction;
    IrInst *guard;  /* NULL if it acts whenever it is reached */
    uint32_t taken; /* a bit for each modifier that was asked for */
    uint8_t facts;  /* of the values that it writes */
    bool refused;
};

/* Shared memory below IR_SHARED_START: the toolkit's headers have the first half, and we have the second. */
enum { SCRATCH_START = IR_SHARED_START / 2 };

enum { APPROXIMATE_EX2, APPROXIMATE_LG2, APPROXIMATE_SIN, APPROXIMATE_COS, APPROXIMATE_TANH };
enum { MATRIX_A, MATRIX_B, MATRIX_C };
enum { VIDEO_ADD, VIDEO_SUB, VIDEO_AVERAGE, VIDEO_DISTANCE, VIDEO_MIN, VIDEO_MAX, VIDEO_SHL, VIDEO_SHR, VIDEO_SET };

#define STRAIGHT(name, operands, types, lowering, variant) void lower_##lowering(Lowering *l);
#define BRANCHED STRAIGHT
#define LACKING(name)
#include "ptx/opcodes.def" // NOLINT(readability-redundant-declaration)
#undef STRAIGHT
#undef BRANCHED
#undef LACKING

/* lower.c */
bool lower_take_modifier(Lowering *l, const char *modifier);
_Noreturn void lower_fail(const Lowering *l, const char *message); /* the PTX is invalid */
void lower_stop(Lowering *l, IrBuiltin builtin);                   /* calls it, and ends the thread */
IrInst *lower_builtin(Lowering *l, IrBuiltin builtin, uint32_t count, IrInst *const *arguments);
IrInst *lower_guarded(Lowering *l, IrInst *masked); /* gives a MASKED operation the guard as its mask */
IrBlock *lower_if(Lowering *l, IrInst *condition);  /* what follows, up to lower_enter of the result, is conditional */
void lower_enter(Lowering *l, IrBlock *block);      /* falls into it */
uint32_t lower_variable(Lowering *l, uint32_t *number, IrType type); /* makes it if `*number` is 0 */

/* operand.c. Values are cut or extended to fit. A vector read or written as one value is packed, first item lowest. */
const PtxOperand *lower_operand(const Lowering *l, uint32_t index);
IrInst *lower_read(Lowering *l, const PtxOperand *operand, PtxType type);
void lower_write(Lowering *l, const PtxOperand *operand, IrInst *value, bool is_signed);
void lower_read_vector(Lowering *l, const PtxOperand *operand, PtxType type, uint32_t count, IrInst **values);
void lower_write_vector(Lowering *l, const PtxOperand *operand, uint32_t count, IrInst *const *values, bool is_signed);
void lower_write_pair(Lowering *l, IrInst *first, IrInst *second); /* to `a|b` or `a` */
void lower_assign(Lowering *l, uint32_t variable, IrInst *value);  /* under the guard */
uint64_t lower_literal(Lowering *l, uint32_t index);
unsigned lower_facts(const Lowering *l, const PtxOperand *operand);
uint32_t lower_vector_width(Lowering *l); /* from .v2, .v4 or .v8 */

/* special.c */
IrInst *lower_special(Lowering *l, const PtxOperand *operand);
IrInst *lower_rank_in_cluster(Lowering *l);

/* address.c */
typedef struct {
    IrSpace space;
    IrInst *at;
} Address;

IrSpace lower_take_space(Lowering *l); /* the first state space among the modifiers that is not taken yet */
Address lower_address_of(Lowering *l, const PtxOperand *name);
Address lower_address(Lowering *l, uint32_t index, IrSpace space);
Address lower_offset(Lowering *l, Address address, uint64_t bytes);
IrInst *lower_generic(Lowering *l, Address address);
Address lower_in_block(Lowering *l, Address address, IrInst *rank); /* the same place in another block of the cluster */

/* memory.c */
typedef struct {
    bool is_strong, acquires, releases, leaves_block;
} Ordering;

IrInst *lower_kernel_param(Lowering *l, const PtxSlot *slot, uint64_t offset, IrType type);
Ordering lower_take_ordering(Lowering *l);
void lower_order(Lowering *l, Ordering ordering, bool needed); /* a fence, if one is needed */

/* atomic.c. Applies the instruction's operation, of its first type, and gives the old value. */
IrInst *lower_update(Lowering *l, Address address, IrInst *value, IrInst *replacement);

/* call.c */
IrInst *lower_read_slot(Lowering *l, uint32_t slot, uint64_t offset, IrType type);
void lower_write_slot(Lowering *l, uint32_t slot, uint64_t offset, IrInst *value);
void lower_receive_arguments(Lowering *l);

/* integer.c. A signed IR_add or IR_sub. */
IrInst *lower_saturating(Lowering *l, IrOp op, IrInst *x, IrInst *y);

/* compare.c. Takes a modifier such as .lt or .neu. Halves must have been widened. */
IrInst *lower_comparison(Lowering *l, PtxType type, IrInst *x, IrInst *y);
IrOp lower_take_logic(Lowering *l); /* .and, .or or .xor */

/* The instruction. */

static inline bool has(Lowering *l, const char *modifier) { return lower_take_modifier(l, modifier); }
static inline PtxType type_at(const Lowering *l, uint32_t index) { return l->instruction->form->types[index]; }
static inline int variant(const Lowering *l) { return l->instruction->form->opcode->variant; }
static inline uint32_t operand_count(const Lowering *l) { return l->instruction->operand_count; }
static inline IrType ir_type_of(PtxType type) { return ptx_ir_type(ptx_type_bits(type)); }
static inline void refuse(Lowering *l) { l->refused = true; }

static inline IrInst *source_as(Lowering *l, uint32_t index, PtxType type) {
    return lower_read(l, lower_operand(l, index), type);
}
static inline IrInst *source(Lowering *l, uint32_t index) { return source_as(l, index, type_at(l, 0)); }
static inline void result(Lowering *l, IrInst *value) { lower_write(l, lower_operand(l, 0), value, false); }

/* Shorthands that let a lowering read like its formula. */

static inline IrInst *op1(Lowering *l, IrOp op, IrInst *x) { return ir_unary(&l->b, op, x); }
static inline IrInst *op2(Lowering *l, IrOp op, IrInst *x, IrInst *y) { return ir_binary(&l->b, op, x, y); }
static inline IrInst *op_imm(Lowering *l, IrOp op, IrInst *x, uint64_t y) { return ir_binary_imm(&l->b, op, x, y); }
static inline IrInst *invert(Lowering *l, IrInst *x) { return ir_not(&l->b, x); }
static inline IrInst *i32(Lowering *l, uint32_t value) { return ir_i32(&l->b, value); }
static inline IrInst *like(Lowering *l, const IrInst *x, uint64_t bits) { return ir_const(&l->b, x->type, bits); }
static inline IrInst *negative_of(Lowering *l, IrInst *x) { return op2(l, IR_sub, like(l, x, 0), x); }
static inline IrInst *unsigned_as(Lowering *l, IrType type, IrInst *x) { return ir_resize(&l->b, x, type, false); }
static inline IrInst *signed_as(Lowering *l, IrType type, IrInst *x) { return ir_resize(&l->b, x, type, true); }
static inline uint64_t sign_bit(IrType type) { return UINT64_C(1) << (ir_bits(type) - 1); }

static inline IrInst *choose(Lowering *l, IrInst *condition, IrInst *if_true, IrInst *if_false) {
    return ir_select(&l->b, condition, if_true, if_false);
}

static inline IrInst *shift_by(Lowering *l, IrOp op, IrInst *x, unsigned amount) {
    return amount ? op_imm(l, op, x, amount) : x;
}

/* The `type` that starts at bit `position` of x. */
static inline IrInst *part_of(Lowering *l, IrInst *x, unsigned position, IrType type) {
    return unsigned_as(l, type, shift_by(l, IR_shr_u, x, position));
}

/* `bits` bits of x from `position` up, extended to its width. */
static inline IrInst *field_of(Lowering *l, IrInst *x, unsigned position, unsigned bits, bool is_signed) {
    unsigned width = ir_bits(x->type);
    if (is_signed) return shift_by(l, IR_shr_s, shift_by(l, IR_shl, x, width - position - bits), width - bits);
    x = shift_by(l, IR_shr_u, x, position);
    return position + bits < width ? op_imm(l, IR_and, x, low_bits(bits)) : x;
}

/* `whole`, which may be NULL at first, with `part` added at bit `position`. */
static inline IrInst *with_part(Lowering *l, IrInst *whole, IrType type, IrInst *part, unsigned position) {
    part = shift_by(l, IR_shl, unsigned_as(l, type, part), position);
    return whole ? op2(l, IR_or, whole, part) : part;
}

/* A signed x, limited to the range of an integer of `bits` bits that is narrower than it. */
static inline IrInst *clamp_to(Lowering *l, IrInst *x, unsigned bits, bool is_signed) {
    uint64_t largest = low_bits(bits - is_signed);
    return op_imm(l, IR_min_s, op_imm(l, IR_max_s, x, is_signed ? ~largest : 0), largest);
}

/* marks.c: these do nothing unless the program is for an observer. */
IrInst *lower_object(Lowering *l, IrSpace space, IrInst *start, uint64_t bytes);
void lower_marks(Lowering *l);
