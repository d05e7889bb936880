/* Moves code that vectors do badly into functions of one thread, which the gang calls for its active lanes.
 *
 * Rare paths, such as a math library's for huge arguments, would otherwise be compiled once for each slice and take
 * registers from the usual path. Loops that lanes leave at different times, and that mostly read scattered memory,
 * spend their time in gathers with few lanes on. Needs host addresses and the structured schedule. */
#include "ir/schedule/schedule.h"

enum { SMALLEST_RARE = 24 };

/* Blocks with ids in [first, end), entered only at the first, which has one predecessor and no phis. */
typedef struct {
    uint32_t first, end;
} Piece;

typedef Vec(Piece) PieceList;

static bool can_run_alone(const IrInst *inst) {
    if (inst->op == IR_builtin) return !(ir_builtin_flags(inst->imm) & (BUILTIN_WARP | BUILTIN_POLLS));
    bool others_may_look =
        inst->flags & IR_VOLATILE || (inst->op == IR_store && inst->space != IR_GLOBAL && inst->space != IR_LOCAL);
    return !ir_has(inst, OP_WARP) && inst->op != IR_barrier && inst->op != IR_all && inst->op != IR_fall_back &&
           (inst->op == IR_atomic || !others_may_look);
}

/* 0 if it cannot be outlined. */
static uint32_t size_of(const IrFunction *function, Piece piece) {
    uint32_t size = 0;
    for (uint32_t id = piece.first; id < piece.end; id++) {
        ir_each_inst(inst, function->blocks.items[id]) {
            if (!can_run_alone(inst)) return 0;
            size++;
        }
    }
    return size;
}

/* nvcc unrolls a loop into two, one for the remainder; a call that takes both, and the tests between, is cheaper. */
static Piece piece_of_loops(const IrShapes *shapes, const IrLoop *loop, const bool *wanted) {
    const IrCfg *cfg = &shapes->cfg;
    const IrBlock *root = ir_preheader(loop);
    Piece piece = {root->id, loop->end};
    for (uint32_t id = piece.end; id < cfg->function->blocks.count; id++) {
        const IrLoop *next = ir_loop_at(cfg, cfg->function->blocks.items[id]);
        if (!next) continue;
        while (!ir_dominates(cfg, root, next->header)) root = cfg->nodes[root->id].dominator;
        if (!wanted[id] || next->parent != loop->parent || ir_loop_of(cfg, root) != loop->parent ||
            root->id + 4 < loop->header->id)
            break;
        return (Piece){root->id, next->end};
    }
    return piece;
}

static PieceList find_pieces(const IrShapes *shapes) {
    const IrCfg *cfg = &shapes->cfg;
    IrFunction *function = cfg->function;
    const uint32_t *weights = ir_block_weights(cfg);
    bool *wanted = arena_array(ir_arena(function), bool, function->blocks.count);
    vec_each(loop, &cfg->loops) wanted[(*loop)->header->id] = ir_suits_one_lane(shapes, *loop);
    PieceList pieces = {0};
    for (uint32_t id = 1, free_from = 0; id < function->blocks.count; id++) {
        Piece piece = {id, cfg->nodes[id].end};
        bool rare = !weights[id] && weights[cfg->nodes[id].dominator->id];
        if (!rare && wanted[id]) piece = piece_of_loops(shapes, ir_loop_of(cfg, function->blocks.items[id]), wanted);
        if ((!rare && !wanted[id]) || piece.first < free_from || size_of(function, piece) < (rare ? SMALLEST_RARE : 1))
            continue;
        vec_push(ir_arena(function), &pieces, piece);
        free_from = piece.end;
    }
    return pieces;
}

typedef struct {
    const IrCfg *cfg;
    IrFunction *caller, *callee;
    Piece piece;
    IrCopy copy;
    uint32_t *uses;
    IrInstList arguments, results; /* a result is a value of the piece, or a phi of one of its targets */
    IrBlockList targets;
} Outliner;

static bool is_inside(const Outliner *outliner, const IrBlock *block) {
    return block && block->id >= outliner->piece.first && block->id < outliner->piece.end;
}

static uint32_t target_number(Outliner *outliner, IrBlock *target) {
    for (uint32_t i = 0; i < outliner->targets.count; i++)
        if (outliner->targets.items[i] == target) return i;
    vec_push(ir_arena(outliner->caller), &outliner->targets, target);
    if (target)
        ir_each_phi(phi, target) vec_push(ir_arena(outliner->caller), &outliner->results, phi);
    return outliner->targets.count - 1;
}

static void note_use(Outliner *outliner, IrInst *value) {
    outliner->uses[value->id]--;
    if (!value->id || is_inside(outliner, value->block) || outliner->copy.values[value->id]) return;
    IrBuilder b = ir_at_end(outliner->callee, ir_entry(outliner->callee));
    bool leaf = ir_has(value, OP_LEAF);
    outliner->copy.values[value->id] =
        leaf ? ir_clone(&b, value) : ir_emit(&b, IR_argument, value->type, outliner->arguments.count, 0, NULL);
    if (!leaf) vec_push(ir_arena(outliner->caller), &outliner->arguments, value);
}

static void find_interface(Outliner *outliner) {
    IrBlock *const *blocks = outliner->caller->blocks.items;
    for (uint32_t id = outliner->piece.first; id < outliner->piece.end; id++) {
        ir_each_inst(inst, blocks[id])
            for (uint32_t i = 0; i < inst->arg_count; i++) note_use(outliner, inst->args[i]);
        if (!blocks[id]->successor_count) target_number(outliner, NULL);
        for (uint32_t i = 0; i < blocks[id]->successor_count; i++) {
            IrBlock *to = blocks[id]->successors[i];
            if (is_inside(outliner, to)) continue;
            target_number(outliner, to);
            ir_each_phi(phi, to) note_use(outliner, phi->args[ir_predecessor_index(to, blocks[id])]);
        }
    }
    for (uint32_t id = outliner->piece.first; id < outliner->piece.end; id++)
        ir_each_inst(inst, blocks[id])
            if (outliner->uses[inst->id]) vec_push(ir_arena(outliner->caller), &outliner->results, inst);
}

/* The last result says which target was reached. */
static IrBlock *make_return(Outliner *outliner, const IrBlock *from, IrBlock *to) {
    IrBuilder b = ir_at_end(outliner->callee, ir_new_block(outliner->callee));
    IrInst *leave = ir_emit(&b, IR_return, IR_VOID, 0, outliner->results.count + 1, NULL);
    for (uint32_t i = 0; i < outliner->results.count; i++) {
        IrInst *value = outliner->results.items[i], *returned = ir_undef(&b, value->type);
        if (value->block == to)
            returned = value->args[ir_predecessor_index(to, from)];
        else if (is_inside(outliner, value->block) && ir_dominates(outliner->cfg, value->block, from))
            returned = value;
        leave->args[i] = ir_copied(&outliner->copy, returned);
    }
    leave->args[outliner->results.count] = ir_i32(&b, target_number(outliner, to));
    return b.block;
}

static void fill_callee(Outliner *outliner) {
    IrFunction *callee = outliner->callee;
    ir_copy_blocks(callee, outliner->caller, outliner->piece.first, outliner->piece.end, &outliner->copy);
    ir_jump(&(IrBuilder){callee, ir_entry(callee), NULL, 0}, outliner->copy.blocks[outliner->piece.first]);
    for (uint32_t id = outliner->piece.first; id < outliner->piece.end; id++) {
        IrBlock *block = outliner->caller->blocks.items[id], *copy = outliner->copy.blocks[id];
        for (uint32_t i = 0; i < block->successor_count; i++)
            if (!is_inside(outliner, block->successors[i]))
                ir_redirect_edge(callee, copy, block->successors[i],
                                 make_return(outliner, block, block->successors[i]));
        if (block->successor_count) continue;
        ir_open_block(copy);
        ir_jump(&(IrBuilder){callee, copy, NULL, 0}, make_return(outliner, block, NULL));
    }
}

static void call_instead(Outliner *outliner, uint32_t number) {
    IrFunction *caller = outliner->caller;
    IrBlock *first = caller->blocks.items[outliner->piece.first];
    IrBuilder b = {caller, ir_new_block(caller), NULL, first->first->site};
    ir_redirect_edge(caller, first->predecessors.items[0], first, b.block);
    IrInst *call = ir_masked(&b, IR_outlined, IR_VOID, number, outliner->arguments.count, outliner->arguments.items);
    IrInst **results = arena_array(ir_arena(caller), IrInst *, outliner->results.count);
    for (uint32_t i = 0; i < outliner->results.count; i++)
        results[i] = ir_result(&b, call, i, outliner->results.items[i]->type);
    IrInst *reached = ir_result(&b, call, outliner->results.count, IR_I32);
    for (uint32_t t = 0; t < outliner->targets.count; t++) {
        IrBlock *target = outliner->targets.items[t], *way = ir_new_block(caller), *rest = ir_new_block(caller);
        if (t + 1 < outliner->targets.count)
            ir_branch(&b, ir_binary_imm(&b, IR_eq, reached, t), way, rest);
        else
            ir_jump(&b, way);
        b.block = way;
        if (target)
            ir_jump(&b, target);
        else
            ir_exit(&b);
        for (uint32_t i = 0; target && i < outliner->results.count; i++) {
            IrInst *phi = outliner->results.items[i];
            if (phi->block == target) phi->args[phi->arg_count - 1] = results[i];
        }
        b.block = rest;
    }
    ir_exit(&b);
    for (uint32_t i = 0; i < outliner->results.count; i++)
        if (is_inside(outliner, outliner->results.items[i]->block)) ir_replace(outliner->results.items[i], results[i]);
    ir_analyse_cfg(caller);
    ir_apply_replacements(caller);
}

static void outline_piece(IrKernel *kernel, IrFunction *function, const IrBlock *first, const IrBlock *last) {
    IrCfg cfg = ir_analyse_cfg(function);
    Outliner outliner = {.cfg = &cfg, .caller = function, .piece = {first->id, last->id + 1}};
    outliner.callee = ir_new_function(function->program, function->name);
    outliner.copy = ir_new_copy(function);
    outliner.uses = ir_count_uses(function);
    if (first->id > last->id || last->id >= cfg.nodes[first->id].end || !size_of(function, outliner.piece)) return;
    find_interface(&outliner);
    if (outliner.arguments.count > IR_MAX_BUILTIN_VALUES || outliner.results.count >= IR_MAX_BUILTIN_VALUES ||
        !outliner.targets.count)
        return;
    fill_callee(&outliner);
    call_instead(&outliner, kernel->outlined.count);
    ir_simplify(outliner.callee);
    IrLayout *alone = arena_copy(ir_arena(function), &kernel->layout, sizeof *alone);
    alone->gang_bits = alone->lane_bits = 0;
    vec_push(ir_arena(function), &kernel->outlined, ir_analyse_shapes(outliner.callee, alone, NULL));
}

void ir_outline(IrKernel *kernel, IrFunction *function) {
    enum { MOST_PIECES = 64 };
    const IrShapes *shapes = ir_analyse_shapes(function, &kernel->layout, NULL);
    PieceList pieces = find_pieces(shapes);
    pieces.count = MIN(pieces.count, MOST_PIECES);
    IrBlock *firsts[MOST_PIECES], *lasts[MOST_PIECES];
    for (uint32_t i = 0; i < pieces.count; i++) {
        IrBlock *first = function->blocks.items[pieces.items[i].first],
                *last = function->blocks.items[pieces.items[i].end - 1];
        /* What comes before a loop stays with the gang. */
        firsts[i] = ir_split_block(function, ir_is_rare(first) ? ir_after_phis(function, first).before : first->last);
        lasts[i] = last == first ? firsts[i] : last;
    }
    for (uint32_t i = 0; i < pieces.count; i++) outline_piece(kernel, function, firsts[i], lasts[i]);
}
