/* From one SM's sample to the whole grid. */
#include "model/simulation/distributor.h"
#include "model/simulation/sm.h"

#include <math.h>

/* A grid is uneven if its longest warp does this much more than the average block's. */
#define UNEVEN 1.15

typedef struct {
    Workload work;
    double blocks_per_sm;
    double work_ratio; /* of the grid's average block to the sample's */
} Plan;

static BlockWork work_of(const Recording *recording, const BlockTrace *block) {
    BlockWork work = {0};
    for (const WarpTrace *warp = block->warps; warp < block->warps + recording->warp_count; warp++) {
        work.ops += (float)warp->ops;
        work.longest_warp = fmaxf(work.longest_warp, (float)warp->ops);
    }
    return work;
}

/* Of the recording's samples, the one whose blocks do most nearly the average. Returns the ratio. */
static double choose_sample(Workload *work) {
    const Recording *recording = work->recording;
    double average = (double)recording->all_ops / (double)recording->block_count, best = 1, error = INFINITY;
    for (uint32_t first = 0; first < recording->traced_count; first += work->block_count) {
        double ops = 0;
        for (uint32_t i = 0; i < work->block_count; i++) ops += work_of(recording, &recording->traces[first + i]).ops;
        double ratio = average * work->block_count / fmax(ops, 1);
        if (fabs(log(ratio)) >= error) continue;
        error = fabs(log(ratio));
        best = ratio;
        work->blocks = &recording->traces[first];
    }
    return best;
}

/* The same warps in blocks of another size: fewer of each block's, or more blocks at once. */
static double regroup(Workload *work, double blocks, int threads) {
    BlockNeeds needs = work->recording->needs;
    double all_threads = blocks * needs.threads;
    uint32_t warps = (uint32_t)threads / WARP_SIZE;
    needs.threads = threads;
    work->warps_taken = MIN(work->warps_taken, warps);
    work->resident_blocks = MAX((uint32_t)occupancy_of(work->gpu, needs).blocks * warps / work->warps_taken, 1);
    work->launch_interval *= (double)work->warps_taken / warps;
    return ceil(all_threads / WARP_SIZE / work->warps_taken);
}

static Plan make_plan(const Recording *recording, const GpuModel *gpu, bool cold, Scenario scenario) {
    double blocks = (double)recording->block_count;
    uint32_t warps = (uint32_t)divide_up((uint64_t)recording->needs.threads, WARP_SIZE);
    Plan plan = {.work = {recording, gpu, scenario, cold, recording->traces, recording->sample_count,
                          (uint32_t)recording->residency.blocks, warps,
                          .launch_interval = gpu->timing.block_launch_interval * gpu_cycles_per_ns(gpu)}};
    Workload *work = &plan.work;
    plan.work_ratio = choose_sample(work);
    if (scenario.fix == FIX_BLOCK_SIZE) blocks = regroup(work, blocks, scenario.threads);
    plan.blocks_per_sm = ceil(blocks / recording->launch->sm_count);
    work->block_count = (uint32_t)fmin(work->block_count, plan.blocks_per_sm);
    work->launch_interval *= blocks / plan.blocks_per_sm;
    work->sharers = (double)recording->block_count * warps / work->warps_taken / plan.blocks_per_sm;
    work->leads = blocks <= recording->launch->sm_count;
    return plan;
}

static double busiest(const Prediction *prediction, Unit first, Unit end) {
    double most = 0;
    for (Unit unit = first; unit < end; unit++) most = fmax(most, prediction->busy[unit]);
    return most;
}

/* The time that each further block adds, from the waves between the first and the last. */
static double steady_interval(const Workload *work, const SmRun *run, const Prediction *prediction) {
    uint32_t last = work->block_count - 1, waves = last / work->resident_blocks;
    if (waves < 2) return run->cycles / work->block_count;
    uint32_t span = (waves - 1) * work->resident_blocks;
    return fmax((run->starts[last] - run->starts[last - span]) / span,
                busiest(prediction, 0, UNIT_COUNT) / work->block_count);
}

/* Where all blocks start together and read the same data, the SM with least to do gets there first and waits for DRAM,
 * and the others cannot pass it. */
static double leader_cycles(const Plan *plan, Arena *arena) {
    Workload leader = plan->work;
    leader.leads = true;
    leader.block_count =
        MIN((uint32_t)(leader.recording->block_count / leader.recording->launch->sm_count), leader.block_count);
    SmRun run = sm_run(&leader, arena, &(Prediction){0});
    return run.cycles * run.stretch * plan->work_ratio;
}

/* What the coarse model needs, from the traced block with the longest warp, on an SM of its own. */
static CoarseCosts measure_costs(const Workload *work, Arena *arena) {
    const Recording *recording = work->recording;
    Workload alone = *work;
    for (const BlockTrace *block = recording->traces; block < recording->traces + recording->traced_count; block++)
        if (work_of(recording, block).longest_warp > work_of(recording, alone.blocks).longest_warp)
            alone.blocks = block;
    for (const BlockTrace *block = recording->stragglers; block; block = block->next)
        if (work_of(recording, block).longest_warp > work_of(recording, alone.blocks).longest_warp)
            alone.blocks = block;
    alone.block_count = 1;
    alone.sharers = 1;
    alone.cold = false;
    Prediction prediction = {0};
    SmRun run = sm_run(&alone, arena, &prediction);
    BlockWork done = work_of(recording, alone.blocks);
    return (CoarseCosts){run.cycles * run.stretch / fmax(done.longest_warp, 1),
                         busiest(&prediction, 0, UNIT_l2) * run.stretch / fmax(done.ops, 1),
                         work->gpu->timing.block_turnaround};
}

/* The coarse model runs the whole grid, and the sample too, which shows how far to trust it. */
static double uneven_cycles(const Workload *work, double sample_cycles, Arena *arena) {
    const Recording *recording = work->recording;
    CoarseCosts costs = measure_costs(work, arena);
    if (!recording->block_work || work->scenario.fix == FIX_BLOCK_SIZE)
        return costs.latency_per_op * (double)recording->longest_warp;
    BlockWork *sample = arena_array(arena, BlockWork, work->block_count);
    for (uint32_t i = 0; i < work->block_count; i++) sample[i] = work_of(recording, &work->blocks[i]);
    double coarse = distribute(sample, work->block_count, 1, work->resident_blocks, &costs, arena);
    double whole = distribute(recording->block_work, recording->block_count, recording->launch->sm_count,
                              work->resident_blocks, &costs, arena);
    return fmin(sample_cycles + whole - coarse, whole * fmax(sample_cycles / coarse, 1));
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

    if (run.followed && plan.blocks_per_sm <= work->resident_blocks) cycles = fmax(cycles, leader_cycles(&plan, arena));
    if ((double)recording->longest_warp > UNEVEN * (double)recording->longest_warps / (double)recording->block_count)
        cycles = fmax(cycles, uneven_cycles(work, run.cycles * run.stretch, arena));
    if (scenario.fix == FIX_DIVERGENCE)
        cycles = fmax(cycles * converged_share(recording), busiest(prediction, UNIT_l2, UNIT_COUNT));
    if (scenario.fix != FIX_ATOMICS) {
        /* Each winner of a contest must have heard of the one before. */
        double serial = fmax(recording->hottest_atomics,
                             (recording->most_contests - 1) * fmax(run.lock_held, gpu->timing.l2_far_latency));
        prediction->busy[UNIT_atomics] = fmax(prediction->busy[UNIT_atomics], serial);
        cycles = fmax(cycles, serial + run.first_atomic_at);
    }
    prediction->cycles = cycles;
    prediction->time_us = gpu->timing.empty_kernel_time + cycles / gpu_cycles_per_ns(gpu) / 1000;
}
