/* The programmable stages, in their order, as they are unless the user replaces them. */
#pragma once

namespace standard {

/* From the object's space to the world's. */
DEVICE Vertex vertex_shader(Vertex vertex, const Object &object, const Frame &) {
    vertex.position = transform_point(object.to_world, vertex.position);
    vertex.normal = normalize(transform_direction(object.normal_to_world, vertex.normal));
    return vertex;
}

/* Faces become patches if either of these two is replaced. */
DEVICE Levels tessellation_control(const Patch &patch, const Frame &frame) {
    return levels_for_pixels(patch, 8, frame);
}

/* The weights are those of the corners, and add up to 1. */
DEVICE Vertex tessellation_evaluation(const Patch &patch, float4 weights, const Frame &) {
    return interpolate(patch, weights);
}

/* Runs only if it is replaced, and then twice: to count its triangles, and to store them. */
DEVICE void geometry_shader(const Primitive &primitive, Emitter &out, const Frame &) {
    out.emit(primitive.corners[0], primitive.corners[1], primitive.corners[2]);
}

/* From the world, through the camera's space, to clip space. */
DEVICE float4 projection_shader(const Vertex &vertex, const Frame &frame) {
    float4 view = with_w(transform_point(frame.to_view, vertex.position), 1);
    return {dot(frame.to_clip[0], view), dot(frame.to_clip[1], view), dot(frame.to_clip[2], view),
            dot(frame.to_clip[3], view)};
}

/* Serves both the rasteriser and the ray tracer. */
DEVICE Surface surface_shader(const Fragment &fragment, const Material &material, const Frame &) {
    float4 colour = material.colour * fragment.colour * sample(material, RENDER_MAP_COLOUR, fragment);
    float4 finish = sample(material, RENDER_MAP_METAL_ROUGHNESS, fragment);
    Surface surface;
    surface.colour = xyz(colour);
    surface.emission = material.emission * xyz(sample(material, RENDER_MAP_EMISSION, fragment));
    surface.normal = fragment.normal;
    surface.alpha = material.alpha == RENDER_BLENDED ? colour.w : 1;
    if (material.alpha == RENDER_CUT_OUT) surface.alpha = colour.w >= material.cutoff;
    surface.metallic = material.metallic * finish.z;
    surface.roughness = material.roughness * finish.y;
    surface.transmission = material.transmission;
    surface.refractive_index = material.refractive_index;
    if (has_map(material, RENDER_MAP_NORMAL)) {
        float3 tilt = xyz(sample(material, RENDER_MAP_NORMAL, fragment)) * 2 - splat(1), normal = fragment.normal;
        float3 right = normalize(fragment.along_u - normal * dot(fragment.along_u, normal));
        float3 up = normalize(normal * dot(fragment.along_v, normal) - fragment.along_v);
        surface.normal = normalize(right * tilt.x + up * tilt.y + normal * tilt.z);
    }
    if (material.is_unlit) {
        surface.emission = surface.colour;
        surface.colour = splat(0);
        surface.metallic = surface.roughness = 1;
    }
    return surface;
}

/* Gives a linear colour and its alpha. At an alpha of 1 the fragment hides what comes behind it, at 0 it is dropped,
 * and otherwise it is blended over what has been drawn. Glass, which only rays can see through, becomes a haze. */
DEVICE float4 fragment_shader(const Fragment &fragment, Surface surface, const Frame &frame) {
    float alpha = surface.alpha * (1 - 0.7f * surface.transmission);
    surface.transmission = 0;
    return with_w(light_surface(surface, fragment.to_eye, frame), alpha);
}

/* Define this as false if your surface and fragment shaders leave opaque materials opaque. Their hidden fragments are
 * then never shaded. */
constexpr bool changes_alpha = true;

} // namespace standard
