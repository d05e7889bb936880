/* Distributes triangles to the tiles that they touch: count, allocate, fill. A bin is then in no particular order. */
#pragma once

template <bool stores> DEVICE void add_to_bin(const Raster &raster, unsigned number, unsigned entry) {
    Bin &bin = raster.bins[number];
    unsigned place = atomicAdd(&bin.count, 1);
    if (stores) raster.entries[bin.first + place] = entry;
}

/* A thread takes a triangle. */
template <bool stores> DEVICE void bin_small_triangle(const Raster &raster) {
    unsigned number = thread_number(), span = number < raster.mesh.count ? raster.spans[number] : 0;
    unsigned width = span % (1 << SPAN_BITS), height = (span >> SPAN_BITS) % (1 << SPAN_BITS);
#pragma unroll 1
    for (unsigned y = 0; y < height; y++) {
#pragma unroll 1
        for (unsigned x = 0; x < width; x++)
            add_to_bin<stores>(raster, (span >> 2 * SPAN_BITS) + y * raster.tiles_x + x, make_entry(number, 0));
    }
}

/* A block takes a triangle, and its threads test the tiles of the bounding box against the edges. */
template <bool stores> DEVICE void bin_large_triangle(const Raster &raster) {
    if (raster.totals->tile_visits > MOST_TILE_VISITS) return;
    each_piece(raster, blockIdx.x, [&](unsigned entry, const WindowTriangle &window) {
        Layer layer = layer_of(raster.mesh, raster.mesh.triangles[triangle_of(entry)]);
        Rectangle tiles = window.pixels(raster).tiles();
        for (int i = threadIdx.x; i < tiles.width() * tiles.height(); i += WARP) {
            int x = tiles.left + i % tiles.width(), y = tiles.top + i / tiles.width();
            if (make_coverage(raster, entry, window, x, y).reaches_tile())
                add_to_bin<stores>(raster, bin_number(raster, layer, x, y), entry);
        }
    });
}

KERNEL count_small_triangles(Raster raster) { bin_small_triangle<false>(raster); }
KERNEL count_large_triangles(Raster raster) { bin_large_triangle<false>(raster); }

KERNEL allocate_bins(Raster raster, unsigned count) {
    if (thread_number() >= count) return;
    Bin &bin = raster.bins[thread_number()];
    if (bin.count) bin = {atomicAdd(&raster.totals->entries, bin.count), 0};
}

KERNEL bin_small_triangles(Raster raster) { bin_small_triangle<true>(raster); }
KERNEL bin_large_triangles(Raster raster) { bin_large_triangle<true>(raster); }

/* Restores the order of drawing where blending needs it. This form of bitonic sort only ever moves the smaller entry
 * down, so it needs no padding to a power of two. */
KERNEL sort_bins(Raster raster) {
    Bin bin = own_bin(raster, LAYER_ORDERED);
    unsigned *entries = raster.entries + bin.first;
    for (unsigned half = 1; half < bin.count; half *= 2) {
        for (unsigned distance = half; distance; distance /= 2) {
            for (unsigned pair = threadIdx.x; pair < (bin.count + distance) / 2; pair += WARP) {
                unsigned low = 2 * pair - (pair & (distance - 1));
                unsigned high = low ^ (distance == half ? 2 * half - 1 : distance);
                if (high >= bin.count) continue;
                unsigned p = entries[low], q = entries[high];
                if (p > q) entries[low] = q, entries[high] = p;
            }
            __syncthreads();
        }
    }
}
