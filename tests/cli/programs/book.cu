// Written as older books print it.
#include <stdio.h>

__global__ void warp_functions(int *results) {
    int lane = threadIdx.x, sum = lane;
    for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down(sum, offset);
    int last = __shfl(lane, 31), neighbour = __shfl_xor(lane, 1, 32), below = __shfl_up(lane, 1);
    int any = __any(lane == 7), all = __all(lane == 7), ballot = __ballot(lane < 4);
    if (lane == 0) printf("%d %d %d %d %d %d %d\n", sum, last, neighbour, below, any, all, ballot);
}

int main() {
    struct cudaDeviceProp properties;
    int clockRate, memoryClockRate;
    cudaGetDeviceProperties(&properties, 0);
    cudaDeviceGetAttribute(&clockRate, cudaDevAttrClockRate, 0);
    cudaDeviceGetAttribute(&memoryClockRate, cudaDevAttrMemoryClockRate, 0);
    warp_functions<<<1, 32>>>(NULL);
    if (cudaThreadSynchronize() != cudaSuccess) return 1;
    bool agrees = clockRate > 0 && properties.clockRate == clockRate && properties.memoryClockRate == memoryClockRate;
    return agrees && properties.deviceOverlap && properties.warpSize == 32 ? cudaThreadExit() : 1;
}
