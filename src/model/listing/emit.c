/* Writes out each block's machine instructions with what they wait for, unrolls the loops that ptxas would, and has
 * them ordered. */
#include "model/listing/draft.h"

#include <string.h>

enum {
    DEEPEST_FOLD = 6,
    LONGEST_UNROLLED = 40,  /* machine instructions in one trip */
    RESERVED_REGISTERS = 3, /* the stack pointer, and two that ptxas adds to its count */
    FEWEST_FREE_REGISTERS = 8,
};

static const char letters[] = {
#define CLASS(name, letter, unit, interval, latency) letter,
#include "model/classes.def"
#undef CLASS
};

static OpClass class_of(char letter) {
    return (OpClass)((const char *)memchr(letters, letter, sizeof letters) - letters);
}

/* A recipe's instructions are numbered in a row; `result` is the last on its chain. */
static void number_results(Draft *draft, uint32_t *firsts) {
    uint32_t count = 1;
    ir_each_block(block, draft->function) {
        ir_each_inst(inst, block) {
            Choice *choice = choice_of(draft, inst);
            firsts[inst->id] = count;
            for (const char *letter = choice->recipe; letter && *letter; letter++, count++) {
                if (*letter == ',')
                    letter++;
                else if (class_of(*letter) < CLASS_branch || !choice->result)
                    choice->result = count;
            }
        }
    }
    draft->listing->result_count = count;
}

/* With too many to wait for, the latest will do. */
static void add_source(DraftOp *op, uint32_t result, bool carried) {
    unsigned place = 0;
    for (unsigned i = 0; i < MOST_SOURCES; i++) {
        if (op->op.sources[i] == result) return;
        if (op->op.sources[i] < op->op.sources[place]) place = i;
    }
    if (op->op.sources[place] > result) return;
    op->op.sources[place] = result;
    op->carried = (uint8_t)((op->carried & ~(1U << place)) | (unsigned)carried << place);
}

static void add_inputs(const Draft *draft, DraftOp *op, const IrInst *of, bool carried, unsigned depth) {
    vec_each(input, &choice_of(draft, of)->inputs) {
        const Choice *choice = choice_of(draft, *input);
        bool from_last_trip = carried || (of->op == IR_phi && (*input)->id >= of->id);
        if (choice->result)
            add_source(op, choice->result, from_last_trip);
        else if (depth < DEEPEST_FOLD)
            add_inputs(draft, op, *input, from_last_trip, depth + 1);
    }
}

static bool steps_counter(const IrInst *inst) {
    const IrInst *phi = inst->op == IR_add && inst->args[1]->op == IR_const ? inst->args[0] : NULL;
    for (uint32_t i = 0; phi && phi->op == IR_phi && i < phi->arg_count; i++)
        if (phi->args[i] == inst) return true;
    return false;
}

static unsigned registers_for(const Draft *draft, const IrInst *inst) {
    const Choice *choice = choice_of(draft, inst);
    if (choice->access_count && ir_has(inst, OP_MASKED) && inst->op != IR_store) {
        const Listing *listing = draft->listing;
        const Probe *probe = &listing->probes.items[listing->accesses.items[choice->first_access].probe];
        return probe->flags & ACCESS_UNIFORM ? 0 : (unsigned)divide_up(probe->bytes, 4);
    }
    return inst->type <= IR_I1 || ir_has(inst, OP_LEAF) ? 0 : inst->type == IR_I64 ? 2 : 1;
}

static void emit_recipe(Draft *draft, DraftOps *ops, const IrInst *inst, uint32_t result) {
    const Choice *choice = choice_of(draft, inst);
    const IrInst *branch = inst->block->last;
    const IrBlock *from = inst->block->predecessors.count == 1 ? inst->block->predecessors.items[0] : NULL;
    bool is_predicated =
        from && draft->owners[from->id] == draft->owners[inst->block->id] && from->id < inst->block->id;
    const IrInst *guard = is_predicated && !ir_has(inst, OP_LEAF) ? from->last : NULL;
    uint32_t chain = 0, access = choice->first_access;
    for (const char *letter = choice->recipe; letter && *letter; letter++, result++) {
        bool beside = *letter == ',';
        letter += beside;
        DraftOp op = {.op = {.class = class_of(*letter), .result = result, .line = draft_line(draft, inst->site)}};
        op.steers = inst == branch || steps_counter(inst) || (branch->arg_count && branch->args[0] == inst);
        if (op.op.class == CLASS_detour && !choice->access_count) op.op.class = CLASS_branch;
        if (op.op.class == CLASS_access || op.op.class == CLASS_detour) op.op.access = access++;
        if (chain && (!beside || *letter == 'x'))
            add_source(&op, chain, false);
        else if (*letter != 'u')
            add_inputs(draft, &op, inst, false, 0);
        if (!chain && guard) add_inputs(draft, &op, guard, false, 0);
        if (result == choice->result) {
            op.width = (uint8_t)registers_for(draft, inst);
            op.op.flops = choice->flops;
        }
        if (!beside && class_of(*letter) < CLASS_branch) chain = result;
        vec_push(draft->arena, ops, op);
    }
}

/* The stack pointer, the descriptor of global memory, and the window of shared memory. */
static void emit_prologue(Draft *draft, DraftOps *ops) {
    for (const char *letter = draft->listing->cooperates ? "kkuuu" : "kk"; *letter; letter++) {
        Op op = {.class = class_of(*letter), .result = draft->listing->result_count++};
        op.line = draft_line(draft, ir_entry(draft->function)->first->site);
        vec_push(draft->arena, ops, (DraftOp){.op = op});
    }
}

/* A loop of one short block that counts in constant steps, unless a pragma forbids it. */
static bool is_unrolled(const Draft *draft, const Region *region, const DraftOps *ops) {
    const IrBlock *head = region->members.items[0];
    const IrInst *branch = region->members.items[region->members.count - 1]->last;
    if ((region->successors[0] != head && region->successors[1] != head) || branch->op != IR_branch) return false;
    if (ops->count > LONGEST_UNROLLED) return false;
    for (uint32_t i = 0; i + 1 < ops->count; i++)
        if (ops->items[i].op.class >= CLASS_branch) return false;
    const IrInst *test = branch->args[0];
    bool counts = false;
    for (uint32_t i = 0; ir_has(test, OP_COMPARES) && i < 2; i++)
        counts |= steps_counter(test->args[i]) && !ir_in_loop(ir_loop_of(&draft->cfg, head), test->args[!i]->block);
    return counts && !ptx_loop_stays_rolled(draft->source->module, branch->site);
}

static const DraftOp *find_result(const DraftOps *ops, uint32_t result) {
    vec_each(op, ops)
        if (op->op.result == result) return op;
    return NULL;
}

/* The last trip keeps the results' numbers, which the rest of the kernel waits for. Only it steers. */
static DraftOps unroll(Draft *draft, const DraftOps *ops) {
    DraftOps all = {0};
    uint32_t spare = draft->listing->result_count;
    draft->listing->result_count += (UNROLLED_TRIPS - 1) * ops->count;
    for (unsigned trip = 0; trip < UNROLLED_TRIPS; trip++) {
        bool is_last = trip == UNROLLED_TRIPS - 1;
        vec_each(original, ops) {
            if (original->steers && !is_last) continue;
            DraftOp op = *original;
            op.op.trip = (uint8_t)trip;
            op.is_used_elsewhere &= is_last;
            if (!is_last) op.op.result = spare + trip * ops->count + (uint32_t)(original - ops->items);
            for (unsigned i = 0; i < MOST_SOURCES; i++) {
                const DraftOp *source = find_result(ops, op.op.sources[i]);
                int from = (int)trip - (op.carried >> i & 1);
                if (!source || from < 0 || from == UNROLLED_TRIPS - 1) continue;
                op.carried = (uint8_t)(source->steers ? op.carried | 1U << i : op.carried & ~(1U << i));
                if (!source->steers)
                    op.op.sources[i] = spare + (uint32_t)from * ops->count + (uint32_t)(source - ops->items);
            }
            vec_push(draft->arena, &all, op);
        }
    }
    return all;
}

/* For each block, the registers that hold values from before it for later, or for the next trip of a loop. */
static uint32_t *count_occupied(const Draft *draft, DraftOps *lists) {
    uint32_t count = draft->regions.count, results = draft->listing->result_count;
    DraftOp **makers = arena_array(draft->arena, DraftOp *, results);
    uint32_t *homes = arena_array(draft->arena, uint32_t, results),
             *ends = arena_array(draft->arena, uint32_t, results);
    for (uint32_t block = 0; block < count; block++) {
        vec_each(op, &lists[block]) {
            makers[op->op.result] = op;
            homes[op->op.result] = block;
        }
    }
    for (uint32_t block = 0; block < count; block++) {
        vec_each(op, &lists[block]) {
            for (unsigned i = 0; i < MOST_SOURCES; i++) {
                uint32_t source = op->op.sources[i];
                if (!makers[source] || (homes[source] == block && !(op->carried >> i & 1))) continue;
                makers[source]->is_used_elsewhere = true;
                ends[source] = MAX(ends[source], block);
            }
        }
    }
    uint32_t *occupied = arena_array(draft->arena, uint32_t, count + 1);
    for (uint32_t result = 1; result < results; result++) {
        if (!makers[result] || ends[result] <= homes[result]) continue;
        occupied[homes[result] + 1] += makers[result]->width;
        occupied[ends[result] + 1] -= makers[result]->width;
    }
    for (uint32_t block = 1; block <= count; block++) occupied[block] += occupied[block - 1];
    return occupied;
}

/* Within a long block, any value may have to wait in memory. */
static void weigh_spills(Draft *draft, ListedBlock *block, const DraftOps *ops, uint32_t taken_over) {
    enum { OPS_PER_SPILL = 16 };
    draft->listing->may_spill = true;
    uint32_t operands = 0, handed_on = 0, first = ops->items->op.result;
    vec_each(op, ops) {
        handed_on += op->is_used_elsewhere ? op->width : 0;
        for (unsigned i = 0; i < MOST_SOURCES; i++) operands += op->op.sources[i] && op->op.sources[i] < first;
    }
    block->spill_weights[0] = 1 + ops->count / OPS_PER_SPILL + MIN(operands, taken_over);
    block->spill_weights[1] = 1 + ops->count / OPS_PER_SPILL + handed_on;
}

void draft_emit(Draft *draft) {
    uint32_t *firsts = arena_array(draft->arena, uint32_t, draft->function->inst_count);
    number_results(draft, firsts);
    DraftOps *lists = arena_array(draft->arena, DraftOps, draft->regions.count);
    emit_prologue(draft, lists);
    for (uint32_t i = 0; i < draft->regions.count; i++)
        vec_each(member, &draft->regions.items[i]->members)
            ir_each_inst(inst, *member) emit_recipe(draft, &lists[i], inst, firsts[inst->id]);
    const uint32_t *occupied = count_occupied(draft, lists);
    for (uint32_t i = 0; i < draft->regions.count; i++) {
        ListedBlock *block = &draft->listing->blocks.items[i];
        int64_t left = (int64_t)draft->source->registers - RESERVED_REGISTERS - occupied[i];
        uint32_t registers = (uint32_t)MAX(left, FEWEST_FREE_REGISTERS), used = registers;
        block->ops = draft_order(draft, &lists[i], &used);
        if (lists[i].count && MAX(occupied[i] + used, occupied[i + 1]) + RESERVED_REGISTERS > draft->source->registers)
            weigh_spills(draft, block, &lists[i], occupied[i]);
        if (!is_unrolled(draft, draft->regions.items[i], &lists[i])) continue;
        DraftOps unrolled = unroll(draft, &lists[i]);
        block->unrolled = draft_order(draft, &unrolled, &registers);
    }
}
