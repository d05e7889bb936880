/* Which object an access is meant for, and whether it stays inside it, aligned, while the object lives. */
#include "check/access.h"
#include "codegen/window.h"

#include <inttypes.h>

static unsigned root_tag(uint64_t root) { return (unsigned)(root >> IR_ROOT_TAG_SHIFT); }
static uint32_t root_bytes(uint64_t root) { return (uint32_t)(root >> IR_ROOT_BYTES_SHIFT & low_bits(24)); }

static void aim_at_shared(Access *access, uint64_t address) {
    BlockState *block = access->block, *blocks = block->seat->blocks;
    Target *target = &access->target;
    int64_t offset = (int64_t)(address - block->place.shared);
    int64_t rank = block - blocks + ((offset + (1 << (IR_CLUSTER_RANK_SHIFT - 1))) >> IR_CLUSTER_RANK_SHIFT);
    if (rank >= 0 && rank < block->grid->shape.cluster_blocks) block = &blocks[rank];
    uint64_t base = block->place.shared + IR_SHARED_START, end = base + block->grid->shared_bytes;
    *target =
        (Target){target->root, base, end, base, IR_SHARED, &block->region, block->shared.states, block->shared.taints};
    if (root_tag(target->root) == IR_ROOT_SHARED) {
        target->low = MAX(block->place.shared + (uint32_t)target->root, base);
        if (root_bytes(target->root)) target->high = MIN(target->low + root_bytes(target->root), end);
    } else if (base - address - 1 < IR_SHARED_START + 2 * IR_MAX_PARAM_BYTES) {
        target->space = IR_PARAM; /* or the bytes that are reserved for the system */
        target->high = 0;
    }
}

static void aim_at_local(Access *access, unsigned lane) {
    const BlockState *block = access->block;
    Target *target = &access->target;
    uint64_t bytes = block->grid->shape.local_bytes, skipped = (access->call->first_thread + lane) * bytes;
    uint64_t base = block->place.local + skipped;
    *target = (Target){target->root,
                       base,
                       base + bytes,
                       base,
                       IR_LOCAL,
                       NULL,
                       block->local.states + skipped,
                       block->local.taints + skipped / sizeof(uint32_t)};
    if (root_tag(target->root) != IR_ROOT_LOCAL) return;
    target->low = base + (uint32_t)target->root;
    target->high = MIN(target->low + root_bytes(target->root), target->high);
}

static bool region_holds(const Region *region, uint64_t address) {
    return region && address - region->object->start < region->bytes && !region->object->displaced;
}

static Region *region_at(const Access *access, uint64_t address) {
    SeatState *seat = access->block->seat;
    Region **hint = &seat->hints[access->request.number % REGION_HINTS];
    if (region_holds(*hint, address)) return *hint;
    Region **recent = &seat->recent[address / PAGE_BYTES % RECENT_REGIONS];
    Region *region = region_holds(*recent, address) ? *recent : grid_region(seat->grid, address);
    return region ? *hint = *recent = region : NULL;
}

/* The host may pass `slab - first` for a kernel to index from `first`. That can point into anything. */
static bool may_be_biased(const GridState *grid, const Object *object, uint64_t root, uint64_t address) {
    bool is_parameter = false;
    for (unsigned word = 0; word < IR_SOURCE_WORDS; word++) is_parameter |= grid->parameters[word] == root;
    return is_parameter && root > object->start && address > root;
}

/* A pointer just past an object is that object's. In the kernels' heap it may equally be the start of the next. */
static Region *region_meant(const Access *access, uint64_t root, uint64_t address) {
    SeatState *seat = access->block->seat;
    if (!root || root == seat->unknown_root) return region_at(access, address);
    Region *region = region_at(access, root);
    if (!region && (region = region_at(access, root - 1)) && region->object->role == OBJECT_MAPPING) region = NULL;
    if (!region) seat->unknown_root = root;
    bool is_doubtful =
        region && !region_holds(region, address) &&
        (region->object->role == OBJECT_MAPPING || may_be_biased(seat->grid, region->object, root, address) ||
         (region->object->role == OBJECT_HEAP && root == region->object->start && address < root));
    Region *by_address = !region || is_doubtful ? region_at(access, address) : NULL;
    return by_address ? by_address : region;
}

static void aim_at_global(Access *access, uint64_t address) {
    Target *target = &access->target;
    Region *region = region_meant(access, target->root, address);
    const Object *object = region ? region->object : NULL;
    if (!object) {
        *target = (Target){.root = target->root, .space = IR_GENERIC};
        return;
    }
    *target = (Target){target->root,   object->start, object->start + object->bytes, object->start, IR_GLOBAL, region,
                       object->states, NULL};
    if (object->freed && work_is_after_free(access->block->grid->work, object)) target->high = 0;
}

void find_target(Access *access, unsigned lane, uint64_t address) {
    IrSpace space = access->request.space;
    uint64_t in_area = address - access->block->place.block_area;
    access->target.root = access->roots->u64[lane];
    if (space == IR_GENERIC && in_area < IR_BLOCK_AREA_BYTES)
        space = in_area < IR_BLOCK_AREA_BYTES / 2 ? IR_SHARED : IR_LOCAL;
    if (space == IR_SHARED)
        aim_at_shared(access, address);
    else if (space == IR_LOCAL)
        aim_at_local(access, lane);
    else
        aim_at_global(access, address);
}

/* Reports. */

const char *access_action(const Access *access) {
    return access->request.event == IR_EVENT_ATOMIC ? "atomic" : access->writes ? "write" : "read";
}

const char *space_name(IrSpace space) {
    return space == IR_SHARED ? "shared" : space == IR_LOCAL ? "local" : space == IR_CONST ? "constant" : "global";
}

static const char *describe_target(const Target *target, char *text, size_t size) {
    if (target->space == IR_GLOBAL) return object_describe(target->region->object, text, size);
    bool is_known = root_tag(target->root) == (target->space == IR_LOCAL ? IR_ROOT_LOCAL : IR_ROOT_SHARED);
    const char *what = target->space == IR_LOCAL  ? "this function's local variables"
                       : !is_known                ? "the block's shared memory"
                       : root_bytes(target->root) ? "a shared variable"
                                                  : "dynamic shared memory";
    snprintf(text, size, "the %" PRIu64 " bytes of %s", target->high - MIN(target->low, target->high), what);
    return text;
}

void note_target(const Access *access, json_t *finding, unsigned lane, uint64_t address) {
    const Target *target = &access->target;
    Name name = thread_name(access->block->grid, access->block->number, access->call->first_thread + lane);
    char text[400];
    if (target->space == IR_GENERIC || target->space == IR_PARAM) {
        finding_note(finding, NULL, "%s uses the address 0x%" PRIx64, name.text, address);
        return;
    }
    check_lock();
    finding_note(finding, NULL, "%s is at offset %" PRId64 " of %s", name.text, (int64_t)(address - target->low),
                 describe_target(target, text, sizeof text));
    if (target->space == IR_GLOBAL) object_add_notes(target->region->object, finding);
    check_unlock();
}

static const char *explain_stray(const Target *target, uint64_t address) {
    if (target->space == IR_SHARED && root_tag(target->root) == IR_ROOT_SHARED && !root_bytes(target->root))
        return "the launch's third parameter gives the size of dynamic shared memory, in bytes";
    if (target->space != IR_GENERIC)
        return "test the index against the number of elements, and sizes for a missing sizeof";
    if (address < 1 << 20) return "the pointer is null: see that it was set, and that its allocation succeeded";
    if (address - memory_window() < 2 * WINDOW_HALF) return "the address is in no allocation";
    return "if this is a host pointer, copy the data to memory from cudaMalloc, or use cudaMallocManaged";
}

static void report(const Access *access, unsigned lane, uint64_t address, FindingKind kind, const char *fault,
                   const char *hint) {
    json_t *finding = finding_for_lane(kind, access->call, lane, access->call->site, 0);
    if (!finding) return;
    IrSpace space = access->request.space == IR_GENERIC ? access->target.space : access->request.space;
    finding_say(finding, "%u-byte %s %s %s", access->bytes, space_name(space), access_action(access), fault);
    note_target(access, finding, lane, address);
    check_lock();
    const Object *victim = kind == FINDING_OUT_OF_BOUNDS && space == IR_GLOBAL ? object_at(address) : NULL;
    if (victim && !victim->freed && victim->made.stack && victim->start != access->target.low)
        finding_note(finding, &victim->made, "it lands in this other allocation, so a GPU would not notice");
    check_unlock();
    finding_end(finding, hint);
}

bool check_bounds(Access *access, unsigned lane, uint64_t address) {
    const Target *target = &access->target;
    if (target->space == IR_PARAM) {
        if (access->request.event == IR_EVENT_ATOMIC) count_at_barrier(access, lane);
        return false;
    }
    if (target->space == IR_GLOBAL && !target->high)
        report(access, lane, address, FINDING_USE_AFTER_FREE, "of freed memory",
               "free it only after its last use, and in the same stream as that");
    else if (access->request.event != IR_EVENT_COPY && address % access->bytes)
        report(access, lane, address, FINDING_MISALIGNED, "at a misaligned address",
               "an address must be a multiple of the size of the access; look at casts to a wider type");
    else if (!target_holds(target, address, access->bytes))
        report(access, lane, address, FINDING_OUT_OF_BOUNDS, "out of bounds", explain_stray(target, address));
    else
        return true;
    return false;
}

/* malloc and free in kernels. The first block displaces the heap itself. */

void on_allocate(const BuiltinCall *call) {
    check_lock();
    each_lane(lane, call->active) {
        uint64_t start = call->arguments[ADDRESS].u64[lane], bytes = call->arguments[2].u64[lane];
        Object *object = start && bytes ? object_create(start, bytes, MEMORY_DEVICE, OBJECT_HEAP) : NULL;
        if (!object) continue;
        object->made = place_in(call->launch->kernel, call->site);
        object_start_undefined(object);
    }
    check_unlock();
}

void on_free(const BuiltinCall *call) {
    Place here = place_in(call->launch->kernel, call->site);
    check_lock();
    each_lane(lane, call->active) {
        Object *object = object_at(call->arguments[ADDRESS].u64[lane]);
        if (!object || object->role != OBJECT_HEAP) continue;
        json_t *finding = object->freed ? finding_for_lane(FINDING_USE_AFTER_FREE, call, lane, call->site, 0) : NULL;
        object_end(object, &here);
        if (!finding) continue;
        finding_say(finding, "this frees memory that is already free");
        object_add_notes(object, finding);
        finding_end(finding, NULL);
    }
    check_unlock();
}
