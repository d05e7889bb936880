#include "model/counters.h"

#include <math.h>

static void count_ops(const Ops *ops, const ClassCost *costs, double warps, double lanes, Counters *lines) {
    vec_each(op, ops) {
        Counters *line = &lines[op->line];
        line->instructions += warps;
        line->thread_instructions += lanes;
        line->operations[costs[op->class].unit] += warps;
        line->flops[costs[op->class].unit] += lanes * op->flops;
        if (op->class == CLASS_barrier) line->barriers += warps;
        if (op->class != CLASS_spill_load && op->class != CLASS_spill_store) continue;
        line->local_requests += warps;
        line->local_sectors += warps * LINE_BYTES / SECTOR_BYTES;
    }
}

/* How much of a loop's work its unrolled body does, if the trips were spread evenly over its entries. */
static double unrolled_share(const Recording *recording, uint32_t number) {
    const ListedBlock *block = &recording->listing->blocks.items[number];
    double trips = (double)recording->blocks[number].warps, entries = (double)recording->blocks[number - 1].warps;
    if (!block->unrolled.count || !trips) return 0;
    return entries > 0 && entries <= trips ? floor(trips / entries / UNROLLED_TRIPS) * UNROLLED_TRIPS * entries / trips
                                           : 1;
}

static void count_block(const Recording *recording, uint32_t number, const ClassCost *costs, Counters *lines) {
    const ListedBlock *block = &recording->listing->blocks.items[number];
    const BlockTally *tally = &recording->blocks[number];
    double share = number ? unrolled_share(recording, number) : 0, warps = (double)tally->warps,
           lanes = (double)tally->lanes;
    count_ops(&block->ops, costs, warps * (1 - share), lanes * (1 - share), lines);
    count_ops(&block->unrolled, costs, warps * share / UNROLLED_TRIPS, lanes * share / UNROLLED_TRIPS, lines);
    if (!block->branch_line) return;
    lines[block->branch_line - 1].branches += warps;
    lines[block->branch_line - 1].divergent_branches += (double)tally->diverged;
}

static void count_access(Counters *line, const Probe *probe, IrSpace space, const AccessTally *tally) {
    double requests = (double)tally->requests, units = (double)tally->units, excess = (double)tally->excess;
    AccessKind kind = probe->kind;
    if (kind >= ACCESS_CLOCK || (kind == ACCESS_LOAD && probe->flags & ACCESS_UNIFORM)) return;
    line->shared_load_wavefronts += (double)tally->retry_loads;
    if (kind == ACCESS_DETOUR) {
        line->instructions += requests * probe->bytes;
        line->thread_instructions += (double)tally->lanes * probe->bytes;
        line->operations[UNIT_alu] += requests * probe->bytes;
    } else if (kind == ACCESS_TEXTURE) {
        line->texture_requests += requests;
    } else if (kind == ACCESS_ATOMIC) {
        line->atomic_requests += requests;
        line->atomic_conflicts += excess;
    } else if (space == IR_LOCAL) {
        line->local_requests += requests;
        line->local_sectors += units;
    } else if (space == IR_CONST || space == IR_PARAM) {
        line->constant_requests += requests;
        line->constant_replays += excess;
    } else if (space == IR_SHARED) {
        *(kind == ACCESS_LOAD ? &line->shared_load_requests : &line->shared_store_requests) += requests;
        *(kind == ACCESS_LOAD ? &line->shared_load_wavefronts : &line->shared_store_wavefronts) += units;
        *(kind == ACCESS_LOAD ? &line->shared_load_conflicts : &line->shared_store_conflicts) += excess;
    } else {
        *(kind == ACCESS_LOAD ? &line->global_load_requests : &line->global_store_requests) += requests;
        *(kind == ACCESS_LOAD ? &line->global_load_sectors : &line->global_store_sectors) += units;
        *(kind == ACCESS_LOAD ? &line->global_load_bytes : &line->global_store_bytes) += (double)tally->bytes;
    }
}

void counters_by_line(const Recording *recording, const GpuTiming *timing, Counters *lines) {
    const Listing *listing = recording->listing;
    ClassCost costs[CLASS_COUNT];
    class_costs(timing, costs);
    for (uint32_t i = 0; i < listing->blocks.count; i++) count_block(recording, i, costs, lines);
    vec_each(access, &listing->accesses) {
        const Probe *probe = &listing->probes.items[access->probe];
        const IrSpace spaces[REACH_COUNT] = {probe->space, IR_SHARED, IR_LOCAL};
        Counters *line = &lines[access->line];
        for (Reach reach = 0; reach < (probe->space == IR_GENERIC ? REACH_COUNT : 1); reach++) {
            const AccessTally *tally = &recording->accesses[access->tally + reach];
            count_access(line, probe, spaces[reach], tally);
            const DramTally *dram = &recording->dram[access->tally + reach];
            double filled = recording->filled_share * (double)dram->partial_sectors * SECTOR_BYTES;
            line->dram_read_bytes += (double)dram->fetched_sectors * SECTOR_BYTES + filled;
            line->dram_write_bytes += filled;
            line->host_bytes += (double)dram->host_bytes;
        }
    }
}

void counters_add(Counters *sum, const Counters *more) {
    for (size_t i = 0; i < sizeof *sum / sizeof(double); i++) ((double *)sum)[i] += ((const double *)more)[i];
}

Counters counters_of(const Recording *recording, const Counters *lines) {
    Counters sum = {.dram_write_bytes = recording->written_back_bytes};
    for (uint32_t i = 0; i < recording->listing->lines.count; i++) counters_add(&sum, &lines[i]);
    return sum;
}
