// blur.hlsl in CUDA.
#include "blur.h"

constexpr int RADIUS = 2, SIDE = 16, TILE = SIDE + 2 * RADIUS;

__device__ unsigned char to_byte(float value) { return __saturatef(value) * 255 + 0.5f; }

__global__ void blur(const uchar4 *__restrict__ source, uchar4 *target, int width, int height) {
    const float weights[] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f}, scale = 1 / 255.0f;
    __shared__ float4 tile[TILE][TILE];
    int left = blockIdx.x * SIDE, top = blockIdx.y * SIDE;
    for (int y = threadIdx.y; y < TILE; y += SIDE) {
        for (int x = threadIdx.x; x < TILE; x += SIDE) {
            uchar4 texel =
                source[min(max(top + y - RADIUS, 0), height - 1) * width + min(max(left + x - RADIUS, 0), width - 1)];
            tile[y][x] = make_float4(texel.x * scale, texel.y * scale, texel.z * scale, texel.w * scale);
        }
    }
    __syncthreads();

    float4 sum = {};
#pragma unroll
    for (int tap = 0; tap < 25; tap++) {
        float weight = weights[tap / 5] * weights[tap % 5];
        float4 texel = tile[threadIdx.y + tap / 5][threadIdx.x + tap % 5];
        sum = make_float4(sum.x + weight * texel.x, sum.y + weight * texel.y, sum.z + weight * texel.z,
                          sum.w + weight * texel.w);
    }
    int x = left + threadIdx.x, y = top + threadIdx.y;
    if (x < width && y < height)
        target[y * width + x] = make_uchar4(to_byte(sum.x), to_byte(sum.y), to_byte(sum.z), to_byte(sum.w));
}

int main(int argc, char **argv) {
    Timer timer = timer_for(argc, argv);
    Picture picture = picture_make(timer.is_timed);
    uchar4 *source, *target;
    REQUIRE(cudaMalloc(&source, picture.bytes));
    REQUIRE(cudaMalloc(&target, picture.bytes));
    REQUIRE(cudaMemcpy(source, picture.source, picture.bytes, cudaMemcpyHostToDevice));

    while (timer.runs_left--) {
        timer_start(&timer);
        dim3 blocks(groups_for(picture.width, SIDE), groups_for(picture.height, SIDE));
        blur<<<blocks, dim3(SIDE, SIDE)>>>(source, target, picture.width, picture.height);
        REQUIRE(cudaDeviceSynchronize());
        timer_stop(&timer);
    }
    REQUIRE(cudaMemcpy(picture.target, target, picture.bytes, cudaMemcpyDeviceToHost));
    cudaFree(source);
    cudaFree(target);
    return verdict("blur", &timer, count_wrong(&picture));
}
