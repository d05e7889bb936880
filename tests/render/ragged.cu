/* Every kind of division: a level for each edge by a hash of its ends, and unrelated ones inside. A time from 1 up sets
 * all levels to that, and -1 drops every other patch. */

__device__ unsigned scramble(unsigned x) { return (x ^ x >> 15) * 2654435761U >> 12; }

__device__ unsigned hash(const Vertex &v) {
    return scramble(int(v.position.x * 999) + 7919 * int(v.position.y * 999) + 104729 * int(v.position.z * 999));
}

__device__ float level(unsigned luck, const Frame &frame) {
    return frame.time >= 1 ? frame.time : luck % 3 ? 1 + luck / 3 % 5 : 0.5f + luck / 3 % 70;
}

__device__ Levels tessellation_control(const Patch &patch, const Frame &frame) {
    Levels levels = {{}, {level(scramble(2 * patch.number + 1), frame), level(scramble(2 * patch.number + 2), frame)}};
    for (int i = 0; i < 4; i++)
        levels.outer[i] = level(hash(patch.corners[i]) + hash(patch.corners[(i + 1) % 4]), frame);
    if (frame.time == -1 && patch.number % 2) levels.outer[1] = 0;
    return levels;
}

/* Lifts each point along its normal by an amount that would differ wildly if two patches rounded it differently. */
__device__ Vertex tessellation_evaluation(const Patch &patch, float4 weights, const Frame &) {
    Vertex vertex = interpolate(patch, weights);
    unsigned bits = __float_as_uint(vertex.position.x + 0.0f) ^ __float_as_uint(vertex.position.z + 0.0f);
    vertex.position += vertex.normal * (scramble(bits) % 64 * vertex.custom.x);
    return vertex;
}
