/* Turns a region's divergent branches into masks and keeps its uniform ones (Moll and Hack, "Partial Control-Flow
 * Linearization", PLDI 2018). Blocks run in order. Control always goes to the earliest block that lanes may be
 * waiting at, so they meet again as soon as they can, and a block that none is waiting at is skipped with all it
 * dominates. Needs the region's shapes, and so loop form. Afterwards every branch is uniform in the gang. */
#include "ir/schedule/schedule.h"

/* Below this many issue slots, a mispredicted test costs more than running the path with no lanes. */
enum { FLATTEN_COST = 14 };

typedef Vec(uint32_t) IdList; /* ascending */

typedef struct {
    uint32_t variable;
    IrInst *value;
    bool is_affine; /* the phi is, so it must stay so in idle lanes too: uniform branches read those */
} Move;

typedef struct {
    uint32_t target;
    bool is_only_way_in;
    Vec(Move) moves; /* the target's phis */
} Edge;

typedef struct {
    IrBlock *door;  /* where control enters: the test that skips the block, if it has one */
    IdList pending; /* later blocks that lanes may be waiting at while this one runs */
    bool has_lanes, maybe_empty, divergent, rare;
    bool inherits;     /* it has all the lanes that its parent had */
    uint32_t furthest; /* the latest target of an edge from it or its descendants */
    uint32_t cost;     /* of it and its descendants */
    uint32_t mask_variable;
    IrInst *mask, *condition;
    Edge edges[2];
    uint32_t edge_count;
} Node;

typedef struct {
    IrFunction *function;
    const IrCfg *cfg;
    Node *nodes; /* by block, and one more for the end */
    uint32_t count;
} Lineariser;

static bool contains(const IdList *list, uint32_t id) {
    vec_each(item, list)
        if (*item == id) return true;
    return false;
}

static void include(Arena *arena, IdList *list, uint32_t id) {
    uint32_t at = list->count;
    while (at && list->items[at - 1] > id) at--;
    if (at && list->items[at - 1] == id) return;
    vec_push(arena, list, id);
    for (uint32_t i = list->count - 1; i > at; i--) list->items[i] = list->items[i - 1];
    list->items[at] = id;
}

static uint32_t flattened_cost(const IrShapes *shapes, const IrInst *inst) {
    bool plain = inst->op == IR_prefetch || inst->op == IR_load || inst->op == IR_store ||
                 (inst->op == IR_save && !(inst->flags & IR_WHOLE));
    if (ir_has(inst, OP_MASKED) && !plain) return FLATTEN_COST + 1;
    unsigned lanes = (unsigned)low_bits(shapes->layout->lane_bits);
    if (ir_has(inst, OP_MEMORY)) {
        unsigned varying =
            ir_shape_of(shapes, inst->args[IR_BASE]).varying | ir_shape_of(shapes, inst->args[IR_INDEX]).varying;
        return varying & lanes ? FLATTEN_COST : 2;
    }
    return shapes->values[inst->id].varying & lanes ? ir_ops[inst->op].cost : ir_ops[inst->op].cost / 4;
}

static void survey(Lineariser *lineariser, const IrShapes *shapes) {
    Node *nodes = lineariser->nodes;
    for (uint32_t id = lineariser->count; id--;) {
        const IrBlock *block = lineariser->function->blocks.items[id], *parent = lineariser->cfg->nodes[id].parent;
        Node *node = &nodes[id];
        node->divergent = ir_branch_dependence(shapes, block) & low_bits(shapes->layout->gang_bits);
        node->rare = ir_is_rare(block);
        if (!block->successor_count) node->furthest = lineariser->count;
        for (uint32_t i = 0; i < block->successor_count; i++)
            node->furthest = MAX(node->furthest, block->successors[i]->id);
        if (ir_loop_at(lineariser->cfg, block)) node->cost += FLATTEN_COST + 1;
        ir_each_inst(inst, block) node->cost += flattened_cost(shapes, inst);
        uint32_t furthest = node->furthest;
        for (uint32_t child = id + 1; child < lineariser->cfg->nodes[id].end;
             child = lineariser->cfg->nodes[child].end) {
            nodes[child].inherits = furthest <= child;
            furthest = MAX(furthest, nodes[child].furthest);
        }
        node->furthest = furthest;
        if (parent) nodes[parent->id].cost += node->cost;
    }
}

/* The block whose lanes a block's are a part of, and that runs once for each time it may. */
static IrBlock *origin_of(const Lineariser *lineariser, const IrBlock *block) {
    IrBlock *parent = lineariser->cfg->nodes[block->id].parent;
    const IrLoop *loop = ir_loop_at(lineariser->cfg, parent);
    return ir_in_loop(loop, block) ? parent : ir_preheader(loop);
}

/* Phis and masks become variables, cleared at the block's origin, and blocks lose their terminators. */
static void take_apart(Lineariser *lineariser, const IrShapes *shapes) {
    IrFunction *function = lineariser->function;
    Arena *arena = ir_arena(function);
    for (uint32_t id = 0; id < lineariser->count; id++) {
        const IrBlock *block = function->blocks.items[id];
        Node *node = &lineariser->nodes[id];
        node->condition = block->last->op == IR_branch ? block->last->args[0] : NULL;
        for (; node->edge_count < block->successor_count; node->edge_count++) {
            const IrBlock *to = block->successors[node->edge_count];
            node->edges[node->edge_count] = (Edge){.target = to->id, .is_only_way_in = to->predecessors.count == 1};
        }
    }
    for (uint32_t id = 1; id < lineariser->count; id++) {
        IrBlock *block = function->blocks.items[id];
        IrBuilder top = ir_after_phis(function, block),
                  origin = ir_before(function, origin_of(lineariser, block)->last);
        lineariser->nodes[id].mask_variable = ir_new_variable(function, IR_I1);
        ir_set(&origin, lineariser->nodes[id].mask_variable, ir_bool(&origin, false));
        ir_each_phi(phi, block) {
            uint32_t variable = ir_new_variable(function, phi->type);
            ir_set(&origin, variable, ir_undef(&origin, phi->type));
            bool is_affine = !(shapes->values[phi->id].varying & low_bits(shapes->layout->gang_bits));
            for (uint32_t i = 0; i < phi->arg_count; i++) {
                Edge *edges = lineariser->nodes[block->predecessors.items[i]->id].edges;
                vec_push(arena, &edges[edges[0].target != id].moves, (Move){variable, phi->args[i], is_affine});
            }
            ir_replace(phi, ir_get(&top, variable));
        }
    }
}

/* Lanes that stay in a loop may as well write the phis of its exit: they will again, if they ever leave by it. */
static void send_lanes(Lineariser *lineariser, IrBuilder *b, const Node *from, const Edge *edge, IrInst *mask) {
    bool others_wait = contains(&from->pending, edge->target);
    IrInst *writers = edge->is_only_way_in ? from->mask : mask;
    uint32_t mask_variable = lineariser->nodes[edge->target].mask_variable;
    ir_set(b, mask_variable, others_wait ? ir_binary(b, IR_or, ir_get(b, mask_variable), mask) : mask);
    vec_each(move, &edge->moves) {
        IrInst *value = move->value;
        if (others_wait)
            value = ir_select(b, move->is_affine ? ir_unary(b, IR_any, writers) : writers, value,
                              ir_get(b, move->variable));
        ir_set(b, move->variable, value);
    }
}

/* The door of the earliest of `pending` and `targets`; the rest stay pending there. */
static IrBlock *proceed(Lineariser *lineariser, const IdList *pending, const Edge *targets, uint32_t count,
                        bool has_lanes) {
    Arena *arena = ir_arena(lineariser->function);
    uint32_t first = pending->count ? pending->items[0] : lineariser->count;
    for (uint32_t i = 0; i < count; i++) first = MIN(first, targets[i].target);
    Node *next = &lineariser->nodes[first];
    vec_each(id, pending)
        if (*id != first) include(arena, &next->pending, *id);
    for (uint32_t i = 0; i < count; i++)
        if (targets[i].target != first) include(arena, &next->pending, targets[i].target);
    next->maybe_empty |= !(has_lanes && count == 1 && targets[0].target == first);
    return next->door;
}

static void leave_block(Lineariser *lineariser, IrBlock *block, bool has_lanes) {
    IrFunction *function = lineariser->function;
    const Node *node = &lineariser->nodes[block->id];
    IrBuilder b = ir_at_end(function, block);
    if (node->condition && !node->divergent) {
        IrBlock *ways[] = {ir_new_block(function), ir_new_block(function)};
        ir_branch(&b, node->condition, ways[0], ways[1]);
        for (uint32_t i = 0; i < 2; i++) {
            b.block = ways[i];
            send_lanes(lineariser, &b, node, &node->edges[i], node->mask);
            ir_jump(&b, proceed(lineariser, &node->pending, &node->edges[i], 1, has_lanes));
        }
        return;
    }
    for (uint32_t i = 0; i < node->edge_count; i++) {
        IrInst *mask = node->mask;
        if (node->condition) mask = ir_binary(&b, IR_and, mask, i ? ir_not(&b, node->condition) : node->condition);
        send_lanes(lineariser, &b, node, &node->edges[i], mask);
    }
    bool comes_round = node->edge_count == 1 && node->edges[0].target <= block->id;
    ir_jump(&b, comes_round ? function->blocks.items[node->edges[0].target]
                            : proceed(lineariser, &node->pending, node->edges, node->edge_count, has_lanes));
}

/* Lanes that left a loop on earlier trips wait at their exits throughout it. Returns whether there are any. */
static bool expect_exits(Lineariser *lineariser, const IrLoop *loop, const IrShapes *shapes) {
    bool any = false;
    for (uint32_t id = loop->header->id; id < loop->end; id++) {
        for (uint32_t i = 0; i < lineariser->nodes[id].edge_count; i++) {
            uint32_t target = lineariser->nodes[id].edges[i].target;
            bool apart = (shapes->divergence.joins[target] | shapes->divergence.parted[id]) &
                         low_bits(shapes->layout->gang_bits);
            if (target < loop->end || !(apart || lineariser->nodes[id].divergent)) continue;
            include(ir_arena(lineariser->function), &lineariser->nodes[loop->header->id].pending, target);
            any = true;
        }
    }
    return any;
}

/* Builds the block's door and finds its mask. Returns whether it is sure to run with at least one lane. */
static bool enter_block(Lineariser *lineariser, IrBlock *block, const IrBlock *origin, bool flatten,
                        const IrShapes *shapes) {
    Node *node = &lineariser->nodes[block->id];
    const Node *source = &lineariser->nodes[origin->id];
    const IrLoop *loop = ir_loop_at(lineariser->cfg, block);
    IrBuilder b = ir_at_end(lineariser->function, node->door);
    node->mask = node->inherits ? source->mask : ir_get(&b, node->mask_variable);
    bool has_lanes = node->inherits ? source->has_lanes : !node->maybe_empty;
    bool is_latch = node->edge_count == 1 && node->edges[0].target <= block->id;
    if (has_lanes || (flatten && node->cost <= FLATTEN_COST && !is_latch && !node->rare)) {
        ir_jump(&b, block);
    } else {
        ir_branch(&b, ir_unary(&b, IR_any, node->mask), block, proceed(lineariser, &node->pending, NULL, 0, false));
        if (node->rare) node->door->last->flags |= IR_RARE;
        has_lanes = true;
    }
    b = ir_after_phis(lineariser->function, block);
    if (loop && expect_exits(lineariser, loop, shapes)) node->mask = ir_get(&b, node->mask_variable);
    return has_lanes;
}

static void apply_mask(IrFunction *function, IrBlock *block, IrInst *mask, bool has_lanes) {
    ir_each_inst(inst, block) {
        if (!ir_has(inst, OP_MASKED) || (inst->flags & IR_WHOLE) || inst->op == IR_prefetch) continue;
        IrBuilder b = ir_before(function, inst);
        if (has_lanes && ir_is_const(inst->args[IR_MASK], 1)) inst->flags |= IR_SOME_LANE;
        inst->args[IR_MASK] = ir_binary(&b, IR_and, mask, inst->args[IR_MASK]);
    }
}

void ir_linearise(const IrKernel *kernel, const IrShapes *shapes) {
    IrFunction *function = shapes->cfg.function;
    uint32_t count = function->blocks.count;
    Lineariser lineariser = {function, &shapes->cfg, arena_array(ir_arena(function), Node, count + 1), count};
    IrBlock **origins = arena_array(ir_arena(function), IrBlock *, count);
    for (uint32_t id = 1; id < count; id++) origins[id] = origin_of(&lineariser, function->blocks.items[id]);
    survey(&lineariser, shapes);
    take_apart(&lineariser, shapes);
    for (uint32_t id = 0; id < count; id++) ir_open_block(function->blocks.items[id]);
    for (uint32_t id = 1; id <= count; id++) lineariser.nodes[id].door = ir_new_block(function);
    IrBuilder b = ir_at_end(function, lineariser.nodes[count].door);
    ir_exit(&b);

    lineariser.nodes[0].mask = ir_bool(&b, true);
    for (uint32_t id = 0; id < count; id++) {
        IrBlock *block = function->blocks.items[id];
        Node *node = &lineariser.nodes[id];
        node->has_lanes =
            !id || enter_block(&lineariser, block, origins[id], ir_pass_enabled(kernel, IR_PASS_flatten), shapes);
        apply_mask(function, block, node->mask, node->has_lanes);
        leave_block(&lineariser, block, node->has_lanes);
    }
    ir_build_ssa(function);
}
