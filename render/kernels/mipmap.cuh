/* Makes one level of a mipmap from the level before. */
#pragma once

/* Each texel is the mean of the area that it covers, which along an odd side takes in parts of three texels. */
KERNEL shrink_texture(const unsigned *source, int2 from, unsigned *target, int2 to, bool is_srgb) {
    int x = thread_number(), y = blockIdx.y;
    if (x >= to.x) return;
    auto share = [](int texel, int shrunk, int size, int shrunk_size) {
        int overlap = min((texel + 1) * shrunk_size, (shrunk + 1) * size) - max(texel * shrunk_size, shrunk * size);
        return float(overlap) / size;
    };
    float4 mean = {};
    for (int row = 2 * y; row < 2 * y + min(from.y, 2 + from.y % 2); row++) {
        for (int i = 0; i < min(from.x, 2 + from.x % 2); i++) {
            float weight = share(2 * x + i, x, from.x, to.x) * share(row, y, from.y, to.y);
            mean += unpack(source[row * from.x + 2 * x + i], is_srgb) * weight;
        }
    }
    target[y * to.x + x] = pack(mean, is_srgb);
}
