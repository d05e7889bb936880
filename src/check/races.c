/* Whether a record that is not plainly ordered before an access races with it. Two accesses race if one writes, nothing
 * orders them, and they are not both strong with scopes that include each other (PTX ISA, "Conflict and Data-races").
 */
#include "check/access.h"

#include <stdlib.h>
#include <string.h>

static void stored_bytes(const Access *access, unsigned lane, uint8_t bytes[LARGEST_ACCESS]) {
    unsigned size = 1U << access->request.element_shift;
    for (unsigned i = 0; i <= access->request.last_element; i++)
        memcpy(bytes + i * size, (const uint8_t *)&access->call->arguments[VALUES + i] + lane * size, size);
}

static bool stores_same(const Access *access, unsigned lane, uint64_t offset, unsigned size) {
    uint8_t bytes[LARGEST_ACCESS];
    if (access->request.event != IR_EVENT_STORE) return false;
    stored_bytes(access, lane, bytes);
    return !memcmp(bytes + (access->target.base + offset) % access->bytes, target_memory(&access->target, offset),
                   size);
}

bool stores_what_is_there(const Access *access, unsigned lane) {
    return stores_same(access, lane, access_address(access, lane) - access->target.base, access->bytes);
}

void store_cell(const Access *access, unsigned lane, uint64_t offset, unsigned size) {
    uint8_t bytes[LARGEST_ACCESS];
    stored_bytes(access, lane, bytes);
    memcpy(target_memory(&access->target, offset), bytes + (access->target.base + offset) % access->bytes, size);
}

static bool are_morally_strong(const Access *access, Record earlier) {
    const GridState *grid = access->block->grid;
    uint64_t mine = access->block->number, theirs = earlier >> grid->block_shift;
    IrScope needed = mine == theirs || access->target.space == IR_SHARED                        ? IR_SCOPE_BLOCK
                     : mine / grid->shape.cluster_blocks == theirs / grid->shape.cluster_blocks ? IR_SCOPE_CLUSTER
                                                                                                : IR_SCOPE_DEVICE;
    return access->request.scope >= needed && record_scope(earlier) >= needed;
}

static bool is_in_same_warp(const Access *access, Record earlier) {
    return !((earlier ^ access->mine) & access->thread_mask & ~low_bits(RECORD_THREAD_SHIFT + WARP_BITS));
}

static const char *advise(const Access *access, Record earlier, bool both_write) {
    if (access->request.scope && record_scope(earlier))
        return "their scopes do not include each other; use the forms without _block, or a wider cuda::thread_scope";
    if (is_in_same_warp(access, earlier))
        return both_write ? "give each thread its own element, or use an atomic"
                          : "a warp's lanes need not keep step: put __syncwarp() or __syncthreads() between the "
                            "accesses, or use an atomic";
    if (earlier >> access->block->grid->block_shift == access->block->number)
        return "put __syncthreads() between the accesses, or use an atomic";
    return "no barrier orders blocks: use an atomic, a second kernel, or __threadfence() and an atomic flag";
}

static void report(const Access *access, unsigned lane, Record earlier, bool wrote, uint64_t address) {
    const GridState *grid = access->block->grid;
    json_t *finding =
        finding_for_lane(FINDING_RACE, access->call, lane, access->call->site, record_site(grid, earlier));
    if (!finding) return;
    /* CUB scatters what it does not want to one spare element of its own shared memory. */
    if (wrote && access->writes && access->target.space == IR_SHARED &&
        site_is_toolkits(grid->kernel, access->call->site) &&
        site_is_toolkits(grid->kernel, record_site(grid, earlier))) {
        json_decref(finding);
        return;
    }
    uint64_t block = earlier >> grid->block_shift;
    const char *action = wrote ? "write" : "read";
    finding_say(finding, "this %s %s races with %s %s by another %s", space_name(access->target.space),
                access_action(access), record_scope(earlier) ? "an atomic or volatile" : "a", action,
                block != access->block->number     ? "block"
                : is_in_same_warp(access, earlier) ? "lane of the warp"
                                                   : "warp");
    finding_note_other(finding, "that %s is here, by %s", action,
                       thread_name(grid, block, record_thread(earlier)).text);
    note_target(access, finding, lane, address);
    finding_end(finding, advise(access, earlier, wrote && access->writes));
}

/* Of threads that store the same value, each may read its own. A word of shared memory lists them, since the last
 * barrier. Elsewhere a reader gets the benefit of the doubt. */
typedef struct Echo {
    Record since;
    uint32_t lanes[]; /* by warp */
} Echo;

static size_t echo_bytes(const GridState *grid) {
    return sizeof(Echo) + round_up(grid->shape.warp_count * sizeof(uint32_t), sizeof(Record));
}

static Echo *echo_at(const Access *access, uint64_t offset) {
    BlockState *block = access->block;
    if (access->target.space != IR_SHARED || block->grid->shape.cluster_blocks > 1) return NULL;
    if (!block->echoes)
        block->echoes = calloc(block->grid->shared_bytes / sizeof(uint32_t) + 1, echo_bytes(block->grid));
    return block->echoes ? (Echo *)(block->echoes + offset / sizeof(uint32_t) * echo_bytes(block->grid)) : NULL;
}

static void note_echo(const Access *access, unsigned lane, Record earlier, uint64_t offset) {
    Echo *echo = echo_at(access, offset);
    if (!echo) return;
    if (echo->since != (access->first | access->block_limit)) memset(echo, 0, echo_bytes(access->block->grid));
    echo->since = access->first | access->block_limit;
    echo->lanes[access->call->first_thread / WARP_SIZE] |= 1U << lane;
    echo->lanes[record_thread(earlier) / WARP_SIZE] |= 1U << record_thread(earlier) % WARP_SIZE;
}

static bool may_be_among_writers(const Access *access, unsigned lane, Record write, uint64_t offset) {
    if (!(write & RECORD_ECHOED) && !(write & RECORD_ECHOED_IN_WARP && is_in_same_warp(access, write))) return false;
    const Echo *echo = echo_at(access, offset);
    if (!echo || echo->since != (access->first | access->block_limit) || warp_of(access->call)->has_order) return true;
    uint32_t lanes = echo->lanes[access->call->first_thread / WARP_SIZE];
    return access->warp_limit > access->block_limit ? lanes : lanes >> lane & 1;
}

/* A store that changes nothing can make no difference to a read. Test data is often all alike, though, so that is only
 * an excuse in a block that has passed its results on by a flag, as one that compacts in place has. */
static bool is_put_back(const Access *access, unsigned lane, Record earlier, bool wrote, uint64_t offset,
                        unsigned size) {
    const GridState *grid = access->block->grid;
    uint64_t block = earlier >> grid->block_shift;
    if (wrote == access->writes || block == access->block->number) return false;
    return wrote ? earlier & RECORD_SILENT && order_has_signalled(grid, block)
                 : access->block->has_signalled && stores_same(access, lane, offset, size);
}

Record judge_cell(const Access *access, unsigned lane, const Page *page, uint64_t offset) {
    static const unsigned planes[] = {PLANE_WRITE,     PLANE_STRONG_WRITES, PLANE_STRONG_WRITES + 1, PLANE_READS,
                                      PLANE_READS + 1, PLANE_STRONG_READS,  PLANE_STRONG_READS + 1};
    enum { WRITTEN_PLANES = 3 };
    uint64_t address = access->target.base + offset;
    Record flags = 0;
    for (unsigned i = 0; i < (access->writes && !flags ? PLANE_COUNT : WRITTEN_PLANES); i++) {
        const Record *records = page->planes[planes[i]];
        Record earlier = records ? records[offset % PAGE_BYTES >> page->cell_shift] : 0;
        bool wrote = i < WRITTEN_PLANES;
        if (!earlier || are_morally_strong(access, earlier) ||
            order_precedes(access->block, access->call->first_thread + lane, earlier, access_address(access, lane)) ||
            (!wrote && order_read_has_ended(access->block, access->call->first_thread + lane, earlier)))
            continue;
        if (is_put_back(access, lane, earlier, wrote, offset, 1U << page->cell_shift)) continue;
        if (wrote && access->writes && !same_values_race && stores_same(access, lane, offset, 1U << page->cell_shift)) {
            note_echo(access, lane, earlier, offset);
            flags |=
                (earlier & RECORD_ECHOED) | (is_in_same_warp(access, earlier) ? RECORD_ECHOED_IN_WARP : RECORD_ECHOED);
        } else if (access->writes || !may_be_among_writers(access, lane, earlier, offset)) {
            report(access, lane, earlier, wrote, address);
            break;
        }
    }
    return flags;
}
