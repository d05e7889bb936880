/* The life of a launch under the checker, and the table through which the engine reaches it. */
#include "check/grid.h"

#include "check/access.h"
#include "check/pages.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

/* Even with one stream, what is known of so much at each end of an object is kept, since a second may be made before
 * the host waits. */
enum { PAGES_ALWAYS_KEPT = (1 << 20) / PAGE_BYTES };

/* Regions. */

static int compare_regions(const void *first, const void *second) {
    const Object *x = ((const Region *)first)->object, *y = ((const Region *)second)->object;
    return (x > y) - (x < y);
}

static bool leaves_footprints(const Object *object) {
    return object->role != OBJECT_HEAP && (work_has_streams() || host_can_touch(object));
}

static bool needs_records(const GridState *grid, const Object *object) {
    bool written =
        grid->writes_anywhere || (object->role == OBJECT_VARIABLE && grid->shape.written >> IR_SOURCE_VARIABLE & 1);
    for (unsigned word = 0; word < IR_SOURCE_WORDS; word++) written |= grid->written[word] == object;
    return written || leaves_footprints(object);
}

static Region *add_region(GridState *grid, Object *object) {
    Region *region = malloc(sizeof *region);
    if (!region) return NULL;
    *region = (Region){object, object->bytes, .first_page = SIZE_MAX,
                       .is_compared = leaves_footprints(object) || grid->birth};
    size_t count = divide_up(object->bytes, PAGE_BYTES);
    if (needs_records(grid, object) && (region->all_pages = calloc(count, sizeof(Page *))))
        region->pages = calloc(count, sizeof(Page * _Atomic));
    tsearch(region, &grid->region_tree, compare_regions);
    LL_PREPEND(grid->regions, region);
    return region;
}

Region *grid_find_region(GridState *grid, Object *object) {
    Region *const *node = tfind(&(Region){.object = object}, &grid->region_tree, compare_regions);
    return node ? *node : NULL;
}

Region *grid_region(GridState *grid, uint64_t address) {
    check_lock();
    Object *object = object_at(address);
    Region *region = object ? grid_find_region(grid, object) : NULL;
    if (object && !region) region = add_region(grid, object);
    check_unlock();
    return region;
}

/* Launches. */

static void survey_parameters(GridState *grid, IrQuietRange *quiet) {
    const Launch *launch = grid->shape.launch;
    Object *objects[IR_SOURCE_WORDS] = {0};
    unsigned count = MIN(launch->kernel->ptx->param_bytes / sizeof(uint64_t), IR_SOURCE_WORDS);
    grid->writes_anywhere = grid->shape.written >> IR_SOURCE_ANY & 1 || grid->birth;
    quiet[IR_QUIET_CONSTANTS].bytes = work_has_streams() ? 0 : UINT64_MAX;
    if (count) memcpy(grid->parameters, launch->params, count * sizeof(uint64_t));
    for (unsigned word = 0; word < count; word++) {
        uint64_t value = grid->parameters[word];
        const Object *object = objects[word] = object_at(value);
        if (!(grid->shape.written >> word & 1)) continue;
        grid->written[word] = object;
        grid->writes_anywhere |= object ? object->role == OBJECT_MAPPING || object->role == OBJECT_HEAP : value >> 32;
    }
    for (unsigned word = 0; word < count; word++) {
        Object *object = objects[word];
        if (object && host_can_touch(object) && work_is_alone()) object_review_states(object);
        if (object && !object->freed && !object->states && !needs_records(grid, object))
            quiet[word] = (IrQuietRange){object->start, object->bytes};
    }
}

static void *begin_grid(const ObservedGrid *shape, IrQuietRange *quiet) {
    GridState *grid = calloc(1, sizeof *grid + (shape->has_one_thread ? 0 : PAGE_LOCKS) * sizeof(PageLock));
    if (!grid) return NULL;
    const Launch *launch = shape->launch;
    grid->shape = *shape;
    grid->launch = *launch;
    grid->shape.launch = &grid->launch;
    grid->references = 1;
    grid->shelf.sweep = 1;
    grid->kernel = launch->kernel;
    grid->work = work_current();
    grid->block_count = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    grid->block_shift = (unsigned)MAX(64 - MAX((int)log2_ceil(grid->block_count), 2), RECORD_CLOCK_SHIFT + 1);
    grid->shared_bytes = launch->kernel->ptx->static_shared_bytes + launch->dynamic_shared_bytes;
    pthread_mutex_init(&grid->lock, NULL);
    check_lock();
    grid->birth = birth_take(launch);
    survey_parameters(grid, quiet);
    check_unlock();
    return grid;
}

void grid_release(GridState *grid) {
    if (--grid->references) return;
    for (Region *region = grid->regions; region; region = region->next) region_release(region);
    tdestroy(grid->region_tree, free);
    for (uint64_t i = 0; grid->logs && i < grid->block_count; i++) free(grid->logs[i].items);
    birth_release(grid->birth);
    free(grid->logs);
    free(grid->variables);
    free(grid->signalled);
    free(grid);
}

static void end_grid(void *data) {
    GridState *grid = data;
    if (grid->work && grid->loads_flags) footprints_follow(grid->work, grid->polled);
    for (Region *region = grid->regions; region; region = region->next) {
        Object *object = region->object;
        check_lock();
        compare_with_ancestors(grid, region);
        if (work_is_alone()) object_review_states(object);
        check_unlock();
        if (object->role != OBJECT_HEAP)
            region_leave_footprints(grid, region, leaves_footprints(object) ? SIZE_MAX : PAGES_ALWAYS_KEPT);
    }
    check_lock();
    grid_release(grid);
    check_unlock();
}

/* Blocks. */

static uint32_t *make_taints(size_t bytes) { return calloc(bytes / sizeof(uint32_t) + 1, sizeof(uint32_t)); }

static void close_seat(void *data) {
    SeatState *seat = data;
    const ObservedGrid *shape = &seat->grid->shape;
    seat_drop_lock(seat);
    pages_leave(seat);
    waits_remove_seat(seat);
    pthread_mutex_lock(&seat->grid->lock);
    DL_DELETE2(seat->grid->seats, seat, prev_in_grid, next_in_grid);
    pthread_mutex_unlock(&seat->grid->lock);
    for (BlockState *block = seat->blocks; block < seat->blocks + shape->cluster_blocks; block++) {
        for (uint32_t i = 0; block->warps && i < shape->warp_count; i++) {
            free(block->warps[i].order);
            free(block->warps[i].copies);
        }
        region_release(&block->region);
        void *arrays[] = {block->warps, block->echoes, block->shared.taints, block->local.states, block->local.taints};
        for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
    }
    free(seat);
}

static void *open_seat(void *data) {
    GridState *grid = data;
    const ObservedGrid *shape = &grid->shape;
    SeatState *seat = calloc(1, sizeof *seat + shape->cluster_blocks * sizeof(BlockState));
    if (!seat) return NULL;
    seat->grid = grid;
    waits_add_seat(seat);
    pthread_mutex_lock(&grid->lock);
    DL_APPEND2(grid->seats, seat, prev_in_grid, next_in_grid);
    pthread_mutex_unlock(&grid->lock);
    size_t local_bytes = (size_t)shape->warp_count * WARP_SIZE * shape->local_bytes;
    bool complete = true;
    for (BlockState *block = seat->blocks; block < seat->blocks + shape->cluster_blocks; block++) {
        block->grid = grid;
        block->seat = seat;
        block->warps = calloc(shape->warp_count, sizeof(WarpState));
        block->region = (Region){.bytes = grid->shared_bytes, .first_page = SIZE_MAX};
        block->region.pages = calloc(grid->shared_bytes / PAGE_BYTES + 1, sizeof(Page * _Atomic));
        block->shared.taints = make_taints(grid->shared_bytes);
        block->local = (Scratch){calloc(1, local_bytes + STATE_SLACK), make_taints(local_bytes)};
        complete &=
            block->warps && block->region.pages && block->shared.taints && block->local.states && block->local.taints;
    }
    if (complete) return seat;
    close_seat(seat);
    return NULL;
}

static void *begin_block(void *data, uint64_t cluster, uint32_t rank, const ObservedBlock *place) {
    SeatState *seat = data;
    const GridState *grid = seat->grid;
    BlockState *block = &seat->blocks[rank];
    if (seat->has_variables) memset(seat->variables, 0, sizeof seat->variables);
    seat->has_variables = false;
    block->place = *place;
    block->shared.states = (uint8_t *)(place->shared + IR_SHARED_START + IR_SHARED_STATES_AT);
    block->number = cluster * grid->shape.cluster_blocks + rank;
    memset(&block->clock, 0, sizeof *block - offsetof(BlockState, clock));
    block->clock = block->barrier_clock = 1;
    block->out_of_clock = block->number >> (64 - grid->block_shift);
    for (uint32_t i = 0; i < grid->shape.warp_count; i++) memset(&block->warps[i], 0, offsetof(WarpState, order));
    memset(block->shared.states, BYTE_FRESH, grid->shared_bytes);
    for (size_t thread = 0; block->local_used && thread < grid->shape.warp_count * WARP_SIZE; thread++)
        memset(block->local.states + thread * grid->shape.local_bytes, BYTE_FRESH, block->local_used);
    block->local_used = 0;
    region_clear(&block->region);
    note_progress();
    return block;
}

/* Naming threads. */

static void locate_thread(const GridState *grid, uint64_t number, uint32_t index, uint32_t block[3],
                          uint32_t thread[3]) {
    const Launch *launch = grid->shape.launch;
    uint64_t cluster = number / grid->shape.cluster_blocks, rank = number % grid->shape.cluster_blocks;
    for (uint32_t d = 0, rest = index; d < 3; rest /= launch->block[d++]) {
        uint32_t size = MAX(launch->cluster[d], 1), clusters = launch->grid[d] / size;
        block[d] = (uint32_t)(cluster % clusters * size + rank % size);
        cluster /= clusters;
        rank /= size;
        thread[d] = grid->shape.layout.linear ? rest % launch->block[d] : ir_thread_id(&grid->shape.layout, d, index);
    }
}

Name thread_name(const GridState *grid, uint64_t block, uint32_t thread) {
    uint32_t b[3], t[3];
    Name name;
    locate_thread(grid, block, thread, b, t);
    snprintf(name.text, sizeof name.text, "thread (%u,%u,%u) of block (%u,%u,%u)", t[0], t[1], t[2], b[0], b[1], b[2]);
    return name;
}

json_t *finding_for_thread(FindingKind kind, const BlockState *block, uint32_t thread, uint32_t site,
                           uint32_t other_site) {
    const GridState *grid = block->grid;
    const struct Stack *launch = grid->work ? grid->work->place.stack : NULL;
    Place place = {grid->kernel, site, launch}, other = {grid->kernel, other_site, launch};
    json_t *finding = finding_begin(kind, &place, other_site ? &other : NULL, 1);
    if (!finding) return NULL;
    uint32_t b[3], t[3];
    locate_thread(grid, block->number, thread, b, t);
    json_object_set_new(finding, "thread", json_pack("[iii]", t[0], t[1], t[2]));
    json_object_set_new(finding, "block", json_pack("[iii]", b[0], b[1], b[2]));
    return finding;
}

/* Events. */

static void on_fence(const BuiltinCall *call) {
    if (!block_of(call)->grid->has_fences) block_of(call)->grid->has_fences = true;
    order_fence(call, request_of(call).scope, request_of(call).detail);
}

static void on_idle(const BuiltinCall *call) {
    if (request_of(call).detail)
        note_progress();
    else if (!warp_of(call)->poll_site)
        warp_of(call)->poll_site = call->site;
}

static void on_runtime(const BuiltinCall *call) {
    static void (*const handlers[])(const BuiltinCall *) = {
        [IR_RUNTIME_ALLOCATE] = on_allocate, [IR_RUNTIME_FREE] = on_free,   [IR_RUNTIME_DEFINE] = on_define,
        [IR_RUNTIME_LAUNCH] = on_launch,     [IR_RUNTIME_ENTER] = on_enter,
    };
    handlers[request_of(call).detail](call);
}

static void on_event(const BuiltinCall *call) {
    static void (*const handlers[])(const BuiltinCall *) = {
        [IR_EVENT_LOAD] = on_load, [IR_EVENT_STORE] = on_store,     [IR_EVENT_ATOMIC] = on_atomic,
        [IR_EVENT_COPY] = on_copy, [IR_EVENT_OBSERVE] = on_observe, [IR_EVENT_FENCE] = on_fence,
        [IR_EVENT_USE] = on_use,   [IR_EVENT_ARRIVE] = on_arrive,   [IR_EVENT_DEPART] = on_depart,
        [IR_EVENT_MEET] = on_meet, [IR_EVENT_PART] = on_part,       [IR_EVENT_BYPASS] = on_bypass,
        [IR_EVENT_IDLE] = on_idle, [IR_EVENT_RUNTIME] = on_runtime, [IR_EVENT_COPIES] = on_copies,
    };
    if (warp_of(call)->at_whole_barrier & call->active) leave_whole_barrier(call);
    handlers[request_of(call).event](call);
}

const Observer checker = {
    .allocated = objects_allocated,
    .freed = objects_freed,
    .module_placed = objects_name_variables,
    .module_unloading = objects_forget_module,
    .transferring = work_check_transfer,
    .begin_grid = begin_grid,
    .end_grid = end_grid,
    .open_seat = open_seat,
    .close_seat = close_seat,
    .begin_block = begin_block,
    .event = on_event,
    .waiting = waits_judge,
    .host_fault = guards_handle_fault,
};
