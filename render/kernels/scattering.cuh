/* Chooses where a path goes on from a surface. Each lobe is chosen as often as it matters and weighs no more than its
 * colour, so a white surface neither gains nor loses light. */
#pragma once

/* A pixel's samples of each pair of numbers lie along a lattice, shuffled and shifted for the pixel and the pair. */
struct Random {
    unsigned state, sample;

    DEVICE unsigned bits() {
        state = state * 747796405U + 2891336453U; /* O'Neill's PCG */
        unsigned word = (state >> ((state >> 28) + 4) ^ state) * 277803737U;
        return word >> 22 ^ word;
    }

    DEVICE float2 pair() {
        /* Flipping each bit by a hash of the higher ones keeps runs of samples together (Laine and Karras). */
        unsigned order = __brev(sample) + bits();
        order ^= order * 0x6c50b47cU, order ^= order * 0xb82f1e52U, order ^= order * 0xc7afe638U;
        order = __brev(order);
        unsigned x = __brev(order) + bits(), y = order * 2654435769U + bits();
        return {(x >> 8) * 0x1p-24f, (y >> 8) * 0x1p-24f};
    }
};

DEVICE float3 on_sphere(float z, float turn) {
    float radius = sqrtf(fmaxf(1 - z * z, 0)), angle = (2 * turn - 1) * PI;
    return {radius * __cosf(angle), radius * __sinf(angle), z};
}

/* One of the GGX microfacets that the eye can see (Dupuy and Benyoub, 2023). */
DEVICE float3 visible_normal(float3 to_eye, float width, float2 random) {
    float3 stretch = {width, width, 1}, view = normalize(to_eye * stretch);
    return normalize((on_sphere(mix(1, -view.z, random.x), random.y) + view) * stretch);
}

struct Scatter {
    float3 direction, weight;
    bool enters; /* it crosses the surface */
};

DEVICE Scatter scatter(const Surface &surface, const Fragment &fragment, bool is_inside, float2 choice, float2 random) {
    Basis basis(dot(surface.normal, fragment.to_eye) > 0 ? surface.normal : fragment.face_normal);
    float3 to_eye = basis.to_local(fragment.to_eye);
    float3 facet = visible_normal(to_eye, surface.roughness * surface.roughness, random);
    float cosine = __saturatef(dot(to_eye, facet));
    Scatter out = {reflect(-to_eye, facet), splat(1), false};

    if (choice.x < surface.metallic) {
        out.weight = fresnel(surface.colour, cosine);
    } else if (choice.x < mix(surface.metallic, 1, surface.transmission)) {
        float ratio = is_inside ? surface.refractive_index : 1 / surface.refractive_index;
        float refracted = sqrtf(fmaxf(1 - ratio * ratio * (1 - cosine * cosine), 0)); /* Snell's law */
        float s = (ratio * cosine - refracted) / (ratio * cosine + refracted);
        float p = (cosine - ratio * refracted) / (cosine + ratio * refracted);
        if (choice.y >= (s * s + p * p) / 2)
            out = {facet * (ratio * cosine - refracted) - to_eye * ratio, is_inside ? splat(1) : surface.colour, true};
    } else if (choice.y >= fresnel(splat(0.04f), cosine).x) {
        out = {on_sphere(sqrtf(1 - random.x), random.y), surface.colour, false};
    }

    /* Light that a rough or smoothed surface sends to the wrong side is folded back, not lost. */
    out.direction = normalize(basis.to_world(out.direction));
    if ((dot(out.direction, fragment.face_normal) < 0) != out.enters)
        out.direction = reflect(out.direction, fragment.face_normal);
    return out;
}
