/* Takes each vertex from the world to the window, and snaps it to the grid on which coverage is exact. */
#pragma once

constexpr int SUBPIXEL_BITS = 8, SUBPIXELS = 1 << SUBPIXEL_BITS;

/* Triangles are clipped at the sides only this far from the centre, where integers would overflow. */
constexpr float GUARD_BAND_PIXELS = RENDER_MOST_PIXELS;

/* The x of a vertex that has no place in the window. Its y has a bit for each plane that it is beyond. */
constexpr int OUTSIDE = -0x7fffffff, CLIP_PLANES = 6, NOT_FINITE = 1 << CLIP_PLANES;

/* Positive on the inside. */
template <class Real> DEVICE Real plane_distance(int plane, Real x, Real y, Real z, Real w, const Raster &raster) {
    if (plane < 2) return plane == 0 ? w - z : z;
    Real limit = w * Real(2 * GUARD_BAND_PIXELS / (plane < 4 ? raster.width : raster.height));
    Real offset = plane < 4 ? x : y;
    return plane % 2 ? limit - offset : limit + offset;
}

DEVICE Projected to_window(float4 clip, const Raster &raster) {
    float inverse_w = 1 / clip.w;
    auto snap = [](float normalised, int size, float jitter) {
        float offset = clamp(normalised * (0.5f * size), -GUARD_BAND_PIXELS, GUARD_BAND_PIXELS) + jitter;
        return __float2int_rn(offset * SUBPIXELS) + size * (SUBPIXELS / 2);
    };
    return {snap(clip.x * inverse_w, raster.width, raster.jitter.x),
            snap(-clip.y * inverse_w, raster.height, raster.jitter.y), clip.z * inverse_w, inverse_w};
}

KERNEL project_vertices(Raster raster, unsigned count, Frame frame) {
    unsigned number = thread_number();
    if (number >= count) return;
    float4 clip = ::projection_shader(raster.mesh.vertices[number], frame);
    int beyond = isfinite(clip.x + clip.y + clip.z + clip.w) ? 0 : NOT_FINITE;
#pragma unroll
    for (int plane = 0; plane < CLIP_PLANES; plane++)
        beyond |= (plane_distance(plane, clip.x, clip.y, clip.z, clip.w, raster) < 0) << plane;
    raster.projected[number] = beyond || !(clip.w > 0) ? Projected{OUTSIDE, beyond} : to_window(clip, raster);
}
