/* A parsed module. Names are already resolved to registers, labels, slots and symbols. */
#pragma once

#include "ptx/form.h"
#include "ptx/ptx.h"

/* Past any of these, loading fails at once. */
enum {
    PTX_MAX_TEXT_BYTES = 1 << 30, /* of one object */
    PTX_MAX_NESTING = 256,        /* of blocks, expressions and initialisers */
    PTX_MAX_REGISTERS = 1 << 22,  /* of one function */
    PTX_MAX_OPERANDS = 1 << 12,   /* of one instruction, vector or call */
    PTX_MAX_PARAM_BYTES = 1 << 16,
    PTX_MAX_SHARED_BYTES = 1 << 23,
    PTX_MAX_FRAME_BYTES = 1 << 30,
};
#define PTX_MAX_VARIABLE_BYTES (UINT64_C(1) << 40)

typedef enum {
    OPERAND_NONE,
    OPERAND_REGISTER, /* number `index` of the function, plus `value` */
    OPERAND_INTEGER,
    OPERAND_FLOAT32, /* `value` holds the bits */
    OPERAND_FLOAT64,
    OPERAND_SPECIAL, /* row `index` of specials.def; `value` is its axis or number */
    OPERAND_SYMBOL,  /* the address of the module's symbol `index`, plus `value` */
    OPERAND_SLOT,    /* the same for one of the function's slots */
    OPERAND_LABEL,
    OPERAND_SINK, /* _ */
    /* These have `index` items. */
    OPERAND_VECTOR,  /* {a, b}; also a vector register, and a .b128 one as two halves */
    OPERAND_PAIR,    /* a|b */
    OPERAND_LIST,    /* (a, b) */
    OPERAND_ADDRESS, /* [a] or [a, b] */
} PtxOperandKind;

typedef struct PtxOperand {
    PtxOperandKind kind : 8;
    IrType type : 8;   /* of a register */
    bool negated;      /* !p or -r */
    bool has_selector; /* r.b0 or r.h10 in a video instruction */
    uint32_t index;
    union {
        uint64_t value;
        struct PtxOperand *items;
        char selector[8];
    };
} PtxOperand;

static inline bool ptx_has_items(const PtxOperand *operand) { return operand->kind >= OPERAND_VECTOR; }

typedef struct {
    const PtxForm *form;
    PtxOperand *operands;
    uint32_t offset, line; /* in the object's text */
    uint32_t location;     /* 1 + its index in the object's; 0 for none */
    uint16_t operand_count;
    bool guarded;      /* by operands[-1] */
    bool stays_rolled; /* it follows .pragma "nounroll" */
} PtxInstruction;

/* Storage that belongs to one call of a function. */
typedef enum { SLOT_LOCAL, SLOT_KERNEL_PARAM, SLOT_CALL_PARAM } PtxSlotKind;

typedef struct {
    PtxSlotKind kind;
    uint32_t bytes, alignment;
    uint32_t offset; /* in the frame, or among the kernel's parameters */
    bool in_frame;   /* a local variable, or a call parameter whose address is taken */
} PtxSlot;

typedef struct {
    PtxOperand place; /* a slot or a register */
    uint32_t bytes, alignment;
} PtxFormal;

typedef struct {
    PtxFormal *items;
    uint32_t count, capacity;
} PtxFormals;

typedef struct {
    PtxFormals results, params;
} PtxSignature;

typedef struct {
    uint32_t position; /* of the next instruction */
    bool used;
    PtxOperand targets;            /* a vector, after .branchtargets or .calltargets */
    const PtxSignature *prototype; /* after .callprototype */
} PtxLabel;

typedef struct {
    uint32_t file, line, column;
} PtxPosition;

typedef struct {
    PtxPosition at, inlined_at; /* the second is all zeros if it was not inlined */
} PtxLocation;

typedef struct {
    uint32_t number;
    const char *path;
} PtxFile;

/* One PTX text. */
typedef struct {
    const char *text;
    size_t length;
    uint32_t architecture;
    bool is_relocatable, is_debug_build, has_foreign_cubin;
    Vec(PtxFile) files;
    Vec(PtxLocation) locations;
    Vec(uint32_t) line_locations; /* from a cubin, in place of .loc: a PtxInstruction.location for each line from 1 */
} PtxObject;

typedef struct PtxSymbol PtxSymbol;

typedef struct {
    const PtxSymbol *symbol;
    const PtxObject *object;
    PtxSignature signature;
    PtxInstruction *instructions;
    PtxLabel *labels;
    PtxSlot *slots;
    uint32_t instruction_count, label_count, slot_count, register_count;
    uint32_t first_site; /* of its first instruction; the rest follow */
    uint32_t frame_bytes, frame_alignment;
    Vec(PtxSymbol *) references;
    bool calls_indirectly;
    unsigned denormals; /* the DENORMALS_* of all its instructions */
    PtxKernel kernel;   /* what its own text says, if it is one */
} PtxFunction;

/* An address in an initialiser: `bytes` bytes of it, from bit `shift` up. */
typedef struct {
    uint64_t offset, addend;
    const PtxSymbol *target;
    uint8_t bytes, shift;
} PtxRelocation;

typedef enum { SYMBOL_VARIABLE, SYMBOL_FUNCTION, SYMBOL_KERNEL } PtxSymbolKind;
typedef enum { LINKAGE_STATIC, LINKAGE_EXTERN, LINKAGE_WEAK, LINKAGE_VISIBLE } PtxLinkage;

struct PtxSymbol {
    const char *name;
    uint32_t index;
    PtxSymbolKind kind;
    PtxLinkage linkage;
    bool defined, address_taken, managed;
    PtxSymbol *alias;
    PtxSymbol *definition; /* once linked: what the name means; itself if nothing else defines it */
    PtxFunction *function; /* a defined function or kernel */
    const PtxFunction *last_user;

    IrSpace space;
    uint64_t bytes, alignment;
    uint32_t variable; /* its place in ptx_variables */
    Vec(uint8_t) initial_bytes;
    Vec(PtxRelocation) relocations;
};

struct PtxModule {
    Arena arena;
    Vec(PtxSymbol *) symbols;
    Vec(PtxFunction *) functions; /* in order of their sites */
    Vec(PtxSymbol *) indirect_targets;
    Vec(PtxKernel) kernels;
    Vec(PtxVariable) variables;
    Vec(const PtxSymbol *) variable_symbols;
    uint32_t site_count;
    uint64_t fingerprint[2];
};

/* Code addresses are only names. Their low bits are clear, as pointers to member functions need. */
enum { PTX_CODE_ALIGNMENT = 16 };

static inline uint64_t ptx_code_address(const PtxSymbol *symbol) {
    return ((uint64_t)symbol->index + 1) * PTX_CODE_ALIGNMENT;
}

static inline const PtxSymbol *ptx_symbol_at(const PtxModule *module, uint64_t code_address) {
    return module->symbols.items[code_address / PTX_CODE_ALIGNMENT - 1];
}

/* Orders PtxFiles by number. */
int ptx_compare_files(const void *first, const void *second);

/* Fails with `message`, followed by the line's number and text. */
_Noreturn void ptx_fail_at(Boundary *boundary, Status status, const char *text, size_t offset, uint32_t line,
                           const char *message);

/* A literal as an instruction or variable of `type` sees it. */
uint64_t ptx_constant_bits(const PtxOperand *constant, PtxType type);

/* The narrowest IR type that holds `bits`, or i64. */
static inline IrType ptx_ir_type(unsigned bits) {
    return bits == 1 ? IR_I1 : bits <= 8 ? IR_I8 : bits <= 16 ? IR_I16 : bits <= 32 ? IR_I32 : IR_I64;
}
