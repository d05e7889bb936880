/* The path tracer. A thread follows one path from its pixel, and asks at each surface which lights it can see. */
#pragma once

constexpr int MOST_LAYERS = 64; /* of translucent surfaces that a ray passes through */
constexpr unsigned CERTAIN_BOUNCES = 3;

DEVICE Ray camera_ray(float2 pixel, const Frame &frame) {
    float3 back = xyz(frame.to_view[2]);
    float3 offset = xyz(frame.to_view[0]) * ((2 * pixel.x / frame.width - 1) / frame.to_clip[0].x) +
                    xyz(frame.to_view[1]) * ((1 - 2 * pixel.y / frame.height) / frame.to_clip[1].y);
    if (frame.is_parallel) return {frame.eye + offset - back * frame.near, -back, frame.far - frame.near};
    float3 step = offset - back;
    return {frame.eye + step * frame.near, normalize(step), length(step) * (frame.far - frame.near)};
}

struct Encounter {
    Fragment fragment;
    Surface surface;
    float bulge;

    /* Starts far enough off the surface, on the side that it heads for, not to meet it again by rounding. */
    DEVICE Ray leave(float3 direction, const Frame &frame) const {
        float margin = 4e-6f * (length(fragment.position) + frame.radius);
        float3 normal = fragment.face_normal;
        return {fragment.position + normal * copysignf(margin, dot(direction, normal)), direction, 1e30f};
    }
};

/* How far above a flat face lies the curved surface that its normals suggest (Hanika, 2021). */
DEVICE float bulge_at(const Mesh &mesh, Triangle triangle, float2 weights, const Fragment &fragment) {
    auto under_tangent = [&](const Vertex &corner) {
        float along = dot(corner.position - fragment.position, corner.normal);
        return fmaxf(along * dot(corner.normal, fragment.face_normal), 0);
    };
    const Vertex *v = mesh.vertices;
    return dot({under_tangent(v[triangle.a]), under_tangent(v[triangle.b]), under_tangent(v[triangle.c])},
               float3{1 - weights.x - weights.y, weights.x, weights.y});
}

/* Textures are read at full detail, since the samples of a pixel filter them. */
DEVICE Encounter examine(const Rays &scene, Ray ray, Hit hit, float2 pixel, const Frame &frame) {
    Triangle triangle = scene.mesh.triangles[hit.triangle];
    Fragment fragment =
        make_fragment(scene.mesh, hit.triangle, triangle, {hit.weights}, [&](float3) { return -ray.direction; });
    fragment.pixel = pixel;
    return {fragment, ::surface_shader(fragment, scene.mesh.materials[triangle.material], frame),
            bulge_at(scene.mesh, triangle, hit.weights, fragment)};
}

/* The part of a light that comes along the ray. Glass tints it, but does not focus it. */
DEVICE float3 light_through(const Rays &scene, Ray ray, float2 pixel, const Frame &frame) {
    float3 passed = splat(1);
    for (int layer = 0; layer < MOST_LAYERS && largest(passed) > 0; layer++) {
        Hit hit = trace(scene, ray, !scene.lets_light_through);
        if (hit.triangle == NO_ENTRY) return passed;
        if (!scene.lets_light_through) break;
        Encounter at = examine(scene, ray, hit, pixel, frame);
        float clear = at.surface.transmission * (1 - at.surface.metallic);
        float3 tint = mix(splat(1), at.surface.colour, 0.5f); /* it is met going in and going out */
        float reflected = fresnel(splat(0.04f), fabsf(dot(at.fragment.normal, ray.direction))).x;
        passed *= mix(splat(1), tint * (clear * (1 - reflected)), __saturatef(at.surface.alpha));
        ray = at.leave(ray.direction, frame);
    }
    return splat(0);
}

DEVICE float3 direct_light(const Rays &scene, const Encounter &at, const Frame &frame) {
    float3 sum = {};
#pragma unroll 1
    for (int i = 0; i < RENDER_LIGHTS; i++) {
        Light light = i ? frame.lights[1] : frame.lights[0];
        float3 reflected = light.colour * reflected_light(at.surface, at.fragment.to_eye, light.direction);
        if (!(largest(reflected) > 0)) continue;
        /* Where the light grazes a smoothed mesh, its own flat faces would cast a jagged shadow. */
        float grazing = __saturatef(1 - 4 * dot(light.direction, at.fragment.face_normal));
        Ray ray = at.leave(at.fragment.face_normal, frame);
        ray = {ray.origin + ray.direction * (at.bulge * grazing), light.direction, ray.reach};
        sum += reflected * light_through(scene, ray, at.fragment.pixel, frame);
    }
    return sum;
}

/* Gives colour times alpha. */
DEVICE float4 follow_path(const Rays &scene, float2 pixel, Random &random, const Frame &frame) {
    Ray ray = camera_ray(pixel, frame);
    float3 light = {}, weight = splat(1);
    bool is_inside = false; /* counted by crossings, which holds however the faces are wound */
    for (unsigned bounce = 0, layers = 0; layers < MOST_LAYERS;) {
        Hit hit = trace(scene, ray, false);
        if (hit.triangle == NO_ENTRY)
            return bounce ? with_w(light + weight * sky_colour(ray.direction, frame), 1) : frame.background;
        Encounter at = examine(scene, ray, hit, pixel, frame);
        float2 fate = random.pair();
        if (fate.x >= at.surface.alpha) {
            ray = at.leave(ray.direction, frame);
            layers++;
            continue;
        }
        /* A highlight that is found by chance would stay as a speck. */
        float3 direct = is_inside ? splat(0) : direct_light(scene, at, frame);
        light += weight * (at.surface.emission + direct / fmaxf(largest(direct) / 4, 1));
        if (bounce++ == scene.bounces) break;

        float2 choice = random.pair();
        Scatter next = scatter(at.surface, at.fragment, is_inside, choice, random.pair());
        ray = at.leave(next.direction, frame);
        is_inside ^= next.enters;
        weight *= next.weight;
        float survival = bounce > CERTAIN_BOUNCES || largest(weight) == 0 ? fminf(largest(weight), 1) : 1;
        if (!(fate.y < survival)) break;
        weight = weight / survival;
    }
    return with_w(light, 1);
}

KERNEL trace_paths(Rays scene, Frame frame) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= frame.width || y >= frame.height) return;
    Random random = {unsigned(y * frame.width + x), scene.sample};
    random.state = random.bits();
    float4 colour = follow_path(scene, float2{float(x), float(y)} + random.pair(), random, frame);
    scene.sums[y * frame.width + x] += isfinite(colour.x + colour.y + colour.z) ? colour : float4{0, 0, 0, 1};
}
