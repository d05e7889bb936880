/* The geometry stage. Counting first lets a shader emit any number of triangles, and keeps their order. */
#pragma once

DEVICE Primitive load_primitive(const Mesh &mesh, unsigned number) {
    Triangle triangle = mesh.triangles[number];
    return {{mesh.vertices[triangle.a], mesh.vertices[triangle.b], mesh.vertices[triangle.c]}, number};
}

KERNEL count_geometry(Mesh in, unsigned *counts, Frame frame) {
    unsigned number = thread_number();
    if (!HAS_GEOMETRY || number >= in.count) return;
    Emitter counter = {};
    ::geometry_shader(load_primitive(in, number), counter, frame);
    counts[number] = counter.count;
}

KERNEL shade_geometry(Mesh in, const unsigned *firsts, Mesh out, Frame frame) {
    unsigned number = thread_number();
    if (!HAS_GEOMETRY || number >= in.count) return;
    unsigned first = firsts[number], end = number + 1 < in.count ? firsts[number + 1] : out.count;
    Emitter emitter = {out.vertices + 3 * first, 0, end - first};
    ::geometry_shader(load_primitive(in, number), emitter, frame);
    /* The shader was compiled twice, and a comparison may round the other way this time. */
    while (emitter.count < emitter.room) emitter.emit({}, {}, {});
    for (unsigned i = first; i < end; i++)
        out.triangles[i] = {3 * i, 3 * i + 1, 3 * i + 2, in.triangles[number].material};
}
