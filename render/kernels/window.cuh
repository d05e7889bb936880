/* Vertices and triangles in the window, on a grid of subpixels where coverage is exact. */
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
