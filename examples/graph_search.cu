// Breadth-first search, a level at a time. Threads claim vertices with atomics and append them to the next frontier.
#include "example.h"

#include <numeric>
#include <queue>

constexpr int UNREACHED = -1;

// The edges of vertex v lead to targets[first_edge[v]] up to targets[first_edge[v + 1]].
__global__ void expand(const int *first_edge, const int *targets, const int *frontier, int frontier_size, int *next,
                       int *next_size, int *distances, int distance) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= frontier_size) return;
    int vertex = frontier[i];
    for (int edge = first_edge[vertex]; edge < first_edge[vertex + 1]; edge++) {
        int target = targets[edge];
        if (atomicCAS(&distances[target], UNREACHED, distance) == UNREACHED) next[atomicAdd(next_size, 1)] = target;
    }
}

void search_on_host(const std::vector<int> &first_edge, const std::vector<int> &targets, std::vector<int> &distances) {
    for (std::queue<int> queue({0}); !queue.empty(); queue.pop()) {
        int vertex = queue.front();
        for (int edge = first_edge[vertex]; edge < first_edge[vertex + 1]; edge++) {
            if (distances[targets[edge]] != UNREACHED) continue;
            distances[targets[edge]] = distances[vertex] + 1;
            queue.push(targets[edge]);
        }
    }
}

int main() {
    const int vertices = 200000;
    auto degrees = random_values<int>(vertices, 12);
    degrees[0] = 12;
    std::vector<int> first_edge(vertices + 1), distances(vertices, UNREACHED);
    std::partial_sum(degrees.begin(), degrees.end(), first_edge.begin() + 1);
    auto targets = random_values<int>(first_edge.back(), vertices);
    distances[0] = 0;

    int *device_first_edge = to_device(first_edge), *device_targets = to_device(targets);
    int *device_distances = to_device(distances), *next_size = device_array<int>(1);
    int *frontier = to_device(std::vector<int>(vertices, 0)), *next = device_array<int>(vertices);
    for (int size = 1, distance = 1; size > 0; distance++) {
        CHECK(cudaMemset(next_size, 0, sizeof(int)));
        expand<<<blocks_for(size, 128), 128>>>(device_first_edge, device_targets, frontier, size, next, next_size,
                                               device_distances, distance);
        size = from_device(next_size, 1)[0];
        std::swap(frontier, next);
    }
    auto result = from_device(device_distances, vertices);
    for (int *array : {device_first_edge, device_targets, device_distances, next_size, frontier, next})
        CHECK(cudaFree(array));

    search_on_host(first_edge, targets, distances);
    return verdict("graph search", result, distances);
}
