/* All-pairs gravity, with the bodies staged through shared memory. */
#include "dialect.h"

#define TILE 256

KERNEL nbody(GLOBAL const float4 *bodies, GLOBAL float4 *accelerations, float softening, int n) {
    __shared__ float4 tile[TILE];
    float4 self = bodies[GLOBAL_X];
    float ax = 0.0f, ay = 0.0f, az = 0.0f;
    for (index_t start = 0; start < n; start += TILE) {
        tile[THREAD_X] = bodies[start + THREAD_X];
        __syncthreads();
        for (index_t j = 0; j < TILE; j++) {
            float4 other = tile[j];
            float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
            float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + softening);
            float pull = other.w * inverse * inverse * inverse;
            ax += dx * pull;
            ay += dy * pull;
            az += dz * pull;
        }
        __syncthreads();
    }
    accelerations[GLOBAL_X] = make_float4(ax, ay, az, 0.0f);
}
