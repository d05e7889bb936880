/* Clips triangles against the near and far planes and the guard band (Sutherland and Hodgman). What is left is a fan of
 * pieces, which make no new vertices: their corners are weights of the triangle's own. */
#pragma once

/* In double, since a triangle may be millions of times the size of its visible part. */
struct ClipCorner {
    double x, y, z, w, second, third;
    unsigned vertex; /* RENDER_NO_CORNER if clipping made it */
};

/* Always from the inside out, so that two triangles cut their common edge at the same point. */
DEVICE ClipCorner cut_edge(const ClipCorner &in, double in_distance, const ClipCorner &out, double out_distance) {
    double span = in_distance - out_distance, of_in = -out_distance / span, of_out = in_distance / span;
#define CUT(field) fma(in.field, of_in, out.field *of_out)
    return {CUT(x), CUT(y), CUT(z), CUT(w), CUT(second), CUT(third), RENDER_NO_CORNER};
#undef CUT
}

DEVICE int clip_to_plane(const ClipCorner *from, int count, ClipCorner *to, int plane, const Raster &raster) {
    int kept = 0;
#pragma unroll 1
    for (int i = 0; i < count; i++) {
        const ClipCorner &p = from[i], &q = from[i + 1 == count ? 0 : i + 1];
        double dp = plane_distance(plane, p.x, p.y, p.z, p.w, raster);
        double dq = plane_distance(plane, q.x, q.y, q.z, q.w, raster);
        if (dp >= 0 && kept < MOST_POLYGON_CORNERS) to[kept++] = p;
        if ((dp >= 0) != (dq >= 0) && kept < MOST_POLYGON_CORNERS)
            to[kept++] = cut_edge(dp >= 0 ? p : q, fmax(dp, dq), dp >= 0 ? q : p, fmin(dp, dq));
    }
    return kept;
}

DEVICE void clip_triangle(const Raster &raster, Triangle triangle, Polygon &polygon) {
    ClipCorner corners[2][MOST_POLYGON_CORNERS];
    int count = 3;
#pragma unroll 1
    for (int i = 0; i < 3; i++) {
        unsigned vertex = i == 0 ? triangle.a : i == 1 ? triangle.b : triangle.c;
        float4 clip = raster.clip_positions[vertex];
        corners[0][i] = {clip.x, clip.y, clip.z, clip.w, double(i == 1), double(i == 2), vertex};
    }
#pragma unroll 1
    for (int plane = 0; plane < CLIP_PLANES; plane++)
        count = clip_to_plane(corners[plane % 2], count, corners[1 - plane % 2], plane, raster);

    polygon.count = count;
#pragma unroll 1
    for (int i = 0; i < count; i++) {
        const ClipCorner &corner = corners[0][i];
        float4 clip = {float(corner.x), float(corner.y), float(corner.z), float(corner.w)};
        /* A vertex that survives must stay exactly where its unclipped triangles have it. */
        bool has_place = corner.vertex != RENDER_NO_CORNER && raster.projected[corner.vertex].x != OUTSIDE;
        polygon.corners[i] = has_place ? raster.projected[corner.vertex] : to_window(clip, raster);
        polygon.weights[i] = {float(corner.second), float(corner.third)};
        if (!(clip.w > 0)) polygon.count = 0;
    }
}

/* Calls `visit` with the entry and the corners of each piece of a large triangle that may cover a pixel. */
template <class Visit> DEVICE void each_piece(const Raster &raster, unsigned slot, Visit visit) {
    unsigned number = raster.large[slot];
    Triangle triangle = raster.mesh.triangles[number];
    bool was_clipped = load_corners(raster, triangle).needs_clipping();
    int last = was_clipped ? int(raster.polygons[slot].count) - 2 : 0;
    for (int piece = was_clipped; piece <= last; piece++) {
        unsigned entry = make_entry(number, piece);
        WindowTriangle window = load_piece(raster, entry, triangle);
        if (!window.is_culled(raster)) visit(entry, window);
    }
}

KERNEL clip_triangles(Raster raster, unsigned count) {
    unsigned slot = thread_number(), visits = 0;
    if (slot >= count) return;
    Triangle triangle = raster.mesh.triangles[raster.large[slot]];
    if (load_corners(raster, triangle).needs_clipping()) {
        raster.polygon_of[raster.large[slot]] = slot;
        clip_triangle(raster, triangle, raster.polygons[slot]);
    }
    each_piece(raster, slot, [&](unsigned, const WindowTriangle &window) {
        Rectangle tiles = window.pixels(raster).tiles();
        visits += tiles.width() * tiles.height();
    });
    atomicAdd(&raster.totals->tile_visits, (unsigned long long)visits);
}
