/* Rasterisation, shading, the depth test and blending for triangles whose order matters.
 *
 * A block takes a tile, and a thread keeps a pixel. A warp collects fragments until some pixel would get a second one,
 * and only then shades them. That keeps each pixel's order, and small triangles still fill the warp. */
#pragma once

KERNEL __launch_bounds__(TILE_PIXELS) blend_fragments(Raster raster, Frame frame) {
    __shared__ Coverage batch[TILE_PIXELS];
    Bin bin = own_bin(raster, LAYER_ORDERED);
    if (!bin.count) return;
    int column = threadIdx.x, row = threadIdx.y, thread = row * TILE + column;
    int x = blockIdx.x * TILE + column, y = blockIdx.y * TILE + row;
    bool is_in_image = x < raster.width && y < raster.height;
    float4 colour = premultiply(unpack(is_in_image ? raster.image[y * raster.width + x] : 0));
    float nearest = own_bin(raster, LAYER_OPAQUE).count ? raster.depths[tiled_pixel(raster, column, row)] : FAR_DEPTH;

    for (unsigned done = 0; done < bin.count; done += TILE_PIXELS) {
        int count = min(bin.count - done, TILE_PIXELS);
        if (thread < count) batch[thread] = load_coverage(raster, raster.entries[bin.first + done + thread]);
        __syncthreads();
        for (int next = 0; next < count;) {
            unsigned entry = NO_ENTRY;
            float depth = FAR_DEPTH;
            for (; next < count; next++) {
                const Coverage &triangle = batch[next];
                if (!(triangle.strips >> row / STRIP_ROWS & 1)) continue;
                bool is_hit = is_in_image & triangle.covers(column, row) & (triangle.depth_at(column, row) > nearest);
                if (__any_sync(~0U, is_hit && entry != NO_ENTRY)) break;
                if (is_hit) entry = triangle.entry, depth = triangle.depth_at(column, row);
            }
            if (entry == NO_ENTRY) continue;
            float4 source = shade_pixel(raster, entry, x, y, frame);
            source = {__saturatef(source.x), __saturatef(source.y), __saturatef(source.z), __saturatef(source.w)};
            colour = premultiply(source) + colour * (1 - source.w);
            if (source.w == 1) nearest = depth;
        }
        __syncthreads();
    }
    if (is_in_image) raster.image[y * raster.width + x] = pack(unpremultiply(colour));
}
