// Every stage of the reference. The host defines one of the stages' names, CORNERS, and TERRAIN, TEXTURED, CUT_OUT and
// BLENDED as 0 or 1, so that each material gets only the code that it needs.
uniform mat4 to_clip;
uniform mat4x3 to_world;
uniform mat3 normal_to_world;
uniform vec3 eye, centre, sky, ground, light_directions[2], light_colours[2];
uniform vec4 material_colour;
uniform float radius, time, metallic, material_roughness, cutoff, pixels_per_slope;
uniform sampler2D colour_map;

#define POINT Point { vec3 position, normal; vec2 uv; vec4 colour; }

const float SEA_LEVEL = -0.04;

vec3 hills(vec3 position) {
    vec3 p = (position - centre) / radius, sum = vec3(0);
    vec2 wave = vec2(4.6, 2.5);
    float height = 0.06;
    for (int i = 0; i < 11; i++) {
        float angle = dot(wave, p.xz) + 1.9 * i;
        sum += vec3(wave.x * cos(angle), sin(angle), wave.y * cos(angle)) * height;
        wave = mat2(-0.96, 0.88, -0.88, -0.96) * wave;
        height *= 0.72;
    }
    return sum;
}

#ifdef VERTEX
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec4 colour;
out POINT to;

void main() {
    to.position = to_world * vec4(position, 1);
    to.normal = normalize(normal_to_world * normal);
    to.uv = uv;
    to.colour = colour;
    gl_Position = to_clip * vec4(to.position, 1);
}
#endif

#ifdef CONTROL
layout(vertices = CORNERS) out;
in POINT from[];
out POINT to[];

float level(int i, int j) {
    vec3 a = from[i].position, b = from[j].position;
    return max(distance(a, b) / distance((a + b) / 2, eye) * pixels_per_slope / 4, 1.0);
}

void main() {
    to[gl_InvocationID].position = from[gl_InvocationID].position;
    to[gl_InvocationID].normal = from[gl_InvocationID].normal;
    to[gl_InvocationID].uv = from[gl_InvocationID].uv;
    to[gl_InvocationID].colour = from[gl_InvocationID].colour;
#if CORNERS == 4
    gl_TessLevelOuter = float[](level(3, 0), level(0, 1), level(1, 2), level(2, 3));
    gl_TessLevelInner = float[](max(level(0, 1), level(2, 3)), max(level(1, 2), level(3, 0)));
#else
    gl_TessLevelOuter = float[](level(1, 2), level(2, 0), level(0, 1), 1);
    gl_TessLevelInner = float[](max(level(0, 1), max(level(1, 2), level(2, 0))), 1);
#endif
}
#endif

#ifdef EVALUATION
#if CORNERS == 4
layout(quads, equal_spacing) in;
#define AT(f) mix(mix(from[0].f, from[1].f, gl_TessCoord.x), mix(from[3].f, from[2].f, gl_TessCoord.x), gl_TessCoord.y)
#else
layout(triangles, equal_spacing) in;
#define AT(f) (from[0].f * gl_TessCoord.x + from[1].f * gl_TessCoord.y + from[2].f * gl_TessCoord.z)
#endif
in POINT from[];
out POINT to;

void main() {
    to.position = AT(position);
    to.position.y += max(hills(to.position).y, SEA_LEVEL) * radius;
    to.normal = AT(normal);
    to.uv = AT(uv);
    to.colour = AT(colour);
    gl_Position = to_clip * vec4(to.position, 1);
}
#endif

#ifdef GEOMETRY
layout(triangles) in;
layout(triangle_strip, max_vertices = 6) out;
in POINT from[];
out POINT to;

// Emits the point halfway between two corners.
void emit(int i, int j, vec3 flight) {
    to.position = (from[i].position + from[j].position) / 2 + flight;
    to.normal = (from[i].normal + from[j].normal) / 2;
    to.uv = (from[i].uv + from[j].uv) / 2;
    to.colour = (from[i].colour + from[j].colour) / 2;
    gl_Position = to_clip * vec4(to.position, 1);
    EmitVertex();
}

void main() {
    uint luck = uint(gl_PrimitiveIDIn) * 2654435761u >> 24;
    if (luck < 32) return;
    vec3 normal = normalize(cross(from[1].position - from[0].position, from[2].position - from[0].position));
    vec3 flight = normal * radius * (0.03 + 0.1 * time) * luck / 255;
    emit(0, 0, flight);
    emit(1, 1, flight);
    emit(luck < 192 ? 2 : 1, 2, flight);
    EndPrimitive();
    if (luck < 192) return;
    emit(0, 0, 1.3 * flight);
    emit(1, 2, 1.3 * flight);
    emit(2, 2, 1.3 * flight);
}
#endif

#ifdef FRAGMENT
in POINT from;
out vec4 result;

vec3 sky_colour(vec3 direction) { return mix(ground, sky, 0.5 + 0.5 * direction.y); }

void main() {
    vec4 colour = material_colour * from.colour;
#if TEXTURED
    colour *= texture(colour_map, from.uv);
#endif
#if CUT_OUT
    if (colour.a < cutoff) discard;
#endif
    vec3 normal = normalize(gl_FrontFacing ? from.normal : -from.normal), to_eye = normalize(eye - from.position);
    float roughness = material_roughness;
#if TERRAIN
    vec3 land = hills(from.position);
    float dry = smoothstep(SEA_LEVEL - 0.008, SEA_LEVEL, land.y);
    colour.rgb = mix(vec3(0.6, 0.5, 0.3), vec3(0.1, 0.3, 0.06), smoothstep(SEA_LEVEL, SEA_LEVEL + 0.02, land.y));
    colour.rgb = mix(colour.rgb, vec3(0.3, 0.26, 0.22), smoothstep(0.03, 0.08, land.y));
    colour.rgb = mix(vec3(0.02, 0.12, 0.3), mix(colour.rgb, vec3(0.9), smoothstep(0.1, 0.13, land.y)), dry);
    normal = normalize(vec3(-land.x * dry, 1, -land.z * dry));
    roughness = mix(0.3, 1.0, dry);
#endif
    vec3 diffuse = colour.rgb * (1 - metallic), specular = mix(vec3(0.04), colour.rgb, metallic);
    vec3 light = diffuse * sky_colour(normal * 2 / 3) + specular * sky_colour(reflect(-to_eye, normal));
    float width = max(roughness * roughness, 0.01), seen = max(dot(normal, to_eye), 1e-3);
    for (int i = 0; i < 2; i++) {
        vec3 halfway = normalize(to_eye + light_directions[i]);
        float lit = max(dot(normal, light_directions[i]), 0.0), aligned = dot(normal, halfway);
        float spread = aligned * aligned * (width * width - 1) + 1, rest = 1 - dot(to_eye, halfway);
        float highlight = width * width / (spread * spread * 2 * mix(2 * lit * seen, lit + seen, width));
        light += light_colours[i] * lit * (diffuse + mix(specular, vec3(1), rest * rest * rest * rest * rest) * highlight);
    }
    result = vec4(min(light, 1.0), BLENDED == 1 ? colour.a : 1);
}
#endif
