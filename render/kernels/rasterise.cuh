/* Rasterisation and the depth test for opaque triangles: finds the nearest at each pixel.
 *
 * A warp takes a tile. Its lanes first set up a triangle each, and then test one triangle at a time, a pixel each. At
 * equal depths the triangle drawn first wins, so the order of the bin does not matter. */
#pragma once

KERNEL rasterise_tiles(Raster raster) {
    __shared__ Coverage batch[WARP];
    __shared__ float depths[STRIPS][WARP];
    __shared__ unsigned nearest[STRIPS][WARP];
    Bin bin = own_bin(raster, LAYER_OPAQUE);
    if (!bin.count) return;
    int lane = threadIdx.x, x = lane % TILE, row = lane / TILE;
    for (int strip = 0; strip < STRIPS; strip++) depths[strip][lane] = FAR_DEPTH, nearest[strip][lane] = NO_ENTRY;

    for (unsigned done = 0; done < bin.count; done += WARP) {
        int count = min(bin.count - done, WARP);
        if (lane < count) batch[lane] = load_coverage(raster, raster.entries[bin.first + done + lane]);
        __syncthreads();
#pragma unroll 1
        for (int i = 0; i < count; i++) {
            Coverage triangle = batch[i];
            for (unsigned strips = triangle.strips; strips; strips &= strips - 1) {
                int strip = __ffs(strips) - 1, y = strip * STRIP_ROWS + row;
                float depth = triangle.depth_at(x, y), best = depths[strip][lane];
                bool is_nearer = (depth > best) | ((depth == best) & (triangle.entry < nearest[strip][lane]));
                if (triangle.covers(x, y) & is_nearer)
                    depths[strip][lane] = depth, nearest[strip][lane] = triangle.entry;
            }
        }
        __syncthreads();
    }
    for (int strip = 0; strip < STRIPS; strip++) {
        unsigned pixel = tiled_pixel(raster, 0, strip * STRIP_ROWS) + lane;
        raster.depths[pixel] = depths[strip][lane];
        raster.nearest[pixel] = nearest[strip][lane];
    }
}
