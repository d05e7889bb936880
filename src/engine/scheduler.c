/* The general schedule of one cluster. A warp always runs the earliest region that any of its lanes may enter, so they
 * reconverge as soon as they can (thread frontiers: Diamos et al., MICRO 2011). Lanes that poll give way to the
 * warp's other lanes, then to other warps, then to other clusters. */
#include "engine/block.h"

#include <string.h>

enum {
    POLLS_PER_TURN = 64,
    POLLED_ROUNDS_PER_TURN = 256, /* in a loop that holds a barrier, lanes stop there and are never left polling */
    ROUNDS_PER_TURN = 4,
};

static CodeWarp *slots_of(const Runner *runner, const Block *block, const Warp *warp) {
    return (CodeWarp *)(block->context.slots + (size_t)(warp - block->warps) * runner->grid->code->image->slot_bytes);
}

static void add_group(Warp *warp, LaneGroup group) {
    uint32_t at = 0;
    for (; at < warp->group_count && warp->groups[at].region <= group.region; at++) {
        LaneGroup *other = &warp->groups[at];
        if (other->region != group.region || other->state != group.state || other->barrier != group.barrier) continue;
        other->lanes |= group.lanes;
        return;
    }
    for (uint32_t i = warp->group_count++; i > at; i--) warp->groups[i] = warp->groups[i - 1];
    warp->groups[at] = group;
}

static void take_lanes(Warp *warp, uint32_t lanes) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < warp->group_count; i++)
        if (warp->groups[i].lanes &= ~lanes) warp->groups[kept++] = warp->groups[i];
    warp->group_count = kept;
}

static void make_ready(Warp *warp, uint32_t lanes) {
    if (warp->group_count == 1 && warp->groups[0].lanes == lanes) {
        warp->groups[0].state = LANES_READY;
        warp->groups[0].barrier = 0;
        return;
    }
    for (uint32_t i = 0; i < warp->group_count;) {
        LaneGroup group = {warp->groups[i].region, warp->groups[i].lanes & lanes, LANES_READY, 0};
        i++;
        if (!group.lanes) continue;
        take_lanes(warp, group.lanes);
        add_group(warp, group);
        lanes &= ~group.lanes;
        i = 0;
    }
}

static uint32_t lanes_in(const Warp *warp, unsigned state) {
    uint32_t lanes = 0;
    for (uint32_t i = 0; i < warp->group_count; i++)
        lanes |= warp->groups[i].state == state ? warp->groups[i].lanes : 0;
    return lanes;
}

/* Those of `lanes` that ask for what the first of them does. */
static uint32_t asking_alike(const CodeWarp *slots, uint32_t lanes) {
    uint32_t request = slots->request[trailing_zeros(lanes)], differences = 0, alike = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) differences |= slots->request[lane] ^ request;
    if (!differences) return lanes;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) alike |= (uint32_t)(slots->request[lane] == request) << lane;
    return lanes & alike;
}

static bool has_arrived(const Warp *warp, unsigned barrier) {
    return warp->arrived[barrier] && !(warp->alive & ~warp->arrived[barrier]);
}

/* A barrier counts whole warps; one with no count of its own waits for all that have not exited. */
static void release_if_complete(Block *block, unsigned barrier) {
    uint32_t wanted = block->barriers[barrier].threads_wanted, arrived = block->barriers[barrier].warps_arrived;
    if (!arrived || arrived < (wanted ? divide_up(wanted, WARP_SIZE) : block->warps_alive)) return;
    for (Warp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
        if (!has_arrived(warp, barrier)) continue;
        uint32_t waiting = 0;
        for (uint32_t i = 0; i < warp->group_count; i++)
            if (warp->groups[i].state == LANES_AT_BARRIER && warp->groups[i].barrier == barrier)
                waiting |= warp->groups[i].lanes;
        make_ready(warp, waiting);
        warp->arrived[barrier] = 0;
    }
    block->barriers[barrier].warps_arrived = 0;
}

static void arrive(Block *block, Warp *warp, LaneGroup group, unsigned barrier, uint32_t threads_wanted) {
    add_group(warp, group);
    bool counted = has_arrived(warp, barrier);
    block->barriers_used = MAX(block->barriers_used, barrier + 1);
    warp->arrived[barrier] |= group.lanes;
    block->barriers[barrier].threads_wanted = threads_wanted;
    block->barriers[barrier].warps_arrived += !counted && has_arrived(warp, barrier);
    release_if_complete(block, barrier);
}

static void arrive_as_asked(Block *block, Warp *warp, const CodeWarp *slots, uint32_t region, uint32_t lanes,
                            bool waits) {
    for (uint32_t alike; lanes; lanes &= ~alike) {
        unsigned first = trailing_zeros(lanes), barrier = slots->request[first] % BARRIER_COUNT;
        alike = asking_alike(slots, lanes);
        LaneGroup group = {region, alike, waits ? LANES_AT_BARRIER : LANES_READY, waits ? barrier : 0};
        arrive(block, warp, group, barrier, (uint32_t)slots->offered[first]);
    }
}

static void retire(Block *block, Warp *warp, uint32_t lanes) {
    uint32_t before = warp->alive;
    warp->alive &= ~lanes;
    block->warps_alive -= !warp->alive;
    for (unsigned barrier = 0; barrier < block->barriers_used; barrier++) {
        bool counted = warp->arrived[barrier] && !(before & ~warp->arrived[barrier]);
        block->barriers[barrier].warps_arrived += !counted && has_arrived(warp, barrier);
        /* A warp that only arrived, and has since exited, no longer stands in for one that is to come. */
        if (counted && !warp->alive && !block->barriers[barrier].threads_wanted) {
            block->barriers[barrier].warps_arrived--;
            warp->arrived[barrier] = 0;
        }
        release_if_complete(block, barrier);
    }
}

typedef struct {
    Runner *runner;
    Block *block;
    Warp *warp;
    CodeWarp *slots;
    uint32_t last_pollers, polls;
    bool has_polled, has_left_wait; /* the second: for a block's barrier */
} Turn;

/* Lanes keep their turn while some of them get out on each trip, as in a compare-and-swap loop. */
static bool keeps_turn(Turn *turn, uint32_t lanes) {
    bool progress = lanes != turn->last_pollers && ++turn->polls < POLLS_PER_TURN;
    turn->last_pollers = lanes;
    return progress;
}

static void queue_at_gate(Turn *turn, uint32_t region, uint32_t lanes) {
    Warp *warp = turn->warp;
    LaneGroup group = {region, lanes, LANES_READY, 0};
    unsigned gate = code_region(turn->runner->grid->code, region)->gate;
    switch (gate) {
    case IR_GATE_POLL:
        turn->runner->builtin_site = code_region(turn->runner->grid->code, region)->site;
        turn->has_polled = true;
        group.state = keeps_turn(turn, lanes) ? LANES_READY : LANES_POLLING;
        break;
    case IR_GATE_WARP: group.state = LANES_AT_WARP; break;
    case IR_GATE_BLOCK:
        turn->has_left_wait = turn->has_polled;
        arrive(turn->block, warp, (LaneGroup){region, lanes, LANES_AT_BARRIER, 0}, 0, 0);
        return;
    case IR_GATE_BARRIER + IR_BARRIER_SYNC:
    case IR_GATE_BARRIER + IR_BARRIER_ARRIVE:
        arrive_as_asked(turn->block, warp, turn->slots, region, lanes, gate == IR_GATE_BARRIER + IR_BARRIER_SYNC);
        return;
    case IR_GATE_BARRIER + IR_BARRIER_CLUSTER_ARRIVE: warp->cluster_arrived |= lanes; break;
    case IR_GATE_BARRIER + IR_BARRIER_CLUSTER_WAIT: group.state = LANES_AT_CLUSTER; break;
    default: break;
    }
    add_group(warp, group);
}

static void run_lanes(Turn *turn, uint32_t region, uint32_t lanes) {
    CodeContext *context = &turn->block->context;
    uint32_t first = (uint32_t)(turn->warp - turn->block->warps) * WARP_SIZE, exited = lanes;
    take_lanes(turn->warp, lanes);
    turn->slots->running = lanes;
    context->wait_count = 0;
    code_function(turn->runner->grid->code, region)(context, first, first + WARP_SIZE, 1);
    for (uint32_t i = 0; i < context->wait_count; i++) exited &= ~context->waits[i].lanes;
    if (exited) retire(turn->block, turn->warp, exited);
    for (uint32_t i = 0; i < context->wait_count; i++)
        queue_at_gate(turn, context->waits[i].region, context->waits[i].lanes);
}

/* Those of `waiting` whose members are all among them, and name the same members. */
static uint32_t find_met(const Turn *turn, uint32_t waiting) {
    uint32_t met = 0;
    for (uint32_t alike; waiting; waiting &= ~alike) {
        alike = asking_alike(turn->slots, waiting);
        if (!(turn->slots->request[trailing_zeros(alike)] & turn->warp->alive & ~alike)) met |= alike;
    }
    return met;
}

/* Every lane reads the offers as they are now, whichever operation it is at. */
static void open_warp_gates(Turn *turn, uint32_t lanes) {
    LaneGroup groups[WARP_SIZE];
    uint32_t count = turn->warp->group_count;
    for (uint32_t i = 0; i < count; i++) groups[i] = turn->warp->groups[i];
    memcpy(turn->slots->exchanged, turn->slots->offered, sizeof turn->slots->offered);
    turn->slots->participants = lanes;
    for (uint32_t i = 0; i < count; i++)
        if (groups[i].lanes & lanes) run_lanes(turn, groups[i].region, groups[i].lanes & lanes);
}

static bool step(Turn *turn) {
    const Warp *warp = turn->warp;
    uint32_t at_warp_gates = 0;
    for (uint32_t i = 0; i < warp->group_count; i++) {
        LaneGroup group = warp->groups[i];
        uint32_t met = group.state == LANES_AT_WARP ? find_met(turn, group.lanes) : 0;
        if (met)
            open_warp_gates(turn, met);
        else if (group.state == LANES_READY)
            run_lanes(turn, group.region, group.lanes);
        if (met || group.state == LANES_READY) return true;
        if (group.state == LANES_AT_WARP) at_warp_gates |= group.lanes;
    }
    uint32_t met = find_met(turn, at_warp_gates);
    if (met) open_warp_gates(turn, met);
    return met;
}

/* A turn for each of a cluster's warps. */
typedef struct {
    bool insists; /* lanes whose members will never come go on without them */
    bool is_fair; /* see scheduler_run */
    bool has_polled, gives_way;
} Round;

/* Returns whether anything ran. */
static bool run_warp(Runner *runner, Block *block, Warp *warp, Round *round) {
    if (!warp->group_count || (warp->group_count == 1 && warp->groups[0].state == LANES_AT_BARRIER)) return false;
    Turn turn = {runner, block, warp, slots_of(runner, block, warp), .has_polled = lanes_in(warp, LANES_POLLING)};
    uint32_t through = lanes_in(warp, LANES_AT_CLUSTER) & warp->cluster_passed,
             woken = through | lanes_in(warp, LANES_POLLING);
    warp->cluster_passed &= ~through;
    if (woken) make_ready(warp, woken);
    uint32_t stranded = round->insists ? lanes_in(warp, LANES_AT_WARP) : 0;
    if (stranded) open_warp_gates(&turn, stranded);
    bool ran = stranded;
    while (!(round->is_fair && turn.has_left_wait) && step(&turn)) ran = true;
    round->has_polled |= turn.has_polled;
    round->gives_way = round->is_fair && turn.has_left_wait;
    return ran;
}

#define each_warp(block, warp, seat)                                                                                   \
    for (Block *block = (seat)->blocks; block < (seat)->blocks + (seat)->block_count; block++)                         \
        for (Warp *warp = block->warps; warp < block->warps + block->warp_count; warp++)

static bool pass_cluster_barrier(Seat *seat) {
    bool any = false;
    each_warp(block, warp, seat) {
        if (warp->alive & ~warp->cluster_arrived) return false;
        any |= warp->alive != 0;
    }
    each_warp(block, warp, seat) {
        warp->cluster_passed |= warp->cluster_arrived;
        warp->cluster_arrived = 0;
    }
    return any;
}

static _Noreturn void report_deadlock(Runner *runner, Seat *seat) {
    uint32_t site = 0, waiting = 0;
    if (runner->grid->observer) runner->grid->observer->waiting(seat->observed, true);
    each_warp(block, warp, seat) {
        if (!site && warp->group_count) site = code_region(runner->grid->code, warp->groups[0].region)->site;
        waiting += (uint32_t)__builtin_popcount(warp->alive);
    }
    const uint64_t *id = &seat->blocks->context.specials[IR_BLOCK_ID];
    char cause[200];
    snprintf(cause, sizeof cause,
             "deadlock: %u threads of block (%lu,%lu,%lu) wait at barriers that the others will never reach", waiting,
             id[0], id[1], id[2]);
    runner_fail(runner, site, STATUS_DEADLOCK, cause);
}

void scheduler_start(Seat *seat) {
    for (Block *block = seat->blocks; block < seat->blocks + seat->block_count; block++) {
        block->warps_alive = block->warp_count;
        block->barriers_used = 0;
        memset(block->barriers, 0, sizeof block->barriers);
    }
    each_warp(block, warp, seat) {
        memset(warp, 0, offsetof(Warp, groups));
        warp->alive = UINT32_MAX;
        add_group(warp, (LaneGroup){0, UINT32_MAX, LANES_READY, 0});
    }
}

ClusterState scheduler_run(Runner *runner, Seat *seat, bool is_fair) {
    uint64_t seed = schedule_seed();
    Round round = {.is_fair = is_fair};
    for (unsigned polling_rounds = 0, polled_rounds = 0;
         polling_rounds < ROUNDS_PER_TURN && polled_rounds < POLLED_ROUNDS_PER_TURN;) {
        bool ran = false, polling = false, alive = false;
        round.has_polled = false;
        for (Block *block = seat->blocks; block < seat->blocks + seat->block_count; block++) {
            runner->block = block;
            for (uint32_t i = 0; i < block->warp_count && !round.gives_way; i++) {
                Warp *warp = &block->warps[seed ? (i + seed) % block->warp_count : i];
                if (!run_warp(runner, block, warp, &round)) continue;
                ran = true;
                polling |= lanes_in(warp, LANES_POLLING) != 0;
            }
            alive |= block->warps_alive != 0;
        }
        if (!alive) return CLUSTER_DONE;
        ran |= pass_cluster_barrier(seat);
        if (round.gives_way) break;
        if (!ran && round.insists) report_deadlock(runner, seat);
        round.insists = !ran;
        polling_rounds += polling;
        polled_rounds += round.has_polled;
    }
    if (runner->grid->observer && runner->grid->observer->waiting(seat->observed, false))
        runner_fail(runner, runner->builtin_site, STATUS_DEADLOCK, "deadlock: its threads poll, and nothing changes");
    return CLUSTER_WAITING;
}
