// What the guide's examples share. Each runs as `before` or `after` its fix, and checks its result.
#pragma once

#include "../example.h"

#include <initializer_list>
#include <string>

inline std::string chosen(int argc, char **argv, std::initializer_list<std::string> versions = {"before", "after"}) {
    std::string usage;
    for (const std::string &version : versions) {
        if (argc == 2 && version == argv[1]) return version;
        usage += " " + version;
    }
    fprintf(stderr, "name one version:%s\n", usage.c_str());
    exit(2);
}

// The product of two n by n matrices, on the host.
inline std::vector<float> product(const std::vector<float> &a, const std::vector<float> &b, int n) {
    std::vector<float> c(n * n);
    for (int row = 0; row < n; row++)
        for (int k = 0; k < n; k++)
            for (int column = 0; column < n; column++) c[row * n + column] += a[row * n + k] * b[k * n + column];
    return c;
}
