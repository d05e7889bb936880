/* Which pixels of a tile a triangle covers, and at what depth.
 *
 * Edge functions are exact integers, and a pixel's centre on an edge belongs to the triangle only if that is a top or
 * a left edge. So triangles that share an edge leave no gap, and cover no pixel twice. */
#pragma once

constexpr float FAR_DEPTH = -1; /* behind the far plane, and whatever rounding puts just beyond it */

/* A warp tests a strip of the tile at a time. */
constexpr int STRIP_ROWS = WARP / TILE, STRIPS = TILE / STRIP_ROWS;

/* Not negative at the pixels of a tile that are inside the edge. */
struct Edge {
    int at_origin, step_x, step_y;

    DEVICE int at(int x, int y) const { return at_origin + step_x * x + step_y * y; }
    DEVICE bool reaches_tile() const { return at(step_x > 0 ? TILE - 1 : 0, step_y > 0 ? TILE - 1 : 0) >= 0; }
};

/* `origin` is the centre of the tile's first pixel, and `sign` is that of the triangle's area. */
DEVICE Edge make_edge(Projected from, Projected to, int2 origin, int sign) {
    int step_x = (from.y - to.y) * sign, step_y = (to.x - from.x) * sign;
    bool is_top_or_left = step_x > 0 || (step_x == 0 && step_y > 0);
    long long exact = (long long)step_x * (origin.x - from.x) + (long long)step_y * (origin.y - from.y);
    /* Pixels are whole multiples of the grid apart, so the low bits can no longer change the sign. Nor can the steps
     * within a tile change that of a value that is clamped. */
    long long value = (exact - !is_top_or_left) >> SUBPIXEL_BITS, limit = 1 << 30;
    return {int(max(min(value, limit), -limit)), step_x, step_y};
}

struct alignas(16) Coverage {
    Edge edges[3];
    float depth, depth_dx, depth_dy;
    unsigned entry;
    unsigned strips; /* a bit for each that the bounding box touches */

    DEVICE bool covers(int x, int y) const { return (edges[0].at(x, y) | edges[1].at(x, y) | edges[2].at(x, y)) >= 0; }
    DEVICE bool reaches_tile() const {
        return edges[0].reaches_tile() & edges[1].reaches_tile() & edges[2].reaches_tile();
    }
    DEVICE float depth_at(int x, int y) const { return fmaf(depth_dy, y, fmaf(depth_dx, x, depth)); }
};

DEVICE int2 pixel_centre(int x, int y) { return {x * SUBPIXELS + SUBPIXELS / 2, y * SUBPIXELS + SUBPIXELS / 2}; }

DEVICE Coverage make_coverage(const Raster &raster, unsigned entry, const WindowTriangle &window, int tile_x,
                              int tile_y) {
    const Projected &a = window.a, &b = window.b, &c = window.c;
    int2 origin = pixel_centre(tile_x * TILE, tile_y * TILE);
    float area = window.area();
    int sign = area < 0 ? -1 : 1;

    float rise_b = (b.depth - a.depth) / area, rise_c = (c.depth - a.depth) / area;
    float slope_x = rise_b * (c.y - a.y) - rise_c * (b.y - a.y), slope_y = rise_c * (b.x - a.x) - rise_b * (c.x - a.x);

    Rectangle pixels = window.pixels(raster);
    unsigned first = max(pixels.top - tile_y * TILE, 0), last = min(pixels.bottom - tile_y * TILE, TILE - 1);
    return {{make_edge(a, b, origin, sign), make_edge(b, c, origin, sign), make_edge(c, a, origin, sign)},
            a.depth + slope_x * (origin.x - a.x) + slope_y * (origin.y - a.y),
            slope_x * SUBPIXELS,
            slope_y * SUBPIXELS,
            entry,
            (2U << last / STRIP_ROWS) - (1U << first / STRIP_ROWS)};
}

/* For the tile of this block. */
DEVICE Coverage load_coverage(const Raster &raster, unsigned entry) {
    WindowTriangle window = load_piece(raster, entry, raster.mesh.triangles[triangle_of(entry)]);
    return make_coverage(raster, entry, window, blockIdx.x, blockIdx.y);
}

DEVICE Bin own_bin(const Raster &raster, Layer layer) {
    return raster.bins[bin_number(raster, layer, blockIdx.x, blockIdx.y)];
}

/* The index into `nearest` and `depths`. */
DEVICE unsigned tiled_pixel(const Raster &raster, int x, int y) {
    return (blockIdx.y * raster.tiles_x + blockIdx.x) * TILE_PIXELS + y * TILE + x;
}
