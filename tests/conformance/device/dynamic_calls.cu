// Recursion, function pointers, virtual calls, and the device heap.
#include "../harness/probe.h"

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ int odd_steps(int n);
__device__ __noinline__ int even_steps(int n) { return n <= 0 ? 0 : odd_steps(n - 1) * 2 + 1; }
__device__ __noinline__ int odd_steps(int n) { return n <= 0 ? 5 : even_steps(n - 2) * 3; }

struct Link {
    const Link *outer;
    int value;
};

// Each level's frame is reached from the deepest one.
__device__ __noinline__ int chain(const Link *outer, int depth) {
    Link link = {outer, depth + (int)threadIdx.x};
    if (depth > 0) return chain(&link, depth - 1) + link.value;
    int sum = 0;
    for (; outer; outer = outer->outer) sum = sum * 3 + outer->value;
    return sum;
}

__device__ __noinline__ int fold(int *tile, int width) {
    __syncthreads();
    if (width == 0) return tile[0];
    int own = tile[threadIdx.x] % 2 * (threadIdx.x < width);
    if (threadIdx.x < width) tile[threadIdx.x] += tile[threadIdx.x + width];
    return fold(tile, width / 2) * 2 + own;
}

PROBE(recursion, 2, 64) {
    RECORD(fibonacci(t % 12));
    RECORD(even_steps(t % 10));
    RECORD(chain(nullptr, t % 7));
    __shared__ int tile[64];
    tile[t] = t;
    RECORD(fold(tile, 32 * one));
}

__device__ __noinline__ int descend(int depth) { return depth ? noise(descend(depth - 1)) + depth : 0; }
__global__ void deep(int depth, int *out) { out[threadIdx.x] = descend(depth - threadIdx.x); }

ISOLATED_CASE(deep_recursion_with_a_larger_stack) {
    SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 64 << 10));
    int *out = device_array<int>(4);
    deep<<<1, 4>>>(500, out);
    show_device("out", out, 4);
}

ISOLATED_CASE(stack_overflow) {
    deep<<<1, 4>>>(50000000, device_array<int>(4));
    SHOW(cudaDeviceSynchronize());
}

using Operation = int (*)(int, int);
__device__ int add(int a, int b) { return a + b; }
__device__ int multiply(int a, int b) { return a * b; }
__device__ int exchange(int a, int b) { return __shfl_xor_sync(ALL, a, b); }
__device__ Operation operations[] = {add, multiply, exchange};
__constant__ Operation chosen = multiply;

PROBE(function_pointers, 1, 32) {
    RECORD(operations[t % 2](t, 3));
    RECORD(operations[2 * one](t, 3));
    RECORD(chosen(t, t));
    RECORD(operations[t % 3] == multiply);
    if (t % 4) RECORD((t & one ? add : chosen)(t, 100));
}

__global__ void apply(Operation operation, int *out) { *out = operation(6, 7); }

CASE(a_function_pointer_through_the_host) {
    Operation operation;
    int *out = device_array<int>(1);
    SHOW(cudaMemcpyFromSymbol(&operation, chosen, sizeof operation));
    apply<<<1, 1>>>(operation, out);
    show_device("out", out, 1);
}

struct Shape {
    __device__ virtual float area() const = 0;
    __device__ virtual ~Shape() {}
};

struct Counted {
    int *destroyed;
    __device__ virtual ~Counted() { atomicAdd(destroyed, 1); }
};

struct Square : Shape {
    float side;
    __device__ explicit Square(float length) : side(length) {}
    __device__ float area() const override { return side * side; }
};

struct Triangle : Counted, Shape {
    float base;
    __device__ Triangle(float length, int *counter) : base(length) { destroyed = counter; }
    __device__ float area() const override { return base / 2; }
};

__global__ void create(Shape **shapes, int *destroyed) {
    int t = threadIdx.x;
    shapes[t] = t % 3 ? (Shape *)new Square(t) : new Triangle(t, destroyed);
}

__global__ void measure(Shape **shapes, float *areas) {
    Shape *shape = shapes[39 - threadIdx.x];
    areas[threadIdx.x] = shape->area();
    delete shape;
}

CASE(objects_outlive_their_kernel) {
    Shape **shapes = device_array<Shape *>(40);
    float *areas = device_array<float>(40);
    int *destroyed = device_array<int>(1);
    create<<<1, 40>>>(shapes, destroyed);
    measure<<<1, 40>>>(shapes, areas);
    show_device("areas", areas, 40);
    show_device("destroyed", destroyed, 1);
}

PROBE(heap, 8, 64) {
    int sum = 0, misaligned = 0;
    for (int round = 0; round < 4 * one; round++) {
        int count = 1 + noise(t + round) % 200, *block = (int *)malloc(count * sizeof(int));
        misaligned += (size_t)block % 16;
        for (int i = 0; i < count; i++) block[i] = t + i;
        __syncthreads();
        for (int i = 0; i < count; i++) sum += block[i] - t - i + 1;
        free(block);
    }
    free(nullptr);
    RECORD(sum);
    RECORD(misaligned);
}

__global__ void try_to_allocate(size_t bytes, int *got) {
    void *block = malloc(bytes);
    if (block) ((volatile char *)block)[bytes - 1] = 1, ++*got;
    free(block);
}

ISOLATED_CASE(heap_limit) {
    int *got = device_array<int>(2);
    SHOW(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
    for (int round = 0; round < 5; round++) try_to_allocate<<<1, 1>>>(20 << 20, got);
    try_to_allocate<<<1, 1>>>(64 << 20, got + 1);
    show_device("got", got, 2);
    SHOW(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 64 << 20));
}
