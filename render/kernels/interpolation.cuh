/* Makes a fragment of a point in a triangle, for the rasteriser and the ray tracer alike. */
#pragma once

/* A point, as the weights of the second and third vertex, and their change to the next pixel. */
struct Place {
    float2 weights, dx, dy;
};

/* `towards_eye` gives the direction from a position to whatever sees it. */
template <class TowardsEye>
DEVICE Fragment make_fragment(const Mesh &mesh, unsigned primitive, Triangle triangle, Place place,
                              TowardsEye towards_eye) {
    Vertex a = mesh.vertices[triangle.a], b = mesh.vertices[triangle.b], c = mesh.vertices[triangle.c];
    auto blend = [&](auto at_a, auto at_b, auto at_c) {
        return at_a + (at_b - at_a) * place.weights.x + (at_c - at_a) * place.weights.y;
    };
    float3 first_edge = b.position - a.position, second_edge = c.position - a.position;
    float2 first_uv = b.uv - a.uv, second_uv = c.uv - a.uv;
    float handedness = copysignf(1, first_uv.x * second_uv.y - first_uv.y * second_uv.x);

    Fragment fragment = {};
    fragment.primitive = primitive;
    fragment.position = blend(a.position, b.position, c.position);
    fragment.colour = blend(a.colour, b.colour, c.colour);
    fragment.custom = blend(a.custom, b.custom, c.custom);
    fragment.uv = blend(a.uv, b.uv, c.uv);
    fragment.uv_dx = first_uv * place.dx.x + second_uv * place.dx.y;
    fragment.uv_dy = first_uv * place.dy.x + second_uv * place.dy.y;
    fragment.along_u = (first_edge * second_uv.y - second_edge * first_uv.y) * handedness;
    fragment.along_v = (second_edge * first_uv.x - first_edge * second_uv.x) * handedness;
    fragment.to_eye = towards_eye(fragment.position);

    /* Both sides are lit, however the file winds its faces and whichever way its normals point. */
    float3 face = normalize(cross(first_edge, second_edge)), normal = blend(a.normal, b.normal, c.normal);
    fragment.is_front = dot(face, fragment.to_eye) >= 0;
    fragment.face_normal = fragment.is_front ? face : -face;
    if (!(dot(normal, normal) > 0)) normal = face;
    fragment.normal = normalize(normal) * copysignf(1, dot(normal, fragment.face_normal));
    return fragment;
}
