extern __device__ int square(int value);

__device__ int total;

__global__ void add_squares() { atomicAdd(&total, square(threadIdx.x + 1)); }

int sum_of_squares(int count) {
    int result = 0;
    add_squares<<<1, count>>>();
    return cudaMemcpyFromSymbol(&result, total, sizeof result) == cudaSuccess ? result : -1;
}
