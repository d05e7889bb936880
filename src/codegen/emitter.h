/* The state of code generation for one region, and the layer that hides how a value is held.
 *
 * A gang is a row of slices, each one host vector wide. A value has a part for each slice that its core differs in
 * (ir/shape.h): a vector if it varies among a slice's lanes, else the scalar of the slice's first lane. An operation
 * is emitted once for each part of its result, from its operands as they are at that slice. */
#pragma once

#include "codegen/abi.h"

#include <llvm-c/Core.h>

typedef LLVMValueRef Value;
typedef LLVMTypeRef Type;

enum { CACHE_LINE_BYTES = 64, MAX_LANES = WARP_SIZE, SCRATCH_ROWS = 12 };

/* What the host's vector unit does well. */
typedef struct {
    uint32_t vector_bytes;
    bool mask_registers; /* masks are bits, and any load or store can take one at no cost */
    bool masked_words;   /* loads and stores of 4 or 8 bytes a lane can be masked */
    bool gathers, scatters;
    bool converts_wide; /* vectors of 64-bit integers to binary64 and back */
} HostFeatures;

typedef struct {
    Arena *arena;
    const IrKernel *kernel;
    HostFeatures host;
    LLVMContextRef llvm;
    LLVMModuleRef module;
    LLVMBuilderRef builder;
    LLVMDIBuilderRef debug_info;
    LLVMMetadataRef file;
    Type i1, i8, i32, i64, pointer;
    unsigned lane_bits, lanes, slices, width; /* lanes in a slice, slices and lanes in a gang */
    const uint32_t *slot_offsets;
    uint32_t slot_bytes;
    bool defers;                    /* some code uses CodeContext.deferred */
    Value alias_tags[IR_PARAM + 2]; /* by space, and then the slots' */

    const IrShapes *shapes;
    Value function, context, first_thread, slots, next_region;
    LLVMBasicBlockRef prologue; /* runs once, before the gangs */
    Value **parts;              /* by value, then slice; a load has those of each element in turn */
    bool *is_float;             /* by value: best held in a float type */
    uint32_t *uses;             /* by value */
    Value scratch[SCRATCH_ROWS];
    Value *shared_vectors; /* the variables that stand for shared memory, if any do */
    Value block_x, fallback, *outlined;
    struct {
        Value lane, arguments, results;
    } alone;            /* in an outlined function */
    Value builtin_rows; /* the arguments, then each warp's results */
    Value tile_ring;
    uint32_t *tile_places, tiles_made; /* by call: how many tiles had been made before its own */
} Emitter;

/* llvm.c: LLVM's builder, briefly. Operands may be scalars or vectors. */
Type int_type(const Emitter *e, IrType type);
Type float_type(const Emitter *e, IrType type);
Type shaped_like(Type element, Value model);
bool is_vector(Value value);
Value constant(Type type, uint64_t bits);
Value constant_vector(Type element, const uint64_t *bits, unsigned count);
Value lane_numbers(const Emitter *e, Type element, unsigned first);
bool is_all_ones(Value value);
Value binary(Emitter *e, LLVMOpcode opcode, Value x, Value y);
Value binary_imm(Emitter *e, LLVMOpcode opcode, Value x, uint64_t y);
Value compare(Emitter *e, LLVMIntPredicate predicate, Value x, Value y);
Value choose(Emitter *e, Value condition, Value if_true, Value if_false);
Value reinterpret(Emitter *e, Value value, Type element);
Value as_int(Emitter *e, Value value);
Value as_float(Emitter *e, Value value);
Value resize(Emitter *e, Value value, Type element, bool is_signed);
Value splat(Emitter *e, Value scalar, unsigned count);
Value lane_of(Emitter *e, Value vector, Value lane);
Value join_vectors(Emitter *e, const Value *vectors, unsigned count);
/* Lane i of the result is lane picks[i] of the sources laid end to end, or anything if picks[i] is negative. */
Value rearrange(Emitter *e, const Value *sources, unsigned source_count, const int *picks, unsigned count);
Value intrinsic(Emitter *e, const char *name, unsigned type_count, Type *types, unsigned arg_count, Value *args);
Value intrinsic_of(Emitter *e, const char *name, unsigned arg_count, Value *args); /* overloaded on the first's type */
Value offset_by(Emitter *e, Value pointer, Value bytes);
Value offset_imm(Emitter *e, Value pointer, int64_t bytes);
Value load(Emitter *e, Type type, Value pointer);
Value store(Emitter *e, Value value, Value pointer);
void annotate(Emitter *e, Value instruction, const char *kind, Value node);
void expect(Emitter *e, Value branch, bool likely);
Value stack_bytes(Emitter *e, size_t bytes);
Value stack_variable(Emitter *e, Type type);
Value context_field(Emitter *e, Type type, size_t offset); /* loaded in the prologue */
Value call_pointer(Emitter *e, Value function, Type result, unsigned arg_count, Value *args);
LLVMBasicBlockRef new_block(Emitter *e);
void set_block(Emitter *e, LLVMBasicBlockRef block);
Value new_phi(Emitter *e, Value initial, LLVMBasicBlockRef from);
void add_incoming(Emitter *e, Value phi, Value value); /* from the current block */

/* if (condition) { ... } else { ... }. The else is optional. */
typedef struct {
    LLVMBasicBlockRef other, done, then_end;
} Choice;

Choice begin_if(Emitter *e, Value condition, bool likely);
void begin_else(Emitter *e, Choice *choice);
void end_if(Emitter *e, Choice *choice);

/* masked.c: `address` is one pointer, or one for each lane. */
Value masked_read(Emitter *e, Type type, Value address, Value mask);
Value masked_write(Emitter *e, Value value, Value address, Value mask);
void unmask_single_stores(Emitter *e); /* after LLVM's passes, which make more masks constant */
Value blend_with_memory(Emitter *e, Value mask, Value value, Value pointer, const IrInst *inst);
bool can_mask(const Emitter *e, IrType element);

/* values.c */
static inline const IrShape *shape_of(const Emitter *e, const IrInst *value) { return &e->shapes->values[value->id]; }
static inline bool has_vector_parts(const Emitter *e, const IrShape *shape) { return shape->varying & (e->lanes - 1); }
static inline unsigned part_mask(const Emitter *e, const IrShape *shape) {
    return shape->varying >> e->lane_bits & (e->slices - 1);
}
static inline bool varies_by_lane(const Emitter *e, const IrInst *value) {
    return ir_dependence_of(e->shapes, value) & (e->lanes - 1);
}
static inline bool is_uniform(const Emitter *e, const IrInst *value) {
    return !(ir_dependence_of(e->shapes, value) & (e->width - 1));
}

/* Visits the slices whose number has bits of `mask` only. */
#define each_slice(slice, mask)                                                                                        \
    for (unsigned slice = 0, more_##slice = 1; more_##slice; slice = (slice - (mask)) & (mask), more_##slice = slice)
#define each_part(slice, e, shape) each_slice(slice, part_mask(e, shape))

bool is_known(const Emitter *e, const IrInst *value); /* for every lane, at compile time */
Type part_type(const Emitter *e, IrType type, bool is_float, const IrShape *shape);
Value *new_parts(Emitter *e, const IrInst *inst, unsigned count);
Value to_part(Emitter *e, Value value, Type type);
Value from_part(Emitter *e, Value part, IrType type);
Value scalar_at(Emitter *e, const IrInst *value, unsigned thread);
Value vector_at(Emitter *e, const IrInst *value, unsigned slice);
Value value_at(Emitter *e, const IrInst *value, unsigned slice, bool as_vector);
Value part_at(Emitter *e, const IrInst *value, unsigned slice, Type type);
Value mask_bits(Emitter *e, Value mask);
Value gang_bits(Emitter *e, const IrInst *mask, unsigned first_thread, unsigned count);
Value any_lane(Emitter *e, Value mask);
Value every_lane(Emitter *e, Value mask);
Value emit_any(Emitter *e, const IrInst *mask, bool every); /* over the whole gang */
Value last_active_lane(Emitter *e, Value mask);
Value scratch_row(Emitter *e, unsigned row); /* 8 bytes for each lane of the gang */

/* lane_loop.c: a loop over the gang's active lanes, one at a time, in order. */
typedef struct {
    const IrInst *inst;
    Value lane, word, bits;
    LLVMBasicBlockRef words, next_word, next_lane, done;
} LaneLoop;

void spill_operands(Emitter *e, const IrInst *inst);
LaneLoop begin_lanes(Emitter *e, const IrInst *inst);
Value lane_operand(Emitter *e, const LaneLoop *loop, unsigned operand);
void set_lane_result(Emitter *e, const LaneLoop *loop, unsigned element, Value value);
void end_lanes(Emitter *e, const LaneLoop *loop);
Value lane_results(Emitter *e, const IrInst *inst, unsigned element, unsigned slice);

/* arithmetic.c */
Value emit_arithmetic(Emitter *e, const IrInst *inst, Value *args);
Value integer_operation(Emitter *e, IrOp op, Value x, Value y);
Value reduce_lanes(Emitter *e, IrOp op, Value vector);
uint64_t identity_of(IrOp op, IrType type);

/* halves.c: NULL unless `inst` takes a half of 64 bits, or joins two. */
Value move_halves(Emitter *e, const IrInst *inst, unsigned slice);

/* address.c */
static inline bool is_block_private(const IrInst *inst) { return inst->space == IR_SHARED || inst->space == IR_LOCAL; }
static inline bool may_overread(const Emitter *e, const IrInst *inst) {
    return e->kernel->variant.facts & IR_SMALL_OBJECTS || ir_address_type(inst->space) == IR_I32;
}

/* A volatile vector moves in one piece: programs put a flag and its data in one. */
static inline bool is_indivisible(const IrInst *inst) { return inst->flags & IR_VOLATILE && inst->count > 1; }

void emit_translate(Emitter *e, const IrInst *inst);
Value tagged(Emitter *e, Value access, const IrInst *inst);
Value sink(Emitter *e);
bool is_always_mapped(const Emitter *e, const IrInst *inst); /* even for an inactive lane */
Value pointer_from(Emitter *e, const IrInst *inst, Value base, Value index);
Value lane_pointer(Emitter *e, const LaneLoop *loop);
Value lane_pointers(Emitter *e, const IrInst *inst, unsigned slice);

/* Where a slice's lanes point, when their distances are known at compile time. */
typedef struct {
    Value pointer;
    int64_t offsets[MAX_LANES]; /* in elements; the least is 0 */
    int64_t span;               /* the greatest */
    bool consecutive;
} LanePattern;

bool find_pattern(Emitter *e, const IrInst *inst, unsigned slice, Value mask, LanePattern *pattern);
LanePattern dense_pattern(const Emitter *e, const IrInst *inst, Value pointer); /* lane after lane */
bool find_swap(Emitter *e, const IrInst *inst, unsigned slice, Value *pointer, Value *picks);
bool has_pattern(const Emitter *e, const IrInst *inst);

/* A guess, tested at run time, that each slice's lanes point near one another. */
typedef struct {
    Value holds;
    Value *pointers, *picks; /* by slice */
} Nearness;

typedef enum {
    NEAR_SAME,        /* every active lane is at the slice's pointer */
    NEAR_CONSECUTIVE, /* active lane i is the ith from it */
    NEAR_TWO_VECTORS, /* each is within two vectors' length of it, at the element that `picks` says */
} NearKind;

bool may_be_near(const Emitter *e, const IrInst *inst);
Nearness test_nearness(Emitter *e, const IrInst *inst, unsigned slices, const Value *masks, NearKind kind);

/* transpose.c */
typedef struct {
    unsigned length; /* a power of two, at least the access's count */
    unsigned slices; /* the bits of a slice's number that a run goes across */
} Runs;

unsigned adjacent_slices(const Emitter *e, const IrInst *inst, int64_t bytes,
                         unsigned most); /* each `bytes` after the last */
bool find_runs(const Emitter *e, const IrInst *inst, bool full, Runs *runs);
void run_pointers(Emitter *e, const IrInst *inst, unsigned slice, Value mask, Value *pointers);
void runs_to_vectors(Emitter *e, const Value *runs, unsigned length, Value *vectors);
void vectors_to_runs(Emitter *e, Value *vectors, unsigned length, Value *runs);

/* shared_registers.c */
void plan_shared_registers(Emitter *e, const IrFunction *code);
Value read_shared_registers(Emitter *e, const IrInst *inst, unsigned k, unsigned slice, unsigned sharing);
void write_shared_registers(Emitter *e, const IrInst *inst, unsigned k, unsigned slice);

/* stream.c */
Value add_misalignment(Emitter *e, Value misaligned, Value pointer, int64_t offset_in_line);
Value test_streaming(Emitter *e, const IrInst *inst, Value misaligned);
void make_streaming(Emitter *e, Value access, unsigned bytes);

void emit_load(Emitter *e, const IrInst *inst); /* load.c */
void emit_prefetch(Emitter *e, const IrInst *inst);
void emit_store(Emitter *e, const IrInst *inst);   /* store.c */
void emit_atomic(Emitter *e, const IrInst *inst);  /* atomic.c */
void emit_warp(Emitter *e, const IrInst *inst);    /* warp.c */
void emit_builtin(Emitter *e, const IrInst *inst); /* runtime.c */
void emit_builtin_result(Emitter *e, const IrInst *inst);
Value emit_leaf(Emitter *e, const IrInst *inst);
void emit_clock(Emitter *e, const IrInst *inst);
void emit_argument(Emitter *e, const IrInst *inst);
void emit_return(Emitter *e, const IrInst *inst);
void emit_fall_back(Emitter *e);
void emit_wait(Emitter *e, const IrInst *inst);
void lay_out_slots(Emitter *e); /* slots.c */
void emit_save(Emitter *e, const IrInst *inst);
void emit_restore(Emitter *e, const IrInst *inst);

/* region.c */
Value emit_region(Emitter *e, const IrRegion *region, const char *name);
Value emit_outlined(Emitter *e, const IrShapes *shapes);

/* x86.c: everything that is particular to the host's architecture. The emitting ones give NULL if it has no way. */
typedef struct {
    const char *cpu, *features;
    HostFeatures abilities;
} HostTarget;

HostTarget host_target(const IrVariant *variant);
Value host_rsqrt_estimate(Emitter *e, Value x);           /* to 14 bits, denormals included */
Value host_to_signed(Emitter *e, Value x, Type type);     /* as IR_f2s */
Value host_permute(Emitter *e, Value table, Value picks); /* 32-bit lanes; picks are modulo the table's length */
Value host_extreme(Emitter *e, bool least, Value *args, const bool *may_signal); /* as IR_fmin or IR_fmax */
Value host_fused_down(Emitter *e, Value *args);
Value host_scale(Emitter *e, Value x, Value power); /* x 2^floor(power); an infinite power overrules a NaN x */
bool host_can_permute(const Emitter *e);
Value host_load_mask(Emitter *e, Value mask); /* the same mask, as a masked load must be given it */
enum { HOST_STUB_BYTES = 16, HOST_STUB_TARGET = 8 };
void host_write_stub(uint8_t *stub); /* jumps to the address stored HOST_STUB_TARGET bytes in */
bool host_relocate(uint32_t type, uint8_t *place, int64_t target, int64_t place_offset);

/* object.c: turns the ELF object, whose functions are REGION_PREFIX and a number, into an image with `header`. */
#define REGION_PREFIX "region"
CodeImage *make_image(Arena *arena, const IrKernel *kernel, CodeImage header, const char *object);

/* line_table.c */
typedef Vec(CodeLine) CodeLineList;
CodeLineList read_line_table(Arena *arena, const uint8_t *bytes, size_t size);
