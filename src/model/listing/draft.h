/* The steps that make a listing, in the order they run. They read the kernel's IR and leave it unchanged. */
#pragma once

#include "ir/kernel.h"
#include "ir/passes/passes.h"
#include "model/listing/listing.h"
#include "ptx/form.h"

enum { KNOWN_BITS = 4 }; /* enough to see 16-byte alignment */

/* What is known of an IR instruction. */
typedef struct {
    bool varies; /* between the lanes of a warp */
    uint8_t known, residue;
    bool needed, guards;  /* the second: a branch tests it */
    bool decides, slopes; /* a counter depends on it; it changes with the block's index */
    const char *recipe;   /* empty if it is folded into its users, which then wait for its inputs */
    IrInstList inputs;
    uint16_t flops;
    IrInst *base, *merged_into; /* of an access */
    uint32_t first_access, access_count;
    uint32_t result; /* of the recipe's last link */
} Choice;

typedef struct {
    IrInst *before, *mask, *address;
} ProbePlace;

typedef struct {
    Op op;
    uint8_t carried; /* a bit for each source that comes from the loop's last trip */
    uint8_t width;   /* the registers that its result takes */
    bool steers;     /* it only advances or tests the loop */
    bool is_used_elsewhere;
} DraftOp;

typedef Vec(DraftOp) DraftOps;

/* IR blocks that become one listed block. */
typedef struct {
    IrBlockList members; /* the first is its head */
    IrBlock *successors[2];
    uint32_t size;
    bool is_plain; /* all of it can be predicated */
    bool accesses_before_test, loads_global;
} Region;

typedef struct {
    const ListingSource *source;
    Arena *arena, *kept;
    IrFunction *function;
    IrCfg cfg;
    uint32_t *uses;
    Choice *choices; /* by instruction */
    Vec(ProbePlace) places;
    Vec(Region *) regions; /* by listed block */
    uint32_t *owners;      /* each IR block's listed block */
    Listing *listing;
    uint32_t *site_lines; /* 1 + the index of a site's line, once it has been looked up */
    uint32_t first_site;
} Draft;

static inline Choice *choice_of(const Draft *draft, const IrInst *inst) { return &draft->choices[inst->id]; }
static inline bool is_builtin(const IrInst *inst, IrBuiltin builtin) {
    return inst->op == IR_builtin && inst->imm == builtin;
}
static inline bool only_exits(const IrBlock *block) { return block->id && block->first->op == IR_exit; }

/* listing.c */
uint32_t draft_line(Draft *draft, uint32_t site);
const PtxForm *draft_form(const Draft *draft, const IrInst *inst);
bool form_is(const PtxForm *form, const char *opcode);
bool form_has(const PtxForm *form, const char *modifier);

static inline bool marks_call(const Draft *draft, const IrInst *inst) {
    return inst->op == IR_pause && form_is(draft_form(draft, inst), "call");
}

/* facts.c */
void draft_find_facts(Draft *draft);
bool draft_is_aligned(const Draft *draft, const IrInst *base, int64_t offset, unsigned bytes);

/* accesses.c */
void draft_group_accesses(Draft *draft);

/* The near block where all ways from this one meet again, with no loop between; or NULL. */
const IrBlock *draft_join_of(const Draft *draft, const IrBlock *block);

/* select.c */
void draft_select(Draft *draft);

/* regions.c */
void draft_predicate(Draft *draft);

/* inputs.c */
void draft_find_inputs(Draft *draft);

/* witnesses.c */
void draft_find_slopes(Draft *draft);

/* emit.c */
void draft_emit(Draft *draft);

/* order.c: the order that hides the most latency with so many registers. They are set to the most that it uses. */
Ops draft_order(const Draft *draft, const DraftOps *ops, uint32_t *registers);

/* probes.c and witnesses.c: one or the other changes the IR. */
void draft_send(IrBuilder *b, IrInst *mask, uint32_t kind, uint32_t number, uint32_t count, IrInst *const *values);
void draft_add_probes(const Draft *draft);
void draft_add_witnesses(const Draft *draft);
