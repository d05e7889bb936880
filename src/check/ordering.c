/* Happens-before within a launch, after "Memory Consistency Model" in the PTX ISA.
 *
 * Each block has a clock that ticks at barriers, warp syncs and fences, and those are followed exactly. For releases
 * and acquires, vector clocks over a million threads would cost too much. Instead releases are numbered in the order
 * they ran, and a thread is taken to know every release up to the latest it acquired, to any variable that it has
 * acquired from. That can only add order, so it may hide a race but never invents one. */
#include "check/grid.h"

#include <stdlib.h>
#include <string.h>

/* A longer search ends in the benefit of the doubt. */
enum { LONGEST_SEARCH = 512 };

static uint64_t variable_bit(uint64_t address, unsigned reach) {
    enum { PRIME = 61 };
    return UINT64_C(1) << (address / 4 + reach * (PRIME / 2)) % PRIME;
}

static void add_to_set(_Atomic uint64_t *set, uint64_t address) {
    if (variable_bit(address, 0) & ~*set) *set |= variable_bit(address, 0);
}

static size_t variable_index(uint64_t address, size_t count) { return address / 4 % (count - 3); }

static void learn(Knowledge *knowledge, const Knowledge *more) {
    knowledge->horizon = MAX(knowledge->horizon, more->horizon);
    knowledge->variables |= more->variables;
    knowledge->seen |= more->seen;
}

static uint32_t tick(BlockState *block) {
    if (block->clock + 1 < low_bits(block->grid->block_shift - RECORD_CLOCK_SHIFT)) return ++block->clock;
    block->out_of_clock = true;
    return block->clock;
}

static WarpOrder *order_of(BlockState *block, WarpState *warp) {
    if (warp->has_order) return warp->order;
    if (!warp->order) warp->order = malloc(sizeof *warp->order);
    warp->has_order = warp->order;
    block->out_of_clock |= !warp->order;
    return warp->order ? memset(warp->order, 0, sizeof *warp->order) : NULL;
}

void order_barrier(BlockState *block) {
    block->barrier_clock = tick(block);
    block->known = block->known_to_some;
}

void order_lanes(BlockState *block, WarpState *warp, uint32_t lanes) {
    uint32_t now = tick(block), joined[WARP_SIZE] = {0};
    if (lanes == UINT32_MAX) warp->synced = now;
    WarpOrder *order = lanes != UINT32_MAX || warp->has_order ? order_of(block, warp) : NULL;
    if (!order) return;
    Knowledge common = {0};
    each_lane(lane, lanes) learn(&common, &order->known[lane]);
    each_lane(lane, lanes) order->known[lane] = common;
    order->latest_meeting = now;
    if (lanes == UINT32_MAX) return;
    each_lane(lane, lanes)
        for (unsigned other = 0; other < WARP_SIZE; other++)
            joined[other] = MAX(joined[other], order->met[lane][other]);
    each_lane(lane, lanes) joined[lane] = now;
    each_lane(lane, lanes) memcpy(order->met[lane], joined, sizeof joined);
}

void order_fence(const BuiltinCall *call, IrScope scope, unsigned order) {
    BlockState *block = block_of(call);
    WarpOrder *warp = order_of(block, warp_of(call));
    if (!warp) return;
    each_lane(lane, order & IR_ACQUIRES ? call->active : 0) {
        learn(&warp->known[lane], &warp->pending[lane]);
        learn(&block->known_to_some, &warp->pending[lane]);
    }
    if (!(order & IR_RELEASES)) return;
    uint32_t now = tick(block);
    for (unsigned reach = 0; reach <= (scope == IR_SCOPE_DEVICE); reach++) {
        each_lane(lane, call->active) warp->fenced[reach][lane] = now;
        block->latest_fence[reach] = warp->latest_fence[reach] = now;
    }
}

static void log_release(BlockState *block, Release *release) {
    GridState *grid = block->grid;
    release->number = ++grid->release_count;
    release->issued = block->clock;
    if (!grid->logs) grid->logs = calloc(grid->block_count, sizeof *grid->logs);
    ReleaseLog *log = grid->logs ? &grid->logs[block->number] : NULL;
    if (log && log->count == log->capacity) {
        Release *grown = reallocarray(log->items, 2 * log->capacity + 1, sizeof *grown);
        if (!grown) return;
        log->items = grown;
        log->capacity = 2 * log->capacity + 1;
    }
    if (log) log->items[log->count++] = *release;
}

/* A fence by each thread, then a barrier, then one thread's flag is common and works, so the fence that a release needs
 * may be another thread's. */
static Release describe_release(const BuiltinCall *call, const WarpOrder *order, unsigned reach) {
    const BlockState *block = block_of(call);
    Release release = {.warp = call->first_thread / WARP_SIZE,
                       .warp_clock = MIN(MAX(order->latest_meeting, warp_of(call)->synced), order->latest_fence[reach]),
                       .block_clock = MIN(block->barrier_clock, block->latest_fence[reach])};
    each_lane(lane, call->active) {
        release.clock = MAX(release.clock, order->fenced[reach][lane]);
        release.lanes |= (uint32_t)(order->fenced[reach][lane] != 0) << lane;
    }
    return release;
}

static void release_within(const BuiltinCall *call, const uint64_t *addresses, WarpOrder *order, unsigned reach) {
    BlockState *block = block_of(call);
    GridState *grid = block->grid;
    Release release = describe_release(call, order, reach), *latest = &order->latest_release[reach];
    if (!release.lanes && release.warp_clock <= 1 && release.block_clock <= 1) return;
    each_lane(lane, call->active) release.variables |= variable_bit(addresses[lane], reach);
    pthread_mutex_lock(&grid->lock);
    if (memcmp(&release, latest, offsetof(Release, issued)) || release.variables & ~latest->variables) {
        log_release(block, &release);
        *latest = release;
    }
    each_lane(lane, reach == REACH_DEVICE ? call->active : 0) add_to_set(&grid->published, addresses[lane]);
    if (reach == REACH_DEVICE && !grid->variables) grid->variables = calloc(GRID_VARIABLES, sizeof(Knowledge));
    block->seat->has_variables = true;
    Knowledge *variables = reach == REACH_DEVICE ? grid->variables : block->seat->variables;
    each_lane(lane, variables ? call->active : 0) {
        Knowledge *variable =
            &variables[variable_index(addresses[lane], reach == REACH_DEVICE ? GRID_VARIABLES : SEAT_VARIABLES)];
        learn(variable, &(Knowledge){latest->number, variable_bit(addresses[lane], reach), 0});
        learn(variable, &order->known[lane]);
        learn(variable, &block->known);
    }
    pthread_mutex_unlock(&grid->lock);
}

void order_release(const BuiltinCall *call, const uint64_t addresses[WARP_SIZE], IrScope scope) {
    BlockState *block = block_of(call);
    WarpOrder *order = order_of(block, warp_of(call));
    for (unsigned reach = 0; order && reach <= (scope == IR_SCOPE_DEVICE); reach++)
        if (block->latest_fence[reach]) release_within(call, addresses, order, reach);
}

void order_acquire(const BuiltinCall *call, const uint64_t addresses[WARP_SIZE], IrScope scope, bool at_once) {
    BlockState *block = block_of(call);
    WarpOrder *order = order_of(block, warp_of(call));
    const Knowledge *far = scope == IR_SCOPE_DEVICE ? block->grid->variables : NULL;
    if (!order) return;
    if (far) pthread_mutex_lock(&block->grid->lock);
    each_lane(lane, call->active) {
        add_to_set(&block->grid->polled, addresses[lane]);
        add_to_set(&polled_anywhere, addresses[lane]);
        Knowledge seen = {.seen = variable_bit(addresses[lane], 0)}, acquired = seen;
        if (block->seat->has_variables)
            learn(&acquired, &block->seat->variables[variable_index(addresses[lane], SEAT_VARIABLES)]);
        if (far) learn(&acquired, &far[variable_index(addresses[lane], GRID_VARIABLES)]);
        learn(&order->pending[lane], &acquired);
        learn(&order->known[lane], at_once ? &acquired : &seen);
        learn(&block->known_to_some, &order->known[lane]);
    }
    if (far) pthread_mutex_unlock(&block->grid->lock);
}

bool order_may_be_polled(uint64_t address) { return polled_anywhere & variable_bit(address, 0); }

typedef enum { COVERS_NOTHING, COVERS_LANE, COVERS_WARP } Cover;

static Cover search_log(const ReleaseLog *log, const Knowledge *knowledge, uint32_t thread, uint32_t clock) {
    size_t low = COUNT_WHILE(i, log->count, log->items[i].issued <= clock);
    for (size_t i = low; i < log->count && log->items[i].number <= knowledge->horizon; i++) {
        const Release *release = &log->items[i];
        if (i - low == LONGEST_SEARCH) return COVERS_WARP;
        if (!(release->variables & knowledge->variables)) continue;
        if (clock < release->block_clock) return COVERS_WARP;
        if (release->warp != thread / WARP_SIZE) continue;
        if (clock < release->warp_clock) return COVERS_WARP;
        if (clock < release->clock && release->lanes >> thread % WARP_SIZE & 1) return COVERS_LANE;
    }
    return COVERS_NOTHING;
}

static Cover search(GridState *grid, const Knowledge *knowledge, Record record, uint32_t clock) {
    if (!knowledge->horizon) return COVERS_NOTHING;
    pthread_mutex_lock(&grid->lock);
    Cover cover = grid->logs
                      ? search_log(&grid->logs[record >> grid->block_shift], knowledge, record_thread(record), clock)
                      : COVERS_WARP;
    pthread_mutex_unlock(&grid->lock);
    return cover;
}

static uint32_t record_clock(const GridState *grid, Record record) {
    return (uint32_t)((record & low_bits(grid->block_shift)) >> RECORD_CLOCK_SHIFT);
}

bool order_precedes(BlockState *block, uint32_t thread, Record earlier, uint64_t address) {
    GridState *grid = block->grid;
    const WarpState *warp = &block->warps[thread / WARP_SIZE];
    uint32_t other = record_thread(earlier), clock = record_clock(grid, earlier);
    if (earlier >> grid->block_shift == block->number) {
        if (other == thread || clock < block->barrier_clock) return true;
        uint32_t met = warp->has_order ? warp->order->met[thread % WARP_SIZE][other % WARP_SIZE] : 0;
        if (other / WARP_SIZE == thread / WARP_SIZE && clock < MAX(warp->synced, met)) return true;
    }
    Record its_warp = earlier >> (RECORD_THREAD_SHIFT + WARP_BITS);
    if (its_warp == block->known_ordered) return true;
    Knowledge knowledge = block->known;
    Cover cover = search(grid, &knowledge, earlier, clock);
    if (cover == COVERS_WARP) block->known_ordered = its_warp;
    if (cover) return true;
    if (warp->has_order) learn(&knowledge, &warp->order->known[thread % WARP_SIZE]);
    /* Reading a variable strongly orders the strong accesses that led to its value, with no fence. */
    if (record_scope(earlier) && knowledge.seen & variable_bit(address, 0)) return true;
    return search(grid, &knowledge, earlier, clock);
}

/* A load has its value by the time that its block has passed a barrier, so no later store can change what it read.
 * A flag that the block then stores therefore needs no fence to let others overwrite that. In-place compaction relies
 * on it. Which flag the writer saw is not followed. */

void order_signal(BlockState *block) {
    GridState *grid = block->grid;
    if (block->barrier_clock == 1) return;
    if (!grid->signalled) {
        pthread_mutex_lock(&grid->lock);
        if (!grid->signalled) grid->signalled = calloc(grid->block_count, sizeof *grid->signalled);
        pthread_mutex_unlock(&grid->lock);
    }
    if (grid->signalled) grid->signalled[block->number] = block->barrier_clock;
    block->has_signalled = true;
}

bool order_has_signalled(const GridState *grid, uint64_t block) { return grid->signalled && grid->signalled[block]; }

bool order_read_has_ended(const BlockState *block, uint32_t thread, Record read) {
    const GridState *grid = block->grid;
    const WarpState *warp = &block->warps[thread / WARP_SIZE];
    bool has_seen = block->known.seen || (warp->has_order && warp->order->known[thread % WARP_SIZE].seen);
    return block->has_polled_device && has_seen && grid->signalled &&
           record_clock(grid, read) < grid->signalled[read >> grid->block_shift];
}

/* Moments, for comparisons that are made later. */

Moment order_moment(BlockState *block, uint32_t thread) {
    const WarpState *warp = &block->warps[thread / WARP_SIZE];
    Moment moment = {block->number, thread, tick(block), warp->synced, block->barrier_clock, block->known};
    if (warp->has_order) {
        moment.warp_clock = MAX(moment.warp_clock, warp->order->latest_meeting);
        learn(&moment.known, &warp->order->known[thread % WARP_SIZE]);
    }
    if (block->out_of_clock) moment.block_clock = UINT32_MAX;
    return moment;
}

bool moment_follows(GridState *grid, const Moment *moment, Record record) {
    uint32_t other = record_thread(record), clock = record_clock(grid, record);
    uint32_t limit = other == moment->thread                           ? moment->clock
                     : other / WARP_SIZE == moment->thread / WARP_SIZE ? moment->warp_clock
                                                                       : 0;
    if (record >> grid->block_shift == moment->block && clock < MAX(limit, moment->block_clock)) return true;
    return search(grid, &moment->known, record, clock);
}
