/* What the engine tells an observer of launches. */
#include "engine/block.h"

#include <string.h>

const Observer *observer;

void builtin_event(const BuiltinCall *call) { observer_of(call->launch)->event(call); }

bool observe_grid(Grid *grid, bool has_one_thread, IrQuietRange quiet[IR_QUIET_RANGES]) {
    const CodeImage *image = grid->code->image;
    ObservedGrid shape = {grid->launch,         image->layout,      (uint32_t)divide_up(grid->index_count, WARP_SIZE),
                          grid->cluster_blocks, image->local_bytes, image->written,
                          has_one_thread};
    grid->quiet = memset(quiet, 0, IR_QUIET_RANGES * sizeof *quiet);
    return (grid->observed = grid->observer->begin_grid(&shape, quiet));
}

bool observe_seat(Seat *seat, const Grid *grid) {
    for (const Block *block = seat->blocks; block < seat->blocks + seat->block_count; block++)
        memcpy((char *)block->context.specials[IR_PARAM_BASE] + IR_QUIET_RANGES_AT, grid->quiet,
               IR_QUIET_RANGES * sizeof *grid->quiet);
    return (seat->observed = grid->observer->open_seat(grid->observed));
}

bool observe_cluster(Seat *seat, const Grid *grid, const uint32_t position[3]) {
    uint64_t number = ((uint64_t)position[2] * grid->clusters_in[1] + position[1]) * grid->clusters_in[0] + position[0];
    for (uint32_t rank = 0; rank < seat->block_count; rank++) {
        const uint64_t *specials = seat->blocks[rank].context.specials;
        ObservedBlock block = {specials[IR_SHARED_BASE],
                               specials[IR_LOCAL_BASE],
                               specials[IR_BLOCK_AREA],
                               {position[0], position[1], position[2]}};
        seat->blocks[rank].observed = grid->observer->begin_block(seat->observed, number, rank, &block);
    }
    return seat->blocks->observed;
}
