/* cp.async. Its write may land at any time from its instruction to its thread's wait for it. The bytes are in flight
 * meanwhile, so that any read of them is a race, and the wait then makes the write's record new again. */
#include "check/access.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PENDING = 128 };

typedef struct {
    uint32_t lanes, bytes;
    uint32_t offsets[WARP_SIZE], groups[WARP_SIZE];
} Copy;

typedef struct PendingCopies {
    uint32_t committed[WARP_SIZE], count;
    Copy copies[MOST_PENDING];
} PendingCopies;

static PendingCopies *copies_of(WarpState *warp) {
    if (!warp->copies) warp->copies = calloc(1, sizeof *warp->copies);
    if (warp->copies && !warp->has_copies) memset(warp->copies, 0, offsetof(PendingCopies, copies));
    warp->has_copies = warp->copies;
    return warp->copies;
}

static Record *write_at(const BlockState *block, uint64_t offset) {
    const Page *page = block->region.pages[offset / PAGE_BYTES];
    Record *records = page ? page->planes[PLANE_WRITE] : NULL;
    return records ? &records[offset % PAGE_BYTES >> page->cell_shift] : NULL;
}

void copies_begin(const Access *access) {
    const BlockState *block = access->block;
    PendingCopies *pending = copies_of(warp_of(access->call));
    if (!pending || pending->count == MOST_PENDING) return;
    Copy *copy = &pending->copies[pending->count++];
    copy->lanes = 0;
    copy->bytes = access->bytes;
    memcpy(copy->groups, pending->committed, sizeof copy->groups);
    each_lane(lane, access->call->active) {
        uint64_t offset = access_address(access, lane) - block->place.shared - IR_SHARED_START;
        if (offset >= block->grid->shared_bytes || block->grid->shared_bytes - offset < copy->bytes) continue;
        copy->lanes |= 1U << lane;
        copy->offsets[lane] = (uint32_t)offset;
        for (uint32_t i = 0; i < copy->bytes; i++) block->shared.states[offset + i] |= BYTE_IN_FLIGHT;
    }
}

static void land(BlockState *block, uint32_t thread, uint32_t offset, uint32_t bytes) {
    Record clock_bits = low_bits(block->grid->block_shift) & ~low_bits(RECORD_CLOCK_SHIFT);
    for (uint32_t i = 0; i < bytes; i++) block->shared.states[offset + i] &= ~BYTE_IN_FLIGHT;
    for (Record *record = write_at(block, offset), *last = write_at(block, offset + bytes - 1);
         record && !(offset & (bytes - 1)) && record <= last; record++)
        if (*record && record_thread(*record) == thread)
            *record = (*record & ~clock_bits) | (Record)block->clock << RECORD_CLOCK_SHIFT;
}

void on_copies(const BuiltinCall *call) {
    unsigned part = (unsigned)request_of(call).detail << IR_COPIES_SHIFT;
    PendingCopies *pending = copies_of(warp_of(call));
    if (!pending) return;
    each_lane(lane, part & IR_COMMITS_COPIES ? call->active : 0) pending->committed[lane]++;
    if (!(part & IR_AWAITS_COPIES)) return;
    uint32_t kept = 0;
    for (Copy *copy = pending->copies; copy < pending->copies + pending->count; copy++) {
        each_lane(lane, copy->lanes & call->active) {
            uint32_t age = pending->committed[lane] - copy->groups[lane];
            if (age <= call->arguments[1].u32[lane] && !(part & IR_ASYNC_COPY)) continue;
            land(block_of(call), call->first_thread + lane, copy->offsets[lane], copy->bytes);
            copy->lanes &= ~(1U << lane);
        }
        if (copy->lanes) pending->copies[kept++] = *copy;
    }
    pending->count = kept;
}

void report_early_read(const Access *access, unsigned lane, uint64_t offset) {
    const BlockState *owner = access->block->seat->blocks;
    while (&owner->region != access->target.region) owner++;
    const Record *write = write_at(owner, offset);
    if (!write || !*write) return;
    json_t *finding =
        finding_for_lane(FINDING_RACE, access->call, lane, access->call->site, record_site(owner->grid, *write));
    if (!finding) return;
    finding_say(finding, "this shared %s races with an asynchronous copy that has not been waited for",
                access_action(access));
    finding_note_other(finding, "that copy is here, by %s",
                       thread_name(owner->grid, owner->number, record_thread(*write)).text);
    note_target(access, finding, lane, access->target.base + offset);
    finding_end(finding,
                "let the copying thread commit the copy and wait for it, and then synchronise with its readers");
}
