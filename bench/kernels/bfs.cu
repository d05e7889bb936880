/* Breadth-first search, one launch for each level and one thread for each vertex. */
#include "dialect.h"

KERNEL bfs_start(GLOBAL int *levels, int source, int n) {
    index_t v = GLOBAL_X;
    if (v < n) levels[v] = v == source ? 0 : -1;
}

KERNEL bfs(GLOBAL const int *starts, GLOBAL const int *edges, GLOBAL int *levels, int level, int n) {
    index_t v = GLOBAL_X;
    if (v >= n || levels[v] != level) return;
    for (index_t e = starts[v]; e < starts[v + 1]; e++) {
        int neighbour = edges[e];
        if (levels[neighbour] < 0) levels[neighbour] = level + 1;
    }
}
