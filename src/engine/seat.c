/* The memory that blocks run in. The first half of the window's block area has a unit for each block, holding its
 * parameters and shared memory; a cluster's units are adjacent. The second half has local memory. */
#include "codegen/window.h"
#include "engine/block.h"
#include "engine/host.h"
#include "engine/memory.h"
#include "engine/texture/binding.h"
#include "engine/unit_map.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define UNIT_BYTES (UINT64_C(1) << IR_CLUSTER_RANK_SHIFT)

/* A 32-bit offset from any unit must not reach the heap. */
#define MARGIN_BYTES (UINT64_C(1) << 32)

enum {
    PARAMS_AT = CODE_SINK_BYTES,
    SHARED_AT = PARAMS_AT + 2 * IR_MAX_PARAM_BYTES,
    MAPPED_BYTES = SHARED_AT + IR_MAX_SHARED_BYTES,
    LOCAL_SLACK = 4096,
    CACHE_LINE = 64,
};

static struct {
    pthread_mutex_t lock;
    UnitMap units[2]; /* for shared memory, and for local */
    Seat *spare;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local char this_thread __attribute__((tls_model("initial-exec")));

static uint64_t block_area(void) { return memory_window() + WINDOW_HALF + WINDOW_BLOCKS; }
static uint64_t half_start(bool local) { return block_area() + local * (IR_BLOCK_AREA_BYTES / 2) + MARGIN_BYTES; }

static bool map(uint64_t address, size_t bytes, int protection) {
    return mmap((void *)address, bytes, protection, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) !=
           MAP_FAILED;
}

static uint64_t take_units(bool local, size_t count) {
    pthread_mutex_lock(&pool.lock);
    UnitMap *units = &pool.units[local];
    bool ready = units->units || unit_map_create(units, (IR_BLOCK_AREA_BYTES / 2 - MARGIN_BYTES) / UNIT_BYTES);
    size_t first = ready ? unit_map_take(units, count, 1) : NO_UNIT;
    pthread_mutex_unlock(&pool.lock);
    return first == NO_UNIT ? 0 : half_start(local) + first * UNIT_BYTES;
}

static void release_units(bool local, uint64_t address, size_t bytes) {
    if (!address) return;
    map(address, bytes, PROT_NONE);
    pthread_mutex_lock(&pool.lock);
    unit_map_give_back(&pool.units[local], (address - half_start(local)) / UNIT_BYTES);
    pthread_mutex_unlock(&pool.lock);
}

static void destroy(Seat *seat) {
    release_units(false, seat->shared, seat->block_count * UNIT_BYTES);
    release_units(true, seat->local, seat->local_bytes);
    free(seat->blocks);
    free(seat->deferred);
    free(seat);
}

/* Prefers the one that this thread had last, whose memory is in its cache. */
static Seat *take_spare(uint32_t block_count) {
    enum { MOST_TRIES = 32 };
    pthread_mutex_lock(&pool.lock);
    Seat **best = NULL, **link = &pool.spare;
    for (unsigned tries = 0; *link && tries < MOST_TRIES; link = &(*link)->next, tries++) {
        if ((*link)->block_count != block_count) continue;
        if (!best || (*link)->last_thread == &this_thread) best = link;
        if ((*link)->last_thread == &this_thread) break;
    }
    Seat **chosen = best ? best : &pool.spare, *seat = *chosen;
    if (seat) *chosen = seat->next;
    pthread_mutex_unlock(&pool.lock);
    if (best || !seat) return seat;
    destroy(seat);
    return NULL;
}

static bool make_room(Seat *seat, size_t local_bytes, size_t state_bytes) {
    if (!seat->shared) {
        if (!(seat->shared = take_units(false, seat->block_count))) return false;
        for (uint32_t i = 0; i < seat->block_count; i++)
            if (!map(seat->shared + i * UNIT_BYTES, MAPPED_BYTES, PROT_READ | PROT_WRITE) ||
                (observer && !map(seat->shared + i * UNIT_BYTES + IR_SHARED_STATES_AT, MAPPED_BYTES + LOCAL_SLACK,
                                  PROT_READ | PROT_WRITE)))
                return false;
    }
    if (local_bytes > seat->local_bytes) {
        release_units(true, seat->local, seat->local_bytes);
        seat->local_bytes = round_up(local_bytes, LOCAL_SLACK);
        seat->local = take_units(true, seat->local_bytes / UNIT_BYTES + 1);
        if (!seat->local || !map(seat->local, seat->local_bytes, PROT_READ | PROT_WRITE)) return false;
    }
    if (!seat->blocks || state_bytes > seat->state_bytes) {
        free(seat->blocks);
        if (!(seat->blocks = aligned_alloc(CACHE_LINE, seat->state_bytes = state_bytes))) return false;
    }
    return true;
}

static void describe_launch(CodeContext *context, const Grid *grid) {
    const Launch *launch = grid->launch;
    uint64_t *specials = context->specials;
    for (unsigned d = 0; d < 3; d++) {
        specials[IR_BLOCK_DIM + d] = launch->block[d];
        specials[IR_GRID_DIM + d] = launch->grid[d];
        specials[IR_CLUSTER_DIM + d] = grid->cluster[d];
    }
    specials[IR_SM_COUNT] = launch->sm_count;
    specials[IR_DYNAMIC_SHARED_BYTES] = launch->dynamic_shared_bytes;
    specials[IR_HAS_CLUSTERS] = launch->cluster[0] != 0;
    specials[IR_GRID_WORKSPACE_HIGH] = launch->grid_workspace >> 32;
    specials[IR_GRID_WORKSPACE_LOW] = (uint32_t)launch->grid_workspace;
    specials[IR_GRID_ID] = grid->id;
    specials[IR_BLOCK_AREA] = block_area();
    context->cached_bytes_left = grid->cached_bytes;
    context->window = memory_window();
    context->symbols = launch->kernel->module->variables;
    block_install_calls(context);
}

Seat *seat_take(const Grid *grid) {
    const CodeImage *image = grid->code->image;
    uint32_t count = grid->cluster_blocks, width = 1U << image->layout.gang_bits,
             gangs = (uint32_t)divide_up(grid->index_count, width);
    size_t local_bytes = round_up((size_t)gangs * width * image->local_bytes, LOCAL_SLACK);
    size_t head_bytes = round_up(count * sizeof(Block), CACHE_LINE), slot_bytes = (size_t)gangs * image->slot_bytes;
    size_t block_bytes = slot_bytes + (image->general ? round_up(gangs * sizeof(Warp), CACHE_LINE) : 0);

    Seat *seat = take_spare(count);
    if (!seat && !(seat = calloc(1, sizeof *seat))) return NULL;
    seat->block_count = count;
    if (image->defers && !seat->deferred) seat->deferred = calloc(1, sizeof *seat->deferred);
    if ((image->defers && !seat->deferred) ||
        !make_room(seat, local_bytes ? count * local_bytes + 2 * LOCAL_SLACK : 0, head_bytes + count * block_bytes)) {
        destroy(seat);
        return NULL;
    }
    seat->next = NULL;
    seat->last_thread = &this_thread;
    for (uint32_t i = 0; i < count; i++) {
        Block *block = &seat->blocks[i];
        uint64_t *specials = block->context.specials;
        describe_launch(&block->context, grid);
        specials[IR_PARAM_BASE] = seat->shared + i * UNIT_BYTES + PARAMS_AT;
        specials[IR_SHARED_BASE] = seat->shared + i * UNIT_BYTES + SHARED_AT;
        specials[IR_LOCAL_BASE] = seat->local + LOCAL_SLACK + i * local_bytes;
        block->context.slots = (char *)seat->blocks + head_bytes + i * block_bytes;
        block->warps = (Warp *)(block->context.slots + slot_bytes);
        block->warp_count = gangs;
        block->context.deferred = seat->deferred ? seat->deferred->entries : NULL;
        block->context.queues = seat->deferred ? seat->deferred->queues : NULL;
        if (grid->launch->kernel->ptx->param_bytes)
            memcpy((void *)specials[IR_PARAM_BASE], grid->launch->params, grid->launch->kernel->ptx->param_bytes);
        texture_pass_images(&grid->code->variant, (char *)specials[IR_PARAM_BASE]);
    }
    if (!grid->observer || observe_seat(seat, grid)) return seat;
    destroy(seat);
    return NULL;
}

void seat_give_back(Seat *seat, Grid *grid) {
    if (grid->observer) grid->observer->close_seat(seat->observed);
    if (seat->deferred) deferred_flush(seat->deferred);
    int64_t left = seat->blocks->context.cached_bytes_left;
    if (left != grid->cached_bytes) {
        grid->streamable_bytes += (uint64_t)(grid->cached_bytes - left);
        host_finish_streaming();
    }
    pthread_mutex_lock(&pool.lock);
    seat->next = pool.spare;
    pool.spare = seat;
    pthread_mutex_unlock(&pool.lock);
}

bool seat_assign(Seat *seat, const Grid *grid, const uint32_t position[3]) {
    Block *block = seat->blocks;

    for (uint32_t z = 0; z < grid->cluster[2]; z++) {
        for (uint32_t y = 0; y < grid->cluster[1]; y++) {
            for (uint32_t x = 0; x < grid->cluster[0]; x++, block++) {
                uint64_t *id = &block->context.specials[IR_BLOCK_ID];
                id[0] = position[0] * grid->cluster[0] + x;
                id[1] = position[1] * grid->cluster[1] + y;
                id[2] = position[2] * grid->cluster[2] + z;
            }
        }
    }
    return !grid->observer || observe_cluster(seat, grid, position);
}
