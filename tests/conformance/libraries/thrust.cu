// Thrust, and through it CUB's device-wide algorithms.
#include "../harness/cases.h"

#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>

constexpr int COUNT = 300001;

struct Key {
    __device__ int operator()(int i) const { return (int)(noise(i) % 2001) - 1000; }
};

struct IsOdd {
    __device__ bool operator()(int value) const { return value & 1; }
};

struct ByLastDigit {
    __device__ bool operator()(int a, int b) const { return a % 10 < b % 10; }
};

static thrust::device_vector<int> keys() {
    thrust::device_vector<int> result(COUNT);
    thrust::tabulate(result.begin(), result.end(), Key());
    return result;
}

static void show(const char *label, thrust::device_vector<int> &values, size_t count = COUNT) {
    show_device(label, values.data().get(), count);
}

CASE(reduce_scan_and_select) {
    thrust::device_vector<int> in = keys(), out(COUNT);
    SHOW_VALUE(thrust::reduce(in.begin(), in.end()));
    thrust::inclusive_scan(in.begin(), in.end(), out.begin());
    show("inclusive_scan", out);
    show("copy_if", out, thrust::copy_if(in.begin(), in.end(), out.begin(), IsOdd()) - out.begin());
}

CASE(radix_sort) {
    thrust::device_vector<int> values = keys();
    thrust::sort(values.begin(), values.begin() + 100);
    show("a few", values, 100);
    thrust::sort(values.begin(), values.end());
    show("all", values);
}

CASE(merge_sort) {
    thrust::device_vector<int> values = keys();
    thrust::stable_sort(values.begin(), values.end(), ByLastDigit());
    show("by last digit", values);
}
