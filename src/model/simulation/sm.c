/* Four warp schedulers. Each cycle, each issues the next instruction of its oldest warp that has its operands; the
 * others wait, which is how an SM hides latency. Blocks come in as others leave. */
#include "model/simulation/sm.h"

#include <math.h>
#include <string.h>

enum { MOST_SCHEDULED = 64 };

typedef struct Resident Resident;

typedef struct {
    Resident *block;
    const WarpTrace *trace;
    const uint32_t *at, *next; /* in its trace: the listed block that it is in, and the one after */
    uint32_t stride;           /* from one trip of an unrolled loop to the next */
    const Op *op, *end;
    float *results; /* when each is there */
    double held;    /* since its latest compare-and-swap, which may have taken a lock */
    double ready_at, issued_at, copies_done[2];
    WarpState waits_for;
    uint32_t stall_line, slot;
    bool is_at_barrier;
} Warp;

struct Resident {
    const BlockTrace *trace;
    Warp *warps;
    uint32_t warp_count, alive, arrived;
    double started, ended, whole_end;
};

typedef struct {
    Warp *warps[MOST_SCHEDULED]; /* oldest first */
    uint32_t count;
    double next_at, free_at;
    Server pipes[UNIT_branch + 1];
} Scheduler;

typedef struct {
    const Workload *work;
    const Listing *listing;
    const GpuTiming *timing;
    Prediction *prediction;
    ClassCost costs[CLASS_COUNT];
    MemoryPath memory;
    Scheduler schedulers[SCHEDULERS];
    const Op **makers;  /* by result */
    double *fetched_at; /* by listed block: when its first instruction arrived, or 0 */
    double next_launch, parameters_at, traced_time, whole_time;
    uint32_t blocks_started;
    SmRun run;
} Sm;

static void spend(const Sm *sm, const Warp *warp, WarpState state, double from, double to) {
    if (to <= from) return;
    sm->prediction->states[state] += to - from;
    if (!sm->prediction->picture || warp->slot >= MOST_PICTURED_WARPS) return;
    __auto_type row = &sm->prediction->picture->warps[warp->slot];
    uint32_t end = (uint32_t)fmin(to, UINT32_MAX);
    bool goes_on = row->count && row->steps[row->count - 1].state == state;
    if (end <= row->end || row->count == MOST_PICTURED_STEPS) return;
    row->count += !goes_on;
    row->steps[row->count - 1].state = state;
    row->steps[row->count - 1].cycles += end - row->end;
    row->end = end;
}

static void wait_until(Warp *warp, double time, WarpState state, uint32_t line) {
    if (time <= warp->ready_at) return;
    warp->ready_at = time;
    warp->waits_for = state;
    warp->stall_line = line;
}

static const Probe *probe_of(const Sm *sm, const Op *op) {
    return &sm->listing->probes.items[sm->listing->accesses.items[op->access].probe];
}

static WarpState state_behind(const Sm *sm, const Op *maker) {
    if (maker->class == CLASS_spill_load) return STATE_memory;
    if (maker->class != CLASS_access) return maker->class == CLASS_shuffle ? STATE_shared : STATE_arithmetic;
    IrSpace space = probe_of(sm, maker)->space;
    return space <= IR_GLOBAL || space == IR_LOCAL ? STATE_memory : STATE_shared;
}

static bool repeats(const Warp *warp, const uint32_t *end) {
    if (warp->at + UNROLLED_TRIPS * warp->stride > end) return false;
    for (unsigned trip = 1; trip < UNROLLED_TRIPS; trip++)
        if (warp->at[trip * warp->stride] != *warp->at) return false;
    return true;
}

/* Moves to the next listed block that has instructions. False at the end of the trace. */
static bool enter_block(const Sm *sm, Warp *warp) {
    const uint32_t *end = warp->trace->words + warp->trace->count;
    while (warp->next < end) {
        warp->at = warp->next;
        const ListedBlock *block = &sm->listing->blocks.items[*warp->at];
        warp->stride = 1 + block->access_count;
        bool unrolled = block->unrolled.count && repeats(warp, end);
        const Ops *ops = unrolled ? &block->unrolled : &block->ops;
        warp->next = warp->at + (unrolled ? UNROLLED_TRIPS : 1) * warp->stride;
        if (!ops->count) continue;
        warp->op = ops->items;
        warp->end = ops->items + ops->count;
        return true;
    }
    return false;
}

static void await_operands(Sm *sm, Warp *warp) {
    const Op *op = warp->op;
    for (unsigned i = 0; i < MOST_SOURCES; i++) {
        double there_at = warp->results[op->sources[i]];
        if (!there_at || there_at + sm->timing->crossing_latency <= warp->ready_at) continue;
        const Op *maker = sm->makers[op->sources[i]];
        if (maker->class != op->class && maker->class != CLASS_predicate) there_at += sm->timing->crossing_latency;
        wait_until(warp, there_at, state_behind(sm, maker), maker->line);
    }
    if (!sm->work->cold) return;
    double *fetched_at = &sm->fetched_at[op->result];
    if (!*fetched_at) *fetched_at = warp->issued_at + 1 + sm->timing->instruction_miss_time;
    wait_until(warp, *fetched_at, STATE_fetch, op->line);
}

static void start_block(Sm *sm, Resident *block, double now) {
    const Workload *work = sm->work;
    for (; sm->blocks_started < work->block_count && !block->alive; sm->blocks_started++) {
        now = fmax(now, fmax(sm->next_launch, sm->blocks_started * work->launch_interval));
        sm->run.starts[sm->blocks_started] = block->started = block->ended = block->whole_end = now;
        block->trace = &work->blocks[sm->blocks_started];
        for (uint32_t i = 0; i < work->recording->warp_count && block->alive < block->warp_count; i++) {
            Warp *warp = &block->warps[block->alive];
            const WarpTrace *trace = &block->trace->warps[i];
            Scheduler *scheduler = &sm->schedulers[warp->slot % SCHEDULERS];
            double idle_since = warp->issued_at;
            *warp = (Warp){block,
                           trace,
                           .next = trace->words,
                           .results = warp->results,
                           .slot = warp->slot,
                           .issued_at = idle_since};
            if (!trace->count || scheduler->count == MOST_SCHEDULED || !enter_block(sm, warp)) continue;
            warp->ready_at = now;
            warp->issued_at = now - 1;
            spend(sm, warp, STATE_idle, idle_since, now);
            await_operands(sm, warp);
            scheduler->warps[scheduler->count++] = warp;
            scheduler->next_at = fmin(scheduler->next_at, fmax(warp->ready_at, scheduler->free_at));
            block->alive++;
            now += sm->timing->warp_launch_interval;
        }
        sm->next_launch = now;
    }
}

static void release_barrier(Sm *sm, Resident *block, double now) {
    if (!block->arrived || block->arrived < block->alive) return;
    double time = now + sm->timing->barrier_latency;
    for (Warp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
        if (!warp->is_at_barrier) continue;
        Scheduler *scheduler = &sm->schedulers[warp->slot % SCHEDULERS];
        warp->is_at_barrier = false;
        warp->ready_at = time += sm->timing->barrier_per_warp;
        await_operands(sm, warp);
        scheduler->next_at = fmin(scheduler->next_at, fmax(warp->ready_at, scheduler->free_at));
    }
    block->arrived = 0;
}

static void retire(Sm *sm, Scheduler *scheduler, uint32_t place, double now) {
    Warp *warp = scheduler->warps[place];
    Resident *block = warp->block;
    memmove(&scheduler->warps[place], &scheduler->warps[place + 1], (--scheduler->count - place) * sizeof(Warp *));
    double ops = (double)warp->trace->ops, cycles = (now - block->started) * ops / (double)warp->trace->traced_ops;
    block->ended = fmax(block->ended, now);
    block->whole_end = fmax(block->whole_end, block->started + cycles);
    if (--block->alive) {
        release_barrier(sm, block, now);
        return;
    }
    sm->traced_time += block->ended - block->started;
    sm->whole_time += block->whole_end - block->started;
    sm->run.cycles = fmax(sm->run.cycles, block->ended);
    start_block(sm, block, block->ended + sm->timing->block_turnaround);
}

static TracedAccess traced(const Sm *sm, const Warp *warp, const Op *op) {
    return (TracedAccess){.bits = warp->at[op->trip * warp->stride + 1 + sm->listing->accesses.items[op->access].slot]};
}

/* The routine is mostly tests and branches, each waiting for the last. */
static void take_detour(const Sm *sm, Scheduler *scheduler, Warp *warp, const Op *op, double now) {
    double length = probe_of(sm, op)->bytes;
    scheduler->pipes[UNIT_issue].busy += length;
    scheduler->next_at = scheduler->free_at += length;
    wait_until(warp, now + length * (sm->timing->alu_latency + sm->timing->branch_latency) / 2, STATE_branch, op->line);
}

/* A lock's holders come one after another, so all but the first find its data in L2. */
static void follow_lock(Sm *sm, Warp *warp, const Probe *probe) {
    double round_trip = (sm->timing->l2_latency + sm->timing->l2_far_latency) / 2;
    if (probe->flags & ACCESS_CONTESTS) warp->held = round_trip;
    if (warp->held && probe->kind == ACCESS_LOAD && probe->space <= IR_GLOBAL) warp->held += round_trip;
    if (!(probe->flags & ACCESS_RELEASES)) return;
    sm->run.lock_held = fmax(sm->run.lock_held, warp->held);
    warp->held = 0;
}

static void issue_access(Sm *sm, Warp *warp, const Op *op, double now) {
    Delay delay = memory_path_access(&sm->memory, op->access, traced(sm, warp, op), warp->block->trace->lines, now);
    warp->results[op->result] = (float)delay.done;
    wait_until(warp, delay.accepted, STATE_pipe, op->line);
    follow_lock(sm, warp, probe_of(sm, op));
    if (probe_of(sm, op)->flags & ACCESS_BACKGROUND) warp->copies_done[1] = fmax(warp->copies_done[1], delay.done);
}

static void issue_spill(Sm *sm, Warp *warp, const Op *op, double now) {
    Delay delay = memory_path_spill(&sm->memory, op->class == CLASS_spill_store, warp->slot, op->access, now);
    warp->results[op->result] = (float)delay.done;
    wait_until(warp, delay.accepted, STATE_pipe, op->line);
}

static void issue_to_pipe(Sm *sm, Scheduler *scheduler, Warp *warp, const Op *op, double now) {
    ClassCost cost = sm->costs[op->class];
    if (op->class == CLASS_integer && scheduler->pipes[UNIT_imad].free_at < scheduler->pipes[UNIT_alu].free_at)
        cost = sm->costs[CLASS_imad];
    Server *pipe = cost.unit <= UNIT_branch ? &scheduler->pipes[cost.unit] : &sm->memory.servers[cost.unit];
    double start = cost.unit == UNIT_issue ? now : serve(pipe, now, cost.interval), done = start + cost.latency;
    if (op->class == CLASS_parameter && sm->work->cold) {
        if (!sm->parameters_at) sm->parameters_at = now + sm->timing->parameter_miss_latency;
        done = fmax(done, sm->parameters_at);
    }
    warp->results[op->result] = (float)done;
    wait_until(warp, start + 1, STATE_pipe, op->line);
    if (cost.unit == UNIT_branch) wait_until(warp, done, STATE_branch, op->line);
    if (op->class == CLASS_detour && traced(sm, warp, op).count) take_detour(sm, scheduler, warp, op, now);
    if (op->class == CLASS_fence && warp->held) warp->held += cost.latency;
    if (op->class == CLASS_fence) wait_until(warp, done, STATE_memory, op->line);
}

/* Background copies are waited for one barrier later, as in a pipeline of two stages. */
static void arrive(Sm *sm, Warp *warp, const Op *op, double now) {
    now = fmax(now, warp->copies_done[0]);
    warp->copies_done[0] = warp->copies_done[1];
    warp->is_at_barrier = true;
    wait_until(warp, INFINITY, STATE_barrier, op->line);
    warp->block->arrived++;
    release_barrier(sm, warp->block, now);
}

static void issue(Sm *sm, Scheduler *scheduler, uint32_t place, double now) {
    Warp *warp = scheduler->warps[place];
    double since = warp->issued_at + 1;
    if (warp->ready_at > since) {
        spend(sm, warp, warp->waits_for, since, warp->ready_at);
        if (sm->prediction->line_stalls) sm->prediction->line_stalls[warp->stall_line] += warp->ready_at - since;
    }
    spend(sm, warp, STATE_ready, warp->ready_at, now);
    spend(sm, warp, STATE_issuing, now, now + 1);
    serve(&scheduler->pipes[UNIT_issue], now, 1);
    scheduler->free_at = warp->ready_at = now + 1;
    warp->issued_at = now;

    const Op *op = warp->op++;
    sm->makers[op->result] = op;
    if (op->class == CLASS_access)
        issue_access(sm, warp, op, now);
    else if (op->class == CLASS_spill_load || op->class == CLASS_spill_store)
        issue_spill(sm, warp, op, now);
    else
        issue_to_pipe(sm, scheduler, warp, op, now);
    if (warp->op == warp->end && !enter_block(sm, warp))
        retire(sm, scheduler, place, warp->ready_at);
    else if (op->class == CLASS_barrier)
        arrive(sm, warp, op, now);
    else
        await_operands(sm, warp);
}

static void step(Sm *sm, Scheduler *scheduler) {
    double now = scheduler->next_at, soonest = INFINITY;
    for (uint32_t place = 0; place < scheduler->count; place++) {
        double ready_at = scheduler->warps[place]->ready_at;
        soonest = MIN(soonest, ready_at);
        if (ready_at > now) continue;
        scheduler->next_at = now + 1;
        issue(sm, scheduler, place, now);
        return;
    }
    scheduler->next_at = soonest;
}

static void seat_blocks(Sm *sm, Arena *arena) {
    const Workload *work = sm->work;
    uint32_t slot = 0;
    for (uint32_t i = 0; i < MIN(work->resident_blocks, work->block_count); i++) {
        Resident *block = arena_new(arena, Resident);
        block->warps = arena_array(arena, Warp, block->warp_count = work->warps_taken);
        for (Warp *warp = block->warps; warp < block->warps + block->warp_count; warp++)
            *warp = (Warp){.results = arena_array(arena, float, sm->listing->result_count), .slot = slot++};
        start_block(sm, block, 0);
    }
}

SmRun sm_run(const Workload *work, Arena *arena, Prediction *prediction) {
    const Listing *listing = work->recording->listing;
    Sm sm = {work,
             listing,
             &work->gpu->timing,
             prediction,
             .memory = memory_path_create(work, arena),
             .makers = arena_array(arena, const Op *, listing->result_count),
             .fetched_at = arena_array(arena, double, listing->result_count),
             .run.starts = arena_array(arena, double, work->block_count)};
    class_costs(sm.timing, sm.costs);
    if (work->scenario.fix == FIX_FP64) sm.costs[CLASS_fp64] = sm.costs[CLASS_fma];
    seat_blocks(&sm, arena);
    for (;;) {
        Scheduler *first = sm.schedulers;
        for (Scheduler *other = first + 1; other < sm.schedulers + SCHEDULERS; other++)
            if (other->next_at < first->next_at) first = other;
        if (first->next_at == INFINITY) break;
        step(&sm, first);
    }
    for (Unit unit = 0; unit < UNIT_COUNT; unit++) {
        prediction->busy[unit] += sm.memory.servers[unit].busy;
        for (unsigned i = 0; i < SCHEDULERS && unit <= UNIT_branch; i++)
            prediction->busy[unit] += sm.schedulers[i].pipes[unit].busy / SCHEDULERS;
    }
    sm.run.cycles = fmax(sm.run.cycles, memory_path_drained_at(&sm.memory));
    prediction->l2_bytes = sm.memory.l2_sectors * SECTOR_BYTES;
    sm.run.followed = sm.memory.followed;
    sm.run.first_atomic_at = sm.memory.first_atomic_at;
    sm.run.stretch = sm.traced_time > 0 ? sm.whole_time / sm.traced_time : 1;
    return sm.run;
}
