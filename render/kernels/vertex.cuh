/* The vertex stage. A block takes vertices of one object, so a scene of any number of objects is one launch. */
#pragma once

KERNEL shade_vertices(const Batch *batches, const Object *objects, const Vertex *local, Vertex *world, Frame frame) {
    Batch batch = batches[blockIdx.x];
    if (threadIdx.x >= batch.count) return;
    Vertex vertex = local[batch.source + threadIdx.x];
    world[batch.target + threadIdx.x] = ::vertex_shader(vertex, objects[batch.object], frame);
}
