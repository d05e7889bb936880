// Sorts 10 million random keys with Thrust and with std::sort. With an empty cache, the first sort includes compiling.
#include <thrust/device_vector.h>
#include <thrust/sort.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <random>
#include <vector>

template <typename Work> static double seconds(Work work) {
    auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int main() {
    std::vector<unsigned> keys(10'000'000), result(keys.size());
    std::generate(keys.begin(), keys.end(), std::mt19937(1));
    std::puts("round  Thrust s  std::sort s");
    for (int round = 1; round <= 4; round++) {
        thrust::device_vector<unsigned> device(keys);
        std::vector<unsigned> host(keys);
        double thrust_time = seconds([&] { thrust::sort(device.begin(), device.end()); });
        double host_time = seconds([&] { std::sort(host.begin(), host.end()); });
        thrust::copy(device.begin(), device.end(), result.begin());
        if (result != host) {
            std::fputs("the two sorts differ\n", stderr);
            return 1;
        }
        std::printf("%5d  %8.3f  %11.3f\n", round, thrust_time, host_time);
    }
}
