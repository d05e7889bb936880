// The second object of linking.cu.
__device__ int other_counter = 7;
__constant__ float other_scales[4] = {0.5f, 1, 2, 4};
__managed__ int other_managed = 3;

extern __device__ int called_back(int value);

static __device__ int private_value = 2;
static __device__ __noinline__ int private_function(int value) { return value * private_value; }
template <class T> __device__ __noinline__ T twice(T value) { return value + value; }

__device__ int other_function(int value) { return value % 2 ? called_back(value) : twice(-value); }
__device__ int other_private_value() { return private_function(21); }

__device__ int other_exchange(int value) {
    __shared__ int tile[64];
    tile[threadIdx.x] = value;
    __syncthreads();
    return tile[blockDim.x - 1 - threadIdx.x];
}

__global__ void other_kernel(int *out) { out[threadIdx.x] = other_counter + called_back(threadIdx.x); }

int other_managed_on_host() { return other_managed; }
