/* From one SM's sample to the whole grid. */
#include "model/simulation/sm.h"

#include <math.h>

typedef struct {
    Workload work;
    double blocks_per_sm;
    double work_ratio; /* of the grid's average block to the sample's */
} Plan;

static double sampled_ops(const Workload *work) {
    double ops = 0;
    for (uint32_t i = 0; i < work->block_count; i++)
        for (uint32_t warp = 0; warp < work->recording->warp_count; warp++)
            ops += (double)work->blocks[i].warps[warp].ops;
    return ops;
}

/* The same warps in blocks of another size: fewer of each block's, or more blocks at once. */
static double regroup(Workload *work, double blocks, int threads) {
    const Recording *recording = work->recording;
    BlockNeeds needs = recording->needs;
    double all_threads = blocks * needs.threads;
    uint32_t warps = (uint32_t)threads / WARP_SIZE;
    needs.threads = threads;
    work->warps_taken = MIN(work->warps_taken, warps);
    work->resident_blocks = MAX((uint32_t)occupancy_of(work->gpu, needs).blocks * warps / work->warps_taken, 1);
    work->launch_interval *= (double)work->warps_taken / warps;
    return ceil(all_threads / WARP_SIZE / work->warps_taken);
}

static Plan make_plan(const Recording *recording, const GpuModel *gpu, bool cold, Scenario scenario) {
    double sm_count = recording->launch->sm_count, blocks = (double)recording->block_count;
    Workload work = {recording,
                     gpu,
                     scenario,
                     cold,
                     recording->samples,
                     recording->sample_count,
                     (uint32_t)recording->residency.blocks,
                     (uint32_t)divide_up((uint64_t)recording->needs.threads, WARP_SIZE),
                     .launch_interval = gpu->timing.block_launch_interval * gpu_cycles_per_ns(gpu)};
    double sampled = sampled_ops(&work);
    Plan plan = {.work_ratio = sampled > 0 ? (double)recording->all_ops / blocks / (sampled / work.block_count) : 1};
    if (scenario.fix == FIX_BLOCK_SIZE) blocks = regroup(&work, blocks, scenario.threads);
    plan.blocks_per_sm = ceil(blocks / sm_count);
    work.block_count = (uint32_t)fmin(work.block_count, plan.blocks_per_sm);
    work.sharers = blocks / plan.blocks_per_sm;
    work.launch_interval *= work.sharers;
    if (scenario.fix == FIX_BLOCK_SIZE)
        work.sharers *= (double)recording->block_count *
                        (double)divide_up((uint64_t)recording->needs.threads, WARP_SIZE) / (blocks * work.warps_taken);
    plan.work = work;
    return plan;
}

/* The time that each further block adds, from the waves between the first and the last. */
static double steady_interval(const Workload *work, const SmRun *run, const Prediction *prediction) {
    uint32_t last = work->block_count - 1, waves = last / work->resident_blocks;
    double busiest = 0;
    for (Unit unit = 0; unit < UNIT_COUNT; unit++) busiest = fmax(busiest, prediction->busy[unit] / work->block_count);
    if (waves < 2) return run->cycles / work->block_count;
    uint32_t span = (waves - 1) * work->resident_blocks;
    return fmax((run->starts[last] - run->starts[last - span]) / span, busiest);
}

/* A grid lasts at least as long as its longest warp would with an SM to itself. */
static double longest_warp_cycles(const Workload *work, Arena *arena) {
    Workload alone = *work;
    uint64_t most = 0;
    for (uint32_t i = 0; i < work->block_count; i++) {
        for (uint32_t warp = 0; warp < work->recording->warp_count; warp++) {
            if (work->blocks[i].warps[warp].ops <= most) continue;
            most = work->blocks[i].warps[warp].ops;
            alone.blocks = &work->blocks[i];
        }
    }
    alone.block_count = 1;
    alone.sharers = 1;
    SmRun run = sm_run(&alone, arena, &(Prediction){0});
    return run.longest_ops > 0 ? run.longest_cycles * (double)work->recording->longest_warp / run.longest_ops : 0;
}

/* Warps whose lanes all went the same way would issue only for the lanes that are active now. */
static double converged_share(const Recording *recording) {
    double issued = 0, needed = 0;
    for (uint32_t i = 0; i < recording->listing->blocks.count; i++) {
        issued += (double)recording->blocks[i].warps * recording->listing->blocks.items[i].ops.count;
        needed += (double)recording->blocks[i].lanes * recording->listing->blocks.items[i].ops.count;
    }
    return issued > 0 ? needed / issued * (double)recording->blocks->warps / (double)recording->blocks->lanes : 1;
}

void predict(const Recording *recording, const GpuModel *gpu, bool cold, Scenario scenario, Arena *arena,
             Prediction *prediction) {
    Plan plan = make_plan(recording, gpu, cold, scenario);
    const Workload *work = &plan.work;
    SmRun run = sm_run(work, arena, prediction);
    double scale = run.stretch * plan.work_ratio, cycles = run.cycles;
    if (plan.blocks_per_sm > work->block_count)
        cycles += (plan.blocks_per_sm - work->block_count) * steady_interval(work, &run, prediction);
    cycles = fmax(cycles * scale, (plan.blocks_per_sm - 1) * work->launch_interval);
    for (Unit unit = 0; unit < UNIT_COUNT; unit++)
        prediction->busy[unit] *= scale * plan.blocks_per_sm / work->block_count;

    prediction->l2_bytes *= scale * (double)recording->block_count / work->block_count;

    double average_warp = (double)recording->all_ops / (double)recording->block_count / work->warps_taken;
    if ((double)recording->longest_warp > 1.25 * average_warp) cycles = fmax(cycles, longest_warp_cycles(work, arena));
    if (scenario.fix == FIX_DIVERGENCE)
        cycles =
            fmax(cycles * converged_share(recording), fmax(prediction->busy[UNIT_dram], prediction->busy[UNIT_l2]));
    if (scenario.fix != FIX_ATOMICS) {
        double contended = (double)recording->hottest_atomics * gpu->timing.atomic_address_interval;
        prediction->busy[UNIT_atomics] = fmax(prediction->busy[UNIT_atomics], contended);
        cycles = fmax(cycles, contended + run.starts[MIN(work->resident_blocks, work->block_count - 1)]);
    }
    prediction->cycles = cycles;
    prediction->time_us = gpu->timing.empty_kernel_time + cycles / gpu_cycles_per_ns(gpu) / 1000;
}
