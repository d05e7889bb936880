/* The fragment stage: perspective-correct interpolation, and shading. An opaque pixel is shaded once. */
#pragma once

/* A corner's weight is the area of the triangle that the pixel forms with the other two, divided by its w. */
DEVICE Place locate_pixel(const WindowTriangle &window, int x, int y) {
    int2 centre = pixel_centre(x, y);
    auto from_centre = [&](Projected p) { return float2{float(p.x - centre.x), float(p.y - centre.y)}; };
    float2 a = from_centre(window.a), b = from_centre(window.b), c = from_centre(window.c);
    float3 inverse_w = {window.a.inverse_w, window.b.inverse_w, window.c.inverse_w};
    float3 xs = {a.x, b.x, c.x}, ys = {a.y, b.y, c.y};
    float3 shares = cross(xs, ys) * inverse_w;
    float scale = 1 / dot(shares, splat(1));
    float2 weights = float2{shares.y, shares.z} * scale;
    auto change = [&](float3 of_shares) {
        return (float2{of_shares.y, of_shares.z} - weights * dot(of_shares, splat(1))) * (scale * SUBPIXELS);
    };
    return {weights, change(cross(ys, splat(1)) * inverse_w), change(cross(splat(1), xs) * inverse_w)};
}

/* From a place in a piece to the same place in the triangle that it was clipped from. */
DEVICE Place place_in_whole(Place place, const Polygon &polygon, unsigned piece) {
    float2 a = polygon.weights[0], to_b = polygon.weights[piece] - a, to_c = polygon.weights[piece + 1] - a;
    auto convert = [&](float2 w) { return to_b * w.x + to_c * w.y; };
    return {a + convert(place.weights), convert(place.dx), convert(place.dy)};
}

DEVICE float4 shade_pixel(const Raster &raster, unsigned entry, int x, int y, const Frame &frame) {
    Triangle triangle = raster.mesh.triangles[triangle_of(entry)];
    Place place = locate_pixel(load_piece(raster, entry, triangle), x, y);
    if (piece_of(entry)) place = place_in_whole(place, polygon_of(raster, entry), piece_of(entry));
    Fragment fragment = make_fragment(raster.mesh, triangle_of(entry), triangle, place, [&](float3 position) {
        return frame.is_parallel ? xyz(frame.to_view[2]) : normalize(frame.eye - position);
    });
    fragment.pixel = {x + 0.5f, y + 0.5f};
    Surface surface = ::surface_shader(fragment, raster.mesh.materials[triangle.material], frame);
    return ::fragment_shader(fragment, surface, frame);
}

/* A block takes a tile. It writes every pixel, so nothing else clears the image. */
KERNEL __launch_bounds__(TILE_PIXELS) shade_fragments(Raster raster, Frame frame) {
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    if (x >= raster.width || y >= raster.height) return;
    unsigned pixel = pack(unpremultiply(frame.background));
    if (!CHANGES_ALPHA && own_bin(raster, LAYER_OPAQUE).count) {
        unsigned entry = raster.nearest[tiled_pixel(raster, threadIdx.x, threadIdx.y)];
        if (entry != NO_ENTRY) pixel = pack(with_w(xyz(shade_pixel(raster, entry, x, y, frame)), 1));
    }
    raster.image[y * raster.width + x] = pixel;
}
