/* A copy is cut into chunks, each a box that one DMA moves to or from a slot of the ring. On the host a chunk is cut
 * again into pieces, which are the crew's tasks. Only the calling thread talks to the driver, whose locks would
 * otherwise set the pace. */
#include "device/relay.h"

#include "base/bits.h"
#include "device/crew.h"
#include "device/pages.h"
#include "device/tuning.h"

#include <stdatomic.h>

typedef struct {
    const Copy *copy;
    const CopyEnd *host;
    bool to_host;
    Ring *ring;
    Triple extent, tile, tiles; /* of the copy, of a whole chunk, and counted in chunks */
    size_t slot_bytes, slots, piece_bytes, pieces_per_chunk;
    atomic_size_t pieces_done[RING_SLOTS];
} Relay;

typedef struct {
    Triple origin, extent;
    char *slot;
} Chunk;

/* A chunk is part of a row, some rows of a slice, or some slices, so its bytes follow one another in the copy. */
static void plan(Relay *relay) {
    Triple extent = relay->extent = copy_extent(relay->copy);
    size_t wanted = (size_t)1 << log2_ceil(divide_up(volume_of(extent), CHUNKS_WANTED));
    size_t bytes = relay->slot_bytes = MIN(MAX(wanted, LEAST_CHUNK_BYTES), MOST_CHUNK_BYTES);
    Triple room = {bytes, MAX(bytes / extent.x, 1), MAX(bytes / extent.x / extent.y, 1)};
    relay->tile = (Triple){MIN(extent.x, room.x), MIN(extent.y, room.y), MIN(extent.z, room.z)};
    relay->tiles = (Triple){divide_up(extent.x, room.x), divide_up(extent.y, room.y), divide_up(extent.z, room.z)};
    relay->slots = MIN(RING_BYTES / bytes, RING_SLOTS);
    relay->piece_bytes = MIN(PIECE_BYTES, bytes / 2);
    relay->pieces_per_chunk = divide_up(volume_of(relay->tile), relay->piece_bytes);
}

static Chunk chunk_at(const Relay *relay, size_t index) {
    Triple tile = relay->tile, tiles = relay->tiles, whole = relay->extent;
    Triple at = {index % tiles.x * tile.x, index / tiles.x % tiles.y * tile.y, index / tiles.x / tiles.y * tile.z};
    return (Chunk){at,
                   {MIN(tile.x, whole.x - at.x), MIN(tile.y, whole.y - at.y), MIN(tile.z, whole.z - at.z)},
                   relay->ring->memory + (relay->ring->start + index % relay->slots * relay->slot_bytes) % RING_BYTES};
}

static void move_piece(void *data, size_t task) {
    Relay *relay = data;
    size_t index = task / relay->pieces_per_chunk, offset = task % relay->pieces_per_chunk * relay->piece_bytes;
    Chunk chunk = chunk_at(relay, index);
    if (offset < volume_of(chunk.extent)) {
        size_t first = chunk.origin.x + (chunk.origin.y + chunk.origin.z * relay->extent.y) * relay->extent.x + offset;
        size_t count = MIN(relay->piece_bytes, volume_of(chunk.extent) - offset);
        if (relay->to_host)
            pages_scatter(chunk.slot + offset, relay->host, relay->extent, first, count);
        else
            pages_gather(chunk.slot + offset, relay->host, relay->extent, first, count);
    }
    relay->pieces_done[index % relay->slots]++;
}

#define PACK_END(box, side, chunk)                                                                                     \
    ((box).side##XInBytes = (box).side##Y = (box).side##Z = 0, (box).side##Host = (chunk).slot,                        \
     (box).side##Device = (uintptr_t)(chunk).slot, (box).side##Pitch = (chunk).extent.x,                               \
     (box).side##Height = (chunk).extent.y)

static CUresult send_chunk(const Relay *relay, size_t index) {
    Chunk chunk = chunk_at(relay, index);
    Copy dma = copy_part(relay->copy, chunk.origin, chunk.extent);
    dma.queued = true;
    if (relay->to_host)
        PACK_END(dma.box, dst, chunk);
    else
        PACK_END(dma.box, src, chunk);
    return copy_natively(&dma) ?: device_native.cuEventRecord(relay->ring->events[index % relay->slots], dma.stream);
}

/* Whichever stage fills the slots may be a whole ring ahead of the one that empties them. */
static bool conduct(Relay *relay, Job *job) {
    size_t chunks = volume_of(relay->tiles), slots = relay->slots;
    size_t sent = 0, landed = 0, moved = 0; /* chunks whose DMA is queued, whose DMA is over, whose pieces are done */
    while (landed < chunks || moved < chunks) {
        crew_release(job, MIN(landed + (relay->to_host ? 0 : slots), chunks) * relay->pieces_per_chunk);
        for (; relay->pieces_done[moved % slots] == relay->pieces_per_chunk; moved++)
            relay->pieces_done[moved % slots] = 0;
        if (sent < MIN(moved + (relay->to_host ? slots : 0), chunks) &&
            (!relay->to_host || sent < landed + MOST_CHUNKS_QUEUED)) {
            if (send_chunk(relay, sent++)) return false;
            continue;
        }
        CUresult state = CUDA_ERROR_NOT_READY;
        if (landed < sent) state = device_native.cuEventQuery(relay->ring->events[landed % slots]);
        if (state == CUDA_SUCCESS)
            landed++;
        else if (state != CUDA_ERROR_NOT_READY)
            return false;
        else
            crew_help(job);
    }
    return true;
}

bool relay_copy(const Copy *copy, const CopyEnd *host, bool to_host, Ring *ring) {
    Relay relay = {.copy = copy, .host = host, .to_host = to_host, .ring = ring};
    plan(&relay);
    Job *job = crew_begin(move_piece, &relay);
    if (!job) return false;
    bool done = conduct(&relay, job);
    crew_finish(job);
    ring->start = (ring->start + round_up(volume_of(relay.extent), MOST_CHUNK_BYTES)) % RING_BYTES;
    if (!done) device_native.cuStreamSynchronize(copy->stream); /* the ring must be at rest */
    return done;
}
