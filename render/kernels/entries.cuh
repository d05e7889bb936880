/* What a tile's bin holds. An entry is a triangle's number and, below it, which piece of the fan that clipping left, or
 * 0 for the whole triangle. So entries sort in the order of drawing. */
#pragma once

constexpr unsigned PIECE_BITS = 3, NO_ENTRY = ~0U;

DEVICE unsigned make_entry(unsigned triangle, unsigned piece) { return triangle << PIECE_BITS | piece; }
DEVICE unsigned triangle_of(unsigned entry) { return entry >> PIECE_BITS; }
DEVICE unsigned piece_of(unsigned entry) { return entry % (1 << PIECE_BITS); }

DEVICE const Polygon &polygon_of(const Raster &raster, unsigned entry) {
    return raster.polygons[raster.polygon_of[triangle_of(entry)]];
}

DEVICE WindowTriangle load_piece(const Raster &raster, unsigned entry, Triangle triangle) {
    unsigned piece = piece_of(entry);
    if (!piece) return load_corners(raster, triangle);
    const Projected *corners = polygon_of(raster, entry).corners;
    return {corners[0], corners[piece], corners[piece + 1]};
}

DEVICE unsigned bin_number(const Raster &raster, Layer layer, int tile_x, int tile_y) {
    return (layer * raster.tiles_y + tile_y) * raster.tiles_x + tile_x;
}

DEVICE Layer layer_of(const Mesh &mesh, Triangle triangle) {
    return mesh.materials[triangle.material].needs_order ? LAYER_ORDERED : LAYER_OPAQUE;
}
