/* Barriers and warp operations: who comes to them, and what they order. The events on either side of each are enough
 * to tell, so this is the same under both schedules. Threads that have exited are waited for by neither. */
#include "check/grid.h"

#include <string.h>

enum { BARRIER_KIND = IR_EVENT_ALIGNED - 1, CLUSTER_BARRIER = 16 };
enum { NUMBER = 1, THREADS };
enum { MEMBERS = 1, OFFERED, SOURCE };

static const char barrier_hint[] = "move the barrier out of the condition or loop, so that every thread reaches it";
static const char mask_hint[] =
    "compute the mask with __ballot_sync before the branch, or let every lane run the operation";

/* Masks. */

static void report_absent(const BuiltinCall *call, uint32_t lanes, uint32_t site, uint32_t members, const char *where) {
    const BlockState *block = block_of(call);
    unsigned lane = trailing_zeros(lanes);
    json_t *finding = finding_for_lane(FINDING_INVALID_MASK, call, lane, site, 0);
    if (!finding) return;
    finding_say(finding, "the mask 0x%08x names lanes that do not run this operation", members);
    finding_note(finding, NULL, "lanes 0x%08x %s; the first is %s", lanes, where,
                 thread_name(block->grid, block->number, call->first_thread + lane).text);
    finding_end(finding, mask_hint);
}

static void check_absent(const BuiltinCall *call, const char *where) {
    WarpState *warp = warp_of(call);
    if (warp->absent & call->active)
        report_absent(call, warp->absent & call->active, warp->absent_site, warp->absent_members, where);
    warp->absent &= ~call->active;
}

static void report_outsider(const BuiltinCall *call, unsigned lane, uint32_t members) {
    const BlockState *block = block_of(call);
    json_t *finding = finding_for_lane(FINDING_INVALID_MASK, call, lane, call->site, 0);
    if (!finding) return;
    finding_say(finding, "lane %u runs this operation, but its mask 0x%08x leaves it out", lane, members);
    finding_note(finding, NULL, "it is %s", thread_name(block->grid, block->number, call->first_thread + lane).text);
    finding_end(finding, "name every lane that runs the operation, or keep the others from running it");
}

static uint32_t naming(const WarpState *warp, uint32_t lanes, uint32_t members) {
    uint32_t alike = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) alike |= (uint32_t)(warp->members[lane] == members) << lane;
    return lanes & alike;
}

static void complete_meeting(const BuiltinCall *call, uint32_t lanes) {
    WarpState *warp = warp_of(call);
    uint32_t others = 0;
    each_lane(lane, lanes) others |= (uint32_t)(warp->meetings[lane] != request_of(call).detail) << lane;
    if (others)
        report_absent(call, lanes & ~others, warp->sites[trailing_zeros(others)], warp->members[trailing_zeros(others)],
                      "run another kind of warp operation");
    warp->meeting &= ~lanes;
    if (request_of(call).detail == IR_MEETING_SYNC) order_lanes(block_of(call), warp, lanes);
    each_lane(lane, request_of(call).detail == IR_MEETING_SHUFFLE ? lanes : 0) {
        uint32_t source = warp->sources[lane] % WARP_SIZE;
        bool takes_part = (lanes & warp->members[lane]) >> source & 1;
        warp->taken[lane] = takes_part ? warp->offered[source]
                                       : warp->sites[lane] << IR_TAINT_SITE_SHIFT | IR_TAINT_COMPUTED | IR_TAINT_BYTES;
    }
}

void on_meet(const BuiltinCall *call) {
    WarpState *warp = warp_of(call);
    const Lanes *arguments = call->arguments;
    uint32_t strangers = 0;
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) strangers |= ~arguments[MEMBERS].u32[lane];
    if (call->active == UINT32_MAX && !strangers && request_of(call).detail == IR_MEETING_SYNC) {
        order_lanes(block_of(call), warp, UINT32_MAX);
        memset(call->results[1].u8, false, WARP_SIZE);
        return;
    }
    check_absent(call, "go on to another warp operation");
    each_lane(lane, call->active) {
        warp->members[lane] = arguments[MEMBERS].u32[lane];
        warp->offered[lane] = arguments[OFFERED].u32[lane];
        warp->sources[lane] = arguments[SOURCE].u32[lane];
        warp->sites[lane] = call->site;
        warp->meetings[lane] = (uint8_t)request_of(call).detail;
        if (!(warp->members[lane] >> lane & 1)) report_outsider(call, lane, warp->members[lane]);
    }
    warp->meeting |= call->active;
    for (uint32_t rest = call->active, alike; rest; rest &= ~alike) {
        uint32_t members = warp->members[trailing_zeros(rest)];
        alike = naming(warp, warp->meeting, members);
        uint32_t differing = members & call->active & ~alike;
        if (differing) report_absent(call, differing, call->site, members, "give another mask");
        if (!(members & ~alike)) complete_meeting(call, alike);
    }
    memcpy(call->results[0].u32, warp->taken, sizeof warp->taken);
    for (unsigned lane = 0; lane < WARP_SIZE; lane++) call->results[1].u8[lane] = warp->meeting >> lane & 1;
}

/* Lanes that are still meeting went on without some of their members. */
void on_part(const BuiltinCall *call) {
    WarpState *warp = warp_of(call);
    while (warp->meeting & call->active) {
        uint32_t members = warp->members[trailing_zeros(warp->meeting & call->active)];
        uint32_t alike = naming(warp, warp->meeting, members), missing = members & ~alike;
        uint32_t differing = missing & (warp->meeting | call->active);
        if (differing)
            report_absent(call, differing, call->site, members, "give another mask");
        else if (missing & warp->at_barrier)
            report_absent(call, missing & warp->at_barrier, call->site, members, "wait at a barrier");
        else if (missing & warp->bypassed)
            report_absent(call, missing & warp->bypassed, call->site, members, "branch round it");
        warp->absent = missing & ~differing & ~warp->at_barrier;
        warp->absent_site = call->site;
        warp->absent_members = members;
        complete_meeting(call, alike);
    }
    memcpy(call->results[0].u32, warp->taken, sizeof warp->taken);
}

void on_bypass(const BuiltinCall *call) {
    BlockState *block = block_of(call);
    if (request_of(call).detail) {
        check_absent(call, "branch round it");
        warp_of(call)->bypassed |= call->active;
    } else if (!block->bypass.site) {
        block->bypass.site = call->site;
        block->bypass.thread = call->first_thread + trailing_zeros(call->active);
    }
}

/* Barriers. */

/* Once a block's threads are out of step, every later barrier would be reported too. */
static void report_divergence(BlockState *block, Waiter at_barrier, Waiter other, const char *action) {
    if (block->has_diverged) return;
    block->has_diverged = true;
    json_t *finding =
        finding_for_thread(FINDING_BARRIER_DIVERGENCE, block, at_barrier.thread, at_barrier.site, other.site);
    if (!finding) return;
    finding_say(finding, "only some of the block's threads reach this barrier");
    finding_note(finding, NULL, "%s waits at it", thread_name(block->grid, block->number, at_barrier.thread).text);
    finding_note_other(finding, "%s %s", thread_name(block->grid, block->number, other.thread).text, action);
    finding_end(finding, barrier_hint);
}

static uint32_t first_argument(const BuiltinCall *call, unsigned row) {
    return call->arguments[row].u32[trailing_zeros(call->active)];
}

static bool is_for_whole_block(const BuiltinCall *call) {
    return (request_of(call).detail & BARRIER_KIND) == IR_BARRIER_SYNC && !first_argument(call, THREADS);
}

/* Any other barrier is a variable that its threads release and acquire. */
static void name_variable(const BuiltinCall *call, uint64_t addresses[WARP_SIZE]) {
    bool of_cluster = (request_of(call).detail & BARRIER_KIND) >= IR_BARRIER_CLUSTER_ARRIVE;
    each_lane(lane, call->active)
        addresses[lane] = sizeof(uint32_t) * (of_cluster ? CLUSTER_BARRIER : call->arguments[NUMBER].u32[lane]);
}

void on_arrive(const BuiltinCall *call) {
    BlockState *block = block_of(call);
    WarpState *warp = warp_of(call);
    IrBarrier kind = request_of(call).detail & BARRIER_KIND;
    if (warp->absent) check_absent(call, "go on to a barrier");
    if (kind == IR_BARRIER_SYNC || kind == IR_BARRIER_CLUSTER_WAIT) {
        warp->at_barrier |= call->active;
        warp->barrier_site = call->site;
    }
    if (!is_for_whole_block(call)) {
        uint64_t addresses[WARP_SIZE];
        if (kind == IR_BARRIER_CLUSTER_WAIT) return;
        name_variable(call, addresses);
        order_fence(call, IR_SCOPE_CLUSTER, IR_RELEASES);
        order_release(call, addresses, IR_SCOPE_CLUSTER);
        return;
    }
    warp->at_whole_barrier |= call->active;
    if (!(request_of(call).detail & IR_EVENT_ALIGNED) || first_argument(call, NUMBER)) return;
    Waiter here = {call->site, call->first_thread + trailing_zeros(call->active)}, first = block->barrier;
    /* The earlier of two is the one that some threads skipped. */
    if (!first.site)
        block->barrier = here;
    else if (first.site != here.site)
        report_divergence(block, first.site < here.site ? first : here, first.site < here.site ? here : first,
                          "waits at this other one");
}

void on_depart(const BuiltinCall *call) {
    uint64_t addresses[WARP_SIZE];
    if (is_for_whole_block(call)) return;
    name_variable(call, addresses);
    order_acquire(call, addresses, IR_SCOPE_CLUSTER, true);
    warp_of(call)->at_barrier &= ~call->active;
}

/* The first event after a whole block's barrier finds all the other warps still at it. */
void leave_whole_barrier(const BuiltinCall *call) {
    BlockState *block = block_of(call);
    const WarpState *warp = warp_of(call);
    Waiter waiter = {warp->barrier_site, call->first_thread + trailing_zeros(warp->at_whole_barrier & call->active)};
    if (block->bypass.site) report_divergence(block, waiter, block->bypass, "goes round it here");
    for (uint32_t i = 0; i < block->grid->shape.warp_count; i++)
        block->warps[i].at_barrier = block->warps[i].at_whole_barrier = 0;
    block->barrier.site = 0;
    order_barrier(block);
}
