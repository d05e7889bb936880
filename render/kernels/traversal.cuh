/* Finds where a ray meets the mesh, through a bounding volume hierarchy. */
#pragma once

/* Two directions at right angles to a unit vector and to each other (Duff and others, 2017). */
struct Basis {
    float3 x, y, z;

    DEVICE explicit Basis(float3 n) : z(n) {
        float sign = copysignf(1, n.z), a = -1 / (sign + n.z), b = n.x * n.y * a;
        x = {1 + sign * n.x * n.x * a, sign * b, -sign * n.x};
        y = {b, sign + n.y * n.y * a, -n.y};
    }

    DEVICE float3 to_world(float3 v) const { return x * v.x + y * v.y + z * v.z; }

    /* Spelled out, so that a vertex is rounded alike in each of its triangles. */
    DEVICE float3 to_local(float3 v) const {
        auto along = [&](float3 axis) { return fmaf(v.x, axis.x, fmaf(v.y, axis.y, __fmul_rn(v.z, axis.z))); };
        return {along(x), along(y), along(z)};
    }
};

struct Ray {
    float3 origin, direction;
    float reach;
};

struct Hit {
    float distance;
    float2 weights;
    unsigned triangle; /* NO_ENTRY for a miss */
};

/* In the ray's own space an edge's function changes only its sign between the two triangles that share it, so no ray
 * slips between them (after Woop, Benthin and Wald, 2013). */
DEVICE void hit_facet(const Facet &facet, float3 origin, const Basis &ray, Hit &hit) {
    float3 a = ray.to_local(facet.a - origin), b = ray.to_local(facet.b - origin), c = ray.to_local(facet.c - origin);
    auto edge = [](float3 p, float3 q) { return __fmul_rn(p.x, q.y) - __fmul_rn(p.y, q.x); };
    float3 shares = {edge(b, c), edge(c, a), edge(a, b)};
    if (largest(shares) > 0 && largest(-shares) > 0) return;
    shares = shares / dot(shares, splat(1));
    float distance = dot(shares, {a.z, b.z, c.z});
    if (distance > 0 && distance < hit.distance) hit = {distance, {shares.y, shares.z}, facet.triangle};
}

/* Where the ray enters the box, or infinity. The margin makes up for rounding. */
DEVICE float enter_box(const Box &box, float3 origin, float3 inverse, float reach) {
    float3 p = (box.low - origin) * inverse, q = (box.high - origin) * inverse;
    float enters = fmaxf(largest({fminf(p.x, q.x), fminf(p.y, q.y), fminf(p.z, q.z)}), 0);
    float leaves = fminf(fminf(fmaxf(p.x, q.x), fmaxf(p.y, q.y)), fminf(fmaxf(p.z, q.z), reach));
    return enters <= leaves * 1.000002f ? enters : INFINITY;
}

DEVICE Hit trace(const Rays &scene, Ray ray, bool takes_any) {
    constexpr unsigned DONE = BVH_LEAF; /* a leaf with no facets */
    auto invert = [](float d) { return 1 / copysignf(fmaxf(fabsf(d), 1e-20f), d); };
    float3 inverse = {invert(ray.direction.x), invert(ray.direction.y), invert(ray.direction.z)};
    Basis basis(ray.direction);
    Hit hit = {ray.reach, {}, NO_ENTRY};

    unsigned stack[MOST_BVH_DEPTH + 1], height = 0, next = 0;
    stack[height++] = DONE;
    while (next != DONE) {
        while (!(next & BVH_LEAF)) {
            BvhNode node = scene.nodes[next];
            float first = enter_box(node.boxes[0], ray.origin, inverse, hit.distance);
            float second = enter_box(node.boxes[1], ray.origin, inverse, hit.distance);
            next = first <= second ? node.children[0] : node.children[1];
            if (fmaxf(first, second) < INFINITY)
                stack[height++] = first <= second ? node.children[1] : node.children[0];
            if (fminf(first, second) == INFINITY) next = stack[--height];
        }
        if (next == DONE) break;
        const Facet *facets = scene.facets + ((next & ~BVH_LEAF) >> BVH_COUNT_BITS);
#pragma unroll 1
        for (unsigned i = 0; i < next % (1 << BVH_COUNT_BITS); i++) hit_facet(Facet(facets[i]), ray.origin, basis, hit);
        next = takes_any && hit.triangle != NO_ENTRY ? DONE : stack[--height];
    }
    return hit;
}
