/* A layer's bias and activation, four floats to a thread. */
#include "dialect.h"

KERNEL bias_relu(GLOBAL const float4 *__restrict__ in, GLOBAL const float4 *__restrict__ bias,
                 GLOBAL float4 *__restrict__ out, int channels, int n) {
    index_t i = GLOBAL_X;
    if (i >= n) return;
    float4 v = in[i], b = bias[i % channels];
    out[i] =
        make_float4(fmaxf(v.x + b.x, 0.0f), fmaxf(v.y + b.y, 0.0f), fmaxf(v.z + b.z, 0.0f), fmaxf(v.w + b.w, 0.0f));
}
