/* Displaced terrain: tessellates a flat mesh as finely as the screen needs, and lifts it into hills.
 *
 *     lockstep render ground.obj -o terrain.png --shaders terrain.cu */

constexpr bool changes_alpha = false;

/* The height at a point of the ground and, in x and z, its slope. Lengths are in radii of the scene. */
__device__ float3 hills(float3 position, const Frame &frame) {
    float3 p = (position - frame.centre) / frame.radius, sum = {};
    float2 wave = {4.6f, 2.5f};
    float height = 0.06f;
    for (int i = 0; i < 11; i++) {
        float angle = wave.x * p.x + wave.y * p.z + 1.9f * i;
        sum += float3{wave.x * __cosf(angle), __sinf(angle), wave.y * __cosf(angle)} * height;
        wave = {-0.96f * wave.x - 0.88f * wave.y, 0.88f * wave.x - 0.96f * wave.y};
        height *= 0.72f;
    }
    return sum;
}

constexpr float SEA_LEVEL = -0.04f;

__device__ Levels tessellation_control(const Patch &patch, const Frame &frame) {
    return levels_for_pixels(patch, 4, frame);
}

__device__ Vertex tessellation_evaluation(const Patch &patch, float4 weights, const Frame &frame) {
    Vertex vertex = interpolate(patch, weights);
    vertex.position.y += fmaxf(hills(vertex.position, frame).y, SEA_LEVEL) * frame.radius;
    return vertex;
}

__device__ Surface surface_shader(const Fragment &fragment, const Material &material, const Frame &frame) {
    float3 land = hills(fragment.position, frame);
    float3 sand = {0.6f, 0.5f, 0.3f}, grass = {0.1f, 0.3f, 0.06f}, rock = {0.3f, 0.26f, 0.22f},
           sea = {0.02f, 0.12f, 0.3f};
    float3 colour = mix(sand, grass, smoothstep(SEA_LEVEL, SEA_LEVEL + 0.02f, land.y));
    colour = mix(mix(colour, rock, smoothstep(0.03f, 0.08f, land.y)), splat(0.9f), smoothstep(0.1f, 0.13f, land.y));
    float dry = smoothstep(SEA_LEVEL - 0.008f, SEA_LEVEL, land.y);

    Surface surface = standard::surface_shader(fragment, material, frame);
    surface.colour = mix(sea, colour, dry);
    surface.normal = normalize({-land.x * dry, 1, -land.z * dry});
    surface.roughness = mix(0.3f, 1, dry);
    return surface;
}
