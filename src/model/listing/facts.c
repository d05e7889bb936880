/* The two things that ptxas works out about a value: whether it varies within a warp, and its lowest bits.
 * It does not know the block's shape, so this is far less than ir/shape.h finds. Both start optimistic. */
#include "model/listing/draft.h"

typedef struct {
    unsigned known, residue;
} LowBits;

static LowBits low_bits_of(const Draft *draft, const IrInst *value) {
    if (!value->id) return (LowBits){KNOWN_BITS, value->imm & low_bits(KNOWN_BITS)};
    return (LowBits){choice_of(draft, value)->known, choice_of(draft, value)->residue};
}

static unsigned zero_bits(LowBits x) { return MIN(x.known, trailing_zeros(x.residue)); }

static LowBits either(LowBits x, LowBits y) {
    return (LowBits){MIN(MIN(x.known, y.known), trailing_zeros(x.residue ^ y.residue)), x.residue};
}

static LowBits merge_arguments(const Draft *draft, const IrInst *inst, bool first_round) {
    LowBits all = {0};
    bool any = false;
    for (uint32_t i = inst->op == IR_select; i < inst->arg_count; i++) {
        if (first_round && inst->args[i]->id >= inst->id) continue;
        all = any ? either(all, low_bits_of(draft, inst->args[i])) : low_bits_of(draft, inst->args[i]);
        any = true;
    }
    return first_round ? all : either(all, low_bits_of(draft, inst));
}

static LowBits compute_low_bits(const Draft *draft, const IrInst *inst, bool first_round) {
    if (inst->op == IR_phi || inst->op == IR_select) return merge_arguments(draft, inst, first_round);
    if (inst->op == IR_frame) return (LowBits){KNOWN_BITS, 0};
    if (!ir_has(inst, OP_PURE) || !inst->arg_count) return (LowBits){0};
    LowBits x = low_bits_of(draft, inst->args[0]), y = low_bits_of(draft, inst->args[inst->arg_count - 1]);
    unsigned both = MIN(x.known, y.known);
    switch (inst->op) {
    case IR_add: return (LowBits){both, x.residue + y.residue};
    case IR_sub: return (LowBits){both, x.residue - y.residue};
    case IR_or: return (LowBits){both, x.residue | y.residue};
    case IR_xor: return (LowBits){both, x.residue ^ y.residue};
    case IR_and: return (LowBits){MAX(both, MAX(zero_bits(x), zero_bits(y))), x.residue & y.residue};
    case IR_mul: return (LowBits){MAX(both, zero_bits(x) + zero_bits(y)), x.residue * y.residue};
    case IR_shl: {
        unsigned amount = (unsigned)MIN(inst->args[1]->imm, KNOWN_BITS);
        return inst->args[1]->id ? (LowBits){zero_bits(x), 0} : (LowBits){x.known + amount, x.residue << amount};
    }
    case IR_zext:
    case IR_sext:
    case IR_trunc: return x;
    default: return (LowBits){0};
    }
}

static bool may_vary(const Draft *draft, const IrInst *inst) {
    if (inst->op == IR_special) return inst->imm < IR_BLOCK_DIM || inst->imm == IR_LANE_ID || inst->imm == IR_WARP_ID;
    if (ir_has(inst, OP_MASKED) && !(inst->op == IR_load && (inst->space == IR_CONST || inst->space == IR_PARAM)))
        return inst->op != IR_load || inst->space == IR_LOCAL || choice_of(draft, inst->args[IR_BASE])->varies;
    bool varies = false;
    for (uint32_t i = 0; i < inst->arg_count; i++) varies |= choice_of(draft, inst->args[i])->varies;
    /* Lanes that came by different ways may bring different values. */
    const IrBlock *dominator = inst->op == IR_phi ? draft->cfg.nodes[inst->block->id].dominator : NULL;
    return varies || (dominator && !ir_loop_at(&draft->cfg, inst->block) && choice_of(draft, dominator->last)->varies);
}

void draft_find_facts(Draft *draft) {
    for (bool changed = true, first_round = true; changed; first_round = false) {
        changed = first_round;
        ir_each_block(block, draft->function) {
            ir_each_inst(inst, block) {
                Choice *choice = choice_of(draft, inst);
                LowBits bits = compute_low_bits(draft, inst, first_round);
                uint8_t known = (uint8_t)MIN(bits.known, KNOWN_BITS);
                bool varies = choice->varies || may_vary(draft, inst);
                changed |= known != choice->known || varies != choice->varies;
                choice->known = known;
                choice->residue = bits.residue & low_bits(known);
                choice->varies = varies;
            }
        }
    }
}

bool draft_is_aligned(const Draft *draft, const IrInst *base, int64_t offset, unsigned bytes) {
    LowBits bits = low_bits_of(draft, base);
    return 1U << bits.known >= bytes && !((bits.residue + (uint64_t)offset) & (bytes - 1));
}
