/* The life of a launch under the checker, and the table through which the engine reaches it. */
#include "check/grid.h"

#include "check/access.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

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
    *region = (Region){object, object->bytes, .first_page = SIZE_MAX, .leaves_footprints = leaves_footprints(object)};
    if (needs_records(grid, object))
        region->pages = calloc(divide_up(object->bytes, PAGE_BYTES), sizeof(Page * _Atomic));
    tsearch(region, &grid->region_tree, compare_regions);
    LL_PREPEND(grid->regions, region);
    return region;
}

Region *grid_region(GridState *grid, uint64_t address) {
    check_lock();
    Object *object = object_at(address);
    Region *const *node = object ? tfind(&(Region){.object = object}, &grid->region_tree, compare_regions) : NULL;
    Region *region = node ? *node : object ? add_region(grid, object) : NULL;
    check_unlock();
    return region;
}

/* Launches. */

static void survey_parameters(GridState *grid, IrQuietRange *quiet) {
    const Launch *launch = grid->shape.launch;
    const Object *objects[IR_SOURCE_WORDS] = {0};
    unsigned count = MIN(launch->kernel->ptx->param_bytes / sizeof(uint64_t), IR_SOURCE_WORDS);
    grid->writes_anywhere = grid->shape.written >> IR_SOURCE_ANY & 1;
    for (unsigned word = 0; word < count; word++) {
        uint64_t value;
        memcpy(&value, (const uint64_t *)launch->params + word, sizeof value);
        const Object *object = objects[word] = object_at(value);
        if (!(grid->shape.written >> word & 1)) continue;
        grid->written[word] = object;
        grid->writes_anywhere |= object ? object->role == OBJECT_MAPPING || object->role == OBJECT_HEAP : value >> 32;
    }
    for (unsigned word = 0; word < count; word++) {
        const Object *object = objects[word];
        if (object && !object->freed && !object->states && !needs_records(grid, object))
            quiet[word] = (IrQuietRange){object->start, object->bytes};
    }
}

static void *begin_grid(const ObservedGrid *shape, IrQuietRange *quiet) {
    GridState *grid = calloc(1, sizeof *grid);
    if (!grid) return NULL;
    const Launch *launch = shape->launch;
    grid->shape = *shape;
    grid->kernel = launch->kernel;
    grid->work = work_current();
    grid->block_count = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    grid->block_shift = (unsigned)MAX(64 - MAX((int)log2_ceil(grid->block_count), 2), RECORD_CLOCK_SHIFT + 1);
    grid->shared_bytes = launch->kernel->ptx->static_shared_bytes + launch->dynamic_shared_bytes;
    pthread_mutex_init(&grid->lock, NULL);
    check_lock();
    survey_parameters(grid, quiet);
    check_unlock();
    return grid;
}

static void end_grid(void *data) {
    GridState *grid = data;
    for (Region *region = grid->regions; region; region = region->next) {
        if (region->leaves_footprints) region_leave_footprints(grid, region);
        region_release(region);
        check_lock();
        if (work_is_alone()) object_review_states(region->object);
        check_unlock();
    }
    tdestroy(grid->region_tree, free);
    for (uint64_t i = 0; grid->logs && i < grid->block_count; i++) free(grid->logs[i].items);
    free(grid->logs);
    free(grid->variables);
    free(grid);
}

/* Blocks. */

static bool make_scratch(Scratch *scratch, size_t bytes) {
    scratch->states = calloc(1, bytes + STATE_SLACK);
    scratch->taints = calloc(bytes / sizeof(uint32_t) + 1, sizeof(uint32_t));
    return scratch->states && scratch->taints;
}

static void close_seat(void *data) {
    SeatState *seat = data;
    const ObservedGrid *shape = &seat->grid->shape;
    waits_remove_seat(seat);
    for (BlockState *block = seat->blocks; block < seat->blocks + shape->cluster_blocks; block++) {
        for (uint32_t i = 0; block->warps && i < shape->warp_count; i++) free(block->warps[i].order);
        region_release(&block->region);
        void *arrays[] = {block->warps, block->shared.states, block->shared.taints, block->local.states,
                          block->local.taints};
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
    bool complete = true;
    for (BlockState *block = seat->blocks; block < seat->blocks + shape->cluster_blocks; block++) {
        block->grid = grid;
        block->seat = seat;
        block->warps = calloc(shape->warp_count, sizeof(WarpState));
        block->region = (Region){.bytes = grid->shared_bytes, .first_page = SIZE_MAX};
        block->region.pages = calloc(grid->shared_bytes / PAGE_BYTES + 1, sizeof(Page * _Atomic));
        complete &= block->warps && block->region.pages && make_scratch(&block->shared, grid->shared_bytes) &&
                    make_scratch(&block->local, (size_t)shape->warp_count * WARP_SIZE * shape->local_bytes);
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

json_t *finding_for_lane(FindingKind kind, const BuiltinCall *call, unsigned lane, uint32_t site, uint32_t other_site) {
    const BlockState *block = block_of(call);
    Place place = place_in(block->grid->kernel, site), other = place_in(block->grid->kernel, other_site);
    json_t *finding = finding_begin(kind, &place, other_site ? &other : NULL, 1);
    if (!finding) return NULL;
    uint32_t b[3], t[3];
    locate_thread(block->grid, block->number, call->first_thread + lane, b, t);
    json_object_set_new(finding, "thread", json_pack("[iii]", t[0], t[1], t[2]));
    json_object_set_new(finding, "block", json_pack("[iii]", b[0], b[1], b[2]));
    return finding;
}

/* Events. */

static void on_fence(const BuiltinCall *call) { order_fence(call, request_of(call).scope, request_of(call).detail); }

static void on_idle(const BuiltinCall *call) {
    if (request_of(call).detail)
        note_progress();
    else if (!warp_of(call)->poll_site)
        warp_of(call)->poll_site = call->site;
}

static void on_event(const BuiltinCall *call) {
    static void (*const handlers[])(const BuiltinCall *) = {
        [IR_EVENT_LOAD] = on_load,     [IR_EVENT_STORE] = on_store,       [IR_EVENT_ATOMIC] = on_atomic,
        [IR_EVENT_COPY] = on_copy,     [IR_EVENT_OBSERVE] = on_observe,   [IR_EVENT_FENCE] = on_fence,
        [IR_EVENT_USE] = on_use,       [IR_EVENT_ARRIVE] = on_arrive,     [IR_EVENT_DEPART] = on_depart,
        [IR_EVENT_MEET] = on_meet,     [IR_EVENT_PART] = on_part,         [IR_EVENT_BYPASS] = on_bypass,
        [IR_EVENT_IDLE] = on_idle,     [IR_EVENT_ALLOCATE] = on_allocate, [IR_EVENT_FREE] = on_free,
        [IR_EVENT_DEFINE] = on_define,
    };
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
