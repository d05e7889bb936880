/* Drops triangles that cannot cover a pixel, and sorts the rest into small and large. */
#pragma once

/* Inclusive. */
struct Rectangle {
    int left, top, right, bottom;

    DEVICE int width() const { return right - left + 1; }
    DEVICE int height() const { return bottom - top + 1; }
    DEVICE bool is_empty() const { return left > right || top > bottom; }
    DEVICE Rectangle tiles() const { return {left / TILE, top / TILE, right / TILE, bottom / TILE}; }
};

struct WindowTriangle {
    Projected a, b, c;

    DEVICE bool needs_clipping() const { return min(a.x, min(b.x, c.x)) == OUTSIDE; }

    /* Twice the area; negative for a front face, since y runs down. */
    DEVICE long long area() const {
        return (long long)(b.x - a.x) * (c.y - a.y) - (long long)(b.y - a.y) * (c.x - a.x);
    }

    /* The pixels whose centres lie in its bounding box. */
    DEVICE Rectangle pixels(const Raster &raster) const {
        auto first = [](int p, int q, int r) { return (min(p, min(q, r)) + SUBPIXELS / 2 - 1) >> SUBPIXEL_BITS; };
        auto last = [](int p, int q, int r) { return (max(p, max(q, r)) - SUBPIXELS / 2) >> SUBPIXEL_BITS; };
        return {max(first(a.x, b.x, c.x), 0), max(first(a.y, b.y, c.y), 0), min(last(a.x, b.x, c.x), raster.width - 1),
                min(last(a.y, b.y, c.y), raster.height - 1)};
    }

    DEVICE bool is_culled(const Raster &raster) const {
        long long signed_area = area();
        return signed_area == 0 || raster.cull == (signed_area < 0 ? RENDER_CULL_FRONT : RENDER_CULL_BACK) ||
               pixels(raster).is_empty();
    }
};

DEVICE WindowTriangle load_corners(const Raster &raster, Triangle triangle) {
    return {raster.projected[triangle.a], raster.projected[triangle.b], raster.projected[triangle.c]};
}

/* The bins of a small triangle, packed into a word: the first of them, and how many across and down. */
constexpr unsigned SPAN_BITS = 3, MOST_SPAN = 4;

DEVICE unsigned bin_number(const Raster &raster, Layer layer, int tile_x, int tile_y) {
    return (layer * raster.tiles_y + tile_y) * raster.tiles_x + tile_x;
}

KERNEL cull_triangles(Raster raster) {
    unsigned number = thread_number(), span = 0;
    if (number >= raster.mesh.count) return;
    Triangle triangle = raster.mesh.triangles[number];
    WindowTriangle window = load_corners(raster, triangle);

    bool is_large = false;
    if (window.needs_clipping()) {
        auto beyond = [](Projected corner) { return corner.x == OUTSIDE ? corner.y : 0; };
        int a = beyond(window.a), b = beyond(window.b), c = beyond(window.c);
        is_large = !(a & b & c) && !((a | b | c) & NOT_FINITE);
    } else if (!window.is_culled(raster)) {
        Rectangle tiles = window.pixels(raster).tiles();
        unsigned first = bin_number(raster, layer_of(raster.mesh, triangle), tiles.left, tiles.top);
        is_large = max(tiles.width(), tiles.height()) > MOST_SPAN;
        if (!is_large) span = (first << SPAN_BITS | tiles.height()) << SPAN_BITS | tiles.width();
    }
    raster.spans[number] = span;
    if (is_large) raster.large[atomicAdd(&raster.totals->large_triangles, 1)] = number;
}
