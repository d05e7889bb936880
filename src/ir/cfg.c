#include "ir/cfg.h"

#include "ir/edit.h"

static void visit_postorder(IrBlock *block, bool *seen, IrBlock **order, uint32_t *count) {
    seen[block->id] = true;
    for (uint32_t i = block->successor_count; i--;)
        if (!seen[block->successors[i]->id]) visit_postorder(block->successors[i], seen, order, count);
    order[(*count)++] = block;
}

static void order_reverse_postorder(IrFunction *function) {
    bool *seen = arena_array(ir_arena(function), bool, function->blocks.count);
    IrBlock **order = arena_array(ir_arena(function), IrBlock *, function->blocks.count);
    uint32_t count = 0;
    visit_postorder(ir_entry(function), seen, order, &count);
    ir_each_block(block, function)
        while (!seen[block->id] && block->successor_count) ir_remove_edge(block, block->successors[0]);
    function->blocks.count = count;
    for (uint32_t id = 0; id < count; id++) (function->blocks.items[id] = order[count - 1 - id])->id = id;
}

static IrBlock *common_dominator(const IrNode *nodes, IrBlock *a, IrBlock *b) {
    while (a != b) {
        if (a->id > b->id)
            a = nodes[a->id].dominator;
        else
            b = nodes[b->id].dominator;
    }
    return a;
}

static void number_dominator_tree(IrNode *nodes, const IrBlock *block, uint32_t *clock) {
    nodes[block->id].enter = (*clock)++;
    vec_each(child, &nodes[block->id].dominated) number_dominator_tree(nodes, *child, clock);
    nodes[block->id].leave = *clock;
}

/* Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm". */
static void find_dominators(IrCfg *cfg) {
    IrNode *nodes = cfg->nodes;
    for (bool changed = true; changed;) {
        changed = false;
        ir_each_block(block, cfg->function) {
            IrBlock *dominator = NULL;
            /* Latest first: the walk from each is then short, even for a block with thousands of predecessors. */
            for (uint32_t i = block->predecessors.count; i--;) {
                IrBlock *from = block->predecessors.items[i];
                if (from->id && !nodes[from->id].dominator) continue;
                dominator = dominator ? common_dominator(nodes, dominator, from) : from;
            }
            changed |= nodes[block->id].dominator != dominator;
            nodes[block->id].dominator = dominator;
        }
    }
    ir_each_block(block, cfg->function)
        if (block->id) vec_push(ir_arena(cfg->function), &nodes[nodes[block->id].dominator->id].dominated, block);
    uint32_t clock = 0;
    number_dominator_tree(nodes, ir_entry(cfg->function), &clock);
}

/* Inner loops are found first; a walk back from an outer loop's latches steps over them. */
static void find_loops(IrCfg *cfg) {
    Arena *arena = ir_arena(cfg->function);
    IrBlockList work = {0};
    for (uint32_t id = cfg->function->blocks.count; id--;) {
        IrBlock *header = cfg->function->blocks.items[id];
        vec_each(from, &header->predecessors)
            if (ir_dominates(cfg, header, *from)) vec_push(arena, &work, *from);
        if (!work.count) continue;
        IrLoop *loop = cfg->nodes[id].loop = arena_new(arena, IrLoop);
        *loop = (IrLoop){.header = header, .innermost = true};
        while (work.count) {
            IrBlock *block = vec_pop(&work);
            IrLoop *inner = cfg->nodes[block->id].loop;
            while (inner && inner->parent) inner = inner->parent;
            if (inner == loop) continue;
            if (inner) {
                inner->parent = loop;
                loop->innermost = false;
                block = inner->header;
            } else {
                cfg->nodes[block->id].loop = loop;
            }
            vec_each(from, &block->predecessors) vec_push(arena, &work, *from);
        }
    }
}

static bool nested_in(const IrLoop *inner, const IrLoop *outer) {
    while (inner && inner != outer) inner = inner->parent;
    return inner == outer;
}

typedef struct {
    IrCfg *cfg;
    IrBlockList *inside, *after; /* each block's children in its own loop, and those that follow the loop it heads */
    IrBlock **order;
    uint32_t count;
} Placement;

static void place(Placement *placement, IrBlock *block) {
    IrLoop *loop = ir_loop_at(placement->cfg, block);
    placement->order[placement->count++] = block;
    if (loop) {
        loop->depth = loop->parent ? loop->parent->depth + 1 : 1;
        vec_push(ir_arena(placement->cfg->function), &placement->cfg->loops, loop);
    }
    vec_each(child, &placement->inside[block->id]) place(placement, *child);
    if (loop) loop->end = placement->count;
    vec_each(child, &placement->after[block->id]) place(placement, *child);
    placement->cfg->nodes[block->id].end = placement->count;
}

static void order_compactly(IrCfg *cfg) {
    IrFunction *function = cfg->function;
    Arena *arena = ir_arena(function);
    uint32_t count = function->blocks.count;
    Placement placement = {cfg, arena_array(arena, IrBlockList, count), arena_array(arena, IrBlockList, count),
                           arena_array(arena, IrBlock *, count), 0};
    for (uint32_t id = 1; id < count; id++) {
        IrNode *node = &cfg->nodes[id];
        IrBlockList *siblings = placement.inside;
        node->parent = node->dominator;
        for (IrLoop *left = ir_loop_of(cfg, node->dominator); left && !nested_in(node->loop, left);
             left = left->parent) {
            node->parent = left->header;
            siblings = placement.after;
        }
        vec_push(arena, &siblings[node->parent->id], function->blocks.items[id]);
    }
    place(&placement, ir_entry(function));

    IrNode *nodes = arena_array(arena, IrNode, count);
    for (uint32_t id = 0; id < count; id++) nodes[id] = cfg->nodes[placement.order[id]->id];
    for (uint32_t id = 0; id < count; id++) (function->blocks.items[id] = placement.order[id])->id = id;
    cfg->nodes = nodes;
}

IrCfg ir_analyse_cfg(IrFunction *function) {
    order_reverse_postorder(function);
    IrCfg cfg = {.function = function, .nodes = arena_array(ir_arena(function), IrNode, function->blocks.count)};
    find_dominators(&cfg);
    find_loops(&cfg);
    order_compactly(&cfg);
    function->inst_count = 1;
    ir_each_block(block, function)
        ir_each_inst(inst, block) inst->id = function->inst_count++;
    return cfg;
}
