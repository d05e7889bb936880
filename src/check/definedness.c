/* Undefined values in memory, and their uses. Shared and local memory keep the taint of what is stored in them. Global
 * memory only keeps whether a byte is defined, since nothing computed from an undefined value may be stored there. */
#include "check/access.h"

#include <string.h>

enum { ATOMIC_TAINT = VALUES + 1 };

static void report(const BuiltinCall *call, unsigned lane, uint32_t taint, const char *use) {
    const BlockState *block = block_of(call);
    uint32_t origin = taint >> IR_TAINT_SITE_SHIFT;
    json_t *finding = finding_for_lane(FINDING_UNINITIALIZED, call, lane, origin, call->site);
    if (!finding) return;
    PtxSite site = ptx_site(call->launch->kernel->module->ptx, origin);
    const char *instruction = site.instruction;
    /* Thrust's merges compare keys past the end of their own tiles, and discard the outcome. */
    if (strstr(instruction, ".shared") && site_is_toolkits(call->launch->kernel, origin)) {
        json_decref(finding);
        return;
    }
    bool shuffled = strstr(instruction, "shfl");
    const char *space = strstr(instruction, ".shared")   ? "shared "
                        : strstr(instruction, ".local")  ? "local "
                        : strstr(instruction, ".global") ? "global "
                                                         : "";
    if (shuffled)
        finding_say(finding, "this shuffle reads a lane that does not take part, and the value is used");
    else
        finding_say(finding, "this reads %smemory that was never written, and the value is used", space);
    finding_note_other(finding, "in %s, %s", thread_name(block->grid, block->number, call->first_thread + lane).text,
                       use);
    finding_end(finding, shuffled ? "ignore the result when the source lane is outside the mask or has exited"
                                  : "set it first: neither cudaMalloc nor a declaration clears memory");
}

static const char stored[] = "a result computed from it is stored to global memory here";

void on_use(const BuiltinCall *call) {
    const char *use =
        request_of(call).detail == IR_USE_BRANCH ? "it decides a branch here" : "it decides an address here";
    each_lane(lane, call->active) report(call, lane, call->arguments[1].u32[lane], use);
}

void count_at_barrier(const Access *access, unsigned lane) {
    uint32_t taint = access->call->arguments[ATOMIC_TAINT].u32[lane];
    if (taint) report(access->call, lane, taint, "it decides the result of a barrier here");
}

static uint32_t taint_in_memory(const Access *access, unsigned lane, uint64_t offset, unsigned bytes) {
    const Target *target = &access->target;
    uint32_t undefined = 0, origin = access->call->site << IR_TAINT_SITE_SHIFT;
    if (target->space == IR_GLOBAL) object_notice_host_writes(target->region->object, offset, bytes);
    for (unsigned i = 0; i < bytes; i++) {
        uint8_t state = target->states[offset + i];
        if (state & BYTE_IN_FLIGHT && target->space == IR_SHARED) return report_early_read(access, lane, offset + i), 0;
        undefined |= (uint32_t)(state != BYTE_DEFINED) << i;
        if (state == BYTE_HOLDS_UNDEFINED) origin = target->taints[(offset + i) / sizeof(uint32_t)] & ~IR_TAINT_BYTES;
    }
    return undefined ? origin | undefined : 0;
}

/* An object that was wholly defined gets its states back. */
static uint8_t *states_for(const Target *target, uint32_t taint) {
    Object *object = target->space == IR_GLOBAL ? target->region->object : NULL;
    if (!object || object->states || !taint || host_can_touch(object)) return object ? object->states : target->states;
    check_lock();
    uint8_t *states = object_states(object);
    check_unlock();
    return states;
}

static void put_taint(const Target *target, uint64_t offset, unsigned bytes, uint32_t taint) {
    uint8_t *states = states_for(target, taint);
    for (unsigned i = 0; states && i < bytes; i++) {
        bool undefined = taint >> i & 1;
        states[offset + i] = !undefined ? BYTE_DEFINED : target->taints ? BYTE_HOLDS_UNDEFINED : BYTE_FRESH;
        if (undefined && target->taints) target->taints[(offset + i) / sizeof(uint32_t)] = taint;
    }
}

void load_undefined(const Access *access, unsigned lane, uint64_t offset) {
    unsigned size = 1U << access->request.element_shift;
    for (unsigned i = 0; i <= access->request.last_element; i++)
        access->call->results[i].u32[lane] = taint_in_memory(access, lane, offset + i * size, size);
}

void store_undefined(const Access *access, unsigned lane, uint64_t offset) {
    unsigned size = 1U << access->request.element_shift, count = access->request.last_element + 1;
    for (unsigned i = 0; i < count; i++) {
        uint32_t taint = access->call->arguments[VALUES + count + i].u32[lane];
        bool is_used = access->target.space == IR_GLOBAL && taint & IR_TAINT_COMPUTED;
        if (is_used) report(access->call, lane, taint, stored);
        put_taint(&access->target, offset + i * size, size, is_used ? 0 : taint);
    }
}

void update_undefined(const Access *access, unsigned lane, uint64_t offset) {
    const BuiltinCall *call = access->call;
    uint32_t old = access->target.states ? taint_in_memory(access, lane, offset, access->bytes) : 0;
    uint32_t operand = call->arguments[ATOMIC_TAINT].u32[lane], taint = MAX(old, operand);
    if (access->request.detail == IR_ATOMIC_EXCHANGE)
        taint = operand;
    else if (taint)
        taint |= IR_TAINT_COMPUTED | IR_TAINT_BYTES;
    bool is_used = access->target.space == IR_GLOBAL && taint & IR_TAINT_COMPUTED;
    if (is_used) report(call, lane, taint, stored);
    call->results[0].u32[lane] = is_used ? 0 : old;
    put_taint(&access->target, offset, access->bytes, is_used ? 0 : taint);
}

void on_define(const BuiltinCall *call) {
    static const Lanes no_roots;
    Access access = {call, block_of(call), {.space = IR_GENERIC}, .roots = &no_roots};
    const Target *target = &access.target;
    each_lane(lane, call->active) {
        uint64_t address = call->arguments[ADDRESS].u64[lane];
        find_target(&access, lane, address);
        if (!target->states || !target_holds(target, address, 1)) continue;
        unsigned bytes = (unsigned)MIN(sizeof(uint64_t), target->high - address);
        put_taint(target, address - target->base, bytes, 0);
        if (target->space == IR_LOCAL) access.block->local_used = access.block->grid->shape.local_bytes;
    }
}

/* What an earlier call left in the frame is not this one's. */
void on_enter(const BuiltinCall *call) {
    const BlockState *block = block_of(call);
    size_t room = block->grid->shape.local_bytes;
    each_lane(lane, call->active) {
        size_t start = MIN(call->arguments[ADDRESS].u32[lane], room), bytes = call->arguments[2].u32[lane];
        memset(block->local.states + (call->first_thread + lane) * room + start, BYTE_FRESH, MIN(bytes, room - start));
    }
}
