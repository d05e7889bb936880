/* Forces between atoms within a cutoff, over neighbour lists, in double precision. */
#include "dialect.h"

KERNEL lennard_jones(GLOBAL const double *__restrict__ positions, GLOBAL const int *__restrict__ neighbours,
                     GLOBAL double *__restrict__ forces, float cutoff_squared, int neighbour_count, int n) {
    index_t i = GLOBAL_X;
    if (i >= n) return;
    double x = positions[3 * i], y = positions[3 * i + 1], z = positions[3 * i + 2];
    double fx = 0.0, fy = 0.0, fz = 0.0;
    for (index_t k = 0; k < neighbour_count; k++) {
        index_t j = neighbours[k * n + i];
        double dx = x - positions[3 * j], dy = y - positions[3 * j + 1], dz = z - positions[3 * j + 2];
        double r2 = dx * dx + dy * dy + dz * dz;
        if (r2 < cutoff_squared) {
            double inverse2 = 1.0 / (r2 + 0.5), inverse6 = inverse2 * inverse2 * inverse2;
            double force = inverse2 * inverse6 * (48.0 * inverse6 - 24.0);
            fx += dx * force;
            fy += dy * force;
            fz += dz * force;
        }
    }
    forces[3 * i] = fx;
    forces[3 * i + 1] = fy;
    forces[3 * i + 2] = fz;
}
