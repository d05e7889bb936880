/* The common path of every access. All of a warp's lanes are tested for bounds at once. They are then cut into runs
 * that touch one address or consecutive ones, which are tested for definedness and races by a few vector instructions.
 * Whatever those cannot settle goes, a lane at a time, to bounds.c, definedness.c and races.c.
 *
 * Blocks on different host threads look at a page's records, and add their own, under that page's lock. Of two accesses
 * at the same instant, one therefore sees the other. */
#include "check/access.h"

#include "check/pages.h"
#include "check/records.h"
#include "engine/host.h"

#include <sched.h>
#include <string.h>

#define ALL_DEFINED (UINT64_MAX / 0xff * BYTE_DEFINED)

enum { HALF_WARP = WARP_SIZE / 2, LARGEST_CELL = 16 };

typedef enum { READING, WRITING, UPDATING } Manner;

/* Definedness. */

INLINE bool are_defined(const uint8_t *states, uint64_t bytes) {
    uint64_t differences = 0, word;
    uint64_t i = 0;
    for (; i + WORDS <= bytes / sizeof word; i += WORDS) {
        Words wide = *(const Words *)(states + i * sizeof word) ^ ALL_DEFINED;
        differences |= any_word(&wide);
    }
    for (; i < bytes / sizeof word; i++) {
        memcpy(&word, states + i * sizeof word, sizeof word);
        differences |= word ^ ALL_DEFINED;
    }
    memcpy(&word, states + bytes / sizeof word * sizeof word, sizeof word);
    return !(differences | ((word ^ ALL_DEFINED) & ((UINT64_C(1) << bytes % sizeof word * 8) - 1)));
}

INLINE bool stores_undefined(const Access *access, unsigned lane, unsigned count, Manner manner) {
    unsigned elements = manner == UPDATING                             ? 1
                        : access->request.detail & IR_STORE_HAS_TAINTS ? access->request.last_element + 1
                                                                       : 0;
    uint32_t any = 0;
    Words pairs = {0};
    for (unsigned i = 0; i < elements; i++) {
        const uint32_t *taints = &access->call->arguments[VALUES + elements + i].u32[lane];
        if (count == 1) any |= *taints;
        for (unsigned k = 0; k + HALF_WARP <= count; k += HALF_WARP) pairs |= *(const Words *)&taints[k];
    }
    return count == 1 ? any : any_word(&pairs);
}

INLINE void check_definedness(const Access *access, unsigned lane, unsigned count, uint64_t offset, uint32_t stride,
                              Manner manner) {
    uint8_t *states = access->target.states;
    uint64_t bytes = (count - 1) * stride + access->bytes;
    bool reads_undefined = states && !are_defined(states + offset, bytes);
    if (manner == READING ? reads_undefined
                          : stores_undefined(access, lane, count, manner) || (manner == UPDATING && reads_undefined)) {
        for (unsigned i = 0; i < count; i++)
            (manner == READING   ? load_undefined
             : manner == WRITING ? store_undefined
                                 : update_undefined)(access, lane + i, offset + i * stride);
    } else if (manner == WRITING && reads_undefined) {
        if (bytes == sizeof(uint32_t))
            memset(states + offset, BYTE_DEFINED, sizeof(uint32_t));
        else
            memset(states + offset, BYTE_DEFINED, bytes);
    }
}

/* Races. */

INLINE unsigned size_shift(const Access *access) { return (unsigned)__builtin_ctz(access->bytes); }

static void wait_for_lock(PageLock *lock) {
    enum { SPINS_PER_YIELD = 1000 };
    for (unsigned spins = 1; lock->is_held || atomic_exchange(&lock->is_held, true); spins++)
        if (spins % SPINS_PER_YIELD == 0) sched_yield();
}

/* It is held until another is wanted, or the event ends. */
INLINE void lock_page(const Access *access, uint64_t offset) {
    if (!access->locks || access->target.space != IR_GLOBAL) return;
    SeatState *seat = access->block->seat;
    PageLock *lock = &access->locks[(access->target.base / PAGE_BYTES + offset / PAGE_BYTES) % (PAGE_LOCKS - 3)];
    if (lock == seat->held) return;
    seat_drop_lock(seat);
    if (atomic_exchange_explicit(&lock->is_held, true, memory_order_acquire)) wait_for_lock(lock);
    seat->held = lock;
}

INLINE Record *plane_of(Page *page, unsigned plane) {
    Record *records = atomic_load_explicit(&page->planes[plane], memory_order_acquire);
    return records ? records : page_add_plane(page, plane);
}

INLINE Record any_distance(const Viewpoint *view, const Page *page, unsigned plane, uint64_t cell, uint64_t count) {
    const Record *records = atomic_load_explicit(&page->planes[plane], memory_order_acquire);
    return records ? records_distance(view, records + cell, count) : 0;
}

/* The second plane is made only when some cell has two unordered witnesses. */
INLINE void keep_witnesses(const Viewpoint *view, Page *page, unsigned plane, uint64_t cell, uint64_t count) {
    Record *latest = plane_of(page, plane);
    Record *furthest = atomic_load_explicit(&page->planes[plane + 1], memory_order_acquire);
    if (!latest) return;
    if (!furthest && records_distance(view, latest + cell, count)) furthest = page_add_plane(page, plane + 1);
    if (furthest) records_keep_further(view, furthest + cell, latest + cell, count);
    records_set(view, latest + cell, count);
}

INLINE bool may_conflict(const Access *access, const Viewpoint *view, const Page *page, uint64_t cell, uint64_t count,
                         bool writes) {
    Record any = any_distance(view, page, PLANE_WRITE, cell, count);
    bool minds_strong = !access->request.scope || page->has_narrow_scope;
    for (unsigned i = 0; i < 2; i++) {
        if (writes) any |= any_distance(view, page, PLANE_READS + i, cell, count);
        if (minds_strong) any |= any_distance(view, page, PLANE_STRONG_WRITES + i, cell, count);
        if (minds_strong && writes) any |= any_distance(view, page, PLANE_STRONG_READS + i, cell, count);
    }
    return any;
}

INLINE bool notes_silence(const Access *access) {
    return access->target.region->is_compared || (access->block->has_signalled && access->target.space == IR_GLOBAL);
}

static Record silence(const Access *access, unsigned lane, unsigned count, uint64_t offset) {
    const char *values = (const char *)&access->call->arguments[VALUES] + lane * access->bytes;
    if (access->request.event == IR_EVENT_STORE && !access->request.last_element)
        return memcmp(target_memory(&access->target, offset), values, count * access->bytes) ? 0 : RECORD_SILENT;
    for (unsigned i = 0; i < count; i++)
        if (!stores_what_is_there(access, lane + i)) return 0;
    return RECORD_SILENT;
}

/* Whoever finds a weak store's record compares values through memory, so the value must be there first. */
INLINE void store_early(const Access *access, unsigned lane, uint64_t offset, uint64_t count, unsigned cell_shift) {
    const Lanes *values = &access->call->arguments[VALUES];
    char *memory = target_memory(&access->target, offset);
    if (access->request.event != IR_EVENT_STORE) return;
    bool is_row = !access->request.last_element && cell_shift == access->request.element_shift;
    if (is_row && access->bytes == sizeof(uint32_t))
        memcpy(memory, &values->u32[lane], count * sizeof(uint32_t));
    else if (is_row)
        memcpy(memory, (const char *)values + (lane << cell_shift), count << cell_shift);
    for (uint64_t at = 0; !is_row && at < count << cell_shift; at += 1U << cell_shift)
        store_cell(access, lane + (unsigned)(at >> size_shift(access)), offset + at, 1U << cell_shift);
}

INLINE void check_cells(const Access *access, Page *page, unsigned lane, uint64_t offset, uint64_t count,
                        unsigned spread, Manner manner) {
    Viewpoint view = {access->mine + ((Record)lane << RECORD_THREAD_SHIFT),
                      access->first,
                      access->block_limit,
                      access->warp_limit,
                      access->thread_mask,
                      access->block_mask,
                      spread};
    uint64_t cell = offset % PAGE_BYTES >> page->cell_shift;
    IrScope scope = access->request.scope;
    if (scope && scope != IR_SCOPE_DEVICE && access->target.space == IR_GLOBAL) page->has_narrow_scope = true;
    if (manner == WRITING && notes_silence(access))
        view.mine |= silence(access, lane, (unsigned)(count >> spread), offset);
    Record *written = manner == WRITING && !scope ? plane_of(page, PLANE_WRITE) : NULL;
    if (__builtin_expect(may_conflict(access, &view, page, cell, count, manner != READING), false)) {
        for (uint64_t i = 0; i < count; i++) {
            Record flags = judge_cell(access, lane + (unsigned)(i >> spread), page, offset + (i << page->cell_shift));
            if (!written) continue;
            store_early(access, lane + (unsigned)(i >> spread), offset + (i << page->cell_shift), 1, page->cell_shift);
            written[cell + i] = own_record(&view, i) | flags;
        }
    } else if (written) {
        store_early(access, lane, offset, count, page->cell_shift);
        records_set(&view, written + cell, count);
    }
    if (manner == READING || scope)
        keep_witnesses(&view, page,
                       manner != READING ? PLANE_STRONG_WRITES
                       : scope           ? PLANE_STRONG_READS
                                         : PLANE_READS,
                       cell, count);
}

INLINE Page *page_for(const Access *access, uint64_t offset, unsigned shift) {
    Region *region = access->target.region;
    lock_page(access, offset);
    Page *page = atomic_load_explicit(&region->pages[offset / PAGE_BYTES], memory_order_acquire);
    return page && page->cell_shift <= shift ? page
                                             : page_fetch(access->block->seat, region, offset / PAGE_BYTES, shift);
}

HOST_CLONES static void check_any_cells(const Access *access, unsigned lane, unsigned count, uint64_t offset,
                                        Manner manner) {
    unsigned shift = size_shift(access);
    for (unsigned part; count; count -= part, lane += part, offset += (uint64_t)part << shift) {
        part = (unsigned)MIN(count, divide_up(PAGE_BYTES - offset % PAGE_BYTES, access->bytes));
        Page *page = page_for(access, offset, MIN(shift, trailing_zeros(offset)));
        if (!page) continue;
        unsigned spread = shift - page->cell_shift;
        uint64_t room = page->cell_count - (offset % PAGE_BYTES >> page->cell_shift);
        check_cells(access, page, lane, offset, MIN((uint64_t)part << spread, room), spread, manner);
    }
}

/* `count` is a constant wherever this is inlined. */
INLINE void check_races(const Access *access, unsigned lane, unsigned count, uint64_t offset, Manner manner) {
    unsigned shift = size_shift(access);
    lock_page(access, offset);
    Page *page = atomic_load_explicit(&access->target.region->pages[offset / PAGE_BYTES], memory_order_acquire);
    if (page && page->cell_shift == shift && (count == 1 || offset % PAGE_BYTES + (count << shift) <= PAGE_BYTES))
        check_cells(access, page, lane, offset, count, 0, manner);
    else
        check_any_cells(access, lane, count, offset, manner);
}

/* Bounds and runs. */

INLINE bool watches_races(const Access *access) {
    return access->target.region && access->target.region->pages && !access->block->out_of_clock;
}

/* For a warp whose lanes differ in their objects, or stray from them. */
static void check_each_lane(Access *access, Manner manner) {
    const Target *target = &access->target;
    each_lane(lane, access->call->active) {
        uint64_t address = access_address(access, lane);
        if (target->root != access->roots->u64[lane] || target->space == IR_LOCAL ||
            !target_holds(target, address, access->bytes))
            find_target(access, lane, address);
        if (!check_bounds(access, lane, address)) continue;
        uint64_t offset = address - target->base;
        check_definedness(access, lane, 1, offset, 0, manner);
        if (target->space == IR_LOCAL)
            access->block->local_used = MAX(access->block->local_used, (uint32_t)offset + access->bytes);
        else if (watches_races(access))
            check_any_cells(access, lane, 1, offset, manner);
    }
}

/* Whether all lanes are aligned and inside the first one's object. If so, `offsets` are from the target's base; in
 * local memory, where each lane has its own object, that is the first lane's. */
INLINE bool find_offsets(Access *access, uint64_t offsets[WARP_SIZE]) {
    typedef int32_t Narrow __attribute__((vector_size(sizeof(Words) / 2), aligned(1), may_alias));
    typedef int64_t Signed __attribute__((vector_size(sizeof(Words))));
    const Target *target = &access->target;
    const Lanes *addresses = access->addresses;
    uint32_t active = access->call->active, first = (uint32_t)__builtin_ctz(active);
    uint64_t address = access_address(access, first);
    find_target(access, first, address);
    if (!target_holds(target, address, access->bytes)) return false;
    bool is_wide = ir_address_type(access->request.space) == IR_I64;
    uint64_t apart = target->space == IR_LOCAL ? access->block->grid->shape.local_bytes : 0;
    uint64_t origin =
        (is_wide ? addresses->u64[first] : (uint64_t)(int32_t)addresses->u32[first]) - (address - target->low);
    uint64_t room = target->high - target->low - access->bytes;
    Words faults = {0};
    for (unsigned i = 0; i < WARP_SIZE; i += WORDS) {
        if (!(active >> i & low_bits(WORDS))) continue;
        Words skipped = {0}, within;
        if (apart) skipped = (WORD_INDICES + i - first) * apart;
        if (is_wide)
            within = *(const Words *)&addresses->u64[i] - origin - skipped;
        else
            within = (Words) __builtin_convertvector(*(const Narrow *)&addresses->u32[i], Signed) - origin;
        Words wrong = (within | (room - within)) >> 63 | ((within + target->low) & (access->bytes - 1)) |
                      (*(const Words *)&access->roots->u64[i] ^ target->root);
        faults |= wrong & -(((Words){0} + (active >> i)) >> WORD_INDICES & 1);
        *(Words *)&offsets[i] = within + skipped + (target->low - target->base);
    }
    if (apart) access->block->local_used = MAX(access->block->local_used, (uint32_t)(target->high - target->base));
    return !any_word(&faults);
}

/* False if these lanes are not a run. Of lanes that share an address, two are witnesses enough. */
INLINE bool check_run(const Access *access, const uint64_t *offsets, unsigned lane, unsigned count, Manner manner) {
    if (~access->call->active >> lane & low_bits(count)) return false;
    uint64_t offset = offsets[lane], stride = offsets[lane + 1] - offset;
    if (stride != access->bytes && (stride || manner == WRITING)) return false;
    Words differences = {0}, steps = stride ? WORD_INDICES << size_shift(access) : (Words){0};
    for (unsigned i = 0; i < count; i += WORDS)
        differences |= *(const Words *)&offsets[lane + i] ^ (offset + i * stride + steps);
    if (any_word(&differences)) return false;
    check_definedness(access, lane, count, offset, (uint32_t)stride, manner);
    if (!watches_races(access)) return true;
    if (stride) {
        check_races(access, lane, count, offset, manner);
    } else {
        for (unsigned end = 0; end < 2; end++) check_races(access, lane + end * (count - 1), 1, offset, manner);
    }
    return true;
}

/* Scattered lanes. */

INLINE void put_bytes(void *to, const void *from, uint32_t bytes) {
    if (bytes == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else if (bytes == 1)
        memcpy(to, from, 1);
    else
        memcpy(to, from, bytes);
}

typedef struct {
    Record first, block_limit, thread_mask, mine;
} Glance;

INLINE bool is_settled(Glance glance, const Record *records, uint64_t cell) {
    Record record = records ? records[cell] : 0;
    return (record - glance.first < glance.block_limit) | !record | !((record ^ glance.mine) & glance.thread_mask);
}

/* A weak access of one cell, whose records are its own thread's or from before the last barrier. False for any other.
 */
INLINE bool is_cell_settled(const Page *page, Glance glance, uint64_t cell, Manner manner) {
    Record *written = page->planes[PLANE_WRITE], *read = page->planes[PLANE_READS];
    if (!(manner == READING ? read : written) || page->has_strong_planes || !is_settled(glance, written, cell) ||
        !is_settled(glance, read, cell))
        return false;
    return manner == READING || is_settled(glance, page->planes[PLANE_READS + 1], cell);
}

INLINE void prefetch_lanes(const Access *access, const uint64_t *offsets, uint32_t lanes, Manner manner) {
    const Target *target = &access->target;
    each_lane(lane, lanes) {
        uint64_t offset = offsets[lane];
        const Page *page = target->region->pages[offset / PAGE_BYTES];
        const Record *records = page ? page->planes[PLANE_WRITE] : NULL;
        if (records) __builtin_prefetch(&records[offset % PAGE_BYTES >> page->cell_shift]);
        if (target->states) __builtin_prefetch(target->states + offset);
        if (manner == WRITING) __builtin_prefetch(target_memory(target, offset));
    }
}

INLINE void check_scattered_states(const Access *access, const uint64_t *offsets, uint32_t lanes, Manner manner) {
    uint8_t *states = access->target.states;
    uint32_t bytes = access->bytes;
    bool is_plain = bytes <= sizeof(uint64_t) && (manner == READING || !stores_undefined(access, 0, WARP_SIZE, manner));
    uint64_t word, defined = ALL_DEFINED, mask = low_bits(8 * bytes);
    each_lane(lane, states || !is_plain ? lanes : 0) {
        if (is_plain && manner == WRITING) {
            put_bytes(states + offsets[lane], &defined, bytes);
            continue;
        }
        if (is_plain) memcpy(&word, states + offsets[lane], sizeof word);
        if (!is_plain || (word ^ defined) & mask) check_definedness(access, lane, 1, offsets[lane], 0, manner);
    }
}

INLINE void check_scattered_races(const Access *access, const uint64_t *offsets, uint32_t lanes, Manner manner) {
    const Region *region = access->target.region;
    const char *values = (const char *)&access->call->arguments[VALUES];
    char *memory = target_memory(&access->target, 0);
    const uint32_t bytes = access->bytes, shift = size_shift(access);
    bool is_plain = manner != UPDATING && !access->request.scope &&
                    (manner == READING || (!access->request.last_element && !notes_silence(access)));
    Glance glance = {access->first, access->block_limit, access->thread_mask, 0};
    Record first_lanes = access->mine;
    each_lane(lane, lanes) {
        uint64_t offset = offsets[lane], cell = offset % PAGE_BYTES >> shift;
        lock_page(access, offset);
        const Page *page = atomic_load_explicit(&region->pages[offset / PAGE_BYTES], memory_order_acquire);
        glance.mine = first_lanes + ((Record)lane << RECORD_THREAD_SHIFT);
        if (!is_plain || !page || page->cell_shift != shift || !is_cell_settled(page, glance, cell, manner)) {
            check_races(access, lane, 1, offset, manner);
            continue;
        }
        if (manner == WRITING) put_bytes(memory + offset, values + (lane << shift), bytes);
        page->planes[manner == READING ? PLANE_READS : PLANE_WRITE][cell] = glance.mine;
    }
}

/* Warps. */

INLINE void start_access(Access *access, const BuiltinCall *call, bool writes) {
    BlockState *block = block_of(call);
    GridState *grid = block->grid;
    IrRequest request = request_of(call);
    access->call = call;
    access->block = block;
    access->request = request;
    access->addresses = &call->arguments[ADDRESS];
    access->roots = &call->arguments[ROOT];
    access->bytes = (request.last_element + 1U) << request.element_shift;
    access->writes = writes;
    access->locks = grid->shape.has_one_thread ? NULL : grid->locks;
    access->first = block->number << grid->block_shift;
    access->mine = access->first | (Record)block->clock << RECORD_CLOCK_SHIFT |
                   (Record)call->first_thread << RECORD_THREAD_SHIFT | request.scope << RECORD_SCOPE_SHIFT |
                   request.number;
    access->block_limit = (Record)block->barrier_clock << RECORD_CLOCK_SHIFT;
    access->warp_limit = (Record)MAX(block->barrier_clock, warp_of(call)->synced) << RECORD_CLOCK_SHIFT;
    access->block_mask = UINT64_MAX << grid->block_shift;
    access->thread_mask = access->block_mask | low_bits(IR_INDEX_BITS) << RECORD_THREAD_SHIFT;
    if (atomic_load_explicit(&grid->sites[request.number], memory_order_relaxed) != call->site)
        atomic_store_explicit(&grid->sites[request.number], call->site, memory_order_relaxed);
}

/* Between these, the seat may hold pages of records; see packing.c. */
INLINE void enter_pages(const BlockState *block) {
    atomic_store_explicit(&block->seat->sweep_at_entry, block->grid->shelf.sweep, memory_order_relaxed);
}

INLINE void leave_pages(const BlockState *block) {
    seat_drop_lock(block->seat);
    atomic_store_explicit(&block->seat->sweep_at_entry, 0, memory_order_release);
}

INLINE void check_lanes(Access *access, Manner manner) {
    _Alignas(Lanes) uint64_t offsets[WARP_SIZE];
    if (!find_offsets(access, offsets)) {
        check_each_lane(access, manner);
        return;
    }
    if (check_run(access, offsets, 0, WARP_SIZE, manner)) return;
    uint32_t rest = access->call->active;
    for (unsigned lane = 0; lane < WARP_SIZE; lane += HALF_WARP)
        if (check_run(access, offsets, lane, HALF_WARP, manner)) rest &= ~(low_bits(HALF_WARP) << lane);
    if (!rest) return;
    if (access->target.space == IR_GLOBAL && watches_races(access)) prefetch_lanes(access, offsets, rest, manner);
    check_scattered_states(access, offsets, rest, manner);
    if (watches_races(access)) check_scattered_races(access, offsets, rest, manner);
}

INLINE void check_warp(Access *access, Manner manner) {
    enter_pages(access->block);
    check_lanes(access, manner);
    leave_pages(access->block);
}

/* Events. */

static void gather_addresses(const BuiltinCall *call, uint64_t addresses[WARP_SIZE]) {
    each_lane(lane, call->active)
        addresses[lane] = lane_address(call, &call->arguments[ADDRESS], request_of(call).space, lane);
}

static bool touches_host_memory(const Access *access) {
    return access->target.space == IR_GLOBAL && host_can_touch(access->target.region->object);
}

static void publish(const Access *access) {
    uint64_t addresses[WARP_SIZE];
    if (!access->block->latest_fence[REACH_CLUSTER]) return;
    if (touches_host_memory(access)) access->block->grid->signals_host = true;
    gather_addresses(access->call, addresses);
    order_release(access->call, addresses, access->request.scope);
}

static bool is_device_flag(const Access *access) {
    return access->request.scope == IR_SCOPE_DEVICE && access->target.space == IR_GLOBAL;
}

static void note_host_poll(const Access *access) {
    if (touches_host_memory(access) && !access->block->grid->polls_host) access->block->grid->polls_host = true;
}

HOST_CLONES void on_load(const BuiltinCall *call) {
    Access access;
    start_access(&access, call, false);
    for (unsigned i = 0; i <= access.request.last_element; i++)
        memset(call->results[i].u32, 0, sizeof call->results->u32);
    check_warp(&access, READING);
    if (!access.request.scope) return;
    note_host_poll(&access);
    access.block->has_polled_device |= is_device_flag(&access);
    if (is_device_flag(&access) && !access.block->grid->loads_flags) access.block->grid->loads_flags = true;
}

/* A store or an atomic that leaves memory as it was may be part of a wait, and so may a count that nobody looks at. */
static bool changes_memory(Access *access, unsigned lane) {
    const Lanes *arguments = access->call->arguments;
    uint64_t address = access_address(access, lane), old = 0, operand = 0;
    find_target(access, lane, address);
    if (access->target.space == IR_LOCAL || !target_holds(&access->target, address, access->bytes)) return false;
    if (access->request.event == IR_EVENT_STORE) return !stores_what_is_there(access, lane);
    memcpy(&old, target_memory(&access->target, address - access->target.base), access->bytes);
    memcpy(&operand, (const char *)&arguments[VALUES] + lane * access->bytes, access->bytes);
    switch (access->request.detail) {
    case IR_ATOMIC_CAS:
        return old == operand &&
               memcmp(&old, (const char *)&arguments[VALUES + 2] + lane * access->bytes, access->bytes);
    case IR_ATOMIC_EXCHANGE: return old != operand;
    case IR_ATOMIC_OR: return operand & ~old;
    case IR_ATOMIC_AND: return old & ~operand;
    default: return operand && (order_may_be_polled(address) || touches_host_memory(access));
    }
}

static void look_for_progress(Access *access) {
    each_lane(lane, access->call->active) {
        if (!changes_memory(access, lane)) continue;
        note_progress();
        return;
    }
}

INLINE void check_change(Access *access, Manner manner) {
    if (!atomic_load_explicit(&progress_made, memory_order_relaxed)) look_for_progress(access);
    check_warp(access, manner);
}

HOST_CLONES void on_store(const BuiltinCall *call) {
    Access access;
    start_access(&access, call, true);
    check_change(&access, WRITING);
    if (access.request.detail & IR_STORE_IS_ASYNC) copies_begin(&access);
    if (access.request.scope) publish(&access);
    if (is_device_flag(&access)) order_signal(access.block);
}

HOST_CLONES void on_atomic(const BuiltinCall *call) {
    Access access;
    start_access(&access, call, true);
    memset(call->results->u32, 0, sizeof call->results->u32);
    check_change(&access, UPDATING);
    note_host_poll(&access);
    publish(&access);
}

void on_observe(const BuiltinCall *call) {
    uint64_t addresses[WARP_SIZE] = {0};
    WarpState *warp = warp_of(call);
    if (request_of(call).space == IR_LOCAL) return;
    gather_addresses(call, addresses);
    warp->poll_site = call->site;
    warp->poll_lane = (uint32_t)__builtin_ctz(call->active);
    warp->poll_address = addresses[warp->poll_lane];
    order_acquire(call, addresses, request_of(call).scope, request_of(call).detail);
}

/* One end of a lane's copy, as pieces that are aligned to their size. Returns its states, or NULL. */
static uint8_t *check_range(Access *access, unsigned lane, uint32_t bytes) {
    uint64_t address = access_address(access, lane);
    access->bytes = bytes;
    find_target(access, lane, address);
    if (!check_bounds(access, lane, address)) return NULL;
    uint64_t offset = address - access->target.base;
    for (uint64_t at = offset; at < offset + bytes && watches_races(access); at += access->bytes) {
        access->bytes = LARGEST_CELL;
        while (at % access->bytes || access->bytes > offset + bytes - at) access->bytes /= 2;
        check_any_cells(access, lane, 1, at, access->writes ? WRITING : READING);
    }
    return access->target.states ? access->target.states + offset : NULL;
}

void on_copy(const BuiltinCall *call) {
    enum { SOURCE = ADDRESS + 2, BYTES = SOURCE + 2 };
    Access to, from;
    start_access(&to, call, true);
    start_access(&from, call, false);
    from.addresses = &call->arguments[SOURCE];
    from.roots = &call->arguments[SOURCE + 1];
    enter_pages(to.block);
    each_lane(lane, call->active) {
        uint32_t bytes = call->arguments[BYTES].u32[lane];
        const uint8_t *source = bytes ? check_range(&from, lane, bytes) : NULL;
        uint8_t *states = bytes ? check_range(&to, lane, bytes) : NULL;
        if (source && from.target.space == IR_GLOBAL)
            object_notice_host_writes(from.target.region->object, (uint64_t)(source - from.target.states), bytes);
        for (uint32_t i = 0; states && i < bytes; i++) states[i] = !source || source[i] == BYTE_DEFINED;
    }
    leave_pages(to.block);
    note_progress();
}
