/* Lit and textured: a fragment shader of one's own, with a rim light.
 *
 *     lockstep render mesh.obj -o lit.png --shaders lit.cu */

/* Opaque materials stay opaque, so each pixel is shaded only once. */
constexpr bool changes_alpha = false;

/* `surface` is the material at this point, its textures included. */
__device__ float4 fragment_shader(const Fragment &fragment, Surface surface, const Frame &frame) {
    const Light &key = frame.lights[0];
    float diffuse = fmaxf(dot(surface.normal, key.direction), 0);
    float aligned = fmaxf(dot(surface.normal, normalize(key.direction + fragment.to_eye)), 0);
    float rim = 1 - __saturatef(dot(surface.normal, fragment.to_eye));

    float3 colour =
        surface.colour * (frame.ground + key.colour * (1.2f * diffuse)) + key.colour * (0.5f * __powf(aligned, 60));
    return with_w(colour + float3{0.2f, 0.5f, 1} * (rim * rim * rim), surface.alpha);
}
