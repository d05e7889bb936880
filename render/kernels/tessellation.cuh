/* The tessellation stage, with the points of OpenGL's `equal_spacing`.
 *
 * A patch's rim is divided by the outer levels alone, so neighbours agree on it. Inside, a quad has a grid and a
 * triangle has concentric rings. Strips of triangles stitch each side to the next one in. */
#pragma once

constexpr int MOST_LEVEL = 64;

DEVICE Patch load_patch(const Patches &patches, unsigned number) {
    const unsigned *corners = patches.faces[number].corners;
    bool is_quad = corners[3] != RENDER_NO_CORNER;
    const Vertex *v = patches.vertices;
    return {{v[corners[0]], v[corners[1]], v[corners[2]], v[corners[is_quad ? 3 : 0]]}, is_quad ? 4 : 3, number};
}

DEVICE Division round_levels(Levels levels, int corners) {
    auto round_up = [](float level) { return int(ceilf(clamp(level, 1, MOST_LEVEL))); };
    Division division = {{}, {round_up(levels.inner[0]), corners == 4 ? round_up(levels.inner[1]) : 1}};
    int finest = max(division.inner[0], division.inner[1]);
#pragma unroll
    for (int side = 0; side < 4; side++) {
        if (side == corners) break;
        if (!(levels.outer[side] > 0)) return {};
        division.outer[side] = round_up(levels.outer[side]);
        finest = max(finest, division.outer[side]);
    }
    /* A patch that is divided at all needs a point inside to stitch to. */
    if (finest > 1) division.inner[0] = max(division.inner[0], 2), division.inner[1] = max(division.inner[1], 2);
    return division;
}

/* Numbers the points of a patch: first the rim, side by side, and then the inside. */
struct Lattice {
    const Division &division;
    int corners;

    DEVICE bool has_inside() const { return division.inner[0] > 1; }
    DEVICE int columns() const { return division.inner[0] - 1; }
    DEVICE int rows() const { return division.inner[1] - 1; }
    DEVICE int rim() const { return division.outer[0] + division.outer[1] + division.outer[2] + division.outer[3]; }

    /* The rim is ring 0. A quad's ring 1 is the border of its grid. */
    DEVICE int inner_rings() const { return corners == 4 ? has_inside() : division.inner[0] / 2; }

    DEVICE int segments(int ring, int side) const {
        return ring ? division.inner[corners == 4 ? side % 2 : 0] - 2 * ring : division.outer[side];
    }

    DEVICE int ring_start(int ring) const { return rim() + 3 * (ring - 1) * (division.inner[0] - ring); }

    DEVICE int point_count() const {
        if (!has_inside()) return rim();
        return corners == 4 ? rim() + columns() * rows() : ring_start(inner_rings() + 1) + 1 - division.inner[0] % 2;
    }

    /* By Euler's formula. */
    DEVICE int triangle_count() const { return rim() ? 2 * point_count() - rim() - 2 : 0; }

    /* A side's last point is the next side's first. */
    DEVICE int point(int ring, int side, int step) const {
        if (ring == 0) {
            for (int before = 0; before < side; before++) step += division.outer[before];
            return step == rim() ? 0 : step;
        }
        if (corners == 3) {
            int length = segments(ring, side), around = side * length + step;
            return ring_start(ring) + (around == 3 * length ? 0 : around);
        }
        int last_column = columns() - 1, last_row = rows() - 1;
        int column = side == 0 ? step : side == 1 ? last_column : side == 2 ? last_column - step : 0;
        int row = side == 0 ? 0 : side == 1 ? step : side == 2 ? last_row : last_row - step;
        return rim() + row * columns() + column;
    }

    DEVICE float4 weights(int point) const {
        if (point < rim()) {
            int side = 0;
            while (point >= division.outer[side]) point -= division.outer[side++];
            float length = division.outer[side];
            return along_side(side, (length - point) / length, point / length, 0);
        }
        if (corners == 4) {
            float u = ((point - rim()) % columns() + 1.0f) / division.inner[0];
            float v = ((point - rim()) / columns() + 1.0f) / division.inner[1];
            return {(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v};
        }
        int ring = 1;
        while (ring < inner_rings() && point >= ring_start(ring + 1)) ring++;
        int length = segments(ring, 0), around = point - ring_start(ring), step = around % max(length, 1);
        float level = division.inner[0], inset = 2 * ring / (3 * level);
        return along_side(around / max(length, 1), inset + (length - step) / level, inset + step / level, inset);
    }

    DEVICE float4 along_side(int side, float start, float end, float others) const {
        int next = side + 1 == corners ? 0 : side + 1;
        auto weight = [&](int corner) { return corner == side ? start : corner == next ? end : others; };
        return {weight(0), weight(1), weight(2), corners == 4 ? weight(3) : 0};
    }
};

KERNEL divide_patches(Patches patches, Frame frame) {
    unsigned number = thread_number();
    if (!TESSELLATES || number >= patches.count) return;
    Patch patch = load_patch(patches, number);
    Division division = round_levels(::tessellation_control(patch, frame), patch.count);
    Lattice lattice = {division, patch.count};
    patches.divisions[number] = division;
    patches.first_vertices[number] = lattice.point_count();
    patches.first_triangles[number] = lattice.triangle_count();
}

/* A block takes a patch. */
KERNEL evaluate_patches(Patches patches, Mesh out, Frame frame) {
    if (!TESSELLATES) return;
    Patch patch = load_patch(patches, blockIdx.x);
    Lattice lattice = {patches.divisions[blockIdx.x], patch.count};
    Vertex *vertices = out.vertices + patches.first_vertices[blockIdx.x];
    for (int point = threadIdx.x, count = lattice.point_count(); point < count; point += WARP)
        vertices[point] = ::tessellation_evaluation(patch, lattice.weights(point), frame);
}

KERNEL connect_patches(Patches patches, Mesh out) {
    if (!TESSELLATES) return;
    const Face &face = patches.faces[blockIdx.x];
    Lattice lattice = {patches.divisions[blockIdx.x], face.corners[3] == RENDER_NO_CORNER ? 3 : 4};
    Triangle *next = out.triangles + patches.first_triangles[blockIdx.x];
    unsigned base = patches.first_vertices[blockIdx.x];
    auto triangle = [&](int a, int b, int c) { return Triangle{base + a, base + b, base + c, face.material}; };

    if (!lattice.has_inside()) {
        if (int(threadIdx.x) < lattice.triangle_count())
            next[threadIdx.x] = triangle(0, threadIdx.x + 1, threadIdx.x + 2);
        return;
    }
    for (int ring = 0; ring < lattice.inner_rings(); ring++) {
        for (int side = 0; side < lattice.corners; side++) {
            /* Each triangle takes one step along one of the two sides, whichever lags. The inner side is a segment
             * short at each end. */
            int outer = lattice.segments(ring, side), inner = lattice.segments(ring + 1, side), steps = outer + inner;
            auto outer_steps = [&](int taken) {
                return max(min(((taken + 1) * outer + steps / 2) / (steps + 2), min(taken, outer)), taken - inner);
            };
            for (int i = threadIdx.x; i < steps; i += WARP) {
                int done = outer_steps(i);
                bool is_outer = outer_steps(i + 1) > done;
                int reached =
                    is_outer ? lattice.point(ring, side, done + 1) : lattice.point(ring + 1, side, i - done + 1);
                next[i] = triangle(lattice.point(ring, side, done), reached, lattice.point(ring + 1, side, i - done));
            }
            next += steps;
        }
    }
    if (lattice.corners == 3) {
        int first = lattice.ring_start(lattice.inner_rings());
        if (threadIdx.x == 0 && lattice.division.inner[0] % 2) *next = triangle(first, first + 1, first + 2);
        return;
    }
    int columns = lattice.columns();
    for (int cell = threadIdx.x; cell < (columns - 1) * (lattice.rows() - 1); cell += WARP) {
        int first = lattice.rim() + cell + cell / (columns - 1);
        next[2 * cell] = triangle(first, first + 1, first + columns + 1);
        next[2 * cell + 1] = triangle(first, first + columns + 1, first + columns);
    }
}
