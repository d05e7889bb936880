#include "ptx/lower/lower.h"

const PtxOpcode ptx_opcodes[] = {
#define STRAIGHT(name, operands, types, lowering, variant)                                                             \
    {name, operands, types, GUARD_SELECTS, lower_##lowering, variant},
#define BRANCHED(name, operands, types, lowering, variant)                                                             \
    {name, operands, types, GUARD_BRANCHES, lower_##lowering, variant},
#define LACKING(name) {name, "*", T_ANY, GUARD_BRANCHES, NULL, 0},
#include "ptx/opcodes.def"
};

const uint32_t ptx_opcode_count = COUNT_OF(ptx_opcodes);
