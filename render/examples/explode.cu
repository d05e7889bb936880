/* An exploding mesh: the geometry stage throws each triangle outwards, drops some, and splits others in two.
 *
 *     lockstep render mesh.obj -o explode.png --shaders explode.cu --time 1 */

__device__ void geometry_shader(const Primitive &primitive, Emitter &out, const Frame &frame) {
    unsigned luck = primitive.number * 2654435761U >> 24;
    if (luck < 32) return;

    Vertex a = primitive.corners[0], b = primitive.corners[1], c = primitive.corners[2];
    float3 normal = normalize(cross(b.position - a.position, c.position - a.position));
    float3 flight = normal * (frame.radius * (0.03f + 0.1f * frame.time) * luck / 255);
    a.position += flight, b.position += flight, c.position += flight;
    if (luck < 192) return out.emit(a, b, c);

    Vertex middle = interpolate(Patch{{b, c, b, b}}, {0.5f, 0.5f, 0, 0});
    out.emit(a, b, middle);
    a.position += flight * 0.3f, middle.position += flight * 0.3f, c.position += flight * 0.3f;
    out.emit(a, middle, c);
}
