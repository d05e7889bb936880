/* Predicates short branches, as ptxas does: every warp issues both sides, and no lane counts as idle. What remains are
 * the listed blocks, and the branches between them. */
#include "model/listing/draft.h"

#include <string.h>

/* In machine instructions: for one side, and for both together where that lets two loads overlap. */
enum { LONGEST_PREDICATED = 7, LONGEST_BETWEEN_LOADS = 19 };

static Region *new_region(const Draft *draft, IrBlock *block) {
    Region *region = arena_new(draft->arena, Region);
    vec_push(draft->arena, &region->members, block);
    memcpy(region->successors, block->successors, block->successor_count * sizeof(IrBlock *));
    region->is_plain = block->successor_count;
    ir_each_inst(inst, block) {
        region->loads_global |= inst->op == IR_load && inst->space <= IR_GLOBAL;
        for (const char *letter = choice_of(draft, inst)->recipe; letter && *letter; letter++) {
            region->size += *letter != ',' && *letter != 'k';
            region->is_plain &= !strchr("bCSBFxyzv", *letter);
            region->accesses_before_test |= *letter == 'M' && block->successor_count > 1;
        }
    }
    return region;
}

static void absorb(const Draft *draft, Region **regions, Region *region, const IrBlock *head) {
    Region *other = regions[head->id];
    vec_each(member, &other->members) {
        vec_push(draft->arena, &region->members, *member);
        regions[(*member)->id] = region;
    }
    region->size += other->size;
    region->is_plain &= other->is_plain;
    region->loads_global |= other->loads_global;
    memcpy(region->successors, other->successors, sizeof region->successors);
}

static bool is_reached_only_from(Region *const *regions, const IrBlock *block, const Region *region) {
    bool only = block->id > region->members.items[0]->id && !only_exits(block);
    vec_each(from, &block->predecessors) only &= regions[(*from)->id] == region;
    return only;
}

/* Where a plain side of the region's branch leads, or NULL. */
static IrBlock *plain_side(Region *const *regions, const Region *region, unsigned side) {
    const IrBlock *head = region->successors[side];
    if (!is_reached_only_from(regions, head, region)) return NULL;
    const Region *path = regions[head->id];
    bool is_plain = path->is_plain && !(path->accesses_before_test && path->members.count > 1) && !path->successors[1];
    return is_plain && !only_exits(path->successors[0]) ? path->successors[0] : NULL;
}

static bool loads_soon(Region *const *regions, const IrBlock *block, bool beyond_branch) {
    const Region *region = regions[block->id];
    if (!region) return beyond_branch; /* the head of a loop, which comes round to the same load */
    bool loads = region->loads_global;
    for (unsigned side = 0; beyond_branch && side < 2 && region->successors[side]; side++) {
        const Region *next = regions[region->successors[side]->id];
        loads |= !next || next->loads_global;
    }
    return loads;
}

static bool pays_to_predicate(Region *const *regions, const Region *region, const bool taken[2], const IrBlock *join) {
    uint32_t longest = 0, size = 0;
    bool inside = false;
    for (unsigned side = 0; side < 2; side++) {
        const Region *path = taken[side] ? regions[region->successors[side]->id] : &(Region){0};
        longest = MAX(longest, path->size);
        size += path->size;
        inside |= path->loads_global;
    }
    bool overlaps = region->loads_global + inside + loads_soon(regions, join, inside) >= 2;
    return longest <= LONGEST_PREDICATED || (overlaps && size <= LONGEST_BETWEEN_LOADS);
}

static bool grow(const Draft *draft, Region **regions, Region *region) {
    IrBlock *sides[2] = {region->successors[0], region->successors[1]};
    if (!sides[0]) return false;
    if (!sides[1]) {
        if (!is_reached_only_from(regions, sides[0], region)) return false;
        absorb(draft, regions, region, sides[0]);
        return true;
    }
    IrBlock *joins[2] = {plain_side(regions, region, 0), plain_side(regions, region, 1)};
    bool diamond = joins[0] && joins[0] == joins[1];
    bool taken[2] = {diamond || joins[0] == sides[1], diamond || joins[1] == sides[0]};
    if (!(taken[0] || taken[1]) || !pays_to_predicate(regions, region, taken, joins[!taken[0]])) return false;
    for (unsigned side = 0; side < 2; side++)
        if (taken[side]) absorb(draft, regions, region, sides[side]);
    return true;
}

static uint32_t first_site(const Region *region) {
    ir_each_inst(inst, region->members.items[0])
        if (inst->op != IR_phi && !ir_has(inst, OP_LEAF)) return inst->site;
    return 0;
}

/* ptxas mostly keeps the order of the text. */
static uint32_t find_fall_through(const Draft *draft, const Region *region) {
    uint32_t own = region->members.items[region->members.count - 1]->last->site, best = UINT32_MAX,
             nearest = UINT32_MAX;
    for (unsigned side = 0; side < 2 && region->successors[side]; side++) {
        uint32_t number = draft->owners[region->successors[side]->id], site = first_site(draft->regions.items[number]);
        if (only_exits(region->successors[side]) || site < own || site >= nearest) continue;
        best = number;
        nearest = site;
    }
    return best;
}

static void end_region(Draft *draft, const Region *region, ListedBlock *listed) {
    const IrInst *last = region->members.items[region->members.count - 1]->last;
    Choice *choice = choice_of(draft, last);
    listed->is_in_loop = ir_loop_of(&draft->cfg, last->block);
    listed->falls_to = find_fall_through(draft, region);
    if (!region->successors[0]) return;
    if (!region->successors[1]) {
        if (listed->falls_to == UINT32_MAX) choice->recipe = "b";
        return;
    }
    listed->branch_line = 1 + draft_line(draft, last->site);
    bool leaves = only_exits(region->successors[0]) || only_exits(region->successors[1]);
    bool repeats = MIN(region->successors[0]->id, region->successors[1]->id) <= region->members.items[0]->id;
    /* Lanes that may part are told where to meet again. */
    choice->recipe = choice->varies && !leaves && !repeats ? ",ubb" : "b";
}

/* Its one access is a look at memory or the clock, and the test that ends it depends on what it sees. */
static bool spins(const Draft *draft, const Probe *probe, const IrInst *look) {
    const Region *region = draft->regions.items[probe->block];
    const IrBlock *head = region->members.items[0];
    bool looks = probe->kind == ACCESS_CLOCK || probe->flags & ACCESS_CONTESTS ||
                 (probe->kind == ACCESS_LOAD && probe->flags & ACCESS_STRONG);
    if (!looks || draft->listing->blocks.items[probe->block].access_count != 1) return false;
    if (region->successors[0] != head && region->successors[1] != head) return false;
    if (look->op != IR_clock && ir_in_loop(ir_loop_of(&draft->cfg, head), look->args[IR_BASE]->block)) return false;
    bool *sees = arena_array(draft->arena, bool, draft->function->inst_count);
    sees[look->id] = true;
    vec_each(member, &region->members)
        ir_each_inst(inst, *member)
            for (uint32_t i = 0; i < inst->arg_count; i++) sees[inst->id] |= sees[inst->args[i]->id];
    return sees[region->members.items[region->members.count - 1]->last->id];
}

void draft_predicate(Draft *draft) {
    IrFunction *function = draft->function;
    Listing *listing = draft->listing;
    Region **regions = arena_array(draft->arena, Region *, function->blocks.count);
    for (uint32_t id = function->blocks.count; id--;) {
        regions[id] = new_region(draft, function->blocks.items[id]);
        while (grow(draft, regions, regions[id])) {
        }
    }
    draft->owners = arena_array(draft->arena, uint32_t, function->blocks.count);
    ir_each_block(block, function) {
        Region *region = regions[block->id];
        if (region->members.items[0] != block) continue;
        vec_each(member, &region->members) draft->owners[(*member)->id] = draft->regions.count;
        vec_push(draft->arena, &draft->regions, region);
        vec_push(draft->kept, &listing->blocks, (ListedBlock){0});
    }
    for (uint32_t i = 0; i < draft->regions.count; i++)
        end_region(draft, draft->regions.items[i], &listing->blocks.items[i]);
    for (uint32_t i = 0; i < listing->probes.count; i++) {
        Probe *probe = &listing->probes.items[i];
        probe->block = draft->owners[draft->places.items[i].before->block->id];
        for (uint32_t k = 0; k < probe->access_count; k++)
            listing->accesses.items[probe->first_access + k].slot = listing->blocks.items[probe->block].access_count++;
    }
    for (uint32_t i = 0; i < listing->probes.count; i++)
        listing->blocks.items[listing->probes.items[i].block].spins =
            spins(draft, &listing->probes.items[i], draft->places.items[i].before);
}
