// corpus [NAME...] runs the named cases, or all in alphabetical order, and prints the name of each.
#include "case.h"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

static std::map<std::string, void (*)()> &cases() {
    static std::map<std::string, void (*)()> all;
    return all;
}

static std::vector<void *> allocations;

Case::Case(const char *name, void (*run)()) { cases()[name] = run; }

void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    fprintf(stderr, "corpus: %s\n", cudaGetErrorString(error));
    exit(1);
}

void *device_bytes(size_t bytes, const void *from) {
    void *memory;
    check(cudaMalloc(&memory, bytes));
    check(from ? cudaMemcpy(memory, from, bytes, cudaMemcpyHostToDevice) : cudaMemset(memory, 0, bytes));
    allocations.push_back(memory);
    return memory;
}

int *row_starts(int rows, int longest, int &total) {
    total = 0;
    return filled<int>(rows + 1, [&](unsigned row) { return total += row ? 1 + mix(row) % longest : 0; });
}

static void run(const std::string &name) {
    auto found = cases().find(name);
    if (found == cases().end()) fprintf(stderr, "corpus: no case is called %s\n", name.c_str()), exit(2);
    puts(name.c_str());
    found->second();
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    for (void *memory : allocations) check(cudaFree(memory));
    allocations.clear();
}

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++) run(arguments[i]);
    if (count == 1)
        for (auto &each : cases()) run(each.first);
}
