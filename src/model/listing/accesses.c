/* Finds the machine's memory instructions, and groups them into probes.
 *
 * ptxas drops a load that repeats an earlier one or a store that a later one replaces, and joins neighbouring words
 * into one wide access where it can see that they are aligned, which it can in shared and local memory but not behind a
 * pointer, nor if a linker is yet to place the shared variables. */
#include "model/listing/draft.h"

#include <stdlib.h>
#include <string.h>

enum { WORD_BYTES = 4, WIDEST_BYTES = 16, TILE_ROWS = 8 };

typedef struct {
    IrInst *inst, *base;
    int64_t offset;
    Probe probe;
    uint32_t epoch; /* accesses in one epoch have nothing between them that stops their merging */
    bool is_merged;
} Found;

typedef Vec(Found) FoundList;

static bool is_in_block_memory(IrSpace space) { return space == IR_SHARED || space == IR_LOCAL; }

static Found split_address(const Draft *draft, IrInst *inst, IrInst *address, Probe probe) {
    Found found = {.inst = inst, .base = address, .probe = probe};
    if (address->op == IR_const) {
        found.base = ir_const(&(IrBuilder){.function = draft->function}, address->type, 0);
        found.offset = ir_signed(address);
    } else if ((address->op == IR_add || address->op == IR_or) && address->args[1]->op == IR_const) {
        int64_t offset = ir_signed(address->args[1]);
        unsigned span = 1U << MIN(bit_length((uint64_t)offset), KNOWN_BITS + 1);
        if (address->op == IR_or && !draft_is_aligned(draft, address->args[0], 0, span)) return found;
        found.base = address->args[0];
        found.offset = offset;
    }
    return found;
}

static uint32_t atomic_flags(const Draft *draft, const IrInst *atomic) {
    bool is_float = atomic->kind == IR_ATOMIC_FADD, combines = atomic->kind <= IR_ATOMIC_MAX_U;
    bool is_uniform = !choice_of(draft, atomic->args[IR_BASE])->varies;
    /* A warp can sum 32-bit values, but only multiply a wider one. */
    bool is_summed = atomic->type != IR_I64 || !choice_of(draft, atomic->args[IR_VALUES])->varies;
    if (atomic->space != IR_SHARED)
        return is_float ? ACCESS_FLOAT : combines && is_uniform && is_summed ? ACCESS_ONE_LANE : 0;
    if (is_float || (atomic->type == IR_I64 && combines)) return ACCESS_RETRIES | (is_uniform ? ACCESS_UNIFORM : 0);
    bool counts = atomic->kind == IR_ATOMIC_ADD && ir_is_const(atomic->args[IR_VALUES], 1) && !draft->uses[atomic->id];
    if (counts) return ACCESS_COUNTS;
    return combines && is_uniform ? ACCESS_ONE_LANE : 0;
}

static void find_memory_operation(Draft *draft, FoundList *list, IrInst *inst) {
    const PtxForm *form = draft_form(draft, inst);
    bool copies = form_is(form, "cp.async"), is_constant = inst->space == IR_CONST || inst->space == IR_PARAM;
    /* Our barriers keep their state in shared memory. */
    bool is_ours = form_is(form, "bar") || form_is(form, "barrier") || (copies && inst->op == IR_store);
    bool is_uniform = is_constant && !choice_of(draft, inst->args[IR_BASE])->varies;
    if (is_ours || (is_uniform && inst->space == IR_PARAM)) return;
    Probe probe = {.kind = inst->op == IR_load    ? ACCESS_LOAD
                           : inst->op == IR_store ? ACCESS_STORE
                                                  : ACCESS_ATOMIC,
                   .space = inst->space,
                   .bytes = inst->op == IR_atomic ? ir_bytes(inst->type) : inst->count * ir_bytes(inst->element),
                   .lanes = UINT32_MAX};
    if (inst->op == IR_atomic) probe.flags = atomic_flags(draft, inst);
    if (inst->op == IR_atomic && inst->kind == IR_ATOMIC_EXCHANGE) probe.flags |= ACCESS_RELEASES;
    if (inst->op == IR_atomic && inst->kind == IR_ATOMIC_CAS && ir_loop_of(&draft->cfg, inst->block))
        probe.flags |= ACCESS_CONTESTS;
    if (inst->flags & IR_VOLATILE && (inst->op != IR_atomic || form_has(form, "sys"))) probe.flags |= ACCESS_STRONG;
    if (form_has(form, "sys")) probe.flags |= ACCESS_STRONG;
    if (inst->flags & IR_VOLATILE || (form && form->skips_l1)) probe.flags |= ACCESS_PAST_L1;
    if (inst->flags & IR_READ_ONLY) probe.flags |= ACCESS_READ_ONLY;
    if (is_uniform) probe.flags |= ACCESS_UNIFORM;
    if (copies) probe.flags |= ACCESS_BACKGROUND;
    vec_push(draft->arena, list, split_address(draft, inst, inst->args[IR_BASE], probe));
}

/* In shared memory it is one instruction; elsewhere a load for each tile. */
static void find_tile_load(Draft *draft, FoundList *list, IrInst *call) {
    IrInst *address = call->args[2];
    uint32_t tiles = call->args[1]->imm & IR_TILES_COUNT;
    bool is_shared = address->op == IR_to_generic && address->space == IR_SHARED;
    Probe probe = {ACCESS_LOAD, is_shared ? IR_SHARED : IR_GENERIC, WIDEST_BYTES, .flags = ACCESS_TILE};
    for (uint32_t i = 0; i < (is_shared ? 1 : tiles); i++) {
        probe.lanes = (uint32_t)low_bits(is_shared ? tiles * TILE_ROWS : TILE_ROWS) << i * TILE_ROWS;
        vec_push(draft->arena, list,
                 (Found){.inst = call, .base = is_shared ? address->args[0] : address, .probe = probe});
    }
}

/* The lengths are those of ptxas's routines for an operand of zero. */
static void find_detour(Draft *draft, FoundList *list, IrInst *inst) {
    enum { DIVISION = 33, ROOT = 8 };
    const PtxForm *form = draft_form(draft, inst);
    if (!form_is(form, inst->op == IR_fdiv ? "div" : "sqrt") || !form_has(form, "rn")) return;
    Probe probe = {ACCESS_DETOUR, IR_PARAM, inst->op == IR_fdiv ? DIVISION : ROOT, ACCESS_READ_ONLY,
                   .lanes = UINT32_MAX};
    vec_push(draft->arena, list, (Found){inst, inst, .probe = probe});
}

/* How often a thread sleeps while it waits for another is the CPU's affair. */
static void find_sleep(Draft *draft, FoundList *list, IrInst *pause) {
    const IrLoop *loop = ir_loop_of(&draft->cfg, pause->block);
    if (marks_call(draft, pause)) return;
    for (uint32_t id = loop ? loop->header->id : 0; loop && id < loop->end; id++)
        ir_each_inst(inst, draft->function->blocks.items[id])
            if (ir_polls(inst)) return;
    Probe probe = {ACCESS_SLEEP, IR_PARAM, 1, .lanes = UINT32_MAX};
    vec_push(draft->arena, list, (Found){pause, pause->args[1], .probe = probe});
}

static bool has_other_effects(const IrInst *call) {
    switch (call->imm) {
    case IR_BUILTIN_trap:
    case IR_BUILTIN_unsupported:
    case IR_BUILTIN_stack_overflow:
    case IR_BUILTIN_assert_fail:
    case IR_BUILTIN_outside_surface:
    case IR_BUILTIN_vprintf:
    case IR_BUILTIN_load_tiles: return false;
    case IR_BUILTIN_copy: return call->args[1]->op != IR_to_generic;
    default: return !(ir_builtin_flags(call->imm) & BUILTIN_PURE);
    }
}

/* Counts of what accesses cannot be moved across, outside the block's memory and in it. */
typedef struct {
    uint32_t writes[2], reads[2];
} Epochs;

static void find_accesses(Draft *draft, const IrBlock *block, FoundList *list, Epochs *epochs) {
    uint32_t *writes = epochs->writes, *reads = epochs->reads;
    reads[0]++;
    reads[1]++;
    ir_each_inst(inst, block) {
        uint32_t first = list->count;
        if (ir_has(inst, OP_MEMORY)) find_memory_operation(draft, list, inst);
        if (inst->op == IR_fdiv || inst->op == IR_fsqrt) find_detour(draft, list, inst);
        if (inst->op == IR_clock && ir_loop_at(&draft->cfg, block))
            vec_push(draft->arena, list,
                     (Found){inst, inst, .probe = {ACCESS_CLOCK, IR_PARAM, 1, ACCESS_READ_ONLY, UINT32_MAX}});
        if (inst->op == IR_pause) find_sleep(draft, list, inst);
        if (is_builtin(inst, IR_BUILTIN_load_tiles)) find_tile_load(draft, list, inst);
        if (is_builtin(inst, IR_BUILTIN_fetch_texture))
            vec_push(draft->arena, list,
                     (Found){inst, inst, .probe = {ACCESS_TEXTURE, IR_GLOBAL, 1, ACCESS_READ_ONLY, UINT32_MAX}});
        draft->listing->loads_global |= inst->op == IR_load && inst->space <= IR_GLOBAL;
        draft->listing->has_other_effects |= inst->op == IR_builtin && has_other_effects(inst);
        draft->listing->cooperates |= inst->op == IR_barrier || (ir_has(inst, OP_MEMORY) && inst->space == IR_SHARED);
        bool side = is_in_block_memory(inst->space), orders = inst->op == IR_barrier || ir_is_fence(inst);
        orders |=
            inst->op == IR_warp_sync || inst->op == IR_pause || (ir_has(inst, OP_MEMORY) && inst->space == IR_GENERIC);
        for (Found *found = list->items + first; found < list->items + list->count; found++)
            found->epoch = found->probe.flags & ACCESS_READ_ONLY ? 0 : inst->op == IR_load ? writes[side] : reads[side];
        for (unsigned i = 0; i < 2; i++) {
            writes[i] += orders || (i == side && (inst->op == IR_store || inst->op == IR_atomic));
            reads[i] += orders || (i == side && (inst->op == IR_load || inst->op == IR_atomic));
        }
    }
}

#define COMPARE(field)                                                                                                 \
    if (x->field != y->field) return x->field < y->field ? -1 : 1

static int compare_kin(const Found *x, const Found *y) {
    COMPARE(base->id);
    COMPARE(base->type);
    COMPARE(inst->args[IR_MASK]->id);
    COMPARE(probe.kind);
    COMPARE(probe.space);
    COMPARE(probe.flags);
    COMPARE(probe.lanes);
    COMPARE(probe.bytes);
    return 0;
}

static int compare_for_merging(const void *first, const void *second) {
    const Found *x = first, *y = second;
    if (compare_kin(x, y)) return compare_kin(x, y);
    COMPARE(epoch);
    COMPARE(offset);
    COMPARE(inst->id);
    return 0;
}

/* Accesses in one probe have the same bank conflicts, so they lie alike within a word. */
static int compare_probes(const Found *x, const Found *y) {
    COMPARE(is_merged);
    COMPARE(inst->block->id);
    if (compare_kin(x, y)) return compare_kin(x, y);
    return x->probe.space == IR_SHARED ? (int)(x->offset & (WORD_BYTES - 1)) - (int)(y->offset & (WORD_BYTES - 1)) : 0;
}

static int compare_for_probing(const void *first, const void *second) {
    const Found *x = first, *y = second;
    if (compare_probes(x, y)) return compare_probes(x, y);
    COMPARE(inst->id);
    return 0;
}

/* Makes the `count` accesses from `first` one, where the earliest load or the latest store was. */
static void merge(Draft *draft, Found *first, uint32_t count, int64_t offset, uint32_t bytes) {
    Found *leader = first;
    for (Found *each = first; each < first + count; each++)
        if ((each->inst->id < leader->inst->id) == (first->probe.kind == ACCESS_LOAD)) leader = each;
    for (Found *each = first; each < first + count; each++) {
        each->is_merged = each != leader;
        if (each->is_merged) choice_of(draft, each->inst)->merged_into = leader->inst;
    }
    leader->offset = offset;
    leader->probe.bytes = bytes;
}

/* How many accesses from `first` become one of `bytes`, or 0. A wide load may leave one word of four unused. */
static uint32_t try_merge(Draft *draft, Found *first, const Found *end, uint32_t bytes) {
    uint32_t own = first->probe.bytes, covered = 0, count = 0;
    bool loads = first->probe.kind == ACCESS_LOAD;
    int64_t start = first->offset;
    if (bytes > own && !draft_is_aligned(draft, first->base, start, bytes)) start -= own;
    if (bytes < own || (bytes > own && !draft_is_aligned(draft, first->base, start, bytes))) return 0;
    for (const Found *each = first; each < end && each->offset + own <= start + bytes; each++, count++) {
        if (compare_kin(first, each) || each->epoch != first->epoch) break;
        covered += !count || each->offset != each[-1].offset ? own : 0;
    }
    if (count < 2 || covered < (loads && bytes == WIDEST_BYTES ? bytes - WORD_BYTES : bytes)) return 0;
    merge(draft, first, count, start, bytes);
    return count;
}

/* Constants are operands of other instructions, so all that costs is each line's first use. */
static uint32_t merge_operands(Draft *draft, Found *first, const Found *end) {
    uint32_t count = 1;
    while (first + count < end && !compare_kin(first, first + count) &&
           first[count].offset - first->offset < CONSTANT_LINE_BYTES)
        count++;
    merge(draft, first, count, first->offset, first->probe.bytes);
    return count;
}

static void merge_neighbours(Draft *draft, FoundList *list) {
    qsort(list->items, list->count, sizeof *list->items, compare_for_merging);
    for (Found *at = list->items, *end = at + list->count; at < end;) {
        uint32_t taken = at->probe.flags & ACCESS_UNIFORM && at->probe.kind == ACCESS_LOAD
                             ? merge_operands(draft, at, end)
                             : 0,
                 own = at->probe.bytes;
        bool plain = at->probe.kind <= ACCESS_STORE && !(at->probe.flags & ~ACCESS_READ_ONLY);
        bool is_placed =
            at->probe.space == IR_LOCAL || (at->probe.space == IR_SHARED && !draft->source->kernel->is_relocatable);
        bool widens = is_placed && own >= WORD_BYTES;
        for (uint32_t bytes = widens ? WIDEST_BYTES : own; plain && !taken && bytes >= own; bytes /= 2)
            taken = try_merge(draft, at, end, bytes);
        at += MAX(taken, 1);
    }
}

static void add_probes(Draft *draft, FoundList *list) {
    Listing *listing = draft->listing;
    qsort(list->items, list->count, sizeof *list->items, compare_for_probing);
    for (uint32_t i = 0; i < list->count && !list->items[i].is_merged; i++) {
        Found *found = &list->items[i];
        bool starts_probe = !i || compare_probes(found - 1, found);
        bool adjoins = !starts_probe && found->offset != found[-1].offset &&
                       llabs(found->offset - found[-1].offset) < SECTOR_BYTES;
        if (starts_probe) {
            found->probe.first_access = listing->accesses.count;
            found->probe.base = found->base->id;
            vec_push(draft->kept, &listing->probes, found->probe);
            vec_push(draft->arena, &draft->places, (ProbePlace){found->inst, found->inst->args[IR_MASK], found->base});
        }
        Choice *choice = choice_of(draft, found->inst);
        choice->base = found->base;
        if (!choice->access_count++) choice->first_access = listing->accesses.count;
        listing->probes.items[listing->probes.count - 1].access_count++;
        vec_push(draft->kept, &listing->accesses,
                 (Access){found->offset, listing->probes.count - 1, draft_line(draft, found->inst->site),
                          listing->tally_count, .adjoins = adjoins});
        listing->tally_count += found->probe.space == IR_GENERIC ? REACH_COUNT : 1;
    }
}

const IrBlock *draft_join_of(const Draft *draft, const IrBlock *block) {
    enum { FARTHEST = 8 };
    uint32_t last = block->id;
    for (uint32_t id = block->id; id <= last && id < block->id + FARTHEST; id++) {
        const IrBlock *between = draft->function->blocks.items[id];
        if (id > block->id && (!ir_dominates(&draft->cfg, block, between) || ir_loop_at(&draft->cfg, between)))
            return NULL;
        if (id > block->id && id == last) return between;
        if (!between->successor_count) return NULL;
        for (uint32_t i = 0; i < between->successor_count; i++) {
            if (between->successors[i]->id <= id) return NULL;
            last = MAX(last, between->successors[i]->id);
        }
    }
    return NULL;
}

static void group(Draft *draft, FoundList *list) {
    if (!list->count) return;
    merge_neighbours(draft, list);
    add_probes(draft, list);
}

/* Loads merge across the branches between blocks that always run together. */
void draft_group_accesses(Draft *draft) {
    for (uint32_t id = 0; id < draft->function->blocks.count;) {
        FoundList together = {0};
        Epochs epochs = {0};
        for (const IrBlock *block = draft->function->blocks.items[id]; block;) {
            find_accesses(draft, block, &together, &epochs);
            block = draft_join_of(draft, block);
            for (id++; block && id < block->id; id++) {
                FoundList apart = {0};
                find_accesses(draft, draft->function->blocks.items[id], &apart, &epochs);
                group(draft, &apart);
            }
        }
        group(draft, &together);
    }
}
