/* Guesses at how often code runs. They steer choices, and never what a kernel computes. */
#include "ir/schedule/schedule.h"

enum { TRIPS_PER_LOOP = 16, MOST_DEPTH = 4 };

static bool is_large_float(const IrInst *value) {
    if (value->op != IR_const) return false;
    return value->type == IR_I32 ? (value->imm >> 23 & 0xff) >= 127 + 16 : (value->imm >> 52 & 0x7ff) >= 1023 + 16;
}

static bool stops_launch(const IrBlock *block) {
    const IrInst *inst = block->last->previous;
    return block->last->op == IR_exit && inst && inst->op == IR_builtin &&
           (inst->imm == IR_BUILTIN_trap || inst->imm == IR_BUILTIN_assert_fail ||
            inst->imm == IR_BUILTIN_unsupported || inst->imm == IR_BUILTIN_stack_overflow);
}

/* Math libraries branch to their slow paths on NaNs, infinities and huge arguments. */
bool ir_is_rare(const IrBlock *block) {
    if (block->predecessors.count != 1 || block->predecessors.items[0]->last->op != IR_branch) return false;
    if (stops_launch(block)) return true;
    const IrBlock *from = block->predecessors.items[0];
    const IrInst *test = from->last->args[0];
    if (test->op != IR_fcompare) return false;
    uint64_t outcomes = from->successors[0] == block ? test->imm : ~test->imm;
    if (!(outcomes & (IR_FLOAT_LESS | IR_FLOAT_EQUAL | IR_FLOAT_GREATER))) return true;
    return test->args[0]->op == IR_fabs && is_large_float(test->args[1]) && !(outcomes & IR_FLOAT_LESS);
}

uint32_t *ir_block_weights(const IrCfg *cfg) {
    uint32_t *weights = arena_array(ir_arena(cfg->function), uint32_t, cfg->function->blocks.count);
    ir_each_block(block, cfg->function) {
        const IrBlock *dominator = cfg->nodes[block->id].dominator;
        const IrLoop *loop = ir_loop_of(cfg, block);
        if (dominator && (!weights[dominator->id] || ir_is_rare(block))) continue;
        weights[block->id] = 1;
        for (unsigned depth = loop ? MIN(loop->depth, MOST_DEPTH) : 0; depth; depth--)
            weights[block->id] *= TRIPS_PER_LOOP;
    }
    return weights;
}

static void guess(IrGuess *guesses, const IrInst *test, bool holds, unsigned depth) {
    if (!test->id || !depth || guesses[test->id]) return;
    guesses[test->id] = holds ? IR_GUESSED_TRUE : IR_GUESSED_FALSE;
    if (test->op == IR_xor && ir_is_const(test->args[1], 1)) guess(guesses, test->args[0], !holds, depth - 1);
    for (unsigned i = 0; i < 2 && test->op == (holds ? IR_and : IR_or); i++)
        guess(guesses, test->args[i], holds, depth - 1);
}

/* A branch is taken toward the side that holds much more work. */
IrGuess *ir_guess_tests(const IrCfg *cfg, uint32_t room) {
    enum { MOST_TERMS = 16, LOPSIDED = 4 };
    IrGuess *guesses = arena_array(ir_arena(cfg->function), IrGuess, room);
    const uint32_t *weights = ir_block_weights(cfg);
    uint64_t *work = arena_array(ir_arena(cfg->function), uint64_t, cfg->function->blocks.count);
    for (uint32_t id = cfg->function->blocks.count; id--;) {
        ir_each_inst(inst, cfg->function->blocks.items[id]) work[id] += (uint64_t)weights[id] * ir_ops[inst->op].cost;
        if (id) work[cfg->nodes[id].dominator->id] += work[id];
    }
    ir_each_block(block, cfg->function) {
        if (block->last->op != IR_branch || !weights[block->id]) continue;
        uint64_t sides[2];
        for (unsigned i = 0; i < 2; i++)
            sides[i] = block->successors[i]->predecessors.count == 1 ? work[block->successors[i]->id] : 0;
        const IrInst *test = block->last->args[0];
        if (MAX(sides[0], sides[1]) > LOPSIDED * MIN(sides[0], sides[1]))
            guess(guesses, test, sides[0] > sides[1], MOST_TERMS);
    }
    return guesses;
}
