/* A seven-point stencil: each thread marches along z and keeps its column's values in registers. */
#include "dialect.h"

KERNEL stencil_3d(GLOBAL const float *__restrict__ in, GLOBAL float *__restrict__ out, float centre, float side, int nx,
                  int ny, int nz) {
    index_t x = GLOBAL_X, y = GLOBAL_Y;
    if (x < 1 || x >= nx - 1 || y < 1 || y >= ny - 1) return;
    index_t plane = nx * ny, i = plane + y * nx + x;
    float below = in[i - plane], here = in[i];
    for (index_t z = 1; z < nz - 1; z++, i += plane) {
        float above = in[i + plane];
        out[i] = centre * here + side * (in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] + below + above);
        below = here;
        here = above;
    }
}
