/* How surfaces reflect lights and the sky: Lambert's law under a GGX highlight, as in glTF's metal and roughness. */
#pragma once

DEVICE float3 sky_colour(float3 direction, const Frame &frame) {
    return mix(frame.ground, frame.sky, 0.5f + 0.5f * dot(direction, frame.up));
}

DEVICE float3 diffuse_colour(const Surface &surface) {
    return surface.colour * ((1 - surface.metallic) * (1 - surface.transmission));
}

/* What a highlight reflects when it is seen head on. */
DEVICE float3 specular_colour(const Surface &surface) { return mix(splat(0.04f), surface.colour, surface.metallic); }

/* Schlick's approximation of Fresnel's equations. */
DEVICE float3 fresnel(float3 head_on, float cosine) {
    float rest = 1 - cosine, square = rest * rest;
    return mix(head_on, splat(1), square * square * rest);
}

/* The part of a light's colour that leaves towards the eye. */
DEVICE float3 reflected_light(const Surface &surface, float3 to_eye, float3 to_light) {
    float3 halfway = normalize(to_eye + to_light);
    float lit = fmaxf(dot(surface.normal, to_light), 0), seen = fmaxf(dot(surface.normal, to_eye), 1e-3f);
    float aligned = dot(surface.normal, halfway), width = fmaxf(surface.roughness * surface.roughness, 0.01f);
    float spread = aligned * aligned * (width * width - 1) + 1;
    float highlight = __fdividef(width * width, spread * spread * 2 * mix(2 * lit * seen, lit + seen, width));
    return (diffuse_colour(surface) + fresnel(specular_colour(surface), dot(to_eye, halfway)) * highlight) * lit;
}

/* Everything that leaves towards the eye, if nothing casts a shadow. */
DEVICE float3 light_surface(const Surface &surface, float3 to_eye, const Frame &frame) {
    /* Over a hemisphere weighted by the cosine, the mean direction is two thirds of the normal. */
    float3 colour = surface.emission + diffuse_colour(surface) * sky_colour(surface.normal * (2.0f / 3), frame) +
                    specular_colour(surface) * sky_colour(reflect(-to_eye, surface.normal), frame);
#pragma unroll
    for (const Light &light : frame.lights) colour += light.colour * reflected_light(surface, to_eye, light.direction);
    return colour;
}
