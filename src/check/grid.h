/* What the checker keeps of a launch while it runs. */
#pragma once

#include "check/work.h"

#include <pthread.h>

/* A record of one access, from the top: block, the block's clock, thread, flags, scope and the access's number. The
 * block takes the bits that the grid needs, and the clock the rest. 0 is no access. */
typedef uint64_t Record;

enum { RECORD_SCOPE_SHIFT = IR_ACCESS_NUMBER_BITS, RECORD_THREAD_SHIFT = 19, RECORD_CLOCK_SHIFT = 31 };

enum {
    RECORD_ECHOED_IN_WARP = 1 << 16, /* other lanes of its warp stored the same value */
    RECORD_ECHOED = 1 << 17,         /* and other warps did */
    RECORD_SILENT = 1 << 18,         /* it stored what was there */
};

/* A cell remembers its last weak write, and two witnesses to each other kind of access, from threads as far apart as
 * can be. Whichever thread comes next, one of the two is another's. */
enum { PLANE_WRITE, PLANE_READS, PLANE_STRONG_WRITES = 3, PLANE_STRONG_READS = 5, PLANE_COUNT = 7 };
enum { PAGE_SHIFT = 12, PAGE_BYTES = 1 << PAGE_SHIFT };

static inline bool plane_holds_writes(unsigned plane) {
    return plane == PLANE_WRITE || plane - PLANE_STRONG_WRITES < 2;
}

typedef struct {
    int size;
    char bytes[];
} Packed;

typedef struct Page {
    Record *_Atomic planes[PLANE_COUNT]; /* NULL until needed */
    uint16_t cell_shift, cell_count;     /* cells are as large as the smallest access so far */
    bool has_narrow_scope, has_strong_planes;
    struct Page *coarser; /* what it replaced, which another thread may still be using */

    /* See packing.c. */
    struct Shelf *shelf; /* NULL in shared memory */
    struct Region *region;
    size_t index;
    enum { PAGE_LOOSE, PAGE_BUSY, PAGE_IDLE, PAGE_PACKED } standing;
    unsigned unpackings;
    uint64_t packed_at; /* the sweep from which it may be, if it is still idle */
    Packed *packed[PLANE_COUNT];
    struct Page *prev, *next;
} Page;

typedef struct Shelf {
    _Atomic uint64_t sweep; /* from 1. Every access reads it, so it has a cache line to itself */
    char rest_of_line[64];
    atomic_size_t plane_bytes;
    size_t room, bytes_after_sweep;
    Page *busy, *idle;
} Shelf;

/* An object as one launch sees it, or a block's shared memory. */
typedef struct Region {
    Object *object;
    uint64_t bytes;
    Page *_Atomic *pages; /* NULL if races in it need no watching */
    Page **all_pages;     /* with those that are idle or packed */
    size_t first_page, end_page;
    bool is_compared; /* with other work, for which stores must say whether they change anything */
    struct Region *next;
} Region;

/* An over-estimate of what a thread has acquired: the releases up to number `horizon`, to variables in a set. */
typedef struct {
    uint64_t horizon, variables;
    uint64_t seen; /* the variables that it has read strongly */
} Knowledge;

enum { REACH_CLUSTER, REACH_DEVICE, REACH_COUNT };

/* It publishes the accesses before `clock` of `lanes`, before `warp_clock` of their warp, and so on. */
typedef struct {
    uint32_t warp, lanes, clock, warp_clock, block_clock, issued;
    uint64_t number, variables;
} Release;

typedef struct {
    Release *items;
    size_t count, capacity;
} ReleaseLog;

/* What one thread followed at some time. */
typedef struct {
    uint64_t block;
    uint32_t thread, clock, warp_clock, block_clock;
    Knowledge known;
} Moment;

/* What only warps that use fences, flags or partial masks need. */
typedef struct {
    uint32_t met[WARP_SIZE][WARP_SIZE]; /* the clock before which one lane's accesses are ordered for another */
    uint32_t fenced[REACH_COUNT][WARP_SIZE], latest_fence[REACH_COUNT], latest_meeting;
    Knowledge known[WARP_SIZE], pending[WARP_SIZE];
    Release latest_release[REACH_COUNT];
} WarpOrder;

typedef struct {
    uint32_t synced; /* the clock before which its accesses are ordered for all its lanes */
    uint32_t at_barrier, at_whole_barrier, meeting; /* lanes */
    uint32_t bypassed, absent;                      /* lanes that went round a warp operation, or were missed at one */
    uint32_t absent_site, absent_members;           /* of the latter */
    uint32_t barrier_site, poll_site, poll_lane;
    uint64_t poll_address;
    bool has_order, has_copies;

    /* Not cleared between blocks. */
    WarpOrder *order;
    struct PendingCopies *copies;
    uint32_t members[WARP_SIZE], sites[WARP_SIZE], offered[WARP_SIZE], sources[WARP_SIZE], taken[WARP_SIZE];
    uint8_t meetings[WARP_SIZE]; /* IrMeeting */
} WarpState;

typedef struct {
    uint32_t site, thread;
} Waiter;

/* Bytes of shared or local memory, and for each word the taint of what it holds. */
typedef struct {
    uint8_t *states;
    uint32_t *taints;
} Scratch;

typedef struct {
    struct GridState *grid;
    struct SeatState *seat;
    ObservedBlock place;
    uint64_t number;
    WarpState *warps;
    Region region;
    Scratch shared, local;
    uint32_t local_used;
    char *echoes; /* an Echo for each word of shared memory; NULL until needed */

    /* The rest is cleared between blocks. */
    uint32_t clock, barrier_clock, latest_fence[REACH_COUNT];
    bool out_of_clock, has_diverged, has_polled_device, has_signalled;
    Knowledge known, known_to_some;
    Record known_ordered;
    Waiter barrier, bypass;
} BlockState;

enum { SEAT_VARIABLES = 64, GRID_VARIABLES = 4096, REGION_HINTS = 64, RECENT_REGIONS = 61 };

/* Guards the records of the pages of global memory that hash to it. Take it before any other lock. */
typedef struct {
    atomic_bool is_held;
    char rest_of_line[63];
} PageLock;

enum { PAGE_LOCKS = 1024, LOOSE_PAGES = 64 };

typedef struct SeatState {
    struct GridState *grid;
    PageLock *held;
    struct {
        Region *region;
        size_t index;
    } loose[LOOSE_PAGES]; /* that it has made, and not yet put on the shelf */
    unsigned loose_count;
    Region *hints[REGION_HINTS];    /* by access number */
    Region *recent[RECENT_REGIONS]; /* by page */
    uint64_t unknown_root;
    bool has_variables;
    Knowledge variables[SEAT_VARIABLES];
    _Atomic uint64_t yielded_at;
    uint64_t yields, yields_epoch;
    _Atomic uint64_t sweep_at_entry; /* of the access that it is checking, or 0 */
    struct SeatState *prev, *next, *prev_in_grid, *next_in_grid;
    BlockState blocks[];
} SeatState;

typedef struct GridState {
    ObservedGrid shape;
    Launch launch;
    struct Birth *birth; /* NULL unless a kernel launched it and may still be running */
    unsigned references; /* under check_lock */
    const Kernel *kernel;
    CheckWork *work;
    uint64_t block_count;
    unsigned block_shift;
    uint32_t shared_bytes;
    bool writes_anywhere;
    uint64_t parameters[IR_SOURCE_WORDS];
    const Object *written[IR_SOURCE_WORDS];
    atomic_bool has_fences, loads_flags, polls_host, signals_host;
    _Atomic uint64_t published, polled; /* sets of variables, as in Knowledge */

    Shelf shelf;
    pthread_mutex_t lock;
    void *region_tree;
    Region *regions;
    SeatState *seats;
    char rest_of_line[64];
    _Atomic uint32_t *_Atomic signalled; /* by block; see order_read_has_ended */
    ReleaseLog *logs;                    /* by block */
    Knowledge *_Atomic variables;
    uint64_t release_count;

    _Atomic uint32_t sites[1 << IR_ACCESS_NUMBER_BITS];
    PageLock locks[]; /* none if it has one thread */
} GridState;

static inline void seat_drop_lock(SeatState *seat) {
    if (seat->held) atomic_store_explicit(&seat->held->is_held, false, memory_order_release);
    seat->held = NULL;
}

static inline BlockState *block_of(const BuiltinCall *call) { return call->observed; }
static inline WarpState *warp_of(const BuiltinCall *call) {
    return &block_of(call)->warps[call->first_thread / WARP_SIZE];
}
static inline IrRequest request_of(const BuiltinCall *call) { return (IrRequest){.bits = call->arguments[0].u32[0]}; }

#define each_lane(lane, lanes)                                                                                         \
    for (uint32_t rest_##lane = (lanes), lane; rest_##lane && (lane = (uint32_t)__builtin_ctz(rest_##lane), true);     \
         rest_##lane &= rest_##lane - 1)

static inline uint32_t record_thread(Record record) { return record >> RECORD_THREAD_SHIFT & low_bits(IR_INDEX_BITS); }
static inline IrScope record_scope(Record record) { return record >> RECORD_SCOPE_SHIFT & IR_SCOPE_MASK; }
static inline uint32_t record_site(const GridState *grid, Record record) {
    return grid->sites[record & low_bits(IR_ACCESS_NUMBER_BITS)];
}

/* grid.c */
extern const Observer checker;
Region *grid_region(GridState *grid, uint64_t address); /* of the object there, or NULL */
Region *grid_find_region(GridState *grid, Object *object);
void grid_release(GridState *grid);

typedef struct {
    char text[96];
} Name;

Name thread_name(const GridState *grid, uint64_t block, uint32_t thread);

/* A finding at `site` about one thread; see finding_begin. `other_site` may be 0. */
json_t *finding_for_thread(FindingKind kind, const BlockState *block, uint32_t thread, uint32_t site,
                           uint32_t other_site);

static inline json_t *finding_for_lane(FindingKind kind, const BuiltinCall *call, unsigned lane, uint32_t site,
                                       uint32_t other_site) {
    return finding_for_thread(kind, block_of(call), call->first_thread + lane, site, other_site);
}

/* children.c. Hold the lock for all but the first. */
void on_launch(const BuiltinCall *call);
struct Birth *birth_take(const Launch *launch);
void birth_release(struct Birth *birth);
void births_abandon(const CheckWork *work);
void compare_with_ancestors(GridState *child, Region *region);

/* ordering.c: what happens before what, within a launch. */
void order_barrier(BlockState *block);
void order_lanes(BlockState *block, WarpState *warp, uint32_t lanes);
void order_fence(const BuiltinCall *call, IrScope scope, unsigned order);
void order_release(const BuiltinCall *call, const uint64_t addresses[WARP_SIZE], IrScope scope);
void order_acquire(const BuiltinCall *call, const uint64_t addresses[WARP_SIZE], IrScope scope, bool at_once);
bool order_precedes(BlockState *block, uint32_t thread, Record earlier, uint64_t address);
bool order_may_be_polled(uint64_t address);
void order_signal(BlockState *block);
bool order_has_signalled(const GridState *grid, uint64_t block);
bool order_read_has_ended(const BlockState *block, uint32_t thread, Record read);
Moment order_moment(BlockState *block, uint32_t thread);
bool moment_follows(GridState *grid, const Moment *moment, Record record);

/* convergence.c */
void leave_whole_barrier(const BuiltinCall *call);
void on_arrive(const BuiltinCall *call);
void on_depart(const BuiltinCall *call);
void on_meet(const BuiltinCall *call);
void on_part(const BuiltinCall *call);
void on_bypass(const BuiltinCall *call);

/* waits.c */
extern atomic_bool progress_made;
static inline void note_progress(void) {
    if (!atomic_load_explicit(&progress_made, memory_order_relaxed)) progress_made = true;
}
extern _Atomic uint64_t polled_anywhere; /* by the grids that are running; see Knowledge */
void waits_add_seat(SeatState *seat);
void waits_remove_seat(SeatState *seat);
void waits_count_blocking(int change);
bool waits_judge(void *seat, bool stuck);
