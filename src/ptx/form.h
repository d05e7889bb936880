/* An instruction's name with its types and modifiers, such as `ld.global.v4.f32`. Each spelling is decoded once. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

typedef enum {
    PTX_NO_TYPE,
#define TYPE(name, bits) PTX_##name,
#include "ptx/types.def"
#undef TYPE
    PTX_TYPE_COUNT
} PtxType;

/* Sets of types. */
#define T(name) (UINT64_C(1) << PTX_##name)
#define T_ANY UINT64_MAX /* or none */
#define T_BITS (T(b16) | T(b32) | T(b64))
#define T_INT32 (T(u32) | T(s32))
#define T_INT64 (T(u64) | T(s64))
#define T_INTS (T(u16) | T(s16) | T_INT32 | T_INT64)
#define T_INT_PAIRS (T(u16x2) | T(s16x2))
#define T_BYTES (T(b8) | T(u8) | T(s8))
#define T_SIGNED (T(s2) | T(s4) | T(s8) | T(s16) | T(s32) | T(s64) | T(s16x2))
#define T_FLOATS (T(f32) | T(f64))
#define T_HALVES (T(f16) | T(f16x2) | T(bf16) | T(bf16x2))
#define T_ACCUMULATORS (T(f16) | T(f32) | T(f64) | T(s32))
#define T_SCALARS (T_BITS | T_INTS | T_FLOATS)
#define T_STORED (T_SCALARS | T_BYTES | T_HALVES | T(b128))

static inline bool ptx_type_in(PtxType type, uint64_t set) { return set >> type & 1; }
static inline bool ptx_is_signed(PtxType type) { return ptx_type_in(type, T_SIGNED); }
unsigned ptx_type_bits(PtxType type);
PtxType ptx_find_type(const char *name, size_t length);

typedef struct Lowering Lowering;

/* What a guard predicate becomes. */
typedef enum {
    GUARD_SELECTS, /* the lowering is straight-line and acts only through registers and masked accesses */
    GUARD_BRANCHES,
} PtxGuarding;

/* A row of opcodes.def. */
typedef struct {
    const char *name, *operands;
    uint64_t types;
    PtxGuarding guarding;
    void (*lower)(Lowering *l); /* NULL if lockstep lacks it */
    int variant;
} PtxOpcode;

extern const PtxOpcode ptx_opcodes[];
extern const uint32_t ptx_opcode_count;

enum { PTX_MAX_TYPES = 6, PTX_MAX_MODIFIERS = 16 };

typedef struct PtxForm {
    const PtxOpcode *opcode;
    PtxType types[PTX_MAX_TYPES];
    const char *modifiers[PTX_MAX_MODIFIERS]; /* without their dots, and without hints that change no result */
    uint32_t type_count, modifier_count;
    const char *unknown_word; /* a modifier that is not in modifiers.def, or NULL */
    unsigned denormals;
    bool has_cache_policy; /* as an extra last operand */
    bool skips_l1;
} PtxForm;

/* What an instruction needs of the processor's mode, if anything. See lower/denormals.c. */
enum { DENORMALS_FLUSHED = 1, DENORMALS_KEPT = 2 };
unsigned ptx_denormals(const PtxForm *form);

/* NULL if no instruction is spelled so. */
const PtxForm *ptx_decode_form(Arena *arena, const char *text, size_t length);
