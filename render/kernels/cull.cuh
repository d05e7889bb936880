/* Drops triangles that cannot cover a pixel, and sorts the rest into small and large. */
#pragma once

/* The bins of a small triangle, packed into a word: the first of them, and how many across and down. */
constexpr unsigned SPAN_BITS = 3, MOST_SPAN = 4;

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
